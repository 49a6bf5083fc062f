"""The few lines of Numba round a compiled model.

They stand in for nutpie's own, which fix the number of parameters and take seconds to compile in every process.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, Literal

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from bayescompare.basics.arrays import Array
from bayescompare.methods.compiling.cache import cached_callback, cached_function, import_pytensor, source_digest
from bayescompare.methods.forms import MATRICES, SCALARS, VECTORS, Form, ModelData

type LogDensity = Callable[[Array], tuple[Array, Array]]
"""From points × parameters to each point's log density and gradient."""
type Job = Literal["log density", "parameters"]
"""What is compiled: the log density and its gradient, or the parameters on their own scales."""

DOUBLES, VECTOR, MATRIX = types.CPointer(types.double), types.double[::1], types.double[:, ::1]
SOURCES = (
    "kernels.py",
    "graph.py",
    "row_sums.py",
    "../forms.py",
    "../pymc_models.py",
    "../pymc_evidence.py",
    "../../model/noise.py",
)
"""Every file that the compiled code is built from. An edit to any of them compiles it afresh."""
HEADER = 3 * (1 + len(VECTORS) + len(MATRICES))
NOT_FINITE = 4
"""Tells nutpie to treat the step as divergent and go on."""


def _kernel(point: Any, *data: Any) -> Any:
    """Stands for the compiled `Job` of a model in the functions below."""
    raise NotImplementedError


def pack(data: ModelData) -> Array:
    """As one block of memory, which starts with each array's place, rows and columns."""
    arrays = [np.array([getattr(data, name) for name in SCALARS], dtype=np.float64)]
    arrays += [getattr(data, name) for name in (*VECTORS, *MATRICES)]
    places = HEADER + np.cumsum([0, *(array.size for array in arrays)])
    header = [(place, len(array), array.shape[-1]) for place, array in zip(places, arrays, strict=False)]
    return np.concatenate([np.ravel(header), *map(np.ravel, arrays)])


@register_jitable
def _vector(packed: Any, index: int) -> Any:
    place, size = int(packed[3 * index]), int(packed[3 * index + 1])
    return packed[place : place + size]


@register_jitable
def _matrix(packed: Any, index: int) -> Any:
    place, rows, columns = int(packed[3 * index]), int(packed[3 * index + 1]), int(packed[3 * index + 2])
    return packed[place : place + rows * columns].reshape((rows, columns))


@register_jitable
def _packed_at(address: Any) -> Any:
    last = numba.carray(address, HEADER, np.float64)[-3:]
    return numba.carray(address, int(last[0] + last[1] * last[2]), np.float64)


@register_jitable
def _unpack(packed: Any) -> Any:
    """The scalars, the eight `VECTORS` and the three `MATRICES`. Numba cannot build a tuple in a loop."""
    return (
        _vector(packed, 0),
        _vector(packed, 1),
        _vector(packed, 2),
        _vector(packed, 3),
        _vector(packed, 4),
        _vector(packed, 5),
        _vector(packed, 6),
        _vector(packed, 7),
        _vector(packed, 8),
        _matrix(packed, 9),
        _matrix(packed, 10),
        _matrix(packed, 11),
    )


@intrinsic
def _address(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(vector)(context, builder, arguments[0]).data

    return DOUBLES(vector), generate


@register_jitable
def _uncounted(vector: Any) -> Any:
    """The same memory, whose views Numba will not count. Counting would be a third of a small model's time."""
    return numba.carray(_address(vector), len(vector))  # type: ignore[call-arg]


def _log_density_callback(size: Any, point: Any, gradient: Any, log_density: Any, data: Any) -> int:
    value, slope = _kernel(numba.carray(point, np.int64(size)), *_unpack(_packed_at(data)))
    log_density[0] = total = value[()]
    for index in range(len(slope)):
        gradient[index] = slope[index]
        total += slope[index]
    return 0 if np.isfinite(total) else NOT_FINITE


def _parameters_callback(size: Any, out_size: Any, point: Any, out: Any, data: Any) -> int:
    parameters = _kernel(numba.carray(point, np.int64(size)), *_unpack(_packed_at(data)))[0]
    for index in range(len(parameters)):
        out[index] = parameters[index]
    return 0


def _at_each(points: Any, values: Any, gradients: Any, packed: Any) -> None:
    data = _unpack(_uncounted(packed))
    for row in range(len(points)):
        value, slope = _kernel(_uncounted(points[row]), *data)
        values[row] = value[()]
        for index in range(len(slope)):
            gradients[row, index] = slope[index]


@cache
def _fingerprint() -> str:
    return source_digest(Path(__file__).parent / name for name in SOURCES)


def _lazy_kernel(form: Form, job: Job) -> Callable[..., Any]:
    """Numba asks for the real kernel only if its cache has no entry, so most runs never build the model."""

    def kernel(*arguments: Any) -> Any:
        raise NotImplementedError

    @overload(kernel, strict=False)
    def build(*arguments: Any) -> Callable[..., Any]:
        import_pytensor()
        from bayescompare.methods.compiling.graph import compile_form

        return compile_form(form, job)

    return kernel


def _specialise(template: Any, form: Form, job: Job) -> Any:
    """A copy that calls this form's kernel, under a name that gives it its own entry in Numba's cache."""
    function = FunctionType(template.__code__, {**globals(), "_kernel": _lazy_kernel(form, job)})
    function.__qualname__ += hashlib.sha256(f"{_fingerprint()} {form!r}".encode()).hexdigest()[:20]
    return function


@cache
def nutpie_callbacks(form: Form) -> tuple[Any, Any]:
    log_density = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
    parameters = types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, types.voidptr)
    return (
        cached_callback(_specialise(_log_density_callback, form, "log density"), log_density),
        cached_callback(_specialise(_parameters_callback, form, "parameters"), parameters),
    )


@cache
def at_each_point(form: Form) -> Any:
    return cached_function(_specialise(_at_each, form, "log density"), types.void(MATRIX, VECTOR, MATRIX, VECTOR))


def bind_log_density(form: Form, data: ModelData) -> LogDensity:
    evaluate, packed = at_each_point(form), pack(data)

    def log_density(points: Array) -> tuple[Array, Array]:
        values, gradients = np.empty(len(points)), np.empty(points.shape)
        evaluate(points, values, gradients, packed)
        return values, gradients

    return log_density
