"""The exception for bad input, and the checks that raise it."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral, Real


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause."""


class NoNoiseError(InputError):
    """The basis fits the target exactly, so the noise precision β has no finite value."""


def describe(error: BaseException) -> str:
    """For a report of something that failed while the rest went on."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def unknown_name(kind: str, name: object, valid: Collection[str]) -> InputError:
    """The error for a misspelt name, with the nearest valid ones."""
    folded = {option.casefold(): option for option in valid}
    nearest = [folded[match] for match in difflib.get_close_matches(str(name).casefold(), folded)]
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, nearest))}?")
    listed = ", ".join(list(valid)[:20]) + (", …" if len(valid) > 20 else "")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {listed}.")


def require_choice(kind: str, name: object, valid: Collection[str]) -> None:
    if not isinstance(name, str) or name not in valid:
        raise unknown_name(kind, name, valid)


def require_integer(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or not least <= int(value) <= most:
        span = f"from {least:,} to {most:,}" if math.isfinite(most) else f"of at least {least:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_between(name: str, value: object, above: float = -math.inf, below: float = math.inf) -> None:
    """Both bounds are exclusive, so the value is always finite."""
    if isinstance(value, bool) or not isinstance(value, float | Real) or not above < float(value) < below:
        bounds = [f"{word} {bound:g}" for word, bound in (("above", above), ("below", below)) if math.isfinite(bound)]
        raise InputError(f"{name} must be a finite number {' and '.join(bounds)}".rstrip() + f", not {value!r}.")


def require_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}.")
