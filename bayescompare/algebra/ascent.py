"""Climbing the evidence in the variances v_g = 1/λ_g, which may be zero, from many starts at once.

All derivatives follow from P = ΦᵀK⁻¹Φ and q = ΦᵀK⁻¹z, the sparsity and quality of Tipping and Faul (2003):

    ∂D/∂v_g = tr P_gg        ∂Q/∂v_g = −|q_g|²        ∂²D/∂v_g∂v_h = −|P_gh|²        ∂²Q/∂v_g∂v_h = 2 q_gᵀ P_gh q_h

The loss is −2 ln evidence less a constant: D + n ln Q at the best β, or D + βQ at a given one.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bayescompare.algebra.arrowhead import Arrowhead
from bayescompare.algebra.left_out import DenseRows
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, Indices, Mask, group_sums

MOST_NEWTON_STEPS, LONGEST_STEP, SETTLED_LOSS = 300, 2.5, 1e-10
FEW_GROUPS = 12
LARGE_FACTOR = 4000
NEAR_LOSS, SAME_PLACE = 0.5, 0.02
"""Climbers with so little left to gain, and within so small a share of a unit of each other, go on as one."""


class Diagonal(NamedTuple):
    """The diagonal group's part of P and q. Its own block of P is diag(diagonal) − low_rank·low_rankᵀ."""

    diagonal: Array
    low_rank: Array
    cross: Array
    quality: Array


class Local(NamedTuple):
    """The evidence round each of some points, with P and q for F's columns."""

    misfit: Array
    complexity: Array
    sparsity: Array
    quality: Array
    largest: Diagonal | None = None


@dataclass(frozen=True, eq=False)
class Climbers:
    """One problem for each start."""

    spectrum: Spectrum
    head: Arrowhead
    without: DenseRows | None = None
    """The row that each leaves out."""
    beta: Array | None = None
    """Each one's β, if that is held."""
    held: Mask | None = None
    """The groups whose v stays at its start."""

    @property
    def count(self) -> int:
        return self.spectrum.count - (self.without is not None)

    def take(self, chosen: Indices | slice) -> Self:
        without = None if self.without is None else self.without.take(chosen)
        return replace(self, without=without, beta=None if self.beta is None else self.beta[chosen])

    def precision(self, misfit: Array) -> Array:
        return self.count / misfit if self.beta is None else self.beta

    def loss(self, local: Local) -> Array:
        fit = self.count * np.log(local.misfit) if self.beta is None else self.beta * local.misfit
        return local.complexity + fit

    def look(self, variances: Array) -> Local:
        if self.head.least_squares is not None and self.without is None:
            return Local(*self.head.least_squares.at(variances))
        if len(variances) == 1 or self.head.diagonal_width or self.head.rest.size < LARGE_FACTOR:
            return self._from_factor(variances)
        # A factor has a column for each that any of its points uses, and different points use different ones.
        points = (slice(point, point + 1) for point in range(len(variances)))
        parts = [self.take(point)._from_factor(variances[point])[:4] for point in points]
        misfit, complexity, sparsity, quality = map(np.concatenate, zip(*parts, strict=True))
        return Local(misfit, complexity, sparsity, quality)

    def _from_factor(self, variances: Array) -> Local:
        head, factor = self.head, self.head.factor(variances)
        columns = np.column_stack([head.target, head.rest])
        if self.without is not None:
            rows = (self.without.left @ head.rotation)[:, :, None]
            columns = np.concatenate([np.broadcast_to(columns, (len(rows), *columns.shape)), rows], axis=2)
        upper, lower = factor.whiten(columns)
        products = upper.mT @ upper
        products += lower.mT @ lower
        seen = (head.singular * factor.damping)[:, : head.diagonal_width, None]
        across, low_rank = seen * upper[:, : head.diagonal_width], seen * factor.top[:, : head.diagonal_width]
        complexity = factor.log_determinant + self.spectrum.flat.log_volume
        if self.without is not None:
            root = np.sqrt(products[:, -1, -1] + self.without.slack)[:, None]
            products[:, -1, 0] += self.without.residual
            row, diagonal_row = products[:, -1, :-1] / root, across[:, :, -1:] / root[:, None]
            products = products[:, :-1, :-1] - row[:, :, None] * row[:, None, :]
            across = across[:, :, :-1] - diagonal_row * row[:, None, :]
            low_rank = np.concatenate([low_rank, diagonal_row], axis=2)
            complexity = complexity + 2 * np.log(root[:, 0])
        return Local(
            misfit=self.spectrum.residual_ss + products[:, 0, 0],
            complexity=complexity,
            sparsity=products[:, 1:, 1:],
            quality=products[:, 0, 1:],
            largest=Diagonal(seen[:, :, 0] ** 2, low_rank, across[:, :, 1:], across[:, :, 0]),
        )


