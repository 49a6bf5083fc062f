"""MacKay's re-estimation (PRML 3.5.2, and 7.2.1 for ARD). It ends at whichever maximum attracts its start."""

from typing import NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.algebra.solver import Solver
from bayescompare.basics.arrays import Array
from bayescompare.basics.options import MackayOptions
from bayescompare.basics.phrases import counted, number
from bayescompare.methods.method import Method, needs_conjugate_noise
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points
from bayescompare.posterior.records import Iterates, Traits

BOUNDARY_DISTANCE = 1e12
"""A ratio this far beyond every s², and still moving outwards, is taken to its limit."""


class Step(NamedTuple):
    alpha: Array
    beta: float


@np.errstate(divide="ignore", invalid="ignore")
def reestimate(solver: Solver, step: Step, shortcut: bool) -> Step:
    """α_g ← γ_g/|m_g|² (3.92) and β ← (n − γ)/|t − Φm|² (3.95). The shortcut takes γ = M and n (3.98, 3.99)."""
    found = solver.determined(np.log(step.alpha / step.beta)[None])
    parameters, left_over = found.parameters[0], found.left_over[0]
    if shortcut:
        parameters, left_over = np.array(solver.sizes), solver.sums.count
    alpha = np.where(found.weight_ss[0] > 0, parameters / found.weight_ss[0], np.inf)
    return Step(alpha, 1.0 if solver.sums.known_noise else left_over / found.error_ss[0])


def fit_mackay(problem: Problem, rng: None, options: MackayOptions) -> Fit:
    problem.require_noise()
    solver = problem.solver
    largest, smallest = np.array([found[[0, -1]] if len(found) else [1, 1] for found in solver.group_eigenvalues]).T
    start = Step(np.full(len(largest), options.start_alpha), 1.0 if problem.noise.known else options.start_beta)
    path, pruned, noiseless, converged = [start], np.zeros(len(largest), dtype=bool), False, False
    while len(path) <= options.max_iterations and not converged:
        old, (alpha, beta) = path[-1], reestimate(solver, path[-1], options.shortcut)
        old_ratio = old.alpha / old.beta
        far = np.maximum(old_ratio, BOUNDARY_DISTANCE * largest)
        alpha = np.where(pruned, far * beta, np.where(alpha < np.inf, alpha, 2 * far * beta))
        path.append(Step(alpha, beta))
        pruned |= alpha / beta > far
        vanishing = alpha / beta < np.minimum(old_ratio, smallest / BOUNDARY_DISTANCE)
        noiseless = solver.sums.noise_can_vanish and bool(vanishing.any())
        change = np.abs(alpha / old.alpha - 1)[~pruned].max(initial=abs(beta / old.beta - 1))
        converged = bool(change < options.tolerance or pruned.all() or noiseless)

    log_alpha, log_beta = np.log(path[-1].alpha), float(np.log(path[-1].beta))
    log_ratios = (log_alpha - log_beta)[None]
    pruned |= solver.determined(log_ratios).parameters[0] < 1 / BOUNDARY_DISTANCE
    notes = [] if converged else [f"Still moving after {options.max_iterations:,} iterations."]
    if noiseless:
        notes.append("It climbs to β = ∞, where the fit passes through every row.")
    origin = f"α = {number(options.start_alpha)} and β = {number(start.beta)}"
    details = [f"{counted(len(path) - 1, 'iteration')} from {origin}"]
    if options.shortcut:
        details.append("every parameter taken as well determined")
    return Fit(
        problem,
        Conditional(solver, Points.at(np.where(pruned, np.inf, log_alpha), np.inf if noiseless else log_beta)),
        converged=converged,
        log_evidence=float(problem.log_evidence(log_ratios, log_beta)[0]),
        evidence_kind="maximised" if converged and not options.shortcut else "at fixed α and β",
        diagnostics={"iterations": len(path) - 1},
        iterates=Iterates(*map(np.array, zip(*path, strict=True))),
        details=tuple(details),
        notes=tuple(notes),
    )


MACKAY = Method.native(
    "mackay", fit_mackay, Traits("MacKay's re-estimation", point_estimate=True), MackayOptions(), needs_conjugate_noise
)
