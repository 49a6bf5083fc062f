"""The model in PyMC: plainly, row by row, and in the forms that NUTS and ADVI run on.

Those forms take every number and size from `pm.Data`, so one compiled model serves any dataset.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph

from bayescompare.methods.forms import SCALARS, Form, ModelData
from bayescompare.model.priors import DOF_RATE, DOF_SHAPE, Prior
from bayescompare.model.problem import Problem

type Tensor = Any


def plain_model(problem: Problem) -> pm.Model:
    design, data = problem.design, problem.data
    with pm.Model(coords={"weight": design.names, "row": data.lines}) as model:
        basis = pm.Data("basis", design.matrix(data.inputs), dims=("row", "weight"))
        alpha = _precision("alpha", "weight_sd", problem.priors.alpha)
        beta = _precision("beta", "noise_sd", problem.priors.beta)
        pm.Deterministic("ratio", alpha / beta)
        mean = basis @ pm.Normal("w", 0, alpha**-0.5, dims="weight")
        if problem.spectrum.centred:
            # An offset, because PyMC cannot transform a model that has an `initval`.
            mean += pm.Deterministic("intercept", problem.spectrum.target_mean + pm.Flat("intercept_offset"))
        if problem.model.gaussian:
            pm.Normal("t", mean, beta**-0.5, observed=data.t, dims="row")
        else:
            nu = pm.Gamma("nu", DOF_SHAPE, DOF_RATE)
            pm.StudentT("t", nu=nu, mu=mean, sigma=beta**-0.5, observed=data.t, dims="row")
    return model


def collapsed_model(form: Form) -> pm.Model:
    """(α, β) alone, with w integrated out."""
    with pm.Model() as model:
        given = _declare_data()
        _, log_beta, misfit, odds = _reparameterised_precisions(form, given)
        log_likelihood = given["count"] * log_beta - pt.log1p(odds).sum() - pt.exp(log_beta) * misfit
        pm.Potential("evidence", log_likelihood / 2)
    return model


def joint_model(form: Form) -> pm.Model:
    """(Vᵀw, α, β), row by row. Measuring Vᵀw from its likely value given α and β removes the funnel."""
    with pm.Model() as model:
        given = _declare_data()
        raw = pm.Flat("w_raw", shape=given["singular"].shape)
        log_alpha, log_beta, _, odds = _reparameterised_precisions(form, given)
        spread = pt.exp(-log_alpha / 2) / pt.sqrt(1 + given["information"] * odds)
        w = pm.Deterministic("w", odds / (1 + odds) * given["projection"] / given["singular"] + spread * raw)
        pm.Potential("w_prior", (pm.logp(pm.Normal.dist(0, pt.exp(-log_alpha / 2)), w) + pt.log(spread)).sum())
        log_dof = None if form.gaussian else pm.Deterministic("log_dof", given["dof_centre"] + pm.Flat("dof_raw") / 4)
        mean = given["matrix"] @ w
        if form.has_level:
            level_spread = pt.exp(-log_beta / 2) * pt.sqrt(given["intercept_variance"] / given["information"])
            mean += pm.Deterministic("level", level_spread * pm.Flat("level_raw"))
            pm.Potential("level_jacobian", pt.log(level_spread))
        _observe_rows(given["t"], mean, log_beta, log_dof)
    return model


def variational_model(form: Form) -> pm.Model:
    """(w, ln α, ln β) as they are, since any rotation would change the mean-field family."""
    with pm.Model() as model:
        given = _declare_data()
        log_alpha, log_beta = pm.Flat("log_alpha"), pm.Flat("log_beta")
        _hyperpriors(form, given, log_alpha, log_beta)
        w = pm.Normal("w", 0, pt.exp(-log_alpha / 2), shape=(given["matrix"].shape[1],))
        if form.gaussian:
            error = given["projection"] - given["singular"] * (given["matrix"] @ w)
            error_ss = given["residual_ss"] + (error**2).sum()
            log_likelihood = given["count"] * (log_beta - math.log(2 * math.pi)) - pt.exp(log_beta) * error_ss
            pm.Potential("likelihood", log_likelihood / 2)
        else:
            log_dof = pm.Flat("log_dof")
            mean = given["matrix"] @ w + (pm.Flat("level") if form.has_level else 0)
            _observe_rows(given["t"], mean, log_beta, log_dof)
    return model


MODELS = {"collapsed": collapsed_model, "joint": joint_model, "variational": variational_model}
COMPILE_FLAGS = {
    "floatX": "float64",  # whatever the user has set for other models
    "warn_float64": "ignore",
    "numba__fastmath": False,  # reordered arithmetic differs between fresh and cached code, so one seed's draws would
    "numba__cache": False,  # the whole model is cached, so PyTensor's cache of its parts is only more to go wrong
}


@pytensor.config.change_flags(**COMPILE_FLAGS)
def compile_form(form: Form) -> Any:
    """From a flat point and the data to the model's log density, its gradient, and w followed by `form.scalars`."""
    model, point = MODELS[form.kind](form), pt.dvector("point")
    variables = sorted(model.value_vars, key=lambda variable: -variable.ndim)
    count = len(form.scalars)
    parts = [point[:-count]] * (len(variables) - count) + [point[index - count] for index in range(count)]
    inputs = {model[name]: model[name].type(name) for name in ModelData._fields}
    named = model.replace_rvs_by_values([model[name] for name in ("w", *form.scalars) if name in model.named_vars])
    rewrites = "canonicalize", "stabilize", "local_remove_check_parameter"
    log_density = rewrite_graph(model.logp(), include=rewrites)
    outputs = [
        log_density,
        *(pt.concatenate([x.ravel() for x in xs]) for xs in (pt.grad(log_density, variables), named)),
    ]
    outputs = graph_replace(outputs, dict(zip(variables, parts, strict=True)) | inputs, strict=False)
    return pytensor.function([point, *inputs.values()], outputs, mode="NUMBA", on_unused_input="ignore")


