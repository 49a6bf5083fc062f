"""The comparison on public datasets."""

from functools import partial

from bayescompare.basics.phrases import listing, with_error
from bayescompare.basics.tables import Table
from bayescompare.report.document import Link, Plot, Section
from bayescompare.report.group_figures import smooth
from bayescompare.report.style import GREY, legend_above, method_look, panel
from bayescompare.scores.intervals import LENGTH_RATIOS
from experiments.pages.statements import Page, claim, studies_run

REGRESSIONS = {
    "engel": "food spending on income",
    "grunfeld": "investment by 11 firms",
    "statecrime": "murder rates of US states",
    "stackloss": "ammonia lost by a plant",
    "longley": "six collinear series",
    "fermentation": "glucose on a spectrum",
}
GROUPED = {
    "sleepstudy": "intercepts and slopes of 18 subjects",
    "penicillin": "24 plates crossed with 6 samples",
    "oats": "a split plot with 3 varieties",
    "bcg": "a meta-regression of 13 trials",
    "schools": "a meta-analysis of 8 schools",
    "trees": "two smooths",
}
SETTING = (
    "A method agrees with full Bayes if it passes the verdict's three tests: on α/β, on the weights' medians and 90% "
    "intervals, and on predictions. LOO elpd is the log score of each row when it is left out, summed over the rows; "
    "higher is better. Tables this small give LOO little power, so a difference within its error does not show that "
    "two methods predict equally well. They are well-known tables, and no random sample of the data that people fit."
)
DRAWN = ("evidence", "laplace", "advi", "nuts")


def loo_gap(comparison):
    wanted = "evidence", "exact", "loo"
    return next(found for found in comparison.differences if (found.first, found.second, found.score) == wanted)


def loo_winner(comparison):
    """By two paired standard errors."""
    gap = loo_gap(comparison)
    if abs(gap.elpd) < 2 * gap.se:
        return None
    return "evidence" if gap.elpd > 0 else "exact"


def departures(comparison):
    found = comparison.verdict.agreements["evidence"]
    aspects = {"α/β": found.ratio, "weights": found.weights, "predictions": found.predictions}
    return ", ".join(name for name, agrees in aspects.items() if not agrees) or "nothing"


def agreeing(comparisons, method):
    return [name for name, found in comparisons.items() if found.verdict.agreements[method].agrees]


def draw_shortest(comparisons):
    figure, ax = panel(None, 3.0)
    for index, method in enumerate(DRAWN):
        ratios = [found.distances[method].sd_ratio_min for found in comparisons.values()]
        heights = [place + 0.15 * (index - 1.5) for place in range(len(ratios))]
        ax.plot(ratios, heights, label=method, **method_look(method).points)
    for place in range(1, len(comparisons)):
        ax.axhline(place - 0.5, color=GREY, linewidth=0.3)
    ax.axvline(1, color=GREY, linewidth=0.8)
    ax.axvline(LENGTH_RATIOS[0], color=GREY, linewidth=0.8, linestyle="--")
    ax.set_yticks(range(len(comparisons)), comparisons)
    ax.set(xlabel="the shortest 90% interval, over full Bayes's", xlim=(-0.03, None))
    ax.invert_yaxis()
    legend_above(ax)
    return figure


def overview(name, comparisons, descriptions):
    rows = []
    for dataset, found in comparisons.items():
        gap = loo_gap(found)
        rows.append(
            (
                f"{dataset}: {descriptions[dataset]}",
                str(len(found.data)),
                departures(found),
                with_error(gap.elpd, gap.se),
            )
        )
    caption = (
        "Each method's shortest interval, as a share of full Bayes's interval for the same weight. Left of the dashed "
        "line is a fault. Weights can also depart by a shifted median or a long interval, which this does not show."
    )
    header = "", "rows", "it departs on", "its LOO elpd less full Bayes's"
    table = Table("The evidence (± paired standard error)", header, tuple(rows))
    return Plot(name, caption, partial(draw_shortest, comparisons)), table


