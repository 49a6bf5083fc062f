"""Which columns become features, and what their gaps may cost."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.basics.phrases import listing
from bayescompare.data.options import flag
from bayescompare.data.reading.classify import holds_dates, refuse_quantities
from bayescompare.data.reading.identifiers import is_identifier
from bayescompare.data.reading.levels import Levels, read_levels, usual_spellings
from bayescompare.data.reading.rows import Rows
from bayescompare.data.reading.sheet import Column

MOST_GAPS = 1 / 10
"""The share of the rows that a column may cost, unless the user named it."""
MOST_DROPPED = 1 / 3
"""The share of the rows that such columns may cost together."""
_MOST_DIFFERENT = 0.9
"""Labels that differ in a greater share of the rows identify them, even if a few rows were entered twice."""
_CODE = re.compile(r"-?\d+(\.\d+)?")


class Role(Enum):
    FOUND = auto()
    """Not named by the user, and so used only if it is harmless."""
    LISTED = auto()
    """Named as a feature."""
    TERM = auto()
    """Named in a formula, where empty cells drop their rows as in R, and a level may have one row."""


@dataclass(eq=False)
class Features:
    """Adds columns to `rows`, and keeps account of what the user should be told."""

    rows: Rows
    _identifiers: list[str] = field(default_factory=list)
    _gap_levels: list[str] = field(default_factory=list)
    _variants: list[str] = field(default_factory=list)

    def add(self, column: Column, role: Role) -> str | None:
        """Gives the reason if the column cannot be a feature."""
        rows, name = self.rows, column.name
        if not name:
            return "identifier: an unnamed first column" if column is rows.sheet.columns[0] else "no name"
        if column.declared == "nested":
            return "lists or other objects"
        if name in rows.options.levels:
            return self._add_levels(column, role, may_differ=True)
        if role is Role.FOUND and name in rows.sheet.index_names:
            return "identifier: the index of a pandas frame"
        if column.declared == "dates" and (role is Role.FOUND or column.numbers is None):
            return "dates or times"
        if column.declared == "categories":
            return self._add_levels(column, role)
        parsed = rows.parsed(column)
        if (parsed.words & rows.observed).any():
            if holds_dates(column, parsed, rows.observed):
                return "dates or times"
            if not is_identifier(name, None):
                refuse_quantities(rows.sheet, column, parsed, rows.observed)
            return self._add_levels(column, role)
        return self._add_numbers(column, role, parsed.values)

    def _add_numbers(self, column: Column, role: Role, values: Array) -> str | None:
        rows, name = self.rows, column.name
        gaps = np.isnan(values)
        filled = rows.observed & ~gaps
        count, total = np.count_nonzero(filled), np.count_nonzero(rows.observed)
        if not count:
            return "empty"
        if role is Role.FOUND:
            present = values if count == len(values) else values[filled]
            if not rows.options.takes_as_is(name) and is_identifier(name, present):
                if len(np.unique(present)) == len(present) or self._add_levels(column, role):
                    return "identifier, by its name"
                self._identifiers.append(name)
                return None
            # A constant says nothing, so its gaps should not cost any rows.
            if count < total and present.min() == present.max() and not rows.parsed(column).error:
                return "constant where it is not empty"
            if count < total and _costs_too_much(gaps, rows.parsed(column).stated, rows.observed):
                return f"missing in {total - count:,} of {total:,} rows"
        rows.features[name] = rows.numbers(column)
        if count < total:
            rows.cost(name, gaps)
        return None

    def _add_levels(self, column: Column, role: Role, may_differ: bool = False) -> str | None:
        rows, name = self.rows, column.name
        levels = read_levels(column, rows.options)
        gaps = levels.gaps & rows.observed
        counts = levels.counts(rows.observed & ~gaps)
        filled, total = sum(counts.values()), np.count_nonzero(rows.observed)
        if filled == 0:
            return "empty"
        if not may_differ and role is not Role.TERM and total > 2:
            if len(counts) == filled:
                return "identifier: text that differs in every row"
            if role is Role.FOUND and len(counts) > _MOST_DIFFERENT * filled:
                return "identifier: text that differs in nearly every row"
        if role is Role.FOUND and 0 < total - filled <= MOST_GAPS * total and len(counts) == 1:
            return "constant where it is not empty"
        rows.features[name] = self.merged(name, levels, counts)
        rows.cost(name, self.dropping(name, levels, role))
        return None

    def dropping(self, name: str, levels: Levels, role: Role) -> Mask:
        """The gaps that cost their rows. The others are kept as levels, since NA may be meant as a label."""
        observed = self.rows.observed
        gaps = levels.gaps & observed
        if np.count_nonzero(gaps) <= MOST_GAPS * np.count_nonzero(observed):
            return gaps
        if role is Role.TERM and all(map(_CODE.fullmatch, levels.counts(observed & ~gaps))):
            return gaps
        by_role = {Role.LISTED: levels.stated, Role.TERM: levels.stated | levels.empty}
        dropping = by_role.get(role, np.zeros_like(gaps))
        kept = [f"{name}[{label}] ({count:,})" for label, count in levels.counts(gaps & ~dropping).items()]
        self._gap_levels += [level for level in kept if level not in self._gap_levels]
        return dropping

    def merged(self, name: str, levels: Levels, counts: dict[str, int]) -> Levels:
        """With one spelling for each level."""
        if self.rows.options.takes_as_is(name) or not (spellings := usual_spellings(counts)):
            return levels
        pairs = listing([f"{variant!r} as {usual!r}" for variant, usual in spellings.items()], 5)
        note = f"In {name}, read {pairs}. To keep them apart, add {flag('as-is', name)}."
        if note not in self._variants:
            self._variants.append(note)
        return levels.respelt(spellings)

    def notes(self) -> list[str]:
        notes = list(self._variants)
        if self._identifiers:
            notes.append(f"Read as levels, being identifiers that repeat: {listing(self._identifiers)}.")
        if self._gap_levels:
            notes.append(f"Gaps in over a tenth of the rows are kept as a level: {listing(self._gap_levels)}.")
        return notes


def _costs_too_much(gaps: Mask, stated: Mask | None, observed: Mask) -> bool:
    """A user who states a code expects its rows to go, so those gaps have only the wider limit."""
    unstated = gaps if stated is None else gaps & ~stated
    return bool(unstated[observed].mean() > MOST_GAPS or gaps[observed].mean() > MOST_DROPPED)
