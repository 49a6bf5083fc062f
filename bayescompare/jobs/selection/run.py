"""Fitting and scoring for a selection."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from bayescompare.algebra.problem import prepare, require_dataset
from bayescompare.basics.errors import InputError, describe
from bayescompare.basics.options import SCORED_ROWS, SELECTION_VALIDATION, changed_options
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.durations import slow_warnings
from bayescompare.jobs.scoring import make_splits, noting_failure, require_test, score_splits, with_clusters
from bayescompare.jobs.selection.criteria import EVIDENCES
from bayescompare.jobs.selection.record import Candidate, Selection
from bayescompare.jobs.selection.scales import criteria_on_raw_scale, require_raw, score_on_raw_scale
from bayescompare.jobs.settings import Job, Progress, Settings, Steps
from bayescompare.methods import OneAsked, choose_methods, reference_method, require_read
from bayescompare.methods.method import Outline
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.model.target import on_scale, shared_scale
from bayescompare.scores.criteria import evidences, information_criteria
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.loo import loo
from bayescompare.scores.score import SCORE_NAMES

NO_AIC = "AIC and BIC are undefined, because least squares fits every row."


def select(
    models: Sequence[Model],
    data: Dataset,
    method: OneAsked | None = None,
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
        models: The candidates, by basis or by formula.
        data: The training rows. For formulas, `from_formula` takes the whole list and reads rows that suit them all.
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
    method: OneAsked | None,
    options: Mapping[str, Any],
    test: Dataset | None,
    **scoring: Any,
) -> Job[Selection]:
    """`scoring` are further fields of `Settings`."""
    named, options = name_candidates(models), changed_options(options)
    require_dataset(data)
    designs = []
    for model in named.values():  # refuse an oversized one before fitting any
        own_data, own_test = _own_rows(model, named.values(), data, test)
        designs.append(learn_design(model, own_data))
        require_test(own_test, own_data, designs[-1])
    hardest = max((Outline.of(design, len(data)) for design in designs), key=lambda outline: outline.groups)
    chosen = choose_methods(hardest, [method or reference_method(hardest, options)], options)
    chosen[0].require_refits("A selection")
    require_read(options, chosen)
    settings = Settings(chosen, options=options, **scoring)
    widest, run = max(designs, key=lambda design: design.width), partial(run_selection, named, data, settings, test)
    return Job(named, settings, data, test, run, widest.width, slow_warnings(settings, widest, len(data)))


def _own_rows(
    model: Model, models: Collection[Model], data: Dataset, test: Dataset | None
) -> tuple[Dataset, Dataset | None]:
    """The training and test rows on that candidate's scale. Where all share one, they are on it already."""
    if shared_scale(models):
        return data, test
    require_raw(model, data)
    if test is None:
        return on_scale(model, data), None
    require_dataset(test)
    require_raw(model, test)
    return on_scale(model, data), on_scale(model, test)


def name_candidates(models: Sequence[Model]) -> dict[str, Model]:
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, Model) for model in models):
        raise InputError("Give a list of one or more models to select from.")
    varying = [item.name for item in fields(Model) if len({getattr(model, item.name) for model in models}) > 1]
    if "intercept" in varying:
        raise InputError("Candidates must share one kind of intercept, since a flat prior's constant is arbitrary.")
    if "noise" in varying:
        raise InputError("Candidates must share one kind of noise. Compare the two kinds by their S-fold elpd.")
    others = [name for name in varying if name not in ("basis", "formula")]
    return {" ".join([model.name, *(f"{name}={getattr(model, name)}" for name in others)]): model for model in models}


def run_selection(
    models: dict[str, Model], data: Dataset, settings: Settings, test: Dataset | None, progress: Progress | None
) -> Selection:
    steps, candidates, errors = Steps(progress, len(models)), {}, {}
    is_mixed = shared_scale(models.values()) is None
    for name, model in models.items():
        steps.start(f"Scoring {name}")
        try:
            found = _score_candidate(model, *_own_rows(model, models.values(), data, test), settings)
            candidates[name] = _on_raw_scale(found, data, test) if is_mixed else found
        except Exception as error:
            errors[name] = error
        steps.done += 1
    if not candidates:
        raise next(iter(errors.values()))
    if any(found.fit.model.formula and found.fit.problem.design.groups for found in candidates.values()):
        candidates = {name: _without_least_squares(found) for name, found in candidates.items()}
    failures = {name: describe(error) for name, error in errors.items()}
    return Selection(models, candidates, failures, test, settings, raw=data if is_mixed else None)


def _on_raw_scale(found: Candidate, data: Dataset, test: Dataset | None) -> Candidate:
    """The evidence stays as it is, since its flat prior is on the candidate's own scale."""
    model = found.fit.model
    scores = {
        key: score_on_raw_scale(score, model, test if test is not None and key == "test" else data)
        for key, score in found.scores.items()
    }
    least_squares = {key: value for key, value in found.criteria.items() if key not in EVIDENCES}
    return replace(found, scores=scores, criteria=found.criteria | criteria_on_raw_scale(least_squares, model, data))


def _without_least_squares(found: Candidate) -> Candidate:
    criteria = {key: value for key, value in found.criteria.items() if key in EVIDENCES}
    return replace(found, criteria=criteria, notes=tuple(note for note in found.notes if note != NO_AIC))


def _score_candidate(model: Model, data: Dataset, test: Dataset | None, settings: Settings) -> Candidate:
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
            notes.append(NO_AIC)
        with noting_failure(notes, "There is no evidence"):
            criteria |= evidences(problem)
    return Candidate(fit, criteria, own, tuple(notes))
