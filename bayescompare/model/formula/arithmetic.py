"""Arithmetic on columns, kept as data: a list of steps for a stack, from a fixed set of operations."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import require_choice
from bayescompare.basics.phrases import listing
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import numeric_column

type Steps = tuple[tuple[str, str], ...]
"""In postfix order, so log(x + 1) is (("column", "x"), ("number", "1"), ("operator", "+"), ("function", "log"))."""

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "I": np.positive,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}
_SIGNS: dict[str, Callable[[Array], Array]] = {"+": np.positive, "-": np.negative}
_OPERATORS: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
CAUSES = {
    **dict.fromkeys(("log", "log2", "log10"), "Only a positive number has a log."),
    "log1p": "log1p needs a number above -1.",
    "sqrt": "A negative number has no square root.",
    "/": "It divides by 0.",
    "^": "That power is not a real number, or is too large.",
}


def columns_read(steps: Steps) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for action, name in steps if action == "column"))


def product(factors: Sequence[Steps]) -> Steps:
    """The steps that multiply these. With none there are no steps, which evaluate to 1."""
    steps = list(factors[0]) if factors else []
    for factor in factors[1:]:
        steps += [*factor, ("operator", "*")]
    return tuple(steps)


def evaluate(steps: Steps, inputs: Inputs) -> Array:
    """A value for each row. It is NaN or infinite where the arithmetic has no answer."""
    values = np.ones(len(inputs))
    with np.errstate(all="ignore"):
        for _, result in _results(steps, inputs):
            values = result
    return values


def why_not_finite(label: str, steps: Steps, row: Inputs, where: str) -> str:
    """The message for one row whose value is not finite. `where` is such as "on line 5"."""
    with np.errstate(all="ignore"):
        failed = next(name for name, result in _results(steps, row) if not np.isfinite(result).all())
    cells = listing([f"{name} is {numeric_column(row, name)[0]:g}" for name in columns_read(steps)])
    return f"{label} has no value {where}, where {cells}. {CAUSES.get(failed, 'The result is too large.')}"


def on_line(row: int, lines: Sequence[int] | np.ndarray | None) -> str:
    """Where a row is, for a message."""
    return f"in row {row + 1}" if lines is None else f"on line {lines[row]}"


def _results(steps: Steps, inputs: Inputs) -> Iterator[tuple[str, Array]]:
    """Each step's name and result. The last is the whole expression's."""
    stack: list[Array] = []
    for action, name in steps:
        if action == "column":
            stack.append(numeric_column(inputs, name))
        elif action == "number":
            stack.append(np.array(float(name)))
        elif action == "operator":
            require_choice("operator", name, _OPERATORS)
            right = stack.pop()
            stack.append(_OPERATORS[name](stack.pop(), right))
        else:
            known = _SIGNS if action == "sign" else FUNCTIONS
            require_choice("function", name, known)
            stack.append(known[name](stack.pop()))
        yield name, stack[-1]
