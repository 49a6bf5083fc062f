"""A table as its source gave it, before any column is interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from bayescompare.arrays import Array, Indices
from bayescompare.data.cells import Cells, compute, to_mask, to_numpy
from bayescompare.data.matrices import complex_numbers
from bayescompare.errors import InputError


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are numbers, with NaN where one is missing, or text cells. `name` is empty if it has none."""

    name: str
    values: Array | Cells
    declared: Literal["categories", "dates", "nested"] | None = None
    """What the source's own type says, where the cells would not show it."""


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: list[Column]
    lines: Indices
    row_word: str = "row"
    """What messages call an entry of `lines`."""
    usual_decimal_mark: str = "."
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def cell_error(self, column: Column, row: int, problem: str) -> InputError:
        value = column.values[row]
        shown = str(value if isinstance(value, float) else value.as_py()).strip()
        shown = shown if len(shown) <= 40 else shown[:40] + "…"
        return InputError(
            f"{self.row_word.capitalize()} {self.lines[row]}, column {column.name!r}: {shown!r} {problem}"
        )


def column_from_arrow(name: str, values: pa.ChunkedArray) -> Column:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        encoded = values.combine_chunks()
        labels = [*encoded.dictionary.to_pylist(), None]
        return column_from_categories(name, labels, encoded.indices.cast(pa.int64()).fill_null(len(labels) - 1))
    if types.is_temporal(kind):
        return Column(name, np.full(len(values), np.nan), "dates")
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_null(kind):
        values = values.cast(pa.float64(), safe=False)
        numbers = np.full(len(values), np.nan)
        numbers[to_mask(values.is_valid())] = to_numpy(values.drop_null())
        return Column(name, numbers)
    if types.is_decimal(kind):  # by way of text, which rounds correctly
        return column_from_arrow(name, values.cast(pa.string()).cast(pa.float64()))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return Column(name, compute("fill_null", values.cast(pa.string()), ""))
    return Column(name, np.full(len(values), np.nan), "nested")


def column_from_categories(name: str, labels: Sequence[Any], codes: Any) -> Column:
    return Column(name, _cells(labels).take(codes), "categories")


def column_from_objects(name: str, values: Sequence[Any]) -> Column:
    """From Python values of any mix of types, with None for a missing one."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise complex_numbers(f"Column {name!r}")
    if any(issubclass(kind, list | tuple | dict | set | bytes | np.ndarray) for kind in kinds):
        return Column(name, np.full(len(values), np.nan), "nested")
    if not all(issubclass(kind, Real) for kind in kinds):
        return Column(name, _cells(values))
    try:
        return Column(name, np.array(values, dtype=np.float64))
    except OverflowError:
        raise InputError(f"Column {name!r} holds a number too large for float64.") from None


def cell_text(value: object) -> str:
    """A value as a CSV file would hold it, so that the level 1 is the same in every format."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def _cells(values: Sequence[Any]) -> Cells:
    texts = [cell_text(value).encode(errors="backslashreplace") for value in values]
    return pa.chunked_array([texts], pa.string())
