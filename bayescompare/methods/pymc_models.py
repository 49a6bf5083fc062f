"""The model in PyMC: plainly, row by row, and in the three forms that NUTS and ADVI run on.

Those forms take every number and size from `pm.Data`, by the names in `ModelData`, so one compiled model serves any
dataset. A parameter that is sampled on another scale has a free variable of its name with "_raw" added.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.algebra.problem import Problem
from bayescompare.methods.compiling.row_sums import sum_of_log_tails, sum_of_squares
from bayescompare.methods.forms import BY_GROUP, MATRICES, SCALARS, VECTORS, Form
from bayescompare.methods.pymc_evidence import EVIDENCE_TERMS, weights_given_ratios, with_slopes
from bayescompare.model.noise import DOF_RATE, DOF_SHAPE
from bayescompare.model.priors import Prior

type Tensor = Any
type Given = SimpleNamespace


def plain_model(problem: Problem) -> pm.Model:
    design, data, priors = problem.design, problem.data, problem.priors
    with pm.Model(coords={"weight": design.names, "row": data.lines}) as model:
        basis = pm.Data("basis", design.matrix(data.inputs), dims=("row", "weight"))
        if len(design.groups) > 1:
            model.add_coord("group", list(design.groups))
            alpha = _precision("alpha", "weight_sd", priors.alpha, dims="group")
            weight_sd = alpha[design.group_of_column] ** -0.5
        else:
            alpha = _precision("alpha", "weight_sd", priors.alpha)
            weight_sd = alpha**-0.5
        beta = 1.0 if priors.beta is None else _precision("beta", "noise_sd", priors.beta)
        pm.Deterministic("ratio", alpha / beta)
        mean = basis @ pm.Normal("w", 0, weight_sd, dims="weight") + _flat_part(model, problem)
        scale = (beta if data.inputs.weights is None else beta * data.inputs.weights) ** -0.5
        if problem.noise.has_dof:
            nu = pm.Gamma("nu", DOF_SHAPE, DOF_RATE)
            pm.StudentT("t", nu=nu, mu=mean, sigma=scale, observed=data.t, dims="row")
        else:
            pm.Normal("t", mean, scale, observed=data.t, dims="row")
    return model


def collapsed_model(form: Form) -> pm.Model:
    """(α, β) alone, with w and the flat coefficients integrated out."""
    with pm.Model() as model:
        given = _declare_data(form)
        log_ratio, beta_move = _log_ratio(form, given)
        misfit, complexity = EVIDENCE_TERMS[form.algebra](given, log_ratio)
        _, log_beta = _log_precisions(form, given, log_ratio, beta_move, misfit)
        log_likelihood = given.count * log_beta - complexity - pt.exp(log_beta) * misfit
        pm.Potential("evidence", log_likelihood / 2)
    return model


def joint_model(form: Form) -> pm.Model:
    """(w, α, β), row by row. Measuring w from its likely value given α and β, in its likely sds, removes the funnel."""
    with pm.Model() as model:
        given = _declare_data(form)
        raw = pm.Flat("w_raw", shape=given.owner.shape)
        log_ratio, beta_move = _log_ratio(form, given)
        misfit, centre, deviation, log_volume = weights_given_ratios(form, given, log_ratio, raw)
        log_alpha, log_beta = _log_precisions(form, given, log_ratio, beta_move, misfit)
        noise_sd = pt.exp(-log_beta / 2)
        w = pm.Deterministic("w", centre + noise_sd * deviation)
        level_sd = noise_sd / pt.sqrt(given.information * given.target.shape[0])
        level = pm.Deterministic("level", level_sd * pm.Flat("level_raw", shape=_level_shape(given)))
        pm.Potential("w_prior", pm.logp(pm.Normal.dist(0, _weight_sd(form, given, log_alpha)), w).sum())
        pm.Potential("jacobian", log_volume - (raw.size + level.size) * log_beta / 2)
        log_dof = None
        if form.noise.has_dof:
            log_dof = pm.Deterministic("log_dof", given.dof_centre + pm.Flat("log_dof_raw") / 4)
        _observe_rows(given, w, level, log_beta, log_dof)
    return model


def variational_model(form: Form) -> pm.Model:
    """(w, ln α, ln β) as they are, since any rotation would change the mean-field family."""
    with pm.Model() as model:
        given = _declare_data(form)
        log_alpha = pm.Flat("log_alpha", shape=tuple(given.alpha_offset.shape))
        log_beta = pt.constant(0.0, dtype="float64") if form.noise.known else pm.Flat("log_beta")
        _hyperpriors(form, given, log_alpha, log_beta)
        w = pm.Normal("w", 0, _weight_sd(form, given, log_alpha), shape=given.owner.shape)
        if form.row_by_row:
            _observe_rows(given, w, pm.Flat("level", shape=_level_shape(given)), log_beta, pm.Flat("log_dof"))
        else:
            _observe_gaussian(given.count, given.residual_ss + _over_rows(sum_of_squares, given, w), log_beta)
    return model


MODELS = {"collapsed": collapsed_model, "joint": joint_model, "variational": variational_model}


def _declare_data(form: Form) -> Given:
    """With placeholders, since the real values are passed at every call."""
    shapes = dict.fromkeys(SCALARS, ()) | dict.fromkeys(VECTORS, (2,)) | dict.fromkeys(MATRICES, (2, 2))
    given = {name: pm.Data(name, np.ones(shape)) for name, shape in shapes.items()}
    if form.algebra == "spectral":  # scalars compile sooner and run faster than vectors of one
        given |= {name: given[name][0] for name in BY_GROUP}
    return SimpleNamespace(**given)


def _level_shape(given: Given) -> tuple[Tensor]:
    return (given.basis.shape[0] - given.owner.shape[0],)


def _distribution(family: str, offset: Tensor, shape: Tensor) -> tuple[Any, tuple[Tensor, ...]]:
    """A hyperprior's PyMC class and parameters. The gamma is on the precision, the others on the sd."""
    return {
        "half-cauchy": (pm.HalfCauchy, (pt.exp(offset / 2),)),
        "half-normal": (pm.HalfNormal, (pt.exp(offset / 2),)),
        "log-normal": (pm.LogNormal, (offset / 2, shape / 2)),
        "gamma": (pm.Gamma, (shape, pt.exp(offset))),
    }[family]


