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
MOST_ROUNDS, STEPS_A_ROUND, LEAST_GAIN = 40, 100, 0.02
"""Of Tipping and Faul's steps, which hand over to Newton's once they gain little."""


class Local(NamedTuple):
    """The evidence round each of some points. P is split between F's columns and the diagonal group's."""

    misfit: Array
    complexity: Array
    sparsity: Array
    quality: Array
    diagonal: Array
    low_rank: Array
    """The diagonal group's own block of P is diag(diagonal) − low_rank·low_rankᵀ."""
    cross: Array
    diagonal_quality: Array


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
            diagonal=seen[:, :, 0] ** 2,
            low_rank=low_rank,
            cross=across[:, :, 1:],
            diagonal_quality=across[:, :, 0],
        )


def _by_group(head: Arrowhead, local: Local) -> tuple[Array, Array, Array, Array]:
    """tr P_gg, |q_g|², |P_gh|² and q_gᵀP_gh q_h."""
    (groups, sizes), quality, points = head.rest_groups, local.quality, len(local.misfit)
    if len(head.owners) == head.groups == len(groups):  # every group is one column of F
        weighted = quality[:, :, None] * local.sparsity * quality[:, None, :]
        return local.sparsity.diagonal(axis1=1, axis2=2), quality**2, local.sparsity**2, weighted
    traces, qualities = np.zeros((2, points, head.groups))
    squares, forms = np.zeros((2, points, head.groups, head.groups))
    if sizes:
        traces[:, groups] = group_sums(local.sparsity.diagonal(axis1=1, axis2=2), sizes)
        qualities[:, groups] = group_sums(quality**2, sizes)
        weighted = quality[:, :, None] * local.sparsity * quality[:, None, :]
        squares[:, groups[:, None], groups] = group_sums(group_sums(local.sparsity**2, sizes), sizes, axis=1)
        forms[:, groups[:, None], groups] = group_sums(group_sums(weighted, sizes), sizes, axis=1)
    if head.diagonal_width:
        own, diagonal, low_rank, own_quality = head.largest, local.diagonal, local.low_rank, local.diagonal_quality
        explained = (low_rank**2).sum(axis=2)
        traces[:, own] = (diagonal - explained).sum(axis=1)
        qualities[:, own] = (own_quality**2).sum(axis=1)
        squares[:, own, own] = (diagonal * (diagonal - 2 * explained)).sum(axis=1)
        squares[:, own, own] += ((low_rank.mT @ low_rank) ** 2).sum(axis=(1, 2))
        forms[:, own, own] = (diagonal * own_quality**2).sum(axis=1)
        forms[:, own, own] -= ((own_quality[:, None] @ low_rank) ** 2).sum(axis=(1, 2))
        if sizes:
            squares[:, own, groups] = squares[:, groups, own] = group_sums((local.cross**2).sum(axis=1), sizes)
            mixed = (own_quality[:, None] @ local.cross)[:, 0] * quality
            forms[:, own, groups] = forms[:, groups, own] = group_sums(mixed, sizes)
    return traces, qualities, squares, forms


@np.errstate(divide="ignore", invalid="ignore")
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
    hessian = 2 * beta[:, :, None] * forms - squares
    if climbers.beta is None:
        hessian -= (beta * qualities)[:, :, None] * (beta * qualities)[:, None, :] / climbers.count
    hessian *= unit[:, :, None] * unit[:, None, :]
    diagonal = np.arange(unit.shape[1])
    hessian[:, diagonal, diagonal] += gradient

    # A group that would reach zero by its own step goes there, and the others take a joint step.
    alone = -gradient / np.abs(hessian[:, diagonal, diagonal])
    to_zero = np.log1p(-np.minimum(variances / unit, 1))
    bound = alive & (gradient > 0) & (alone <= to_zero)
    free = alive & ~bound
    step = np.where(bound, np.maximum(1.01 * to_zero, -10 * LONGEST_STEP), 0.0)
    moving = np.flatnonzero(free.any(axis=0))
    both_free = free[:, moving, None] & free[:, None, moving]
    joint = np.where(both_free, hessian[:, moving[:, None], moving], np.eye(len(moving)))
    step[:, moving] += free[:, moving] * _downhill(joint, (gradient * free)[:, moving])
    return unit, step, -(gradient * step).sum(axis=1)


def _downhill(hessian: Array, gradient: Array) -> Array:
    """Newton's step, unless it would go uphill or too far."""
    if gradient.shape[1] > FEW_GROUPS:  # the eigenvectors would cost ten times as much
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(hessian)
            step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
            if np.abs(step).max() < LONGEST_STEP:
                return step
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = (gradient[:, None] @ axes)[:, 0]
    lengths = slopes / np.maximum(np.maximum(np.abs(curvatures), np.abs(slopes) / LONGEST_STEP), 1e-11)
    return -(axes @ lengths[:, :, None])[:, :, 0]