def _by_group(head: Arrowhead, local: Local) -> tuple[Array, Array, Array, Array]:
    """tr P_gg, |q_g|², |P_gh|² and q_gᵀP_gh q_h."""
    quality = local.quality
    if len(head.owners) == head.groups and not head.diagonal_width:  # every group is one column of F
        weighted = quality[:, :, None] * local.sparsity * quality[:, None, :]
        return local.sparsity.diagonal(axis1=1, axis2=2), quality**2, local.sparsity**2, weighted
    (groups, sizes), points = head.rest_groups, len(quality)
    traces, qualities = np.zeros((2, points, head.groups))
    squares, forms = np.zeros((2, points, head.groups, head.groups))
    if sizes:
        traces[:, groups] = group_sums(local.sparsity.diagonal(axis1=1, axis2=2), sizes)
        qualities[:, groups] = group_sums(quality**2, sizes)
        weighted = quality[:, :, None] * local.sparsity * quality[:, None, :]
        squares[:, groups[:, None], groups] = group_sums(group_sums(local.sparsity**2, sizes), sizes, axis=1)
        forms[:, groups[:, None], groups] = group_sums(group_sums(weighted, sizes), sizes, axis=1)
    if head.diagonal_width and local.largest is not None:
        own, (diagonal, low_rank, cross, own_quality) = head.largest, local.largest
        explained = (low_rank**2).sum(axis=2)
        traces[:, own] = (diagonal - explained).sum(axis=1)
        qualities[:, own] = (own_quality**2).sum(axis=1)
        squares[:, own, own] = (diagonal * (diagonal - 2 * explained)).sum(axis=1)
        squares[:, own, own] += ((low_rank.mT @ low_rank) ** 2).sum(axis=(1, 2))
        forms[:, own, own] = (diagonal * own_quality**2).sum(axis=1)
        forms[:, own, own] -= ((own_quality[:, None] @ low_rank) ** 2).sum(axis=(1, 2))
        if sizes:
            squares[:, own, groups] = squares[:, groups, own] = group_sums((cross**2).sum(axis=1), sizes)
            mixed = (own_quality[:, None] @ cross)[:, 0] * quality
            forms[:, own, groups] = forms[:, groups, own] = group_sums(mixed, sizes)
    return traces, qualities, squares, forms


def _newton_step(climbers: Climbers, local: Local, variances: Array) -> tuple[Array, Array, Array]:
    """A unit for each group, a step x that moves v by unit·(eˣ − 1), and the fall in the loss that it promises.

    The unit is v plus the variance at which the data begin to notice the group, so x is linear in v near zero and
    logarithmic far from it.
    """
    traces, qualities, squares, forms = _by_group(climbers.head, local)
    own_squares, beta = squares.diagonal(axis1=1, axis2=2), climbers.precision(local.misfit)[:, None]
    alive = (traces > 0) & (own_squares > 0)
    if climbers.held is not None:
        alive &= ~climbers.held
    unit = np.where(alive, traces / own_squares, 0.0)
    gradient = unit * (traces - beta * qualities)
    hessian = forms  # in place, since with hundreds of groups these are the largest arrays
    hessian *= 2 * beta[:, :, None]
    hessian -= squares
    if climbers.beta is None:
        pulls = beta * qualities
        hessian -= (pulls / climbers.count)[:, :, None] * pulls[:, None, :]
    hessian *= unit[:, :, None] * unit[:, None, :]
    curvature = np.einsum("pgg->pg", hessian)
    curvature += gradient

    # A group that would reach zero by its own step goes there, and the others take a joint step.
    alone = -gradient / np.abs(curvature)
    to_zero = np.log1p(-np.minimum(variances / unit, 1))
    bound = alive & (gradient > 0) & (alone <= to_zero)
    free = alive & ~bound
    step = np.where(bound, np.maximum(1.01 * to_zero, -10 * LONGEST_STEP), 0.0)
    if free.all():
        step = _downhill(hessian, gradient)
    else:
        # Each point's free groups come first, and the others that fill up its row are left as they are.
        points = np.arange(len(free))[:, None]
        moving = np.argsort(~free, axis=1, kind="stable")[:, : free.sum(axis=1).max()]
        is_free = free[points, moving]
        joint = hessian[points[:, :, None], moving[:, :, None], moving[:, None, :]]
        joint = np.where(is_free[:, :, None] & is_free[:, None, :], joint, np.eye(moving.shape[1]))
        step[points, moving] += is_free * _downhill(joint, is_free * gradient[points, moving])
    return unit, step, -(gradient * step).sum(axis=1)


