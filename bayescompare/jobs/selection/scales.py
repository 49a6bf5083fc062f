"""Putting candidates whose targets are transformed differently on the scale of the target itself."""

from dataclasses import replace

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset
from bayescompare.data.names import name_key
from bayescompare.model.model import Model
from bayescompare.model.target import transform_of
from bayescompare.scores.score import Score


def log_jacobian(transform: str, y: Array) -> Array:
    """ln |dt/dy|, which turns a log density of t = log(y) or t = sqrt(y) into one of y."""
    return -np.log(y) if transform == "log" else -np.log(2 * np.sqrt(y))


def require_raw(model: Model, data: Dataset) -> None:
    """Refuse standard errors, a target that is transformed already, or one without a finite density on that scale."""
    formula = model.parsed_formula
    if formula is None or formula.transform is None:
        return
    if data.inputs.known_noise:
        raise InputError(
            "The candidates' targets are on different scales, but standard errors belong to only one of them. "
            "Give every formula the target that they are the standard errors of."
        )
    if name_key(formula.target) != name_key(data.target_name):
        raise InputError(
            f"The candidates' targets are on different scales, so the data must hold {formula.target} itself, "
            f"not {data.target_name}. Read them with from_formula and the whole list of formulas."
        )
    if formula.transform == "sqrt" and len(zeros := data.lines[data.t == 0]):
        raise formula.left.place.error(
            f"{formula.target} is 0 on line {zeros[0]}, where a model of {formula.target_label} gives it an "
            "infinite density. So that model cannot be scored against those on other scales."
        )


def score_on_raw_scale(score: Score, model: Model, raw: Dataset) -> Score:
    """The score as one of y. Its errors are from the predictive mean, transformed back."""
    transform = transform_of(model)
    if transform is None:
        return score
    order = np.argsort(raw.lines)
    y = raw.t[order[np.searchsorted(raw.lines, score.lines, sorter=order)]]
    with np.errstate(over="ignore"):
        predicted = y * np.exp(-score.error) if transform == "log" else np.maximum(np.sqrt(y) - score.error, 0) ** 2
    return replace(score, pointwise=score.pointwise + log_jacobian(transform, y), error=y - predicted)


def criteria_on_raw_scale(criteria: dict[str, float], model: Model, raw: Dataset) -> dict[str, float]:
    """The likelihood, AIC and BIC as those of y."""
    transform = transform_of(model)
    if transform is None:
        return criteria
    shift = float(log_jacobian(transform, raw.t).sum())
    return {key: value - 2 * shift if key in ("aic", "bic") else value + shift for key, value in criteria.items()}
