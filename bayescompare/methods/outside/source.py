"""A user's function as content: a digest that changes when it does, and bytes that a worker can run.

Both follow what the function uses: its helpers, constants, closure, defaults and attributes, and the user's modules
that it names. So another function in the same file can change freely, and so can comments. Files that it reads are not
followed.
"""

import copyreg
import dis
import hashlib
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from bayescompare.basics.errors import InputError, describe

STANDARD_LIBRARY = sysconfig.get_path("stdlib")
CACHED_FUNCTION = type(lru_cache(print))


def source_digest(function: object) -> str:
    return _Walk(function).digest


def pack(function: object) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            """A function under `functools.cache` would go by its name alone."""
            if isinstance(value, CACHED_FUNCTION) and not _is_library(value.__module__):
                return _cached, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)

    content = io.BytesIO()
    with ExitStack() as stack:
        for name in _Walk(function).modules - cloudpickle.list_registry_pickle_by_value():
            if name in sys.modules and not _is_library(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            Pickler(content).dump(function)
        except (TypeError, pickle.PicklingError) as error:
            return pickle.dumps(partial(_fail, f"It cannot be sent to another process: {error}"))
    return content.getvalue()


def unpack(packed: bytes) -> Any:
    """A function that cannot be rebuilt here fails when it is called, so the other methods go on."""
    try:
        return pickle.loads(packed)
    except Exception as error:
        return partial(_fail, f"It cannot be rebuilt in this process. {describe(error)}")


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _fail(message: str, *arguments: object) -> NoReturn:
    raise InputError(message)


def _is_library(module_name: str) -> bool:
    package = module_name.partition(".")[0]
    if package == "bayescompare" or package in sys.builtin_module_names:
        return True
    module = sys.modules.get(module_name) or sys.modules.get(package)
    return package != "__main__" and _is_installed(getattr(module, "__file__", None) or "")


def _is_installed(file: str) -> bool:
    return file.startswith(STANDARD_LIBRARY) or not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


class _Walk:
    """Through all that a value refers to, without recursion, in an order that is the same in every process."""

    def __init__(self, root: object) -> None:
        self.root, self.modules = root, set[str]()
        hasher, pending = hashlib.sha256(), [root]
        seen: dict[int, tuple[int, object]] = {}  # holding the values keeps their ids from being used again
        while pending:
            value = pending.pop()
            if value is None or type(value) in (bool, int, float, complex, str):
                hasher.update(f"{value!r},".encode(errors="backslashreplace"))
            elif isinstance(value, bytes):
                hasher.update(hashlib.sha256(value).digest())
            elif id(value) in seen:
                hasher.update(f"@{seen[id(value)][0]},".encode())
            else:
                if not isinstance(value, tuple | frozenset):  # whether equal ones are shared is an accident
                    seen[id(value)] = len(seen), value
                parts = self._parts(value)
                pending += [*parts, f"{type(value).__name__} of {len(parts)}"]
        self.digest = hasher.hexdigest()[:16]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (tuple, list):
            return list(value)
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, value.tobytes()]
        if isinstance(value, CodeType):
            signature = value.co_varnames, value.co_argcount, value.co_flags
            return [value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, signature]
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value)
        if isinstance(value, property):
            return [value.fget]
        # Compiled and cached functions keep the original here.
        wrapped = [getattr(value, name) for name in ("__wrapped__", "func") if name in dir(value)]
        if "__wrapped__" in dir(value):
            return wrapped
        with suppress(Exception):  # what cannot be pickled, such as a lock, is known by its type alone
            reduce = copyreg.dispatch_table.get(type(value))
            reduced = reduce(value) if reduce else value.__reduce_ex__(4)
            if isinstance(reduced, str):
                return [reduced]
            return [list(part) if isinstance(part, Iterator) else part for part in reduced]
        return [type(value), *wrapped]

    def _definition(self, value: Any) -> list[Any]:
        is_module = isinstance(value, ModuleType)
        module = (value.__name__ if is_module else value.__module__) or ""
        if _is_library(module) and value is not self.root:
            version = getattr(sys.modules.get(module.partition(".")[0]), "__version__", "")
            # A library's decorator holds the user's function in its closure.
            held = _closure(value) if isinstance(value, FunctionType) else []
            return [module, getattr(value, "__qualname__", ""), str(version), *held]
        self.modules.add(module)
        if is_module:
            return [_members(vars(value))]
        if isinstance(value, type):
            methods = {name: member for name, member in vars(value).items() if isinstance(member, FunctionType)}
            return [value.__bases__, _members(vars(value)) | methods]
        used = [value.__code__, value.__defaults__, value.__kwdefaults__, _closure(value), _members(vars(value))]
        for step in _instructions(value.__code__):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                used.append(value.__globals__.get(step.argval))
            elif step.opname == "IMPORT_NAME":
                used.append(_own_source(step.argval))
        return used


def _members(namespace: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith("__")}


def _closure(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            values.append(cell.cell_contents)
    return values


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _own_source(module_name: str) -> list[bytes]:
    """The files of a module or package of the user's that a function imports only when it runs."""
    package = module_name.partition(".")[0]
    with suppress(ImportError, ValueError, OSError):
        spec = find_spec(package)
        if spec and spec.origin and package != "bayescompare" and not _is_installed(spec.origin):
            origin = Path(spec.origin)
            files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
            return [file.read_bytes() for file in files]
    return []
