"""The maxima of the evidence with many levels.

Derivatives would need the inverse of each factor, so Newton's method takes them by differences. It moves in
u = ln(1 + v·s²), which is linear in v near zero, where a group is pruned, and logarithmic far from it.
"""

import math
from itertools import combinations

import numpy as np

from bayescompare.algebra import search
from bayescompare.algebra.ascent import bounded_descent
from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.levels.interpolation import FOR_EVIDENCE
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.rows import EPS
from bayescompare.algebra.solver import Maxima, noise_variance
from bayescompare.algebra.spectrum import profile
from bayescompare.basics.arrays import Array

LEAST_DIFFERENCE, MOST_DIFFERENCE = 1e-3, 0.3
CLEAR_OF_ROUNDING = 1000
"""A difference is widened until the curvature over it is this many times the rounding of the log evidence."""
LONGEST_STEP, MOST_STEPS = 2.0, 200
SETTLED = 5e-4
"""A Newton step this short leaves an error of about its square."""
LIKELY_SDS = 7.5


def search_maxima(solver: LevelSolver, without: LeftOut | None) -> Maxima:
    axes = _scan_axes(solver)
    if without is not None:
        dataset, starts = search.near_whole_data(solver, without, axes)
    else:
        starts = search.scan(solver, None, axes)[1] if axes else _spread_starts(solver)
        dataset, starts = search.with_cancelling(solver, np.zeros(len(starts), dtype=np.intp), starts)
    rows, scale = None if without is None else without.take(dataset), _scale(solver)
    positions = _climb(solver, rows, scale, np.log1p(starts * scale))
    log_ratios = _log_ratios(positions, scale)
    log_beta, height = (values[:, 0] for values in _profile(solver, rows, log_ratios[:, None]))
    found = Maxima(dataset, log_ratios, log_beta, height, log_ratios == np.inf, np.zeros(len(starts), dtype=bool))
    return search.distinct(found, max(search.SAME_HEIGHT, 100 * _rounding(solver, positions, height).max()))


def likely_range(solver: LevelSolver, log_ratio: Array) -> Array:
    """The least and greatest v of each group that a posterior round that maximum is likely to reach."""
    scale = _scale(solver)
    position = np.log1p(np.exp(-log_ratio) * scale)
    found = _differences(solver, None, scale, position[None], np.full((1, len(scale)), 0.02))
    gradient, hessian = found[1][0], found[2][0]
    curvatures, axes = np.linalg.eigh(np.diag(gradient**2 / 4) - hessian)  # a pruned group falls by its slope
    reach = LIKELY_SDS * np.sqrt(axes**2 @ (1 / np.maximum(np.abs(curvatures), 1)))
    return np.exp(-_log_ratios(np.array([np.maximum(position - reach, 0), position + reach]), scale))


def _scale(solver: LevelSolver) -> Array:
    return np.array([found[0] if len(found) else 0.0 for found in solver.group_eigenvalues])


def _reach(solver: LevelSolver) -> tuple[Array, Array]:
    (least, most), sparse = search.reach(solver), solver.sparse_groups
    most[sparse] = np.maximum(2 * solver.unshrunk_variances, 2 * least)[sparse]
    return least, most


def _scan_axes(solver: LevelSolver) -> list[Array]:
    return search.scan_axes(*_reach(solver)) if len(solver.sizes) in search.SCAN_POINTS else []


def _spread_starts(solver: LevelSolver) -> Array:
    """The narrow groups spread out beside each peak of a scan of the sparse ones, about which there is less doubt."""
    (least, most), sparse = _reach(solver), solver.sparse_groups
    spread = search.spread_starts(least, most)
    axes = [spread[2, [group]] for group in range(len(least))]
    if len(sparse) in search.SCAN_POINTS:
        own_axes = search.scan_axes(least[sparse], most[sparse])
    else:
        own_axes = [np.array([0.0, most[group] / 2]) for group in sparse]
    for group, axis in zip(sparse, own_axes, strict=True):
        axes[group] = axis
    peaks = search.scan(solver, None, axes)[1]
    starts = np.tile(spread, (len(peaks), 1))
    starts[:, sparse] = np.repeat(peaks[:, sparse], len(spread), axis=0)
    return np.unique(starts, axis=0)


@np.errstate(divide="ignore", invalid="ignore")
def _log_ratios(positions: Array, scale: Array) -> Array:
    return np.where(scale > 0, np.log(scale) - np.log(np.expm1(positions)), np.inf)


