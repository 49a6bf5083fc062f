import pytest
from reference import CASES

import bayescompare as bc
from bayescompare.cli.main import main
from bayescompare.study.grid import plan_study

TEXT = """name = "größe"
replicates = 2
methods = ["evidence"]

[data]
source = "linear"
rows = [10, 30]
"""
LINEAR = {"source": "linear"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicate": 3}, "Unknown key 'replicate'. Did you mean 'replicates'"),
        ({"replicates": 0}, "replicates must be a whole number"),
        ({"replicates": True}, "replicates must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"name": 3}, "name must be text"),
        ({"kind": "trial"}, "Did you mean 'trials'"),
        ({"methods": ["exakt"]}, "Did you mean 'exact'"),
        ({"methods": []}, "at least one method"),
        ({"methods": [1]}, "list of names"),
        ({"methods": ["fixed"]}, "alpha"),
        ({"scores": ["tests"]}, "Did you mean 'test'"),
        ({"scores": ["kfold"], "folds": 0}, "needs folds"),
        ({"candidates": ["poly_1"]}, 'needs kind = "selection"'),
        ({"data": {}}, "needs a source"),
        ({"data": "linear"}, "must be a table"),
        ({"data": {"source": "linaer"}}, "Did you mean 'linear'"),
        ({"data": {"source": "table.csv"}}, "target ="),
        ({"data": {"source": "absent.csv", "target": "t"}}, "no such file"),
        ({"data": LINEAR | {"target": "t"}}, "is a simulator"),
        ({"data": LINEAR | {"row": 5}}, "Did you mean 'rows'"),
        ({"data": LINEAR | {"rows": [10, 2.5]}}, "rows must be a whole number"),
        ({"data": LINEAR | {"rows": []}}, "empty list"),
        ({"data": LINEAR | {"rows": [[1, 2]]}}, "must be a number, text"),
        ({"data": LINEAR | {"rows": [4, 4.0]}}, "more than once"),
        ({"data": LINEAR | {"rows": [4, "5"]}}, "different kinds"),
        ({"data": LINEAR | {"correlation": [0, 1.5]}}, "correlation must be"),
        ({"data": LINEAR | {"correlation": float("nan")}}, "must be a number"),
        ({"data": LINEAR | {"replicates": 5}}, r"Move it above \[data\]"),
        ({"data": LINEAR | {"rows": range(1, 1000), "features": range(1, 1000)}}, "the limit is"),
        ({"model": {"bases": "linear"}}, "Did you mean 'basis'"),
        ({"model": {"basis": ["linear", "poly"]}}, "Unknown basis"),
        ({"model": {"basis": "poly_999999"}}, "The limit on basis functions"),
        ({"model": {"prior": ["half-cauchy", "gamma:1"]}}, "gamma:SHAPE,RATE"),
        ({"model": {"noise": "student-t"}}, "needs Gaussian noise"),
        ({"model": {"noise": ["gaussian", "student-t"]}}, "needs Gaussian noise"),
        ({"options": {"draw": 100}}, "Did you mean 'draws'"),
        ({"options": {"draws": [100, 1]}}, "draws must be"),
    ],
)
def test_a_fault_is_named_before_any_work(study, run, tmp_path, change, message):
    with pytest.raises(bc.InputError, match=message):
        run(study | change)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"kind": "comparison", "data": LINEAR | {"rows": [5, 6]}}, "has no axes"),
        ({"kind": "comparison", "replicates": 2, "data": LINEAR}, "needs kind"),
        ({"kind": "selection", "data": LINEAR}, "needs its bases"),
        ({"kind": "selection", "candidates": ["rbf"], "data": LINEAR, "model": {"basis": "rbf"}}, "Remove basis"),
        ({"kind": "selection", "candidates": ["rbf"], "data": LINEAR, "methods": ["exact", "nuts"]}, "one method"),
    ],
)
def test_each_kind_has_its_own_keys(written, message):
    with pytest.raises(bc.InputError, match=message):
        plan_study(written)


def test_methods_that_need_gaussian_noise_are_skipped_aloud():
    plan = plan_study(
        {
            "methods": ["exact", "nuts"],
            "data": {"source": "sinusoid", "noise": [0.1, 0.3]},
            "model": {"noise": ["gaussian", "student-t"]},
        }
    )
    assert plan.axes == ("data_noise", "model_noise")
    assert [cell.labels for cell in plan.cells] == [("exact", "nuts"), ("nuts",)] * 2
    assert plan.notes == ("exact is skipped at some grid points: it needs Gaussian noise.",)


def test_files_as_windows_saves_them(tmp_path):
    def keys(content):
        (tmp_path / "study.toml").write_bytes(content)
        plan = plan_study(tmp_path / "study.toml")
        return plan.file.name, [cell.key for cell in plan.cells]

    assert keys(TEXT.encode()) == keys(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(bc.InputError, match=r"study\.toml: .*Save it as UTF-8"):
            keys(TEXT.encode(encoding))
    with pytest.raises(bc.InputError, match=r"not valid TOML.*line 6"):
        keys(TEXT.replace('"linear"', "linear").encode())


def test_a_dry_run_counts_what_is_left_and_saves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(TEXT, "utf-8")
    assert main(["run", "study.toml", "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert "4 trials" in printed and "Estimated time" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]
    assert main(["run", "study.toml", "--max-replicates", "1", "--no-report"]) == 0
    assert main(["run", "study.toml", "--dry-run"]) == 0
    assert "Still to do: 2." in capsys.readouterr().out
    assert main(["run", "absent.toml"]) == main(["run", "study.toml", "--workers", "0"]) == 2


def test_a_tables_reading_options_are_no_axes_and_their_effect_is_noted():
    table = str(CASES / "faults" / "sentinel.csv")
    data = {"source": table, "target": "y", "missing": [-999, "n.d."], "exclude": ["x"], "decimal": "."}
    study = plan_study({"data": data, "methods": ["evidence"]})
    (cell,) = study.cells
    assert (len(cell.sampling.source.table), cell.sampling.source.table.inputs.names) == (21, ("z",))
    assert "Dropped 3 rows with a missing value in z" in study.notes[0]
    with pytest.raises(bc.InputError, match="takes one value"):
        plan_study({"data": data | {"decimal": [".", ","]}})