def regression_section(comparisons):
    agreed = agreeing(comparisons, "evidence")
    claim(agreed == [name for name, found in comparisons.items() if len(found.data) > 50], "rows decide agreement")
    claim(not any(loo_winner(found) for found in comparisons.values()), "LOO names no winner")
    claim(comparisons["fermentation"].fits["evidence"].ratio.median == 0, "the spectra have β = ∞")
    text = (
        "Each has the default model: a linear basis on standardised features, with one α. The evidence agrees with "
        f"full Bayes on {listing(agreed)}. On the spectra, which have "
        f"{comparisons['fermentation'].problem.design.width:,} features that vary, it finds no noise at all. On none "
        "does LOO tell the two apart by two standard errors. On Longley's collinear series, ADVI's shortest interval "
        f"is {comparisons['longley'].distances['advi'].sd_ratio_min:.0%} as long as the exact one."
    )
    blocks = text, *overview("regressions", comparisons, REGRESSIONS)
    return Section("In plain regressions the evidence departs on the small tables", blocks)


def grouped_section(comparisons):
    winners = [name for name, found in comparisons.items() if loo_winner(found) == "evidence"]
    claim(agreeing(comparisons, "evidence") == ["sleepstudy", "penicillin"], "REML agrees on those two alone")
    claim(winners == ["schools", "trees"], "LOO prefers the two singular fits")
    claim(all(comparisons[name].fits["evidence"].on_boundary for name in winners), "those two fits are singular")
    claim(not any(loo_winner(found) == "exact" for found in comparisons.values()), "LOO never prefers full Bayes")
    own, full = (comparisons["oats"].fits[method].groups["Variety"].sd for method in ("evidence", "exact"))
    text = (
        f"The evidence, which here is REML, agrees with full Bayes on {listing(agreeing(comparisons, 'evidence'))}, "
        f"and Laplace's method on {listing(agreeing(comparisons, 'laplace'))}. For the three varieties of oats REML "
        f"gives an sd of {own.median:.1f}, where full Bayes allows {full.q05:.1f} to {full.q95:.0f}. Shorter intervals "
        f"need not predict worse: LOO never prefers full Bayes, and on {listing(winners)} it prefers the singular REML "
        "fit by over two standard errors, though on so few rows those errors are themselves rough."
    )
    blocks = text, *overview("grouped", comparisons, GROUPED)
    return Section("With groups and smooths it departs where an sd is poorly known", blocks)


def smooth_section(trees):
    own, full = (trees.fits[method].groups["s(Height)"].sd for method in ("evidence", "exact"))
    claim(own.median == 0, "the evidence makes the smooth of height straight")
    claim(trees.verdict.findings, "the checks fault the model of the trees")
    blocks = (
        "The volume of 31 cherry trees is fitted by smooths of girth and height. The evidence gives the curved part of "
        f"the second an sd of 0, so its band allows only straight lines. Full Bayes allows an sd of {full.q05:.2f} to "
        f"{full.q95:.1f}. The verdict's checks also fault this additive model itself, so it serves only to compare "
        "the methods.",
        Plot(
            "smooth",
            "The smooth of height, with 90% bands and partial residuals. A smooth is centred, so the evidence's band "
            "of straight lines narrows to a point at the mean height.",
            partial(smooth, trees, term="s(Height)"),
        ),
    )
    return Section("The evidence can be certain that a smooth is straight", blocks)


def report(results):
    plain, grouped = ({name: results[f"real-{name}"] for name in names} for names in (REGRESSIONS, GROUPED))
    every = plain | grouped
    counts = {method: len(agreeing(every, method)) for method in DRAWN}
    claim(not any(loo_winner(found) == "exact" for found in every.values()), "LOO never prefers full Bayes")
    behind = sum(loo_gap(found).elpd < 0 for found in every.values())
    headline = (
        f"Of {len(every)} public datasets, the evidence agrees with full Bayes on {counts['evidence']}, Laplace's "
        f"method on {counts['laplace']}, ADVI on {counts['advi']} and NUTS on {counts['nuts']}. By LOO the evidence "
        f"predicts worse than full Bayes on {behind}, but never by two standard errors."
    )
    sections = (
        Section(
            "What is compared",
            (
                SETTING,
                Link("Sources and credits", "../experiments/data/README.md"),
            ),
        ),
        regression_section(plain),
        grouped_section(grouped),
        smooth_section(grouped["trees"]),
        studies_run(results, *(f"real-{name}" for name in every)),
    )
    return Page("Real data", headline, sections)
