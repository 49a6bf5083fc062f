import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescompare as bc
from bayescompare.cli.main import main
from bayescompare.report import write_report
from bayescompare.report.images import render
from bayescompare.report.study import study_document
from bayescompare.report.study_axes import distinct_labels, series_looks
from bayescompare.report.study_failures import cause_of
from bayescompare.report.study_influence import _rank_tests, influential_axes
from bayescompare.study.result import StudyResult
from bayescompare.study.summary import Summary

FORMAT_1 = Path(__file__).parents[1] / "study/format-1"


def made_up(axes, outcome, replicates=12, methods=("mine",)):
    """A study whose trials are `outcome(point)`. Priors share their seeds, as in a real one."""
    rows, seeds = [], {}
    for *values, replicate, method in product(*axes.values(), range(replicates), methods):
        point = dict(zip(axes, values, strict=True)) | {"replicate": replicate}
        seed = seeds.setdefault(tuple(value for name, value in point.items() if name != "prior"), len(seeds))
        point |= {"method": method, "seed": seed}
        rows.append(point | {"error": None} | outcome(point))
    trials, saved = pd.DataFrame(rows), bc.load_study(FORMAT_1).manifest
    counts = {"trials": len(trials), "failed": int(trials.error.notna().sum())}
    result = StudyResult(Path(), replace(saved, axes=list(axes), replicates=replicates, **counts))
    vars(result)["trials"] = trials
    return result


def findings(document):
    return document.sections[1].blocks[0].items


def markers(figure):
    """The height of each, and whether it is hollow."""
    lines = [line for ax in figure.axes for line in ax.lines if line.get_marker() != "None"]
    return [(y, line.get_markerfacecolor() == "white") for line in lines for y in line.get_ydata()]


@pytest.mark.parametrize(
    "others", [{}, {"rows": [10, 30]}, {"rows": [10, 30], "features": [1, 2, 3], "on": [True, False]}]
)
def test_priors_that_give_all_and_none_are_never_pooled(others):
    result = made_up(others | {"prior": ["wide", "tight"]}, lambda at: {"ratio_agrees": at["prior"] == "wide"})
    document = study_document(result)
    (finding,) = findings(document)
    assert "prior = tight" in finding and finding.endswith("It changes with prior.")
    assert "0% (0% to 25%), against 100% (75% to 100%) with prior = wide" in finding
    (plot,) = document.plots.values()
    assert set(markers(plot.draw())) == {(0, False), (1, False)}
    cells = {cell for table in document.tables.values() for row in table.rows for cell in row if "%" in cell}
    assert cells == {"0.0%", "100.0%", "0.0% to 100.0%"}


def test_real_priors_that_give_all_and_none(tmp_path):
    written = {"replicates": 10, "methods": ["evidence"], "scores": ["percentile"]}
    written |= {"data": {"source": "linear", "rows": [60, 80]}, "model": {"prior": ["half-cauchy", "log-normal:8,0.1"]}}
    document = study_document(bc.run_study(written, tmp_path, workers=1))
    assert "0% (0% to 29%), against 100% (71% to 100%) with prior = half-cauchy" in findings(document)[0]
    assert [y for y, _ in markers(document.plots["ratio-agrees"].draw())] == [1, 1, 0, 0]


def test_a_third_axis_is_held_where_the_finding_is():
    def outcome(at):
        return {"ratio_agrees": not (at["a"] == 2 and at["b"] == 1 and at["c"] == 2)}

    document = study_document(made_up({"a": [1, 2], "b": [1, 2], "c": [1, 2]}, outcome))
    (plot,) = document.plots.values()
    assert "a = 2, b = 1, c = 2" in findings(document)[0] and "Only at c = 2" in plot.caption
    assert sorted(y for y, _ in markers(plot.draw())) == [0, 1, 1, 1]


