"""From a PyMC model to one function of a flat point and the model's data."""

from itertools import groupby
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph

from bayescompare.methods.compiling.kernels import Job
from bayescompare.methods.forms import MATRICES, SCALARS, VECTORS, Form
from bayescompare.methods.pymc_models import MODELS

COMPILE_FLAGS = {
    "floatX": "float64",  # whatever the user has set for other models
    "warn_float64": "ignore",
    "numba__fastmath": False,  # reordered arithmetic differs between fresh and cached code, so one seed's draws would
    "numba__cache": False,  # the whole model is cached, so PyTensor's cache of its parts is only more to go wrong
}
BEFORE_GRADIENT = ("canonicalize", "stabilize", "local_remove_check_parameter")
AFTER_GRADIENT = ("local_view_op",)
"""This rewrite removes `disconnected_grad`, and with it the slopes that a model supplies."""


@pytensor.config.change_flags(**COMPILE_FLAGS)
def compile_form(form: Form, job: Job) -> Any:
    """A Numba function of a point, the scalars in one vector, the vectors and the matrices."""
    model, point, scalars = MODELS[form.kind](form), pt.dvector("point"), pt.dvector("scalars")
    arrays = {name: model[name].type(name) for name in (*VECTORS, *MATRICES)}
    replacements = {model[name]: scalars[index] for index, name in enumerate(SCALARS)}
    replacements |= {model[name]: values for name, values in arrays.items()}

    weights = arrays["owner"].shape[0]
    sizes = {"w": weights, "log_alpha": arrays["alpha_offset"].shape[0], "level": arrays["basis"].shape[0] - weights}
    by_name, variables, start = {variable.name: variable for variable in model.value_vars}, [], 0
    for name in form.parameters:
        variable = by_name[name if name in by_name else f"{name}_raw"]
        stop = start + (sizes[name] if variable.ndim else 1)
        replacements[variable] = point[start:stop] if variable.ndim else point[start]
        variables.append(variable)
        start = stop

    if job == "parameters":
        outputs = [_joined(model.replace_rvs_by_values([model[name] for name in form.parameters]))]
    else:
        density = rewrite_graph(model.logp(), include=BEFORE_GRADIENT, exclude=AFTER_GRADIENT)
        outputs = [density, _joined(pt.grad(density, variables))]
    outputs = graph_replace(outputs, replacements, strict=False)
    function = pytensor.function([point, scalars, *arrays.values()], outputs, mode="NUMBA", on_unused_input="ignore")
    return function.vm.jit_fn.py_func


def _joined(parts: list[Any]) -> Any:
    """As one vector. Scalars are stacked together, since a vector for each would cost more than its arithmetic."""
    vectors = []
    for is_vector, group in groupby(parts, key=lambda part: part.ndim == 1):
        neighbours = list(group)
        vectors += neighbours if is_vector else [pt.stack(neighbours)]
    return pt.concatenate(vectors)
