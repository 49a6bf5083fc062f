import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from reference import case

import bayescompare as bc
from bayescompare.methods import METHODS
from bayescompare.results import folder as folder_module

SAVED = Path(__file__).parent / "format-1"
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a/b 重": RNG.normal(size=30), "line": RNG.choice(["x", "é"], 30), "c": 1.0})
DATA = bc.Dataset(FRAME, np.where(np.arange(30) == 3, np.nan, FRAME["a/b 重"] + RNG.normal(size=30)))


def quick(data=DATA, **options):
    return bc.compare(bc.Model(), data, "evidence,exact", folds=0, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("noise", ["gaussian", "student-t"])
def test_a_saved_comparison_is_whole_and_predicts_exactly_as_the_live_one(tmp_path, noise):
    live = bc.compare(bc.Model("spline_4", noise=noise), DATA, folds=2, test=DATA.take(slice(4)), retries=0)
    loaded = bc.load(bc.save(live, tmp_path))
    assert loaded.to_dict() == live.to_dict()
    assert repr(loaded) == repr(live)
    new = FRAME[:3].assign(line=["x", "é", "new"])
    for method, fit in live.fits.items():
        assert loaded.fits[method].predict(new).to_frame().equals(fit.predict(new).to_frame())
        tree = az.from_netcdf(tmp_path / f"{method}.nc")
        assert tree.posterior.dataset.equals(fit.to_arviz().posterior.dataset)
        assert tree.sample_stats.dataset.equals(fit.to_arviz().sample_stats.dataset)
        assert ("log_likelihood" in tree.children) == (method == "nuts")
    assert pd.read_parquet(tmp_path / "data.parquet")["t"].tolist() == DATA.t.tolist()


def test_a_saved_selection_is_whole(tmp_path):
    live = bc.select([bc.Model(f"poly_{degree}") for degree in range(3)], case("bishop"))
    assert bc.load(bc.save(live, tmp_path)).to_dict() == live.to_dict()


def test_the_default_folder_is_per_result_and_ignored_by_git(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "-q"], check=True)
    first, again, other = bc.save(quick()), bc.save(quick()), bc.save(quick(seed=1))
    assert first == again != other
    assert subprocess.run(["git", "status", "--porcelain"], capture_output=True, check=True).stdout == b""


def test_another_result_is_never_replaced(tmp_path):
    before = contents(bc.save(quick(), tmp_path))
    with pytest.raises(bc.InputError, match="different result"):
        bc.save(quick(case("line")), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["summary.json", "report.html", "data.parquet", "exact.nc"])
def test_a_users_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(bc.InputError, match=name):
        bc.save(quick(), tmp_path)
    with pytest.raises(bc.InputError, match="not a folder"):
        bc.save(quick(), tmp_path / name / "below")
    assert contents(tmp_path) == {name: b"mine"}


def test_saving_again_keeps_the_users_other_files(tmp_path):
    (bc.save(quick(), tmp_path) / "notes.txt").write_text("mine")
    assert contents(bc.save(quick(), tmp_path))["notes.txt"] == b"mine"


def test_an_interrupted_save_does_not_look_complete(tmp_path, monkeypatch):
    real = Path.replace

    def interrupted(path, target):
        if path.name == folder_module.RECORDS_FILE:
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        bc.save(quick(), tmp_path)
    with pytest.raises(bc.InputError, match="interrupted"):
        bc.load(tmp_path)
    assert list(bc.load(bc.save(quick(), tmp_path)).fits) == ["evidence", "exact"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("result.npz", "PK", "damaged"), ("data.parquet", "", "damaged"), ("summary.json", '{"format": 9}', "Upgrade")],
)
def test_a_damaged_or_newer_result_is_named(tmp_path, name, content, message):
    shutil.copytree(SAVED / "selection", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(bc.InputError, match=message):
        bc.load(tmp_path)


@pytest.mark.parametrize("broken", ["evidence", "exact"])
def test_one_methods_failure_keeps_the_others(tmp_path, monkeypatch, broken):
    monkeypatch.setitem(METHODS, broken, replace(METHODS[broken], function=lambda *_: 1 / 0))
    result = bc.load(bc.save(quick(), tmp_path))
    assert len(result.fits) == 1
    assert result.to_dict()["methods"][broken] == {"converged": False, "error": "ZeroDivisionError: division by zero"}
    assert f"{broken} failed. ZeroDivisionError" in repr(result)
    assert result.to_frame().converged.sum() == 1
