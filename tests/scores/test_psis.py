import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayescompare.scores.psis import smoothed


@pytest.mark.parametrize(("draws", "efficiency"), [(50, 1.0), (400, 0.3), (1000, 1.3), (4000, 0.4)])
def test_weights_and_k_are_those_of_arviz_from_light_tails_to_hopeless_ones(draws, efficiency):
    rng = np.random.default_rng(draws)
    spreads = np.geomspace(1e-3, 30, 20)[:, None]
    log_likelihood = np.vstack([-spreads * rng.normal(size=(20, draws)) ** 2, spreads * rng.random((20, draws))])
    expected_weights, expected_k = array_stats.psislw(log_likelihood, r_eff=efficiency)
    log_weights, k = smoothed(-log_likelihood, efficiency)
    assert k.min() < 0.3 < 2 < k.max()
    np.testing.assert_allclose(k, expected_k, atol=1e-9)
    np.testing.assert_allclose(log_weights - logsumexp(log_weights, axis=1, keepdims=True), expected_weights, atol=1e-9)


def test_a_row_without_a_tail_is_flagged_and_leaves_the_others_alone():
    ordinary = np.random.default_rng(0).normal(size=1000)
    one_draw_has_all, stuck = np.append(ordinary[1:], 5000.0), np.zeros(1000)
    log_weights, k = smoothed(np.array([one_draw_has_all, stuck, ordinary]), 1.0)
    assert k.tolist() == [np.inf, np.inf, pytest.approx(array_stats.psislw(-ordinary)[1])]
    np.testing.assert_array_equal(log_weights[:2], [one_draw_has_all - 5000, stuck])
