"""The inverses of many triangular matrices."""

import numpy as np

from bayescompare.basics.arrays import Array

WIDEST_ON_ONE_THREAD = 64


def upper_inverses(upper: Array) -> Array:
    """By halves, since SciPy's LAPACK would start threads on wide ones, and those fight NumPy's."""
    from scipy.linalg.lapack import dtrtri

    width = upper.shape[1]
    if width <= WIDEST_ON_ONE_THREAD:
        return np.array([dtrtri(matrix)[0] for matrix in upper])
    first, second, inverse = slice(width // 2), slice(width // 2, width), np.zeros(upper.shape)
    for half in first, second:
        inverse[:, half, half] = upper_inverses(upper[:, half, half])
    inverse[:, first, second] = -inverse[:, first, first] @ upper[:, first, second] @ inverse[:, second, second]
    return inverse
