"""A scikit-learn regressor. It needs the `sklearn` extra."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from bayescompare.algebra.problem import Problem, prepare
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import NoNoiseError, require_integer
from bayescompare.basics.options import changed_options
from bayescompare.data.dataset import Dataset
from bayescompare.methods import choose_methods, require_read
from bayescompare.methods.method import Method, Outline
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points


class BayesianRegressor(RegressorMixin, BaseEstimator):
    """Bayesian linear-basis regression by any of bayescompare's methods.

    The other parameters are those of `Model`, with `options` a dictionary of the fields of `Options`. After fitting,
    `result_` is the whole `Fit`. With the linear basis, `coef_` and `intercept_` are in the user's own units.
    """

    def __init__(
        self,
        method: str = "evidence",
        *,
        basis: str = "linear",
        intercept: str = "free",
        standardize: bool = True,
        prior: str = "half-cauchy",
        alpha_prior: str | None = None,
        beta_prior: str | None = None,
        noise: str = "gaussian",
        ard: bool = False,
        seed: int = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.method, self.seed, self.options = method, seed, options
        self.basis, self.intercept, self.standardize, self.noise = basis, intercept, standardize, noise
        self.prior, self.alpha_prior, self.beta_prior, self.ard = prior, alpha_prior, beta_prior, ard

    def fit(self, X: Any, y: Any) -> Self:
        checks = {"dtype": np.float64, "y_numeric": True, "ensure_min_samples": 2}
        X, y = validate_data(self, X, y, skip_check_array=_needs_no_checks(X, y), **checks)
        model = Model(**{name: getattr(self, name) for name in Model.__dataclass_fields__ if name != "formula"})
        options = changed_options(self.options or {})
        require_integer("seed", self.seed, 0)
        problem = prepare(model, Dataset(X, y, names=getattr(self, "feature_names_in_", None)))
        (method,) = choose_methods(Outline.of(problem.design, len(y)), [self.method], options)
        require_read(options, [method])
        try:
            self.result_ = method.run(problem, self.seed)
        except NoNoiseError as error:
            warnings.warn(f"{error} Returning the noiseless limit.", stacklevel=2)
            self.result_ = _noiseless_limit(problem, method)
        if not self.result_.converged:
            warnings.warn(" ".join(self.result_.notes), ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The predictive mean, and if asked its sd, noise included."""
        check_is_fitted(self)
        prediction = self.result_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        return (prediction.mean, prediction.sd) if return_std else prediction.mean

    def _coefficients(self) -> Array:
        check_is_fitted(self)
        if not self.result_.problem.design.is_linear:
            raise AttributeError("Only the linear basis has coefficients. Use result_.weights.")
        return self.result_.coefficients.mean

    @property
    def coef_(self) -> Array:
        """A slope for each feature; zero for a constant one."""
        values = self._coefficients()[1:]
        slopes = dict(zip(self.result_.problem.design.numeric_names, values, strict=True))
        return np.array([slopes.get(name, 0.0) for name in self.result_.data.inputs.numeric_names])

    @property
    def intercept_(self) -> float:
        return float(self._coefficients()[0])


def _needs_no_checks(X: Any, y: Any) -> bool:
    """scikit-learn's checks take as long as a small fit."""
    plain = type(X) is type(y) is np.ndarray and X.dtype == y.dtype == np.float64 and X.ndim == 2 and X.size > 0
    return plain and len(X) > 1 and y.shape == X.shape[:1] and math.isfinite(X.sum() + y.sum())


def _noiseless_limit(problem: Problem, method: Method) -> Fit:
    """β = ∞: the shortest weights that fit exactly, with α from their size."""
    equal = np.zeros(len(problem.design.sizes))
    shortest = Conditional(problem.solver, Points.at(equal, math.inf)).weight_mean
    log_alpha = equal - math.log(max(float(shortest @ shortest) / max(problem.rank, 1), 1e-100))
    posterior = Conditional(problem.solver, Points.at(log_alpha, math.inf))
    return Fit(problem, posterior, method=method.name, traits=method.traits)