def test_opposite_effects_do_not_cancel():
    result = made_up({"a": [0, 1], "b": [0, 1], "c": [0, 1]}, lambda at: {"kl": at["a"] ^ at["b"]})
    assert set(influential_axes(Summary(result), "kl")) == {"a", "b"}


def test_the_test_of_an_axis_is_kruskal_and_walliss_and_shared_data_count_once():
    values = np.random.default_rng(0).integers(5, size=(3, 12))
    result = made_up({"a": [0, 1, 2], "prior": list("wxyz")}, lambda at: {"kl": values[at["a"], at["replicate"]]})
    found = _rank_tests(Summary(result), "kl", "a").loc["mine"]
    assert (found["statistic"], found["freedom"]) == pytest.approx((stats.kruskal(*values).statistic, 2))


@pytest.mark.parametrize("size", [2, 7])
def test_a_cell_that_failures_thinned_is_marked(size):
    def outcome(at):
        thinned = at["a"] == at["b"] == 0
        if thinned and at["replicate"] >= 2:
            return {"error": f"Too few rows: there are {at['replicate']}."}
        return {"ratio_agrees": float(not thinned)}

    document = study_document(made_up({"a": range(size), "b": range(size)}, outcome))
    failures, agreement = findings(document)
    assert "one cause, met only where a = 0 and b = 0" in failures and "from only 2 replicates" in agreement
    assert [row[-1] for row in document.tables["each-grid-point"].rows if "*" in row[-1]] == ["0.0% *"]
    figure = document.plots["ratio-agrees"].draw()
    if size == 2:
        assert [y for y, hollow in markers(figure) if hollow] == [0]
    else:
        assert [text.get_text() for text in figure.axes[0].texts if "*" in text.get_text()] == ["0%*"]


def test_messages_are_grouped_by_cause():
    causes = [
        [
            "Too few rows: this model needs at least 3, and there are 2.",
            "Too few rows: this model needs at least 1,200, and there are 0.",
        ],
        [
            "The target 'y' is constant: no noise.",
            "The reference, exact, failed. The target 't 2' is constant: no noise.",
        ],
        ["The basis fits exactly.", "There is no S-fold score: a refit failed. The basis fits exactly. Rows repeat."],
        ["ValueError: logp is -inf at [1. 2.]\nmore", "ValueError: logp is -1.5e-08 at [nan]\nother"],
        ["ValueError: it doesn't start, and can't go on"],
        ["ValueError: it doesn't end, and can't go on"],
        ["KeyError: 'a'", "KeyError: 'b'"],
    ]
    found = [set(map(cause_of, messages)) for messages in causes]
    assert all(len(keys) == 1 for keys in found) and len(set.union(*found)) == len(causes)


