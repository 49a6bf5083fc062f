"""One replicate of a study of model selection: a row for each criterion, with its choice and what that costs."""

import time
from collections.abc import Sequence
from dataclasses import replace

from bayescompare.basics.errors import InputError
from bayescompare.data.simulators import Simulation
from bayescompare.jobs.selection.criteria import CRITERIA, EVIDENCES
from bayescompare.jobs.selection.run import run_selection
from bayescompare.jobs.settings import Settings
from bayescompare.methods.exact import EXACT
from bayescompare.methods.method import Outline
from bayescompare.model.design import Design
from bayescompare.model.target import transform_of
from bayescompare.study.cell import Cell, Layout, Row


def criteria(outline: Outline, designs: Sequence[Design], settings: Settings) -> tuple[str, ...]:
    """Those that a selection with these settings computes. The test rows judge them, and are not one."""
    chains = settings.methods[0].traits.markov_chains
    held_out = {"test": False, "validation": settings.validation, "kfold": settings.folds, "loo": not chains}
    applies = {f"elpd_{key}": used for key, used in (held_out | {"psis": chains}).items()}
    applies["log_evidence_marginal"] = not EXACT.obstacle(outline)
    if len({(frozenset(design.flat_names), transform_of(design.model)) for design in designs}) > 1:
        applies |= dict.fromkeys(EVIDENCES, False)  # a flat prior's constant is arbitrary
    if any(design.model.formula and design.groups for design in designs):
        applies["aic"] = applies["bic"] = False  # least squares would fit each level freely
    return tuple(criterion for criterion in CRITERIA if applies.get(criterion, outline.noise.conjugate))


def run_criteria(cell: Cell, simulation: Simulation, seed: int, asked: tuple[str, ...]) -> dict[str, Row | Exception]:
    started = time.perf_counter()
    selection = run_selection(cell.models, simulation.data, replace(cell.settings, seed=seed), simulation.test, None)
    scores = {name: elpd / len(simulation.test) for name, elpd in selection.heights("elpd_test").items()}
    best, seconds = max(scores, key=scores.__getitem__), time.perf_counter() - started

    def outcome(criterion: str) -> Row | Exception:
        if criterion == "elpd_loo" and selection.choose().traits.markov_chains:
            return InputError("Markov chains are scored by PSIS. Give the Method Traits(markov_chains=True) to say so.")
        if (chosen := selection.best.get(criterion)) is None:
            return InputError("This criterion is undefined or unreliable for every candidate, or for all but one.")
        fit = selection.candidates[chosen].fit
        return {
            "basis": chosen,
            "weights": fit.problem.design.width,
            "test_log_score": scores[chosen],
            "test_loss": 0.0 if chosen == best else scores[best] - scores[chosen],
            "best_basis": best,
            "chose_best": chosen == best,
            "unranked": len(cell.models) - len(selection.ranked(criterion)),
            "converged": bool(fit.converged),
            "seconds": seconds,
        }

    return {criterion: outcome(criterion) for criterion in asked}


CHOICES = Layout(
    "criterion",
    {"basis": str, "weights": int, "test_log_score": float, "test_loss": float, "best_basis": str}
    | {"chose_best": bool, "unranked": int, "converged": bool, "seconds": float},
)
