import numpy as np
import pandas as pd
import pytest
from pytest import approx
from reference import CASES, BruteForce, basis_of
from scipy import stats

import bayescompare as bc

DATA = bc.simulate_linear(3, rows=12, features=3, correlation=0.5).data
FIT = bc.fit(bc.Model(intercept="none", standardize=False), DATA, "exact")


@pytest.fixture(scope="module")
def brute():
    return BruteForce(basis_of(FIT), DATA.t)


def test_evidence_and_precisions_match_a_dense_grid(brute):
    assert FIT.log_evidence == approx(brute.log_evidence, abs=1e-6)
    for interval, logs in ((FIT.alpha, brute.log_alpha), (FIT.beta, brute.log_beta)):
        # The grid's own linear interpolation is good to about half its step squared.
        assert np.log(interval) == approx(brute.quantile(logs, [0.05, 0.5, 0.95]), abs=brute.step**2)


def test_weights_match_a_dense_grid(brute):
    for index, name in enumerate(FIT.weights):
        components, weight = brute.components(np.eye(3)[index], noisy=False), FIT.weights[name]
        assert weight.mean == approx(brute.mass @ components.mean(), rel=1e-5)
        assert weight.sd**2 == approx(brute.mass @ components.moment(2) - weight.mean**2, rel=1e-4)
        assert [brute.mass @ components.cdf(value) for value in weight[2:]] == approx([0.05, 0.5, 0.95], abs=1e-5)


@pytest.mark.parametrize("target", [0.0, 3.0, 8.0, 60.0])
def test_predictive_density_matches_a_dense_grid_far_into_the_tail(brute, target):
    x = np.array([0.5, -1.0, 2.0])
    expected = np.log(brute.mass @ brute.components(x, noisy=True).pdf(target))
    assert FIT.predict([x]).log_density([target]) == approx([expected], abs=1e-3)


def test_ranks_of_truths_from_the_prior_are_uniform():
    """Simulation-based calibration (Talts et al. 2018)."""
    rng, ranks = np.random.default_rng(0), []
    model = bc.Model(intercept="none", standardize=False, alpha_prior="gamma:2,1", beta_prior="half-normal:2")
    for _ in range(600):
        alpha, beta = rng.gamma(2), (2 * rng.normal()) ** -2
        X, w = rng.normal(size=(7, 3)), rng.normal(size=3) / np.sqrt(alpha)
        t = X @ w + rng.normal(size=7) / np.sqrt(beta)
        fit = bc.fit(model, bc.Dataset(X[1:], t[1:]), "exact")
        precisions = fit.posterior.precisions
        prior, noise, weight = precisions.variances
        ranks.append(
            [
                precisions.ratio_percentile(np.log(alpha / beta)) / 100,
                weight @ (1 / prior[:, 0] < alpha),
                weight @ (1 / noise < beta),
                fit.weights.cdf(w)[0],
                fit.predict(X[:1]).cdf(t[:1])[0],
            ]
        )
    assert stats.kstest(ranks, "uniform").pvalue.min() > 0.01 / 5


def test_a_narrow_posterior_is_resolved():
    data = bc.simulate_linear(rows=4000, features=400, test_rows=1).data
    exact, evidence = (bc.fit(bc.Model(), data, method) for method in ("exact", "evidence"))
    gamma = evidence.effective_parameters
    laplace_sd = np.sqrt(2 / gamma + 2 / (3999 - gamma))
    assert np.log(exact.ratio.q95 / exact.ratio.q05) / 2 / 1.645 == approx(laplace_sd, rel=0.03)
    assert np.log(exact.ratio.median / evidence.ratio.median) == approx(0, abs=0.1 * laplace_sd)


def test_the_sd_of_two_levels_weights_does_not_exist():
    data = bc.Dataset(pd.DataFrame({"g": list("ab") * 6}), DATA.t)
    comparison = bc.compare(bc.Model(formula="t ~ (1 | g)"), data, ["evidence", "exact"], folds=0)
    assert np.isinf(comparison.fits["exact"].weights.sd).all()
    assert np.isfinite(comparison.fits["exact"].predict(data).sd).all()
    assert np.isfinite(list(comparison.distances["evidence"].measures.values())).all()


def test_a_hyperprior_in_the_wrong_units_is_named():
    with pytest.raises(bc.InputError, match="contradicts the data"):
        bc.fit(bc.Model(prior="half-normal:1"), bc.Dataset(DATA.inputs.numeric, 1e14 * DATA.t))


def test_rows_whose_posteriors_lie_far_apart_are_scored_one_by_one():
    fit = bc.fit(bc.Model(prior="half-normal:1"), bc.Dataset(DATA.inputs.numeric, 1e7 * DATA.t))
    assert bc.loo(fit).pointwise[[0, 5]] == approx([bc.loo(fit, [row]).pointwise[0] for row in (0, 5)])


def brute_weight_sds(basis, t):
    """Under the default hyperprior with a free intercept, on a grid that reaches far into the tail of 1/α."""
    basis, t, count = basis - basis.mean(0), t - t.mean(), len(t) - 1
    left, singular, right = np.linalg.svd(basis)
    eigenvalues, z = singular**2, (t @ left)[: len(singular)]
    log_sd, log_noise = np.meshgrid(np.arange(-25, 45, 0.1), np.log(t.std()) + np.arange(-6, 3, 0.03), indexing="ij")
    prior, noise = np.exp(2 * log_sd), np.exp(2 * log_noise)
    totals = prior[..., None] * eigenvalues + noise[..., None]
    log_mass = -(np.log(totals) + z**2 / totals).sum(-1) / 2 - (count - len(z)) * log_noise
    log_mass += -(t @ t - z @ z) / noise / 2 + log_sd + log_noise
    log_mass -= np.log1p(prior * (basis**2).sum() / (t @ t)) + np.log1p(noise * count / (t @ t))
    mass = np.exp(log_mass - log_mass.max())
    means = (prior[..., None] * singular * z / totals) @ right
    squares = ((prior * noise)[..., None] / totals) @ right**2 + means**2
    first, second = (np.tensordot(mass, moment, 2) / mass.sum() for moment in (means, squares))
    return np.sqrt(second - first**2)


def test_the_sd_of_near_copies_keeps_its_tail():
    fit = bc.fit(bc.Model(), bc.read_table(CASES / "faults" / "near_copy.csv", "y"))
    assert fit.coefficients["x"].sd == approx(2.586, abs=5e-4)


@pytest.mark.parametrize("gap", [1e-2, 1e-5, 1e-8])
@pytest.mark.parametrize("rows", [8, 200])
def test_sds_of_near_copies_match_a_dense_grid(gap, rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=rows)
    fit = bc.fit(
        bc.Model(), bc.Dataset(np.column_stack([x, x + gap * rng.normal(size=rows)]), x + rng.normal(size=rows))
    )
    assert fit.weights.sd == approx(brute_weight_sds(basis_of(fit), fit.data.t), rel=1e-4)
