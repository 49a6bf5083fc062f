"""A narrowed posterior against the whole one."""

import pickle

import numpy as np
import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.posterior import marginals, narrowing

DATA = bc.simulate_linear(rows=12, features=60).data
LOPSIDED = bc.Dataset(DATA.inputs.numeric * np.append(1e7, np.ones(59)), DATA.t)
KNOWN_NOISE = bc.Dataset(DATA.inputs.numeric, DATA.t, se=np.linspace(0.5, 2, 12))


@pytest.fixture(autouse=True)
def narrow_small_models(monkeypatch):
    monkeypatch.setattr(narrowing, "MANY_WEIGHTS", 0)


@pytest.mark.parametrize("method", ["evidence", "exact", "nuts", "advi"])
@pytest.mark.parametrize("data", [DATA, LOPSIDED, KNOWN_NOISE])
def test_each_weight_keeps_its_distribution(method, data):
    fit = bc.fit(bc.Model(standardize=False), data, method)
    whole = marginals.combinations(fit.posterior, fit.problem.design, np.eye(60))
    weights = pickle.loads(pickle.dumps(fit.weights))
    assert (fit.weights.posterior is fit.posterior) == (method == "advi")
    assert weights.sd == approx(whole.sd, rel=1e-8, abs=0)
    assert (np.abs(weights.quantile(0.95) - whole.q95) <= 1e-6 * whole.sd).all()
    assert (np.abs(weights.q95 - whole.q95) <= 1e-2 * whole.sd).all()
    assert weights[weights.names[3]].sd == approx(whole.sd[3], rel=1e-8)


@pytest.mark.parametrize("data", [DATA, KNOWN_NOISE])
def test_training_rows_keep_their_distribution(data):
    fit = bc.fit(bc.Model(), data, "exact")
    narrowed, query = narrowing.Narrowed.of(fit.posterior), fit.predict(data).query(slice(0, 12))
    narrow_query = narrowed.training_rows(query, fit.problem.along_directions(np.arange(12)))
    found, whole = narrowed.posterior.mixture(narrow_query), fit.posterior.mixture(query)
    assert found.location == approx(whole.location)
    assert found.scale == approx(whole.scale)


def test_psis_on_narrowed_draws_agrees_with_refits():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(80, 3))
    data = bc.Dataset(factors @ rng.normal(size=(3, 200)), 5 + factors[:, 0] + rng.normal(size=80))
    chains = bc.fit(bc.Model(), data, "nuts")
    assert narrowing.Narrowed.of(chains.posterior)
    assert bc.loo(chains).pointwise == approx(bc.loo(bc.fit(bc.Model(), data, "exact")).pointwise, abs=0.05)


@pytest.mark.parametrize("data", [DATA, LOPSIDED, KNOWN_NOISE])
def test_folds_are_scored_and_traced_alike(monkeypatch, data):
    narrow = bc.compare(bc.Model(standardize=False), data, "evidence,exact", folds=3)
    monkeypatch.setattr(narrowing, "MANY_WEIGHTS", 10**9)
    whole = bc.compare(bc.Model(standardize=False), data, "evidence,exact", folds=3)
    assert narrow.path.curves["kfold"] == approx(whole.path.curves["kfold"], rel=1e-8)
    for method in whole.fits:
        found, expected = narrow.scores[method]["kfold"], whole.scores[method]["kfold"]
        for name in ("pointwise", "error", "pit"):
            assert getattr(found, name) == approx(getattr(expected, name), rel=1e-7)
