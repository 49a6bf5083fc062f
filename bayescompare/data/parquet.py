"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow.parquet

from bayescompare.data.limits import require_within_limits
from bayescompare.data.names import tidy_name
from bayescompare.data.sheet import Sheet, column_from_arrow


def read_parquet(path: Path) -> Sheet:
    with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
        require_within_limits(file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    names = map(tidy_name, table.column_names)
    return Sheet(list(map(column_from_arrow, names, table.columns)), np.arange(1, len(table) + 1))
