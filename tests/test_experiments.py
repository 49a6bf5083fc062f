"""The shipped studies, and the pages that are made from them, at a reduced size."""

import tomllib
from pathlib import Path

import pytest

import bayescompare as bc
from bayescompare.study.grid import plan_study

ROOT = Path(__file__).parents[1]
FILES = sorted((ROOT / "experiments" / "studies").glob("*.toml"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_study_file_is_valid(path):
    assert plan_study(path).trials > 0


@pytest.mark.filterwarnings("ignore:The results no longer show")
def test_a_page_is_built_from_a_few_replicates(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from experiments.pages import model_selection

    study = tomllib.loads((FILES[0].parent / "selection-sinusoid.toml").read_text(encoding="utf-8"))
    result = bc.run_study(study | {"replicates": 2, "folds": 2}, tmp_path, workers=1)
    _, findings, sections = model_selection.report({"selection-sinusoid": result})
    assert "nats a test row" in findings[0]
    assert "2 replicates" in sections[-1].blocks[0].items[0]
