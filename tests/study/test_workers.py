"""The same table wherever and however the trials run. Every process here is one that the test started."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

import bayescompare as bc
from bayescompare.study import run as runner

STUDY = """
replicates = 150
methods = ["evidence", "exact"]
scores = ["percentile", "test"]

[data]
source = "table.csv"
target = "t"
rows = [10, 40]
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("study"), bc.simulate_sinusoid(rows=100).data
    lines = [f"{x},{t}\n" for x, t in zip(data.inputs.numeric[:, 0], data.t, strict=True)]
    (folder / "table.csv").write_text("".join(["x,t\n", *lines]))
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def expected(path):
    table = bc.run_study(path, path.parent / "one", workers=1).trials
    assert len(table) == 600 and table.error.isna().all()
    return table


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*arguments, **keywords):
            process = stack.enter_context(subprocess.Popen([sys.executable, *arguments], cwd=tmp_path, **keywords))
            stack.callback(process.kill)
            return process

        yield start


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def saved(store):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as connection:
        return connection.execute("SELECT count(*) FROM trials").fetchone()[0]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_two_workers(path, expected, run, same):
    same(run(path, workers=2).trials, expected)


def test_by_default_a_pool_joins_in_only_for_long_work(path, expected, study, run, same, monkeypatch):
    pools, local_pool = [], runner.local_pool
    monkeypatch.setattr(runner, "cores", lambda: 2)
    monkeypatch.setattr(runner, "local_pool", lambda workers: pools.append(workers) or local_pool(workers))
    run(study, "small", workers=None)
    assert pools == []
    monkeypatch.setattr(runner, "POOL_SECONDS", 0)
    same(run(path, workers=None).trials, expected)
    assert pools == [2]


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("stop", ["kill", "ctrl-c"])
def test_a_stopped_run_leaves_no_worker_and_resumes(path, expected, run, same, start, tmp_path, stop):
    command = "-m", "bayescompare", "run", path, "--out", "out", "--workers", "2", "--no-report"
    process = start(*command, start_new_session=True, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: saved(tmp_path / "out/trials.sqlite"))
    children = psutil.Process(process.pid).children(recursive=True)
    if stop == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 1 and "Interrupted" in process.stderr.read()
    process.wait()
    assert len(children) >= 2 and wait_for(lambda: not any(map(alive, children)))
    resumed = run(path)
    assert 0 < resumed.reused < 600
    same(resumed.trials, expected)


def test_a_plain_script_with_a_closure_whose_worker_dies(start, tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, bayescompare as bc\n"
        "parent = os.getpid()\n"
        "die = lambda rows: rows == 6 and os.getpid() != parent and os._exit(1)\n"
        "simulator = lambda seed, rows: die(rows) or bc.simulate_linear(seed, rows=rows)\n"
        "study = {'methods': ['evidence'], 'scores': [], 'data': {'rows': [5, 6, 7, 8, 9, 10]}}\n"
        "bc.run_study(study, 'out', simulator=simulator, workers=2)\n"
    )
    assert start("script.py").wait() == 0
    errors = bc.load_study(tmp_path / "out").trials.set_index("rows").error.dropna()
    assert list(errors.index) == [6] and "worker process died" in errors[6]


def test_a_dask_cluster_that_loses_a_worker(path, expected, run, same, start, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    file = tmp_path / "scheduler.json"
    start("-m", "distributed.cli.dask_scheduler", *loopback, "--port", "0", "--scheduler-file", file)
    address = json.loads(wait_for(lambda: file.exists() and file.read_text().endswith("}") and file.read_text()))
    worker = "-m", "distributed.cli.dask_worker", address["address"], *loopback, "--nthreads", "1", "--no-nanny"
    workers = [start(*worker, "--local-directory", tmp_path) for _ in range(2)]
    with distributed.Client(address["address"], set_as_default=False) as client:
        client.wait_for_workers(2)
    killed_at = []

    def kill_one(label, done, total):
        if done > 20 and not killed_at:
            workers[0].kill()
            killed_at.append(done)

    same(run(path, workers=None, scheduler=address["address"], progress=kill_one).trials, expected)
    assert killed_at[0] < 600
