"""`bayescompare predict`."""

import csv
import sys
from argparse import Namespace

import numpy as np

from bayescompare.comparison import Comparison
from bayescompare.data.table import read_matching
from bayescompare.errors import InputError
from bayescompare.phrases import lines
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Estimate
from bayescompare.results.folder import load


def main(arguments: Namespace) -> None:
    fit = _choose_fit(arguments)
    design = fit.problem.design
    table = read_matching(arguments.table, fit.data.inputs, design.features, None)
    prediction = fit.predict(table)
    values = np.column_stack([getattr(prediction, column) for column in Estimate._fields])
    unseen = table.lines[design.unseen_levels(table.inputs) > 0].tolist()
    for happened, warning in (
        (not fit.converged, f"The {fit.method} fit did not converge."),
        (table.dropped_rows, f"A missing value leaves the prediction empty at {lines(table.dropped_rows)}."),
        (unseen, f"A text level that the fit never saw gets the prior's variance at {lines(unseen)}."),
    ):
        if happened:
            print(f"bayescompare: {warning}", file=sys.stderr)
    # A row without a prediction keeps its place, so that the output lines up with the table.
    writer, gaps = csv.writer(sys.stdout, lineterminator="\n"), np.searchsorted(table.lines, table.dropped_rows)
    writer.writerow(Estimate._fields)
    for index, part in enumerate(np.split(values, gaps)):
        writer.writerows([[""] * len(Estimate._fields)] * bool(index))
        writer.writerows(row.tolist() for row in part)


def _choose_fit(arguments: Namespace) -> Fit:
    result = load(arguments.result)
    if isinstance(result, Comparison):
        if arguments.basis not in (None, result.model.basis):
            raise InputError(f"This result is a comparison, and has only the basis {result.model.basis!r}.")
        return result.choose(arguments.method)
    if arguments.method not in (None, *result.settings.methods):
        raise InputError(f"This result is a selection, and has only the method {result.settings.methods[0]!r}.")
    return result.choose(arguments.basis)
