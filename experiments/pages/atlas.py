"""With one precision for all weights, where does each approximation depart from full Bayes?"""

from functools import partial

import pandas as pd

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.study import summary
from experiments.pages.curves import Panel, coverage, curves
from experiments.pages.rule_of_thumb import rule_section, thresholds_section
from experiments.pages.statements import Page, at, claim, mean, percent, share, span, studies_run, trials_of

STUDIES = ("size", "coverage", "signal", "correlation", "prior", "mismatch", "polynomials", "samplers")
SETTING = (
    "Unless a section says otherwise, the features are independent and normal, the true weights are normal, and the "
    "signal's variance is on average four times the noise's. A fit agrees with full Bayes if it passes the verdict's "
    "three tests: on α/β, on the weights' medians and 90% intervals, and on predictions. Its gain is its log score on "
    "new rows less that of full Bayes on the same data, in nats a row."
)


def agreement_section(trials):
    evidence = at(trials, method="evidence")
    small, large, wide = (evidence.query(which) for which in ("rows <= 10", "rows == 100", "features > rows"))
    claim(large.agrees.mean() > 0.95 and not small.agrees.any(), "rows decide agreement")
    panels = [Panel("agrees with full Bayes", evidence, "agrees"), Panel("α or β is infinite", evidence, "on_boundary")]
    blocks = (
        f"It agrees on {percent(large.agrees)} of datasets with 100 rows, and on none of the {len(small):,} with "
        "10 or fewer. With more features than rows, its maximum says that there is no noise, or no signal, in "
        f"{percent(wide.on_boundary)} of datasets.",
        Plot(
            "agreement",
            "The evidence, by rows and features.",
            partial(curves, [panels], "rows", "features", labels=["share of datasets"], legend_title="features"),
        ),
    )
    return Section("The evidence agrees with full Bayes once there are rows to spare", blocks)


def coverage_section(trials):
    cells = dict(list(trials.groupby("features")))
    rows = [
        [coverage(f"{features} features", cell, "weight_coverage") for features, cell in cells.items()],
        [coverage("", cell, "test_coverage") for cell in cells.values()],
    ]
    held = trials.groupby(["method", "rows", "features"])[["weight_coverage", "test_coverage"]].mean()
    own, full = held.loc["evidence", 10], held.loc["exact", 10]
    claim((own < full - 0.05).all().all(), "the evidence's intervals are too short on 10 rows")
    gap = (held.loc["exact"] - held.loc["evidence"]).loc[50:].max().max()
    claim(gap < 0.03, "the gap closes by 50 rows")
    blocks = (
        f"On 10 rows the evidence's intervals hold {span(own.weight_coverage)} of true weights and "
        f"{span(own.test_coverage)} of new targets, against {span(full.weight_coverage)} and "
        f"{span(full.test_coverage)} for full Bayes. From 50 rows the two are within {100 * gap:.0f} points.",
        Plot(
            "coverage",
            "The coverage of 90% intervals.",
            partial(curves, rows, "rows", labels=["true weights", "new targets"]),
        ),
    )
    return Section("On few rows its intervals are too short", blocks)


def gain_section(trials, polynomials):
    evidence = at(trials, method="evidence").assign(heavy_loss=lambda fits: fits.gain < -1)
    twenty, square = at(evidence, rows=20, features=10), at(evidence, rows=10, features=10)
    curve = at(polynomials, method="evidence", rows=30, basis="poly_9")
    claim(twenty.gain.median() > 0 > twenty.gain.mean(), "the median gain is positive and the mean negative")
    claim(square.gain.min() < -100, "the evidence can fail without bound on square data")
    claim(curve.gain.mean() > 3 * curve.gain.sem(), "the evidence beats full Bayes on degree 9 at 30 rows")
    panels = [
        Panel("median gain, nats a row", evidence, "gain", 0, summary.median),
        Panel("loses over 1 nat a row", evidence, "heavy_loss"),
    ]
    blocks = (
        f"With 10 features on 20 rows, the evidence predicts better than full Bayes on {percent(twenty.gain > 0)} of "
        f"datasets, yet its mean gain is {mean(twenty, 'gain')}. With 10 features on 10 rows it loses over a nat a row "
        f"on {share(square, 'heavy_loss')}. There it can find almost no noise and be all but certain of a wrong "
        "prediction, so that no mean can be estimated.",
        Plot(
            "gain",
            "The evidence's log score on new rows, against full Bayes.",
            partial(curves, [panels], "rows", "features", legend_title="features", sharey=False),
        ),
        "It can also win on average. For a sinusoid on 30 rows, fitted by a polynomial of degree 9, it gains "
        f"{mean(curve, 'gain')} over full Bayes with the default hyperprior.",
    )
    return Section("It often predicts a little better, and sometimes far worse", blocks)


