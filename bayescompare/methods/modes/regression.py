"""A linear regression with Student-t noise, as plain arrays.

t | w, β, ν ~ StudentT(ν, Φw, 1/√β)        w_j | α ~ Normal(0, 1/α_g) for column j in group g, or flat
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Indices, row_blocks
from bayescompare.basics.errors import InputError
from bayescompare.model.noise import DOF_RATE, DOF_SHAPE
from bayescompare.model.priors import Prior

LOG_2PI = float(np.log(2 * np.pi))
SMALLEST_SCALE = 1e-10
"""A noise scale below this share of the target's spread has collapsed."""


class Ridges(NamedTuple):
    """Weighted ridge fits, one on each line. A is the posterior precision of w in units of β."""

    coefficients: Array
    residuals: Array
    variances: Array
    """The diagonal of A⁻¹."""
    row_variances: Array
    """φᵀA⁻¹φ for each row φ."""
    log_determinant: Array


@dataclass(frozen=True, eq=False)
class Regression:
    """A row with a known precision weight c enters with its line of the matrix and its target multiplied by √c."""

    matrix: Array
    """Φ. The first `flat` columns have a flat prior of density one, and must be independent."""
    target: Array
    flat: int
    groups: Indices
    """For each of the other columns, the index of its precision in `priors`."""
    priors: tuple[Prior, ...]
    beta_prior: Prior | None
    """None if β is known to be one."""

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def membership(self) -> Array:
        """Columns × groups, with a one where the column is in the group."""
        return np.vstack([np.zeros((self.flat, len(self.priors))), np.eye(len(self.priors))[self.groups]])

    def take(self, rows: Indices) -> "Regression":
        return replace(self, matrix=self.matrix[rows], target=self.target[rows])

    def narrowed(self) -> tuple["Regression", Array | None]:
        """The same posterior with no group wider than the rows, and the rotation from its coefficients to these."""
        from scipy.linalg import block_diag, orth

        sizes = np.bincount(self.groups, minlength=len(self.priors))
        if sizes.max(initial=0) <= self.rows:
            return self, None
        blocks, order = [np.eye(self.flat)], [np.arange(self.flat)]
        for group, size in enumerate(sizes):
            columns = self.flat + np.flatnonzero(self.groups == group)
            blocks.append(orth(self.matrix[:, columns].T) if size > self.rows else np.eye(size))
            order.append(columns)
        rotation = block_diag(*blocks)[np.argsort(np.concatenate(order))]
        groups = np.repeat(np.arange(len(sizes)), [block.shape[1] for block in blocks[1:]])
        return replace(self, matrix=self.matrix @ rotation, groups=groups), rotation

    def triangles(self, row_weights: Array, log_ratios: Array) -> Array:
        """For each line of weights and of ln α/β, R with RᵀR = A, and beside it the right-hand side of Rw.

        QR keeps the digits that the normal equations would lose on collinear columns.
        """
        stacked = np.zeros((len(row_weights), self.rows + self.width, self.width + 1))
        stacked[:, : self.rows, :-1], stacked[:, : self.rows, -1] = self.matrix, self.target
        stacked[:, : self.rows] *= np.sqrt(row_weights)[..., None]
        diagonal = np.arange(self.width)
        stacked[:, self.rows + diagonal, diagonal] = np.exp(log_ratios / 2) @ self.membership.T
        return np.linalg.qr(stacked, mode="r")[:, : self.width]

    def ridges(self, row_weights: Array, log_ratios: Array) -> Ridges:
        parts = []
        for block in row_blocks(len(row_weights), self.matrix.size, least=1):
            triangles = self.triangles(row_weights[block], log_ratios[block])
            inverse = np.linalg.inv(triangles[..., :-1])
            coefficients = (inverse @ triangles[..., -1:])[..., 0]
            whitened = self.matrix @ inverse
            parts.append(
                Ridges(
                    coefficients,
                    residuals=self.target - coefficients @ self.matrix.T,
                    variances=(inverse**2).sum(axis=2),
                    row_variances=np.einsum("srw,srw->sr", whitened, whitened),
                    log_determinant=2 * np.log(np.abs(triangles.diagonal(axis1=1, axis2=2))).sum(axis=1),
                )
            )
        return Ridges(*map(np.concatenate, zip(*parts, strict=True)))

    def pack(self, coefficients: Array, log_precisions: Array, log_beta: Array, log_dof: Array) -> Array:
        """Points × parameters: w, each ln α, ln β unless it is known, and ln ν."""
        noise = [log_dof] if self.beta_prior is None else [log_beta, log_dof]
        return np.column_stack([coefficients, log_precisions, *noise])

    def log_density(self, points: Array) -> Array:
        """ln p(t, point) for points laid out as by `pack`."""
        values = np.empty(len(points))
        for block in row_blocks(len(points), self.rows):
            coefficients, log_precisions, noise = np.hsplit(points[block], [self.width, self.width + len(self.priors)])
            log_beta = np.zeros(len(noise)) if self.beta_prior is None else noise[:, 0]
            squares = np.exp(log_beta)[:, None] * (self.target - coefficients @ self.matrix.T) ** 2
            values[block] = self.log_joint(squares, coefficients**2, log_precisions, log_beta, noise[:, -1])
        return values

    def log_joint(
        self, squares: Array, coefficient_squares: Array, log_precisions: Array, log_beta: Array, log_dof: Array
    ) -> Array:
        """ln p(t, w, ln α, ln β, ln ν) from each β·residual² and each w², or from their expectations."""
        total = log_noise_density(squares, log_dof) + self.rows * log_beta / 2
        total += (log_precisions - LOG_2PI) @ self.membership.sum(axis=0) / 2
        total -= (np.exp(log_precisions) * (coefficient_squares @ self.membership)).sum(axis=1) / 2
        for group, prior in enumerate(self.priors):
            total += prior.log_density(log_precisions[:, group])
        if self.beta_prior is not None:
            total += self.beta_prior.log_density(log_beta)
        return total


def log_noise_density(squares: Array, log_dof: Array) -> Array:
    """ln p(residuals, ln ν) at unit scale, from the squared residuals along the last axis."""
    from scipy.special import betaln, gammaln

    dof = np.exp(log_dof)
    constant = -betaln(dof / 2, 0.5) - log_dof / 2
    prior = DOF_SHAPE * (log_dof + np.log(DOF_RATE)) - DOF_RATE * dof - gammaln(DOF_SHAPE)
    return prior + squares.shape[-1] * constant - (dof + 1) / 2 * np.log1p(squares / dof[..., None]).sum(axis=-1)


def typical_deviation(target: Array) -> float:
    """The median distance from the median, among the targets that differ from it."""
    deviation = np.abs(target - np.median(target))
    return float(np.median(deviation[deviation > 0])) if deviation.any() else 1.0


def largest_log_beta(target: Array) -> float:
    return float(-2 * np.log(SMALLEST_SCALE * typical_deviation(target)))


def require_scale(target: Array, log_beta: float) -> None:
    """Student-t noise can fit some rows exactly and call the rest outliers, and then β grows without bound."""
    if log_beta > largest_log_beta(target):
        raise InputError(
            "Student-t noise collapses onto rows that the basis fits exactly, such as many equal targets: there is no "
            "noise to estimate, and β has no finite value. Use Gaussian noise, or a model for discrete outcomes."
        )
