import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayescompare.algebra.gains import Gains
from bayescompare.algebra.solver import Variances

EIGENVALUES = np.geomspace(1e12, 1e-12, 700)


def at(log_ratios):
    noise = np.linspace(0.5, 2, len(log_ratios))
    return Variances((noise * np.exp(-log_ratios))[:, None], noise, np.full(len(noise), 1 / len(noise)))


@pytest.mark.parametrize(("low", "high"), [(0, 0), (1, 1.01), (-20, 20), (-300, -290), (100, 106)])
def test_every_interpolated_gain_keeps_twelve_digits(low, high):
    log_ratios = np.append(np.linspace(low, high, 999), 30.0)
    gains, expected = Gains.of(EIGENVALUES, at(log_ratios)), 1 / (EIGENVALUES + np.exp(log_ratios)[:, None])
    terms, weight = np.random.default_rng(0).random((3, 700)), np.linspace(0, 1, 1000)
    assert gains.interpolation is not None
    assert_allclose(gains.whole(), expected, rtol=1e-12)
    assert_allclose(gains.summed(terms), terms @ expected.T, rtol=1e-12)
    assert_allclose(gains.averaged(weight), weight @ expected, rtol=1e-12)


def test_points_on_a_boundary_are_taken_as_they_are():
    variances = at(np.zeros(1000))
    variances.prior[0], variances.noise[1] = 0, 0
    assert_allclose(
        Gains.of(EIGENVALUES, variances).whole()[:3], [0 * EIGENVALUES, 1 / EIGENVALUES, 1 / (EIGENVALUES + 1)]
    )
