import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

import bayescompare as bc
from bayescompare.results.staging import staged, write_files

COMPARE = [sys.executable, "-m", "bayescompare", "compare", "--methods", "evidence,exact", "--folds", "0"]
STAGE_AND_WAIT = """
import pathlib, sys
from bayescompare.results.staging import staged
with staged(pathlib.Path(sys.argv[1])) as staging:
    (staging / "exact.nc").write_text("half")
    print("writing", flush=True)
    input()
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs ulimit or umask")


@pytest.fixture(scope="module")
def result():
    return bc.compare(bc.Model(), bc.outliers(), "evidence", folds=0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@posix_only
def test_a_full_disk_in_the_netcdf_write_is_a_message_and_keeps_the_earlier_result(tmp_path):
    import resource

    command = [*COMPARE, "--no-report", "--out", str(tmp_path)]
    subprocess.run(command, check=True, capture_output=True)
    before = contents(tmp_path)
    limit = len(before["exact.nc"]) - 1000
    assert limit > max(len(before["result.json"]), len(before["arrays.h5"]), len(before["data.parquet"]))

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_disk)
    assert done.returncode == 1
    assert done.stderr.startswith(f"bayescompare: Cannot save in {tmp_path}: File too large.")
    assert done.stderr.count("\n") == 1
    assert contents(tmp_path) == before


def test_a_failed_write_replaces_nothing_and_keeps_its_errno(tmp_path):
    write_files({tmp_path / "a": b"old"})
    with pytest.raises(OSError, match="Cannot save in") as raised, staged(tmp_path) as staging:
        (staging / "a").write_bytes(b"new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert raised.value.errno == errno.ENOSPC
    assert contents(tmp_path) == {"a": b"old"}


def test_a_killed_runs_folder_is_cleared_and_a_live_ones_is_not(tmp_path, result):
    command = [sys.executable, "-c", STAGE_AND_WAIT, str(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        assert other.stdout.readline() == "writing\n"
        bc.save(result, tmp_path)
        assert [path.read_text() for path in tmp_path.glob(".partial-*/*/exact.nc")] == ["half"]
        other.kill()
        other.wait()
    bc.save(result, tmp_path)
    assert not list(tmp_path.glob(".partial-*"))


def test_a_folder_without_a_lock_is_cleared_only_if_it_is_old_and_all_ours(tmp_path, result):
    old, recent = tmp_path / ".partial-k3x_9abc/result.npz", tmp_path / ".partial-p0q1r2s3/result.npz"
    users = tmp_path / ".partial-download/notes.txt", tmp_path / ".partial-copy/files/result.npz"
    for path in (old, recent, *users):
        path.parent.mkdir(parents=True)
        path.touch()
        if path != recent:
            os.utime(path, (0, 0))
    bc.save(result, tmp_path)
    assert not old.parent.exists()
    assert all(path.exists() for path in (recent, *users))


def test_a_file_system_without_locks_still_saves_and_clears_nothing(tmp_path, monkeypatch):
    def unsupported(*_, **__):
        raise NotImplementedError

    monkeypatch.setattr(FileLock, "acquire", unsupported)
    with staged(tmp_path) as staging:
        (staging / "a").write_bytes(b"a")
        write_files({tmp_path / "b": b"b"})
    assert contents(tmp_path) == {"a": b"a", "b": b"b"}


@posix_only
def test_files_are_made_in_a_folder_with_the_usual_permissions(tmp_path, result, monkeypatch):
    """On Windows a file takes its permissions from the folder that it is made in, and keeps them when it moves."""
    modes, move = set(), Path.replace

    def record(path, target):
        modes.update(stat.S_IMODE(place.stat().st_mode) for place in (path, path.parent, path.parent.parent))
        return move(path, target)

    monkeypatch.setattr(Path, "replace", record)
    users_mask = os.umask(0o002)
    try:
        bc.save(result, tmp_path / "out")
    finally:
        os.umask(users_mask)
    assert modes == {0o664, 0o775}
