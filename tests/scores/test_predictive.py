import arviz as az
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from reference import case
from scipy import stats
from scipy.special import logsumexp

import bayescompare as bc
from bayescompare.scores.score import Score, difference

BOTH = ["evidence", "exact"]
LONE_LEVEL = bc.Dataset(pd.DataFrame({"g": list("aaabbbccd")}), [1, 2, 1.5, 4, 5, 4.2, 8, 9, 3])
CASES = {
    "tall": (bc.Model(), bc.simulate_linear(rows=20, features=3).data),
    "wide": (bc.Model(intercept="penalized"), case("wide")),
    "interpolating": (bc.Model(), case("interpolating")),
    "one row to spare": (bc.Model(), bc.simulate_linear(rows=8, features=6).data),
    "gross outlier": (bc.Model(prior="half-normal"), case("typo")),
    "lone level": (bc.Model(prior="gamma:1,1"), LONE_LEVEL),
    "degree 12": (bc.Model("poly_12", "none"), case("sine")),
    "no weights": (bc.Model("poly_0"), case("line")),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("method", BOTH)
def test_n_fold_equals_loo(name, method):
    model, data = CASES[name]
    (candidate,) = bc.select([model], data, method, folds=len(data)).candidates.values()
    refitted, downdated = candidate.scores["kfold"], candidate.scores["loo"]
    assert downdated.pointwise == approx(refitted.pointwise, abs=1e-3, rel=1e-6)
    assert downdated.pit == approx(refitted.pit, abs=1e-4)
    assert downdated.error == approx(refitted.error, abs=1e-4 * data.t.std())


@pytest.mark.parametrize("method", BOTH)
def test_loo_on_many_rows_equals_refits(method):
    data = bc.simulate_linear(rows=3000, features=5, noise_dof=3).data
    model = bc.Model(standardize=False)
    score = bc.loo(bc.fit(model, data, method))
    for row in (0, 2999, score.pointwise.argmin()):
        refit = bc.fit(model, data.take(np.delete(np.arange(3000), row)), method)
        assert score.pointwise[row] == approx(refit.predict(data.take([row])).log_density(data.t[[row]])[0], abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_psis_and_waic_follow_arviz_and_the_definition():
    fit = bc.fit(bc.Model(intercept="penalized"), bc.outliers(), "nuts")
    tree = fit.to_arviz(log_likelihood=True)
    expected = az.loo(tree, pointwise=True)
    score = bc.loo(fit)
    assert score.pointwise == approx(expected.elpd_i.values)
    assert score.pareto_k == approx(expected.pareto_k.values)
    assert "Pareto k is above 0.7 at line 9" in bc.loo(bc.fit(bc.Model(), case("typo"), "nuts")).warning
    draws = tree.log_likelihood.t.values.reshape(-1, 105)
    assert bc.waic(fit).pointwise == approx(logsumexp(draws, axis=0, b=1 / len(draws)) - draws.var(axis=0, ddof=1))


def test_a_pareto_k_that_cannot_be_estimated_is_unreliable():
    data = bc.simulate_linear(rows=1_000_000, features=1, test_rows=1).data
    data.t[7] = 1e7
    score = bc.loo(bc.fit(bc.Model(), data, "nuts"), rows=np.arange(10))
    assert "Pareto k is above 0.7 at line 8" in score.warning


def test_a_density_that_is_not_a_number_is_unreliable():
    values = np.array([0.0, np.nan])
    assert "not a number at line 2" in Score(np.array([1, 2]), values, values, values, 2).warning


def test_advi_is_scored_by_real_refits_only():
    comparison = bc.compare(bc.Model(), case("line"), "advi")
    assert list(comparison.scores["advi"]) == ["kfold"]
    assert bc.loo(comparison.fits["advi"]).pareto_k is None
    with pytest.raises(bc.InputError, match="Markov chain"):
        bc.waic(comparison.fits["advi"])


@pytest.mark.parametrize("method", ["nuts", "advi"])
def test_a_score_that_rests_on_a_few_draws_is_flagged_and_not_ranked(method):
    comparison = bc.compare(bc.Model(), case("typo"), [method, "exact"], folds=4)
    assert "handful of draws at line 9" in comparison.scores[method]["kfold"].warning
    assert comparison.differences[0].winner is None


def test_loo_pit_is_uniform_under_the_model():
    score = bc.loo(bc.fit(bc.Model(), bc.simulate_linear(rows=500).data))
    assert stats.kstest(score.pit, "uniform").pvalue > 0.01
    assert score.coverage == approx(0.9, abs=4 * np.sqrt(0.09 / 500))


def test_validation_and_test_scores_are_those_of_plain_fits():
    simulation, model = bc.simulate_linear(rows=40, features=2), bc.Model(standardize=False)
    data, test = simulation.data, simulation.test
    scores = bc.compare(model, data, "exact", folds=0, validation=0.25, test=test).scores["exact"]
    assert scores["test"].elpd == approx(bc.fit(model, data).predict(test).log_density(test.t).sum())
    held_out = data.take(scores["validation"].lines - 1)
    rest = bc.fit(model, data.take(np.setdiff1d(np.arange(40), held_out.lines - 1)))
    assert len(held_out) == 10
    assert scores["validation"].elpd == approx(rest.predict(held_out).log_density(held_out.t).sum())


def test_a_sample_of_rows_estimates_the_whole_score_and_says_so():
    data = bc.simulate_linear(rows=2000).data
    whole, sampled = (bc.compare(bc.Model(), data, "evidence", scored_rows=rows) for rows in (2000, 300))
    assert "300 random rows of 2,000" in sampled.notes[0]
    for key, score in sampled.scores["evidence"].items():
        assert score.pointwise == approx(whole.scores["evidence"][key].pointwise[score.lines - 1])
        assert score.elpd == approx(whole.scores["evidence"][key].elpd, abs=4 * score.se)


def test_the_outlier_data_has_no_winner():
    (found,) = bc.compare(bc.Model(intercept="penalized"), bc.outliers(), BOTH, folds=0).differences
    assert (found.elpd, found.se) == approx((-4.6, 2.5), abs=0.05)
    assert found.winner is None
    assert set(found.driving_lines) == {101, 102, 103, 104, 105}


@pytest.mark.parametrize(("lead", "winner"), [(0.19, None), (0.21, "a"), (-0.21, "b")])
def test_a_winner_needs_two_standard_errors(lead, winner):
    noise = np.resize([1.0, -1.0], 100)
    scores = {
        name: Score(np.arange(100), values, noise, noise, 100)
        for name, values in {"a": noise + lead, "b": 0 * noise}.items()
    }
    assert difference("loo", scores).winner == winner


def test_a_fold_without_noise_costs_only_that_score():
    comparison = bc.compare(bc.Model(), bc.Dataset(np.arange(8), [0, 1, 2, 3, 9, 5, 6, 7]), BOTH)
    assert comparison.scores == {"evidence": {}, "exact": {}}
    assert any("other than line 5" in note and "no noise" in note for note in comparison.notes)
    assert comparison.verdict.outlying_lines == (5,)
