"""Every entry of cases/expected.json."""

import arviz as az
import numpy as np
import pytest
from pytest import approx
from reference import each_case, fit_case

import bayescompare as bc
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Reference


@each_case()
def test_evidence(entry):
    fit, expected = fit_case(entry, "evidence"), entry["evidence"]
    assert fit.ratio.median == approx(float(expected["ratio"]), rel=1e-6, abs=0)
    assert fit.beta.median == approx(float(expected["beta"]), rel=1e-6, abs=0)
    assert fit.log_evidence == approx(expected["log_evidence"], rel=1e-6)
    assert len(fit.other_maxima) == len(expected["other_maxima"])
    for found, other in zip(fit.other_maxima, expected["other_maxima"], strict=True):
        assert (found.ratio, found.log_evidence) == approx((float(other["ratio"]), other["log_evidence"]), rel=1e-6)


@each_case()
def test_exact(entry):
    fit = fit_case(entry, "exact")
    assert fit.ratio._asdict() == approx(entry["exact"]["ratio"], rel=1e-3)
    assert fit.log_evidence == approx(entry["exact"]["log_evidence"], abs=1e-4)


@each_case()
@pytest.mark.parametrize("method", ["evidence", "exact"])
def test_loo(entry, method):
    assert bc.loo(fit_case(entry, method)).elpd == approx(entry[method]["elpd_loo"], abs=0.01, rel=1e-5)


@each_case()
def test_nuts_is_within_monte_carlo_error_of_exact(entry):
    fit = fit_case(entry, "nuts")
    posterior = fit.to_arviz().posterior
    misses = []
    for level, (name, expected) in zip((0.05, 0.5, 0.95), entry["exact"]["ratio"].items(), strict=True):
        error = az.mcse(posterior["log_ratio"].values, method="quantile", prob=level, chain_axis=0, draw_axis=1)
        misses.append(abs(np.log(getattr(fit.ratio, name) / expected)) / error)
    if entry["file"] == "sine.csv" and max(misses) > 4:  # it has a second mode of mass 1.5%
        assert Reference(fit_case(entry, "exact"), fit.data).monte_carlo_errors(fit) > MONTE_CARLO_ERRORS
    else:
        assert max(misses) < 4
    assert fit.converged or entry["file"] == "sine.csv"


@each_case("advi")
def test_advi_reaches_the_mean_field_optimum(entry):
    fit, expected = fit_case(entry, "advi"), entry["advi"]
    assert fit.converged
    assert {key: fit.diagnostics[key] for key in expected} == approx(expected, abs=0.1 * expected["log_ratio_sd"])
    assert fit.log_evidence < entry["exact"]["log_evidence"]
