"""The exact posterior with several groups or known noise, against dense grids and real refits."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from grouped import FORMULAS, Dense, dataset, table
from pytest import approx
from scipy import stats

import bayescompare as bc
from bayescompare.data.dataset import as_inputs
from bayescompare.methods.exact import EXACT

MODEL = bc.Model(formula="t ~ x + (1 | g) + ridge(z, u, v)")
AXES = [np.arange(-12, 7, 0.25), np.arange(-13, 8, 0.4), np.arange(-3, 2.6, 0.2)]


@cache
def against_grid(weighting):
    fit = bc.fit(MODEL, dataset(1, weighting, rows=14))
    return fit, *Dense(fit).grid(AXES if weighting == "weights" else [np.arange(-13, 8, 0.15)] * 2)


@pytest.mark.parametrize("weighting", ["weights", "se"])
def test_evidence_weights_and_new_levels_match_a_dense_grid(weighting):
    fit, sds, mass, log_evidence = against_grid(weighting)
    assert fit.log_evidence == approx(log_evidence, abs=1e-4)
    kept = mass > 1e-22
    sds, mass = sds[kept], mass[kept]
    means, covariances = Dense(fit).posterior(sds[:, :-1] ** -2, sds[:, -1] ** -2)
    mean, scale = means[:, 2:], np.sqrt(covariances.diagonal(axis1=1, axis2=2)[:, 2:])
    assert fit.weights.mean == approx(mass @ mean, abs=1e-4)
    assert fit.weights.sd**2 == approx(mass @ (scale**2 + mean**2) - fit.weights.mean**2, rel=1e-3)
    at_q95 = fit.weights.q95, mean, scale
    miss = (mass @ stats.norm.cdf(*at_q95) - 0.95) / (mass @ stats.norm.pdf(*at_q95))
    assert miss / (fit.weights.q95 - fit.weights.q05) == approx(0, abs=0.005)  # as docs/model.md promises

    new = table(1, 14)[0][:1].assign(g="new")
    inputs = as_inputs(new, fit.data.inputs, fit.problem.design.features)
    row = np.append(fit.problem.design.flat_matrix(inputs), fit.problem.design.matrix(inputs))
    variance = row @ covariances @ row + sds[:, 0] ** 2 + (0 if weighting == "se" else sds[:, -1] ** 2)
    for target in (1.0, 15.0, 120.0):
        expected = np.log(mass @ stats.norm.pdf(target, means @ row, np.sqrt(variance)))
        assert fit.predict(new).log_density([target]) == approx([expected], abs=2e-3)


@pytest.mark.parametrize("weighting", ["weights", "se"])
def test_draws_match_a_dense_grid(weighting):
    fit, sds, mass, _ = against_grid(weighting)
    precisions = fit.draws().precisions
    logs = -np.dstack([precisions.log_alpha, precisions.log_beta]).reshape(4000, -1) / 2
    for draws, values in ((logs, np.log(sds)), (logs[:, :1] * logs, np.log(sds[:, :1]) * np.log(sds))):
        assert (np.abs(draws.mean(axis=0) - mass @ values) <= 4 * stats.sem(draws)).all()
    for index, group in enumerate(fit.groups.values()):
        assert np.mean(np.exp(logs[:, index]) < group.sd.q95) == approx(0.95, abs=4 * np.sqrt(0.05 * 0.95 / 4000))


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        ("half-normal:0.3", stats.halfnorm(scale=0.3).logpdf),
        ("log-normal:-1,2", stats.lognorm(2, scale=np.exp(-1)).logpdf),
        ("gamma:2,0.5", lambda sd: stats.gamma(2, scale=2).logpdf(sd**-2) + np.log(2 / sd**3)),
        ("gamma:0.01,0.0001", lambda sd: stats.gamma(0.01, scale=1e4).logpdf(sd**-2) + np.log(2 / sd**3)),
    ],
)
def test_other_hyperpriors_match_a_dense_grid(prior, density):
    fit = bc.fit(bc.Model(formula=MODEL.formula, prior=prior), dataset(1, "se", rows=14))
    axes = [np.arange(-15, 7, 0.12)] * 2
    _, mass, log_evidence = Dense(fit).grid(axes, density)
    assert fit.log_evidence == approx(log_evidence, abs=1e-4)
    by_sd = mass.reshape(len(axes[0]), -1).sum(axis=1)
    # The grid's own linear interpolation is good to about its step squared.
    expected = np.interp([0.05, 0.5, 0.95], by_sd.cumsum() - by_sd / 2, axes[0])
    assert np.log(fit.groups["g"].sd) == approx(expected, abs=0.12**2)


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("weighting", [None, "weights", "se"])
def test_n_fold_equals_loo(formula, weighting):
    frame, t = table(2, 18)
    t[3] += 25
    extra = {weighting: np.random.default_rng(0).uniform(0.5, 2, 18)} if weighting else {}
    model, data = bc.Model(formula=formula), bc.Dataset(frame, t, **extra)
    problem = bc.fit(model, data, "evidence").problem
    groups = len(problem.design.groups)
    for method in ("evidence", "exact")[: 2 if groups < 3 or (groups == 3 and weighting == "se") else 1]:
        (candidate,) = bc.select([model], data, method, folds=18, validation=0).candidates.values()
        refitted, downdated = candidate.scores["kfold"], candidate.scores["loo"]
        assert downdated.pointwise == approx(refitted.pointwise, abs=1e-3, rel=1e-6)
        assert downdated.pit == approx(refitted.pit, abs=1e-4)
        assert downdated.error == approx(refitted.error, abs=1e-4 * t.std())


@pytest.mark.parametrize("method", ["evidence", "exact"])
def test_loo_on_many_rows_equals_refits(method):
    frame, t = table(3, 600)
    t[7] += 40
    model, data = bc.Model(formula=FORMULAS[0]), bc.Dataset(frame, t)
    score = bc.loo(bc.fit(model, data, method))
    for row in (0, 7, 599):
        refit = bc.fit(model, data.take(np.delete(np.arange(600), row)), method)
        assert score.pointwise[row] == approx(refit.predict(data.take([row])).log_density(t[[row]])[0], abs=1e-3)


def test_a_narrow_posterior_is_resolved():
    rng = np.random.default_rng(0)
    g, h = rng.integers(300, size=3000), rng.integers(30, size=3000)
    t = 2 * rng.normal(size=300)[g] + rng.normal(size=30)[h] + 0.1 * rng.normal(size=3000)
    model, data = bc.Model(formula="t ~ (1 | g) + (1 | h)"), bc.Dataset(pd.DataFrame({"g": g, "h": h}), t)
    sd, best = bc.fit(model, data).groups["g"].sd, bc.fit(model, data, "evidence").groups["g"].sd.median
    # The levels are all but observed, so their sum of squares is a chi-squared multiple of their variance.
    assert sd == approx(best * np.sqrt(299 / stats.chi2(299).ppf([0.95, 0.5, 0.05])), rel=2e-3)


def test_near_copies_beside_levels_keep_the_tail_of_their_sd():
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=14), np.arange(14) % 4
    frame = pd.DataFrame({"x": x, "copy": x + 1e-3 * rng.normal(size=14), "g": [f"g{i}" for i in g]})
    fit = bc.fit(bc.Model(), bc.Dataset(frame, 3 * x + g + rng.normal(size=14), se=np.ones(14)))
    sds, mass, _ = Dense(fit).grid([np.arange(-10, 15, 0.3), np.arange(-10, 7, 0.3)])
    means, covariances = Dense(fit).posterior(sds[:, :-1] ** -2, sds[:, -1])
    expected = mass @ (covariances[:, 1, 1] + means[:, 1] ** 2) - (mass @ means[:, 1]) ** 2
    assert fit.weights.sd[0] ** 2 == approx(expected, rel=2e-3)


def test_wide_groups_whose_noise_may_vanish():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(9, 24)), columns=[f"{side}{i}" for side in "ab" for i in range(12)])
    data = bc.Dataset(frame, frame.to_numpy() @ rng.normal(size=24))
    fit = bc.fit(bc.Model(formula='t ~ ridge("a*") + ridge("b*")'), data)
    sds, mass, log_evidence = Dense(fit).grid([np.arange(-12, 4, 0.3)] * 2 + [np.arange(-10, 5, 0.3)])
    assert fit.log_evidence == approx(log_evidence, abs=2e-4)
    by_noise = mass.reshape(-1, 50).sum(axis=0)
    expected = np.interp([0.05, 0.5, 0.95], by_noise.cumsum() - by_noise / 2, np.log(sds[:50, -1]))
    assert np.log(fit.noise_sd) == approx(expected, abs=0.3**2 / 2)


@pytest.mark.parametrize("formula", ["t ~ (1 | h)", "t ~ (1 | g) + (1 | h)"])
def test_an_sd_that_barely_exists_is_not_cut_off_at_the_grids_edge(formula):
    fit = bc.fit(bc.Model(formula=formula, prior="gamma:0.001,0.001"), dataset(0))
    assert fit.intercept.sd == np.inf
    assert np.isfinite(fit.intercept.q95)


def test_the_quantiles_of_effects_whose_sd_may_be_zero_match_brute_force():
    effects, errors = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])
    schools = pd.DataFrame({"school": list("ABCDEFGH"), "effect": effects, "se": errors})
    fit = bc.fit(*bc.from_formula("effect ~ (1 | school)", schools, se="se", alpha_prior="half-cauchy:10"))
    sds = np.arange(0.005, 300, 0.01)[:, None]
    precisions = 1 / (errors**2 + sds**2)
    total = precisions.sum(axis=1, keepdims=True)
    gaps = effects - precisions @ effects[:, None] / total
    mass = np.exp((np.log(precisions) - precisions * gaps**2).sum(axis=1) / 2) * stats.halfcauchy.pdf(sds[:, 0], 0, 10)
    mass /= np.sqrt(total[:, 0])
    shares = sds**2 * precisions
    given_sd = stats.norm(shares * gaps, np.sqrt(shares * errors**2 + shares**2 / total))
    for level, found in zip([0.05, 0.5, 0.95], fit.weights.central, strict=True):
        miss = (mass @ given_sd.cdf(found) - level * mass.sum()) / (mass @ given_sd.pdf(found))
        assert miss / (fit.weights.q95 - fit.weights.q05) == approx(0, abs=0.001)


@pytest.mark.parametrize(("prior", "weighting"), [("half-cauchy", None), ("half-normal", "se")])
def test_leaving_one_of_many_rows_out_is_a_real_refit(prior, weighting):
    model, data = bc.Model(formula="t ~ x + (1 | g) + (1 | h)", prior=prior), dataset(2, weighting, rows=3000)
    fit, rows = bc.fit(model, data), np.array([3, 40])
    expected = [
        EXACT.run(fit.problem.without(rows[[place]])).predict(data.take(rows)).log_density(data.t[rows])[place]
        for place in range(2)
    ]
    assert bc.loo(fit, rows).pointwise == approx(expected, abs=1e-6)


def test_quantiles_keep_a_second_mode_beyond_a_deep_valley():
    rng = np.random.default_rng(0)
    X, difference = rng.normal(size=(300, 8)), rng.normal(size=300)
    X[:, 1] = X[:, 0] + 1e-3 * difference
    level = rng.integers(0, 8, 300)
    frame = pd.DataFrame(X).add_prefix("x").assign(g=[f"g{code}" for code in level])
    fit = bc.fit(bc.Model(), bc.Dataset(frame, 0.925 * difference + rng.normal(size=8)[level] + rng.normal(size=300)))
    draws = fit.draws().weights[..., 1]
    assert 0.2 < np.mean(draws > 100) < 0.5
    assert np.mean(draws > fit.weights.q95[1]) == approx(0.05, abs=4 * np.sqrt(0.05 * 0.95 / draws.size))
