"""`bayescompare select`."""

import re
from argparse import Namespace

from bayescompare.basics.errors import InputError
from bayescompare.cli.job import read_data, read_model, read_options, read_scoring, read_test, run_job
from bayescompare.jobs.selection import Selection
from bayescompare.jobs.selection.run import plan_selection
from bayescompare.jobs.settings import Job

HIGHEST_DEGREE = 100


def main(arguments: Namespace) -> int:
    return run_job(arguments, _plan)


def _plan(arguments: Namespace) -> Job[Selection]:
    if arguments.formula:
        models = [read_model(arguments, formula=formula) for formula in arguments.formula]
    else:
        models = [read_model(arguments, basis) for basis in (*_polynomials(arguments.degrees), *arguments.basis)]
    if not models:
        raise InputError("Name the candidates, with --degrees 0-9, or with --basis or --formula for each.")
    data = read_data(arguments, models)
    test = read_test(arguments, models, data)
    return plan_selection(models, data, arguments.method, read_options(arguments), test, **read_scoring(arguments))


def _polynomials(degrees: str | None) -> list[str]:
    if degrees is None:
        return []
    ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?", degrees)
    if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= HIGHEST_DEGREE:
        raise InputError(f"--degrees takes a rising range such as 0-9, up to {HIGHEST_DEGREE}, not {degrees!r}.")
    return [f"poly_{degree}" for degree in range(int(ends[1]), int(ends[2] or ends[1]) + 1)]
