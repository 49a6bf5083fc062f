"""The verdict: a few plain sentences, computed from the thresholds in `agreement`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescompare.basics.phrases import counted, legible, lines, listing, number, with_error
from bayescompare.posterior.fit import Fit
from bayescompare.scores.agreement import (
    CAUSES,
    PRIOR_CONFLICT_NATS,
    Agreement,
    evidence_given_up,
    judge,
    likely_causes,
)
from bayescompare.scores.checks import PriorVariant, outlying_lines, prior_sensitivity
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Distance
from bayescompare.scores.score import Difference, Score

ADVICE_ON_OUTLIERS = " Check the data, or try --noise student-t."
MOST_TIED = 0.3
"""With a larger share of equal targets, Student-t noise may collapse onto them."""


@dataclass(frozen=True)
class Verdict:
    sentences: tuple[str, ...]
    agreements: dict[str, Agreement]
    outlying_lines: tuple[int, ...]
    prior_variants: tuple[PriorVariant, ...]

    def __str__(self) -> str:
        return legible("\n".join(self.sentences))


def reach_verdict(
    reference: Fit,
    fits: Mapping[str, Fit],
    distances: Mapping[str, Distance],
    chain_misses: Mapping[str, float],
    held_out: Score | None,
    differences: Sequence[Difference],
) -> Verdict:
    outlying, is_exact = outlying_lines(reference), not reference.traits.stochastic
    variants = prior_sensitivity(reference.problem) if is_exact else ()
    nats = evidence_given_up(reference)
    prior_conflicts = nats > PRIOR_CONFLICT_NATS
    sentences, agreements = [], {}
    if not is_exact:
        doubt = "" if reference.converged else " It did not converge, so treat all that follows with care."
        subject = "Student-t noise" if reference.nu else "A model with over three groups"
        sentences.append(f"{subject} has no exact posterior, so {reference.method} stands for full Bayes.{doubt}")
    for name, distance in distances.items():
        agreement = judge(distance)
        if not agreement.agrees:
            rows_may_matter = bool(outlying) and not (agreement.ratio and agreement.predictions)
            agreement = replace(
                agreement, causes=likely_causes(fits[name], reference, rows_may_matter, prior_conflicts)
            )
        agreements[name] = agreement
        sentence = _on_method(fits[name], distance, agreement, variants, chain_misses.get(name, 0.0))
        sentences.append(sentence + _on_winner(name, reference.method, differences))
    if prior_conflicts:
        advice = "Check its scale" if reference.model.standardize else "Try standardising, or another hyperprior"
        sentences.append(
            f"The hyperprior conflicts with the data: it holds α and β where the log evidence is {number(nats, 2)} "
            f"nats below its maximum, so full Bayes itself may mislead here. {advice}."
        )
    if variants:
        moved = listing([f"{number(variant.ratio.median, 3)} ({variant.name})" for variant in variants])
        sentences.append(
            f"Other hyperpriors move the exact median α/β from {number(reference.ratio.median, 3)} to {moved}."
        )
    sentences.append(_on_model(reference, outlying, held_out))
    return Verdict(tuple(sentences), agreements, outlying, variants)


def _on_method(
    fit: Fit, distance: Distance, agreement: Agreement, variants: tuple[PriorVariant, ...], chain_miss: float
) -> str:
    low, high = number(distance.sd_ratio_min, 2), number(distance.sd_ratio_max, 2)
    aspects = [
        ("α/β", agreement.ratio, f"at percentile {distance.ratio_percentile:.0f} of the posterior"),
        (
            "the weights",
            agreement.weights,
            f"medians moved {distance.weight_shift:.2f} sd, intervals {low if low == high else f'{low} to {high}'}"
            " times as large",
        ),
        ("predictions", agreement.predictions, f"mean KL {number(distance.kl, 2)}"),
    ]
    same = listing([name for name, agrees, _ in aspects if agrees])
    different = listing([f"{name} ({detail})" for name, agrees, detail in aspects if not agrees])
    if not same:
        parts = [f"{fit.method} departs from full Bayes on {different}."]
    else:
        parts = [
            f"{fit.method} agrees with full Bayes on {same}" + (f", but not on {different}." if different else ".")
        ]
    if agreement.causes:
        plural = "s" if len(agreement.causes) > 1 else ""
        parts.append(f"Likely cause{plural}: {'; '.join(CAUSES[cause] for cause in agreement.causes)}.")
    elif not fit.converged:
        parts.append("It did not converge, though.")
    explaining = [variant.name for variant in variants if variant.q10 <= fit.ratio.median <= variant.q90]
    if explaining and not agreement.ratio and fit.traits.point_estimate:
        parts.append(f"The hyperprior could explain the gap in α/β, which closes under {listing(explaining)}.")
    if chain_miss > MONTE_CARLO_ERRORS:
        parts.append(
            f"Its quantiles of α/β miss the exact ones by {chain_miss:.1f} Monte Carlo errors: "
            "the chains may have missed a mode or a tail."
        )
    return " ".join(parts)


def _on_winner(method: str, reference: str, differences: Sequence[Difference]) -> str:
    for found in reversed(differences):  # LOO and a test set, which owe nothing to a shuffle, come after S-fold
        if (found.first, found.second) == (method, reference) and found.winner:
            side, margin = "better" if found.winner == method else "worse", with_error(abs(found.elpd), found.se)
            return f" It predicts held-out rows {side} than full Bayes, by {margin} nats in all."
    return ""


def _on_model(reference: Fit, outlying: tuple[int, ...], held_out: Score | None) -> str:
    rows = f"{counted(len(outlying), 'outlying row')} ({lines(outlying)})"
    if not outlying:
        text = "No row is outlying."
    elif reference.nu:
        text = f"Heavy tails (ν = {number(reference.nu.median, 2)}) absorb {rows}."
    else:
        text = f"The model itself fits badly: Gaussian noise cannot explain {rows}."
        tied = np.unique(reference.data.t, return_counts=True)[1].max() > MOST_TIED * len(reference.data)
        text += " Many targets are equal, which continuous noise suits poorly." if tied else ADVICE_ON_OUTLIERS
    if held_out is None:
        return text
    explained = 1 - held_out.rmse**2 / np.var(reference.data.t)
    share = f"{min(explained, 0.999):.1%} of the target's variance" if explained > 0 else "no more than the mean does"
    return f"{text} On held-out rows the model explains {share}, and its 90% intervals cover {held_out.coverage:.0%}."
