"""The solver for many levels, against the dense solvers and against formulas over all the rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from grouped import Dense
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pytest import approx

import bayescompare as bc
from bayescompare.algebra.levels import solver, sums
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.problem import prepare
from bayescompare.algebra.solver import Variances
from bayescompare.methods.compiling.kernels import bind_log_density
from bayescompare.methods.forms import choose_form, model_data
from bayescompare.methods.guide import find_guide
from bayescompare.model import sparse

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None, phases=[Phase.generate])
SEEDS, WEIGHTINGS = st.integers(0, 10**6), st.sampled_from([None, "weights", "se"])
FORMULAS = [
    "t ~ x + (1 | g)",
    "t ~ x + z + (1 | g) + (1 | h)",
    "t ~ x + (x || g)",
    "t ~ of_g + (1 | g) + (1 | above) + (1 | few)",
    "t ~ 0 + x + (1 | h) + (0 + u | g)",
    "t ~ few + s(x, k=6) + (1 | g)",
    "t ~ x + (1 | g) + (1 | h) + (0 + u | h)",
    "t ~ ard(x, z, u, g)",
]
MODELS = [bc.Model(formula=formula) for formula in FORMULAS] + [bc.Model(), bc.Model(intercept="penalized")]


def table(seed, rows=220):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) * [1, 10, 0.1] + [0, 2000, 0], columns=list("xzu"))
    g, h, few = (rng.choice(size, rows, p=rng.dirichlet(np.full(size, 2))) for size in (45, 25, 3))
    effects = [rng.choice([0, 0.5, 4]) * rng.normal(size=45)[codes] for codes in (g, h, few, g // 3)]
    labels = {
        name: [f"{name}{code}" for code in codes]
        for name, codes in {"g": g, "h": h, "few": few, "above": g // 3}.items()
    }
    return frame.assign(of_g=np.sin(g), **labels), frame.x.to_numpy() + sum(effects) + rng.normal(size=rows)


def dataset(seed, weighting=None):
    extra = {weighting: np.random.default_rng(seed).uniform(0.5, 2, 220)} if weighting else {}
    return bc.Dataset(*table(seed), **extra)


def sparsely(function, *arguments, **options):
    """With a few dozen levels counted as many."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "MANY_LEVELS", 15)
        patch.setattr(sparse, "SOME_LEVELS", 10)
        patch.setattr(sums, "SOME_LEVELS", 10)
        patch.setattr(solver, "DEAR_FACTOR", 1)
        return function(*arguments, **options)


def both(seed, model, weighting):
    data = dataset(seed, weighting)
    ours, theirs = sparsely(prepare, model, data), prepare(model, data)
    assert isinstance(ours.solver, LevelSolver) and not isinstance(theirs.solver, LevelSolver)
    return ours, theirs


def points(rng, groups, close):
    """So many close ones that they are interpolated, or a few far apart, with some groups pruned."""
    if close:
        return rng.uniform(-2, 2, groups) + 0.1 * rng.normal(size=(900, groups))
    return np.where(rng.uniform(size=(6, groups)) < 0.2, np.inf, rng.uniform(-6, 8, (6, groups)))


@seeded
@given(SEEDS, st.sampled_from(MODELS), WEIGHTINGS)
def test_the_sums_are_those_of_the_dense_decomposition(seed, model, weighting):
    ours, theirs = both(seed, model, weighting)
    assert ours.rank == theirs.rank == ours.spectrum.rank
    assert ours.residual_ss == approx(theirs.residual_ss, rel=1e-9)
    assert ours.column_ss == approx(theirs.column_ss, rel=1e-9)
    assert ours.solver.sums.flat.basis == approx(theirs.spectrum.flat.basis, rel=1e-7, abs=1e-9)
    assert ours.spectrum.singular == approx(theirs.spectrum.singular, rel=1e-6)
    weights = np.random.default_rng(seed).normal(size=(3, ours.design.width))
    assert ours.solver.error_ss(weights) == approx(theirs.solver.error_ss(weights), rel=1e-9)
    assert ours.solver.dense.error_ss(weights) == approx(theirs.solver.error_ss(weights), rel=1e-9)
    last = len(ours.design.sizes) - 1
    for pair in (0, 0), (0, last), (last, last):
        assert ours.solver.overlap(*pair) == approx(theirs.solver.overlap(*pair), rel=1e-8)


