"""What a column holds: numbers, levels of text, or nothing that a model can use."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayescompare.arrays import Array, Indices, Mask
from bayescompare.data import limits
from bayescompare.data.cells import Cells, distinct, matches, select, to_numpy, trim
from bayescompare.data.names import tidy
from bayescompare.data.numerals import NUMBER, plain_numbers, written_numbers
from bayescompare.data.sheet import Column, Sheet, cell_text
from bayescompare.errors import InputError

# "None", "Na" and "-" are real levels of text, but among numbers they can only be gaps.
_MISSING_LEVELS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
_MISSING_NUMBER = r"(?i:|na|n/a|#n/a|<na>|-?nan|nat|null|none|[-–—.?])"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?\d*)?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})",
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
        rf"(?:\d\d?\.?[- /]?)?{_MONTH}[- /,]*(?:\d\d|\d{{4}})",
        rf"{_MONTH} \d\d?,? \d{{4}}",
    ]
)
_DATE = rf"(?:{_DAY})(?:[T ,]+{_TIME})?|{_TIME}"

# 12 kg, 5%, $3.50, <0.01, (4.2) and 7- are quantities, which would lose their order as levels. 1st and 2b are not.
_UNIT = r"[\pL°][\pL\pN°/^]{0,7}"
_QUANTITY = "|".join(
    [
        rf"[-−(<>≤≥~\p{{Sc}}\s]*(?:{NUMBER}|\d[\d,.]*,\d{{3}}(?:\.\d+)?)[-)%*\p{{Sc}}\s\pZ]*",
        rf"(?:{NUMBER})[\s\pZ]{_UNIT}",
        rf"-?\d*[.,]\d+{_UNIT}",
        r"[０-９．－]+",
    ]
)


@dataclass(frozen=True, eq=False)
class Levels:
    """A text column: each row's index into `labels`, or -1 where it is missing."""

    labels: list[str]
    codes: Indices

    def text(self, rows: slice | Mask) -> NDArray[np.str_]:
        longest = max(map(len, self.labels), default=0)
        if longest * len(self.codes) > limits.MAX_CELLS:
            raise InputError(f"A text feature has a level {longest:,} characters long. Shorten it or leave it out.")
        return np.array(self.labels or [""])[self.codes[rows]]


@dataclass(frozen=True)
class Unusable:
    reason: str


def classify(sheet: Sheet, column: Column, mark: str | None) -> Array | Levels | Unusable:
    """Numbers have NaN where one is missing. A column that is mostly numbers must be all numbers."""
    if column.declared == "categories":
        return as_levels(column)
    numbers = _numbers(sheet, column, mark)
    if not isinstance(numbers, _Words):
        return numbers
    if _mostly(numbers.cells, _DATE):
        return Unusable("dates or times")
    if _mostly(numbers.cells, _QUANTITY):
        raise sheet.cell_error(
            column, numbers.first_row, "is not a number. Correct or empty the cell, or leave the column out."
        )
    return as_levels(column)


def as_numbers(sheet: Sheet, column: Column, mark: str | None) -> Array:
    """For a column that has to be numeric: the target, or a feature that was numeric in training."""
    numbers = _numbers(sheet, column, mark)
    if isinstance(numbers, _Words):
        raise sheet.cell_error(column, numbers.first_row, "is not a number, and this column must hold numbers.")
    if isinstance(numbers, Unusable):
        raise InputError(f"Column {column.name!r} must hold numbers, not {numbers.reason}.")
    return numbers


def as_levels(column: Column) -> Levels:
    if column.declared in ("dates", "nested"):
        raise InputError(f"Column {column.name!r} must hold text, not {column.declared} values.")
    if isinstance(column.values, np.ndarray):
        values, codes = np.unique(column.values, return_inverse=True)
        spellings = [cell_text(value) for value in values]
    else:
        encoded = column.values.combine_chunks().dictionary_encode()
        spellings = [tidy(text) for text in encoded.dictionary.to_pylist()]
        codes = to_numpy(encoded.indices)
    index: dict[str, int] = {}
    merged = [-1 if text in _MISSING_LEVELS else index.setdefault(text, len(index)) for text in spellings]
    return Levels(list(index), np.array(merged, dtype=np.intp)[codes])


@dataclass(frozen=True, eq=False)
class _Words:
    """The filled cells of a column in which some are not numbers, and the first row that is not."""

    cells: Cells
    first_row: int


def _numbers(sheet: Sheet, column: Column, mark: str | None) -> Array | _Words | Unusable:
    if column.declared in ("dates", "nested"):
        return Unusable("dates or times" if column.declared == "dates" else "lists or other objects")
    if isinstance(column.values, np.ndarray):
        return column.values
    if (values := plain_numbers(column.values, mark)) is not None:
        return values
    trimmed = trim(column.values)
    present = ~matches(trimmed, _MISSING_NUMBER)
    cells = select(trimmed, present)
    if (values := plain_numbers(cells, mark)) is None:
        if (is_number := matches(cells, NUMBER)).all():
            values = written_numbers(sheet, column, present, mark)
        elif matches(cells, "(?i:true|false)").all():
            values = matches(cells, "(?i:true)").astype(np.float64)
        else:
            return _Words(cells, int(np.flatnonzero(present)[is_number.argmin()]))
    numbers = np.full(len(present), np.nan)
    numbers[present] = values
    return numbers


def _mostly(cells: Cells, pattern: str) -> bool:
    """Counting different values too catches measurements among many cells that say "not detected"."""
    return bool(matches(cells, pattern).mean() >= 0.5 or matches(distinct(cells), pattern).mean() > 0.5)
