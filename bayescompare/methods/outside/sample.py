"""An answer's arrays, checked against the problem and brought to chains × draws (× columns)."""

import math
from typing import NamedTuple

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import counted, listing
from bayescompare.methods.outside.answer import Answer
from bayescompare.posterior.precisions import Points

SPELLINGS = {"alpha": ("log_alpha", "alpha", "weight_sd"), "beta": ("log_beta", "beta", "noise_sd")}
FEWEST_DRAWS = 10
"""In each chain. Fewer are more likely an axis out of place."""
LARGEST_LOG_PRECISION = 600.0

type Shape = tuple[int, ...]


class Sample(NamedTuple):
    shape: Shape
    """As it was given: (), (draws,) or (chains, draws)."""
    precisions: Points
    weights: Array | None
    flat: Array | None
    dof: Array | None


def read_sample(problem: Problem, answer: Answer) -> Sample:
    _require_same_targets(problem, answer)
    precisions, coefficients = _log_precisions(problem, answer), _coefficients(problem, answer)
    found = precisions | coefficients
    shape = _common_shape(precisions, coefficients)
    for name, values in found.items():
        may_be_pruned = name == "alpha" and not shape
        if np.isinf(values[values < 0] if may_be_pruned else values).any():
            raise InputError(f"{name} holds an infinite value. Only an alpha that is given as numbers may be infinite.")
    two_axes = (1, 1, *shape)[-2:]
    full = {name: np.broadcast_to(values, (*two_axes, values.shape[-1])).copy() for name, values in found.items()}
    log_alpha, log_beta = (full.get(name, np.zeros((*two_axes, 1))) for name in ("alpha", "beta"))
    flat_parts = [full[name] for name in ("intercept", "b") if name in full]
    weights = full.get("w")
    if flat_parts and not problem.design.width:
        weights = np.zeros((*two_axes, 0))
    return Sample(
        shape,
        Points(log_alpha, log_beta[..., 0]),
        weights,
        np.concatenate(flat_parts, axis=-1) if flat_parts else None,
        full["nu"][..., 0] if "nu" in full else None,
    )


def _require_same_targets(problem: Problem, answer: Answer) -> None:
    observed, targets = answer.observed, problem.data.t
    if observed is None:
        return
    # Single precision, and another order of the rows, do no harm.
    if len(observed) != len(targets) or not np.allclose(np.sort(observed), np.sort(targets), rtol=1e-4, atol=0):
        raise InputError("These draws come from other data: their observed t is not this problem's.")


def _columns(answer: Answer, name: str, columns: tuple[str, ...], each: str = "") -> Array:
    """With a last axis along those columns, which a single column may have been given without."""
    values, labels = answer.variables[name], answer.labels.get(name, ())
    if len(columns) == 1 and values.shape[-1:] != (1,):
        values = values[..., None]
    if values.shape[-1:] != (len(columns),) or values.ndim > 3:
        width = len(columns)
        shapes = f"({width},), (draws, {width}) or (chains, draws, {width})"
        if width == 1:
            shapes = "(), (draws,) or (chains, draws)"
        reason = f": one value for each {each} ({listing(list(columns), 4) or 'none'})" if each else ""
        raise InputError(f"{name} has shape {answer.variables[name].shape}. Expected {shapes}{reason}.")
    if np.isnan(values).any():
        raise InputError(f"{name} holds NaN in {np.isnan(values).sum():,} of {counted(values.size, 'value')}.")
    if set(labels).isdisjoint(columns):
        return values
    if sorted(labels) != sorted(columns):
        missing = [column for column in columns if column not in labels]
        raise InputError(f"{name} is labelled, but lacks {listing(missing, 4)}.")
    places = {label: place for place, label in enumerate(labels)}
    return values[..., [places[column] for column in columns]]


