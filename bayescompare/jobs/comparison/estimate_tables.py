"""A comparison's coefficients and effects as tables, each with its median and 90% interval by every method."""

import numpy as np

from bayescompare.basics.arrays import Indices
from bayescompare.basics.tables import Table
from bayescompare.jobs.comparison.record import ComparisonRecord
from bayescompare.posterior.records import Interval
from bayescompare.scores.terms import NO_COLUMN, Terms
from bayescompare.scores.verdict.words import rounded, span

MOST_WEIGHTS_SHOWN, MOST_LEVELS_SHOWN = 12, 10


def weights_table(comparison: ComparisonRecord, most: int | None = MOST_WEIGHTS_SHOWN) -> Table:
    """The coefficients, or with a basis other than the linear one the weights. With `most=None` it holds every row."""
    design = comparison.problem.design
    title = "Coefficients in the data's units" if design.is_linear else "Weights of the basis functions"
    notes = []
    if any(block.kind == "smooth" for block in design.blocks):
        notes.append("A smooth's coefficient is the slope of its straight part alone.")
    return _table(comparison, title, ("coefficient", "weight"), most, notes)


def levels_table(comparison: ComparisonRecord, most: int | None = MOST_LEVELS_SHOWN) -> Table:
    """The effects of a formula's levels. It has no rows if there are none, and with `most=None` every row."""
    return _table(comparison, "Effects of the levels", ("level",), most, [])


def _table(
    comparison: ComparisonRecord, title: str, kinds: tuple[str, ...], most: int | None, notes: list[str]
) -> Table:
    leader, columns = Terms(comparison.choose()), [Terms(fit) for fit in comparison.fits.values()]
    terms = np.flatnonzero(np.isin(leader.kinds, kinds))
    if most is not None and len(terms) > most:
        notes.append(
            f"{most} of {len(terms):,}: those furthest from zero for their intervals, by {leader.fit.method}. "
            "`bayescompare report --tables csv` exports them all."
        )
        terms = _clearest(leader, terms, most)
    rows = []
    for term in terms:
        length = leader.central[2, term] - leader.central[0, term]
        rows.append(
            (leader.names[term], *(_cell(Interval(*each.central[:, term].tolist()), length) for each in columns))
        )
    formula = comparison.model.parsed_formula
    if formula and formula.transform:
        title += f", on the scale of {formula.target_label}"
    return Table(f"{title} (median and 90% interval)", ("", *comparison.fits), tuple(rows), tuple(notes))


def _clearest(leader: Terms, terms: Indices, most: int) -> Indices:
    """The flat coefficients have first place, and the model's order is kept."""
    low, median, high = leader.central[:, terms]
    clarity = np.abs(median) / np.maximum(high - low, 1e-300)
    return np.sort(terms[np.lexsort((-clarity, leader.columns[terms] != NO_COLUMN))[:most]])


def _cell(interval: Interval, usual_length: float) -> str:
    """A row's cells share one decimal place, unless an interval would vanish in it."""
    length = interval.q95 - interval.q05
    if length == 0:
        return rounded(interval.median, 0.0)
    if usual_length / 5 < length < 5 * usual_length:
        length = usual_length
    return f"{rounded(interval.median, length)} ({span(interval, length)})"
