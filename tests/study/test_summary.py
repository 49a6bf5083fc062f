import numpy as np
import pytest
from scipy import stats

from bayescompare.study.summary import Summary, mean, median, share


@pytest.mark.parametrize("estimator", [mean, median])
def test_intervals_cover_and_shared_data_do_not_narrow_them(estimator):
    rng, replicates = np.random.default_rng(0), np.arange(100)
    found = [estimator(rng.standard_t(5, 100), replicates) for _ in range(500)]
    assert np.mean([low <= 0 <= high for _, low, high in found]) == pytest.approx(0.955, abs=4 * 0.01)
    values = rng.normal(size=100)
    assert estimator(np.tile(values, 4), np.tile(replicates, 4)) == pytest.approx(
        estimator(values, replicates), abs=0.05
    )


@pytest.mark.parametrize("successes", [0, 12])
def test_a_share_of_none_or_all_has_wilsons_interval(successes):
    wilson = stats.binomtest(successes, 12).proportion_ci(2 * stats.norm.cdf(2) - 1, "wilson")
    assert share(np.full(12, successes / 12), np.arange(12))[1:] == pytest.approx(tuple(wilson))


def test_a_share_near_the_boundary_is_covered():
    rng = np.random.default_rng(0)
    found = [share((rng.random(20) < 0.9).astype(float), np.arange(20)) for _ in range(500)]
    assert np.mean([low <= 0.9 <= high for _, low, high in found]) == pytest.approx(0.955, abs=4 * 0.01)


def test_a_median_can_lie_on_a_boundary():
    values = np.array([0.0] * 3 + [1.0] * 6 + [np.inf] * 11)
    assert median(values, np.arange(20)) == (np.inf, 1.0, np.inf)
    assert np.isnan(median(values[:1], np.arange(1)).low)


def test_the_gain_is_paired_with_full_bayes(study, run):
    result = run(study | {"model": {"basis": ["linear", "rbf"]}})
    scores, gain = result.trials.test_log_score.to_numpy(), Summary(result).values("test_gain")
    np.testing.assert_array_equal(gain[::2], scores[::2] - scores[1::2])
    assert np.isnan(gain[1::2]).all()
