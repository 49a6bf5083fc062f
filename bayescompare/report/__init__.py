"""Reports: figures, tables and pages made from results. Nothing here fits anything."""

from bayescompare.report.diagnostics import elbo_path, energy, loo_pit, pareto_k, predictive_check, trace_and_rank
from bayescompare.report.fit_figures import elpd_differences, fitted, weights
from bayescompare.report.ratio_figures import evidence_surface, prior_sensitivity, ratio_path, ratio_posterior
from bayescompare.report.results import build_document, write_report
from bayescompare.report.selection_figures import criteria
from bayescompare.report.writers import export_figures, export_tables

__all__ = [
    "build_document",
    "criteria",
    "elbo_path",
    "elpd_differences",
    "energy",
    "evidence_surface",
    "export_figures",
    "export_tables",
    "fitted",
    "loo_pit",
    "pareto_k",
    "predictive_check",
    "prior_sensitivity",
    "ratio_path",
    "ratio_posterior",
    "trace_and_rank",
    "weights",
    "write_report",
]
