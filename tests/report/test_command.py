"""`bayescompare report`, and the report that a job writes."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from looking import text_of

import bayescompare as bc
from bayescompare import methods, report
from bayescompare.cli.main import main

QUICK = ["compare", "--methods", "exact", "--folds", "0"]


def test_a_rebuilt_report_is_the_same_and_needs_no_heavy_library(tmp_path, capsys):
    assert main([*QUICK, "--json", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out) and not printed.err
    page = (tmp_path / "report.html").read_bytes()
    assert " ".join(["bayescompare", *QUICK]).encode() in page
    (tmp_path / "report.html").unlink()
    command = [sys.executable, "-X", "importtime", "-m", "bayescompare", "report", tmp_path]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert (tmp_path / "report.html").read_bytes() == page
    assert all(line.startswith("import time:") for line in log)
    assert {"pymc", "arviz_plots", "matplotlib.pyplot"}.isdisjoint(line.rpartition("|")[2].strip() for line in log)


def test_a_failing_report_keeps_the_result(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bayescompare.report.as_html.render", lambda *_: 1 / 0)
    assert main([*QUICK, "--out", str(tmp_path)]) == 1
    assert "its report failed. ZeroDivisionError" in capsys.readouterr().err
    assert bc.load(tmp_path).fits and not (tmp_path / "report.html").exists()
    assert main([*QUICK, "--no-report", "--out", str(tmp_path)]) == 0


def test_exports(tmp_path, sine_selection):
    bc.save(sine_selection, tmp_path)
    assert main(["report", str(tmp_path), "--format", "markdown", "--figures", "pdf", "--tables", "latex"]) == 0
    links = re.findall(r"!\[.*\]\((.*)\)", (tmp_path / "report.md").read_text(encoding="utf-8"))
    assert len(links) == len(list(tmp_path.glob("figures/*.pdf"))) == 1 + len(set(sine_selection.best.values()))
    assert all(1000 < (tmp_path / link).stat().st_size < 100_000 for link in links)
    assert (tmp_path / "tables/candidates.tex").read_text(encoding="utf-8").startswith(r"\begin{table}")


def test_an_export_replaces_only_an_unedited_export(tmp_path, sine_selection, capsys):
    bc.save(sine_selection, tmp_path)
    command, table = ["report", str(tmp_path), "--tables", "csv"], tmp_path / "tables/candidates.csv"
    assert main(command) == main(command) == 0
    table.write_text("mine")
    assert main(command) == 2
    assert "candidates.csv was not written by bayescompare" in capsys.readouterr().err
    assert table.read_text() == "mine"


def test_bad_requests(tmp_path, sine_selection):
    assert main(["report", str(tmp_path)]) == main(["report", str(tmp_path), "--figures", "gif"]) == 2
    with pytest.raises(bc.InputError, match="ends in"):
        report.write_report(sine_selection, tmp_path / "report.docx")


@pytest.mark.parametrize("failing", ["evidence", "exact"])
def test_a_failed_method_is_reported(failing, monkeypatch, tmp_path):
    monkeypatch.setitem(methods.METHODS, failing, replace(methods.METHODS[failing], function=lambda *_: 1 / 0))
    result = bc.compare(bc.Model(), bc.outliers(), "evidence,exact", folds=0)
    page = report.write_report(result, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "FAILED" in page and f"{failing} failed. ZeroDivisionError" in page


def test_what_was_left_out_is_said(awkward_comparison):
    text = text_of(awkward_comparison)
    assert len(awkward_comparison.problem.notes) == 2
    assert all(note in text for note in awkward_comparison.problem.notes)


def test_the_methods_paragraph_gives_the_priors_as_set():
    model = bc.Model(alpha_prior="gamma:2,0.5", beta_prior="log-normal:6,1.5", intercept="none")
    text = text_of(bc.compare(model, bc.outliers(), "exact", folds=5, seed=7))
    for words in ("α ~ Gamma(shape 2, rate 0.5)", "1/√β ~ log-normal(6, 1.5).", "no intercept", "5-fold", "seed was 7"):
        assert words in text


def test_a_report_names_no_folder_of_the_users(tmp_path):
    table, out = tmp_path / "my home/line.csv", tmp_path / "my home/out"
    table.parent.mkdir()
    table.write_text("x,t\n" + "".join(f"{x},{x + x % 3}\n" for x in range(12)))
    assert main([*QUICK, str(table), "--target", "t", f"--test={table}", "--out", str(out)]) == 0
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "my home" not in page
    assert "t (line.csv)</title>" in page and "line.csv --target t --test=line.csv --out out" in page
    assert "my home" not in text_of(bc.select([bc.Model(), bc.Model("poly_2")], bc.read_table(table, "t"), folds=0))


def test_a_selections_methods_number_the_formulas_that_its_notes_cite():
    formulas = ["y ~ x", "y ~ x + ridge(z)", "y ~ x + z"]
    table = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "z": [3, 1, 4, 1, 5, 9, 2, 6], "y": [2, 7, 1, 8, 2, 8, 1, 9]}
    text = text_of(bc.select(*bc.from_formula(formulas, table), folds=0))
    assert f"(1) {formulas[0]}, (2) {formulas[1]} and (3) {formulas[2]}" in text
    assert "compared with each other: 1 and 2" in text
