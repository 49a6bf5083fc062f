"""One replicate of a calibration: a row for each method, with the rank of each true value among its draws."""

import math
from collections.abc import Iterable

import numpy as np

from bayescompare.algebra.problem import Problem, prepare
from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.data.simulators import Simulation
from bayescompare.model.design import Design
from bayescompare.model.learning import learn_design
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import predict
from bayescompare.posterior.posteriors import Draws
from bayescompare.posterior.precisions import DRAWS, Points
from bayescompare.study.calibration.prior import draw_from_prior
from bayescompare.study.cell import Cell, Layout, Row

RANK_PREFIX = "rank of "
LOG_LIKELIHOOD = "log likelihood"
MOST_NAMED = 12
"""Groups, and flat coefficients, that are ranked one by one. The log likelihood depends on them all."""
MOST_DRAWS, FEWEST_THINNED = 400, 20
"""A chain is never thinned to fewer, since a rank among very few draws would let a stuck one pass."""


def quantity_names(design: Design) -> list[str]:
    """In the order of `_quantities`."""
    groups = list(design.groups)[:MOST_NAMED]
    names = [f"sd of {group}" for group in groups]
    if not design.noise.known:
        names.append("noise sd")
    if design.noise.has_dof:
        names.append("ν")
    names += [f"weight 1 of {group}" for group in groups]
    names += [f"coefficient {name}" for name in design.flat_names[:MOST_NAMED]]
    return [*names, LOG_LIKELIHOOD]


def _quantities(draws: Draws, problem: Problem) -> Array:
    """Quantities × chains × draws. An sd is given by minus its log precision, which has the same ranks."""
    design, points = problem.design, draws.precisions
    columns = list(design.group_columns.values())[:MOST_NAMED]
    values = [-points.log_alpha[..., group] for group in range(len(columns))]
    if not design.noise.known:
        values.append(-points.log_beta)
    if design.noise.has_dof:
        assert draws.dof is not None
        values.append(draws.dof)
    values += [draws.weights[..., own.start] for own in columns]
    values += [draws.flat[..., column] for column in range(min(design.flat_width, MOST_NAMED))]
    return np.array([*values, _log_likelihood(draws, problem)])


def _log_likelihood(draws: Draws, problem: Problem) -> Array:
    """It depends on the data, so it catches a method that ignores them: draws from the prior pass all else."""
    data, total = problem.data, np.zeros(math.prod(draws.shape))
    query = predict(draws, problem.design, data.inputs).query
    for rows in row_blocks(len(data), problem.design.width + len(total)):
        total += draws.mixture(query(rows)).component_log_densities(data.t[rows]).sum(axis=0)
    return total.reshape(draws.shape)


def _own_draws(fit: Fit) -> int:
    """How many draws the method made itself, which may be correlated. Any that are made for it are independent."""
    precisions = fit.posterior.precisions
    if isinstance(precisions, Points) and precisions.log_beta.size > 1:
        return precisions.log_beta.size
    return 0


def thinned(chains: Array) -> Array:
    """Evenly spaced draws from chains × draws, which are nearly independent."""
    from arviz_stats.base import array_stats

    values = chains.ravel()
    if len(values) <= FEWEST_THINNED or values.min() == values.max():
        return values
    with np.errstate(all="ignore"):
        effective = float(array_stats.ess(chains, method="bulk"))
    # Draws one autocorrelation time apart are still correlated by about e⁻², so they are taken two apart.
    count = FEWEST_THINNED if math.isnan(effective) else int(np.clip(effective / 2, FEWEST_THINNED, len(values)))
    return values[np.linspace(0, len(values) - 1, count).round().astype(np.intp)]


def uniform_rank(true: float, draws: Array, rng: np.random.Generator) -> float:
    """From 0 to 1. Ties, and the step between two ranks, are spread at random, so that it is exactly uniform."""
    if np.isnan(draws).any():
        return math.nan
    if len(draws) == 1:  # a point mass, which as one draw would pass if it were the posterior's median
        draws = np.repeat(draws, MOST_DRAWS)
    below, tied = np.count_nonzero(draws < true), np.count_nonzero(draws == true)
    return float((below + rng.uniform() * (tied + 1)) / (len(draws) + 1))


def _ranks(fit: Fit, truth: Array, rng: np.random.Generator) -> Row:
    own = _own_draws(fit)
    draws = fit.draws(thin=max((own or math.prod(DRAWS)) // MOST_DRAWS, 1))
    samples = [thinned(chains) if own else chains.ravel() for chains in _quantities(draws, fit.problem)]
    row: Row = {"converged": bool(fit.converged), "seconds": fit.seconds, "fewest_draws": min(map(len, samples))}
    for name, true, sample in zip(quantity_names(fit.problem.design), truth, samples, strict=True):
        row[RANK_PREFIX + name] = uniform_rank(true, sample, rng)
    return row


def run_ranks(cell: Cell, simulation: Simulation, seed: int, methods: tuple[str, ...]) -> dict[str, Row | Exception]:
    """The source gives the features alone. The design is learnt from those, so it does not depend on the targets."""
    design = learn_design(cell.model, simulation.data)
    parameters, data = draw_from_prior(design, simulation.data, np.random.default_rng([seed, *b"prior"]))
    problem = prepare(cell.model, data)
    truth = _quantities(parameters, problem).ravel()
    outcomes: dict[str, Row | Exception] = {}
    for method in cell.settings.methods:
        if method.name in methods:
            try:
                outcomes[method.name] = _ranks(
                    method.run(problem, seed), truth, np.random.default_rng([seed, *b"ties"])
                )
            except Exception as error:
                outcomes[method.name] = error
    return outcomes


def rank_layout(names: Iterable[str]) -> Layout:
    ordered = sorted(names, key=lambda name: name == LOG_LIKELIHOOD)
    columns: dict[str, type] = {RANK_PREFIX + name: float for name in ordered}
    return Layout("method", columns | {"fewest_draws": int, "converged": bool, "seconds": float})
