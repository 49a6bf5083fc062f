"""What a study's report shows. A metric that a study did not record is left out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bayescompare.basics.phrases import number
from bayescompare.study.summary import Estimator, Statistic, Summary, mean, median, share

FEW_MARK = "*"
"""Follows a value that rests on few replicates."""


@dataclass(frozen=True)
class Metric:
    title: str
    column: str
    estimator: Estimator
    log: bool = False
    ideal: float | None = None
    """Drawn as a line, and as the middle of a heat map's colours."""
    key: bool = False
    """Whether it has a column in the table of grid points."""
    by_sd: bool | None = None
    """True or False if it suits only the studies that are read by their groups' sds, or only those read by α/β."""

    def suits(self, summary: Summary) -> bool:
        return self.by_sd in (None, summary.reads_by_sd)

    def text(self, value: float, digits: int = 3) -> str:
        return f"{value:.{digits - 2}%}" if self.estimator is share else number(value, digits)

    @property
    def digits(self) -> int:
        """For a sentence, where a share is a whole percentage."""
        return 2 if self.estimator is share else 3

    def span(self, values: Sequence[float], digits: int = 3) -> str:
        low, high = self.text(min(values), digits), self.text(max(values), digits)
        return low if low == high else f"{low} to {high}"

    def with_interval(self, found: Statistic, digits: int = 3) -> str:
        value, low, high = (self.text(part, digits) for part in found)
        if math.isnan(found.low) or low == high:
            return value
        return f"{value} ({low} to {high})"


@dataclass(frozen=True)
class Topic:
    title: str
    text: str
    metrics: tuple[Metric, ...]


PARAMETERS = {
    "intercept": "the intercept",
    "within": "within-level slopes",
    "between": "between-level slopes",
    "effect": "level effects",
    "sd": "the groups' sds",
    "noise_sd": "the noise sd",
}
"""By the stems of their columns."""


def _maxima(by_sd: bool) -> tuple[Metric, ...]:
    return (
        Metric("several maxima", "several_maxima", share, by_sd=by_sd),
        Metric("below the highest maximum", "missed_maximum", share, by_sd=by_sd),
        Metric("median ν", "nu_median", median, log=True, by_sd=by_sd),
    )


TOPICS = (
    Topic(
        "The ratio α/β",
        "A point estimate of α/β can be 0 or ∞, so it is shown by its median and by the share on each boundary.",
        (
            Metric("median α/β", "ratio_median", median, log=True, key=True, by_sd=False),
            Metric("median γ", "effective_parameters", median, by_sd=False),
            Metric("α/β = 0", "ratio_zero", share, key=True, by_sd=False),
            Metric("α/β = ∞", "ratio_infinite", share, key=True, by_sd=False),
            *_maxima(by_sd=False),
        ),
    ),
    Topic(
        "The groups' sds",
        "A fit is singular if it puts some group's sd at exactly 0, as only a point estimate can.",
        (
            Metric("singular", "singular", share, key=True, by_sd=True),
            Metric("median sd of the first group", "sd_median", median, by_sd=True),
            Metric("median effective number of weights", "effective_parameters", median, by_sd=True),
            *_maxima(by_sd=True),
        ),
    ),
    Topic(
        "True parameters",
        "Coverage is that of central 90% intervals. A relative length is an interval's length over that of full Bayes "
        "on the same data. A point estimate of an sd is an interval of length 0, which can hold only a true 0.",
        (
            *(
                Metric(f"coverage of {title}", f"{stem}_coverage", share, ideal=0.9, key=not stem.endswith("sd"))
                for stem, title in PARAMETERS.items()
            ),
            *(
                Metric(f"median relative length for {title}", f"{stem}_relative_length", median, ideal=1)
                for stem, title in PARAMETERS.items()
            ),
        ),
    ),
    Topic(
        "Zero and non-zero weights",
        "A pruned weight's interval is the single point 0, which holds a true 0 and nothing else. A weight is detected "
        "if its 90% interval leaves out 0. Only a point estimate under ARD prunes.",
        (
            Metric("coverage of non-zero weights", "nonzero_coverage", share, ideal=0.9, key=True),
            Metric("coverage of zero weights", "zero_coverage", share, ideal=0.9),
            Metric("non-zero weights detected", "nonzero_detected", share),
            Metric("non-zero weights pruned", "false_pruning", share, key=True),
            Metric("zero weights kept", "false_keeping", share, key=True),
        ),
    ),
    Topic(
        "Distance from full Bayes",
        "Each method is held against the full posterior. Shifts are in that posterior's sds, and KL is "
        "between predictive distributions on the test rows. Agreement is as in a comparison's verdict.",
        (
            Metric("median percentile of α/β", "ratio_percentile", median, ideal=50, by_sd=False),
            Metric("α/β agrees", "ratio_agrees", share, key=True, by_sd=False),
            Metric("every sd agrees", "ratio_agrees", share, by_sd=True),
            Metric("median largest weight shift", "weight_shift", median, log=True),
            Metric("median least ratio of interval lengths", "sd_ratio_min", median, ideal=1),
            Metric("median KL", "kl", median, log=True),
            Metric("weights agree", "weights_agree", share, key=True),
            Metric("predictions agree", "predictions_agree", share, key=True),
        ),
    ),
    Topic(
        "Choices",
        "The loss is the best candidate's test log score minus that of the chosen one, in nats a row.",
        (
            Metric("median loss", "test_loss", median, key=True),
            Metric("mean loss", "test_loss", mean, key=True),
            Metric("mean number of weights", "weights", mean, key=True),
            Metric("chose the best", "chose_best", share),
        ),
    ),
    Topic(
        "Log scores",
        "Test log scores are in nats a row, and higher is better. Their lower tail is heavy, so the median stands "
        "beside the mean. A gain is a score minus that of full Bayes on the same data.",
        (
            Metric("median test log score", "test_log_score", median, key=True),
            Metric("mean test log score", "test_log_score", mean),
            Metric("median gain", "test_gain", median, ideal=0, key=True),
            Metric("mean gain", "test_gain", mean, ideal=0),
            *(
                Metric(f"{estimator.__name__} {title} elpd", f"elpd_{key}", estimator)
                for key, title in (("loo", "LOO"), ("psis", "PSIS-LOO"), ("kfold", "S-fold"))
                for estimator in (median, mean)
            ),
        ),
    ),
    Topic(
        "Coverage and error",
        "Coverage is that of central 90% intervals.",
        (
            Metric("coverage of new targets", "test_coverage", share, ideal=0.9, key=True),
            Metric("coverage of true weights", "weight_coverage", share, ideal=0.9, key=True),
            Metric("median test RMSE", "test_rmse", median, log=True),
            Metric("median RMSE against the truth", "truth_rmse", median, log=True),
            Metric("median RMSE of the weights", "weight_rmse", median, log=True),
        ),
    ),
    Topic(
        "Convergence and time",
        "A fit's time leaves out compiling and scoring. A selection's covers all its candidates and criteria.",
        (Metric("converged", "converged", share), Metric("median seconds", "seconds", median, log=True)),
    ),
)


def metric_titled(title: str) -> Metric:
    return next(metric for topic in TOPICS for metric in topic.metrics if metric.title == title)
