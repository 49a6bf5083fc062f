"""Leave-one-out scores, by the most faithful route that each method allows."""

import math
from dataclasses import replace

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices, row_blocks
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import lines
from bayescompare.posterior.arviz_groups import SAMPLE, parameters
from bayescompare.posterior.fit import Fit, Fitter
from bayescompare.posterior.marginals import predict
from bayescompare.posterior.mixture import Mixture
from bayescompare.posterior.narrowing import Narrowed
from bayescompare.posterior.posteriors import RowScores
from bayescompare.scores.folds import Fold, OpenFold, score_folds, unconverged_warning
from bayescompare.scores.psis import largest_pareto_k, smoothed
from bayescompare.scores.score import Score

LARGEST_WAIC_VARIANCE = 0.4
"""Beyond this WAIC is unreliable (Vehtari, Gelman and Gabry 2017)."""
POINTS_FOR_FEW_GROUPS, POINTS_FOR_MANY, MOST_WORK = 10, 300, 2e11
"""About how many of a solver's points one left-out row takes, and the multiplications that a job may spend on them."""
MOST_VARIABLES = 1100
"""Of those whose ESS is averaged. Past this, a saved file does not hold every draw either."""


def loo(fit: Fit, rows: Indices | None = None) -> Score:
    """The leave-one-out score of a fit, with its precisions inferred anew for every row.

    "evidence" and "exact" need no refits for that. Markov chains are scored by PSIS, and the rest by N real refits.

    Args:
        fit: From `fit`, or one of a comparison's `fits`.
        rows: The positions of a random sample of the rows, from which the total is then estimated.

    Returns:
        A `Score`, with `elpd`, `se`, `rmse`, `coverage`, `reliable`, `warning`, and by row `pointwise` and `pit`.

    Example:
        >>> loo(fit(Model(), outliers())).elpd
    """
    rows = _all_unless_given(fit, rows)
    if fit.traits.markov_chains:
        return scores_from_draws(fit, rows)["psis"]
    if fit.fitter is None:
        raise InputError(f"There is no leave-one-out score, because {fit.method} cannot be refitted.")
    if fit.fitter.leave_out:
        return _by_downdates(fit, fit.fitter, rows)
    folds = [Fold(fit.problem, row, row) for row in rows[:, None]]
    scores, failures = score_folds(folds, {fit.method: fit.fitter}, fit.seed)
    if failures:
        raise InputError(f"There is no leave-one-out score: {failures[fit.method]}")
    return replace(scores[fit.method], population=len(fit.data), clusters=None)


def waic(fit: Fit, rows: Indices | None = None) -> Score:
    """WAIC as an elpd, from the draws of a Markov chain. `rows` and the result are as for `loo`.

    Example:
        >>> waic(fit(Model(), outliers(), "nuts")).elpd
    """
    if not fit.traits.markov_chains:
        raise InputError(f"WAIC needs draws from a Markov chain, which {fit.method!r} has not. Use loo.")
    return scores_from_draws(fit, _all_unless_given(fit, rows))["waic"]


def scores_without_refits(fit: Fit, rows: Indices) -> dict[str, Score]:
    if fit.traits.markov_chains:
        return scores_from_draws(fit, rows)
    if fit.fitter is None or fit.fitter.leave_out is None:
        return {}
    solver = fit.problem.solver
    if (
        len(rows) * solver.shared_cost * (POINTS_FOR_FEW_GROUPS if len(solver.sizes) <= 3 else POINTS_FOR_MANY)
        > MOST_WORK
    ):
        raise InputError("It would take minutes here. bayescompare.loo(fit) computes it.")
    return {"loo": _by_downdates(fit, fit.fitter, rows)}


def _all_unless_given(fit: Fit, rows: Indices | None) -> Indices:
    if fit.problem.counts is not None:
        raise InputError("A fit with sample_weight has no score by rows. Repeat the rows instead, or cross-validate.")
    return np.arange(len(fit.data)) if rows is None else np.asarray(rows)


