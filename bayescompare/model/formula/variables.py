"""Variables: a column, a factor(), or arithmetic on columns such as log(x + 1)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from bayescompare.basics.errors import InputError, unknown_name
from bayescompare.model.formula.arithmetic import FUNCTIONS, Steps, columns_read
from bayescompare.model.formula.place import Place
from bayescompare.model.formula.syntax import Node

FACTOR_CALLS = ("factor", "as.factor")
GROUP_CALLS = ("s", "ridge", "ard")
_NOT_FITTED = {
    **dict.fromkeys(("te", "ti", "t2"), "A smooth takes one column. Add smooths instead, as in s(x) + s(z)."),
    **dict.fromkeys(("bs", "ns", "lo", "rcs"), "Write s(x) for a smooth."),
    **dict.fromkeys(("C", "ordered", "relevel"), "Write factor(g). Its first level in sorted order is the baseline."),
    "offset": "Subtract the offset from the target in the table.",
    "poly": "Write x + I(x^2) for a polynomial, or s(x) for a smooth.",
    "scale": "Write the arithmetic out, as in I((x - 10) / 2).",
    "interaction": "Write a:b.",
    "Error": "Write (1 | g) for a grouping factor.",
}


@dataclass(frozen=True)
class Variable:
    label: str
    steps: Steps
    place: Place = field(compare=False)
    is_factor: bool = False
    """Whether the formula says so. A bare column is also a factor if it turns out to hold text."""

    @property
    def column(self) -> str | None:
        """The column, if no arithmetic is done on it."""
        return self.steps[0][1] if len(self.steps) == 1 else None


def column_variable(name: str, place: Place) -> Variable:
    return Variable(name, (("column", name),), place)


def read_variable(node: Node, spelling: Mapping[str, str]) -> Variable:
    """`spelling` gives the table's name for each name in the formula."""
    if node.kind == "name":
        return column_variable(spelling[node.value], node.place)
    if node.kind != "call":
        raise _not_a_variable(node)
    if node.value in FACTOR_CALLS:
        argument = only_argument(node)
        if argument.kind != "name":
            raise argument.place.error(f"{node.value}() takes the name of a column.")
        name = spelling[argument.value]
        return Variable(f"factor({backquoted(name)})", (("column", name),), node.place, is_factor=True)
    label, steps = _arithmetic(node, spelling)
    if not columns_read(steps):
        raise node.place.error(f"{label} names no column.")
    return Variable(label, steps, node.place)


def only_argument(call: Node) -> Node:
    if len(call.children) != 1 or call.children[0].kind == "keyword":
        advice = " For other bases there are log2() and log10()." if call.value == "log" else ""
        raise call.place.error(f"{call.value}() takes one argument, without a name.{advice}")
    return call.children[0]


def _arithmetic(node: Node, spelling: Mapping[str, str]) -> tuple[str, Steps]:
    """The label, spaced as R prints it, and the steps."""
    match node.kind:
        case "name":
            return backquoted(spelling[node.value]), (("column", spelling[node.value]),)
        case "number":
            return node.value, (("number", node.value),)
        case "brackets":
            label, steps = _arithmetic(node.children[0], spelling)
            return f"({label})", steps
        case "signed":
            label, steps = _arithmetic(node.children[0], spelling)
            return node.operators[0] + label, (*steps, ("sign", node.operators[0]))
        case "call" if node.value in FUNCTIONS:
            label, steps = _arithmetic(only_argument(node), spelling)
            return f"{node.value}({label})", (*steps, ("function", node.value))
        case "call":
            raise _not_a_function(node)
        case "sum" | "product" | "power":
            label, steps = _arithmetic(node.children[0], spelling)
            for operator, child in zip(node.operators, node.children[1:], strict=True):
                next_label, next_steps = _arithmetic(child, spelling)
                label += f"{operator}{next_label}" if operator in "/^" else f" {operator} {next_label}"
                steps = (*steps, *next_steps, ("operator", operator))
            return label, steps
    raise node.place.error("Arithmetic can hold only columns, numbers, functions and + - * / ^.")


def backquoted(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"`{name}`"


def _not_a_function(call: Node) -> InputError:
    name = call.value
    place = Place(call.place.formula, call.place.start, call.place.start + len(name))
    if name in _NOT_FITTED:
        return place.error(f"bayescompare does not fit {name}(). {_NOT_FITTED[name]}")
    if name in GROUP_CALLS:
        return call.place.error(f"{name}() must be a term of its own, added with +.")
    if name in FACTOR_CALLS:
        return call.place.error(f"{name}() gives levels, but a number is needed here.")
    return place.error(unknown_name("function", name, [*GROUP_CALLS, "factor", *FUNCTIONS]))


def _not_a_variable(node: Node) -> InputError:
    if node.kind == "string":
        return node.place.error(
            "Put a column's name in backquotes. Quotation marks are for patterns in ridge() and ard()."
        )
    if node.kind == "number":
        return node.place.error(
            "A number cannot stand here. Add 0 or 1 for the intercept, put arithmetic inside I(), "
            "and put a column's name in backquotes if it is a number."
        )
    return node.place.error("A column is needed here, or a function of columns such as log(x) or I(x + z).")
