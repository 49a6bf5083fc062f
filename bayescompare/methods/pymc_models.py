"""The model in PyMC: plainly, row by row, and in the forms that NUTS and ADVI run on.

Those forms take every number as `pm.Data`, so one compiled model serves any dataset.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.arrays import Array
from bayescompare.methods.guide import Guide
from bayescompare.model.priors import DOF_RATE, DOF_SHAPE, Prior
from bayescompare.model.problem import Problem

type Tensor = Any
type Families = tuple[str, str]
"""Of the hyperpriors on α and β."""

SCALARS = (
    *("alpha_offset", "alpha_shape", "beta_offset", "beta_shape"),
    *("count", "residual_ss", "intercept_variance", "target_mean", "information"),
    *("ratio_centre", "ratio_spread", "beta_centre", "beta_spread", "dof_centre"),
)
"""Passed as one vector, since each `pm.Data` adds to the time of compiling."""
ARRAY_DIMENSIONS = {"scalars": 1, "singular": 1, "projection": 1, "directions": 2, "rotated": 2, "basis": 2, "t": 1}


def plain_model(problem: Problem) -> pm.Model:
    design, data = problem.design, problem.data
    with pm.Model(coords={"weight": design.names, "row": data.lines}) as model:
        basis = pm.Data("basis", design.matrix(data.inputs), dims=("row", "weight"))
        alpha = _precision("alpha", "weight_sd", problem.priors.alpha)
        beta = _precision("beta", "noise_sd", problem.priors.beta)
        pm.Deterministic("ratio", alpha / beta)
        mean = basis @ pm.Normal("w", 0, alpha**-0.5, dims="weight")
        if problem.spectrum.centred:
            mean += pm.Flat("intercept", initval=problem.spectrum.target_mean)
        if problem.model.gaussian:
            pm.Normal("t", mean, beta**-0.5, observed=data.t, dims="row")
        else:
            nu = pm.Gamma("nu", DOF_SHAPE, DOF_RATE)
            pm.StudentT("t", nu=nu, mu=mean, sigma=beta**-0.5, observed=data.t, dims="row")
    return model


def collapsed_model(families: Families) -> pm.Model:
    """(α, β) alone, with w integrated out."""
    with pm.Model(check_bounds=False) as model:
        given = _declare("singular", "projection")
        _, log_beta, misfit, odds = _reparameterised_precisions(families, given)
        log_likelihood = given["count"] * log_beta - pt.log1p(odds).sum() - pt.exp(log_beta) * misfit
        pm.Potential("evidence", log_likelihood / 2)
    return model


def joint_model(families: Families, rank: int, free_intercept: bool, gaussian: bool) -> pm.Model:
    """(Vᵀw, α, β), row by row. Measuring Vᵀw from its likely value given α and β removes the funnel."""
    with pm.Model(check_bounds=False) as model:
        given = _declare("singular", "projection", "rotated", "t")
        log_alpha, log_beta, _, odds = _reparameterised_precisions(families, given)
        spread = pt.exp(-log_alpha / 2) / pt.sqrt(1 + given["information"] * odds)
        centre = odds / (1 + odds) * given["projection"] / given["singular"]
        along = pm.Deterministic("along", centre + spread * pm.Flat("along_raw", shape=rank))
        pm.Potential("weights", (pm.logp(pm.Normal.dist(0, pt.exp(-log_alpha / 2)), along) + pt.log(spread)).sum())
        mean = (given["rotated"] * along).sum(axis=1)
        if free_intercept:
            level_spread = pt.exp(-log_beta / 2) * pt.sqrt(given["intercept_variance"] / given["information"])
            mean += pm.Deterministic("level", level_spread * pm.Flat("level_raw"))
            pm.Potential("level_jacobian", pt.log(level_spread))
        log_dof = None if gaussian else pm.Deterministic("log_dof", given["dof_centre"] + pm.Flat("dof_raw") / 4)
        _observe_rows(given["t"], mean, log_beta, log_dof)
    return model


def variational_model(families: Families, free_intercept: bool, gaussian: bool) -> pm.Model:
    """(w, ln α, ln β) as they are, since any rotation would change the mean-field family."""
    with pm.Model(check_bounds=False) as model:
        given = _declare("singular", "projection", "directions") if gaussian else _declare("basis", "t")
        log_alpha, log_beta = pm.Flat("log_alpha"), pm.Flat("log_beta")
        _hyperpriors(families, given, log_alpha, log_beta)
        width = given["directions"].shape[0] if gaussian else given["basis"].shape[1]
        w = pm.Normal("w", 0, pt.exp(-log_alpha / 2), shape=(width,))
        if gaussian:
            error = given["projection"] - given["singular"] * (w @ given["directions"])
            error_ss = given["residual_ss"] + (error**2).sum()
            log_likelihood = given["count"] * (log_beta - math.log(2 * math.pi)) - pt.exp(log_beta) * error_ss
            pm.Potential("likelihood", log_likelihood / 2)
        else:
            log_dof = pm.Flat("log_dof")
            mean = w @ given["basis"].T + (pm.Flat("level") if free_intercept else 0)
            _observe_rows(given["t"], mean, log_beta, log_dof)
    return model


def model_data(problem: Problem, guide: Guide, names: list[str]) -> dict[str, Array]:
    """The values of a model's `pm.Data`. Rows are measured from the guide's means, and so is the `level`."""
    spectrum, mode, priors = guide.spectrum, guide.mode, problem.priors
    misfit = spectrum.terms(np.array(mode.log_ratio))[0].item()
    scalars = {
        "alpha_offset": priors.alpha.offset,
        "alpha_shape": priors.alpha.shape,
        "beta_offset": priors.beta.offset,
        "beta_shape": priors.beta.shape,
        "information": guide.information,
        "ratio_centre": mode.log_ratio,
        "ratio_spread": mode.log_ratio_sd,
        "beta_centre": mode.log_beta + math.log(misfit),
        "beta_spread": mode.log_beta_sd,
        "dof_centre": math.log(min(guide.dof, 1e6)),
    }
    values = {"scalars": np.array([scalars[name] if name in scalars else getattr(spectrum, name) for name in SCALARS])}
    if "t" in names:
        basis = problem.design.matrix(problem.data.inputs) - spectrum.column_means
        values |= {"basis": basis, "rotated": basis @ spectrum.directions, "t": problem.data.t - spectrum.target_mean}
    return {name: np.ascontiguousarray(values[name] if name in values else getattr(spectrum, name)) for name in names}


def _declare(*arrays: str) -> dict[str, Tensor]:
    given = {name: pm.Data(name, np.ones((2,) * ARRAY_DIMENSIONS[name])) for name in arrays}
    scalars = pm.Data("scalars", np.ones(len(SCALARS)))
    return given | {name: scalars[index] for index, name in enumerate(SCALARS)}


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


def _hyperpriors(families: Families, given: Mapping[str, Tensor], log_alpha: Tensor, log_beta: Tensor) -> None:
    for name, family, log_precision in zip(("alpha", "beta"), families, (log_alpha, log_beta), strict=True):
        distribution, parameters = _distribution(family, np.float64(0), given[f"{name}_shape"])
        power = 1.0 if distribution is pm.Gamma else -0.5
        log_value = power * (log_precision + given[f"{name}_offset"])
        log_density = pm.logp(distribution.dist(*parameters), pt.exp(log_value))
        pm.Potential(f"{name}_prior", log_density + log_value + math.log(abs(power)))


def _reparameterised_precisions(families: Families, given: Mapping[str, Tensor]) -> tuple[Tensor, ...]:
    """ln α, ln β, Q and s²/λ. Sampling ln λ and ln(βQ) straightens the ridge on which (ln α, ln β) diverge."""
    log_ratio = given["ratio_centre"] + given["ratio_spread"] * pm.Flat("ratio_raw")
    odds = given["singular"] ** 2 * pt.exp(-log_ratio)
    misfit = given["residual_ss"] + (given["projection"] ** 2 / (1 + odds)).sum()
    log_beta = given["beta_centre"] - pt.log(misfit) + given["beta_spread"] * pm.Flat("beta_raw")
    log_alpha = pm.Deterministic("log_alpha", log_ratio + pm.Deterministic("log_beta", log_beta))
    _hyperpriors(families, given, log_alpha, log_beta)
    return log_alpha, log_beta, misfit, odds


def _observe_rows(target: Tensor, mean: Tensor, log_beta: Tensor, log_dof: Tensor | None) -> None:
    scale = pt.exp(-log_beta / 2)
    if log_dof is None:
        noise = pm.Normal.dist(0, scale)
    else:
        pm.Potential("dof_prior", pm.logp(pm.Gamma.dist(DOF_SHAPE, DOF_RATE), pt.exp(log_dof)) + log_dof)
        noise = pm.StudentT.dist(nu=pt.exp(log_dof), mu=0, sigma=scale)
    pm.Potential("likelihood", pm.logp(noise, target - mean).sum())