def _by_downdates(fit: Fit, fitter: Fitter, rows: Indices) -> Score:
    problem, data = fit.problem, fit.data.take(rows)
    assert fitter.leave_out
    table = np.full((len(RowScores._fields), len(rows)), np.nan)
    nodes_per_row = 1000 if problem.count < 700 else 200
    for block in row_blocks(len(rows), nodes_per_row + problem.row_cells, fit.posterior.least_block // 4):
        left_out = problem.leaving_out(rows[block])
        usable = np.flatnonzero(problem.can_downdate(left_out))
        if len(usable):
            table[:, block.start + usable] = fitter.leave_out(fit, left_out.take(usable))
    scores = RowScores(*table)
    if data.inputs.weights is not None:  # from the rows as scaled by √ω
        scores.log_density[:] += np.log(data.inputs.weights) / 2
        scores.mean[:] /= np.sqrt(data.inputs.weights)
    scores.mean[:] += data.t
    for place in np.flatnonzero(np.isnan(scores.log_density)):
        table[:, [place]] = _by_refit(problem, fitter, rows[[place]])
    return Score.of(data, scores, len(problem.data))


def _by_refit(problem: Problem, fitter: Fitter, row: Indices) -> RowScores:
    opened = OpenFold(Fold(problem, row, row))
    try:
        return opened.score(fitter.run(opened.training))
    except InputError as error:
        raise InputError(f"The rows other than line {opened.scored.lines[0]} cannot be fitted. {error}") from None


def scores_from_draws(fit: Fit, rows: Indices) -> dict[str, Score]:
    """PSIS-LOO and WAIC."""
    data = fit.data.take(rows)
    blocks = predict(fit.posterior, fit.problem.design, data.inputs).blocks()
    if narrowed := Narrowed.of(fit.posterior):  # draws of all the weights would take gigabytes
        draws = narrowed.posterior.draw(np.random.default_rng([fit.seed, *b"importance"]))
        blocks = (
            (block, narrowed.training_rows(query, fit.problem.along_directions(rows[block]))) for block, query in blocks
        )
        efficiency = _relative_efficiency([draws.weights])
    else:
        draws = fit.draws()
        variables = parameters(fit.problem, draws).values()
        efficiency = _relative_efficiency([values for dims, values in variables if dims[:2] == SAMPLE])
    parts = [_importance_sample(draws.mixture(query), data.t[block], efficiency) for block, query in blocks]
    elpd, mean, pit, pareto_k, lppd, variance = np.concatenate(parts, axis=1)
    largest_k = largest_pareto_k(math.prod(draws.shape))

    def score(pointwise: Array, bad: np.ndarray, fault: str) -> Score:
        warning = f"{fault} at {lines(data.lines[bad].tolist())}" if bad.any() else unconverged_warning(fit)
        return Score(data.lines, pointwise, data.t - mean, pit, len(fit.data), warning=warning)

    return {
        "psis": replace(score(elpd, pareto_k > largest_k, f"Pareto k is above {largest_k:.2g}"), pareto_k=pareto_k),
        "waic": score(
            lppd - variance, ~(variance <= LARGEST_WAIC_VARIANCE), "the log likelihood's variance is above 0.4"
        ),
    }


def _relative_efficiency(variables: list[Array]) -> float:
    """r_eff as `az.loo` takes it: the mean ESS of the posterior's variables, over the number of draws."""
    from arviz_stats.base import array_stats

    each = [chain for values in variables for chain in np.atleast_3d(values).transpose(2, 0, 1)]
    chains = np.array(each[:: math.ceil(len(each) / MOST_VARIABLES)])
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.nanmean(array_stats.ess(chains, method="mean"))) / chains[0].size


@np.errstate(all="ignore")
def _importance_sample(mixture: Mixture, target: Array, efficiency: float) -> Array:
    log_likelihood = mixture.component_log_densities(target)
    log_weights, pareto_k = smoothed(-log_likelihood, efficiency)
    weights = np.exp(log_weights)
    total = weights.sum(axis=1)
    mean = np.einsum("rd,rd->r", weights, mixture.location) / total
    pit = np.einsum("rd,rd->r", weights, mixture.component_cdfs(target)) / total
    elpd = _log_sum_exp(log_weights + log_likelihood) - np.log(total)
    lppd = _log_sum_exp(log_likelihood) - math.log(weights.shape[1])
    return np.array([elpd, mean, pit, pareto_k, lppd, log_likelihood.var(axis=1, ddof=1)])


def _log_sum_exp(terms: Array) -> Array:
    """SciPy's takes longer here than the smoothing itself."""
    peak = terms.max(axis=1)
    return peak + np.log(np.exp(terms - peak[:, None]).sum(axis=1))
