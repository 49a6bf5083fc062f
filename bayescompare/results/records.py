"""A result to its files and back, by way of the plain form. There are no pickles, and loading refits nothing."""

import re
from pathlib import Path
from typing import Any

from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.describing import FORMAT
from bayescompare.jobs.selection import Selection
from bayescompare.results.codecs import Tables
from bayescompare.results.datasets import read_dataset, write_dataset
from bayescompare.results.layout.problems import DATASETS
from bayescompare.results.layout.results import RESULT
from bayescompare.results.plain_files import read_plain, write_plain

DATASET_FILE = re.compile(r"(test|data(-\d+)?)\.parquet")


def write_records(result: Comparison | Selection, folder: Path) -> None:
    tables = Tables()
    for name, data in (("test", result.test), ("data", result.data)):
        if data is not None:
            tables.plain[DATASETS][name], tables.names[id(data)] = data, name
    plain = RESULT.write(result, tables)
    files = {}
    for name, data in tables.plain[DATASETS].items():
        files[name] = f"{name}.parquet"
        write_dataset(data, folder / files[name])
    write_plain({"format": FORMAT, "result": plain, **tables.plain, DATASETS: files}, folder)


def read_records(folder: Path, version: int) -> Any:
    if version == 1:
        from bayescompare.results.format_1 import migrate

        plain = migrate(folder)
    else:
        plain = read_plain(folder)
    datasets = {}
    for name, file in plain[DATASETS].items():
        if not DATASET_FILE.fullmatch(file):
            raise ValueError(f"{file!r} is not the name of a result's dataset.")
        datasets[name] = read_dataset(folder / file)
    return RESULT.read(plain["result"], Tables(plain | {DATASETS: datasets}))
