import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import load_diabetes
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayescompare as bc
from bayescompare.estimator import BayesianRegressor


@pytest.mark.parametrize(
    "regressor",
    [
        *map(BayesianRegressor, ["evidence", "mackay", "exact", "advi"]),
        BayesianRegressor("nuts", options={"draws": 200, "retries": 0}),
        BayesianRegressor(ard=True),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(regressor):
    results = check_estimator(regressor, on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
    assert "check_sample_weight_equivalence_on_dense_data" in [result["check_name"] for result in results]


def test_an_option_of_another_method_is_refused():
    with pytest.raises(bc.InputError, match="draws is used only by the method 'nuts'"):
        BayesianRegressor(options={"draws": 200}).fit(*counted_rows()[:2])


def counted_rows():
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(25, 3)) * [1, 10, 0.1], rng.integers(0, 5, 25)
    X[np.argmin(counts)] = 1e4  # a row of weight 0 must not set a basis's range
    return X, np.tanh(X[:, 0]) + 5 * X[:, 2] + rng.normal(size=25), counts


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ard": True},
        {"method": "mackay"},
        {"method": "exact"},
        {"method": "exact", "intercept": "penalized", "basis": "spline_5"},
        {"method": "advi", "noise": "student-t"},
        {"method": bc.Method("guess", lambda problem, rng: {"alpha": 1.0, "beta": 1 / problem.t.var()})},
    ],
)
def test_sample_weight_is_the_same_as_repeating_rows(settings):
    X, y, counts = counted_rows()
    weighted = BayesianRegressor(**settings).fit(X, y, sample_weight=counts)
    repeated = BayesianRegressor(**settings).fit(X.repeat(counts, axis=0), y.repeat(counts))
    new = X[counts > 0]
    assert np.array(weighted.predict(new, True)) == approx(np.array(repeated.predict(new, True)), rel=1e-6)
    assert weighted.result_.log_evidence == approx(repeated.result_.log_evidence, abs=1e-6)


@pytest.mark.parametrize("method", ["evidence", "exact"])
def test_two_halves_of_a_row_are_the_row(method):
    X, y, counts = counted_rows()
    whole = BayesianRegressor(method).fit(X, y, sample_weight=counts * 0.77)
    halves = BayesianRegressor(method).fit(np.tile(X, (2, 1)), np.tile(y, 2), sample_weight=np.tile(counts * 0.385, 2))
    assert np.array(halves.predict(X, True)) == approx(np.array(whole.predict(X, True)), rel=1e-6)


def test_weights_that_cannot_be_counts_are_refused():
    X, y, counts = counted_rows()
    with pytest.raises(bc.InputError, match=r"adds up to 1, .* mean of 1"):
        BayesianRegressor().fit(X, y, sample_weight=counts / counts.sum())
    with pytest.raises(bc.InputError, match="not negative"):
        BayesianRegressor().fit(X, y, sample_weight=-counts)
    with pytest.raises(bc.InputError, match="whole numbers"):
        BayesianRegressor("nuts", noise="student-t").fit(X, y, sample_weight=counts / 2)
    with pytest.raises(bc.InputError, match="no score by rows"):
        bc.loo(BayesianRegressor().fit(X, y, sample_weight=counts).result_)


@pytest.mark.parametrize("settings", [{}, {"ard": True}, {"method": "exact"}, {"method": "nuts"}], ids=str)
def test_two_rows_give_half_the_slope_and_a_warning(settings):
    with pytest.warns(UserWarning, match="Two rows"):
        regressor = BayesianRegressor(**settings).fit([[0.0, 5], [2, 1]], [1.0, 5])
    mean, sd = regressor.predict([[0.0, 5], [1, 3], [2, 1]], return_std=True)
    assert mean == approx([2, 3, 4])
    assert sd[1] == approx(np.sqrt(4 * 1.5))  # half of |t|² = 8 is noise, and the mean of two rows adds half again


@pytest.mark.parametrize("ard", [False, True])
@pytest.mark.filterwarnings("ignore")
def test_it_serves_the_iterative_imputer(ard):
    table = [[7, 2, 3], [4, np.nan, 6], [10, 5, 9], [np.nan, np.nan, 1], [1, np.nan, np.nan]]
    for sample_posterior in (False, True):
        imputer = IterativeImputer(BayesianRegressor(ard=ard), sample_posterior=sample_posterior, random_state=0)
        assert np.isfinite(imputer.fit_transform(table)).all()
    filled = IterativeImputer(BayesianRegressor(ard=ard)).fit_transform([[1, 2], [1, 4], [1, np.nan]])
    assert filled[2, 1] == approx(3)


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


@pytest.mark.parametrize("intercept", ["free", "penalized", "none"])
def test_a_refit_on_an_array_forgets_the_frame_and_gives_the_fits_own_slopes(intercept):
    rng = np.random.default_rng(0)
    X, y = rng.normal(5, 3, size=(20, 3)), rng.normal(size=20)
    estimator = BayesianRegressor(intercept=intercept).fit(pd.DataFrame(X[:, :2], columns=["a", "b"]), y)
    estimator.fit(X, y + X[:, 0])
    assert not hasattr(estimator, "feature_names_in_")
    assert estimator.n_features_in_ == 3
    assert estimator.coef_ == approx(estimator.result_.coefficients.mean[1:], rel=1e-14)
