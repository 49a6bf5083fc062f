"""What `compare` and `select` share: reading their options, then running, saving and printing."""

import json
import shlex
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

from bayescompare.basics.errors import InputError
from bayescompare.basics.options import OPTIONS
from bayescompare.basics.phrases import printable
from bayescompare.cli.arguments import reading_options
from bayescompare.cli.drawing import drawing_helper, write_saved_report
from bayescompare.cli.progress import progress_bar
from bayescompare.data.dataset import Dataset
from bayescompare.data.table import read_matching, read_table
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.selection import Selection
from bayescompare.jobs.settings import Job
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.results.folder import Result, run_and_save


def read_model(arguments: Namespace, basis: str) -> Model:
    given = {item.name: getattr(arguments, item.name) for item in fields(Model) if hasattr(arguments, item.name)}
    given.update(basis=basis, intercept=arguments.intercept or ("penalized" if arguments.table is None else "free"))
    return Model(**given)


def read_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in OPTIONS}


def read_scoring(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("folds", "validation", "seed", "scored_rows")}


def read_data(arguments: Namespace) -> Dataset:
    if arguments.target is None:
        raise InputError("Say which column to predict, with --target COLUMN.")
    return read_table(arguments.table, arguments.target, **reading_options(arguments))


def read_test(arguments: Namespace, model: Model, data: Dataset) -> Dataset | None:
    if arguments.test is None:
        return None
    return read_matching(arguments.test, data.inputs, learn_design(model, data).features, data.target_name)


def command_line(arguments: Namespace) -> str:
    return shlex.join(["bayescompare", *arguments.argv])


def run_job(arguments: Namespace, job: Job[Comparison] | Job[Selection]) -> int:
    """Returns the exit status."""
    out = None if arguments.out is None else Path(arguments.out)
    slow_start = any(method.compile for method in job.settings.methods)
    with drawing_helper(arguments.report and slow_start) as helper, ExitStack() as bar:

        def show(result: Result) -> None:
            bar.close()
            if not arguments.json:
                print(result, flush=True)  # before saving, so that a full disk does not cost the numbers

        progress = bar.enter_context(progress_bar())
        result, folder, summary = run_and_save(job, out, progress, command_line(arguments), before_saving=show)
        if arguments.json:
            print(json.dumps(summary | {"folder": str(folder)}, indent=1, allow_nan=False), flush=True)
        else:
            print(printable("\n".join(["", f"Saved in {folder}", *summary["file_notes"]])), flush=True)
        status = report_failures(result)
        path = write_saved_report(result, folder, helper) if arguments.report else None
    if path and not arguments.json:
        print(printable(f"Report: {path}"), flush=True)
    return status


def report_failures(result: Result) -> int:
    """Name each method or candidate that failed on standard error, and return the exit status."""
    for name, error in result.failures.items():
        print(printable(f"bayescompare: {name} failed, and the other results are kept. {error}"), file=sys.stderr)
    return 1 if result.failures else 0
