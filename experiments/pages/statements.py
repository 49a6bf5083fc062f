"""What the reports share: numbers with their Monte Carlo errors, and a guard on what the prose says of them."""

import warnings

import numpy as np

from bayescompare.basics.phrases import number, with_error
from bayescompare.report.document import Bullets, Section
from bayescompare.study import summary
from bayescompare.study.summary import ERRORS


class UnmetClaim(UserWarning):
    """The build makes this an error. A test on a few replicates ignores it."""


def claim(holds, what):
    """A report's wording is fixed and its numbers are not, so stop if they part."""
    if not holds:
        warnings.warn(f"The results no longer show that {what}. Rewrite that part.", UnmetClaim, stacklevel=2)


def _estimate(estimator, trials, column):
    rows = trials[trials[column].notna()]
    return estimator(rows[column].to_numpy(float), rows["replicate"].to_numpy())


def mean(trials, column):
    """With one standard error."""
    centre, _, high = _estimate(summary.mean, trials, column)
    return with_error(centre, (high - centre) / ERRORS) if high > centre else number(centre)


def share(trials, column):
    centre, _, high = _estimate(summary.mean, trials, column)
    return f"{centre:.0%}" + (f" ± {100 * (high - centre) / ERRORS:.0f}" if high - centre >= 0.01 else "")


def percent(values):
    return f"{np.mean(values):.0%}"


def spread(values):
    """The median, with the 5th and 95th percentiles."""
    low, middle, high = (number(value, 3) for value in np.quantile(values, [0.05, 0.5, 0.95]))
    return f"{middle} ({low} to {high})"


def studies_run(results, *names):
    lines = []
    for name in names:
        result = results[name]
        claim(not (result.manifest.failed if hasattr(result, "manifest") else result.failures), f"none of {name} fails")
        lines.append(f"experiments/studies/{name}.toml: {getattr(result, 'overview', 'one comparison.')}")
    return Section("What was run", (Bullets(tuple(lines)), "Fits that did not converge are kept in every average."))
