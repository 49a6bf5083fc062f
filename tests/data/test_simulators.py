import numpy as np
import pytest
from pytest import approx
from reference import case

import bayescompare as bc


def test_seed_zero_is_the_reference_outlier_dataset():
    data, expected = bc.outliers(0), case("outliers")
    assert np.array_equal(data.inputs.numeric, expected.inputs.numeric)
    assert np.array_equal(data.t, expected.t)


@pytest.mark.parametrize("simulate", [bc.simulate_outliers, bc.simulate_sinusoid, bc.simulate_linear])
def test_training_rows_depend_on_the_seed_and_not_on_the_test_rows(simulate):
    assert np.array_equal(simulate(1).data.inputs.numeric, simulate(1, test_rows=7).data.inputs.numeric)
    assert not np.array_equal(simulate(1).data.inputs.numeric, simulate(2).data.inputs.numeric)


def test_linear_has_the_stated_correlation_sparsity_and_noise():
    rows = 40_000
    simulation = bc.simulate_linear(rows=rows, features=10, correlation=0.6, sparsity=0.7)
    X, error = simulation.data.inputs.numeric, 4 * np.sqrt(2 / rows)
    assert np.cov(X.T) == approx(0.6 + 0.4 * np.eye(10), abs=error)
    assert np.count_nonzero(simulation.coefficients) == 3
    assert np.var(simulation.data.t - X @ simulation.coefficients) == approx(1, abs=error)


def test_sinusoid_has_the_stated_noise():
    data = bc.simulate_sinusoid(rows=40_000, noise=0.2).data
    assert np.std(data.t - np.sin(2 * np.pi * data.inputs.numeric[:, 0])) == approx(0.2, rel=4 / np.sqrt(80_000))
