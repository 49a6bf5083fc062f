import pytest

import bayescompare as bc


@pytest.fixture
def study():
    return {
        "name": "small",
        "replicates": 3,
        "methods": ["evidence", "exact"],
        "scores": ["test"],
        "data": {"source": "linear", "rows": [8, 20], "features": 3, "test_rows": 20},
    }


@pytest.fixture
def run(tmp_path):
    def run(study, out="out", **keywords):
        return bc.run_study(study, tmp_path / out, **{"workers": 1} | keywords)

    return run


@pytest.fixture
def same():
    """Every number is equal to the last bit. Only the times may differ."""

    def same(first, second):
        import pandas as pd

        first, second = (table.drop(columns="seconds").reset_index(drop=True) for table in (first, second))
        pd.testing.assert_frame_equal(first, second, check_exact=True)

    return same
