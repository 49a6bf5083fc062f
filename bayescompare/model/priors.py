"""Hyperpriors, as densities of a log precision y = ln α or ln β.

Every family is log-concave in y, and its scale only shifts y, so each is a density of x = y + offset.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, require_between, require_choice

PARAMETERS = {
    "half-cauchy": ("SCALE",),
    "half-normal": ("SCALE",),
    "log-normal": ("MU", "SIGMA"),
    "gamma": ("SHAPE", "RATE"),
}
BOUNDS = {"SCALE": (1e-50, 1e50), "MU": (-100, 100), "SIGMA": (1e-4, 20), "SHAPE": (0, 1e9), "RATE": (1e-100, 1e100)}


@dataclass(frozen=True, eq=False)
class Prior:
    """`offset` may be an array: for several groups along its last axis, and for several datasets along its first."""

    family: str
    offset: float | Array
    shape: float = 1.0

    def log_density(self, log_precision: Array) -> Array:
        x = log_precision + self.offset
        match self.family:
            case "half-cauchy":
                return -math.log(2 * math.pi) - np.log(np.cosh(0.5 * x))
            case "half-normal":
                return -(x + np.exp(-x) + math.log(2 * math.pi)) / 2
            case "log-normal":
                return -((x / self.shape) ** 2 + math.log(2 * math.pi * self.shape**2)) / 2
            case _:
                return self.shape * x - np.exp(x) - math.lgamma(self.shape)

    def slope_and_curvature(self, log_precision: Array) -> tuple[Array, Array]:
        """The first derivative of the log density, and minus the second."""
        x = log_precision + self.offset
        match self.family:
            case "half-cauchy":
                slope = np.tanh(x / -2) / 2
                return slope, 0.25 - slope**2
            case "half-normal":
                wall = np.exp(-x) / 2
                return wall - 0.5, wall
            case "log-normal":
                return -x / self.shape**2, np.full_like(x, self.shape**-2)
            case _:
                wall = np.exp(x)
                return self.shape - wall, wall

    @property
    def walls(self) -> tuple[float, float | Array, float | Array]:
        """(a, b, c) such that a − b·eʸ + c·e⁻ʸ is the slope, for the families whose slope grows exponentially."""
        match self.family:
            case "half-normal":
                return -0.5, 0.0, np.exp(-self.offset) / 2
            case "gamma":
                return self.shape, np.exp(self.offset), 0.0
            case _:
                return 0.0, 0.0, 0.0

    @property
    def mode(self) -> float | Array:
        return (math.log(self.shape) if self.family == "gamma" else 0.0) - self.offset

    @property
    def settled_beyond(self) -> float | Array:
        """Above this log precision the density of the sd is level, or else negligible."""
        match self.family:
            case "gamma":
                return math.log(self.shape + 7 * math.sqrt(self.shape) + 25) + 2 - self.offset
            case "log-normal":
                return 6 * self.shape + 2 - self.offset
            case _:
                return self.mode

    @property
    def tail_index(self) -> float:
        """Moments of the sd exist below this order."""
        return {"half-cauchy": 1.0, "gamma": 2 * self.shape}.get(self.family, math.inf)

    def variance_is_unbounded(self, rank: int) -> bool:
        """Whether E[1/α] is infinite once the data have seen that many directions, or so nearly that it means nothing.

        Each direction thins the tail of 1/√α by one power, and the mean of its square needs more than two.
        """
        return rank + self.tail_index < 2.5

    def rescaled(self, factor: float) -> "Prior":
        """The prior of an sd that is `factor` times as large."""
        return replace(self, offset=self.offset + 2 * math.log(factor))


@dataclass(frozen=True)
class PriorSpec:
    """A prior as the user wrote it. Without parameters it takes its scale from the data."""

    family: str
    parameters: tuple[float, ...] = ()

    def resolve(self, data_variance: float | Array) -> Prior:
        if not self.parameters:
            return Prior(self.family, np.log(data_variance))
        match self.family, self.parameters:
            case "gamma", (shape, rate):
                return Prior(self.family, math.log(rate), shape)
            case "log-normal", (mu, sigma):
                return Prior(self.family, 2 * mu, 2 * sigma)
            case _:
                return Prior(self.family, 2 * math.log(self.parameters[0]))


@dataclass(frozen=True, eq=False)
class Priors:
    alpha: Prior
    """Of every group."""
    beta: Prior | None
    """None if β is known."""

    def log_density(self, log_ratios: Array, log_beta: Array) -> Array:
        """Of the log precisions, given each group's ln α/β along a last axis."""
        of_alpha = over_groups(self.alpha.log_density(log_ratios + log_beta[..., None]))
        return of_alpha if self.beta is None else of_alpha + self.beta.log_density(log_beta)

    def rescaled(self, factor: float) -> "Priors":
        return Priors(self.alpha.rescaled(factor), self.beta and self.beta.rescaled(factor))


def over_groups(values: Array) -> Array:
    """The sum along the last axis, without a copy for one group."""
    return values[..., 0] if values.shape[-1] == 1 else values.sum(axis=-1)


def parse_prior(spec: str) -> PriorSpec:
    family, colon, rest = str(spec).lower().partition(":")
    family = family.strip()
    require_choice("prior", family, PARAMETERS)
    names = PARAMETERS[family]
    if not colon and names == ("SCALE",):
        return PriorSpec(family)
    try:
        values = dict(zip(names, map(float, rest.split(",")), strict=True))
    except ValueError:
        raise InputError(f"Write the prior {spec!r} as {family}:{','.join(names)}, with numbers.") from None
    for name, value in values.items():
        require_between(f"{name} of the {family} prior", value, *BOUNDS[name])
    return PriorSpec(family, tuple(values.values()))
