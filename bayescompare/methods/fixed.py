"""Precisions or ratios that the user gives. Any that are not given are set where the evidence is then largest."""

from collections.abc import Mapping

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.options import FixedOptions, Held
from bayescompare.basics.phrases import listing, number
from bayescompare.methods.method import Method, Outline, needs_conjugate_noise
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points
from bayescompare.posterior.records import Traits


def fit_fixed(problem: Problem, rng: None, options: FixedOptions) -> Fit:
    log_alpha, log_ratio = _logs_by_group(problem, options.alpha), _logs_by_group(problem, options.ratio)
    if (~np.isnan(log_alpha + log_ratio)).any():
        raise InputError("Hold a group's alpha or its ratio, not both. To fix both, give the ratio and beta.")
    beta = 1.0 if problem.noise.known else options.beta
    log_beta = None if beta is None else float(np.log(beta))
    details = _held(options)
    if log_beta is not None and not np.isnan(np.fmax(log_alpha, log_ratio)).any():
        log_ratio = np.fmax(log_ratio, log_alpha - log_beta)
        point = Points.at(np.fmax(log_alpha, log_ratio + log_beta), log_beta)
        height = float(problem.log_evidence(log_ratio[None], log_beta)[0])
    else:
        from bayescompare.algebra.held import maximise_the_rest

        problem.require_inferable()
        if log_beta is None:
            problem.require_noise()
        best = maximise_the_rest(problem.spectrum, problem.design.sizes, log_alpha, log_ratio, log_beta)
        point, height = Points.at(best.log_precisions[0][0], best.log_precisions[1][0]), float(best.log_evidence[0])
        details.append("the rest at the evidence's maximum")
    return Fit(
        problem,
        Conditional(problem.solver, point),
        log_evidence=height,
        evidence_kind="at fixed α and β",
        details=tuple(details),
    )


def _logs_by_group(problem: Problem, held: Held) -> Array:
    """NaN where nothing is held."""
    groups = problem.design.groups
    if not isinstance(held, Mapping):
        return np.log(np.full(len(problem.design.sizes), np.nan if held is None else held))
    problem.require_weights()
    for name in held:
        require_choice("group", name, groups)
    return np.log([held.get(name, np.nan) for name in groups])


def _held(options: FixedOptions) -> list[str]:
    phrases = []
    for symbol, held in (("α", options.alpha), ("α/β", options.ratio), ("β", options.beta)):
        if isinstance(held, Mapping):
            phrases.append(f"{symbol} = {listing([f'{number(value)} for {name}' for name, value in held.items()])}")
        elif held is not None:
            phrases.append(f"{symbol} = {number(held)}")
    return [", ".join(phrases)]


def _limits(outline: Outline, options: FixedOptions) -> str | None:
    if not (options.alpha or options.beta or options.ratio):
        return "needs something to hold: alpha, beta or ratio"
    if options.beta and outline.noise.known:
        return "cannot hold beta, which is 1 when the standard errors are known"
    return needs_conjugate_noise(outline, options)


FIXED = Method.native(
    "fixed", fit_fixed, Traits("a fixed α and β", infers=False, point_estimate=True), FixedOptions(), _limits
)
