"""Row weights ω, given as precisions or as known standard errors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.data.matrices import as_array


def require_not_both(weights: object, se: object) -> None:
    if weights is not None and se is not None:
        raise InputError("Give weights or se, not both: standard errors are weights of 1/se².")


def weight_vector(values: Any, label: str, rows: int) -> Array:
    """The caller's array as one number for each row."""
    array = as_array(values, label)
    if array.dtype != np.float64 or array.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{label} must hold one number for each of the {rows:,} rows.")
    return array.reshape(rows)


def precisions(values: Array, known_noise: bool, error_at: Callable[[int, str], InputError]) -> Array:
    """ω from weights, or from standard errors if the noise is known. `error_at` places a complaint about a row."""
    with np.errstate(all="ignore"):
        weights = values**-2.0 if known_noise else values
    unusable = ~((values > 0) & (weights > 0) & np.isfinite(weights))
    if unusable.any():
        kind = "a standard error" if known_noise else "a weight"
        raise error_at(int(unusable.argmax()), f"cannot be {kind}, which is positive and finite.")
    return weights


def unstated_weight(known_noise: bool) -> float:
    """The ω of a new row that has none: the usual noise, or no noise where each row brings its own."""
    return np.inf if known_noise else 1.0


def no_standard_errors(column: str | None) -> InputError:
    where = "in Dataset(X, t, se=…)" if column is None else f"in a column {column!r}"
    return InputError(f"The training rows have known standard errors, so test rows need theirs too, {where}.")


def require_standard_errors(test_weights: Array | None, known_noise: bool) -> None:
    """A row without noise has no density to score."""
    if known_noise and (test_weights is None or np.isinf(test_weights).any()):
        raise no_standard_errors(None)
