"""Results as JSON and arrays, without pickles. Only the record types listed here can be built from a file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.comparison import Comparison
from bayescompare.data.dataset import Dataset
from bayescompare.jobs import Provenance, Settings
from bayescompare.model.design import Design
from bayescompare.model.model import Model
from bayescompare.model.priors import Prior, Priors
from bayescompare.model.problem import Problem
from bayescompare.model.quadrature import Nodes
from bayescompare.model.spectrum import Spectrum
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit, Interval, Maximum
from bayescompare.posterior.grid import Grid
from bayescompare.posterior.posteriors import Conditional, Draws, Exact, MeanField
from bayescompare.posterior.precisions import LogNormals, Points
from bayescompare.results.datasets import read_dataset, write_dataset
from bayescompare.scores.agreement import Agreement
from bayescompare.scores.checks import PriorVariant
from bayescompare.scores.distance import Distance
from bayescompare.scores.ratio_path import RatioPath, Surface
from bayescompare.scores.score import Difference, Score
from bayescompare.scores.verdict import Verdict
from bayescompare.selection.record import Candidate, Selection

RECORDS_FILE, DATA_FILE, TEST_FILE = "result.npz", "data.parquet", "test.parquet"
# The names of these types and of their fields are the saved format. Renaming one needs a migration.
RECORD_TYPES: dict[str, Any] = {
    record.__name__: record
    for record in (
        *(Comparison, Selection, Candidate, Settings, Options, Provenance),
        *(Model, Design, Prior, Priors, Problem, Spectrum, Nodes),
        *(Fit, Interval, Maximum, Conditional, Exact, MeanField, Draws, Grid, LogNormals, Points),
        *(Score, Difference, Distance, Agreement, PriorVariant, Verdict, RatioPath, Surface),
    )
}


def write_records(result: Comparison | Selection, folder: Path) -> None:
    """Each record is written once, after its parts, and referred to by its place in the list."""
    records: list[dict[str, Any]] = []
    arrays: dict[str, Any] = {}
    written: dict[int, Any] = {}
    for name, data in ((TEST_FILE, result.test), (DATA_FILE, result.data)):
        if data is not None:
            write_dataset(data, folder / name)
            written[id(data)] = {"dataset": name}

    def encode(value: Any) -> Any:
        if id(value) in written:
            return written[id(value)]
        if isinstance(value, np.ndarray):
            arrays[key := f"array{len(arrays)}"] = value
            return {"array": key}
        if RECORD_TYPES.get(type(value).__name__) is type(value):
            names = getattr(value, "_fields", None) or value.__dataclass_fields__
            records.append(
                {"type": type(value).__name__, "fields": {key: encode(getattr(value, key)) for key in names}}
            )
            return written.setdefault(id(value), {"record": len(records) - 1})
        if isinstance(value, dict):
            return {"mapping": {key: encode(item) for key, item in value.items()}}
        if isinstance(value, tuple):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    encode(result)
    text = np.frombuffer(json.dumps(records).encode(), dtype=np.uint8)
    np.savez(folder / RECORDS_FILE, allow_pickle=False, records=text, **arrays)


def read_records(folder: Path) -> Any:
    records: list[Any] = []
    datasets: dict[str, Dataset] = {}

    def decode(value: Any) -> Any:
        match value:
            case {"record": int(place)}:
                return records[place]
            case {"array": str(key)}:
                return arrays[key]
            case {"mapping": dict(items)}:
                return {key: decode(item) for key, item in items.items()}
            case {"dataset": str(name)} if name in (DATA_FILE, TEST_FILE):
                if name not in datasets:
                    datasets[name] = read_dataset(folder / name)
                return datasets[name]
            case list(items):
                return tuple(map(decode, items))
            case _:
                return value

    with np.load(folder / RECORDS_FILE, allow_pickle=False) as arrays:
        for record in json.loads(arrays["records"].tobytes()):
            records.append(RECORD_TYPES[record["type"]](**decode({"mapping": record["fields"]})))
    return records[-1]
