"""Arrays, lists and frames."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset, as_inputs

pytestmark = pytest.mark.filterwarnings("error")
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32, np.longdouble, object])
def test_any_numeric_type(dtype):
    data = Dataset(np.array([[0, 1], [1, 1]], dtype), np.array([1, 0], dtype))
    assert data.inputs.numeric.dtype == data.t.dtype == np.float64
    assert (data.inputs.numeric.tolist(), data.t.tolist(), data.inputs.names) == (
        [[0, 1], [1, 1]],
        [1, 0],
        ("x0", "x1"),
    )


@pytest.mark.parametrize("X", [np.ones((4, 2)), np.ones((2, 4)).T, np.ones((4, 4))[:, ::2]])
def test_float64_is_not_copied(X):
    assert np.shares_memory(Dataset(X, np.ones(4)).inputs.numeric, X)


def test_vectors_single_rows_and_names():
    assert repr(Dataset([1, 2], [[3], [4]])) == "Dataset(rows=2, target='t', features=[x])"
    data = Dataset([[1, 2]], [3], names=["id", "b"], target_name="y")
    assert repr(data) == "Dataset(rows=1, target='y', features=[id, b])"


def test_huge_numbers_are_finite():
    assert Dataset([1e308, 1e308], [1, 2]).inputs.numeric.tolist() == [[1e308], [1e308]]


@pytest.mark.parametrize(
    "X",
    [
        [1, np.nan, 3],
        [1, None, 3],
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, pd.NA, 3], dtype=object),
        pl.Series([1, None, 3]),
    ],
)
def test_missing_values(X):
    data = Dataset(X, [4, 5, 6])
    assert (data.inputs.numeric.tolist(), data.t.tolist()) == ([[1], [3]], [4, 6])
    assert (data.lines.tolist(), data.dropped_rows) == ([1, 3], (2,))


@FRAMES
def test_frames_are_classified_like_files(frame):
    columns = {
        "id": [1, 2, 3, 4],
        "site": ["a", "b", None, "a"],
        "count": [0, 1, 2, 3],
        "flag": [True, False, True, None],
        "day": [date(2024, 1, 2)] * 4,
        "yield": [5.0, 6.0, 7.0, 8.0],
    }
    X = frame(columns)
    data = Dataset(X, {"yield": X["yield"]} if frame is dict else X["yield"])
    assert (data.inputs.names, data.target_name) == (("count", "site"), "yield")
    assert data.inputs.text["site"].tolist() == ["a", "b", "(blank)", "a"]
    assert (data.dropped_rows, set(data.left_out)) == ((), {"id", "flag", "day", "yield"})


@pytest.mark.parametrize(
    "X", [pd.Series([1, 2, None, 1], dtype="category"), pl.Series(["1", "2", None, "1"], dtype=pl.Categorical)]
)
def test_categories_stay_text(X):
    assert Dataset(X, range(4)).inputs.text["x"].tolist() == ["1", "2", "(blank)", "1"]


def test_rows_of_mixed_values():
    data = Dataset([[0.1, "a"], [0.2, "a"]], [1, 2])
    assert (data.inputs.numeric.tolist(), data.inputs.text["x1"].tolist()) == ([[0.1], [0.2]], ["a", "a"])


@pytest.mark.parametrize(
    ("X", "t", "message"),
    [
        ([1, np.inf], [1, 2], "Row 2, column 'x': 'inf' is infinite"),
        ([1, 2], [-np.inf, 2], "Row 1, column 't'"),
        ([1, 2, 3], [1, 2], "3 rows but t has 2"),
        (pd.DataFrame({"a": [1, 2, 3]}), [1, 2], "3 rows but t has 2"),
        ([], [], "no rows"),
        ([1j, 2], [1, 2], "complex"),
        (pd.DataFrame({"a": [1j, 2]}), [1, 2], "complex"),
        ([[1, 2], [3]], [1, 2], "differ in length"),
        ({"a": [1, 2], "b": [3]}, [1, 2], "differ in length"),
        (np.ones((2, 2, 2)), [1, 2], "dimensions"),
        ([1, 2], np.ones((2, 2)), "one column"),
        ([1, 2], ["a", "b"], "Row 1, column 't'"),
        ([1, 2], None, "t must be an array"),
        ("table.csv", [1], "X must be an array"),
        ([1, 2], [np.nan, np.nan], "Every row"),
        ([10**400, 1], [1, 2], "too large"),
        (scipy.sparse.eye_array(2), [1, 2], "sparse"),
        (pd.DataFrame({"a": [1, "oops", 3]}), [1, 2, 3], "Row 2, column 'a': 'oops'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], "More than one column"),
        (pd.DataFrame({"a": [1, 2]}), pd.Series([1, 2], index=[1, 0]), "different pandas indexes"),
        (np.broadcast_to(1.0, (20_000_001, 1)), [1], "the limit is 20,000,000"),
        (np.broadcast_to(1, (1_000_000, 501)), [1], "the limit is 500,000,000"),
    ],
)
def test_refusals(X, t, message):
    with pytest.raises(InputError, match=message):
        Dataset(X, t)


@pytest.mark.parametrize("names", [["a"], ["a", "a"], "ab", [1, 2]])
def test_bad_names(names):
    with pytest.raises(InputError, match="name"):
        Dataset(np.ones((2, 2)), [1, 2], names=names)


MIXED = Dataset({"Dose": [1, 2, 3], "age": [4, 5, 6], "batch": ["a", "a", "b"]}, [1, 2, 3]).inputs
NUMERIC = MIXED.only(["Dose", "age"])


@FRAMES
def test_new_frames_match_by_name(frame):
    inputs = as_inputs(frame({"BATCH": [1, 2], "junk": [None, "?"], " dose": [7, 8]}), MIXED, ["batch", "Dose"])
    assert inputs.names == ("Dose", "batch")
    assert (inputs.numeric.tolist(), inputs.text["batch"].tolist()) == ([[7], [8]], ["1", "2"])


@pytest.mark.parametrize(
    "X",
    [
        [[1, 2]],
        [1, 2],
        pd.DataFrame([[1, 2]]),
        pd.Series({"age": 2, "dose": 1}),
        Dataset([[2, 1]], [0], names=["AGE", "dose"]),
        Dataset([[2, 1]], [0], names=["age", "Dose"]).inputs,
    ],
)
def test_one_new_row(X):
    inputs = as_inputs(X, NUMERIC, NUMERIC.names)
    assert (inputs.names, inputs.numeric.tolist()) == (("Dose", "age"), [[1, 2]])


def test_new_arrays_match_by_position():
    assert as_inputs([[1, 2]], NUMERIC, ["age"]).numeric.tolist() == [[2]]
    assert as_inputs([[np.nan, 2]], NUMERIC, ["age"]).numeric.tolist() == [[2]]
    assert as_inputs([[1, 2, "c"]], MIXED, MIXED.names).text["batch"].tolist() == ["c"]
    assert as_inputs(5, NUMERIC.only(["age"]), ["age"]).numeric.tolist() == [[5]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3]], "3 columns"),
        ([[1, 2], [1, np.nan]], "Row 2 of X has a missing value"),
        ([[1, np.inf]], "infinite"),
        ({"dose": [1], "aeg": [2]}, "Unknown column 'age'"),
        ({"dose": [1], "age": ["old"]}, "'old' is not a number"),
    ],
)
def test_new_rows_refused(X, message):
    with pytest.raises(InputError, match=message):
        as_inputs(X, NUMERIC, NUMERIC.names)
