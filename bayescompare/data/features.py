"""Which columns become features, and which rows are complete."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayescompare.arrays import Array, Indices, Mask, row_blocks
from bayescompare.data.classify import Levels, Unusable, as_levels, as_numbers, classify
from bayescompare.data.inputs import Inputs
from bayescompare.data.names import find_columns, name_key, require_distinct
from bayescompare.data.numerals import table_decimal_mark
from bayescompare.data.sheet import Column, Sheet
from bayescompare.errors import InputError

type Features = dict[str, Array | Levels]

_IDENTIFIER_NAMES = ("id", "index", "row")


class Parts(NamedTuple):
    """The arguments of `Dataset.from_parts`, but for the source."""

    inputs: Inputs
    t: Array
    target_name: str
    lines: Indices
    dropped_rows: tuple[int, ...]
    left_out: dict[str, str]


def training_parts(sheet: Sheet, target: Column, chosen: Sequence[Column] | None = None) -> Parts:
    """The features are the `chosen` columns, or else every usable one."""
    mark = table_decimal_mark(sheet)
    t = _finite(sheet, target, as_numbers(sheet, target, mark))
    others = [column for column in sheet.columns if column is not target]
    features: Features = {}
    left_out = dict(sheet.left_out)
    if chosen is None:
        require_distinct([column.name for column in others if column.name])
    for column in others if chosen is None else chosen:
        values = _feature(sheet, column, mark, asked_for=chosen is not None)
        if not isinstance(values, Unusable):
            features[column.name] = values
        elif chosen is not None:
            raise InputError(
                f"Column {column.name!r} cannot be a feature ({values.reason}). "
                "A feature holds numbers, or text whose levels repeat."
            )
        else:
            left_out[column.name or f"column {sheet.columns.index(column) + 1}"] = values.reason
    if chosen is None and not features:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:10])
        raise InputError(f"No column can be a feature ({reasons or 'there is only the target'}).")
    return _with_rows(_complete_rows(sheet, features, t, target.name, left_out), sheet, {**features, target.name: t})


def matching_parts(sheet: Sheet, trained_on: Inputs, needed: Sequence[str], target: str | None) -> Parts:
    """The needed columns, each read as the kind that it was in training. Without a target, t is zeros."""
    mark = table_decimal_mark(sheet)
    names = trained_on.in_order(needed)
    positions = find_columns(names if target is None else [*names, target], sheet.names, trained_on.names)
    columns = [sheet.columns[position] for position in positions]
    features: Features = {
        name: as_levels(column) if name in trained_on.text else _finite(sheet, column, as_numbers(sheet, column, mark))
        for name, column in zip(names, columns, strict=False)
    }
    if target is None:
        return _complete_rows(sheet, features, np.zeros(len(sheet.lines)), "t", sheet.left_out)
    t = _finite(sheet, columns[-1], as_numbers(sheet, columns[-1], mark))
    return _with_rows(_complete_rows(sheet, features, t, target, sheet.left_out), sheet, {**features, target: t})


def _feature(sheet: Sheet, column: Column, mark: str | None, asked_for: bool) -> Array | Levels | Unusable:
    if not column.name:
        return Unusable("identifier: an unnamed first column" if column is sheet.columns[0] else "no name")
    if not asked_for and name_key(column.name) in _IDENTIFIER_NAMES:
        return Unusable("identifier, by its name")
    values = classify(sheet, column, mark)
    if isinstance(values, Unusable):
        return values
    missing = _missing(values)
    filled = len(missing) - np.count_nonzero(missing)
    if filled == 0:
        return Unusable("empty")
    # A constant says nothing, so its gaps should not cost any rows.
    if not asked_for and missing.any() and _is_constant(values):
        return Unusable("constant where it is not empty")
    if not isinstance(values, Levels):
        return _finite(sheet, column, values)
    if len(values.labels) == filled and len(missing) > 2:
        return Unusable("identifier: text that differs in every row")
    return values


def _is_constant(values: Array | Levels) -> bool:
    return len(values.labels) == 1 if isinstance(values, Levels) else bool(np.nanmin(values) == np.nanmax(values))


def _missing(values: Array | Levels) -> Mask:
    return values.codes < 0 if isinstance(values, Levels) else np.isnan(values)


def _finite(sheet: Sheet, column: Column, values: Array) -> Array:
    if (infinite := np.isinf(values)).any():
        raise sheet.cell_error(column, int(infinite.argmax()), "is infinite. Correct or empty the cell.")
    return values


def _complete_rows(sheet: Sheet, features: Features, t: Array, target_name: str, left_out: dict[str, str]) -> Parts:
    incomplete = np.isnan(t)
    for values in features.values():
        incomplete |= _missing(values)
    kept = ~incomplete if incomplete.any() else slice(None)
    numbers = {name: values for name, values in features.items() if not isinstance(values, Levels)}
    text = {name: values.text(kept) for name, values in features.items() if isinstance(values, Levels)}
    inputs = Inputs(_side_by_side(list(numbers.values()), ~incomplete), tuple(numbers), text)
    dropped = tuple(sheet.lines[incomplete].tolist())
    return Parts(inputs, np.array(t[kept]), target_name, sheet.lines[kept], dropped, left_out)


def _side_by_side(columns: list[Array], kept: Mask) -> Array:
    """Filled in blocks, as writing one whole column at a time misses the cache on every row."""
    rows = np.flatnonzero(kept)
    matrix = np.empty((len(rows), len(columns)))
    for block in row_blocks(len(rows), len(columns), least=1024):
        for position, column in enumerate(columns):
            matrix[block, position] = column[rows[block]]
    return matrix


def _with_rows(parts: Parts, sheet: Sheet, used: Features) -> Parts:
    if len(parts.t) == 0:
        gaps = {name: np.count_nonzero(_missing(values)) for name, values in used.items()}
        worst = max(gaps, key=gaps.__getitem__)
        raise InputError(
            f"Every row has a missing value. Column {worst!r} lacks {gaps[worst]:,} of {len(sheet.lines):,}."
        )
    return parts
