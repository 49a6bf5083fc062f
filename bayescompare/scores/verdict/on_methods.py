"""What the verdict says of each method. All of it comes from a fit and its traits, never from its name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayescompare.basics.phrases import counted, listing, number, with_error
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Interval
from bayescompare.scores.agreement import Agreement, group_agrees, passes_by_allowance
from bayescompare.scores.checks import PriorVariant
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Distance
from bayescompare.scores.intervals import LENGTH_RATIOS, Differing, IntervalPair, excludes_zero
from bayescompare.scores.monte_carlo import is_sampled
from bayescompare.scores.pruning import Pruning, is_point_estimate, selected_groups
from bayescompare.scores.score import SCORE_NAMES, Difference
from bayescompare.scores.verdict import words
from bayescompare.scores.verdict.on_causes import on_causes
from bayescompare.scores.verdict.words import MOST_NAMED, PLURALS, some_of

MOST_PRUNED_NAMED = 6


@dataclass(frozen=True)
class Judged:
    """One method, with all that was found about it."""

    fit: Fit
    reference: Fit
    distance: Distance
    agreement: Agreement
    chain_miss: float
    pruning: Pruning | None

    @property
    def intervals(self) -> Differing:
        assert self.distance.intervals is not None
        return self.distance.intervals

    @property
    def only_effects_depart(self) -> bool:
        """Whether a formula's coefficients agree, though its levels' effects or its smooths do not."""
        found = self.intervals
        has_both = "coefficient" in found.compared and bool(found.departing.keys() & {"level", "smooth"})
        return has_both and "coefficient" not in found.departing

    @property
    def misses(self) -> bool:
        return self.chain_miss > MONTE_CARLO_ERRORS

    @property
    def reproduces(self) -> bool:
        """Whether it is full Bayes itself, and nothing but Monte Carlo error parts it from the reference."""
        return self.fit.traits.full_bayes and self.agreement.agrees and not self.misses

    @property
    def undecided(self) -> bool:
        """Not to be faulted is no ground for trust, where the draws are too few to show a fault."""
        has_draws = is_sampled(self.fit) or is_sampled(self.reference)
        return has_draws and not self.reproduces and passes_by_allowance(self.distance, self.agreement)

    def precision_intervals(self, group: str) -> tuple[Interval, Interval]:
        """The method's and the reference's, of what users read: the group's sd, or α/β."""
        own, full = self.fit.groups[group], self.reference.groups[group]
        return (own.sd, full.sd) if self.fit.problem.design.reads_by_sd else (own.ratio, full.ratio)

    @property
    def too_narrow(self) -> str | None:
        """Of the groups whose interval is too narrow, both as shown and in logs, the worst. A point claims none."""
        widths = {name: group.ratio_width for name, group in self.distance.groups.items()}
        narrow = []
        for name, width in widths.items():
            own, full = self.precision_intervals(name)
            if width > 0 and max(width, (own.q95 - own.q05) / (full.q95 - full.q05)) < LENGTH_RATIOS[0]:
                narrow.append(name)
        return None if self.reproduces or self.undecided else min(narrow, key=widths.__getitem__, default=None)


def on_method(judged: Judged, variants: Sequence[PriorVariant], differences: Sequence[Difference]) -> Iterator[str]:
    """A paragraph on the method, and one on any sds of zero or pruned weights."""
    fit, agreement = judged.fit, judged.agreement
    parts = [_opening(judged)]
    if judged.undecided:
        parts.append("Some of that agreement holds only after allowing for Monte Carlo error.")
    if not judged.reproduces:
        parts += [*_on_intervals(judged), *_on_zero(judged), *_on_precisions(judged, variants), *_on_width(judged)]
    if not agreement.agrees:
        parts.append(on_causes(agreement.causes, judged.reference))
    if not fit.converged and "unconverged" not in agreement.causes:
        parts.append("It did not converge, though.")
    if judged.misses:
        parts.append(
            f"Its quantiles of {words.precisions_name(fit.problem.design)} miss those of {judged.reference.method} by "
            f"{number(judged.chain_miss, 2)} Monte Carlo errors: the chains may have missed a mode or a tail."
        )
    parts += _on_winner(fit.method, judged.reference.method, differences)
    yield " ".join(parts)
    yield from _on_singular_fit(judged)
    if judged.pruning:
        yield _on_pruning(fit.method, judged.pruning)


