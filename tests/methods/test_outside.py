"""Methods from outside: what a function is given, and what it may return."""

import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import bayescompare as bc

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.normal(5, 2, 40), "z": RNG.normal(size=40), "g": np.resize(list("abcde"), 40)})
FRAME["omega"] = RNG.uniform(0.5, 2, 40)
FRAME["y"] = 3 + FRAME.x + np.resize(RNG.normal(size=5), 40) * (1 + FRAME.z) + RNG.normal(size=40)
PLAIN = bc.Model(), bc.Dataset(FRAME[["x", "z"]], FRAME.y)
MIXED = bc.from_formula("y ~ x + (1 | g) + (0 + z | g)", FRAME, weights="omega")
PROBLEMS = {
    "plain": PLAIN,
    "mixed": MIXED,
    "known noise": bc.from_formula("y ~ x + (1 | g)", FRAME, se="omega"),
    "ard": (bc.Model(ard=True), PLAIN[1]),
}


def view_of(model, data):
    seen = []
    with pytest.raises(bc.InputError, match="not None"):
        bc.fit(model, data, bc.Method("look", lambda problem, rng: seen.append(problem)))
    return seen[0]


def fit_answer(answer, problem=PLAIN):
    return bc.fit(*problem, bc.Method("mine", lambda problem, rng: answer))


def dense_posterior(view, alpha, beta):
    """The mean and covariance of (b, w), by the formula in the view's docstring."""
    columns = np.hstack([view.flat, view.basis])
    prior = np.append(np.zeros(view.flat.shape[1]), alpha[view.groups])
    covariance = np.linalg.inv(beta * columns.T * view.weights @ columns + np.diag(prior))
    return covariance @ (beta * columns.T * view.weights @ view.t), covariance


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_view_holds_the_model_of_its_docstring(name):
    view = view_of(*PROBLEMS[name])
    alpha, beta = np.linspace(0.5, 2, len(view.group_names)), 1.0 if view.known_noise else 0.7
    covariance = view.basis / alpha[view.groups] @ view.basis.T + np.diag(1 / (beta * view.weights))
    information = view.flat.T @ np.linalg.solve(covariance, view.flat)
    best = np.linalg.solve(information, view.flat.T @ np.linalg.solve(covariance, view.t))
    height = stats.multivariate_normal(view.flat @ best, covariance).logpdf(view.t)
    height -= np.linalg.slogdet(information / (2 * np.pi))[1] / 2
    assert view.log_evidence(alpha, beta) == approx(height)
    assert view.log_evidence(np.tile(alpha, (3, 1)), np.full(3, beta)) == approx([height] * 3)
    logs = np.log(alpha), np.log(beta)
    assert view.log_posterior(*logs) == approx(height + view.log_prior(*logs))


def test_the_log_posterior_integrates_to_the_exact_evidence():
    log_alpha, log_beta = np.meshgrid(np.arange(-20, 20, 0.1), np.arange(-5, 3, 0.05))
    total = np.exp(view_of(*PLAIN).log_posterior(log_alpha, log_beta)).sum() * 0.1 * 0.05
    assert np.log(total) == approx(bc.fit(*PLAIN, "exact").log_evidence, abs=1e-4)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("given", ["", "w", "wb"])
def test_w_and_b_multiply_the_views_matrices(name, given):
    view = view_of(*PROBLEMS[name])
    alpha, beta = np.linspace(0.5, 2, len(view.group_names)), 1.0 if view.known_noise else 0.7
    mean, covariance = dense_posterior(view, alpha, beta)
    b, w = np.split(np.random.default_rng(1).multivariate_normal(mean, covariance, 4000), [view.flat.shape[1]], axis=1)
    fit = fit_answer({"alpha": alpha, "beta": beta} | {key: {"w": w, "b": b}[key] for key in given}, PROBLEMS[name])
    sd, error = np.sqrt(np.diag(covariance)), 4 / np.sqrt(4000) if given else 1e-9
    assert np.append(fit.flat_coefficients.mean, fit.weights.mean) / sd == approx(mean / sd, abs=error)
    assert np.append(fit.flat_coefficients.sd, fit.weights.sd) == approx(sd, rel=error)
    assert fit.traits.point_estimate
    assert fit.log_evidence == approx(view.log_evidence(alpha, beta))


def test_it_is_scored_as_a_built_in_method_with_the_same_answer_is():
    def copied(problem, rng):
        return {"alpha": 0.3, "noise_sd": 0.5}

    result = bc.compare(*PLAIN, [copied, "fixed"], folds=3, alpha=0.3, beta=4.0)
    assert result.scores["copied"]["kfold"].pointwise == approx(result.scores["fixed"]["kfold"].pointwise)
    assert result.distances["copied"].kl == approx(result.distances["fixed"].kl)
    assert "copied" in str(result.verdict)


