"""The problem as a method from outside sees it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError
from bayescompare.model.model import Model


class ProblemView:
    """What a method's function is given: the training rows as matrices, and the model's densities.

        t ~ Normal(flat @ b + basis @ w, 1 / (beta * weights))        w[j] ~ Normal(0, 1 / alpha[groups[j]])

    The second arguments are variances, and b has a flat prior. The matrices are exactly those of this formula: nothing
    is projected out of them, and no row is scaled by its weight. Arrays are read-only, so copy one to change it.

    Example:
        >>> def mode(problem, rng):
        ...     start = np.zeros(len(problem.group_names) + 1)
        ...     best = scipy.optimize.minimize(lambda x: -problem.log_posterior(x[:-1], x[-1]), start).x
        ...     return {"log_alpha": best[:-1], "log_beta": best[-1]}
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    @cached_property
    def basis(self) -> Array:
        """Φ, as rows × weights."""
        return _read_only(self._problem.design.matrix(self._problem.data.inputs))

    @cached_property
    def flat(self) -> Array:
        """X, as rows × flat columns. A free intercept is its first column."""
        return _read_only(self._problem.design.flat_matrix(self._problem.data.inputs))

    @cached_property
    def t(self) -> Array:
        """The targets."""
        return _read_only(self._problem.data.t.copy())

    @cached_property
    def weights(self) -> Array:
        """Each row's ω: its given weight, or 1/se², or else 1."""
        given = self._problem.data.inputs.weights
        return _read_only(np.ones(len(self.t)) if given is None else given.copy())

    @cached_property
    def groups(self) -> Indices:
        """For each column of `basis`, the position of its group in `group_names` and in alpha."""
        return _read_only(self._problem.design.group_of_column.copy())

    @property
    def group_names(self) -> tuple[str, ...]:
        return tuple(self._problem.design.groups)

    @property
    def basis_names(self) -> tuple[str, ...]:
        return self._problem.design.names

    @property
    def flat_names(self) -> tuple[str, ...]:
        return self._problem.design.flat_names

    @property
    def model(self) -> Model:
        """With its `noise`, which is "gaussian" or "student-t", and its hyperpriors as they were written."""
        return self._problem.model

    @property
    def known_noise(self) -> bool:
        """Whether the rows' standard errors are given. Then beta is 1, and may be left out everywhere."""
        return self._problem.noise.known

    def log_evidence(self, alpha: ArrayLike, beta: ArrayLike | None = None) -> Any:
        """ln p(t | α, β), with w and b integrated out. It needs Gaussian noise.

        `alpha` has a value for each group along its last axis, which one group may do without. Any axes before that,
        and those of `beta`, are points: the result is a number for one point, and an array for many.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._log_evidence(*self._points(np.log(alpha), None if beta is None else np.log(beta)))

    def log_prior(self, log_alpha: ArrayLike, log_beta: ArrayLike | None = None) -> Any:
        """ln p(ln α, ln β): a density of the logarithms, so it needs no Jacobian. Shapes are as in `log_evidence`."""
        return self._problem.priors.log_density(*self._points(log_alpha, log_beta))[()]

    def log_posterior(self, log_alpha: ArrayLike, log_beta: ArrayLike | None = None) -> Any:
        """ln p(t, ln α, ln β), the sum of `log_evidence` and `log_prior`. Its integral is the marginal evidence."""
        points = self._points(log_alpha, log_beta)
        return self._log_evidence(*points) + self._problem.priors.log_density(*points)

    def pymc_model(self) -> Any:
        """A new `pm.Model` of the plain, row-by-row model. A function may return its draws as they come."""
        from bayescompare.methods.pymc_models import plain_model

        return plain_model(self._problem)

    def _points(self, log_alpha: ArrayLike, log_beta: ArrayLike | None) -> tuple[Array, Array]:
        """ln α/β as points × groups, and ln β."""
        if log_beta is None and not self.known_noise:
            raise InputError("Give beta too: the noise is not known.")
        alphas, betas = np.asarray(log_alpha, float), np.asarray(0.0 if log_beta is None else log_beta, float)
        if self.known_noise and betas.any():
            raise InputError("beta is 1 when the standard errors are known. Leave it out.")
        groups = len(self._problem.design.sizes)
        has_group_axis = alphas.shape[-1:] == (groups,)
        if groups == 1 and not (has_group_axis and alphas.ndim > betas.ndim):
            alphas = alphas[..., None]
        elif not has_group_axis:
            raise InputError(f"alpha needs a last axis of {groups}, one for each group, but has shape {alphas.shape}.")
        log_ratios = alphas - betas[..., None]
        return log_ratios, np.broadcast_to(betas, log_ratios.shape[:-1])

    def _log_evidence(self, log_ratios: Array, log_beta: Array) -> Any:
        if not self._problem.noise.conjugate:
            raise InputError("The evidence has no closed form under Student-t noise. Use pymc_model, or the matrices.")
        heights = self._problem.log_evidence(log_ratios.reshape(log_beta.size, -1), log_beta.ravel())
        return heights.reshape(log_beta.shape)[()]


def _read_only[Values: np.ndarray](own_copy: Values) -> Values:
    own_copy.flags.writeable = False
    return own_copy
