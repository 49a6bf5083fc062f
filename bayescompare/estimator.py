"""A scikit-learn regressor. It needs the `sklearn` extra."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from bayescompare.algebra.problem import Problem, prepare
from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError, NoNoiseError, require_integer
from bayescompare.basics.options import changed_options
from bayescompare.data.dataset import Dataset
from bayescompare.data.matrices import is_finite
from bayescompare.data.weights import weight_vector
from bayescompare.methods import choose_method, find_method
from bayescompare.methods.method import Method
from bayescompare.model.blocks import Expanded
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional
from bayescompare.posterior.precisions import Points

MOST_REPEATED_ROWS = 100_000


class BayesianRegressor(RegressorMixin, BaseEstimator):
    """Bayesian linear-basis regression by any of bayescompare's methods.

    Args:
        method: A name such as "evidence", "exact", "nuts" or "advi", or a `Method` of your own.
        basis, intercept, standardize, prior, alpha_prior, beta_prior, noise, ard: As for `Model`.
        seed: The same seed gives the same numbers.
        options: The method's own, as for `fit`, such as {"draws": 2000}.

    After fitting, `result_` is the whole `Fit`. With the linear basis, `coef_` and `intercept_` are in the user's own
    units.

    Example:
        >>> mean, sd = BayesianRegressor(ard=True).fit(X, y).predict(X, return_std=True)
    """

    def __init__(
        self,
        method: str | Method = "evidence",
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` counts rows: a weight of 2 is the same as the row given twice, and 0 leaves it out."""
        if _needs_no_checks(X, y):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        model = Model(**{name: getattr(self, name) for name in Model.__dataclass_fields__ if name != "formula"})
        options = changed_options(self.options or {})
        require_integer("seed", self.seed, 0)
        counts = None
        if sample_weight is not None:
            is_outside = not find_method(self.method, options).is_native
            visits_rows = is_outside or model.noise != "gaussian" or bool(options.get("joint"))
            rows, counts = _counted_rows(sample_weight, len(y), visits_rows)
            X, y = X[rows], y[rows]
        problem = prepare(model, Dataset(X, y, names=getattr(self, "feature_names_in_", None)), counts)
        if counts is not None:
            _require_enough_weight(problem, counts)
        method = choose_method(problem, self.method, options)
        self.result_ = _run(method, problem, self.seed)
        if not self.result_.converged:
            warnings.warn(" ".join(self.result_.notes), ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The predictive mean, and if asked its sd, noise included."""
        check_is_fitted(self)
        prediction = self.result_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        return (prediction.mean, prediction.sd) if return_std else prediction.mean

    def _linear_fit(self) -> Fit:
        if not hasattr(self, "result_"):
            check_is_fitted(self, "result_")
        if not self.result_.problem.design.is_linear:
            raise AttributeError("Only the linear basis has coefficients. Use result_.weights.")
        return self.result_

    @property
    def coef_(self) -> Array:
        """A slope for each feature; zero for a constant one."""
        fit = self._linear_fit()
        *_, (block, columns) = fit.problem.design.placed_blocks()  # after a penalised intercept, if there is one
        assert isinstance(block, Expanded)
        slopes = fit.posterior.weight_mean[columns] / block.scale
        if not fit.problem.design.constant_features:
            return slopes
        by_name = dict(zip(block.features, slopes, strict=True))
        return np.array([by_name.get(name, 0.0) for name in fit.data.inputs.numeric_names])

    @property
    def intercept_(self) -> float:
        return float(self._linear_fit().coefficients.mean[0])


def _needs_no_checks(X: Any, y: Any) -> bool:
    """scikit-learn's checks take as long as a small fit."""
    plain = type(X) is type(y) is np.ndarray and X.dtype == y.dtype == np.float64 and X.ndim == 2 and X.size > 0
    return plain and len(X) > 1 and y.shape == X.shape[:1] and is_finite(X) and is_finite(y[:, None])


def _counted_rows(sample_weight: Any, given: int, must_repeat: bool) -> tuple[Indices, Array | None]:
    """The positions of the rows to fit, and how often each occurs unless that is once."""
    counts = weight_vector(sample_weight, "sample_weight", given)
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("sample_weight counts rows, so it must be finite and not negative.")
    rows = np.flatnonzero(counts)
    if not len(rows):
        raise InputError("Every sample_weight is zero, so there is no row to fit.")
    counts = counts[rows]
    if (counts == 1).all():
        return rows, None
    if not must_repeat:
        return rows, counts
    if (counts % 1).any() or counts.sum() > MOST_REPEATED_ROWS:
        raise InputError(
            "Student-t noise, joint sampling and your own methods visit every row, so sample_weight must hold whole "
            f"numbers that add up to at most {MOST_REPEATED_ROWS:,}."
        )
    return np.repeat(rows, counts.astype(np.intp)), None


def _require_enough_weight(problem: Problem, counts: Array) -> None:
    """Fractions of rows can add up to fewer observations than the directions that those rows span."""
    spare = problem.count - problem.rank
    if problem.count < 1 or spare < 0 or (spare == 0 and not problem.fits_exactly):
        raise InputError(
            f"sample_weight counts rows, and it adds up to {counts.sum():g}, which is too few for this model. "
            "If the weights are relative, scale them to a mean of 1."
        )


def _run(method: Method, problem: Problem, seed: int) -> Fit:
    """One small or noiseless fold must not stop a search or an imputation, so those get a result and a warning."""
    try:
        return method.run(problem, seed)
    except NoNoiseError as error:
        warnings.warn(f"{error} Returning the noiseless limit.", stacklevel=3)
        return _noiseless_limit(problem, method)
    except InputError:
        if not 1 <= problem.count < 2:
            raise
    warnings.warn("Two rows cannot tell signal from noise. Taking the two to be of equal size.", stacklevel=3)
    return _even_split(problem, method)


def _even_split(problem: Problem, method: Method) -> Fit:
    """α/β as the default hyperpriors expect it, and the best β for that."""
    group_ss = np.where(problem.group_ss > 0, problem.group_ss, 1.0)
    log_ratio = np.log(len(group_ss) * group_ss / problem.count)
    misfit = problem.solver.terms(log_ratio[None])[0].item()
    if misfit == 0:
        return _noiseless_limit(problem, method)
    log_beta = math.log(problem.count / misfit)
    posterior = Conditional(problem.solver, Points.at(log_ratio + log_beta, log_beta))
    return Fit(problem, posterior, method=method.name, traits=method.traits)


def _noiseless_limit(problem: Problem, method: Method) -> Fit:
    """β = ∞: the shortest weights that fit exactly, with α from their size."""
    equal = np.zeros(len(problem.design.sizes))
    shortest = Conditional(problem.solver, Points.at(equal, math.inf)).weight_mean
    log_alpha = equal - math.log(max(float(shortest @ shortest) / max(problem.rank, 1), 1e-100))
    posterior = Conditional(problem.solver, Points.at(log_alpha, math.inf))
    return Fit(problem, posterior, method=method.name, traits=method.traits)
