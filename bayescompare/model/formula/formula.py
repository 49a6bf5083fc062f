"""A parsed formula: its target, and the columns that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.data.names import find_columns
from bayescompare.model.formula.arithmetic import CAUSES, FUNCTIONS, on_line
from bayescompare.model.formula.others import find_others
from bayescompare.model.formula.reading import read_terms
from bayescompare.model.formula.syntax import Node, parse
from bayescompare.model.formula.variables import FACTOR_CALLS, only_argument

TRANSFORMS = ("log", "sqrt")


@dataclass(frozen=True)
class Formula:
    """A formula that is sound as far as can be told without a table. Names are as typed, less their backquotes."""

    text: str
    target: str
    transform: str | None
    """None, "log" or "sqrt"."""
    columns: tuple[str, ...]
    """Every column that is named on the right."""
    level_columns: tuple[str, ...]
    """Those of them that are used only after a | or in factor(), and so need not hold numbers."""
    removed_columns: tuple[str, ...]
    """Those of them that no term reads, as in . - id."""
    wants_other_columns: bool
    """Whether it has a dot or a pattern."""
    left: Node = field(compare=False, repr=False)
    right: Node = field(compare=False, repr=False)

    @property
    def target_label(self) -> str:
        """The target on the scale that is fitted, such as "log(y)"."""
        return self.target if self.transform is None else f"{self.transform}({self.target})"

    def transform_target(self, t: Array, lines: Sequence[int] | np.ndarray | None = None) -> Array:
        """The target on the scale that is fitted. `lines` gives each row's line in its file, for the error."""
        if self.transform is None:
            return t
        with np.errstate(all="ignore"):
            transformed = FUNCTIONS[self.transform](t)
        for row in np.flatnonzero(~np.isfinite(transformed))[:1]:
            raise self.left.place.error(
                f"{self.target_label} has no value {on_line(row, lines)}, where {self.target} is {t[row]:g}. "
                + CAUSES[self.transform]
            )
        return transformed

    def find_target(self, names: Sequence[str]) -> str:
        """The target's name among a table's `names`. If it has none, the error points into the formula."""
        return self._find(self.left.walk()[-1], names)

    def find_features(self, names: Sequence[str]) -> tuple[str, ...]:
        """Those of a table's `names`, with its target among them, that the right side reads, in the table's order."""
        target = self.find_target(names)
        spelling = self.spelling(names)
        for node in _names(self.right):
            if spelling[node.value] == target:
                raise _target_on_right(node)
        used = set(spelling.values())
        unnamed = [name for name in names if name and name != target and name not in used]
        used.update(*find_others(self.right, unnamed).values())
        return tuple(name for name in names if name in used)

    def spelling(self, names: Sequence[str]) -> dict[str, str]:
        """For each of `columns`, its name among a table's `names`."""
        exact = set(names)
        return {
            node.value: node.value if node.value in exact else self._find(node, names) for node in _names(self.right)
        }

    def _find(self, node: Node, names: Sequence[str]) -> str:
        try:
            return names[find_columns([node.value], names)[0]]
        except InputError as error:
            raise node.place.error(error) from None


def parse_formula(text: str) -> Formula:
    """Read a formula in R's notation, or raise an `InputError` that points at the fault.

    >>> formula = parse_formula("log(y) ~ x + (1 | g)")
    >>> formula.target_label, formula.columns, formula.level_columns
    ('log(y)', ('x', 'g'), ('g',))
    """
    if not isinstance(text, str):
        raise InputError(f"A formula is text such as 'y ~ x + (1 | g)', not {text!r}.")
    return _parse_formula(text)


@lru_cache(maxsize=128)
def _parse_formula(text: str) -> Formula:
    left, right = parse(text)
    target, transform = _read_target(left)
    columns = tuple(dict.fromkeys(node.value for node in _names(right)))
    # Until there is a table, each dot and pattern stands for one column of its own.
    others = {node: [f"`{node.place.text}`"] for node in right.walk() if node.kind in ("dot", "string")}
    read = read_terms(right, {name: name for name in columns}, others).columns
    for node in _names(right):
        if node.value == target:
            raise _target_on_right(node)
    numeric = _maybe_numeric(right)
    level_columns = tuple(name for name in columns if name in read and name not in numeric)
    removed = tuple(name for name in columns if name not in read)
    return Formula(text, target, transform, columns, level_columns, removed, bool(others), left, right)


def _read_target(left: Node) -> tuple[str, str | None]:
    if left.kind == "name":
        return left.value, None
    if left.kind == "call" and left.value in TRANSFORMS and only_argument(left).kind == "name":
        return left.children[0].value, left.value
    raise left.place.error(
        "The target must be one column, as y, log(y) or sqrt(y). Put its name in backquotes if it has signs or spaces."
    )


def _names(tree: Node) -> list[Node]:
    return [node for node in tree.walk() if node.kind == "name"]


def _maybe_numeric(node: Node) -> set[str]:
    """The names that appear outside factor() and outside what follows a |."""
    if node.kind == "name":
        return {node.value}
    if node.kind == "call" and node.value in FACTOR_CALLS:
        return set()
    children = node.children[:1] if node.kind == "bar" else node.children
    return {name for child in children for name in _maybe_numeric(child)}


def _target_on_right(node: Node) -> InputError:
    return node.place.error(f"{node.value!r} is the target, so it cannot be on the right too.")
