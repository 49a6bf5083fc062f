import numpy as np
import pandas as pd
import pytest

import bayescompare as bc
from bayescompare.study.measures import MEASURES


def test_each_row_is_what_the_library_gives_for_its_seed(study, run):
    methods = ["evidence", "mackay", "exact"]
    table = run(study | {"methods": methods, "scores": list(MEASURES), "replicates": 1, "folds": 4}).trials
    assert list(table.columns[:4]) == ["rows", "replicate", "method", "ratio_median"]
    assert list(table.method) == methods * 2 and table.error.isna().all()
    for row in table.itertuples():
        drawn = bc.simulate_linear(row.seed, rows=row.rows, features=3, test_rows=20)
        found = bc.compare(bc.Model(), drawn.data, [row.method], folds=4, test=drawn.test, seed=row.seed)
        fit, scores = found.fits[row.method], found.scores[row.method]
        prediction, slopes = fit.predict(drawn.test), fit.coefficients
        expected = {
            "ratio_q05": fit.ratio.q05,
            "ratio_median": fit.ratio.median,
            "effective_parameters": fit.effective_parameters,
            "beta_median": fit.beta.median,
            "count": row.rows - 1,
            "rank": 3,
            "test_log_score": prediction.log_density(drawn.test.t).mean(),
            "test_coverage": np.mean((prediction.q05 <= drawn.test.t) & (drawn.test.t <= prediction.q95)),
            "truth_rmse": np.sqrt(np.mean((prediction.mean - drawn.truth) ** 2)),
            "weight_coverage": np.mean((slopes.q05[1:] <= drawn.coefficients) & (drawn.coefficients <= slopes.q95[1:])),
            "elpd_kfold": scores["kfold"].elpd,
            "elpd_loo": scores["loo"].elpd if "loo" in scores else np.nan,
            **(found.distances[row.method].measures if row.method != "exact" else {"kl": np.nan}),
        }
        expected.pop("groups", None)
        assert {name: getattr(row, name) for name in expected} == pytest.approx(expected, nan_ok=True)


def test_full_bayes_covers_about_ninety_percent(run):
    data = {"source": "linear", "rows": 40, "features": 8, "test_rows": 20}
    table = run({"replicates": 150, "methods": ["exact"], "scores": ["test", "weights"], "data": data}).trials
    for column in (table.weight_coverage, table.test_coverage):
        assert abs(column.mean() - 0.9) < 4 * column.sem()


def test_the_gap_shows_when_mackay_ends_at_a_lower_maximum(run):
    data = {"source": "sinusoid", "rows": 10}
    written = {"replicates": 40, "methods": ["evidence", "mackay"], "scores": ["maxima"], "data": data}
    table = run(written | {"model": {"basis": "poly_5"}}).trials
    best, mackay = (table[table.method == name].reset_index() for name in written["methods"])
    assert (best.evidence_gap == 0).all() and mackay.missed_maximum.any()
    assert mackay.several_maxima[mackay.missed_maximum].all()
    np.testing.assert_allclose(mackay.evidence_gap, best.log_evidence - mackay.log_evidence, atol=1e-9)
    assert "kl" not in table and "test_log_score" not in table


def test_seeds_depend_on_the_data_settings_alone(study, run, same):
    whole = run(study | {"model": {"basis": ["poly_0", "linear"]}}).trials
    assert whole.error.isna().all() and whole.ratio_median[whole.basis == "poly_0"].isna().all()
    assert whole.groupby(["rows", "replicate"]).seed.nunique().eq(1).all() and whole.seed.nunique() == 6
    data = {"features": 3.0, "signal_to_noise": 4, "test_rows": 20, "rows": [20], "source": "linear"}
    part = run(study | {"name": "other", "methods": ["exact"], "data": data}, "part").trials
    same(part, whole.query("rows == 20 and method == 'exact' and basis == 'linear'").drop(columns="basis"))
    assert not set(run(study | {"seed": 1}, "seed").trials.seed) & set(whole.seed)


def test_options_and_infinity_can_be_axes(run):
    data = {"source": "linear", "rows": 10, "noise_dof": [3, np.inf]}
    table = run({"methods": "fixed", "scores": [], "data": data, "options": {"alpha": [2, 8], "beta": 4}}).trials
    assert list(table.noise_dof) == [3, 3, np.inf, np.inf]
    np.testing.assert_allclose(table.ratio_median, table.alpha / 4)


