"""Excel and Parquet."""

from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from bayescompare.basics.errors import InputError
from bayescompare.data.table import read_table

ROWS = [["x", "t"], [1, 2], [3, 5]]


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.XLSX", {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "book.XLSX"

    return write


def test_excel_as_people_lay_it_out(workbook):
    day = date(2024, 1, 2)
    rows = [
        [],
        [None, "Trial 3"],
        [None, " Dose", 400, "site", "day", "treated", "T"],
        [None, 1.234, 7, "a", day, True, 10],
        [],
        [None, "2.5", 8, "a", day, False, 20],
        [None, None, 9, "b", day, True, 30],
    ]
    data = read_table(workbook(data=rows), "t", ["dose", "400", "treated", "site"])
    assert read_table(workbook(data=rows), "t").left_out["day"] == "dates or times"
    assert data.inputs.names == ("Dose", "400", "treated", "site")
    assert (data.inputs.numeric.tolist(), data.t.tolist()) == ([[1.234, 7, 1], [2.5, 8, 0]], [10, 20])
    assert (data.lines.tolist(), data.dropped_rows) == ([4, 6], (7,))


def test_excel_finds_the_sheet_and_names_its_rivals(workbook):
    data = read_table(workbook(blank=[], notes=[["t", "the target"]], first=ROWS, second=ROWS[:2]), "t")
    assert (data.t.tolist(), data.left_out) == (
        [2, 5],
        {"sheet 'second'": "only sheet 'first' was read; --sheet chooses"},
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "empty"),
        (ROWS[:1], "no rows"),
        ([*ROWS, ["oops", 6]], "Row 4, column 'x': 'oops'"),
        ([*ROWS, [date(2024, 1, 2), 6]], "Row 4, column 'x': '2024-01-02'"),
    ],
)
def test_excel_refusals(workbook, rows, message):
    with pytest.raises(InputError, match=message):
        read_table(workbook(data=rows), "t")


def test_parquet_types(tmp_path):
    columns = {
        "small": pa.array([1, 2, 3], pa.int8()),
        "single": pa.array([0.5, 1.5, None], pa.float32()),
        "money": [Decimal("0.10"), Decimal("0.70"), Decimal("1.00")],
        "flag": [True, False, True],
        "site": ["a", "a", None],
        "batch": pa.array(["1", "1", "2"]).dictionary_encode(),
        "day": [date(2024, 1, 2)] * 3,
        "tags": [[1], [2], []],
        "t": [1.0, 2.0, 3.0],
    }
    pq.write_table(pa.table(columns), tmp_path / "table.parquet", row_group_size=2)
    assert list(read_table(tmp_path / "table.parquet", "t").left_out) == ["single", "day", "tags"]
    data = read_table(tmp_path / "table.parquet", "t", ["small", "single", "money", "flag", "batch"])
    assert data.inputs.numeric.tolist() == [[1, 0.5, 0.1, 1], [2, 1.5, 0.7, 0]]
    assert data.inputs.text["batch"].tolist() == ["1", "1"]
    assert (data.lines.tolist(), data.dropped_rows) == ([1, 2], (3,))


def test_parquet_from_pandas_and_polars(tmp_path):
    columns = {"x": [1, 2, 3], "site": ["a", "b", "a"], "t": [4, 5, 6]}
    pd.DataFrame(columns, index=[9, 3, 5]).to_parquet(tmp_path / "pandas.parquet")
    pl.DataFrame(columns, schema_overrides={"site": pl.Categorical}).write_parquet(tmp_path / "polars.parquet")
    for path in tmp_path.iterdir():
        data = read_table(path, "t")
        assert (data.inputs.names, data.inputs.text["site"].tolist()) == (("x", "site"), ["a", "b", "a"])
