"""Machine code kept on disk between runs. A cache that is damaged or cannot be written costs time, never the fit."""

import atexit
import gc
import hashlib
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature

LIBRARIES = ("pymc", "pytensor", "numpy", "scipy")
"""Those that shape the compiled code. Numba checks its own version."""
LONGEST_WAIT_SECONDS = 60


def source_digest(sources: Iterable[Path]) -> str:
    """For a function's name: Numba notices an edit to the function's own file, but not to what it calls."""
    digest = hashlib.sha256(" ".join(map(version, LIBRARIES)).encode())
    for path in sources:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def cached_callback(function: Any, signature: Any) -> Any:
    """As `numba.cfunc(signature, cache=True)`."""
    callback: Any = CFunc(function, normalize_signature(signature), locals={}, options={})
    callback._cache = _open_cache(function)
    with _taking_turns(callback._cache), _compiling():
        callback.compile()
    return callback


def cached_function(function: Any, signature: Any) -> Any:
    """As `numba.njit(signature, cache=True, nogil=True)`."""
    dispatcher: Any = numba.njit(nogil=True)(function)
    dispatcher._cache = _open_cache(function)
    with _taking_turns(dispatcher._cache), _compiling():
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


@contextmanager
def _taking_turns(cache: Any) -> Iterator[None]:
    """If another process is already compiling this function, wait for its entry instead of starting again."""
    with ExitStack() as held:
        if isinstance(cache, FunctionCache) and not (index := Path(cache._cache_file._index_path)).exists():
            from filelock import FileLock

            with suppress(OSError, NotImplementedError):  # it waited too long, or this disk has no locks
                held.enter_context(FileLock(index.with_suffix(".lock"), timeout=LONGEST_WAIT_SECONDS))
        yield


@contextmanager
def _compiling() -> Iterator[None]:
    """Without Numba's advice on speed, which no user can act on, and without the garbage collector."""
    was_collecting = gc.isenabled()
    gc.disable()  # searching the compiler's millions of objects would be a sixth of its time
    try:
        with warnings.catch_warnings(action="ignore", category=numba.NumbaPerformanceWarning):
            yield
    finally:
        if was_collecting:
            gc.enable()


class _ForgivingCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # saving reads the index too
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(sig, data)


def _open_cache(function: Any) -> Any:
    try:
        return _ForgivingCache(function)
    except RuntimeError:  # none of Numba's folders can be written to
        return NullCache()


def import_pytensor() -> None:
    """PyTensor refuses to load without a folder that it can write to, though nothing of ours is kept there."""
    if "pytensor" in sys.modules:
        return
    try:
        import_module("pytensor.link.numba.cache")
    except (OSError, ValueError):
        for name in [name for name in sys.modules if name.partition(".")[0] == "pytensor"]:
            del sys.modules[name]
        _import_pytensor_with_temporary_folder()


def _import_pytensor_with_temporary_folder() -> None:
    folder = Path(tempfile.mkdtemp(prefix="bayescompare-")).as_posix()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    users_flags = os.environ.get("PYTENSOR_FLAGS", "")
    os.environ["PYTENSOR_FLAGS"] = f'{users_flags},base_compiledir="{folder}",compiledir="{folder}"'
    try:
        import_module("pytensor.link.numba.cache")
    finally:
        os.environ["PYTENSOR_FLAGS"] = users_flags
