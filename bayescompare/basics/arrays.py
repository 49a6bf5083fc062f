"""Array types, and the blocks of rows that keep memory flat."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

BLOCK_CELLS = 1 << 17  # a megabyte, so that a block stays in the processor's cache

# glibc hands each block's memory back to the system and faults it in again, which takes a third of the time of scoring,
# until the program has once freed something larger. This is never touched, so it costs nothing.
np.empty(16 * BLOCK_CELLS)


def row_blocks(rows: int, width: int, least: int = 16) -> Iterator[slice]:
    """Slices that cover `rows` rows of `width` cells each, none but the last shorter than `least`."""
    size = max(BLOCK_CELLS // max(width, 1), least)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def group_sums(values: Array, sizes: tuple[int, ...], axis: int = -1) -> Array:
    """Sums over each group's adjacent entries."""
    if len(sizes) == 1:
        return values.sum(axis=axis, keepdims=True)
    if len(sizes) == values.shape[axis]:
        return values
    return np.add.reduceat(values, np.cumsum((0, *sizes[:-1])), axis=axis)
