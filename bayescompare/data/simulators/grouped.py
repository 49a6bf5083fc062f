"""Rows in levels, each level with an effect of its own: grouped data, and a random-effects meta-analysis.

Slopes are 0 by default, so that a formula is right with or without each covariate. Nothing is lost by that: under a
flat prior a fit shifts with the true slope, and its errors stay as they are.
"""

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import require_between, require_choice, require_flag, require_integer
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.limits import MAX_CELLS
from bayescompare.data.simulators.simulation import SHAPES, Parameters, Seed, Simulation, require_not_negative, streams

INTERCEPT = 1.0
MOST_LEVELS = 100_000
LARGEST_SE_SPREAD = 5


def simulate_grouped(
    seed: Seed = 0,
    *,
    levels: int = 10,
    rows_per_level: int = 5,
    between_share: float = 0.3,
    balanced: bool = True,
    within_slope: float = 0.0,
    between_slope: float = 0.0,
    effect_shape: str = "normal",
    new_levels: bool = False,
    test_rows: int = 200,
) -> Simulation:
    """Data for the formula "t ~ within + between + (1 | level)", with an intercept of 1.

    Args:
        seed: The same seed gives the same data.
        levels: How many there are.
        rows_per_level: Their mean number of rows.
        between_share: The variance of the levels' effects. The noise has the rest of 1.
        balanced: If false, each level has one row, and the others are dealt out in uniformly random shares.
        within_slope: Of `within`, which is standard normal and drawn for each row.
        between_slope: Of `between`, which is standard normal and drawn for each level.
        effect_shape: "normal", as the model assumes, or "heavy-tailed" (Student-t with 3 degrees of freedom),
            "skewed" (exponential) or "two-point".
        new_levels: Whether each test row is of a new level, rather than of one of the training levels.
        test_rows: How many there are.

    Returns:
        A `Simulation`, whose `parameters` hold the true values.

    Example:
        >>> simulate_grouped(1, levels=5, between_share=0.1).parameters.sds["level"]
    """
    require_integer("levels", levels, 2, MOST_LEVELS)
    require_integer("rows_per_level", rows_per_level, 1, MAX_CELLS // (3 * levels))
    rng, test_rng = streams(seed, levels * rows_per_level, test_rows, features=3)
    require_not_negative("between_share", between_share, below=1)
    require_flag("balanced", balanced)
    require_flag("new_levels", new_levels)
    require_between("within_slope", within_slope)
    require_between("between_slope", between_slope)
    require_choice("effect_shape", effect_shape, SHAPES)
    sd, noise_sd = float(np.sqrt(between_share)), float(np.sqrt(1 - between_share))

    def draw_levels(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        return rng.normal(size=count), sd * SHAPES[effect_shape](rng, count)

    def draw_rows(
        rng: np.random.Generator, level: Indices, prefix: str, between: Array, effects: Array
    ) -> tuple[Dataset, Array]:
        within = rng.normal(size=len(level))
        truth = INTERCEPT + within_slope * within + between_slope * between[level] + effects[level]
        labels = _labels(prefix, len(effects))[level]
        inputs = Inputs(np.column_stack([within, between[level]]), ("within", "between"), {"level": labels})
        return _dataset(inputs, truth + noise_sd * rng.normal(size=len(level)), "t"), truth

    between, effects = draw_levels(rng, levels)
    sizes = np.full(levels, rows_per_level)
    if not balanced:
        sizes = 1 + rng.multinomial(levels * (rows_per_level - 1), rng.dirichlet(np.ones(levels)))
    data, _ = draw_rows(rng, np.repeat(np.arange(levels), sizes), "g", between, effects)
    if new_levels:
        test, truth = draw_rows(test_rng, np.arange(test_rows), "new", *draw_levels(test_rng, test_rows))
    else:
        test, truth = draw_rows(test_rng, test_rng.integers(levels, size=test_rows), "g", between, effects)
    parameters = Parameters(
        INTERCEPT,
        within={"within": within_slope},
        between={"between": between_slope},
        effects=_named_effects("level", "g", effects),
        sds={"level": sd},
        noise_sd=noise_sd,
    )
    return Simulation(data, test, truth, parameters=parameters)


def simulate_meta_analysis(
    seed: Seed = 0,
    *,
    studies: int = 10,
    heterogeneity: float = 1.0,
    se_spread: float = 0.5,
    moderator_slope: float = 0.0,
    effect_shape: str = "normal",
    test_rows: int = 200,
) -> Simulation:
    """Data for "effect ~ (1 | study)" or "effect ~ moderator + (1 | study)", with known standard errors.

    Args:
        seed: The same seed gives the same data.
        studies: How many there are, with a row each. Their mean effect is 1.
        heterogeneity: τ, the sd of the studies' true effects. The median standard error is 1, so I² is about
            τ²/(τ² + 1).
        se_spread: The sd of the logs of the standard errors, which are log-normal.
        moderator_slope: Of `moderator`, which is standard normal.
        effect_shape: As for `simulate_grouped`.
        test_rows: How many new studies there are to predict.

    Returns:
        A `Simulation`, whose `parameters` hold the true values.

    Example:
        >>> fit(Model(formula="effect ~ (1 | study)"), simulate_meta_analysis(studies=5).data).groups["study"].sd
    """
    require_integer("studies", studies, 2, MOST_LEVELS)
    rng, test_rng = streams(seed, studies, test_rows, features=3)
    require_not_negative("heterogeneity", heterogeneity)
    require_not_negative("se_spread", se_spread, below=LARGEST_SE_SPREAD)
    require_between("moderator_slope", moderator_slope)
    require_choice("effect_shape", effect_shape, SHAPES)

    def draw(rng: np.random.Generator, count: int, prefix: str) -> tuple[Dataset, Array, Array]:
        moderator, se = rng.normal(size=count), np.exp(se_spread * rng.normal(size=count))
        effects = heterogeneity * SHAPES[effect_shape](rng, count)
        truth = INTERCEPT + moderator_slope * moderator + effects
        labels = {"study": _labels(prefix, count)}
        inputs = Inputs(moderator[:, None], ("moderator",), labels, se**-2, known_noise=True, weights_column="se")
        return _dataset(inputs, truth + se * rng.normal(size=count), "effect"), truth, effects

    data, _, effects = draw(rng, studies, "s")
    test, truth, _ = draw(test_rng, test_rows, "new")
    parameters = Parameters(
        INTERCEPT,
        between={"moderator": moderator_slope},
        effects=_named_effects("study", "s", effects),
        sds={"study": heterogeneity},
    )
    return Simulation(data, test, truth, parameters=parameters)


def _labels(prefix: str, count: int) -> np.ndarray:
    """Padded with zeros, so that they sort in their own order."""
    digits = len(str(count))
    return np.array([f"{prefix}{number:0{digits}}" for number in range(1, count + 1)])


def _named_effects(column: str, prefix: str, effects: Array) -> dict[str, float]:
    labels = _labels(prefix, len(effects))
    return {f"{column}[{label}]": effect for label, effect in zip(labels, effects.tolist(), strict=True)}


def _dataset(inputs: Inputs, t: Array, target_name: str) -> Dataset:
    return Dataset.from_parts(inputs, t, target_name, np.arange(1, len(t) + 1))
