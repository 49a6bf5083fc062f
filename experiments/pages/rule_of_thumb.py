"""A rule that foretells the verdict from the evidence fit alone, and a check of the verdict's thresholds."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.report.style import GREY, method_look, new_figure
from bayescompare.scores.distance import LARGEST_KL
from bayescompare.scores.intervals import LARGEST_SHIFT, LENGTH_RATIOS
from bayescompare.study import summary
from experiments.pages.curves import Panel, bands, curves
from experiments.pages.statements import at, claim, estimate, mean, percent


class Rule(NamedTuple):
    """Trust the evidence if γ and n − γ are at least these."""

    determined: float
    spare: float

    def trusts(self, trials):
        determined = trials.effective_parameters
        return (determined >= self.determined) & (trials["count"] - determined >= self.spare)

    def errors(self, trials):
        """The share of divergent datasets that it trusts, and of agreeing ones that it does not."""
        trusted, agrees = self.trusts(trials), trials.agrees.astype(bool)
        return trusted[~agrees].mean(), 1 - trusted[agrees].mean()


def choose(trials):
    """The rule with the least sum of its two error rates."""
    rules = [Rule(*limits) for limits in product([0.5, 0.9, 1.5, 2, 3, 5, 8], range(5, 55, 5))]
    return min(rules, key=lambda rule: sum(rule.errors(trials)))


def rule_section(chosen_on, tried_on):
    rule, grids = choose(chosen_on), {"rows and features": chosen_on, "signal, correlation and bases": tried_on}
    rows = tuple(
        (name, f"{len(fits):,}", *(f"{rate:.0%}" for rate in rule.errors(fits))) for name, fits in grids.items()
    )
    trusted = tried_on[rule.trusts(tried_on)]
    claim(rule.errors(tried_on)[0] > 2 * rule.errors(chosen_on)[0], "the rule does worse on other data")
    fits = pd.concat([fits.assign(grid=name) for name, fits in grids.items()], ignore_index=True)
    fits["spare_rows"], ticks = bands((fits["count"] - fits.effective_parameters).clip(0), [0, 5, 10, 20, 30, 50, 100])
    panels = [Panel("predictions agree", fits, "predictions_agree"), Panel("weights agree", fits, "weights_agree")]
    blocks = (
        "Can the evidence fit alone foretell the verdict? Let γ be its effective number of parameters, and n the rows "
        "less one for the intercept, so that n − γ rows are left to determine the noise. The best rule on the grid of "
        f"rows and features is to trust the evidence if γ ≥ {rule.determined:g} and n − γ ≥ {rule.spare:g}: it has "
        "the least sum of the table's two errors. On the other grids it does much worse. Of the fits that it trusts "
        "there, "
        f"{percent(trusted.predictions_agree)} agree on predictions and {percent(trusted.weights_agree)} on the "
        "weights. The exact posterior takes milliseconds, so the comparison itself is the better habit.",
        Plot(
            "spare-rows",
            "Agreement against the spare rows n − γ, on the grid that the rule was chosen on and on the others.",
            partial(curves, [panels], "spare_rows", "grid", labels=["share of datasets"], ticks=ticks),
        ),
        Table(
            "The rule's errors",
            ("grids of", "datasets", "of divergent fits, trusted", "of agreeing fits, not trusted"),
            rows,
        ),
    )
    return Section("Counting spare rows is only a screen", blocks)


def with_shortfalls(trials):
    """The evidence's fits, with their coverage less that of full Bayes on the same data."""
    own, full = (at(trials, method=method).reset_index(drop=True) for method in ("evidence", "exact"))
    assert own.seed.equals(full.seed)
    return own.assign(
        weight_gap=own.weight_coverage - full.weight_coverage, target_gap=own.test_coverage - full.test_coverage
    )


