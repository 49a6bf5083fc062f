"""Simulation-based calibration (Talts et al. 2018; Modrák et al. 2023).

Parameters are drawn from the model's own prior, and targets from them. If a method gives the posterior, the true value
of any quantity is then one more draw from it, and so has a uniform rank among the method's draws.
"""
