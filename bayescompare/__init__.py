"""Evidence approximation, NUTS and ADVI for Bayesian linear regression, held against the exact posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayescompare.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The names of `bayescompare.api`, imported on first use so that `--help` answers at once."""
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module 'bayescompare' has no attribute {name!r}")
    api = import_module("bayescompare.api")
    globals().update({public: getattr(api, public) for public in api.__all__}, __all__=api.__all__)
    if name not in globals():
        raise AttributeError(f"module 'bayescompare' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return __getattr__("__all__")
