"""Checks of the model rather than of a method."""

from bayescompare.scores.checks.findings import Finding, ModelCheck, check_model
from bayescompare.scores.checks.outliers import outlying_lines
from bayescompare.scores.checks.sensitivity import PriorVariant, prior_sensitivity

__all__ = ["Finding", "ModelCheck", "PriorVariant", "check_model", "outlying_lines", "prior_sensitivity"]
