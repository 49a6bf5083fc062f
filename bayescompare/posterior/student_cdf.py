"""Student's distribution function for many draws of each quantity.

SciPy's would take longer over 10,000 rows × 4,000 draws than the sampling does. But on many rows a quantity's draws
differ little, in their scores and in ν, so a Chebyshev series through a few values gives them all.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from bayescompare.basics.arrays import Array

NODES, ROUNDING = 12, 1e-13
FEWEST_DRAWS = 5 * NODES**2
TO_TERMS = np.linalg.inv(chebvander(chebpts1(NODES), NODES - 1))
TOLERANCE = 1e-6
"""For a series' last terms, as a share of the smaller tail's probability. Its error is some fifty times less."""


def student_cdf(dof: Array, scores: Array) -> Array:
    """As `scipy.special.stdtr`, for a ν of each draw and scores that are quantities × draws."""
    from scipy.special import stdtr

    if len(dof) < FEWEST_DRAWS:
        return stdtr(dof, scores)
    with np.errstate(all="ignore"):  # a score that is not finite gives a series that has not converged
        log_dof_nodes, dof_places = _spanning(np.log(dof))
        score_nodes, score_places = _spanning(scores)
        at_nodes = stdtr(np.exp(log_dof_nodes), score_nodes[:, :, None])
    terms = TO_TERMS @ at_nodes @ TO_TERMS.T
    last_terms = np.abs(terms[:, -2:]).sum(axis=(1, 2)) + np.abs(terms[:, :, -2:]).sum(axis=(1, 2))
    rounding = ROUNDING * at_nodes.max(axis=(1, 2))  # just below one, this is most of the upper tail's error
    converged = last_terms + rounding < TOLERANCE * np.minimum(at_nodes, 1 - at_nodes).min(axis=(1, 2))

    cdfs = np.empty(scores.shape)
    cdfs[converged] = _sum_series(terms[converged], score_places[converged], dof_places)
    cdfs[~converged] = stdtr(dof, scores[~converged])
    return cdfs


def _sum_series(terms: Array, score_places: Array, dof_places: Array) -> Array:
    """By Clenshaw's recurrence in the score, whose coefficients are each a series in ln ν."""
    in_dof, doubled = chebvander(dof_places, NODES - 1).T, 2 * score_places
    current = previous = np.zeros(score_places.shape)
    for degree in reversed(range(NODES)):
        following = terms[:, degree] @ in_dof
        following -= previous
        following += (doubled if degree else score_places) * current
        current, previous = following, current
    return current


def _spanning(values: Array) -> tuple[Array, Array]:
    """Chebyshev's nodes over the range of the last axis, and each value's place in that range, from −1 to 1."""
    low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
    centre, reach = (low + high) / 2, (high - low) / 2
    return centre + reach * chebpts1(NODES), (values - centre) / np.where(reach > 0, reach, 1)
