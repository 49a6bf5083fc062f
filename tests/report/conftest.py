from pathlib import Path

import numpy as np
import pytest

import bayescompare as bc

CASES = Path(__file__).parent.parent / "cases"
NAMES = ("<script>alert(1)</script>", "$a_b$", "[red]x", "=1+1", "温度", "_u|*v*", r"\$5 & 10%")


@pytest.fixture(scope="session")
def full_comparison():
    """The outlier example by every method that infers."""
    model = bc.Model(intercept="penalized")
    return bc.compare(model, bc.outliers(), "evidence,mackay,exact,nuts,advi", folds=2)


@pytest.fixture(scope="session")
def awkward_comparison():
    """Names that every format could take for markup, a dropped row and a constant column."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(30, len(NAMES))), np.ones(30)])
    t = X.sum(axis=1) + rng.normal(size=30)
    X[3, 1] = np.nan
    data = bc.Dataset(X, t, names=[*NAMES, "steady"], target_name="价格 $y$ <i>")
    return bc.compare(bc.Model(), data, "evidence,exact", folds=0, test=data.take(slice(10)))


@pytest.fixture(scope="session")
def awkward_names():
    return NAMES


@pytest.fixture(scope="session")
def sine_selection():
    return bc.select([bc.Model(basis=f"poly_{k}") for k in range(5)], bc.read_table(CASES / "sine.csv", target="t"))
