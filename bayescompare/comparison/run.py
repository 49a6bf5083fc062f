"""Fitting and scoring for a comparison."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from bayescompare.comparison.record import Comparison
from bayescompare.data.dataset import Dataset, as_inputs
from bayescompare.errors import InputError, describe
from bayescompare.jobs import SCORE_NAMES, Progress, Scores, Settings, Steps, make_splits, score_splits
from bayescompare.methods import METHODS, choose_methods, reference_method, run
from bayescompare.model.model import Model
from bayescompare.model.problem import Problem, prepare
from bayescompare.options import SCORED_ROWS, read_options
from bayescompare.posterior.fit import Fit
from bayescompare.scores.distance import Reference
from bayescompare.scores.folds import Fold, sample_rows
from bayescompare.scores.loo import scores_without_refits
from bayescompare.scores.ratio_path import evidence_surface, trace_path
from bayescompare.scores.score import Difference, Score, difference
from bayescompare.scores.verdict import Verdict, reach_verdict


def compare(
    model: Model,
    data: Dataset,
    methods: str | Sequence[str] | None = None,
    *,
    folds: int = 10,
    validation: float = 0.0,
    test: Dataset | None = None,
    truth: Dataset | None = None,
    seed: int = 0,
    scored_rows: int = SCORED_ROWS,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Fit the model by each method, score the fits, and hold them against full Bayes.

    `validation` is a share of the rows to hold out once. `truth` holds noise-free targets for the ratio path.
    `options` are the fields of `Options`. A method that fails is listed in `failures`, unless all do.
    """
    problem, checked = prepare(model, data), read_options(options)
    settings = Settings(choose_methods(model, methods, checked), folds, validation, seed, scored_rows, checked)
    return run_comparison(problem, settings, test, truth, progress)


def run_comparison(
    problem: Problem, settings: Settings, test: Dataset | None, truth: Dataset | None, progress: Progress | None
) -> Comparison:
    problem.require_inferable()
    problem.require_weights()
    if test is not None:
        as_inputs(test, problem.data.inputs, problem.design.features)  # fail before the work, not after it
    seed, most, gaussian = settings.seed, settings.scored_rows, problem.model.gaussian
    splits = make_splits(problem, settings)
    standard = reference_method(problem.model)
    methods = tuple(dict.fromkeys([*settings.methods, standard]))
    steps = Steps(progress, len(methods) + len(settings.methods) + sum(map(len, splits.values())) + 1)

    fitted, failures = _fit_each(problem, methods, settings, steps)
    fits = {method: fitted[method] for method in settings.methods if method in fitted}
    scores, notes = _score_each(fits, splits, test, settings, steps)

    differences = _differences(scores, standard)

    steps.start("Measuring distances from full Bayes")
    reference, distances, chain_misses = fitted.get(standard), {}, {}
    verdict = Verdict((f"There is no verdict, because {standard} failed: {failures.get(standard)}",), {}, (), ())
    if reference:
        measure = Reference(reference, problem.data if test is None else test)
        others = {method: fit for method, fit in fits.items() if fit is not reference}
        distances = {method: measure.distance(fit) for method, fit in others.items()}
        chain_misses = {
            method: measure.monte_carlo_errors(fit) for method, fit in others.items() if METHODS[method].markov_chains
        }
        verdict = reach_verdict(
            reference, fits, distances, chain_misses, _held_out_score(scores, standard), differences
        )
    rows = sample_rows(len(problem.data), seed, most)
    return Comparison(
        problem=problem,
        test=test,
        settings=settings,
        fits=fits,
        failures={method: error for method, error in failures.items() if method in settings.methods},
        reference=reference,
        scores=scores,
        differences=differences,
        distances=distances,
        chain_misses=chain_misses,
        verdict=verdict,
        surface=evidence_surface(problem.spectrum, fitted.values()) if gaussian and reference else None,
        path=trace_path(problem, rows, splits["kfold"], truth) if gaussian else None,
        notes=(*settings.sampling_notes(problem.data, test), *notes),
    )


def _fit_each(
    problem: Problem, methods: Sequence[str], settings: Settings, steps: Steps
) -> tuple[dict[str, Fit], dict[str, str]]:
    fits, errors = {}, {}
    for method in methods:
        steps.start(f"{'Compiling and fitting' if METHODS[method].compile else 'Fitting'} {method}")
        try:
            fits[method] = run(problem, method, settings.seed, settings.options)
        except Exception as error:
            errors[method] = error
        steps.done += 1
    if errors.keys() >= set(settings.methods):
        raise errors[settings.methods[0]]
    return fits, {method: describe(error) for method, error in errors.items()}


def _score_each(
    fits: dict[str, Fit], splits: dict[str, list[Fold]], test: Dataset | None, settings: Settings, steps: Steps
) -> tuple[Scores, list[str]]:
    scores, notes = score_splits(fits, splits, test, settings, steps)
    for method, fit in fits.items():
        steps.finish(f"Scoring {method}")
        try:
            scores[method] |= scores_without_refits(
                fit, sample_rows(len(fit.data), settings.seed, settings.scored_rows)
            )
        except (InputError, ArithmeticError) as error:
            notes.append(f"{method} has no leave-one-out score. {describe(error)}")
    return scores, notes


def _differences(scores: Scores, reference: str) -> tuple[Difference, ...]:
    """For every pair of methods and every score that they share, with the reference always second."""
    pairs = list(combinations(sorted(scores, key=lambda method: method == reference), 2))
    return tuple(
        difference(key, {method: scores[method][key] for method in pair})
        for key in SCORE_NAMES
        for pair in pairs
        if all(key in scores[method] for method in pair)
    )


def _held_out_score(scores: Scores, reference: str) -> Score | None:
    own = scores.get(reference, {})
    return next((own[key] for key in ("loo", "kfold", "psis") if key in own and own[key].reliable), None)
