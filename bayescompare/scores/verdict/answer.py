"""The verdict's opening: which fit to report, and what to see to first."""

from collections.abc import Iterator, Sequence

from bayescompare.basics.phrases import listing
from bayescompare.posterior.fit import Fit
from bayescompare.scores.checks.advice import FAULTS
from bayescompare.scores.verdict.on_methods import Judged
from bayescompare.scores.verdict.words import precisions_name, verb

EFFECTS = {"level": "the levels' effects", "smooth": "the smooths' bands"}


def what_to_report(reference: Fit, methods: Sequence[Judged], fitted: Sequence[str]) -> list[str]:
    full = f"full Bayes ({reference.method})"
    if not reference.converged:
        return [f"There is no firm answer, because {full} did not converge. Run it with more --draws and --tune."]
    safe: list[str] = []
    undecided: list[str] = []
    partly: dict[tuple[str, str], list[str]] = {}
    faulted: dict[tuple[str, str], list[str]] = {}
    for judged in methods:
        name = judged.fit.method
        if fault := _fault(judged):
            faulted.setdefault(fault, []).append(name)
        elif judged.undecided:
            undecided.append(name)
        elif not judged.agreement.agrees:
            partly.setdefault(_sound_and_unsound(judged), []).append(name)
        elif judged.too_narrow is not None:
            unsound = f"the uncertainty of {precisions_name(judged.fit.problem.design)}"
            partly.setdefault(("the coefficients and predictions", unsound), []).append(name)
        elif not judged.reproduces:
            safe.append(name)

    text = []
    if safe:
        text.append(f"You can trust {listing(safe)} here: {verb(safe, 'it gives', 'they give')} the answer of {full}.")
    if faulted:
        clauses = ", and ".join(f"{listing(names)} {verb(names, *fault)}" for fault, names in faulted.items())
        text.append(f"{'But' if text else 'Here'} {clauses}, so report {full} instead.")
    for (sound, unsound), names in partly.items():
        text.append(f"You can trust {sound} of {listing(names)}, but take {unsound} from {full}.")
    if undecided:
        text.append(
            f"There are too few draws to tell how far to trust {listing(undecided)}: take more, or report {full}."
        )
    if (partly or faulted or undecided) and reference.method not in fitted:
        text.append(f"Add {reference.method} to the methods to see it.")
    covered = {reference.method, *(judged.fit.method for judged in methods)}
    if unjudged := [name for name in fitted if name not in covered]:
        text.append(f"There is no verdict on {listing(unjudged)}: see the notes.")
    return text or ["Only full Bayes was fitted, so there is no approximation to distrust."]


def _fault(judged: Judged) -> tuple[str, str] | None:
    """What makes a method unfit to report, said of one method and of several."""
    agreement = judged.agreement
    coefficients_hold = agreement.weights or (judged.only_effects_depart and agreement.ratio and agreement.predictions)
    if not coefficients_hold and judged.intervals.too_short:
        return "understates the uncertainty", "understate the uncertainty"
    if judged.misses or not judged.fit.converged:
        return "may not have converged", "may not have converged"
    if not coefficients_hold or (judged.undecided and not agreement.agrees):
        return "gives a different answer", "give a different answer"
    return None


def _sound_and_unsound(judged: Judged) -> tuple[str, str]:
    agreement = judged.agreement
    if not agreement.weights:
        return "the coefficients", listing(
            [name for kind, name in EFFECTS.items() if kind in judged.intervals.departing]
        )
    precisions = precisions_name(judged.fit.problem.design)
    if agreement.predictions:
        return "the intervals and predictions", precisions
    sound = "the coefficients" if judged.fit.problem.design.is_linear else "the weights"
    return sound, "predictions" if agreement.ratio else f"{precisions} and predictions"


def warnings(findings: Sequence[str], outliers: int, prior_conflicts: bool, prior_matters: bool) -> Iterator[str]:
    if prior_conflicts:
        yield "The hyperprior conflicts with the data, so check it before you trust full Bayes."
    elif prior_matters:
        yield "Some intervals depend on the hyperprior."
    if list(findings) == ["outliers"]:
        yield f"Check the outlying {'row' if outliers == 1 else 'rows'} named below."
    elif findings:
        faults = listing([FAULTS[kind] for kind in findings])
        yield f"Before you report any fit, see to the model: the checks below find {faults}."
