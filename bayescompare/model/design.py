"""From features to the design matrix Φ."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescompare.arrays import Array, row_blocks
from bayescompare.data.inputs import Inputs
from bayescompare.errors import InputError
from bayescompare.model.basis import FAMILIES, Term
from bayescompare.model.model import Model

MOST_COLUMNS = 100_000
MOST_CELLS = 2_000_000_000
MOST_DECOMPOSED_CELLS = 100_000_000
"""On M × min(N, M), the size of the decomposition."""


@dataclass(frozen=True, eq=False)
class Design:
    """What the basis learnt from the inputs. Φ's columns are a penalized intercept, the terms, then text levels."""

    model: Model
    numeric_names: tuple[str, ...]
    centre: Array
    scale: Array
    low: Array
    high: Array
    levels: dict[str, NDArray[np.str_]]
    constant_features: tuple[str, ...]

    @property
    def features(self) -> tuple[str, ...]:
        return (*self.numeric_names, *self.levels)

    @property
    def leading_ones(self) -> int:
        return int(self.model.intercept == "penalized")

    @property
    def is_linear(self) -> bool:
        return self.model.terms == (Term(FAMILIES["linear"]),)

    @cached_property
    def width(self) -> int:
        expanded = sum(term.width(len(self.numeric_names)) for term in self.model.terms)
        return self.leading_ones + expanded + sum(map(len, self.levels.values()))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A distinct name for each column. "intercept" is kept for the intercept."""
        names = [name for term in self.model.terms for name in term.names(self.numeric_names)]
        names += [f"{feature}[{level}]" for feature, levels in self.levels.items() for level in levels]
        seen = Counter(["intercept"])
        for index, name in enumerate(names):
            seen[name] += 1
            if seen[name] > 1:
                names[index] = f"{name} ({seen[name]})"
        return ("intercept",) * self.leading_ones + tuple(names)

    def matrix(self, inputs: Inputs, out: Array | None = None) -> Array:
        """Φ for these rows, written into `out` if that is given."""
        matrix = np.empty((len(inputs), self.width)) if out is None else out
        x = inputs.numeric
        if inputs.numeric_names != self.numeric_names:
            position = {name: index for index, name in enumerate(inputs.numeric_names)}
            x = x[:, [position[name] for name in self.numeric_names]]
        if self.model.standardize:
            x = x - self.centre
            x /= self.scale
        start = self.leading_ones
        matrix[:, :start] = 1.0
        with np.errstate(over="ignore"):  # the decomposition names the overflow
            for term in self.model.terms:
                if width := term.width(x.shape[1]):
                    matrix[:, start : start + width] = term.columns(x, (self.low, self.high))
                    start += width
        for feature, levels in self.levels.items():
            index = np.minimum(np.searchsorted(levels, inputs.text[feature]), len(levels) - 1)
            matrix[:, start : start + len(levels)] = 0.0
            matrix[np.arange(len(inputs)), start + index] = levels[index] == inputs.text[feature]
            start += len(levels)
        return matrix

    def unseen_levels(self, inputs: Inputs) -> Array:
        """How many of each row's text cells are new. Each stands for a weight that only the prior speaks of."""
        unseen = np.zeros(len(inputs))
        for feature, levels in self.levels.items():
            unseen += ~np.isin(inputs.text[feature], levels)
        return unseen


def learn_design(model: Model, inputs: Inputs) -> Design:
    mean, sd = _moments(inputs.numeric)
    if not np.isfinite(sd).all():
        name = inputs.numeric_names[int(np.argmin(np.isfinite(sd)))]
        raise InputError(f"The values of {name!r} are too large to square. Rescale that column.")
    used = sd > 2 * np.finfo(float).eps * np.abs(mean)
    if model.intercept == "none" and not model.standardize:
        used |= mean != 0  # here a constant column is the user's own intercept
    levels = {feature: np.unique(cells) for feature, cells in inputs.text.items()}
    names, constant = inputs.numeric_names, [feature for feature, found in levels.items() if len(found) == 1]
    if not used.all():
        constant = [name for name, keep in zip(names, used, strict=True) if not keep] + constant
        names, mean, sd = tuple(name for name, keep in zip(names, used, strict=True) if keep), mean[used], sd[used]
    centre, scale = (mean, sd) if model.standardize else (np.zeros(len(names)), np.ones(len(names)))
    low = high = np.empty(0)
    if any(term.family.uses_extent for term in model.terms):
        low, high = ((edge(inputs.numeric, axis=0)[used] - centre) / scale for edge in (np.min, np.max))
    varied = {feature: found for feature, found in levels.items() if len(found) > 1}
    design = Design(model, names, centre, scale, low, high, varied, tuple(constant))
    _check_size(design, len(inputs))
    return design


def _moments(x: Array) -> tuple[Array, Array]:
    """Means and population sds in one pass. Measuring from the first row keeps the digits of far-off columns."""
    total, squares = np.zeros((2, x.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in row_blocks(*x.shape):
            shifted = x[rows] - x[0]
            total += np.einsum("ij->j", shifted)
            squares += np.einsum("ij,ij->j", shifted, shifted)
        offset = total / len(x)
        return x[0] + offset, np.sqrt(np.maximum(squares / len(x) - offset**2, 0))


def _check_size(design: Design, rows: int) -> None:
    width = design.width
    for size, limit, what in (
        (width, MOST_COLUMNS, "basis functions"),
        (width * rows, MOST_CELLS, "rows × basis functions"),
        (width * min(rows, width), MOST_DECOMPOSED_CELLS, "basis functions × the smaller of rows and basis functions"),
    ):
        if size > limit:
            raise InputError(
                f"The basis {design.model.basis!r} gives {width:,} basis functions on {rows:,} rows. "
                f"The limit on {what} is {limit:,}. Use a smaller basis or fewer features."
            )
