"""Draws as ArviZ's groups, in plain arrays from which both a DataTree and a netCDF file are made."""

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.model.problem import Problem
from bayescompare.posterior.marginals import predict
from bayescompare.posterior.posteriors import Draws

type Group = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Each variable's dimensions and values. A variable named after its dimension is a coordinate."""

SAMPLE = ("chain", "draw")


def build_groups(
    problem: Problem,
    draws: Draws,
    sample_stats: dict[str, Array],
    rows: Indices | slice,
    log_likelihood: bool,
    predictive_rng: np.random.Generator | None,
) -> dict[str, Group]:
    shape, data, design = draws.intercept.shape, problem.data.take(rows), problem.design
    sample: Group = {name: ((name,), np.arange(size)) for name, size in zip(SAMPLE, shape, strict=True)}
    row: Group = {"row": (("row",), data.lines)}
    if problem.model.gaussian:
        ratios = np.exp(draws.precisions.logs("ratio"))
        sample_stats = {**sample_stats, "effective_parameters": problem.spectrum.effective_parameters(ratios)}
    groups: dict[str, Group] = {
        group: sample | {name: (SAMPLE, values) for name, values in arrays.items()}
        for group, arrays in (("posterior", _scalars(problem, draws)), ("sample_stats", sample_stats))
    }
    if design.width:
        names = np.array(design.names, dtype=object)
        groups["posterior"] |= {"weight": (("weight",), names), "w": ((*SAMPLE, "weight"), draws.weights)}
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


def _scalars(problem: Problem, draws: Draws) -> dict[str, Array]:
    variables: dict[str, Array] = {}
    for name in ("alpha", "beta", "ratio") if problem.design.width else ("beta",):
        logs = draws.precisions.logs(name)
        variables |= {name: np.exp(logs), f"log_{name}": logs}
    if problem.spectrum.centred:
        variables["intercept"] = draws.intercept
    if draws.dof is not None:
        variables |= {"nu": draws.dof, "log_nu": np.log(draws.dof)}
    return variables