def _target(judged: Judged) -> str:
    """A sampler is full Bayes itself, so it is held against a posterior and not against "full Bayes"."""
    if not judged.fit.traits.full_bayes:
        return "full Bayes"
    return f"the posterior of {judged.reference.method}" if is_sampled(judged.reference) else "the exact posterior"


def _opening(judged: Judged) -> str:
    fit, agreement, distance = judged.fit, judged.agreement, judged.distance
    if judged.reproduces:
        return f"{fit.method} reproduces {_target(judged)}{', within Monte Carlo error' if is_sampled(fit) else ''}."
    aspects = {words.precisions_name(fit.problem.design): agreement.ratio} if fit.groups else {}
    aspects["the 90% intervals"] = agreement.weights
    kl = "" if agreement.predictions else f" (mean KL {number(distance.kl, 2)})"
    aspects[f"predictions{kl}"] = agreement.predictions
    same = listing([name for name, agrees in aspects.items() if agrees])
    different = listing([name for name, agrees in aspects.items() if not agrees])
    if not different:
        return f"{fit.method} agrees with {_target(judged)} on {same}."
    return f"{fit.method} departs from {_target(judged)} on {different}" + (f", but agrees on {same}." if same else ".")


def _on_intervals(judged: Judged) -> Iterator[str]:
    found, distance = judged.intervals, judged.distance
    if not found.departing:
        low, high = f"{distance.sd_ratio_min:.0%}", f"{distance.sd_ratio_max:.0%}"
        excuse = "" if distance.lengths_within_limits else ", which Monte Carlo error could explain"
        yield f"Its intervals are {low if low == high else f'{low} to {high}'} as long{excuse}."
    if judged.only_effects_depart:
        yield "Its intervals for the coefficients agree."
    for kind in [kind for kind in PLURALS if kind in found.departing]:
        of_kind = sorted((pair for pair in found.worst if pair.kind == kind), key=lambda pair: pair.name == "intercept")
        # Weights held at zero have a paragraph of their own.
        named = [pair for pair in of_kind if pair.own.q05 < pair.own.q95]
        if named:
            own, full = words.spans(named[0])
            yield f"Its 90% interval for {named[0].name} is {words.how_it_differs(named[0])}: {own}, against {full}."
        elif not judged.pruning:
            own, full = words.spans(of_kind[0])
            yield f"It gives {of_kind[0].name} as {own}, against a 90% interval of {full}."
        if found.departing[kind] > 1 or not named:
            yield _how_many(found, kind, named[1:MOST_NAMED])


def _how_many(found: Differing, kind: str, examples: Sequence[IntervalPair]) -> str:
    departing, short, compared = found.departing[kind], found.too_short.get(kind, 0), found.compared[kind]
    share = f"{departing:,} of the {compared:,}"
    if departing == compared:
        share = "both" if compared == 2 else f"all {compared:,}"
    text = f"Intervals {'are too short' if short == departing else 'differ'} for {share} {PLURALS[kind]}"
    phrases = [f"{pair.name} ({words.how_it_differs(pair)})" for pair in examples]
    return f"{text}; next come{'s' if len(phrases) == 1 else ''} {listing(phrases)}." if phrases else f"{text}."


def _on_zero(judged: Judged) -> Iterator[str]:
    found = judged.intervals
    named = found.across_zero[:MOST_NAMED]
    for own_excludes in (True, False):
        phrases = [
            "{} ({}, against {})".format(pair.name, *words.spans(pair))
            for pair in named
            if excludes_zero(np.array(pair.own)) == own_excludes
        ]
        if phrases and own_excludes:
            yield f"It excludes zero, and {_target(judged)} does not, for {listing(phrases)}."
        elif phrases:
            yield f"It allows zero, and {_target(judged)} does not, for {listing(phrases)}."
    if found.zero_changes > len(named):
        yield f"They differ about zero for {found.zero_changes - len(named):,} more."


