"""The `Solver` interface, on the sums of many levels."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescompare.algebra.arrowhead import reduced_groups
from bayescompare.algebra.cholesky import RANK_TOLERANCE, CholeskySolver, solver_for
from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.levels.elimination import Elimination, Spread
from bayescompare.algebra.levels.gaussians import AtRatios, LevelGaussians
from bayescompare.algebra.levels.interpolation import FOR_EVIDENCE, FOR_MOMENTS, Box, Nodes, choose_nodes, distinct_rows
from bayescompare.algebra.levels.kept import Kept
from bayescompare.algebra.levels.left_out import LevelRows
from bayescompare.algebra.levels.reduced import dense_spectrum
from bayescompare.algebra.levels.remainder import Remainder, solve_remainder
from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.algebra.solver import Covariance, Determined, Gaussians, Maxima, Solver, Variances, noise_variance
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array, Indices, group_sums, row_blocks

MOST_ODDS = 1e11
"""Of v times the largest level's sum of squares. Beyond it the prior is lost in the rounding of the sums,
and the dense solver takes over.
"""
SAFE_ODDS = MOST_ODDS / 100
DEAR_FACTOR, MOST_USUAL_NODES = 1e6, 400
LEAST_LEVEL_SHARE = 1e-6
"""Of the largest level's sum of squares, so that a level with a tiny slope does not lead a search so far."""


