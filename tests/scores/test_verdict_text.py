"""What the verdict and the tables say, held against the fits that they describe."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from reference import CASES, case

import bayescompare as bc
from bayescompare.jobs.comparison import tables
from bayescompare.posterior.records import Interval
from bayescompare.scores.agreement import judge
from bayescompare.scores.distance import Reference
from bayescompare.scores.monte_carlo import quantile_bounds
from bayescompare.scores.terms import Terms
from bayescompare.scores.verdict.words import span

NUMBER = r"(-?[\d.]+)"


def fault(name):
    return bc.read_table(CASES / f"faults/{name}.csv", target="y")


def quick(model, data, methods="evidence,exact", **options):
    comparison = bc.compare(model, data, methods, folds=0, **options)
    assert not [note for note in comparison.notes if "could not" in note or "failed" in note]
    return comparison


def grouped(formula, file, methods="evidence,exact", **options):
    return quick(*bc.from_formula(formula, CASES / f"groups/{file}.csv", **options), methods)


def test_the_answer_comes_first_and_the_worst_interval_is_given_in_the_users_units():
    comparison = quick(bc.Model(), fault("two_units"))
    answer, on_evidence = comparison.verdict.sentences[:2]
    assert answer.startswith("Here evidence understates the uncertainty, so report full Bayes (exact)")
    pattern = rf"interval for (\w+) is (\d+)% too short: {NUMBER} to {NUMBER}, against {NUMBER} to {NUMBER}\."
    name, short, *ends = re.search(pattern, on_evidence).groups()
    own, full = (comparison.fits[method].coefficients[name] for method in ("evidence", "exact"))
    assert list(map(float, ends)) == approx([own.q05, own.q95, full.q05, full.q95], abs=0.005)
    assert int(short) == round(100 * (1 - (own.q95 - own.q05) / (full.q95 - full.q05)))
    assert "Likely cause" in on_evidence
    assert "The hyperprior matters to the conclusions" in str(comparison.verdict)


def test_nuts_reproduces_the_exact_posterior_at_every_seed():
    for seed in range(10):
        verdict = quick(bc.Model(), fault("two_units"), "nuts", seed=seed).verdict
        assert verdict.sentences[1] == "nuts reproduces the exact posterior, within Monte Carlo error."


def test_monte_carlo_bounds_hold_the_exact_quantiles_and_excuse_a_short_reference():
    data = fault("two_units")
    exact = bc.fit(bc.Model(), data)
    runs = [bc.fit(bc.Model(), data, "nuts", seed=seed, draws=25, retries=0) for seed in range(20)]
    bounds = np.array([quantile_bounds(Terms(run), np.arange(3)) for run in runs])
    truth = Terms(exact).central
    assert np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) > 0.93
    distances = [Reference(run, data).distance(exact) for run in runs]
    assert any(distance.sd_ratio_max > 1.25 or distance.sd_ratio_min < 0.8 for distance in distances)
    assert all(judge(distance).agrees for distance in distances)


def test_a_sampler_that_reproduces_full_bayes_never_loses_to_it():
    comparison = bc.compare(bc.Model(), case("outliers"), "exact,nuts", folds=3, test=case("outliers"))
    assert [found.winner for found in comparison.differences] == [None, None]


def test_near_copies_of_a_feature_are_named_as_the_cause():
    data = fault("no_cause_named")
    found = quick(bc.Model(), data).verdict.agreements["evidence"]
    assert found.agrees or found.causes
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 6))
    x = np.column_stack([x, x[:, 0] + 1e-3 * rng.normal(size=200), x[:, 1] + 1e-3 * rng.normal(size=200)])
    comparison = quick(bc.Model(prior="log-normal:2,1"), bc.Dataset(x, x[:, :6].sum(axis=1) + rng.normal(size=200)))
    assert comparison.verdict.agreements["evidence"].causes == ("undetermined_weights",)


def test_a_clear_effect_of_two_levels_agrees():
    assert quick(bc.Model(), fault("two_levels")).verdict.sentences[0].startswith("You can trust evidence here")


def test_intervals_that_differ_about_zero_are_named():
    comparison = grouped("effect ~ latitude + (1 | trial)", "bcg", se="se")
    own, full = (comparison.fits[method].weights for method in ("evidence", "exact"))
    differ = (own.q05 * own.q95 > 0) != (full.q05 * full.q95 > 0)
    names = [name for name, differs in zip(own.names, differ, strict=True) if differs]
    assert names == [pair.name for pair in comparison.distances["evidence"].intervals.across_zero] != []
    assert f"It excludes zero, and full Bayes does not, for {names[0]}" in str(comparison.verdict)
    assert comparison.verdict.sentences[0].startswith(
        "You can trust the coefficients of evidence, but take the levels'"
    )


def test_a_singular_fit_is_explained_in_sds():
    comparison = grouped("effect ~ (1 | school)", "schools", se="se")
    text = str(comparison.verdict)
    ends = re.search(rf"the sd of school is 0, and full Bayes says {NUMBER} to {NUMBER}", text).groups()
    full = comparison.reference.groups["school"].sd
    assert list(map(float, ends)) == approx([full.q05, full.q95], rel=0.05)
    assert "too short for all 8 levels' effects" in text
    shown = text + tables.distances_table(comparison).text() + tables.methods_table(comparison).text()
    assert not re.search("α|β|noise sd|precision", shown)


def test_the_hyperprior_is_tried_for_each_group():
    comparison = grouped("diameter ~ (1 | plate) + (1 | sample)", "penicillin")
    other = bc.fit(replace(comparison.model, prior="half-normal"), comparison.data)
    for name, group in other.groups.items():
        assert comparison.verdict.prior_variants[-1].sds[name] == approx(group.sd)
        assert re.search(rf"from {NUMBER} to {NUMBER} for {name}", str(comparison.verdict))
    assert "The hyperprior matters little" in str(comparison.verdict)


def test_a_transformed_target_and_flat_coefficients_are_shown_as_such():
    comparison = grouped("log(decrease) ~ treatment + (1 | rowpos) + (1 | colpos)", "orchard")
    assert "on the scale of log(decrease)" in str(comparison.verdict)
    coefficients, levels = tables.weights_table(comparison, None), tables.levels_table(comparison, None)
    assert "log(decrease)" in coefficients.title
    assert [row[0] for row in coefficients.rows] == list(comparison.problem.design.flat_names)
    assert len(levels.rows) == 16


def test_a_smooth_is_judged_along_its_curve():
    comparison = grouped("Volume ~ s(Girth) + s(Height)", "trees")
    terms, fit = Terms(comparison.reference), comparison.reference
    curve = terms.means[[terms.names.index(f"s(Height) at {height}") for height in (63, 75, 87)]]
    predicted = fit.predict({"Girth": [12.0] * 3, "Height": [63.0, 75.0, 87.0]}).mean
    assert np.diff(curve) == approx(np.diff(predicted))
    assert "does not show that the curve is straight" in str(comparison.verdict)


def test_ard_names_the_pruned_weights_that_may_matter_and_the_kept_ones_in_doubt(tmp_path):
    comparison = grouped("mpg ~ ard(.)", "mtcars", "evidence")
    evidence, full = comparison.fits["evidence"], comparison.reference.coefficients
    pruning = comparison.verdict.pruning["evidence"]
    kept = {name for name, group in evidence.groups.items() if group.sd.median > 0}
    assert {pair.name for pair in pruning.doubted} == {name for name in kept if full[name].q05 < 0 < full[name].q95}
    table = pd.read_csv(CASES / "groups/mtcars.csv")
    reach = {
        name: max(-full[name].q05, full[name].q95) * table[name].std() / table.mpg.std() for name in evidence.groups
    }
    assert {pair.name for pair in pruning.not_ruled_out} == {name for name in reach.keys() - kept if reach[name] > 0.05}
    first = pruning.not_ruled_out[0]
    assert f"does not rule out {first.name} ({span(first.full)})" in str(comparison.verdict)
    assert bc.load(bc.save(comparison, tmp_path / "result")).verdict == comparison.verdict


def test_many_pruned_weights_leave_room_for_the_worst_interval_and_stay_readable():
    data = bc.simulate_linear(rows=200, features=40, sparsity=0.9, test_rows=1).data
    comparison = quick(bc.Model(ard=True), data, "evidence", draws=300, tune=300, chains=2, retries=0)
    assert comparison.verdict.pruning["evidence"].pruned > 20
    assert re.search(r"Its 90% interval for x\d+ is", str(comparison.verdict))
    assert max(map(len, comparison.verdict.sentences)) < 1000 and len(repr(comparison).splitlines()) < 130


def test_a_model_too_large_for_nuts_is_fitted_and_has_no_verdict(monkeypatch):
    monkeypatch.setattr("bayescompare.methods.nuts.MOST_GROUPS", 20)
    data = bc.simulate_linear(rows=80, features=40, sparsity=0.9, test_rows=1).data
    comparison = bc.compare(bc.Model(ard=True), data, "evidence", folds=0, scored_rows=10)
    assert list(comparison.fits) == ["evidence"] and not comparison.failures
    assert "no verdict, because the model is too large for full Bayes: nuts takes at most" in str(comparison.verdict)
    assert "The 10 largest of 40 sds" in repr(comparison) and len(repr(comparison).splitlines()) < 70


def test_a_method_without_traits_is_judged_from_its_fit():
    data = case("collinear")
    exact = bc.fit(bc.Model(), data)
    draws = exact.draws().precisions

    def guess(problem, rng):
        return {"alpha": 300 * exact.alpha.median, "beta": exact.beta.median}

    def right(problem, rng):
        return {"alpha": np.exp(draws.log_alpha).ravel(), "beta": np.exp(draws.log_beta).ravel()}

    verdict = quick(bc.Model(), data, [bc.Method("guess", guess), bc.Method("right", right)]).verdict
    assert verdict.sentences[0].startswith("You can trust right here") and "Add exact" in verdict.sentences[0]
    assert verdict.sentences[1].startswith("guess departs from full Bayes on α/β")
    assert re.search("Likely cause|No cause was found", verdict.sentences[1])


def test_the_test_table_and_many_dropped_rows_are_summarised():
    simulation = bc.simulate_linear(rows=100, features=2, test_rows=200)
    x = simulation.data.inputs.numeric.copy()
    x[:30, 0] = np.nan
    test = bc.Dataset(simulation.test.inputs.numeric, simulation.test.t + 3)
    comparison = quick(bc.Model(), bc.Dataset(x, simulation.data.t), test=test)
    text, score = str(comparison.verdict), comparison.scores["exact"]["test"]
    assert f"On the test table (200 rows, RMSE {score.rmse:.3g})" in text
    assert f"cover {score.coverage:.0%}. That is too few" in text
    assert "30 of 100 rows (30%) were dropped" in text


def test_the_table_shows_when_advi_jumped_to_the_optimum():
    data = bc.simulate_linear(rows=150, features=101, test_rows=1).data
    assert "jump to the ELBO's optimum" in tables.methods_table(quick(bc.Model(), data, "advi")).text()


def test_coefficient_tables_have_intervals_and_say_when_rows_are_left_out():
    comparison = quick(bc.Model(), bc.simulate_linear(rows=100, features=30, test_rows=1).data)
    assert "12 of 31" in tables.weights_table(comparison).notes[0]
    whole = tables.weights_table(comparison, None)
    assert len(whole.rows) == 31 and not whole.notes
    for name, _, cell in whole.rows:
        estimate = comparison.reference.coefficients[name]
        shown = map(float, re.fullmatch(rf"{NUMBER} \({NUMBER} to {NUMBER}\)", cell).groups())
        assert list(shown) == approx([estimate.median, estimate.q05, estimate.q95], abs=0.005)


@pytest.mark.parametrize(("rows", "features"), [(8, 150), (60, 150)])
def test_the_intervals_of_many_weights_match_those_from_every_node(rows, features):
    found = bc.fit(bc.Model(), bc.simulate_linear(rows=rows, features=features, test_rows=1).data).coefficients
    in_full = np.array([found.quantile(level) for level in (0.05, 0.5, 0.95)])
    assert np.abs((found.central - in_full) / (found.q95 - found.q05)).max() < 0.003


def test_an_end_near_zero_keeps_its_sign():
    assert span(Interval(-0.0004, 1.0, 2.0)) == "-0.0004 to 2.00"


def test_the_verdict_displays_in_a_notebook_with_names_as_text():
    data = fault("two_units")
    verdict = quick(bc.Model(), bc.Dataset(data.inputs.numeric, data.t, names=["<b>", "<i>"])).verdict
    assert repr(verdict).startswith("Verdict\n- Here evidence")
    assert verdict._repr_html_().count("<li>") == len(verdict.sentences)
    assert "&lt;b&gt;" in verdict._repr_html_() and "<b>" not in verdict._repr_html_()


@pytest.mark.parametrize("name", ["two_units", "two_levels", "level_case"])
def test_the_summary_holds_each_fits_own_estimates(name):
    comparison = quick(bc.Model(), fault(name))
    for method, fit in comparison.fits.items():
        summary = comparison.to_dict()["methods"][method]
        assert [float(row["sd"]) for row in summary["weights"].values()] == approx(list(fit.weights.sd))
        assert [row["q95"] for row in summary["coefficients"].values()] == approx(list(fit.coefficients.quantile(0.95)))


def test_a_method_is_not_trusted_for_having_too_few_draws_to_fault():
    data = bc.simulate_linear(rows=10, features=2).data
    exact = bc.fit(bc.Model(), data, "exact").to_arviz().posterior.dataset

    def few(problem, rng):
        draws = {name: exact[name].values[0, :40] for name in ("alpha", "beta", "w")}
        return draws | {"b": exact.intercept.values[0, :40, None], "independent": True}

    comparison = quick(bc.Model(), data, [few, "exact"])
    assert comparison.distances["few"].sd_ratio_min < 0.8
    assert comparison.verdict.agreements["few"].agrees
    assert comparison.verdict.sentences[0].startswith("There are too few draws to tell how far to trust few:")


def test_an_interval_of_an_sd_that_is_too_narrow_is_named_though_its_median_agrees():
    model, data = bc.from_formula("effect ~ (1 | school)", CASES / "groups/schools.csv", se="se")
    comparison = quick(model, data, "evidence,vb,exact")
    assert comparison.verdict.agreements["vb"].ratio
    pattern = rf"sd of school is too narrow: {NUMBER} to {NUMBER}, against {NUMBER} to {NUMBER}\."
    (said,) = re.findall(pattern, " ".join(comparison.verdict.sentences))
    own, full = (comparison.fits[method].groups["school"].sd for method in ("vb", "exact"))
    assert list(map(float, said)) == approx([own.q05, own.q95, full.q05, full.q95], rel=0.05)


def test_the_answer_does_not_vouch_for_an_interval_that_is_too_narrow():
    model, data = bc.from_formula("Volume ~ s(Girth) + s(Height)", CASES / "groups/trees.csv")
    comparison = quick(model, data, "vb,exact")
    assert comparison.verdict.agreements["vb"].agrees
    assert comparison.distances["vb"].groups["s(Height)"].ratio_width < 0.5
    assert "take the uncertainty of the groups' sds from full Bayes" in comparison.verdict.sentences[0]


def test_an_interval_that_is_shown_longer_is_not_called_too_narrow():
    model, data = bc.from_formula("effect ~ (1 | school)", CASES / "groups/schools.csv", se="se")
    comparison = quick(model, data, "laplace,exact")
    assert comparison.distances["laplace"].ratio_width < 0.8
    assert "too narrow" not in " ".join(comparison.verdict.sentences)


def test_a_term_that_both_fits_hold_at_zero_is_no_departure():
    comparison = quick(bc.Model(intercept="none", standardize=False), bc.simulate_linear(rows=200, features=8).data)
    assert comparison.distances["evidence"].sd_ratio_min == approx(1, abs=0.05)
    assert comparison.verdict.sentences[0].startswith("You can trust evidence here")


def test_few_draws_do_not_hide_a_plain_departure():
    data = bc.simulate_linear(1, rows=60, features=3).data
    exact = bc.fit(bc.Model(), data, "exact").to_arviz().posterior.dataset
    alpha, beta, w, intercept = (exact[name].values[0, :150] for name in ("alpha", "beta", "w", "intercept"))
    shrunk = w.mean(axis=0) + 0.85 * (w - w.mean(axis=0))
    mine = bc.Method.from_draws("mine", {"alpha": 9 * alpha, "beta": 9 * beta, "w": shrunk, "intercept": intercept})
    assert quick(bc.Model(), data, [mine, "exact"]).verdict.sentences[0].startswith("Here mine gives a different")
