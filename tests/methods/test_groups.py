"""Each method with several groups, flat columns, weights and known noise."""

import re

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytest
from grouped import FORMULAS, Dense, dataset, table
from pytest import approx
from scipy import optimize, stats

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.jobs.comparison.run import plan_comparison
from bayescompare.methods.compiling.kernels import bind_log_density
from bayescompare.methods.forms import choose_form, find_layout, joint_draws, model_data
from bayescompare.methods.guide import find_guide
from bayescompare.methods.pymc_models import MODELS
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Reference

MODEL = bc.Model(formula="t ~ x + (1 | g) + ridge(z, u, v)")
DATA = dataset(1, "weights")


def plain_log_density(dense, b, w, log_alpha, log_beta, nu=None):
    """Of the logs of the precisions and of ν."""
    sds = np.exp(-np.append(log_alpha, log_beta) / 2)
    hyperpriors = stats.halfcauchy(scale=dense.default_scales()).logpdf(sds) + np.log(sds / 2)
    total = hyperpriors[: -1 if dense.known else None].sum() + stats.norm(0, sds[dense.group]).logpdf(w).sum()
    where = dense.flat @ b + dense.basis @ w, sds[-1] / np.sqrt(dense.weights)
    if nu is None:
        return total + stats.norm(*where).logpdf(dense.t).sum()
    return total + stats.t(nu, *where).logpdf(dense.t).sum() + stats.gamma(2, scale=10).logpdf(nu) + np.log(nu)


@pytest.mark.parametrize("algebra", ["columns", "rows"])
def test_the_collapsed_models_have_the_dense_density_and_its_gradient(algebra):
    fit = bc.fit(MODEL, DATA, "evidence")
    form, dense = choose_form(fit.problem, "collapsed")._replace(algebra=algebra), Dense(fit)
    data, model = model_data(fit.problem, find_guide(fit.problem), form), MODELS["collapsed"](form)
    pm.set_data(vars(data), model=model)
    logs = model.replace_rvs_by_values([model["log_alpha"], model["log_beta"]])
    to_logs = model.compile_fn(logs, inputs=model.value_vars, mode="FAST_COMPILE")

    def expected(point):
        sds = np.exp(-np.append(*to_logs({"log_alpha_raw": point[:2], "log_beta_raw": point[2]})) / 2)
        hyperpriors = stats.halfcauchy(scale=dense.default_scales()).logpdf(sds) + np.log(sds)
        return dense.log_evidence(sds[:2] ** -2, sds[2] ** -2)[0] + hyperpriors.sum()

    points = 2 * np.random.default_rng(0).normal(size=(3, 3))
    values, gradients = bind_log_density(form, data)(points)
    assert np.ptp(values - [expected(point) for point in points]) == approx(0, abs=1e-8)
    assert gradients[0] == approx(optimize.approx_fprime(points[0], expected, 1e-6), abs=1e-4)


@pytest.mark.parametrize("weighting", ["weights", "se"])
@pytest.mark.parametrize("noise", ["gaussian", "student-t"])
def test_the_plain_model_has_the_dense_density(noise, weighting):
    model, data, rng = bc.Model(formula=MODEL.formula, noise=noise), dataset(1, weighting), np.random.default_rng(0)
    built, fit = bc.pymc_model(model, data), bc.fit(MODEL, data, "evidence")
    offsets, w, log_alpha = rng.normal(size=2), rng.normal(size=9), rng.normal(size=2)
    log_beta, nu = 0.0 if weighting == "se" else 0.3, 3.0 if noise == "student-t" else None
    values = {"w": w, "weight_sd_log__": -log_alpha / 2, "noise_sd_log__": -log_beta / 2, "nu_log__": np.log(3.0)}
    values |= {"intercept_offset": offsets[0], "b_offset": offsets[1:]}
    found = built.compile_logp(mode="FAST_COMPILE")(
        {variable.name: values[variable.name] for variable in built.value_vars}
    )
    expected = plain_log_density(Dense(fit), fit.problem.spectrum.flat.target + offsets, w, log_alpha, log_beta, nu)
    assert found == approx(expected + (2 if weighting == "se" else 3) * np.log(2))  # ln sd is half of −ln precision


