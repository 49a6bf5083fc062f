"""The PyMC models against NumPy, and NUTS and ADVI against PyMC's own algorithms."""

import signal
import threading

import arviz as az
import numpy as np
import pymc as pm
import pytest
from pytest import approx
from reference import case
from scipy import stats
from sklearn.datasets import load_diabetes

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.algebra.ridge import log_posterior
from bayescompare.methods.compiling import kernels
from bayescompare.methods.forms import choose_form, model_data
from bayescompare.methods.guide import find_guide
from bayescompare.methods.nuts import diagnose, find_faults
from bayescompare.methods.pymc_models import MODELS
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Reference

DATA = bc.simulate_linear(rows=15, features=3).data
PRIORS = [{}, {"alpha_prior": "gamma:2,3", "beta_prior": "half-normal:2"}, {"prior": "log-normal:0.5,1.5"}]


def evaluate(model, point, outputs=()):
    graphs = [model.logp(), *model.replace_rvs_by_values([model[name] for name in outputs])]
    return model.compile_fn(graphs, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore")(point)


def with_data(problem, kind):
    form = choose_form(problem, kind)
    model = MODELS[kind](form)
    pm.set_data(vars(model_data(problem, find_guide(problem), form)), model=model)
    return model


@pytest.mark.parametrize("priors", PRIORS)
def test_the_collapsed_model_is_the_posterior_that_exact_integrates(priors):
    problem = prepare(bc.Model(**priors), DATA)
    model, gaps = with_data(problem, "collapsed"), []
    for ratio_raw, beta_raw in ((0.0, 0.0), (2.0, -1.0), (-3.0, 1.5)):
        point = {"log_alpha_raw": ratio_raw, "log_beta_raw": beta_raw}
        value, log_alpha, log_beta = evaluate(model, point, ["log_alpha", "log_beta"])
        log_ratios = np.full((1, 1), log_alpha - log_beta)
        gaps.append(
            value
            - log_posterior(14, *problem.solver.terms(log_ratios), problem.priors, log_ratios, log_beta[None]).item()
        )
    assert np.ptp(gaps) == approx(0, abs=1e-9)


@pytest.mark.parametrize("priors", PRIORS)
@pytest.mark.parametrize("noise", ["gaussian", "student-t"])
def test_the_plain_and_variational_models_match_scipy(priors, noise):
    model, w, log_alpha, log_beta, nu = bc.Model(intercept="none", noise=noise, **priors), [0.3, -1, 2], 0.4, -0.7, 3.0
    problem = prepare(model, DATA)
    mean, scale = problem.design.matrix(DATA.inputs) @ w, np.exp(-log_beta / 2)
    expected = problem.priors.alpha.log_density(log_alpha) + problem.priors.beta.log_density(log_beta)
    expected += stats.norm(0, np.exp(-log_alpha / 2)).logpdf(w).sum()
    expected += (stats.norm(mean, scale) if noise == "gaussian" else stats.t(nu, mean, scale)).logpdf(DATA.t).sum()
    expected += 0 if noise == "gaussian" else stats.gamma(2, scale=10).logpdf(nu) + np.log(nu)

    values = {
        "w": np.array(w),
        "level": np.empty(0),
        "log_alpha": log_alpha,
        "log_beta": log_beta,
        "alpha_log__": log_alpha,
    }
    values |= {"weight_sd_log__": -log_alpha / 2, "noise_sd_log__": -log_beta / 2}
    values |= dict.fromkeys(("log_dof", "nu_log__"), np.log(nu))
    for built in (bc.pymc_model(model, DATA), with_data(problem, "variational")):
        point = {variable.name: values[variable.name] for variable in built.value_vars}
        jacobian = sum("_sd_" in name for name in point) * np.log(2)  # ln sd is half of −ln precision
        assert evaluate(built, point)[0] - jacobian == approx(expected)


def test_the_plain_model_works_with_pymcs_own_tools():
    fit = bc.fit(bc.Model(), DATA)
    tree = fit.to_arviz(log_likelihood=True, thin=100)
    posterior = tree.posterior.dataset
    extra = {"intercept_offset": posterior.intercept - DATA.t.mean()}
    tree["posterior"] = posterior.assign(**extra, weight_sd=posterior.alpha**-0.5, noise_sd=posterior.beta**-0.5)
    found = pm.compute_log_likelihood(
        tree, model=bc.pymc_model(bc.Model(), DATA), extend_inferencedata=False, progressbar=False
    )
    assert found.t.values == approx(tree.log_likelihood.t.values)


def test_new_shapes_cost_no_new_compile():
    def fit_all(rows, features):
        data = bc.simulate_linear(rows=rows, features=features).data
        for method, noise in (("nuts", "gaussian"), ("advi", "gaussian"), ("nuts", "student-t")):
            options = {"retries": 0} if method == "nuts" else {}
            assert len(bc.fit(bc.Model(noise=noise), data, method, **options).weights) == features
        return kernels.nutpie_callbacks.cache_info().misses, kernels.at_each_point.cache_info().misses

    assert fit_all(20, 2) == fit_all(35, 1) == fit_all(8, 12)


@pytest.mark.parametrize("name", ["outliers", "wide", "dyestuff"])
def test_joint_sampling_agrees_with_exact(name):
    exact, joint = bc.fit(bc.Model(), case(name)), bc.fit(bc.Model(), case(name), "nuts", joint=True)
    assert Reference(exact, exact.data).monte_carlo_errors(joint) < MONTE_CARLO_ERRORS
    posterior = joint.to_arviz().posterior.dataset
    errors = az.mcse(posterior[["w", "intercept"]])
    assert (np.abs(joint.weights.mean - exact.weights.mean) < 4 * errors.w.values).all()
    assert joint.intercept.mean == approx(exact.intercept.mean, abs=4 * errors.intercept.item())


@pytest.mark.parametrize("draws", [1000, 51])
def test_nuts_reports_arviz_diagnostics(draws):
    fit = bc.fit(bc.Model(), bc.outliers(), "nuts", draws=draws, retries=0)
    logs = fit.to_arviz().posterior.dataset[["log_alpha", "log_beta", "log_ratio"]]
    assert fit.diagnostics["r_hat"] == approx(az.rhat(logs).to_dataarray().max())
    assert fit.diagnostics["ess_bulk"] == approx(az.ess(logs).to_dataarray().min())


def test_chains_that_differ_only_in_spread_or_hold_nan_are_faulted():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(4, 1000, 2))
    statistics = {"diverging": np.zeros((4, 1000)), "energy": rng.normal(size=(4, 1000))}
    assert not find_faults(diagnose(draws, statistics))
    draws[0, :, 1] *= 3
    assert diagnose(draws, statistics)["r_hat"] == approx(az.rhat(draws[..., 1]))
    assert diagnose(draws, statistics)["r_hat"] > 1.05
    draws[0, 0, 1] = np.nan
    assert "R-hat nan" in find_faults(diagnose(draws, statistics))


