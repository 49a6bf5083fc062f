"""Arrays, lists and pandas or Polars objects as sheets. Neither library is imported unless the caller already has."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bayescompare.basics.arrays import Indices
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.limits import require_within_limits
from bayescompare.data.matrices import as_array, as_matrix, require_same_rows, require_width
from bayescompare.data.names import default_names, given_names, name_key, tidy_name
from bayescompare.data.options import ReadOptions
from bayescompare.data.reading.levels import read_levels
from bayescompare.data.reading.matching import matching_data
from bayescompare.data.reading.sheet import (
    Column,
    Sheet,
    column_from_arrow,
    column_from_categories,
    column_from_objects,
    duration_column,
)
from bayescompare.data.reading.training import Request, training_data


def data_from_objects(
    X: Any, t: Any, names: Sequence[str] | None, target_name: str | None, options: ReadOptions
) -> tuple[Dataset, int]:
    """The dataset, and the number of rows that were given."""
    require_same_index(X, t, "t")
    columns, named = _columns(X, "X")
    if names is not None:
        columns = _renamed(columns, given_names(names, len(columns)))
    targets, target_is_named = _columns(t, "t")
    if len(targets) != 1:
        raise InputError(f"t must be one column, not {len(targets):,}.")
    original = targets[0]
    target = replace(original, name=target_name or (original.name if target_is_named else "t"))
    require_same_rows(len(columns[0].values) if columns else len(X), len(target.values))
    copies = [column for column in columns if target_is_named and _is_copy(column, original)]
    columns = [column for column in columns if column not in copies]
    sheet = Sheet([*columns, target], np.arange(1, len(target.values) + 1))
    sheet.left_out.update({column.name: "the target" for column in copies})
    if named:
        return training_data(sheet, target, Request(), options), len(sheet.lines)
    # An array is taken as it is, and every column is a feature, as new rows will be matched to them by position.
    if options.exclude:
        raise InputError("Every column of an array is a feature, so none can be excluded. Pass the others alone.")
    request = Request([column.name for column in columns], others=False)
    return training_data(sheet, target, request, replace(options, as_is=tuple(sheet.names))), len(sheet.lines)


def sheet_from_frame(table: Any) -> Sheet:
    columns, named = _columns(table, "The table")
    if not named:
        raise InputError("The table must be a file's path, or a data frame or a dictionary with named columns.")
    return Sheet(columns, np.arange(1, len(columns[0].values) + 1))


def labels_from_objects(values: Any, rows: int, kept: Indices) -> tuple[NDArray[np.str_], str | None]:
    """The cluster of each `kept` row as text, and the column's name if it has one."""
    columns, named = _columns(values, "clusters")
    if len(columns) != 1 or len(columns[0].values) != rows:
        raise InputError(f"clusters must hold one label for each of the {rows:,} rows.")
    levels = read_levels(columns[0], ReadOptions())
    if (empty := levels.empty[kept]).any():
        raise InputError(f"Row {kept[empty.argmax()] + 1} of clusters has no label.")
    return levels.text(slice(None))[kept], columns[0].name if named else None


def inputs_from_objects(X: Any, trained_on: Inputs, needed: Sequence[str]) -> Inputs:
    if _is(X, "pandas", "Series") and {*map(name_key, needed)} <= {name_key(str(label)) for label in X.index[:100_000]}:
        X = X.to_frame().T if needed else X  # one row of a frame
    columns, named = _columns(X, "X", len(trained_on.names))
    if not named or (len(columns) == 1 == len(trained_on.names) and _is_series(X)):
        require_width(len(columns), len(trained_on.names))
        columns = _renamed(columns, trained_on.names)
    rows = len(columns[0].values) if columns else len(X)
    data = matching_data(Sheet(columns, np.arange(1, rows + 1)), trained_on, needed, None, trained_on.reading)
    if data.dropped_rows:
        raise InputError(
            f"Row {data.dropped_rows[0]} of X has a missing value (NaN), so it cannot be predicted. "
            f"Values are missing in {listing(list(data.dropped_for))}."
        )
    return data.inputs


