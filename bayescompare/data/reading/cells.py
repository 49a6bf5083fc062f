"""Columns of text cells, held by Arrow.

Arrow's own `to_numpy` imports pandas, which takes longer than reading most tables, so it is not used here.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescompare.basics.arrays import Array, Mask

type Cells = pa.ChunkedArray
"""Strings without nulls: an empty cell is the empty string."""

_SHORT_COLUMN = 256
_TO_FLOATS = pc.CastOptions.safe(pa.float64())


def compute(function: str, *arguments: Any, **options: Any) -> Any:
    """Arrow makes its compute functions at run time, out of a type checker's sight."""
    return getattr(pc, function)(*arguments, **options)


def to_numpy(values: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """For numbers without nulls."""
    if len(values) == 0:
        return np.empty(0, dtype=np.intp)
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return np.from_dlpack(values)


def to_mask(flags: pa.ChunkedArray) -> Mask:
    return to_numpy(flags.cast(pa.uint8())).astype(bool)


def matches(cells: Cells, pattern: str) -> Mask:
    """Which cells the RE2 pattern matches from end to end."""
    if not len(cells):  # the pattern would be compiled all the same
        return np.zeros(0, dtype=bool)
    return to_mask(compute("match_substring_regex", cells, f"^(?:{pattern})$"))


def select(cells: Cells, mask: Mask) -> Cells:
    if mask.all():
        return cells
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return cells.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))


def contains(cells: Cells, text: str) -> bool:
    return bool(compute("any", compute("match_substring", cells, text)).as_py())


def trim(cells: Cells) -> Cells:
    return compute("utf8_trim_whitespace", cells)


def heads(columns: list[Cells], depth: int) -> Cells:
    """The first cells of each column in turn, trimmed. As one chunk, since each chunk compiles a pattern anew."""
    chunks: list[pa.Array] = []
    for cells in columns:
        chunks += [cells.chunk(0).slice(0, depth)] if cells.num_chunks == 1 else cells.slice(0, depth).chunks
    return trim(pa.chunked_array([pa.concat_arrays(chunks)]))


def is_blank(cells: Cells) -> Mask:
    return to_numpy(compute("binary_length", trim(cells))) == 0


def distinct(cells: Cells) -> Cells:
    return pa.chunked_array([cells.unique()])


def as_floats(cells: Cells) -> Array | None:
    """The correctly rounded values, or None unless every cell is a plain number."""
    try:
        if len(cells) > _SHORT_COLUMN:  # failing on a whole column is slow
            pc.call_function("cast", [cells[:32]], _TO_FLOATS)
        return to_numpy(pc.call_function("cast", [cells], _TO_FLOATS))
    except pa.ArrowInvalid:
        return None
