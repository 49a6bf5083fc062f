"""The solver for hundreds or thousands of levels, whose columns stay sparse.

`sums.py` reads the rows. `elimination.py` integrates the levels' weights out, which leaves the small dense regression
of `remainder.py`. The first depends only on the levels' own variances, and smoothly, so `interpolation.py` spares
most of its factorisations.
"""
