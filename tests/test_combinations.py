"""Features used together, held against what must not change the answer: units, spelling, and the other rows asked."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayescompare as bc
from bayescompare.estimator import BayesianRegressor
from bayescompare.posterior.mixture import Mixture

CASES = Path(__file__).parent / "cases" / "groups"
SLOPE = "Reaction ~ Days + (1 | Subject)"


@pytest.fixture
def schools():
    return pd.read_csv(CASES / "schools.csv").assign(first=[1.0] + [0.0] * 7, type=list("ppppqqqq"))


@pytest.fixture
def sleep():
    frame = pd.read_csv(CASES / "sleepstudy.csv").query("Subject <= 333")
    frame = frame.assign(Subject="subj" + frame.Subject.astype(str), w=1.0 + frame.Days % 3 * 4)
    return frame[frame.Days < 7], frame[frame.Days >= 7]


@pytest.mark.parametrize("dof", [None, np.full(4000, 5.0), np.linspace(1.5, 9, 4000)], ids=["normal", "t", "heavy"])
def test_a_row_without_noise_is_summarised_by_its_draws_whatever_is_beside_it(dof):
    draws = np.random.default_rng(0).normal(size=(3, 4000))
    mixture = Mixture(draws, np.array([[0.0], [1.0], [0.0]]) * np.ones(4000), np.full(4000, 1 / 4000), dof)
    for probability in (0.05, 0.95, np.array([0.05, 0.5, 0.95])):
        levels, found = np.broadcast_to(probability, 3), mixture.quantile(probability)
        assert found[[0, 2]] == pytest.approx([np.quantile(draws[row], levels[row]) for row in (0, 2)])
        assert mixture.cdf(found)[1] == pytest.approx(levels[1], abs=1e-4)
    assert mixture.variance()[[0, 2]] == pytest.approx(draws[[0, 2]].var(axis=1))


@pytest.mark.parametrize(
    ("formula", "folds_by", "score"),
    [("effect ~ ridge(first) + (1 | school)", None, "loo"), ("effect ~ (1 | type) + (1 | school)", "type", "kfold")],
)
def test_units_do_not_matter_where_a_group_is_constant_in_the_training_rows(schools, formula, folds_by, score):
    def elpd(unit):
        table = schools.assign(effect=schools.effect * unit, se=schools.se * unit)
        comparison = bc.compare(*bc.from_formula(formula, table, se="se", folds_by=folds_by), ["exact"], folds=2)
        return comparison.scores["exact"][score].elpd + len(table) * np.log(unit)

    assert elpd(0.001) == pytest.approx(elpd(1), abs=1e-4)


def test_the_weights_size_does_not_matter_where_a_column_is_constant():
    rng = np.random.default_rng(0)
    x = np.tile([-1.0, 1.0], 10)  # its square is constant
    t, weights = x + rng.normal(size=20), rng.uniform(1, 2, 20)

    def q95(size):
        fit = bc.fit(bc.Model("poly_2", ard=True), bc.Dataset(x, t, weights=size * weights), "exact")
        return fit.predict(bc.Dataset([0.0], [0.0], weights=[size])).q95

    assert q95(1000) == pytest.approx(q95(1), rel=1e-4)


def test_counts_equal_repeated_rows_where_a_column_is_constant():
    X, counts = np.tile([0.0, 1.0], 20)[:, None], np.full(40, 9)
    y = 3 * X[:, 0] + np.random.default_rng(0).normal(size=40)

    def q95(*rows):
        return BayesianRegressor("exact", basis="poly_2", ard=True).fit(*rows).result_.predict([[0.5]]).q95

    assert q95(X, y, counts) == pytest.approx(q95(X.repeat(counts, axis=0), y.repeat(counts)), rel=1e-4)


def test_a_level_is_not_respelt_where_the_training_levels_show_that_case_matters():
    y = np.tile([0, 5, -5, 2, -3.0], 10) + np.random.default_rng(0).normal(size=50)
    fit = bc.fit(*bc.from_formula("y ~ (1 | g)", {"y": y, "g": ["aB", "Ab", "Oak", "Elm", "Ash"] * 10}), "evidence")
    assert fit.predict({"g": ["OAK"]}).mean == pytest.approx(fit.predict({"g": ["new"]}).mean)


def test_a_datasets_levels_are_matched_as_a_frames_are(sleep):
    training, test = sleep
    fit = bc.fit(*bc.from_formula(SLOPE, training), "evidence")
    _, respelt = bc.from_formula(SLOPE, test.assign(Subject=test.Subject.str.capitalize()))
    assert fit.predict(respelt).mean == pytest.approx(fit.predict(test).mean)


def test_test_rows_need_weights_if_the_training_rows_have_them(sleep):
    training, test = sleep
    with pytest.raises(bc.InputError, match="test rows need theirs"):
        bc.compare(*bc.from_formula(SLOPE, training, weights="w"), ["evidence"], test=bc.from_formula(SLOPE, test)[1])


def test_standard_errors_cannot_serve_two_scales(schools):
    models, data = bc.from_formula(["y ~ first", "log(y) ~ first"], schools.assign(y=schools.effect + 10), se="se")
    with pytest.raises(bc.InputError, match="standard errors belong to only one"):
        bc.select(models, data)


@pytest.mark.parametrize(
    ("prefix", "missing", "rows", "clusters"), [("site", 2, 28, 5), ("", 2, 28, 5), ("", 6, 24, 5), ("site", 6, 30, 6)]
)
@pytest.mark.parametrize("formula", ["y ~ s(x)", "y ~ x + (1 | g)"])
def test_na_among_clusters_is_read_as_it_is_in_a_group(tmp_path, formula, prefix, missing, rows, clusters):
    rng = np.random.default_rng(0)
    labels = ["NA"] * missing + [f"{prefix}{row % 5}" for row in range(30 - missing)]
    pd.DataFrame({"x": rng.normal(size=30), "g": labels, "y": rng.normal(size=30)}).to_csv(
        tmp_path / "table.csv", index=False
    )
    _, data = bc.from_formula(formula, tmp_path / "table.csv", folds_by="g")
    assert (len(data), len(set(data.clusters))) == (rows, clusters)
    assert " ".join(data.notes).count("g[NA]") == (rows == 30)
