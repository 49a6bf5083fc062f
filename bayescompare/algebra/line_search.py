"""Every local maximum of one group's evidence, for one dataset or several at once.

At a given λ the best β is n/Q(λ), or else β is known. That leaves a curve in ln λ: scan its slope, then polish
each root.
"""

import numpy as np

from bayescompare.algebra.solver import Maxima
from bayescompare.algebra.spectrum import SmoothCurves, profile
from bayescompare.basics.arrays import Array

SCAN_STEP = 0.25
SCAN_MARGIN = 16.0
"""A maximum further than this beyond every ln s² is within 1e-7 of the boundary's fit."""
LIMIT_MARGIN = 40.0
"""This much further again, Q and D equal their limits to the last bit."""


def find_maxima(curves: SmoothCurves) -> Maxima:
    low, high = curves.span[0] - SCAN_MARGIN, curves.span[1] + SCAN_MARGIN
    while True:
        grid = np.arange(low, high + SCAN_STEP, SCAN_STEP)
        slope = _slope(curves, grid)
        # With rows to spare the evidence vanishes as λ → 0, so a fall at the low end means a maximum lies lower.
        if curves.noise_can_vanish or low < -600 or (slope[:, 0] >= 0).all():
            break
        low -= 2 * SCAN_MARGIN
    # Pretending a rise before the scan and a fall after it turns the boundaries into ordinary sign changes.
    rising = np.zeros((len(slope), len(grid) + 2), dtype=bool)
    rising[:, 0], rising[:, 1:-1] = True, slope >= 0
    dataset, cell = np.nonzero(rising[:, :-1] > rising[:, 1:])
    boundary = (cell == len(grid)).astype(np.intp) - (cell == 0)
    log_ratio = np.where(boundary > 0, high + LIMIT_MARGIN, low - LIMIT_MARGIN)
    inside = boundary == 0
    if inside.any():
        rows, cells = dataset[inside], cell[inside]
        brackets = grid[cells - 1], grid[cells], slope[rows, cells - 1], slope[rows, cells]
        log_ratio[inside] = _polish(curves.take(rows), *brackets)
    misfit, complexity = curves.take(dataset).terms(log_ratio[:, None])
    log_beta, height = profile(curves.count, misfit[:, 0], complexity[:, 0], curves.known_noise)
    found = Maxima(dataset, log_ratio[:, None], log_beta, height, boundary[:, None] > 0, boundary < 0)
    return found.take(np.lexsort((-height, dataset))) if len(dataset) > 1 else found


def _slope(curves: SmoothCurves, log_ratio: Array) -> Array:
    misfit, misfit_slope, complexity_slope = curves.slopes(log_ratio)
    if curves.known_noise:
        return -complexity_slope - misfit_slope
    return -complexity_slope - curves.count * misfit_slope / misfit


def _polish(curves: SmoothCurves, left: Array, right: Array, left_slope: Array, right_slope: Array) -> Array:
    """The secant method on all brackets at once, each kept inside its own."""
    older, newer, older_slope, newer_slope = left, right, left_slope, right_slope
    for _ in range(50):
        change = newer_slope - older_slope
        step = newer_slope * (older - newer) / np.where(change == 0, np.inf, change)
        root = np.minimum(np.maximum(newer + step, left), right)
        if np.abs(step).max() < 1e-7:  # superlinear convergence leaves an error far below the last step
            break
        older, older_slope, newer, newer_slope = newer, newer_slope, root, _slope(curves, root[:, None])[:, 0]
    return root
