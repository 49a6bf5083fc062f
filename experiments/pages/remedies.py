"""What does it cost to mend the evidence approximation, and which precision needs integrating?"""

from functools import partial

import numpy as np
import pandas as pd

from bayescompare.basics.phrases import number
from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.report.style import GREY, method_look, new_figure, plain_log_ticks
from bayescompare.scores.distance import LARGEST_KL
from bayescompare.scores.intervals import LENGTH_RATIOS
from bayescompare.study import summary
from experiments.pages.curves import Panel, coverage, curves
from experiments.pages.statements import Page, at, claim, estimate, percent, studies_run, trials_of

PROBLEMS = {"linear": "15 rows, 5 correlated features", "grouped": "6 levels of 5 rows"}
SETTING = (
    "The evidence fixes the weights' precision α and the noise's β at one point. exact integrates over them by "
    "quadrature, and is the reference. laplace puts a normal on their logs, vb and advi are variational, and nuts "
    "samples them. The error in predictions is their Kullback–Leibler divergence (KL) from the exact ones. A fit "
    "agrees if it passes the verdict's tests on α/β, on 90% intervals and on that KL."
)
HALVES = {
    "evidence": "evidence",
    "alpha_fixed": "only α fixed",
    "beta_fixed": "only β fixed",
    "both_at_medians": "both at exact medians",
    "exact": "exact",
}


def problem_trials(results, name):
    trials = pd.concat([trials_of(results[f"mend-{name}"]), trials_of(results[f"mend-{name}-pymc"])], ignore_index=True)
    return trials.assign(length_error=np.fmax(1 - trials.sd_ratio_min, trials.sd_ratio_max - 1))


def draw_costs(problems):
    figure = new_figure(5.6)
    axes = figure.subplots(2, 2, sharex=True, sharey="row")
    errors = {"kl": LARGEST_KL, "length_error": 1 - LENGTH_RATIOS[0]}
    for row, (error, threshold) in zip(axes, errors.items(), strict=True):
        for ax, trials in zip(row, problems.values(), strict=True):
            for method, fits in trials.groupby("method", sort=False):
                look, seconds = method_look(method), fits.seconds.median()
                if method == "exact":
                    ax.axvline(seconds, color=look.color, linewidth=0.8, label="exact (no error)")
                    continue
                value, low, high = estimate(fits, error, summary.median)
                ax.vlines(seconds, low, high, color=look.color, linewidth=1)
                ax.plot(seconds, value, label=method, **look.points)
            ax.axhline(threshold, color=GREY, linestyle="--", linewidth=0.8)
            ax.set(xscale="log", yscale="log")
        plain_log_ticks(row[0].xaxis)
        plain_log_ticks(row[0].yaxis)
    for ax, name in zip(axes[0], problems, strict=True):
        ax.set_title(PROBLEMS[name])
    axes[0, 0].set_ylabel("KL of predictions")
    axes[1, 0].set_ylabel("worst relative error\nin an interval's length")
    figure.supxlabel("seconds a fit", fontsize=10)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, columnspacing=1)
    return figure


def cost_section(problems):
    linear, grouped = (
        trials.groupby("method")[["kl", "length_error", "seconds"]].median() for trials in problems.values()
    )
    both = pd.concat(problems.values())
    defaults = both[both.method.isin(["pymc-advi", "pymc-fullrank"])]
    for medians in (linear, grouped):
        claim(medians.kl["laplace"] < medians.kl["evidence"] / 3, "Laplace's method mends predictions")
        claim(medians.length_error["advi"] > 0.2, "ADVI's intervals stay wrong")
        claim(medians.kl[["pymc-advi", "pymc-fullrank"]].min() > medians.kl["evidence"], "pm.fit is worse")
        claim(medians.seconds["exact"] < min(0.01, medians.seconds["nuts"]), "quadrature takes milliseconds")
    claim(at(both, method="nuts").agrees.mean() > 0.95, "NUTS agrees")
    sampled = at(both, method="pymc-nuts")
    claim(sampled.agrees.mean() > 0.7 >= sampled.converged.mean(), "pm.sample agrees, but often fails its checks")
    milliseconds = {method: number(1000 * seconds, 2) for method, seconds in linear.seconds.items()}
    rows = []
    for method, fits in both[both.method != "exact"].groupby("method", sort=False):
        parts = [at(trials, method=method) for trials in problems.values()]
        counts = (f"{part.agrees.sum()} of {len(part)}" for part in parts)
        rows.append((method, *counts, f"{fits.converged.sum()} of {len(fits)}"))
    blocks = (
        f"On the small regression, the exact posterior takes {milliseconds['exact']} ms, against "
        f"{milliseconds['evidence']} for the evidence, {milliseconds['nuts']} for NUTS and {milliseconds['advi']} for "
        "ADVI. So with one group of weights, no approximation is needed.",
        "Laplace's method, which also takes many groups, divides the evidence's median KL by "
        f"{linear.kl['evidence'] / linear.kl['laplace']:.0f} on that regression, and by "
        f"{grouped.kl['evidence'] / grouped.kl['laplace']:.0f} on a few levels. Yet it agrees on only "
        f"{percent(at(both, method='laplace').agrees)} of these datasets, and variational Bayes on "
        f"{percent(at(both, method='vb').agrees)}. ADVI gets the intervals wrong. Both problems are hard for the "
        "evidence, and both have only one group.",
        Plot(
            "costs",
            "Median error from the exact posterior against median time. The dashed lines are the verdict's thresholds "
            "for KL and for a short interval. PyMC's points rest on a few datasets, and their bars span them all.",
            partial(draw_costs, problems),
        ),
        Table(
            "Datasets on which each method agrees with full Bayes", ("", *PROBLEMS.values(), "converged"), tuple(rows)
        ),
        "The pymc methods are pm.sample and pm.fit with their defaults, on the model as it is written. pm.fit stops "
        f"after 10,000 steps, and had reached its optimum in {defaults.converged.sum()} of {len(defaults)} fits. It "
        "then lies further from full Bayes than the evidence does. pm.sample is accurate, though its chains often fail "
        "the checks of convergence.",
        "Times are of the fit alone, on two cores, and are good to a factor of about two. PyMC's include "
        "compiling, which it repeats for each dataset. Those of nuts and advi do not, since they compile once. "
        "Intervals take a few milliseconds more for every method that integrates.",
    )
    return Section("Quadrature removes the error in milliseconds, and Laplace's method removes most of it", blocks)