def test_failures_boundaries_and_users_text(tmp_path):
    (tmp_path / "study.toml").write_text(
        'name = "<b>$x$"\nreplicates = 12\nmethods = ["evidence"]\nscores = []\n'
        '[data]\nsource = "linear"\nrows = [2, 6]\nsignal_to_noise = [0, 1]\n'
    )
    assert main(["run", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<b>$x$" not in page and "&lt;b&gt;$x$" in page and "Too few rows" in page
    result = bc.load_study(tmp_path / "out")
    document = study_document(result)
    assert document.tables["failed-and-unconverged-trials"].rows == (("evidence", "48", "24", "0"),)
    assert findings(document)[0].startswith("24 of 48 trials failed")
    assert document.tables["causes-of-failure"].rows[0][1:] == ("rows = 2", "24")
    points = document.tables["each-grid-point"]
    ratios = result.trials.query("rows == 6 and signal_to_noise == 0").ratio_median
    cells = dict(zip(points.header, points.rows[2], strict=True))
    assert cells["α/β = ∞"] == f"{np.isinf(ratios).mean():.1%}" != "0.0%" and points.rows[0][3] == "12"


def test_a_study_in_which_everything_failed():
    document = study_document(made_up({"a": [1, 2]}, lambda at: {"error": f"No luck at {at['seed']}."}))
    assert document.tables["causes-of-failure"].rows == (("No luck at 0.", "throughout", "24"),)
    assert len(findings(document)) == 1 and not document.plots


def test_methods_from_outside_keep_their_names_and_get_their_own_colours():
    methods = ("aic", "nuts", "_mine $x$", "evidence")
    result = made_up({"a": [1, 2]}, lambda at: {"test_coverage": at["a"] / 4}, 1, methods)
    assert len({look.color for look in series_looks(Summary(result)).values()}) == 4
    image = render(study_document(result).plots["findings"], "svg").decode()
    assert all(f">{name}<" in image for name in methods)


def test_a_selection_shows_each_criterions_choices(tmp_path):
    written = {"kind": "selection", "replicates": 2, "candidates": ["poly_0", "poly_3"], "folds": 0}
    result = bc.run_study(written | {"data": {"source": "sinusoid", "rows": [60, 80]}}, tmp_path, workers=1)
    document = study_document(result)
    assert ("BIC", "60", "0% *", "100% *") in document.tables["how-often-each-candidate-was-chosen"].rows
    assert b"BIC" in render(document.plots["choices"], "svg")
    assert "best candidate is chosen is 100%" in findings(document)[-1]


def test_a_study_without_axes(tmp_path):
    result = bc.run_study({"methods": ["evidence", "exact"], "data": {"source": "outliers"}}, tmp_path)
    assert main(["report", str(tmp_path), "--format", "markdown"]) == 0
    assert "median test log score" in (tmp_path / "report.md").read_text("utf-8")
    document = study_document(result)
    assert list(document.plots) == ["findings"] and document.tables["log-scores"].header == ("", "evidence", "exact")
    assert "only 1 replicate" in findings(document)[0]


def test_a_study_saved_in_format_1():
    result = bc.load_study(FORMAT_1)
    document = study_document(result)
    coverage = result.trials.groupby(["method", "rows"]).test_coverage.mean()
    (finding,) = (text for text in findings(document) if "coverage" in text)
    method, rows = coverage.idxmin()
    assert f"lowest for {method} at rows = {rows}: {coverage.min():.0%}" in finding
    assert all(hollow for _, hollow in markers(document.plots["findings"].draw()))


@pytest.mark.parametrize("formula", ["effect ~ (1 | study)", "effect ~ 1"])
def test_a_meta_analysis_is_reported_by_its_sds_and_true_parameters(tmp_path, formula):
    written = {"replicates": 4, "methods": ["evidence", "exact"], "model": {"formula": formula}}
    result = bc.run_study(written | {"data": {"source": "meta-analysis", "test_rows": 5}}, tmp_path / "out", workers=1)
    text = write_report(result, tmp_path / "report.md").read_text("utf-8")
    coverage = result.trials.query("method == 'exact'").intercept_coverage.mean()
    assert "α" not in text
    assert re.search(
        f"coverage of the intercept by 90% intervals is .*{coverage:.0%} \\([^)]*\\) for [a-z ]*exact", text
    )


def test_an_ard_study_opens_with_what_was_pruned(tmp_path):
    written = {"replicates": 5, "methods": ["evidence"], "scores": ["weights"], "model": {"ard": True}}
    result = bc.run_study(written | {"data": {"source": "linear", "rows": 20, "sparsity": 0.5}}, tmp_path, workers=1)
    _, pruned, kept, _ = findings(study_document(result))
    assert f"non-zero weights that are pruned is {result.trials.false_pruning.mean():.0%}" in pruned
    assert f"zero weights that are kept is {result.trials.false_keeping.mean():.0%}" in kept


def test_formulas_that_look_alike_when_cut_are_numbered():
    formulas = ["t ~ within + (1 | level)", "t ~ within + between + (1 | level)"]
    assert [label[:3] for label in distinct_labels(formulas, 22)] == ["1: ", "2: "]
    assert distinct_labels(formulas, 40) == formulas
