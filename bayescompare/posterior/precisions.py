"""The distribution of the precisions: a point, draws, or independent log-normals."""

from dataclasses import dataclass
from itertools import product
from statistics import NormalDist
from typing import Literal, NamedTuple, Protocol

import numpy as np

from bayescompare.algebra.solver import Variances
from bayescompare.basics.arrays import Array, Indices

type Quantity = Literal["alpha", "beta", "ratio"]

DRAWS = (4, 1000)
"""Chains × draws, for the methods that have none of their own."""
MOST_NEW_LEVELS = 6
"""In one prediction, the precisions of this many groups with new levels are integrated over. The rest are averaged."""


class Density(NamedTuple):
    """A curve through points, or a histogram if there is one more edge than heights."""

    axis: Array
    height: Array


class Precisions(Protocol):
    @property
    def variances(self) -> Variances: ...

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array: ...

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float: ...

    def ratio_density(self, group: int = 0) -> Density | None:
        """Of ln α/β. A point estimate has none."""

    def draw(self, rng: np.random.Generator) -> "Points": ...


def normal_scores(probabilities: Array) -> Array:
    from scipy.special import ndtri

    return ndtri(probabilities)


@dataclass(frozen=True, eq=False)
class Points:
    """Equally weighted values as chains × draws (× groups). A point estimate is 1 × 1, and its logs may be +∞."""

    log_alpha: Array
    log_beta: Array

    @classmethod
    def at(cls, log_alpha: Array | float, log_beta: float) -> "Points":
        return cls(np.array(log_alpha).reshape(1, 1, -1), np.array([[log_beta]]))

    @property
    def log_ratio(self) -> Array:
        """A group without weights has an infinite ratio even if there is no noise."""
        with np.errstate(invalid="ignore"):
            return np.where(self.log_alpha == np.inf, np.inf, self.log_alpha - self.log_beta[..., None])

    def logs(self, quantity: Quantity, group: int = 0) -> Array:
        if quantity == "ratio":
            return Points(self.log_alpha[..., [group]], self.log_beta).log_ratio[..., 0]
        return self.log_alpha[..., group] if quantity == "alpha" else self.log_beta

    @property
    def variances(self) -> Variances:
        size = self.log_beta.size
        prior, noise = np.exp(-self.log_alpha.reshape(size, -1)), np.exp(-self.log_beta.ravel())
        return Variances(prior, noise, np.full(size, 1 / size))

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array:
        values = self.logs(quantity, group)
        return np.full(len(probabilities), values.item()) if values.size == 1 else np.quantile(values, probabilities)

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float:
        return 100 * float(np.mean(self.logs("ratio", group) <= log_ratio))

    def ratio_density(self, group: int = 0) -> Density | None:
        if self.log_beta.size == 1:
            return None
        heights, edges = np.histogram(self.logs("ratio", group), bins=50, density=True)
        return Density(edges, heights)

    def draw(self, rng: np.random.Generator) -> "Points":
        if self.log_beta.size > 1:
            return self
        return Points(np.tile(self.log_alpha, (*DRAWS, 1)), np.tile(self.log_beta, DRAWS))

    def thinned(self, step: int) -> "Points":
        return Points(self.log_alpha[:, ::step], self.log_beta[:, ::step])


@dataclass(frozen=True, eq=False)
class LogNormals:
    """The means and sds of each ln α and of ln β. A known β has an sd of zero."""

    alpha_mean: Array
    alpha_sd: Array
    beta_mean: float
    beta_sd: float

    def moments(self, quantity: Quantity, group: int = 0) -> tuple[float, float]:
        if quantity == "beta":
            return self.beta_mean, self.beta_sd
        mean, sd = float(self.alpha_mean[group]), float(self.alpha_sd[group])
        return (mean, sd) if quantity == "alpha" else (mean - self.beta_mean, float(np.hypot(sd, self.beta_sd)))

    def nodes(self, groups: Indices) -> Variances:
        """Over those groups' α, and over β finely and widely, since a surprising row needs its tail."""
        groups = groups[:MOST_NEW_LEVELS]
        scores = np.linspace(-7, 5, 17)
        weights = np.exp(-(scores**2) / 2)
        if len(groups) > 1:
            scores, weights = np.polynomial.hermite_e.hermegauss(round(64 ** (1 / len(groups))))
        chosen = np.array(list(product(range(len(scores)), repeat=len(groups))), dtype=np.intp)
        prior = np.tile(np.exp(self.alpha_sd**2 / 2 - self.alpha_mean), (len(chosen), 1))
        prior[:, groups] = np.exp(-self.alpha_mean[groups] - self.alpha_sd[groups] * scores[chosen])
        beta_scores = np.linspace(-12, 8, 101) if self.beta_sd else np.zeros(1)
        weight = np.outer(np.exp(-(beta_scores**2) / 2), weights[chosen].prod(axis=1)).ravel()
        noise = np.repeat(np.exp(-self.beta_mean - self.beta_sd * beta_scores), len(prior))
        return Variances(np.tile(prior, (len(beta_scores), 1)), noise, weight / weight.sum())

    @property
    def variances(self) -> Variances:
        return self.nodes(np.arange(len(self.alpha_mean)))

    def log_quantiles(self, quantity: Quantity, probabilities: Array, group: int = 0) -> Array:
        mean, sd = self.moments(quantity, group)
        return mean + sd * normal_scores(probabilities)

    def ratio_percentile(self, log_ratio: float, group: int = 0) -> float:
        return 100 * NormalDist(*self.moments("ratio", group)).cdf(log_ratio)

    def ratio_density(self, group: int = 0) -> Density:
        (mean, sd), scores = self.moments("ratio", group), np.linspace(-5, 5, 201)
        return Density(mean + sd * scores, np.exp(-(scores**2) / 2) / (sd * np.sqrt(2 * np.pi)))

    def draw(self, rng: np.random.Generator) -> Points:
        log_alpha = rng.normal(self.alpha_mean, self.alpha_sd, (*DRAWS, len(self.alpha_mean)))
        return Points(log_alpha, rng.normal(self.beta_mean, self.beta_sd, DRAWS))
