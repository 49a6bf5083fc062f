"""A dataset as a Parquet file that any tool can read.

Its columns are the features, the target, each row's line, and then any weights and clusters.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.options import ReadOptions


def write_dataset(data: Dataset, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Both do without `pa.array`, which imports pandas.
    def numbers(values: np.ndarray) -> pa.Array:
        buffer = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])

    def texts(values: np.ndarray) -> pa.Array:
        cells = [cell.encode() for cell in values.tolist()]
        ends = np.cumsum([0, *map(len, cells)], dtype=np.int64)
        return pa.Array.from_buffers(
            pa.large_string(), len(cells), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(cells))]
        )

    inputs = data.inputs
    closing = [(data.target_name, numbers(data.t)), ("line", numbers(data.lines))]
    if inputs.weights is not None:
        closing.append(("weight", numbers(inputs.weights)))
    if data.clusters is not None:
        closing.append(("cluster", texts(data.clusters)))
    names = list(inputs.names)
    columns = [*map(numbers, inputs.numeric.T), *map(texts, inputs.text.values())]
    for name, values in closing:
        while name in names:
            name += "_"
        names.append(name)
        columns.append(values)
    facts = {
        "target_name": data.target_name,
        "dropped_rows": data.dropped_rows,
        "dropped_for": dict(data.dropped_for),
        "left_out": data.left_out,
        "notes": data.notes,
        "source": data.source,
        "numeric": len(inputs.numeric_names),
        "reading": asdict(inputs.reading),
    }
    if inputs.weights is not None:
        facts["weights"] = {"known_noise": inputs.known_noise, "weights_column": inputs.weights_column}
    if data.clusters is not None:
        facts["clusters"] = {"column": data.clusters_column}
    table = pa.Table.from_arrays(columns, names=names, metadata={"bayescompare": json.dumps(facts)})
    with path.open("wb") as stream:  # PyArrow cannot open every name that the system can
        pq.write_table(table, stream, use_dictionary=list(inputs.text), write_page_checksum=True)


def read_dataset(path: Path) -> Dataset:
    """Format 1 has no weights, clusters, notes or reading options."""
    import pyarrow.parquet as pq

    with path.open("rb") as stream, pq.ParquetFile(stream, page_checksum_verification=True) as file:
        table = file.read()
    facts = json.loads(table.schema.metadata[b"bayescompare"])
    columns = [column.to_numpy() for column in table.columns]
    clusters = columns.pop().astype(str) if "clusters" in facts else None
    weights = columns.pop() if "weights" in facts else None
    *features, target, lines = columns
    names, count = table.column_names[: len(features)], facts["numeric"]
    numeric = np.column_stack(features[:count]) if count else np.empty((len(target), 0))
    text = {name: cells.astype(str) for name, cells in zip(names[count:], features[count:], strict=True)}
    options: dict[str, Any] = {
        key: tuple(item) if isinstance(item, list) else item for key, item in facts.get("reading", {}).items()
    }
    weighing = facts.get("weights", {})
    inputs = Inputs(numeric, tuple(names[:count]), text, weights, **weighing, reading=ReadOptions(**options))
    data = Dataset.from_parts(
        inputs, target, facts["target_name"], lines, tuple(facts["dropped_rows"]), facts["left_out"], facts["source"]
    )
    data.dropped_for, data.notes = facts.get("dropped_for", {}), tuple(facts.get("notes", ()))
    if clusters is not None:
        data.clusters, data.clusters_column = clusters, facts["clusters"]["column"]
    return data