def test_the_student_t_variational_model_has_the_dense_density():
    problem = prepare(bc.Model(formula=MODEL.formula, noise="student-t"), DATA)
    form, guide, dense = (
        choose_form(problem, "variational"),
        find_guide(problem),
        Dense(bc.fit(MODEL, DATA, "evidence")),
    )
    data = model_data(problem, guide, form)
    layout, gaps = find_layout(form, data), []
    points = np.random.default_rng(0).normal(size=(3, layout.size))
    draws = joint_draws(guide, layout, points[None], points[None, :, layout.w])
    for index, value in enumerate(bind_log_density(form, data)(points)[0]):
        logs = draws.precisions.log_alpha[0, index], draws.precisions.log_beta[0, index]
        gaps.append(
            value - plain_log_density(dense, draws.flat[0, index], draws.weights[0, index], *logs, draws.dof[0, index])
        )
    assert gaps == approx([-np.log(dense.weights).sum() / 2] * 3)


def assert_same_means(ours, theirs):
    for name in ours.data_vars:
        error = np.hypot(az.mcse(ours[[name]])[name], az.mcse(theirs[[name]])[name].values)
        gap = ours[name].mean(("chain", "draw")) - theirs[name].mean(("chain", "draw")).values
        assert (np.abs(gap) < MONTE_CARLO_ERRORS * error).all(), name


def test_our_compiled_model_agrees_with_nutpies_own_on_the_plain_one():
    frame, t = table(1, 60)
    data = bc.Dataset(frame, t + 4 * frame.v + frame.z / 3 + 5 * (frame.g > "g2"))  # strong groups, so no funnel
    theirs = nutpie.sample(nutpie.compile_pymc_model(bc.pymc_model(MODEL, data)), chains=4, seed=0, progress_bar=False)
    ours = bc.fit(MODEL, data, "nuts").to_arviz().posterior.dataset
    assert_same_means(ours[["w", "intercept", "b", "weight_sd", "noise_sd"]], theirs.posterior.dataset)


@pytest.mark.parametrize("joint", [False, True])
def test_nuts_agrees_with_exact(joint):
    exact, nuts = bc.fit(MODEL, DATA), bc.fit(MODEL, DATA, "nuts", joint=joint)
    assert nuts.converged
    assert Reference(exact, DATA).monte_carlo_errors(nuts) < MONTE_CARLO_ERRORS
    assert_same_means(nuts.to_arviz().posterior.dataset[["w", "intercept", "b"]], exact.to_arviz().posterior.dataset)


@pytest.mark.parametrize("weighting", ["weights", "se"])
def test_advis_bound_is_the_mean_of_the_plain_density_over_its_draws(weighting):
    data = dataset(1, weighting)
    fit = bc.fit(MODEL, data, "advi")
    dense, draws, precisions = Dense(fit), fit.draws(thin=4), fit.posterior.precisions
    logs = draws.precisions.log_alpha.reshape(1000, 2), draws.precisions.log_beta.ravel()
    values = [
        plain_log_density(dense, *parts)
        for parts in zip(draws.flat.reshape(1000, 2), draws.weights.reshape(1000, 9), *logs, strict=True)
    ]
    sds = np.array([*fit.weights.sd, *precisions.alpha_sd, *([] if dense.known else [precisions.beta_sd])])
    flat_entropy = stats.multivariate_normal(cov=np.linalg.inv(dense.flat.T * dense.weights @ dense.flat)).entropy()
    entropy = stats.norm(scale=sds).entropy().sum() + flat_entropy - precisions.beta_mean
    assert fit.converged
    assert fit.log_evidence == approx(np.mean(values) + entropy, abs=4 * stats.sem(values))
    assert fit.log_evidence < bc.fit(MODEL, data).log_evidence


