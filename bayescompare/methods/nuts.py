"""NUTS (Hoffman and Gelman 2014) on the PyMC model, through nutpie."""

from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np

from bayescompare.arrays import Array
from bayescompare.methods.guide import Guide, find_guide, require_row_by_row
from bayescompare.model.problem import Problem
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional, Draws, Posterior, draw_outside
from bayescompare.posterior.precisions import Points

# Thresholds of Vehtari et al. (2021), and Betancourt's (2016) for E-BFMI.
LARGEST_RHAT, SMALLEST_ESS, SMALLEST_BFMI = 1.01, 400, 0.3
RETRIES = ((1, 0.0), (4, 0.96), (8, 0.995))
"""For each attempt, the multiple of the draws and the least target acceptance rate."""
THREADS: ContextVar[int | None] = ContextVar("threads", default=None)
"""How many cores the chains may use; by default all. It does not change the draws."""
SAMPLE_STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}


def compile_nuts(problem: Problem, options: Options) -> tuple[Any, list[str]]:
    """The compiled model and the names of its data. A joint model is compiled once for each rank."""
    families = problem.priors.alpha.family, problem.priors.beta.family
    if problem.model.gaussian and not (options.joint and problem.spectrum.rank):
        return _compile(families)
    require_row_by_row(problem)
    return _compile(families, problem.spectrum.rank, problem.spectrum.centred, problem.model.gaussian)


@cache
def _compile(families: tuple[str, str], *joint: Any) -> tuple[Any, list[str]]:
    import nutpie

    from bayescompare.methods.pymc_models import collapsed_model, joint_model

    model = joint_model(families, *joint) if joint else collapsed_model(families)
    return nutpie.compile_pymc_model(model, freeze_model=False), [data.name for data in model.data_vars]


def fit_nuts(problem: Problem, seed: int, options: Options) -> Fit:
    from bayescompare.methods.pymc_models import model_data

    rng, guide = np.random.default_rng(seed), find_guide(problem)
    compiled, names = compile_nuts(problem, options)
    compiled = compiled.with_data(**model_data(problem, guide, names))
    for attempt, (multiple, least_accept) in enumerate(RETRIES[: options.retries + 1], start=1):
        settings = {
            "draws": options.draws * multiple,
            "tune": options.tune * min(multiple, 4),
            "chains": options.chains,
            "target_accept": max(options.target_accept, least_accept),
        }
        values, stats = _sample(compiled, settings, rng)
        diagnostics = _diagnose(values, stats) | settings | {"attempts": attempt}
        if not (faults := _faults(diagnostics)):
            break
    return Fit(
        problem,
        _posterior(problem, guide, values, rng),
        converged=not faults,
        diagnostics=diagnostics,
        sample_stats=stats,
        notes=(f"The chains did not converge: {', '.join(faults)}.",) if faults else (),
    )


def _sample(compiled: Any, settings: dict[str, Any], rng: np.random.Generator) -> tuple[dict[str, Array], ...]:
    """Variables and statistics as chains × draws, without the DataTree that would cost as much as the sampling."""
    import nutpie

    seed = int(rng.integers(2**62))
    trace = nutpie.sample(
        compiled, **settings, seed=seed, cores=THREADS.get(), progress_bar=False, return_raw_trace=True
    )
    draws, stats = trace.get_arrow_trace()

    def stack(batches: list[Any], name: str) -> Array:
        import pyarrow as pa

        columns = [pa.array(batch.column(name))[settings["tune"] :] for batch in batches]
        if name == "along":
            return np.array([column.flatten().to_numpy().reshape(len(column), -1) for column in columns])
        return np.array([column.to_numpy(zero_copy_only=False) for column in columns])

    values = {name: stack(draws, name) for name in draws[0].column_names if not name.endswith("_raw")}
    return values, {ours: stack(stats, theirs) for theirs, ours in SAMPLE_STATS.items()}


def _diagnose(values: Mapping[str, Array], stats: Mapping[str, Array]) -> dict[str, float]:
    """The worst of each ArviZ diagnostic over the sampled variables and ln α/β."""
    from arviz_stats.base import array_stats

    chains = np.dstack([*values.values(), values["log_alpha"] - values["log_beta"]]).transpose(2, 0, 1)
    return {
        "r_hat": float(array_stats.rhat(chains).max()),
        "ess_bulk": float(array_stats.ess(chains, method="bulk").min()),
        "ess_tail": float(array_stats.ess(chains, method="tail", prob=(0.05, 0.95)).min()),
        "divergences": int(stats["diverging"].sum()),
        "e_bfmi": float(array_stats.bfmi(stats["energy"]).min()),
    }


def _faults(found: Mapping[str, float]) -> list[str]:
    checks = {
        f"R-hat {found['r_hat']:.3f}": found["r_hat"] <= LARGEST_RHAT,
        f"bulk ESS {found['ess_bulk']:.0f}": found["ess_bulk"] >= SMALLEST_ESS,
        f"tail ESS {found['ess_tail']:.0f}": found["ess_tail"] >= SMALLEST_ESS,
        f"{found['divergences']} divergent": found["divergences"] == 0,
        f"E-BFMI {found['e_bfmi']:.2f}": found["e_bfmi"] >= SMALLEST_BFMI,
    }
    return [fault for fault, passed in checks.items() if not passed]


def _posterior(problem: Problem, guide: Guide, values: Mapping[str, Array], rng: np.random.Generator) -> Posterior:
    points, spectrum = Points(values["log_alpha"], values["log_beta"]), guide.spectrum
    if "along" not in values:
        return Conditional(spectrum, points, problem.priors)
    shape = points.log_beta.shape
    weights = values["along"].reshape(points.log_beta.size, spectrum.rank) @ spectrum.directions.T
    weights = (weights + draw_outside(spectrum, points.variances.prior, rng)).reshape(*shape, spectrum.width)
    intercept = spectrum.target_mean + values.get("level", 0.0) - weights @ spectrum.column_means
    return Draws(points, weights, intercept, np.exp(values["log_dof"]) if "log_dof" in values else None)