def test_a_pruned_group_and_a_point_for_the_weights():
    assert fit_answer({"alpha": [np.inf, 1], "beta": 1}, MIXED).weights.sd[:5].tolist() == [0] * 5
    fit = fit_answer({"alpha": 1, "beta": 4, "w": [1, 2], "b": 3})
    assert fit.predict(PLAIN[1]).mean == approx(3 + view_of(*PLAIN).basis @ [1, 2])
    assert fit.predict(PLAIN[1]).sd == approx(0.5)


def draws(*shape):
    rng = np.random.default_rng(2)
    return {"alpha": rng.gamma(5, 0.1, shape), "beta": rng.gamma(20, 0.02, shape)}


@pytest.mark.parametrize(
    ("answer", "is_chain"),
    [
        (draws(1000), False),
        (draws(2, 1000), True),
        (draws(1, 2000), True),
        (draws(2, 1000) | {"independent": True}, False),
    ],
)
def test_only_markov_chains_are_scored_by_psis(answer, is_chain):
    result = bc.compare(*PLAIN, bc.Method.from_draws("theirs", answer), folds=2)
    fit = result.fits["theirs"]
    assert set(result.scores["theirs"]) == ({"psis", "waic"} if is_chain else set())
    assert ("r_hat" in fit.diagnostics) == is_chain
    assert fit.converged
    assert fit.alpha.median == approx(np.median(answer["alpha"]), rel=1e-4)


@pytest.mark.parametrize("chains", [1, 4])
@pytest.mark.parametrize("fault", ["drifts", "stuck", "w drifts"])
def test_bad_chains_cannot_claim_to_have_converged(chains, fault):
    answer, drift = draws(chains, 1000) | {"converged": True}, np.linspace(1, 2, 1000)
    if fault == "w drifts":
        answer["w"] = np.random.default_rng(0).normal(size=(chains, 1000, 2)) + 5 * drift[:, None]
    elif fault == "drifts":
        answer["beta"] *= drift
    else:
        answer |= dict.fromkeys(["alpha", "beta"], np.ones((chains, 1000)))
    fit = fit_answer(answer)
    assert not fit.converged
    assert "did not converge" in fit.notes[0]


@pytest.mark.parametrize("held", ["alpha", "beta", "ratio"])
def test_a_precision_that_is_held_fixed_does_not_fail_the_chains(held):
    answer = draws(4, 1000)
    if held == "ratio":
        answer["alpha"] = 3 * answer["beta"]
    else:
        answer[held] = np.full((4, 1000), 0.3)
    fit = fit_answer(answer)
    assert fit.diagnostics["r_hat"] == approx(1, abs=0.01)
    assert fit.converged


def test_a_precision_stuck_at_another_value_in_each_chain_fails_them():
    assert not fit_answer(draws(4, 1000) | {"alpha": np.arange(1.0, 5)[:, None] * np.ones(1000)}).converged


def test_a_chain_given_as_independent_draws_is_noted():
    walk = np.random.default_rng(0).normal(0, 0.05, 1000).cumsum()
    assert "follow each other" in fit_answer({"log_alpha": walk, "log_beta": walk}).notes[0]
    assert fit_answer(draws(1000)).notes == ()


def test_remarks_are_kept():
    remarks = {"converged": np.False_, "notes": "Slow.", "log_evidence": -3, "diagnostics": {"steps": 4}}
    fit = fit_answer(draws(100) | remarks)
    assert (fit.converged, fit.notes, fit.log_evidence, fit.diagnostics) == (False, ("Slow.",), -3, {"steps": 4})
    assert fit.evidence_kind == "as reported"


def test_a_tree_is_read_by_its_labels_from_memory_or_a_file(tmp_path):
    exact = bc.fit(*MIXED, "exact")
    tree = exact.to_arviz()
    shuffled = tree.posterior.to_dataset().isel(group=[1, 0], weight=slice(None, None, -1)).transpose("weight", ...)
    xr.DataTree.from_dict({"posterior": shuffled}).to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    for source in (tree, exact, tmp_path / "draws.nc"):
        fit = bc.fit(*MIXED, bc.Method.from_draws("theirs", source))
        assert fit.weights.mean == approx(exact.draws().weight_mean)
        assert fit.flat_coefficients.mean == approx(exact.draws().flat_mean)
        assert fit.posterior.precisions.log_alpha == approx(exact.draws().precisions.log_alpha)
    assert not bc.fit(*MIXED, bc.Method.from_draws("theirs", tree)).traits.markov_chains


def test_draws_serve_only_the_fit_that_they_came_from():
    theirs = bc.Method.from_draws("theirs", bc.fit(*PLAIN, "exact"))
    with pytest.raises(bc.InputError, match="other data"):
        bc.fit(bc.Model(), PLAIN[1].take(slice(30)), theirs)
    with pytest.raises(bc.InputError, match="cannot be refitted"):
        bc.loo(bc.fit(*PLAIN, theirs))


