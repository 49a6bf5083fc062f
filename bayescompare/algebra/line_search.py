"""Every local maximum of one group's evidence, for one dataset or several at once.

At a given λ the best β is n/Q(λ), or else β is known. That leaves a curve in ln λ: scan its slope, then polish
each root.
"""

import numpy as np

from bayescompare.algebra.solver import Maxima
from bayescompare.algebra.spectrum import SmoothCurves, Spectrum, profile
from bayescompare.basics.arrays import Array, Mask

SCAN_STEP = 0.25
SCAN_MARGIN = 16.0
"""A maximum further than this beyond every ln s² is within 1e-7 of the boundary's fit."""
LIMIT_MARGIN = 40.0
"""This much further again, Q and D equal their limits to the last bit."""
MOST_SECANT_STEPS, SETTLED_STEP = 50, 1e-7
"""Superlinear convergence leaves an error far below the last step."""


def find_maxima(spectrum: Spectrum) -> Maxima:
    """Of one dataset. It has few maxima, and plain floats polish those in a third of the time that arrays take."""
    grid, slope, peaks = _scan(spectrum)
    cells, roots = peaks.nonzero()[0], []
    for cell in cells.tolist():
        if cell == 0:
            roots.append(grid[0] - LIMIT_MARGIN)
        elif cell == len(grid):
            roots.append(grid[-1] + LIMIT_MARGIN)
        else:
            bracket = slice(cell - 1, cell + 1)
            roots.append(_polish(spectrum, *grid[bracket].tolist(), *slope[bracket].tolist()))
    log_ratio, dataset = np.array(roots), np.zeros(len(roots), dtype=np.intp)
    misfit, complexity = spectrum.terms(log_ratio)
    log_beta, height = profile(spectrum.count, misfit[0], complexity[0], spectrum.known_noise)
    found = Maxima(dataset, log_ratio[:, None], log_beta, height, cells[:, None] == len(grid), cells == 0)
    return found.take(np.argsort(-height, kind="stable")) if len(roots) > 1 else found


def find_maxima_of_each(curves: SmoothCurves) -> Maxima:
    """Of many datasets at once."""
    grid, slope, peaks = _scan(curves)
    dataset, cell = peaks.nonzero()
    boundary = (cell == len(grid)).astype(np.intp) - (cell == 0)
    log_ratio = np.where(boundary > 0, grid[-1] + LIMIT_MARGIN, grid[0] - LIMIT_MARGIN)
    inside = boundary == 0
    if inside.any():
        rows, cells = dataset[inside], cell[inside]
        brackets = grid[cells - 1], grid[cells], slope[rows, cells - 1], slope[rows, cells]
        log_ratio[inside] = _polish_each(curves.take(rows), *brackets)
    misfit, complexity = curves.take(dataset).terms(log_ratio[:, None])
    log_beta, height = profile(curves.count, misfit[:, 0], complexity[:, 0], curves.known_noise)
    found = Maxima(dataset, log_ratio[:, None], log_beta, height, boundary[:, None] > 0, boundary < 0)
    return found.take(np.lexsort((-height, dataset))) if len(dataset) > 1 else found


def _scan(curves: SmoothCurves) -> tuple[Array, Array, Mask]:
    """A grid of ln λ, the slopes on it, and which cells hold a maximum. The first and last are the boundaries."""
    low, high = curves.span
    low, high = low - SCAN_MARGIN, high + SCAN_MARGIN
    while True:
        grid = np.arange(low, high + SCAN_STEP, SCAN_STEP)
        slope = _slope(curves, grid)
        # Pretending a rise before the scan and a fall after it turns the boundaries into ordinary sign changes.
        rising = np.zeros((*slope.shape[:-1], len(grid) + 2), dtype=bool)
        rising[..., 0], rising[..., 1:-1] = True, slope >= 0
        # With rows to spare the evidence vanishes as λ → 0, so a fall at the low end means a maximum lies lower.
        if curves.noise_can_vanish or low < -600 or rising[..., 1].all():
            return grid, slope, rising[..., :-1] > rising[..., 1:]
        low -= 2 * SCAN_MARGIN


def _slope(curves: SmoothCurves, log_ratio: Array | float) -> Array:
    misfit, misfit_slope, complexity_slope = curves.slopes(log_ratio)
    if curves.known_noise:
        return -complexity_slope - misfit_slope
    return -complexity_slope - curves.count * misfit_slope / misfit


def _polish(spectrum: Spectrum, left: float, right: float, left_slope: float, right_slope: float) -> float:
    """The secant method, kept inside the bracket."""
    older, newer, older_slope, newer_slope = left, right, left_slope, right_slope
    for _ in range(MOST_SECANT_STEPS):
        if newer_slope == older_slope:
            return newer
        step = newer_slope * (older - newer) / (newer_slope - older_slope)
        root = min(max(newer + step, left), right)
        if abs(step) < SETTLED_STEP:
            break
        older, older_slope, newer, newer_slope = newer, newer_slope, root, float(_slope(spectrum, root))
    return root


def _polish_each(curves: SmoothCurves, left: Array, right: Array, left_slope: Array, right_slope: Array) -> Array:
    """The same on all brackets at once."""
    older, newer, older_slope, newer_slope = left, right, left_slope, right_slope
    for _ in range(MOST_SECANT_STEPS):
        change = newer_slope - older_slope
        step = newer_slope * (older - newer) / np.where(change == 0, np.inf, change)
        root = np.minimum(np.maximum(newer + step, left), right)
        if np.abs(step).max() < SETTLED_STEP:
            break
        older, older_slope, newer, newer_slope = newer, newer_slope, root, _slope(curves, root[:, None])[:, 0]
    return root
