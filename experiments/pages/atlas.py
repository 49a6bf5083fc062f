"""Where does each approximation depart from full Bayes?"""

from functools import partial

import numpy as np
import pandas as pd

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.report.study_figures import against_axis, over_two_axes
from bayescompare.report.study_metrics import Metric
from bayescompare.study import summary
from bayescompare.study.summary import Summary
from experiments.pages.rule_of_thumb import rule_section, thresholds_section
from experiments.pages.statements import claim, mean, percent, share, studies_run

STUDIES = ("size", "signal", "correlation", "prior", "polynomials", "samplers")
BOUNDARY = Metric("on a boundary", "on_boundary", summary.share)
RATIO = Metric("α/β agrees", "ratio_agrees", summary.share)
AGREES = Metric("agrees on all three", "agrees", summary.share)
TARGETS = Metric("coverage of new targets", "test_coverage", summary.share, ideal=0.9)
WEIGHTS = Metric("coverage of true weights", "weight_coverage", summary.share, ideal=0.9)
MEAN_GAIN = Metric("mean gain, nats a row", "gain", summary.mean, ideal=0)


def extend(result):
    """Add each trial's gain in test log score over full Bayes, its overall agreement, and the exact sd of ln α/β."""
    trials, keys = result.trials, [*result.manifest.axes, "replicate"]
    exact = trials[keys].merge(trials[trials.method == "exact"], on=keys, how="left")
    trials["gain"] = Summary(result).values("test_gain")
    trials["agrees"] = trials.ratio_agrees & trials.weights_agree & trials.predictions_agree
    trials["exact_sd"] = np.log(exact.ratio_q95 / exact.ratio_q05) / (2 * 1.645)
    return trials


def by(method, trials):
    return trials[trials.method == method]


def cell_table(title, trials, axes, method="evidence"):
    rows = []
    for where, cell in trials.groupby(axes, sort=False):
        own, exact = by(method, cell), by("exact", cell)
        counts = share(own, "on_boundary"), share(by("mackay", cell), "missed_maximum"), share(own, "agrees")
        coverage = f"{percent(own.test_coverage)} / {percent(exact.test_coverage)}"
        rows.append((", ".join(map(str, where)), *counts, coverage, f"{own.gain.median():z.3f}", mean(own, "gain")))
    header = "boundary", "mackay misses", "agrees", "coverage / exact's", "median gain", "mean gain"
    return Table(f"{title} (± one standard error)", (", ".join(axes), *header), tuple(rows))


def size_section(result, trials):
    maps = {
        "boundary": (BOUNDARY, "How often α or β is infinite. Full Bayes never is."),
        "ratio": (RATIO, "How often α/β lies in the exact posterior's central 80%."),
        "agreement": (AGREES, "How often the verdict finds agreement on α/β, the weights and predictions."),
        "target-coverage": (TARGETS, "The share of new targets inside 90% intervals. Red is overconfident."),
        "weight-coverage": (WEIGHTS, "The share of true weights inside 90% intervals."),
    }
    plots = (
        Plot(name, caption, partial(over_two_axes, Summary(result), metric, "features", "rows"))
        for name, (metric, caption) in maps.items()
    )
    text = (
        "Features are independent and normal, true weights are normal, and the signal's variance is on average four "
        "times the noise's. A gain is a test log score less that of full Bayes on the same data, in nats a row. "
        "mackay misses when it ends over 0.001 nats below the evidence's highest maximum."
    )
    closing = (
        "The median gain is often positive while the mean is negative: the evidence's narrower intervals win a little "
        "on many datasets, and lose heavily on some. The worst case is as many features as rows, where the evidence "
        "can choose β = ∞ and be all but certain of a wrong prediction. There the mean has no useful error."
    )
    square = by("evidence", trials).query("rows == features == 10")
    claim(square.gain.mean() < -10, "the evidence can fail without bound on square data")
    table = cell_table("The evidence, on up to 50 rows", trials[trials.rows <= 50], ["rows", "features"])
    return Section("Rows and features", (text, *plots, table, closing))


def one_at_a_time(results, trials):
    blocks = ["Each setting is varied alone, with 20 features and 10, 30 or 100 rows."]
    for name, axis, title in (
        ("signal", "signal_to_noise", "Signal to noise"),
        ("correlation", "correlation", "Correlation"),
        ("prior", "prior", "Hyperprior"),
    ):
        draw = partial(against_axis, Summary(results[f"atlas-{name}"]), [RATIO, AGREES, WEIGHTS, MEAN_GAIN], axis)
        blocks += [
            Plot(name, f"{title}, pooled over the rows. Bars reach two standard errors each way.", draw),
            cell_table(title, trials[name], ["rows", axis]),
        ]
    prior = by("evidence", trials["prior"]).query("rows == 100").groupby("prior").agrees.mean()
    claim(prior.idxmin() == "gamma:1,1", "Gamma(1, 1) is the hyperprior that departs most")
    blocks.append(
        "The hyperprior does not move the evidence fit, only the full Bayes that it is held against. At 100 rows they "
        f"agree on {prior['gamma:1,1']:.0%} of datasets under Gamma(1, 1), which is informative in these units, and on "
        f"{prior.drop('gamma:1,1').mean():.0%} under the others."
    )
    return Section("Signal, correlation and hyperprior", tuple(blocks))


