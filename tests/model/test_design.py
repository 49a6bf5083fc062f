import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bayescompare as bc
from bayescompare.model.learning import learn_design
from bayescompare.model.priors import parse_prior

DATA = bc.simulate_linear(rows=30, features=2).data
Z = (DATA.inputs.numeric - DATA.inputs.numeric.mean(0)) / DATA.inputs.numeric.std(0)
A, B = Z.T


def matrix(data=DATA, **options):
    return learn_design(bc.Model(**options), data).matrix(data.inputs)


@pytest.mark.parametrize(
    ("basis", "columns"),
    [
        ("linear", [A, B]),
        ("poly_3", [A, A**2, A**3, B, B**2, B**3]),
        ("rbf", [np.exp(-(A**2) / 2), np.exp(-(B**2) / 2)]),
        ("sigmoid", [1 / (1 + np.exp(-A)), 1 / (1 + np.exp(-B))]),
        ("poly_0, FM,linear", [A * B, A, B]),
    ],
)
def test_columns_follow_their_formulas(basis, columns):
    assert matrix(basis=basis) == approx(np.column_stack(columns))


def test_splines_sum_to_one_and_hold_every_cubic():
    splines = matrix(basis="spline_7")[:, :7]
    assert splines.sum(axis=1) == approx(1)
    assert splines @ np.linalg.lstsq(splines, A**3 - A)[0] == approx(A**3 - A)


def test_a_splines_prediction_goes_on_straight_and_its_interval_widens():
    x = np.linspace(0, 10, 30)
    t = 2 * x + np.random.default_rng(0).normal(0, 0.25, 30)
    prediction = bc.fit(bc.Model(basis="spline_6"), bc.Dataset(x[:, None], t)).predict([[10.0], [30.0]])
    assert abs(prediction.mean[1] - 60) < 3 * prediction.sd[1]
    assert prediction.sd[1] > 5 * prediction.sd[0]


def test_bumps_span_the_training_range():
    centres = np.linspace(A.min(), A.max(), 4)
    assert matrix(basis="gaussian_4")[:, :4] == approx(
        np.exp(-(((A[:, None] - centres) / np.diff(centres)[0]) ** 2) / 2)
    )


def test_raw_features_and_a_penalized_intercept():
    assert matrix(standardize=False, intercept="penalized") == approx(
        np.column_stack([np.ones(30), DATA.inputs.numeric])
    )


def test_text_gets_a_plain_indicator_for_every_level():
    data = bc.Dataset(pd.DataFrame({"g": list("baab"), "x": [1.0, -1, 1, -1]}), [1, 2, 3, 4])
    design = learn_design(bc.Model(basis="poly_2"), data)
    assert design.names == ("x", "x^2", "g[b]")
    assert design.matrix(data.inputs).tolist() == [[1, 1, 1], [-1, 1, -1], [1, 1, -1], [-1, 1, 1]]


def test_names_are_distinct():
    data = bc.Dataset(Z, DATA.t, names=["intercept", "x"])
    names = learn_design(bc.Model(basis="linear,poly_1", intercept="penalized"), data).names
    assert len(set(names)) == len(names) == 5


@pytest.mark.parametrize(("basis", "features"), [("poly_100000000", 1), ("fm", 3000), ("gaussian_90000", 1)])
def test_oversized_bases_are_refused_before_they_are_built(basis, features):
    with pytest.raises(bc.InputError, match="limit"):
        bc.fit(bc.Model(basis=basis), bc.simulate_linear(rows=2000, features=features, test_rows=1).data)


def test_overflow_is_named():
    with pytest.raises(bc.InputError, match="too large"):
        bc.fit(bc.Model(basis="poly_2000"), DATA)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basis": "ploy_3"}, "Did you mean 'poly_3'"),
        ({"basis": "poly"}, "Did you mean 'poly_K'"),
        ({"basis": "spline_3"}, "at least 4"),
        ({"basis": ""}, "Choose from"),
        ({"prior": "halfcauchy"}, "Did you mean 'half-cauchy'"),
        ({"prior": "gamma:1"}, "gamma:SHAPE,RATE"),
        ({"alpha_prior": "half-normal:-1"}, "SCALE"),
        ({"beta_prior": "log-normal:nan,1"}, "MU"),
        ({"intercept": "penalised"}, "Did you mean 'penalized'"),
        ({"noise": "student"}, "Did you mean 'student-t'"),
        ({"standardize": "no"}, "true or false"),
    ],
)
def test_bad_models_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.Model(**options)


@pytest.mark.parametrize(
    ("spec", "distribution", "power"),
    [
        ("half-cauchy:3", stats.halfcauchy(scale=3), -0.5),
        ("half-normal:3", stats.halfnorm(scale=3), -0.5),
        ("log-normal:1,0.5", stats.lognorm(0.5, scale=np.e), -0.5),
        ("gamma:2,3", stats.gamma(2, scale=1 / 3), 1),
    ],
)
def test_priors_match_scipy(spec, distribution, power):
    prior, y = parse_prior(spec).resolve(123.0), np.linspace(-4, 3, 141)
    assert prior.log_density(y) == approx(distribution.logpdf(np.exp(power * y)) + power * y + np.log(abs(power)))
    slope, curvature = prior.slope_and_curvature(y)
    assert integrate.simpson(slope, x=y) == approx(np.diff(prior.log_density(y[[0, -1]]))[0], rel=1e-5)
    assert integrate.simpson(curvature, x=y) == approx(slope[0] - slope[-1], rel=1e-5)
