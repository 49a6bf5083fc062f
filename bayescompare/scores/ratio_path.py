"""The evidence and the prediction errors as functions of α/β, and the evidence over (ln α, ln β)."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem, prepare
from bayescompare.algebra.solver import Solver
from bayescompare.algebra.spectrum import profile
from bayescompare.basics.arrays import Array, Indices, row_blocks
from bayescompare.basics.errors import InputError, require_integer
from bayescompare.basics.phrases import legible, number
from bayescompare.basics.tables import Table
from bayescompare.data.dataset import Dataset, as_inputs
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Prediction, predict
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points, Quantity
from bayescompare.scores.folds import OpenFold, require_splits, s_folds

PATH_POINTS, PATH_MARGIN, SURFACE_POINTS = 241, 8.0, 81
ERROR_NAMES = {"loo": "LOO", "kfold": "S-fold", "truth": "noise-free targets"}


@dataclass(frozen=True, eq=False, repr=False)
class RatioPath:
    """`curves` has "evidence" (its log at the best β), and the RMSEs "loo", "kfold" and "truth" where they apply."""

    ratio: Array
    curves: dict[str, Array]
    optima: dict[str, float]
    """The α/β at which each curve is best: 0 or ∞ if that is at an end."""

    def _table(self) -> Table:
        rows = [("log evidence", number(self.optima["evidence"], 3), f"{np.nanmax(self.curves['evidence']):.2f}")]
        for name, label in ERROR_NAMES.items():
            if name in self.curves:
                rows.append((f"RMSE, {label}", number(self.optima[name], 3), number(np.nanmin(self.curves[name]))))
        title = f"Ratio path: α/β from {number(self.ratio[0], 2)} to {number(self.ratio[-1], 2)}"
        note = "With several groups it is the first one's α/β. bayescompare.report.ratio_path draws the curves."
        return Table(title, ("", "best α/β", "best value"), tuple(rows), (note,))

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """One group's log evidence on a grid. `report.evidence_surface` draws it."""

    log_alpha: Array
    log_beta: Array
    log_evidence: Array
    """ln β × ln α."""
    maxima: Array
    """ln α, ln β and the log evidence of each maximum, highest first. A boundary is +∞."""

    def __repr__(self) -> str:
        return legible(f"<Surface: the log evidence at {len(self.log_alpha)} ln α × {len(self.log_beta)} ln β>")


class _Squares(NamedTuple):
    """Some rows' sum of squared errors at each point of the path."""

    total: Array
    rows: int

    @classmethod
    def of(cls, errors: Array) -> "_Squares":
        return cls(np.einsum("rg,rg->g", errors, errors), len(errors))


def ratio_path(
    model: Model, data: Dataset, *, folds: int = 10, seed: int = 0, truth: Dataset | None = None
) -> RatioPath:
    """The evidence and the prediction errors at each of many fixed α/β.

    With several groups the first one's α/β varies, and the others stay where the evidence is largest.

    Args:
        model: It must have Gaussian noise.
        data: The training rows.
        folds: Of the S-fold error, which 0 leaves out.
        seed: For the folds.
        truth: Noise-free targets, such as a simulation's `noise_free`.

    Example:
        >>> ratio_path(Model(), outliers()).optima
    """
    require_splits(folds, 0)
    require_integer("seed", seed, 0)
    problem = prepare(model, data)
    if not problem.noise.conjugate:
        raise InputError("The ratio path needs Gaussian noise.")
    problem.require_weights()
    problem.require_inferable()
    tracer = PathTracer(problem)
    for fold in s_folds(problem, folds, seed, len(data)):
        tracer.add_fold(OpenFold(fold))
    return tracer.trace(np.arange(len(data)), truth)