def _columns(table: Any, label: str, width: int = 1) -> tuple[list[Column], bool]:
    """The columns, and whether they came with names."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = {name: table[name] for name in table.dtype.names}
    if _is(table, "pandas", "DataFrame"):
        require_within_limits(*table.shape)
        headings, series = list(table.columns), [values for _, values in table.items()]
    elif _is(table, "polars", "DataFrame"):
        require_within_limits(*table.shape)
        headings, series = table.columns, table.get_columns()
    elif isinstance(table, pa.Table):
        headings, series = table.column_names, table.columns
    elif isinstance(table, Mapping):
        headings, series = list(table), list(table.values())
    elif _is_series(table):
        headings, series = [table.name or 0], [table]
    else:
        matrix = as_matrix(as_array(table, label), label, width)
        headings, series = list(range(matrix.shape[1])), list(matrix.T)
    named = headings != list(range(len(headings)))
    names = list(map(tidy_name, headings)) if named else default_names(len(headings))
    columns = list(map(_column, names, series))
    if len({len(column.values) for column in columns}) > 1:
        raise InputError(f"The columns of {label} differ in length.")
    return columns, named


def _column(name: str, values: Any) -> Column:
    if _is(values, "polars", "Series"):
        if values.dtype.is_integer():  # Arrow has no 128-bit integers
            values = values.cast(float)
        values = values.to_list() if values.dtype.is_object() else pa.chunked_array([values.to_arrow()])
    if isinstance(values, pa.ChunkedArray):
        return column_from_arrow(name, values)
    if _is(values, "pandas", "Series"):
        return _pandas_column(name, values)
    array = as_array(values, f"Column {name!r}")
    if array.ndim != 1:
        raise InputError(f"Column {name!r} must have one dimension, not {array.ndim}.")
    return _array_column(name, array)


def _pandas_column(name: str, series: Any) -> Column:
    if series.dtype.name == "category":
        labels = [*series.cat.categories, None]  # the code of a missing value is -1
        return column_from_categories(name, labels, series.cat.codes.to_numpy().astype(np.intp) % len(labels))
    if series.dtype.kind in "biuf":
        return Column(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if series.dtype.kind in "mM":
        return column_from_arrow(name, pa.chunked_array([pa.Array.from_pandas(series)]))
    if series.dtype.name in ("str", "string") and series.dtype.storage == "pyarrow" and series.notna().any():
        return column_from_arrow(name, series.array.__arrow_array__())
    if series.dtype.name.startswith("period"):
        return replace(_pandas_column(name, series.astype("string")), declared="dates")
    return column_from_objects(name, series.to_numpy(dtype=object, na_value=None).tolist())


def _array_column(name: str, array: NDArray[Any]) -> Column:
    if array.dtype == np.float64:
        return Column(name, array)
    if array.dtype.kind == "m":
        return duration_column(name, array.astype("m8[us]") / np.timedelta64(1, "s"))
    if array.dtype.kind == "M":
        texts = np.where(np.isnat(array), np.array(None), array.astype(str))
        return replace(column_from_objects(name, texts.tolist()), declared="dates")
    return column_from_objects(name, (array.astype(str) if array.dtype.kind == "S" else array).tolist())


def _renamed(columns: list[Column], names: Sequence[str]) -> list[Column]:
    return [replace(column, name=name) for column, name in zip(columns, names, strict=True)]


def _is_copy(column: Column, target: Column) -> bool:
    """Whether a column of X is the target itself, as in Dataset(frame, frame["t"])."""
    if column.name != target.name or type(column.values) is not type(target.values):
        return False
    if isinstance(column.values, np.ndarray):
        return np.array_equal(column.values, target.values, equal_nan=True)
    return bool(column.values.equals(target.values))


def require_same_index(X: Any, column: Any, label: str) -> None:
    parts = [*(X.values() if isinstance(X, Mapping) else [X]), column]
    indexes = [part.index for part in parts if _is(part, "pandas", "DataFrame") or _is(part, "pandas", "Series")]
    if any(len(index) == len(indexes[0]) and not index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError(
            f"X and {label} have different pandas indexes, so their rows may not correspond. "
            f"Align them, or pass {label}.to_numpy() to pair them by position."
        )


def _is_series(value: Any) -> bool:
    return _is(value, "pandas", "Series") or _is(value, "polars", "Series")


def _is(value: Any, library: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))
