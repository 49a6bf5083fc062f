"""`bayescompare select`."""

import re
from argparse import Namespace
from functools import partial

from bayescompare.cli.job import read_data, read_model, read_settings, read_test, run_job
from bayescompare.errors import InputError
from bayescompare.methods import reference_method
from bayescompare.selection.run import name_candidates, run_selection

HIGHEST_DEGREE = 100


def main(arguments: Namespace) -> None:
    bases = [*_polynomials(arguments.degrees), *arguments.basis]
    if not bases:
        raise InputError("Name the candidates, with --degrees 0-9 or with --basis for each.")
    first, *others = (read_model(arguments, basis) for basis in bases)
    models = name_candidates([first, *others])
    settings = read_settings(arguments, first, [arguments.method or reference_method(first)])
    data = read_data(arguments)
    test = read_test(arguments, first, data)
    run_job(arguments, models, settings, (data, test), partial(run_selection, models, data, settings, test))


def _polynomials(degrees: str | None) -> list[str]:
    if degrees is None:
        return []
    ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?", degrees)
    if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= HIGHEST_DEGREE:
        raise InputError(f"--degrees takes a rising range such as 0-9, up to {HIGHEST_DEGREE}, not {degrees!r}.")
    return [f"poly_{degree}" for degree in range(int(ends[1]), int(ends[2] or ends[1]) + 1)]
