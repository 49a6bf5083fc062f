"""The diagnostics in a comparison's report."""

from collections.abc import Iterator
from functools import partial

from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import Fit
from bayescompare.report import chains, diagnostics, ratio_figures
from bayescompare.report.document import Block, Excerpt, Plot
from bayescompare.scores.score import SCORE_NAMES


def diagnostic_blocks(comparison: Comparison) -> Iterator[Block]:
    for fit in chains.chain_fits(comparison).values():
        yield from _chains(comparison, fit)
    if diagnostics.psis_method(comparison):
        yield from _left_out(comparison)
    if chains.chain_fits(comparison):
        yield _predictive_check(comparison)
    if any(fit.elbo is not None for fit in comparison.fits.values()):
        yield _elbo(comparison)
    if comparison.verdict.prior_variants:
        name = "each group's sd" if comparison.problem.design.reads_by_sd else "α/β"
        yield Plot.of(
            ratio_figures.prior_sensitivity,
            comparison,
            f"The exact median and 90% interval of {name} under other hyperpriors. If they differ by as much as "
            "the methods do, the data say little about it.",
        )


def _chains(comparison: Comparison, fit: Fit) -> Iterator[Block]:
    yield Excerpt.of(chains.chain_table(fit), partial(chains.chain_table, fit, None))
    caption = f"The chains of {fit.method}, a colour each. Left, the draws, which should overlap without drift"
    caption += "; ticks below them are divergences." if "diverging" in fit.sample_stats else "."
    caption += (
        f" Right, how far the ranks of each chain, thinned to at most {chains.RANKED_DRAWS} draws, are from uniform. "
        "They should wander near zero, and dots mark where ArviZ's test finds that they do not."
    )
    logs = chains.sampled_logs(fit)
    if len(next(iter(logs.values()))) == 1:
        caption += " There is one chain, so its two halves are ranked."
    if len(logs) > chains.MOST_TRACES:
        caption += f" These are the {chains.MOST_TRACES} of {len(logs):,} hyperparameters that mixed worst."
    yield Plot.of(chains.trace_and_rank, comparison, caption, method=fit.method)
    if chains.has_energy(fit):
        caption = (
            f"The energy of {fit.method}, and its change in one step. If the changes are much the narrower, the "
            "chains explore the tails slowly."
        )
        yield Plot.of(chains.energy, comparison, caption, method=fit.method)


def _left_out(comparison: Comparison) -> Iterator[Block]:
    yield Plot.of(
        diagnostics.pareto_k,
        comparison,
        f"How much each row sways the posterior of {diagnostics.psis_method(comparison)}. Above the dashed line a row "
        "is too influential for PSIS-LOO, and a score with real refits is the one to trust.",
    )
    method, key = diagnostics.calibrated(comparison)
    caption = (
        f"Calibration of the {SCORE_NAMES[key]} predictions of {method}, as the distance of their PIT values from "
        "uniform. A calibrated model stays near zero. A dip and then a hump means intervals too wide for most "
        "rows, and the reverse too narrow. Dots mark where ArviZ's test rejects uniformity."
    )
    if not comparison.scores[method][key].reliable:
        caption += " That score is unreliable here, and so is this figure."
    yield Plot.of(diagnostics.loo_pit, comparison, caption)


def _predictive_check(comparison: Comparison) -> Plot:
    caption = (
        "The distribution of the observed targets among those of datasets simulated from the posterior. Where the "
        "black line leaves the bundle, the model cannot reproduce the data."
    )
    if len(comparison.data) > diagnostics.MOST_ROWS:
        caption += f" A random {diagnostics.MOST_ROWS:,} rows are used."
    return Plot.of(diagnostics.predictive_check, comparison, caption)


def _elbo(comparison: Comparison) -> Plot:
    caption = (
        "The lower bound on the log evidence at each step, which is noisy where a method estimates it from draws; the "
        "first steps may lie below the frame. It should end level."
    )
    if comparison.reference and comparison.reference.log_evidence is not None:
        caption += (
            " The gap that remains to the log evidence is the KL divergence from the approximation to the posterior."
        )
    return Plot.of(diagnostics.elbo_path, comparison, caption)