def sampler_section(trials):
    rows = tuple(
        (
            ", ".join(f"{value:g}" for value in where),
            *(share(by(method, cell), "agrees") for method in ("nuts", "evidence", "advi")),
            percent(by("advi", cell).ratio_agrees),
            " / ".join(percent(by(method, cell).weight_coverage) for method in ("advi", "exact")),
            mean(by("advi", cell), "gain"),
        )
        for where, cell in trials.groupby(["rows", "features", "correlation"])
    )
    header = (
        "nuts agrees",
        "evidence agrees",
        "advi agrees",
        "on α/β",
        "its weights' coverage / exact's",
        "its mean gain",
    )
    text = (
        f"NUTS converged on {percent(by('nuts', trials).converged)} of these datasets and ADVI on "
        f"{percent(by('advi', trials).converged)}, so ADVI's departures belong to the mean-field optimum itself. More "
        f"rows do not cure them when features are correlated. NUTS's mean gain is {mean(by('nuts', trials), 'gain')}."
    )
    return Section("NUTS and ADVI", (text, Table("By grid point", ("rows, features, correlation", *header), rows)))


def report(results):
    trials = {name: extend(results[f"atlas-{name}"]) for name in STUDIES}
    evidence = by("evidence", trials["size"])
    others = pd.concat([trials["signal"], trials["correlation"].query("correlation > 0"), trials["polynomials"]])
    small, large, wide = (evidence.query(which) for which in ("rows <= 10", "rows >= 100", "features > rows"))
    small_exact = by("exact", trials["size"]).query("rows <= 10")
    weak = by("evidence", trials["signal"]).query("rows == 100 and signal_to_noise == 0.1")
    collinear = by("evidence", trials["correlation"]).query("rows == 100 and correlation == 0.99")
    high_degree = by("mackay", trials["polynomials"]).query("rows == 10 and basis == 'poly_9'")
    curves = by("evidence", trials["polynomials"]).query("rows == 30 and basis == 'poly_9'")
    correlated = trials["samplers"].query("correlation > 0 and features > 1 and rows >= 100")
    rule, on_rule = rule_section(evidence, by("evidence", others))
    misses, false_alarms = rule.errors(by("evidence", others))
    claim(large.agrees.mean() > 0.9 > 0.1 > small.agrees.mean(), "rows decide agreement")
    claim(curves.gain.mean() > 4 * curves.gain.sem(), "the evidence beats full Bayes on degree 9 at 30 rows")
    claim(by("advi", correlated).weight_coverage.mean() < 0.5, "ADVI's intervals fail on correlated features")
    findings = (
        f"Rows matter most. With independent features and a clear signal, the evidence agrees with full Bayes on "
        f"{percent(large.agrees)} of datasets with 100 rows or more, and on {percent(small.agrees)} of those with 10 "
        "or fewer. There its 90% "
        f"intervals hold {percent(small.test_coverage)} of new targets and {percent(small.weight_coverage)} of true "
        f"weights, against {percent(small_exact.test_coverage)} and {percent(small_exact.weight_coverage)}.",
        f"Even on 100 rows, agreement falls to {percent(weak.agrees)} when the signal is a tenth of the noise, and to "
        f"{percent(collinear.agrees)} when features are correlated at 0.99. There it is the weights that differ: the "
        f"predictions still agree on {percent(pd.concat([weak, collinear]).predictions_agree)}.",
        f"With more features than rows, its maximum lies on a boundary in {percent(wide.on_boundary)} of datasets. The "
        f"textbook iteration misses the highest maximum in {by('mackay', trials['size']).missed_maximum.mean():.1%} of "
        f"linear problems, but in {percent(high_degree.missed_maximum)} with a polynomial of degree 9 on 10 rows.",
        f"The evidence sometimes does better. With degree 9 on 30 rows it gains {mean(curves, 'gain')} nats a row.",
        f"NUTS agrees with the exact posterior on {percent(by('nuts', trials['samplers']).agrees)} of datasets. With "
        f"features correlated at 0.9, ADVI's 90% intervals hold {percent(by('advi', correlated).weight_coverage)} of "
        f"true weights even on 100 rows or more, against {percent(by('exact', correlated).weight_coverage)}.",
        f"Rule of thumb: trust the evidence if {rule}. On simulations that it was not chosen on, it misses "
        f"{misses:.0%} of divergent datasets and raises a false alarm on {false_alarms:.0%} of agreeing ones.",
    )
    polynomials = (
        "The data are a noisy sinusoid. Unequal column sizes give the evidence several maxima, on "
        f"{percent(curves.several_maxima)} of datasets with degree 9 and 30 rows.",
        cell_table("Polynomials", trials["polynomials"], ["rows", "basis"]),
    )
    sections = (
        size_section(results["atlas-size"], trials["size"]),
        one_at_a_time(results, trials),
        Section("Polynomial bases", polynomials),
        sampler_section(trials["samplers"]),
        on_rule,
        thresholds_section(pd.concat([evidence, by("evidence", others)]), by("nuts", trials["samplers"])),
        studies_run(results, *(f"atlas-{name}" for name in STUDIES)),
    )
    return "The divergence atlas", findings, sections
