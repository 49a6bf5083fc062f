"""The interface to the algebra.

`SpectralSolver` serves one group of weights, `CholeskySolver` any number, and `LevelSolver` hundreds of levels or more.

A point is a row of ln λ_g = ln(α_g/β), one for each of the G groups. A solver takes P points at once, and +∞ stands
for a group whose weights are all zero.
"""

from typing import NamedTuple, Protocol

import numpy as np

from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.spectrum import FlatFit, Spectrum
from bayescompare.basics.arrays import Array, Indices, Mask, group_sums

CANCELLING = 3.0
"""Weights cancel if the columns, each by itself, would give this many times the target's sum of squares."""


class Variances(NamedTuple):
    """Weighted points (1/α, 1/β). Variances, unlike precisions, stay finite on the boundaries."""

    prior: Array
    """Points × groups."""
    noise: Array
    weight: Array


class Determined(NamedTuple):
    """The sums of PRML 3.91 to 3.95 at each point, with m the weights' mean.

    They give the gradient of the log evidence: (γ_g − α_g|m_g|²)/2 in ln α_g, and (n − γ − β|t − Φm|²)/2 in ln β.
    """

    parameters: Array
    """γ_g, how many of each group's directions the data determine, as points × groups."""
    weight_ss: Array
    """|m_g|², as points × groups."""
    left_over: Array
    """n − γ."""
    error_ss: Array
    """|t − Φm|²."""


class Maxima(NamedTuple):
    """Local maxima of the evidence, by dataset and then from the highest down."""

    dataset: Indices
    log_ratio: Array
    """Maxima × groups. Where β = ∞ it is finite, but lies so far out that it gives the limit."""
    log_beta: Array
    log_evidence: Array
    pruned: Mask
    """Maxima × groups: where α = ∞."""
    noiseless: Mask
    """Where β = ∞."""

    @property
    def log_precisions(self) -> tuple[Array, Array]:
        """ln α and ln β, with +∞ on a boundary."""
        log_alpha = np.where(self.pruned, np.inf, self.log_ratio + self.log_beta[:, None])
        return log_alpha, np.where(self.noiseless, np.inf, self.log_beta)

    def take(self, chosen: Indices | Mask) -> "Maxima":
        return Maxima(*(values[chosen] for values in self))  # type: ignore[arg-type]

    def highest(self) -> "Maxima":
        """One for each dataset."""
        return self.take(np.unique(self.dataset, return_index=True)[1])


class Gaussians(Protocol):
    """The posterior of the weights at each of some points (PRML 3.53 and 3.54)."""

    @property
    def mean(self) -> Array:
        """Of w, averaged over the points."""

    def moments(self, vectors: Array, flat: Array) -> tuple[Array, Array]:
        """The mean and variance of `FlatFit.projected`(vector, flat)·w, as vectors × points."""

    def means(self, vectors: Array, flat: Array) -> Array:
        """The first of those alone, which costs less."""

    def draw(self, rng: np.random.Generator, repeats: int = 1) -> Array:
        """That many w at each point."""


class Covariance(Protocol):
    """Σ = (diag α + βΦᵀΦ)⁻¹ at one point, with some root L such that Σ = LLᵀ."""

    def times(self, vector: Array) -> Array: ...

    def root_times(self, vector: Array) -> Array: ...

    def root_transposed_times(self, vector: Array) -> Array: ...

    def whiten(self, vector: Array) -> Array:
        """L⁻¹·vector."""


class Sums(Protocol):
    """What every solver knows of the data at no cost. `Spectrum` says what each is."""

    @property
    def rows(self) -> int: ...

    @property
    def count(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def rank(self) -> int: ...

    @property
    def flat(self) -> FlatFit: ...

    @property
    def target_ss(self) -> float: ...

    @property
    def residual_ss(self) -> float: ...

    @property
    def column_ss(self) -> Array: ...

    @property
    def known_noise(self) -> bool: ...

    @property
    def interpolates(self) -> bool: ...

    @property
    def noise_can_vanish(self) -> bool: ...


class Solver(Protocol):
    @property
    def sums(self) -> Sums: ...

    @property
    def spectrum(self) -> Spectrum:
        """With many levels it is found only when asked for, which takes long."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of weights in each group. A group's columns are adjacent."""

    @property
    def group_eigenvalues(self) -> list[Array]:
        """The s² of each group's own columns, largest first, without the zeros."""

    @property
    def unshrunk_weights(self) -> Array:
        """Roughly those of least squares."""

    @property
    def most_variances(self) -> Array | float:
        """The largest 1/λ of each group that a search should try unprompted, since any beyond is slow."""

    @property
    def cost(self) -> float:
        """Roughly the multiplications that one point takes."""

    @property
    def shared_cost(self) -> float:
        """Likewise for each of the many points of one posterior, which may share work."""

    def terms(self, log_ratios: Array) -> tuple[Array, Array]:
        """Q and D at each point."""

    def determined(self, log_ratios: Array) -> Determined: ...

    def weights_given(self, variances: Variances) -> Gaussians: ...

    def error_ss(self, weights: Array) -> Array:
        """|t − Φw|² for each row of `weights`, with the flat columns projected out."""

    def overlap(self, first: int, second: int) -> float:
        """|Φ_gᵀΦ_h|², which is the inner product of two groups' covariances."""

    def outside_group(self, vectors: Array, group: int) -> Array:
        """Each vector's squared length along the directions of that group that the data never saw."""

    def covariance(self, alpha: Array, beta: float) -> Covariance: ...

    def leave_out(self, rows: LeftOut, log_ratios: Array) -> tuple[Array, Array]:
        """Each row's e and g, as rows × points. Points given as rows × 1 × groups are each row's own."""

    def maxima(self, without: LeftOut | None = None) -> Maxima:
        """Of the whole data, or of the datasets that each lack one of those rows."""


def noise_variance(sums: Sums) -> float:
    """By least squares, unless it is known."""
    return 1.0 if sums.known_noise else sums.residual_ss / max(sums.count - sums.rank, 1)


def cancelling_variances(solver: Solver) -> Array:
    """The point, if there is one, at which large weights of several groups fit the data by cancelling each other.

    Intercepts and slopes do so on calendar years. No group gains by growing alone, so a search needs a start there.
    """
    sums, squares = solver.sums, solver.unshrunk_weights**2
    noise = noise_variance(sums)
    if noise <= 1e-12 * sums.target_ss / sums.count or squares @ sums.column_ss <= CANCELLING * sums.target_ss:
        return np.empty((0, len(solver.sizes)))
    return np.minimum(group_sums(squares, solver.sizes) / solver.sizes / noise, solver.most_variances)[None]
