"""Choosing among models by every standard criterion."""

from bayescompare.jobs.selection.record import Selection
from bayescompare.jobs.selection.run import select

__all__ = ["Selection", "select"]
