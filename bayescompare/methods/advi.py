"""Mean-field ADVI (Kucukelbir et al. 2017) on the PyMC model's own log density, run until it is at an optimum.

With Gaussian noise that optimum also has a closed form, which is the answer where the model is too large for steps.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.basics.options import AdviOptions
from bayescompare.basics.phrases import counted
from bayescompare.methods.at_scale import gaussian_log_density, on_every_core
from bayescompare.methods.elbo import Elbo, Normals, balanced_noise, uncorrelated_noise
from bayescompare.methods.forms import (
    Form,
    choose_form,
    joint_draws,
    layout_of,
    level_units,
    model_data,
    row_by_row_limit,
)
from bayescompare.methods.guide import find_guide
from bayescompare.methods.method import Method, Outline, work_limit
from bayescompare.methods.modes.rivals import one_mode_notes
from bayescompare.methods.stepping import TOLERANCE, Ascent, settle, travel
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import MeanField, Posterior
from bayescompare.posterior.precisions import DRAWS, LogNormals
from bayescompare.posterior.records import Traits

MOST_GROUPS, MOST_WORK = 500, 5e9
MOST_STEP_COST, COST_OF_A_WEIGHT = 300_000, 50
"""In multiplications for one draw. Beside its row of the basis, a weight costs a random number and its prior."""
MOST_DRAWN_VALUES = 4_000_000
MANY_ROWS, FEW_COLUMNS = 5000, 60


class Outcome(NamedTuple):
    q: Normals
    distance: float
    jumped: bool
    history: list[float]
    """The ELBO's estimate at each step."""
    points: Array | None
    """Draws from q, which are kept only under Student-t noise."""
    log_ratios: Array
    """Each draw's ln p − ln q. Like `history`, it lacks the `_missing_constant`."""


def compile_advi(problem: Problem, options: AdviOptions) -> Form:
    form = choose_form(problem, "variational")
    if not _is_solved(problem, options):
        from bayescompare.methods.compiling.kernels import at_each_point

        at_each_point(form)
    for module in ("arviz_stats.base", "scipy.optimize"):
        import_module(module)
    return form


def _is_solved(problem: Problem, options: AdviOptions) -> bool:
    """Whether to stop at the closed-form optimum. Steps from there would take minutes, and only add noise to it."""
    if not problem.noise.conjugate or options.advi_start != "auto":
        return False
    return problem.design.width * (problem.rank + COST_OF_A_WEIGHT) > MOST_STEP_COST


