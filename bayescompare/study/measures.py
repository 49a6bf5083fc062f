"""What a trial records of a fit: what is free always, and the rest by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bayescompare.algebra.problem import Problem
from bayescompare.basics.errors import InputError, describe
from bayescompare.data.simulators import Simulation
from bayescompare.jobs.settings import Settings
from bayescompare.methods.method import Method, Outline
from bayescompare.posterior.fit import Fit
from bayescompare.scores.agreement import SAME_MAXIMUM_NATS, judge, ratio_agrees
from bayescompare.scores.distance import Reference
from bayescompare.scores.folds import KeptFold, s_folds, sample_rows, score_folds, score_test
from bayescompare.scores.loo import scores_without_refits
from bayescompare.study.cell import Row
from bayescompare.study.recovery import (
    KINDS,
    WEIGHT_COLUMNS,
    Intervals,
    parameter_intervals,
    root_mean_square,
    weight_recovery,
)


@dataclass(frozen=True, eq=False)
class Replicate:
    """One dataset and one model, with whatever the methods can share."""

    simulation: Simulation
    problem: Problem
    settings: Settings
    seed: int
    fits: dict[str, Fit] = field(default_factory=dict)
    found_intervals: dict[str, dict[str, Intervals]] = field(default_factory=dict)

    def fit(self, method: str) -> Fit:
        if method not in self.fits:
            self.fits[method] = self.methods[method].run(self.problem, self.seed)
        return self.fits[method]

    @cached_property
    def standard(self) -> Method:
        return self.settings.reference_for(self.problem)

    @cached_property
    def methods(self) -> dict[str, Method]:
        return {method.name: method for method in (self.standard, *self.settings.methods)}

    @cached_property
    def has_reference(self) -> bool:
        """False for a model that is too large for full Bayes."""
        return not self.standard.obstacle(Outline.of(self.problem.design, len(self.problem.data)))

    def has_distance(self, fit: Fit) -> bool:
        return bool(self.problem.design.width) and self.has_reference and fit.method != self.standard.name

    def intervals(self, fit: Fit) -> dict[str, Intervals]:
        """For each kind of true parameter."""
        if fit.method not in self.found_intervals:
            self.found_intervals[fit.method] = parameter_intervals(fit, self.simulation.parameters)
        return self.found_intervals[fit.method]

    @cached_property
    def reference(self) -> Reference:
        method = self.standard.name
        try:
            return Reference(self.fit(method), self.simulation.test)
        except Exception as error:
            raise InputError(f"The reference, {method}, failed. {describe(error)}") from error

    @cached_property
    def folds(self) -> list[KeptFold]:
        folds = s_folds(self.problem, self.settings.folds, self.seed, self.settings.scored_rows)
        return [KeptFold(fold.whole, fold.held_out, fold.scored) for fold in folds]


class Measure(NamedTuple):
    take: Callable[[Fit, Replicate], Row]
    columns: dict[str, type]


def _floats(*names: str) -> dict[str, type]:
    return dict.fromkeys(names, float)


def _flags(*names: str) -> dict[str, type]:
    return dict.fromkeys(names, bool)


def _basics(fit: Fit, replicate: Replicate) -> Row:
    problem = fit.problem
    row: Row = {"nu_median": fit.nu.median} if fit.nu else {}
    if problem.design.width:
        row["ratio_q05"], row["ratio_median"], row["ratio_q95"] = fit.ratio
        row["on_boundary"] = fit.on_boundary
        row["singular"] = fit.on_boundary and any(group.sd.median == 0 for group in fit.groups.values())
        if problem.design.reads_by_sd:
            row["sd_median"] = fit.alpha.as_sd().median
    if problem.noise.conjugate:
        row["effective_parameters"] = fit.effective_parameters
    row |= {"log_evidence": fit.log_evidence, "count": problem.count, "rank": problem.rank}
    return row | {"converged": bool(fit.converged), "seconds": fit.seconds}


def _precisions(fit: Fit, replicate: Replicate) -> Row:
    return {f"{name}_median": fit.intervals[name].median for name in ("alpha", "beta") if name in fit.intervals}


def _maxima(fit: Fit, replicate: Replicate) -> Row:
    if not (fit.problem.noise.conjugate and fit.problem.design.width):
        return {}
    fit.problem.require_inferable()  # or the evidence has no maximum
    if fit.problem.maxima is None:
        return {}
    heights = fit.problem.maxima.log_evidence
    row: Row = {"several_maxima": len(heights) > 1}
    is_at_its_point = fit.evidence_kind in ("maximised", "at fixed α and β")  # a user's method may report any kind
    if fit.traits.point_estimate and is_at_its_point and fit.log_evidence is not None:
        gap = float(heights[0] - fit.log_evidence)
        row |= {"evidence_gap": max(gap, 0.0), "missed_maximum": gap > SAME_MAXIMUM_NATS}
    return row


def _percentile(fit: Fit, replicate: Replicate) -> Row:
    if not replicate.has_distance(fit):
        return {}
    percentiles = [group.ratio_percentile for group in replicate.reference.group_distances(fit).values()]
    converged = bool(replicate.reference.fit.converged)
    return {
        "ratio_percentile": percentiles[0],
        "ratio_agrees": all(map(ratio_agrees, percentiles)),
        "reference_converged": converged,
    }


def _distance(fit: Fit, replicate: Replicate) -> Row:
    if not replicate.has_distance(fit):
        return {}
    distance = replicate.reference.distance(fit)
    found = judge(distance)
    return distance.measures | {"weights_agree": found.weights, "predictions_agree": found.predictions}


def _test(fit: Fit, replicate: Replicate) -> Row:
    score = score_test(fit, replicate.simulation.test)
    row = {"test_log_score": score.elpd / score.population, "test_rmse": score.rmse, "test_coverage": score.coverage}
    return row | {"test_reliable": score.reliable}


def _truth(fit: Fit, replicate: Replicate) -> Row:
    simulation = replicate.simulation
    if simulation.truth is None:
        return {}
    return {"truth_rmse": root_mean_square(fit.predict(simulation.test).mean - simulation.truth)}


def _weights(fit: Fit, replicate: Replicate) -> Row:
    return weight_recovery(fit, replicate.simulation)


def _intervals(fit: Fit, replicate: Replicate) -> Row:
    row = {}
    for kind, found in replicate.intervals(fit).items():
        row[f"{kind}_coverage"], row[f"{kind}_length"] = found.coverage, found.length
    return row


def _lengths(fit: Fit, replicate: Replicate) -> Row:
    own = replicate.intervals(fit)
    if not own or not replicate.has_distance(fit):
        return {}
    full = replicate.intervals(replicate.reference.fit)
    return {f"{kind}_relative_length": found.length / full[kind].length for kind, found in own.items()}


def _loo(fit: Fit, replicate: Replicate) -> Row:
    found = scores_without_refits(fit, sample_rows(len(fit.data), replicate.seed, replicate.settings.scored_rows))
    key = next((key for key in ("loo", "psis") if key in found), None)
    return {f"elpd_{key}": found[key].elpd, "loo_reliable": found[key].reliable} if key else {}


def _kfold(fit: Fit, replicate: Replicate) -> Row:
    scores, failures = score_folds(replicate.folds, {fit.method: replicate.methods[fit.method]}, replicate.seed)
    if failures:
        raise InputError(f"There is no S-fold score: {failures[fit.method]}")
    return {"elpd_kfold": scores[fit.method].elpd, "kfold_reliable": scores[fit.method].reliable}


BASICS = Measure(
    _basics,
    _floats("ratio_median", "ratio_q05", "ratio_q95", "sd_median", "nu_median", "effective_parameters", "log_evidence")
    | {"count": int, "rank": int, "on_boundary": bool, "singular": bool, "converged": bool, "seconds": float},
)
MEASURES = {
    "precisions": Measure(_precisions, _floats("alpha_median", "beta_median")),
    "maxima": Measure(_maxima, _flags("several_maxima", "missed_maximum") | _floats("evidence_gap")),
    "percentile": Measure(_percentile, _floats("ratio_percentile") | _flags("ratio_agrees", "reference_converged")),
    "distance": Measure(
        _distance,
        _floats("ratio_width", "weight_shift", "sd_ratio_min", "sd_ratio_max", "kl")
        | _flags("weights_agree", "predictions_agree"),
    ),
    "test": Measure(_test, _floats("test_log_score", "test_rmse", "test_coverage") | _flags("test_reliable")),
    "truth": Measure(_truth, _floats("truth_rmse")),
    "weights": Measure(_weights, _floats(*WEIGHT_COLUMNS)),
    "intervals": Measure(_intervals, _floats(*(f"{kind}_{what}" for kind in KINDS for what in ("coverage", "length")))),
    "lengths": Measure(_lengths, _floats(*(f"{kind}_relative_length" for kind in KINDS))),
    "loo": Measure(_loo, _floats("elpd_loo", "elpd_psis") | _flags("loo_reliable")),
    "kfold": Measure(_kfold, _floats("elpd_kfold") | _flags("kfold_reliable")),
}
DEFAULT_SCORES = ("maxima", "percentile", "distance", "test", "truth", "weights", "intervals", "lengths")
