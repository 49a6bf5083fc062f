"""Settings and defaults that the command line needs before it imports NumPy."""

from dataclasses import dataclass, field, fields
from typing import Any

from bayescompare.errors import require_between, require_choice, require_flag, require_integer

SCORED_ROWS = 10_000
SELECTION_VALIDATION = 0.25


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Options:
    """Sampler and optimiser settings. Each method reads the ones that concern it."""

    draws: int = _option(1000, "nuts: draws in each chain")
    tune: int = _option(300, "nuts: tuning steps in each chain")
    chains: int = _option(4, "nuts: number of chains")
    target_accept: float = _option(0.9, "nuts: target acceptance rate")
    retries: int = _option(2, "nuts: longer, more careful runs to try before giving up")
    joint: bool = _option(False, "nuts: sample the weights too, instead of integrating them out")
    advi_steps: int = _option(6000, "advi: most gradient steps")
    advi_start: str = _option("auto", "advi: 'mode' never jumps to the closed-form optimum, 'auto' may")
    start_alpha: float = _option(1.0, "mackay: starting alpha")
    start_beta: float = _option(1.0, "mackay: starting beta")
    tolerance: float = _option(1e-9, "mackay: relative change at which to stop")
    max_iterations: int = _option(10_000, "mackay: most iterations")
    shortcut: bool = _option(False, "mackay: take every parameter as well determined (PRML 3.98-3.99)")
    alpha: float | None = _option(None, "fixed: the weight precision")
    beta: float | None = _option(None, "fixed: the noise precision")

    def __post_init__(self) -> None:
        require_integer("draws", self.draws, 10, 1_000_000)
        require_integer("tune", self.tune, 10, 1_000_000)
        require_integer("chains", self.chains, 2, 1000)
        require_between("target_accept", self.target_accept, 0, 1)
        require_integer("retries", self.retries, 0, 2)
        require_integer("advi_steps", self.advi_steps, 1)
        require_choice("advi_start", self.advi_start, ("auto", "mode"))
        require_between("tolerance", self.tolerance, 0, 1)
        require_integer("max_iterations", self.max_iterations, 1)
        for name in ("joint", "shortcut"):
            require_flag(name, getattr(self, name))
        for name in ("start_alpha", "start_beta", "alpha", "beta"):
            if getattr(self, name) is not None or name.startswith("start"):
                require_between(name, getattr(self, name), 1e-100, 1e100)


DEFAULT_OPTIONS = Options()


def read_options(settings: dict[str, Any]) -> Options:
    for name in settings:
        require_choice("option", name, [option.name for option in fields(Options)])
    return Options(**settings) if settings else DEFAULT_OPTIONS
