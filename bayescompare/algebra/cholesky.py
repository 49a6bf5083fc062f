"""The solver for any number of groups: Q = |r|² + zᵀK⁻¹z and D = ln|K|, from a Cholesky factor at each point."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescompare.algebra.arrowhead import Arrowhead, Factor, arrange, reduced_groups
from bayescompare.algebra.left_out import DenseRows, LeftOut
from bayescompare.algebra.solver import Determined, Maxima, Solver, Variances
from bayescompare.algebra.spectral import OnSpectrum, SpectralSolver
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, group_sums, row_blocks

RANK_TOLERANCE = 1e-12
"""A group's singular values below this share of its largest are rounding error."""
MOST_KEPT_CELLS = 20_000_000
"""Of the covariances that are kept between queries."""
LEAST_NOISE = 1e-20
"""Stands for 1/β = 0, as a share of the variance that the weights explain."""


@dataclass(frozen=True, eq=False)
class CholeskySolver(OnSpectrum):
    sizes: tuple[int, ...]

    @cached_property
    def arrowhead(self) -> Arrowhead:
        return arrange(self.spectrum, self.sizes)

    @cached_property
    def group_eigenvalues(self) -> list[Array]:
        head, found = self.arrowhead, []
        if head.groups == self.spectrum.width:
            return [square if square[0] else square[:0] for square in (head.rest**2).sum(axis=0)[:, None]]
        for group, size in enumerate(self.sizes):
            if group == head.largest and size > 1:
                singular = head.singular
            elif size == 1:
                singular = np.linalg.norm(head.rest[:, head.owners == group], axis=0)
            else:
                singular = np.linalg.svdvals(head.rest[:, head.owners == group])
            found.append(singular[singular > RANK_TOLERANCE * singular.max(initial=0)] ** 2)
        return found

    @property
    def cost(self) -> float:
        rank, width = self.arrowhead.rest.shape
        return (rank + width) * (width + 1) ** 2

    def factors(self, variances: Array, columns: int = 1) -> Iterator[tuple[slice, Factor]]:
        """In blocks of points, small enough for that many columns to be whitened at each."""
        rank, width = self.arrowhead.rest.shape
        for points in row_blocks(len(variances), (rank + width) * (width + columns), least=1):
            yield points, self.arrowhead.factor(variances[points])

    def terms(self, log_ratios: Array) -> tuple[Array, Array]:
        misfit, complexity = np.empty((2, len(log_ratios)))
        for points, factor in self.factors(np.exp(-log_ratios)):
            upper, lower = factor.whiten(self.arrowhead.target[:, None])
            misfit[points] = (upper**2).sum(axis=(1, 2)) + (lower**2).sum(axis=(1, 2))
            complexity[points] = factor.log_determinant
        return misfit + self.spectrum.residual_ss, complexity + self.spectrum.flat.log_volume

    def determined(self, log_ratios: Array) -> Determined:
        head, variances = self.arrowhead, np.exp(-log_ratios)
        parameters, error_ss = np.zeros(variances.shape), np.empty(len(variances))
        means = np.empty((len(variances), head.width))
        for points, factor in self.factors(variances):
            means[points], errors = _means_and_errors(head, factor, variances[points])
            error_ss[points] = self.spectrum.residual_ss + (errors**2).sum(axis=1)
            # γ_j = 1 − α_j Σ_jj, rearranged so that a tiny one keeps its digits.
            scaled = factor.damping[:, :, None] * head.rest[:, factor.used] * factor.sds[:, None, :]
            by_column = np.einsum("pkj,pkj->pj", scaled, factor.top @ factor.bottom.mT)
            np.add.at(parameters[points].T, head.owners[factor.used], by_column.T)
            fitted = variances[points, head.largest, None] * (head.singular * factor.damping) ** 2
            parameters[points, head.largest] += (fitted * (1 - (factor.top**2).sum(axis=2))).sum(axis=1)
        weight_ss = group_sums(head.weights(means) ** 2, self.sizes)
        return Determined(parameters, weight_ss, self.spectrum.count - parameters.sum(axis=1), error_ss)

    def weights_given(self, variances: Variances) -> "CholeskyGaussians":
        explained = variances.prior @ group_sums(self.spectrum.column_ss, self.sizes)
        noise = np.where(variances.noise > 0, variances.noise, LEAST_NOISE * explained)
        return CholeskyGaussians(self, variances._replace(noise=noise))

    @cached_property
    def _group_roots(self) -> list[Array]:
        """Of each Φ_g Φ_gᵀ, no wider than they are tall."""
        parts = reduced_groups(self.spectrum, self.sizes)
        return [np.linalg.qr(part.T, mode="r").T if part.shape[1] > len(part) else part for part in parts]

    def overlap(self, first: int, second: int) -> float:
        return float(((self._group_roots[first].T @ self._group_roots[second]) ** 2).sum())

    def outside_group(self, vectors: Array, group: int) -> Array:
        part = np.split(vectors, np.cumsum(self.sizes[:-1]), axis=1)[group]
        columns = reduced_groups(self.spectrum, self.sizes)[group]
        seen = np.linalg.svd(columns, full_matrices=False)[2][: len(self.group_eigenvalues[group])]
        outside = ((part - part @ seen.T @ seen) ** 2).sum(axis=1)
        return np.where(outside > 1e-20 * (part**2).sum(axis=1), outside, 0.0)

    def covariance(self, alpha: Array, beta: float) -> "CholeskyCovariance":
        variances, head = beta / alpha[None], self.arrowhead
        factor = head.factor(variances)
        own_sds, loadings = _covariance_roots(head, factor, variances)
        return CholeskyCovariance(head, own_sds[0] / beta**0.5, loadings[0] / beta**0.5, alpha**-0.5)

    def leave_out(self, rows: LeftOut, log_ratios: Array) -> tuple[Array, Array]:
        assert isinstance(rows, DenseRows)
        head, own_points = self.arrowhead, log_ratios.ndim == 3
        left = rows.left @ head.rotation
        variances = np.exp(-log_ratios).reshape(-1, head.groups)
        error, precision = np.zeros((2, len(variances), 1 if own_points else len(rows)))
        for points, factor in self.factors(variances, error.shape[1]):
            whitened_rows = factor.whiten(left[points, :, None] if own_points else left.T)
            for row, target in zip(whitened_rows, factor.whiten(head.target[:, None]), strict=True):
                error[points] += (target.mT @ row)[:, 0]
                precision[points] += np.einsum("pkr,pkr->pr", row, row)
        if not own_points:
            error, precision = error.T, precision.T
        return rows.residual[:, None] + error, rows.slack[:, None] + precision

    def maxima(self, without: LeftOut | None = None) -> Maxima:
        from bayescompare.algebra.search import search_maxima

        assert without is None or isinstance(without, DenseRows)
        return search_maxima(self, without)


