"""Laplace's method and variational Bayes, against dense algebra and the exact posterior."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, special, stats

import bayescompare as bc

CASES = Path(__file__).parent.parent / "cases" / "groups"
GROUPED = {case["formula"]: case for case in json.loads((CASES / "expected.json").read_text()) if "exact" in case}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 3))
DATA = bc.Dataset(X, X[:, 0] + RNG.normal(size=12))
WIDE_X = RNG.normal(size=(10, 60))
WIDE = bc.Dataset(WIDE_X, RNG.normal(size=10))


def grouped(formula):
    return bc.from_formula(formula, CASES / GROUPED[formula]["file"], **GROUPED[formula]["options"])


def dense_log_posterior(fit, logs):
    """Under half-Cauchy(1) hyperpriors, for a model with no flat columns."""
    design, t = fit.problem.design, fit.data.t
    basis, sds = design.matrix(fit.data.inputs), np.exp(-logs / 2)
    covariance = basis * sds[design.group_of_column] ** 2 @ basis.T + sds[-1] ** 2 * np.eye(len(t))
    return stats.multivariate_normal(cov=covariance).logpdf(t) + np.log(stats.halfcauchy.pdf(sds) * sds / 2).sum()


@pytest.mark.parametrize("ard", [False, True])
def test_laplace_has_the_dense_mode_curvature_and_evidence(ard):
    fit = bc.fit(bc.Model(intercept="none", prior="half-cauchy:1", ard=ard), DATA, "laplace")
    size = len(fit.groups) + 1
    best = optimize.minimize(lambda logs: -dense_log_posterior(fit, logs), np.zeros(size), tol=1e-8)
    steps, corners = 1e-3 * np.eye(size), [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    curvature = [
        [-sum(i * j * dense_log_posterior(fit, best.x + i * a + j * b) for i, j in corners) / 4e-6 for a in steps]
        for b in steps
    ]
    covariance, scores = np.linalg.inv(curvature), stats.norm.ppf([0.05, 0.5, 0.95])
    ratio_sd = np.sqrt(covariance[0, 0] + covariance[-1, -1] - 2 * covariance[0, -1])
    assert np.log(fit.beta) == approx(best.x[-1] + scores * np.sqrt(covariance[-1, -1]), abs=1e-3)
    assert np.log(fit.ratio) == approx(best.x[0] - best.x[-1] + scores * ratio_sd, abs=1e-3)
    assert fit.log_evidence == approx(np.linalg.slogdet(2 * np.pi * covariance)[1] / 2 - best.fun, abs=1e-3)


@pytest.mark.parametrize("columns", [1, 2, 3, 6])
def test_laplaces_nodes_agree_with_its_draws(columns):
    fit = bc.fit(bc.Model(ard=True), bc.Dataset(WIDE_X[:, :columns], WIDE.t), "laplace")
    draws = fit.draws().weights.reshape(4000, -1)
    assert draws.mean(axis=0) / fit.weights.sd == approx(fit.weights.mean / fit.weights.sd, abs=4 / np.sqrt(4000))
    assert (draws < fit.weights.q05).mean(axis=0) == approx(0.05, abs=4 * np.sqrt(0.05 * 0.95 / 4000))


@pytest.mark.parametrize(("data", "ard"), [(DATA, False), (DATA, True), (WIDE, False)])
def test_under_gamma_priors_vb_is_prmls_iteration(data, ard):
    fit = bc.fit(bc.Model(intercept="none", prior="gamma:2,1", ard=ard), data, "vb")
    basis, t, owner = fit.problem.design.matrix(data.inputs), data.t, fit.problem.design.group_of_column
    shapes = 2 + np.append(np.bincount(owner), len(t)) / 2
    rates = shapes
    for _ in range(1000):
        means = shapes / rates
        covariance = np.linalg.inv(np.diag(means[owner]) + means[-1] * basis.T @ basis)
        m = means[-1] * covariance @ basis.T @ t
        error_ss = ((t - basis @ m) ** 2).sum() + np.trace(basis @ covariance @ basis.T)
        rates = 1 + np.append(np.bincount(owner, m**2 + np.diag(covariance)), error_ss) / 2
    levels = [0.05, 0.5, 0.95]
    assert fit.weights.mean == approx(m, rel=1e-4)
    assert fit.weights.sd == approx(np.sqrt(np.diag(covariance)), rel=1e-4)
    assert fit.alpha == approx(stats.gamma.ppf(levels, shapes[0]) / rates[0], rel=1e-3)
    assert fit.beta == approx(stats.gamma.ppf(levels, shapes[-1]) / rates[-1], rel=1e-3)
    assert fit.ratio == approx(stats.betaprime.ppf(levels, shapes[0], shapes[-1]) * rates[-1] / rates[0], rel=1e-3)
    bound = (np.linalg.slogdet(covariance)[1] + len(m) - len(t) * np.log(2 * np.pi)) / 2
    assert fit.log_evidence == approx(bound + (special.gammaln(shapes) - shapes * np.log(rates)).sum())


@pytest.mark.parametrize(
    ("prior", "density"), [("half-cauchy:1", stats.halfcauchy.pdf), ("half-normal:1", stats.halfnorm.pdf)]
)
@pytest.mark.parametrize("columns", [1, 3])
def test_under_other_priors_each_factor_of_vb_answers_the_others(prior, density, columns):
    data = bc.Dataset(X[:, :columns], DATA.t)
    fit = bc.fit(bc.Model(intercept="none", prior=prior), data, "vb")
    basis, t = fit.problem.design.matrix(data.inputs), data.t
    alpha, beta = 1 / fit.posterior.at.variances.prior.item(), 1 / fit.posterior.at.variances.noise.item()
    covariance = np.linalg.inv(alpha * np.eye(columns) + beta * basis.T @ basis)
    m = beta * covariance @ basis.T @ t
    error_ss = ((t - basis @ m) ** 2).sum() + np.trace(basis @ covariance @ basis.T)
    bound = (np.linalg.slogdet(covariance)[1] + columns - len(t) * np.log(2 * np.pi)) / 2
    sd = np.geomspace(1e-3, 1e7, 100_001)
    for count, squares, mean, interval in (
        (columns, m @ m + np.trace(covariance), alpha, fit.alpha),
        (len(t), error_ss, beta, fit.beta),
    ):
        factor = density(sd) * sd**-count * np.exp(-squares / sd**2 / 2)
        cumulative = integrate.cumulative_trapezoid(factor, sd, initial=0)
        assert integrate.trapezoid(factor / sd**2, sd) / cumulative[-1] == approx(mean, rel=1e-4)
        assert interval.as_sd() == approx(np.interp([0.05, 0.5, 0.95], cumulative / cumulative[-1], sd), rel=1e-3)
        bound += np.log(cumulative[-1])
    assert fit.log_evidence == approx(bound)


@pytest.mark.parametrize("formula", GROUPED)
def test_with_groups_the_evidences_are_near_the_brute_force_one(formula):
    exact = GROUPED[formula]["exact"]["log_evidence"]
    laplace, vb = (bc.fit(*grouped(formula), method) for method in ("laplace", "vb"))
    assert laplace.converged
    assert vb.converged
    assert laplace.log_evidence == approx(exact, abs=0.5)
    assert exact - 2.5 < vb.log_evidence < exact
    assert np.diff(vb.elbo).min() > -1e-7


@pytest.mark.parametrize("formula", [None, "diameter ~ (1 | plate) + (1 | sample)", "effect ~ (1 | school)"])
def test_vbs_bound_lies_between_advis_and_the_evidence(formula):
    problem = grouped(formula) if formula else (bc.Model("poly_4"), bc.outliers())
    advi, vb, exact = (bc.fit(*problem, method).log_evidence for method in ("advi", "vb", "exact"))
    assert advi < vb < exact


def test_both_are_saved_whole(tmp_path):
    result = bc.compare(*grouped("effect ~ (1 | school)"), "laplace,vb", folds=2)
    loaded = bc.load(bc.save(result, tmp_path))
    for name, fit in result.fits.items():
        assert loaded.fits[name].groups == fit.groups
        assert loaded.fits[name].predict(result.data).q05.tolist() == fit.predict(result.data).q05.tolist()
