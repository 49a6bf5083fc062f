"""Progress where standard error is not a terminal."""

import io
import re
import sys
import threading
import time

import pytest

from bayescompare.cli import progress
from bayescompare.cli.main import main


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
    with progress.progress_bar("Starting", time.monotonic()) as tell:
        tell("Fitting nuts", 2, 1500)
        assert pipe.arrived.wait(60)
    assert re.fullmatch(r"bayescompare: \[0:\d\d\] Fitting nuts, 2 of 1,500 done", pipe.getvalue().splitlines()[-1])


def test_a_short_job_prints_nothing_and_leaves_no_thread(capsys):
    before = set(threading.enumerate())
    with progress.progress_bar("Starting", time.monotonic()) as tell:
        tell("Fitting nuts", 2, 15)
    assert capsys.readouterr() == ("", "")
    assert set(threading.enumerate()) <= before


def test_a_late_stage_keeps_the_commands_clock_and_timetable(monkeypatch):
    monkeypatch.setattr(sys, "stderr", pipe := Pipe("Saving"))
    with progress.progress_bar("Saving", time.monotonic() - 74.8):
        assert pipe.arrived.wait(25)
    assert re.fullmatch(r"bayescompare: \[1:\d\d\] Saving\n", pipe.getvalue())


@pytest.mark.parametrize(
    ("step", "stage"),
    [
        ("cli.compare.plan_comparison", "Reading the data"),
        ("results.folder.write_records", "Saving"),
        ("report.results.comparison_document", "Drawing the report"),
    ],
)
def test_no_stage_of_a_comparison_is_silent(monkeypatch, tmp_path, step, stage):
    def stall(*arguments, **keywords):
        pipe.arrived.wait(60)
        raise KeyboardInterrupt

    monkeypatch.setattr(progress, "LONGEST_WAIT", 0.01)
    monkeypatch.setattr(progress, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(sys, "stderr", pipe := Pipe(stage))
    monkeypatch.setattr(f"bayescompare.{step}", stall)
    assert main(["compare", "--methods", "evidence", "--out", str(tmp_path)]) == 1
    assert f"] {stage}\n" in pipe.getvalue()