def signal_section(trials):
    signal, correlation, prior = (at(trials[name], method="evidence") for name in ("signal", "correlation", "prior"))
    cases = {
        "a clear signal": at(signal, rows=100, signal_to_noise=4),
        "a signal a tenth of the noise": at(signal, rows=100, signal_to_noise=0.1),
        "features correlated at 0.9": at(correlation, rows=100, correlation=0.9),
        "features correlated at 0.99": at(correlation, rows=100, correlation=0.99),
        "a Gamma(1, 1) hyperprior": at(prior, rows=100, prior="gamma:1,1"),
    }
    _, weak, _, collinear, _ = cases.values()
    others = at(prior, rows=100).query("prior != 'gamma:1,1'")
    claim(max(weak.agrees.mean(), collinear.agrees.mean()) < 0.5, "weak signals and collinearity break agreement")
    claim(min(fits.predictions_agree.mean() for fits in cases.values()) > 0.95, "predictions still agree")
    columns = ("weights_agree", "predictions_agree", "weight_coverage")
    rows = tuple((name, *(share(fits, column) for column in columns)) for name, fits in cases.items())
    panels = [Panel("weights agree", signal, columns[0]), Panel("predictions agree", signal, columns[1])]
    blocks = (
        "With 20 features on 100 rows, predictions agree in every case below. The weights do not when the data say "
        "little about α. The hyperprior moves only full Bayes. Gamma(1, 1) is informative in these units, and under "
        f"the three others that were tried {percent(others.agrees)} of these datasets agree.",
        Plot(
            "signal",
            "The evidence with 20 features, by the signal's variance over the noise's.",
            partial(curves, [panels], "signal_to_noise", "rows", labels=["share of datasets"], legend_title="rows"),
        ),
        Table("The evidence on 100 rows", ("with", "weights agree", "predictions agree", "true weights held"), rows),
    )
    return Section("A weak signal or collinear features spoil the weights, even on 100 rows", blocks)


def mismatch_section(trials):
    truths = {
        "as assumed": trials.query("sparsity == 0 and noise_dof > 3"),
        "one weight": trials.query("sparsity > 0 and noise_dof > 3"),
        "heavy tails": trials.query("sparsity == 0 and noise_dof == 3"),
        "both": trials.query("sparsity > 0 and noise_dof == 3"),
    }
    rows = []
    for name, fits in truths.items():
        few, many = (at(fits, method="evidence", rows=count) for count in (20, 100))
        claim(few.gain.mean() < -2 * few.gain.sem(), f"full Bayes predicts better on 20 rows: {name}")
        rows.append((name, mean(few, "gain"), mean(many, "gain")))
    heavy = at(truths["heavy tails"], method="evidence", rows=100)
    claim(heavy.gain.mean() < -2 * heavy.gain.sem(), "heavy tails keep the gap open")
    lone = at(truths["one weight"], rows=100).groupby("method").weight_coverage.mean() - 0.9
    claim(abs(lone.evidence) < lone.exact, "full Bayes covers a lone weight's zeros too often")
    panels = [coverage(name, fits, "weight_coverage") for name, fits in truths.items()]
    blocks = (
        "On average, full Bayes must win on data that are drawn from its own prior. No study on this page draws α or β "
        "from the hyperprior, and here the rest of the model is wrong too: only one of 10 weights is not zero, or the "
        "noise is Student-t with 3 degrees of freedom. On 20 rows full Bayes predicts better in each case. With heavy "
        "tails it still does on 100 rows. But with one weight its intervals are too cautious, and on 100 rows the "
        "evidence's coverage is the nearer to 90%.",
        Plot("mismatch", "The coverage of true weights.", partial(curves, [panels], "rows", labels=["true weights"])),
        Table("The evidence's mean gain, in nats a row", ("truth", "20 rows", "100 rows"), tuple(rows)),
    )
    return Section("Full Bayes still predicts better when the model is wrong", blocks)


