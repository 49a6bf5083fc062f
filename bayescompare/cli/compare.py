"""`bayescompare compare`."""

from argparse import Namespace

from bayescompare.basics.errors import InputError
from bayescompare.cli.arguments import reading_options
from bayescompare.cli.job import read_data, read_model, read_options, read_scoring, read_test, row_options, run_job
from bayescompare.data.simulators import simulate_outliers
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.comparison.run import plan_comparison
from bayescompare.jobs.settings import Job


def main(arguments: Namespace) -> int:
    return run_job(arguments, _plan)


def _plan(arguments: Namespace) -> Job[Comparison]:
    names_columns = arguments.target or arguments.formula is not None
    if arguments.table is None and (names_columns or reading_options(arguments) or row_options(arguments)):
        raise InputError("Options that name or read columns need a table: bayescompare compare TABLE --target COLUMN.")
    model = read_model(arguments, arguments.basis, arguments.formula)
    if arguments.table is not None:
        data, truth = read_data(arguments, [model]), None
    else:
        example = simulate_outliers()
        data, truth = example.data, example.noise_free
        data.source = "Outlier example"
    test = read_test(arguments, [model], data)
    return plan_comparison(
        model, data, arguments.methods, read_options(arguments), test, truth, **read_scoring(arguments)
    )
