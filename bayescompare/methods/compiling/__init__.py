"""The PyMC models as machine code that serves data of any shape, and is kept on disk between runs.

`graph` has PyTensor compile a model's log density and gradient, whose loops over the rows are in `row_sums`. `kernels`
wraps that for NUTS and ADVI, `cache` keeps the result, and `sampling` hands it to nutpie. Nothing outside this folder
touches nutpie's or Numba's private parts.
"""
