"""What the user says about a table, where its cells do not."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from bayescompare.basics.errors import InputError, require_flag
from bayescompare.data.names import name_key

type Names = str | Sequence[str]
type Codes = str | float | Sequence[str | float]


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`. A dataset keeps them, so that new rows are read as its own were."""

    exclude: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    as_is: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    sheet: str | None = None
    header: bool = True
    width: int | None = None
    """The number of columns in a training table without a header, which new rows can match only by position."""
    target_position: int | None = None

    @classmethod
    def checked(
        cls,
        exclude: Names | None = (),
        levels: Names | None = (),
        as_is: Names | None = (),
        missing: Codes | None = (),
        decimal: str | None = None,
        sheet: str | int | None = None,
        header: bool = True,
    ) -> "ReadOptions":
        """From what a user passes, where one name or code may stand for a list of them."""
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
        require_flag("header", header)
        return cls(
            as_texts("exclude", exclude),
            as_texts("levels", levels),
            as_texts("as_is", as_is),
            as_texts("missing", missing),
            decimal,
            None if sheet is None else str(sheet),
            bool(header),
        )

    def codes_for(self, column: str) -> set[str]:
        """The stated spellings of a gap in this column. COLUMN:CODE holds for one column alone."""
        codes = set(self.missing)
        for entry in self.missing:
            name, colon, code = entry.rpartition(":")
            if colon and name_key(name) == name_key(column):
                codes.add(code)
        return {code.strip() for code in codes}

    def takes_as_is(self, column: str) -> bool:
        return column in self.as_is


NO_OPTIONS = ReadOptions()
LIST_KEYS = ("features", "exclude", "levels", "as_is", "missing")
READING_KEYS = (*LIST_KEYS, "decimal", "sheet", "header")
"""The keywords of `read_table` that the command line and study files share."""


def flag(option: str, value: str) -> str:
    """An option as it is typed in a shell, for a message that says how to get past a refusal."""
    joint = "=" if value.startswith("-") else " "
    return f"--{option}{joint}{shlex.quote(value)}"


def as_texts(option: str, given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if isinstance(given, dict) or not all(isinstance(item, str | Real) and type(item) is not bool for item in items):
        raise InputError(f"{option} must be text or a number, or a list of those, not {given!r}.")
    return tuple(map(str, items))
