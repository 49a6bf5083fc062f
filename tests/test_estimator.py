import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayescompare as bc
from bayescompare.estimator import BayesianRegressor


@pytest.mark.parametrize("method", ["evidence", "mackay", "exact", "nuts", "advi"])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(method):
    results = check_estimator(BayesianRegressor(method, options={"draws": 200, "retries": 0}), on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_coefficients_are_in_the_users_units():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3)) * [1e-3, 0, 1e3] + [5, 7, -2000]
    y = X @ [2000, 0, 0.003] + rng.normal(size=500) / 100
    ours, least_squares = BayesianRegressor().fit(X, y), LinearRegression().fit(X[:, ::2] * [1e3, 1e-3], y)
    assert ours.coef_ == approx(np.insert(least_squares.coef_ * [1e3, 1e-3], 1, 0), rel=1e-4)
    assert X @ ours.coef_ + ours.intercept_ == approx(ours.predict(X))
    assert not hasattr(BayesianRegressor(basis="poly_2").fit(X, y), "coef_")


def test_it_predicts_as_the_fit_does():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    mean, sd = BayesianRegressor("exact").fit(X, y).predict(X[:5], return_std=True)
    prediction = bc.fit(bc.Model(), bc.Dataset(X, y)).predict(X[:5])
    assert (mean, sd) == (approx(prediction.mean), approx(prediction.sd))


def test_an_exact_fit_warns_and_does_not_stop_a_search():
    x = np.random.default_rng(0).normal(size=(30, 1))
    pipeline = make_pipeline(StandardScaler(), BayesianRegressor())
    search = GridSearchCV(pipeline, {"bayesianregressor__basis": ["linear", "poly_2"]}, error_score="raise")
    with pytest.warns(UserWarning, match="noiseless limit"):
        search.fit(x, 1 + x[:, 0] ** 2)
    assert search.best_params_ == {"bayesianregressor__basis": "poly_2"}
    assert search.best_estimator_.predict([[3.0]], return_std=True) == (approx([10]), approx([0]))