def solver_for(spectrum: Spectrum, sizes: tuple[int, ...]) -> Solver:
    return SpectralSolver(spectrum) if len(sizes) == 1 else CholeskySolver(spectrum, sizes)


def _means_and_errors(head: Arrowhead, factor: Factor, variances: Array) -> tuple[Array, Array]:
    """The mean of the weights' coordinates at each point, and z less its fit."""
    upper, lower = factor.whiten(head.target[:, None])
    errors, means = factor.damping * upper[:, :, 0], np.zeros((len(variances), head.width))
    means[:, : head.diagonal_width] = (variances[:, head.largest, None] * head.singular * errors)[
        :, : head.diagonal_width
    ]
    means[:, head.diagonal_width + factor.used] = factor.sds * lower[:, :, 0]
    return means, errors


def _covariance_roots(head: Arrowhead, factor: Factor, variances: Array) -> tuple[Array, Array]:
    """β times the coordinates' covariance is diag(own sds², 0) + loadings·loadingsᵀ."""
    size = head.diagonal_width
    own_sds = np.sqrt(variances[:, head.largest, None]) * factor.damping[:, :size]
    root = factor.sds[:, :, None] * factor.bottom
    loadings = np.zeros((len(variances), head.width, len(factor.used)))
    loadings[:, :size] = -(own_sds**2 * head.singular[:size])[:, :, None] * (head.rest[:size, factor.used] @ root)
    loadings[:, size + factor.used] = root
    return own_sds, loadings


