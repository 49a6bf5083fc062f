"""Formulas, weights and ARD in studies, and the measures of what a fit recovers."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from reference import CASES
from scipy import stats

import bayescompare as bc
from bayescompare.study.grid import plan_study

FULL = "t ~ within + between + (1 | level)"
SLEEP, SCHOOLS = (str(CASES / "groups" / name) for name in ("sleepstudy.csv", "schools.csv"))
Z90 = stats.norm.ppf(0.95)


def inside(estimate, value):
    return estimate.q05 <= value <= estimate.q95


def test_grouped_measures_are_those_of_each_fit(run):
    settings = {"levels": 5, "balanced": False, "within_slope": 2, "between_slope": -1}
    written = {"replicates": 6, "methods": ["evidence", "exact"], "model": {"formula": FULL}}
    table = run(written | {"data": {"source": "grouped", **settings}}).trials
    assert table.error.isna().all()
    for row in table.itertuples():
        drawn = bc.simulate_grouped(row.seed, **settings)
        fit, full = (bc.fit(bc.Model(formula=FULL), drawn.data, name) for name in (row.method, "exact"))
        true, own, others = drawn.parameters, fit.coefficients["between"], full.coefficients["between"]
        expected = {
            "intercept_coverage": inside(fit.coefficients["intercept"], 1),
            "within_coverage": inside(fit.coefficients["within"], 2),
            "between_coverage": inside(own, -1),
            "between_length": own.q95 - own.q05,
            "between_relative_length": np.nan
            if row.method == "exact"
            else row.between_length / (others.q95 - others.q05),
            "effect_coverage": np.mean([inside(fit.weights[name], value) for name, value in true.effects.items()]),
            "sd_coverage": inside(fit.groups["level"].sd, 0.3**0.5),
            "noise_sd_coverage": inside(fit.noise_sd, 0.7**0.5),
        }
        expected = {name: float(value) for name, value in expected.items()}
        assert {name: getattr(row, name) for name in expected} == approx(expected, nan_ok=True)


def test_reml_on_balanced_data_is_the_analysis_of_variance(run):
    data = {"source": "grouped", "levels": 4, "rows_per_level": 3, "between_share": 0.1, "test_rows": 1}
    written = {"replicates": 30, "methods": ["evidence"], "scores": ["intervals"], "data": data}
    table = run(written | {"model": {"formula": "t ~ (1 | level)"}}).trials
    assert 0 < table.singular.sum() < 30 and table.within_coverage.isna().all()
    for row in table.itertuples():
        t = bc.simulate_grouped(row.seed, levels=4, rows_per_level=3, between_share=0.1).data.t.reshape(4, 3)
        between, within = 3 * t.mean(axis=1).var(ddof=1), t.var(axis=1, ddof=1).mean()
        reach = Z90 * np.sqrt((between if between > within else t.var(ddof=1)) / 12)
        assert row.singular == (between <= within)
        assert row.intercept_length == approx(2 * reach, rel=1e-5)
        assert row.intercept_coverage == (abs(t.mean() - 1) <= reach)


def test_a_singular_meta_analysis_holds_a_true_zero_and_nothing_else(run):
    data = {"source": "meta-analysis", "studies": 4, "heterogeneity": [0, 0.5]}
    written = {"replicates": 12, "methods": ["evidence"], "data": data, "model": {"formula": "effect ~ (1 | study)"}}
    table = run(written).trials
    assert table.error.isna().all() and table.noise_sd_coverage.isna().all()
    singular = table[table.singular]
    assert set(singular.heterogeneity) == {0, 0.5} and (singular.effect_length == 0).all()
    for column in ("sd_coverage", "effect_coverage"):
        assert list(singular[column]) == list(singular.heterogeneity == 0)


def test_parameters_that_mean_something_else_are_not_measured(run):
    formulas = ["t ~ (1 | level)", "t ~ between + s(within) + (1 | level)", "t ~ between + (1 | level)"]
    data = {"source": "grouped", "between_slope": 1}
    table = run({"methods": "evidence", "scores": "intervals", "data": data, "model": {"formula": formulas}}).trials
    assert table.error.isna().all() and list(table.intercept_coverage.notna()) == [False, False, True]


@pytest.mark.parametrize("model", [{"ard": True}, {"formula": "t ~ ard(x5, .)"}])
def test_ard_is_measured_by_the_ends_of_its_intervals(run, model):
    settings = {"rows": 25, "features": 6, "sparsity": 0.5, "signal_to_noise": 1}
    written = {"replicates": 8, "methods": ["evidence"], "scores": ["weights"], "model": model}
    table = run(written | {"data": {"source": "linear", **settings}}).trials
    assert table.false_pruning.any() and table.false_keeping.any()
    for row in table.itertuples():
        drawn = bc.simulate_linear(row.seed, **settings)
        fit = bc.fit(bc.Model(**model), drawn.data, "evidence")
        mean, sd = np.array([fit.coefficients[name][:2] for name in drawn.data.inputs.names]).T
        covered = np.abs(mean - drawn.coefficients) <= Z90 * sd
        assert (row.nonzero_coverage, row.zero_coverage) == approx((covered[:3].mean(), covered[3:].mean()))
        assert (row.false_pruning, row.false_keeping) == approx((np.mean(sd[:3] == 0), np.mean(sd[3:] > 0)))
        assert row.nonzero_detected == approx(np.mean(np.abs(mean[:3]) > Z90 * sd[:3]))


def test_methods_follow_the_number_of_groups():
    plan = plan_study({"methods": ["evidence", "exact"], "data": {"source": "linear"}, "model": {"ard": [False, True]}})
    assert [(cell.labels, cell.compiles) for cell in plan.cells] == [
        (("evidence", "exact"), False),
        (("evidence",), True),
    ]
    assert plan.notes == (
        "exact is skipped at some grid points: it integrates over at most 3 groups, and there are 10.",
    )


def test_a_model_too_large_for_full_bayes_still_has_its_other_measures(run):
    data = {"source": "linear", "rows": 6, "features": 501, "test_rows": 2}
    written = {"methods": "fixed", "scores": ["distance", "weights"], "options": {"alpha": 1, "beta": 1}}
    result = run(written | {"data": data, "model": {"ard": True}})
    assert result.trials.weight_coverage.notna().all() and "too large for full Bayes" in result.manifest.notes[0]


def test_formulas_with_one_target_see_the_same_rows(run, tmp_path):
    frame = pd.read_csv(SLEEP)
    frame.loc[:9, "Days"] = np.nan
    frame.to_csv(tmp_path / "gaps.csv", index=False)
    formulas = ["Reaction ~ (1 | Subject)", "reaction ~ Days + (1 | Subject)"]
    data = {"source": str(tmp_path / "gaps.csv"), "test_rows": 30}
    table = run({"methods": "evidence", "data": data, "model": {"formula": formulas}}).trials
    assert list(table["count"]) == [139, 138]


def test_a_model_without_the_true_intercept_has_no_coverage_of_it(run):
    model = {"formula": ["t ~ 0 + within + (1 | level)", "t ~ ridge(within) + (1 | level)"]}
    table = run({"methods": "evidence", "scores": "intervals", "data": {"source": "grouped"}, "model": model}).trials
    assert list(table.intercept_coverage.isna()) == list(table.effect_coverage.isna()) == [True, False]


def test_a_table_takes_standard_errors_or_weights(run):
    written = {"kind": "comparison", "methods": "evidence", "folds": 0, "model": {"formula": "effect ~ (1 | school)"}}
    found = run(written | {"data": {"source": SCHOOLS, "se": "se"}}).fits["evidence"]
    schools = pd.read_csv(SCHOOLS)
    assert found.coefficients["intercept"].mean == approx(np.average(schools.effect, weights=schools.se**-2.0))
    (cell,) = plan_study({"data": {"source": SLEEP, "target": "Days", "weights": "Reaction"}}).cells
    assert cell.sampling.source.table.inputs.weights == approx(pd.read_csv(SLEEP).Reaction)


def test_folds_by_holds_out_whole_levels_of_a_table():
    data = {"source": SLEEP, "folds_by": "Subject", "test_rows": 25}
    (cell,) = plan_study({"data": data, "model": {"formula": "Reaction ~ Days + (1 | Subject)"}}).cells
    drawn = cell.sampling.draw(1)
    assert (len(drawn.data), len(drawn.test)) == (150, 30) and not set(drawn.data.clusters) & set(drawn.test.clusters)


def test_folds_by_changes_a_simulators_folds_and_not_its_data(run):
    written = {"methods": "evidence", "scores": "kfold", "folds": 5, "model": {"formula": FULL}}
    plain = run(written | {"data": {"source": "grouped"}}).trials
    (row,) = run(written | {"data": {"source": "grouped", "folds_by": "level"}}).trials.itertuples()
    data = bc.simulate_grouped(row.seed).data
    direct = bc.compare(bc.Model(formula=FULL), data, "evidence", folds=5, folds_by="level", seed=row.seed)
    assert row.seed == plain.seed[0] and row.elpd_kfold != plain.elpd_kfold[0]
    assert row.elpd_kfold == approx(direct.scores["evidence"]["kfold"].elpd)


@pytest.mark.parametrize(
    ("candidates", "data", "evidence_ranks"),
    [
        (["t ~ 1", "t ~ (1 | level)"], {"source": "grouped"}, True),
        (["t ~ (1 | level)", "t ~ within + (1 | level)"], {"source": "grouped"}, False),
        (["Reaction ~ Days + (1 | Subject)", "log(Reaction) ~ Days + (1 | Subject)"], {"source": SLEEP}, False),
    ],
)
def test_a_selection_of_formulas_uses_the_criteria_that_can_rank_them(run, candidates, data, evidence_ranks):
    table = run({"kind": "selection", "replicates": 1, "folds": 3, "candidates": candidates, "data": data}).trials
    assert table.error.isna().all() and set(table.basis) <= set(candidates)
    assert ("log_evidence_max" in set(table.criterion)) == evidence_ranks


@pytest.mark.parametrize(
    ("data", "model", "message"),
    [
        ({"source": "grouped"}, {"formula": "t ~ (1 | levle)"}, "level"),
        ({"source": SLEEP}, {"formula": ["Reaction ~ s(Days)", "log(Reaction) ~ s(Days)"]}, "must have one target"),
        ({"source": "grouped"}, {"formula": FULL, "ard": True}, "ard does not apply"),
        ({"source": "grouped", "se": "se"}, {}, "the source is a simulator"),
        ({"source": "grouped", "folds_by": "levle"}, {}, "levle"),
        ({"source": "grouped", "folds_by": ["level", "within"]}, {}, "takes one value"),
        ({"source": SCHOOLS, "se": True}, {"formula": "effect ~ (1 | school)"}, "a column's name"),
        ({"source": SLEEP, "target": "Days"}, {"formula": "Reaction ~ Days"}, "Remove target"),
        ({"source": "gruoped"}, {"formula": FULL}, "Did you mean 'grouped'"),
    ],
)
def test_a_fault_is_named(data, model, message):
    with pytest.raises(bc.InputError, match=message):
        plan_study({"data": data, "model": model})