@np.errstate(divide="ignore")
def _log_precisions(problem: Problem, answer: Answer) -> dict[str, Array]:
    needed = {"alpha": bool(problem.design.width), "beta": not problem.noise.known}
    found = {}
    for name, spellings in SPELLINGS.items():
        given = next((spelling for spelling in spellings if spelling in answer.variables), None)
        if given is None and needed[name]:
            others = listing([*answer.variables, *answer.unused], 8) or "nothing"
            raise InputError(f"{name} is missing. Give it, {spellings[0]} or {spellings[2]}. Found: {others}.")
        if given is None or (name == "alpha" and not needed[name]):
            continue
        if name == "alpha":
            values = _columns(answer, given, tuple(problem.design.groups), "group")
        else:
            values = _columns(answer, given, (name,))
        if given != spellings[0]:
            if (values < 0).any() or (given == name and not values.all()):
                raise InputError(f"{given} must be positive, but holds {values.min():g}.")
            values = np.log(values) if given == name else -2 * np.log(values)
        if (np.abs(values[np.isfinite(values)]) > LARGEST_LOG_PRECISION).any():
            raise InputError(f"{given} holds a value too extreme to compute with.")
        if needed[name]:
            found[name] = values
        elif values.any():
            raise InputError("beta is 1 when the standard errors are known. Leave it out.")
    return found


def _coefficients(problem: Problem, answer: Answer) -> dict[str, Array]:
    """Those of w, intercept, b and nu that were given. With `intercept`, b holds the other flat columns."""
    design, given, found = problem.design, answer.variables, {}
    flat_names = design.flat_names
    if "intercept" in given:
        if not design.has_intercept:
            raise InputError("intercept is given, but the model has no free intercept.")
        found["intercept"], flat_names = _columns(answer, "intercept", flat_names[:1]), flat_names[1:]
    if "w" in given:
        found["w"] = _columns(answer, "w", design.names, "column of problem.basis")
    if "b" in given:
        each = "column of problem.flat" + (" after the intercept" if "intercept" in given else "")
        found["b"] = _columns(answer, "b", flat_names, each)
    if "nu" in given:
        if not problem.noise.has_dof:
            raise InputError("nu is given, but the model's noise is Gaussian.")
        found["nu"] = _columns(answer, "nu", ("nu",))
        if (found["nu"] <= 0).any():
            raise InputError(f"nu must be positive, but holds {found['nu'].min():g}.")

    needed = {"w": bool(design.width), "b": bool(flat_names), "nu": problem.noise.has_dof}
    missing = [name for name in needed if needed[name] and name not in given]
    if missing and problem.noise.has_dof:
        raise InputError(f"Under Student-t noise nothing can be integrated exactly, so give {listing(missing)} too.")
    if missing and ("intercept" in given or "b" in given):
        raise InputError(f"Flat coefficients come whole, and with w. Give {listing(missing)} too, or leave them out.")
    return found


def _common_shape(precisions: dict[str, Array], coefficients: dict[str, Array]) -> Shape:
    """One for all, except that precisions which are all numbers may go with draws of the rest."""
    shapes = {name: values.shape[:-1] for name, values in (precisions | coefficients).items()}
    if coefficients and not any(shapes[name] for name in precisions):
        shapes = {name: shapes[name] for name in coefficients}
    if len(set(shapes.values())) > 1:
        sizes = [f"{name} has {_describe(shape)}" for name, shape in shapes.items()]
        raise InputError(f"All must have the same draws, but {listing(sizes)}.")
    shape = next(iter(shapes.values()), ())
    if shape and (shape[-1] < FEWEST_DRAWS or not math.prod(shape)):
        raise InputError(
            f"{next(iter(shapes))} has {_describe(shape)}. Expected one value, or at least {FEWEST_DRAWS} draws in "
            "each chain, with the axes in the order chains, draws, columns."
        )
    return shape


def _describe(shape: Shape) -> str:
    if not shape:
        return "one value"
    draws = counted(shape[-1], "draw")
    return draws if len(shape) == 1 else f"{counted(shape[0], 'chain')} of {draws}"
