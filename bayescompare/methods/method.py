"""A method as a value: its function, its options, what kind of answer it gives, and which problems it can take."""

import re
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.errors import InputError
from bayescompare.model.design import Design
from bayescompare.model.noise import Noise
from bayescompare.model.sparse import Columns
from bayescompare.posterior.fit import Fit, LeaveOut
from bayescompare.posterior.records import Traits

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,39}")
"""It names a file too."""

MULTIPLICATIONS_A_MINUTE = 2e11
COLUMNS_A_DENSITY = 10
"""A row's Student-t density costs as much as this many more columns."""
WIDE_SHARE, PASSES_WHEN_WIDE = 0.8, 15
"""With about as many weights as rows, chains take this many times the steps, retries included."""
POINTS_A_FACTOR = 10_000
"""Shares out the cost of the factors for many levels, so that the `evaluations` of a fit add up to its time."""


class Outline(NamedTuple):
    """As much of a problem as decides which methods can take it. It is known before any row is decomposed."""

    noise: Noise
    groups: int = 1
    rows: int = 0
    width: int = 0
    work: int = 0
    """The multiplications that the evidence takes at one set of precisions. The largest group costs next to none."""
    sampler_work: int = 0
    """Likewise in the PyMC model, which keeps a second block of many levels dense."""
    kept_bytes: int = 0
    """Of the factors that a posterior over many crossed levels keeps."""

    @classmethod
    def of(cls, design: Design, rows: int) -> "Outline":
        rank = min(rows, design.width)
        factored = sum(min(size, rank) for size in sorted(design.sizes)[:-1])
        work = sampler_work = rank * factored * min(factored, rank)
        kept_bytes = 0
        if columns := Columns.of(design):
            narrow, crossed = design.flat_width + columns.narrow_width, columns.factored_width
            work = 4 * narrow**3 + columns.nodes * crossed**3 // POINTS_A_FACTOR
            sampler_work = design.width * (narrow + sum(columns.block_sizes[1:])) ** 2
            kept_bytes = 8 * columns.nodes * crossed**2
        return cls(design.noise, len(design.sizes), rows, design.width, work, sampler_work, kept_bytes)


def work_limit(outline: Outline, most: float) -> str | None:
    if outline.work <= most:
        return None
    return (
        f"would take hours: with the weights outside the largest group, each of its steps costs {outline.work:.1e} "
        f"multiplications, and its limit is {most:.0e}"
    )


def needs_conjugate_noise(outline: Outline, options: Any) -> str | None:
    return None if outline.noise.conjugate else "needs Gaussian noise"


