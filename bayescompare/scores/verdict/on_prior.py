"""What the verdict says of the hyperprior: whether it matters to the conclusions, and then what it does to the sds."""

import math
from collections.abc import Sequence

import numpy as np

from bayescompare.basics.phrases import listing, number
from bayescompare.posterior.fit import Fit
from bayescompare.scores.checks import PriorVariant
from bayescompare.scores.intervals import IntervalPair, severity
from bayescompare.scores.verdict import words

LARGE_FOLD = 2.0
"""A change in an sd that is worth a warning. In α/β it is the square of this."""


def on_conflict(reference: Fit, nats: float) -> str:
    advice = "Check its scale" if reference.model.standardize else "Try standardising, or another hyperprior"
    held = "the sds" if reference.problem.design.reads_by_sd else "α and β"
    return (
        f"The hyperprior conflicts with the data: it holds {held} where the log evidence is {number(nats, 2)} "
        f"nats below its maximum, so full Bayes itself may mislead here. {advice}."
    )


def prior_matters(variants: Sequence[PriorVariant]) -> bool:
    """Whether the interval of any coefficient or weight moves by more than a method's may."""
    return any(_importance(pair)[0] == 2 for variant in variants for pair in variant.changes)


def _importance(pair: IntervalPair) -> tuple[int, bool, float]:
    """First 2 for a coefficient or weight that moves far, 1 for a level or smooth, and 0 for a step across zero."""
    how_far, rank = float(severity(np.array(pair.own), np.array(pair.full))), 0
    if how_far > 1:
        rank = 2 if pair.kind in ("coefficient", "weight") else 1
    return rank, pair.name != "intercept", how_far


def on_prior(reference: Fit, variants: Sequence[PriorVariant]) -> str:
    design = reference.problem.design
    moves, fold = _on_sds(reference, variants) if design.reads_by_sd else _on_ratio(reference, variants)
    changes = [(pair, variant.name) for variant in variants for pair in variant.changes]
    if not changes:
        if fold > LARGE_FOLD:
            name = words.precisions_name(design)
            return f"The hyperprior matters to {name}, but changes no other interval much. {moves}"
        return f"The hyperprior matters little. {moves}"
    pair, variant = max(changes, key=lambda change: _importance(change[0]))
    other, given = words.spans(pair)
    change = f"the 90% interval for {pair.name} is {given} as given, and {other} under {variant}"
    match _importance(pair)[0]:
        case 2:
            return f"The hyperprior matters to the conclusions: {change}. {moves} Say which you used, and show another."
        case 1:
            kind = words.PLURALS[pair.kind]
            return f"The hyperprior matters to the {kind} alone: {change}. {moves}"
        case _:
            return (
                f"The hyperprior changes no interval much, but it decides whether one excludes zero: {change}. {moves}"
            )


def _fold(values: Sequence[float]) -> float:
    return max(values) / min(values) if min(values) > 0 else math.inf


def _on_ratio(reference: Fit, variants: Sequence[PriorVariant]) -> tuple[str, float]:
    given = reference.ratio.median
    fold = max(_fold([given, variant.ratio.median]) for variant in variants)
    moved = listing([f"{number(variant.ratio.median, 3)} ({variant.name})" for variant in variants])
    size = f", which is up to {float(f'{fold:.2g}'):,.0f}-fold" if fold >= 10 else ""
    return f"Other hyperpriors move the median α/β from {number(given, 3)} to {moved}{size}.", math.sqrt(fold)


def _on_sds(reference: Fit, variants: Sequence[PriorVariant]) -> tuple[str, float]:
    phrases, folds = [], []
    for name, group in reference.groups.items():
        medians = [group.sd.median, *(variant.sds[name].median for variant in variants)]
        folds.append(max(_fold([medians[0], median]) for median in medians))
        phrases.append(f"from {number(min(medians), 3)} to {number(max(medians), 3)} for {name}")
    tried = "; ".join(variant.name for variant in variants)
    return f"Over the hyperpriors tried ({tried}), the median sd runs {listing(phrases)}.", max(folds)
