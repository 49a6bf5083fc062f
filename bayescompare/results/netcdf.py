"""A fit as a netCDF file that plain ArviZ opens."""

import io
import math
from pathlib import Path

import numpy as np

from bayescompare.posterior.fit import Fit
from bayescompare.posterior.precisions import DRAWS

MOST_CELLS = 4_000_000
"""Of one variable in the file."""
MOST_WORK_A_DRAW, MOST_THINNING = 2e7, 10


def write_netcdf(fit: Fit, path: Path) -> list[str]:
    """Returns a note on anything left out for its size.

    Only a Markov chain gets the groups by row: PSIS on the other methods' draws would flatter them.
    """
    import h5netcdf
    import h5py

    chain = fit.traits.markov_chains
    draws = len(fit.posterior.variances.weight) if chain else math.prod(DRAWS)
    thin = max(math.ceil(draws * fit.problem.design.width / MOST_CELLS), 1)
    if not fit.traits.point_estimate:  # each draw of the weights has a factorisation of its own
        thin = max(thin, min(math.ceil(fit.problem.solver.cost / MOST_WORK_A_DRAW), MOST_THINNING))
    by_row = chain and draws * len(fit.data) <= thin * MOST_CELLS
    notes = [f"{path.name} keeps one draw in {thin}, because there are many weights."] if thin > 1 else []
    if chain and not by_row:
        notes.append(f"{path.name} leaves out the log likelihood and posterior predictive, which need rows × draws.")
    # Written directly, since importing xarray would double the time of a quick comparison.
    content = io.BytesIO()  # HDF5 crashes the process if a write of its own fails
    with h5netcdf.File(content, "w") as file:
        file.attrs.update({"method": fit.method, "basis": fit.model.name, "inference_library": "bayescompare"})
        for name, variables in fit.arviz_groups(by_row, by_row, thin=thin).items():
            group = file.create_group(name)
            group.dimensions = {key: len(values) for key, (dims, values) in variables.items() if dims == (key,)}
            for key, (dims, values) in variables.items():
                dtype = {"O": h5py.string_dtype(), "b": np.int8}.get(values.dtype.kind, values.dtype)
                variable = group.create_variable(key, dims, dtype, data=values.astype(dtype, copy=False))
                if values.dtype.kind == "b":
                    variable.attrs["dtype"] = "bool"  # xarray's convention
    path.write_bytes(content.getvalue())
    return notes
