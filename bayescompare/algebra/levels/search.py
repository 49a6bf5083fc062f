"""The maxima of the evidence with many levels.

Derivatives would need the inverse of each factor, so Newton's method takes them by differences. It moves in
u = ln(1 + v·s²), which is linear in v near zero, where a group is pruned, and logarithmic far from it.
"""

import math
from itertools import combinations

import numpy as np

from bayescompare.algebra import search
from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.solver import Maxima
from bayescompare.algebra.spectrum import profile
from bayescompare.basics.arrays import Array, Indices

DIFFERENCE, LONGEST_STEP, MOST_STEPS = 1e-3, 2.0, 100
LIKELY_SDS = 7.5
SETTLED = 5e-4
"""A Newton step this short leaves an error of about its square."""
SAME_HEIGHT = 1e-11
"""Relative: the rounding of the log evidence."""


def search_maxima(solver: LevelSolver, without: LeftOut | None) -> Maxima:
    axes = _scan_axes(solver)
    if without is not None:
        dataset, starts = search.near_whole_data(solver, without, axes)
    elif axes:
        dataset, starts = search.scan(solver, None, axes)
    else:
        starts = _spread_starts(solver)
        dataset = np.zeros(len(starts), dtype=np.intp)
    rows = None if without is None else without.take(dataset)
    scale = _scale(solver)
    log_ratios = _log_ratios(_climb(solver, rows, scale, np.log1p(starts * scale)), scale)
    log_beta, height = (values[:, 0] for values in _profile(solver, rows, log_ratios[:, None]))
    noiseless = np.zeros(len(starts), dtype=bool)
    return search.distinct(Maxima(dataset, log_ratios, log_beta, height, log_ratios == np.inf, noiseless))


def likely_range(solver: LevelSolver, log_ratio: Array) -> Array:
    """The least and greatest v of each group that a posterior round that maximum is likely to reach."""
    scale = _scale(solver)
    position = np.log1p(np.exp(-log_ratio) * scale)
    _, gradient, hessian = (values[0] for values in _differences(solver, None, scale, position[None]))
    curvatures, axes = np.linalg.eigh(np.diag(gradient**2 / 4) - hessian)  # a pruned group falls by its slope
    reach = LIKELY_SDS * np.sqrt(axes**2 @ (1 / np.maximum(np.abs(curvatures), 1)))
    return np.exp(-_log_ratios(np.array([np.maximum(position - reach, 0), position + reach]), scale))


def _scale(solver: LevelSolver) -> Array:
    return np.array([found[0] if len(found) else 0.0 for found in solver.group_eigenvalues])


def _reach(solver: LevelSolver) -> tuple[Array, Array]:
    least, most = search.reach(solver)
    for group in solver.sparse_groups:
        most[group] = max(solver.sums.apparent_variances[solver.block_groups == group].max(), 2 * least[group])
    return least, most


def _scan_axes(solver: LevelSolver) -> list[Array]:
    return search.scan_axes(*_reach(solver)) if len(solver.sizes) in search.SCAN_POINTS else []


def _spread_starts(solver: LevelSolver) -> Array:
    """They differ only in the narrow groups, since the data leave little doubt about a group of many levels."""
    least, most = _reach(solver)
    starts = search.spread_starts(least, most)
    starts[:, solver.sparse_groups] = most[solver.sparse_groups]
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


def _climb(solver: LevelSolver, without: LeftOut | None, scale: Array, starts: Array) -> Array:
    """Projected Newton steps. One that does not help is tried again at a third the length."""
    positions, heights, steps = starts.copy(), np.full(len(starts), -np.inf), np.zeros(starts.shape)
    active: Indices = np.arange(len(starts))
    for _ in range(MOST_STEPS):
        trial = np.maximum(positions[active] + steps[active], 0)
        height, gradient, hessian = _differences(
            solver, None if without is None else without.take(active), scale, trial
        )
        better = height >= heights[active] - SAME_HEIGHT * np.abs(height)
        positions[active[better]], heights[active[better]] = trial[better], height[better]
        steps[active] = np.where(better[:, None], _newton_step(trial, gradient, hessian), steps[active] / 3)
        length = np.abs(np.maximum(steps[active], -positions[active])).max(axis=1)
        settled = active[better & (length < SETTLED)]
        positions[settled] = np.maximum(positions[settled] + steps[settled], 0)
        active = active[length >= np.where(better, SETTLED, SETTLED**2)]
        if not len(active):
            return positions
    raise FloatingPointError("The search for the evidence's maximum did not settle.")


def _differences(
    solver: LevelSolver, without: LeftOut | None, scale: Array, positions: Array
) -> tuple[Array, Array, Array]:
    """The log evidence, its gradient and its Hessian. Next to zero the differences are centred a little way inside."""
    groups, axes = positions.shape[1], np.eye(positions.shape[1])
    first, second = np.array(list(combinations(range(groups), 2)), dtype=np.intp).reshape(-1, 2).T
    offsets = DIFFERENCE * np.vstack([np.zeros(groups), axes, -axes, axes[first] + axes[second]])
    centres = np.maximum(positions, DIFFERENCE)
    points = np.concatenate([centres[:, None] + offsets, positions[:, None]], axis=1)
    heights = _profile(solver, without, _log_ratios(points, scale))[1]
    above, below, both = np.split(heights[:, 1:-1] - heights[:, :1], [groups, 2 * groups], axis=1)
    hessian = axes * (above + below)[:, None]
    hessian[:, first, second] = hessian[:, second, first] = both - above[:, first] - above[:, second]
    hessian /= DIFFERENCE**2
    gradient = (above - below) / (2 * DIFFERENCE) + np.einsum("sgh,sh->sg", hessian, positions - centres)
    return heights[:, -1], gradient * (scale > 0), hessian


def _newton_step(positions: Array, gradient: Array, hessian: Array) -> Array:
    """A group that would reach zero by its own step goes there, and the others take a joint step uphill."""
    bound = (gradient <= 0) & (positions * np.abs(hessian.diagonal(axis1=1, axis2=2)) <= -gradient)
    bound &= positions <= LONGEST_STEP
    free = ~bound
    curvatures, axes = np.linalg.eigh(np.where(free[:, :, None] & free[:, None, :], -hessian, np.eye(free.shape[1])))
    slopes = np.einsum("sg,sgk->sk", gradient * free, axes)
    lengths = slopes / np.maximum(np.maximum(np.abs(curvatures), np.abs(slopes) / LONGEST_STEP), 1e-6)
    return np.where(bound, -positions, np.einsum("sgk,sk->sg", axes, lengths))
