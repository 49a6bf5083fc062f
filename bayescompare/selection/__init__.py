"""Choosing among models by every standard criterion."""

from bayescompare.selection.record import Selection
from bayescompare.selection.run import select

__all__ = ["Selection", "select"]
