"""Full Bayes by quadrature over (ln α/β, ln β): the reference for the other methods."""

import numpy as np

from bayescompare.model.model import Model
from bayescompare.model.one_row import Downdates
from bayescompare.model.priors import Priors
from bayescompare.model.problem import Problem
from bayescompare.model.quadrature import FOR_INTEGRALS, FOR_QUANTILES, integrate
from bayescompare.model.spectrum import Spectrum
from bayescompare.options import Options
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.grid import Grid
from bayescompare.posterior.mixture import normal_cdf
from bayescompare.posterior.posteriors import Exact, RowScores


def exact_precisions(spectrum: Spectrum, priors: Priors) -> Grid:
    return Grid(integrate(spectrum, priors, FOR_QUANTILES))


def fit_exact(problem: Problem, seed: int, options: Options) -> Fit:
    grid = exact_precisions(problem.spectrum, problem.priors)
    posterior = Exact(problem.spectrum, grid, problem.priors)
    return Fit(problem, posterior, log_evidence=grid.nodes.log_evidence.item(), evidence_kind="marginal")


@np.errstate(over="ignore")
def leave_out_exact(rows: Downdates, model: Model) -> RowScores:
    """p(all rows)/p(the other rows), both under the other rows' prior. The mean is relative to the target."""
    priors = rows.priors(model)
    others = integrate(rows, priors, FOR_INTEGRALS)
    log_density = integrate(rows.spectrum, priors, FOR_INTEGRALS).log_evidence - others.log_evidence
    error, precision = rows.error_and_precision(others.log_ratio)
    mean = -np.einsum("rgx,rg->r", others.mass, error / precision)
    standardized = (error / np.sqrt(precision))[..., None] * np.exp(others.log_beta / 2)
    pit = np.einsum("rgx,rgx->r", others.mass, normal_cdf(standardized))
    return RowScores(log_density, mean, pit, np.full(len(mean), np.inf))
