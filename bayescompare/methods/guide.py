"""A cheap Gaussian picture of the posterior, which tells NUTS and ADVI where to start and how to scale their steps.

No part of their answer comes from it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayescompare.arrays import Array
from bayescompare.errors import InputError
from bayescompare.model.decomposition import decompose
from bayescompare.model.priors import DOF_RATE, DOF_SHAPE
from bayescompare.model.problem import Problem
from bayescompare.model.quadrature import Mode, find_mode
from bayescompare.model.spectrum import Spectrum
from bayescompare.posterior.mixture import Mixture

DOF_CANDIDATES = np.geomspace(0.1, 60, 33)
MOST_REWEIGHTINGS = 300


@dataclass(frozen=True, eq=False)
class Guide:
    spectrum: Spectrum
    """With Student-t noise, of the rows weighted by how well they fit."""
    mode: Mode
    dof: float = math.inf

    @property
    def information(self) -> float:
        """A row's Fisher information about its mean, in units of β."""
        return 1 - 2 / (self.dof + 3)


def find_guide(problem: Problem) -> Guide:
    if problem.model.gaussian:
        return Guide(problem.spectrum, find_mode(problem.spectrum, problem.priors))
    basis, target = problem.design.matrix(problem.data.inputs), problem.data.t
    # Outliers of high leverage can hold a fit that starts from least squares, so also start from the median.
    starts = np.ones(len(target)), 1 / (1 + ((target - np.median(target)) / _typical_deviation(target)) ** 2)
    return max((_reweight(problem, basis, start) for start in starts), key=lambda result: result[0])[1]


def _typical_deviation(target: Array) -> float:
    deviation = np.abs(target - np.median(target))
    return float(np.median(deviation[deviation > 0]))


def require_scale(problem: Problem, log_beta: float) -> None:
    """Student-t noise can fit some rows exactly and call the rest outliers, and then β grows without bound."""
    if math.exp(-log_beta / 2) < 1e-10 * _typical_deviation(problem.data.t):
        raise InputError(
            "Student-t noise collapses onto rows that the basis fits exactly, such as many equal targets: there is no "
            "noise to estimate, and β has no finite value. Use Gaussian noise, or a model for discrete outcomes."
        )


def _reweight(problem: Problem, basis: Array, row_weights: Array) -> tuple[float, Guide]:
    """Variational EM for Student-t noise as a scale mixture of normals, with a rough log posterior of its end."""
    target, previous = problem.data.t, math.inf
    for iteration in range(MOST_REWEIGHTINGS):
        spectrum = _weighted_spectrum(basis, target, row_weights, problem.spectrum.centred)
        mode = find_mode(spectrum, problem.priors)
        require_scale(problem, mode.log_beta)
        inverse = 1 / (math.exp(mode.log_ratio) + spectrum.eigenvalues)
        coordinates = (basis - spectrum.column_means) @ spectrum.directions
        residual = target - spectrum.target_mean - coordinates @ spectrum.coordinates(math.exp(mode.log_ratio))
        expected_square = math.exp(mode.log_beta) * residual**2 + coordinates**2 @ inverse
        expected_square += spectrum.centred / row_weights.sum()
        standard = Mixture(np.zeros((1, 1)), np.ones((1, 1)), np.ones(1), DOF_CANDIDATES)
        heights = standard.component_log_densities(np.sqrt(expected_square)).sum(axis=0)
        heights += DOF_SHAPE * np.log(DOF_CANDIDATES) - DOF_RATE * DOF_CANDIDATES
        # Heavy tails at first, because outliers inflate the scale until they look ordinary.
        dof = 1.0 if iteration < 8 else float(DOF_CANDIDATES[np.argmax(heights)])
        row_weights = (dof + 1) / (dof + expected_square)
        if iteration > 8 and abs(mode.log_beta - previous) < 0.01:
            break
        previous = mode.log_beta
    complexity = spectrum.terms(np.array(mode.log_ratio))[1].item()
    return float(heights.max() + (spectrum.count * mode.log_beta - complexity) / 2), Guide(spectrum, mode, dof)


def _weighted_spectrum(basis: Array, target: Array, row_weights: Array, centred: bool) -> Spectrum:
    joined = np.column_stack([basis, target])
    means = centred * np.average(joined, axis=0, weights=row_weights)
    joined = (joined - means) * np.sqrt(row_weights)[:, None]
    spectrum = decompose(lambda rows, out: np.copyto(out, joined[rows]), len(basis), basis.shape[1], centred=False)
    return replace(spectrum, centred=centred, column_means=means[:-1], target_mean=float(means[-1]))
