"""Predictions, weights and coefficients: quantities linear in w, each summarised by itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayescompare.algebra.solver import Variances
from bayescompare.basics.arrays import Array, Indices, row_blocks
from bayescompare.basics.errors import InputError, require_between, require_choice
from bayescompare.basics.phrases import legible
from bayescompare.data.inputs import Inputs
from bayescompare.model.coefficients import CoefficientMap, coefficient_map
from bayescompare.model.design import Design
from bayescompare.posterior.condensing import condensed
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.narrowing import Narrowed
from bayescompare.posterior.posteriors import Conditional, MeanField, Posterior, Query, RowScores

if TYPE_CHECKING:
    import pandas as pd

LEVELS = np.array([0.05, 0.5, 0.95])
FEW_CELLS = 10_000
"""Of quantities × points. So few are quicker to summarise than to condense."""
MOST_IN_FULL = 100
"""The intervals of more named quantities than this come from a condensed posterior."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _AtPoints(Conditional):
    points: Variances

    @cached_property
    def variances(self) -> Variances:
        return self.points


class Estimate(NamedTuple):
    mean: float
    sd: float
    q05: float
    median: float
    q95: float


@dataclass(frozen=True, eq=False, repr=False)
class Marginals:
    """Each summary is an array, computed in blocks when it is first asked for."""

    posterior: Posterior
    design: Design
    size: int
    query: Callable[[slice], Query]

    def __len__(self) -> int:
        return self.size

    def blocks(self, components: int | None = None) -> Iterator[tuple[slice, Query]]:
        width = self.design.width + (components or len(self.posterior.variances.weight))
        return ((rows, self.query(rows)) for rows in row_blocks(self.size, width, least=self.posterior.least_block))

    def _gather(self, summary: Callable[[Query], Array], components: int | None = None) -> Array:
        return np.concatenate([np.empty(0), *(summary(query) for _, query in self.blocks(components))])

    @cached_property
    def mean(self) -> Array:
        return self._gather(self.posterior.mean, components=1)

    @cached_property
    def sd(self) -> Array:
        """Infinite where it does not exist."""
        return np.sqrt(self._gather(self.posterior.variance))

    def quantile(self, probability: float) -> Array:
        require_between("A quantile's probability", probability, 0, 1)
        return np.concatenate([np.empty(0), *(mixture.quantile(probability) for _, mixture in self._mixtures())])

    def _mixtures(self) -> Iterator[tuple[slice, Mixture]]:
        if 0 < self.size <= self.posterior.least_block:
            return iter([(slice(0, self.size), self._only_mixture)])
        return ((rows, self.posterior.mixture(query)) for rows, query in self.blocks())

    @cached_property
    def _only_mixture(self) -> Mixture:
        return self.posterior.mixture(self.query(slice(0, self.size)))

    @cached_property
    def q05(self) -> Array:
        return self.quantile(0.05)

    @cached_property
    def median(self) -> Array:
        return self.quantile(0.5)

    @cached_property
    def q95(self) -> Array:
        return self.quantile(0.95)

    def mixtures_of(self, indices: Indices) -> Iterator[Mixture]:
        """Of some of the quantities, in blocks."""
        if 0 < self.size <= self.posterior.least_block:
            return iter([self._only_mixture.take(indices)])
        chosen = Marginals(self.posterior, self.design, len(indices), partial(_chosen, self.query, indices.tolist()))
        return (mixture for _, mixture in chosen._mixtures())

    def cdf(self, values: ArrayLike) -> Array:
        checked = self._checked(values)
        return np.concatenate([mixture.cdf(checked[rows]) for rows, mixture in self._mixtures()])

    def _checked(self, values: ArrayLike) -> Array:
        try:
            checked = np.asarray(values, dtype=np.float64).reshape(self.size)
        except (TypeError, ValueError):
            raise InputError(f"Expected {self.size} numbers, one for each row.") from None
        if not np.isfinite(checked).all():
            raise InputError("The values to score must be finite.")
        return checked

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({field: getattr(self, field) for field in Estimate._fields})

    def __repr__(self) -> str:
        if self.size > 1000:
            return f"<{type(self).__name__} of {self.size:,} values>"
        return legible(repr(self.to_frame()))


