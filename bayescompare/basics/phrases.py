"""Small pieces of English, and numbers as people read them."""

import codecs
import math
import re
import sys
from collections.abc import Sequence

SPELL_OUT = "bayescompare.spell_out"
"""An error handler for text streams, as in `errors=SPELL_OUT`."""
LETTERS = {
    **{"α": "alpha", "β": "beta", "γ": "gamma", "λ": "lambda", "μ": "mu", "ν": "nu", "ρ": "rho", "σ": "sigma"},
    **{"τ": "tau", "Δ": "Delta", "Φ": "Phi"},
}
SIGNS = {
    **{"─": "-", "−": "-", "–": "-", "—": "--", "…": "...", "±": "+/-", "×": "x", "·": "*", "²": "^2", "∞": "inf"},
    **{"≤": "<=", "≥": ">=", "≈": "~", "→": "->", "√": "sqrt "},
}
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
LONE_LETTER = re.compile(r"(?<!\w)(?<!\w-)\w(?!-?\w)")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Sequence[object], most: int = 20) -> str:
    """As in "a, b and c", cut short after `most` items."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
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


def decoded(text: str) -> str:
    """An ASCII locale leaves the names of files as bytes. Read as UTF-8, they are the same in every locale."""
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        return text


def printable(text: str) -> str:
    """With control characters spelt out, so that users' text cannot steer a terminal."""
    return CONTROL.sub(lambda found: _escaped(found[0]), decoded(text))


def legible(text: str) -> str:
    """Printable, and in characters that standard output can encode. For a `__repr__`, and never for a file."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, SPELL_OUT).decode(encoding)


def _escaped(character: str) -> str:
    return ascii(character)[1:-1]


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Our symbols in ASCII. A letter of a longer word is part of someone's name, so it gets an exact escape."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    if character in LETTERS and LONE_LETTER.match(error.object, error.start):
        spelling = LETTERS[character]
    else:
        spelling = SIGNS.get(character, _escaped(character))
    return spelling, error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)
