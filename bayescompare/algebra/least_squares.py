"""The evidence with one v for each column, from the least-squares weights ŵ and their covariance C = (ΦᵀΦ)⁻¹.

Given v, ŵ has the covariance (C + diag v)/β, whose inverse is the sparsity P. So one small inverse gives everything:

    q = Pŵ        Q = |r|² + ŵᵀPŵ        D = ln|C + diag v| + ln|ΦᵀΦ| + constant
"""

from typing import NamedTuple

import numpy as np

from bayescompare.algebra.spectrum import Spectrum
from bayescompare.algebra.triangles import upper_inverses
from bayescompare.basics.arrays import Array

MOST_EIGENVALUE_RATIO = 1e5
"""Beyond it, the inverse would keep too few digits."""


class LeastSquares(NamedTuple):
    weights: Array
    covariance: Array
    residual_ss: float
    log_volume: float
    """The part of D that does not depend on v."""

    @classmethod
    def of(cls, spectrum: Spectrum) -> "LeastSquares | None":
        """None unless Φ is tall and well conditioned."""
        eigenvalues = spectrum.eigenvalues
        if not 0 < spectrum.rank == spectrum.width < spectrum.count:
            return None
        if eigenvalues[0] > MOST_EIGENVALUE_RATIO * eigenvalues[-1]:
            return None
        root = spectrum.directions / spectrum.singular
        log_volume = spectrum.flat.log_volume + float(np.log(eigenvalues).sum())
        return cls(root @ spectrum.projection, root @ root.T, spectrum.residual_ss, log_volume)

    def at(self, variances: Array) -> tuple[Array, Array, Array, Array]:
        """Q, D, P and q at points × columns of v."""
        covariances = self.covariance + variances[:, None] * np.eye(variances.shape[1])
        roots = upper_inverses(np.linalg.cholesky(covariances).mT).mT
        whitened = roots @ self.weights
        misfit = self.residual_ss + np.vecdot(whitened, whitened)
        complexity = self.log_volume - 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return misfit, complexity, roots.mT @ roots, (whitened[:, None] @ roots)[:, 0]
