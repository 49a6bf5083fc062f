"""MacKay's re-estimation (PRML 3.92 and 3.95). It ends at whichever maximum of the evidence attracts its start."""

import math

import numpy as np

from bayescompare.model.problem import Problem
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points

BOUNDARY_DISTANCE = 1e12
"""A ratio this far beyond every s², and still moving outwards, is taken to its limit."""


def fit_mackay(problem: Problem, seed: int, options: Options) -> Fit:
    spectrum = problem.spectrum
    smallest, largest = map(math.exp, spectrum.span)
    path = [(options.start_alpha, options.start_beta)]
    alpha_infinite = beta_infinite = converged = False
    while len(path) <= options.max_iterations and not converged:
        (old_alpha, old_beta), old_ratio = path[-1], path[-1][0] / path[-1][1]
        inverse = 1 / (old_ratio + spectrum.eigenvalues)
        well_determined = float(spectrum.eigenvalues @ inverse)
        left_over = spectrum.count - spectrum.rank + old_ratio * float(inverse.sum())
        if options.shortcut:
            well_determined, left_over = spectrum.width, spectrum.count
        weight_ss = float((spectrum.eigenvalues * inverse) @ (inverse * spectrum.signal))
        error_ss = spectrum.residual_ss + float((old_ratio * inverse) ** 2 @ spectrum.signal)
        beta = left_over / error_ss
        alpha = well_determined / weight_ss if weight_ss else 2 * beta * max(old_ratio, BOUNDARY_DISTANCE * largest)
        path.append((alpha, beta))
        alpha_infinite = alpha / beta > max(old_ratio, BOUNDARY_DISTANCE * largest)
        beta_infinite = spectrum.interpolates and alpha / beta < min(old_ratio, smallest / BOUNDARY_DISTANCE)
        change = max(abs(alpha / old_alpha - 1), abs(beta / old_beta - 1))
        converged = change < options.tolerance or alpha_infinite or beta_infinite
    log_alpha, log_beta = np.log(path[-1])
    point = Points.at(math.inf if alpha_infinite else log_alpha, math.inf if beta_infinite else log_beta)
    at_a_maximum = converged and not options.shortcut
    return Fit(
        problem,
        Conditional(spectrum, point),
        converged=bool(converged),
        log_evidence=float(spectrum.log_evidence(log_alpha - log_beta, log_beta)),
        evidence_kind="maximised" if at_a_maximum else "at fixed α and β",
        diagnostics={"iterations": len(path) - 1},
        path=dict(zip(("alpha", "beta"), np.array(path).T, strict=True)),
        notes=() if converged else (f"Still moving after {options.max_iterations:,} iterations.",),
    )
