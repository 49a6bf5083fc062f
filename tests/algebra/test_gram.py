from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.linalg import hadamard

import bayescompare as bc
from bayescompare.algebra import decomposition
from bayescompare.algebra.problem import prepare
from bayescompare.algebra.reduction import reduce_rows
from bayescompare.model.learning import learn_design


def nearly_one_column(rng):
    return rng.normal(size=(40, 1)) + 1e-6 * rng.normal(size=(40, 6))


def decaying(rng):
    return rng.normal(size=(40, 8)) * np.logspace(0, -7, 8) @ hadamard(8)


def dummies_and_a_near_copy(rng):
    x = rng.normal(size=40)
    return np.column_stack([np.eye(4)[np.arange(40) % 4], x, x + 1e-5 * rng.normal(size=40)])


def exact_ridge(X, t, ratio):
    """Q(λ) and the weights beside a free intercept, in rational arithmetic."""
    table = np.array([[Fraction(value) for value in row] for row in np.column_stack([X, t])])
    table -= table.sum(axis=0) / len(t)
    system, width = table.T @ table, X.shape[1]
    system[range(width), range(width)] += Fraction(ratio)
    for pivot in range(width):
        row = system[pivot] / system[pivot, pivot]
        system -= np.outer(system[:, pivot], row)
        system[pivot] = row
    return float(system[-1, -1]), system[:-1, -1].astype(float)


@pytest.mark.parametrize("noise", [1, 1e-6])
@pytest.mark.parametrize(("table", "rank"), [(nearly_one_column, 6), (decaying, 8), (dummies_and_a_near_copy, 5)])
def test_further_passes_keep_the_digits_that_one_gram_matrix_loses(table, rank, noise, monkeypatch):
    monkeypatch.delattr(decomposition, "_by_qr")
    rng = np.random.default_rng(0)
    X = table(rng) + 3
    t = X @ rng.normal(size=X.shape[1]) + noise * rng.normal(size=len(X))
    model, data = bc.Model(standardize=False), bc.Dataset(X, t)
    spectrum = prepare(model, data).spectrum
    assert spectrum.rank == rank
    assert spectrum.directions.T @ spectrum.directions == approx(np.eye(rank), abs=1e-13)
    for ratio in (1e-16, 1e-10, 1.0):
        misfit, weights = exact_ridge(X, t, ratio)
        assert spectrum.terms(np.log([ratio]))[0].item() == approx(misfit, rel=1e-8, abs=0)
        found = bc.fit(model, data, "fixed", alpha=ratio, beta=1).weights.mean
        assert found == approx(weights, abs=1e-8 * np.abs(weights).max())


@pytest.mark.parametrize("gap", [1e-9, 1e-12])
def test_a_direction_beyond_the_reach_of_further_passes_is_not_taken_for_none(gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))
    X[:, 2] = X[:, 1] + gap * X[:, 2]
    spectrum = prepare(bc.Model(standardize=False), bc.Dataset(X, rng.normal(size=40))).spectrum
    assert spectrum.singular == approx(np.linalg.svdvals(X - X.mean(axis=0)), rel=1e-3, abs=0)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("rows", [9, 70_000])
def test_one_pass_gives_what_standardising_first_would(rows, standardize):
    rng = np.random.default_rng(0)
    X = np.sort(rng.normal(size=(rows, 4)) * [1, 0, 30, 0.2] + [1e6, 0.1, -5, 0], axis=0)
    X[:, 2] = rng.permutation(X[:, 2])
    model, data = bc.Model(standardize=standardize), bc.Dataset(X, 1e4 + X[:, 2] + rng.normal(size=rows))
    fused, design = prepare(model, data), learn_design(model, data)
    assert fused.design.constant_features == ("x1",)
    assert fused.design.matrix(data.inputs) == approx(design.matrix(data.inputs), rel=1e-10, abs=1e-9)
    found, expected = fused.spectrum, reduce_rows(fused.design, data, None).spectrum
    assert found.singular == approx(expected.singular, rel=1e-9)
    assert found.residual_ss == approx(expected.residual_ss, rel=1e-10)
    assert found.flat.basis == approx(expected.flat.basis, rel=1e-12, abs=1e-12)
    assert found.flat.target == approx(expected.flat.target, rel=1e-13)
    by_column = prepare(model, bc.Dataset(np.asfortranarray(X), data.t)).spectrum
    assert by_column.singular.tolist() == found.singular.tolist()
