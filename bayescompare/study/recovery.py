"""How well a fit recovers a simulator's true parameters.

An interval holds a value if the value lies between its ends, or on one. So the interval of a pruned weight, which is
the single point 0, holds a true 0 and nothing else.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.data.simulators import Parameters, Simulation
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Marginals, combinations
from bayescompare.posterior.records import Interval
from bayescompare.study.cell import Row

KINDS = ("intercept", "within", "between", "effect", "sd", "noise_sd")
"""Of the true parameters of grouped data."""
MOST_EFFECTS = 20
"""Of a dataset's levels, spread evenly. More would cost time, and add little to a mean over replicates."""
WEIGHT_COLUMNS = (
    *("weight_coverage", "weight_rmse", "zero_coverage", "nonzero_coverage", "nonzero_detected"),
    *("false_pruning", "false_keeping"),
)


class Intervals(NamedTuple):
    """The ends of some 90% intervals, and the true values."""

    low: Array
    high: Array
    truth: Array

    @classmethod
    def of(cls, found: Marginals, truth: Sequence[float] | Array) -> "Intervals":
        return cls(found.q05, found.q95, np.asarray(truth, dtype=float))

    def take(self, places: Sequence[int]) -> "Intervals":
        return Intervals(*(values[list(places)] for values in self))

    def hold(self, values: Array | float) -> Mask:
        return (self.low <= values) & (values <= self.high)

    @property
    def coverage(self) -> float:
        return float(self.hold(self.truth).mean())

    @property
    def length(self) -> float:
        return float(np.mean(self.high - self.low))


def parameter_intervals(fit: Fit, true: Parameters | None) -> dict[str, Intervals]:
    """For each of `KINDS` that both the simulator and the model have."""
    if true is None or not _means_the_same(fit, true):
        return {}
    found = _coefficient_intervals(fit, true)
    column_of = {name: column for column, name in enumerate(fit.problem.design.names)}
    if levels := [name for name in true.effects if name in column_of]:
        places = np.linspace(0, len(levels) - 1, min(len(levels), MOST_EFFECTS)).round().astype(np.intp)
        chosen = [levels[place] for place in places]
        vectors = np.zeros((len(chosen), len(column_of)))
        vectors[np.arange(len(chosen)), [column_of[name] for name in chosen]] = 1
        effects = combinations(fit.posterior, fit.problem.design, vectors)
        found["effect"] = Intervals.of(effects, [true.effects[name] for name in chosen])
    if groups := [name for name in true.sds if name in fit.groups]:
        found["sd"] = _sd_intervals([fit.groups[name].sd for name in groups], [true.sds[name] for name in groups])
    # A Student-t's scale is no sd, and without the levels' effects the noise would stand for them too.
    if true.noise_sd is not None and fit.problem.noise.conjugate and len(groups) == len(true.sds):
        found["noise_sd"] = _sd_intervals([fit.noise_sd], [true.noise_sd])
    return found


def _means_the_same(fit: Fit, true: Parameters) -> bool:
    """Whether the model's parameters are the simulator's, rather than others of the same names.

    A covariate that matters and is left out is absorbed by the rest. A smooth or a flat factor moves the intercept.
    """
    if fit.model.formula is None or any(block.kind == "smooth" for block in fit.problem.design.blocks):
        return False
    flat = {"intercept": true.intercept, **true.within, **true.between}
    needed = {name for name, value in flat.items() if value != 0}
    return needed <= set(fit.coefficients.names) <= set(flat)


def _coefficient_intervals(fit: Fit, true: Parameters) -> dict[str, Intervals]:
    kinds: dict[str, Mapping[str, float]] = {
        "intercept": {"intercept": true.intercept},
        "within": true.within,
        "between": true.between,
    }
    names, values = fit.coefficients.names, {name: value for kind in kinds.values() for name, value in kind.items()}
    every = Intervals.of(fit.coefficients, [values.get(name, np.nan) for name in names])
    places = {kind: [names.index(name) for name in own if name in names] for kind, own in kinds.items()}
    return {kind: every.take(own) for kind, own in places.items() if own}


def _sd_intervals(intervals: Sequence[Interval], truth: Sequence[float]) -> Intervals:
    low, _, high = np.array(intervals).T
    return Intervals(low, high, np.array(truth, dtype=float))


def weight_recovery(fit: Fit, simulation: Simulation) -> Row:
    """Those of `WEIGHT_COLUMNS` that apply."""
    places = _slope_places(fit, simulation)
    if not places:
        return {}
    found, slopes = fit.coefficients, np.asarray(simulation.coefficients, dtype=float)
    intervals = Intervals(found.q05[places], found.q95[places], slopes)
    row = {"weight_coverage": intervals.coverage, "weight_rmse": root_mean_square(found.mean[places] - slopes)}

    is_zero, covered = slopes == 0, intervals.hold(slopes)
    has_ard = all(found.names[place] in fit.problem.design.groups for place in places)
    shares = {}
    if has_ard or is_zero.any():
        shares["zero_coverage"] = covered[is_zero]
        shares["nonzero_coverage"] = covered[~is_zero]
        shares["nonzero_detected"] = ~intervals.hold(0.0)[~is_zero]
    if has_ard and fit.traits.point_estimate:  # no other kind of method prunes
        pruned = np.array([fit.groups[found.names[place]].sd.median == 0 for place in places])
        shares["false_pruning"] = pruned[~is_zero]
        shares["false_keeping"] = ~pruned[is_zero]
    return row | {name: float(flags.mean()) for name, flags in shares.items() if len(flags)}


def _slope_places(fit: Fit, simulation: Simulation) -> list[int]:
    """Where each true slope stands among the fit's coefficients. Empty unless they all do."""
    design = fit.problem.design
    if simulation.coefficients is None or not design.is_linear or design.constant_features:
        return []
    names, features = fit.coefficients.names, simulation.data.inputs.numeric_names
    if fit.model.formula is None:
        return list(range(1, len(names)))  # the intercept comes first
    if set(features) != set(names) - {"intercept"}:
        return []
    return [names.index(feature) for feature in features]


def root_mean_square(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))
