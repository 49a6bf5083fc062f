"""The comparison report: what it says, and in which order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bayescompare.algebra.problem import Problem
from bayescompare.basics.phrases import counted
from bayescompare.basics.tables import Table
from bayescompare.jobs.comparison import Comparison, tables
from bayescompare.jobs.describing import describe_data
from bayescompare.report import fit_figures, methods_section, ratio_figures, surfaces
from bayescompare.report.diagnostics_section import diagnostic_blocks
from bayescompare.report.document import Block, Bullets, Document, Excerpt, Plot, Section
from bayescompare.report.estimates_section import estimate_blocks, sds_plot
from bayescompare.report.group_figures import level_blocks
from bayescompare.report.marks import with_reference
from bayescompare.scores.score import SCORE_NAMES

DISTANCES_NOTE = (
    "A percentile places a method's median in the posterior, and the width is that of its interval beside the "
    "posterior's. A method that equals full Bayes has percentile 50, width and ratios 1, and shift and KL 0."
)
FIT_CAPTIONS = {
    "curve": "Thick lines are mean curves, and thin lines bound the 90% interval of {predicted}.",
    "levels": "At each level, the data lie above the median and 90% interval of {predicted}.",
    "studies": "In grey, each row's observed value with the 90% interval of its standard error. Below it, each "
    "method's median and 90% interval of that row's true value, which borrows from the other rows.",
    "scatter": "Each row's predicted mean against its observed value; a perfect fit lies on the diagonal. These rows "
    "were fitted, so new ones will scatter more.",
}


def comparison_document(comparison: Comparison) -> Document:
    data = comparison.data
    parts = {
        "Verdict": _verdict,
        "The groups' sds" if comparison.problem.design.reads_by_sd else "The ratio α/β": _hyperparameters,
        "Estimates": estimate_blocks,
        "The fit": _fit,
        "The evidence": _evidence,
        "Predictive scores": _scores,
        "Diagnostics": diagnostic_blocks,
    }
    sections = [Section(title, blocks) for title, part in parts.items() if (blocks := tuple(part(comparison)))]
    title = f"Comparison of methods: {data.target_name}"
    if data.source:
        title += f" ({data.source})"
    return Document(title, (*sections, _methods(comparison)))


def fit_caption(problem: Problem) -> str:
    view, rows = fit_figures.fit_view(problem), len(problem.data)
    predicted = "a new observation, which should hold about nine points in ten"
    if problem.data.inputs.weights is not None:
        predicted = "the mean. It leaves out the noise, which differs by row, so many points lie outside"
    caption = FIT_CAPTIONS[view].format(predicted=predicted)
    if view == "scatter" and level_blocks(problem.design):
        caption += " The predictions include the effects of each row's own levels."
    if rows > fit_figures.MOST_ROWS:
        caption += f" A random {fit_figures.MOST_ROWS:,} of the {rows:,} rows are drawn."
    return caption


def _verdict(comparison: Comparison) -> Iterator[Block]:
    yield Bullets(comparison.verdict.sentences)
    if comparison.model.formula:
        yield f"Formula: {comparison.model.formula}"
    yield describe_data(comparison.problem, comparison.test)
    yield Excerpt.of(tables.methods_table(comparison), partial(tables.methods_table, comparison, None))


def _hyperparameters(comparison: Comparison) -> Iterator[Block]:
    if comparison.problem.design.reads_by_sd:
        yield _about_sds(comparison.problem)
        yield sds_plot(comparison)
    else:
        yield from _ratio(comparison)
    if comparison.distances:
        yield Excerpt.of(_distances(comparison, tables.MOST_GROUPS_SHOWN), partial(_distances, comparison, None))


def _distances(comparison: Comparison, most: int | None) -> Table:
    table = tables.distances_table(comparison, most)
    return replace(table, notes=(*table.notes, DISTANCES_NOTE))


def _about_sds(problem: Problem) -> str:
    model, noise = problem.model, problem.noise
    sentences = [
        "A group's sd is the spread of its weights about zero, and 1/sd² is its precision α. The smaller the sd, the "
        "more those weights shrink."
    ]
    if not (model.formula or model.ard) and len(problem.design.groups) > 1:
        sentences.append("The group levels holds the text features of over two levels, and numeric holds the rest.")
    if noise.known:
        return " ".join(sentences)
    if noise.conjugate:
        sentences.append("With β = 1/(noise sd)², the ratio α/β is the group's ridge penalty.")
    else:
        sentences.append("The scale of Student-t noise, 1/√β, cannot be compared with a Gaussian model's noise sd.")
    if problem.data.inputs.weights is not None:
        sentences.append("The noise shown is that of a row of weight 1.")
    return " ".join(sentences)


def _ratio(comparison: Comparison) -> Iterator[Block]:
    yield (
        "α is the precision of the weights and β that of the noise. Their ratio acts as the penalty of ridge "
        "regression: the larger it is, the more the weights shrink towards zero."
        if comparison.problem.noise.conjugate
        else "α is the precision of the weights and 1/√β the scale of the Student-t noise. Their ratio cannot be "
        "compared with that of a Gaussian model."
    )
    yield Plot.of(
        ratio_figures.ratio_posterior,
        comparison,
        "Above the axis, what each method believes about α/β: a curve is a density, steps a histogram of draws, "
        "and an upright line a point estimate. Below it, medians with 90% intervals. An arrow at the edge stands for "
        "0 or ∞. An approximation is good where it follows full Bayes.",
    )


def _evidence(comparison: Comparison) -> Iterator[Block]:
    if surfaces.has_surface(comparison):
        yield Plot.of(surfaces.evidence_surface, comparison, _surface_caption(comparison))
    if comparison.path:
        problem = comparison.problem
        caption = f"What each fixed {ratio_figures.RatioScale.of(problem).name} would give"
        for other in list(problem.design.groups)[1:]:
            held = "sd" if problem.noise.known else "α/β"
            caption += f", with the {held} of {other} held at the evidence's maximum"
        caption += (
            ". Above, the evidence near its top, where higher is better; below, the root mean squared error of "
            "predictions, where lower is better. Each mark is a criterion's optimum, at the edge if that is 0 or ∞. "
            "Where the curves are flat the choice hardly matters."
        )
        yield Plot.of(ratio_figures.ratio_path, comparison, caption)


def _surface_caption(comparison: Comparison) -> str:
    reading = "darker is higher. One compact peak suits a point estimate, and a long ridge or a second peak does not."
    crosses = "Crossed bars are 90% intervals of the posterior, which the hyperprior shapes too."
    if comparison.surface is None:
        axes = "sds" if comparison.problem.noise.known else "sds, in units of the noise sd and at the best noise sd"
        return f"The evidence over the two groups' {axes}; {reading} {crosses} A maximum on an axis is a singular fit."
    caption = (
        f"The evidence p(t | α, β); {reading} Draws, ellipses and crossed 90% intervals show the posterior, which the "
        "hyperprior shapes too. A mark on the frame stands for an infinite α or β."
    )
    if any(fit.iterates is not None for fit in comparison.fits.values()):
        caption += " Joined dots are the steps of the iteration."
    return caption


def _fit(comparison: Comparison) -> Iterator[Block]:
    caption = fit_caption(comparison.problem)
    if fit_figures.fit_view(comparison.problem) in ("curve", "scatter"):
        caption += " Methods that agree lie on top of each other."
    if (outliers := len(comparison.verdict.outlying_lines)) > fit_figures.MOST_OUTLIERS:
        caption += f" Rings mark a random {fit_figures.MOST_OUTLIERS} of the {outliers:,} outlying rows."
    elif outliers:
        caption += f" Rings mark the {counted(outliers, 'outlying row')}."
    yield Plot.of(fit_figures.fitted, comparison, caption)


def _scores(comparison: Comparison) -> Iterator[Block]:
    for key in dict.fromkeys(found.score for found in tables.shown_differences(comparison)):
        caption = (
            f"The difference in each held-out row's log predictive density ({SCORE_NAMES[key]}). Above zero the first "
            "method predicted that row better. A total that comes from a few rows says little about new data."
        )
        if comparison.data.clusters is not None and key in ("kfold", "validation"):
            caption += f" Each row was held out with all others of its {comparison.data.clusters_column or 'cluster'}."
        yield Plot.of(fit_figures.elpd_differences, comparison, caption, suffix=key, score=key)
    if (differences := tables.differences_table(comparison)).rows:
        yield differences


def _methods(comparison: Comparison) -> Section:
    keys = {key for scores in comparison.scores.values() for key in scores}
    fitting = [
        methods_section.method_sentence(with_reference(comparison).values()),
        methods_section.score_sentences(comparison.settings, comparison.data, keys),
        *comparison.settings.sampling_notes(comparison.data, comparison.test),
    ]
    paragraphs = [methods_section.model_paragraph(comparison.problem), " ".join(fitting)]
    return methods_section.reproduction(comparison.provenance, paragraphs)
