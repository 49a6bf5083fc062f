"""Scores from real refits: S-fold, a validation split and a separate test set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescompare.arrays import Indices
from bayescompare.data.dataset import Dataset
from bayescompare.errors import InputError, describe, require_between, require_integer
from bayescompare.methods import run
from bayescompare.model.problem import Problem
from bayescompare.model.spectrum import Spectrum
from bayescompare.options import Options
from bayescompare.phrases import counted
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import RowScores
from bayescompare.scores.score import Score


@dataclass(frozen=True, eq=False)
class Fold:
    whole: Problem
    held_out: Indices
    scored: Indices
    """The held-out rows that are scored."""

    @cached_property
    def spectrum(self) -> Spectrum:
        """Kept, unlike the training rows, which would be a copy of the data for every fold."""
        return self.whole.without(self.held_out).spectrum

    def training(self) -> Problem:
        return self.whole.without(self.held_out, self.spectrum)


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


def s_folds(problem: Problem, folds: int, seed: int, most_scored: int) -> list[Fold]:
    order = shuffled(len(problem.data), seed)
    folds = min(folds, len(order))
    return [Fold(problem, order[first::folds], order[:most_scored][first::folds]) for first in range(folds)]


def validation_split(problem: Problem, share: float, seed: int, most_scored: int) -> list[Fold]:
    """One fold, or none if the share is zero."""
    if not share:
        return []
    rows = len(problem.data)
    held_out = shuffled(rows, seed)[: min(max(round(share * rows), 1), rows - 1)]
    return [Fold(problem, held_out, held_out[:most_scored])]


def score_folds(
    folds: Sequence[Fold],
    methods: Sequence[str],
    seed: int,
    options: Options,
    advance: Callable[[], None] = lambda: None,
) -> tuple[dict[str, Score], dict[str, str]]:
    """Each method's score over the folds, or the reason why it has none."""
    parts: dict[str, list[RowScores]] = {method: [] for method in methods}
    unconverged, failures = dict.fromkeys(methods, 0), {}
    for number, fold in enumerate(folds, start=1):
        training, held_out = fold.training(), fold.whole.data.take(fold.scored)
        for method in list(parts):
            try:
                refit = run(training, method, seed, options, part=number)
                if len(held_out):
                    parts[method].append(refit.predict(held_out).score(held_out.t))
                unconverged[method] += not refit.converged
            except Exception as error:
                failures[method] = f"a refit failed. {describe(error)}"
                del parts[method]
        advance()
    rows = np.concatenate([fold.scored for fold in folds])
    order, population = np.argsort(rows), sum(len(fold.held_out) for fold in folds)
    data, scores = folds[0].whole.data.take(rows[order]), {}
    for method, pieces in parts.items():
        warning = f"{counted(unconverged[method], 'refit')} did not converge" if unconverged[method] else None
        scores[method] = Score.of(data, RowScores.join(pieces).take(order), population, warning)
    return scores, failures


def score_test(fit: Fit, test: Dataset, rows: Indices | slice = slice(None)) -> Score:
    """The score on rows that the fit never saw."""
    part = test.take(rows)
    return Score.of(part, fit.predict(part).score(part.t), len(test), unconverged_warning(fit))


def unconverged_warning(fit: Fit) -> str | None:
    return None if fit.converged else "the fit did not converge"
