"""The two solvers against each other, and against dense algebra."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from grouped import FORMULAS, Dense, dataset, table
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

import bayescompare as bc
from bayescompare.algebra.cholesky import CholeskySolver
from bayescompare.algebra.problem import prepare
from bayescompare.algebra.solver import Variances
from bayescompare.algebra.triangles import upper_inverses

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
SEEDS, WEIGHTINGS = st.integers(0, 10**6), st.sampled_from([None, "weights", "se"])


@seeded
@given(SEEDS, st.integers(6, 25), st.integers(2, 40), st.integers(1, 4))
def test_groups_with_one_precision_between_them_are_one_group(seed, rows, width, groups):
    rng = np.random.default_rng(seed)
    problem = prepare(bc.Model(), bc.Dataset(rng.normal(size=(rows, width)), rng.normal(size=rows)))
    cuts = np.sort(rng.choice(np.arange(1, width), min(groups, width) - 1, replace=False))
    sizes = tuple(np.diff([0, *cuts, width]).tolist())
    one, several = problem.solver, CholeskySolver(problem.spectrum, sizes)
    points = rng.uniform(-12, 8, (5, 1))
    same = np.tile(points, len(sizes))
    left_out, vectors = problem.leaving_out(slice(4)), rng.normal(size=(3, width))

    assert np.array(several.terms(same)) == approx(np.array(one.terms(points)), rel=1e-8)
    assert np.array(several.leave_out(left_out, same)) == approx(np.array(one.leave_out(left_out, points)), rel=1e-6)
    for ours, theirs in zip(several.determined(same), one.determined(points), strict=True):
        assert ours.reshape(5, -1).sum(axis=1) == approx(theirs.ravel(), rel=1e-6)
    noise, weight, flat = rng.uniform(0.5, 2, 5), np.full(5, 0.2), np.ones((3, 1))
    ours = several.weights_given(Variances(np.exp(-same), noise, weight))
    theirs = one.weights_given(Variances(np.exp(-points), noise, weight))
    assert np.array(ours.moments(vectors, flat)) == approx(np.array(theirs.moments(vectors, flat)), rel=1e-6)
    assert ours.mean == approx(theirs.mean, rel=1e-6, abs=1e-10)
    ours, theirs = several.covariance(np.full(len(sizes), 0.7), 2.0), one.covariance(np.array([0.7]), 2.0)
    assert ours.times(vectors[0]) == approx(theirs.times(vectors[0]))
    assert ours.whiten(ours.root_times(vectors[0])) == approx(vectors[0])


@seeded
@given(SEEDS, st.integers(8, 25), st.integers(2, 30), WEIGHTINGS)
def test_both_searches_find_one_groups_highest_maximum(seed, rows, width, weighting):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width)) * 10 ** rng.uniform(-1, 1, width)
    extra = {weighting: rng.uniform(0.5, 2, rows)} if weighting else {}
    problem = prepare(bc.Model(standardize=False), bc.Dataset(X, X[:, 0] + rng.normal(size=rows), **extra))
    ours, theirs = CholeskySolver(problem.spectrum, (width,)).maxima(), problem.maxima
    assert ours.log_evidence[0] == approx(theirs.log_evidence[0], abs=1e-6)
    assert (ours.pruned[0], ours.noiseless[0]) == (theirs.pruned[0], theirs.noiseless[0])


@seeded
@given(SEEDS, st.sampled_from(FORMULAS), WEIGHTINGS)
def test_evidence_weights_and_predictions_equal_the_dense_formulas(seed, formula, weighting):
    rng, model, data = np.random.default_rng(seed), bc.Model(formula=formula), dataset(seed, weighting)
    alpha = {name: np.exp(rng.uniform(-3, 3)) for name in prepare(model, data).design.groups}
    beta = {} if weighting == "se" else {"beta": np.exp(rng.uniform(-2, 2))}
    fit = bc.fit(model, data, "fixed", alpha=alpha, **beta)
    dense, point = Dense(fit), (list(alpha.values()), beta.get("beta", 1.0))
    (mean,), (covariance,) = dense.posterior(*point)
    assert fit.log_evidence == approx(dense.log_evidence(*point)[0], abs=1e-6)
    assert np.append(fit.flat_coefficients.mean, fit.weights.mean) == approx(mean, rel=1e-5, abs=1e-7)
    assert np.append(fit.flat_coefficients.sd, fit.weights.sd) ** 2 == approx(covariance.diagonal(), rel=1e-5)
    columns, prediction = np.hstack([dense.flat, dense.basis]), fit.predict(data)
    assert prediction.mean == approx(columns @ mean, abs=1e-5)
    assert prediction.sd**2 == approx((columns @ covariance * columns).sum(1) + 1 / point[1] / dense.weights, rel=1e-5)


@pytest.mark.parametrize("formula", FORMULAS)
def test_draws_have_the_dense_covariance(formula):
    fit = bc.fit(bc.Model(formula=formula), dataset(0, "weights"), "fixed", alpha=0.5, beta=2.0)
    (mean,), (covariance,) = Dense(fit).posterior(np.full(len(fit.groups), 0.5), 2.0)
    draws = np.dstack([fit.draws().flat, fit.draws().weights]).reshape(4000, -1)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    assert whitened @ whitened.T / 4000 == approx(np.eye(len(mean)), abs=4.5 * np.sqrt(2 / 4000))


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("weighting", [None, "se"])
@pytest.mark.parametrize("seed", range(2))
def test_no_start_of_a_general_optimiser_beats_the_evidence(formula, weighting, seed):
    fit = bc.fit(bc.Model(formula=formula), dataset(seed, weighting), "evidence")
    dense, rng = Dense(fit), np.random.default_rng(seed)

    def loss(sds):
        return -dense.log_evidence(np.maximum(sds[:-1] ** 2, 1e-200) ** -1, 1.0 if dense.known else sds[-1] ** -2)[0]

    ours = np.array([*(group.sd.median for group in fit.groups.values()), fit.noise_sd.median])
    assert loss(ours) == approx(-fit.log_evidence, abs=1e-6)
    starts = dense.default_scales() * np.exp(rng.normal(size=(3, len(ours))))
    assert min(minimize(loss, start).fun for start in starts) > -fit.log_evidence - 1e-6


@pytest.mark.parametrize("noise", [1e-3, 1e-6, 1e-9])
def test_nearly_noiseless_groups_keep_their_digits(noise):
    rng, g, h = np.random.default_rng(0), np.arange(12) % 4, np.arange(12) // 4
    t = rng.normal(size=4)[g] + rng.normal(size=3)[h] + noise * rng.normal(size=12)
    data = bc.Dataset(pd.DataFrame({"g": g, "h": h}), t)
    fit = bc.fit(bc.Model(formula="t ~ (1 | g) + (1 | h)"), data, "evidence")
    # A balanced two-way layout has its REML variances in closed form, from the mean squares.
    cells = np.array([Fraction(value) for value in t]).reshape(3, 4)
    columns, rows, whole = cells.sum(0) / 3, cells.sum(1) / 4, cells.sum() / 12
    error = float(((cells - columns - rows[:, None] + whole) ** 2).sum() / 6)
    variances = [float(((means - whole) ** 2).sum() / (len(means) - 1)) for means in (columns, rows)]
    assert fit.noise_sd.median**2 == approx(error, rel=1e-5, abs=0)
    assert fit.groups["g"].sd.median ** 2 == approx(variances[0] - error / 3, rel=1e-5)
    assert fit.groups["h"].sd.median ** 2 == approx(variances[1] - error / 4, rel=1e-5)


def test_units_of_a_slope_change_nothing():
    frame, t = table(0)
    model = bc.Model(formula="t ~ x + (x || g)")
    for method, accuracy in (("evidence", 1e-6), ("exact", 1e-3)):
        plain = bc.fit(model, bc.Dataset(frame, t), method)
        scaled = bc.fit(model, bc.Dataset(frame.assign(x=frame.x * 1e9), t * 1e-6), method)
        assert np.array(scaled.groups["x | g"].sd) * 1e15 == approx(list(plain.groups["x | g"].sd), rel=accuracy)
        assert np.array(scaled.groups["g"].sd) * 1e6 == approx(list(plain.groups["g"].sd), rel=accuracy)


def test_wide_triangles_are_inverted_by_halves():
    upper = np.triu(np.random.default_rng(0).normal(size=(2, 151, 151))) + 20 * np.eye(151)
    assert upper_inverses(upper) == approx(np.linalg.inv(upper), abs=1e-14)
