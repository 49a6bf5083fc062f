"""The PyMC models as machine code that serves data of any shape, and is kept on disk between runs.

PyTensor compiles each model's log density and gradient. The few lines round it here stand in for nutpie's own, which
fix the number of parameters and take several seconds to compile in every process.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from bayescompare.arrays import Array
from bayescompare.methods.compile_cache import cached_callback, cached_function, import_pytensor, source_digest
from bayescompare.methods.forms import SCALARS, Form, ModelData

DOUBLES, VECTOR, MATRIX = types.CPointer(types.double), types.double[::1], types.double[:, ::1]
HEADER, FIRST_ARRAY = 4, 4 + len(SCALARS)
SOURCES = ("compiled.py", "forms.py", "pymc_models.py", "../model/priors.py")
"""Every file that the compiled code is built from. An edit to any of them compiles it afresh."""
NOT_FINITE = 4
"""Tells nutpie to treat the step as divergent and go on."""


def _kernel(point: Any, scalars: Any, singular: Any, projection: Any, matrix: Any, t: Any) -> Any:
    """Stands for a model's (log density, gradient, parameters on their own scales) in the functions below."""
    raise NotImplementedError


def _pack(data: ModelData) -> Array:
    return np.concatenate([[len(data.singular), *data.matrix.shape, len(data.t)], *map(np.ravel, data)])


@numba.njit
def _unpack(address: Any) -> Any:
    sizes = numba.carray(address, HEADER, np.float64)
    rank, rows, columns, targets = int(sizes[0]), int(sizes[1]), int(sizes[2]), int(sizes[3])
    matrix, t = FIRST_ARRAY + 2 * rank, FIRST_ARRAY + 2 * rank + rows * columns
    packed = numba.carray(address, t + targets, np.float64)
    singular, projection = packed[FIRST_ARRAY : FIRST_ARRAY + rank], packed[FIRST_ARRAY + rank : matrix]
    return packed[HEADER:FIRST_ARRAY], singular, projection, packed[matrix:t].reshape((rows, columns)), packed[t:]


def _log_density_callback(size: Any, point: Any, gradient: Any, log_density: Any, data: Any) -> int:
    value, slope, _ = _kernel(numba.carray(point, np.int64(size)), *_unpack(data))
    log_density[0] = total = value[()]
    for index in range(len(slope)):
        gradient[index] = slope[index]
        total += slope[index]
    return 0 if np.isfinite(total) else NOT_FINITE


def _parameters_callback(size: Any, out_size: Any, point: Any, out: Any, data: Any) -> int:
    parameters = _kernel(numba.carray(point, np.int64(size)), *_unpack(data))[2]
    for index in range(len(parameters)):
        out[index] = parameters[index]
    return 0


def _at_each(points: Any, values: Any, gradients: Any, scalars: Any, s: Any, z: Any, matrix: Any, t: Any) -> None:
    for row in range(len(points)):
        value, slope, _ = _kernel(points[row], scalars, s, z, matrix, t)
        values[row] = value[()]
        for index in range(len(slope)):
            gradients[row, index] = slope[index]


@cache
def _fingerprint() -> str:
    return source_digest(Path(__file__).parent / name for name in SOURCES)


@cache
def _lazy_kernel(form: Form) -> Callable[..., Any]:
    """Numba asks for the real kernel only if its cache has no entry, so most runs never build the model."""

    def kernel(*arguments: Any) -> Any:
        raise NotImplementedError

    @overload(kernel, strict=False)
    def build(*arguments: Any) -> Callable[..., Any]:
        import_pytensor()
        from bayescompare.methods.pymc_models import compile_form

        compiled = compile_form(form).vm.jit_fn
        return lambda *arguments: compiled(*arguments)

    return kernel


def _specialise(template: Any, form: Form) -> Any:
    """A copy that calls this form's kernel, under a name that gives it its own entry in Numba's cache."""
    function = FunctionType(template.__code__, {**globals(), "_kernel": _lazy_kernel(form)})
    function.__qualname__ += hashlib.sha256(f"{_fingerprint()} {form!r}".encode()).hexdigest()[:20]
    return function


@cache
def nutpie_callbacks(form: Form) -> tuple[Any, Any]:
    log_density = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
    parameters = types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, types.voidptr)
    return (
        cached_callback(_specialise(_log_density_callback, form), log_density),
        cached_callback(_specialise(_parameters_callback, form), parameters),
    )


@cache
def at_each_point(form: Form) -> Any:
    signature = types.void(MATRIX, VECTOR, MATRIX, VECTOR, VECTOR, VECTOR, MATRIX, VECTOR)
    return cached_function(_specialise(_at_each, form), signature)


def nutpie_model(form: Form, data: ModelData, size: int) -> Any:
    """Each chain starts within one of the guide's sds of its mode. Draws come back as one vector, "parameters"."""
    from nutpie.compile_pymc import CompiledPyMCModel

    log_density, parameters = nutpie_callbacks(form)
    return CompiledPyMCModel(
        compiled_logp_func=log_density,
        compiled_expand_func=parameters,
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        user_data=_pack(data),
        _n_dim=size,
        n_expanded=size,
        shape_info=(["parameters"], [slice(size)], [(size,)]),
        _shapes={"parameters": (size,)},
        **dict.fromkeys(("dims", "_coords", "shared_data", "shared_var_keys", "logp_func", "expand_func")),
    )
