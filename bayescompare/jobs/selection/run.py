"""Fitting and scoring for a selection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from bayescompare.algebra.problem import prepare, require_dataset
from bayescompare.basics.errors import InputError, describe
from bayescompare.basics.options import SCORED_ROWS, SELECTION_VALIDATION, changed_options
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.scoring import make_splits, noting_failure, require_test, score_splits, with_clusters
from bayescompare.jobs.selection.record import Candidate, Selection
from bayescompare.jobs.settings import Job, Progress, Settings, Steps
from bayescompare.methods import choose_methods, reference_method, require_read
from bayescompare.methods.method import Method, Outline
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.scores.criteria import evidences, information_criteria
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.loo import loo
from bayescompare.scores.score import SCORE_NAMES


def select(
    models: Sequence[Model],
    data: Dataset,
    method: str | Method | None = None,
    *,
    folds: int = 10,
    folds_by: str | None = None,
    validation: float = SELECTION_VALIDATION,
    test: Dataset | None = None,
    seed: int = 0,
    scored_rows: int = SCORED_ROWS,
    progress: Progress | None = None,
    **options: Any,
) -> Selection:
    """Score each model on the same held-out rows, and by AIC, BIC and the evidence.

    Args:
        models: The candidates.
        data: The training rows.
        method: What fits them for the held-out scores. By default full Bayes.

    The other arguments are as for `compare`.

    Returns:
        A `Selection`, whose `best` gives each criterion's choice and whose `choose` gives a candidate's fit.

    Example:
        >>> select([Model(f"poly_{degree}") for degree in range(4)], outliers()).best["elpd_loo"]
    """
    data = with_clusters(data, folds_by)
    job = plan_selection(
        models, data, method, options, test, folds=folds, validation=validation, seed=seed, scored_rows=scored_rows
    )
    return job.run(progress)


def plan_selection(
    models: Sequence[Model],
    data: Dataset,
    method: str | Method | None,
    options: Mapping[str, Any],
    test: Dataset | None,
    **scoring: Any,
) -> Job[Selection]:
    """`scoring` are further fields of `Settings`."""
    named, options = name_candidates(models), changed_options(options)
    require_dataset(data)
    designs = [learn_design(model, data) for model in named.values()]  # refuse an oversized one before fitting any
    for design in designs:
        require_test(test, data, design)
    hardest = max((Outline.of(design, len(data)) for design in designs), key=lambda outline: outline.groups)
    chosen = choose_methods(hardest, [method or reference_method(hardest, options)], options)
    require_read(options, chosen)
    settings = Settings(chosen, options=options, **scoring)
    return Job(named, settings, data, test, partial(run_selection, named, data, settings, test))


def name_candidates(models: Sequence[Model]) -> dict[str, Model]:
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, Model) for model in models):
        raise InputError("Give a list of one or more models to select from.")
    varying = [item.name for item in fields(Model) if len({getattr(model, item.name) for model in models}) > 1]
    if "intercept" in varying:
        raise InputError("Candidates must share one kind of intercept, since a flat prior's constant is arbitrary.")
    if "noise" in varying:
        raise InputError("Candidates must share one kind of noise. Compare the two kinds by their S-fold elpd.")
    others = [name for name in varying if name != "basis"]
    return {" ".join([model.basis, *(f"{name}={getattr(model, name)}" for name in others)]): model for model in models}


def run_selection(
    models: dict[str, Model], data: Dataset, settings: Settings, test: Dataset | None, progress: Progress | None
) -> Selection:
    steps, candidates, errors = Steps(progress, len(models)), {}, {}
    for name, model in models.items():
        steps.start(f"Scoring {name}")
        try:
            candidates[name] = _score_candidate(model, data, settings, test)
        except Exception as error:
            errors[name] = error
        steps.done += 1
    if not candidates:
        raise next(iter(errors.values()))
    return Selection(models, candidates, {name: describe(error) for name, error in errors.items()}, test, settings)


def _score_candidate(model: Model, data: Dataset, settings: Settings, test: Dataset | None) -> Candidate:
    problem, (method,) = prepare(model, data), settings.methods
    problem.require_inferable()
    fit = method.run(problem, settings.seed)
    scores, notes = score_splits({method.name: fit}, make_splits(problem, settings), test, settings)
    own, criteria = scores[method.name], {}
    with noting_failure(notes, "There is no leave-one-out score"):
        rows = sample_rows(len(data), settings.seed, settings.scored_rows)
        own["psis" if fit.traits.markov_chains else "loo"] = loo(fit, rows)
    notes += [f"? {SCORE_NAMES[key]} is unreliable: {score.warning}." for key, score in own.items() if score.warning]
    if problem.noise.conjugate:
        criteria = information_criteria(problem)
        if not criteria:
            notes.append("AIC and BIC are undefined, because least squares fits every row.")
        with noting_failure(notes, "There is no evidence"):
            criteria |= evidences(problem)
    return Candidate(fit, criteria, own, tuple(notes))
