"""Pareto smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024), for many rows at once.

It gives ArviZ's numbers, and a test holds it to them. ArviZ takes one row after another, which is slower.
"""

import math

import numpy as np

from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.basics.errors import InputError

FEWEST_DRAWS = 25
PRIOR_K, PRIOR_DRAWS = 0.5, 10
"""Each estimate of k is shrunk towards this value, as if by this many more draws."""


def largest_pareto_k(draws: int) -> float:
    """Above this PSIS is unreliable."""
    return min(1 - 1 / math.log10(draws), 0.7)


@np.errstate(all="ignore")
def smoothed(log_ratios: Array, efficiency: float) -> tuple[Array, Array]:
    """Rows × draws of log weights, each row's largest being at most 0, and each row's Pareto k.

    `efficiency` is the effective share of the draws. Where no tail can be fitted, as when one draw has all the weight,
    k is infinite and the weights are not smoothed.
    """
    draws = log_ratios.shape[1]
    if draws < FEWEST_DRAWS:
        raise InputError(f"PSIS needs at least {FEWEST_DRAWS} draws in all.")
    length = int(3 * math.sqrt(draws / efficiency)) if draws * efficiency > 225 else draws // 5
    log_weights = log_ratios - log_ratios.max(axis=1, keepdims=True)
    rows = np.arange(len(log_weights))[:, None]
    largest = np.argpartition(log_weights, -length - 1, axis=1)[:, -length - 1 :]
    largest = largest[rows, np.argsort(log_weights[rows, largest], axis=1)]
    cutoff, tail = np.split(np.exp(log_weights[rows, largest]), [1], axis=1)

    k, scale = _fit_pareto(tail - cutoff)
    levels = (np.arange(length) + 0.5) / length
    quantiles = cutoff + scale[:, None] * np.expm1(-k[:, None] * np.log1p(-levels)) / k[:, None]
    fitted = np.isfinite(k) & (scale > 0)
    log_weights[rows[fitted], largest[fitted, 1:]] = np.minimum(np.log(quantiles[fitted]), 0)
    return log_weights, np.where(fitted, k, np.inf)


def _fit_pareto(excess: Array) -> tuple[Array, Array]:
    """The generalised Pareto's k and σ for each sorted row, by the mean of θ = −k/σ (Zhang and Stephens 2009)."""
    count = excess.shape[1]
    nodes, quartile = 30 + math.isqrt(count), excess[:, [int(count / 4 - 0.5)]]
    thetas = 1 / excess[:, -1:] + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * quartile)
    ks = np.empty(thetas.shape)
    for rows in row_blocks(len(excess), nodes * count, least=1):
        terms = -thetas[rows, :, None] * excess[rows, None]
        ks[rows] = np.log1p(terms, out=terms).mean(axis=2)
    log_likelihood = count * (np.log(-thetas / ks) - ks - 1)
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    theta = (likelihood * thetas).sum(axis=1) / likelihood.sum(axis=1)
    k = np.log1p(-theta[:, None] * excess).mean(axis=1)
    k[quartile[:, 0] <= excess[:, 0]] = np.nan  # a quarter of the tail is tied, which is far from any Pareto
    return (count * k + PRIOR_DRAWS * PRIOR_K) / (count + PRIOR_DRAWS), -k / theta
