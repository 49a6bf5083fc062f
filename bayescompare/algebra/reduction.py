"""The pass over the rows, which chooses the solver."""

from dataclasses import replace

import numpy as np

from bayescompare.algebra import refusals
from bayescompare.algebra.cholesky import solver_for
from bayescompare.algebra.decomposition import DependentColumnError, decompose
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.levels.sums import sum_levels
from bayescompare.algebra.rows import Blocks
from bayescompare.algebra.solver import Solver
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array
from bayescompare.data.dataset import Dataset
from bayescompare.model.blocks import Block
from bayescompare.model.design import Design, fill_columns
from bayescompare.model.moments import Products
from bayescompare.model.sparse import Columns


def reduce_counted_rows(design: Design, data: Dataset, counts: Array) -> Solver:
    """Repeated rows have the sums of squares of weighted ones. But they add to n, and are not rescaled."""
    weighted = reduce_rows(design, data, counts).spectrum
    total = float(counts.sum())
    rows = round(total) if abs(total - round(total)) < 1e-9 * total else total
    flat = replace(weighted.flat, log_volume=weighted.flat.log_volume + float(np.log(counts).sum()))
    return solver_for(replace(weighted, rows=rows, flat=flat), design.sizes)  # type: ignore[arg-type]


def reduce_rows(
    design: Design, data: Dataset, weights: Array | None, products: Products | None = None, basis: Array | None = None
) -> Solver:
    """The one pass over the rows, each with its precision in `weights`. Φ's `products` save even that.

    `basis` stands in for the design's Φ.
    """
    if basis is None and (columns := Columns.of(design)):
        narrow = _decompose(design, columns.narrow, data, weights, None)
        sums = sum_levels(columns, narrow, data, weights)
        if sums and (solver := LevelSolver(sums, design.sizes)).keeps_its_digits():
            return solver
        design.require_within_limits(len(data))
    return solver_for(
        _decompose(design, design.blocks if basis is None else basis, data, weights, products), design.sizes
    )


def _decompose(
    design: Design, basis: tuple[Block, ...] | Array, data: Dataset, weights: Array | None, products: Products | None
) -> Spectrum:
    other_flat = design.flat[1:] if design.has_intercept else design.flat
    first = design.flat_width - design.has_intercept
    if len(data) < design.flat_width:
        raise refusals.too_few_rows(len(data), design.flat_width + 2)

    def fill(rows: slice, out: Array) -> None:
        inputs = data.inputs.take(rows)
        fill_columns(other_flat, inputs, out[:, :first])
        if isinstance(basis, tuple):
            fill_columns(basis, inputs, out[:, first:-1])
        else:
            out[:, first:-1] = basis[rows]
        out[:, -1] = data.t[rows]

    width = sum(block.width for block in basis) if isinstance(basis, tuple) else basis.shape[1]
    try:
        blocks = Blocks(fill, len(data), width, design.has_intercept, first, weights, *(products or ()))
        return decompose(blocks, design.noise.known)
    except DependentColumnError as error:
        raise refusals.dependent_column(design, error.column, error.sources) from None
