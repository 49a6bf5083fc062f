"""The modes of a regression's posterior under Student-t noise, and the mass of each. It works on plain arrays.

`starts` proposes fits that resist bad rows, `climb` takes each to a mode, and `mass` weighs the modes.
"""

from dataclasses import dataclass

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.methods.modes.climb import climb
from bayescompare.methods.modes.mass import Region, distinct_regions, locate, weigh
from bayescompare.methods.modes.regression import Regression, require_scale
from bayescompare.methods.modes.starts import propose_starts

__all__ = ["Modes", "Regression", "RobustMode", "find_modes", "require_scale"]

RIVAL_SHARE = 0.01
"""A mode with more of the mass than this must not be left out in silence."""
FEWEST_COLUMNS_FOR_THREADS = 128
"""LAPACK factors a narrower matrix column by column. Threads then gain nothing, and on a busy machine lose tenfold."""


@dataclass(frozen=True, eq=False)
class RobustMode:
    coefficients: Array
    """One for each column of the matrix."""
    row_weights: Array
    """Each row's expected precision in units of β: about one for an ordinary row, and near zero for an outlier."""
    log_precisions: Array
    """ln α of each group."""
    log_beta: float
    dof: float
    log_mass: float
    """ln p(t, this mode)."""
    log_mass_error: float
    """Its standard error. A mode that has no close rival is weighed only roughly."""


@dataclass(frozen=True, eq=False)
class Modes:
    found: tuple[RobustMode, ...]
    """The dominant mode first. Those that are plainly negligible may be absent."""
    _regression: Regression
    _rotation: Array | None
    _regions: list[Region]

    @property
    def shares(self) -> Array:
        """Each mode's share of the posterior's mass."""
        masses = np.exp([mode.log_mass - self.found[0].log_mass for mode in self.found])
        return masses / masses.sum()

    @property
    def rival_share(self) -> float:
        """The mass outside the dominant mode, or zero if that is too little to matter."""
        share = float(self.shares[1:].sum())
        return 0.0 if share <= RIVAL_SHARE else share

    def locate(self, coefficients: Array, log_precisions: Array, log_beta: Array, log_dof: Array) -> Indices:
        """The index of the mode that each draw is in. The draws are along the first axis of every argument."""
        if self._rotation is not None:
            coefficients = coefficients @ self._rotation
        return locate(self._regions, self._regression.pack(coefficients, log_precisions, log_beta, log_dof))


@np.errstate(over="ignore", under="ignore")
def find_modes(regression: Regression) -> Modes:
    """Search for the posterior's modes, and weigh them. The same regression always gives the same answer.

    Raises `InputError` if the noise collapses onto rows that the matrix fits exactly.
    """
    from threadpoolctl import threadpool_limits

    rng = np.random.default_rng(0)
    regression, rotation = regression.narrowed()
    with threadpool_limits(1 if regression.width < FEWEST_COLUMNS_FOR_THREADS else None):
        peaks = climb(regression, propose_starts(regression, rng))
        regions = weigh(regression, distinct_regions(regression, peaks), rng)
    found = []
    for region in regions:
        peak = peaks.take(region.peak)
        found.append(
            RobustMode(
                peak.coefficients if rotation is None else rotation @ peak.coefficients,
                peak.row_weights,
                peak.log_precisions,
                float(peak.log_beta),
                float(np.exp(peak.log_dof)),
                region.log_mass,
                region.log_mass_error,
            )
        )
    return Modes(tuple(found), regression, rotation, regions)
