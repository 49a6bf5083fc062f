"""How columns are chosen and read."""

import pytest

from bayescompare.basics.errors import InputError
from bayescompare.data.table import read_matching, read_table


@pytest.fixture
def read_column(save):
    """Reads the cells as a column beside a plain feature x and a target."""

    def read(cells, name="c", features=None, separator=","):
        rows = [(name, "x", "t"), *((f'"{cell}"', row, 2 * row) for row, cell in enumerate(cells))]
        return read_table(save("".join(separator.join(map(str, row)) + "\n" for row in rows)), "t", features)

    return read


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        ([0, 1, 2], ",", [0, 1, 2]),
        (["+1", "1E3", ".5", "5."], ",", [1, 1000, 0.5, 5]),
        (["TRUE", "false", "True"], ",", [1, 0, 1]),
        (["1.234", "2.345"], ",", [1.234, 2.345]),
        (["1.234", "0.345"], ";", [1.234, 0.345]),
        (["1,234", "2,5"], "\t", [1.234, 2.5]),
        (["1,234.5", "2,345", "7"], ",", [1234.5, 2345, 7]),
        (["1.234,5", "2.345", "7,5"], ";", [1234.5, 2345, 7.5]),
        (["1,234,567", "2,345"], ",", [1234567, 2345]),
        (["1 234,5", "2\u00a0345"], ";", [1234.5, 2345]),
        (["1'234.5", "7"], ";", [1234.5, 7]),
    ],
)
def test_numbers(read_column, cells, separator, values):
    assert read_column(cells, separator=separator).inputs.numeric[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["987", "1,234"], ",", "'1,234' is ambiguous"),
        (["987", "1,234"], "\t", "'1,234' is ambiguous"),
        (["", "1,234", "2,345"], ";", "'1,234' is ambiguous: it could be 1.234 or 1234"),
        (["987", "1.234"], ";", "'1.234' is ambiguous"),
        (["3,5", "1.234"], ";", "'1.234' is ambiguous"),
        (["3.5", "1,234"], ",", "'1,234' is ambiguous"),
        (["3.5", "1,5", "2.5"], ";", "'1,5' has another decimal mark"),
        (["1", "oops", "3"], ",", "'oops' is not a number"),
        (["1", "oops"], ",", "'oops' is not a number"),
        (["1", "n.d.", "n.d.", "n.d.", "2"], ",", "'n.d.' is not a number"),
        (["1", "#DIV/0!", "3"], ",", "'#DIV/0!' is not a number"),
        (["1", "<0.5", "<0.5"], ",", "'<0.5' is not a number"),
        (["", "5%", "5%", "7%"], ",", "'5%' is not a number"),
        (["", "$5", "$6", "$7"], ",", "'.5' is not a number"),
        (["", "5 kg", "5 kg", "7 kg"], ",", "'5 kg' is not a number"),
        (["1", "inf", "3"], ",", "'inf' is infinite"),
        (["1", "-Inf", "NA", "2"], ",", "'-Inf' is infinite"),
        (["1", "1e999", "3"], ",", "'1e999' is infinite"),
    ],
)
def test_bad_cells_are_named(read_column, cells, separator, message):
    with pytest.raises(InputError, match=f"Line 3, column 'c': {message}"):
        read_column(cells, features=["c", "x"], separator=separator)


def test_an_unused_column_may_hold_anything(read_column):
    data = read_column(["1", "oops", "", "inf"], features=["x"])
    assert (data.inputs.names, len(data)) == (("x",), 4)


@pytest.mark.parametrize(
    "levels", [["None", "Some"], ["Na", "K"], ["AA", "Aa"], ["1st", "2nd"], ["18-25", "26-40", "41-65", ">65"], ["May"]]
)
def test_levels(read_column, levels):
    assert read_column(levels * 3).inputs.text["c"].tolist() == levels * 3


@pytest.mark.parametrize("gap", ["", " ", "NA", "N/A", "NaN", "null", "#N/A", "None", "-", ".", "?"])
def test_missing_numbers(read_column, gap):
    data = read_column([1, gap, 3], features=["c"])
    assert (data.dropped_rows, data.lines.tolist(), data.t.tolist()) == ((3,), [2, 4], [0, 4])


