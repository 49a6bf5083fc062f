"""Text files as people save them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bayescompare.basics.errors import InputError
from bayescompare.data import limits
from bayescompare.data.reading import delimited
from bayescompare.data.table import read_table

CASES = Path(__file__).parents[1] / "cases"
CLEAN = "size,site,t\n1.5,Orléans,10\n-2.25,Köln,20.5\n3,Orléans,30\n4,Köln,40\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = CLEAN.splitlines()


def assert_clean(data, lines=(2, 3, 4, 5)):
    assert data.inputs.numeric.tolist() == [[1.5], [-2.25], [3], [4]]
    assert data.inputs.text["site"].tolist() == ["Orléans", "Köln"] * 2
    assert data.t.tolist() == [10, 20.5, 30, 40]
    assert data.lines.tolist() == list(lines)
    assert data.dropped_rows == ()


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "quoted decimal commas": "".join('"' + row.replace(";", '","') + '"\n' for row in EUROPEAN.splitlines()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "spaces around cells": CLEAN.replace(",", " , "),
    "empty columns": "".join("," + row.replace(",", ",,") + ",\n" for row in ROWS),
    "separator after each row": ROWS[0] + "\n" + "".join(row + ",\n" for row in ROWS[1:]),
    "separator after the header": CLEAN.replace("t\n", "t,\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_forms(save, text):
    data = read_table(save(text), "t")
    assert_clean(data)
    assert data.left_out == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [EUROPEAN, CLEAN.replace(",", "\t")], ids=["semicolons", "tabs"])
def test_encodings(save, text, encoding):
    assert_clean(read_table(save(text.replace("\n", "\r\n"), encoding), "t", ["size", "site"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_other_scripts(save, encoding):
    data = read_table(save("身長,город,Βάρος\n1,Омск,2\n3,Омск,5\n", encoding), "βάρος")
    assert (data.inputs.names, data.target_name, data.t.tolist()) == (("身長", "город"), "Βάρος", [2, 5])


def test_first_accent_beyond_the_sample(save, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    text = "site,t\n" + "a,1\n" * 100 + "é,2\n"
    assert read_table(save(text), "t").inputs.text["site"][-1] == "é"
    with pytest.raises(InputError, match="UTF-8"):
        read_table(save(text, "cp1252"), "t")


@pytest.mark.parametrize(
    "above", ["Trial 3\n\n", "Trial 3,,\n,,\n", "t\n\n", "# made by hand, 2020\nOperator,Ann\n", '"Two\nlines"\n']
)
def test_title_above_the_header(save, above):
    assert_clean(read_table(save(above + CLEAN), "t"), lines=(4, 5, 6, 7))


def test_excels_separator_line(save):
    assert_clean(read_table(save("sep=;\n" + EUROPEAN), "t"), lines=(3, 4, 5, 6))


def test_empty_rows_keep_line_numbers_true(save):
    text = "\n".join([ROWS[0], "", ROWS[1], ",,", ROWS[2], "  ", ROWS[3], ROWS[4], "", ""])
    assert_clean(read_table(save(text), "t"), lines=(3, 5, 7, 8))


def test_line_breaks_in_cells_keep_line_numbers_true(save):
    data = read_table(save('x,note,t\n1,"two\nlines",2\n2,,\n3,,5\n'), "t", ["x"])
    assert (data.lines.tolist(), data.dropped_rows) == ([2, 5], (4,))


@pytest.mark.parametrize("heading", ["", '""', "Unnamed: 0"])
def test_row_numbers_from_r_and_pandas(save, heading):
    data = read_table(save("".join(f"{number or heading},{row}\n" for number, row in enumerate(ROWS))), "t")
    assert_clean(data)
    assert data.left_out == {"column 1": "identifier: an unnamed first column"}


def test_row_numbers_without_a_header_cell(save):
    text = ROWS[0] + "\n" + "".join(f'"{number}",{row}\n' for number, row in enumerate(ROWS[1:], 1))
    assert_clean(read_table(save(text.replace(",", "\t")), "t"))


def test_floats_round_trip(save):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-300, 300, size=(300, 2))
    text = "x,t\n" + "".join(f"{x!r},{t!r}\n" for x, t in values.tolist())
    for form in (text, text.replace(",", ";").replace(".", ",")):
        data = read_table(save(form), "t")
        assert np.array_equal(np.column_stack([data.inputs.numeric, data.t]), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("x,t\n", "no rows"),
        ("x,t", "no rows"),
        ("x,t\n\n,\n", "no rows"),
        ("1,2e-3\n3,4\n", "no header"),
        ("x,t\n1,2\n3\n4,5\n", "Line 3 has 1 cell where the table has 2"),
        ("x,t\n1,2,5\n2,3,5\n3,4,5\n", "Line 2 has 3 cells"),
        ('x,note,t\n1,"a\nb",2\n3,c\n4,d,5\n', "Line 4 has 2 cells"),
        ('t,x,note\n1,2,a\n2,3,"b\n3,4,a\n4,5,b\n', "Line 3 opens a quotation mark"),
        ('x,note,t\n1,"a,2\n2,b",3\n3,a,4\n', "Line 2 opens a quotation mark"),
        ("site,t\na,1\na,2\nb,3\nTotal,6\n", "Line 5, column 'site': 'Total' looks like a summary"),
        ("x,t\n5,kg\n1,2\n3,4\n", "Line 2, column 't': 'kg' is not a number"),
        ("x,t\n1,2\n3,4\0\n" + "5,6\n" * 100, "Line 3, column 't'"),
        ("x,x,t\n1,2,3\n4,5,6\n", "More than one column is named 'x'"),
        ("x,t,t\n1,2,3\n4,5,6\n", "More than one column is named 't'"),
    ],
)
def test_refusals(save, text, message):
    with pytest.raises(InputError, match=message):
        read_table(save(text), "t")


@pytest.mark.parametrize("name", ["table.csv", "table.xlsx", "table.parquet"])
def test_damaged_file(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(2000))
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name, "t")


def test_not_a_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv", "t")
    with pytest.raises(InputError, match="not a regular file"):
        read_table(tmp_path, "t")


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 3), ("MAX_CELLS", 11)])
def test_limits_are_checked_before_parsing(save, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.delattr(delimited, "_parse")
    with pytest.raises(InputError, match=f"the limit is {value}"):
        read_table(save(CLEAN), "t")


def test_source_is_the_path_as_given(monkeypatch):
    monkeypatch.chdir(CASES)
    assert read_table("./line.csv", "t").source == "./line.csv"


def test_arrays_import_no_arrow_and_text_files_no_pandas():
    script = f"""
import sys
from bayescompare.data.table import Dataset, read_table
Dataset([1, 2], [3, 4])
assert "pyarrow" not in sys.modules
read_table({str(CASES / "dyestuff.csv")!r}, "t")
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
