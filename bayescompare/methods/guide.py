"""A cheap Gaussian picture of the posterior, which tells NUTS and ADVI where to start and how to scale their steps.

No part of their answer comes from it, except the choice of mode under Student-t noise.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayescompare.algebra.mode import Mode, find_mode
from bayescompare.algebra.problem import Problem
from bayescompare.algebra.reduction import reduce_rows
from bayescompare.algebra.solver import Solver
from bayescompare.methods.modes import Modes, Regression, find_modes


@dataclass(frozen=True, eq=False)
class Guide:
    solver: Solver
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
    if problem.noise.conjugate:
        return Guide(problem.solver, find_mode(problem.solver, problem.priors))
    design, data, priors = problem.design, problem.data, problem.priors
    known_weights = np.ones(len(data)) if data.inputs.weights is None else data.inputs.weights
    root = np.sqrt(known_weights)
    matrix = np.hstack([design.flat_matrix(data.inputs), design.matrix(data.inputs)]) * root[:, None]
    by_group = tuple(replace(priors.alpha, offset=own) for own in np.full(len(design.sizes), priors.alpha.offset))
    modes = find_modes(
        Regression(matrix, data.t * root, design.flat_width, design.group_of_column, by_group, priors.beta)
    )
    dominant = modes.found[0]
    solver = reduce_rows(design, data, known_weights * dominant.row_weights)
    return Guide(solver, find_mode(solver, priors), dominant.dof, modes)
