"""The maxima of the evidence with several groups: where to start climbing, and which ends are distinct."""

import math
from itertools import product

import numpy as np

from bayescompare.algebra.ascent import Climbers, newton
from bayescompare.algebra.cholesky import CholeskySolver
from bayescompare.algebra.coordinates import coordinate_steps
from bayescompare.algebra.left_out import DenseRows, LeftOut
from bayescompare.algebra.solver import Maxima, Solver, cancelling_variances
from bayescompare.algebra.spectrum import Spectrum, log_evidence, profile
from bayescompare.basics.arrays import Array, Indices, Mask, row_blocks

SCAN_POINTS = {1: 40, 2: 16, 3: 8}
"""At most this many on each axis, for as many groups as can be scanned."""
SCAN_STEP, MOST_SCAN_STARTS = 1.5, 6
SAME_HEIGHT = 1e-6
NEARLY_ORTHOGONAL = 4.0
NO_ROWS_LEFT = 1e-5
"""A fit with n − γ below this has reached β = ∞."""
MANY_ROWS, INFLUENTIAL_SHARE = 200, 0.03


def search_maxima(solver: CholeskySolver, without: DenseRows | None = None) -> Maxima:
    """With up to three groups the starts are the peaks of a coarse grid. With more they are fixed in advance.

    Starting a left-out row's search from the whole data's maxima would let that row choose among them, and flatter
    the score. So that is done only for the ordinary rows of long data, with few groups.
    """
    datasets = 1 if without is None else len(without)
    if _nearly_separable(solver):
        dataset, starts = _for_each(np.arange(datasets), _column_by_column(solver.spectrum)[None])
    elif len(solver.sizes) not in SCAN_POINTS:
        dataset, starts = _for_each(np.arange(datasets), spread_starts(*reach(solver)))
    elif without is None or solver.spectrum.count < MANY_ROWS:
        dataset, starts = scan(solver, without, scan_axes(*reach(solver)))
    else:
        dataset, starts = near_whole_data(solver, without, scan_axes(*reach(solver)))
    if without is None or solver.spectrum.count < MANY_ROWS or len(solver.sizes) not in SCAN_POINTS:
        dataset, starts = with_cancelling(solver, dataset, starts)
    rows = None if without is None else without.take(dataset)
    beta = np.ones(len(starts)) if solver.spectrum.known_noise else None
    return climb(solver, Climbers(solver.spectrum, solver.arrowhead, rows, beta), starts, dataset)


def with_cancelling(solver: Solver, dataset: Indices, starts: Array) -> tuple[Indices, Array]:
    further = cancelling_variances(solver)
    if not len(further):
        return dataset, starts
    further_dataset, further = _for_each(np.unique(dataset), further)
    return np.append(dataset, further_dataset), np.vstack([starts, further])


