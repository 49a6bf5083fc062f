"""The evidence approximation (PRML 3.5): α and β at the global maximum of p(t | α, β).

With A = αI + βΦᵀΦ (3.81), m = βA⁻¹Φᵀt (3.84) and E(m) = β|t − Φm|²/2 + α|m|²/2 (3.82), the evidence is

    ln p(t | α, β) = (M/2) ln α + (N/2) ln β − E(m) − ½ ln|A| − (N/2) ln 2π                    (3.86)

Write λ = α/β. Then m depends on λ alone, and the terms gather into two functions of it:

    Q(λ) = 2E(m)/β         = |r|² + Σ z² λ/(λ + s²)        the misfit
    D(λ) = ln|A| − M ln α  = Σ ln(1 + s²/λ)                the complexity
    ln p(t | α, β) = ½ [N ln(β/2π) − D − βQ]

Here s are Φ's singular values, so that PRML's eigenvalues λᵢ (3.87) are βs². z is t along Φ's left singular vectors,
and r is what least squares leaves. Flat columns are projected out first, which turns N into n = N − p: that is REML.

At a given λ the best β is n/Q. What remains is a curve in λ, whose stationary points are the fixed points of 3.92 and
3.95. It may have several maxima, and the highest may lie at α = ∞ or β = ∞, so it is searched whole rather than by
iteration. With several groups each has its own λ, and Q and D come from a Cholesky factor. `algebra/line_search.py`
and `algebra/search.py` do the two searches.
"""

import math
from itertools import compress

import numpy as np

from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.problem import Problem
from bayescompare.algebra.solver import Maxima
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import counted, listing, number
from bayescompare.methods.method import Method, needs_conjugate_noise
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.posteriors import Conditional, RowScores
from bayescompare.posterior.precisions import Points
from bayescompare.posterior.records import Maximum, Traits

MOST_MAXIMA_NOTED, MOST_NAMES = 3, 8


def fit_evidence(problem: Problem, rng: None, options: None) -> Fit:
    _require_identified(problem)
    maxima = problem.require_maxima()
    log_alpha, log_beta = maxima.log_precisions
    notes, others = _boundary_notes(problem, maxima), []
    if len(log_beta) > 1:
        best, *others = _describe(problem, maxima, log_alpha, log_beta)
        notes += _rival_notes(best, others)
    return Fit(
        problem,
        Conditional(problem.solver, Points.at(log_alpha[0], log_beta[0])),
        log_evidence=maxima.log_evidence.item(0),
        evidence_kind="maximised",
        other_maxima=tuple(others),
        notes=tuple(notes),
    )


def leave_out_evidence(fit: Fit, rows: LeftOut) -> RowScores:
    """Each row's predictive at the maximum of the other rows' evidence."""
    solver = fit.problem.solver
    best = solver.maxima(without=rows).highest()
    error, precision = solver.leave_out(rows, best.log_ratio[:, None])
    variance = np.exp(-best.log_beta[:, None]) / precision
    predictive, observed = Mixture(-error / precision, np.sqrt(variance), np.ones(1)), np.zeros(len(rows))
    log_density = predictive.log_density(observed)[0]
    return RowScores(log_density, predictive.location[:, 0], predictive.cdf(observed), observed + np.inf)


def _require_identified(problem: Problem) -> None:
    if not problem.solver.sums.noise_can_vanish or len(problem.design.sizes) > 1:
        return
    eigenvalues = problem.spectrum.eigenvalues
    if eigenvalues[-1] > (1 - 2e-6) * eigenvalues[0]:
        raise InputError("The evidence is the same for every α/β: this design cannot tell signal from noise.")


def _describe(problem: Problem, maxima: Maxima, log_alphas: Array, log_betas: Array) -> list[Maximum]:
    names, described = problem.design.groups, []
    for place, height in enumerate(maxima.log_evidence.tolist()):
        log_alpha, log_beta = log_alphas.item(place, 0), log_betas.item(place)
        log_ratio = math.inf if log_alpha == math.inf else log_alpha - log_beta
        ratio, alpha, beta = np.exp([log_ratio, log_alpha, log_beta]).tolist()
        kept = tuple(compress(names, ~maxima.pruned[place])) if len(names) > 1 else None
        described.append(Maximum(ratio, alpha, beta, height, kept))
    return described


def _boundary_notes(problem: Problem, maxima: Maxima) -> list[str]:
    design, notes = problem.design, []
    pruned = list(compress(design.groups, maxima.pruned[0].tolist()))
    if pruned and not design.reads_by_sd:
        notes.append("The evidence is largest at α = ∞, where every weight is zero.")
    elif pruned:
        notes.append(
            f"The evidence is largest at an sd of 0 for {listing(pruned, MOST_NAMES)}: a singular fit, "
            "in which those weights are exactly zero."
        )
    if maxima.noiseless[0]:
        notes.append("The evidence is largest at β = ∞, where the fit passes through every row.")
    return notes


def _rival_notes(best: Maximum, others: list[Maximum]) -> list[str]:
    notes = []
    for other in others[:MOST_MAXIMA_NOTED]:
        start = f"Another maximum, {best.log_evidence - other.log_evidence:.2f} nats lower,"
        if best.kept is None or other.kept is None:
            notes.append(f"{start} lies at α/β = {number(other.ratio)}.")
            continue
        changes = {
            "keeps": [name for name in other.kept if name not in best.kept],
            "prunes": [name for name in best.kept if name not in other.kept],
        }
        phrases = [f"{verb} {listing(names, MOST_NAMES)}" for verb, names in changes.items() if names]
        notes.append(f"{start} {', and '.join(phrases) or 'has other sds'}.")
    if len(others) > MOST_MAXIMA_NOTED:
        notes.append(f"The search found {counted(len(others), 'lower peak')} in all.")
    return notes


EVIDENCE = Method.native(
    "evidence",
    fit_evidence,
    Traits("the highest maximum found of the evidence", point_estimate=True),
    limits=needs_conjugate_noise,
    leave_out=leave_out_evidence,
)
