"""PyMC as it comes: `pm.sample` and `pm.fit` on the plain model, with their defaults.

They are written as a user would write them, with only what `Method` offers to everyone.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bayescompare.methods.method import Method
from bayescompare.methods.outside.view import ProblemView
from bayescompare.posterior.records import Traits

DRAWS = 4000
DEFAULT_DRAWS, DEFAULT_STEPS = 1000, 10_000
"""PyMC's own. It swallows Ctrl-C and returns what it has, so a shorter run was interrupted."""
TOLERANCE = 0.25
"""The distance from the ELBO's optimum, in sds, that counts as converged."""


def sample(problem: ProblemView, rng: np.random.Generator) -> Any:
    """Its chains are judged as anyone's are: by R-hat, ESS, divergences and E-BFMI."""
    import pymc as pm

    draws = pm.sample(model=problem.pymc_model(), random_seed=rng, quiet=True, compute_convergence_checks=False)
    if draws["posterior"].sizes["draw"] < DEFAULT_DRAWS:
        raise KeyboardInterrupt
    return draws


def mean_field(problem: ProblemView, rng: np.random.Generator) -> dict[str, Any]:
    return _approximate(problem, rng, full_rank=False)


def full_covariance(problem: ProblemView, rng: np.random.Generator) -> dict[str, Any]:
    return _approximate(problem, rng, full_rank=True)


def _approximate(problem: ProblemView, rng: np.random.Generator, full_rank: bool) -> dict[str, Any]:
    """`pm.fit` stops after 10,000 steps wherever it is, in silence. So its distance from the optimum is measured."""
    import pymc as pm

    with problem.pymc_model() as model, _without_closing_line():
        method, seed = "fullrank_advi" if full_rank else "advi", int(rng.integers(2**31))
        q = pm.fit(method=method, random_seed=seed, progressbar=False)
        if len(q.hist) < DEFAULT_STEPS:
            raise KeyboardInterrupt
        draws = q.sample(DRAWS, random_seed=rng)
    bound, distance = measure(model, q, rng, full_rank)
    converged = bool(distance < TOLERANCE)
    return {
        "draws": draws,
        "independent": True,
        "converged": converged,
        "log_evidence": bound if np.isfinite(bound) else None,
        "evidence_kind": "lower bound",
        "diagnostics": {"distance_from_optimum": distance},
        "notes": [] if converged else [f"After {len(q.hist):,} steps it is about {distance:.2g} sd from the optimum."],
    }


@contextmanager
def _without_closing_line() -> Iterator[None]:
    """`pm.fit` logs one, which a study would print thousands of times."""
    logger = logging.getLogger("pymc.variational.inference")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def measure(model: Any, q: Any, rng: np.random.Generator, full_rank: bool) -> tuple[float, float]:
    """The ELBO, and the longest Newton step towards its optimum: in sds for a mean, and as a log for an sd."""
    mean, root = q.mean.eval(), np.linalg.cholesky(q.cov.eval())
    variables = sorted(model.value_vars, key=lambda variable: q.ordering[variable.name][1].start)
    log_density = model.logp_dlogp_function([model.values_to_rvs[value] for value in variables], ravel_inputs=True)
    log_density.set_extra_values({})
    half = rng.standard_normal((max(DRAWS // 2, 10 * len(mean)), len(mean)))
    # With exact first and second moments, the slopes have no sampling error where the density is Gaussian.
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    noise = np.vstack([half, -half])
    heights, gradients = map(np.array, zip(*map(log_density, mean + noise @ root.T), strict=True))
    if not (np.isfinite(heights).all() and np.isfinite(gradients).all()):
        return -np.inf, np.inf
    entropy = np.linalg.slogdet(root)[1] + len(mean) * np.log(2 * np.pi * np.e) / 2
    slopes = gradients @ root
    curvature = -(slopes.T @ noise + noise.T @ slopes) / (2 * len(noise))  # by Stein's lemma; q itself has I
    in_mean = np.linalg.lstsq(curvature, slopes.mean(axis=0))[0]
    precisions = np.linalg.eigvalsh(curvature) if full_rank else np.diag(curvature)
    in_log_sd = np.log(np.maximum(precisions, 1e-6)) / 2
    return float(heights.mean() + entropy), float(np.abs(np.append(in_mean, in_log_sd)).max())


PYMC_NUTS = Method(
    "pymc-nuts", sample, Traits("pm.sample with its defaults", full_bayes=True, markov_chains=True, stochastic=True)
)
PYMC_ADVI = Method(
    "pymc-advi",
    mean_field,
    Traits("pm.fit's mean-field ADVI with its defaults", mean_field=True, stochastic=True),
)
PYMC_FULLRANK = Method(
    "pymc-fullrank",
    full_covariance,
    Traits("pm.fit's full-rank ADVI with its defaults", stochastic=True),
)
