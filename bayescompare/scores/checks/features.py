"""Faults that lie in the features: a few values far from all others, and a copy of the target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.data.inputs import Inputs
from bayescompare.model.design import Design
from bayescompare.scores.checks.residuals import MAD_TO_SD

FEWEST_ROWS, SCREENED_ROWS = 10, 1000
FAR_SDS, FAR_GAP, FAR_SHARE, MOST_FAR = 6.0, 2.0, 0.4, 0.1
"""Far values are that many robust sds out, and that many times as far as the next. They hold that share of the
feature's variation, and are at most that share of the rows."""
COPY_REMAINDER, LONE_COPY_REMAINDER = 1e-4, 1e-6
"""1 − r² of a copy of the target. A lone feature must be closer, since a calibration line is that good."""


class FarValues(NamedTuple):
    feature: str
    rows: Indices
    share: float
    """Of the feature's sum of squares about its median."""
    usual: tuple[float, float]
    """The range of the other rows."""
    values: Array


def numeric_features(design: Design, inputs: Inputs) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Names and columns, in blocks. A formula's are as it transforms them, so that log(x) is judged as log(x)."""
    if not design.model.formula:
        used = inputs.only(design.numeric_names)
        yield used.numeric_names, used.numeric
        return
    for block in (*design.flat, *design.blocks):
        plain_term = block.kind == "term" and not any(block.factors)  # type: ignore[attr-defined]
        if plain_term or block.kind in ("expanded", "standardised"):
            columns = block.columns(inputs)
            if block.kind != "term":
                columns = columns * block.scale + block.centre  # type: ignore[attr-defined]
            yield block.names, columns


def far_values(problem: Problem) -> list[FarValues]:
    """By feature, the most dominated first."""
    found: list[FarValues] = []
    if len(problem.data) < FEWEST_ROWS:
        return found
    for names, columns in numeric_features(problem.design, problem.data.inputs):
        sample = np.sort(columns[:: max(len(columns) // SCREENED_ROWS, 1)], axis=0)
        lower, centre, upper = sample[[len(sample) // 4, len(sample) // 2, 3 * len(sample) // 4]]
        reach = np.maximum(columns.max(axis=0) - centre, centre - columns.min(axis=0))
        # The median absolute deviation is at least the distance to the nearer quartile, which spares most columns.
        least_spread = MAD_TO_SD * np.minimum(centre - lower, upper - centre)
        for column in np.flatnonzero((reach > 0.9 * FAR_SDS * least_spread) & (upper > lower)):
            if far := _far_in(names[column], columns[:, column]):
                found.append(far)
    return sorted(found, key=lambda far: -far.share)


def _far_in(name: str, values: Array) -> FarValues | None:
    distance = np.abs(values - np.median(values))
    spread = MAD_TO_SD * np.median(distance)
    candidates = np.flatnonzero(distance > FAR_SDS * spread / FAR_GAP)
    if spread == 0 or not len(candidates):
        return None
    order = candidates[np.argsort(-distance[candidates])][: int(MOST_FAR * len(values)) + 1]
    ranked = np.append(distance[order], np.delete(distance, order).max())
    apart = (ranked[:-1] > FAR_SDS * spread) & (ranked[:-1] >= FAR_GAP * ranked[1:])
    if not apart.any():
        return None
    rows = np.sort(order[: np.flatnonzero(apart)[-1] + 1])
    share, others = float(distance[rows] @ distance[rows] / (distance @ distance)), np.delete(values, rows)
    return FarValues(name, rows, share, (others.min(), others.max()), values[rows]) if share > FAR_SHARE else None


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def target_copy(problem: Problem, rows: Indices) -> tuple[str, float] | None:
    """A feature that follows the target, its log or its exponential almost exactly, and 1 − r² between them."""
    inputs, t = problem.data.inputs.take(rows).only(problem.design.numeric_names), problem.data.t[rows]
    if len(rows) < FEWEST_ROWS or not inputs.numeric_names:
        return None
    formula = problem.model.parsed_formula
    forms = [t]
    if formula and formula.transform:
        forms.append(np.exp(t) if formula.transform == "log" else t**2)
    elif t.min() > 0:
        forms.append(np.log(t))
    remainder = np.min([1 - correlations(inputs.numeric, form) ** 2 for form in forms], axis=0)
    closest = int(remainder.argmin())
    limit = COPY_REMAINDER if len(problem.design.features) > 1 else LONE_COPY_REMAINDER
    return (inputs.numeric_names[closest], max(float(remainder[closest]), 0.0)) if remainder[closest] < limit else None


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def correlations(columns: Array, values: Array) -> Array:
    """Of each column with the values, and 0 where either is constant."""
    columns, values = columns - columns.mean(axis=0), values - values.mean()
    lengths = np.sqrt(np.einsum("rc,rc->c", columns, columns)) * np.sqrt(values @ values)
    return np.nan_to_num(values @ columns / lengths, nan=0.0, posinf=0.0, neginf=0.0)
