"""The columns that `.` and patterns such as "gene*" stand for."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from bayescompare.model.formula.syntax import Node


def find_others(right: Node, unnamed: Sequence[str]) -> dict[Node, tuple[str, ...]]:
    """The columns of each pattern and each dot, from those that the formula does not name."""
    nodes = right.walk()
    found = {node: _matches(node, unnamed) for node in nodes if node.kind == "string"}
    matched = {name for names in found.values() for name in names}
    rest = tuple(name for name in unnamed if name not in matched)
    return found | {node: rest for node in nodes if node.kind == "dot"}


def without(others: dict[Node, tuple[str, ...]], constant: Collection[str]) -> dict[Node, tuple[str, ...]]:
    """The same without constant columns, checking that each dot and pattern still stands for something."""
    usable = {node: tuple(name for name in names if name not in constant) for node, names in others.items()}
    for node, names in usable.items():
        if not names and others[node]:
            raise node.place.error(f"Every column that {node.place.text} stands for is constant.")
        if not names:
            raise node.place.error("No column is left for the dot, which means those not named elsewhere.")
    return usable


def _matches(pattern: Node, names: Sequence[str]) -> tuple[str, ...]:
    """As with names, letter case is set aside only if nothing matches as typed."""
    wildcards = pattern.value.replace("[", "[[]")
    matches = [name for name in names if fnmatchcase(name, wildcards)]
    if not matches:
        matches = [name for name in names if fnmatchcase(name.casefold(), wildcards.casefold())]
    if not matches:
        raise pattern.place.error(
            f"The pattern {pattern.value!r} matches no column that the formula does not name elsewhere. "
            "In a pattern, * is any text and ? is one character."
        )
    return tuple(matches)