def test_student_t_advis_bound_lies_just_below_the_evidence_of_gaussian_data():
    data = dataset(1, "weights", rows=300)
    model = bc.Model(formula="t ~ x + z + ridge(u) + ridge(v)")
    gaussian = bc.fit(model, data, "advi").log_evidence
    robust = bc.fit(bc.Model(formula=model.formula, noise="student-t"), data, "advi")
    assert robust.converged
    assert robust.log_evidence == approx(gaussian, abs=8)


@pytest.mark.parametrize(
    "held",
    [
        {"ratio": 3.0},
        {"beta": 0.2},
        {"alpha": 2.0},
        {"alpha": {"g": 0.1}},
        {"ratio": "g=4"},
        {"alpha": "g=1", "beta": 2.0},
    ],
    ids=str,
)
def test_fixed_holds_what_it_is_given_and_maximises_the_rest(held):
    fit = bc.fit(MODEL, DATA, "fixed", **held)
    dense, options = Dense(fit), fit.fitter.options

    def precisions(free):
        beta, alpha = options.beta or free[-1] ** -2, np.maximum(free[:-1] ** 2, 1e-200) ** -1
        for index, name in enumerate(fit.groups):
            for given, factor in ((options.alpha, 1), (options.ratio, beta)):
                if value := given.get(name) if isinstance(given, dict) else given:
                    alpha[index] = value * factor
        return alpha, beta

    best = optimize.minimize(lambda free: -dense.log_evidence(*precisions(free))[0], np.ones(3))
    alpha, beta = precisions(best.x)
    assert fit.log_evidence == approx(-best.fun, abs=1e-6)
    assert [group.sd.median for group in fit.groups.values()] == approx(alpha**-0.5, abs=1e-3)
    assert fit.beta.median == approx(beta, rel=1e-4)


@pytest.mark.parametrize(
    ("held", "message"),
    [({"alpha": {"h": 1}}, "Unknown group 'h'"), ({"alpha": 1, "ratio": 1}, "not both"), ({"ratio": "g:1"}, "GROUP=X")],
)
def test_what_cannot_be_held_is_refused(held, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(MODEL, DATA, "fixed", **held)


def test_arviz_has_a_group_coordinate_only_with_several():
    several, one = (
        bc.fit(bc.Model(formula=formula), DATA).to_arviz().posterior for formula in (FORMULAS[0], FORMULAS[-1])
    )
    assert several.alpha.dims == ("chain", "draw", "group")
    assert several["group"].values.tolist() == ["g", "h"]
    assert one.alpha.dims == ("chain", "draw")


def test_whole_clusters_are_held_out_and_their_rows_share_one_error():
    data = dataset(1)
    data.clusters = data.inputs.text["g"]
    score = bc.compare(bc.Model(formula=FORMULAS[-1]), data, "evidence", folds=6).scores["evidence"]["kfold"]
    totals = []
    for level in np.unique(data.clusters):
        held_out, others = (
            data.take(np.flatnonzero(rows)) for rows in (data.clusters == level, data.clusters != level)
        )
        totals.append(
            bc.fit(bc.Model(formula=FORMULAS[-1]), others, "evidence").predict(held_out).log_density(held_out.t).sum()
        )
    assert (score.elpd, score.se) == approx((sum(totals), 6 * stats.sem(totals)))


def slopes_for(subjects):
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=3 * subjects), "g": np.arange(3 * subjects) % subjects}
    return bc.Model(formula="t ~ x + (x || g)"), bc.Dataset(columns, rng.normal(size=3 * subjects))


def test_a_long_run_is_announced_with_the_options_that_shorten_it():
    assert plan_comparison(*slopes_for(18), None, {}, None, None).warnings == ()
    (warning,) = plan_comparison(*slopes_for(200), None, {}, None, None).warnings
    assert re.fullmatch(r"nuts may take about \d+ minutes.*--folds 0.*--methods evidence,exact,advi .*", warning)


def test_a_method_that_would_take_hours_is_refused_at_once():
    with pytest.raises(bc.InputError, match=r"'nuts' would take hours.*evidence, exact and advi"):
        bc.fit(*slopes_for(500), "nuts")
