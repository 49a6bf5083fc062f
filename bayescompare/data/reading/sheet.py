"""A table as its source gave it, before any column is interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import time, timedelta
from numbers import Real
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from bayescompare.basics.arrays import Array, Indices, Mask
from bayescompare.basics.errors import InputError
from bayescompare.data.matrices import complex_numbers
from bayescompare.data.reading.cells import Cells, compute, select, to_mask, to_numpy


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are numbers, with NaN where one is missing, or text cells. `name` is empty if it has none."""

    name: str
    values: Array | Cells
    declared: Literal["categories", "dates", "nested"] | None = None
    """What the source's own type says, where the cells would not show it."""
    nulls: Mask | None = None
    """The gaps in text from a source that marks them itself. None where they are known only by their spelling."""
    numbers: Array | None = None
    """What text stands for where numbers are needed: the codes behind labels, or times of day in seconds."""
    note: str = ""
    """What to tell the user if the column is used."""

    def take(self, rows: Mask) -> "Column":
        return replace(
            self,
            values=self.values[rows] if isinstance(self.values, np.ndarray) else select(self.values, rows),
            nulls=None if self.nulls is None else self.nulls[rows],
            numbers=None if self.numbers is None else self.numbers[rows],
        )


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: list[Column]
    lines: Indices
    row_word: str = "row"
    """What messages call an entry of `lines`."""
    usual_decimal_mark: str | None = "."
    """None where the format is written with either."""
    left_out: dict[str, str] = field(default_factory=dict)
    blank_lines: tuple[int, ...] = ()
    """The rows with nothing in them, which are not among `lines`."""
    index_names: tuple[str, ...] = ()
    """The columns that the source calls its index."""
    notes: tuple[str, ...] = ()

    def take(self, rows: Mask) -> "Sheet":
        if rows.all():
            return self
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def cell_error(self, column: Column, row: int, problem: str) -> InputError:
        value = column.values[row]
        shown = cell_text(value if isinstance(value, float) else value.as_py()).strip()
        shown = shown if len(shown) <= 40 else shown[:40] + "…"
        return InputError(
            f"{self.row_word.capitalize()} {self.lines[row]}, column {column.name!r}: {shown!r} {problem}"
        )


def column_from_arrow(name: str, values: pa.ChunkedArray) -> Column:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        encoded = values.combine_chunks()
        labels = [*encoded.dictionary.to_pylist(), None]
        codes = encoded.indices.cast(pa.int64()).fill_null(len(labels) - 1)
        return column_from_categories(name, labels, to_numpy(codes))
    if types.is_duration(kind):
        ticks = column_from_arrow(name, values.cast(pa.int64())).values
        return duration_column(name, ticks / (np.timedelta64(1, "s") / np.timedelta64(1, kind.unit)))
    if types.is_date(kind) or types.is_time(kind) or types.is_timestamp(kind):
        return replace(column_from_arrow(name, values.cast(pa.string())), declared="dates")
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_null(kind):
        values = values.cast(pa.float64(), safe=False)
        numbers = np.full(len(values), np.nan)
        numbers[to_mask(values.is_valid())] = to_numpy(values.drop_null())
        return Column(name, numbers)
    if types.is_decimal(kind):  # by way of text, which rounds correctly
        return column_from_arrow(name, values.cast(pa.string()).cast(pa.float64()))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return Column(name, compute("fill_null", values.cast(pa.string()), ""), nulls=to_mask(values.is_null()))
    return Column(name, np.full(len(values), np.nan), "nested")


def column_from_categories(name: str, labels: Sequence[Any], codes: Indices) -> Column:
    """The label None is a gap."""
    nulls = np.array([label is None for label in labels])[codes]
    return Column(name, _cells(labels).take(codes), "categories", nulls)


def duration_column(name: str, seconds: Array) -> Column:
    return Column(name, seconds, note=f"The durations in {name} are read as seconds.")


def column_from_objects(name: str, values: Sequence[Any]) -> Column:
    """From Python values of any mix of types, with None for a missing one."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        raise complex_numbers(f"Column {name!r}")
    if any(issubclass(kind, list | tuple | dict | set | bytes | np.ndarray) for kind in kinds):
        return Column(name, np.full(len(values), np.nan), "nested")
    if kinds and all(issubclass(kind, time | timedelta) for kind in kinds):
        durations = duration_column(name, np.array([_seconds(value) for value in values]))
        if kinds == {time}:  # times of day, or durations that a workbook shows as such
            return Column(name, _cells(values), "dates", numbers=durations.values, note=durations.note)
        return durations
    if not all(issubclass(kind, Real) for kind in kinds):
        nulls = np.array([value is None or (isinstance(value, float) and value != value) for value in values])
        return Column(name, _cells(values), nulls=nulls)
    try:
        return Column(name, np.array(values, dtype=np.float64))
    except OverflowError:
        raise InputError(f"Column {name!r} holds a number too large for float64.") from None


def cell_text(value: object) -> str:
    """A value as a CSV file would hold it, so that the level 1 is the same in every format."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def _seconds(value: time | timedelta | None) -> float:
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    return np.nan if value is None else value.total_seconds()


def _cells(values: Sequence[Any]) -> Cells:
    texts = [cell_text(value).encode(errors="backslashreplace") for value in values]
    return pa.chunked_array([texts], pa.string())