@dataclass(frozen=True, eq=False)
class LevelSolver:
    sums: LevelSums
    sizes: tuple[int, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is kept."""
        return LevelSolver, (self.sums, self.sizes)

    @cached_property
    def dense(self) -> Solver:
        return solver_for(dense_spectrum(self.sums), self.sizes)

    @property
    def spectrum(self) -> Spectrum:
        return self.dense.spectrum

    @cached_property
    def group_of_column(self) -> Indices:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def block_groups(self) -> Indices:
        """The group of each block of levels."""
        return self.group_of_column[self.sums.block_starts]

    @cached_property
    def sparse_groups(self) -> Indices:
        return np.unique(self.block_groups)

    @cached_property
    def narrow_groups(self) -> Indices:
        """The group of each narrow weight."""
        return self.group_of_column[self.sums.narrow_places]

    @cached_property
    def _narrow_sizes(self) -> tuple[int, ...]:
        return tuple(np.bincount(self.narrow_groups, minlength=len(self.sizes)).tolist())

    @cached_property
    def _largest_eigenvalues(self) -> Array:
        """A bound on those of each sparse group's ZᵀZ."""
        largest = [self.sums.level_ss[block].max() for block in self.sums.blocks]
        return np.bincount(self.block_groups, largest)[self.sparse_groups]

    @cached_property
    def group_eigenvalues(self) -> list[Array]:
        """Each level's sum of squares stands for one. The flat columns move few of them far."""
        found = []
        for group, columns in enumerate(reduced_groups(self.sums.narrow, self._narrow_sizes)):
            singular = np.linalg.svdvals(columns)
            parts = [singular[singular > RANK_TOLERANCE * singular.max(initial=0)] ** 2]
            parts += [
                self.sums.level_ss[self.sums.blocks[block]] for block in np.flatnonzero(self.block_groups == group)
            ]
            values = np.sort(np.concatenate(parts))[::-1]
            least = LEAST_LEVEL_SHARE * values[0] if group in self.sparse_groups else 0.0
            found.append(np.maximum(values[values > 0], least))
        return found

    @cached_property
    def most_variances(self) -> Array:
        most = np.full(len(self.sizes), np.inf)
        most[self.sparse_groups] = SAFE_ODDS / self._largest_eigenvalues
        return most

    @cached_property
    def unshrunk_weights(self) -> Array:
        variances = np.array([SAFE_ODDS / found[0] if len(found) else 0.0 for found in self.group_eigenvalues])
        return AtRatios(self, np.minimum(variances, self.most_variances)[None]).mean_weights(np.ones(1))

    @cached_property
    def unshrunk_variances(self) -> Array:
        """Each group's v if those weights were known exactly, which is mostly above the v that fits best."""
        column_ss = self.sums.column_ss
        explained, total = (
            group_sums(values, self.sizes) for values in (column_ss * self.unshrunk_weights**2, column_ss)
        )
        return explained / np.where(total > 0, total, 1) / noise_variance(self.sums)

    def keeps_its_digits(self) -> bool:
        """Whether the v that fit these data are well short of where the sums fail."""
        return bool((self.unshrunk_variances < self.most_variances / 10).all())

    @property
    def factor_cost(self) -> float:
        """The multiplications of one elimination's Cholesky factor."""
        return 0.0 if self.sums.others_are_apart else self.sums.shared.shape[1] ** 3 / 3

    @property
    def cost(self) -> float:
        size = self.sums.to_frame.shape[1]
        return self.factor_cost + (len(self.sums.level_places) + 4 * size) * size**2

    @property
    def shared_cost(self) -> float:
        unshared = self.factor_cost if self._usual_box is None else 0.0
        return 4 * self.sums.to_frame.shape[1] ** 3 + unshared

    def nodes(self, variances: Array, error: float) -> Nodes:
        usual = self._usual_box if len(variances) > 1 else None
        return choose_nodes(variances[:, self.sparse_groups], self._largest_eigenvalues, error, usual)

    @cached_property
    def _usual_box(self) -> Box | None:
        """Where a posterior's points lie. If factors are dear, every query there shares one set of nodes."""
        from bayescompare.algebra.levels.search import likely_range

        if self.factor_cost < DEAR_FACTOR:
            return None
        ends = likely_range(self._searcher, self._whole_maxima.log_ratio[0])[:, self.sparse_groups]
        box = Box(self._largest_eigenvalues, *np.log1p(ends * self._largest_eigenvalues))
        return box if math.prod(box.counts(FOR_MOMENTS)) <= MOST_USUAL_NODES else None

    @cached_property
    def _searcher(self) -> "LevelSolver":
        """For the search that the usual box comes from."""
        return _WithoutUsualBox(self.sums, self.sizes)

    def eliminate(self, node: Array) -> Elimination:
        return Elimination.at(self.sums, node[np.searchsorted(self.sparse_groups, self.block_groups)])

    @cached_property
    def _kept(self) -> dict[str, Kept]:
        sums = self.sums
        others = 0 if sums.others_are_apart else sums.shared.shape[1]
        cells = {
            "triangles": 4 * sums.frame_gram.size + 10_000,
            "responses": 8 * len(sums.level_places) * sums.to_frame.shape[1],
            "spreads": others**2 + 40 * len(sums.level_places),
        }
        return {kind: Kept(kind, each) for kind, each in cells.items()}

    def _triangles(self, nodes: Nodes) -> tuple[Array, Array]:
        def compute(node: Array) -> tuple[Array, float]:
            elimination = self.eliminate(node)
            return elimination.triangle(), elimination.log_determinant

        triangles, log_determinants = zip(*self._kept["triangles"].get(nodes.variances, compute), strict=True)
        return np.array(triangles), np.array(log_determinants)

    def responses(self, nodes: Nodes) -> list[Array]:
        return self._kept["responses"].get(nodes.variances, lambda node: self.eliminate(node).responses())

    def spreads(self, nodes: Nodes) -> list[Spread]:
        return self._kept["spreads"].get(nodes.variances, lambda node: self.eliminate(node).spread())

    def remainder(self, variances: Array, nodes: Nodes) -> Remainder:
        triangles = nodes.at(self._triangles(nodes)[0])
        return solve_remainder(self.sums, triangles, variances[:, self.narrow_groups])

    def _is_too_wide(self, variances: Array) -> bool:
        return not (variances[:, self.sparse_groups] * self._largest_eigenvalues <= MOST_ODDS).all()

    def terms(self, log_ratios: Array) -> tuple[Array, Array]:
        variances, place = distinct_rows(np.exp(-log_ratios))
        if self._is_too_wide(variances):
            return self.dense.terms(log_ratios)
        nodes = self.nodes(variances, FOR_EVIDENCE)
        triangles, log_determinants = self._triangles(nodes)
        complexity = nodes.at(log_determinants) + self.sums.narrow.flat.log_volume
        misfit = np.empty(len(variances))
        for points in row_blocks(len(variances), self.sums.to_frame.size):
            found = solve_remainder(self.sums, nodes.at(triangles, points), variances[points][:, self.narrow_groups])
            misfit[points] = found.misfit
            complexity[points] += found.complexity
        return misfit[place], complexity[place]

    def determined(self, log_ratios: Array) -> Determined:
        variances, sums = np.exp(-log_ratios), self.sums
        if self._is_too_wide(variances):
            return self.dense.determined(log_ratios)
        at = AtRatios(self, variances)
        mean, root = at.remainder.mean, at.remainder.root
        parameters, weight_ss = np.zeros((2, *variances.shape))
        np.add.at(parameters.T, self.narrow_groups, at.remainder.parameters.T)
        np.add.at(weight_ss.T, self.narrow_groups, mean[:, sums.narrow.flat.width : -1].T ** 2)
        given_narrow = at.nodes.at(np.array([spread.parameters for spread in self.spreads(at.nodes)]))
        responses = self.responses(at.nodes)
        for number, (block, group) in enumerate(zip(sums.blocks, self.block_groups, strict=True)):
            # Over v, so that it keeps its digits where v is tiny.
            own = at.nodes.variances[:, np.searchsorted(self.sparse_groups, group), None, None]
            squares = np.array([each[block].T @ each[block] for each in responses]) / np.where(own > 0, own, 1)
            squares = at.nodes.at(squares)
            weight_ss[:, group] += variances[:, group] * np.einsum("py,pyz,pz->p", mean, squares, mean)
            parameters[:, group] += given_narrow[:, number] - (root * (squares @ root)).sum(axis=(1, 2))
        error_ss = at.remainder.misfit - (weight_ss / np.where(variances > 0, variances, 1)).sum(axis=1)
        return Determined(parameters, weight_ss, sums.count - parameters.sum(axis=1), error_ss)

    @np.errstate(divide="ignore", invalid="ignore")
    def weights_given(self, variances: Variances) -> Gaussians:
        if self._is_too_wide(variances.prior / variances.noise[:, None]):
            return self.dense.weights_given(variances)
        return LevelGaussians(self, variances)

    def error_ss(self, weights: Array) -> Array:
        sums, levels, narrow = self.sums, weights[:, self.sums.level_places], weights[:, self.sums.narrow_places]
        flat = -levels @ sums.cross[:, : sums.narrow.flat.width]
        along = np.hstack([flat, narrow, np.ones((len(weights), 1))]) @ sums.to_frame.T
        of_levels = (levels * (levels @ sums.gram + 2 * along @ sums.cross.T)).sum(axis=1)
        return of_levels + (along * (along @ sums.frame_gram)).sum(axis=1)

    def overlap(self, first: int, second: int) -> float:
        sums, flat = self.sums, self.sums.narrow.flat.width
        groups, reduced = self.group_of_column[sums.level_places], reduced_groups(sums.narrow, self._narrow_sizes)
        one, other = np.flatnonzero(groups == first), np.flatnonzero(groups == second)
        gram, removed, also_removed = sums.gram[one][:, other], sums.cross[one, :flat], sums.cross[other, :flat]
        total = (gram**2).sum() - 2 * (removed * (gram @ also_removed)).sum()
        total += ((removed.T @ removed) * (also_removed.T @ also_removed)).sum()
        total += ((sums.cross[one, flat:-1] @ reduced[second]) ** 2).sum()
        total += ((sums.cross[other, flat:-1] @ reduced[first]) ** 2).sum()
        return float(total + ((reduced[first].T @ reduced[second]) ** 2).sum())

    def outside_group(self, vectors: Array, group: int) -> Array:
        if group in self.sparse_groups:
            return self.dense.outside_group(vectors, group)
        present = np.unique(self.narrow_groups)
        narrow = CholeskySolver(self.sums.narrow, tuple(self._narrow_sizes[each] for each in present))
        return narrow.outside_group(vectors[:, self.sums.narrow_places], int(np.searchsorted(present, group)))

    def covariance(self, alpha: Array, beta: float) -> Covariance:
        return self.dense.covariance(alpha, beta)

    def leave_out(self, rows: LeftOut, log_ratios: Array) -> tuple[Array, Array]:
        assert isinstance(rows, LevelRows)
        variances = np.exp(-log_ratios).reshape(-1, len(self.sizes))
        if self._is_too_wide(variances):
            return self.dense.leave_out(rows.dense(self.spectrum), log_ratios)
        variances, place = distinct_rows(variances)
        at = AtRatios(self, variances)
        if log_ratios.ndim == 3:
            fitted, leverage = at.own_moments(rows.fits, place.reshape(log_ratios.shape[:2]))
        else:
            fitted, leverage = (values[place].T for values in at.moments(rows.fits))
        return rows.target[:, None] - fitted, 1 - leverage

    def maxima(self, without: LeftOut | None = None) -> Maxima:
        from bayescompare.algebra.levels.search import search_maxima

        return self._whole_maxima if without is None else search_maxima(self, without)

    @cached_property
    def _whole_maxima(self) -> Maxima:
        from bayescompare.algebra.levels.search import search_maxima

        return search_maxima(self._searcher, None)


class _WithoutUsualBox(LevelSolver):
    _usual_box = None