def _precision(name: str, sd_name: str, prior: Prior, dims: str | None = None) -> Tensor:
    distribution, parameters = _distribution(prior.family, np.squeeze(prior.offset), np.float64(prior.shape))
    if distribution is pm.Gamma:
        return distribution(name, *parameters, dims=dims)
    return pm.Deterministic(name, distribution(sd_name, *parameters, dims=dims) ** -2, dims=dims)


def _flat_part(model: pm.Model, problem: Problem) -> Tensor:
    """Xb. The free variables are offsets from least squares, as PyMC cannot transform a model with an `initval`."""
    design, start, part = problem.design, problem.spectrum.flat.target, 0.0
    first = int(design.has_intercept)
    if design.has_intercept:
        part = pm.Deterministic("intercept", start[0] + pm.Flat("intercept_offset"))
    if design.flat_width > first:
        model.add_coord("flat", design.flat_names[first:])
        columns = pm.Data("flat_columns", design.flat_matrix(problem.data.inputs)[:, first:], dims=("row", "flat"))
        part += columns @ pm.Deterministic("b", start[first:] + pm.Flat("b_offset", dims="flat"), dims="flat")
    return part


def _hyperprior(name: str, family: str, offset: Tensor, shape: Tensor, log_precision: Tensor) -> None:
    distribution, parameters = _distribution(family, np.float64(0), shape)
    power = 1.0 if distribution is pm.Gamma else -0.5
    log_value = power * (log_precision + offset)
    log_density = pm.logp(distribution.dist(*parameters), pt.exp(log_value))
    pm.Potential(f"{name}_prior", log_density + log_value + math.log(abs(power)))


def _hyperpriors(form: Form, given: Given, log_alpha: Tensor, log_beta: Tensor) -> None:
    _hyperprior("alpha", form.alpha_family, given.alpha_offset, given.alpha_shape, log_alpha)
    if form.beta_family is not None:
        _hyperprior("beta", form.beta_family, given.beta_offset, given.beta_shape, log_beta)


def _log_ratio(form: Form, given: Given) -> tuple[Tensor, Tensor]:
    """ln λ, and how far ln β's own coordinate is from its centre.

    With few groups the chains move in ln λ and ln(βQ), which straightens the ridge on which (ln α, ln β) diverge.
    With many they move in ln α and ln β, since every ln λ would otherwise have to follow β in step.
    """
    raw = pm.Flat("log_alpha_raw", shape=tuple(given.ratio_centre.shape))
    log_ratio = given.ratio_centre + given.ratio_spread * raw
    if form.noise.known:
        return log_ratio, None
    beta_move = given.beta_spread * pm.Flat("log_beta_raw")
    if form.algebra != "spectral":
        log_ratio -= (1 - given.straightened) * beta_move
    return log_ratio, beta_move


def _log_precisions(
    form: Form, given: Given, log_ratio: Tensor, beta_move: Tensor, misfit: Tensor
) -> tuple[Tensor, Tensor]:
    log_beta = pt.constant(0.0, dtype="float64")
    if not form.noise.known:
        log_beta = given.beta_centre - given.straightened * pt.log(misfit) + beta_move
        pm.Deterministic("log_beta", log_beta)
    log_alpha = pm.Deterministic("log_alpha", log_ratio + log_beta)
    _hyperpriors(form, given, log_alpha, log_beta)
    return log_alpha, log_beta


def _weight_sd(form: Form, given: Given, log_alpha: Tensor) -> Tensor:
    sds = pt.exp(-log_alpha / 2)
    return sds if form.algebra == "spectral" else sds[given.owner.astype("int64")]


def _observe_rows(given: Given, w: Tensor, level: Tensor, log_beta: Tensor, log_dof: Tensor | None) -> None:
    coefficients, rows = pt.concatenate([w, level]), given.target.shape[0]
    if log_dof is None:
        _observe_gaussian(rows, _over_rows(sum_of_squares, given, coefficients), log_beta)
        return
    dof = pt.exp(log_dof)
    pm.Potential("dof_prior", pm.logp(pm.Gamma.dist(DOF_SHAPE, DOF_RATE), dof) + log_dof)
    # Each row's log density is that at the peak, less (ν + 1)/2 · ln(1 + βr²/ν).
    at_peak = pm.logp(pm.StudentT.dist(nu=dof, mu=0, sigma=pt.exp(-log_beta / 2)), 0)
    tails = _over_rows(sum_of_log_tails, given, coefficients, pt.exp(log_beta - log_dof))
    pm.Potential("likelihood", rows * at_peak - (dof + 1) / 2 * tails)


def _observe_gaussian(count: Tensor, error_ss: Tensor, log_beta: Tensor) -> None:
    pm.Potential("likelihood", (count * (log_beta - math.log(2 * math.pi)) - pt.exp(log_beta) * error_ss) / 2)


def _over_rows(row_sum: Any, given: Given, *variables: Tensor) -> Tensor:
    total, *slopes = row_sum(given.basis, given.target, *variables)
    return with_slopes(total, *zip(variables, slopes, strict=True))
