"""Placeholder until format 2."""

from pathlib import Path
from typing import Any

RECORDS_FILE, DATA_FILE, TEST_FILE = "result.npz", "data.parquet", "test.parquet"


def write_records(result: Any, folder: Path) -> None:
    pass


def read_records(folder: Path) -> Any:
    raise NotImplementedError
