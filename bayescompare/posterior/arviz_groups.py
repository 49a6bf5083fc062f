"""Draws as ArviZ's groups, in plain arrays from which both a DataTree and a netCDF file are made."""

import math

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.model.noise import DOF_RATE, DOF_SHAPE
from bayescompare.model.priors import Prior
from bayescompare.posterior.marginals import predict
from bayescompare.posterior.posteriors import Draws

type Group = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Each variable's dimensions and values. A variable named after its dimension is a coordinate."""

SAMPLE: tuple[str, ...] = ("chain", "draw")
SD_NAMES = {"alpha": "weight_sd", "beta": "noise_sd"}


def build_groups(
    problem: Problem,
    draws: Draws,
    sample_stats: dict[str, Array],
    rows: Indices | slice,
    log_likelihood: bool,
    predictive_rng: np.random.Generator | None,
    with_hyperpriors: bool,
) -> dict[str, Group]:
    shape, data, design = draws.shape, problem.data.take(rows), problem.design
    sample: Group = {name: ((name,), np.arange(size)) for name, size in zip(SAMPLE, shape, strict=True)}
    row: Group = {"row": (("row",), data.lines)}
    if problem.noise.conjugate:
        sample_stats = {**sample_stats, "effective_parameters": _effective_parameters(problem, draws)}
    groups: dict[str, Group] = {
        "posterior": sample | parameters(problem, draws),
        "sample_stats": sample | {name: (SAMPLE, values) for name, values in sample_stats.items()},
    }
    if with_hyperpriors:
        groups["log_prior"] = sample | _log_hyperpriors(problem, draws)
    groups["observed_data"] = row | {"t": (("row",), data.t)}

    by_row: dict[str, list[Array]] = {}
    if log_likelihood or predictive_rng:
        for block, query in predict(draws, design, data.inputs).blocks():
            mixture = draws.mixture(query)
            if log_likelihood:
                by_row.setdefault("log_likelihood", []).append(mixture.component_log_densities(data.t[block]))
            if predictive_rng:
                by_row.setdefault("posterior_predictive", []).append(mixture.sample(predictive_rng))
    for group, parts in by_row.items():
        groups[group] = sample | row | {"t": ((*SAMPLE, "row"), np.concatenate(parts).T.reshape(*shape, len(data)))}
    return groups


def parameters(problem: Problem, draws: Draws) -> Group:
    """With several groups their precisions lie along "group". With one they are scalars."""
    design, precisions = problem.design, draws.precisions
    variables: Group = {}
    by_group = {"alpha": precisions.log_alpha, "ratio": precisions.log_ratio} if design.width else {}
    for name in ("alpha", "beta", "ratio"):
        if name == "beta" and not problem.noise.known:
            dims, logs = SAMPLE, precisions.log_beta
        elif name in by_group:
            dims, logs = (
                ((*SAMPLE, "group"), by_group[name]) if len(design.groups) > 1 else (SAMPLE, by_group[name][..., 0])
            )
        else:
            continue
        variables |= {name: (dims, np.exp(logs)), f"log_{name}": (dims, logs)}
        if design.reads_by_sd and name in SD_NAMES:
            variables[SD_NAMES[name]] = dims, np.exp(-logs / 2)
    if len(design.groups) > 1:
        variables["group"] = _coordinate("group", tuple(design.groups))
    first = int(design.has_intercept)
    if design.has_intercept:
        variables["intercept"] = SAMPLE, draws.flat[..., 0]
    if design.flat_width > first:
        variables["flat"] = _coordinate("flat", design.flat_names[first:])
        variables["b"] = (*SAMPLE, "flat"), draws.flat[..., first:]
    if draws.dof is not None:
        variables |= {"nu": (SAMPLE, draws.dof), "log_nu": (SAMPLE, np.log(draws.dof))}
    if design.width:
        variables |= {"weight": _coordinate("weight", design.names), "w": ((*SAMPLE, "weight"), draws.weights)}
    return variables


def _log_hyperpriors(problem: Problem, draws: Draws) -> Group:
    """What `az.psense` raises to a power: the priors that the user can choose.

    p(w | α) is left out. A power of it would change the model's structure, and its lost normalisation would act as a
    further prior on α that grows with the number of weights.
    """
    design, priors, precisions = problem.design, problem.priors, draws.precisions
    variables: Group = {}
    if design.width:
        of_alpha = _stated_density(priors.alpha, precisions.log_alpha)
        if len(design.groups) > 1:
            variables = {"group": _coordinate("group", tuple(design.groups)), "alpha": ((*SAMPLE, "group"), of_alpha)}
        else:
            variables = {"alpha": (SAMPLE, of_alpha[..., 0])}
    if priors.beta is not None:
        variables["beta"] = SAMPLE, _stated_density(priors.beta, precisions.log_beta)
    if draws.dof is not None:
        variables["nu"] = SAMPLE, _stated_density(Prior("gamma", math.log(DOF_RATE), DOF_SHAPE), np.log(draws.dof))
    return variables


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # draws from outside may lie on a boundary
def _stated_density(prior: Prior, logs: Array) -> Array:
    """A power depends on the variable, so this is the one that the family is stated for: the sd, or a Gamma's own."""
    log_jacobian = logs if prior.family == "gamma" else -logs / 2 - math.log(2)
    return prior.log_density(logs) - log_jacobian


def _coordinate(dimension: str, names: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    return (dimension,), np.array(names, dtype=object)


def _effective_parameters(problem: Problem, draws: Draws) -> Array:
    log_ratios = draws.precisions.log_ratio.reshape(-1, len(problem.design.sizes))
    if np.isinf(log_ratios).any() or not np.ptp(log_ratios, axis=0).any():  # a point estimate
        return np.full(draws.shape, effective_parameters(problem, log_ratios[:1]))
    return problem.solver.determined(log_ratios).parameters.sum(axis=1).reshape(draws.shape)


def effective_parameters(problem: Problem, log_ratios: Array) -> float:
    """γ at one point, which may be on a boundary."""
    if (log_ratios == -np.inf).any():
        return float(min(problem.rank, np.dot(problem.design.sizes, log_ratios[0] < np.inf)))
    return float(problem.solver.determined(log_ratios).parameters.sum())
