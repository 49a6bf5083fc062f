import numpy as np
import pytest
from pytest import approx
from reference import basis_of, case
from sklearn.linear_model import BayesianRidge

import bayescompare as bc


def test_it_ends_where_scikit_learn_does():
    fit = bc.fit(bc.Model(intercept="penalized"), bc.outliers(), "mackay")
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-10, **flat).fit(basis_of(fit), fit.data.t)
    assert (fit.alpha.median, fit.beta.median) == approx((peer.lambda_, peer.alpha_), rel=1e-7, abs=0)
    assert fit.weights.mean == approx(peer.coef_)


def test_the_start_decides_which_maximum_it_finds():
    model, data = bc.Model("poly_3", "penalized", standardize=False), case("bishop")
    assert bc.fit(model, data, "mackay").ratio.median == np.inf
    local = bc.fit(model, data, "mackay", start_alpha=0.005, start_beta=11.1)
    assert (local.ratio.median, local.log_evidence) == approx((0.000379881386, -13.7887508))


def test_it_reaches_the_noiseless_boundary():
    fit = bc.fit(bc.Model(), case("interpolating"), "mackay")
    assert fit.converged
    assert (fit.ratio.median, fit.log_evidence) == approx((0, -19.2041619))


def test_the_shortcut_satisfies_its_own_equations():
    fit = bc.fit(bc.Model(intercept="penalized"), bc.outliers(), "mackay", shortcut=True)
    mean = fit.weights.mean
    assert fit.alpha.median * (mean @ mean) == approx(2)
    assert fit.beta.median * ((fit.data.t - basis_of(fit) @ mean) ** 2).sum() == approx(105)


def test_a_flat_evidence_is_refused():
    with pytest.raises(bc.InputError, match="cannot tell signal from noise"):
        bc.fit(bc.Model(intercept="none", standardize=False), bc.Dataset(np.eye(4), [1, 2, 3, 5]), "evidence")
