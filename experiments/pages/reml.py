"""When can the intervals of a mixed model that was fitted by REML be trusted?"""

from functools import partial

import pandas as pd
from scipy import stats

from bayescompare.basics.tables import Table
from bayescompare.report.document import Code, Plot, Section
from experiments.pages import meta_analysis
from experiments.pages.curves import Panel, bands, coverage, curves
from experiments.pages.statements import Page, at, claim, percent, span, studies_run

DESIGN = ["levels", "rows_per_level", "between_share"]
LEVEL_COEFFICIENTS = 2
"""The intercept, and the slope of the covariate that is constant within a level."""
LIMITS = (2, 3, 5, 8, 10, 15, 20)
LEAST_COVERAGE, FEWEST_FITS = 0.85, 100
JUDGED = ["between_coverage", "effect_coverage"]


def determined(trials):
    """How many effects the data determine, from what lme4 prints. In a balanced design this is nearly γ."""
    reliability = 1 / (1 + trials.ratio_median / trials.rows_per_level)
    return (trials.levels - LEVEL_COEFFICIENTS) * reliability


def worst_design(trials):
    """The lowest coverage of either kind, among the designs with enough of these fits."""
    designs = trials.groupby(DESIGN)
    return designs[JUDGED].mean()[designs.size() >= FEWEST_FITS].min().min()


def choose_limit(trials):
    """The lowest limit from which on no design's trusted fits fall short."""
    chosen = LIMITS[-1]
    for limit in reversed(LIMITS):
        if not worst_design(trials[determined(trials) >= limit]) >= LEAST_COVERAGE:
            break
        chosen = limit
    return chosen


def singular_section(reml):
    few, many = at(reml, levels=5), at(reml, levels=100, rows_per_level=2, between_share=0.05)
    rates = few.groupby(DESIGN).singular.mean()
    claim(rates.max() > 0.4 and many.singular.mean() > 0.2, "singular fits are common")
    # With many rows a level the design is all but balanced in the covariate too, and the chance has a closed form.
    for (levels, rows, between), cell in at(reml, rows_per_level=20).groupby(DESIGN):
        inflation = 1 + rows * between / (1 - between)
        chance = stats.f.cdf(1 / inflation, levels - LEVEL_COEFFICIENTS, levels * (rows - 1) - 1)
        found = stats.binomtest(int(cell.singular.sum()), len(cell), chance)
        claim(found.pvalue > 1e-4, "the share of singular fits matches the F distribution")
    panels = [Panel(f"{rows} rows a level", cell, "singular") for rows, cell in reml.groupby("rows_per_level")]
    draw = partial(curves, [panels], "levels", "between_share", labels=["singular fits"], legend_title="between share")
    text = (
        f"A singular fit puts the levels' sd at exactly 0. No true sd here is 0, yet with 5 levels {span(rates)} of "
        f"fits are singular, depending on the design. Even 100 levels give {percent(many.singular)} when they have 2 "
        "rows each and 5% of the variance. With 20 rows a level, these shares match the closed form from the F "
        "distribution of the mean squares."
    )
    plot = Plot("singular", "The share of REML fits that are singular.", draw)
    return Section("Singular fits are common when the true sd is not zero", (text, plot))


def coverage_section(trials):
    reml, exact = at(trials, method="evidence"), at(trials, method="exact")
    kinds = {"within slope": "within_coverage", "between slope": "between_coverage", "level effects": "effect_coverage"}
    rows = [
        [coverage(f"between share {between:g}", cell, column) for between, cell in trials.groupby("between_share")]
        for column in kinds.values()
    ]
    rows[1:] = [[panel._replace(title="") for panel in row] for row in rows[1:]]
    own, full = (fits.groupby(["levels", "between_share"])[list(kinds.values())].mean() for fits in (reml, exact))
    three = [at(fits, levels=3).between_length.median() for fits in (reml, exact)]
    faint = full.effect_coverage[100, 0.05]
    regular = reml[~reml.singular.astype(bool)]
    claim(own.within_coverage.min() > 0.83, "the within slope is nearly always covered")
    claim(own.between_coverage.loc[30:].min() > 0.87 > 0.75 > own.between_coverage[3].min(), "slopes need levels")
    claim(own.effect_coverage[5].max() < 0.8 < 0.88 < full.effect_coverage[5].min(), "effects fail on 5 levels")
    claim(full.between_coverage[3].min() > 0.95 and faint < 0.88, "full Bayes errs too")
    blocks = (
        f"With 5 rows a level, REML's intervals hold the within slope in {span(own.within_coverage)} of datasets. They "
        f"hold the between slope in {span(own.between_coverage[3])} with 3 levels, and "
        f"{span(own.between_coverage[30])} with 30. With 5 levels they hold only {span(own.effect_coverage[5])} of the "
        f"level effects, against {span(full.effect_coverage[5])} for full Bayes. Singular fits cause most of that, "
        "since they give every effect as exactly 0: the other fits with 5 levels hold "
        f"{percent(at(regular, levels=5).effect_coverage)}.",
        Plot(
            "coverage",
            "Coverage with 5 rows a level. Each row of panels has its own scale.",
            partial(curves, rows, "levels", labels=list(kinds)),
        ),
        "Full Bayes need not hold 90% either, because the true sds are fixed rather than drawn from its "
        f"hyperprior. With 3 levels it holds the between slope in {span(full.between_coverage[3])} of datasets, with "
        f"intervals whose median length is {three[1] / three[0]:.1f} times REML's. With 100 levels and a between share "
        f"of 0.05 it holds only {faint:.0%} of the effects.",
    )
    claim(at(regular, levels=5).effect_coverage.mean() > 0.8, "singular fits cause most of the shortfall")
    return Section("Level effects fail first, then slopes between levels", blocks), own.effect_coverage[5]


