"""Reports of models with groups draw the right numbers, and say only what is true of them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from looking import assert_readable, labelled, text_of
from scipy.stats import norm

import bayescompare as bc
from bayescompare import report
from bayescompare.report import chains, surfaces

GROUPS = Path(__file__).parent.parent / "cases/groups"
pytestmark = pytest.mark.filterwarnings("error")


def compared(formula, case, methods="evidence,exact", folds=0, **reading):
    return bc.compare(*bc.from_formula(formula, GROUPS / f"{case}.csv", **reading), methods, folds=folds)


@pytest.fixture(scope="module")
def sleep():
    return compared("Reaction ~ Days + (Days || Subject)", "sleepstudy")


@pytest.fixture(scope="module")
def schools():
    return compared("effect ~ (1 | school)", "schools", "evidence,exact,nuts", se="se")


@pytest.fixture(scope="module")
def trees():
    return compared("Volume ~ s(Girth) + s(Height)", "trees")


@pytest.fixture(scope="module")
def cars():
    return compared("mpg ~ ard(.)", "mtcars", "evidence,nuts")


def names_down(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_each_model_has_the_figures_that_apply(sleep, schools, trees, cars):
    shared = {"group-sds", "flat-coefficients", "fitted"}
    assert assert_readable(sleep) >= shared | {
        "evidence-surface",
        "level-effects-subject",
        "level-effects-days-subject",
    }
    assert assert_readable(trees) >= shared | {"evidence-surface", "smooth-s-girth", "smooth-s-height"}
    assert assert_readable(cars) >= shared | {"pruning", "weights"}
    assert assert_readable(schools).isdisjoint({"ratio-posterior", "evidence-surface", "weights", "pruning"})


def test_the_sds_and_coefficients_are_lme4s(sleep):
    drawn = {ax.get_xlabel(): labelled(ax, "evidence").get_xdata()[0] for ax in report.group_sds(sleep).axes}
    assert drawn == pytest.approx(
        {"sd of Subject": 25.051, "sd of Days | Subject": 5.988, "noise sd": 25.565}, abs=1e-3
    )
    interval = report.flat_coefficients(sleep).axes[1].lines[0].get_xdata()
    np.testing.assert_allclose(interval, norm.interval(0.9, 10.467, 1.560), atol=2e-3)


def test_an_sd_of_zero_is_visible(schools):
    (ax,) = report.group_sds(schools).axes
    mark = labelled(ax, "evidence")
    assert mark.get_xdata()[0] == 0 == ax.get_xlim()[0] and not mark.get_clip_on()
    assert [text.get_text() for text in ax.texts] == ["exactly 0"]


def test_known_standard_errors_have_no_beta_in_any_figure(schools):
    for name, plot in report.build_document(schools).plots.items():
        labels = [label for ax in plot.draw().axes for label in (ax.get_xlabel(), ax.get_ylabel())]
        assert not re.search("β|noise", " ".join([plot.caption, *labels])), name
    with pytest.raises(bc.InputError, match="no β"):
        report.ratio_posterior(schools)


def test_a_meta_analysis_shows_each_studys_true_value(schools):
    ax, table = report.fitted(schools).axes[0], pd.read_csv(GROUPS / "schools.csv")
    assert names_down(ax) == table.school.tolist()
    observed, by_evidence = (np.array(bars.get_segments())[:, :, 0] for bars in ax.collections[:2])
    np.testing.assert_allclose(observed.T, norm.interval(0.9, table.effect, table.se))
    # With an sd of 0, every study has the fixed-effect estimate.
    pooled = norm.interval(0.9, np.average(table.effect, weights=table.se**-2.0), (table.se**-2.0).sum() ** -0.5)
    np.testing.assert_allclose(by_evidence, np.tile(pooled, (8, 1)), rtol=1e-4)


def test_a_meta_analysis_has_the_profile_of_its_sd(schools):
    table, (sd, height) = pd.read_csv(GROUPS / "schools.csv"), report.ratio_path(schools).axes[0].lines[0].get_data()
    precision = 1 / (table.se.to_numpy() ** 2 + sd[:, None] ** 2)
    errors = table.effect.to_numpy() - (precision @ table.effect / precision.sum(axis=1))[:, None]
    reml = (np.log(precision).sum(axis=1) - np.log(precision.sum(axis=1)) - (precision * errors**2).sum(axis=1)) / 2
    np.testing.assert_allclose(height, reml - 3.5 * np.log(2 * np.pi), atol=1e-8)


def test_the_surface_of_two_groups_is_the_dense_evidence(sleep, monkeypatch):
    seen, shade = [], surfaces._shade
    monkeypatch.setattr(surfaces, "_shade", lambda ax, *grid: seen.extend(grid) or shade(ax, *grid))
    report.evidence_surface(sleep)
    x, y, heights = seen
    assert x[0] == y[0] == 0
    table = pd.read_csv(GROUPS / "sleepstudy.csv")
    days, t = table.Days.to_numpy(float), table.Reaction.to_numpy()
    same, flat = np.equal.outer(*[table.Subject.to_numpy()] * 2), np.column_stack([np.ones(180), days])
    for column, row in ((0, 0), (0, 9), (30, 0), (12, 25)):
        inverse = np.linalg.inv(np.eye(180) + same * (x[column] ** 2 + y[row] ** 2 * np.outer(days, days)))
        gram = flat.T @ inverse @ flat
        error = t - flat @ np.linalg.solve(gram, flat.T @ inverse @ t)
        spread = 178 * (1 + np.log(2 * np.pi * (error @ inverse @ error) / 178))
        dense = (np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(gram)[1] - spread) / 2
        assert heights[row, column] + sleep.fits["evidence"].log_evidence == pytest.approx(dense, abs=1e-6)
    monkeypatch.setattr(surfaces, "USUAL_WORK", 1)
    report.evidence_surface(sleep)
    assert seen[-1].size <= surfaces.FEWEST_POINTS**2 < heights.size


def test_a_smooth_is_the_change_in_the_predictions(trees):
    ax, fit = report.smooth(trees, term="s(Girth)").axes[0], trees.fits["exact"]
    girth, curve = labelled(ax, "exact").get_data()
    at_the_rows = fit.predict({"Girth": pd.read_csv(GROUPS / "trees.csv").Girth, "Height": np.full(31, 70.0)}).mean
    along = fit.predict({"Girth": girth, "Height": np.full(len(girth), 70.0)}).mean
    np.testing.assert_allclose(curve, along - at_the_rows.mean(), atol=1e-8)


def test_levels_run_from_the_highest_to_the_lowest_and_match_the_table():
    rng = np.random.default_rng(0)
    codes = np.arange(300) % 60
    frame = pd.DataFrame({"x": rng.normal(size=300), "g": [f"L{code}" for code in codes]})
    result = bc.compare(bc.Model(), bc.Dataset(frame, frame.x + codes / 9 + rng.normal(size=300)), "evidence", folds=0)
    ax, table = report.level_effects(result).axes[0], result.reference.coefficients.to_frame().filter(like="g[", axis=0)
    names = [f"g[{level}]" for level in names_down(ax)]
    assert (len(names), names[0], names[-1]) == (20, table["mean"].idxmax(), table["mean"].idxmin())
    np.testing.assert_allclose(labelled(ax, "exact").get_xdata(), table["median"][names], atol=1e-4)
    text = text_of(result)
    assert "20 of 60 levels" in text and "numeric (1 weight) and levels (60 weights)" in text and "ARD" not in text


def test_weighted_rows_get_the_band_of_the_mean():
    result = compared("mean ~ ridge(dose)", "plot_means", weights="plants")
    ax, fit = report.fitted(result).axes[0], result.fits["evidence"]
    assert ax.lines[1].get_xdata()[0] == 0
    assert ax.lines[1].get_ydata()[0] == pytest.approx(fit.coefficients["intercept"].q05, rel=1e-4)
    assert "nine points in ten" not in text_of(result)


@pytest.mark.parametrize("formula", ["Reaction ~ (1 | Subject)", "Reaction ~ Days + (1 | Days)", "Reaction ~ s(Days)"])
def test_the_fit_of_one_feature_that_is_written_in_digits(formula):
    fit = bc.fit(*bc.from_formula(formula, GROUPS / "sleepstudy.csv"), "evidence")
    assert len(report.fitted(fit).axes[0].lines[0].get_xdata()) == 180


def test_the_worst_chains_are_the_ones_shown(cars):
    fit = cars.fits["nuts"]
    points, names = fit.posterior.precisions, list(fit.groups)
    stuck = points.log_alpha.copy()
    stuck[0, :, 7] += 5
    fit = replace(fit, posterior=replace(fit.posterior, precisions=replace(points, log_alpha=stuck)))
    axes = report.trace_and_rank(replace(cars, fits={"nuts": fit}, reference=fit)).axes
    assert len(axes) == 10 and axes[0].get_ylabel() == f"ln sd of\n{names[7]}"
    assert chains.chain_table(fit, 4).rows[0][0] == f"ln sd of {names[7]}"


def test_the_methods_section_gives_the_scales_of_the_design():
    result = compared(
        "log(mean) ~ dose + (1 | site) + (0 + dose | site)",
        "plot_means",
        "evidence",
        10,
        weights="plants",
        folds_by="site",
    )
    table = pd.read_csv(GROUPS / "plot_means.csv")
    root, sites = np.sqrt(table[["plants"]].to_numpy()), pd.get_dummies(table.site).to_numpy(float)
    flat = root * np.column_stack([np.ones(24), table.dose])

    def size(columns):
        return np.linalg.norm((np.eye(24) - flat @ np.linalg.pinv(flat)) @ (root * columns)) / np.sqrt(22)

    s_t = size(np.log(table[["mean"]].to_numpy()))
    first, second = (s_t / (np.sqrt(2) * size(columns)) for columns in (sites, sites * table[["dose"]].to_numpy()))
    methods = text_of(result).partition("## Methods")[2]
    for words in (
        "the formula log(mean) ~ dose + (1 | site) + (0 + dose | site)",
        "on the scale of log(mean), not of mean",
        "flat columns (the intercept and dose)",
        "its weight ω (the column plants)",
        "half-Cauchy(s_t/(√G·s_g))",
        f"scales of {first:.3g} for site, {second:.3g} for dose | site and {s_t:.3g} for the noise",
        "6-fold cross-validation with refits on folds that hold out whole levels of site",
        "LOO left out single rows",
    ):
        assert words in methods
    assert "standardised" not in methods


def test_the_methods_section_knows_standard_errors_and_ard(schools, cars):
    meta, ard = (text_of(result).partition("## Methods")[2] for result in (schools, cars))
    assert "known standard error (the column se)" in meta and "max(|t|²/n, 1)" in meta and "β" not in meta
    assert "10 weights with a precision each" in ard


def test_the_pruning_figure_sorts_the_weights_as_the_verdict_does(cars):
    ax, judged = report.pruning(cars).axes[0], cars.verdict.pruning["evidence"]
    doubted = [weight.name for weight in judged.doubted]
    disputed = [weight.name for weight in judged.not_ruled_out] + doubted
    assert judged.not_ruled_out and doubted and names_down(ax)[: len(disputed)] == disputed
    heading = ax.texts[1]
    assert heading.get_text() == f"Kept, but doubted ({len(doubted)})"
    assert (ax.get_yticks() < heading.get_position()[1]).sum() == len(judged.not_ruled_out)
    assert not labelled(ax, "evidence").get_xdata()[: len(judged.not_ruled_out)].any()


def test_exports_hold_every_group_and_level(cars, sleep, tmp_path):
    for result, stems, names in (
        (cars, ("methods", "distance-from-full-bayes"), [f"sd of {name}" for name in cars.reference.groups]),
        (sleep, ("effects-of-the-levels",), sleep.problem.design.names),
    ):
        report.export_tables(report.build_document(result), tmp_path)
        for stem in stems:
            text = (tmp_path / f"{stem}.csv").read_text(encoding="utf-8")
            assert all(name in text for name in names)
