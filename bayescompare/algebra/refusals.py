"""Data and designs from which the precisions cannot be inferred, and messages that say why."""

import math

import numpy as np

from bayescompare.algebra.rows import EPS
from bayescompare.algebra.solver import Solver, Sums
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, NoNoiseError
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.data.options import flag
from bayescompare.model.design import Design
from bayescompare.model.model import Model

NO_NOISE = "there is no noise to estimate, and β has no finite value"
SAME_COVARIANCE = 1 - 1e-10
"""The cosine between two covariance matrices above which they are the same but for their size."""


def fewest_observations(sums: Sums) -> int:
    return 1 if sums.known_noise else 2


def _rounding(sums: Sums) -> float:
    """A sum of squared residuals this small is rounding error."""
    removed = sums.flat.removed_ss(sums.flat.target)
    return float(1e-22 * sums.target_ss + (8 * EPS) ** 2 * removed)


def fits_exactly(sums: Sums) -> bool:
    return sums.residual_ss <= _rounding(sums)


def evidence_is_unbounded(sums: Sums) -> bool:
    return not (sums.known_noise or sums.interpolates) and fits_exactly(sums)


def prior_bounds_noise(sums: Sums, model: Model) -> bool:
    """Whether β's hyperprior alone keeps it finite, and well short of where rounding error would pass for noise."""
    spec, spare = model.prior_specs[1], sums.count - sums.rank
    if spec.family not in ("gamma", "log-normal"):
        return False
    prior = spec.resolve(1.0)
    if prior.family == "gamma":
        reach = math.log(prior.shape + sums.count / 2 + 30)
    else:
        reach = prior.shape**2 * spare / 2 + 6 * prior.shape
    return bool(reach - prior.offset + math.log(sums.residual_ss + EPS**2 * sums.target_ss) < -10)


def too_few_rows(rows: int, least: int) -> InputError:
    return InputError(f"Too few rows: this model needs at least {least}, and there are {rows}.")


def require_signal(sums: Sums, data: Dataset) -> None:
    if sums.count < fewest_observations(sums):
        raise too_few_rows(len(data), fewest_observations(sums) + sums.flat.width)
    if sums.width and not sums.rank:
        raise InputError("No basis function varies over these rows, so they say nothing about the weights.")
    if sums.known_noise:
        return
    if data.t[0] == data.t[-1] and (data.t == data.t[0]).all():
        raise NoNoiseError(f"The target {data.target_name!r} is constant: {NO_NOISE}.")
    if sums.target_ss <= _rounding(sums):
        fault = "is constant" if sums.flat.width < 2 else "is fitted exactly by the flat columns"
        raise NoNoiseError(f"The target {data.target_name!r} {fault}: {NO_NOISE}.{_blame_copies(data)}")


def require_noise(sums: Sums, data: Dataset) -> None:
    if evidence_is_unbounded(sums):
        cause = _blame_copies(data) or _blame_repeats(sums, data)
        raise NoNoiseError(f"The basis fits the target exactly: {NO_NOISE}.{cause}")


@np.errstate(all="ignore")
def _blame_copies(data: Dataset) -> str:
    """Name the features that are the target in other units."""
    target = data.t - data.t.mean()
    features = data.inputs.numeric - data.inputs.numeric.mean(axis=0)
    squared_cosines = (target @ features) ** 2 / (features**2).sum(axis=0) / (target @ target)
    copies = [data.inputs.numeric_names[place] for place in np.flatnonzero(squared_cosines > 1 - 1e-12)]
    if not copies:
        return ""
    option = flag("exclude", ",".join(copies))
    return f" The target is {listing(copies)} in other units. Leave that out of the features, as with {option}."


def _blame_repeats(sums: Sums, data: Dataset) -> str:
    """Name repeated rows if the distinct ones alone would have left no row to spare."""
    levels = [np.unique(cells, return_inverse=True)[1] for cells in data.inputs.text.values()]
    table = np.column_stack([data.inputs.numeric, *levels, data.t])
    _, first, group = np.unique(table, axis=0, return_index=True, return_inverse=True)
    if len(first) - sums.flat.width > sums.rank:
        return ""
    repeats = np.flatnonzero(first[group] != np.arange(len(data)))
    pairs = "; ".join(f"{data.lines[row]} repeats {data.lines[first[group[row]]]}" for row in repeats[:5])
    more = "; …" if len(repeats) > 5 else ""
    return (
        f" The cause is repeated rows (line {pairs}{more}), which make the noise look like zero. Remove them, "
        "or use full Bayes with a hyperprior that bounds β, such as --beta-prior gamma:2,2."
    )


def require_weights(design: Design) -> None:
    if design.width:
        return
    if design.model.formula:
        raise InputError(
            f"The formula {design.model.formula!r} has only flat terms, so it has no α or α/β. "
            "Add a term such as (1 | g), s(x) or ridge(a, b)."
        )
    message = f"With the basis {design.model.basis!r} this model has no weights, so it has no α or α/β."
    if design.constant_features:
        message += f" Left out as constant: {', '.join(map(repr, design.constant_features))}."
    raise InputError(message)


def dependent_column(design: Design, column: int, sources: list[int]) -> InputError:
    name = design.flat_names[column]
    if sources:
        cause = f"is a linear combination of {listing([design.flat_names[source] for source in sources], 8)}"
    else:
        cause = "is the same in every row"
    message = f"The flat column {name} {cause}, so its coefficient cannot be estimated. Leave a term out."
    return design.flat_error(name, message)


def require_distinct_groups(design: Design, solver: Solver, group_ss: Array) -> None:
    """Refuse a formula's group that the data cannot tell from the flat columns, the noise or another group."""
    sums, names = solver.sums, list(design.groups)
    seen: dict[int, float] = {}
    for group, name in enumerate(names):
        if not group_ss[group]:
            raise design.group_error(name, f"The flat terms account for all of {name}. Leave one of them out.")
        if design.sizes[group] == 1:
            continue
        size = math.sqrt(solver.overlap(group, group))  # that of the group's covariance, Φ_g Φ_gᵀ
        if not sums.known_noise and group_ss[group] > SAME_COVARIANCE * size * math.sqrt(sums.count):
            raise design.group_error(
                name,
                f"{name} has one row for each level, so it cannot be told from the noise. Leave it out, or give "
                "each row's standard error with --se COLUMN.",
            )
        for other, other_size in seen.items():
            if solver.overlap(group, other) > SAME_COVARIANCE * size * other_size:
                raise design.group_error(name, f"{name} cannot be told from {names[other]}. Leave one of them out.")
        seen[group] = size
