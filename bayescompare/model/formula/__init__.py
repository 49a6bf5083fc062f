"""Formulas in R's notation, from text to blocks of columns. Nothing in a formula is ever run as Python.

`parse_formula` checks the text alone: `syntax` makes a tree of it, and `reading` turns the tree into `terms`.
`learn_blocks` then meets the training inputs, and gives the flat blocks and the groups.
"""

from bayescompare.model.formula.blocks import (
    FlatTerm,
    Slopes,
    Standardised,
    require_usable,
    unusable_rows,
    why_unusable,
)
from bayescompare.model.formula.formula import Formula, parse_formula
from bayescompare.model.formula.learn import FormulaBlocks, learn_blocks
from bayescompare.model.formula.smooth import Smooth

__all__ = [
    "FlatTerm",
    "Formula",
    "FormulaBlocks",
    "Slopes",
    "Smooth",
    "Standardised",
    "learn_blocks",
    "parse_formula",
    "require_usable",
    "unusable_rows",
    "why_unusable",
]
