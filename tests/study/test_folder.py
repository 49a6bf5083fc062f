import shutil
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

import bayescompare as bc
from bayescompare.study import batch, folder, grid, identity, pools

FORMAT_1 = Path(__file__).parent / "format-1"


def test_more_replicates_values_and_methods_reuse_the_rest(study, run, same):
    first = run(study)
    larger = study | {"replicates": 4, "methods": ["mackay", *study["methods"]]}
    larger["data"] = study["data"] | {"rows": [5, 20, 8]}
    second = run(larger)
    assert (first.reused, second.reused, second.notes) == (0, 12, ())
    assert len(first.trials.merge(second.trials, on=["rows", "replicate", "method", "seconds"])) == 12
    same(second.trials, run(larger, "fresh").trials)


@pytest.mark.parametrize("change", [{"seed": 1}, {"model": {"prior": "gamma:1,1"}}, {"folds": 5}, {"scores": ["loo"]}])
def test_other_settings_are_neither_mixed_in_nor_lost(study, run, same, tmp_path, change):
    first, second = run(study), run(study | change)
    assert second.reused == 0 and "other settings" in repr(second)
    same(second.trials, run(study | change, "fresh").trials)
    same(first.trials, bc.load_study(tmp_path / "out/earlier/1").trials)
    assert run(study).reused == 12


def test_another_version_of_the_code_starts_afresh(study, run, monkeypatch):
    run(study)
    for module in (batch, folder, grid, pools):
        monkeypatch.setattr(module, "code_version", lambda: "newer")
    again = run(study)
    assert again.reused == 0 and "another version of the code" in again.notes[0]
    with pytest.raises(bc.InputError, match="A worker has another version"):
        batch.run_batch([], "older")


def test_the_version_follows_numerical_source_only(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "PACKAGE", tmp_path)

    def version_after_writing(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x = 1")
        return identity.code_version.__wrapped__()

    assert version_after_writing("a.py") == version_after_writing("report/b.py") != version_after_writing("model/b.py")


def test_a_failed_trial_is_a_row_and_is_tried_again(study, run, tmp_path, same):
    def simulator(seed, rows):
        if seed > 10 and rows == 8 and not (tmp_path / "mended").exists():
            raise RuntimeError("no data today")
        return bc.simulate_linear(seed, rows=rows)

    study["data"] = {"rows": [2, 8, 20]}
    first = run(study, simulator=simulator)
    errors = first.trials.groupby("rows").error.first()
    assert errors[2].startswith("Too few rows") and errors[8] == "RuntimeError: no data today" and pd.isna(errors[20])
    assert "12 failed" in repr(first) and first.trials.ratio_median.count() == 6
    (tmp_path / "mended").touch()
    second = run(study, simulator=simulator)
    assert (second.reused, second.manifest.failed) == (6, 6)
    same(second.trials, run(study, "fresh", simulator=simulator).trials)


@pytest.mark.parametrize("name", ["trials.parquet", "trials.sqlite", "report.html", "summary.json"])
def test_a_file_of_the_users_is_never_replaced(study, run, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(bc.InputError, match=name):
        run(study, ".")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_folder_belongs_to_one_study_and_one_run(study, run, tmp_path):
    def intrude(label, done, total):
        with pytest.raises(bc.InputError, match="Another run"):
            run(study)

    run(study, progress=intrude)
    for other in (study | {"name": "other"}, {"kind": "comparison", "data": {"source": "outliers"}}):
        with pytest.raises(bc.InputError, match="different result"):
            run(other)
    with pytest.raises(bc.InputError, match="load_study"):
        bc.load(tmp_path / "out")


def test_a_full_disk_keeps_what_was_saved(study, run, same, monkeypatch, tmp_path):
    study |= {"replicates": 40, "methods": ["evidence"]}
    connect = sqlite3.connect

    def cramped(path):
        connection = connect(path)
        connection.execute("PRAGMA max_page_count = 5")
        return connection

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk is full"):
        patch.setattr(sqlite3, "connect", cramped)
        run(study)
    with pytest.raises(bc.InputError, match="unfinished"):
        bc.load_study(tmp_path / "out")
    resumed = run(study)
    assert 0 < resumed.reused < 80
    same(resumed.trials, run(study, "fresh").trials)


def test_damaged_files_are_named(study, run, tmp_path):
    run(study)
    (tmp_path / "out/trials.parquet").write_text("junk")
    with pytest.raises(bc.InputError, match=r"trials\.parquet is damaged"):
        bc.load_study(tmp_path / "out")
    assert run(study).reused == 12
    (tmp_path / "out/trials.sqlite").write_text("junk" * 100)
    with pytest.raises(bc.InputError, match=r"trials\.sqlite is damaged"):
        run(study)


def test_a_folder_of_format_1_opens_and_can_be_run_in(study, run, tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "out")
    saved = bc.load_study(tmp_path / "out")
    assert saved.manifest.axes == ["rows"] and len(saved.trials) == 12
    again = run(study)  # the same seeds, in every release
    pd.testing.assert_frame_equal(*(table[["seed", "ratio_median"]] for table in (saved.trials, again.trials)))
    connection = sqlite3.connect(tmp_path / "out/trials.sqlite")
    connection.execute("PRAGMA user_version = 2")
    connection.close()
    with pytest.raises(bc.InputError, match="has format 2"):
        run(study)
