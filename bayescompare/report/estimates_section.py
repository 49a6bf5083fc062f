"""The groups' sds, coefficients, weights, levels and smooths in a comparison's report."""

from collections.abc import Iterator
from functools import partial

from bayescompare.basics.phrases import listing
from bayescompare.jobs.comparison import Comparison, tables
from bayescompare.model.blocks import Levels
from bayescompare.report import group_figures, pruning_figure
from bayescompare.report.document import Block, Excerpt, Plot
from bayescompare.report.fit_figures import MOST_ROWS
from bayescompare.report.marks import leading_fit

MOST_TERMS, MOST_TABULATED = 6, 20
OVERCONFIDENCE = "Shorter bars than those of full Bayes mean overconfidence."


def sds_plot(comparison: Comparison) -> Plot:
    groups, most = len(comparison.problem.design.groups), group_figures.most_rows(comparison)
    caption = (
        "Each method's median and 90% interval of each sd. A mark without a bar is a point estimate, which takes that "
        "sd as known."
    )
    if _has_zero_sd(comparison):
        caption += " An sd of exactly 0 is a singular fit: it sets all of the group's weights to zero."
    if groups > max(most, group_figures.MOST_SD_PANELS):
        caption += f" These are the {most} of {groups:,} groups with the largest sds, by {_leader(comparison)}."
    return Plot.of(group_figures.group_sds, comparison, caption)


def _has_zero_sd(comparison: Comparison) -> bool:
    return any(group.sd.median == 0 for fit in comparison.fits.values() for group in fit.groups.values())


def _leader(comparison: Comparison) -> str:
    return leading_fit(comparison).method


def estimate_blocks(comparison: Comparison) -> Iterator[Block]:
    design = comparison.problem.design
    if design.flat_width and (design.model.formula or design.noise.known):
        yield _flat(comparison)
    if fit := pruning_figure.pruning_fit(comparison):
        yield Plot.of(pruning_figure.pruning, comparison, pruning_figure.caption(fit))
    if len(group_figures.plain_weights(design)):
        yield _weights(comparison)
    if (table := tables.weights_table(comparison, MOST_TABULATED)).rows:
        yield Excerpt.of(table, partial(tables.weights_table, comparison, None))
    levels = group_figures.level_blocks(design) if design.reads_by_sd else {}
    smooths = group_figures.smooth_blocks(design)
    for term in list(levels)[:MOST_TERMS]:
        yield _levels(comparison, term, levels[term][0])
    if (table := tables.levels_table(comparison)).rows:
        yield Excerpt.of(table, partial(tables.levels_table, comparison, None))
    for term in list(smooths)[:MOST_TERMS]:
        yield _smooth(comparison, term)
    if rest := [*list(levels)[MOST_TERMS:], *list(smooths)[MOST_TERMS:]]:
        yield f"In Python, report.level_effects and report.smooth draw the other terms too: {listing(rest)}."


def _flat(comparison: Comparison) -> Plot:
    design, most = comparison.problem.design, group_figures.MOST_FLAT_PANELS
    caption = "The median and 90% interval of each coefficient with a flat prior, in the data's units."
    if comparison.reference:
        caption += f" {OVERCONFIDENCE}"
    if group_figures.smooth_blocks(design):
        caption += " A smoothed variable's coefficient is the straight part of its smooth."
    if design.flat_width > most:
        caption += f" These are the first {most} of {design.flat_width:,}."
    return Plot.of(group_figures.flat_coefficients, comparison, caption)


def _weights(comparison: Comparison) -> Plot:
    design, most = comparison.problem.design, group_figures.most_rows(comparison)
    caption = "Each weight's median and 90% interval."
    if comparison.reference:
        caption += f" {OVERCONFIDENCE}"
    if comparison.model.standardize and design.numeric_names:
        caption += " The weights apply to the standardised features."
    if (width := len(group_figures.plain_weights(design))) > most:
        caption += f" These are the {most} of {width:,} with the largest means in size, by {_leader(comparison)}."
    return Plot.of(group_figures.weights, comparison, caption)


def _levels(comparison: Comparison, term: str, block: Levels) -> Plot:
    factor, most = ":".join(block.factors), group_figures.most_rows(comparison)
    affected = comparison.data.target_name if block.slope is None else f"the slope of {block.slope}"
    caption = f"What each level of {factor} adds to {affected}"
    if group_figures.levels_are_centred(comparison, block):
        caption += ", beside the mean of the levels"
    caption += ", with 90% intervals."
    if _has_zero_sd(comparison):
        caption += " Where a method gives the group an sd of 0, its marks are at 0 and have no bars."
    if block.width > most:
        caption += f" These are {most} of {block.width:,} levels, at even ranks from the highest to the lowest."
    return Plot.of(group_figures.level_effects, comparison, caption, suffix=term, term=term)


def _smooth(comparison: Comparison, term: str) -> Plot:
    caption = (
        f"The smooth {term}, with its straight part, centred on the rows. Thick lines are means, and thin lines bound "
        "the curve's 90% interval at each point. Dots are the "
        f"smooth plus each row's residual, by {_leader(comparison)}."
    )
    if len(comparison.data) > MOST_ROWS:
        caption += f" A random {MOST_ROWS:,} rows are drawn."
    return Plot.of(group_figures.smooth, comparison, caption, suffix=term, term=term)
