"""From a function's answer to a `Fit`, with the diagnostics that its draws allow."""

import math
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, describe
from bayescompare.basics.phrases import counted, listing
from bayescompare.methods.nuts import find_faults
from bayescompare.methods.outside.answer import Answer, read_answer
from bayescompare.methods.outside.sample import Sample, read_sample
from bayescompare.methods.outside.view import ProblemView
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional, Draws, Posterior
from bayescompare.posterior.precisions import Points
from bayescompare.posterior.records import Chains, Traits


def fit_outside(
    name: str, function: Callable[..., object], traits: Traits, problem: Problem, rng: np.random.Generator
) -> Fit:
    """Any failure is an InputError that names the method. The function's own error is its cause."""
    try:
        returned = function(ProblemView(problem), rng)
    except (Exception, SystemExit) as error:
        raise InputError(f"The method {name!r} {what_happened(error)}") from error
    try:
        answer = returned if isinstance(returned, Answer) else read_answer(returned)
        sample = read_sample(problem, answer)
    except InputError as error:
        raise InputError(f"The result of {name!r} cannot be used. {error}") from None
    return _build_fit(problem, answer, sample, traits, rng)


def what_happened(error: BaseException) -> str:
    """With the last line that ran in the user's file, since a comparison or a study keeps no traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in frame.filename]
    frames = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" at line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
    if isinstance(error, SystemExit):
        return f"called sys.exit({error.code!r}){place}."
    return f"failed{place}. {describe(error)}"


def _build_fit(problem: Problem, answer: Answer, sample: Sample, traits: Traits, rng: np.random.Generator) -> Fit:
    precisions = sample.precisions
    is_chain = bool(sample.shape) and not (len(sample.shape) == 1 if answer.independent is None else answer.independent)
    logs = np.dstack([precisions.log_alpha, precisions.log_beta])
    is_point = bool((logs == logs[0, 0]).all())
    traits = replace(
        traits,
        description=traits.description or "a method of the user's own",
        point_estimate=is_point,
        # PSIS takes draws for the posterior's. Independent ones may be an approximation's, and it would flatter them.
        markov_chains=is_chain and not is_point,
        stochastic=bool(sample.shape),
    )
    posterior = _posterior(problem, sample, rng)
    fit = Fit(problem, posterior, answer.converged, diagnostics=answer.diagnostics, notes=answer.notes, traits=traits)
    fit = replace(fit, details=_details(problem, sample, is_chain))
    if answer.log_evidence is not None:
        fit = replace(fit, log_evidence=answer.log_evidence, evidence_kind=answer.evidence_kind)
    elif is_point and problem.noise.conjugate:
        height = problem.log_evidence(precisions.log_ratio[0, :1], precisions.log_beta[0, 0])
        fit = replace(fit, log_evidence=height.item(), evidence_kind="at fixed α and β")
    if answer.unused and sample.weights is None:
        note = f"There is no w, so the weights are integrated exactly. Not used: {listing(list(answer.unused), 8)}."
        fit = replace(fit, notes=(*fit.notes, note))
    if is_chain:
        return _with_chain_diagnostics(fit, _quantities(problem, sample), answer)
    if not is_point and _looks_like_a_chain(logs):
        note = "The draws are taken as independent, but follow each other closely. Give a chain as chains × draws."
        fit = replace(fit, notes=(*fit.notes, note))
    return fit


def _posterior(problem: Problem, sample: Sample, rng: np.random.Generator) -> Posterior:
    precisions, weights, flat = sample.precisions, sample.weights, sample.flat
    if weights is None:
        return Conditional(problem.solver, precisions)
    if flat is None:  # given w and β it is Gaussian
        least_squares = problem.solver.sums.flat
        flat = least_squares.target - weights @ least_squares.basis.T
        if sample.shape:
            noise_sd = np.exp(-precisions.log_beta / 2)[..., None]
            flat += noise_sd * rng.standard_normal(flat.shape) @ least_squares.root.T
    return Draws(precisions, weights, flat, sample.dof)


def _details(problem: Problem, sample: Sample, is_chain: bool) -> tuple[str, ...]:
    chains, draws = sample.precisions.log_beta.shape
    details = []
    if is_chain:
        details.append(f"{counted(chains, 'chain')} of {draws:,} draws")
    elif sample.shape:
        details.append(f"{chains * draws:,} independent draws")
    if sample.weights is None:
        details.append("weights integrated exactly")
    return tuple(details)


def _quantities(problem: Problem, sample: Sample) -> Array:
    """All that the chains moved in, as quantities × chains × draws."""
    points: Points = sample.precisions
    precisions = np.dstack([points.log_alpha, points.log_ratio, points.log_beta])
    # A precision that the method holds fixed has no R-hat. But if nothing at all moves, the chains are stuck.
    held = np.isclose(precisions, precisions[0, 0], rtol=0, atol=1e-12).all(axis=(0, 1))
    parts = [part for part in (sample.weights, sample.flat, sample.dof) if part is not None]
    if parts or not held.all():
        precisions = precisions[..., ~held]
    return np.dstack([*parts, precisions]).transpose(2, 0, 1)


def _with_chain_diagnostics(fit: Fit, quantities: Array, answer: Answer) -> Fit:
    """By the thresholds that `nuts` must meet. A method can deny that it converged, but not overrule these."""
    from arviz_stats.base import array_stats

    _, chains, draws = quantities.shape
    several = quantities if chains > 1 else quantities[:, 0, draws % 2 :].reshape(len(quantities), 2, -1)
    with np.errstate(all="ignore"):
        found = {
            "r_hat": float(array_stats.rhat(several).max()),
            "ess_bulk": float(array_stats.ess(quantities, method="bulk").min()),
            "ess_tail": float(array_stats.ess(quantities, method="tail", prob=(0.05, 0.95)).min()),
        }
    divergences = e_bfmi = None
    if "diverging" in answer.stats:
        found["divergences"] = divergences = int(answer.stats["diverging"].sum())
    if "energy" in answer.stats:
        found["e_bfmi"] = e_bfmi = float(array_stats.bfmi(answer.stats["energy"]).min())
    faults = find_faults({"divergences": 0, "e_bfmi": math.inf} | found)
    notes = [f"The chains did not converge: {', '.join(faults)}."] if faults else []
    return replace(
        fit,
        converged=fit.converged and not faults,
        diagnostics=fit.diagnostics | found,
        notes=(*fit.notes, *notes),
        chains=Chains(chains, draws, divergences, e_bfmi),
        sample_stats=answer.stats,
    )


def _looks_like_a_chain(logs: Array) -> bool:
    """Whether any lag-one autocorrelation is beyond what chance gives."""
    deviations = logs.reshape(-1, logs.shape[-1]) - logs.mean(axis=(0, 1))
    deviations = deviations[:, np.ptp(deviations, axis=0) > 0]
    correlations = (deviations[1:] * deviations[:-1]).sum(axis=0) / (deviations**2).sum(axis=0)
    return bool((correlations > 0.1 + 5 / math.sqrt(len(deviations))).any())