def halves_section(trials):
    named = trials.assign(method=trials.method.map(HALVES))
    cells = dict(list(named.groupby("rows")))
    rows = [
        [Panel(f"{count} rows", cell, "kl", LARGEST_KL, summary.median, log=True) for count, cell in cells.items()],
        [coverage("", cell, "weight_coverage") for cell in cells.values()],
    ]
    kl, close = trials.groupby("method").kl.median(), (trials.kl < LARGEST_KL).groupby(trials.method).mean()
    held = trials.groupby("method")[["test_coverage", "weight_coverage"]].mean()
    narrow = trials.query("features <= 3").groupby("method").kl.median()
    wide = at(trials, features=30).groupby("method").kl.median()
    wide_held = at(trials, features=30).groupby("method").weight_coverage.mean()
    claim(narrow.alpha_fixed < narrow.evidence / 10 and narrow.beta_fixed > narrow.evidence / 2, "β spoils predictions")
    claim(wide.evidence > 3 * max(wide.alpha_fixed, wide.beta_fixed), "either half helps on wide data")
    claim(wide_held.beta_fixed > 0.8 > 0.7 > wide_held.alpha_fixed, "α spoils the weights of wide data")
    claim(wide_held.both_at_medians > wide_held.evidence + 0.15, "better point estimates mend much of the weights")
    claim(close.both_at_medians == 0, "fixing both at the medians never agrees")
    table = tuple(
        (label, number(kl[method], 2), f"{close[method]:.0%}", *(f"{value:.0%}" for value in held.loc[method]))
        for method, label in HALVES.items()
        if method != "exact"
    )
    table += (("exact", "0", "100%", *(f"{value:.0%}" for value in held.loc["exact"])),)
    header = "", "median KL", f"KL under {LARGEST_KL}", "new targets held", "true weights held"
    blocks = (
        "On 10 rows or fewer the evidence never agrees with full Bayes. To see why, one precision was held at the "
        "evidence's value and the other integrated, given that value. With up to 3 features, integrating β removes "
        f"{1 - narrow.alpha_fixed / narrow.evidence:.0%} of the median KL, and integrating α removes "
        f"{1 - narrow.beta_fixed / narrow.evidence:.0%}. With 30 features either removes most of it, so the two parts "
        "do not add up. But of the two, only integrating α mends the weights: intervals then hold "
        f"{wide_held.beta_fixed:.0%} of them, against {wide_held.alpha_fixed:.0%} with α fixed and "
        f"{wide_held.exact:.0%} for full Bayes.",
        Plot(
            "halves",
            "Fixing one precision, or both: “only α fixed” integrates β. The grey lines are the verdict's "
            "threshold and 90%.",
            partial(curves, rows, "features", labels=["median KL", "true weights held"]),
        ),
        Table("Over all these datasets", header, table),
        "Much of the harm to the weights comes from where the evidence puts α and β: with both fixed at the exact "
        f"posterior's medians, the intervals of wide data hold {wide_held.both_at_medians:.0%}. But then too no "
        "dataset's KL comes under the threshold. A fixed β gives a normal prediction, and on so few rows the exact one "
        "has heavy tails.",
    )
    title = "On few rows, fixing β spoils predictions, and fixing α spoils the weights of wide data"
    return Section(title, blocks), narrow


def report(results):
    problems = {name: problem_trials(results, name) for name in PROBLEMS}
    on_halves, narrow = halves_section(results["mend-halves"].trials)
    headline = (
        "With one α, quadrature is exact and takes milliseconds. Laplace's method mends most of the error in "
        "predictions, and pm.fit's defaults add to it. On 10 rows or fewer with up to 3 features, integrating β alone "
        f"removes {1 - narrow.alpha_fixed / narrow.evidence:.0%} of that error."
    )
    names = [f"mend-{name}{suffix}" for name in PROBLEMS for suffix in ("", "-pymc")]
    sections = (
        Section("What is compared", (SETTING,)),
        cost_section(problems),
        on_halves,
        studies_run(results, *names, "mend-halves"),
    )
    return Page("What mends it?", headline, sections)
