"""A cheap Gaussian picture of the posterior, which tells NUTS and ADVI where to start and how to scale their steps.

No part of their answer comes from it, except the choice of mode under Student-t noise.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayescompare.arrays import Array
from bayescompare.methods.modes import Modes, Regression, find_modes
from bayescompare.model.decomposition import decompose
from bayescompare.model.problem import Problem
from bayescompare.model.quadrature import Mode, find_mode
from bayescompare.model.spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Guide:
    spectrum: Spectrum
    """With Student-t noise, of the rows weighted by how well they fit."""
    mode: Mode
    dof: float = math.inf
    modes: Modes | None = None
    """With Student-t noise, all that were found. The other fields describe the dominant one."""

    @property
    def information(self) -> float:
        """A row's Fisher information about its mean, in units of β."""
        return 1 - 2 / (self.dof + 3)


def find_guide(problem: Problem) -> Guide:
    if problem.model.gaussian:
        return Guide(problem.spectrum, find_mode(problem.spectrum, problem.priors))
    basis, target, priors = problem.design.matrix(problem.data.inputs), problem.data.t, problem.priors
    centred = problem.spectrum.centred
    matrix = np.column_stack([np.ones(len(target)), basis]) if centred else basis
    groups = np.zeros(basis.shape[1], dtype=np.intp)
    modes = find_modes(Regression(matrix, target, int(centred), groups, (priors.alpha,), priors.beta))
    dominant = modes.found[0]
    spectrum = _weighted_spectrum(basis, target, dominant.row_weights, centred)
    return Guide(spectrum, find_mode(spectrum, priors), dominant.dof, modes)


def _weighted_spectrum(basis: Array, target: Array, row_weights: Array, centred: bool) -> Spectrum:
    joined = np.column_stack([basis, target])
    means = np.average(joined, axis=0, weights=row_weights) if centred else np.zeros(joined.shape[1])
    joined = (joined - means) * np.sqrt(row_weights)[:, None]
    spectrum = decompose(lambda rows, out: np.copyto(out, joined[rows]), len(basis), basis.shape[1], centred=False)
    return replace(spectrum, centred=centred, column_means=means[:-1], target_mean=float(means[-1]))