def _on_precisions(judged: Judged, variants: Sequence[PriorVariant]) -> Iterator[str]:
    fit, reference = judged.fit, judged.reference
    if judged.agreement.ratio:
        return
    if not fit.problem.design.reads_by_sd:
        yield (
            f"Its α/β is {number(fit.ratio.median, 3)}, at percentile {judged.distance.ratio_percentile:.0f} of a "
            f"posterior whose 90% interval is {words.sd_span(reference.ratio)}."
        )
        explaining = [variant.name for variant in variants if variant.q10 <= fit.ratio.median <= variant.q90]
        if explaining and is_point_estimate(fit):
            yield f"The hyperprior could explain that gap, which closes under {listing(explaining)}."
        return
    groups = judged.distance.groups
    off = [name for name, group in groups.items() if not group_agrees(group) and fit.groups[name].sd.median > 0]
    off.sort(key=lambda name: -abs(groups[name].ratio_percentile - 50))
    phrases = [
        f"{name} at {number(fit.groups[name].sd.median, 3)} (against {words.sd_span(reference.groups[name].sd)})"
        for name in off[:MOST_NAMED]
    ]
    if phrases:
        yield f"It puts the {'prior ' if selected_groups(fit) else ''}sd of {some_of(phrases, len(off))}."


def _on_width(judged: Judged) -> Iterator[str]:
    """Agreement on a precision is about its median, so an interval that is far too narrow needs its own sentence."""
    name = judged.too_narrow
    if name is None:
        return
    what = f"the sd of {name}" if judged.fit.problem.design.reads_by_sd else "α/β"
    own, full = map(words.sd_span, judged.precision_intervals(name))
    yield f"Its 90% interval for {what} is too narrow: {own}, against {full}."


def _on_winner(method: str, reference: str, differences: Sequence[Difference]) -> list[str]:
    for found in reversed(differences):  # LOO and a test set, which owe nothing to a shuffle, come after S-fold
        if (found.first, found.second) == (method, reference) and found.winner:
            side, margin = "better" if found.winner == method else "worse", with_error(abs(found.elpd), found.se)
            score = SCORE_NAMES[found.score]
            return [f"It predicts held-out rows {side} than full Bayes, by {margin} nats in all ({score})."]
    return []


def _on_singular_fit(judged: Judged) -> Iterator[str]:
    fit, full = judged.fit, judged.reference.groups
    selected = set(selected_groups(fit))
    zero = [name for name, group in fit.groups.items() if group.sd.median == 0 and name not in selected]
    if not zero:
        return
    if not fit.problem.design.reads_by_sd:
        yield (
            f"{fit.method} sets every weight to exactly 0, with no uncertainty. That does not show that the features "
            "have no effect, only that the data do not demand one."
        )
        return
    design = fit.problem.design
    kind_at = {place.start: block.kind for block, place in design.placed_blocks()}
    kinds = {kind_at.get(design.group_columns[name].start) for name in zero}
    ranges = [words.sd_span(full[name].sd) + (f" for {name}" if len(zero) > 1 else "") for name in zero[:MOST_NAMED]]
    meaning = "that these effects are absent"
    if kinds == {"smooth"}:
        meaning = "that the curve is straight"
    elif kinds <= {"levels", "slopes"}:
        meaning = "that the levels are alike"
    yield (
        f"{fit.method} gives a singular fit: it says that the sd of {listing(zero, MOST_NAMED)} is 0, and full Bayes "
        f"says {some_of(ranges, len(zero))} (90% interval). So it does not show {meaning}, only that the data cannot "
        "tell that sd from 0."
    )


def _on_pruning(method: str, pruning: Pruning) -> str:
    def named(pairs: Sequence[IntervalPair]) -> str:
        return some_of([f"{pair.name} ({words.span(pair.full)})" for pair in pairs[:MOST_PRUNED_NAMED]], len(pairs))

    total = counted(pruning.pruned + pruning.kept, "weight")
    text = [f"{method} prunes {f'{pruning.pruned:,}' if pruning.pruned else 'none'} of {total}."]
    if pruning.not_ruled_out:
        text.append(f"Full Bayes does not rule out {named(pruning.not_ruled_out)}, by these 90% intervals.")
    elif pruning.pruned:
        text.append("Full Bayes finds each of those negligible too.")
    if pruning.doubted:
        text.append(f"Of the {pruning.kept:,} kept, full Bayes doubts {named(pruning.doubted)}, which may be 0.")
    elif pruning.kept:
        text.append(f"Full Bayes excludes zero for {'the one' if pruning.kept == 1 else 'each one'} kept.")
    return " ".join(text)
