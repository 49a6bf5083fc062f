"""Holding a comparison's fits against full Bayes. A step that fails costs only itself, and leaves a note."""

import math
from itertools import combinations
from typing import NamedTuple

from bayescompare.data.dataset import Dataset
from bayescompare.jobs.scoring import Scores, noting_failure
from bayescompare.posterior.fit import Fit
from bayescompare.scores.agreement import judge
from bayescompare.scores.checks import PriorVariant, check_model, prior_sensitivity
from bayescompare.scores.distance import Distance, Reference
from bayescompare.scores.monte_carlo import ALLOWED_ERRORS, elpd_error, is_sampled
from bayescompare.scores.score import SCORE_NAMES, Difference, difference
from bayescompare.scores.verdict import Verdict, no_verdict, reach_verdict


class Measured(NamedTuple):
    distances: dict[str, Distance]
    chain_misses: dict[str, float]


def measure(full_bayes: Fit | None, fits: dict[str, Fit], data: Dataset, notes: list[str]) -> Measured:
    """Each other method's distance from full Bayes, with predictions at those data, and how far any chains miss it."""
    measured = Measured({}, {})
    if full_bayes is None:
        return measured
    reference = Reference(full_bayes, data)
    for method, fit in fits.items():
        if fit is full_bayes:
            continue
        with noting_failure(notes, f"{method} could not be held against full Bayes"):
            measured.distances[method] = reference.distance(fit)
            if fit.traits.markov_chains:
                measured.chain_misses[method] = reference.monte_carlo_errors(fit)
    return measured


def find_differences(
    scores: Scores, fits: dict[str, Fit], reference: str, measured: Measured
) -> tuple[Difference, ...]:
    """For every pair of methods and every score that they share, with the reference always second."""
    agreeing = {method for method, distance in measured.distances.items() if judge(distance).agrees}
    full_bayes = {reference} | {method for method in agreeing if fits[method].traits.full_bayes}

    def sampling_noise(pair: tuple[str, str]) -> float:
        if full_bayes.issuperset(pair):  # two estimates of one number
            return math.inf
        return ALLOWED_ERRORS * math.hypot(*(elpd_error(fits[method]) for method in pair))

    pairs = list(combinations(sorted(scores, key=lambda method: method == reference), 2))
    return tuple(
        difference(key, {method: scores[method][key] for method in pair}, sampling_noise(pair))
        for key in SCORE_NAMES
        for pair in pairs
        if all(key in scores[method] for method in pair)
    )


def judge_all(
    reference: Fit,
    fits: dict[str, Fit],
    measured: Measured,
    differences: tuple[Difference, ...],
    scores: Scores,
    test: Dataset | None,
    notes: list[str],
) -> Verdict:
    check = None
    variants: tuple[PriorVariant, ...] = ()
    with noting_failure(notes, "The model could not be checked"):
        check = check_model(reference)
    if reference.groups and not is_sampled(reference):
        with noting_failure(notes, "Other hyperpriors could not be tried"):
            variants = prior_sensitivity(reference)
    with noting_failure(notes, "The verdict failed"):
        return reach_verdict(
            reference,
            fits,
            distances=measured.distances,
            chain_misses=measured.chain_misses,
            differences=differences,
            scores=scores,
            check=check,
            variants=variants,
            test=test,
        )
    return no_verdict("it could not be computed.")
