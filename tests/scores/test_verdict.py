import numpy as np
import pytest
from pytest import approx
from reference import basis_of, case
from scipy import integrate
from sklearn.linear_model import Ridge

import bayescompare as bc
from bayescompare.scores.checks import outlying_lines
from bayescompare.scores.distance import Reference


def test_a_large_well_posed_regression_agrees():
    verdict = bc.compare(bc.Model(), bc.simulate_linear(rows=2000, features=30).data, folds=0).verdict
    assert {name: found.agrees for name, found in verdict.agreements.items()} == dict.fromkeys(
        ["evidence", "nuts", "advi"], True
    )
    assert "No row is outlying" in str(verdict)


def test_bishop_on_raw_powers_diverges_for_evidence():
    comparison = bc.compare(bc.Model("poly_3", "penalized", standardize=False), case("bishop"), "evidence")
    found = comparison.verdict.agreements["evidence"]
    assert not (found.ratio or found.weights)
    assert {"boundary", "several_maxima", "few_parameters"} <= set(found.causes)
    assert "α = ∞" in repr(comparison)
    assert "α/β = 0.0003799" in repr(comparison)


def test_collinear_diverges_for_advi_and_not_for_evidence():
    agreements = bc.compare(bc.Model(), case("collinear"), "evidence,advi", folds=0).verdict.agreements
    assert agreements["evidence"].ratio
    assert not (agreements["advi"].ratio or agreements["advi"].weights or agreements["advi"].predictions)
    assert "correlated_weights" in agreements["advi"].causes


def test_outlying_rows_are_named_by_their_lines_in_the_file():
    verdict = bc.compare(bc.Model(), case("outliers"), "exact", folds=0).verdict
    assert verdict.outlying_lines == (102, 103, 104, 105, 106)
    assert "--noise student-t" in str(verdict)


@pytest.mark.parametrize(("rows", "features"), [(8, 1), (30, 10), (20, 60), (300, 3)])
def test_gaussian_data_seldom_has_an_outlier(rows, features):
    simulations = (bc.simulate_linear(seed, rows=rows, features=features, test_rows=1) for seed in range(200))
    alarms = [bool(outlying_lines(bc.fit(bc.Model(), simulation.data))) for simulation in simulations]
    assert np.mean(alarms) < 0.01 + 4 * np.sqrt(0.01 * 0.99 / 200)


def test_prior_variants_equal_fits_under_those_priors():
    data = case("line")
    variants = bc.compare(bc.Model(prior="half-cauchy:2"), data, "exact", folds=0).verdict.prior_variants
    for variant, prior in zip(variants, ["half-cauchy:0.2", "half-cauchy:20", "half-normal"], strict=True):
        assert variant.ratio == approx(bc.fit(bc.Model(prior=prior), data).ratio)


@pytest.mark.parametrize(("name", "method"), [("line", "evidence"), ("outliers", "evidence"), ("collinear", "advi")])
def test_kl_matches_fine_quadrature(name, method):
    data = case(name)
    exact, other, row = bc.fit(bc.Model(), data), bc.fit(bc.Model(), data, method), data.take([0])
    targets = exact.predict(row).mean + exact.predict(row).sd * np.sinh(np.linspace(-5, 5, 1001))
    p, q = (fit.predict(data.take([0] * 1001)).log_density(targets) for fit in (exact, other))
    assert Reference(exact, row).distance(other).kl == approx(
        integrate.simpson(np.exp(p) * (p - q), x=targets), rel=0.03
    )


def test_distances_follow_their_definitions():
    exact = bc.fit(bc.Model(), case("dyestuff"))
    fixed = bc.fit(bc.Model(), exact.data, "fixed", alpha=exact.ratio.q95 * 4e-4, beta=4e-4)
    distance = Reference(exact, exact.data).distance(fixed)
    assert (distance.ratio_percentile, distance.ratio_width) == approx((95, 0))
    own, full = fixed.coefficients, exact.coefficients
    length = full.q95 - full.q05
    assert distance.weight_shift == approx(max(abs(own.median - full.median) / length) * 2 * 1.644854, rel=1e-4)
    assert distance.sd_ratio_min == approx(min((own.q95 - own.q05) / length))


def test_the_ratio_path_matches_ridge_regression():
    simulation = bc.simulate_sinusoid(rows=15)
    model, data = bc.Model("poly_8"), simulation.data
    path, fit = bc.ratio_path(model, data, folds=15, truth=simulation.noise_free), bc.fit(model, data, "evidence")
    assert path.optima["evidence"] == approx(fit.ratio.median)
    assert path.curves["kfold"] == approx(path.curves["loo"])

    def truth_error(ratio):
        predicted = Ridge(alpha=ratio).fit(basis_of(fit), data.t).predict(basis_of(fit, simulation.test))
        return np.sqrt(np.mean((predicted - simulation.truth) ** 2))

    assert path.curves["truth"][100] == approx(truth_error(path.ratio[100]))
    best = path.optima["truth"]
    assert truth_error(best) < min(truth_error(best * 1.05), truth_error(best / 1.05))


def test_a_hyperprior_in_the_wrong_units_is_blamed_instead_of_the_approximation():
    data = bc.simulate_linear(rows=200, features=3).data
    small = bc.Dataset(data.inputs.numeric, 1e-9 * data.t)
    verdict = bc.compare(bc.Model(prior="gamma:0.001,0.001"), small, "evidence,exact", folds=0).verdict
    assert verdict.agreements["evidence"].causes == ("hyperprior",)
    assert "predicts held-out rows better than full Bayes" in verdict.sentences[1]
    assert "conflicts with the data" in verdict.sentences[0]
