import numpy as np

import bayescompare as bc
from bayescompare.cli.main import main
from bayescompare.report.images import render
from bayescompare.report.study import study_document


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
    assert all("24 failed trials" in plot.caption for plot in document.plots.values())
    assert {"ratio-rows", "ratio-signal-to-noise", "ratio-median-median-rows-signal-to-noise"} <= set(document.plots)
    points = document.tables["each-grid-point"]
    ratios = result.trials.query("rows == 6 and signal_to_noise == 0").ratio_median
    cells = dict(zip(points.header, points.rows[2], strict=True))
    assert cells["α/β = ∞"] == f"{np.isinf(ratios).mean():.1%}" != "0.0%" and points.rows[0][3] == "12"


def test_a_selection_shows_each_criterions_choices(tmp_path):
    written = {"kind": "selection", "replicates": 2, "candidates": ["poly_0", "poly_3"], "folds": 0}
    result = bc.run_study(written | {"data": {"source": "sinusoid", "rows": [60, 80]}}, tmp_path, workers=1)
    document = study_document(result)
    assert ("BIC", "0%", "100%") in document.tables["how-often-each-candidate-was-chosen"].rows
    assert all(b"BIC" in render(document.plots[name], "svg") for name in ("chosen-rows", "log-scores-rows"))


def test_a_study_without_axes_is_tables_alone(tmp_path):
    result = bc.run_study({"methods": ["evidence", "exact"], "data": {"source": "outliers"}}, tmp_path)
    assert main(["report", str(tmp_path), "--format", "markdown"]) == 0
    assert "median test log score" in (tmp_path / "report.md").read_text("utf-8")
    document = study_document(result)
    assert not document.plots and document.tables["log-scores"].header == ("", "evidence", "exact")