def test_student_t_needs_every_parameter():
    problem = bc.Model(noise="student-t"), PLAIN[1]
    with pytest.raises(bc.InputError, match="give w, b and nu too"):
        fit_answer({"alpha": 1, "beta": 1}, problem)
    fit = fit_answer({"alpha": 1, "beta": 4, "w": [1, 2], "b": 3, "nu": 5}, problem)
    expected = stats.t(5, 3 + view_of(*problem).basis @ [1, 2], 0.5).logpdf(FRAME.y)
    assert fit.predict(PLAIN[1]).log_density(FRAME.y) == approx(expected)


POINT = {"alpha": 1.0, "beta": 1.0}


@pytest.mark.parametrize(
    ("answer", "problem", "message"),
    [
        ((1, 1), PLAIN, "Expected a dictionary"),
        ({"alpha": 1}, PLAIN, "beta is missing"),
        (POINT | {"W": [1, 2]}, PLAIN, "Did you mean 'w'"),
        (POINT | {"alpha": np.nan}, PLAIN, "alpha holds NaN"),
        (POINT | {"beta": 0}, PLAIN, "beta must be positive"),
        (POINT | {"beta": np.inf}, PLAIN, "infinite"),
        (POINT | {"alpha": "1"}, PLAIN, "must be a number"),
        (POINT | {"alpha": [[1], [1, 2]]}, PLAIN, "regular array"),
        (POINT | {"alpha": [1, 2]}, PLAIN, "alpha has 2 draws and beta has one value"),
        (POINT, MIXED, r"Expected \(2,\), \(draws, 2\) or \(chains, draws, 2\): one value for each group"),
        (POINT | {"w": [1, 2, 3]}, PLAIN, "each column of problem.basis"),
        (POINT | {"w": [1, np.inf]}, PLAIN, "w holds an infinite"),
        (POINT | {"b": 1}, PLAIN, "Give w too"),
        (POINT | {"nu": 4}, PLAIN, "Gaussian"),
        (POINT | {"converged": "yes"}, PLAIN, "True or False"),
        (POINT | {"log_evidence": np.nan}, PLAIN, "one finite number"),
        (POINT | {"beta": 2}, PROBLEMS["known noise"], "beta is 1"),
        (draws(1000, 4), PLAIN, "order chains, draws"),
        (draws(100) | {"w": np.ones((50, 2))}, PLAIN, "same draws"),
        (xr.DataTree(), PLAIN, "posterior"),
    ],
)
def test_a_wrong_answer_says_what_was_expected(answer, problem, message):
    with pytest.raises(bc.InputError, match=f"result of 'mine'.*{message}"):
        fit_answer(answer, problem)


def test_failures_and_writes_leave_the_other_methods_alone():
    def divides(problem, rng):
        return 1 / 0

    def exits(problem, rng):
        sys.exit(3)

    def writes(problem, rng):
        problem.t[:] = 0

    def insists(problem, rng):
        for values in (problem.t, problem.basis, problem.flat, problem.weights, problem.groups):
            values.flags.writeable = True
            values[:] = 0
        return {"alpha": [1, 1], "beta": 1}

    result = bc.compare(*MIXED, [divides, exits, writes, insists, "evidence"], folds=2)
    assert "test_outside.py. ZeroDivisionError" in result.failures["divides"]
    assert "sys.exit(3)" in result.failures["exits"]
    assert "read-only" in result.failures["writes"]
    alone = bc.compare(*bc.from_formula(MIXED[0].formula, FRAME, weights="omega"), "evidence", folds=2)
    assert result.scores["evidence"]["kfold"].elpd == alone.scores["evidence"]["kfold"].elpd


def constant(problem, rng, alpha=1.0):
    return {"alpha": alpha, "beta": 1.0}


@pytest.mark.parametrize("name", ["", "a b", "../up", "a.b", "-a", "a\n", "x" * 41, 3])
def test_names_are_plain(name):
    with pytest.raises(bc.InputError, match="letters, digits"):
        bc.Method(name, constant)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ([bc.Method("Exact", constant)], "built-in"),
        ([bc.Method("mine", constant), bc.Method("Mine", constant)], "Two methods"),
        ([bc.Method("mine", constant), bc.Method("mine", partial(constant, alpha=2))], "Two methods"),
        ([lambda problem, rng: POINT], "no name"),
        ([POINT], "from_draws"),
    ],
)
def test_names_cannot_collide(methods, message):
    with pytest.raises(bc.InputError, match=message):
        bc.compare(*PLAIN, methods)


def test_a_fit_by_a_lambda_can_be_pickled_and_refitted():
    fit = fit_answer(POINT)
    assert bc.loo(pickle.loads(pickle.dumps(fit))).elpd == bc.loo(fit).elpd
