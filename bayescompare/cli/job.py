"""What `compare` and `select` share: reading their options, then running, saving and printing."""

import json
import shlex
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path

from bayescompare.cli.arguments import reading_options
from bayescompare.cli.drawing import drawing_helper, write_saved_report
from bayescompare.cli.progress import progress_bar
from bayescompare.data.dataset import Dataset
from bayescompare.data.table import read_matching, read_table
from bayescompare.errors import InputError
from bayescompare.jobs import Progress, Provenance, Settings, library_versions
from bayescompare.methods import METHODS, choose_methods
from bayescompare.model.design import learn_design
from bayescompare.model.model import Model
from bayescompare.options import Options
from bayescompare.phrases import printable
from bayescompare.results.folder import Result, default_result_folder, fingerprint, require_available, write_result


def read_model(arguments: Namespace, basis: str) -> Model:
    given = {item.name: getattr(arguments, item.name) for item in fields(Model)}
    given.update(basis=basis, intercept=arguments.intercept or ("penalized" if arguments.table is None else "free"))
    return Model(**given)


def read_settings(arguments: Namespace, model: Model, methods: str | Sequence[str] | None) -> Settings:
    options = Options(**{item.name: getattr(arguments, item.name) for item in fields(Options)})
    chosen = choose_methods(model, methods, options)
    return Settings(chosen, arguments.folds, arguments.validation, arguments.seed, arguments.scored_rows, options)


def read_data(arguments: Namespace) -> Dataset:
    if arguments.target is None:
        raise InputError("Say which column to predict, with --target COLUMN.")
    return read_table(arguments.table, arguments.target, **reading_options(arguments))


def read_test(arguments: Namespace, model: Model, data: Dataset) -> Dataset | None:
    if arguments.test is None:
        return None
    return read_matching(arguments.test, data.inputs, learn_design(model, data.inputs).features, data.target_name)


def run_job(
    arguments: Namespace,
    models: Model | dict[str, Model],
    settings: Settings,
    datasets: tuple[Dataset, Dataset | None],
    job: Callable[[Progress], Result],
) -> None:
    identity = fingerprint(models, settings, datasets, library_versions())
    if arguments.out is not None:
        require_available(Path(arguments.out), identity)
    with drawing_helper(arguments.report and any(METHODS[name].compile for name in settings.methods)) as helper:
        with progress_bar() as progress:
            result = job(progress)
        result = replace(result, provenance=Provenance(command=shlex.join(["bayescompare", *arguments.argv])))
        folder = _save_and_print(arguments, result, identity)
        path = write_saved_report(result, folder, helper) if arguments.report else None
    if path and not arguments.json:
        print(printable(f"Report: {path}"), flush=True)


def _save_and_print(arguments: Namespace, result: Result, identity: str) -> Path:
    if not arguments.json:
        print(result, flush=True)  # before saving, so that a full disk does not cost the numbers
    folder = default_result_folder(result.data, identity) if arguments.out is None else Path(arguments.out)
    summary = write_result(result, folder, identity)
    if arguments.json:
        print(json.dumps(summary | {"folder": str(folder)}, indent=1, allow_nan=False), flush=True)
    else:
        print(printable("\n".join(["", f"Saved in {folder}", *summary["file_notes"]])), flush=True)
    return folder
