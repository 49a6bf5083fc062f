"""The shipped studies, and the pages that are made from them, at a reduced size."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.methods import METHODS
from bayescompare.methods.outside.view import ProblemView

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


def reduced(path):
    study = tomllib.loads(path.read_text(encoding="utf-8")) | {"name": path.stem}
    if "replicates" in study:
        study["replicates"] = 2 if study["replicates"] >= 100 else 1
    if study.get("kind") in ("comparison", "selection"):
        study.setdefault("folds", 2)
    return study


@pytest.mark.filterwarnings("ignore:The results no longer show")
def test_every_page_is_built_from_a_few_replicates(tmp_path, monkeypatch):
    from experiments import build

    for name in ("pymc-nuts", "pymc-advi", "pymc-fullrank"):  # they take seconds a fit, and have tests of their own
        monkeypatch.setitem(METHODS, name, replace(METHODS["laplace"], name=name))
    monkeypatch.chdir(build.STUDIES[0].parent)
    results = {path.stem: bc.run_study(reduced(path), tmp_path / path.stem, workers=1) for path in build.STUDIES}
    for name, result in results.items():
        assert not (result.manifest.failed if hasattr(result, "manifest") else result.failures), name

    reports = tmp_path / "reports"
    reports.mkdir()
    for folder in ("experiments", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    build.write_reports(results, reports)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*")}

    assert files(reports) == files(ROOT / "reports")
    for page in reports.glob("*.md"):
        for target in re.findall(r"\]\((.+?)\)", page.read_text(encoding="utf-8")):
            assert (reports / target).exists(), f"{page.name} links to {target}"


def test_an_unmet_claim_is_named():
    from experiments.pages.statements import UnmetClaim, claim

    with pytest.warns(UnmetClaim, match="no longer show that rows matter"):
        claim(False, "rows matter")


def test_holding_alpha_integrates_beta_given_it():
    from experiments.studies.halves import alpha_fixed

    data = bc.simulate_linear(1, rows=10, features=3).data
    problem, alpha = ProblemView(prepare(bc.Model(), data)), bc.fit(bc.Model(), data, "evidence").alpha.median
    found = alpha_fixed(problem, np.random.default_rng(0))

    def mass_below(log_beta):
        return integrate.quad(lambda x: np.exp(problem.log_posterior(np.log(alpha), x)), -12, log_beta, epsabs=0)[0]

    assert np.exp(found["log_alpha"]) == pytest.approx(alpha)
    assert mass_below(np.median(found["log_beta"])) / mass_below(12) == pytest.approx(0.5, abs=1e-3)
