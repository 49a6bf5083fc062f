"""A posterior over far more weights than rows, restated with one weight for each direction that the data saw.

One further weight stands for all the directions that they never saw, where w keeps its prior. That changes how
quantities vary together, but not the distribution of any one of them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescompare.algebra.solver import Variances
from bayescompare.algebra.spectral import SpectralGaussians, SpectralSolver, split
from bayescompare.algebra.spectrum import Spectrum
from bayescompare.basics.arrays import Array
from bayescompare.posterior.posteriors import Conditional, Posterior, Query

MANY_WEIGHTS = 2500


class _NarrowGaussians(SpectralGaussians):
    """V is the identity above a row of zeros, so there is no need to multiply by it."""

    def moments(self, vectors: Array, flat: Array) -> tuple[Array, Array]:
        return self.moments_along(vectors[:, :-1], vectors[:, -1] ** 2)

    def draw(self, rng: np.random.Generator, repeats: int = 1) -> Array:
        seen, prior = self.draw_along(rng, repeats), np.repeat(self.variances.prior[:, 0], repeats)
        return np.column_stack([seen, np.sqrt(prior) * rng.standard_normal(len(prior))])


class _NarrowSolver(SpectralSolver):
    def weights_given(self, variances: Variances) -> SpectralGaussians:
        return _NarrowGaussians(self.spectrum, variances)


@dataclass(frozen=True, eq=False)
class Narrowed:
    wide: Conditional

    @classmethod
    def of(cls, posterior: Posterior) -> "Narrowed | None":
        """None unless there is one group, with very many weights of which the data saw at most half."""
        if not (isinstance(posterior, Conditional) and isinstance(posterior.solver, SpectralSolver)):
            return None
        spectrum = posterior.solver.spectrum
        return cls(posterior) if spectrum.width >= max(MANY_WEIGHTS, 2 * spectrum.rank) else None

    @property
    def spectrum(self) -> Spectrum:
        return self.wide.solver.spectrum

    @cached_property
    def posterior(self) -> Conditional:
        """It answers the queries that the methods below give."""
        rank, flat = self.spectrum.rank, self.spectrum.flat
        flat = replace(flat, basis=np.zeros((flat.width, rank + 1)))
        solver = _NarrowSolver(replace(self.spectrum, directions=np.eye(rank + 1, rank), flat=flat))
        return replace(self.wide, solver=solver)

    def training_rows(self, query: Query, seen: Array) -> Query:
        """These have no part in the unseen directions. `seen` is from `Problem.along_directions`."""
        return query._replace(vectors=np.column_stack([seen, np.zeros(len(seen))]))

    def new_rows(self, query: Query) -> Query:
        """It serves any posterior on the same spectrum."""
        seen, unseen_square = split(self.spectrum, self.wide.projected(query))
        return query._replace(vectors=np.column_stack([seen, np.sqrt(unseen_square)]))

    def single_weights(self, indices: slice) -> Query:
        seen = self.spectrum.directions[indices]
        unseen_square = 1 - np.einsum("wk,wk->w", seen, seen)
        for place in np.flatnonzero(unseen_square < 1e-3):  # the subtraction has lost digits
            unit = np.eye(1, self.spectrum.width, indices.start + place)
            unseen_square[place] = self.wide.solver.outside_group(unit, 0).item()
        vectors, count = np.column_stack([seen, np.sqrt(unseen_square)]), len(seen)
        return Query(vectors, np.zeros((count, self.spectrum.flat.width)), np.zeros((count, 1)), np.zeros(count))
