"""Seeded synthetic data with a known truth."""

from collections.abc import Callable

from bayescompare.data.simulators.grouped import simulate_grouped, simulate_meta_analysis
from bayescompare.data.simulators.regression import outliers, simulate_linear, simulate_outliers, simulate_sinusoid
from bayescompare.data.simulators.simulation import Parameters, Simulation

SIMULATORS: dict[str, Callable[..., Simulation]] = {
    "outliers": simulate_outliers,
    "sinusoid": simulate_sinusoid,
    "linear": simulate_linear,
    "grouped": simulate_grouped,
    "meta-analysis": simulate_meta_analysis,
}
"""By the names that a study file gives as its source."""

__all__ = [
    "SIMULATORS",
    "Parameters",
    "Simulation",
    "outliers",
    "simulate_grouped",
    "simulate_linear",
    "simulate_meta_analysis",
    "simulate_outliers",
    "simulate_sinusoid",
]
