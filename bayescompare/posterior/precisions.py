"""The distribution of (α, β): a point, draws, or independent log-normals."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, Protocol

import numpy as np

from bayescompare.arrays import Array

type Quantity = Literal["alpha", "beta", "ratio"]

CONTRASTS = {"alpha": (1, 0), "beta": (0, 1), "ratio": (1, -1)}
DRAWS = (4, 1000)
"""Chains × draws, for the methods that have none of their own."""


class Variances(NamedTuple):
    """Weighted points (1/α, 1/β). Variances, unlike precisions, stay finite on the boundaries."""

    prior: Array
    noise: Array
    weight: Array


class Precisions(Protocol):
    @property
    def variances(self) -> Variances: ...

    def log_quantiles(self, quantity: Quantity, probabilities: Array) -> Array: ...

    def ratio_percentile(self, log_ratio: float) -> float: ...

    def draw(self, rng: np.random.Generator) -> "Points": ...


def normal_scores(probabilities: Array) -> Array:
    from scipy.special import ndtri

    return ndtri(probabilities)


@dataclass(frozen=True, eq=False)
class Points:
    """Equally weighted values as chains × draws. A point estimate is 1 × 1, and one of its logs may be +∞."""

    log_alpha: Array
    log_beta: Array

    @classmethod
    def at(cls, log_alpha: float, log_beta: float) -> "Points":
        return cls(np.array([[log_alpha]]), np.array([[log_beta]]))

    def logs(self, quantity: Quantity) -> Array:
        if quantity == "ratio":
            return self.log_alpha - self.log_beta
        return self.log_alpha if quantity == "alpha" else self.log_beta

    @property
    def variances(self) -> Variances:
        size = self.log_alpha.size
        return Variances(np.exp(-self.log_alpha.ravel()), np.exp(-self.log_beta.ravel()), np.full(size, 1 / size))

    def log_quantiles(self, quantity: Quantity, probabilities: Array) -> Array:
        values = self.logs(quantity)
        return np.full(len(probabilities), values.item()) if values.size == 1 else np.quantile(values, probabilities)

    def ratio_percentile(self, log_ratio: float) -> float:
        return 100 * float(np.mean(self.logs("ratio") <= log_ratio))

    def draw(self, rng: np.random.Generator) -> "Points":
        if self.log_alpha.size > 1:
            return self
        return Points(np.full(DRAWS, self.log_alpha.item()), np.full(DRAWS, self.log_beta.item()))

    def thinned(self, step: int) -> "Points":
        return Points(self.log_alpha[:, ::step], self.log_beta[:, ::step])


@dataclass(frozen=True, eq=False)
class LogNormals:
    """The means and sds of ln α and ln β."""

    mean: Array
    sd: Array

    def moments(self, quantity: Quantity) -> tuple[float, float]:
        contrast = np.array(CONTRASTS[quantity])
        return float(contrast @ self.mean), float(np.hypot(*(contrast * self.sd)))

    def nodes(self, alpha_scores: Array) -> Variances:
        """The trapezoid rule, fine and wide in ln β, where a surprising row needs the tail."""
        alpha, beta = (axis.ravel() for axis in np.meshgrid(alpha_scores, np.linspace(-12, 8, 101)))
        weight = np.exp(-(alpha**2 + beta**2) / 2)
        prior, noise = np.exp(-self.mean[:, None] - self.sd[:, None] * [alpha, beta])
        return Variances(prior, noise, weight / weight.sum())

    @property
    def variances(self) -> Variances:
        return self.nodes(np.linspace(-7, 5, 17))

    def log_quantiles(self, quantity: Quantity, probabilities: Array) -> Array:
        mean, sd = self.moments(quantity)
        return mean + sd * normal_scores(probabilities)

    def ratio_percentile(self, log_ratio: float) -> float:
        return 100 * NormalDist(*self.moments("ratio")).cdf(log_ratio)

    def draw(self, rng: np.random.Generator) -> Points:
        return Points(*(rng.normal(mean, sd, DRAWS) for mean, sd in zip(self.mean, self.sd, strict=True)))
