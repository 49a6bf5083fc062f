"""One model fitted by several methods, each scored and held against full Bayes."""

from bayescompare.comparison.record import Comparison
from bayescompare.comparison.run import compare

__all__ = ["Comparison", "compare"]