def _profile(solver: LevelSolver, without: LeftOut | None, log_ratios: Array) -> tuple[Array, Array]:
    """The best ln β and the log evidence at starts × points × groups, each start without its own row if it has one."""
    count, shape = solver.sums.count, log_ratios.shape[:2]
    misfit, complexity = (values.reshape(shape) for values in solver.terms(log_ratios.reshape(math.prod(shape), -1)))
    if without is not None:
        error, precision = solver.leave_out(without, log_ratios)
        count, misfit, complexity = count - 1, misfit - error**2 / precision, complexity + np.log(precision)
    return profile(count, misfit, complexity, solver.sums.known_noise)


def _rounding(solver: LevelSolver, positions: Array, heights: Array) -> Array:
    """Of the log evidence. Q loses the digits that the levels explain, and D those of the largest v·s²."""
    sums = solver.sums
    in_complexity = math.sqrt(len(sums.level_places)) * np.exp(positions[:, solver.sparse_groups].max(axis=1))
    return EPS * (10 * np.abs(heights) + sums.narrow.residual_ss / noise_variance(sums) + in_complexity)


def _climb(solver: LevelSolver, without: LeftOut | None, scale: Array, starts: Array) -> Array:
    """Projected Newton steps. One that does not help is tried again at a third the length."""
    positions, heights, steps = starts.copy(), np.full(len(starts), -np.inf), np.zeros(starts.shape)
    widths, active = np.full(starts.shape, LEAST_DIFFERENCE), np.arange(len(starts))
    for _ in range(MOST_STEPS):
        trial = np.maximum(positions[active] + steps[active], 0)
        rows = None if without is None else without.take(active)
        height, gradient, hessian = _differences(solver, rows, scale, trial, widths[active])
        rounding = _rounding(solver, trial, height)
        curvature = np.maximum(np.abs(hessian.diagonal(axis1=1, axis2=2)), 1e-300)
        wanted = np.clip(np.sqrt(CLEAR_OF_ROUNDING * rounding[:, None] / curvature), LEAST_DIFFERENCE, MOST_DIFFERENCE)
        blurred = ((wanted > 3 * widths[active]) & (scale > 0)).any(axis=1)
        widths[active] = wanted

        # A blurred look is taken again, with wider differences.
        looked, active = active, active[~blurred]
        trial, height, gradient, hessian, rounding = (
            values[~blurred] for values in (trial, height, gradient, hessian, rounding)
        )
        better = height >= heights[active] - np.maximum(10 * rounding, FOR_EVIDENCE * 10 * np.abs(height))
        gained = height > heights[active] + rounding
        positions[active[better]], heights[active[better]] = trial[better], height[better]
        steps[active] = np.where(better[:, None], _newton_step(trial, gradient, hessian), steps[active] / 3)
        moves = np.maximum(steps[active], -positions[active])
        length, promise = np.abs(moves).max(axis=1), (moves * gradient).sum(axis=1)
        settled = better & ((length < SETTLED) | (~gained & (promise < rounding)))
        positions[active[settled]] += moves[settled]
        active = np.union1d(active[~settled & (length > SETTLED**2)], looked[blurred])
        if not len(active):
            return positions
    raise FloatingPointError("The search for the evidence's maximum did not settle.")


def _differences(
    solver: LevelSolver, without: LeftOut | None, scale: Array, positions: Array, widths: Array
) -> tuple[Array, Array, Array]:
    """The log evidence, its gradient and its Hessian. Next to zero the differences are centred a little way inside."""
    groups, axes = positions.shape[1], np.eye(positions.shape[1])
    first, second = np.array(list(combinations(range(groups), 2)), dtype=np.intp).reshape(-1, 2).T
    offsets = widths[:, None] * np.vstack([np.zeros(groups), axes, -axes, axes[first] + axes[second]])
    centres = np.maximum(positions, widths)
    points = np.concatenate([centres[:, None] + offsets, positions[:, None]], axis=1)
    heights = _profile(solver, without, _log_ratios(points, scale))[1]
    above, below, both = np.split(heights[:, 1:-1] - heights[:, :1], [groups, 2 * groups], axis=1)
    hessian = axes * (above + below)[:, None]
    hessian[:, first, second] = hessian[:, second, first] = both - above[:, first] - above[:, second]
    hessian /= widths[:, :, None] * widths[:, None, :]
    gradient = (above - below) / (2 * widths) + np.einsum("sgh,sh->sg", hessian, positions - centres)
    return heights[:, -1], gradient * (scale > 0), hessian


def _newton_step(positions: Array, gradient: Array, hessian: Array) -> Array:
    """A group that would reach zero by its own step goes there, and the others take a joint step uphill."""
    bound = (gradient <= 0) & (positions * np.abs(hessian.diagonal(axis1=1, axis2=2)) <= -gradient)
    bound &= positions <= LONGEST_STEP
    free = ~bound
    joint = np.where(free[:, :, None] & free[:, None, :], -hessian, np.eye(free.shape[1]))
    return np.where(bound, -positions, bounded_descent(joint, -gradient * free, LONGEST_STEP, 1e-12))
