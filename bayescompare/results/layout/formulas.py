"""The saved keys of the blocks that only formulas make."""

from bayescompare.model.formula import FlatTerm, Slopes, Smooth, Standardised
from bayescompare.results.codecs import ARRAY, INTEGER, LABELS, NUMBER, TEXT, TEXTS, Many, OneOf, Record

STEPS = Many(TEXTS)
FORMULA_BLOCK = OneOf(
    slopes=Record(Slopes, label=TEXT, steps=STEPS, factors=TEXTS, levels=LABELS, slope=TEXT),
    standardised=Record(Standardised, label=TEXT, steps=STEPS, centre=NUMBER, scale=NUMBER),
    term=Record(
        FlatTerm, label=TEXT, steps=STEPS, parts=TEXTS, factors=TEXTS, levels=Many(TEXTS), skipped=Many(INTEGER)
    ),
    smooth=Record(Smooth, label=TEXT, steps=STEPS, low=NUMBER, high=NUMBER, mean=NUMBER, mixing=ARRAY),
)
