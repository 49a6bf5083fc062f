import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from reference import CASES

import bayescompare as bc

GROUPS = CASES / "groups"
QUICK = ["--methods", "evidence", "--folds", 0, "--no-report", "--out", "result"]


@pytest.fixture
def table(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 5, 24), "g": list("abcd") * 6, "code": np.repeat([7, 8, 10], 8)})
    frame["y"] = np.exp(frame.x / 3 + np.tile([0, 1, -1, 0.5], 6) + frame.code / 4 + rng.normal(size=24) / 5)
    frame = frame.assign(twice=2 * frame.x, row=[f"r{row}" for row in range(24)], w=rng.uniform(1, 2, 24))
    frame = frame.assign(signed=frame.x.where(frame.index != 3, -1.5), zero=frame.w.where(frame.index != 5, 0))
    frame.to_csv("t.csv", index=False)
    return frame


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.out)))


@pytest.mark.parametrize(
    ("formula", "message", "marked"),
    [
        ("y ~ x + (1 | gg)", "'gg'", "gg"),
        ("yy ~ x + (1 | g)", "'yy'", "yy"),
        ("y ~ ridge(.) - roww", "'roww'", "roww"),
        ("y ~ cosh(x) + (1 | g)", "cosh", "cosh"),
        ("y ~ open(x) + (1 | g)", "open", "open"),
        ("y ~ (x | g)", "(x || g)", "x | g"),
        ("y ~ x + twice + (1 | g)", "twice is a linear combination of", "twice"),
        ("y ~ x + (1 | row)", "cannot be told from the noise", "1 | row"),
        ("y ~ g + (1 | g)", "flat terms account for all of g", "1 | g"),
        ("y ~ log(signed) + (1 | g)", "line 5", "log(signed)"),
        ("log(signed) ~ (1 | g)", "line 5", "log(signed)"),
    ],
)
def test_a_fault_is_marked_in_the_formula(run, table, formula, message, marked):
    sentence, shown, carets = run("compare", "t.csv", "--formula", formula, *QUICK, status=2).err.splitlines()
    assert message in sentence
    assert shown[carets.index("^") : len(carets)].startswith(marked)
    assert not Path("result").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--weights", "zero"], "Line 7, column 'zero'"),
        (["--se", "signed"], "Line 5, column 'signed'"),
        (["--weights", "w", "--se", "w"], "not both"),
        (["--weights", "ww"], "'ww'"),
        (["--folds-by", "gg"], "'gg'"),
        (["--formula", "y ~ " + "(" * 60 + "x" + ")" * 60], "limit is 50"),
        (["--formula", "y ~ x" + " " * 10_000], "limit is 10,000"),
        (["--formula", "y ~ s(x, k=100000)"], "from 4 to 200"),
        *(
            (options, f"{options[0]} does not go with a formula")
            for options in (["--target", "y"], ["--features", "x"], ["--basis", "linear"], ["--intercept", "free"])
        ),
        (["--no-standardize"], "--no-standardize does not go"),
        (["--ard"], "ard(.)"),
    ],
)
def test_other_bad_input_is_named(run, table, options, message):
    assert message in run("compare", "t.csv", "--formula", "y ~ x + (1 | g)", *options, *QUICK, status=2).err


@pytest.mark.parametrize("options", [["--formula", "t ~ s(x)"], ["--weights", "w"], ["--folds-by", "g"]])
def test_the_example_takes_no_columns(run, options):
    assert "need a table" in run("compare", *options, status=2).err


def test_a_test_table_is_scored_on_the_formulas_scale(run, table):
    table.assign(y=np.log(table.y)).to_csv("logged.csv", index=False)
    common = ["--weights", "w", "--folds-by", "code", "--methods", "evidence", "--no-report"]
    text = run("compare", "t.csv", "--formula", "log(y) ~ x + (1 | g)", "--test", "t.csv", *common, "--out", "a").out
    run("compare", "logged.csv", "--formula", "y ~ x + (1 | g)", "--test", "logged.csv", *common, "--out", "b")
    ours, by_hand = (bc.load(folder).scores["evidence"] for folder in "ab")
    for key in ("test", "kfold", "loo"):
        assert ours[key].pointwise == approx(by_hand[key].pointwise)
    for phrase in ("on the scale of log(y)", "weighted by w", "whole levels of code (3 in all)", "single rows"):
        assert phrase in " ".join(text.split())


def test_a_test_row_that_the_formula_cannot_take_is_named(run, table):
    arguments = ["compare", "t.csv", "--formula", "log(y) ~ g + s(x)", "--test", "new.csv", *QUICK]
    Path("new.csv").write_text("x,g,y\n2,a,1\n2,e,1\n")
    assert "new.csv: g has the new level 'e' on line 3" in run(*arguments, status=2).err
    Path("new.csv").write_text("x,g,y\n2,a,1\n2,b,0\n")
    assert "new.csv: log(y) has no value on line 3" in run(*arguments, status=2).err


def test_ard_on_a_table_is_the_formulas_ard(run):
    columns = ["--target", "mpg", "--features", "wt,hp,drat"]
    found = json.loads(run("compare", GROUPS / "mtcars.csv", *columns, "--ard", *QUICK, "--json").out)["methods"]
    assert found["evidence"]["log_evidence"] == approx(-78.48631, abs=1e-4)
    options = ["--degrees", "1-2", "--ard", "--method", "evidence", "--folds", 0, "--no-report", "--json"]
    linear, _ = json.loads(run("select", GROUPS / "mtcars.csv", *columns, *options).out)["candidates"]
    assert linear["log_evidence_max"] == approx(-78.48631, abs=1e-4)


