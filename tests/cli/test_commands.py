import csv
import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx
from reference import CASES

import bayescompare as bc
from bayescompare.jobs.comparison.tables import methods_table

QUICK = ["--methods", "evidence,exact", "--no-report"]
FAULTS = CASES / "faults"
LINE = [str(CASES / "line.csv"), "--target", "t"]


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_the_example_in_a_new_process_is_quiet_and_repeatable(tmp_path):
    command = [sys.executable, "-m", "bayescompare", "compare", "--json", "--no-report"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert re.fullmatch(r"(bayescompare: \[\d+:\d\d\] .* done\n)*", done.stderr)  # progress, if it had to compile
    summary = strict_json(done.stdout)
    assert (summary["format"], summary["data"]["rows"], summary["data"]["features"]) == (2, 105, ["x"])
    methods = summary["methods"]
    assert methods["evidence"]["ratio"] == approx(dict.fromkeys(("q05", "median", "q95"), 4.149), abs=5e-4)
    assert methods["exact"]["ratio"] == approx({"q05": 0.3167, "median": 2.648, "q95": 12.26}, rel=1e-3)
    assert [method["converged"] for method in methods.values()] == [True] * 4
    assert methods["nuts"]["misses_exact"] is False
    assert "elpd_loo" not in methods["advi"]
    again = bc.compare(bc.Model(intercept="penalized"), bc.outliers(), ["advi", "nuts"]).to_dict()["methods"]
    for name, method in again.items():
        assert (method["ratio"], method["elpd_kfold"]) == (methods[name]["ratio"], methods[name]["elpd_kfold"])


def test_the_table(run):
    out = run("compare", *QUICK).out
    for text in ("4.149", "2.648", "0.317 to 12.26", "-840.2", "-835.6", "lines 101, 102", "Saved in"):
        assert text in out


def test_infinity_is_a_string(run):
    summary = strict_json(run("compare", str(CASES / "dyestuff2.csv"), "--target", "t", "--json", *QUICK).out)
    assert summary["methods"]["evidence"]["ratio"]["median"] == "inf"


def test_what_was_dropped_is_shown_and_text_stays_text(run, tmp_path):
    rows = [f"{index},{index % 5},7,{'' if index == 4 else index**1.5}" for index in range(12)]
    (tmp_path / "a.csv").write_text("\n".join(["id,[red]$x_1$ 重\x1b[2J,c,t", *rows]), encoding="utf-8")
    out = run("compare", "a.csv", "--target", "T", *QUICK).out
    for text in (
        r"[red]$x_1$ 重\x1b[2J",
        "id (identifier",
        "c (constant)",
        "Dropped 1 row with a missing value in t: line 6",
    ):
        assert text in out
    assert strict_json(run("compare", "a.csv", "--target", "t", "--json", *QUICK).out)["data"]["dropped_rows"] == [6]


def test_select(run):
    arguments = (
        "select",
        str(CASES / "bishop.csv"),
        "--target",
        "t",
        "--degrees",
        "0-4",
        "--basis",
        "rbf",
        "--no-report",
    )
    summary = strict_json(run(*arguments, "--json").out)
    assert [found["basis"] for found in summary["candidates"]] == [*(f"poly_{k}" for k in range(5)), "rbf"]
    assert summary["best"]["aic"] == "poly_3"
    assert "-2.4 *" in run(*arguments).out
    assert len(run("predict", summary["folder"], str(CASES / "bishop.csv")).out.splitlines()) == 11


def test_predict_matches_by_name_and_keeps_rows_in_place(run, tmp_path):
    run("compare", str(CASES / "dyestuff.csv"), "--target", "t", "--out", "saved", *QUICK)
    (tmp_path / "new.csv").write_text("other,batch\n1,NA\n2,A\n3,\n4,Z\n")
    out, err = run("predict", "saved", "new.csv", "--method", "evidence")
    empty, seen, also_empty, unseen = csv.DictReader(io.StringIO(out))
    assert empty == also_empty == dict.fromkeys(["mean", "sd", "q05", "median", "q95", "warning"], "")
    assert float(seen["mean"]) == bc.load(tmp_path / "saved").fits["evidence"].predict({"Batch": ["A"]}).mean[0]
    assert float(unseen["sd"]) ** 2 == approx(2451.25 + 1764.05 + 2451.25 / 30 + 1764.05 / 6, abs=0.02)
    assert "lines 2 and 4" in err
    assert "never saw" in err
    assert (seen["warning"], unseen["warning"]) == ("", "unseen level: Batch")


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "one column"])
def test_predict_gives_a_row_for_a_blank_one(run, tmp_path, form):
    features = "a" if form == "one column" else "a,b"
    run("compare", str(FAULTS / "blank_row_train.csv"), "--target", "y", "--features", features, "--out", "s", *QUICK)
    path = tmp_path / f"new.{form}"
    new = pd.read_csv(FAULTS / "blank_row_new.csv")
    if form == "xlsx":
        new.to_excel(path, engine="xlsxwriter", index=False)
    elif form == "parquet":
        new.to_parquet(path)
    else:
        path.write_text("a\n1\n\n3\n9\n\n" if form == "one column" else (FAULTS / "blank_row_new.csv").read_text())
    out, err = run("predict", "s", str(path))
    assert [bool(row["mean"]) for row in csv.DictReader(io.StringIO(out))] == [True, False, True, True]
    assert "A missing value in a" in err


