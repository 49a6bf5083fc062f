"""The comparison report: what it says, and in which order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure

from bayescompare.algebra.problem import Problem
from bayescompare.basics.phrases import counted
from bayescompare.jobs.comparison import Comparison, tables
from bayescompare.jobs.describing import describe_data
from bayescompare.report import diagnostics, fit_figures, methods_section, ratio_figures
from bayescompare.report.document import Block, Bullets, Document, Plot, Section
from bayescompare.scores.score import SCORE_NAMES

DISTANCES_NOTE = (
    "The percentile places a method's median α/β in the posterior, and the width is that of its interval beside the "
    "posterior's. A method that equals full Bayes has percentile 50, width and ratios 1, and shift and KL 0."
)
FIT_CAPTIONS = {
    "curve": "Thick lines are mean curves, and thin lines bound the 90% interval of a new observation, which should "
    "hold about nine points in ten.",
    "levels": "At each level, the data lie above the median and 90% interval of a new observation, which should hold "
    "about nine points in ten.",
    "scatter": "Each row's predicted mean against its observed value; a perfect fit lies on the diagonal. These rows "
    "were fitted, so new ones will scatter more.",
}


def comparison_document(comparison: Comparison) -> Document:
    data = comparison.data
    parts = {"Verdict": _verdict, "The ratio α/β": _ratio, "The evidence": _evidence, "The fit": _fit}
    parts |= {"Weights and predictive scores": _weights_and_scores, "Diagnostics": _diagnostics}
    sections = [Section(title, blocks) for title, part in parts.items() if (blocks := tuple(part(comparison)))]
    title = f"Comparison of methods: {data.target_name}" + (f" ({data.source})" if data.source else "")
    return Document(title, (*sections, _methods(comparison)))


def fit_caption(problem: Problem) -> str:
    rows, most = len(problem.data), fit_figures.MOST_ROWS
    sample = f" A random {most:,} of the {rows:,} rows are drawn." if rows > most else ""
    return FIT_CAPTIONS[fit_figures.fit_view(problem)] + sample


def _plot(figure: Callable[[Comparison], Figure], comparison: Comparison, caption: str) -> Plot:
    return Plot(figure.__name__.replace("_", "-"), caption, partial(figure, comparison))


def _verdict(comparison: Comparison) -> Iterator[Block]:
    yield Bullets(comparison.verdict.sentences)
    yield describe_data(comparison.problem, comparison.test)
    yield tables.methods_table(comparison)


def _ratio(comparison: Comparison) -> Iterator[Block]:
    yield (
        "α is the precision of the weights and β that of the noise. Their ratio acts as the penalty of ridge "
        "regression: the larger it is, the more the weights shrink towards zero."
        if comparison.problem.noise.conjugate
        else "α is the precision of the weights and 1/√β the scale of the Student-t noise. Their ratio cannot be "
        "compared with that of a Gaussian model."
    )
    yield _plot(
        ratio_figures.ratio_posterior,
        comparison,
        "Above the axis, what each method believes about α/β: a curve is a density, steps a histogram of draws, "
        "and an upright line a point estimate. Below it, medians with 90% intervals. An arrow at the edge stands for "
        "0 or ∞. An approximation is good where it follows full Bayes.",
    )
    if comparison.distances:
        table = tables.distances_table(comparison)
        yield replace(table, notes=(*table.notes, DISTANCES_NOTE))


def _evidence(comparison: Comparison) -> Iterator[Block]:
    if comparison.surface:
        iterates = any(fit.iterates is not None for fit in comparison.fits.values())
        yield _plot(
            ratio_figures.evidence_surface,
            comparison,
            "The evidence p(t | α, β); darker is higher. One compact peak suits a point estimate, and a long ridge or "
            "a second peak does not. Draws and ellipses show the posterior, which the hyperprior shapes too. A mark "
            "on the frame stands for an infinite α or β." + " Joined dots are the steps of the iteration." * iterates,
        )
    if comparison.path:
        yield _plot(
            ratio_figures.ratio_path,
            comparison,
            "What each fixed α/β would give. Above, the evidence near its top, where higher is better; below, the "
            "root mean squared error of predictions, where lower is better. Each mark is a criterion's optimum, at "
            "the edge if that is 0 or ∞. Where the curves are flat the choice hardly matters.",
        )


def _fit(comparison: Comparison) -> Iterator[Block]:
    caption = f"{fit_caption(comparison.problem)} Methods that agree lie on top of each other."
    if (outliers := len(comparison.verdict.outlying_lines)) > fit_figures.MOST_OUTLIERS:
        caption += f" Rings mark a random {fit_figures.MOST_OUTLIERS} of the {outliers:,} outlying rows."
    elif outliers:
        caption += f" Rings mark the {counted(outliers, 'outlying row')}."
    yield _plot(fit_figures.fitted, comparison, caption)


def _weights_and_scores(comparison: Comparison) -> Iterator[Block]:
    width, most = comparison.problem.design.width, fit_figures.MOST_WEIGHTS
    caption = "Each weight's median and 90% interval. Shorter bars than those of full Bayes mean overconfidence."
    if comparison.model.standardize and comparison.problem.design.numeric_names:
        caption += " The weights apply to the standardised features."
    if width > most:
        caption += (
            f" These are the {most} of {width:,} with the largest means in size, by {comparison.choose().method}."
        )
    yield _plot(fit_figures.weights, comparison, caption)
    yield tables.weights_table(comparison, most)
    for key in dict.fromkeys(found.score for found in tables.shown_differences(comparison)):
        yield Plot(
            f"elpd-differences-{key}",
            f"The difference in each held-out row's log predictive density ({SCORE_NAMES[key]}). Above zero the first "
            "method predicted that row better. A total that comes from a few rows says little about new data.",
            partial(fit_figures.elpd_differences, comparison, score=key),
        )
    if (differences := tables.differences_table(comparison)).rows:
        yield differences


def _diagnostics(comparison: Comparison) -> Iterator[Block]:
    if any(fit.traits.markov_chains for fit in comparison.fits.values()):
        yield from _chains(comparison)
    if any(fit.elbo is not None for fit in comparison.fits.values()):
        yield _plot(
            diagnostics.elbo_path,
            comparison,
            "A noisy estimate of the lower bound on the log evidence at each step; the first steps may lie below the "
            "frame. It should end level."
            + " The gap that remains to the log evidence is the KL divergence from the approximation to the posterior."
            * bool(comparison.reference and comparison.reference.log_evidence is not None),
        )
    if comparison.verdict.prior_variants:
        yield _plot(
            ratio_figures.prior_sensitivity,
            comparison,
            "The exact median and 90% interval of α/β under other hyperpriors. If they differ by as much as the "
            "methods do, the data say little about α/β.",
        )


def _chains(comparison: Comparison) -> Iterator[Block]:
    method, most = diagnostics.chain_fit(comparison).method, diagnostics.MOST_ROWS
    yield diagnostics.chain_table(comparison)
    yield _plot(
        diagnostics.trace_and_rank,
        comparison,
        f"The chains of {method}, a colour each. Left, the draws, which should overlap without drift; ticks below "
        f"them are divergences. Right, how far the ranks of each chain, thinned to at most {diagnostics.RANKED_DRAWS} "
        "draws, are from uniform. They should wander near zero, and dots mark where ArviZ's test finds that they "
        "do not.",
    )
    yield _plot(
        diagnostics.energy,
        comparison,
        "The sampler's energy and its change in one step. If the changes are much the narrower, the chains explore "
        "the tails slowly.",
    )
    if "psis" in comparison.scores[method]:
        yield _plot(
            diagnostics.pareto_k,
            comparison,
            "How much each row sways the posterior. Above the dashed line a row is too influential for PSIS-LOO, and "
            "a score with real refits is the one to trust.",
        )
        scored, key = diagnostics.calibrated(comparison)
        yield _plot(
            diagnostics.loo_pit,
            comparison,
            f"Calibration of the {SCORE_NAMES[key]} predictions of {scored}, as the distance of their PIT values from "
            "uniform. A calibrated model stays near zero. A dip and then a hump means intervals too wide for most "
            "rows, and the reverse too narrow. Dots mark where ArviZ's test rejects uniformity."
            + " That score is unreliable here, and so is this figure."
            * (not comparison.scores[scored][key].reliable),
        )
    yield _plot(
        diagnostics.predictive_check,
        comparison,
        "The distribution of the observed targets among those of datasets simulated from the posterior. Where the "
        "black line leaves the bundle, the model cannot reproduce the data."
        + f" A random {most:,} rows are used."
        * (len(comparison.data) > most),
    )


def _methods(comparison: Comparison) -> Section:
    data, model, design = comparison.data, comparison.model, comparison.problem.design
    keys = {key for scores in comparison.scores.values() for key in scores}
    sentences = [
        f"We modelled {data.target_name} in {counted(len(data), 'row')} by Bayesian linear regression on "
        f"{counted(len(design.features), 'feature')}, "
        f"with the basis {model.basis} ({counted(design.width, 'weight')}).",
        "Each level of a text feature had a 0/1 column." * bool(design.levels),
        methods_section.model_sentences(model, design.noise),
        methods_section.method_sentence(ratio_figures.with_reference(comparison).values()),
        methods_section.score_sentences(comparison.settings, len(data), keys),
        *comparison.settings.sampling_notes(data, comparison.test),
    ]
    return methods_section.reproduction(comparison.provenance, [" ".join(filter(None, sentences))])
