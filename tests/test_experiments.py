"""Every shipped study file, at a reduced size."""

import tomllib
from pathlib import Path

import pytest

import bayescompare as bc

FILES = sorted((Path(__file__).parents[1] / "experiments").glob("*.toml"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_study_file_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(path.parent)
    study = tomllib.loads(path.read_text(encoding="utf-8")) | {"name": path.stem}
    if "replicates" not in study:
        result = bc.run_study(study | {"folds": 2}, tmp_path)
        assert not result.failures
        assert all(fit.converged for fit in result.fits.values())
        return
    ends = {key: [values[0], values[-1]] for key, values in study["data"].items() if isinstance(values, list)}
    trials = bc.run_study(study | {"replicates": 1, "data": study["data"] | ends}, tmp_path, workers=1).trials
    assert len(trials) > 1
    assert trials["error"].isna().all()
