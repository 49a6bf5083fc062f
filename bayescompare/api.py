"""What `import bayescompare as bc` offers."""

from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset
from bayescompare.data.simulators import (
    Parameters,
    Simulation,
    outliers,
    simulate_grouped,
    simulate_linear,
    simulate_meta_analysis,
    simulate_outliers,
    simulate_sinusoid,
)
from bayescompare.data.table import read_table
from bayescompare.jobs.comparison import Comparison, compare
from bayescompare.jobs.selection import Selection, select
from bayescompare.methods import fit, pymc_model
from bayescompare.methods.method import Method
from bayescompare.methods.outside.view import ProblemView
from bayescompare.model.from_formula import from_formula
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Traits
from bayescompare.results.folder import load, save
from bayescompare.scores.loo import loo, waic
from bayescompare.scores.ratio_path import ratio_path
from bayescompare.study.result import StudyResult, load_study
from bayescompare.study.run import run_study

__all__ = [
    "Comparison",
    "Dataset",
    "Fit",
    "InputError",
    "Method",
    "Model",
    "Parameters",
    "ProblemView",
    "Selection",
    "Simulation",
    "StudyResult",
    "Traits",
    "compare",
    "fit",
    "from_formula",
    "load",
    "load_study",
    "loo",
    "outliers",
    "pymc_model",
    "ratio_path",
    "read_table",
    "run_study",
    "save",
    "select",
    "simulate_grouped",
    "simulate_linear",
    "simulate_meta_analysis",
    "simulate_outliers",
    "simulate_sinusoid",
    "waic",
]