def rule_section(chosen_on, unseen):
    limit = choose_limit(chosen_on)
    rows = []
    for name, trials in (("balanced, normal", chosen_on), ("unbalanced, not normal", unseen)):
        score = determined(trials)
        outcomes = {
            "passes": score >= limit,
            "fails, not singular": (score > 0) & (score < limit),
            "singular": score == 0,
        }
        for outcome, which in outcomes.items():
            shares = (percent(trials[column][which]) for column in JUDGED)
            rows.append((f"{name}: {outcome}", f"{which.sum():,}", *shares))
    trusted, doubted = unseen[determined(unseen) >= limit], unseen[determined(unseen) < limit]
    claim(trusted[JUDGED].mean().min() > 0.88 and worst_design(trusted) > 0.84, "the rule holds on other designs")
    claim(doubted.effect_coverage.mean() < 0.75, "the fits that fail the rule are poor")
    claim(doubted[determined(doubted) > limit / 2][JUDGED].mean().min() > 0.85, "a narrow failure costs little")
    score, ticks = bands(determined(unseen), [-1, 0, 1, 2, 4, 8, 16, 64])
    banded = unseen.assign(score=score)
    panels = [coverage("between slope", banded, JUDGED[0]), coverage("level effects", banded, JUDGED[1])]
    draw = partial(
        curves,
        [panels],
        "score",
        "effect_shape",
        labels=["coverage"],
        legend_title="true effects",
        ticks=ticks | {0: "0"},
    )
    blocks = (
        "Take J levels with n rows each on average, the fitted sds τ of the levels and σ of the residuals, and the "
        "number p of fixed coefficients that are constant within a level, the intercept included. Trust the fit if",
        Code(f"score = (J − p) · τ² / (τ² + σ²/n) ≥ {limit}"),
        "The score counts the effects that the data determine. For example, 12 levels of 5 rows with τ = σ and only an "
        "intercept score 11 × 5/6 = 9.2.",
        f"The limit was chosen on the balanced designs above, from {', '.join(map(str, LIMITS))}. It is the lowest "
        f"at and above which the passing fits hold at least {LEAST_COVERAGE:.0%} of between slopes and of effects, in "
        f"every design that has {FEWEST_FITS} passing fits. It was then tried on other sizes and shares, with "
        "unbalanced levels whose effects are skewed or heavy-tailed. Among those designs with as many passing fits, "
        f"the worst holds {worst_design(trusted):.0%}.",
        Plot("rule", "Coverage on the designs that the limit was not chosen on. A score of 0 is a singular fit.", draw),
        Table("Coverage, by the rule's outcome", ("designs", "fits", "between slope", "level effects"), tuple(rows)),
        f"The rule is cautious. It needs over {limit} + p levels, and a fit that fails it narrowly "
        "loses only a few points. It was tested only on one random intercept, with p = 2, and says nothing of random "
        "slopes or crossed groups.",
    )
    return Section("A rule for users of lme4", blocks), limit, trusted


def report(results):
    both = results["reml-bayes"].trials.assign(rows_per_level=5)
    reml = pd.concat([at(both, method="evidence"), results["reml-rows"].trials], ignore_index=True)
    on_coverage, with_five = coverage_section(both)
    on_rule, limit, trusted = rule_section(reml, results["reml-unseen"].trials)
    claim(results["reml-bayes"].manifest.replicates >= 900, "a coverage of 90% is known to two points")
    setting = (
        "The model is t ~ within + between + (1 | level). The covariate within varies from row to row, and between "
        "only from level to level. The between share is the levels' part of the variance. In figures, evidence is REML "
        "and exact is full Bayes, with half-Cauchy hyperpriors that are scaled to the data. Coverage is the share of "
        "true values that 90% intervals hold. Each balanced design and meta-analysis has "
        f"{results['reml-bayes'].manifest.replicates} datasets, so a coverage near 90% is known to two points.",
        "REML's intervals here are normal ones that take the sds as known, like lme4's Wald intervals. Those of the "
        "effects include the uncertainty of the fixed coefficients, which lme4's conditional variances leave out, so "
        "lme4's are shorter still. Satterthwaite, Kenward–Roger and bootstrap intervals were not tried. They exist to "
        "widen the slopes' intervals on few levels, so the results for slopes below say nothing of them.",
    )
    headline = (
        f"With 5 levels of 5 rows, REML's intervals hold {span(with_five)} of the true level effects. Trust a fit "
        f"whose data determine at least {limit} effects, a count that follows from lme4's summary. On designs that "
        f"this rule was not chosen on, such fits hold {percent(trusted.effect_coverage)}."
    )
    sections = (
        Section("What is compared", setting),
        singular_section(reml),
        on_coverage,
        on_rule,
        *meta_analysis.sections(results),
        studies_run(results, "reml-bayes", "reml-rows", "reml-unseen", "reml-meta", "real-schools"),
    )
    return Page("When is REML safe?", headline, sections)
