"""The plain form on disk: its arrays by name in an HDF5 file, and all else as strict JSON."""

import io
import json
import re
import zlib
from collections.abc import Buffer
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.results.codecs import unused_name

RECORDS_FILE, ARRAYS_FILE = "result.json", "arrays.h5"


def write_plain(plain: dict[str, Any], folder: Path) -> None:
    import h5py

    arrays: dict[str, np.ndarray] = {}
    records = _without_arrays(plain, (), arrays)
    content = io.BytesIO()  # HDF5 crashes the process if a write of its own fails
    with h5py.File(content, "w") as file:
        for name, values in arrays.items():
            file[name] = values
    (folder / ARRAYS_FILE).write_bytes(content.getbuffer())
    records["checksum"] = _checksum(records, content.getbuffer())
    (folder / RECORDS_FILE).write_text(json.dumps(records, allow_nan=False) + "\n")


def read_plain(folder: Path) -> dict[str, Any]:
    import h5py

    records, content = json.loads((folder / RECORDS_FILE).read_bytes()), (folder / ARRAYS_FILE).read_bytes()
    if records.pop("checksum") != _checksum(records, content):
        raise ValueError(f"{RECORDS_FILE} or {ARRAYS_FILE} has changed since it was saved.")
    with h5py.File(io.BytesIO(content)) as file:
        return _with_arrays(records, file)


def _checksum(records: dict[str, Any], arrays: Buffer) -> str:
    return f"{zlib.crc32(arrays, zlib.crc32(json.dumps(records).encode())):08x}"


def _without_arrays(plain: Any, path: tuple[str, ...], arrays: dict[str, np.ndarray]) -> Any:
    """Moves each array into `arrays`, under a name made from its path."""
    if isinstance(plain, dict):
        return {key: _without_arrays(item, (*path, key), arrays) for key, item in plain.items()}
    if isinstance(plain, list):
        return [_without_arrays(item, (*path, str(place)), arrays) for place, item in enumerate(plain)]
    if not isinstance(plain, np.ndarray):
        return plain
    name = unused_name(re.sub(r"[^\w.-]", "_", ".".join(path), flags=re.ASCII), arrays)
    arrays[name] = plain
    # The order of the axes in memory decides the order of sums, and so the last bit of a prediction.
    slowest_first = sorted(range(plain.ndim), key=lambda axis: -abs(plain.strides[axis]))
    return {"array": name, "memory_order": slowest_first}


def _with_arrays(records: Any, file: Any) -> Any:
    match records:
        case {"array": str(name), "memory_order": list(axes)}:
            return file[name][...].transpose(axes).copy().transpose(np.argsort(axes).tolist())
        case dict():
            return {key: _with_arrays(item, file) for key, item in records.items()}
        case list():
            return [_with_arrays(item, file) for item in records]
    return records
