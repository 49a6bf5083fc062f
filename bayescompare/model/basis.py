"""Basis functions: the terms of a specification such as "poly_2,rbf", and their columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, unknown_name

type Extent = tuple[Array, Array]
"""Each feature's smallest and largest training value."""


def _powers(x: Array, degree: int, extent: Extent) -> Array:
    return np.cumprod(np.broadcast_to(x[:, :, None], (*x.shape, degree)), axis=2)


def _products(x: Array, size: int, extent: Extent) -> Array:
    return np.concatenate([x[:, first, None] * x[:, first + 1 :] for first in range(x.shape[1])], axis=1)


def _position(x: Array, extent: Extent) -> Array:
    low, high = extent
    return (x - low) / np.where(high > low, high - low, 1.0)


def _bumps(x: Array, count: int, extent: Extent) -> Array:
    """Evenly spaced Gaussians whose sd is their spacing."""
    centres, width = (np.linspace(0, 1, count), 1 / (count - 1)) if count > 1 else (np.array([0.5]), 0.5)
    return np.exp(-0.5 * ((_position(x, extent)[:, :, None] - centres) / width) ** 2)


def _splines(x: Array, count: int, extent: Extent) -> Array:
    """Cubic B-splines on evenly spaced, clamped knots. Beyond the training range they go on straight."""
    from scipy.interpolate import BSpline

    knots = np.pad(np.linspace(0, 1, count - 2), 3, mode="edge")
    position = _position(x, extent).ravel()
    inside = np.clip(position, 0, 1)
    splines = BSpline.design_matrix(inside, knots, 3).toarray()
    # At a clamped end only the outer two splines have a slope, of ±3 over the knots' spacing.
    rise = 3 * (count - 3) * (position - inside)
    below, above = position < 0, position > 1
    splines[below, :2] += rise[below, None] * [-1, 1]
    splines[above, -2:] += rise[above, None] * [-1, 1]
    return splines


@dataclass(frozen=True)
class Family:
    columns: Callable[[Array, int, Extent], Array]
    label: Callable[[str, int], str]
    least_size: int | None = None
    """The smallest K of `name_K`, or None for a name without one."""
    pairwise: bool = False
    uses_extent: bool = False


FAMILIES = {
    "linear": Family(lambda x, *_: x, lambda name, _: name),
    "poly": Family(_powers, lambda name, power: name if power == 1 else f"{name}^{power}", least_size=0),
    "rbf": Family(lambda x, *_: np.exp(-0.5 * x**2), lambda name, _: f"rbf({name})"),
    "sigmoid": Family(lambda x, *_: 0.5 + 0.5 * np.tanh(x / 2), lambda name, _: f"sigmoid({name})"),
    "fm": Family(_products, lambda pair, _: pair, pairwise=True),
    "gaussian": Family(_bumps, lambda name, index: f"gaussian{index}({name})", least_size=1, uses_extent=True),
    "spline": Family(_splines, lambda name, index: f"spline{index}({name})", least_size=4, uses_extent=True),
}


@dataclass(frozen=True)
class Term:
    family: Family
    size: int = 1

    def width(self, features: int) -> int:
        return features * (features - 1) // 2 if self.family.pairwise else features * self.size

    def names(self, features: Sequence[str]) -> list[str]:
        sources = [f"{a}*{b}" for a, b in combinations(features, 2)] if self.family.pairwise else features
        return [self.family.label(name, index + 1) for name in sources for index in range(self.size)]

    def columns(self, x: Array, extent: Extent) -> Array:
        return self.family.columns(x, self.size, extent).reshape(len(x), self.width(x.shape[1]))


LINEAR = (Term(FAMILIES["linear"]),)


def parse_basis(spec: str) -> tuple[Term, ...]:
    if not isinstance(spec, str):
        raise InputError(f"A basis is text such as 'poly_2,rbf', not {spec!r}.")
    return _parse_terms(spec)


@lru_cache(maxsize=64)  # apart from the blocks, since terms hold functions that do not pickle
def _parse_terms(spec: str) -> tuple[Term, ...]:
    return tuple(_parse_term(text.strip().lower()) for text in spec.split(","))


def _parse_term(text: str) -> Term:
    sized = re.fullmatch(r"([a-z]+)_([0-9]{1,18})", text)
    name, size = (sized[1], int(sized[2])) if sized else (text, 1)
    family = FAMILIES.get(name)
    if family is None or (family.least_size is not None) != bool(sized):
        digits = re.search(r"[0-9]+$", text)
        suffix = f"_{digits[0] if digits else 'K'}"
        valid = [key + (suffix if known.least_size is not None else "") for key, known in FAMILIES.items()]
        raise unknown_name("basis", text, valid)
    if size < (family.least_size or 0):
        raise InputError(f"The basis {name}_K needs K of at least {family.least_size}, not {size}.")
    return Term(FAMILIES["linear"]) if (name, size) == ("poly", 1) else Term(family, size)
