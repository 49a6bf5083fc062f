"""From a sheet to new rows for a fitted model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import lines, listing
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.names import find_columns, name_key
from bayescompare.data.options import ReadOptions
from bayescompare.data.reading.levels import known_spellings, read_levels
from bayescompare.data.reading.numerals import table_decimal_mark
from bayescompare.data.reading.rows import Rows
from bayescompare.data.reading.sheet import Column, Sheet
from bayescompare.data.weights import no_standard_errors, unstated_weight


def matching_data(
    sheet: Sheet,
    trained_on: Inputs,
    needed: Sequence[str],
    target: str | None,
    options: ReadOptions,
    decimal_is_remembered: bool = True,
) -> Dataset:
    """The needed columns, each read as the kind that it was in training.

    Without a target, t is zeros and every row is accounted for: a blank one is among the dropped.
    """
    rows = Rows(sheet, options, table_decimal_mark(sheet, options.decimal, decimal_is_remembered))
    names = trained_on.in_order(needed)
    wanted = names if target is None else (*names, target)
    found = [sheet.columns[at] for at in find_columns(wanted, sheet.names, trained_on.names)]
    columns = [replace(column, name=name) for column, name in zip(found, wanted, strict=True)]
    is_test = target is not None
    t = rows.target(columns[-1], columns[:-1]) if is_test else np.zeros(len(sheet.lines))
    for column in columns[: len(names)]:
        if column.name in trained_on.text:
            _add_levels(rows, column, trained_on)
        else:
            rows.features[column.name] = values = rows.numbers(column, seek_codes=is_test)
            rows.cost(column.name, np.isnan(values))
    weights = _weights(rows, trained_on, is_test)
    kept = rows.complete()
    if is_test:
        rows.require_some(kept)
    data = rows.dataset(t, target or "t")
    if weights is not None:
        data.inputs = replace(
            data.inputs,
            weights=weights[kept],
            known_noise=trained_on.known_noise,
            weights_column=trained_on.weights_column,
        )
    if not is_test and sheet.blank_lines:
        data.dropped_rows = tuple(sorted([*data.dropped_rows, *sheet.blank_lines]))
        data.dropped_for = {name: data.dropped_for.get(name, 0) + len(sheet.blank_lines) for name in names}
    return data


def _add_levels(rows: Rows, column: Column, trained_on: Inputs) -> None:
    """A gap that was a level in training is that level here."""
    levels, known = read_levels(column, rows.options), trained_on.levels[column.name]
    if not rows.options.takes_as_is(column.name) and (spellings := known_spellings(levels.labels, known)):
        pairs = listing([f"{variant!r} as {level!r}" for variant, level in spellings.items()], 5)
        rows.notes.append(f"In {column.name}, read {pairs}.")
        levels = levels.respelt(spellings)
    rows.features[column.name] = levels
    rows.cost(column.name, levels.gaps & ~levels.among(known))


def _weights(rows: Rows, trained_on: Inputs, is_test: bool) -> Array | None:
    if trained_on.weights is None:
        return None
    sheet, name, known_noise = rows.sheet, trained_on.weights_column, trained_on.known_noise
    weights = np.full(len(sheet.lines), np.nan)
    meaning = "is predicted without noise, as a true effect" if known_noise else "has a weight of 1"
    features = set(trained_on.names) - {name}
    others = [heading for heading in sheet.names if heading not in features]
    if name is not None and name_key(name) in map(name_key, others):
        column = sheet.columns[find_columns([name], sheet.names, features)[0]]
        weights = rows.weights(replace(column, name=name), known_noise, seek_codes=is_test)
        if known_noise and is_test:
            rows.cost(name, np.isnan(weights))
        elif len(empty := sheet.lines[np.isnan(weights) & rows.complete()]):
            rows.notes.append(f"{name} is empty at {lines(empty.tolist())}. Such a row {meaning}.")
    elif known_noise and is_test:
        raise no_standard_errors(name)
    elif name is not None:
        rows.notes.append(f"There is no column {name}, so each row {meaning}.")
    return np.where(np.isnan(weights), unstated_weight(known_noise), weights)


def by_position(sheet: Sheet, options: ReadOptions, has_target: bool) -> Sheet:
    """Without a header, new rows have the training table's columns, or for a prediction, all but its target."""
    if options.width is None or len(sheet.columns) == options.width or not sheet.columns:
        return sheet
    names = [str(position + 1) for position in range(options.width) if position != options.target_position]
    if has_target or len(sheet.columns) != len(names):
        raise InputError(
            f"The table has {len(sheet.columns)} columns and the training table had {options.width}. "
            "Without a header they are matched by position, so give it the same columns."
        )
    return replace(
        sheet, columns=[replace(column, name=name) for column, name in zip(sheet.columns, names, strict=True)]
    )
