import re
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from reference import basis_of, case
from scipy import integrate, stats

import bayescompare as bc

NIST = Path(__file__).parents[2] / "shared" / "outside"


def polynomials(degrees, **options):
    return [bc.Model(f"poly_{degree}", **options) for degree in degrees]


@pytest.fixture(scope="module")
def bishop():
    return bc.select(polynomials(range(10)), case("bishop"))


def test_the_criteria_choose_the_cubic_on_bishops_points(bishop):
    chosen = {key: name for key, name in bishop.best.items() if key != "elpd_validation"}
    assert chosen == dict.fromkeys(
        ["elpd_kfold", "elpd_loo", "aic", "bic", "log_evidence_max", "log_evidence_marginal"], "poly_3"
    )
    cubic = bishop.to_frame().loc["poly_3"]
    assert cubic[["log_evidence_max", "log_evidence_marginal", "elpd_loo"]].tolist() == approx(
        [-7.96582361, -10.9024844, -7.27311756], abs=1e-4
    )


def test_close_candidates_are_within_a_paired_standard_error():
    selection = bc.select(polynomials(range(8)), case("sine"))
    rows = {name: found.scores["loo"].pointwise for name, found in selection.candidates.items()}
    gaps = {name: rows[selection.best["elpd_loo"]] - values for name, values in rows.items()}
    expected = tuple(name for name, gap in gaps.items() if 0 < gap.mean() <= stats.sem(gap))
    assert selection.close["elpd_loo"] == expected
    assert expected


def test_an_exact_fit_has_no_aic_and_a_constant_no_alpha(bishop):
    constant, *_, interpolating = bishop.to_dict()["candidates"]
    assert "alpha" not in constant
    assert "aic" not in interpolating
    assert "elpd_loo" in interpolating


def test_the_constant_models_marginal_evidence_matches_direct_integration(bishop):
    t = bishop.data.t

    def joint(mean, sd):
        return np.exp(-((t - mean) ** 2).sum() / 2 / sd**2) / (2 * np.pi * sd**2) ** 5 * prior(sd)

    def prior(sd, scale=t.std(ddof=1)):  # noqa: B008
        return 2 / np.pi / scale / (1 + (sd / scale) ** 2)

    expected = np.log(integrate.dblquad(joint, 0.1, 10, -6, 6, epsabs=1e-12)[0])
    assert bishop.candidates["poly_0"].criteria["log_evidence_marginal"] == approx(expected, abs=1e-4)


@pytest.mark.parametrize("intercept", ["free", "penalized"])
@pytest.mark.parametrize(("name", "basis"), [("sine", "poly_4"), ("dyestuff", "linear")])
@pytest.mark.filterwarnings("ignore:.*rank")
def test_aic_and_bic_match_statsmodels_once_the_noise_is_counted(name, basis, intercept):
    (candidate,) = bc.select([bc.Model(basis, intercept)], case(name), folds=0).candidates.values()
    peer = sm.OLS(candidate.fit.data.t, sm.add_constant(basis_of(candidate.fit))).fit()
    assert (candidate.criteria["aic"], candidate.criteria["bic"]) == approx(
        (peer.aic + 2, peer.bic + np.log(peer.nobs))
    )


@pytest.mark.skipif(not NIST.exists(), reason="the NIST reference files are not beside the checkout")
@pytest.mark.parametrize(("name", "basis"), [("Filip", "poly_10"), ("Longley", "linear"), ("Pontius", "poly_2")])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_the_likelihood_follows_from_nists_certified_residuals(name, basis, standardize, intercept):
    text = (NIST / f"{name}.dat").read_text()
    residual_ss = float(re.search(r"^Residual +\d+ +(\S+)", text, re.MULTILINE)[1])
    table = np.loadtxt(text.splitlines()[60:])
    selection = bc.select([bc.Model(basis, intercept, standardize)], bc.Dataset(table[:, 1:], table[:, 0]), folds=0)
    certified = -len(table) / 2 * (np.log(2 * np.pi * residual_ss / len(table)) + 1)
    assert selection.candidates[basis].criteria["max_log_likelihood"] == approx(certified, abs=1e-5)


def test_candidates_must_share_an_intercept():
    with pytest.raises(bc.InputError, match="one kind of intercept"):
        bc.select([bc.Model(), bc.Model(intercept="none")], case("line"))


def test_a_candidate_without_noise_does_not_stop_the_others():
    selection = bc.select(polynomials([1, 2]), bc.Dataset(np.arange(8), np.arange(8) ** 2))
    assert list(selection.candidates) == ["poly_1"]
    assert "no noise" in selection.failures["poly_2"]
    assert "poly_2 could not be fitted" in repr(selection)


def test_candidates_that_differ_in_their_prior_get_distinct_names():
    selection = bc.select([bc.Model(), bc.Model(prior="gamma:1,1")], case("line"))
    assert list(selection.candidates) == ["linear prior=half-cauchy", "linear prior=gamma:1,1"]


def test_a_tie_goes_to_the_first_candidate():
    selection = bc.select(polynomials(range(5), intercept="penalized", standardize=False), case("bishop"), folds=0)
    assert selection.candidates["poly_3"].criteria["log_evidence_max"] == approx(-9.756655)  # α = ∞ for both
    assert selection.candidates["poly_0"].criteria["log_evidence_max"] == approx(-9.756655)
    assert selection.best["log_evidence_max"] == "poly_0"


def test_a_criterion_defined_for_one_candidate_of_several_makes_no_choice():
    selection = bc.select(polynomials(range(3)), case("wide"), folds=0)
    assert list(selection.heights("aic")) == ["poly_0"]
    assert "aic" not in selection.best