@dataclass(frozen=True, eq=False)
class CholeskyGaussians:
    solver: CholeskySolver
    variances: Variances

    @property
    def _ratios(self) -> Array:
        return self.variances.prior / self.variances.noise[:, None]

    def _build_roots(self) -> Iterator[tuple[slice, Array, Array, Array]]:
        head, ratios = self.solver.arrowhead, self._ratios
        for points, factor in self.solver.factors(ratios):
            means = _means_and_errors(head, factor, ratios[points])[0]
            yield points, means, *_covariance_roots(head, factor, ratios[points])

    @cached_property
    def _kept_roots(self) -> list[tuple[slice, Array, Array, Array]] | None:
        head = self.solver.arrowhead
        small = len(self.variances.noise) * head.width * len(head.owners) <= MOST_KEPT_CELLS
        return list(self._build_roots()) if small else None

    def _roots(self) -> Iterator[tuple[slice, Array, Array, Array]]:
        """Blocks of points, each with its means, own sds and loadings."""
        return iter(self._kept_roots or self._build_roots())

    @cached_property
    def _means(self) -> Array:
        return np.concatenate([means for _, means, _, _ in self._roots()])

    @cached_property
    def mean(self) -> Array:
        return self.solver.arrowhead.weights(self.variances.weight[None] @ self._means)[0]

    def means(self, vectors: Array, flat: Array) -> Array:
        vectors = self.solver.spectrum.flat.projected(vectors, flat)
        return self.solver.arrowhead.split(vectors)[0] @ self._means.T

    def moments(self, vectors: Array, flat: Array) -> tuple[Array, Array]:
        head = self.solver.arrowhead
        coordinates, outside = head.split(self.solver.spectrum.flat.projected(vectors, flat))
        own_squares = coordinates[:, : head.diagonal_width] ** 2
        mean, variance = np.empty((2, len(self.variances.noise), len(vectors)))
        for points, means, own_sds, loadings in self._roots():
            shared = coordinates @ loadings
            mean[points] = means @ coordinates.T
            variance[points] = own_sds**2 @ own_squares.T + np.einsum("prm,prm->pr", shared, shared)
        return mean.T, variance.T * self.variances.noise + outside @ self.variances.prior.T

    def draw(self, rng: np.random.Generator, repeats: int = 1) -> Array:
        head, (prior, noise, _) = self.solver.arrowhead, self.variances
        coordinates = np.empty((len(noise), repeats, head.width))
        for points, means, own_sds, loadings in self._roots():
            deviations = rng.standard_normal((len(means), repeats, loadings.shape[2])) @ loadings.mT
            own = deviations[:, :, : head.diagonal_width]
            own += own_sds[:, None] * rng.standard_normal(own.shape)
            coordinates[points] = means[:, None] + np.sqrt(noise[points, None, None]) * deviations
        weights, prior = head.weights(coordinates.reshape(-1, head.width)), np.repeat(prior, repeats, axis=0)
        for group, columns, _, directions in head.rotated:
            if directions.shape[0] > directions.shape[1]:
                free = rng.standard_normal((len(weights), len(directions)))
                weights[:, columns] += np.sqrt(prior[:, group, None]) * (free - free @ directions @ directions.T)
        return weights


@dataclass(frozen=True, eq=False)
class CholeskyCovariance:
    """Its root is block triangular in the arrowhead's coordinates, and the prior's sd outside them."""

    head: Arrowhead
    own_sds: Array
    loadings: Array
    prior_sds: Array

    def _join(self, coordinates: Array, vector: Array, outside_power: int) -> Array:
        """Weights with those coordinates, plus the part of `vector` outside them times a power of the prior's sd."""
        result = self.head.weights(coordinates[None])[0]
        for group, columns, _, directions in self.head.rotated:
            if directions.shape[0] > directions.shape[1]:
                outside = vector[columns] - directions @ (vector[columns] @ directions)
                result[columns] += self.prior_sds[group] ** outside_power * outside
        return result

    def _parts(self, vector: Array) -> list[Array]:
        return np.split(self.head.split(vector[None])[0][0], [self.head.diagonal_width])

    def times(self, vector: Array) -> Array:
        return self.root_times(self.root_transposed_times(vector))

    def root_times(self, vector: Array) -> Array:
        own, shared = self._parts(vector)
        coordinates = self.loadings @ shared
        coordinates[: len(own)] += self.own_sds * own
        return self._join(coordinates, vector, 1)

    def root_transposed_times(self, vector: Array) -> Array:
        own, shared = self._parts(vector)
        return self._join(np.append(self.own_sds * own, np.append(own, shared) @ self.loadings), vector, 1)

    def whiten(self, vector: Array) -> Array:
        own, shared = self._parts(vector)
        shared = np.linalg.solve(self.loadings[len(own) :], shared)
        return self._join(np.append((own - self.loadings[: len(own)] @ shared) / self.own_sds, shared), vector, -1)