def test_a_table_is_split_without_overlap_and_known_by_its_content(tmp_path, run, same):
    from bayescompare.study.grid import plan_study

    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=40), "b": rng.normal(size=40), "y": rng.normal(size=40)})
    frame.to_csv(tmp_path / "table.csv", index=False)
    path = tmp_path / "study.toml"
    path.write_text(
        'replicates = 2\nmethods = ["exact"]\n'
        '[data]\nsource = "table.csv"\ntarget = "y"\nfeatures = ["a"]\nrows = [12, 30]\n'
    )
    drawn = plan_study(path).cells[1].sampling.draw(5)
    assert sorted([*drawn.data.lines, *drawn.test.lines]) == list(range(2, 42)) and len(drawn.test) == 10
    first = run(path).trials
    assert list(first["count"]) == [11, 11, 29, 29] and (first["rank"] == 1).all() and first.truth_rmse.isna().all()
    assert run(path).reused == 4
    frame.assign(y=frame.y * 2).to_csv(tmp_path / "table.csv", index=False)
    changed = run(path)
    assert changed.reused == 0
    np.testing.assert_allclose(changed.trials.test_log_score, first.test_log_score - np.log(2))
    path.write_text(path.read_text().replace("30", "31"))
    with pytest.raises(bc.InputError, match="40 rows in the table and 10 test rows"):
        run(path)


def test_a_simulator_is_known_by_what_it_closes_over(run):
    def simulator(rows):
        return lambda seed, noise: bc.simulate_sinusoid(seed, rows=rows, noise=noise)

    written = {"methods": ["exact"], "scores": [], "data": {"noise": [0.1, 1]}}
    assert list(run(written, simulator=simulator(9)).trials["count"]) == [8, 8]
    assert run(written, simulator=simulator(9)).reused == 2
    assert list(run(written, simulator=simulator(12)).trials["count"]) == [11, 11]


@pytest.mark.parametrize(
    ("simulator", "message"),
    [
        (lambda seed: bc.simulate_sinusoid(np.random.SeedSequence()), "different data for one seed"),
        (lambda seed: bc.outliers(seed), "must return Simulation"),
        (lambda seed, rows: None, "missing a required argument: 'rows'"),
        (lambda: None, "too many positional"),
        ("linear", "must be a function"),
    ],
)
def test_a_faulty_simulator_is_refused(run, simulator, message):
    with pytest.raises(bc.InputError, match=message):
        run({"methods": ["exact"]}, simulator=simulator)


def test_a_single_comparison_is_the_outlier_example(run, tmp_path):
    written = {"kind": "comparison", "methods": ["evidence", "exact"], "folds": 0, "data": {"source": "outliers"}}
    found = run(written | {"model": {"intercept": "penalized"}})
    example = bc.simulate_outliers(0)
    direct = bc.compare(found.model, bc.outliers(0), written["methods"], folds=0, truth=example.noise_free)
    saved = bc.load(tmp_path / "out")
    assert saved.fits["exact"].ratio == direct.fits["exact"].ratio and saved.test is None
    np.testing.assert_equal(vars(saved.path), vars(direct.path))


def test_replicated_selection_is_select_on_each_dataset(run, tmp_path):
    bases = ["poly_0", "poly_3", "poly_9"]
    written = {"kind": "selection", "candidates": bases, "folds": 3}
    table = run(written | {"replicates": 1, "data": {"source": "sinusoid", "rows": [10, 25]}}).trials
    for (rows, seed), found in table.groupby(["rows", "seed"]):
        drawn = bc.simulate_sinusoid(seed, rows=rows)
        direct = bc.select([bc.Model(basis) for basis in bases], drawn.data, folds=3, test=drawn.test, seed=seed)
        scores = {basis: elpd / 200 for basis, elpd in direct.heights("elpd_test").items()}
        assert (
            dict(zip(found.criterion, found.basis, strict=True)) | {"elpd_test": found.best_basis.iloc[0]}
            == direct.best
        )
        np.testing.assert_allclose(found.test_loss, [max(scores.values()) - scores[basis] for basis in found.basis])
    assert list(table.unranked[table.criterion == "aic"]) == [1, 0]  # degree 9 passes through 10 rows
    single = run(written | {"data": {"source": "sinusoid", "test_rows": 50}}, "single")
    assert bc.load(tmp_path / "single").best == single.best and len(single.test) == 50
