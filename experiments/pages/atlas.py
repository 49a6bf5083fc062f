"""With one precision for all weights, where does each approximation depart from full Bayes?"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.scores.distance import LARGEST_KL
from bayescompare.study import summary
from experiments.pages.curves import Panel, coverage, curves
from experiments.pages.rule_of_thumb import rule_section, thresholds_section
from experiments.pages.statements import Page, at, claim, mean, percent, share, span, studies_run, trials_of

STUDIES = ("size", "coverage", "signal", "correlation", "prior", "mismatch", "polynomials", "samplers")
SETTING = (
    "One precision α governs all the weights, and β is the noise's. Unless a section says otherwise, the features are "
    "independent and normal, the true weights are normal, and the signal's variance is on average four times the "
    "noise's. In figures, exact is full Bayes.",
    "A fit agrees with full Bayes if it passes the verdict's three tests: on α/β, on the weights' medians and 90% "
    "intervals, and on predictions. The last asks for a Kullback–Leibler divergence (KL) from full Bayes's predictions "
    f"of under {LARGEST_KL}. A fit's gain is its log score on new rows less that of full Bayes on the same data, in "
    "nats a row, so a positive gain favours the fit.",
)


def least_kl_of_a_normal(dof):
    """From Student's t. The nearest normal has the same variance, so the KL is the difference of their entropies."""
    return stats.norm(scale=np.sqrt(dof / (dof - 2))).entropy() - stats.t(dof).entropy()