def _downhill(hessian: Array, gradient: Array) -> Array:
    """Newton's step, unless it would go uphill or too far."""
    if gradient.shape[1] > FEW_GROUPS:  # the eigenvectors would cost ten times as much
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(hessian)
            step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
            if np.abs(step).max() < LONGEST_STEP:
                return step
    return bounded_descent(hessian, gradient, LONGEST_STEP, 1e-11)


def bounded_descent(hessian: Array, gradient: Array, longest: float, least_curvature: float) -> Array:
    """Newton's step with every curvature taken as positive, and no longer than `longest` along any principal axis."""
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = (gradient[:, None] @ axes)[:, 0]
    lengths = slopes / np.maximum(np.maximum(np.abs(curvatures), np.abs(slopes) / longest), least_curvature)
    return -(axes @ lengths[:, :, None])[:, :, 0]


@np.errstate(divide="ignore", invalid="ignore")
def newton(climbers: Climbers, starts: Array) -> Array:
    """Projected Newton steps to the nearest maximum. A step that does not help is tried again at a third the length."""
    ends, active = starts.copy(), np.arange(len(starts))
    joined: dict[int, int] = {}
    one_problem = climbers.without is None and climbers.held is None and climbers.beta is None
    variances, trial, loss = starts, starts, np.full(len(starts), np.inf)
    unit, step, length = np.zeros(starts.shape), np.zeros(starts.shape), np.ones(len(starts))
    for _ in range(MOST_NEWTON_STEPS):
        local = climbers.look(trial)
        trial_loss = climbers.loss(local)
        better = trial_loss <= loss + 1e-14 * np.abs(trial_loss)
        new_unit, new_step, promise = _newton_step(climbers, local, trial)
        if better.all():
            variances, loss, unit, step, length = trial, trial_loss, new_unit, new_step, np.ones(len(trial))
        else:
            loss, length = np.where(better, trial_loss, loss), np.where(better, 1.0, length / 3)
            variances, unit, step = np.where(better[:, None], (trial, new_unit, new_step), (variances, unit, step))
        trial = np.maximum(variances + unit * np.expm1(length[:, None] * step), 0)
        settled = better & (promise < SETTLED_LOSS)
        going = ~settled & (length > 1e-5)
        if one_problem and len(trial) > 1:
            leaders = _leaders(trial, unit, going & better & (promise < NEAR_LOSS))
            follows = leaders < np.arange(len(trial))
            joined |= dict(zip(active[follows].tolist(), active[leaders[follows]].tolist(), strict=True))
            going &= ~follows
        if going.all():
            continue
        ends[active] = np.where(settled[:, None], trial, variances)
        if not going.any():
            break
        climbers = climbers.take(going.nonzero()[0])
        active, variances, trial, loss, unit, step, length = (
            values[going] for values in (active, variances, trial, loss, unit, step, length)
        )
    else:
        ends[active] = variances
    for follower, leader in sorted(joined.items()):
        ends[follower] = ends[leader]
    return ends


def _leaders(variances: Array, unit: Array, near_maximum: Mask) -> Indices:
    """For each point, the first that is about to reach the same maximum, which may be itself."""
    met = (np.abs(variances[:, None] - variances) <= SAME_PLACE * unit).all(axis=2)
    met &= near_maximum[:, None] & near_maximum
    np.fill_diagonal(met, True)
    return met.argmax(axis=1)
