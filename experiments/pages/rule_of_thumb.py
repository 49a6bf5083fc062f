"""A rule that foretells the verdict from the evidence fit alone, and a check of the verdict's thresholds."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescompare.basics.phrases import number
from bayescompare.basics.tables import Table
from bayescompare.report.document import Section
from bayescompare.scores.agreement import FEW_SPARE_ROWS, LARGEST_KL
from experiments.pages.statements import claim, mean, percent, share


class Rule(NamedTuple):
    """Trust the evidence if γ and n − γ are at least these, and the guessed sd of ln α/β is at most this."""

    determined: float = 0
    spare: float = 0
    sd: float = np.inf

    def trusts(self, determined, count):
        return (
            (determined >= self.determined)
            & (count - determined >= self.spare)
            & (guessed_sd(determined, count) <= self.sd)
        )

    def errors(self, trials):
        """The share of divergent datasets that it trusts, and of agreeing ones that it does not."""
        trusted, agrees = self.trusts(trials.effective_parameters, trials["count"]), trials.agrees.astype(bool)
        return trusted[~agrees].mean(), 1 - trusted[agrees].mean()

    def __str__(self):
        if self.sd < np.inf:
            return f"√(2/γ + 2/(n − γ)) ≤ {self.sd:g}"
        return f"γ ≥ {self.determined:g} and n − γ ≥ {self.spare:g}"


@np.errstate(divide="ignore")
def guessed_sd(determined, count):
    return np.sqrt(np.divide(2, determined) + np.divide(2, count - determined))


def choose(trials):
    """The best rule of each form: the one with the least sum of its two error rates."""
    by_sd = [Rule(sd=limit / 10) for limit in range(3, 21)]
    by_counts = [Rule(*limits) for limits in product([0.5, 0.9, 1.5, 2, 3, 5, 8], range(5, 55, 5))]
    return [min(rules, key=lambda rule: sum(rule.errors(trials))) for rules in (by_sd, by_counts)]


def rule_section(chosen_on, tried_on):
    by_sd, by_counts = choose(chosen_on)
    rows = tuple(
        (str(rule), *(f"{rate:.0%}" for trials in (chosen_on, tried_on) for rate in rule.errors(trials)))
        for rule in (by_sd, by_counts)
    )
    claim(sum(by_counts.errors(tried_on)) < sum(by_sd.errors(tried_on)), "the rule on counts is the better")
    inside = tried_on[~tried_on.on_boundary.astype(bool)]
    narrowness = (inside.exact_sd / guessed_sd(inside.effective_parameters, inside["count"])).quantile([0.5, 0.95])
    trusted = tried_on[by_counts.trusts(tried_on.effective_parameters, tried_on["count"])]
    missed = trusted[~trusted.agrees.astype(bool)]
    blocks = (
        "A dataset diverges if the evidence fit fails any of the verdict's three tests. A miss is a divergent dataset "
        "that the rule trusts, and a false alarm an agreeing one that it does not. Each rule's limits were chosen on "
        f"the {len(chosen_on):,} datasets of the first grid, and then tried on {len(tried_on):,} others with other "
        "sizes, signal, correlation and bases, under the default hyperprior.",
        Table(
            "Rules of thumb",
            ("trust the evidence if", "misses, first grid", "false alarms", "misses, other data", "false alarms "),
            rows,
        ),
        f"The first is a guess at the sd of ln α/β. Off the boundaries, the exact posterior is {narrowness[0.5]:.1f} "
        f"times as wide at the median, and over {narrowness[0.95]:.1f} times as wide for one dataset in twenty. It "
        "also asks the wrong question: with one strong feature α is vague, but then α hardly matters.",
        f"Where the second rule trusts the evidence on the other data, its mean gain over full Bayes is "
        f"{mean(trusted, 'gain')} nats a row, and its intervals cover {percent(trusted.test_coverage)} of new targets. "
        f"Of its misses there, {percent(~missed.weights_agree.astype(bool))} fail on the weights and "
        f"{percent(~missed.predictions_agree.astype(bool))} on predictions. The rule is a screen, and since the exact "
        "posterior takes about a millisecond, the check itself is the better habit.",
    )
    return by_counts, Section("A rule of thumb", blocks)


def thresholds_section(evidence, nuts):
    bands = evidence.groupby(pd.cut(evidence.kl, [0, 0.001, 0.003, LARGEST_KL, 0.03, 0.1, 1]))
    rows = tuple(
        (
            f"{band.left:g} to {band.right:g}",
            f"{len(group):,}",
            mean(group, "gain"),
            number(group.gain.abs().median(), 2),
            share(group, "test_coverage"),
        )
        for band, group in bands
    )
    passed, failed = (evidence[evidence.weights_agree == flag] for flag in (True, False))
    ratio_passes = evidence.ratio_agrees.astype(bool)
    others_pass = (evidence.weights_agree & evidence.predictions_agree).astype(bool)
    close = evidence[evidence.kl < LARGEST_KL]
    far = evidence[evidence.kl >= LARGEST_KL]
    claim(close.gain.mean() > -0.005 and close.test_coverage.mean() > 0.88, "little is lost under the KL threshold")
    claim(passed.weight_coverage.mean() > 0.87 > 0.75 > failed.weight_coverage.mean(), "the weights' test separates")
    blocks = (
        "The thresholds were held against what they stand for, on the evidence fits of all those datasets.",
        Table(
            "Predictions, by KL from full Bayes (up to 1)",
            ("KL", "datasets", "mean gain", "median size of the gain", "coverage of new targets"),
            rows,
        ),
        f"Under the KL threshold of {LARGEST_KL}, the mean gain is {mean(close, 'gain')} nats a row, and above it the "
        "loss and the shortfall in coverage grow steadily. Where the weights pass, 90% intervals hold "
        f"{percent(passed.weight_coverage.dropna())} of the true weights, and where they fail "
        f"{percent(failed.weight_coverage.dropna())}. Sampling noise alone trips none of the tests much: NUTS passed "
        f"all three on {percent(nuts.agrees)} of its {len(nuts)} datasets. So the thresholds stand.",
        f"The test on α/β is the weakest. Of the datasets that fail it, {percent(evidence.on_boundary[~ratio_passes])} "
        f"are on a boundary, and of those that pass it, {percent(~others_pass[ratio_passes])} still fail another test. "
        "An α/β in the middle of a wide posterior is no reason to trust the intervals. The verdict blames too few rows "
        f"when n − γ < {FEW_SPARE_ROWS:g}, which holds for "
        f"{percent(far['count'] - far.effective_parameters < FEW_SPARE_ROWS)} of the datasets over the KL threshold.",
    )
    return Section("The verdict's thresholds", blocks)
