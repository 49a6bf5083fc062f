import numpy as np
import pytest
from pytest import approx
from reference import case
from scipy import stats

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


@pytest.mark.parametrize(
    ("simulate", "settings", "last_targets"),
    [
        (
            bc.simulate_linear,
            {"sparsity": 0.5, "correlation": 0.3, "noise_dof": 4},
            [1.5365070724607426, -0.05622454211226624],
        ),
        (bc.simulate_sinusoid, {}, [-0.8162546424917827, 0.27343898003370454]),
    ],
)
def test_a_seed_gives_the_data_that_it_always_gave(simulate, settings, last_targets):
    simulation = simulate(3, **settings)
    assert [simulation.data.t[-1], simulation.test.t[-1]] == approx(last_targets, rel=1e-12)


def test_two_point_weights_have_one_size():
    slopes = bc.simulate_linear(features=8, sparsity=0.5, weight_shape="two-point").coefficients
    assert np.abs(slopes) == approx([1, 1, 1, 1, 0, 0, 0, 0])


def true_means(data, true, column):
    slopes = true.within | true.between
    flat = true.intercept + data.inputs.numeric @ [slopes[name] for name in data.inputs.numeric_names]
    return flat + [true.effects[f"{column}[{label}]"] for label in data.inputs.text[column]]


@pytest.mark.parametrize("balanced", [True, False])
def test_grouped_rows_follow_their_stated_parameters(balanced):
    drawn = bc.simulate_grouped(levels=4000, between_share=0.36, within_slope=2, between_slope=-3, balanced=balanced)
    data, true = drawn.data, drawn.parameters
    assert (true.sds["level"], true.noise_sd) == approx((0.6, 0.8))
    assert np.std(list(true.effects.values())) == approx(0.6, rel=4 / np.sqrt(8000))
    assert np.sqrt(np.mean((data.t - true_means(data, true, "level")) ** 2)) == approx(0.8, rel=4 / np.sqrt(40_000))
    assert drawn.truth == approx(true_means(drawn.test, true, "level"))
    _, sizes = np.unique(data.inputs.text["level"], return_counts=True)
    assert (len(sizes), sizes.sum(), sizes.min()) == (4000, 20_000, 5 if balanced else 1)
    assert [len(np.unique(column)) for column in data.inputs.numeric.T] == [20_000, 4000]


def test_new_levels_change_only_the_test_rows():
    seen, new = bc.simulate_grouped(), bc.simulate_grouped(new_levels=True, test_rows=10)
    assert np.array_equal(seen.data.t, new.data.t)
    assert not set(new.test.inputs.text["level"]) & set(new.data.inputs.text["level"])


@pytest.mark.parametrize(
    ("shape", "distribution"), [("heavy-tailed", stats.t(3, scale=3**-0.5)), ("skewed", stats.expon(-1))]
)
def test_effects_take_their_shape_with_the_same_variance(shape, distribution):
    true = bc.simulate_grouped(levels=3000, between_share=0.25, effect_shape=shape).parameters
    assert distribution.stats() == approx((0, 1))
    assert stats.kstest(np.array(list(true.effects.values())) / 0.5, distribution.cdf).pvalue > 1e-3


def test_a_meta_analysis_has_noise_of_its_standard_errors():
    drawn = bc.simulate_meta_analysis(studies=5000, heterogeneity=2, se_spread=0.7, moderator_slope=3, test_rows=5000)
    data, true, error = drawn.data, drawn.parameters, 4 / np.sqrt(10_000)
    assert data.inputs.known_noise and true.noise_sd is None
    assert np.std(np.log(data.inputs.weights) / 2) == approx(0.7, rel=error)
    assert np.std(list(true.effects.values())) == approx(2, rel=error)
    assert np.std((data.t - true_means(data, true, "study")) * np.sqrt(data.inputs.weights)) == approx(1, rel=error)
    assert np.std((drawn.test.t - drawn.truth) * np.sqrt(drawn.test.inputs.weights)) == approx(1, rel=error)


@pytest.mark.parametrize(
    ("simulate", "settings"),
    [
        (bc.simulate_grouped, {"levels": 1}),
        (bc.simulate_grouped, {"between_share": 1}),
        (bc.simulate_grouped, {"effect_shape": "t"}),
        (bc.simulate_meta_analysis, {"heterogeneity": -1}),
    ],
)
def test_a_bad_setting_is_named(simulate, settings):
    with pytest.raises(bc.InputError, match=next(iter(settings))):
        simulate(**settings)
