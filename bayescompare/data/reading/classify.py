"""What a column holds: numbers, dates, quantities with units, or other text."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from bayescompare.basics.arrays import Array, Mask
from bayescompare.basics.errors import InputError
from bayescompare.data.options import flag
from bayescompare.data.reading.cells import Cells, distinct, matches, select, to_numpy, trim
from bayescompare.data.reading.numerals import NUMBER, DecimalMark, plain_numbers, written_numbers
from bayescompare.data.reading.sheet import Column, Sheet

# "None", "Na" and "-" are real levels of text, but among numbers they can only be gaps.
GAP_AMONG_NUMBERS = r"(?i:|na|n/a|#n/a|<na>|-?nan|nat|null|none|[-–—.?])"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?\d*)?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})",
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
        rf"(?:\d\d?\.?[- /]?)?{_MONTH}[- /,]*(?:\d\d|\d{{4}})",
        rf"{_MONTH} \d\d?,? \d{{4}}",
        rf"(?:1[89]|20)\d\d[- ](?:{_MONTH}|[QWM]\d\d?)",
    ]
)
_DATE = rf"(?:{_DAY})(?:[T ,]+{_TIME})?|{_TIME}"

# 12 kg, 5%, $3.50, <0.01, (4.2) and 7- are quantities, which would lose their order as levels. 1st and 2b are not.
_QUANTITY = "|".join(
    [
        rf"[-−(<>≤≥~\p{{Sc}}\s]*(?:{NUMBER}|\d[\d,.]*,\d{{3}}(?:\.\d+)?)[-)%*\p{{Sc}}\s\pZ]*",
        r"[０-９．－]+",
    ]
)
_WITH_UNIT = rf"(?:(?:{NUMBER})[\s\pZ]|-?\d*[.,]\d+)[\pL°][\pL\pN°/^]{{0,7}}"
_MOST_CLASSES = 10
_ROWS_IN_A_CLASS = 4


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column read as numbers as far as it goes, before it is known which of its rows count."""

    values: Array
    """NaN for a gap, and for a word."""
    words: Mask
    """The cells that are neither numbers nor gaps."""
    error: InputError | None = None
    """Why the cells that look like numbers have no values."""
    stated: Mask | None = None
    """The gaps that hold one of the user's codes."""


def parse(sheet: Sheet, column: Column, mark: DecimalMark, codes: set[str]) -> Parsed:
    """`codes` are the user's own spellings of a gap."""
    parsed = _parse_cells(sheet, column, mark, codes)
    if not codes:
        return parsed
    stated = np.isin(parsed.values, code_values(codes))
    if not isinstance(column.values, np.ndarray) and np.isnan(parsed.values).any():
        stated |= matches(trim(column.values), _any_of(codes))
    return replace(parsed, values=np.where(stated, np.nan, parsed.values), stated=stated)


def _any_of(codes: set[str]) -> str:
    return "|".join(map(re.escape, codes))


def code_values(codes: set[str]) -> list[float]:
    """So that -999 finds -999.0, and -99.9 finds its single-precision form."""
    values = []
    for code in codes:
        with suppress(ValueError), np.errstate(over="ignore"):
            value = float(code.replace(",", "."))
            values += [value] if value.is_integer() else [value, float(np.float32(value))]
    return values


def _parse_cells(sheet: Sheet, column: Column, mark: DecimalMark, codes: set[str]) -> Parsed:
    words = np.zeros(len(sheet.lines), dtype=bool)
    if column.numbers is not None:
        return Parsed(column.numbers, words)
    if isinstance(column.values, np.ndarray):
        return Parsed(column.values, words)
    if (plain := plain_numbers(column.values, mark.mark)) is not None:
        return Parsed(plain, words)
    trimmed = trim(column.values)
    present = ~matches(trimmed, f"{GAP_AMONG_NUMBERS}|{_any_of(codes)}")
    cells, values = select(trimmed, present), np.full(len(present), np.nan)
    if (plain := plain_numbers(cells, mark.mark)) is not None:
        values[present] = plain
        return Parsed(values, words)
    is_number = matches(cells, NUMBER)
    if not is_number.any():
        words[present] = ~matches(cells, "(?i:true|false)")
        values[present & ~words] = matches(select(trimmed, present & ~words), "(?i:true)")
        return Parsed(values, words)
    words[present] = ~is_number
    try:
        values[present & ~words] = written_numbers(sheet, column, present & ~words, mark)
    except InputError as error:
        values[present & ~words] = 0.0  # filled, though with no value to be used
        return Parsed(values, words, error)
    return Parsed(values, words)


