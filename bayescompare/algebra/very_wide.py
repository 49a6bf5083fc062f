"""The spectrum of some of the rows of a very wide Φ, from that of them all.

With the flat columns projected out, every row lies in the span of V. So the rows can be decomposed in V's coordinates,
of which there are fewer than there are rows, and the result turned back. Φ is never built.
"""

from dataclasses import replace

from bayescompare.algebra.solver import Solver
from bayescompare.algebra.spectral import SpectralSolver
from bayescompare.algebra.spectrum import Spectrum

LEAST_CELLS, LEAST_COLUMNS_A_ROW = 1_000_000, 5
LARGEST_CONDITION = 1e3
"""Of Φ. Below this the rows keep ten digits in V's coordinates."""


def is_very_wide(solver: Solver) -> bool:
    """Whether V's coordinates are both the quicker way and a safe one."""
    if not isinstance(solver, SpectralSolver):
        return False
    spectrum = solver.spectrum
    if spectrum.width * spectrum.rank < LEAST_CELLS or spectrum.width < LEAST_COLUMNS_A_ROW * spectrum.rank:
        return False
    return spectrum.interpolates and bool(spectrum.singular[0] < LARGEST_CONDITION * spectrum.singular[-1])


def turned_back(part: Spectrum, whole: Spectrum) -> SpectralSolver:
    """For Φ's own columns, from the spectrum of some rows in the coordinates of the whole's V."""
    flat = replace(part.flat, basis=whole.flat.basis + part.flat.basis @ whole.directions.T)
    return SpectralSolver(replace(part, directions=whole.directions @ part.directions, flat=flat))
