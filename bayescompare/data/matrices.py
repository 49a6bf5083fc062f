"""Arrays and lists as float64 matrices, with NumPy alone."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.data.limits import require_within_limits

_PLAIN_TYPES = (np.ndarray, list, tuple, range, float, int)


def finite_matrix(values: Any, label: str, width: int = 1) -> Array | None:
    """The fast route, for arrays and lists of finite numbers. None for anything that needs a closer look."""
    if not isinstance(values, _PLAIN_TYPES):
        return None
    array = as_array(values, label)
    if array.dtype != np.float64:
        return None
    matrix = as_matrix(array, label, width)
    return matrix if is_finite(matrix) else None


def is_finite(matrix: Array) -> bool:
    """By the sum of squares, which is one pass with no temporary. So it is also false for numbers beyond 1e154."""
    if matrix.flags.forc:
        flat = matrix.ravel("K")
        return math.isfinite(np.vdot(flat, flat))
    return math.isfinite(np.einsum("ij,ij->", matrix, matrix))


def as_array(values: Any, label: str) -> NDArray[Any]:
    """Real numbers become float64, with NaN where they were masked. Other values stay as they are."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    if hasattr(values, "toarray"):
        raise InputError(f"{label} is a sparse matrix. Pass a dense one, from its toarray().")
    try:
        array = np.asarray(values)
    except (ValueError, TypeError):
        raise InputError(f"{label} is not a table of values: its rows may differ in length.") from None
    if array.dtype.kind == "c":
        raise complex_numbers(label)
    if array.dtype.kind in "biuf":
        require_within_limits(len(array) if array.ndim else 1, math.prod(array.shape[1:]))
        with np.errstate(over="ignore"):  # a long double beyond float64 is refused as infinite
            array = array.astype(np.float64, copy=False)
    elif array.ndim == 0 and not array.dtype.names:
        raise InputError(f"{label} must be an array, a list or a data frame, not a {type(values).__name__}.")
    elif array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # or NumPy would turn the numbers into text
    if hasattr(values, "filled") and not array.dtype.names:
        array = np.where(np.ma.getmaskarray(values), np.nan, array if array.dtype.kind == "f" else array.astype(object))
    return array


def as_matrix(array: NDArray[Any], label: str, width: int) -> NDArray[Any]:
    """A vector is one column, or one row where `width` says that several columns are expected."""
    if array.ndim > 2:
        raise InputError(f"{label} must have one or two dimensions, not {array.ndim}.")
    if array.ndim < 2:
        array = array.reshape((1, width) if array.size == width else (array.size, 1))
    require_within_limits(*array.shape)
    return array


def require_same_rows(feature_rows: int, target_rows: int) -> None:
    if feature_rows != target_rows:
        raise InputError(f"X has {feature_rows:,} rows but t has {target_rows:,}.")
    if feature_rows == 0:
        raise InputError("X and t have no rows.")


def require_width(columns: int, features: int) -> None:
    if columns != features:
        raise InputError(f"X has {columns:,} columns, but the training data had {features:,} features.")


def complex_numbers(label: str) -> InputError:
    return InputError(f"{label} holds complex numbers. Use their real and imaginary parts as separate columns.")