def test_nuts_retries_before_giving_up():
    short = bc.fit(bc.Model(), bc.outliers(), "nuts", draws=80, retries=0)
    assert not short.converged
    assert "ESS" in short.notes[0]
    retried = bc.fit(bc.Model(), bc.outliers(), "nuts", draws=80)
    assert retried.converged
    assert retried.diagnostics["attempts"] > 1


@pytest.mark.parametrize(("name", "mean", "sd"), [("outliers", 0.2885, 1.3102), ("collinear", 6.8668, 0.3655)])
def test_advi_gets_there_from_a_cold_start(name, mean, sd):
    fit = bc.fit(bc.Model(), case(name), "advi", advi_start="mode")
    assert fit.converged
    assert not fit.diagnostics["jumped_to_optimum"]
    assert (fit.diagnostics["log_ratio_mean"], fit.diagnostics["log_ratio_sd"]) == approx((mean, sd), abs=0.1 * sd)


def test_advi_stopped_early_is_not_converged():
    fit = bc.fit(bc.Model(), case("collinear"), "advi", advi_start="mode", advi_steps=5)
    assert not fit.converged
    assert len(fit.path["elbo"]) == 5


def test_pymcs_own_advi_finds_the_same_optimum():
    model = bc.Model(intercept="none")
    ours, iterates = bc.fit(model, DATA, "advi"), []
    with bc.pymc_model(model, DATA):
        advi = pm.ADVI(random_seed=0)
        approximation = advi.approx

        def record(*_):
            mean, rho = (parameter.get_value() for parameter in approximation.params)
            iterates.append([mean, np.logaddexp(0, rho)])

        advi.fit(40_000, obj_optimizer=pm.adam(learning_rate=0.003), callbacks=[record], progressbar=False)
    mean, sd = np.mean(iterates[10_000:], axis=0)
    place = {name: entry[1] for name, entry in approximation.ordering.items()}
    assert mean[place["w"]] == approx(ours.weights.mean, abs=0.1 * ours.weights.sd.min())
    assert sd[place["w"]] == approx(ours.weights.sd, rel=0.1)
    for quantity, name in (("alpha", "weight_sd_log__"), ("beta", "noise_sd_log__")):
        expected = ours.posterior.precisions.moments(quantity)
        assert (-2 * mean[place[name]].item(), 2 * sd[place[name]].item()) == approx(expected, abs=0.1 * expected[1])
    assert ours.log_evidence == approx(-advi.hist[10_000:].mean(), abs=0.05 + 4 * stats.sem(advi.hist[10_000:]))
    assert ours.path["elbo"][-50:].mean() == approx(ours.log_evidence, abs=0.2)


def test_advi_converges_on_a_real_table_at_degree_twelve():
    data = bc.Dataset(*load_diabetes(return_X_y=True, scaled=False))
    assert bc.fit(bc.Model("poly_12", "penalized"), data, "advi").converged


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_stops_nuts_instead_of_shortening_its_chains():
    bc.fit(bc.Model(), DATA, "nuts")
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        bc.fit(bc.Model(), DATA, "nuts", draws=1_000_000)