def draw_thresholds(fits):
    figure, look = new_figure(2.9), method_look("evidence")
    panels = (
        ("kl", [0, 0.001, 0.003, LARGEST_KL, 0.03, 0.1, 1, np.inf], LARGEST_KL, "target_gap"),
        ("sd_ratio_min", [0, 0.5, 0.6, 0.7, LENGTH_RATIOS[0], 0.9, 0.95, 1], LENGTH_RATIOS[0], "weight_gap"),
    )
    left, right = axes = figure.subplots(1, 2)
    for ax, (measure, edges, threshold, gap) in zip(axes, panels, strict=True):
        for band, cell in fits.groupby(pd.cut(fits[measure], edges, labels=False, include_lowest=True)):
            value, low, high = estimate(cell, gap, summary.mean)
            ax.vlines(band + 0.5, low, high, color=look.color)
            ax.plot(band + 0.5, value, markersize=4, **look.points)
        ax.axvline(edges.index(threshold), color=GREY, linestyle="--", linewidth=0.8)
        ax.axhline(0, color=GREY, linewidth=0.7)
        ax.set_xticks(np.arange(len(edges)), [f"{edge:g}".replace("inf", "∞") for edge in edges], fontsize=8)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0, symbol=""))
    left.set(title="new targets", xlabel="KL from full Bayes", ylabel="coverage less full Bayes's,\nin points")
    right.set(title="true weights", xlabel="shortest interval, over full Bayes's")
    return figure


def thresholds_section(trials, nuts):
    fits = with_shortfalls(trials)
    close, far = fits[fits.predictions_agree], fits[~fits.predictions_agree]
    passed, failed = fits[fits.weights_agree], fits[~fits.weights_agree]
    long_enough = fits[fits.sd_ratio_min >= LENGTH_RATIOS[0]]
    shifted, centred = (long_enough[(long_enough.weight_shift > LARGEST_SHIFT) == flag] for flag in (True, False))
    ratio_alone = (fits.weights_agree & fits.predictions_agree & ~fits.ratio_agrees).sum()

    def short(cell, gap):
        return f"{-100 * cell[gap].mean():.1f}"

    claim(close.gain.mean() > -0.005 and close.target_gap.mean() > -0.02, "little is lost under the KL threshold")
    claim(passed.weight_gap.mean() > -0.03 > -0.15 > failed.weight_gap.mean(), "the weights' test separates")
    claim(abs(shifted.weight_gap.mean() - centred.weight_gap.mean()) < 0.02, "a shift alone costs no coverage")
    just_over, just_under = (fits[fits.sd_ratio_min.between(*band)] for band in ((0.8, 0.9), (0.7, 0.8)))
    claim(abs(just_over.weight_gap.mean() - just_under.weight_gap.mean()) < 0.02, "0.8 marks no step in coverage")
    claim(ratio_alone < 0.001 * len(fits), "the test on α/β adds almost nothing")
    blocks = (
        f"Among {len(fits):,} evidence fits, those whose KL is under the verdict's {LARGEST_KL} cover new targets "
        f"{short(close, 'target_gap')} points less often than full Bayes, and gain {mean(close, 'gain')} nats a row. "
        f"Those over it fall {short(far, 'target_gap')} points short.",
        f"The verdict faults the weights if an interval is under {LENGTH_RATIOS[0]} or over {LENGTH_RATIOS[1]} times "
        f"as long as full Bayes's, or a median is {LARGEST_SHIFT} sd away. Fits that pass cover true weights "
        f"{short(passed, 'weight_gap')} points less often than full Bayes, and those that fail "
        f"{short(failed, 'weight_gap')}. Sampling noise raises few alarms: NUTS passes all three tests on "
        f"{nuts.agrees.sum()} of {len(nuts)} datasets.",
        Plot(
            "thresholds",
            "The coverage that the evidence loses. Each point is the mean of the fits between two ticks, and the "
            "dashed lines are the thresholds.",
            partial(draw_thresholds, fits),
        ),
        "Those averages come mostly from fits far beyond a threshold, and nothing sudden happens at one. A shortest "
        f"interval of 0.8 to 0.9 passes and loses {short(just_over, 'weight_gap')} points, and one of 0.7 to 0.8 fails "
        f"and loses {short(just_under, 'weight_gap')}. So read the verdict's numbers, and not only its yes or no.",
        f"Two tests say little about coverage. Of these fits, {ratio_alone} failed the test on α/β alone. And where "
        f"all intervals are long enough, the shortfall is {short(shifted, 'weight_gap')} points with a shifted median "
        f"and {short(centred, 'weight_gap')} without. All this is for one α and Gaussian noise.",
    )
    return Section("Fits that pass the verdict lose little, but its thresholds are conventions", blocks)
