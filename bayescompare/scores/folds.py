"""Scores from real refits: S-fold, a validation split and a separate test set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.algebra.solver import Solver
from bayescompare.basics.arrays import Indices, row_blocks
from bayescompare.basics.errors import InputError, describe, require_between, require_integer
from bayescompare.basics.phrases import counted
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit, Fitter
from bayescompare.posterior.marginals import Prediction, predict
from bayescompare.posterior.narrowing import Narrowed
from bayescompare.posterior.posteriors import Posterior, Query, RowScores
from bayescompare.scores.score import Score


@dataclass(frozen=True, eq=False)
class Fold:
    whole: Problem
    held_out: Indices
    scored: Indices
    """The held-out rows that are scored."""

    def training(self) -> Problem:
        """Made anew at each call, since it can take as much memory as the whole."""
        return self.whole.without(self.held_out)


@dataclass(frozen=True, eq=False)
class KeptFold(Fold):
    """For a fold that several methods visit at different times."""

    @cached_property
    def solver(self) -> Solver:
        """Kept, unlike the training rows, which would be a copy of the data for every fold."""
        return self.whole.without(self.held_out).solver

    def training(self) -> Problem:
        return self.whole.without(self.held_out, self.solver)


@dataclass(eq=False)
class OpenFold:
    """A fold while it is in use, with the work that its refits share."""

    fold: Fold
    _narrow_rows: Query | None = None

    @cached_property
    def training(self) -> Problem:
        return self.fold.training()

    @cached_property
    def scored(self) -> Dataset:
        return self.fold.whole.data.take(self.fold.scored)

    def predict(self, refitted: Posterior) -> Prediction:
        """At the scored rows. They were read with the training rows, so need none of the matching that new rows get."""
        design = self.fold.whole.design
        prediction, narrowed = predict(refitted, design, self.scored.inputs), Narrowed.of(refitted)
        if narrowed is None or narrowed.wide.solver is not self.training.solver or not len(prediction):
            return prediction
        if self._narrow_rows is None:
            parts = [
                narrowed.new_rows(prediction.query(rows)) for rows in row_blocks(len(prediction), design.width, 256)
            ]
            self._narrow_rows = Query(*map(np.concatenate, zip(*parts, strict=True)))
        return Prediction(narrowed.posterior, design, len(prediction), self._narrow_rows.take)

    def score(self, refit: Fit) -> RowScores:
        return self.predict(refit.posterior).score(self.scored.t)


def shuffled(rows: int, seed: int) -> Indices:
    """One order gives the folds, the validation rows and the scored sample, whatever the method or model."""
    return np.random.default_rng([seed, *b"rows"]).permutation(rows)


def sample_rows(rows: int, seed: int, most: int) -> Indices:
    return np.arange(rows) if rows <= most else np.sort(shuffled(rows, seed)[:most])


def require_splits(folds: int, validation: float) -> None:
    require_integer("folds", folds, 0)
    if folds == 1:
        raise InputError("One fold leaves nothing to train on. Use 2 or more, or 0 to skip S-fold.")
    if validation != 0:
        require_between("validation", validation, 0, 1)


def _units(data: Dataset, seed: int) -> tuple[Indices, Indices, int]:
    """The rows in shuffled order, where each one's cluster (or else it) falls in a shuffle, and how many fall."""
    order = shuffled(len(data), seed)
    if data.clusters is None:
        return order, np.arange(len(order)), len(order)
    labels, codes = np.unique(data.clusters, return_inverse=True)
    if len(labels) < 2:
        raise InputError(f"{data.clusters_column or 'clusters'} has only one level, so none can be held out.")
    return order, shuffled(len(labels), seed)[codes[order]], len(labels)


def s_folds(problem: Problem, folds: int, seed: int, most_scored: int) -> list[Fold]:
    if not folds:
        return []
    order, places, units = _units(problem.data, seed)
    held_out = [places % folds == fold for fold in range(min(folds, units))]
    return [Fold(problem, order[rows], order[:most_scored][rows[:most_scored]]) for rows in held_out]


def validation_split(problem: Problem, share: float, seed: int, most_scored: int) -> list[Fold]:
    """One fold, or none if the share is zero."""
    if not share:
        return []
    order, places, units = _units(problem.data, seed)
    held_out = order[places < min(max(round(share * units), 1), units - 1)]
    return [Fold(problem, held_out, held_out[:most_scored])]


def score_folds(
    folds: Sequence[Fold],
    methods: Mapping[str, Fitter],
    seed: int,
    visit: Callable[[OpenFold], None] | None = None,
) -> tuple[dict[str, Score], dict[str, str]]:
    """Each method's score over the folds, or the reason why it has none. `visit` follows each fold's refits."""
    parts: dict[str, list[RowScores]] = {method: [] for method in methods}
    unconverged, failures = dict.fromkeys(methods, 0), {}
    for number, fold in enumerate(folds, start=1):
        opened = OpenFold(fold)
        for method in list(parts):
            try:
                refit = methods[method].run(opened.training, seed, part=number)
                if len(fold.scored):
                    parts[method].append(opened.score(refit))
                unconverged[method] += not refit.converged
                del refit  # or it would hold this fold's decomposition while the next one is made
            except Exception as error:
                failures[method] = f"a refit failed. {describe(error)}"
                del parts[method]
        if visit:
            visit(opened)
    rows = np.concatenate([fold.scored for fold in folds])
    order, population = np.argsort(rows), sum(len(fold.held_out) for fold in folds)
    data, scores = folds[0].whole.data.take(rows[order]), {}
    for method, pieces in parts.items():
        warning = f"{counted(unconverged[method], 'refit')} did not converge" if unconverged[method] else None
        scores[method] = Score.of(data, RowScores.join(pieces).take(order), population, warning)
        if data.clusters is not None:
            scores[method] = replace(scores[method], clusters=np.unique(data.clusters, return_inverse=True)[1])
    return scores, failures


def score_test(fit: Fit, test: Dataset, rows: Indices | slice = slice(None)) -> Score:
    """The score on rows that the fit never saw."""
    part = test.take(rows)
    return Score.of(part, fit.predict(part).score(part.t), len(test), unconverged_warning(fit))


def unconverged_warning(fit: Fit) -> str | None:
    return None if fit.converged else "the fit did not converge"
