from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from reference import basis_of, dense_log_evidence

import bayescompare as bc
from bayescompare.algebra.problem import prepare

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
INTERCEPTS = st.sampled_from(["free", "penalized", "none"])


@st.composite
def datasets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = rng.normal(size=(draw(st.integers(5, 30)), draw(st.integers(1, 40))))
    if X.shape[1] > 1 and draw(st.booleans()):
        X = np.column_stack([X, X[:, 0] + X[:, 1]])
    return X, X[:, 0] * draw(st.sampled_from([0, 1, 10])) + rng.normal(size=len(X))


@seeded
@given(datasets(), INTERCEPTS, st.floats(-3, 3), st.floats(-3, 3))
def test_evidence_equals_the_dense_formula(data, intercept, log_alpha, log_beta):
    alpha, beta = np.exp([log_alpha, log_beta])
    fit = bc.fit(bc.Model(intercept=intercept), bc.Dataset(*data), "fixed", alpha=alpha, beta=beta)
    assert fit.log_evidence == approx(dense_log_evidence(basis_of(fit), data[1], alpha, beta, intercept == "free"))


@seeded
@given(datasets(), INTERCEPTS)
def test_no_ratio_has_a_higher_evidence_than_the_maximum(data, intercept):
    model, data = bc.Model(intercept=intercept), bc.Dataset(*data)
    best, path = bc.fit(model, data, "evidence"), bc.ratio_path(model, data, folds=0)
    assert path.curves["evidence"].max() == approx(best.log_evidence, abs=0.02)
    assert max(path.curves["evidence"].max(), bc.fit(model, data, "mackay").log_evidence) < best.log_evidence + 1e-8


@seeded
@given(datasets(), INTERCEPTS, st.sampled_from(["evidence", "exact"]), st.integers(-9, 9), st.integers(0, 99))
def test_units_order_and_shifts_change_nothing(data, intercept, method, exponent, seed):
    (X, t), rng, model = data, np.random.default_rng(seed), bc.Model(intercept=intercept)
    units, order, unit = 10.0 ** rng.integers(-9, 10, X.shape[1]), rng.permutation(len(t)), 10.0**exponent
    shift = 1000.0 * (intercept == "free")
    moved = bc.Dataset(((X + shift) * units)[order], ((t + shift) * unit)[order])
    plain, other = bc.fit(model, bc.Dataset(X, t), method), bc.fit(model, moved, method)
    assert other.ratio == approx(plain.ratio, rel=1e-4)
    assert other.predict(moved).mean / unit - shift == approx(plain.predict(X).mean[order], abs=1e-4)


def exact_misfit_and_prediction(X, t, ratio):
    """Q(λ) and the last row's leave-one-out error, in rational arithmetic."""
    rows = np.array([[Fraction(value) for value in row] for row in X])
    kernel = rows @ rows.T / Fraction(ratio) + np.eye(len(t), dtype=int)
    system = np.column_stack([kernel, [Fraction(value) for value in t]])
    misfit = 0
    for pivot in range(len(t)):
        misfit += system[pivot, -1] ** 2 / system[pivot, pivot]
        system[pivot + 1 :] -= np.outer(system[pivot + 1 :, pivot] / system[pivot, pivot], system[pivot])
    return float(misfit), float(system[-1, -1])


@pytest.mark.parametrize("features", [4, 9, 10, 14])
@pytest.mark.parametrize("seed", range(3))
def test_raw_columns_of_very_different_sizes(features, seed):
    rng = np.random.default_rng(seed)
    X, t = rng.normal(size=(10, features)) * 10.0 ** rng.integers(-10, 10, features), rng.normal(size=10)
    problem = prepare(bc.Model(intercept="none", standardize=False), bc.Dataset(X, t))
    assert problem.spectrum.rank == min(X.shape)
    for ratio in (1e-22, 1e-10, 1.0, 1e12):
        misfit, miss = exact_misfit_and_prediction(X, t, ratio)
        assert problem.spectrum.terms(np.log([ratio]))[0].item() == approx(misfit, rel=1e-8)
        error, precision = problem.solver.leave_out(problem.leaving_out(slice(9, 10)), np.log([[ratio]]))
        assert (error / precision).item() == approx(miss, rel=1e-6)


def test_raw_powers_to_degree_twelve():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 50, 16)
    fit = bc.fit(
        bc.Model("poly_12", "penalized", standardize=False), bc.Dataset(x, np.sin(x / 8) + rng.normal(size=16))
    )
    for ratio in (1e-6, 1e6, 1e30):
        misfit, _ = exact_misfit_and_prediction(basis_of(fit), fit.data.t, ratio)
        assert fit.problem.spectrum.terms(np.log([ratio]))[0].item() == approx(misfit, rel=1e-6)


@pytest.mark.parametrize("collinear", [False, True])
def test_many_blocks_of_sorted_rows_with_little_noise(collinear):
    rng = np.random.default_rng(0)
    X = np.sort(rng.normal(size=(60_000, 4)), axis=0) if collinear else rng.normal(size=(60_000, 4))
    X = X[np.argsort(X[:, 0])] + 1e4
    if collinear:
        X[:, 3] = X[:, 2] + 1e-5 * rng.normal(size=len(X))
    t = X @ [1, 2, 3, 4] + 1e-6 * rng.normal(size=len(X))
    spectrum = prepare(bc.Model(standardize=False), bc.Dataset(X, t)).spectrum
    _, residual_ss, _, singular = np.linalg.lstsq(X - X.mean(0), t - t.mean())
    assert spectrum.singular == approx(singular, rel=1e-8)
    assert spectrum.residual_ss == approx(residual_ss[0], rel=1e-5, abs=0)


@pytest.mark.parametrize("size", [1e9, 1e13, 1e20])
def test_a_huge_column_does_not_hide_the_prior_variance_of_the_others(size):
    rng = np.random.default_rng(0)
    X, t = rng.normal(size=(9, 15)) * np.append(size, np.ones(14)), rng.normal(size=9)
    fit = bc.fit(bc.Model(intercept="none", standardize=False), bc.Dataset(X[:8], t[:8]), "fixed", alpha=1, beta=1)
    with_row, miss = exact_misfit_and_prediction(X, t, 1.0)
    variance = miss**2 / (with_row - exact_misfit_and_prediction(X[:8], t[:8], 1.0)[0])
    assert fit.predict(X[8:]).sd ** 2 == approx([variance], rel=1e-6)
    simulated = fit.draws().weights @ X[8]
    assert simulated.var() == approx(variance - 1, rel=4 * np.sqrt(2 / simulated.size))
