"""Fitting and scoring for a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bayescompare.algebra.problem import Problem, prepare
from bayescompare.basics.arrays import Indices
from bayescompare.basics.errors import describe
from bayescompare.basics.options import SCORED_ROWS, changed_options
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.comparison.judging import find_differences, judge_all, measure
from bayescompare.jobs.comparison.result import Comparison
from bayescompare.jobs.durations import slow_warnings
from bayescompare.jobs.scoring import Scores, make_splits, noting_failure, require_test, score_splits, with_clusters
from bayescompare.jobs.settings import Job, Progress, Settings, Steps
from bayescompare.methods import Asked, choose_methods, require_read, too_large_for
from bayescompare.methods.method import Method, Outline
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.scores.folds import OpenFold, sample_rows
from bayescompare.scores.loo import scores_without_refits
from bayescompare.scores.ratio_path import PathTracer, RatioPath, evidence_surface
from bayescompare.scores.verdict import no_verdict


def compare(
    model: Model,
    data: Dataset,
    methods: Asked = None,
    *,
    folds: int = 10,
    folds_by: str | None = None,
    validation: float = 0.0,
    test: Dataset | None = None,
    truth: Dataset | None = None,
    seed: int = 0,
    scored_rows: int = SCORED_ROWS,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Fit the model by each method, score the fits, and hold them against full Bayes.

    Args:
        model: What is assumed.
        data: The training rows.
        methods: By default those of "evidence", "exact", "nuts" and "advi" that suit the model.
        folds: Of S-fold cross-validation, which 0 skips.
        folds_by: A feature whose levels are held out whole by S-fold and validation. LOO still leaves out single rows.
        validation: A share of the rows to hold out once.
        test: Rows to score that no fit sees.
        truth: Noise-free targets, for the ratio path.
        seed: The same seed gives the same numbers.
        scored_rows: With more rows than this, scores are estimated from a sample of this size.
        progress: Called with a label, the steps done and the steps in all.
        options: The methods' own, as for `fit`.

    Returns:
        A `Comparison`. A method that fails is listed in its `failures`, unless all do.

    Example:
        >>> print(compare(Model(), outliers()))
    """
    job = plan_comparison(
        model,
        with_clusters(data, folds_by),
        methods,
        options,
        test,
        truth,
        folds=folds,
        validation=validation,
        seed=seed,
        scored_rows=scored_rows,
    )
    return job.run(progress)


def plan_comparison(
    model: Model,
    data: Dataset,
    methods: Asked,
    options: Mapping[str, Any],
    test: Dataset | None,
    truth: Dataset | None,
    **scoring: Any,
) -> Job[Comparison]:
    """`scoring` are further fields of `Settings`."""
    options, problem = changed_options(options), prepare(model, data)
    outline = Outline.of(problem.design, len(data))
    chosen = choose_methods(outline, methods, options)
    settings = Settings(chosen, options=options, **scoring)
    require_read(options, [*chosen, settings.reference_for(problem)])
    problem.require_inferable()
    problem.require_weights()
    require_test(test, data, problem.design)
    left_out = too_large_for(outline, options) if methods is None else []

    def run(progress: Progress | None) -> Comparison:
        comparison = _run(problem, settings, test, truth, progress)
        return replace(comparison, notes=(*left_out, *comparison.notes))

    compilations = tuple(partial(method.compile, problem, method.options) for method in chosen if method.compile)
    return Job(
        model,
        settings,
        data,
        test,
        run,
        outline.width,
        slow_warnings(settings, problem.design, len(data)),
        compilations,
    )


def _run(
    problem: Problem, settings: Settings, test: Dataset | None, truth: Dataset | None, progress: Progress | None
) -> Comparison:
    splits, standard = make_splits(problem, settings), settings.reference_for(problem)
    obstacle = standard.obstacle(Outline.of(problem.design, len(problem.data)))
    methods = settings.methods if obstacle or standard.name in settings.names else (*settings.methods, standard)
    steps = Steps(progress, len(methods) + len(settings.methods) + sum(map(len, splits.values())) + 1)

    fitted, failures = _fit_each(problem, methods, settings, steps)
    fits = {method: fitted[method] for method in settings.names if method in fitted}
    groups = len(problem.design.groups)
    tracing = _Tracing(PathTracer(problem) if groups <= 2 and problem.maxima is not None else None)
    scores, notes = score_splits(fits, splits, test, settings, steps, tracing.visit)
    _score_left_out(fits, scores, notes, settings, steps)

    steps.start("Measuring distances from full Bayes")
    reference, surface = fitted.get(standard.name), None
    measured = measure(reference, fits, problem.data if test is None else test, notes)
    differences = find_differences(scores, fits, standard.name, measured)
    if reference:
        verdict = judge_all(reference, fits, measured, differences, scores, test, notes)
    elif obstacle:
        verdict = no_verdict(f"the model is too large for full Bayes: {standard.name} {obstacle}.")
    else:
        verdict = no_verdict(f"{standard.name} failed: {failures[standard.name]}")
    path = tracing.finish(sample_rows(len(problem.data), settings.seed, settings.scored_rows), truth)
    notes += tracing.notes
    if groups == 1 and problem.maxima is not None and reference and not problem.noise.known:
        with noting_failure(notes, "There is no evidence surface"):
            surface = evidence_surface(problem, fitted.values())
    return Comparison(
        problem=problem,
        test=test,
        settings=settings,
        fits=fits,
        failures={method: error for method, error in failures.items() if method in settings.names},
        reference=reference,
        scores=scores,
        differences=differences,
        distances=measured.distances,
        chain_misses=measured.chain_misses,
        verdict=verdict,
        surface=surface,
        path=path,
        notes=(*settings.sampling_notes(problem.data, test), *notes),
    )


def _fit_each(
    problem: Problem, methods: Sequence[Method], settings: Settings, steps: Steps
) -> tuple[dict[str, Fit], dict[str, str]]:
    fits, errors = {}, {}
    for method in methods:
        steps.start(f"{'Compiling and fitting' if method.compile else 'Fitting'} {method.name}")
        try:
            fits[method.name] = method.run(problem, settings.seed)
        except Exception as error:
            errors[method.name] = error
        steps.done += 1
    if errors.keys() >= set(settings.names):
        raise errors[settings.names[0]]
    return fits, {method: describe(error) for method, error in errors.items()}


def _score_left_out(fits: dict[str, Fit], scores: Scores, notes: list[str], settings: Settings, steps: Steps) -> None:
    for method, fit in fits.items():
        steps.finish(f"Scoring {method}")
        with noting_failure(notes, f"{method} has no leave-one-out score"):
            scores[method] |= scores_without_refits(
                fit, sample_rows(len(fit.data), settings.seed, settings.scored_rows)
            )


@dataclass
class _Tracing:
    """The ratio path, which uses each fold while the refits have it at hand. Its failure costs only itself."""

    tracer: PathTracer | None
    notes: list[str] = field(default_factory=list)

    def visit(self, fold: OpenFold) -> None:
        if self.tracer and not self.notes:
            with noting_failure(self.notes, "There is no ratio path"):
                self.tracer.add_fold(fold)

    def finish(self, rows: Indices, truth: Dataset | None) -> RatioPath | None:
        if self.tracer and not self.notes:
            with noting_failure(self.notes, "There is no ratio path"):
                return self.tracer.trace(rows, truth)
        return None
