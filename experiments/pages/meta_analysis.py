"""The sections on meta-analysis of the page on REML."""

from functools import partial

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.report.group_figures import level_effects
from experiments.pages.curves import Panel, coverage, curves
from experiments.pages.statements import at, claim, span


def simulated_section(trials):
    cells = dict(list(trials.groupby("heterogeneity")))
    rows = [
        [Panel(f"τ = {tau:g}", at(cell, method="evidence"), "singular") for tau, cell in cells.items()],
        [coverage("", cell, "intercept_coverage") for cell in cells.values()],
        [coverage("", cell, "effect_coverage") for cell in cells.values()],
    ]
    columns = ["singular", "intercept_coverage", "effect_coverage"]
    reml, exact = (
        at(trials, method=method).groupby(["studies", "heterogeneity"])[columns].mean()
        for method in ("evidence", "exact")
    )
    pooled, full = reml.intercept_coverage, exact.intercept_coverage
    claim(pooled[5, 2] < 0.83 and pooled[50].min() > 0.87, "the pooled interval needs many studies")
    claim(pooled[5, 0.25] > 0.88, "slight heterogeneity leaves the pooled interval sound")
    claim(pooled[5, 2] < full[5, 2] < 0.88, "full Bayes mends only part of that")
    claim(reml.effect_coverage[50, 0.25] < 0.7, "the effects fail under slight heterogeneity")
    blocks = (
        "The studies' standard errors are known, with a median of 1, and their true effects have the sd τ. With 5 "
        f"studies, {span(reml.singular[5])} of REML fits are singular. When τ = 2, REML's interval holds the mean "
        f"effect in only {pooled[5, 2]:.0%} of those meta-analyses, and full Bayes mends only part of that: "
        f"{full[5, 2]:.0%}. When τ = 0.25 there is little to miss, and REML's holds it in {pooled[5, 0.25]:.0%}. The "
        "Knapp–Hartung adjustment, which exists to widen this interval, was not tried.",
        f"With 50 studies REML holds the mean effect in {span(pooled[50])}. But at τ = 0.25 it still holds only "
        f"{reml.effect_coverage[50, 0.25]:.0%} of the studies' own departures from the mean, against "
        f"{exact.effect_coverage[50, 0.25]:.0%} for full Bayes.",
        Plot(
            "meta-analysis",
            "The share of singular fits, and the coverage of the mean effect and of each study's departure from it.",
            partial(curves, rows, "studies", labels=["singular fits", "mean effect", "studies' effects"]),
        ),
    )
    return Section("A small meta-analysis of studies that differ is too sure of its mean effect", blocks)


def _interval(estimates, index):
    return f"{estimates.median[index]:z.1f} ({estimates.q05[index]:z.1f} to {estimates.q95[index]:z.1f})"


def schools_section(comparison):
    reml, exact = comparison.fits["evidence"], comparison.fits["exact"]
    tau = exact.groups["school"].sd
    under_others = [variant.sds["school"].median for variant in comparison.verdict.prior_variants]
    own, full = (fit.coefficients.q95[0] - fit.coefficients.q05[0] for fit in (reml, exact))
    claim(reml.groups["school"].sd.median == 0, "the REML fit of the eight schools is singular")
    claim(max(under_others) > 3 * min(under_others), "τ depends on the hyperprior")
    rows = (
        ("τ", "0", f"{tau.median:.1f} ({tau.q05:.1f} to {tau.q95:.1f})"),
        ("mean effect", *(_interval(fit.coefficients, 0) for fit in (reml, exact))),
        ("school A less the mean", "0", _interval(exact.weights, 0)),
    )
    blocks = (
        "Rubin (1981) gives the effect of coaching in eight schools, each with its standard error. REML puts τ at 0, "
        "and so reports that all eight effects are certainly equal. The data do not show that: full Bayes allows τ up "
        f"to {tau.q95:.0f}. The mean effect hardly moves, but REML's interval for it is {1 - own / full:.0%} shorter.",
        Table("Medians and 90% intervals", ("", "REML", "full Bayes"), rows),
        Plot(
            "schools", "Each school's departure from the mean, with 90% intervals.", partial(level_effects, comparison)
        ),
        "Eight schools cannot settle τ, so the hyperprior matters. With its scale divided or multiplied by 10, or a "
        f"half-normal shape, τ's median runs from {min(under_others):.1f} to {max(under_others):.1f}.",
    )
    return Section("Eight schools: a singular fit does not show that they are alike", blocks)


def sections(results):
    return simulated_section(results["reml-meta"].trials), schools_section(results["real-schools"])
