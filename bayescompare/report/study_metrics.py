"""What a study's report shows. A metric that a study did not record is left out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bayescompare.basics.phrases import number
from bayescompare.study.summary import Estimator, Statistic, mean, median, share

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


TOPICS = (
    Topic(
        "The ratio α/β",
        "A point estimate of α/β can be 0 or ∞, so it is shown by its median and by the share on each boundary.",
        (
            Metric("median α/β", "ratio_median", median, log=True, key=True),
            Metric("median γ", "effective_parameters", median),
            Metric("α/β = 0", "ratio_zero", share, key=True),
            Metric("α/β = ∞", "ratio_infinite", share, key=True),
            Metric("several maxima", "several_maxima", share),
            Metric("below the highest maximum", "missed_maximum", share),
            Metric("median ν", "nu_median", median, log=True),
        ),
    ),
    Topic(
        "Distance from full Bayes",
        "The percentile places a method's α/β in the full posterior. Shifts are in that posterior's sds, and KL is "
        "between predictive distributions on the test rows. Agreement is as in a comparison's verdict.",
        (
            Metric("median percentile of α/β", "ratio_percentile", median, ideal=50),
            Metric("α/β agrees", "ratio_agrees", share, key=True),
            Metric("median largest weight shift", "weight_shift", median, log=True),
            Metric("median least sd ratio", "sd_ratio_min", median, ideal=1),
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