@np.errstate(divide="ignore", invalid="ignore")
def newton(climbers: Climbers, starts: Array) -> Array:
    """Projected Newton steps to the nearest maximum. A step that does not help is tried again at a third the length."""
    variances, loss = starts.copy(), np.full(len(starts), np.inf)
    unit, step, length = np.zeros(starts.shape), np.zeros(starts.shape), np.ones(len(starts))
    active = np.arange(len(starts))

    def moved(chosen: Indices) -> Array:
        return np.maximum(variances[chosen] + unit[chosen] * np.expm1(length[chosen, None] * step[chosen]), 0)

    for _ in range(MOST_NEWTON_STEPS):
        part, trial = climbers.take(active), moved(active)
        local = part.look(trial)
        trial_loss = part.loss(local)
        new_unit, new_step, promise = _newton_step(part, local, trial)
        better = trial_loss <= loss[active] + 1e-14 * np.abs(trial_loss)
        accepted = active[better]
        variances[accepted], loss[accepted] = trial[better], trial_loss[better]
        unit[accepted], step[accepted] = new_unit[better], new_step[better]
        length[active] = np.where(better, 1.0, length[active] / 3)
        settled = better & (promise < SETTLED_LOSS)
        variances[active[settled]] = moved(active[settled])
        active = active[~settled & (length[active] > 1e-5)]
        if not len(active):
            break
    return variances


def coordinate_steps(climbers: Climbers, starts: Array) -> Array:
    """Tipping and Faul's steps: add, prune or re-estimate whichever group of one column gains most."""
    head, variances = climbers.head, starts.copy()
    single = np.bincount(head.owners, minlength=head.groups)[head.owners] == 1
    if climbers.held is not None:
        single &= ~climbers.held[head.owners]
    active = np.arange(len(starts) if single.any() else 0)
    for _ in range(MOST_ROUNDS):
        if not len(active):
            break
        part = climbers.take(active)
        by_column, unfinished = _round(part, part.look(variances[active]), variances[active][:, head.owners], single)
        variances[active[:, None], head.owners[single]] = by_column[:, single]
        active = active[unfinished]
    return variances


@np.errstate(divide="ignore", invalid="ignore")
def _round(climbers: Climbers, local: Local, variances: Array, single: Mask) -> tuple[Array, Mask]:
    """Steps on one factorisation. Each changes P by a term of rank one, which is kept apart from it."""
    points, count = np.arange(len(variances)), climbers.count
    sparsity, quality = local.sparsity.diagonal(axis1=1, axis2=2).copy(), local.quality.copy()
    misfit, unfinished = local.misfit[:, None].copy(), np.ones(len(points), dtype=bool)
    columns, gains = np.empty((len(points), STEPS_A_ROUND, len(single))), np.empty((len(points), STEPS_A_ROUND))
    for taken in range(STEPS_A_ROUND):
        # Adding δ to a column's v multiplies |K| by 1 + δP, and takes δq²/(1 + δP) from Q.
        reach = quality**2 / sparsity
        beta = (count - 1) / (misfit - reach) if climbers.beta is None else climbers.beta[:, None]
        change = np.maximum((beta * reach - 1) / sparsity, -variances)
        growth = 1 + change * sparsity
        fall = change * quality**2 / growth
        gain = -count * np.log1p(-fall / misfit) if climbers.beta is None else beta * fall
        gain -= np.log(growth)
        gain[~(np.isfinite(gain) & single & (sparsity > 0) & (growth > 1e-9))] = 0.0

        best = gain.argmax(axis=1)
        unfinished = gain[points, best] > LEAST_GAIN
        moving = unfinished & (misfit[:, 0] > 1e-5 * local.misfit)  # past that, the updates have lost their digits
        if not moving.any():
            break
        earlier = (gains[:, :taken] * columns[points, :taken, best])[:, None] @ columns[:, :taken]
        column = columns[:, taken] = local.sparsity[points, best] - earlier[:, 0]
        gains[:, taken] = np.where(moving, change[points, best] / growth[points, best], 0.0)
        variances[points, best] += np.where(moving, change[points, best], 0.0)
        pull = (gains[:, taken] * quality[points, best])[:, None]
        misfit -= pull * quality[points, best, None]
        quality -= pull * column
        sparsity -= gains[:, taken, None] * column**2
    return variances, unfinished
