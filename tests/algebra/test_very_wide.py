"""A fold that is derived from the whole decomposition, against one that is decomposed from its own rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.algebra import very_wide
from bayescompare.algebra.problem import prepare
from bayescompare.methods import METHODS

RNG = np.random.default_rng(0)
X, T, HELD_OUT = RNG.normal(3, 1, size=(20, 150)), RNG.normal(50, 4, size=20), np.array([0, 7, 8, 19])
X[:, 5] = np.arange(20) == 7  # constant once that row is held out
FRAME = pd.DataFrame(X).add_prefix("x").assign(t=T)
CASES = {
    "plain": (bc.Model(), bc.Dataset(X, T)),
    "no intercept": (bc.Model(intercept="none", standardize=False), bc.Dataset(X, T)),
    "weights": (bc.Model(), bc.Dataset(X, T, weights=RNG.uniform(0.1, 9, 20))),
    "known noise": (bc.Model(), bc.Dataset(X, T, se=RNG.uniform(0.5, 2, 20))),
    "flat columns": bc.from_formula("t ~ x0 + x1 + ridge(.)", FRAME),
}


@pytest.mark.parametrize("method", ["evidence", "exact"])
@pytest.mark.parametrize("case", CASES)
def test_a_derived_fold_gives_the_same_fit(monkeypatch, case, method):
    problem = prepare(*CASES[case])
    direct = problem.without(HELD_OUT)
    monkeypatch.setattr(very_wide, "LEAST_CELLS", 0)
    assert very_wide.is_very_wide(problem.solver)
    derived = problem.without(HELD_OUT)
    assert derived.column_ss == approx(direct.column_ss, rel=1e-10)
    found, expected = (METHODS[method].run(each) for each in (derived, direct))
    assert found.log_evidence == approx(expected.log_evidence, abs=1e-8)
    assert found.weights.mean == approx(expected.weights.mean, abs=1e-8)
    held_out = problem.data.take(HELD_OUT)
    assert found.predict(held_out).mean == approx(expected.predict(held_out).mean, rel=1e-8)
    assert found.predict(held_out).sd == approx(expected.predict(held_out).sd, rel=1e-7)


def test_a_row_that_dwarfs_the_rest_is_not_derived(monkeypatch):
    monkeypatch.setattr(very_wide, "LEAST_CELLS", 0)
    gross = X * np.where(np.arange(20) == 7, 1e9, 1)[:, None]
    assert not very_wide.is_very_wide(prepare(bc.Model(standardize=False), bc.Dataset(gross, T)).solver)
