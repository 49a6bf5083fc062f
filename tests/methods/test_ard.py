import numpy as np
import pandas as pd
import pytest
from grouped import Dense
from pytest import approx
from scipy import stats
from scipy.linalg import null_space
from sklearn.linear_model import ARDRegression

import bayescompare as bc
from bayescompare.algebra import ascent

ARD = bc.Model(ard=True)


def random_tall(seed):
    rng = np.random.default_rng(seed)
    features = int(rng.integers(2, 25))
    shape = {"rows": int(rng.integers(features + 5, 120)), "features": features, "test_rows": 1}
    return bc.simulate_linear(seed, sparsity=rng.uniform(0, 0.9), correlation=rng.choice([0, 0.5, 0.95]), **shape).data


def test_the_evidence_reached_is_at_least_that_of_scikit_learn():
    for seed in range(200):
        fit = bc.fit(ARD, random_tall(seed), "evidence")
        dense = Dense(fit)
        theirs = ARDRegression().fit(dense.basis, dense.t)
        assert fit.log_evidence >= dense.log_evidence(theirs.lambda_, theirs.alpha_)[0] - 1e-8, seed


def test_mackay_is_scikit_learns_iteration():
    data = bc.simulate_linear(rows=60, features=8, sparsity=0.5).data
    centred = bc.Dataset(data.inputs.numeric - data.inputs.numeric.mean(axis=0), data.t - data.t.mean())
    ours = bc.fit(bc.Model(ard=True, intercept="none", standardize=False), centred, "mackay")
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0.0)
    theirs = ARDRegression(tol=1e-12, max_iter=5000, threshold_lambda=1e10, **flat).fit(
        centred.inputs.numeric, centred.t
    )
    assert ours.weights.mean == approx(theirs.coef_, abs=1e-6)
    assert ours.beta.median == approx(theirs.alpha_, rel=1e-6)
    assert ((ours.weights.sd == 0) == (theirs.coef_ == 0)).all()


def test_a_few_bumps_fit_the_sinc_function():
    """Tipping (2001), section 4.1."""
    rng, x = np.random.default_rng(0), np.linspace(-10, 10, 100)
    fit = bc.fit(
        bc.Model("gaussian_15", ard=True), bc.Dataset(x, np.sinc(x / np.pi) + rng.normal(0, 0.1, 100)), "evidence"
    )
    assert sum(group.sd.median > 0 for group in fit.groups.values()) <= 8
    assert np.sqrt(np.mean((fit.predict(x[:, None]).mean - np.sinc(x / np.pi)) ** 2)) < 0.1 / 2
    assert fit.noise_sd.median == approx(0.1, rel=3 / np.sqrt(200))


def test_other_maxima_are_listed_with_what_they_keep():
    fit = bc.fit(ARD, bc.simulate_linear(4, rows=20, features=12, correlation=0.9).data, "evidence")
    kept = {tuple(name for name, group in fit.groups.items() if group.sd.median)}
    assert fit.other_maxima
    assert len(kept | {other.kept for other in fit.other_maxima}) == 1 + len(fit.other_maxima)
    assert all(other.log_evidence < fit.log_evidence for other in fit.other_maxima)
    assert "Another maximum" in repr(fit)


@pytest.mark.parametrize("method", ["evidence", "mackay"])
def test_the_climb_to_no_noise_on_wide_data_is_recognised(method):
    data = bc.simulate_linear(rows=20, features=60, sparsity=0.9).data
    fit = bc.fit(ARD, data, method)
    assert fit.converged
    assert fit.beta.median == np.inf
    assert fit.predict(data).mean == approx(data.t, abs=1e-6)
    contrasts, sds = null_space(np.ones((1, 20))).T, [group.sd.median for group in fit.groups.values()]
    left, singular, _ = np.linalg.svd(contrasts @ Dense(fit).basis * sds)
    noiseless = stats.norm(0, singular).logpdf(contrasts @ data.t @ left).sum() - np.log(20) / 2
    assert fit.log_evidence == approx(noiseless, abs=1e-4)
    assert any("β = ∞" in note for note in fit.notes)


def test_a_text_feature_has_one_precision_and_a_two_level_one_a_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=30), "sex": list("fm") * 15, "site": list("abc") * 10})
    fit = bc.fit(bc.Model("poly_2", ard=True), bc.Dataset(frame, frame.x + rng.normal(size=30)), "evidence")
    assert fit.problem.design.groups == {"x": 1, "x^2": 1, "sex[m]": 1, "site": 3}


@pytest.mark.parametrize("method", ["nuts", "advi"])
@pytest.mark.parametrize(("rows", "features", "correlation"), [(50, 10, 0.9), (12, 16, 0.0)])
def test_samplers_converge_on_correlated_and_wide_data(method, rows, features, correlation):
    data = bc.simulate_linear(rows=rows, features=features, correlation=correlation, sparsity=0.8).data
    assert bc.fit(ARD, data, method).converged


def test_past_nuts_limit_the_evidence_is_still_fitted():
    comparison = bc.compare(ARD, bc.simulate_linear(rows=12, features=501, test_rows=1).data, folds=0)
    assert list(comparison.fits) == ["evidence"]
    assert not comparison.failures
    assert "no verdict" in str(comparison.verdict)


def test_a_climb_that_rounding_error_ends_just_short_of_no_noise_is_recognised():
    settings = {"rows": 35, "features": 104, "sparsity": 0.287, "correlation": 0.5, "signal_to_noise": 100.0}
    assert bc.fit(ARD, bc.simulate_linear(8, test_rows=1, **settings).data, "evidence").beta.median == np.inf


@pytest.mark.parametrize("correlation", [0, 0.9, 0.999])
def test_the_route_by_least_squares_equals_the_dense_formulas(correlation):
    data = bc.simulate_linear(rows=30, features=6, correlation=correlation).data
    fit = bc.fit(ARD, data, "evidence")
    basis, t = Dense(fit).basis, data.t - data.t.mean()
    basis, variances = basis - basis.mean(axis=0), np.array([0, 1e-3, 0.1, 0, 1, 1e3])
    kernel = np.eye(30) + basis * variances @ basis.T
    misfit, complexity, sparsity, quality = fit.problem.solver.arrowhead.least_squares.at(variances[None])
    assert misfit == approx([t @ np.linalg.solve(kernel, t)], rel=1e-9)
    assert complexity == approx([np.linalg.slogdet(kernel)[1] + np.log(30)], abs=1e-9)
    assert sparsity[0] == approx(basis.T @ np.linalg.solve(kernel, basis), abs=1e-8)
    assert quality[0] == approx(basis.T @ np.linalg.solve(kernel, t), abs=1e-8)


def test_climbers_that_meet_end_where_each_would_have_alone(monkeypatch):
    tables = [bc.simulate_linear(seed, rows=20, features=12, correlation=0.9).data for seed in range(10)]
    together = [bc.fit(ARD, data, "evidence").problem.maxima for data in tables]
    monkeypatch.setattr(ascent, "NEAR_LOSS", -np.inf)
    for data, maxima in zip(tables, together, strict=True):
        assert maxima.log_evidence == approx(bc.fit(ARD, data, "evidence").problem.maxima.log_evidence, abs=1e-9)
