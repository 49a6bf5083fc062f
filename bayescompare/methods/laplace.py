"""Laplace's method on the log precisions, with the weights integrated exactly, as in INLA (Rue et al. 2009).

With y = (ln α₁, …, ln β), let f(y) = ln p(t, y) peak at ŷ with curvature H = −∇²f. Then, as in PRML 4.134 and 4.135,

    p(y | t) ≈ Normal(ŷ, H⁻¹)        ln p(t) ≈ f(ŷ) + (dim y / 2) ln 2π − ½ ln|H|

The gradient is exact (3.91 to 3.95), and H comes from its differences. Given y, w is exactly Gaussian.
"""

from functools import partial

import numpy as np

from bayescompare.algebra.mode import find_mode
from bayescompare.algebra.problem import Problem
from bayescompare.algebra.ridge import log_posterior
from bayescompare.algebra.spectrum import LOG_2PI
from bayescompare.basics.arrays import Array
from bayescompare.methods.method import Method, Outline, needs_conjugate_noise
from bayescompare.posterior.approximate import JointLogNormal
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.records import Traits

TOLERANCE = 1e-5
"""The distance from the mode, in sds, that counts as converged."""
DIFFERENCE, MOST_STEPS, LONGEST_STEP = 1e-4, 100, 3.0
LEAST_CURVATURE = 1e-3
"""Below this the peak is a plateau, whose Gaussian would reach precisions that overflow."""
MOST_GROUPS = 200


def fit_laplace(problem: Problem, rng: np.random.Generator, options: None) -> Fit:
    rough = find_mode(problem.solver, problem.priors)
    inferred = np.append(np.array(problem.design.sizes) > 0, not problem.noise.known)
    axes = np.eye(len(inferred))[inferred]
    mode, height = np.append(rough.log_alpha, rough.log_beta), partial(_height, problem)
    for _ in range(MOST_STEPS):
        gradient, curvature = _derivatives(problem, mode, axes)
        principal, directions = np.linalg.eigh(curvature)
        root = directions / np.sqrt(np.maximum(np.abs(principal), LEAST_CURVATURE))
        distance = float(np.linalg.norm(gradient @ root))
        if not distance > TOLERANCE:
            break
        step = gradient @ root @ root.T @ axes  # Newton's, made to climb where f is not concave
        if distance > 0.01:
            tried = 0.5 ** np.arange(12)[:, None] * step * min(LONGEST_STEP / np.abs(step).max(), 1)
            step = tried[np.nanargmax(height(mode + tried))]
        mode = mode + step

    checks = {
        f"It stopped {distance:.2g} sd from the mode.": distance <= TOLERANCE,
        "The mode is too flat for a Gaussian to describe.": (principal > LEAST_CURVATURE).all(),
    }
    faults = tuple(fault for fault, passed in checks.items() if not passed)
    log_volume = len(axes) * LOG_2PI / 2 + np.linalg.slogdet(root)[1]
    return Fit(
        problem,
        Conditional(problem.solver, JointLogNormal(mode, axes.T @ root)),
        converged=not faults,
        log_evidence=float(height(mode[None])[0] + log_volume),
        evidence_kind="Laplace estimate",
        diagnostics={"distance_from_mode": distance},
        notes=faults,
        details=("a Gaussian in the log precisions, weights integrated exactly",),
    )


def _height(problem: Problem, points: Array) -> Array:
    """f at each point."""
    log_ratios, log_beta, priors = points[:, :-1] - points[:, -1:], points[:, -1], problem.priors
    height = log_posterior(problem.count, *problem.solver.terms(log_ratios), priors, log_ratios, log_beta)
    if not problem.design.width:  # there is no α to have a prior
        height -= priors.alpha.log_density(points[:, :-1])[:, 0]
    return height


def _derivatives(problem: Problem, point: Array, axes: Array) -> tuple[Array, Array]:
    """∇f and H along those axes."""
    points = np.vstack([point, point + DIFFERENCE * axes, point - DIFFERENCE * axes])
    log_alpha, log_beta, priors = points[:, :-1], points[:, -1], problem.priors
    found = problem.solver.determined(log_alpha - log_beta[:, None])
    in_alpha = (found.parameters - np.exp(log_alpha) * found.weight_ss) / 2
    in_alpha += priors.alpha.slope_and_curvature(log_alpha)[0]
    in_beta = (found.left_over - np.exp(log_beta) * found.error_ss) / 2
    if priors.beta is not None:
        in_beta += priors.beta.slope_and_curvature(log_beta)[0]
    gradients = np.column_stack([in_alpha, in_beta]) @ axes.T
    above, below = np.split(gradients[1:], 2)
    curvature = (below - above) / (2 * DIFFERENCE)
    return gradients[0], (curvature + curvature.T) / 2


def _limits(outline: Outline, options: None) -> str | None:
    if outline.groups > MOST_GROUPS:
        return f"takes at most {MOST_GROUPS} precisions, and there are {outline.groups:,}"
    return needs_conjugate_noise(outline, options)


LAPLACE = Method.native("laplace", fit_laplace, Traits("Laplace's method"), limits=_limits)
