"""Small pieces of English, and numbers as people read them."""

import math
import re
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Sequence[object], most: int = 20) -> str:
    """As in "a, b and c", cut short after `most` items."""
    words = [str(item) for item in items[:most]] + [f"{len(items) - most:,} more"] * (len(items) > most)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def lines(numbers: Sequence[int]) -> str:
    return f"line{'' if len(numbers) == 1 else 's'} {listing(numbers)}"


def number(value: float, digits: int = 4) -> str:
    """To about that many significant digits, with an exponent only where it is needed."""
    text = f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e6 else f"{value:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("inf", "∞")


def with_error(value: float, error: float) -> str:
    """As in "-835.6 ± 2.5": the error to two digits, and the value to the same place."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return number(value) + (f" ± {number(error)}" if math.isfinite(value) else "")
    places = 1 - math.floor(math.log10(error))
    if -4 <= places <= 6:
        return " ± ".join(f"{round(part, places):z.{max(places, 0)}f}" for part in (value, error))
    digits = math.floor(math.log10(abs(value) or error)) + places + 1
    return f"{number(round(value, places) + 0.0, min(max(digits, 1), 15))} ± {number(error, 2)}"


def printable(text: str) -> str:
    """With control characters spelt out, so that users' text cannot steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: ascii(found[0])[1:-1], text)
