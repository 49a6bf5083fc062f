"""Independent rows: a line with outliers, a sinusoid, and a linear truth in many features."""

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import require_between, require_choice, require_integer
from bayescompare.data.dataset import Dataset
from bayescompare.data.limits import MAX_CELLS
from bayescompare.data.simulators.simulation import SHAPES, Seed, Simulation, require_not_negative, streams


def simulate_outliers(
    seed: Seed = 0,
    *,
    rows: int = 100,
    outliers: int = 5,
    outlier_size: float = 1.0,
    outlier_position: float = 100.0,
    test_rows: int = 200,
) -> Simulation:
    """`rows` clean points, t = 3g + 2 observed at x = g + Normal(0, 3²) for g on [0, 100], and then the outliers.

    The outliers stand across 4 units of x from `outlier_position`. At size 1 their targets run from 3000 to 3900,
    and the size scales their height above the clean line. Test rows are clean, and the truth is the line 3x + 2.

    Returns:
        A `Simulation`, with the clean points and the outliers in `data`, and `test_rows` rows in `test`.

    Example:
        >>> fit(Model(), simulate_outliers(seed=1, outliers=2).data)
    """
    rng, test_rng = streams(seed, rows, test_rows)
    require_integer("outliers", outliers, 0, MAX_CELLS)
    require_between("outlier_size", outlier_size)
    require_between("outlier_position", outlier_position)
    grid, offsets = np.linspace(0, 100, rows), np.linspace(0, 4, outliers)
    heights = np.interp(offsets, range(5), [3000, 3300, 3600, 3800, 3900]) - (3 * (100 + offsets) + 2)
    x = np.append(grid + 3 * rng.normal(size=rows), outlier_position + offsets)
    t = np.append(3 * grid + 2, 3 * (outlier_position + offsets) + 2 + outlier_size * heights)
    test_grid = test_rng.uniform(0, 100, test_rows)
    test_x = test_grid + 3 * test_rng.normal(size=test_rows)
    return Simulation(Dataset(x, t), Dataset(test_x, 3 * test_grid + 2), 3 * test_x + 2, np.array([3.0]))


def simulate_sinusoid(seed: Seed = 0, *, rows: int = 30, noise: float = 0.3, test_rows: int = 200) -> Simulation:
    """t = sin(2πx) + Normal(0, noise²) for x uniform on [0, 1], as in PRML 1.1.

    Returns:
        A `Simulation`, with `rows` rows in `data`, `test_rows` in `test`, and the sine as its `truth`.

    Example:
        >>> fit(Model("poly_3"), simulate_sinusoid(seed=1, rows=10).data)
    """
    rng, test_rng = streams(seed, rows, test_rows)
    require_between("noise", noise, above=0)

    def draw(rng: np.random.Generator, count: int) -> tuple[Dataset, Array]:
        x = rng.uniform(size=count)
        truth = np.sin(2 * np.pi * x)
        return Dataset(x, truth + noise * rng.normal(size=count)), truth

    return Simulation(draw(rng, rows)[0], *draw(test_rng, test_rows))


def simulate_linear(
    seed: Seed = 0,
    *,
    rows: int = 100,
    features: int = 10,
    signal_to_noise: float = 4.0,
    correlation: float = 0.0,
    sparsity: float = 0.0,
    noise_dof: float = np.inf,
    weight_shape: str = "normal",
    test_rows: int = 200,
) -> Simulation:
    """t = x·w + noise of scale 1, for standard normal features with one `correlation` between every pair.

    A share `sparsity` of the weights is zero. The rest have the variance that makes the expected variance of x·w equal
    `signal_to_noise`, and the `weight_shape` "normal", "heavy-tailed", "skewed" or "two-point". The last gives them all
    one size, so that none is nearly zero. The noise is Student-t with `noise_dof` degrees of freedom.

    Returns:
        A `Simulation`, with `rows` rows in `data`, `test_rows` in `test`, and w as its `coefficients`.

    Example:
        >>> fit(Model(), simulate_linear(seed=1, rows=40, features=3).data)
    """
    rng, test_rng = streams(seed, rows, test_rows, features)
    require_not_negative("signal_to_noise", signal_to_noise)
    require_not_negative("correlation", correlation, below=1)
    require_not_negative("sparsity", sparsity, below=1)
    require_choice("weight_shape", weight_shape, SHAPES)
    if noise_dof != np.inf:
        require_between("noise_dof", noise_dof, above=0)
    active = max(1, round(features * (1 - sparsity)))
    weights = np.zeros(features)
    weights[:active] = SHAPES[weight_shape](rng, active) * np.sqrt(signal_to_noise / active)

    def draw(rng: np.random.Generator, count: int) -> tuple[Dataset, Array]:
        x = rng.normal(size=(count, features))
        x *= np.sqrt(1 - correlation)
        x += np.sqrt(correlation) * rng.normal(size=(count, 1))
        noise = rng.normal(size=count) if noise_dof == np.inf else rng.standard_t(noise_dof, size=count)
        truth = x @ weights
        return Dataset(x, truth + noise), truth

    return Simulation(draw(rng, rows)[0], *draw(test_rng, test_rows), weights)


def outliers(seed: int = 0) -> Dataset:
    """The outlier dataset: 100 points near a line, then five gross outliers. Another seed gives other noise.

    Example:
        >>> print(compare(Model(), outliers()))
    """
    return simulate_outliers(seed).data