def maxima_section(trials):
    mackay = at(trials, method="mackay").assign(degree=lambda fits: fits.basis.str.removeprefix("poly_"))
    few, more = (at(mackay, basis="poly_9", rows=count) for count in (10, 30))
    claim(few.missed_maximum.mean() > 0.25, "MacKay's iteration often misses the highest maximum")
    claim(not at(trials, method="evidence").missed_maximum.any(), "evidence misses no maximum")
    panels = [Panel("several maxima", mackay, "several_maxima"), Panel("mackay misses", mackay, "missed_maximum")]
    blocks = (
        "Powers of x differ greatly in size, which gives the evidence several maxima. With degree 9, MacKay's "
        f"iteration from α = β = 1 ends below the highest on {share(few, 'missed_maximum')} of datasets with 10 rows, "
        f"and on {share(more, 'missed_maximum')} with 30. The method evidence searches the whole range of α/β instead.",
        Plot(
            "maxima",
            "Polynomials fitted to a noisy sinusoid. A miss ends over 0.001 nats below the highest maximum.",
            partial(curves, [panels], "rows", "degree", labels=["share of datasets"], legend_title="degree"),
        ),
    )
    return Section("The textbook iteration can stop at the wrong maximum", blocks)


def sampler_section(trials):
    advi, nuts = at(trials, method="advi"), at(trials, method="nuts")
    hardest = at(trials, rows=300, correlation=0.9)
    own, full = at(hardest, method="advi"), at(hardest, method="exact")
    claim(own.weight_coverage.mean() < 0.5 and own.predictions_agree.all(), "ADVI fails on correlated weights alone")
    claim(advi.converged.all(), "ADVI converges")
    panels = [coverage(f"{rows} rows", cell, "weight_coverage") for rows, cell in trials.groupby("rows")]
    blocks = (
        f"With 10 features correlated at 0.9, ADVI's intervals hold {share(own, 'weight_coverage')} of true weights on "
        f"300 rows, against {share(full, 'weight_coverage')} for full Bayes, though its predictions agree. Every fit "
        f"converged, so the fault is mean field's own. NUTS agrees on {nuts.agrees.sum()} of {len(nuts)} datasets.",
        Plot(
            "samplers",
            "The coverage of true weights.",
            partial(curves, [panels], "correlation", labels=["true weights"]),
        ),
    )
    return Section("More rows do not cure ADVI of correlated features", blocks)


def report(results):
    trials = {name: trials_of(results[f"atlas-{name}"]) for name in STUDIES}
    others = pd.concat([trials["signal"], trials["correlation"].query("correlation > 0"), trials["polynomials"]])
    evidence = at(trials["size"], method="evidence")
    advi = at(trials["samplers"], method="advi", rows=300, correlation=0.9)
    headline = (
        "With one α and a clear signal, the evidence agrees with full Bayes on "
        f"{percent(at(evidence, rows=100).agrees)} of datasets with 100 rows, and on none with 10 or fewer. On "
        f"correlated features ADVI's intervals hold {percent(advi.weight_coverage)} of true weights, even with 300 "
        "rows."
    )
    sections = (
        Section("What is compared", (SETTING,)),
        agreement_section(trials["size"]),
        coverage_section(trials["coverage"]),
        gain_section(trials["coverage"], trials["polynomials"]),
        signal_section(trials),
        mismatch_section(trials["mismatch"]),
        maxima_section(trials["polynomials"]),
        sampler_section(trials["samplers"]),
        rule_section(evidence, at(others, method="evidence")),
        thresholds_section(pd.concat([trials["size"], others]), at(trials["samplers"], method="nuts")),
        studies_run(results, *(f"atlas-{name}" for name in STUDIES)),
    )
    return Page("The divergence atlas", headline, sections)
