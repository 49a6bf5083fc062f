"""What is left once the levels are integrated out: a small regression on the narrow columns, at each of some points."""

from typing import NamedTuple

import numpy as np

from bayescompare.algebra.arrowhead import orthonormalise
from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.basics.arrays import Array


class Remainder(NamedTuple):
    misfit: Array
    complexity: Array
    """Its part of D."""
    mean: Array
    """Of the narrow unknowns y, as points × unknowns."""
    root: Array
    """Times its own transpose, β times their covariance."""
    parameters: Array
    """Each narrow weight's γ."""


def solve_remainder(sums: LevelSums, triangles: Array, variances: Array) -> Remainder:
    """From each point's v for each narrow weight, and its triangle. The squared error is |triangle·to_frame·y|²."""
    flat, sds = sums.narrow.flat.width, np.sqrt(variances)
    errors = triangles @ sums.to_frame
    scaled, target = errors[:, flat:-1, flat:-1] * sds[:, None, :], -errors[:, flat:-1, -1:]
    top, bottom, log_determinant = orthonormalise(scaled)
    along = top.mT @ target
    standard = bottom @ along
    misfit = errors[:, -1, -1] ** 2 + ((target - top @ along) ** 2).sum(axis=(1, 2)) + (standard**2).sum(axis=(1, 2))

    # The last column holds the mean, and the flat unknowns follow from the weights by back substitution.
    size = errors.shape[2]
    moments = np.zeros((len(errors), size, size))
    moments[:, flat:-1, flat:] = sds[:, :, None] * np.concatenate([bottom, standard], axis=2)
    moments[:, -1, -1] = 1.0
    moments[:, :flat, :flat] = np.linalg.inv(errors[:, :flat, :flat])
    moments[:, :flat, flat:] = -moments[:, :flat, :flat] @ errors[:, :flat, flat:] @ moments[:, flat:, flat:]
    complexity = log_determinant + 2 * np.log(triangles.diagonal(axis1=1, axis2=2)[:, :flat]).sum(axis=1)
    parameters = np.einsum("pkj,pkj->pj", scaled, top @ bottom.mT)
    return Remainder(misfit, complexity, moments[:, :, -1], moments[:, :, :-1], parameters)
