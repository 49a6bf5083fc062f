import json
import os
import shutil
import subprocess
import sys
import threading
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numba
import pytest
from filelock import FileLock
from numba.core.caching import IndexDataCacheFile, _CacheLocator
from pytest import approx

import bayescompare as bc
from bayescompare.methods.compiling import cache
from bayescompare.methods.compiling.cache import cached_callback, cached_function

FIT = """
import json, sys
import bayescompare as bc
data = bc.simulate_linear(rows=15, features=3).data
fits = [bc.fit(bc.Model(), data, method) for method in sys.argv[1:]]
print(json.dumps({"means": [fit.weights.mean.tolist() for fit in fits], "compiled": "pymc" in sys.modules}))
"""


@pytest.fixture(params=[cached_callback, cached_function])
def doubler(request, tmp_path, monkeypatch):
    """Compiles a small function as a new process would, checks it, and says whether it came from the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubler.py").write_text("def double(x):\n    return 2 * x\n")
    spec = spec_from_file_location("doubler", tmp_path / "doubler.py")
    monkeypatch.setitem(sys.modules, "doubler", module := module_from_spec(spec))
    spec.loader.exec_module(module)

    def was_cached():
        compiled = request.param(module.double, numba.double(numba.double))
        if request.param is cached_callback:
            assert compiled.ctypes(3.0) == 6
            return bool(compiled.cache_hits)
        assert compiled(3.0) == 6
        return bool(compiled.stats.cache_hits)

    return was_cached


def refuse(*_):
    raise OSError("No space left on device")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_entry_is_replaced(doubler, tmp_path, suffix, kept):
    assert not doubler()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(path, int(kept * path.stat().st_size))
    assert not doubler()
    assert doubler()


@pytest.mark.parametrize("step", [(IndexDataCacheFile, "_open_for_write"), (_CacheLocator, "ensure_cache_path")])
def test_a_damaged_cache_that_cannot_be_written_is_done_without(doubler, tmp_path, monkeypatch, step):
    doubler()
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    monkeypatch.setattr(*step, refuse)  # permissions do not stop root
    assert not doubler()


def test_an_entry_that_is_being_compiled_elsewhere_is_waited_for(doubler, tmp_path):
    doubler()
    (index,) = tmp_path.rglob("*.nbi")
    aside = index.rename(tmp_path / "aside")
    lock = FileLock(index.with_suffix(".lock"), thread_local=False)
    lock.acquire()

    def finish():
        aside.rename(index)
        lock.release()

    threading.Timer(0.3, finish).start()
    assert doubler()


def test_a_compile_that_never_ends_elsewhere_is_done_here(doubler, tmp_path, monkeypatch):
    doubler()
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    monkeypatch.setattr(cache, "LONGEST_WAIT_SECONDS", 0.01)
    with FileLock(index.with_suffix(".lock")):
        assert not doubler()


def test_the_real_models_survive_a_bad_cache_and_float32_and_follow_their_source(tmp_path):
    """One test, because each cold compile takes seconds."""
    package = tmp_path / "bayescompare"
    shutil.copytree(Path(bc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))

    def fit(methods, flags):
        settings = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "numba"), "PYTENSOR_FLAGS": flags}
        command = [sys.executable, "-c", FIT, *methods]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    data = bc.simulate_linear(rows=15, features=3).data
    nuts, advi = (bc.fit(bc.Model(), data, method).weights.mean.tolist() for method in ("nuts", "advi"))
    (tmp_path / "file").touch()
    unwritable = f"floatX=float32,base_compiledir={tmp_path / 'file' / 'pytensor'}"
    assert fit(["nuts", "advi"], unwritable) == {"means": [nuts, advi], "compiled": True}

    for path in (tmp_path / "numba").rglob("*.nbc"):
        os.truncate(path, 100)
    usual = f"base_compiledir={tmp_path / 'pytensor'}"
    assert fit(["nuts"], usual) == {"means": [nuts], "compiled": True}
    assert fit(["nuts"], usual) == {"means": [nuts], "compiled": False}
    assert not list((tmp_path / "pytensor").rglob("*.nb[ic]"))

    (source,) = (path for path in package.rglob("*.py") if "log_likelihood / 2)" in path.read_text("utf-8"))
    source.write_text(source.read_text("utf-8").replace("log_likelihood / 2)", "log_likelihood / 20)"), "utf-8")
    assert fit(["nuts"], usual)["means"][0] != approx(nuts, rel=1e-3)
