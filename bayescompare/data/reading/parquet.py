"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from bayescompare.data.limits import require_within_limits
from bayescompare.data.names import tidy_name
from bayescompare.data.reading.sheet import Sheet, column_from_arrow


def read_parquet(path: Path) -> Sheet:
    with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
        require_within_limits(file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    # Parquet itself keeps neither an index nor categories that are numbers. pandas notes both.
    pandas = table.schema.pandas_metadata or {}
    index = tuple(tidy_name(name) for name in pandas.get("index_columns", []) if isinstance(name, str))
    described = pandas.get("columns", [])
    categorical = {column.get("field_name") for column in described if column.get("pandas_type") == "categorical"}
    columns = []
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name in categorical and not pa.types.is_dictionary(values.type) and not pa.types.is_nested(values.type):
            values = values.dictionary_encode()
        columns.append(column_from_arrow(tidy_name(name), values))
    return Sheet(columns, np.arange(1, len(table) + 1), index_names=index)