def as_numbers(sheet: Sheet, column: Column, parsed: Parsed, rows: Mask) -> Array:
    """For a column that has to be numeric in these rows. The values are finite there, or NaN for a gap."""
    if column.declared in ("dates", "nested") and column.numbers is None:
        held = "dates or times" if column.declared == "dates" else "lists or other objects"
        raise InputError(f"Column {column.name!r} must hold numbers, not {held}.")
    if (words := parsed.words & rows).any():
        row = int(words.argmax())
        advice = f"Correct the cell, or if it marks a gap, add {_as_missing(column, row)}."
        raise sheet.cell_error(column, row, f"is not a number, and this column must hold numbers. {advice}")
    if parsed.error:
        raise parsed.error
    if (infinite := np.isinf(parsed.values) & rows).any():
        raise sheet.cell_error(
            column, int(infinite.argmax()), "is infinite. Correct the cell, or add --missing=inf,-inf."
        )
    return parsed.values


def holds_dates(column: Column, parsed: Parsed, rows: Mask) -> bool:
    """For a column of text."""
    return _mostly(_filled(column, parsed, rows), _DATE)


def refuse_quantities(sheet: Sheet, column: Column, parsed: Parsed, rows: Mask) -> None:
    """A column of text that is mostly numbers must be all numbers, unless it holds a few classes."""
    cells = _filled(column, parsed, rows)
    pattern = f"{_QUANTITY}|{_WITH_UNIT}" if _units_recur(cells) else _QUANTITY
    if _mostly(cells, pattern) and not _are_classes(cells):
        row = int((parsed.words & rows).argmax())
        raise sheet.cell_error(
            column,
            row,
            f"is not a number. Correct the cell, or add {_as_missing(column, row)} if it marks a gap, "
            f"{flag('levels', column.name)} if the column holds levels, or {flag('exclude', column.name)}.",
        )


def _as_missing(column: Column, row: int) -> str:
    cell = column.values[row].as_py().strip()[:40]
    return flag("missing", f'"{cell}"' if "," in cell else cell)


def _filled(column: Column, parsed: Parsed, rows: Mask) -> Cells:
    return trim(select(column.values, rows & (parsed.words | ~np.isnan(parsed.values))))


def _are_classes(cells: Cells) -> bool:
    """As 1, 2 and 3+ are, or <38 and >38. A slip would not recur, and a word for a gap has no digit."""
    counted = cells.value_counts()
    if len(counted) > _MOST_CLASSES or len(cells) < _ROWS_IN_A_CLASS * len(counted):
        return False
    labels, counts = pa.chunked_array([counted.field("values")]), to_numpy(counted.field("counts"))
    words = ~matches(labels, NUMBER)
    return bool((matches(labels, r".*\d.*") & (counts > 2))[words].all())


def _units_recur(cells: Cells) -> bool:
    """In "1. North" and "2. South" each number has a word of its own, so they are numbered levels."""
    different = distinct(cells)
    with_unit = select(different, matches(different, _WITH_UNIT))[:1000].to_pylist()
    units = {re.sub(r"^[-+−\d.,\s]+", "", cell) for cell in with_unit}
    return len(units) == 1 or 2 * len(units) <= len(with_unit)


def _mostly(cells: Cells, pattern: str) -> bool:
    """Counting different values too catches measurements among many cells that say "not detected"."""
    return bool(matches(cells, pattern).mean() >= 0.5 or matches(distinct(cells), pattern).mean() > 0.5)
