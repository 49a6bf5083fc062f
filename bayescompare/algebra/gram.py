"""The decomposition from a Gram matrix, which is the fastest route, but squares the condition number.

So ΦᵀΦ settles only the directions whose eigenvalues are near its largest. A further pass over the rows forms the Gram
matrix of Φ along the other directions alone, whose rounding error is relative to their own size, and that settles the
next of them. What such passes cannot settle is left to QR.
"""

from typing import NamedTuple

import numpy as np

from bayescompare.algebra.rows import EPS, Blocks, Decomposition, require_in_range
from bayescompare.basics.arrays import Array

SAFE_EIGENVALUE_RATIO = 1e-6
"""Above this ratio to the largest, a Gram matrix's eigenvalues keep ten digits."""
LEAST_REFINED_RATIO, LEAST_GRADED_RATIO = 1e-16, 1e-10
"""How far below the largest eigenvalue further passes may go, if the columns are alike in size and if they are not.

Their errors are relative to the largest column, and those of QR to each column's own size.
"""
ALIKE_SQUARES = 100.0


class Level(NamedTuple):
    """What one Gram matrix settles, of some columns and of a target after them."""

    singular: Array
    directions: Array
    projection: Array
    residual_ss: float
    residual_is_accurate: bool
    open_directions: Array
    open_eigenvalues: Array
    largest: float
    """The size that its rounding errors are relative to."""


def by_column_gram(blocks: Blocks) -> Decomposition | None:
    """For more rows than columns, and no flat column but an intercept."""
    whole = blocks.gram()
    squares, total_weight = whole.diagonal()[1:], whole.item(0)
    require_in_range(squares)
    means = whole[0, 1:] / total_weight if blocks.centred else np.zeros(len(squares))
    level = _settle(whole[1:, 1:] - whole[1:, :1] * means, squares)
    if level.residual_is_accurate and not len(level.open_eigenvalues):
        return Decomposition(*level[:4], *blocks.intercept_only(total_weight, means))
    refined = _refine(blocks, means, squares[:-1], level)
    return refined and Decomposition(*refined, *blocks.intercept_only(total_weight, means))


def _settle(gram: Array, squares: Array, floor: float = 0.0) -> Level:
    """`squares` is the diagonal before anything was subtracted from it. Eigenvalues up to `floor` stay open."""
    eigenvalues, axes = np.linalg.eigh(gram[:-1, :-1])
    *column_ss, target_ss = squares.tolist()
    largest = max([0.0, *eigenvalues[-1:].tolist(), *column_ss])
    first = eigenvalues.searchsorted(max(SAFE_EIGENVALUE_RATIO * largest, floor), side="right")
    singular, directions = np.sqrt(eigenvalues[first:][::-1]), axes[:, first:][:, ::-1].copy()
    projection = gram[-1, :-1] @ directions / singular
    coordinates = projection / singular
    residual_ss = gram.item(-1) - float(projection @ projection)
    is_accurate = EPS * (largest * float(coordinates @ coordinates) + target_ss) <= 1e-12 * residual_ss
    return Level(
        singular, directions, projection, residual_ss, is_accurate, axes[:, :first], eigenvalues[:first], largest
    )


def _refine(blocks: Blocks, means: Array, column_ss: Array, level: Level) -> tuple[Array, Array, Array, float] | None:
    """s, V, z and |r|² after as many further passes as they need, which is rarely more than one."""
    shortest = column_ss[column_ss > 0].min(initial=level.largest)
    alike = column_ss.max(initial=0) < ALIKE_SQUARES * shortest
    floor = level.largest * (LEAST_REFINED_RATIO if alike else LEAST_GRADED_RATIO)
    if shortest < floor:
        return None
    singular, directions, projection = level[:3]
    still_open = level.open_directions
    while True:
        is_real = level.open_eigenvalues > 1e3 * EPS * level.largest
        if (level.open_eigenvalues[is_real] <= floor).any() and len(level.singular):
            return None
        gram, overlap = _open_products(blocks, means, directions, directions @ (projection / singular), still_open)
        # Rounding left a little of the settled directions in the open ones, which may dwarf what is really there.
        overlap /= singular[:, None]
        tilt, projection = overlap[:, :-1] / singular[:, None], projection + overlap[:, -1]
        directions, still_open = directions + still_open @ tilt.T, still_open - directions @ tilt
        level = _settle(gram - overlap.T @ overlap, gram.diagonal(), floor)

        singular, projection = np.append(singular, level.singular), np.append(projection, level.projection)
        directions = np.hstack([directions, still_open @ level.directions])
        still_open = still_open @ level.open_directions
        if not len(level.singular) or (level.residual_is_accurate and not len(level.open_eigenvalues)):
            break
    if level.open_eigenvalues.max(initial=0) > blocks.rank_tolerance**2 * shortest:
        return None
    directions[column_ss == 0] = 0.0
    order = np.argsort(-singular)
    return singular[order], directions.take(order, axis=1), projection[order], max(level.residual_ss, 0.0)


def _open_products(blocks: Blocks, means: Array, settled: Array, weights: Array, others: Array) -> tuple[Array, Array]:
    """With Y = [Φ·others, t − Φ·weights], one pass for YᵀY and (Φ·settled)ᵀY."""
    count = others.shape[1] + 1
    contrasts = np.zeros((blocks.columns, count + settled.shape[1]))
    contrasts[1:-1] = np.column_stack([others, -weights, settled])
    contrasts[-1, count - 1] = 1.0
    contrasts[0] = -means @ contrasts[1:]
    gram, overlap = np.zeros((count, count)), np.zeros((settled.shape[1], count))
    for block in blocks:
        columns = block @ contrasts[:, :count]
        gram += columns.T @ columns
        overlap += np.linalg.multi_dot([contrasts[:, count:].T, block.T, columns])
    return gram, overlap


def by_row_gram(blocks: Blocks) -> Decomposition | None:
    """For wide data without weights."""
    joined = blocks.build(slice(0, blocks.rows))[:, 1:]
    require_in_range(np.einsum("ij,ij->j", joined, joined))
    means = joined.mean(axis=0) if blocks.centred else np.zeros(joined.shape[1])
    joined -= means
    basis, target = joined[:, :-1], joined[:, -1]
    eigenvalues, left = np.linalg.eigh(basis @ basis.T)
    eigenvalues, left = eigenvalues[int(blocks.centred) :][::-1], left[:, int(blocks.centred) :][:, ::-1]
    if not len(eigenvalues) or eigenvalues[-1] <= SAFE_EIGENVALUE_RATIO * eigenvalues[0]:
        return None
    singular = np.sqrt(eigenvalues)
    return Decomposition(
        singular, basis.T @ (left / singular), target @ left, 0.0, *blocks.intercept_only(blocks.rows, means)
    )
