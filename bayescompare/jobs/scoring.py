"""Scoring a job's fits on held-out rows. A score that fails costs only itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial

from bayescompare.algebra.problem import Problem, require_dataset
from bayescompare.basics.errors import InputError, describe
from bayescompare.data.dataset import Dataset, as_inputs
from bayescompare.data.names import find_columns, name_key
from bayescompare.data.weights import require_standard_errors
from bayescompare.jobs.settings import Settings, Steps
from bayescompare.model.design import Design
from bayescompare.model.levels import learn_levels
from bayescompare.model.target import require_test_scale
from bayescompare.posterior.fit import Fit
from bayescompare.scores.folds import Fold, OpenFold, s_folds, sample_rows, score_folds, score_test, validation_split
from bayescompare.scores.score import SCORE_NAMES, Score

type Scores = dict[str, dict[str, Score]]


@contextmanager
def noting_failure(notes: list[str], loss: str) -> Iterator[None]:
    """Go on after any error, with a note of what was lost and why."""
    try:
        yield
    except Exception as error:
        notes.append(f"{loss}. {describe(error)}")


def require_test(test: Dataset | None, data: Dataset, design: Design) -> None:
    """Fail before the work, not after it."""
    if test is None:
        return
    require_dataset(test)
    require_test_scale(design.model, data, test)
    inputs = as_inputs(test, data.inputs, design.features)
    require_standard_errors(test.inputs.weights, design.noise.known)
    if test.inputs.weights is None and data.inputs.weights is not None:
        raise InputError("The training rows have weights, so the test rows need theirs too. Give them weights=….")
    if test.inputs.weights is not None and test.inputs.known_noise != design.noise.known:
        raise InputError("The test rows have standard errors, but the training rows have none. Give both or neither.")
    if design.model.formula:
        from bayescompare.model.formula import require_usable

        try:
            require_usable((*design.flat, *design.blocks), inputs, test.lines)
        except InputError as error:
            raise InputError(f"{test.source or 'The test rows'}: {error}") from None


def with_clusters(data: Dataset, folds_by: str | None) -> Dataset:
    """The same data, with the rows of each level of that column to be held out together."""
    require_dataset(data)
    if folds_by is None:
        return data
    if not isinstance(folds_by, str):
        raise InputError("folds_by must be a column's name. For a label on each row, use Dataset(X, t, clusters=…).")
    if data.clusters_column is not None and name_key(folds_by) == name_key(data.clusters_column):
        return data
    try:
        name = data.inputs.names[find_columns([folds_by], data.inputs.names)[0]]
    except InputError as error:
        raise InputError(
            f"{error} To hold out the levels of a column that is not a feature, give folds_by to read_table or "
            "from_formula, or clusters to Dataset."
        ) from None
    levels, codes = learn_levels(data.inputs, name)
    clustered = copy(data)
    clustered.clusters, clustered.clusters_column = levels[codes], name
    return clustered


def make_splits(problem: Problem, settings: Settings) -> dict[str, list[Fold]]:
    return {
        "kfold": s_folds(problem, settings.folds, settings.seed, settings.scored_rows),
        "validation": validation_split(problem, settings.validation, settings.seed, settings.scored_rows),
    }


def score_splits(
    fits: dict[str, Fit],
    splits: dict[str, list[Fold]],
    test: Dataset | None,
    settings: Settings,
    steps: Steps | None = None,
    visit_s_fold: Callable[[OpenFold], None] | None = None,
) -> tuple[Scores, list[str]]:
    """Each fit's scores on held-out rows, and a note for each score that could not be had."""
    scores: Scores = {method: {} for method in fits}
    steps, notes = steps or Steps(None, 0), []
    fitters = {method: fit.fitter for method, fit in fits.items() if fit.fitter}

    def visit(key: str, fold: OpenFold) -> None:
        if visit_s_fold and key == "kfold":
            visit_s_fold(fold)
        steps.finish(f"Refitting for {SCORE_NAMES[key]}")

    for key, folds in splits.items():
        if folds:
            steps.start(f"Refitting for {SCORE_NAMES[key]}")
            found, failures = score_folds(folds, fitters, settings.seed, partial(visit, key))
            for method, score in found.items():
                scores[method][key] = score
            notes += [f"{method} has no {SCORE_NAMES[key]} score: {reason}" for method, reason in failures.items()]
    if test is not None:
        for method, fit in fits.items():
            with noting_failure(notes, f"{method} has no test score"):
                scores[method]["test"] = score_test(
                    fit, test, sample_rows(len(test), settings.seed, settings.scored_rows)
                )
    return scores, notes
