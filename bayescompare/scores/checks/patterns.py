"""Tests for patterns in residuals. A pattern must be both beyond chance and large enough to matter."""

import math
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.scores.checks.residuals import robust_sd

FALSE_ALARM_RATE = 0.002
"""Of each kind of pattern, over all the places where it is looked for."""
LEAST_CURVE_SHARE, LEAST_SPREAD_RATIO, LEAST_SKEWNESS = 0.03, 1.5, 0.5
FEWEST_ROWS_OF_A_LEVEL = 8
TAIL_DOFS = (1.5, 2.5, 4.0, 6.0, 10.0)


class Curve(NamedTuple):
    along: str
    share: float
    """Of the residuals' variance."""
    remainder: Array
    """The residuals without it."""
    despite_uneven_noise: bool
    """Whether it also passes a test that does not take the noise to be even."""


class Spread(NamedTuple):
    """The noise's sd in the lowest and the highest third along something, or in its quietest and noisiest level."""

    along: str
    first: float
    last: float
    levels: tuple[str, str] | None = None


def without(values: Array, *columns: Array) -> Array:
    """What least squares on a constant and those columns leaves."""
    known = np.column_stack([np.ones(len(values)), *columns])
    return values - known @ np.linalg.lstsq(known, values, rcond=1e-10)[0]


def standardised(values: Array) -> Array:
    return (values - values.mean()) / (values.std() or 1.0)


def find_curve(residual: Array, fitted: Array, probes: dict[str, Array]) -> Curve | None:
    """The F test of a square and a cube of each probe, as in Ramsey's (1969) RESET."""
    from scipy.special import chdtrc, fdtrc

    best, least, level = None, math.inf, FALSE_ALARM_RATE / max(len(probes), 1)
    for name, probe in probes.items():
        x = standardised(probe)
        both = without(np.column_stack([residual, x**2, x**3]), x, fitted)
        rest, (bends, lengths, _) = both[:, 0], np.linalg.svd(both[:, 1:], full_matrices=False)
        bends = bends[:, lengths > 1e-6 * math.sqrt(len(x))]
        sizes, count, spare = rest @ bends, bends.shape[1], len(x) - 3 - bends.shape[1]
        if not count or not rest.any():
            continue
        share = min(float(sizes @ sizes / (rest @ rest)), 1 - 1e-12)
        chance = fdtrc(count, spare, share / (1 - share) * spare / count)
        if chance < min(level, least) and share > LEAST_CURVE_SHARE:
            remainder = rest - bends @ sizes
            # The sandwich variance, with each residual enlarged for its leverage (HC3).
            scores = bends * (remainder / np.maximum(1 - (bends**2).sum(axis=1), 0.05))[:, None]
            robust = chdtrc(count, sizes @ np.linalg.pinv(scores.T @ scores) @ sizes) < level
            best, least = Curve(name, share, remainder, bool(robust)), chance
    return best


def _ranks(values: Array) -> Array:
    """Tied values share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[inverse]


def find_spread(residual: Array, probes: dict[str, Array], factors: dict[str, np.ndarray]) -> Spread | None:
    """Rank tests of the residuals' sizes, which heavy tails do not disturb (Fligner and Killeen 1976).

    The first probe is preferred if it is significant, and otherwise the clearest.
    """
    from scipy.special import chdtrc, ndtri

    size = np.abs(residual - np.median(residual))
    scores = standardised(ndtri(0.5 + _ranks(size) / (2 * len(size) + 2)))
    found: list[tuple[float, Spread]] = []

    def sd(rows: Mask) -> float:
        return math.sqrt(math.pi / 2) * float(size[rows].mean())

    for name, probe in probes.items():
        statistic = float(scores @ standardised(_ranks(probe))) ** 2 / len(scores)
        low, high = np.quantile(probe, [1 / 3, 2 / 3])
        lowest, highest = probe <= low, probe >= high
        if low == high:  # most rows share one value, and are held against the others
            lowest, highest = (probe <= low, probe > low) if probe.max() > low else (probe < low, probe >= low)
        found.append((chdtrc(1, statistic), Spread(name, sd(lowest), sd(highest))))
    for name, cells in factors.items():
        labels, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
        large = np.flatnonzero(counts >= FEWEST_ROWS_OF_A_LEVEL)
        if len(large) > 1:
            means = np.bincount(codes, scores)[large] / counts[large]
            statistic = float(counts[large] @ (means - np.average(means, weights=counts[large])) ** 2)
            quiet, noisy = large[means.argmin()], large[means.argmax()]
            spread = Spread(name, sd(codes == quiet), sd(codes == noisy), (str(labels[quiet]), str(labels[noisy])))
            found.append((chdtrc(len(large) - 1, statistic), spread))
    clear = [
        (chance, spread)
        for chance, spread in found
        if chance < FALSE_ALARM_RATE / len(found)
        and max(spread.first, spread.last) > LEAST_SPREAD_RATIO * min(spread.first, spread.last)
    ]
    if not clear:
        return None
    return clear[0][1] if clear[0][1] is found[0][1] else min(clear, key=lambda test: test[0])[1]


def skewness(values: Array) -> float:
    return float(np.mean(standardised(values) ** 3))


def is_skewed(residual: Array) -> bool:
    """Its error is taken from the residuals themselves, so that heavy tails alone do not pass for skew."""
    from scipy.special import ndtri

    z, skew = standardised(residual), skewness(residual)
    error = max(float(np.std(z**3 - 3 * z - 1.5 * skew * z**2)), math.sqrt(6)) / math.sqrt(len(z))
    return abs(skew) > max(LEAST_SKEWNESS, -ndtri(FALSE_ALARM_RATE / 2) * error)


def heavy_tail_nats(residual: Array) -> float:
    """How much better than a Gaussian the best Student-t with at most ten degrees of freedom fits."""
    spread = robust_sd(residual)
    if spread == 0:
        return 0.0
    squares, scales = ((residual - np.median(residual)) / spread) ** 2, np.geomspace(0.6, 1.3, 9)
    best = -math.inf
    for dof in TAIL_DOFS:
        constant = math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - math.log(dof * math.pi) / 2
        kernel = np.log1p(squares / (dof * scales[:, None] ** 2)).mean(axis=1)
        best = max(best, float((constant - np.log(scales) - (dof + 1) / 2 * kernel).max()))
    gaussian = -math.log(2 * math.pi * math.e * residual.var() / spread**2) / 2
    return len(residual) * (best - gaussian)
