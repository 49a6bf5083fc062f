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
from experiments.pages.curves import Panel, curves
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
    ends = [5, 10, 20, 30, 50, 100]
    fits["spare_rows_up_to"] = pd.cut(fits["count"] - fits.effective_parameters, [-1, *ends], labels=ends).astype(int)
    panels = [Panel("predictions agree", fits, "predictions_agree"), Panel("weights agree", fits, "weights_agree")]
    blocks = (
        f"With γ well-determined parameters and n rows less one, trust the evidence if γ ≥ {rule.determined:g} and the "
        f"spare rows n − γ ≥ {rule.spare:g}. These limits have the least sum of misses and false alarms on the grid of "
        "rows and features. On the other grids the rule does much worse. Of the fits that it trusts there, "
        f"{percent(trusted.predictions_agree)} agree on predictions and {percent(trusted.weights_agree)} on the "
        "weights. The exact posterior takes milliseconds, so the comparison itself is the better habit.",
        Plot(
            "spare-rows",
            "Agreement against n − γ.",
            partial(curves, [panels], "spare_rows_up_to", "grid", labels=["share of datasets"]),
        ),
        Table(
            "The rule's errors",
            ("grids of", "datasets", "divergent but trusted", "agreeing but not trusted"),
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
        ("kl", [0, 0.001, 0.003, LARGEST_KL, 0.03, 0.1, 1], LARGEST_KL, "target_gap"),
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
        ax.set_xticks(np.arange(len(edges)), [f"{edge:g}" for edge in edges], fontsize=8)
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
    claim(ratio_alone < 0.001 * len(fits), "the test on α/β adds almost nothing")
    blocks = (
        f"The verdict faults predictions at a KL of {LARGEST_KL} from full Bayes. Among {len(fits):,} evidence fits, "
        f"those under it gain {mean(close, 'gain')} nats a row, and cover new targets {short(close, 'target_gap')} "
        f"points less often than full Bayes. Those over it fall {short(far, 'target_gap')} points short. The verdict "
        f"faults the weights if an interval is under {LENGTH_RATIOS[0]} or over {LENGTH_RATIOS[1]} times as long as "
        f"full Bayes's, or a median is {LARGEST_SHIFT} sd away. Fits that pass cover true weights "
        f"{short(passed, 'weight_gap')} points less often than full Bayes, and those that fail "
        f"{short(failed, 'weight_gap')}. Sampling noise raises few alarms: NUTS passes all three tests on "
        f"{nuts.agrees.sum()} of {len(nuts)} datasets.",
        Plot(
            "thresholds",
            "What the evidence loses, in bands of each measure. The dashed lines are the thresholds.",
            partial(draw_thresholds, fits),
        ),
        "The losses grow smoothly, so the thresholds are conventions, and a fit just beyond one loses a few points. "
        f"Two tests say little about coverage. Of these fits, {ratio_alone} failed the test on α/β alone. And where "
        f"all intervals are long enough, the shortfall is {short(shifted, 'weight_gap')} points with a shifted median "
        f"and {short(centred, 'weight_gap')} without. All this is for one α and Gaussian noise.",
    )
    return Section("The verdict's thresholds part small losses from large ones", blocks)
