"""Mean-field ADVI on the PyMC model's own log density and gradient, run until it is at an optimum of the ELBO."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module

import numpy as np

from bayescompare.arrays import Array
from bayescompare.methods.forms import Form, ModelData, choose_form, joint_draws, model_data
from bayescompare.methods.guide import Guide, find_guide
from bayescompare.methods.mean_field import (
    Factors,
    LogDensity,
    ascend,
    balanced_noise,
    distance_between,
    weight_factors,
)
from bayescompare.methods.rivals import one_mode_notes
from bayescompare.model.problem import Problem
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import MeanField, Posterior
from bayescompare.posterior.precisions import DRAWS, LogNormals

TOLERANCE, AIM = 0.1, 0.04
"""Distances from the optimum, in its sds: the one that counts as converged, and the one at which to stop early."""
TRAVEL_RATE, SETTLE_RATE, ROUND = 0.5, 0.15, 100
STILL_TRAVELLING = 0.5
MOST_WEIGHTS_FOR_COLD_START = 100


def compile_advi(problem: Problem, options: Options) -> Form:
    from bayescompare.methods.compiled import at_each_point

    form = choose_form(problem, "variational")
    at_each_point(form)
    for module in ("arviz_stats.base", "scipy.optimize"):
        import_module(module)
    return form


def bind_log_density(form: Form, data: ModelData) -> LogDensity:
    from bayescompare.methods.compiled import at_each_point

    evaluate = at_each_point(form)

    def log_density(points: Array) -> tuple[Array, Array]:
        values, gradients = np.empty(len(points)), np.empty(points.shape)
        evaluate(points, values, gradients, *data)
        return values, gradients

    return log_density


def fit_advi(problem: Problem, seed: int, options: Options) -> Fit:
    from arviz_stats.base import array_stats

    from bayescompare.methods.elbo_optimum import gaussian_elbo, gaussian_optimum, sampled_optimum

    rng, guide, width = np.random.default_rng(seed), find_guide(problem), problem.design.width
    form = compile_advi(problem, options)
    log_density, start = bind_log_density(form, model_data(problem, guide, form)), _start(problem, guide)
    noise = rng.standard_normal((math.prod(DRAWS) if width < 1000 else 1000, len(start.mean)))
    if problem.model.gaussian:
        nearest_optimum = partial(gaussian_optimum, guide, problem.priors)
    else:
        nearest_optimum = partial(sampled_optimum, log_density, guide, balanced_noise(rng, *noise.shape))
    q, distance, elbo_path, jumped = _optimise(log_density, guide, start, nearest_optimum, options, rng)

    points = q.mean + q.sd * noise
    log_ratios = log_density(points)[0] + q.entropy + ((noise**2).sum(axis=1) - noise.shape[1]) / 2
    precisions = LogNormals(q.mean[width : width + 2], q.sd[width : width + 2])
    diagnostics = {
        "steps": len(elbo_path),
        "distance_from_optimum": distance,
        "jumped_to_optimum": jumped,
        "pareto_k": float(array_stats.psislw(-log_ratios)[1]),
        **dict(zip(("log_ratio_mean", "log_ratio_sd"), precisions.moments("ratio"), strict=True)),
    }
    gaussian = form.gaussian
    elbo = gaussian_elbo(guide, problem.priors, q)[0] if gaussian else float(log_ratios.mean())
    faults = _faults(diagnostics, elbo)
    posterior: Posterior = MeanField(guide.spectrum, precisions, q.mean[:width], q.sd[:width])
    if not gaussian:
        posterior = joint_draws(guide, form, *np.split(points.reshape(DRAWS[0], -1, len(q.mean)), [width], axis=2))
    return Fit(
        problem,
        posterior,
        converged=not faults,
        log_evidence=elbo,
        evidence_kind="lower bound",
        diagnostics=diagnostics,
        path={"elbo": elbo_path - guide.spectrum.log_rows / 2 if gaussian else elbo_path},
        sample_stats={} if gaussian else {"log_importance_ratio": log_ratios.reshape(DRAWS[0], -1)},
        notes=(*faults, *one_mode_notes(guide.modes)),
    )


def _faults(found: Mapping[str, float], elbo: float) -> list[str]:
    """Each check states what must hold, so that NaN fails it."""
    steps, distance = found["steps"], found["distance_from_optimum"]
    checks = {
        f"After {steps:,} steps it is {distance:.2g} sd from the ELBO's optimum.": distance < TOLERANCE,
        "Its ELBO could not be computed.": math.isfinite(elbo),
        "Its Pareto k could not be computed.": not math.isnan(found["pareto_k"]),
    }
    return [fault for fault, passed in checks.items() if not passed]


def _start(problem: Problem, guide: Guide) -> Factors:
    """At the posterior mode, with roughly each parameter's sd given the others."""
    mode, spectrum = guide.mode, guide.spectrum
    logs = np.array([mode.log_ratio + mode.log_beta, mode.log_beta])
    alpha, beta = np.exp(logs)
    weights = weight_factors(guide, alpha, beta)
    alpha_curvature = spectrum.width / 2 + problem.priors.alpha.slope_and_curvature(logs[0])[1]
    mean, sd = [*weights.mean, *logs], [*weights.sd, min(alpha_curvature**-0.5, 1), mode.log_beta_sd]
    if not problem.model.gaussian:
        mean, sd = [*mean, math.log(guide.dof)], [*sd, min(2 / math.sqrt(spectrum.rows), 0.5)]
        if spectrum.centred:
            mean, sd = [*mean, 0.0], [*sd, (beta * spectrum.rows) ** -0.5]
    return Factors(np.array(mean), np.array(sd))


@np.errstate(over="ignore", invalid="ignore")
def _optimise(
    log_density: LogDensity,
    guide: Guide,
    q: Factors,
    nearest_optimum: Callable[[Factors], Factors],
    options: Options,
    rng: np.random.Generator,
) -> tuple[Factors, float, Array, bool]:
    """Travel in long steps, then average short ones in ever longer rounds until the average is at the optimum.

    Returns that average, its distance from the optimum, the ELBO path, and whether the travel was cut short.
    """
    may_jump = options.advi_start == "auto"
    jumped = may_jump and guide.spectrum.width > MOST_WEIGHTS_FOR_COLD_START
    q, travelling = nearest_optimum(q) if jumped else q, not jumped
    path: Array = np.empty(0)
    averages: list[Factors] = []
    lengths: list[int] = []
    while True:
        steps = min(max(ROUND, sum(lengths)), options.advi_steps - len(path))
        q, average, elbo = ascend(log_density, guide, q, TRAVEL_RATE if travelling else SETTLE_RATE, steps, rng)
        path = np.append(path, elbo)
        if not np.isfinite(q).all():
            raise FloatingPointError("ADVI's steps overflowed.")
        if not travelling:
            averages, lengths = [*averages, average], [*lengths, steps]
            average = Factors(*np.average(averages, axis=0, weights=lengths))
        optimum = nearest_optimum(average)
        distance = distance_between(guide, average, optimum)
        enough = AIM if sum(lengths) < 8 * ROUND else TOLERANCE
        if (not travelling and distance < enough) or len(path) >= options.advi_steps:
            return average, distance, path, jumped
        if travelling and may_jump and distance > STILL_TRAVELLING:
            q, jumped = optimum, True
        travelling = travelling and not may_jump and distance > STILL_TRAVELLING and len(path) < options.advi_steps / 2
