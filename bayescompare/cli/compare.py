"""`bayescompare compare`."""

from argparse import Namespace
from functools import partial

from bayescompare.cli.arguments import reading_options
from bayescompare.cli.job import read_data, read_model, read_settings, read_test, run_job
from bayescompare.comparison.run import run_comparison
from bayescompare.data.simulators import simulate_outliers
from bayescompare.errors import InputError
from bayescompare.model.problem import prepare


def main(arguments: Namespace) -> None:
    model = read_model(arguments, arguments.basis)
    settings = read_settings(arguments, model, arguments.methods)
    if arguments.table is not None:
        data, truth = read_data(arguments), None
    elif arguments.target or reading_options(arguments):
        raise InputError("Options that name or read columns need a table: bayescompare compare TABLE --target COLUMN.")
    else:
        example = simulate_outliers()
        data, truth = example.data, example.noise_free
        data.source = "Outlier example"
    test = read_test(arguments, model, data)
    run_job(
        arguments, model, settings, (data, test), partial(run_comparison, prepare(model, data), settings, test, truth)
    )
