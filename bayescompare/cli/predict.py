"""`bayescompare predict`."""

import csv
import io
import sys
from argparse import Namespace

import numpy as np

from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import lines, listing, printable
from bayescompare.cli.arguments import reading_options
from bayescompare.cli.new_rows import flag_rows, unusable_reasons
from bayescompare.data.dataset import Dataset
from bayescompare.data.table import read_matching
from bayescompare.jobs.comparison import Comparison
from bayescompare.model.model import Model
from bayescompare.model.target import target_column, transform_of
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Estimate
from bayescompare.results.folder import load

COLUMNS = (*Estimate._fields, "warning")
MOST_REASONS = 3


def main(arguments: Namespace) -> None:
    fit, messages = _choose_fit(arguments)
    design, trained_on = fit.problem.design, fit.data.inputs
    table = read_matching(arguments.table, trained_on, design.features, None, **reading_options(arguments))
    reasons = unusable_reasons(design, table)
    usable = table.take(np.flatnonzero(~np.isin(table.lines, list(reasons)))) if reasons else table
    prediction = fit.predict(usable)
    values = np.column_stack([getattr(prediction, column) for column in Estimate._fields])
    warnings, cautions = flag_rows(design, trained_on, usable)

    messages += [*_about_fit(fit), *table.notes, *_about_empty_rows(table, reasons), *cautions]
    for message in messages:
        print(printable(f"bayescompare: {message}"), file=sys.stderr)
    empty = [""] * len(Estimate._fields)
    rows: dict[int, list[str]] = {line: [*empty, ""] for line in table.dropped_rows}
    rows |= {line: [*empty, f"no prediction: {reason}"] for line, reason in reasons.items()}
    for line, numbers, warning in zip(usable.lines.tolist(), values.tolist(), warnings, strict=True):
        rows[line] = [*numbers, warning]
    _write(rows)


def _about_fit(fit: Fit) -> list[str]:
    messages = [] if fit.converged else [f"The {fit.method} fit did not converge."]
    if transform := transform_of(fit.model):
        inverse = "exponentials" if transform == "log" else "squares"
        messages.append(
            f"The predictions are of {fit.data.target_name}. The {inverse} of q05, median and q95 are those of "
            f"{target_column(fit.model, fit.data)}; that does not hold for the mean or the sd."
        )
    return messages


def _about_empty_rows(table: Dataset, reasons: dict[int, str]) -> list[str]:
    messages = []
    if table.dropped_rows:
        where = f" in {listing(list(table.dropped_for))}" if table.dropped_for else ""
        messages.append(f"A missing value{where} leaves the prediction empty at {lines(table.dropped_rows)}.")
    if reasons:
        causes = " ".join(list(dict.fromkeys(reasons.values()))[:MOST_REASONS])
        messages.append(f"The prediction is empty at {lines(sorted(reasons))}. {causes}")
    return messages


def _write(rows: dict[int, list[str]]) -> None:
    """In order of their lines. A row without a prediction keeps its place, so the output lines up with the table."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(rows[line] for line in sorted(rows))


def _choose_fit(arguments: Namespace) -> tuple[Fit, list[str]]:
    """The fit, and a message if it is one formula of several."""
    result = load(arguments.result)
    if isinstance(result, Comparison):
        if arguments.candidate is not None and not _is_named(result.model, arguments.candidate):
            raise InputError(f"This result is a comparison, and has only the model {result.model.name!r}.")
        return result.choose(arguments.method), []
    if arguments.method not in (None, *result.settings.names):
        raise InputError(f"This result is a selection, and has only the method {result.settings.names[0]!r}.")
    fit = result.choose(arguments.candidate)
    return fit, [f"Predicting with {fit.model.formula}."] if fit.model.formula else []


def _is_named(model: Model, name: str) -> bool:
    return "".join(name.split()) == "".join(model.name.split())
