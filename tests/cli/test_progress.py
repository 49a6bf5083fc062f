"""Progress where standard error is not a terminal."""

import io
import re
import sys
import threading

from bayescompare.cli import progress


class Pipe(io.StringIO):
    def __init__(self, awaited):
        super().__init__()
        self.awaited, self.arrived = awaited, threading.Event()

    def flush(self):
        if self.awaited in self.getvalue():
            self.arrived.set()


def test_one_long_step_gets_plain_lines(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(sys, "stderr", pipe := Pipe("Fitting"))
    with progress.progress_bar() as tell:
        tell("Fitting nuts", 2, 1500)
        assert pipe.arrived.wait(60)
    assert re.fullmatch(r"bayescompare: \[0:\d\d\] Fitting nuts, 2 of 1,500 done", pipe.getvalue().splitlines()[-1])


def test_a_short_job_prints_nothing_and_leaves_no_thread(capsys):
    before = set(threading.enumerate())
    with progress.progress_bar() as tell:
        tell("Fitting nuts", 2, 15)
    assert capsys.readouterr() == ("", "")
    assert set(threading.enumerate()) <= before