class Prediction(Marginals):
    """The distribution of a new target at each row, noise included."""

    def score(self, t: ArrayLike) -> RowScores:
        target = self._checked(t)
        return RowScores.join([self.posterior.score(query, target[rows]) for rows, query in self.blocks()])

    def log_density(self, t: ArrayLike) -> Array:
        return self.score(t).log_density


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Marginals):
    """Named quantities. `estimates["x"]` gives one of them."""

    names: tuple[str, ...]
    means: Array
    """Given outright, since the queries would cost M² to build."""
    normal_sds: Array | None = None
    """Likewise, if each is simply normal."""

    @cached_property
    def mean(self) -> Array:
        return self.means

    @property
    def _is_one_gaussian(self) -> bool:
        if self.normal_sds is not None:
            return True
        return self.size > 0 and isinstance(self.posterior, Conditional) and len(self.posterior.variances.weight) == 1

    @cached_property
    def _one_gaussian(self) -> Mixture:
        """Of a point estimate, which is small enough to keep for both the sds and the quantiles."""
        if self.normal_sds is not None:
            return Mixture(self.means[:, None], self.normal_sds[:, None], np.ones(1))
        parts = [(mixture.location, mixture.scale) for _, mixture in self._mixtures()]
        location, scale = np.concatenate(parts, axis=1)
        return Mixture(location, scale, np.ones(1))

    @cached_property
    def sd(self) -> Array:
        """Infinite where it does not exist."""
        if self._is_one_gaussian:
            return self._one_gaussian.scale[:, 0]
        return np.sqrt(self._gather(self.posterior.variance))

    @cached_property
    def central(self) -> Array:
        """The 5%, 50% and 95% quantiles, as 3 × quantities, from one pass."""
        if self._is_one_gaussian:
            return self._one_gaussian.quantiles(LEVELS)
        source = self if self.size <= MOST_IN_FULL else self.condensed()
        return np.hstack([np.empty((3, 0)), *(mixture.quantiles(LEVELS) for _, mixture in source._mixtures())])

    @cached_property
    def q05(self) -> Array:
        return self.central[0]

    @cached_property
    def median(self) -> Array:
        return self.central[1]

    @cached_property
    def q95(self) -> Array:
        return self.central[2]

    def condensed(self) -> "Estimates":
        """The same quantities on fewer points of the precisions, where that keeps their central quantiles."""
        posterior = self.posterior
        if not isinstance(posterior, Conditional) or self.size * len(posterior.variances.weight) < FEW_CELLS:
            return self
        points = condensed(posterior.variances)
        if points is posterior.variances:
            return self
        return replace(self, posterior=_AtPoints(posterior.solver, posterior.precisions, points=points))

    def __getitem__(self, name: str) -> Estimate:
        require_choice("weight", name, self.names)
        one = self.take([self.names.index(name)])
        return Estimate(*(getattr(one, field).item() for field in Estimate._fields))

    def take(self, indices: Sequence[int]) -> "Estimates":
        """A few of them, without the cost of summarising the rest."""
        names, query = tuple(self.names[index] for index in indices), partial(_chosen, self.query, indices)
        return Estimates(self.posterior, self.design, len(indices), query, names, self.means[list(indices)])

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def to_frame(self) -> "pd.DataFrame":
        return super().to_frame().set_axis(list(self.names))


# Queries are partial applications of the functions below, since a closure could not be pickled.


def noiseless(design: Design, vectors: Array, flat: Array | None = None) -> Query:
    rows = len(vectors)
    flat = np.zeros((rows, design.flat_width)) if flat is None else flat
    return Query(vectors, flat, np.zeros((rows, len(design.sizes))), np.zeros(rows))


def _chosen(query: Callable[[slice], Query], indices: Sequence[int], rows: slice) -> Query:
    parts = [query(slice(index, index + 1)) for index in indices[rows]]
    return Query(*map(np.concatenate, zip(*parts, strict=True)))


def _new_rows(design: Design, inputs: Inputs, rows: slice) -> Query:
    part = inputs.take(rows)
    basis = design.matrix(part)
    if not np.abs(basis).max(initial=0) < 1e100:
        raise InputError("A new row lies so far from the training data that its basis functions overflow.")
    noise = np.ones(len(part)) if part.weights is None else 1 / part.weights
    return Query(basis, design.flat_matrix(part), design.unseen(part), noise)


def _unit_vectors(design: Design, rows: slice) -> Query:
    return noiseless(design, np.eye(rows.stop - rows.start, design.width, rows.start))


def _in_users_units(design: Design, coefficients: CoefficientMap, rows: slice) -> Query:
    return noiseless(design, *coefficients.vectors(rows))


def predict(posterior: Posterior, design: Design, inputs: Inputs) -> Prediction:
    return Prediction(posterior, design, len(inputs), partial(_new_rows, design, inputs))


def weights(posterior: Posterior, design: Design) -> Estimates:
    query: Callable[[slice], Query] = partial(_unit_vectors, design)
    means = posterior.weight_mean.copy()
    sds = posterior.weight_sds.copy() if isinstance(posterior, MeanField) else None
    if narrowed := Narrowed.of(posterior):
        posterior, query = narrowed.posterior, narrowed.single_weights
    return Estimates(posterior, design, design.width, query, design.names, means, sds)


def combinations(posterior: Posterior, design: Design, vectors: Array, flat: Array | None = None) -> Marginals:
    """vectors·w + flat·b, for each of their rows."""
    return Marginals(posterior, design, len(vectors), noiseless(design, vectors, flat).take)


def flat_coefficients(posterior: Posterior, design: Design) -> Estimates:
    """b, which multiplies the flat columns beside Φ as built."""
    query = noiseless(design, np.zeros((design.flat_width, design.width)), np.eye(design.flat_width))
    return Estimates(posterior, design, design.flat_width, query.take, design.flat_names, posterior.mean(query))


def coefficients(posterior: Posterior, design: Design) -> Estimates:
    mapping = coefficient_map(design)
    means = mapping.apply(posterior.weight_mean, posterior.flat_mean)
    return Estimates(posterior, design, len(means), partial(_in_users_units, design, mapping), mapping.names, means)
