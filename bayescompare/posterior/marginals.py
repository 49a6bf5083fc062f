"""Predictions, weights and coefficients: quantities linear in w, each summarised by itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayescompare.arrays import Array, row_blocks
from bayescompare.data.inputs import Inputs
from bayescompare.errors import InputError, require_between, require_choice
from bayescompare.model.design import Design
from bayescompare.model.spectrum import Spectrum
from bayescompare.posterior.posteriors import Posterior, Query, RowScores

if TYPE_CHECKING:
    import pandas as pd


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
        return ((rows, self.query(rows)) for rows in row_blocks(self.size, width, least=64))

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
        return self._gather(lambda query: self.posterior.mixture(query).quantile(probability))

    @cached_property
    def q05(self) -> Array:
        return self.quantile(0.05)

    @cached_property
    def median(self) -> Array:
        return self.quantile(0.5)

    @cached_property
    def q95(self) -> Array:
        return self.quantile(0.95)

    def cdf(self, values: ArrayLike) -> Array:
        checked = self._checked(values)
        return np.concatenate([self.posterior.mixture(query).cdf(checked[rows]) for rows, query in self.blocks()])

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
        return repr(self.to_frame()) if self.size <= 1000 else f"<{type(self).__name__} of {self.size:,} values>"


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

    @cached_property
    def mean(self) -> Array:
        return self.means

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


def _noiseless(vectors: Array, intercept: Array | float = 0.0) -> Query:
    zeros = np.zeros(len(vectors))
    return Query(vectors, zeros + intercept, zeros, noisy=False)


def _chosen(query: Callable[[slice], Query], indices: Sequence[int], rows: slice) -> Query:
    vectors, intercept, *_ = zip(*(query(slice(index, index + 1)) for index in indices[rows]), strict=True)
    return _noiseless(np.concatenate(vectors), np.concatenate(intercept))


def _new_rows(design: Design, inputs: Inputs, rows: slice) -> Query:
    part = inputs.take(rows)
    basis = design.matrix(part)
    if not np.abs(basis).max(initial=0) < 1e100:
        raise InputError("A new row lies so far from the training data that its basis functions overflow.")
    return Query(basis, np.ones(len(part)), design.unseen_levels(part), noisy=True)


def _unit_vectors(width: int, rows: slice) -> Query:
    return _noiseless(np.eye(rows.stop - rows.start, width, rows.start))


def _given_vectors(vectors: Array, intercept: float, rows: slice) -> Query:
    return _noiseless(vectors[rows], intercept)


def _in_users_units(origin: Array, per_unit: Array, first_slope: int, rows: slice) -> Query:
    is_intercept = np.arange(rows.start, rows.stop) == 0
    vectors = np.eye(len(is_intercept), len(origin), rows.start - 1 + first_slope) * per_unit
    vectors[is_intercept] = origin
    return _noiseless(vectors, is_intercept.astype(float))


def predict(posterior: Posterior, design: Design, inputs: Inputs) -> Prediction:
    return Prediction(posterior, design, len(inputs), partial(_new_rows, design, inputs))


def weights(posterior: Posterior, design: Design) -> Estimates:
    query = partial(_unit_vectors, design.width)
    return Estimates(posterior, design, design.width, query, design.names, posterior.weight_mean.copy())


def seen_weights(posterior: Posterior, design: Design, spectrum: Spectrum) -> Marginals:
    """Vᵀw: the combinations of weights that the data bear on."""
    return Marginals(posterior, design, spectrum.rank, partial(_given_vectors, spectrum.directions.T, 0.0))


def free_intercept(posterior: Posterior, design: Design) -> Estimates:
    query = partial(_given_vectors, np.zeros((1, design.width)), 1.0)
    return Estimates(posterior, design, 1, query, ("intercept",), posterior.mean(query(slice(1))))


def coefficients(posterior: Posterior, design: Design) -> Estimates:
    """The intercept and slopes in the user's units. The intercept is the fit where every feature is zero."""
    ones, numeric = design.leading_ones, len(design.numeric_names)
    per_unit, origin = np.ones(design.width), np.zeros(design.width)
    per_unit[ones : ones + numeric] = 1 / design.scale
    origin[:ones], origin[ones : ones + numeric] = 1.0, -design.centre / design.scale
    means = np.append(posterior.mean(_noiseless(origin[None], 1.0)), (posterior.weight_mean * per_unit)[ones:])
    query = partial(_in_users_units, origin, per_unit, ones)
    return Estimates(posterior, design, len(means), query, ("intercept", *design.names[ones:]), means)
