"""The posterior of the levels' weights and of the narrow unknowns, at each of some points."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.algebra.levels.combinations import Combinations
from bayescompare.algebra.levels.interpolation import FOR_MOMENTS, Nodes, distinct_rows
from bayescompare.algebra.levels.remainder import Remainder
from bayescompare.algebra.solver import Variances
from bayescompare.basics.arrays import Array, Indices, row_blocks

if TYPE_CHECKING:
    from bayescompare.algebra.levels.solver import LevelSolver


@dataclass(frozen=True, eq=False)
class AtRatios:
    """Means, and β times variances, which depend on v alone."""

    solver: "LevelSolver"
    variances: Array
    """Points × groups of v."""

    @cached_property
    def nodes(self) -> Nodes:
        return self.solver.nodes(self.variances, FOR_MOMENTS)

    @cached_property
    def remainder(self) -> Remainder:
        return self.solver.remainder(self.variances, self.nodes)

    def _loadings(self, rows: Combinations) -> Array:
        return np.array([rows.loadings(responses) for responses in self.solver.responses(self.nodes)])

    def _level_variances(self, rows: Combinations) -> Array:
        return np.array([rows.variance_given_narrow(spread) for spread in self.solver.spreads(self.nodes)])

    def mean_weights(self, shares: Array) -> Array:
        """The mean of w, averaged over the points."""
        sums, unknowns = self.solver.sums, shares[:, None] * self.remainder.mean
        by_node = zip(self.solver.responses(self.nodes), self.nodes.shares(unknowns), strict=True)
        levels = np.sum([responses @ held for responses, held in by_node], axis=0)
        return sums.joined(levels, unknowns.sum(axis=0)[sums.narrow.flat.width : -1])

    def means(self, rows: Combinations) -> Array:
        """Points × rows."""
        loadings, means = self._loadings(rows), np.empty((len(self.variances), len(rows)))
        for points in row_blocks(len(means), loadings[0].size):
            means[points] = (self.nodes.at(loadings, points) @ self.remainder.mean[points, :, None])[:, :, 0]
        return means

    def moments(self, rows: Combinations) -> tuple[Array, Array]:
        """Points × rows of each."""
        loadings, variances = self._loadings(rows), self.nodes.at(self._level_variances(rows))
        means = np.empty(variances.shape)
        for points in row_blocks(len(means), loadings[0].size):
            own = self.nodes.at(loadings, points)
            means[points] = (own @ self.remainder.mean[points, :, None])[:, :, 0]
            deviations = own @ self.remainder.root[points]
            variances[points] += np.einsum("prk,prk->pr", deviations, deviations)
        return means, variances

    def own_moments(self, rows: Combinations, places: Indices) -> tuple[Array, Array]:
        """Each row's at its own few points, whose places are given as rows × points."""
        loadings, level_variances = self._loadings(rows), self._level_variances(rows)
        means, variances = np.empty((2, *places.shape))
        for column, points in enumerate(places.T):
            own = self.nodes.at_own(loadings, points)
            means[:, column] = np.einsum("ry,ry->r", own, self.remainder.mean[points])
            deviations = np.einsum("ry,ryk->rk", own, self.remainder.root[points])
            variances[:, column] = self.nodes.at_own(level_variances, points) + (deviations**2).sum(axis=1)
        return means, variances


@dataclass(frozen=True, eq=False)
class LevelGaussians:
    solver: "LevelSolver"
    variances: Variances

    @cached_property
    def _distinct(self) -> tuple[AtRatios, Indices]:
        ratios, place = distinct_rows(self.variances.prior / self.variances.noise[:, None])
        return AtRatios(self.solver, ratios), place

    @cached_property
    def mean(self) -> Array:
        at, place = self._distinct
        return at.mean_weights(np.bincount(place, self.variances.weight))

    def means(self, vectors: Array, flat: Array) -> Array:
        at, place = self._distinct
        return at.means(Combinations.from_dense(self.solver.sums, vectors, flat))[place].T

    def moments(self, vectors: Array, flat: Array) -> tuple[Array, Array]:
        (at, place), rows = self._distinct, Combinations.from_dense(self.solver.sums, vectors, flat)
        means, variances = at.moments(rows)
        of_weights = np.maximum(variances - rows.flat_leverage, 0)  # the rest is that of b given w
        return means[place].T, of_weights[place].T * self.variances.noise

    def draw(self, rng: np.random.Generator, repeats: int = 1) -> Array:
        (at, place), sums = self._distinct, self.solver.sums
        place, noise_sds = np.repeat(place, repeats), np.repeat(np.sqrt(self.variances.noise), repeats)[:, None]
        weights, order = np.empty((len(place), sums.width)), np.argsort(place, kind="stable")
        for point, chosen in enumerate(np.split(order, np.cumsum(np.bincount(place))[:-1])):
            elimination, root = self.solver.eliminate(at.variances[point, self.solver.sparse_groups]), at.remainder.root
            responses = elimination.responses()
            for block in row_blocks(len(chosen), sums.width):
                draws = chosen[block]
                deviations = rng.standard_normal((len(draws), root.shape[2])) @ root[point].T
                unknowns = at.remainder.mean[point] + noise_sds[draws] * deviations
                levels = unknowns @ responses.T + noise_sds[draws] * elimination.deviations(rng, len(draws))
                weights[draws] = sums.joined(levels, unknowns[:, sums.narrow.flat.width : -1])
        return weights
