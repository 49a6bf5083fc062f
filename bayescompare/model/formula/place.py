"""A stretch of a formula's text, and errors that point at it."""

import re
import unicodedata
from dataclasses import dataclass

from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import printable

_SHOWN = 72
"""Characters of a long formula that an error shows, so that a terminal does not wrap them away from the carets."""


@dataclass(frozen=True)
class Place:
    formula: str
    start: int
    end: int

    @property
    def text(self) -> str:
        """As typed, but with single spaces."""
        return " ".join(self.formula[self.start : self.end].split())

    def through(self, last: "Place") -> "Place":
        return Place(self.formula, self.start, last.end)

    def error(self, message: object) -> InputError:
        """The message, then the formula, then carets beneath this place."""
        formula = re.sub(r"\s", " ", self.formula)
        first = max(0, min(self.start - _SHOWN // 3, len(formula) - _SHOWN))
        last = first + _SHOWN
        before = printable(formula[first : self.start])
        marked = printable(formula[self.start : min(self.end, last)])
        after = printable(formula[self.end : last])
        if first > 0:
            before = "..." + before
        if last < len(formula):
            after += "..."
        carets = " " * _width(before) + "^" * max(_width(marked), 1)
        return InputError(f"{message}\n  {before}{marked}{after}\n  {carets}")


def _width(text: str) -> int:
    """In a terminal's cells."""
    spacing = [character for character in text if not unicodedata.combining(character)]
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
