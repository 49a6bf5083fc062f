"""From a PyMC model to one function of a flat point and the model's data."""

from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph

from bayescompare.methods.forms import MATRICES, SCALARS, VECTORS, Form
from bayescompare.methods.pymc_models import MODELS

COMPILE_FLAGS = {
    "floatX": "float64",  # whatever the user has set for other models
    "warn_float64": "ignore",
    "numba__fastmath": False,  # reordered arithmetic differs between fresh and cached code, so one seed's draws would
    "numba__cache": False,  # the whole model is cached, so PyTensor's cache of its parts is only more to go wrong
}


@pytensor.config.change_flags(**COMPILE_FLAGS)
def compile_form(form: Form) -> Any:
    """Of a point, the scalars in one vector, the vectors and the matrices.

    It gives the log density, its gradient, and `form.parameters` on their own scales.
    """
    model, point, scalars = MODELS[form.kind](form), pt.dvector("point"), pt.dvector("scalars")
    arrays = {name: model[name].type(name) for name in (*VECTORS, *MATRICES)}
    replacements = {model[name]: scalars[index] for index, name in enumerate(SCALARS)}
    replacements |= {model[name]: values for name, values in arrays.items()}

    sizes = {
        "w": arrays["basis"].shape[1],
        "log_alpha": arrays["alpha_offset"].shape[0],
        "level": arrays["flat"].shape[1],
    }
    by_name, variables, start = {variable.name: variable for variable in model.value_vars}, [], 0
    for name in form.parameters:
        variable = by_name.get(name, by_name.get(f"{name}_raw"))
        replacements[variable] = point[start : start + sizes[name]] if name in sizes else point[start]
        variables.append(variable)
        start += sizes.get(name, 1)

    log_density = rewrite_graph(model.logp(), include=("canonicalize", "stabilize", "local_remove_check_parameter"))
    gradient = pt.grad(log_density, variables)
    parameters = model.replace_rvs_by_values([model[name] for name in form.parameters])
    outputs = [log_density, *(pt.concatenate([part.ravel() for part in parts]) for parts in (gradient, parameters))]
    outputs = graph_replace(outputs, replacements, strict=False)
    return pytensor.function([point, scalars, *arrays.values()], outputs, mode="NUMBA", on_unused_input="ignore")
