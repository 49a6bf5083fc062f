"""Formulas from Python: reading their tables, the scale of the target, clusters, and selecting among them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from reference import CASES
from scipy import stats

import bayescompare as bc

GROUPS = CASES / "groups"
SLEEP, TREES = (pd.read_csv(GROUPS / f"{name}.csv") for name in ("sleepstudy", "trees"))
LOGGED = "log(Reaction) ~ Days + (1 | Subject)"


def select(formulas, table, **options):
    return bc.select(*bc.from_formula(formulas, table), "evidence", **{"folds": 0, "validation": 0} | options)


@pytest.mark.parametrize("formula", ["Volume ~ s(Girth)", 'Volume ~ ridge("G*")', "Volume ~ ridge(.) - Height - seen"])
def test_a_column_that_is_not_used_costs_no_rows(formula):
    table = TREES.assign(Height=TREES.Height.where(TREES.index > 1), seen=pd.date_range("2020-01-01", periods=31))
    model, data = bc.from_formula(formula, table)
    assert (len(data), data.inputs.names) == (31, ("Girth",))
    assert bc.fit(model, data, "evidence").problem.design.features == ("Girth",)


def test_the_settings_reach_the_model_and_the_reader():
    table = TREES.assign(Girth=TREES.Girth.where(TREES.index != 4, -999))
    model, data = bc.from_formula("sqrt(volume) ~ s(girth)", table, missing=-999, prior="half-normal", weights="Height")
    assert (model.prior, data.dropped_rows, data.target_name) == ("half-normal", (5,), "sqrt(Volume)")
    assert data.t == approx(np.sqrt(TREES.Volume.drop(4)))
    assert data.inputs.weights == approx(TREES.Height.drop(4))
    for settings, message in ({"wieghts": "Height"}, "wieghts"), ({"features": "Girth"}, "features does not apply"):
        with pytest.raises(bc.InputError, match=message):
            bc.from_formula("Volume ~ s(Girth)", TREES, **settings)


def test_the_standard_errors_can_be_a_term_too():
    table = pd.read_csv(GROUPS / "bcg.csv")
    ours = bc.fit(*bc.from_formula("effect ~ se + (1 | trial)", table, se="se"), "evidence")
    copied = table.assign(copy=table.se)
    theirs = bc.fit(*bc.from_formula("effect ~ copy + (1 | trial)", copied, se="se"), "evidence")
    assert ours.predict(table).sd == approx(theirs.predict(copied).sd)


def test_a_target_on_another_scale_is_refused():
    raw, (model, data) = bc.Dataset(SLEEP, SLEEP.Reaction), bc.from_formula(LOGGED, SLEEP)
    with pytest.raises(bc.InputError, match="but the data's is Reaction"):
        bc.fit(model, raw)
    for test in (raw, bc.Dataset(SLEEP[["Days", "Subject"]], SLEEP.Reaction.to_numpy())):
        with pytest.raises(bc.InputError, match="that of the test rows is"):
            bc.compare(model, data, "evidence", test=test)
    with pytest.raises(bc.InputError, match=r"test rows is log\(Reaction\)"):
        bc.compare(bc.Model(), raw, "evidence", test=data)
    with pytest.raises(bc.InputError, match="must hold Reaction itself"):
        bc.select([model, bc.Model(formula="Reaction ~ Days")], data)


def test_a_dataset_that_names_its_scale_is_taken():
    model, data = bc.from_formula(LOGGED, SLEEP)
    own = bc.Dataset(SLEEP[["Days", "Subject"]], np.log(SLEEP.Reaction), target_name="log(Reaction)")
    first, second = (bc.compare(model, a, "evidence", folds=0, test=b) for a, b in ((data, own), (own, data)))
    assert first.scores["evidence"]["test"].pointwise == approx(second.scores["evidence"]["test"].pointwise)


@pytest.mark.parametrize("codes", [[308, 309], [308.0, 309.0], ["308", "309"], pd.Categorical([308, 309])], ids=repr)
@pytest.mark.parametrize("formula", [LOGGED, "Reaction ~ factor(Subject) + s(Days)"])
def test_levels_in_digits_are_found_however_they_are_typed(codes, formula):
    fit = bc.fit(*bc.from_formula(formula, GROUPS / "sleepstudy.csv"), "evidence")
    columns = {"Days": [0, 0], "Subject": codes}
    for new in (columns, pd.DataFrame(columns)):
        assert fit.predict(new).mean == approx(fit.predict(fit.data).mean[[0, 10]])


def test_folds_by_holds_out_whole_levels():
    table = SLEEP[:50]
    model, data = bc.from_formula(LOGGED, table)
    expected = []
    for subject, rows in table.groupby("Subject"):
        refit = bc.fit(*bc.from_formula(LOGGED, table[table.Subject != subject]), "evidence")
        expected += list(refit.predict(rows).log_density(np.log(rows.Reaction)))
    comparison = bc.compare(model, data, "evidence", folds_by="subject")
    selection = bc.select([model], data, "evidence", folds_by="Subject")
    assert comparison.scores["evidence"]["kfold"].pointwise == approx(expected, rel=1e-5)
    assert selection.candidates[LOGGED].scores["kfold"].pointwise == approx(expected, rel=1e-5)
    assert data.clusters is None
    with pytest.raises(bc.InputError, match="give folds_by to read_table"):
        bc.compare(model, data, folds_by="Ward")


def test_candidates_share_the_rows_that_all_can_use():
    table = TREES.assign(Height=TREES.Height.where(TREES.index > 5))
    selection = select(["Volume ~ s(Girth)", "Volume ~ s(Girth) + ridge(Height)"], table)
    assert [list(found.scores["loo"].lines) for found in selection.candidates.values()] == [list(range(7, 32))] * 2
    assert "log_evidence_max" in selection.best
    assert not selection.heights("aic")


def test_a_candidate_means_what_it_would_alone():
    formulas = ["Reaction ~ ridge(.)", "Reaction ~ Days + (1 | Subject)", "Reaction ~ (1 | Days)"]
    for formula, found in select(formulas, SLEEP).candidates.items():
        assert found.fit.log_evidence == approx(bc.fit(*bc.from_formula(formula, SLEEP), "evidence").log_evidence)
    with pytest.raises(bc.InputError, match="Another formula uses the column 'Subject'"):
        bc.from_formula(["Reaction ~ ridge(.)", "Reaction ~ Subject"], SLEEP)
    with pytest.raises(bc.InputError, match="same column"):
        bc.from_formula(["Reaction ~ Days", "Days ~ Reaction"], SLEEP)


def test_evidences_with_different_flat_columns_are_not_ranked():
    selection = select(["Volume ~ Girth", "Volume ~ Girth + Height", "Volume ~ s(Girth)"], TREES)
    assert list(selection.best) == ["elpd_loo"]
    assert selection.comparable == [["Volume ~ Girth", "Volume ~ s(Girth)"], ["Volume ~ Girth + Height"]]
    assert "differ in their flat columns." in " ".join(selection.to_dict()["notes"])


def test_scores_across_transforms_are_densities_of_the_target_itself():
    formulas = ["Volume ~ Girth", "log(Volume) ~ Girth", "sqrt(Volume) ~ Girth"]
    train, test = TREES[::2], TREES[1::2]
    selection = select(formulas, train, test=bc.from_formula(formulas, test)[1], folds=16)
    plain, logged, rooted = selection.candidates.values()
    y, prediction = test.Volume.to_numpy(), logged.fit.predict(test)
    lognormal = stats.lognorm(prediction.sd, scale=np.exp(prediction.mean))
    assert logged.scores["test"].pointwise == approx(lognormal.logpdf(y))
    assert logged.scores["test"].error == approx(y - lognormal.median())
    prediction = rooted.fit.predict(test)
    square = stats.ncx2(1, (prediction.mean / prediction.sd) ** 2, scale=prediction.sd**2)
    assert rooted.scores["test"].pointwise == approx(square.logpdf(y))
    assert logged.scores["loo"].pointwise == approx(logged.scores["kfold"].pointwise)

    assert plain.criteria["aic"] == approx(smf.ols("Volume ~ Girth", train).fit().aic + 2)
    peer = smf.ols("np.log(Volume) ~ Girth", train).fit()
    likelihood = stats.lognorm(np.sqrt(peer.ssr / 16), scale=np.exp(peer.fittedvalues)).logpdf(train.Volume).sum()
    assert logged.criteria["aic"] == approx(6 - 2 * likelihood)
    assert "aic" in selection.best
    assert "log_evidence_max" not in selection.best


def test_a_square_root_at_zero_cannot_be_scored_against_another_scale():
    table = TREES.assign(Volume=TREES.Volume - TREES.Volume.min())
    with pytest.raises(bc.InputError, match="infinite density"):
        select(["Volume ~ Girth", "sqrt(Volume) ~ Girth"], table)
    assert select(["sqrt(Volume) ~ Height", "sqrt(Volume) ~ Girth"], table).best["elpd_loo"] == "sqrt(Volume) ~ Girth"
