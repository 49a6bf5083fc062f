"""A comparison as JSON values."""

from typing import Any

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.strict_json import strict
from bayescompare.jobs.comparison.record import ComparisonRecord
from bayescompare.jobs.describing import FORMAT, data_summary, score_summary
from bayescompare.model.coefficients import coefficient_map
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Estimate
from bayescompare.scores.distance import MONTE_CARLO_ERRORS


def method_summary(comparison: ComparisonRecord, method: str) -> dict[str, Any]:
    if method in comparison.failures:
        return {"converged": False, "error": comparison.failures[method]}
    fit = comparison.fits[method]
    summary: dict[str, Any] = {name: interval._asdict() for name, interval in fit.intervals.items()}
    summary["noise_sd"] = fit.noise_sd._asdict()
    if fit.problem.noise.conjugate:
        summary |= {"effective_parameters": fit.effective_parameters, "on_boundary": fit.on_boundary}
    summary |= {"log_evidence": fit.log_evidence, "log_evidence_kind": fit.evidence_kind}
    summary |= score_summary(comparison.scores[method])
    summary |= {"converged": fit.converged, "seconds": fit.seconds, "diagnostics": fit.diagnostics}
    if method in comparison.distances:
        summary["distance"] = comparison.distances[method].measures
    if (miss := comparison.chain_misses.get(method)) is not None:
        summary |= {"monte_carlo_errors_from_exact": miss, "misses_exact": miss > MONTE_CARLO_ERRORS}
    return summary


def _by_name(names: tuple[str, ...], columns: dict[str, Array]) -> dict[str, Any]:
    """Already strict. There may be tens of thousands of numbers, which need no second look if all are finite."""
    table = np.column_stack(list(columns.values()))
    rows = {name: dict(zip(columns, row, strict=True)) for name, row in zip(names, table.tolist(), strict=True)}
    return rows if np.isfinite(table).all() else strict(rows)


def _weight_sds(fit: Fit) -> Array:
    """Where each weight is a coefficient in other units, that spares a second pass over them all."""
    design = fit.problem.design
    if design.is_linear:
        mapping = coefficient_map(design)
        if len(mapping.columns) == design.width and not mapping.features_of_levels:
            return fit.coefficients.sd[len(mapping.flat) :] / mapping.per_unit
    return fit.weights.sd


def _estimates(fit: Fit) -> dict[str, Any]:
    found = {"weights": _by_name(fit.weights.names, {"mean": fit.weights.mean, "sd": _weight_sds(fit)})}
    if fit.problem.design.is_linear:
        columns = {key: getattr(fit.coefficients, key) for key in Estimate._fields}
        found["coefficients"] = _by_name(fit.coefficients.names, columns)
    return found


def comparison_summary(comparison: ComparisonRecord) -> dict[str, Any]:
    methods = {method: method_summary(comparison, method) for method in comparison.settings.names}
    for method, fit in comparison.fits.items():
        methods[method] |= {"other_maxima": fit.other_maxima, "notes": fit.notes, "groups": fit.groups}
        if distance := comparison.distances.get(method):
            methods[method]["distance"] |= {"groups": distance.groups, "intervals": distance.intervals}
        methods[method]["intercept"] = fit.intercept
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
            "findings": verdict.findings,
            "pruning": verdict.pruning,
        },
        "notes": comparison.notes,
        **vars(comparison.provenance),
    }
    plain = strict(summary)
    for method, fit in comparison.fits.items():
        plain["methods"][method] |= _estimates(fit)
    return plain
