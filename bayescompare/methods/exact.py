"""Full Bayes by quadrature: the reference for the other methods.

Given the precisions the weights are Gaussian, so p(α, β | t) ∝ p(t | α, β) p(α) p(β) is all that needs integrating
(PRML 3.74 and 3.76). That has one dimension for each group and one for β, which is few enough for a grid.
"""

import numpy as np

from bayescompare.algebra.lattice import MOST_GROUPS
from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.problem import Problem
from bayescompare.methods.method import Method, Outline, needs_conjugate_noise, work_limit
from bayescompare.posterior.exact import Exact, exact_posterior
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import RowScores
from bayescompare.posterior.records import Traits

MOST_WORK, MOST_BYTES = 5e9, 4e9


def fit_exact(problem: Problem, rng: np.random.Generator, options: None) -> Fit:
    posterior = exact_posterior(problem, problem.priors)
    return Fit(problem, posterior, log_evidence=posterior.log_evidence, evidence_kind="marginal")


def leave_out_exact(fit: Fit, rows: LeftOut) -> RowScores:
    assert isinstance(fit.posterior, Exact)
    return fit.posterior.leave_out(fit.problem, rows)


def _limits(outline: Outline, options: None) -> str | None:
    if outline.groups > MOST_GROUPS:
        return f"integrates over at most {MOST_GROUPS} groups, and there are {outline.groups:,}"
    if outline.kept_bytes > MOST_BYTES:
        return (
            f"would need {outline.kept_bytes / 1e9:.0f} GB for the levels that cross the largest factor, and its "
            f"limit is {MOST_BYTES / 1e9:.0f} GB"
        )
    return needs_conjugate_noise(outline, options) or work_limit(outline, MOST_WORK)


EXACT = Method.native(
    "exact",
    fit_exact,
    Traits("full Bayes by quadrature", full_bayes=True),
    limits=_limits,
    leave_out=leave_out_exact,
    evaluations=(1000, 6000),
)
