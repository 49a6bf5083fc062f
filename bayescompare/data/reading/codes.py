"""Numbers such as -999 that stand for a gap."""

import re

import numpy as np

from bayescompare.basics.arrays import Array, Mask
from bayescompare.basics.phrases import counted
from bayescompare.data.options import flag
from bayescompare.data.reading.sheet import Column, Sheet, cell_text

_NINES = re.compile(r"-?(9+\.9+|99+[6-9]|99|888+|777+)|-(9|98|88|77|999\.25)")
_FEWEST_OTHERS = 5
_LEAST_GAP = 20
"""For a short code, which is often a true value: 99 beside the years 92 and 95."""


def refuse_codes(sheet: Sheet, column: Column, values: Array, rows: Mask) -> None:
    """A code is the least or the greatest value, and stands apart from the rest."""
    used = values if rows.all() else values[rows]
    for code in (np.fmin.reduce(used), np.fmax.reduce(used)):
        if _could_be_a_code(code) and _stands_apart(code, used):
            cells, text = (values == code) & rows, cell_text(code)
            # A positive code may well be a true value in another column.
            spelling = text if code < 0 else f"{column.name}:{text}"
            raise sheet.cell_error(
                column,
                int(cells.argmax()),
                f"stands apart from the rest of its column, in {counted(int(cells.sum()), 'row')}, like a code for "
                f"a missing value. If it is one, add {flag('missing', spelling)}; "
                f"if it is a true value, add {flag('as-is', column.name)}.",
            )


def _is_nines(value: float) -> bool:
    return abs(value) >= 9 and _NINES.fullmatch(f"{value:.15g}") is not None and value not in (9.9, 9.99)


def _could_be_a_code(value: float) -> bool:
    return _is_nines(value) or (value <= -9 and float(value).is_integer())


def _stands_apart(code: float, values: Array) -> bool:
    different, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    repeats = counts[different == code][0]
    # One code must not hide another, as 998 would hide 999.
    is_other = different != code
    for position in {*range(min(4, len(different))), *range(max(len(different) - 4, 0), len(different))}:
        is_other[position] &= not _is_nines(different[position])
    others = different[is_other]
    if len(others) < 2 or counts[is_other].sum() < _FEWEST_OTHERS or others[0] < code < others[-1]:
        return False
    distances = np.sort(np.abs(others - code))
    gap, spread = distances[0], np.ptp(others)
    is_lone_negative = code < 0 <= others[0]
    if _is_nines(code):
        if abs(code) >= 100 or code == -99:
            return bool(gap > spread or is_lone_negative)
        is_far = gap > max(spread, _LEAST_GAP)
        return bool((is_far and (repeats > 1 or gap > 3 * spread)) or (repeats > 1 and is_lone_negative))
    if repeats < 2 or len(others) < _FEWEST_OTHERS:
        return False
    nearby_spread = distances[_FEWEST_OTHERS - 1] - gap
    return bool(gap > 2 * spread or (is_lone_negative and gap > 3 * nearby_spread))