@seeded
@given(SEEDS, st.sampled_from(MODELS), WEIGHTINGS, st.booleans())
def test_every_query_agrees_with_the_dense_solver(seed, model, weighting, close):
    (ours, theirs), rng = both(seed, model, weighting), np.random.default_rng(seed)
    design = ours.design
    log_ratios = points(rng, len(design.sizes), close)
    assert np.array(ours.solver.terms(log_ratios)) == approx(np.array(theirs.solver.terms(log_ratios)), rel=1e-9)
    for found, expected in zip(ours.solver.determined(log_ratios), theirs.solver.determined(log_ratios), strict=True):
        assert found == approx(expected, rel=1e-6, abs=1e-9)

    rows, dense_rows = ours.leaving_out(slice(6)), theirs.leaving_out(slice(6))
    for name in "target", "group_ss", "flat_slack":
        assert getattr(rows, name) == approx(getattr(dense_rows, name), rel=1e-7, abs=1e-9)
    for at in log_ratios, log_ratios[:6, None]:
        expected = np.array(theirs.solver.leave_out(dense_rows, at))
        assert np.array(ours.solver.leave_out(rows, at)) == approx(expected, rel=1e-6, abs=1e-6)

    inputs, unit = ours.data.inputs.take(slice(4)), np.eye(design.width)[rng.choice(design.width, 5)]
    vectors = np.vstack([design.matrix(inputs), unit, unit - 0.1, unit[:2] - unit[2:4], rng.normal(size=unit.shape)])
    flat = np.resize(design.flat_matrix(inputs), (len(vectors), design.flat_width))
    noise, shares = rng.uniform(0.5, 2, len(log_ratios)), rng.dirichlet(np.ones(len(log_ratios)))
    variances = Variances(np.exp(-log_ratios) * noise[:, None], noise, shares)
    found, expected = ours.solver.weights_given(variances), theirs.solver.weights_given(variances)
    assert found.mean == approx(expected.mean, rel=1e-6, abs=1e-7)
    assert found.means(vectors, flat) == approx(expected.means(vectors, flat), rel=1e-6, abs=1e-6)
    assert np.array(found.moments(vectors, flat)) == approx(
        np.array(expected.moments(vectors, flat)), rel=1e-6, abs=1e-6
    )


@seeded
@given(SEEDS, st.sampled_from(MODELS), WEIGHTINGS)
def test_the_highest_maximum_is_the_dense_solvers(seed, model, weighting):
    ours, theirs = both(seed, model, weighting)
    assert ours.maxima.log_evidence[0] == approx(theirs.maxima.log_evidence[0], abs=1e-7)
    assert np.exp(-ours.maxima.log_ratio[0]) == approx(np.exp(-theirs.maxima.log_ratio[0]), rel=1e-4, abs=1e-9)
    assert len(ours.maxima.log_evidence) <= len(theirs.maxima.log_evidence)


@pytest.mark.parametrize("formula", FORMULAS[:4])
def test_the_evidence_and_the_draws_agree_with_matrices_over_all_rows(formula):
    fit = sparsely(bc.fit, bc.Model(formula=formula), dataset(3, "weights"), "fixed", alpha=0.7, beta=1.3)
    dense, alpha = Dense(fit), np.full(len(fit.groups), 0.7)
    assert fit.log_evidence == approx(dense.log_evidence(alpha, 1.3)[0], abs=1e-7)
    mean, covariance = (values[0] for values in dense.posterior(alpha, 1.3))
    draws = np.dstack([fit.draws().flat, fit.draws().weights]).reshape(-1, len(mean))
    scores = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    error = len(draws) ** -0.5
    assert np.abs(scores.mean(axis=1)).max() < 4.5 * error
    assert np.abs(np.cov(scores) - np.eye(len(mean))).max() < 4.5 * 2**0.5 * error


@pytest.mark.parametrize(("model", "weighting"), [(MODELS[0], None), (MODELS[1], "weights"), (MODELS[8], "se")])
@pytest.mark.parametrize("method", ["evidence", "exact"])
def test_fits_and_their_scores_do_not_depend_on_the_solver(model, weighting, method):
    data = dataset(5, weighting)
    ours, theirs = sparsely(bc.fit, model, data, method), bc.fit(model, data, method)
    assert ours.log_evidence == approx(theirs.log_evidence, abs=1e-4)
    for name, interval in theirs.headline.items():
        assert tuple(ours.headline[name]) == approx(tuple(interval), rel=3e-3)
    assert ours.coefficients.mean == approx(theirs.coefficients.mean, rel=1e-4, abs=1e-5)
    assert ours.coefficients.sd == approx(theirs.coefficients.sd, rel=1e-4)
    assert sparsely(bc.loo, ours).pointwise == approx(bc.loo(theirs).pointwise, abs=1e-3)


@pytest.mark.parametrize("method", ["mackay", "laplace", "vb", "advi"])
def test_the_other_deterministic_optima_do_not_depend_on_the_solver(method):
    data = dataset(5)
    ours, theirs = sparsely(bc.fit, MODELS[1], data, method), bc.fit(MODELS[1], data, method)
    assert ours.converged
    assert ours.log_evidence == approx(theirs.log_evidence, abs=0.05 if method == "advi" else 1e-3)


@pytest.mark.parametrize(("formula", "weighting"), [(FORMULAS[0], None), (FORMULAS[3], "weights")])
def test_nuts_samples_the_exact_posterior(formula, weighting):
    model, data = bc.Model(formula=formula), dataset(5, weighting)
    result = sparsely(bc.compare, model, data, ["exact", "nuts"], folds=0)
    assert result.fits["nuts"].converged
    assert result.chain_misses["nuts"] < 4


