"""Figures work from a fit alone, whatever made it."""

from dataclasses import replace

import pytest
from looking import assert_readable

import bayescompare as bc
from bayescompare import report
from bayescompare.report import style
from bayescompare.report.marks import looks_of

pytestmark = pytest.mark.filterwarnings("error")


def with_bare_chains(comparison, name, chains, draws):
    """As from another sampler: no statistics, no record of the run, and no way to refit."""
    fit = comparison.fits["nuts"]
    points = fit.posterior.precisions
    points = replace(points, log_alpha=points.log_alpha[:chains, :draws], log_beta=points.log_beta[:chains, :draws])
    posterior = replace(fit.posterior, precisions=points)
    fit = replace(fit, posterior=posterior, method=name, sample_stats={}, chains=None, fitter=None)
    return replace(comparison, fits=comparison.fits | {name: fit}, scores=comparison.scores | {name: {}})


def test_eight_methods_are_readable_and_told_apart(full_comparison):
    result = full_comparison
    for name, chains in (("pymc-fullrank", 4), ("_my $own$ sampler", 1), ("stan", 2)):
        result = with_bare_chains(result, name, chains, 100)
    plots = assert_readable(result)
    assert {"trace-and-rank-4", "energy"} <= plots and "energy-2" not in plots
    looks = looks_of(result).values()
    assert len({look.color for look in looks}) == len({look.marker for look in looks}) == 8
    assert len(report.weights(result).axes[0].get_legend().get_texts()) == 8
    assert report.build_document(result).tables["chains-4"].notes == ("2 chains of 100 draws.",)
    with pytest.raises(bc.InputError, match="no energy"):
        report.energy(result, method="stan")


def test_fourteen_unknown_methods_have_fourteen_colours():
    assert len({look.color for look in style.method_looks(f"m{index}" for index in range(14)).values()}) == 14
