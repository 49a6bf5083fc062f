"""The benchmarks' tables."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import bayescompare as bc

CASES = Path(__file__).resolve().parents[1] / "tests" / "cases"
OUTLIERS, GROUPS = CASES / "outliers.csv", CASES / "groups"
PENICILLIN_FORMULA = "diameter ~ (1 | plate) + (1 | sample)"
INSTEVAL_FORMULA = "y ~ service + (1 | s) + (1 | d) + (1 | dept)"
QUICK = "--methods", "evidence,exact", "--folds", "0", "--no-report"


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def arrays(data):
    return data.inputs.numeric, data.t


def linear(rows, features, seed=1, **settings):
    """X and t. The features are standardised, so that the peers, which do not do that, fit the same model."""
    X, t = arrays(bc.simulate_linear(seed, rows=rows, features=features, test_rows=1, **settings).data)
    return standardized(X), t


def size(X):
    return "{:,} × {:,}".format(*X.shape)


def frame(X, t):
    return pd.concat([pd.DataFrame(X).add_prefix("x"), pd.Series(t, name="t")], axis=1)


def many_levels(rows, levels):
    """Five numeric features and a text feature."""
    rng = np.random.default_rng(1)
    X, t = linear(rows, 5)
    level = rng.integers(levels, size=rows)
    return frame(X, t + rng.normal(size=levels)[level]).assign(site=[f"site {index}" for index in level])


def write(table, folder):
    path = Path(folder) / "table.csv"
    table.to_csv(path, index=False, float_format="%.8g")
    return path


def has_r_package(name):
    if shutil.which("Rscript") is None:
        return False
    check = f"quit(status = system.file(package = '{name}') == '')"
    return subprocess.run(["Rscript", "-e", check]).returncode == 0


def write_insteval(folder):
    """lme4's 73,421 ratings of lectures, or None without lme4."""
    if not has_r_package("lme4"):
        return None
    script = "write.csv(lme4::InstEval, 'insteval.csv', row.names = FALSE)"
    subprocess.run(["Rscript", "-e", script], cwd=folder, check=True)
    return Path(folder) / "insteval.csv"