def _declare_data() -> dict[str, Tensor]:
    given = {name: pm.Data(name, np.ones((2, 2) if name == "matrix" else len(SCALARS))) for name in ModelData._fields}
    return given | {name: given["scalars"][index] for index, name in enumerate(SCALARS)}


def _distribution(family: str, offset: Tensor, shape: Tensor) -> tuple[Any, tuple[Tensor, ...]]:
    """A hyperprior's PyMC class and parameters. The gamma is on the precision, the others on the sd."""
    return {
        "half-cauchy": (pm.HalfCauchy, (pt.exp(offset / 2),)),
        "half-normal": (pm.HalfNormal, (pt.exp(offset / 2),)),
        "log-normal": (pm.LogNormal, (offset / 2, shape / 2)),
        "gamma": (pm.Gamma, (shape, pt.exp(offset))),
    }[family]


def _precision(name: str, sd_name: str, prior: Prior) -> Tensor:
    distribution, parameters = _distribution(prior.family, np.float64(prior.offset), np.float64(prior.shape))
    if distribution is pm.Gamma:
        return distribution(name, *parameters)
    return pm.Deterministic(name, distribution(sd_name, *parameters) ** -2)


def _hyperpriors(form: Form, given: Mapping[str, Tensor], log_alpha: Tensor, log_beta: Tensor) -> None:
    for name, family, log_precision in zip(("alpha", "beta"), form.families, (log_alpha, log_beta), strict=True):
        distribution, parameters = _distribution(family, np.float64(0), given[f"{name}_shape"])
        power = 1.0 if distribution is pm.Gamma else -0.5
        log_value = power * (log_precision + given[f"{name}_offset"])
        log_density = pm.logp(distribution.dist(*parameters), pt.exp(log_value))
        pm.Potential(f"{name}_prior", log_density + log_value + math.log(abs(power)))


def _reparameterised_precisions(form: Form, given: Mapping[str, Tensor]) -> tuple[Tensor, ...]:
    """ln α, ln β, Q and s²/λ. Sampling ln λ and ln(βQ) straightens the ridge on which (ln α, ln β) diverge."""
    log_ratio = given["ratio_centre"] + given["ratio_spread"] * pm.Flat("ratio_raw")
    odds = given["singular"] ** 2 * pt.exp(-log_ratio)
    misfit = given["residual_ss"] + (given["projection"] ** 2 / (1 + odds)).sum()
    log_beta = given["beta_centre"] - pt.log(misfit) + given["beta_spread"] * pm.Flat("beta_raw")
    log_alpha = pm.Deterministic("log_alpha", log_ratio + log_beta)
    pm.Deterministic("log_beta", log_beta)
    _hyperpriors(form, given, log_alpha, log_beta)
    return log_alpha, log_beta, misfit, odds


def _observe_rows(target: Tensor, mean: Tensor, log_beta: Tensor, log_dof: Tensor | None) -> None:
    scale = pt.exp(-log_beta / 2)
    if log_dof is None:
        noise = pm.Normal.dist(0, scale)
    else:
        pm.Potential("dof_prior", pm.logp(pm.Gamma.dist(DOF_SHAPE, DOF_RATE), pt.exp(log_dof)) + log_dof)
        noise = pm.StudentT.dist(nu=pt.exp(log_dof), mu=0, sigma=scale)
    pm.Potential("likelihood", pm.logp(noise, target - mean).sum())
