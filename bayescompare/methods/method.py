"""A method as a value: its function, its options, what kind of answer it gives, and which problems it can take."""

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
from bayescompare.posterior.fit import Fit, LeaveOut
from bayescompare.posterior.records import Traits


class Outline(NamedTuple):
    """As much of a problem as decides which methods can take it. It is known before any row is decomposed."""

    noise: Noise
    groups: int = 1
    rows: int = 0
    width: int = 0

    @classmethod
    def of(cls, design: Design, rows: int) -> "Outline":
        return cls(design.noise, len(design.sizes), rows, design.width)


def needs_conjugate_noise(outline: Outline, options: Any) -> str | None:
    return None if outline.noise.conjugate else "needs Gaussian noise"


@dataclass(frozen=True)
class Method:
    name: str
    function: Callable[[Problem, np.random.Generator, Any], Fit]
    """Of the problem, a random stream and `options`."""
    traits: Traits = field(default_factory=Traits)
    options: Any = None
    """A dataclass of its own settings."""
    limits: Callable[[Outline, Any], str | None] | None = None
    """Given `options` too, why it cannot take a problem, as in "needs Gaussian noise"."""
    leave_out: LeaveOut | None = None
    compile: Callable[[Problem, Any], object] | None = None
    """Called before the clock starts."""

    def obstacle(self, outline: Outline) -> str | None:
        """Why it cannot take that problem, or None if it can."""
        return self.limits(outline, self.options) if self.limits else None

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
        fit = self.function(problem, np.random.default_rng(stream), self.options)
        seconds = time.perf_counter() - started
        return replace(fit, method=self.name, traits=self.traits, fitter=self, seed=int(seed), seconds=seconds)