def agreement_section(trials):
    evidence = at(trials, method="evidence")
    small, large, wide = (evidence.query(which) for which in ("rows <= 10", "rows == 100", "features > rows"))
    twenty = evidence.query("rows == 20 and features > 1")
    claim(large.agrees.mean() > 0.95 and not small.agrees.any(), "rows decide agreement")
    claim(least_kl_of_a_normal(9) > LARGEST_KL, "no normal prediction can pass on 10 rows")
    panels = [Panel("agrees with full Bayes", evidence, "agrees"), Panel("α or β is infinite", evidence, "on_boundary")]
    blocks = (
        f"It agrees on {share(large, 'agrees')} of datasets with 100 rows, and on "
        f"{percent(at(evidence, rows=50).agrees)} with 50. With 20 rows and 3 or more features it agrees on "
        f"{percent(twenty.agrees)}, and with 10 rows or fewer on none of {len(small):,}. With more features than rows, "
        f"its maximum says that there is no noise, or no signal, in {percent(wide.on_boundary)} of datasets.",
        "That none agrees on 10 rows owes much to the threshold. The evidence predicts by a normal distribution, and "
        "full Bayes by one much like Student's t with 9 degrees of freedom. No normal comes within a KL of "
        f"{least_kl_of_a_normal(9):.4f} of that, so even the best α and β would fail. The next two sections measure "
        "the harm against the truth instead.",
        Plot(
            "agreement",
            "How often the evidence agrees with full Bayes, and how often its maximum lies on a boundary.",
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
        "prediction. Those losses have no bound, so the figure shows medians.",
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
    signal, correlation, prior = (trials[name] for name in ("signal", "correlation", "prior"))
    cases = {
        "a clear signal": at(signal, rows=100, signal_to_noise=4),
        "a signal a tenth of the noise": at(signal, rows=100, signal_to_noise=0.1),
        "features correlated at 0.9": at(correlation, rows=100, correlation=0.9),
        "features correlated at 0.99": at(correlation, rows=100, correlation=0.99),
        "a Gamma(1, 1) hyperprior": at(prior, rows=100, prior="gamma:1,1"),
    }
    rows = []
    for name, fits in cases.items():
        own, full = at(fits, method="evidence"), at(fits, method="exact")
        claim(own.predictions_agree.mean() > 0.95, f"predictions still agree with {name}")
        rows.append((name, share(own, "weights_agree"), share(own, "weight_coverage"), share(full, "weight_coverage")))
    _, weak, _, collinear, _ = (at(fits, method="evidence") for fits in cases.values())
    claim(max(weak.agrees.mean(), collinear.agrees.mean()) < 0.5, "weak signals and collinearity break agreement")
    others = at(prior, method="evidence", rows=100).query("prior != 'gamma:1,1'")
    evidence = at(signal, method="evidence")
    determined = at(evidence, rows=30).groupby("signal_to_noise").effective_parameters.mean()
    panels = [
        Panel("weights agree", evidence, "weights_agree"),
        Panel("predictions agree", evidence, "predictions_agree"),
    ]
    blocks = (
        "With 20 features on 100 rows, predictions agree on over 95% of datasets in every case of the table. The "
        "weights do not when the data say little about α, and then full Bayes too falls short of 90%. The hyperprior "
        "moves only full Bayes. Gamma(1, 1) is informative in these units. Under half-Cauchy, half-normal and "
        f"Gamma(0.001, 0.001) hyperpriors, {percent(others.agrees)} of these datasets agree.",
        Plot(
            "signal",
            "The evidence with 20 features, by the signal's variance over the noise's. On 30 rows a stronger signal "
            f"spoils predictions: the fit spends {determined[100]:.0f} parameters rather than {determined[0.1]:.0f}, "
            "which leaves few rows to determine β.",
            partial(curves, [panels], "signal_to_noise", "rows", labels=["share of datasets"], legend_title="rows"),
        ),
        Table(
            "On 100 rows",
            ("with", "the evidence's weights agree", "true weights held by the evidence", "by full Bayes"),
            tuple(rows),
        ),
    )
    claim(at(cases["features correlated at 0.99"], method="exact").weight_coverage.mean() < 0.87, "full Bayes errs too")
    return Section("A weak signal or collinear features spoil the weights, even on 100 rows", blocks)


def mismatch_section(trials):
    truths = {
        "as assumed": trials.query("sparsity == 0 and noise_dof > 3"),
        "one weight": trials.query("sparsity > 0 and noise_dof > 3"),
        "heavy tails": trials.query("sparsity == 0 and noise_dof == 3"),
        "both": trials.query("sparsity > 0 and noise_dof == 3"),
    }
    rows, wins, panels = [], [], []
    for name, fits in truths.items():
        few, many = (at(fits, method="evidence", rows=count) for count in (20, 100))
        claim(few.gain.mean() < -2 * few.gain.sem(), f"full Bayes predicts better on 20 rows: {name}")
        rows.append((name, mean(few, "gain"), mean(many, "gain")))
        wins.append((few.gain > 0).mean())
        # Nine zeros, which shrinkage covers easily, would hide what happens to the one real weight.
        column = "nonzero_coverage" if fits.sparsity.any() else "weight_coverage"
        panels.append(coverage(name, fits, column))
    heavy = at(truths["heavy tails"], method="evidence", rows=100)
    claim(heavy.gain.mean() < -2 * heavy.gain.sem(), "heavy tails keep the gap open")
    lone = at(truths["one weight"], rows=100)
    own, full = at(lone, method="evidence"), at(lone, method="exact")
    claim(own.nonzero_coverage.mean() < full.nonzero_coverage.mean() < 0.85, "neither covers a lone weight")
    blocks = (
        "On average, full Bayes must win on data that are drawn from its own prior. No study on this page draws α or β "
        "from the hyperprior, and here the rest of the model is wrong too. Either only one of 10 weights is not zero, "
        "or the noise is Student-t with 3 degrees of freedom, which also triples its variance.",
        "On 20 rows full Bayes predicts better on average in each case, and with heavy tails it still does on 100. It "
        f"wins by avoiding large losses: on 20 rows the evidence is ahead on {span(wins)} of datasets.",
        "Neither method mends a wrong prior. One α for all shrinks a lone weight as if it were like the nine zeros. "
        f"Even on 100 rows, the evidence's interval holds that weight in {share(own, 'nonzero_coverage')} of datasets, "
        f"and full Bayes's in {share(full, 'nonzero_coverage')}.",
        Plot(
            "mismatch",
            "The coverage of the true weights that are not zero.",
            partial(curves, [panels], "rows", labels=["non-zero weights held"]),
        ),
        Table(
            "The evidence's mean gain, in nats a row",
            ("truth", "20 rows", "100 rows"),
            tuple(rows),
            ("With heavy tails a few datasets make up much of the mean, so its standard error is rough.",),
        ),
    )
    return Section("When the model is wrong, full Bayes still predicts better on average", blocks)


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
    claim(own.weight_coverage.mean() < 0.5, "ADVI fails on correlated weights")
    claim(own.predictions_agree.mean() > 0.9, "ADVI's predictions still agree")
    claim(advi.converged.mean() > 0.98, "ADVI converges")
    panels = [coverage(f"{rows} rows", cell, "weight_coverage") for rows, cell in trials.groupby("rows")]
    blocks = (
        f"With 10 features correlated at 0.9, ADVI's intervals hold {share(own, 'weight_coverage')} of true weights on "
        f"300 rows, against {share(full, 'weight_coverage')} for full Bayes. Yet its predictions agree on "
        f"{percent(own.predictions_agree)} of those datasets. The fault is mean field's own, which takes the weights "
        f"to be independent: {advi.converged.sum()} of all {len(advi)} fits converged. NUTS agrees on "
        f"{nuts.agrees.sum()} of {len(nuts)} datasets.",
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
        f"features correlated at 0.9, ADVI's intervals hold {percent(advi.weight_coverage)} of true weights, even "
        "with 300 rows."
    )
    sections = (
        Section("What is compared", SETTING),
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