def test_missing_levels_and_targets(save):
    data = read_table(save("g,t\na,1\nNA,2\nb,\n,4\na,5\nb,6\n" + "a,7\n" * 20), "t")
    assert (data.dropped_rows, data.inputs.text["g"][:3].tolist()) == ((3, 4, 5), ["a", "a", "b"])
    assert data.dropped_note == "Dropped 3 rows with a missing value in g (2) and t (1): lines 3, 4 and 5."


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("ID", [7, 8, 9], "identifier"),
        ("index", [0, 1, 2], "identifier"),
        ("Row", ["a", "b", "c"], "identifier"),
        ("c", ["Ann", "Bo", "Cy"], "identifier"),
        ("c", ["2024-01-02", "2024-01-02", "2024-01-03"], "dates"),
        ("c", ["1/2/24", "1/2/24", "13/2/24"], "dates"),
        ("c", ["01.02.2024", "01.02.2024", ""], "dates"),
        ("c", ["2 Jan 2024", "2 Jan 2024", "Jan 3, 2024"], "dates"),
        ("c", ["2024-01-02T10:00:00Z"] * 3, "dates"),
        ("c", ["", "NA", ""], "empty"),
        ("c", ["5", "", "5"], "constant"),
    ],
)
def test_left_out(read_column, name, cells, reason):
    data = read_column(cells, name)
    assert (data.inputs.names, len(data)) == (("x",), 3)
    assert data.left_out[name].startswith(reason)


def test_asking_for_an_identifier(read_column):
    assert read_column([7, 8, 9], "id", ["id"]).inputs.numeric[:, 0].tolist() == [7, 8, 9]
    assert read_column("aab", "id", ["id"]).inputs.text["id"].tolist() == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("cells", "reason"), [("abc", "differs in every row"), (["2024-01-02"] * 3, "dates"), ([""] * 3, "empty")]
)
def test_asking_for_an_unusable_column(read_column, cells, reason):
    with pytest.raises(InputError, match=f"'c' cannot be a feature .*{reason}"):
        read_column(cells, features=["c"])


def test_constants_are_left_to_the_model(read_column):
    assert read_column([5, 5, 5]).inputs.names == ("c", "x")


def test_names_forgive_case_and_spaces(save):
    data = read_table(save(" Body  Mass ,Other, YIELD\n1,2,3\n4,5,6\n"), "yield", ["body_mass"])
    assert (data.inputs.names, data.target_name) == (("Body Mass",), "YIELD")


def test_an_exact_name_wins(save):
    data = read_table(save("T,t\n1,2\n3,4\n"), "t")
    assert (data.inputs.names, data.t.tolist()) == (("T",), [2, 4])


@pytest.mark.parametrize(
    ("text", "target", "features", "message"),
    [
        ("dose,yield\n1,2\n", "yeild", None, "Did you mean 'yield'"),
        ("Title\ndose,yield\n1,2\n", "yeild", None, "Did you mean 'yield'"),
        ("dose,t\n1,2\n", "t", ["doze"], "Did you mean 'dose'"),
        ("x,t\n1,2\n", "t", ["x", "t"], "is the target"),
        ("x,t\n1,2\n", "t", ["x", "x"], "asked for twice"),
        ("x,t\n1,a\n2,b\n", "t", None, "Line 2, column 't': 'a' is not a number"),
        ("x,t\n1,2\n2,inf\n", "t", None, "Line 3, column 't': 'inf' is infinite"),
        ("x,t\n1,\n2,\n", "t", None, "Every row has a missing value. Column 't'"),
        ("id,t\n1,2\n2,3\n", "t", None, "No column can be a feature .id: identifier"),
    ],
)
def test_refusals(save, text, target, features, message):
    with pytest.raises(InputError, match=message):
        read_table(save(text), target, features)


@pytest.fixture
def trained_on(save):
    return read_table(save("Dose,age,batch,t\n1,5,a,1\n2,6,a,2\n3,7,b,3\n4,8,b,4\n"), "t").inputs


def test_matching_keeps_training_names_and_kinds(save, trained_on):
    data = read_matching(save("BATCH,junk,T,dose\n01,x,5,1.5\n2,,6,2\n"), trained_on, ["batch", "Dose"], "t")
    assert (data.inputs.names, data.t.tolist()) == (("Dose", "batch"), [5, 6])
    assert (data.inputs.numeric.tolist(), data.inputs.text["batch"].tolist()) == ([[1.5], [2]], ["01", "2"])


def test_matching_without_a_target(save, trained_on):
    data = read_matching(save("dose,t\n1,\n,2\n3,\n"), trained_on, ["Dose"], None)
    assert (data.t.tolist(), data.lines.tolist(), data.dropped_rows) == ([0, 0], [2, 4], (3,))


def test_matching_one_column(save, trained_on):
    assert read_matching(save("dose\n1.5\n2\n"), trained_on, ["Dose"], None).inputs.numeric.tolist() == [[1.5], [2]]


def test_matching_no_columns(save, trained_on):
    assert read_matching(save("dose\n1.5\n2\n"), trained_on, [], None).inputs.numeric.shape == (2, 0)


@pytest.mark.parametrize(
    ("text", "message"), [("dose,z\n1,2\n", "Unknown column 'age'"), ("dose,age\n1,old\n", "Line 2, column 'age'")]
)
def test_matching_refusals(save, trained_on, text, message):
    with pytest.raises(InputError, match=message):
        read_matching(save(text), trained_on, ["Dose", "age"], None)
