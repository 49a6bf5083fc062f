"""Reports: figures, tables and pages made from results. Nothing here fits anything.

Every figure function takes a result, draws on the axes that you give it or on new ones, and returns the matplotlib
`Figure`. It changes no global style and opens no window.

Example:
    >>> comparison = bc.compare(bc.Model(), bc.outliers())
    >>> report.ratio_posterior(comparison).savefig("ratio.pdf")
    >>> report.write_report(comparison, "report.html")
"""

from bayescompare.report.chains import energy, trace_and_rank
from bayescompare.report.diagnostics import elbo_path, loo_pit, pareto_k, predictive_check
from bayescompare.report.fit_figures import elpd_differences, fitted
from bayescompare.report.group_figures import flat_coefficients, group_sds, level_effects, smooth, weights
from bayescompare.report.pruning_figure import pruning
from bayescompare.report.ratio_figures import prior_sensitivity, ratio_path, ratio_posterior
from bayescompare.report.results import build_document, write_report
from bayescompare.report.selection_figures import criteria
from bayescompare.report.surfaces import evidence_surface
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
    "flat_coefficients",
    "group_sds",
    "level_effects",
    "loo_pit",
    "pareto_k",
    "predictive_check",
    "prior_sensitivity",
    "pruning",
    "ratio_path",
    "ratio_posterior",
    "smooth",
    "trace_and_rank",
    "weights",
    "write_report",
]
