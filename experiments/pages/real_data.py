"""The comparison on public datasets."""

from functools import partial

from bayescompare import report as figures
from bayescompare.basics.phrases import listing, number, with_error
from bayescompare.basics.tables import Table
from bayescompare.report.document import Bullets, Link, Plot, Section
from experiments.pages.atlas import by, extend
from experiments.pages.rule_of_thumb import choose
from experiments.pages.statements import claim, studies_run

DATASETS = {
    "engel": "Food expenditure against income, with noise that grows with income and a few outliers.",
    "grunfeld": "Investment by 11 firms, with the firm as a text feature, and many outliers among the largest firms.",
    "statecrime": "Murder rates of the US states against four social indicators.",
    "stackloss": "Ammonia lost by a plant on 21 days.",
    "longley": "Employment against six collinear economic series.",
    "fermentation": "Glucose against an infrared spectrum: far wider than it is long.",
}


def difference(comparison, method, score):
    return next(
        found
        for found in comparison.differences
        if (found.first, found.second, found.score) == (method, "exact", score)
    )


def departures(comparison, method):
    found = comparison.verdict.agreements[method]
    aspects = {"α/β": found.ratio, "weights": found.weights, "predictions": found.predictions}
    return ", ".join(name for name, agrees in aspects.items() if not agrees) or "none"


def report(results):
    comparisons = {name: results[f"real-{name}"] for name in DATASETS}
    rule = choose(by("evidence", extend(results["atlas-size"])))[1]
    fits, scores, sections, trusted = [], [], [], {}
    for name, comparison in comparisons.items():
        evidence, spectrum = comparison.fits["evidence"], comparison.problem.spectrum
        trusted[name] = bool(rule.trusts(evidence.effective_parameters, spectrum.count))
        size = f"{spectrum.rows} × {spectrum.width:,}"
        ratios = (number(comparison.fits[method].ratio.median, 2) for method in ("evidence", "exact", "nuts", "advi"))
        fits.append(
            (name, size, *ratios, number(evidence.effective_parameters, 3), "trust" if trusted[name] else "check")
        )
        gaps = difference(comparison, "evidence", "loo"), difference(comparison, "advi", "kfold")
        cells = [(departures(comparison, gap.first), with_error(gap.elpd, gap.se)) for gap in gaps]
        scores.append((name, *cells[0], *cells[1]))
        caption = f"α/β on {name}, with medians and 90% intervals below. An arrow at the edge stands for 0 or ∞."
        sentences = tuple(text for text in comparison.verdict.sentences if not text.startswith("mackay"))
        plot = Plot(name, caption, partial(figures.ratio_posterior, comparison))
        sections.append(Section(name, (DATASETS[name], plot, Bullets(sentences))))

    def agreeing(method):
        return [name for name, found in comparisons.items() if found.verdict.agreements[method].agrees]

    departing = [name for name in comparisons if name not in agreeing("evidence")]
    longley = comparisons["longley"].distances["advi"]
    claim(agreeing("nuts") == list(comparisons), "NUTS agrees everywhere")
    claim(all(not difference(found, "evidence", "loo").winner for found in comparisons.values()), "LOO names no winner")
    claim(comparisons["fermentation"].fits["evidence"].ratio.median == 0, "the spectra have β = ∞")
    findings = (
        f"The evidence agrees with full Bayes on {listing(agreeing('evidence'))}, and departs from it on "
        f"{listing(departing)}, which have at most {max(len(comparisons[name].data) for name in departing)} rows. "
        "On the wide spectra it finds no noise at all.",
        f"On none of the {len(comparisons)} datasets does LOO tell the two apart by two standard errors.",
        f"NUTS agrees on all. ADVI agrees only on {listing(agreeing('advi'))}; on Longley's collinear data its "
        f"weights' sds are as little as {longley.sd_ratio_min:.0%} of the exact ones.",
        f"The atlas's rule of thumb foretells the verdict on "
        f"{sum(trusted[name] == (name in agreeing('evidence')) for name in comparisons)} of {len(comparisons)}.",
    )
    overview = (
        "Each has the default model: a linear basis on standardised features, a free intercept and Gaussian noise.",
        Link("Sources and licences", "../experiments/data/README.md"),
        Table(
            "Median α/β", ("", "rows × weights", "evidence", "exact", "nuts", "advi", "γ", "rule of thumb"), tuple(fits)
        ),
        Table(
            "Departures from full Bayes, and elpd less that of full Bayes (± paired standard error)",
            ("", "evidence departs on", "its LOO", "advi departs on", "its S-fold"),
            tuple(scores),
            ("Predictions are compared at the training inputs, of which a fit with β = ∞ is certain.",),
        ),
    )
    run = studies_run(results, *(f"real-{name}" for name in DATASETS))
    return "Real data", findings, (Section("Overview", overview), *sections, run)
