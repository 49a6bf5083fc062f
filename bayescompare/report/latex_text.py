"""Text as LaTeX that needs no package. pylatexenc knows the symbols; the rules here choose when to use it."""

import re
import unicodedata
from functools import cache

from bayescompare.basics.phrases import printable

OWN_COMMANDS = {
    **{special: f"{{{special}}}" for special in "[]*-"},  # after \\ these are options, and -- is a dash
    "|": r"\ensuremath{|}",
    "`": r"\textasciigrave",
    '"': r"\texttt{\char34}",
    "\n": " ",
    "\N{EM SPACE}": r"\quad",
    "\N{NARROW NO-BREAK SPACE}": r"\,",
    # From the mathematical fonts, to match their neighbours in s⁻¹ or μg.
    **{raised: rf"\ensuremath{{^{digit}}}" for digit, raised in enumerate("¹²³", 1)},
    "\N{MICRO SIGN}": r"\ensuremath{\mu}",
    "×": r"\ensuremath{\times}",
    "·": r"\ensuremath{\cdot}",
    **{symbol: symbol for symbol in "⊏⊐⟿"},  # LaTeX defines their commands only to raise an error
}
ALWAYS_DEFINED = re.compile("[\x00-\x7fΆ-Ώ\u0391-ώ\u2000-\u200a′″⁰-ₜ±∞−√≈≤≥]")
"""Characters whose commands are all in LaTeX itself: ASCII, Greek, spaces, scripts and the reports' symbols."""
NEEDS_T1 = "«»‹›‚„ÐÞðþĄąĐđĘęĮįŊŋŲų"
"""LaTeX's default font encoding lacks these."""
ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar", "\u0307": r"\dot"}
"""Statisticians' marks, as in R̂ and x̄, which Unicode writes after the letter and LaTeX before it."""
CHARACTER = re.compile(f"(.)([{''.join(ACCENTS)}]?)", re.DOTALL)


def latex_text(text: str) -> str:
    """LaTeX that prints this text as it is written. Scripts such as Cyrillic are left to the document's fonts."""
    composed = unicodedata.normalize("NFC", printable(text))
    return "".join(_accented(character, accent) for character, accent in CHARACTER.findall(composed))


def _accented(character: str, accent: str) -> str:
    if accent and re.match("[A-Za-z\u0391-ω]", character):
        return rf"\ensuremath{{{ACCENTS[accent]}{{{_character(character)}}}}}"
    return _character(character) + accent


@cache
def _character(character: str) -> str:
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    command = OWN_COMMANDS.get(character) or get_builtin_uni2latex_dict().get(ord(character))
    if command is None:
        return character
    if character in NEEDS_T1:
        return rf"{{\fontencoding{{T1}}\selectfont{command}}}"
    if character in OWN_COMMANDS or ALWAYS_DEFINED.match(character):
        return f"{{{command}}}" if re.match(r"\\[a-z]", command) else command
    if command.startswith(r"\ensuremath"):
        # The symbol may belong to a package that is not loaded, and XeLaTeX can print the character itself.
        for macro in re.findall(r"\\[a-zA-Z]+", command)[1:]:
            command = rf"\ifdefined{macro}{command}\else {character}\fi"
        return f"{{{command}}}"
    return character  # LaTeX reads é, ° and € itself
