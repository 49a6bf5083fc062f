"""Figures show the result's own numbers, inside their frame, and leave matplotlib as it was."""

import sys
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from looking import assert_readable, labelled
from matplotlib.figure import Figure

import bayescompare as bc
from bayescompare import report
from bayescompare.methods import METHODS
from bayescompare.report import style
from bayescompare.report.document import Plot
from bayescompare.report.images import render

CASES = Path(__file__).parent.parent / "cases"
pytestmark = pytest.mark.filterwarnings("error")


def test_all_figures_are_readable_and_change_no_global_state(full_comparison):
    before = mpl.rcParams.copy()
    assert len(assert_readable(full_comparison)) == 14
    assert mpl.rcParams.copy() == before
    assert not sys.modules["matplotlib.pyplot"].get_fignums()


def test_each_method_has_a_look_of_its_own():
    looks = style.method_looks([*METHODS, "a new method"]).values()
    assert len({look.color for look in looks}) == len({look.marker for look in looks}) == len(looks)


def test_the_ratio_figure_draws_each_interval_and_a_true_density(full_comparison):
    ax = Figure().add_subplot()
    assert report.ratio_posterior(full_comparison, ax) is ax.figure
    for method, fit in full_comparison.fits.items():
        drawn = [list(line.get_xdata()) for line in ax.lines if line.get_color() == style.method_look(method).color]
        assert [fit.ratio.q05, fit.ratio.q95] in drawn and [fit.ratio.median] in drawn
    for method in ("exact", "advi"):
        ratio, density = labelled(ax, method).get_data()
        below = ratio <= full_comparison.fits[method].ratio.median * (1 + 1e-9)
        assert np.trapezoid(density, np.log(ratio)) == pytest.approx(1, abs=1e-3)
        assert np.trapezoid(density[below], np.log(ratio[below])) == pytest.approx(0.5, abs=0.02)


def test_the_ellipse_holds_nine_draws_in_ten(full_comparison):
    (ellipse,) = report.evidence_surface(full_comparison).axes[0].patches
    draws = full_comparison.fits["advi"].draws().precisions
    offsets = np.column_stack([draws.log_alpha.ravel(), draws.log_beta.ravel()]) - ellipse.center
    inside = ((2 * offsets / [ellipse.width, ellipse.height]) ** 2).sum(axis=1) < 1
    assert inside.mean() == pytest.approx(0.9, abs=0.02)


def test_the_fit_rings_the_outliers_and_draws_the_predictions(full_comparison):
    ax = report.fitted(full_comparison).axes[0]
    assert labelled(ax, "outlying").get_ydata().tolist() == [3000, 3300, 3600, 3800, 3900]
    x, curve = labelled(ax, "evidence").get_data()
    np.testing.assert_allclose(curve, full_comparison.fits["evidence"].predict(x[:, None]).mean)


def test_row_differences_add_up_to_the_tables_total(full_comparison):
    line = labelled(report.elpd_differences(full_comparison, score="loo").axes[0], "evidence − exact")
    scores = full_comparison.scores
    assert line.get_ydata().sum() == pytest.approx(scores["evidence"]["loo"].elpd - scores["exact"]["loo"].elpd)


def test_a_pit_that_rounds_above_one_does_not_rescale_the_rest(full_comparison):
    score = replace(full_comparison.scores["exact"]["loo"], pit=np.append(np.linspace(0, 1, 105)[:-1], 1 + 1e-15))
    ax = report.loo_pit(replace(full_comparison, scores={"exact": {"loo": score}})).axes[0]
    assert max(np.abs(line.get_ydata()).max() for line in ax.lines) < 0.03


def test_the_predictive_check_has_a_line_for_each_simulated_dataset(full_comparison):
    ax = report.predictive_check(full_comparison).axes[0]
    assert len({tuple(line.get_xdata()) for line in ax.lines}) == 21
    assert max(labelled(ax, "observed").get_xdata()) == 3900


@pytest.mark.parametrize(("case", "limit"), [("dyestuff2", "∞"), ("interpolating", "0")])
def test_a_single_method_on_a_boundary(case, limit):
    result = bc.compare(bc.Model(), bc.read_table(CASES / f"{case}.csv", target="t"), "evidence", folds=0)
    assert "trace-and-rank" not in assert_readable(result)
    assert [text.get_text() for text in report.ratio_posterior(result).axes[0].texts] == [f"α/β = {limit}"]
    for figure in (report.energy, report.elbo_path, report.elpd_differences):
        with pytest.raises(bc.InputError):
            figure(result)


def test_of_many_weights_the_largest_are_drawn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3000))
    result = bc.compare(bc.Model(), bc.Dataset(X, X[:, :500].sum(axis=1)), "exact", folds=0)
    ax, weights = report.weights(result).axes[0], result.fits["exact"].weights
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert set(names) == {weights.names[index] for index in np.argsort(np.abs(weights.mean))[-20:]}
    np.testing.assert_allclose(labelled(ax, "exact").get_xdata(), [weights[name].median for name in names], rtol=1e-4)


def test_student_t_noise_has_the_figures_that_apply():
    result = bc.compare(bc.Model(noise="student-t"), bc.outliers(), folds=0)
    assert assert_readable(result).isdisjoint({"evidence-surface", "ratio-path", "prior-sensitivity"})
    assert [row[0] for row in report.build_document(result).tables["chains"].rows][-1] == "ln ν"


def test_each_criterion_stars_its_choice(sine_selection):
    assert_readable(sine_selection)
    stars = [line for ax in report.criteria(sine_selection).axes for line in ax.lines if line.get_marker() == "*"]
    assert [f"poly_{line.get_xdata()[0]}" for line in stars] == list(sine_selection.best.values())


@pytest.mark.parametrize("extension", ["png", "pdf", "svg"])
def test_a_script_that_no_font_has_draws_without_a_warning(extension, caplog):
    def draw():
        figure, ax = style.panel(None)
        ax.set_xlabel(style.literal("温度 \U00013000 $\\frac{$"))
        return figure

    assert render(Plot("glyphs", "", draw), extension, dpi=30)
    assert not caplog.records
