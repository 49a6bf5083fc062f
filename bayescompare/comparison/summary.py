"""A comparison as JSON values."""

from typing import TYPE_CHECKING, Any

from bayescompare.jobs import FORMAT, data_summary, score_summary, strict
from bayescompare.posterior.marginals import Estimates
from bayescompare.scores.distance import MONTE_CARLO_ERRORS

if TYPE_CHECKING:
    from bayescompare.comparison.record import Comparison


def method_summary(comparison: "Comparison", method: str) -> dict[str, Any]:
    if method in comparison.failures:
        return {"converged": False, "error": comparison.failures[method]}
    fit = comparison.fits[method]
    summary: dict[str, Any] = {name: interval._asdict() for name, interval in fit.intervals.items()}
    if fit.model.gaussian:
        summary |= {"effective_parameters": fit.effective_parameters, "on_boundary": fit.on_boundary}
    summary |= {"log_evidence": fit.log_evidence, "log_evidence_kind": fit.evidence_kind}
    summary |= score_summary(comparison.scores[method])
    summary |= {"converged": fit.converged, "seconds": fit.seconds, "diagnostics": fit.diagnostics}
    if method in comparison.distances:
        summary["distance"] = vars(comparison.distances[method])
    if (miss := comparison.chain_misses.get(method)) is not None:
        summary |= {"monte_carlo_errors_from_exact": miss, "misses_exact": miss > MONTE_CARLO_ERRORS}
    return summary


def _by_name(estimates: Estimates) -> dict[str, dict[str, float]]:
    rows = zip(estimates.names, estimates.mean.tolist(), estimates.sd.tolist(), strict=True)
    return {name: {"mean": mean, "sd": sd} for name, mean, sd in rows}


def comparison_summary(comparison: "Comparison") -> dict[str, Any]:
    methods = {method: method_summary(comparison, method) for method in comparison.settings.methods}
    for method, fit in comparison.fits.items():
        methods[method] |= {"other_maxima": fit.other_maxima, "notes": fit.notes, "weights": _by_name(fit.weights)}
        methods[method]["intercept"] = fit.intercept
        if fit.problem.design.is_linear:
            methods[method]["coefficients"] = _by_name(fit.coefficients)
    verdict = comparison.verdict
    summary = {
        "format": FORMAT,
        "kind": "comparison",
        "data": data_summary(comparison.problem, comparison.test),
        "model": comparison.model,
        "settings": comparison.settings,
        "methods": methods,
        "differences": comparison.differences,
        "ratio_path_optima": comparison.path and comparison.path.optima,
        "verdict": {
            "reference": comparison.reference and comparison.reference.method,
            "sentences": verdict.sentences,
            "methods": {name: {"agrees": found.agrees, **vars(found)} for name, found in verdict.agreements.items()},
            "outlying_lines": verdict.outlying_lines,
            "prior_sensitivity": verdict.prior_variants,
        },
        "notes": comparison.notes,
        **vars(comparison.provenance),
    }
    return strict(summary)
