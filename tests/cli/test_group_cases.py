"""The cases with several precisions, through the command line, at the tolerances of their README."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from arviz_stats.base import array_stats
from pytest import approx
from reference import CASES

import bayescompare as bc

GROUPS = CASES / "groups"
EXPECTED = json.loads((GROUPS / "expected.json").read_text())
LEVELS = {"q05": 0.05, "median": 0.5, "q95": 0.95}


def compare(run, table, formula, methods, *options):
    arguments = ["--formula", formula, "--methods", methods, "--folds", 0, "--no-report", "--json", "--out", "result"]
    return json.loads(run("compare", table, *arguments, *options).out)["methods"]


def check_evidence(found, expected):
    assert found["log_evidence"] == approx(expected["log_evidence"], abs=1e-4)
    sds = {name: group["sd"]["median"] for name, group in found["groups"].items()}
    assert sds == approx(expected["sd"], rel=1e-3, abs=0)
    assert found["noise_sd"]["median"] == approx(expected["noise_sd"], rel=1e-3)
    for name, moments in expected.get("coefficients", {}).items():
        assert {key: found["coefficients"][name][key] for key in moments} == approx(moments, rel=1e-3)
    if "elpd_loo" in expected:
        assert found["elpd_loo"] == approx(expected["elpd_loo"], abs=0.02)


def check_exact(found, expected):
    assert found["log_evidence"] == approx(expected["log_evidence"], abs=1e-3)
    assert found["groups"].keys() == expected["sd"].keys()
    for name, quantiles in expected["sd"].items():
        assert found["groups"][name]["sd"] == approx(quantiles, rel=0.01)
    assert found["noise_sd"] == approx(expected["noise_sd"], rel=0.01)
    for name, quantiles in expected.get("coefficients", {}).items():
        length = quantiles["q95"] - quantiles["q05"]
        assert {key: found["coefficients"][name][key] for key in quantiles} == approx(quantiles, abs=0.01 * length)
    if "elpd_loo" in expected:
        assert found["elpd_loo"] == approx(expected["elpd_loo"], abs=0.02)


def largest_miss(draws, quantiles):
    """In Monte Carlo errors of the share of draws below each quantile."""
    misses = []
    for key, level in LEVELS.items():
        ess = min(float(array_stats.ess(draws, method="quantile", prob=level)), draws.size)
        misses.append(abs(np.mean(draws <= quantiles[key]) - level) / np.sqrt(level * (1 - level) / ess))
    return max(misses)


def check_nuts(fit, expected):
    assert fit.converged
    draws = fit.draws().precisions
    sds = {name: np.exp(-draws.log_alpha[..., index] / 2) for index, name in enumerate(fit.groups)}
    misses = {name: largest_miss(sds[name], quantiles) for name, quantiles in expected["sd"].items()}
    if not fit.data.inputs.known_noise:
        misses["noise"] = largest_miss(np.exp(-draws.log_beta / 2), expected["noise_sd"])
    assert max(misses.values()) < 4, misses


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["formula"])
def test_each_case(run, case):
    options = [f"--{name}={column}" for name, column in case["options"].items()]
    methods = "evidence,exact,nuts" if "exact" in case else "evidence,nuts"
    found = compare(run, GROUPS / case["file"], case["formula"], methods, *options)
    check_evidence(found["evidence"], case["evidence"])
    if "exact" in case:
        check_exact(found["exact"], case["exact"])
    check_nuts(bc.load("result").fits["nuts"], case.get("exact") or case["gibbs"])


def test_statsmodels_mixedlm_agrees_on_unbalanced_rows(run):
    table = pd.read_csv(GROUPS / "sleepstudy.csv").sample(120, random_state=0)
    table.to_csv("rows.csv", index=False)
    ours = compare(run, "rows.csv", "Reaction ~ Days + (Days || Subject)", "evidence")["evidence"]
    model = smf.mixedlm("Reaction ~ Days", table, groups="Subject", re_formula="1", vc_formula={"slope": "0 + Days"})
    theirs = model.fit(reml=True, method="bfgs", gtol=1e-8)
    assert ours["log_evidence"] == approx(theirs.llf, abs=1e-5)
    variances = [ours["groups"][name]["sd"]["median"] ** 2 for name in ("Subject", "Days | Subject")]
    assert variances == approx([theirs.cov_re.iloc[0, 0], theirs.vcomp[0]], rel=1e-3)
    assert ours["noise_sd"]["median"] ** 2 == approx(theirs.scale, rel=1e-3)
    assert [ours["coefficients"][name]["mean"] for name in ("intercept", "Days")] == approx(list(theirs.fe_params))
    assert ours["weights"]["Subject[308]"]["mean"] == approx(theirs.random_effects[308].iloc[0], rel=1e-3)
