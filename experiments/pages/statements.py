"""What the pages share: numbers with their Monte Carlo errors, and a guard on what the prose says of them."""

import warnings
from typing import NamedTuple

import numpy as np

from bayescompare.basics.phrases import listing, number, with_error
from bayescompare.basics.tables import Table
from bayescompare.report.document import Link, Section
from bayescompare.study import summary
from bayescompare.study.summary import ERRORS, Statistic, Summary


class Page(NamedTuple):
    title: str
    headline: str
    """Its entry in reports/README.md."""
    sections: tuple[Section, ...]


class UnmetClaim(UserWarning):
    """The build makes this an error. A test on a few replicates ignores it."""


def claim(holds, what):
    """A page's wording is fixed and its numbers are not, so stop if they part."""
    if not holds:
        warnings.warn(f"The results no longer show that {what}. Rewrite that part.", UnmetClaim, stacklevel=2)


def trials_of(result):
    """With each trial's `gain` in test log score over full Bayes, and whether it `agrees` on all three tests."""
    trials = result.trials.copy()
    if "test_log_score" in trials:
        trials["gain"] = Summary(result).values("test_gain")
    if "weights_agree" in trials:
        trials["agrees"] = trials.ratio_agrees & trials.weights_agree & trials.predictions_agree
    return trials


def at(trials, **values):
    for column, value in values.items():
        trials = trials[trials[column] == value]
    return trials


def estimate(trials, column, estimator=summary.share):
    rows = trials[trials[column].notna()]
    if rows.empty:
        return Statistic(np.nan, np.nan, np.nan)
    return estimator(rows[column].to_numpy(float), rows["replicate"].to_numpy())


def mean(trials, column):
    """With one standard error."""
    centre, _, high = estimate(trials, column, summary.mean)
    return with_error(centre, (high - centre) / ERRORS) if high > centre else number(centre)


def percent(values):
    return f"{values.astype(float).mean():.0%}"


def share(trials, column):
    """With its 95% interval."""
    centre, low, high = estimate(trials, column)
    return f"{centre:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def span(shares):
    low, high = f"{min(shares):.0%}", f"{max(shares):.0%}"
    return low if low == high else f"{low} to {high}"


def share_span(trials, column, axis):
    """The range of a share along an axis, and how far the widest of its 95% intervals reaches."""
    found = [estimate(cell, column) for _, cell in trials.groupby(axis)]
    reach = max((high - low) / 2 for _, low, high in found)
    return f"{span([value for value, _, _ in found])} (each known to {100 * reach:.0f} points or better)"


def spread(values):
    """The median, with the 5th and 95th percentiles."""
    low, middle, high = (number(value, 3) for value in np.quantile(values, [0.05, 0.5, 0.95]))
    return f"{middle} ({low} to {high})"


def studies_run(results, *names):
    """Studies with replicates get a row each, and single comparisons share a sentence."""
    rows, single = [], []
    for name in names:
        result = results[name]
        if hasattr(result, "manifest"):
            saved = result.manifest
            claim(not saved.failed, f"no trial of {name} fails")
            rows.append((name, f"{len(saved.cells):,}", f"{saved.replicates:,}", f"{saved.unconverged:,}"))
        else:
            claim(not result.failures, f"no method of {name} fails")
            claim(all(fit.converged for fit in result.fits.values()), f"every fit of {name} converges")
            single.append(name)
    blocks = []
    if rows:
        blocks += [
            Table("", ("study", "grid points", "datasets at each", "fits that did not converge"), tuple(rows)),
            "No fit failed, and those that did not converge are kept. Unless a caption says otherwise, error bars and "
            "the ranges after percentages are 95% Monte Carlo intervals, and ± is one standard error.",
            Link("Every grid point, as CSV", "grids"),
        ]
    if single:
        blocks.append(f"Run on one dataset, with every fit converged: {listing(single, len(single))}.")
    return Section("What was run", (*blocks, Link("The study files", "../experiments/studies")))
