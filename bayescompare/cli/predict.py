"""`bayescompare predict`."""

import csv
import sys
from argparse import Namespace
from collections import defaultdict

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import lines, listing, number, printable
from bayescompare.cli.arguments import reading_options
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.table import read_matching
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Estimate
from bayescompare.results.folder import load

COLUMNS = (*Estimate._fields, "warning")


def main(arguments: Namespace) -> None:
    fit = _choose_fit(arguments)
    trained_on = fit.data.inputs
    table = read_matching(arguments.table, trained_on, fit.problem.design.features, None, **reading_options(arguments))
    prediction = fit.predict(table)
    values = np.column_stack([getattr(prediction, column) for column in Estimate._fields])
    outside, unseen = _outside_range(table.inputs, trained_on), _unseen_levels(table.inputs, trained_on)

    messages = list(table.notes)
    if not fit.converged:
        messages.append(f"The {fit.method} fit did not converge.")
    if table.dropped_rows:
        where = f" in {listing(list(table.dropped_for))}" if table.dropped_for else ""
        messages.append(f"A missing value{where} leaves the prediction empty at {lines(table.dropped_rows)}.")
    if outside:
        ranges = listing([_with_range(name, trained_on) for name in outside], 5)
        messages.append(f"The prediction goes outside the training range of {ranges} at {_lines_of(outside, table)}.")
    if unseen:
        messages.append(
            f"A level of {listing(list(unseen))} that the fit never saw gets the prior's variance "
            f"at {_lines_of(unseen, table)}."
        )
    for message in messages:
        print(printable(f"bayescompare: {message}"), file=sys.stderr)
    _write(table, values, _row_warnings(len(table), {"outside range": outside, "unseen level": unseen}))


def _outside_range(new: Inputs, trained_on: Inputs) -> dict[str, Mask]:
    """For each numeric feature that has any, the rows beyond its least or greatest training value."""
    seen = trained_on.only(new.numeric_names).numeric
    beyond = (new.numeric < seen.min(axis=0)) | (new.numeric > seen.max(axis=0))
    return {name: rows for name, rows in zip(new.numeric_names, beyond.T, strict=True) if rows.any()}


def _unseen_levels(new: Inputs, trained_on: Inputs) -> dict[str, Mask]:
    unseen = {name: ~np.isin(cells, np.unique(trained_on.text[name])) for name, cells in new.text.items()}
    return {name: rows for name, rows in unseen.items() if rows.any()}


def _with_range(name: str, trained_on: Inputs) -> str:
    seen = trained_on.only([name]).numeric
    return f"{name} ({number(seen.min(), 6)} to {number(seen.max(), 6)})"


def _lines_of(flagged: dict[str, Mask], table: Dataset) -> str:
    return lines(table.lines[np.any(list(flagged.values()), axis=0)].tolist())


def _row_warnings(rows: int, flagged_by_kind: dict[str, dict[str, Mask]]) -> list[str]:
    """As in "outside range: dose and age; unseen level: site"."""
    warnings: list[list[str]] = [[] for _ in range(rows)]
    for kind, flagged in flagged_by_kind.items():
        features_of = defaultdict(list)
        for name, mask in flagged.items():
            for row in np.flatnonzero(mask).tolist():
                features_of[row].append(name)
        for row, features in features_of.items():
            warnings[row].append(f"{kind}: {listing(features, 5)}")
    return ["; ".join(parts) for parts in warnings]


def _write(table: Dataset, values: Array, warnings: list[str]) -> None:
    """A row without a prediction keeps its place, so that the output lines up with the table."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in np.argsort(np.concatenate([table.lines, table.dropped_rows])).tolist():
        if row < len(table):
            writer.writerow([*values[row].tolist(), warnings[row]])
        else:
            writer.writerow([""] * len(COLUMNS))


def _choose_fit(arguments: Namespace) -> Fit:
    result = load(arguments.result)
    if isinstance(result, Comparison):
        if arguments.candidate not in (None, result.model.name):
            raise InputError(f"This result is a comparison, and has only the model {result.model.name!r}.")
        return result.choose(arguments.method)
    if arguments.method not in (None, *result.settings.names):
        raise InputError(f"This result is a selection, and has only the method {result.settings.names[0]!r}.")
    return result.choose(arguments.candidate)
