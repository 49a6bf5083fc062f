"""Each method's own options, and the defaults that the command line needs before it imports NumPy."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from bayescompare.basics.errors import InputError, require_between, require_choice, require_flag, require_integer

SCORED_ROWS = 10_000
SELECTION_VALIDATION = 0.25
PRECISIONS = (1e-100, 1e100)

type Held = float | Mapping[str, float] | None
"""One value for every group, or values by group."""


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class NutsOptions:
    draws: int = _option(1000, "draws in each chain")
    tune: int = _option(300, "tuning steps in each chain")
    chains: int = _option(4, "number of chains")
    target_accept: float = _option(0.9, "target acceptance rate")
    retries: int = _option(2, "longer, more careful runs to try before giving up")
    joint: bool = _option(False, "sample the weights too, instead of integrating them out")

    def __post_init__(self) -> None:
        require_integer("draws", self.draws, 10, 1_000_000)
        require_integer("tune", self.tune, 10, 1_000_000)
        require_integer("chains", self.chains, 2, 1000)
        require_between("target_accept", self.target_accept, 0, 1)
        require_integer("retries", self.retries, 0, 2)
        require_flag("joint", self.joint)


@dataclass(frozen=True)
class AdviOptions:
    advi_steps: int = _option(6000, "most gradient steps")
    advi_start: str = _option("auto", "'mode' never jumps to the closed-form optimum, 'auto' may")

    def __post_init__(self) -> None:
        require_integer("advi_steps", self.advi_steps, 1)
        require_choice("advi_start", self.advi_start, ("auto", "mode"))


@dataclass(frozen=True)
class MackayOptions:
    start_alpha: float = _option(1.0, "starting alpha")
    start_beta: float = _option(1.0, "starting beta")
    tolerance: float = _option(1e-9, "relative change at which to stop")
    max_iterations: int = _option(10_000, "most iterations")
    shortcut: bool = _option(False, "take every parameter as well determined (PRML 3.98-3.99)")

    def __post_init__(self) -> None:
        require_between("start_alpha", self.start_alpha, *PRECISIONS)
        require_between("start_beta", self.start_beta, *PRECISIONS)
        require_between("tolerance", self.tolerance, 0, 1)
        require_integer("max_iterations", self.max_iterations, 1)
        require_flag("shortcut", self.shortcut)


@dataclass(frozen=True)
class FixedOptions:
    alpha: Held = field(default=None, metadata={"help": "the weight precision to hold: X, or 'GROUP=X; GROUP=X'"})
    beta: float | None = _option(None, "the noise precision to hold")
    ratio: Held = field(default=None, metadata={"help": "alpha/beta to hold, a ridge penalty; written as --alpha is"})

    def __post_init__(self) -> None:
        for name in ("alpha", "beta", "ratio"):
            held = _read_held(name, getattr(self, name))
            object.__setattr__(self, name, held)
            if isinstance(held, Mapping) and name != "beta":
                for group, value in held.items():
                    require_between(f"{name} of {group}", value, *PRECISIONS)
            elif held is not None:
                require_between(name, held, *PRECISIONS)


def _read_held(name: str, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    try:
        if "=" not in given:
            return float(given)
        parts = [part.rpartition("=") for part in given.split(";") if part.strip()]
        return {group.strip(): float(value) for group, _, value in parts}
    except ValueError:
        raise InputError(f"Write {name} as a number, or as 'GROUP=X; GROUP=X', not {given!r}.") from None


OPTION_TYPES: dict[str, type] = {
    "nuts": NutsOptions,
    "advi": AdviOptions,
    "mackay": MackayOptions,
    "fixed": FixedOptions,
}
OPTIONS: dict[str, tuple[str, Field[Any]]] = {
    option.name: (method, option) for method, kind in OPTION_TYPES.items() for option in fields(kind)
}
"""Every option by name, with the method that reads it."""
DEFAULT_OPTIONS = {name: option.default for name, (_, option) in OPTIONS.items()}


def changed_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that differ from their defaults, checked."""
    by_method: dict[str, dict[str, Any]] = {}
    for name, value in given.items():
        require_choice("option", name, OPTIONS)
        by_method.setdefault(OPTIONS[name][0], {})[name] = value
    checked = [vars(OPTION_TYPES[method](**values)) for method, values in by_method.items()]
    return {name: value for values in checked for name, value in values.items() if value != DEFAULT_OPTIONS[name]}
