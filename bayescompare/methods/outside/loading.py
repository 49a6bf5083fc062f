"""Finding the function that `module:function` names. This runs the module's code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from bayescompare.basics.errors import InputError, unknown_name
from bayescompare.methods.outside.fitting import what_happened


def load_function(written: str, folder: Path) -> tuple[str, Any]:
    """The name after the colon, and what it stands for. A module in `folder` comes before an installed one."""
    module_name, _, name = (part.strip() for part in written.rpartition(":"))
    module_name, folder = module_name.removesuffix(".py"), folder.absolute()
    if not name.isidentifier() or not all(part.replace("-", "_").isidentifier() for part in module_name.split(".")):
        raise InputError(f"Write a method of your own as module:function, as in mine:gibbs, not {written!r}.")
    try:
        with _importing_from(folder, module_name.partition(".")[0]), redirect_stdout(sys.stderr):
            module = import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {module_name!r} in {folder}, and none is installed.") from None
        raise InputError(f"Importing {module_name!r} {what_happened(error)}") from error
    if not hasattr(module, name):
        functions = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise unknown_name(f"function in {module_name}:", name, functions)
    return name, getattr(module, name)


@contextmanager
def _importing_from(folder: Path, package: str) -> Iterator[None]:
    """The folder's modules are read anew and then forgotten, so that no later study gets a stale one."""
    invalidate_caches()
    if package == "bayescompare" or PathFinder.find_spec(package, [str(folder)]) is None:
        yield
        return
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == package}
    before, was_unwritten = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # it would hide an edit that keeps a file's size, within the same second
    try:
        yield
    finally:
        sys.dont_write_bytecode = was_unwritten
        sys.path.remove(str(folder))
        for name in [name for name in set(sys.modules) - before if _lies_in(folder, name)]:
            del sys.modules[name]
        sys.modules.update(hidden)


def _lies_in(folder: Path, module_name: str) -> bool:
    """Directly, so that an environment inside the folder does not count."""
    package = module_name.partition(".")[0]
    module = sys.modules[module_name]
    places = [getattr(module, "__file__", None), *vars(module).get("__path__", ())] if module else []
    own = (folder / package, folder / f"{package}.py")
    return package != "bayescompare" and any(
        Path(place).is_relative_to(root) for place in places if place for root in own
    )
