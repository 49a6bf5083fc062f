"""Output where the encoding is not UTF-8, as in a pipe on Windows."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout

import numpy as np
import pytest

import bayescompare as bc
from bayescompare.basics.phrases import legible
from bayescompare.basics.tables import Table
from bayescompare.report import write_report

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
STUDY = 'methods = ["evidence"]\nreplicates = 2\n[data]\nsource = "linear"\nrows = 10\nfeatures = 2\n'


@pytest.fixture(scope="module")
def comparison():
    return bc.compare(bc.Model(), bc.outliers(), "evidence,exact", folds=0)


def pipe(encoding):
    return redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))


def printed(value, encoding):
    with pipe(encoding) as stream:
        print(value)
    return stream.buffer.getvalue().decode(encoding)


def run(folder, settings, *arguments):
    command = [sys.executable, "-m", "bayescompare", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode("cp1252")


@pytest.mark.parametrize(
    ("encoding", "text", "expected"),
    [
        ("utf-8", "α/β = ∞ ± 1, 重", "α/β = ∞ ± 1, 重"),
        ("cp1252", "α/β = ∞ ± 1, größe", "alpha/beta = inf ± 1, größe"),
        ("ascii", "(ν ± 1) −AIC/2 …", "(nu +/- 1) -AIC/2 ..."),
        ("cp1252", "βα β-x x-β α_1 重", r"\u03b2\u03b1 \u03b2-x x-\u03b2 \u03b1_1 \u91cd"),
        ("cp1253", "βάρος α ∞", "βάρος α inf"),
    ],
)
def test_symbols_are_spelt_out_and_names_are_exact(encoding, text, expected):
    with pipe(encoding):
        assert legible(text) == expected


def test_a_table_stays_aligned():
    with pipe("ascii"):
        text = Table("α", ("", "β"), (("α/β", "∞"), ("n", "1 ± 2"))).text()
    assert text.splitlines() == ["alpha", "               beta", "-" * 19, "alpha/beta      inf", "n           1 +/- 2"]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_comparisons_and_selections_print(comparison, encoding):
    selection = bc.select([bc.Model("poly_1"), bc.Model("poly_2")], bc.outliers())
    assert "alpha/beta" in printed(comparison, encoding)
    for result in (comparison, selection):
        assert "\\" not in printed(result, encoding)


def test_a_report_does_not_depend_on_standard_output(comparison, tmp_path):
    with pipe("ascii"):
        page = write_report(comparison, tmp_path / "report.html").read_text("utf-8")
    assert "α/β" in page
    assert "alpha/beta" not in page
    assert "+/-" not in page


def test_the_command_line_in_a_cp1252_pipe(tmp_path):
    rows = [",".join(map(str, row)) for row in np.random.default_rng(0).normal(size=(12, 4))]
    (tmp_path / "a.csv").write_text("\n".join(["größe,β,重,t", *rows]), "utf-8")
    command = "compare", "a.csv", "--target", "t", "--methods", "evidence", "--folds", "0", "--no-report"
    windows = {"PYTHONIOENCODING": "cp1252"}
    text = run(tmp_path, windows, *command)
    assert "alpha/beta" in text
    assert "größe" in text
    assert "\\" not in text.replace("\\u91cd", "").replace(f"results{os.sep}", "")
    assert json.loads(run(tmp_path, windows, *command, "--json"))["data"]["features"] == ["größe", "β", "重"]
    assert "\\u" not in run(tmp_path, windows, "compare", "--help")


def test_a_study_with_any_name_runs_in_an_ascii_locale(tmp_path):
    (tmp_path / "study.toml").write_text(f'name = "größe 重"\n{STUDY}', "utf-8")
    assert r"Study gr\xf6\xdfe \u91cd" in run(tmp_path, ASCII_LOCALE, "run", "study.toml", "--no-report")
    (table,) = tmp_path.glob("bayescompare-results/*/trials.parquet")
    assert bc.load_study(table.parent).manifest.name == "größe 重"


def test_a_study_named_after_its_file_resumes_in_an_ascii_locale(tmp_path):
    (tmp_path / "größe.toml").write_text(STUDY)
    bc.run_study(tmp_path / "größe.toml", tmp_path / "größe", workers=1)
    text = run(tmp_path, ASCII_LOCALE, "run", "größe.toml", "--out", "größe", "--no-report")
    assert "Reused from earlier runs: 2." in " ".join(text.split())
    assert bc.load_study(tmp_path / "größe").manifest.name == "größe"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_every_part_of_a_result_prints(comparison, encoding):
    for fit in comparison.fits.values():
        assert "alpha/beta" in printed(fit, encoding)
        for part in (fit, fit.ratio._replace(q95=np.inf), bc.loo(fit), comparison.verdict):
            assert "\\" not in printed(part, encoding)
    data = bc.Dataset(*np.split(np.random.default_rng(0).normal(size=(20, 2)), 2, axis=1), names=["重"])
    for named in (data, bc.fit(bc.Model(), data).weights):
        assert r"\u91cd" in printed(named, encoding)


def test_a_result_is_saved_under_any_name_in_an_ascii_locale(tmp_path):
    command = "compare", "--methods", "evidence", "--folds", "0", "--no-report"
    run(tmp_path, ASCII_LOCALE, *command, "--out", "größe")
    run(tmp_path, ASCII_LOCALE, "report", "größe", "--tables", "csv")
    assert list(bc.load(tmp_path / "größe").fits) == ["evidence"]
