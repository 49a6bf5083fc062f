"""What a simulator returns, and what all simulators share."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, require_between, require_integer
from bayescompare.data.dataset import Dataset
from bayescompare.data.limits import MAX_CELLS

type Seed = int | np.random.SeedSequence

SHAPES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "normal": lambda rng, size: rng.normal(size=size),
    "heavy-tailed": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
    "skewed": lambda rng, size: rng.exponential(size=size) - 1,
    "two-point": lambda rng, size: 2.0 * rng.integers(2, size=size) - 1,
}
"""Distributions of mean 0 and variance 1."""


@dataclass(frozen=True)
class Parameters:
    """The true values behind grouped data, by the names that a formula's fit gives them.

    Args:
        intercept: The mean target where every covariate is zero.
        within: The slopes of covariates that vary within a level.
        between: The slopes of covariates that have one value for each level.
        effects: The effect of each level in the training rows.
        sds: The sd of the distribution that each group's effects were drawn from.
        noise_sd: None where the rows have known standard errors.

    Example:
        >>> Parameters(1.0, within={"dose": 0.5}, effects={"site[a]": 0.2, "site[b]": -0.4}, sds={"site": 0.3})
    """

    intercept: float
    within: dict[str, float] = field(default_factory=dict)
    between: dict[str, float] = field(default_factory=dict)
    effects: dict[str, float] = field(default_factory=dict)
    sds: dict[str, float] = field(default_factory=dict)
    noise_sd: float | None = None


@dataclass(frozen=True, eq=False)
class Simulation:
    """Training rows, fresh test rows, and what is known of the truth.

    Args:
        data: The training rows.
        test: Rows that no fit sees.
        truth: The noise-free target at the test rows.
        coefficients: The true slope of each numeric feature, where the truth is linear.
        parameters: The true values behind grouped data.

    Example:
        >>> Simulation(Dataset(X, t), Dataset(test_X, test_t), truth=test_X @ slopes, coefficients=slopes)
    """

    data: Dataset
    test: Dataset
    truth: Array | None = field(default=None, repr=False)
    coefficients: Array | None = field(default=None, repr=False)
    parameters: Parameters | None = field(default=None, repr=False)

    @property
    def noise_free(self) -> Dataset | None:
        """The test rows with the truth as their target."""
        test = self.test
        return None if self.truth is None else Dataset.from_parts(test.inputs, self.truth, test.target_name, test.lines)


def streams(seed: Seed, rows: int, test_rows: int, features: int = 1) -> list[np.random.Generator]:
    """Separate streams for the training and the test rows, so that the number of one never changes the other."""
    if not isinstance(seed, np.random.SeedSequence):
        require_integer("seed", seed, 0)
        seed = np.random.SeedSequence(seed)
    require_integer("features", features, 1, 100_000)
    require_integer("rows", rows, 1, MAX_CELLS // features)
    require_integer("test_rows", test_rows, 1, MAX_CELLS // features)
    test_seed = np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, 1))
    return [np.random.default_rng(seed), np.random.default_rng(test_seed)]


def require_not_negative(name: str, value: float, below: float = np.inf) -> None:
    require_between(name, value, below=below)
    if value < 0:
        raise InputError(f"{name} cannot be negative, as {value!r} is.")