@pytest.mark.parametrize("basis", ["linear", "spline_6", "poly_2"])
def test_predict_flags_rows_outside_the_training_range(run, tmp_path, basis):
    run("compare", str(FAULTS / "spline_train.csv"), "--target", "y", "--basis", basis, "--out", "saved", *QUICK)
    seen = pd.read_csv(FAULTS / "spline_train.csv").x
    (tmp_path / "new.csv").write_text(f"x\n{seen.min()}\n30\n{seen.max()}\n-1\n")
    out, err = run("predict", "saved", "new.csv")
    assert [row["warning"] for row in csv.DictReader(io.StringIO(out))] == ["", "outside range: x"] * 2
    assert "outside the training range of x (" in err
    assert "lines 3 and 5" in err


def test_reading_options_hold_for_the_test_table_and_for_predict(run, tmp_path):
    table = str(FAULTS / "sentinel.csv")
    arguments = ("compare", table, "--target", "y", "--missing=-999", "--test", table, "--out", "saved", "--json")
    data = strict_json(run(*arguments, *QUICK).out)["data"]
    assert (data["rows"], data["test"]["rows"], data["dropped_for"]) == (21, 21, {"z": 3})
    assert run("predict", "saved", table).out.count(",,,,,") == 3
    assert run("predict", "saved", table, "--missing", "x:6").out.count(",,,,,") == 4


@pytest.mark.parametrize(
    ("name", "options", "features"),
    [
        ("comma_in_name.csv", ["--features", "flow, inlet,z"], ["flow, inlet", "z"]),
        ("comma_in_name.csv", ["--features", '"flow, inlet"'], ["flow, inlet"]),
        ("integer_groups.csv", ["--levels", "subject", "--exclude", "z"], ["x", "subject"]),
        ("no_header.csv", ["--no-header", "--target", "3"], ["1", "2"]),
        ("thousands.csv", ["--decimal", "."], ["a", "b"]),
        ("id_column.csv", ["--as-is", "passengerid"], ["PassengerId", "a", "b"]),
    ],
)
def test_reading_options(run, name, options, features):
    out = run("compare", str(FAULTS / name), "--target", "y", *options, "--json", *QUICK).out
    assert strict_json(out)["data"]["features"] == features


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", LINE[0]], "--target"),
        (["compare", "--target", "t"], "need a table"),
        (["compare", "missing.csv", "--target", "t"], "missing.csv"),
        (["compare", "two.csv", "--target", "t"], "Too few rows"),
        (["compare", "flat.csv", "--target", "t"], "is constant"),
        (["compare", *LINE, "--basis", "poly_100000000"], "limit"),
        (["compare", *LINE, "--basis", "poly_0"], "no weights"),
        (["compare", "--methods", "evidense"], "Did you mean 'evidence'"),
        (["compare", "--methods", "exact", "--noise", "student-t"], "needs Gaussian noise"),
        (["compare", "--folds", "1"], "One fold"),
        (["compare", "--folds", "ten"], "--folds"),
        (["compare", "--validation", "1.5"], "validation"),
        (["compare", "--seed", "-1"], "seed"),
        (["compare", "--out", "two.csv"], "not a folder"),
        (["select", *LINE], "Name the candidates"),
        (["select", *LINE, "--degrees", "5-2"], "rising range"),
        (["predict", ".", "two.csv"], "no complete result"),
        ([], "COMMAND"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, tmp_path, arguments, message):
    (tmp_path / "two.csv").write_text("x,t\n1,2\n3,5\n")
    (tmp_path / "flat.csv").write_text("x,t\n1,2\n3,2\n4,2\n5,2\n")
    out, err = run(*arguments, status=2)
    assert out == ""
    assert message in err
    assert err.count("\n") == 1
    assert not (tmp_path / "bayescompare-results").exists()


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Measuring distances" in run("compare", *QUICK).err


def test_a_narrow_interval_keeps_the_digits_that_tell_its_ends_apart():
    comparison = bc.compare(bc.Model(), bc.simulate_linear(rows=200_000, features=1).data, "advi", folds=0)
    low, high = methods_table(comparison).rows[5][1].split(" to ")
    assert (float(low), float(high)) == approx(comparison.fits["advi"].beta[::2], rel=1e-3)
