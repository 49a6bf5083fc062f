"""What computes: the data reduced to a spectrum, two solvers behind one interface, maxima and quadrature."""
