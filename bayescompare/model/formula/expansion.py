"""R's algebra of terms: + and - add and remove, : multiplies, and * / ^ are shorthand for those."""

from collections.abc import Callable, Mapping, Sequence

from bayescompare.basics.errors import InputError
from bayescompare.model.formula.limits import MOST_PAIRS, MOST_TERMS
from bayescompare.model.formula.place import Place
from bayescompare.model.formula.syntax import Node
from bayescompare.model.formula.terms import Interaction
from bayescompare.model.formula.variables import GROUP_CALLS, Variable, column_variable, read_variable

type TermSet = dict[frozenset[int], Place]
"""Terms in order. Each is a set of variables, by their numbers, with the place that made it."""


class Expansion:
    """Expands one sum of terms. Those that make groups, such as s(x), are set aside in `group_nodes`."""

    def __init__(self, spelling: Mapping[str, str], dot: Callable[[Node], Sequence[str]]) -> None:
        self.intercept = True
        self.group_nodes: list[Node] = []
        self.main_effects: set[Variable] = set()
        """The variables that were added or removed on their own."""
        self._spelling = spelling
        self._dot = dot
        self._numbers: dict[Variable, int] = {}
        self._extras = 0  # how many of 0, 1 and groups have been met

    def expand(self, node: Node, adding: bool = True) -> TermSet:
        """The flat terms of `node`. 0, 1 and groups have none, and take effect according to `adding`."""
        node = node.unbracketed()
        if node.kind == "signed":
            is_plus = node.operators == ("+",)
            terms = self.expand(node.children[0], adding == is_plus)
            return terms if is_plus else {}
        if node.kind == "number" and float(node.value) in (0, 1):
            self.intercept = adding == (float(node.value) == 1)
            self._extras += 1
            return {}
        if node.kind == "bar" or (node.kind == "call" and node.value in GROUP_CALLS):
            if not adding:
                raise node.place.error("A group cannot be subtracted. Leave it out of the formula.")
            self.group_nodes.append(node)
            self._extras += 1
            return {}
        terms = self._sum(node, adding) if node.kind == "sum" else self._product(node)
        variables = list(self._numbers)
        self.main_effects.update(variables[min(term)] for term in terms if len(term) == 1)
        return terms

    def single(self, variable: Variable, place: Place) -> TermSet:
        return {frozenset([self._numbers.setdefault(variable, len(self._numbers))]): place}

    def interactions(self, terms: TermSet) -> tuple[Interaction, ...]:
        variables = list(self._numbers)
        return tuple(
            Interaction(tuple(variables[number] for number in sorted(term)), terms[term])
            for term in sorted(terms, key=len)
        )

    def _sum(self, node: Node, adding: bool) -> TermSet:
        terms: TermSet = {}
        written: set[frozenset[int]] = set()
        for operator, child in zip(("+", *node.operators), node.children, strict=True):
            if operator == "-":
                removed = self.expand(child, not adding)
                terms = {term: place for term, place in terms.items() if term not in removed}
                written -= removed.keys()
                continue
            added = self.expand(child, adding)
            if len(added) == 1 and child.kind in ("name", "call", "colon"):
                if added.keys() <= written:  # R merges x + x, but the second is usually a slip for another column
                    raise child.place.error(f"The term {child.place.text} is given twice.")
                written.update(added)
            terms = _joined(child.place, terms, added)
        return terms

    def _crossed_sum(self, node: Node) -> TermSet:
        extras = self._extras
        terms = self._sum(node, adding=True)
        if not terms or self._extras > extras:
            raise node.place.error("Brackets that are crossed need flat terms only. Put 0, 1 and groups outside them.")
        return terms

    def _product(self, node: Node) -> TermSet:
        node = node.unbracketed()
        match node.kind:
            case "sum":
                return self._crossed_sum(node)
            case "dot":
                names = self._dot(node)
                singles = [self.single(column_variable(name, node.place), node.place) for name in names]
                return _joined(node.place, *singles)
            case "power":
                return self._power(node)
            case "product" | "colon":
                terms = self._product(node.children[0])
                for operator, child in zip(node.operators, node.children[1:], strict=True):
                    terms = _combine(terms, operator, self._product(child), node.place)
                return terms
            case "bar":
                raise node.place.error("A term with | must be a term of its own, added with +.")
        return self.single(read_variable(node, self._spelling), node.place)

    def _power(self, node: Node) -> TermSet:
        base, exponent = (child.unbracketed() for child in node.children)
        if base.kind in ("name", "call"):
            raise node.place.error(f"In a formula ^ crosses terms. For a power, write I({node.place.text}).")
        if exponent.kind != "number" or not float(exponent.value).is_integer() or float(exponent.value) < 1:
            raise exponent.place.error("Outside I(), ^ needs a whole number of at least 1, as in (a + b + c)^2.")
        terms = crossed = self._product(base)
        for _ in range(min(int(float(exponent.value)), len(terms)) - 1):
            previous, crossed = crossed, _cross(terms, crossed, node.place)
            if list(previous) == list(crossed):
                break
        return {term: terms.get(term, place) for term, place in crossed.items()}


def _combine(left: TermSet, operator: str, right: TermSet, place: Place) -> TermSet:
    if operator == ":":
        return _cross(left, right, place)
    if operator == "*":
        return _joined(place, left, right, _cross(left, right, place))
    everything_left: TermSet = {frozenset().union(*left): place}
    return _joined(place, left, _cross(everything_left, right, place))


def _cross(left: TermSet, right: TermSet, place: Place) -> TermSet:
    if len(left) * len(right) > MOST_PAIRS:
        raise _too_many(place, f"crosses more than {MOST_PAIRS:,} pairs of terms")
    return _joined(place, {first | second: place for first in left for second in right})


def _joined(place: Place, *parts: TermSet) -> TermSet:
    terms: TermSet = {}
    for part in parts:
        for term, origin in part.items():
            terms.setdefault(term, origin)
    if len(terms) > MOST_TERMS:
        raise _too_many(place, f"makes more than {MOST_TERMS:,} flat terms")
    return terms


def _too_many(place: Place, what: str) -> InputError:
    return place.error(f"This {what}, which is the limit. Ask for fewer, or put many columns in ridge().")
