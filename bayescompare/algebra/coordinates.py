"""Tipping and Faul's (2003) steps, one column at a time. `ascent.py` defines P and q."""

import numpy as np

from bayescompare.algebra.ascent import Climbers, Local
from bayescompare.basics.arrays import Array, Mask

MOST_ROUNDS, STEPS_A_ROUND, LEAST_GAIN = 40, 100, 0.02
"""The steps hand over to Newton's once they gain little."""


def coordinate_steps(climbers: Climbers, starts: Array) -> Array:
    """Add, prune or re-estimate whichever group of one column gains most."""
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
    least_misfit = 1e-5 * local.misfit  # past that, the updates have lost their digits
    rows, firsts = local.sparsity.reshape(-1, len(single)), points * len(single)
    for taken in range(STEPS_A_ROUND):
        # Adding δ to a column's v multiplies |K| by 1 + δP, and takes δq²/(1 + δP) from Q.
        squares = quality * quality
        reach = squares / sparsity
        beta = (count - 1) / (misfit - reach) if climbers.beta is None else climbers.beta[:, None]
        change = np.maximum((beta * reach - 1.0) / sparsity, -variances)
        growth = 1.0 + change * sparsity
        fall = change * squares / growth
        gain = -count * np.log1p(fall / -misfit) if climbers.beta is None else beta * fall
        gain -= np.log(growth)
        gain = np.where(np.isfinite(gain) & single & (sparsity > 0.0) & (growth > 1e-9), gain, 0.0)

        best = gain.argmax(axis=1)
        chosen = firsts + best
        unfinished = gain.take(chosen) > LEAST_GAIN
        moving = unfinished & (misfit[:, 0] > least_misfit)
        if not moving.any():
            break
        earlier = (gains[:, :taken] * columns[points, :taken, best])[:, None] @ columns[:, :taken]
        column = np.subtract(rows.take(chosen, axis=0), earlier[:, 0], out=columns[:, taken])
        step = np.where(moving, change.take(chosen), 0.0)
        gains[:, taken] = np.where(moving, step / growth.take(chosen), 0.0)
        variances.flat[chosen] += step
        own_gain, own_quality = gains[:, taken, None], quality.take(chosen)[:, None]
        pull = own_gain * own_quality
        misfit -= pull * own_quality
        quality -= pull * column
        sparsity -= own_gain * (column * column)
    return variances, unfinished
