"""One model fitted by several methods, each scored and held against full Bayes."""

from bayescompare.jobs.comparison.result import Comparison
from bayescompare.jobs.comparison.run import compare

__all__ = ["Comparison", "compare"]
