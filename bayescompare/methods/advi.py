"""Mean-field ADVI (Kucukelbir et al. 2017) on the PyMC model's own log density, run until it is at an optimum.

It travels in long natural-gradient steps, and then settles by averaging short ones.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.options import AdviOptions
from bayescompare.basics.phrases import counted
from bayescompare.methods.elbo import Elbo, Normals, balanced_noise
from bayescompare.methods.forms import (
    Form,
    choose_form,
    find_layout,
    joint_draws,
    level_units,
    model_data,
    row_by_row_limit,
)
from bayescompare.methods.guide import find_guide
from bayescompare.methods.method import Method, Outline, work_limit
from bayescompare.methods.modes.rivals import one_mode_notes
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import MeanField, Posterior
from bayescompare.posterior.precisions import DRAWS, LogNormals
from bayescompare.posterior.records import Traits

TOLERANCE, AIM = 0.1, 0.04
"""Distances from the optimum, in its sds: the one that counts as converged, and the one at which to stop early."""
TRAVEL_RATE, SETTLE_RATE, ROUND = 0.5, 0.15, 100
STILL_TRAVELLING = 0.5
MOST_WEIGHTS_FOR_COLD_START = 100
MOST_GROUPS, MOST_WORK = 500, 5e9


@dataclass(eq=False)
class Ascent:
    """Stochastic ascent of the ELBO, with a record of its estimate at every step."""

    elbo: Elbo
    nearest_optimum: Callable[[Normals], Normals]
    rng: np.random.Generator
    most_steps: int
    history: list[float] = field(default_factory=list)

    @property
    def steps_left(self) -> int:
        return self.most_steps - len(self.history)

    def distance(self, q: Normals) -> float:
        return self.elbo.distance(q, self.nearest_optimum(q))

    def run(self, q: Normals, rate: float, steps: int) -> tuple[Normals, Normals]:
        """The last iterate of that many steps, and their average."""
        elbo, size, logs = self.elbo, self.elbo.layout.size, self.elbo.layout.logarithms
        draws = 128 if size <= 16 else 64 if size <= 128 else 32
        mean_total, variance_total = np.zeros(size), np.zeros(size)
        for _ in range(steps):
            value, in_mean, in_log_sd = elbo.estimate(q, balanced_noise(self.rng, draws, size))
            move = rate * elbo.rescaled(in_mean, elbo.weight_covariance(q).times, q.sd**2)
            move[logs] = np.minimum(np.maximum(move[logs], -1), 1)  # a wild step in a logarithm would overflow
            q = Normals(q.mean + move, q.sd * np.exp(np.minimum(np.maximum(rate * in_log_sd / 2, -1), 0.5)))
            if not math.isfinite(q.mean.sum() + q.sd.sum()):
                raise FloatingPointError("ADVI's steps overflowed.")
            mean_total += q.mean
            variance_total += q.sd**2
            self.history.append(value)
        return q, Normals(mean_total / steps, np.sqrt(variance_total / steps))


def travel(ascent: Ascent, q: Normals, may_jump: bool) -> tuple[Normals, bool]:
    """Long steps until the optimum is near. Also tells whether it gave up on them and jumped there."""
    if may_jump and ascent.elbo.guide.solver.spectrum.width > MOST_WEIGHTS_FOR_COLD_START:
        return ascent.nearest_optimum(q), True
    while True:
        q, average = ascent.run(q, TRAVEL_RATE, min(ROUND, ascent.steps_left))
        if not ascent.steps_left:
            return average, False
        optimum = ascent.nearest_optimum(average)
        if not ascent.elbo.distance(average, optimum) > STILL_TRAVELLING:
            return q, False
        if may_jump:
            return optimum, True
        if ascent.steps_left <= ascent.most_steps / 2:
            return q, False


def settle(ascent: Ascent, q: Normals) -> tuple[Normals, float]:
    """Average short steps, in rounds that double, until the average is at the optimum. Also gives its distance."""
    if not ascent.steps_left:
        return q, ascent.distance(q)
    averages: list[Normals] = []
    lengths: list[int] = []
    while True:
        lengths.append(min(max(ROUND, sum(lengths)), ascent.steps_left))
        q, of_round = ascent.run(q, SETTLE_RATE, lengths[-1])
        averages.append(of_round)
        average = Normals(*np.average(averages, axis=0, weights=lengths))
        distance = ascent.distance(average)
        if distance < (AIM if sum(lengths) < 8 * ROUND else TOLERANCE) or not ascent.steps_left:
            return average, distance


def compile_advi(problem: Problem, options: AdviOptions) -> Form:
    from bayescompare.methods.compiling.kernels import at_each_point

    form = choose_form(problem, "variational")
    at_each_point(form)
    for module in ("arviz_stats.base", "scipy.optimize"):
        import_module(module)
    return form


@np.errstate(over="ignore", invalid="ignore")
def fit_advi(problem: Problem, rng: np.random.Generator, options: AdviOptions) -> Fit:
    from arviz_stats.base import array_stats

    from bayescompare.methods.compiling.kernels import bind_log_density

    guide, form = find_guide(problem), compile_advi(problem, options)
    data = model_data(problem, guide, form)
    layout = find_layout(form, data)
    elbo = Elbo(bind_log_density(form, data), layout, guide, problem.priors)
    noise = rng.standard_normal((math.prod(DRAWS) if problem.design.width < 1000 else 1000, layout.size))
    nearest_optimum: Callable[[Normals], Normals] = elbo.closed_form_optimum
    if form.row_by_row:
        nearest_optimum = partial(elbo.sampled_optimum, balanced_noise(rng, *noise.shape))

    ascent = Ascent(elbo, nearest_optimum, rng, options.advi_steps)
    q, jumped = travel(ascent, _start(elbo), may_jump=options.advi_start == "auto")
    q, distance = settle(ascent, q)

    points, constant = q.mean + q.sd * noise, _missing_constant(problem, elbo, form)
    log_ratios = elbo.log_density(points)[0] + constant + q.entropy + ((noise**2).sum(axis=1) - layout.size) / 2
    beta_mean, beta_sd = (float(values[layout.log_beta].sum()) for values in q)
    precisions = LogNormals(q.mean[layout.log_alpha], q.sd[layout.log_alpha], beta_mean, beta_sd)
    diagnostics = {
        "steps": len(ascent.history),
        "distance_from_optimum": distance,
        "jumped_to_optimum": jumped,
        "pareto_k": float(array_stats.psislw(-log_ratios)[1]),
        **dict(zip(("log_ratio_mean", "log_ratio_sd"), precisions.moments("ratio"), strict=True)),
    }
    posterior: Posterior
    if form.row_by_row:
        points = points.reshape(DRAWS[0], -1, layout.size)
        posterior, bound = joint_draws(guide, layout, points, points[..., layout.w]), float(log_ratios.mean())
    else:
        posterior = MeanField(problem.solver, precisions, q.mean[layout.w], q.sd[layout.w])
        bound = elbo.closed_form(q)[0]
    faults, details = _faults(diagnostics, bound), [counted(len(ascent.history), "natural-gradient step")]
    if jumped:
        details.append("helped by a jump to the ELBO's optimum")
    return Fit(
        problem,
        posterior,
        converged=not faults,
        log_evidence=bound,
        evidence_kind="lower bound",
        diagnostics=diagnostics,
        notes=(*faults, *one_mode_notes(guide.modes)),
        details=tuple(details),
        elbo=np.array(ascent.history) + constant,
        sample_stats={"log_importance_ratio": log_ratios.reshape(DRAWS[0], -1)} if form.row_by_row else {},
    )


def _start(elbo: Elbo) -> Normals:
    """At the posterior mode, with roughly each parameter's sd given the others."""
    guide, layout, mode = elbo.guide, elbo.layout, elbo.guide.mode
    rows, beta = guide.solver.spectrum.rows, math.exp(mode.log_beta)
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
        return -problem.spectrum.flat.log_volume / 2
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
)