def test_the_gradient_that_nuts_is_given_is_that_of_its_density():
    problem = sparsely(prepare, MODELS[3], dataset(5, "weights"))
    form = choose_form(problem, "collapsed")
    log_density = bind_log_density(form, model_data(problem, find_guide(problem), form))
    point, steps = np.random.default_rng(0).normal(size=(1, 4)), 1e-5 * np.eye(4)
    differences = (log_density(point + steps)[0] - log_density(point - steps)[0]) / 2e-5
    assert form.algebra == "levels"
    assert log_density(point)[1][0] == approx(differences, abs=1e-6)


def test_a_target_that_the_levels_fit_almost_exactly_is_left_to_the_dense_decomposition():
    frame, t = table(0)
    t = 1e6 * frame.of_g.to_numpy() + np.random.default_rng(0).normal(size=len(t))
    assert not isinstance(sparsely(prepare, MODELS[0], bc.Dataset(frame, t)).solver, LevelSolver)


def test_a_ratio_beyond_the_sums_digits_gives_the_dense_answer():
    data = dataset(1)
    ours, theirs = (
        sparsely(bc.fit, MODELS[1], data, "fixed", ratio=1e-14, beta=1),
        bc.fit(MODELS[1], data, "fixed", ratio=1e-14, beta=1),
    )
    assert ours.log_evidence == approx(theirs.log_evidence, abs=1e-3)
    assert ours.weights.sd == approx(theirs.weights.sd, rel=1e-6)


def test_two_names_for_one_factor_are_refused():
    frame, t = table(0)
    with pytest.raises(bc.InputError, match="cannot be told from"):
        sparsely(prepare, bc.Model(formula="t ~ (1 | g) + (1 | twin)"), bc.Dataset(frame.assign(twin="a" + frame.g), t))


def test_a_result_is_saved_and_pickled_whole(tmp_path):
    data = dataset(2)
    result = sparsely(bc.compare, MODELS[1], data, ["evidence", "exact"], folds=2)
    bc.save(result, tmp_path / "saved")
    fit = result.fits["exact"]
    expected = fit.predict(data).sd
    for copy in bc.load(tmp_path / "saved").fits["exact"], pickle.loads(pickle.dumps(fit)):
        assert isinstance(copy.problem.solver, LevelSolver)
        assert sparsely(lambda copy=copy: copy.predict(data).sd) == approx(expected, rel=1e-12)
        assert sparsely(bc.loo, copy).elpd == approx(result.scores["exact"]["loo"].elpd, rel=1e-9)


def growth_curves(subjects, first_year):
    rng, subject, step = (
        np.random.default_rng(0),
        np.repeat(np.arange(subjects), 10),
        np.tile(np.arange(10.0), subjects),
    )
    t = (
        rng.normal(size=subjects)[subject]
        + rng.normal(size=subjects)[subject] * (step - 4.5)
        + rng.normal(size=len(step))
    )
    labels = {"g": [f"g{code}" for code in subject]} | {name: rng.choice(list("abcd"), len(t)) for name in "hk"}
    return bc.Dataset(pd.DataFrame({"x": first_year + step, **labels}), t)


@pytest.mark.parametrize(("subjects", "first_year"), [(20, 2010), (200, 2010), (200, 60)])
@pytest.mark.parametrize("others", ["", " + (1 | h) + (1 | k)"])
def test_intercepts_and_slopes_that_cancel_are_found(subjects, first_year, others):
    model, data = bc.Model(formula="t ~ x + (x || g)" + others), growth_curves(subjects, first_year)
    fit = bc.fit(model, data, "evidence")
    truth = np.append(-2 * np.log([first_year + 4.5, 1.0]), np.full(len(fit.groups) - 2, np.inf))
    assert fit.log_evidence >= fit.problem.log_evidence(truth[None], 0.0)[0]
    for method in ["laplace"] if others else ["laplace", "exact"]:
        assert bc.fit(model, data, method).noise_sd.median == approx(fit.noise_sd.median, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_group_above_precise_levels_is_settled_as_by_the_dense_solver(seed):
    rng, g = np.random.default_rng(seed), np.repeat(np.arange(210), 3)
    t = rng.normal(size=210)[g] + 0.1 * rng.normal(size=70)[g // 3] + 0.005 * rng.normal(size=len(g))
    data = bc.Dataset(pd.DataFrame({"g": [f"g{code}" for code in g], "up": [f"u{code}" for code in g // 3]}), t)
    problem = prepare(bc.Model(formula="t ~ (1 | g) + (1 | up)"), data)
    ours = problem.maxima
    assert bc.fit(problem.model, data, "laplace").converged
    assert "dense" not in vars(problem.solver)
    theirs = problem.solver.dense.maxima()
    assert ours.log_evidence == approx(theirs.log_evidence, abs=1e-5)
    assert (ours.pruned == theirs.pruned).all()


def test_leaving_out_under_a_hyperprior_far_from_the_data_gives_the_dense_answer():
    (frame, t), model = table(1), bc.Model(formula=FORMULAS[0], alpha_prior="gamma:2,2")
    data = bc.Dataset(frame, 1e-8 * t)
    assert bc.loo(sparsely(bc.fit, model, data)).pointwise == approx(bc.loo(bc.fit(model, data)).pointwise, abs=1e-4)