@dataclass(frozen=True, repr=False)
class Method:
    """A way to fit the model. Make one of your own function, and pass it wherever a method's name goes.

    Args:
        name: Letters, digits, _ and -. It labels the results.
        function: Called as `function(problem, rng)`, with a `ProblemView` and a NumPy generator. It returns a DataTree,
            or a dictionary with "alpha" and "beta" as numbers, draws, or chains × draws. With "w" (and "b") it gives
            the weights too, which are otherwise integrated exactly. docs/own-method.md has every key.
        traits: Optionally `Traits("my Gibbs sampler")`, which describes it in a report.

    The other fields serve the built-in methods.

    Example:
        >>> guess = Method("guess", lambda problem, rng: {"alpha": 1.0, "beta": 1 / problem.t.var()})
        >>> print(compare(Model(), outliers(), ["evidence", guess]))
    """

    name: str
    function: Callable[..., Any]
    traits: Traits = field(default_factory=Traits)
    options: Any = None
    """A dataclass of its own settings."""
    limits: Callable[[Outline, Any], str | None] | None = None
    """Given `options` too, why it cannot take a problem, as in "needs Gaussian noise"."""
    leave_out: LeaveOut | None = None
    compile: Callable[[Problem, Any], object] | None = None
    """Called before the clock starts."""
    evaluations: tuple[int, int] = (0, 0)
    """Roughly how often a fit pays `Outline.work`, with up to two groups and with more."""
    row_passes: int = 0
    """Roughly how often a fit visits every row under Student-t noise."""
    is_native: bool = False
    """Whether `function` takes the `Problem` itself, a random stream and `options`, and returns a `Fit`.

    The stream of a point estimate is None.
    """
    refits: bool = True
    """False for draws that were made elsewhere."""
    version: str = ""
    """A digest of the code or the draws of a method from outside, taken when a job is planned."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not NAME.fullmatch(self.name):
            raise InputError(
                f"A method's name is up to 40 letters, digits, _ and -, as in Method('mine', mine), not {self.name!r}."
            )
        if not callable(self.function):
            raise InputError(f"The method {self.name!r} needs a function, not a {type(self.function).__name__}.")
        if not isinstance(self.traits, Traits):
            raise InputError(f"traits must be like Traits('my sampler'), not {self.traits!r}.")

    @classmethod
    def native(cls, name: str, function: Callable[[Problem, Any, Any], Fit], *fields: Any, **named: Any) -> "Method":
        """One that works on the solvers directly, as most built-in methods do."""
        return replace(cls(name, function, *fields, **named), is_native=True)

    @classmethod
    def from_draws(cls, name: str, draws: Any, *, independent: bool | None = None) -> "Method":
        """Draws that were made elsewhere, for the same model and data. They get every score that needs no refit.

        Args:
            name: As for `Method`.
            draws: A DataTree, a netCDF file's path, a `Fit`, or a dictionary like the one that a function returns.
            independent: Whether they are no Markov chains. By default their shape and statistics decide.

        Example:
            >>> compare(model, data, ["evidence", Method.from_draws("stan", "stan.nc")])
        """
        from bayescompare.methods.outside.answer import GivenDraws, read_draws

        return cls(name, GivenDraws(read_draws(draws, independent)), Traits("draws made elsewhere"), refits=False)

    def __repr__(self) -> str:
        return f"Method({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's function travels whole, so that a worker needs none of their files."""
        if self.is_native:
            return Method, tuple(vars(self).values())
        from bayescompare.methods.outside.source import pack

        return _unpack, (pack(self.function), vars(self) | {"function": None})

    def obstacle(self, outline: Outline) -> str | None:
        """Why it cannot take that problem, or None if it can."""
        return self.limits(outline, self.options) if self.limits else None

    def minutes(self, outline: Outline) -> float:
        """Of one fit, to within a factor of about three, where that is long enough to matter."""
        if not outline.noise.conjugate:
            is_hard = self.traits.markov_chains and outline.width > WIDE_SHARE * outline.rows
            passes = self.row_passes * (PASSES_WHEN_WIDE if is_hard else 1)
            return passes * outline.rows * (outline.width + COLUMNS_A_DENSITY) / MULTIPLICATIONS_A_MINUTE
        work = outline.sampler_work if self.traits.markov_chains else outline.work
        return self.evaluations[outline.groups > 2] * work / MULTIPLICATIONS_A_MINUTE

    def reads(self, option: str) -> bool:
        return self.options is not None and option in vars(self.options)

    def configured(self, options: Mapping[str, Any]) -> "Method":
        """With those of the options that it reads."""
        own = {name: value for name, value in options.items() if self.reads(name)}
        return replace(self, options=replace(self.options, **own)) if own else self

    def run(self, problem: Problem, seed: int = 0, part: int = 0) -> Fit:
        """Each method, and each `part` of a job such as a fold, has its own random stream."""
        if obstacle := self.obstacle(Outline.of(problem.design, len(problem.data))):
            raise InputError(f"The method {self.name!r} {obstacle}.")
        if self.traits.infers:
            problem.require_inferable()
        if self.compile:
            self.compile(problem, self.options)
        stream, started = (int(seed) << 64) + (part << 32) + zlib.crc32(self.name.encode()), time.perf_counter()
        fit = self._fit(problem, stream)
        seconds = time.perf_counter() - started
        traits, fitter = self.traits if self.is_native else fit.traits, self if self.refits else None
        return replace(fit, method=self.name, traits=traits, fitter=fitter, seed=int(seed), seconds=seconds)

    def _fit(self, problem: Problem, stream: int) -> Fit:
        if self.is_native:
            # Seeding a generator takes a tenth of a small fit, and a point estimate draws nothing.
            rng = None if self.traits.point_estimate else np.random.default_rng(stream)
            fit: Fit = self.function(problem, rng, self.options)
            return fit
        from bayescompare.methods.outside.fitting import fit_outside

        return fit_outside(self.name, self.function, self.traits, problem, np.random.default_rng(stream))

    def require_refits(self, job: str) -> None:
        if not self.refits:
            raise InputError(f"{job} fits many times, but {self.name!r} holds the draws of one fit. Give a function.")


def _unpack(function: bytes, fields: dict[str, Any]) -> Method:
    from bayescompare.methods.outside.source import unpack

    return Method(**fields | {"function": unpack(function)})
