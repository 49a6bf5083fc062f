"""Variational Bayes by coordinate ascent (PRML 10.3), with q(w, α, β) = q(w) q(β) Π q(α_g) and nothing else assumed.

Each factor is the best one given the others (10.9). With M_g weights in group g, and n observations:

    q(w)   = p(w | t, α = E[α], β = E[β])                    a full Gaussian (10.99 to 10.101)
    q(α_g) ∝ p(α_g) α_g^(M_g/2) exp(−α_g E|w_g|² / 2)        E|w_g|² = |m_g|² + (M_g − γ_g)/E[α_g]
    q(β)   ∝ p(β) β^(n/2) exp(−β E|t − Φw|² / 2)             E|t − Φw|² = |t − Φm|² + γ/E[β]

Under gamma hyperpriors those are PRML's gammas (10.93). Under the others they are integrated on a grid, with no
auxiliary variable, which would loosen the bound. Flat columns are integrated out exactly, as they are for ADVI. So
this family contains ADVI's, and its best bound lies between ADVI's and the log evidence.
"""

from typing import NamedTuple

import numpy as np

from bayescompare.algebra.mode import find_mode
from bayescompare.algebra.problem import Problem
from bayescompare.algebra.tilted import FOR_MEANS, FOR_QUANTILES, Tilted, tilt
from bayescompare.basics.arrays import Array
from bayescompare.basics.phrases import counted
from bayescompare.methods.method import Method, needs_conjugate_noise
from bayescompare.posterior.approximate import SCORES, Factorised, Independent
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.precisions import Points
from bayescompare.posterior.records import Traits

TOLERANCE = 1e-6
"""On the distance left to go in any ln E[α] or ln E[β], as the last two sweeps foretell it."""
MOST_ROUNDS, LONGEST_LEAP = 1000, 3.0
ROUNDING = 1e-11


class Sweep(NamedTuple):
    """q(w) is set from `start`, which is (ln E[α₁], …, ln E[β]). The factors that answer it give `end`."""

    start: Array
    end: Array
    bound: float
    alpha: Tilted | None
    beta: Tilted | None


def sweep(problem: Problem, start: Array, accuracy: tuple[float, float, int] = FOR_MEANS) -> Sweep:
    log_alpha, log_beta, priors = start[:-1], start[-1:], problem.priors
    log_ratios, sizes = (log_alpha - log_beta)[None], np.array(problem.design.sizes)
    found, end, alpha, beta = problem.solver.determined(log_ratios), start.copy(), None, None
    # q(w) is the exact posterior at `start`, so the bound is the evidence there plus each factor's gain on that point.
    bound = problem.log_evidence(log_ratios, log_beta)[0]
    if problem.design.width:
        weight_ss = found.weight_ss[0] + (sizes - found.parameters[0]) * np.exp(-log_alpha)
        alpha = tilt(priors.alpha, sizes, weight_ss, log_alpha, accuracy)
        end[:-1], bound = alpha.log_mean, bound + alpha.log_gain.sum()
    if priors.beta is not None:
        error_ss = found.error_ss + found.parameters.sum() * np.exp(-log_beta)
        beta = tilt(priors.beta, np.array([problem.count]), error_ss, log_beta, accuracy)
        end[-1:], bound = beta.log_mean, bound + beta.log_gain.sum()
    return Sweep(start, end, float(bound), alpha, beta)


def ascend(problem: Problem, start: Array) -> tuple[Array, list[float], bool]:
    """Where it ends, the bound after each round, and whether it settled.

    Plain sweeps crawl when the data determine few weights. So a round leaps along two of them (SQUAREM, Varadhan and
    Roland 2008), and keeps the leap only if the bound is no lower.
    """
    first = sweep(problem, start)
    bounds = [first.bound]
    for _ in range(MOST_ROUNDS):
        second = sweep(problem, first.end)
        move, bend = first.end - first.start, second.end - 2 * first.end + first.start
        size = np.abs(move).max()
        stretch = max(np.linalg.norm(move) / np.linalg.norm(bend), 1.0) if bend.any() else 1.0
        if size < ROUNDING or size * stretch < TOLERANCE:
            return second.end, [*bounds, second.bound], True
        stretch = min(stretch, max(LONGEST_LEAP / size, 1.0))
        while True:
            leap = sweep(problem, sweep(problem, first.start + 2 * stretch * move + stretch**2 * bend).end)
            if stretch == 1 or leap.bound >= second.bound - ROUNDING * (1 + abs(second.bound)):
                break
            stretch = max(stretch / 3, 1.0)
        first = leap
        bounds.append(first.bound)
    return first.end, bounds, False


def fit_vb(problem: Problem, rng: np.random.Generator, options: None) -> Fit:
    mode = find_mode(problem.solver, problem.priors)
    end, bounds, converged = ascend(problem, np.append(mode.log_alpha, mode.log_beta))
    last = sweep(problem, end, FOR_QUANTILES)
    log_alpha, log_beta = (
        np.zeros((1, len(SCORES))) if factor is None else factor.log_quantiles(SCORES)
        for factor in (last.alpha, last.beta)
    )
    rounds = counted(len(bounds) - 1, "round")
    return Fit(
        problem,
        Factorised(problem.solver, Independent(log_alpha, log_beta[0]), Points.at(end[:-1], end[-1])),
        converged=converged,
        log_evidence=last.bound,
        evidence_kind="lower bound",
        diagnostics={"rounds": len(bounds) - 1},
        notes=() if converged else (f"It had not settled after {rounds}.",),
        details=(f"a full Gaussian for the weights, {rounds} of accelerated coordinate ascent",),
        elbo=np.array(bounds),
    )


VB = Method.native("vb", fit_vb, Traits("variational Bayes"), limits=needs_conjugate_noise)
