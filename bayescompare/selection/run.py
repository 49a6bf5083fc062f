"""Fitting and scoring for a selection."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from bayescompare.data.dataset import Dataset
from bayescompare.errors import InputError, describe
from bayescompare.jobs import (
    SCORE_NAMES,
    Progress,
    Settings,
    Steps,
    make_splits,
    score_splits,
)
from bayescompare.methods import METHODS, choose_methods, reference_method, run
from bayescompare.model.design import learn_design
from bayescompare.model.model import Model
from bayescompare.model.problem import prepare, require_dataset
from bayescompare.options import SCORED_ROWS, SELECTION_VALIDATION, read_options
from bayescompare.scores.criteria import evidences, information_criteria
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.loo import loo
from bayescompare.selection.record import Candidate, Selection


def select(
    models: Sequence[Model],
    data: Dataset,
    method: str | None = None,
    *,
    folds: int = 10,
    validation: float = SELECTION_VALIDATION,
    test: Dataset | None = None,
    seed: int = 0,
    scored_rows: int = SCORED_ROWS,
    progress: Progress | None = None,
    **options: Any,
) -> Selection:
    """Score each model on the same held-out rows by `method` (full Bayes by default), and by AIC, BIC and evidence."""
    named, checked = name_candidates(models), read_options(options)
    first = next(iter(named.values()))
    methods = choose_methods(first, [method or reference_method(first)], checked)
    return run_selection(named, data, Settings(methods, folds, validation, seed, scored_rows, checked), test, progress)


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
    require_dataset(data)
    for model in models.values():
        learn_design(model, data.inputs)  # refuse an oversized candidate before fitting any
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
    problem, (method,), seed, most = prepare(model, data), settings.methods, settings.seed, settings.scored_rows
    problem.require_inferable()
    fit = run(problem, method, seed, settings.options)
    scores, notes = score_splits({method: fit}, make_splits(problem, settings), test, settings)
    own = scores[method]
    try:
        own["psis" if METHODS[method].markov_chains else "loo"] = loo(fit, sample_rows(len(data), seed, most))
    except (InputError, ArithmeticError) as error:
        notes.append(f"There is no leave-one-out score. {describe(error)}")
    notes += [f"? {SCORE_NAMES[key]} is unreliable: {score.warning}." for key, score in own.items() if score.warning]
    if model.gaussian and problem.fits_exactly:
        notes.append("AIC and BIC are undefined, because least squares fits every row.")
    criteria = information_criteria(problem) | evidences(problem) if model.gaussian else {}
    return Candidate(fit, criteria, own, tuple(notes))
