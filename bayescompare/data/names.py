"""Column names: tidying them, and finding the one that a user means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

from bayescompare.basics.errors import InputError, unknown_name

# What pandas and readr call a column that had no name.
_PLACEHOLDER = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")


def tidy(text: object) -> str:
    """Single spaces, and one way to write each accent."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def tidy_name(heading: object) -> str:
    """Empty for a column that its author did not name."""
    if type(heading) is str and heading.isascii() and heading.isalnum():  # a wide header is read several times
        return heading
    name = tidy(heading)
    return "" if _PLACEHOLDER.fullmatch(name) else name


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spaces, underscores or a leading #."""
    key = "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    return key.removeprefix("#") or key


@lru_cache(maxsize=32)
def default_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{index}" for index in range(count))


def given_names(names: Sequence[str], count: int) -> tuple[str, ...]:
    """The caller's names for `count` columns, checked."""
    given = (names,) if isinstance(names, str) or not isinstance(names, Collection) else tuple(names)
    if len(given) != count or not all(isinstance(name, str) and name.strip() for name in given):
        raise InputError(f"names must hold one name for each of the {count:,} columns of X.")
    require_distinct(given)
    return tuple(map(str, given))


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise _repeated(next(name for name in names if names.count(name) > 1))


def find_columns(wanted: Sequence[str], names: Sequence[str], others: Collection[str] = ()) -> list[int]:
    """Each wanted name's position. A column spelt exactly like one of `others` never stands in for a near name."""
    if not wanted:
        return []
    by_key = defaultdict(list)
    for position, name in enumerate(names):
        if name:
            by_key[name_key(name)].append(position)
    reserved = {*others, *wanted}
    found: dict[int, str] = {}
    for name in wanted:
        alike = by_key[name_key(str(name))]
        exact = [at for at in alike if names[at] in (name, tidy(name))]
        matches = exact or [at for at in alike if names[at] not in reserved]
        if not matches:
            raise unknown_name("column", name, [name for name in names if name])
        if len(matches) > 1:
            raise _repeated(name)
        if matches[0] in found:
            raise InputError(f"Column {names[matches[0]]!r} is asked for twice, as {found[matches[0]]!r} and {name!r}.")
        found[matches[0]] = name
    return list(found)


def rejoined(pieces: Sequence[str], names: Sequence[str]) -> list[str]:
    """A list that was split at commas, with the names that hold commas put together again."""
    if len(pieces) < 2:
        return list(pieces)
    keys = set(map(name_key, names))
    most_pieces = 1 + max((name.count(",") for name in names), default=0)
    joined, start = [], 0
    while start < len(pieces):
        longest = range(min(most_pieces, len(pieces) - start), 1, -1)
        count = next((n for n in longest if name_key(",".join(pieces[start : start + n])) in keys), 1)
        if all(name_key(piece) in keys for piece in pieces[start : start + count]):
            count = 1
        joined.append(",".join(pieces[start : start + count]))
        start += count
    return joined


def _repeated(name: str) -> InputError:
    return InputError(f"More than one column is named {name!r}. Rename all but one.")
