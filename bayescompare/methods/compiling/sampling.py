"""Running nutpie on a compiled model. This fills in its private fields, so nutpie is held to one minor version."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa
from nutpie.compile_pymc import CompiledPyMCModel
from threadpoolctl import threadpool_limits

from bayescompare.basics.arrays import Array
from bayescompare.basics.workers import THREADS
from bayescompare.methods.compiling.kernels import nutpie_callbacks, pack
from bayescompare.methods.forms import Form, ModelData, find_layout

SAMPLE_STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "maxdepth_reached": "reached_max_treedepth",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
"""nutpie's names, and ArviZ's."""


def nutpie_model(form: Form, data: ModelData) -> CompiledPyMCModel:
    """Each chain starts within one of the guide's sds of its mode. Draws come back as one vector, "parameters"."""
    (log_density, parameters), size = nutpie_callbacks(form), find_layout(form, data).size
    return CompiledPyMCModel(
        compiled_logp_func=log_density,
        compiled_expand_func=parameters,
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        user_data=pack(data),
        _n_dim=size,
        n_expanded=size,
        shape_info=(["parameters"], [slice(size)], [(size,)]),
        _shapes={"parameters": (size,)},
        **dict.fromkeys(("dims", "_coords", "shared_data", "shared_var_keys", "logp_func", "expand_func")),
    )


def sample(form: Form, data: ModelData, settings: dict[str, Any], seed: int) -> tuple[Array, dict[str, Array]]:
    """Points and statistics as chains × draws, without the DataTree that would cost as much as the sampling."""
    model = nutpie_model(form, data)
    # The chains fill the cores, so threads within each one's factorisations would only get in each other's way.
    with nullcontext() if form.algebra == "spectral" else threadpool_limits(1):
        # A blocking call would swallow Ctrl-C, and return the chains cut short.
        sampler = nutpie.sample(
            model, **settings, seed=seed, cores=THREADS.get(), progress_bar=False, return_raw_trace=True, blocking=False
        )
        try:
            draws, stats = sampler.wait().get_arrow_trace()
        except KeyboardInterrupt:
            sampler.cancel()  # a notebook keeps the traceback, and with it the running sampler
            raise

    def stack(batches: list[Any], name: str) -> Array:
        columns = [pa.array(batch.column(name))[settings["tune"] :] for batch in batches]
        if name == "parameters":
            return np.array([column.flatten().to_numpy().reshape(len(column), -1) for column in columns])
        return np.array([column.to_numpy(zero_copy_only=False) for column in columns])

    return stack(draws, "parameters"), {ours: stack(stats, theirs) for theirs, ours in SAMPLE_STATS.items()}