def climb(solver: CholeskySolver, climbers: Climbers, starts: Array, dataset: Indices) -> Maxima:
    """The distinct maxima that those starts lead to, for each dataset."""
    variances, (misfit, complexity) = np.empty(starts.shape), np.empty((2, len(starts)))
    rank, width = solver.arrowhead.rest.shape
    for block in row_blocks(len(starts), (rank + width) * (width + 2) // 8, least=1):
        part, reached = climbers.take(block), starts[block]
        if len(solver.sizes) not in SCAN_POINTS and not _nearly_separable(solver):
            reached = coordinate_steps(part, reached)
        variances[block] = newton(part, reached)
        misfit[block], complexity[block] = _terms(solver, part.without, variances[block])
    if climbers.beta is None:
        log_beta, height = profile(climbers.count, misfit, complexity, known_noise=False)
    else:
        log_beta = np.log(climbers.beta)
        height = log_evidence(climbers.count, misfit, complexity, log_beta)
    with np.errstate(divide="ignore"):
        log_ratio = -np.log(variances)
    noiseless = np.zeros(len(starts), dtype=bool)
    if climbers.beta is None and climbers.without is None and solver.spectrum.noise_can_vanish:
        noiseless = _lost_its_noise(solver, log_ratio, misfit)
    return distinct(Maxima(dataset, log_ratio, log_beta, height, variances == 0, noiseless))


@np.errstate(divide="ignore")
def _terms(solver: CholeskySolver, without: DenseRows | None, variances: Array) -> tuple[Array, Array]:
    """Q and D at each point, without its own row if it has one."""
    if without is None and solver.arrowhead.least_squares is not None:
        return solver.arrowhead.least_squares.at(variances)[:2]
    log_ratios = -np.log(variances)
    misfit, complexity = solver.terms(log_ratios)
    if without is None:
        return misfit, complexity
    error, precision = solver.leave_out(without, log_ratios[:, None])
    return misfit - (error**2 / precision)[:, 0], complexity + np.log(precision[:, 0])


def _lost_its_noise(solver: CholeskySolver, log_ratio: Array, misfit: Array) -> Mask:
    """Either no row is left over for β, or a few columns fit the target to the last digit."""
    left_over, share = solver.determined(log_ratio).left_over, misfit / solver.spectrum.target_ss
    stalled = (left_over < 1e-2) & (share < 1e-14)  # rounding error can end the climb just short of either
    return (left_over < NO_ROWS_LEFT) | (share < 1e-18) | stalled


def distinct(found: Maxima, same_height: float = SAME_HEIGHT) -> Maxima:
    found = found.take(np.lexsort((-found.log_evidence, found.dataset)))
    repeats = (np.diff(found.dataset) == 0) & (np.diff(found.log_evidence) > -same_height)
    return found.take(np.append(True, ~repeats))


def _nearly_separable(solver: CholeskySolver) -> bool:
    """Whether every group is one column, and those are so nearly orthogonal that the evidence has one maximum.

    In 2,500 random problems a second maximum never appeared below twice this ratio of eigenvalues.
    """
    spectrum = solver.spectrum
    if max(solver.sizes) > 1 or spectrum.rank < spectrum.width or spectrum.count < 4 * spectrum.width:
        return False
    return bool(spectrum.eigenvalues[0] < NEARLY_ORTHOGONAL * spectrum.eigenvalues[-1])


def _column_by_column(spectrum: Spectrum) -> Array:
    """Each column's best v if the others were flat: its squared least-squares weight less that one's variance."""
    inverse = spectrum.directions / spectrum.singular
    beta = 1.0 if spectrum.known_noise else (spectrum.count - spectrum.rank) / spectrum.residual_ss
    return np.maximum(beta * (inverse @ spectrum.projection) ** 2 - (inverse**2).sum(axis=1), 0)


def _for_each(datasets: Indices, starts: Array) -> tuple[Indices, Array]:
    return np.repeat(datasets, len(starts)), np.tile(starts, (len(datasets), 1))


def reach(solver: Solver) -> tuple[Array, Array]:
    """For each group, the v at which the data begin to notice it, and one that explains all that it can."""
    sums = solver.sums
    noise = 1.0 if sums.known_noise else max(sums.residual_ss, 1e-12 * sums.target_ss) / sums.count
    if sums.noise_can_vanish:
        noise = 1e-2 * sums.target_ss / sums.count
    ends = np.array([[1 / found[0], 1 / found[-1]] if len(found) else [0, 0] for found in solver.group_eigenvalues])
    return ends[:, 0] / 2, ends[:, 1] * max(sums.target_ss / noise, 10)


def spread_starts(least: Array, most: Array) -> Array:
    """No group, every group weakly and strongly, and then random halves of them."""
    groups = len(least)
    count = 24 if groups <= 30 else 8 if groups <= 150 else 4
    rng = np.random.default_rng(0)
    strengths = np.vstack([np.full((3, groups), [[0.0], [0.1], [0.6]]), rng.uniform(0.1, 0.8, (count - 3, groups))])
    included = np.vstack([np.zeros(groups), np.ones((2, groups)), rng.uniform(size=(count - 3, groups)) < 0.5])
    return included * least ** (1 - strengths) * most**strengths


def scan_axes(least: Array, most: Array) -> list[Array]:
    """For each group, zero and then even steps in ln v."""
    axes = []
    for low, high in zip(least.tolist(), most.tolist(), strict=True):
        points = min(math.ceil(math.log(high / low) / SCAN_STEP), SCAN_POINTS[len(least)] - 1) if low else 0
        axes.append(np.append(0.0, np.exp(np.linspace(math.log(low), math.log(high), points)) if points else []))
    return axes


@np.errstate(divide="ignore", invalid="ignore")
def scan(solver: Solver, without: LeftOut | None, axes: list[Array]) -> tuple[Indices, Array]:
    """The highest peaks on that grid of v, each with its dataset."""
    grid, count = np.array(list(product(*axes))), solver.sums.count
    misfit, complexity = solver.terms(-np.log(grid))
    if without is not None:
        error, precision = solver.leave_out(without, -np.log(grid))
        count, misfit, complexity = count - 1, misfit - error**2 / precision, complexity + np.log(precision)
    height = profile(count, np.atleast_2d(misfit), np.atleast_2d(complexity), solver.sums.known_noise)[1]
    height = np.nan_to_num(height, nan=-np.inf).reshape(-1, *map(len, axes))
    peaks = np.ones(height.shape, dtype=bool)
    for axis in range(1, height.ndim):
        rises = np.diff(height, axis=axis, prepend=-np.inf, append=-np.inf) > 0
        peaks &= np.delete(rises, -1, axis) & ~np.delete(rises, 0, axis)
    height = np.where(peaks, height, -np.inf).reshape(len(height), -1)
    best = np.argsort(-height, axis=1)[:, :MOST_SCAN_STARTS]
    dataset, rank = np.nonzero(np.take_along_axis(height, best, axis=1) > -np.inf)
    return dataset, grid[best[dataset, rank]]


def near_whole_data(solver: Solver, without: LeftOut, axes: list[Array]) -> tuple[Indices, Array]:
    """Starts at the whole data's maxima. A row that sways the evidence gets a scan as well, if there are axes."""
    log_ratio = solver.maxima().log_ratio
    error, precision = solver.leave_out(without, log_ratio[:1])
    influential = (error**2 / precision)[:, 0] > INFLUENTIAL_SHARE * solver.terms(log_ratio[:1])[0]
    dataset, starts = _for_each(np.arange(len(without)), np.exp(-log_ratio))
    if influential.any() and axes:
        rows = np.flatnonzero(influential)
        place, scanned = scan(solver, without.take(rows), axes)
        dataset, starts = np.append(dataset, rows[place]), np.vstack([starts, scanned])
    return dataset, starts
