"""Putting the verdict together: the answer, each method, the hyperprior, and then the model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit
from bayescompare.scores.agreement import judge
from bayescompare.scores.causes import PRIOR_CONFLICT_NATS, evidence_given_up, likely_causes
from bayescompare.scores.checks import ModelCheck, PriorVariant
from bayescompare.scores.distance import Distance
from bayescompare.scores.monte_carlo import is_sampled
from bayescompare.scores.pruning import find_pruning
from bayescompare.scores.score import Difference, Score
from bayescompare.scores.verdict import answer
from bayescompare.scores.verdict.on_methods import Judged, on_method
from bayescompare.scores.verdict.on_model import on_model
from bayescompare.scores.verdict.on_prior import on_conflict, on_prior, prior_matters
from bayescompare.scores.verdict.record import Verdict


def no_verdict(reason: str) -> Verdict:
    """`reason` completes "There is no verdict, because", and ends with a full stop."""
    unchecked = "The fits have not been held against full Bayes, so their intervals may be too short."
    return Verdict((f"There is no verdict, because {reason}", unchecked), {}, (), ())


def reach_verdict(
    reference: Fit,
    fits: Mapping[str, Fit],
    *,
    distances: Mapping[str, Distance],
    chain_misses: Mapping[str, float],
    differences: Sequence[Difference],
    scores: Mapping[str, Mapping[str, Score]],
    check: ModelCheck | None,
    variants: tuple[PriorVariant, ...],
    test: Dataset | None,
) -> Verdict:
    outlying = check.outlying_lines if check else ()
    nats = evidence_given_up(reference)
    prior_conflicts = nats > PRIOR_CONFLICT_NATS
    methods = []
    for name, distance in distances.items():
        fit, agreement = fits[name], judge(distance)
        if not agreement.agrees:
            rows_may_matter = bool(outlying) and not (agreement.ratio and agreement.predictions)
            causes = likely_causes(fit, reference, distance, rows_may_matter, prior_conflicts)
            agreement = replace(agreement, causes=causes)
        pruning = find_pruning(fit, reference)
        methods.append(Judged(fit, reference, distance, agreement, chain_misses.get(name, 0.0), pruning))

    findings = tuple(finding.kind for finding in check.findings) if check else ()
    warnings = answer.warnings(findings, len(outlying), prior_conflicts, prior_matters(variants))
    sentences = [" ".join([*answer.what_to_report(reference, methods, list(fits)), *warnings])]
    if is_sampled(reference):
        sentences.append(_on_reference(reference))
    for judged in methods:
        sentences += on_method(judged, variants, differences)
    if prior_conflicts:
        sentences.append(on_conflict(reference, nats))
    if variants:
        sentences.append(on_prior(reference, variants))
    scored = reference.method if reference.method in scores else next(iter(scores))
    whose = None if scored == reference.method else scored
    sentences += on_model(reference, check, scores[scored], test, whose)
    return Verdict(
        tuple(sentences),
        {judged.fit.method: judged.agreement for judged in methods},
        outlying,
        variants,
        findings,
        {judged.fit.method: judged.pruning for judged in methods if judged.pruning},
    )


def _on_reference(reference: Fit) -> str:
    subject = "Student-t noise" if reference.nu else "A model with over three precisions for its weights"
    doubt = "" if reference.converged else " It did not converge, so treat all that follows with care."
    return (
        f"{subject} has no exact posterior, so {reference.method} stands for full Bayes, and its Monte Carlo error is "
        f"allowed for. Other hyperpriors were not tried: --prior sets one.{doubt}"
    )