def test_new_levels_and_impossible_rows_keep_their_places(run, table):
    run("compare", "t.csv", "--formula", "log(y) ~ log(x) + g + (1 | code)", *QUICK)
    Path("new.csv").write_text("x,g,code\n2,a,7\n2,e,7\n2,a,99\n0,a,7\n2,a,\n2,a,10.0\n")
    output = run("predict", "result", "new.csv")
    seen, new_flat, new_group, impossible, missing, decimal = rows_of(output)
    assert [row["mean"] for row in (new_flat, impossible, missing)] == ["", "", ""]
    assert "g has the new level 'e'" in new_flat["warning"]
    assert "log(x) has no value" in impossible["warning"]
    assert [row["warning"] for row in (seen, new_group, decimal)] == ["", "unseen level: code", ""]
    assert "predictions are of log(y)" in output.err

    fit = bc.load("result").choose()
    levels = np.column_stack([table.code == code for code in (7, 8, 10)])
    flat = np.column_stack([np.ones(24), np.log(table.x), *(table.g == level for level in "bcd")])
    group, noise = fit.groups["code"].sd.median ** 2, fit.noise_sd.median**2
    precision = np.linalg.inv(group * levels.astype(float) @ levels.T + noise * np.eye(24))
    covariance, row = np.linalg.inv(flat.T @ precision @ flat), np.array([1, np.log(2), 0, 0, 0])
    assert float(new_group["mean"]) == approx(row @ covariance @ flat.T @ precision @ np.log(table.y))
    assert float(new_group["sd"]) ** 2 == approx(row @ covariance @ row + group + noise)


def test_a_table_of_nothing_but_impossible_rows(run, table):
    run("compare", "t.csv", "--formula", "y ~ log(x) + (1 | g)", *QUICK)
    Path("new.csv").write_text("x,g\n-1,a\n")
    assert [row["mean"] for row in rows_of(run("predict", "result", "new.csv"))] == [""]


def test_a_new_combination_of_old_levels_is_flagged(run, table):
    table[(table.g != "a") | (table.code != 7)].to_csv("t.csv", index=False)
    run("compare", "t.csv", "--formula", "y ~ x + (1 | code/g)", *QUICK)
    Path("new.csv").write_text("x,g,code\n2,a,7\n2,a,8\n")
    assert [row["warning"] for row in rows_of(run("predict", "result", "new.csv"))] == ["unseen level: code:g", ""]


@pytest.mark.parametrize("option", ["--se", "--weights"])
def test_a_new_row_has_its_own_noise(run, table, option):
    run("compare", "t.csv", "--formula", "y ~ x + (1 | g)", option, "w", *QUICK)
    Path("new.csv").write_text("x,g,w\n2,a,4\n2,a,\n")
    Path("bare.csv").write_text("x,g\n2,a\n")
    with_column, without = run("predict", "result", "new.csv"), run("predict", "result", "bare.csv")
    stated, unstated, bare = (float(row["sd"]) ** 2 for row in rows_of(with_column) + rows_of(without))
    noise = bc.load("result").choose().noise_sd.median ** 2
    assert stated - unstated == approx(16 if option == "--se" else noise / 4 - noise)
    assert bare == approx(unstated)
    assert "w is empty at line 3" in with_column.err
    assert "There is no column w" in without.err


def test_predictions_are_utf_8_whatever_the_terminal(run, table):
    table.rename(columns={"g": "地区"}).to_csv("t.csv", index=False)
    run("compare", "t.csv", "--formula", "y ~ x + (1 | 地区)", *QUICK)
    Path("new.csv").write_text("x,地区\n2,z\n", encoding="utf-8")
    command = [sys.executable, "-m", "bayescompare", "predict", "result", "new.csv"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert "unseen level: 地区" in done.stdout.decode("utf-8")


def test_a_selection_of_formulas_is_saved_predicts_and_reports(run, table):
    formulas = ["sqrt(y) ~ x", "log(y) ~ x + (1 | g) + (1 | code)"]
    options = ["--method", "evidence", "--folds", 2, "--test", "t.csv", "--no-report", "--out", "result"]
    text = run("select", "t.csv", *(f"--formula={formula}" for formula in formulas), *options).out
    selection = bc.load("result")
    assert repr(selection) in text
    assert "target y, 3 features" in text
    assert selection.best == dict.fromkeys(["elpd_test", "elpd_validation", "elpd_kfold", "elpd_loo"], formulas[1])
    assert bc.save(selection, "result") == Path("result")
    for choice, formula in ([], formulas[1]), (["--formula", "1"], formulas[0]), (["--formula=sqrt(y)~x"], formulas[0]):
        means = [float(row["mean"]) for row in rows_of(run("predict", "result", "t.csv", *choice))]
        assert means == approx(bc.fit(*bc.from_formula(formula, table), "evidence").predict(table).mean)
    run("report", "result", "--format", "markdown")
    assert "not ranked" in Path("result/report.md").read_text(encoding="utf-8")
