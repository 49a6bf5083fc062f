"""Draws as an ArviZ DataTree."""

import numpy as np
import xarray as xr

from bayescompare.arrays import Array, Indices
from bayescompare.model.problem import Problem
from bayescompare.posterior.marginals import predict
from bayescompare.posterior.posteriors import Draws

SAMPLE = ("chain", "draw")


def build_datatree(
    problem: Problem,
    draws: Draws,
    sample_stats: dict[str, Array],
    rows: Indices | slice,
    log_likelihood: bool,
    predictive_rng: np.random.Generator | None,
) -> xr.DataTree:
    shape, data = draws.intercept.shape, problem.data.take(rows)
    sample = {name: np.arange(size) for name, size in zip(SAMPLE, shape, strict=True)}
    variables = {}
    for name in ("alpha", "beta", "ratio") if problem.design.width else ("beta",):
        logs = draws.precisions.logs(name)
        variables |= {name: np.exp(logs), f"log_{name}": logs}
    if problem.spectrum.centred:
        variables["intercept"] = draws.intercept
    if draws.dof is not None:
        variables |= {"nu": draws.dof, "log_nu": np.log(draws.dof)}
    if problem.model.gaussian:
        eigenvalues, ratio = problem.spectrum.eigenvalues, np.exp(draws.precisions.logs("ratio"))
        sample_stats = {**sample_stats, "effective_parameters": (eigenvalues / (eigenvalues + ratio[..., None])).sum(-1)}
    groups = {
        group: xr.Dataset({name: (SAMPLE, values) for name, values in arrays.items()}, sample)
        for group, arrays in (("posterior", variables), ("sample_stats", sample_stats))
    }
    if problem.design.width:
        groups["posterior"]["w"] = xr.DataArray(
            draws.weights, {**sample, "weight": np.array(problem.design.names, dtype=object)}, (*SAMPLE, "weight")
        )
    groups["observed_data"] = xr.Dataset({"t": ("row", data.t)}, {"row": data.lines})

    by_row: dict[str, list[Array]] = {}
    if log_likelihood or predictive_rng:
        for block, query in predict(draws, problem.design, data.inputs).blocks():
            mixture = draws.mixture(query)
            if log_likelihood:
                by_row.setdefault("log_likelihood", []).append(mixture.component_log_densities(data.t[block]))
            if predictive_rng:
                by_row.setdefault("posterior_predictive", []).append(mixture.sample(predictive_rng))
    for group, parts in by_row.items():
        values = np.concatenate(parts).T.reshape(*shape, len(data))
        groups[group] = xr.Dataset({"t": ((*SAMPLE, "row"), values)}, {**sample, "row": data.lines})
    for dataset in groups.values():
        dataset.attrs["inference_library"] = "bayescompare"
    return xr.DataTree.from_dict(groups)
