"""The likelihoods' sums over the residuals r = target − coefficients @ columns, as PyTensor operations.

Built from PyTensor's own operations, the Student-t sum runs seven times slower, and both take longer to compile.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.tensor import dscalar

BLOCK_ROWS = 1024
"""So few that their columns are still in the processor's cache when the slopes read them again."""
LARGEST_PRODUCT = 1e20


def _squares(columns: Any, target: Any, coefficients: Any) -> Any:
    residuals, total = coefficients @ columns, 0.0
    for row in range(len(target)):
        residuals[row] = target[row] - residuals[row]
        total += residuals[row] * residuals[row]
    in_coefficients = columns @ residuals
    for index in range(len(columns)):
        in_coefficients[index] *= -2
    return np.array(total), in_coefficients


def _log_tails(columns: Any, target: Any, coefficients: Any, given_sharpness: Any) -> Any:
    sharpness, total, product = given_sharpness[()], 0.0, 1.0
    in_sharpness, in_coefficients = 0.0, np.zeros(len(columns))
    for start in range(0, len(target), BLOCK_ROWS):
        stop = start + BLOCK_ROWS
        residuals = target[start:stop].copy()
        for index in range(len(columns)):
            column, coefficient = columns[index, start:stop], coefficients[index]
            for row in range(len(residuals)):
                residuals[row] -= coefficient * column[row]

        pulls = np.empty(len(residuals))
        for row in range(len(residuals)):
            factor = 1 + sharpness * residuals[row] * residuals[row]
            pulls[row] = residuals[row] / factor
            product *= factor  # one logarithm of a product serves many rows
            if product > LARGEST_PRODUCT:
                total, product = total + math.log(product), 1.0

        in_sharpness += pulls @ residuals
        for index in range(len(columns)):
            in_coefficients[index] -= 2 * sharpness * (pulls @ columns[index, start:stop])
    return np.array(total + math.log(product)), in_coefficients, np.array(in_sharpness)


class RowSum(Op):
    """From the columns, the target and the variables to the sum, and its slope in each variable."""

    __props__ = ("function",)

    def __init__(self, function: Any) -> None:
        self.function = register_jitable(error_model="numpy")(function)

    def make_node(self, columns: Any, target: Any, *variables: Any) -> Any:
        return Apply(self, [columns, target, *variables], [dscalar(), *(variable.type() for variable in variables)])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, self.function(*inputs), strict=True):
            output[0] = value


@numba_funcify.register(RowSum)
def _in_numba(op: RowSum, **_: Any) -> Any:
    return op.function


sum_of_squares = RowSum(_squares)
"""Σ r², of the coefficients."""
sum_of_log_tails = RowSum(_log_tails)
"""Σ ln(1 + sharpness·r²), of the coefficients and the sharpness."""
