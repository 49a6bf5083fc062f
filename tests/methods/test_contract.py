"""What every method promises."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, special, stats

import bayescompare as bc
from bayescompare.methods import METHODS

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.normal(50, 10, 80), "y": RNG.normal(size=80), "g": RNG.choice(list("abcd"), 80)})
DATA = bc.Dataset(FRAME, 5 + 0.3 * FRAME.x - FRAME.y + (FRAME.g == "a") + RNG.normal(size=80))
NEW = FRAME[:3].assign(g=["a", "b", "new"])
UNGROUPED = bc.Dataset(FRAME[["x", "y"]], DATA.t)


def resampled(problem, rng):
    """A method from outside: independent draws of the precisions, by importance resampling."""
    logs = rng.normal(0, 2, (20_000, max(len(problem.group_names), 1) + 1))
    logs[:, -1] /= 5
    heights = problem.log_posterior(logs[:, :-1], logs[:, -1]) + ((logs / logs.std(axis=0)) ** 2).sum(axis=1) / 2
    chosen = rng.choice(logs, 4000, p=special.softmax(heights))
    return {
        "log_alpha": chosen[:, :-1].reshape(4, 1000, -1),
        "log_beta": chosen[:, -1].reshape(4, 1000),
        "independent": True,
    }


EVERY_METHOD = METHODS | {"outside": bc.Method("outside", resampled)}
SLOW = [method for method in METHODS if method.startswith("pymc-")]
"""Each fit compiles a model, so these are fitted once with groups and once without."""
QUICK = [(method, "gaussian", False) for method in EVERY_METHOD if method not in SLOW]
QUICK += [("nuts", "gaussian", True), ("nuts", "student-t", False), ("advi", "student-t", False)]
VARIANTS = QUICK + [(method, "gaussian", False) for method in SLOW]


def needs(method):
    return {} if EVERY_METHOD[method].traits.infers else {"alpha": 0.5, "beta": 1.0}


def fit_variant(method, noise, joint, seed=0, data=DATA, basis="linear"):
    return bc.fit(bc.Model(basis, noise=noise), data, EVERY_METHOD[method], seed=seed, joint=joint, **needs(method))


@pytest.fixture(params=VARIANTS, ids=str)
def fit(request, fitted=cache(fit_variant)):  # noqa: B008
    return fitted(*request.param)


def test_summaries(fit):
    assert fit.converged or (fit.method in SLOW and fit.notes)
    for interval in fit.intervals.values():
        assert 0 < interval.q05 <= interval.median <= interval.q95 < np.inf
        assert (interval.q05 == interval.q95) == fit.traits.point_estimate
    assert fit.weights.names == ("x", "y", "g[a]", "g[b]", "g[c]", "g[d]")
    assert fit.coefficients["x"].q05 < 0.3 < fit.coefficients["x"].q95
    assert fit.to_frame().loc["w[y]", "mean"] == approx(fit.weights["y"].mean)
    assert fit.method in repr(fit)


def test_coefficients_reproduce_the_predictions(fit):
    columns = np.column_stack([np.ones(80), FRAME.x, FRAME.y, pd.get_dummies(FRAME.g)])
    assert columns @ fit.coefficients.mean == approx(fit.predict(FRAME).mean)


def test_density_moments_and_quantiles_describe_one_distribution(fit):
    for row in (0, 2):
        one = fit.predict(NEW.iloc[[row]])
        targets = one.mean + (one.q95 - one.q05) / 3.29 * np.sinh(np.linspace(-3.5, 3.5, 141))
        density = np.exp(fit.predict(NEW.iloc[[row] * 141]).log_density(targets))
        assert integrate.simpson(density, x=targets) == approx(1, abs=1e-3)
        variance = integrate.simpson(density * (targets - one.mean) ** 2, x=targets)
        has_variance = fit.nu is None or fit.to_arviz().posterior["nu"].min() > 2
        assert one.sd**2 == approx(variance if has_variance else np.inf, rel=0.03)
        cumulative = integrate.cumulative_simpson(density, x=targets, initial=0)
        assert np.interp([one.q05, one.median, one.q95], targets, cumulative).ravel() == approx(
            [0.05, 0.5, 0.95], abs=5e-3
        )


def test_an_unseen_level_gets_the_priors_variance(fit):
    draws = fit.to_arviz().posterior.dataset
    new_effect = draws.weight_sd.sel(group="levels") * np.random.default_rng(1).normal(size=draws.intercept.shape)
    noise = stats.t(draws.nu) if "nu" in draws else stats.norm()
    at_the_centre = fit.predict({"x": [FRAME.x.mean()], "y": [FRAME.y.mean()], "g": ["new"]})
    beyond = noise.cdf((at_the_centre.q05 - draws.intercept - new_effect) / draws.noise_sd)
    beyond += noise.sf((at_the_centre.q95 - draws.intercept - new_effect) / draws.noise_sd)
    error = np.sqrt(2) * beyond.std() / np.sqrt(beyond.size)  # the prediction may rest on draws too
    assert beyond.mean() == approx(0.1, abs=4 * error)


def test_draws_agree_with_the_summaries(fit):
    tree = fit.to_arviz(log_likelihood=True, posterior_predictive=True)
    posterior = tree.posterior.dataset
    assert {"w", "intercept", "alpha", "beta", "ratio", "log_alpha", "log_beta", "log_ratio"} <= set(posterior)
    assert posterior.weight.values.tolist() == list(fit.weights.names)
    assert tree.sample_stats.data_vars
    assert tree.observed_data.t.values == approx(DATA.t)

    error = 4 / np.sqrt(posterior.beta.size)
    assert posterior.w.mean(("chain", "draw")).values / fit.weights.sd == approx(
        fit.weights.mean / fit.weights.sd, abs=error
    )
    below = tree.posterior_predictive.t.values[..., :5] < fit.predict(FRAME[:5]).q05
    assert below.mean(axis=(0, 1)) == approx(0.05, abs=error * np.sqrt(0.05 * 0.95))

    draw = posterior.isel(chain=-1, draw=7)
    mean = fit.problem.design.matrix(DATA.inputs) @ draw.w.values + draw.intercept.item()
    noise = stats.t(draw.nu.item()) if fit.nu else stats.norm()
    expected = noise.logpdf((DATA.t - mean) * draw.beta.item() ** 0.5) + draw.log_beta.item() / 2
    assert tree.log_likelihood.t.values[-1, 7] == approx(expected)


def test_it_can_be_pickled_after_use(fit):
    parts = fit.weights, fit.coefficients.take([1]), fit.predict(NEW)
    _, *copies = pickle.loads(pickle.dumps((fit, *parts)))
    assert [copy.sd.tolist() for copy in copies] == [part.sd.tolist() for part in parts]


def test_groups_by_row_are_built_only_on_request(fit):
    assert set(fit.to_arviz().children) - {"log_prior"} == {"posterior", "sample_stats", "observed_data"}


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_without_groups_it_is_near_the_exact_posterior_or_says_so(method):
    fit, exact = (fit_variant(name, "gaussian", False, data=UNGROUPED) for name in (method, "exact"))
    assert list(fit.groups) == ["numeric"]
    if fit.converged:
        assert fit.weights.mean / exact.weights.sd == approx(exact.weights.mean / exact.weights.sd, abs=0.5)
        assert exact.beta.q05 < fit.beta.median < exact.beta.q95 or not fit.traits.infers
    else:
        assert method in SLOW
        assert fit.notes
    if fit.evidence_kind == "lower bound":
        assert fit.log_evidence < exact.log_evidence


@pytest.mark.parametrize("variant", QUICK, ids=str)
def test_the_same_seed_gives_the_same_draws(variant):
    first, again, other = (fit_variant(*variant, seed=seed).draws().weights for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("variant", QUICK, ids=str)
def test_a_model_without_weights_has_no_alpha(variant):
    fit = fit_variant(*variant, data=bc.Dataset(FRAME.x, DATA.t), basis="poly_0")
    assert fit.intercept.q05 < DATA.t.mean() < fit.intercept.q95
    assert "alpha" not in fit.intervals
    with pytest.raises(bc.InputError, match="no weights"):
        _ = fit.ratio


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("nust", {}, "Did you mean 'nuts'"),
        ("nuts", {"drawz": 5}, "Did you mean 'draws'"),
        ("nuts", {"chains": 1}, "chains"),
        ("exact", {"seed": -1}, "seed"),
        ("exact", {"alpha": 1, "beta": 1}, "only by the method 'fixed'"),
        ("fixed", {}, "something to hold"),
        ("fixed", {"alpha": 1, "beta": 0}, "beta"),
    ],
)
def test_bad_settings_are_refused(method, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(bc.Model(), DATA, method, **options)
