"""The training rows as a formula's variables see them, with errors that point into the formula."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import learn_combinations
from bayescompare.model.formula.arithmetic import columns_read, evaluate, on_line, product, why_not_finite
from bayescompare.model.formula.place import Place
from bayescompare.model.formula.terms import Interaction
from bayescompare.model.formula.variables import Variable
from bayescompare.model.levels import Labels


@dataclass(frozen=True, eq=False)
class Training:
    inputs: Inputs
    lines: Sequence[int] | np.ndarray | None
    _levels: dict[tuple[str, ...], Labels] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """Every column by name, so that a table of many thousand is not searched for each."""
        return dict(zip(self.inputs.numeric_names, self.inputs.numeric.T, strict=True)) | self.inputs.text

    def factor_of(self, variable: Variable) -> str | None:
        """The variable's column, if it stands for levels rather than numbers."""
        return variable.column if variable.is_factor or variable.column in self.inputs.text else None

    def levels(self, factors: tuple[str, ...], place: Place) -> Labels:
        """The combinations of these columns that occur, of which there must be two or more."""
        if factors not in self._levels:
            try:
                self._levels[factors] = learn_combinations(self.inputs, factors)
            except InputError as error:
                raise place.error(error) from None
        levels = self._levels[factors]
        if len(levels) < 2:
            raise place.error(f"{':'.join(factors)} has only one level, {':'.join(levels[0])!r}. A factor needs two.")
        return levels

    def numbers(self, variable: Variable) -> Array:
        """The variable's values, which must be finite numbers."""
        if variable.is_factor:
            raise variable.place.error(f"{variable.label} gives levels, but a number is needed here.")
        for name in columns_read(variable.steps):
            if name in self.inputs.text:
                example = str(self.inputs.text[name][0])
                raise variable.place.error(f"{name} holds text, such as {example!r}, but a number is needed here.")
        return self._finite(variable) if variable.column is None else self.columns[variable.column]

    def product_of(self, term: Interaction) -> Variable:
        """The product of numeric variables as one variable, checked on every row."""
        for variable in term.variables:
            self.numbers(variable)
        whole = Variable(term.label, product([variable.steps for variable in term.variables]), term.place)
        if len(term.variables) > 1:
            self._finite(whole)
        return whole

    def _finite(self, variable: Variable) -> Array:
        values = evaluate(variable.steps, self.inputs)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            one = self.inputs.take(slice(row, row + 1))
            raise variable.place.error(why_not_finite(variable.label, variable.steps, one, on_line(row, self.lines)))
        return values


def is_constant(values: np.ndarray) -> bool:
    """Whether text is all the same, or numbers differ by no more than rounding."""
    if values.dtype.kind != "f":
        return bool(np.all(values == values[0]))
    low, high = float(values.min()), float(values.max())
    return bool(high - low <= 4 * np.finfo(float).eps * abs(high))