@dataclass(frozen=True, eq=False)
class PathTracer:
    """It takes the folds one at a time, so that no fold's decomposition need be kept."""

    problem: Problem
    folds: list[_Squares] = field(default_factory=list)

    @cached_property
    def log_ratios(self) -> Array:
        """Points × groups."""
        maxima = self.problem.require_maxima()
        interior = maxima.log_ratio[~(maxima.pruned[:, 0] | maxima.noiseless), 0]
        landmarks = [*np.log(self.problem.solver.group_eigenvalues[0]), *interior] or [0.0]
        axis = np.linspace(min(landmarks) - PATH_MARGIN, max(landmarks) + PATH_MARGIN, PATH_POINTS)
        return np.column_stack([axis, np.tile(maxima.log_ratio[0, 1:], (PATH_POINTS, 1))])

    @np.errstate(divide="ignore", invalid="ignore")
    def add_fold(self, fold: OpenFold) -> None:
        self.folds.extend(_errors(fold.predict(self._along_path(fold.training.solver)), fold.scored.t))

    @np.errstate(divide="ignore", invalid="ignore")
    def trace(self, rows: Indices, truth: Dataset | None) -> RatioPath:
        """With the LOO error of those rows."""
        problem, axis = self.problem, self.log_ratios[:, 0]
        curves = {"loo": _rmse(self._left_out_errors(rows))}
        if self.folds:
            curves["kfold"] = _rmse(self.folds)
        if truth is not None:
            inputs = as_inputs(truth, problem.data.inputs, problem.design.features)
            curves["truth"] = _rmse(_errors(predict(self._along_path(problem.solver), problem.design, inputs), truth.t))
        best = math.exp(Points(*problem.require_maxima().log_precisions).log_ratio[0, 0])
        optima = {"evidence": best} | {name: _lowest(axis, curve) for name, curve in curves.items()}
        evidence = profile(problem.count, *problem.solver.terms(self.log_ratios), problem.noise.known)[1]
        return RatioPath(np.exp(axis), {"evidence": evidence, **curves}, optima)

    def _along_path(self, solver: Solver) -> Conditional:
        return Conditional(solver, Points(self.log_ratios[None], np.zeros((1, PATH_POINTS))))

    def _left_out_errors(self, rows: Indices) -> Iterator[_Squares]:
        problem, weights = self.problem, self.problem.data.inputs.weights
        for block in row_blocks(len(rows), PATH_POINTS + problem.design.width, least=512):
            misses = np.divide(*problem.solver.leave_out(problem.leaving_out(rows[block]), self.log_ratios))
            yield _Squares.of(misses if weights is None else misses / np.sqrt(weights[rows[block], None]))


def _errors(along_path: Prediction, target: Array) -> Iterator[_Squares]:
    assert isinstance(along_path.posterior, Conditional)
    for block, query in along_path.blocks():
        yield _Squares.of(target[block, None] - along_path.posterior.means_at_points(query))


def _rmse(blocks: Iterable[_Squares]) -> Array:
    totals, rows = zip(*blocks, strict=True)
    return np.sqrt(sum(totals) / sum(rows))


def _lowest(log_ratio: Array, curve: Array) -> float:
    best = int(np.argmin(curve))
    if best in (0, len(curve) - 1):
        return math.inf if best else 0.0
    before, at, after = curve[best - 1 : best + 2]
    return math.exp(log_ratio[best] + (log_ratio[1] - log_ratio[0]) * (before - after) / (before - 2 * at + after) / 2)


def evidence_surface(problem: Problem, fits: Iterable[Fit]) -> Surface:
    """Of one group, on a window that holds every fit's bulk and every finite maximum."""
    found = problem.require_maxima()
    maxima = np.column_stack([*found.log_precisions, found.log_evidence])
    posteriors, axes = [fit.posterior.precisions for fit in fits], []
    quantities: tuple[Quantity, ...] = ("alpha", "beta")
    for index, quantity in enumerate(quantities):
        ends = [posterior.log_quantiles(quantity, np.array([0.005, 0.995])) for posterior in posteriors]
        marks = np.concatenate([maxima[:, index], *ends])
        low, high = marks[np.isfinite(marks)].min(), marks[np.isfinite(marks)].max()
        axes.append(np.linspace(low - (high - low) / 8, high + (high - low) / 8, SURFACE_POINTS))
    heights = np.array([problem.log_evidence((axes[0] - log_beta)[:, None], log_beta) for log_beta in axes[1]])
    return Surface(axes[0], axes[1], heights, maxima)
