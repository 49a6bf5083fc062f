"""The check that says whether `pm.fit` converged. The contract test covers the methods themselves."""

import numpy as np
import pymc as pm
import pytest
from pytest import approx

from bayescompare.methods.pymc_defaults import measure

MEAN, COVARIANCE = np.array([3.0, -1.0]), np.array([[4.0, 1.6], [1.6, 1.0]])


class Known:
    """Stands for PyMC's approximation, with its variables in the other order."""

    ordering = {"x": ("x", slice(1, 2)), "y": ("y", slice(0, 1))}  # noqa: RUF012

    def __init__(self, mean, covariance):
        self.mean, self.cov = pm.math.constant(mean[::-1]), pm.math.constant(covariance[::-1, ::-1])


@pytest.mark.parametrize(
    ("shift", "covariance", "full_rank", "distance"),
    [
        (0, COVARIANCE, True, 0),
        (0, 4 * COVARIANCE, True, np.log(2)),
        (0, np.diag([1.44, 0.36]), False, 0),
        (np.array([1.2, 0.6]), np.diag([1.44, 0.36]), False, 1),
    ],
)
def test_the_distance_from_the_optimum_of_a_correlated_normal(shift, covariance, full_rank, distance):
    with pm.Model() as model:
        pm.Normal("y", -1 + 0.4 * (pm.Normal("x", 3, 2) - 3), 0.6)
    found = measure(model, Known(MEAN + shift, covariance), np.random.default_rng(0), full_rank)
    precision, shift = np.linalg.inv(COVARIANCE), shift + np.zeros(2)
    twice_kl = np.trace(precision @ covariance) + shift @ precision @ shift - 2
    twice_kl -= np.linalg.slogdet(precision @ covariance)[1]
    assert found == approx((-twice_kl / 2, distance), abs=1e-8)