def _solve(problem: Problem, elbo: Elbo, rng: np.random.Generator) -> Outcome:
    q, size = elbo.closed_form_optimum(_start(elbo)), elbo.layout.size
    draws = min(max(MOST_DRAWN_VALUES // size, 200), 1000)
    return Outcome(q, elbo.closed_form_slope(q), True, [], None, _gaussian_log_ratios(problem, elbo, q, draws, rng))


def _gaussian_log_ratios(problem: Problem, elbo: Elbo, q: Normals, draws: int, rng: np.random.Generator) -> Array:
    log_ratios, size = np.empty(draws), elbo.layout.size
    for block in row_blocks(draws, size, least=50):
        noise = rng.standard_normal((block.stop - block.start, size))
        log_ratios[block] = gaussian_log_density(problem, elbo.layout, q.mean + q.sd * noise) - q.log_density(noise)
    return log_ratios


def _step(problem: Problem, elbo: Elbo, rng: np.random.Generator, options: AdviOptions) -> Outcome:
    size, has_many_rows = elbo.layout.size, _visits_many_rows(problem)
    draws = math.prod(DRAWS) if problem.design.width < 1000 else 1000
    nearest_optimum: Callable[[Normals], Normals]
    if problem.noise.conjugate:
        nearest_optimum = elbo.closed_form_optimum
    elif has_many_rows:
        nearest_optimum = partial(elbo.sampled_optimum, uncorrelated_noise(rng, max(256, 4 * size), size))
    else:
        nearest_optimum = partial(elbo.sampled_optimum, balanced_noise(rng, draws, size))

    if has_many_rows:
        step_noise = partial(uncorrelated_noise, rng, max(32, 2 * size), size)
    else:
        step_noise = partial(balanced_noise, rng, 128 if size <= 16 else 64 if size <= 128 else 32, size)
    ascent = Ascent(elbo, nearest_optimum, step_noise, options.advi_steps)
    q, jumped = travel(ascent, _start(elbo), may_jump=options.advi_start == "auto")
    q, distance = settle(ascent, q)
    if problem.noise.conjugate:
        return Outcome(q, distance, jumped, ascent.history, None, _gaussian_log_ratios(problem, elbo, q, draws, rng))
    assert elbo.log_density
    noise = rng.standard_normal((draws, size))
    points = q.mean + q.sd * noise
    return Outcome(q, distance, jumped, ascent.history, points, elbo.log_density(points)[0] - q.log_density(noise))


def _visits_many_rows(problem: Problem) -> bool:
    """Then each draw is dear, but the posterior is so nearly Gaussian that a few well-placed ones are enough."""
    columns = problem.design.width + problem.design.flat_width + len(problem.design.sizes)
    return not problem.noise.conjugate and len(problem.data) >= MANY_ROWS and columns <= FEW_COLUMNS


def _optimise(problem: Problem, form: Form, rng: np.random.Generator, options: AdviOptions) -> tuple[Elbo, Outcome]:
    guide = find_guide(problem)
    design = problem.design
    elbo = Elbo(None, layout_of(form, design.width, len(design.sizes), design.flat_width), guide, problem.priors)
    if _is_solved(problem, options):
        return elbo, _solve(problem, elbo, rng)
    from bayescompare.methods.compiling.kernels import bind_log_density

    log_density = bind_log_density(form, model_data(problem, guide, form))
    if form.row_by_row and len(problem.data) >= MANY_ROWS:
        log_density = on_every_core(log_density)
    return elbo, _step(problem, replace(elbo, log_density=log_density), rng, options)


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def fit_advi(problem: Problem, rng: np.random.Generator, options: AdviOptions) -> Fit:
    from arviz_stats.base import array_stats

    form = compile_advi(problem, options)
    elbo, (q, distance, jumped, history, points, log_ratios) = _optimise(problem, form, rng, options)
    guide, layout, constant = elbo.guide, elbo.layout, _missing_constant(problem, elbo, form)
    log_ratios = log_ratios + constant
    beta_mean, beta_sd = (float(values[layout.log_beta].sum()) for values in q)
    precisions = LogNormals(q.mean[layout.log_alpha], q.sd[layout.log_alpha], beta_mean, beta_sd)
    diagnostics = {
        "steps": len(history),
        "distance_from_optimum": distance,
        "jumped_to_optimum": jumped,
        "pareto_k": float(array_stats.psislw(-log_ratios)[1]),
        **dict(zip(("log_ratio_mean", "log_ratio_sd"), precisions.moments("ratio"), strict=True)),
    }
    posterior: Posterior
    if form.row_by_row:
        assert points is not None
        points = points.reshape(DRAWS[0], -1, layout.size)
        posterior, bound = joint_draws(guide, layout, points, points[..., layout.w]), float(log_ratios.mean())
    else:
        posterior = MeanField(problem.solver, precisions, q.mean[layout.w], q.sd[layout.w])
        bound = elbo.closed_form(q)[0]
    faults = _faults(diagnostics, bound)
    return Fit(
        problem,
        posterior,
        converged=not faults,
        log_evidence=bound,
        evidence_kind="lower bound",
        diagnostics=diagnostics,
        notes=(*faults, *one_mode_notes(guide.modes)),
        details=_details(len(history), jumped),
        elbo=np.array(history) + constant if history else np.array([bound]),
        sample_stats={"log_importance_ratio": log_ratios.reshape(DRAWS[0], -1)} if form.row_by_row else {},
    )


def _details(steps: int, jumped: bool) -> tuple[str, ...]:
    if not steps:
        return ("the ELBO's optimum was found from its closed form, without stochastic steps",)
    stepped = counted(steps, "natural-gradient step")
    return (stepped, "helped by a jump to the ELBO's optimum") if jumped else (stepped,)


def _start(elbo: Elbo) -> Normals:
    """At the posterior mode, with roughly each parameter's sd given the others."""
    guide, layout, mode = elbo.guide, elbo.layout, elbo.guide.mode
    rows, beta = guide.solver.sums.rows, math.exp(mode.log_beta)
    alpha_curvature = np.array(guide.solver.sizes) / 2 + elbo.priors.alpha.slope_and_curvature(mode.log_alpha)[1]
    mean, sd = np.zeros((2, layout.size))
    mean[layout.w], sd[layout.w] = elbo.best_weights(np.exp(mode.log_alpha), beta)
    mean[layout.log_alpha], sd[layout.log_alpha] = mode.log_alpha, np.minimum(alpha_curvature**-0.5, 1)
    mean[layout.log_beta], sd[layout.log_beta] = mode.log_beta, mode.log_beta_sd
    mean[layout.log_dof], sd[layout.log_dof] = math.log(guide.dof), min(2 / math.sqrt(rows), 0.5)
    sd[layout.level] = (beta * rows) ** -0.5
    return Normals(mean, sd)


def _missing_constant(problem: Problem, elbo: Elbo, form: Form) -> float:
    """What the compiled log density leaves out: the flat columns' volume, and the scaling of the rows by √ω."""
    if not form.row_by_row:
        return -problem.solver.sums.flat.log_volume / 2
    weights = problem.data.inputs.weights
    return float(np.linalg.slogdet(level_units(elbo.guide))[1] + (0 if weights is None else np.log(weights).sum() / 2))


def _faults(found: Mapping[str, float], elbo: float) -> list[str]:
    """Each check states what must hold, so that NaN fails it."""
    steps, distance = found["steps"], found["distance_from_optimum"]
    checks = {
        f"After {steps:,} steps it is {distance:.2g} sd from the ELBO's optimum.": distance < TOLERANCE,
        "Its ELBO could not be computed.": math.isfinite(elbo),
        "Its Pareto k could not be computed.": not math.isnan(found["pareto_k"]),
    }
    return [fault for fault, passed in checks.items() if not passed]


def _limits(outline: Outline, options: AdviOptions) -> str | None:
    if outline.groups > MOST_GROUPS:
        return f"takes at most {MOST_GROUPS} precisions, and there are {outline.groups:,}"
    if too_long := work_limit(outline, MOST_WORK):
        return too_long
    return None if outline.noise.conjugate else row_by_row_limit(outline)


ADVI = Method.native(
    "advi",
    fit_advi,
    Traits("mean-field ADVI", mean_field=True, stochastic=True),
    AdviOptions(),
    _limits,
    compile=compile_advi,
    evaluations=(1000, 2000),
    row_passes=20_000,
)
