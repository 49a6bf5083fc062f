"""What `compare` and `select` share: reading their options, then running, saving and printing."""

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

from bayescompare.basics.errors import InputError
from bayescompare.basics.options import OPTIONS
from bayescompare.basics.phrases import printable
from bayescompare.cli.arguments import reading_options
from bayescompare.cli.drawing import helper_for, write_saved_report
from bayescompare.cli.progress import progress_bar
from bayescompare.data.dataset import Dataset
from bayescompare.data.table import read_table
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.selection import Selection
from bayescompare.jobs.settings import Job
from bayescompare.model.from_formula import read_for, read_test_for
from bayescompare.model.model import Model
from bayescompare.results.folder import Result, run_and_save


def read_model(arguments: Namespace, basis: str | None = None, formula: str | None = None) -> Model:
    given = {item.name: getattr(arguments, item.name) for item in fields(Model) if hasattr(arguments, item.name)}
    if formula is not None:
        _refuse_beside_formula(arguments)
    intercept = arguments.intercept or ("penalized" if arguments.table is None else "free")
    given.update(basis="linear" if basis is None else basis, formula=formula, intercept=intercept)
    return Model(**given)


def _refuse_beside_formula(arguments: Namespace) -> None:
    for flag, is_given, advice in (
        ("--target", arguments.target is not None, "The target stands before its ~."),
        ("--features", arguments.features is not None, "Name the columns in its terms."),
        ("--basis", bool(arguments.basis), "For a curve, write s(x) or I(x^2)."),
        ("--degrees", getattr(arguments, "degrees", None) is not None, "For a curve, write s(x) or I(x^2)."),
        ("--intercept", arguments.intercept is not None, "It has a free intercept unless it ends in - 1."),
        ("--no-standardize", not arguments.standardize, "Only ridge() and ard() standardise their columns."),
        ("--ard", arguments.ard, "Write ard(.) or ard(a, b) in it."),
    ):
        if is_given:
            raise InputError(f"{flag} does not go with a formula. {advice}")


def read_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in OPTIONS}


def read_scoring(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("folds", "validation", "seed", "scored_rows")}


def row_options(arguments: Namespace) -> dict[str, Any]:
    """The columns that weigh or group the rows, of those that were given."""
    return {name: column for name in ("weights", "se", "folds_by") if (column := getattr(arguments, name)) is not None}


def read_data(arguments: Namespace, models: Sequence[Model]) -> Dataset:
    options = reading_options(arguments) | row_options(arguments)
    if models[0].formula is not None:
        return read_for(models, arguments.table, **options)
    if arguments.target is None:
        raise InputError("Say which column to predict, with --target COLUMN or --formula.")
    return read_table(arguments.table, arguments.target, **options)


def read_test(arguments: Namespace, models: Sequence[Model], data: Dataset) -> Dataset | None:
    return None if arguments.test is None else read_test_for(models, data, arguments.test)


def command_line(arguments: Namespace) -> str:
    return shlex.join(["bayescompare", *arguments.argv])


def run_job(arguments: Namespace, plan: Callable[[Namespace], Job[Comparison] | Job[Selection]]) -> int:
    """Returns the exit status."""
    with progress_bar("Reading the data", arguments.started):
        job = plan(arguments)
    for warning in job.warnings:
        print(printable(f"bayescompare: {warning}"), file=sys.stderr, flush=True)
    with helper_for(job) if arguments.report else nullcontext() as helper:
        result, folder = _run_and_print(arguments, job)
        status = report_failures(result)
        path = write_saved_report(result, folder, arguments.started, helper) if arguments.report else None
    if path and not arguments.json:
        print(printable(f"Report: {path}"), flush=True)
    return status


def _run_and_print(arguments: Namespace, job: Job[Comparison] | Job[Selection]) -> tuple[Result, Path]:
    out = None if arguments.out is None else Path(arguments.out)
    with ExitStack() as stage:

        def show(result: Result) -> None:
            stage.close()
            if not arguments.json:
                print(result, flush=True)  # before saving, so that a full disk does not cost the numbers
            stage.enter_context(progress_bar("Saving", arguments.started))

        if arguments.json:  # a user's method may print
            stage.enter_context(redirect_stdout(sys.stderr))
        progress = stage.enter_context(progress_bar("Starting", arguments.started))
        result, folder, summary = run_and_save(job, out, progress, command_line(arguments), before_saving=show)
    if arguments.json:
        print(json.dumps(summary | {"folder": str(folder)}, indent=1, allow_nan=False), flush=True)
    else:
        print(printable("\n".join(["", f"Saved in {folder}", *summary["file_notes"]])), flush=True)
    return result, folder


def report_failures(result: Result) -> int:
    """Name each method or candidate that failed on standard error, and return the exit status."""
    for name, error in result.failures.items():
        print(printable(f"bayescompare: {name} failed, and the other results are kept. {error}"), file=sys.stderr)
    return 1 if result.failures else 0
