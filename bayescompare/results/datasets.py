"""A dataset as a Parquet file that any tool can read: the features, the target, then each row's line."""

import json
from pathlib import Path

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs


def write_dataset(data: Dataset, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    inputs, names = data.inputs, list(data.inputs.names)
    for name in (data.target_name, "line"):
        while name in names:
            name += "_"
        names.append(name)
    facts = {name: getattr(data, name) for name in ("target_name", "dropped_rows", "left_out", "source")}
    metadata = {"bayescompare": json.dumps(facts | {"numeric": len(inputs.numeric_names)})}

    def numbers(values: np.ndarray) -> pa.Array:
        """Without `pa.array`, which imports pandas."""
        buffer = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])

    columns = [
        *map(numbers, inputs.numeric.T),
        *map(pa.array, inputs.text.values()),
        *map(numbers, (data.t, data.lines)),
    ]
    table = pa.Table.from_arrays(columns, names=names, metadata=metadata)
    pq.write_table(table, path, use_dictionary=list(inputs.text))


def read_dataset(path: Path) -> Dataset:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        table = file.read()
    facts, names = json.loads(table.schema.metadata[b"bayescompare"]), table.column_names[:-2]
    *features, target, lines = (column.to_numpy() for column in table.columns)
    count = facts.pop("numeric")
    numeric = np.column_stack(features[:count]) if count else np.empty((len(target), 0))
    text = {name: cells.astype(str) for name, cells in zip(names[count:], features[count:], strict=True)}
    facts["dropped_rows"] = tuple(facts["dropped_rows"])
    return Dataset.from_parts(Inputs(numeric, tuple(names[:count]), text), target, lines=lines, **facts)
