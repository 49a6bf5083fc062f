"""NUTS (Hoffman and Gelman 2014) on the PyMC model, through nutpie."""

from collections.abc import Mapping
from contextvars import ContextVar
from importlib import import_module
from typing import Any

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.methods.forms import Form, choose_form, joint_draws, model_data
from bayescompare.methods.guide import Guide, find_guide
from bayescompare.methods.modes import Modes, require_scale
from bayescompare.methods.rivals import ADVICE, missed_modes
from bayescompare.model.problem import Problem
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional, Posterior, draw_outside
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


def compile_nuts(problem: Problem, options: Options) -> Form:
    from bayescompare.methods.compiled import nutpie_callbacks

    form = choose_form(problem, "joint" if options.joint or not problem.model.gaussian else "collapsed")
    nutpie_callbacks(form)
    import_module("nutpie")
    return form


def fit_nuts(problem: Problem, seed: int, options: Options) -> Fit:
    from bayescompare.methods.compiled import nutpie_model

    rng, guide, form = np.random.default_rng(seed), find_guide(problem), compile_nuts(problem, options)
    weights = guide.spectrum.rank if form.row_by_row else 0
    compiled = nutpie_model(form, model_data(problem, guide, form), weights + len(form.scalars))
    for attempt, (multiple, least_accept) in enumerate(RETRIES[: options.retries + 1], start=1):
        settings = {
            "draws": options.draws * multiple,
            "tune": options.tune * min(multiple, 4),
            "chains": options.chains,
            "target_accept": max(options.target_accept, least_accept),
        }
        draws, stats = _sample(compiled, settings, rng)
        log_alpha, log_beta = draws[..., weights], draws[..., weights + 1]
        if not form.gaussian:
            require_scale(problem.data.t, log_beta.max())
        diagnostics = _diagnose(draws, log_alpha - log_beta, stats) | settings | {"attempts": attempt}
        faults, missed = _faults(diagnostics), ""
        if guide.modes is not None and len(guide.modes.found) > 1:
            missed = missed_modes(guide.modes, _visits(guide, guide.modes, form, draws), SMALLEST_ESS)
        if missed:
            faults.append(missed)
        if not faults:
            break
    notes = [f"The chains did not converge: {', '.join(faults)}."] if faults else []
    if missed:
        notes.append(ADVICE)
    return Fit(
        problem,
        _posterior(problem, guide, form, draws, rng),
        converged=not faults,
        diagnostics=diagnostics,
        sample_stats=stats,
        notes=tuple(notes),
    )


def _sample(compiled: Any, settings: dict[str, Any], rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
    """Parameters and statistics as chains × draws, without the DataTree that would cost as much as the sampling."""
    import nutpie

    seed = int(rng.integers(2**62))
    # A blocking call would swallow Ctrl-C, and return the chains cut short.
    sampler = nutpie.sample(
        compiled, **settings, seed=seed, cores=THREADS.get(), progress_bar=False, return_raw_trace=True, blocking=False
    )
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()  # a notebook keeps the traceback, and with it the running sampler
        raise
    draws, stats = trace.get_arrow_trace()

    def stack(batches: list[Any], name: str) -> Array:
        import pyarrow as pa

        columns = [pa.array(batch.column(name))[settings["tune"] :] for batch in batches]
        if name == "parameters":
            return np.array([column.flatten().to_numpy().reshape(len(column), -1) for column in columns])
        return np.array([column.to_numpy(zero_copy_only=False) for column in columns])

    return stack(draws, "parameters"), {ours: stack(stats, theirs) for theirs, ours in SAMPLE_STATS.items()}


def _diagnose(draws: Array, log_ratio: Array, stats: Mapping[str, Array]) -> dict[str, float]:
    """The worst of each ArviZ diagnostic over the parameters and ln α/β."""
    from arviz_stats.base import array_stats

    chains = np.dstack([draws, log_ratio]).transpose(2, 0, 1)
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


def _visits(guide: Guide, modes: Modes, form: Form, draws: Array) -> Indices:
    """The mode that each draw is in, as chains × draws."""
    along, scalars = np.split(draws.reshape(1, -1, draws.shape[2]), [guide.spectrum.rank], axis=2)
    joint = joint_draws(guide, form, along @ guide.spectrum.directions.T, scalars)
    coefficients, named = joint.weights[0], dict(zip(form.scalars, scalars[0].T, strict=True))
    if form.has_level:
        coefficients = np.column_stack([joint.intercept[0], coefficients])
    visits = modes.locate(coefficients, named["log_alpha"], named["log_beta"], named["log_dof"])
    return visits.reshape(draws.shape[:2])


def _posterior(problem: Problem, guide: Guide, form: Form, draws: Array, rng: np.random.Generator) -> Posterior:
    spectrum = guide.spectrum
    if not form.row_by_row:
        return Conditional(spectrum, Points(draws[..., 0].copy(), draws[..., 1].copy()), problem.priors)
    along, scalars = np.split(draws, [spectrum.rank], axis=2)
    weights = along @ spectrum.directions.T
    weights += draw_outside(spectrum, np.exp(-scalars[..., 0]), rng)
    return joint_draws(guide, form, weights, scalars)
