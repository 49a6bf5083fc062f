"""NUTS (Hoffman and Gelman 2014) on the PyMC model, through nutpie.

With Gaussian noise the chains move in the precisions alone, and each draw's weights are exactly Gaussian given them.
Otherwise they sample the weights too. A run that fails its diagnostics is repeated, longer and with smaller steps.
"""

from collections.abc import Mapping
from importlib import import_module

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.algebra.spectral import draw_outside
from bayescompare.basics.arrays import Array
from bayescompare.basics.options import NutsOptions
from bayescompare.methods.forms import Form, Layout, choose_form, find_layout, joint_draws, model_data, row_by_row_limit
from bayescompare.methods.guide import Guide, find_guide
from bayescompare.methods.method import Method, Outline, work_limit
from bayescompare.methods.modes import require_scale
from bayescompare.methods.modes.rivals import ADVICE, missed_modes
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional, Draws, Posterior
from bayescompare.posterior.records import Chains, Traits

# Thresholds of Vehtari et al. (2021), and Betancourt's (2016) for E-BFMI.
LARGEST_RHAT, SMALLEST_ESS, SMALLEST_BFMI = 1.01, 400, 0.3
RETRIES = ((1, 0.0), (4, 0.96), (8, 0.995))
"""For each attempt, the multiple of the draws and the least target acceptance rate."""
MOST_GROUPS, MOST_WORK = 500, 2e8


def compile_nuts(problem: Problem, options: NutsOptions) -> Form:
    from bayescompare.methods.compiling.kernels import nutpie_callbacks

    form = choose_form(problem, "collapsed" if problem.noise.conjugate and not options.joint else "joint")
    nutpie_callbacks(form)
    import_module("bayescompare.methods.compiling.sampling")
    return form


def fit_nuts(problem: Problem, rng: np.random.Generator, options: NutsOptions) -> Fit:
    from bayescompare.methods.compiling.sampling import sample

    guide, form = find_guide(problem), compile_nuts(problem, options)
    data = model_data(problem, guide, form)
    layout = find_layout(form, data)
    for attempt, (multiple, least_accept) in enumerate(RETRIES[: options.retries + 1], start=1):
        settings = {
            "draws": options.draws * multiple,
            "tune": options.tune * min(multiple, 4),
            "chains": options.chains,
            "target_accept": max(options.target_accept, least_accept),
        }
        points, stats = sample(form, data, settings, int(rng.integers(2**62)))
        precisions = layout.precisions(points)
        if form.noise.has_dof and not form.noise.known:
            require_scale(problem.data.t, precisions.log_beta.max())
        diagnostics = diagnose(np.dstack([points, precisions.log_ratio]), stats) | settings | {"attempts": attempt}
        missed = _missed_modes(guide, form, layout, points)
        faults = [*find_faults(diagnostics), *missed]
        if not faults:
            break

    length = f"{options.chains} chains of {settings['draws']:,} draws after {settings['tune']:,} tuning steps"
    details = [f"{length}, target acceptance {settings['target_accept']:g}"]
    posterior: Posterior
    if form.row_by_row:
        posterior = _joint_draws(guide, form, layout, points, rng)
    else:
        posterior = Conditional(problem.solver, precisions, problem.priors)
        details.append("weights integrated out and then drawn exactly")
    notes = [f"The chains did not converge: {', '.join(faults)}."] if faults else []
    if missed:
        notes.append(ADVICE)
    return Fit(
        problem,
        posterior,
        converged=not faults,
        diagnostics=diagnostics,
        notes=tuple(notes),
        details=tuple(details),
        chains=Chains(options.chains, points.shape[1], int(diagnostics["divergences"]), diagnostics["e_bfmi"]),
        sample_stats=stats,
    )


def diagnose(draws: Array, stats: Mapping[str, Array]) -> dict[str, float]:
    """The worst of each ArviZ diagnostic over chains × draws × quantities."""
    from arviz_stats.base import array_stats

    chains = draws.transpose(2, 0, 1)
    half = chains.shape[2] // 2
    halves = np.concatenate([chains[..., :half], chains[..., -half:]], axis=2)  # without an odd one in the middle
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    return {
        "r_hat": float(array_stats.rhat(np.concatenate([bulk, tails]), method="split").max()),
        "ess_bulk": float(array_stats.ess(bulk, method="mean").min()),
        "ess_tail": float(array_stats.ess(chains, method="tail", prob=(0.05, 0.95)).min()),
        "divergences": int(stats["diverging"].sum()),
        "e_bfmi": float(array_stats.bfmi(stats["energy"]).min()),
    }


def _normal_scores(chains: Array) -> Array:
    """Each quantity's draws, rank-normalised. ArviZ would rank them anew for each diagnostic."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    ranks = rankdata(chains.reshape(len(chains), -1), axis=1)
    return np.reshape(ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)), chains.shape)


def find_faults(found: Mapping[str, float]) -> list[str]:
    """Each check states what must hold, so that NaN fails it."""
    checks = {
        f"R-hat {found['r_hat']:.3f}": found["r_hat"] <= LARGEST_RHAT,
        f"bulk ESS {found['ess_bulk']:.0f}": found["ess_bulk"] >= SMALLEST_ESS,
        f"tail ESS {found['ess_tail']:.0f}": found["ess_tail"] >= SMALLEST_ESS,
        f"{found['divergences']} divergent": found["divergences"] == 0,
        f"E-BFMI {found['e_bfmi']:.2f}": found["e_bfmi"] >= SMALLEST_BFMI,
    }
    return [fault for fault, passed in checks.items() if not passed]


def _joint_draws(guide: Guide, form: Form, layout: Layout, points: Array, rng: np.random.Generator | None) -> Draws:
    """One group is sampled along the directions that the data saw. With `rng`, the rest is drawn from the prior."""
    weights, spectrum = points[..., layout.w], guide.solver.spectrum
    if form.algebra == "spectral":
        weights = weights @ spectrum.directions.T
        if rng is not None:
            weights += draw_outside(spectrum, np.exp(-points[..., layout.log_alpha.start]), rng)
    return joint_draws(guide, layout, points, weights)


def _missed_modes(guide: Guide, form: Form, layout: Layout, points: Array) -> list[str]:
    if guide.modes is None or len(guide.modes.found) == 1:
        return []
    draws = _joint_draws(guide, form, layout, points.reshape(1, -1, layout.size), None)
    assert draws.dof is not None
    coefficients, precisions = np.hstack([draws.flat[0], draws.weights[0]]), draws.precisions
    visits = guide.modes.locate(coefficients, precisions.log_alpha[0], precisions.log_beta[0], np.log(draws.dof[0]))
    missed = missed_modes(guide.modes, visits.reshape(points.shape[:2]), SMALLEST_ESS)
    return [missed] if missed else []


def _limits(outline: Outline, options: NutsOptions) -> str | None:
    if outline.groups > MOST_GROUPS:
        return f"takes at most {MOST_GROUPS} precisions, and there are {outline.groups:,}"
    if too_long := work_limit(outline._replace(work=outline.sampler_work), MOST_WORK):
        return too_long
    return row_by_row_limit(outline) if options.joint or not outline.noise.conjugate else None


NUTS = Method.native(
    "nuts",
    fit_nuts,
    Traits("full Bayes by NUTS", full_bayes=True, markov_chains=True, stochastic=True),
    NutsOptions(),
    _limits,
    compile=compile_nuts,
    evaluations=(20_000, 50_000),
    row_passes=25_000,
)
