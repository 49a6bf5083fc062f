"""The solvers' misfit Q and complexity D in PyTensor, for the PyMC models. `algebra/arrowhead.py` has the notation."""

from types import SimpleNamespace
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.tensor.linalg import cholesky, solve_triangular

from bayescompare.methods.forms import Form

type Tensor = Any
type Given = SimpleNamespace


def _spectral(given: Given, log_ratio: Tensor) -> tuple[Tensor, Tensor]:
    odds = given.singular**2 * pt.exp(-log_ratio)
    return given.residual_ss + (given.projection**2 / (1 + odds)).sum(), pt.log1p(odds).sum()


def _by_columns(given: Given, log_ratio: Tensor, flat: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """From the factor of I + JᵀJ, where J is F scaled by the diagonal group's part of K and by the others' sds."""
    log_diagonal, log_variance = _logs(given, log_ratio)
    damping = pt.exp(-log_diagonal / 2)
    scaled, target = damping[:, None] * given.reduced * pt.exp(log_variance / 2), damping * given.projection
    penalty, weights = 1.0, slice(None)
    if flat is not None:
        scaled, weights = pt.concatenate([damping[:, None] * flat, scaled], axis=1), slice(flat.shape[1], None)
        penalty = pt.concatenate([pt.zeros(flat.shape[1], dtype="float64"), pt.ones_like(log_variance)])
    lower = _factor(scaled.T @ scaled, penalty)
    inverse = _solve(lower, pt.eye(lower.shape[0], dtype="float64"))
    mean = inverse.T @ (inverse @ (target @ scaled))
    error, mean = target - scaled @ mean, mean[weights]
    misfit = with_slopes(error @ error + mean @ mean, (log_diagonal, -(error**2)), (log_variance, -(mean**2)))
    complexity = with_slopes(
        log_diagonal.sum() + 2 * pt.log(pt.diagonal(lower)).sum(),
        (log_diagonal, 1 - ((scaled @ inverse.T) ** 2).sum(axis=1)),
        (log_variance, 1 - (inverse**2).sum(axis=0)[weights]),
    )
    return given.residual_ss + misfit, complexity


def _by_rows(given: Given, log_ratio: Tensor) -> tuple[Tensor, Tensor]:
    """From the factor of I + JJᵀ, which is the smaller on wide data."""
    log_diagonal, log_variance = _logs(given, log_ratio)
    damping = pt.exp(-log_diagonal / 2)
    scaled, target = damping[:, None] * given.reduced * pt.exp(log_variance / 2), damping * given.projection
    lower = _factor(scaled @ scaled.T)
    inverse = _solve(lower, pt.eye(lower.shape[0], dtype="float64"))
    whitened = inverse @ target
    error = whitened @ inverse
    misfit = with_slopes(whitened @ whitened, (log_diagonal, -(error**2)), (log_variance, -((error @ scaled) ** 2)))
    complexity = with_slopes(
        log_diagonal.sum() + 2 * pt.log(pt.diagonal(lower)).sum(),
        (log_diagonal, (inverse**2).sum(axis=0)),
        (log_variance, ((inverse @ scaled) ** 2).sum(axis=0)),
    )
    return given.residual_ss + misfit, complexity


def _with_many_levels(given: Given, log_ratio: Tensor) -> tuple[Tensor, Tensor]:
    """The flat columns stand first in J, where they have no prior. `algebra/levels/reduced.py` gives the rows."""
    misfit, complexity = _by_columns(given, log_ratio, given.flat)
    return misfit, complexity + given.repeats @ _logs(given, log_ratio)[0]


EVIDENCE_TERMS = {"spectral": _spectral, "columns": _by_columns, "rows": _by_rows, "levels": _with_many_levels}


def weights_given_ratios(form: Form, given: Given, log_ratio: Tensor, raw: Tensor) -> tuple[Tensor, ...]:
    """Under the guide: Q, the mean of w, its deviation at standard scores `raw` if β is 1, and that map's log volume.

    For one group, w is taken along the directions that the data saw.
    """
    if form.algebra == "spectral":
        odds = given.singular**2 * pt.exp(-log_ratio)
        sds = pt.exp(-log_ratio / 2) / pt.sqrt(1 + given.information * odds)
        mean = odds / (1 + odds) * given.projection / given.singular
        return _spectral(given, log_ratio)[0], mean, sds * raw, pt.log(sds).sum()
    sds = pt.exp(-log_ratio / 2)[given.owner.astype("int64")]
    lower = _factor(sds[:, None] * (given.reduced.T @ given.reduced) * sds)
    mean = solve_triangular(lower.T, _solve(lower, sds * (given.projection @ given.reduced)), check_finite=False)
    misfit = given.residual_ss + ((given.projection - given.reduced @ (sds * mean)) ** 2).sum() + mean @ mean
    deviation = solve_triangular(lower.T, raw, check_finite=False)
    return misfit, sds * mean, sds * deviation, pt.log(sds).sum() - pt.log(pt.diagonal(lower)).sum()


def _logs(given: Given, log_ratio: Tensor) -> tuple[Tensor, Tensor]:
    """ln(1 + v·s²) along the diagonal group's directions, and ln v for each column of F."""
    own_variance = pt.exp(-log_ratio[given.diagonal_group.astype("int64")])
    return pt.log1p(own_variance * given.singular**2), -log_ratio[given.owner.astype("int64")]


def _factor(gram: Tensor, penalty: Tensor = 1.0) -> Tensor:
    return cholesky(gram + penalty * pt.eye(gram.shape[0], dtype="float64"), lower=True)


def _solve(lower: Tensor, right: Tensor) -> Tensor:
    return solve_triangular(lower, right, lower=True, check_finite=False)


def with_slopes(value: Tensor, *slopes: tuple[Tensor, Tensor]) -> Tensor:
    """`value`, with these derivatives in those variables. Differentiating it would cost several times more."""
    result = disconnected_grad(value)
    for variable, slope in slopes:
        result += (disconnected_grad(slope) * (variable - disconnected_grad(variable))).sum()
    return result
