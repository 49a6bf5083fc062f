"""`module:function`: finding it, knowing when it changed, sending it to workers, and never running it from a result."""

import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.cli.main import main
from bayescompare.methods import resolve

HELPER = "SCALE = 2.0\n"
MINE = """
import functools
from pathlib import Path
import numpy as np
import helper

Path("imported").touch()
TABLE = np.array([1.0, 3.0])

class Shrink:
    def __call__(self, value):
        return value * 0.5

@functools.cache
def spread(problem):
    return Shrink()(problem.t.var()) if "a" in {"a", "b", "c"} else 0

def first(problem, rng, steps=7):
    return {"alpha": helper.SCALE * TABLE[1] * steps, "beta": 1 / spread(problem)}  # a remark

def second(problem, rng):
    return {"alpha": rng.gamma(9, 1, (2, 500)), "beta": rng.gamma(8, 1, (2, 500))}
"""
STUDY = """
replicates = 3
methods = ["evidence", "mine:first", "mine:second"]
scores = ["test"]
[data]
source = "linear"
rows = 20
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Not the working folder."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "code").mkdir()
    for name, text in {"mine.py": MINE, "helper.py": HELPER, "study.toml": STUDY}.items():
        (folder / name).write_text(text)
    return folder


def edit(folder, old, new):
    for path in folder.glob("*.py"):
        path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("2.0", "4.0", True),
        ("3.0]", "4.0]", True),
        ("0.5", "0.6", True),
        ("var()", "std()", True),
        ("steps=7", "steps=8", True),
        ("1 / spread", "1 * spread", True),
        ("a remark", "another\n\n", False),
        ("gamma(9", "gamma(5", False),
    ],
)
def test_the_version_follows_what_the_function_uses(folder, old, new, counts):
    before = resolve("mine:first", folder).version
    edit(folder, old, new)
    assert (resolve("mine:first", folder).version != before) == counts


def test_the_version_follows_closures_and_is_the_same_in_another_process(folder):
    def made(alpha):
        return resolve(bc.Method("mine", lambda problem, rng: {"alpha": alpha, "beta": 1})).version

    assert made(1) == made(1) != made(2)
    code = "from bayescompare.methods import resolve; print(resolve('mine:first').version)"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert found.decode().strip() == resolve("mine:first", folder).version


def test_the_version_follows_a_functions_attributes():
    def mine(problem, rng):
        return {"alpha": mine.alpha, "beta": 1}

    mine.alpha = 1
    before = resolve(mine).version
    mine.alpha = 5
    assert resolve(mine).version != before


def test_an_edit_reruns_only_that_methods_trials(folder):
    before = bc.run_study(folder / "study.toml", "out", workers=1).trials.set_index("method")
    assert before.error.isna().all()
    assert bc.run_study(folder / "study.toml", "out", workers=1).reused == 9
    edit(folder, "2.0", "4.0")
    again = bc.run_study(folder / "study.toml", "out", workers=1)
    after = again.trials.set_index("method")
    assert again.reused == 6
    assert after.ratio_median["first"].values == approx(2 * before.ratio_median["first"].values)
    assert after.drop("first").equals(before.drop("first"))
    assert len(bc.load_study("out/earlier/1").trials) == 9


@pytest.mark.parametrize("where", ["workers", "dask"])
def test_workers_need_none_of_the_users_files(folder, monkeypatch, where):
    offset = 1.5
    with monkeypatch.context() as patch:
        patch.syspath_prepend(folder)
        import mine  # as a script does it
    try:
        in_notebook = bc.Method("cell", lambda problem, rng: {"alpha": offset + rng.random(), "beta": 1})
        methods = [mine.first, resolve("mine:second", folder), in_notebook]
        study = {"replicates": 2, "methods": methods, "scores": ["test"], "data": {"source": "linear", "rows": 20}}
        (folder / "mine.py").unlink()
        expected = bc.run_study(study, "here", workers=1).trials
        if where == "workers":
            found = bc.run_study(study, "there", workers=2).trials
        else:
            distributed = pytest.importorskip("distributed")
            options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
            with distributed.LocalCluster(**options) as cluster:
                found = bc.run_study(study, "there", scheduler=cluster.scheduler_address).trials
    finally:
        del sys.modules["mine"], sys.modules["helper"]
    assert found.error.isna().all()
    assert found.drop(columns="seconds").equals(expected.drop(columns="seconds"))


class Unbuildable:
    def __reduce__(self):
        return int, ("no number",)


@pytest.mark.parametrize(("held", "message"), [(threading.Lock(), "cannot be sent"), (Unbuildable(), "be rebuilt")])
def test_a_function_that_cannot_travel_is_that_methods_failure(held, message):
    arrived = pickle.loads(pickle.dumps(bc.Method("mine", lambda problem, rng: held)))
    assert message in bc.compare(bc.Model(), bc.outliers(), [arrived, "evidence"], folds=0).failures["mine"]


def test_a_result_depends_on_the_code_but_opens_without_running_it(folder, monkeypatch):
    monkeypatch.chdir(folder)
    command = ["compare", "--methods", "mine:first,mine:second", "--folds", "2", "--no-report"]
    assert main([*command, "--out", "out"]) == 0
    edit(folder, "2.0", "4.0")
    assert main([*command, "--out", "out"]) == 2
    Path("imported").unlink()
    loaded = bc.load("out")
    assert bc.save(loaded, "out") == Path("out")
    assert main(["report", "out"]) == 0
    assert loaded.fits["first"].alpha.median == approx(42)
    assert not Path("imported").exists()


def test_what_a_method_prints_stays_out_of_the_json(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    edit(folder, "    return Shrink", "    print('fitting')\n    return Shrink")
    edit(folder, "TABLE = ", "print('loading')\nTABLE = ")
    assert main(["compare", "--methods", "mine:first", "--folds", "0", "--no-report", "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["methods"]) == ["first"]


def test_select_takes_a_function_but_not_draws(folder, monkeypatch):
    monkeypatch.chdir(folder)
    models, data = [bc.Model("poly_1"), bc.Model("poly_2")], bc.simulate_sinusoid().data
    assert bc.select(models, data, "mine:first", folds=2).choose().alpha.median == approx(42)
    theirs = bc.Method.from_draws("theirs", {"alpha": 1, "beta": 1})
    with pytest.raises(bc.InputError, match="draws of one fit"):
        bc.select(models, data, theirs)
    with pytest.raises(bc.InputError, match="draws of one fit"):
        bc.run_study({"methods": [theirs], "data": {"source": "linear"}})


@pytest.mark.parametrize(
    ("written", "source", "message"),
    [
        ("absent:first", "", "no module 'absent'"),
        ("mine:frist", "", "Did you mean 'first'"),
        ("mine:TABLE", "", "needs a function"),
        ("../mine:first", "", "module:function"),
        ("bad:f", "import nowhere", "line 1 of bad.py. ModuleNotFoundError"),
        ("bad:f", "def f(:", "SyntaxError"),
        ("bad:f", "raise SystemExit(4)", r"sys.exit\(4\)"),
        ("bad:exact", "def exact(problem, rng): pass", "built-in"),
    ],
)
def test_what_cannot_be_imported_is_explained(folder, written, source, message):
    (folder / "bad.py").write_text(source)
    with pytest.raises(bc.InputError, match=message):
        resolve(written, folder)
