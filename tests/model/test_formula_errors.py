"""Each fault in a formula gets a message with carets beneath its place."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescompare import InputError
from bayescompare.data.inputs import Inputs
from bayescompare.model.formula import learn_blocks, parse_formula

ROWS = np.arange(400.0)
INPUTS = Inputs(
    np.column_stack([ROWS + 1, 3 - ROWS, ROWS % 3, np.ones(400)]),
    ("x", "change", "few", "same"),
    {"g": np.tile(["A", "B"], 200), "one": np.full(400, "A"), "id": ROWS.astype(int).astype(str)},
)


def learn(text):
    return learn_blocks(parse_formula(text), INPUTS, np.arange(2, 402))


def message_and_marked(error):
    message, shown, carets = str(error).split("\n")
    return message, shown[carets.index("^") : len(carets)]


@pytest.mark.parametrize(
    ("text", "marked", "advice"),
    [
        ("x + g", "x + g", "needs a target"),
        ("~ x", "~", "target before it"),
        ("y ~ x ~ g", "~", "one ~"),
        ("y ~ x +", "", "term is missing"),
        ("y ~ (1 | g", "", "not closed"),
        ("y ~ x + * g", "*", "missing term"),
        ("y ~ body mass", "mass", "backquotes"),
        ("y ~ `body mass", "`", "each end"),
        ("y ~ x, g", ",", "Join terms with +"),
        ("y ~ I(x > 2)", ">", "cannot compare"),
        ("y ~ 'x'", "'x'", "backquotes"),
        ("y ~ 2*x", "2", "inside I()"),
        ("y ~ x + x^2", "x^2", "I(x^2)"),
        ("y ~ (x + g)^0.5", "0.5", "whole number"),
        ("y ~ (1 + x)*g", "1 + x", "outside them"),
        ("y ~ 0", "0", "no terms"),
        ("y/x ~ g", "y/x", "one column"),
        ("y ~ x + log(y)", "y", "is the target"),
        ("y ~ x +\n chnage", "chnage", "Did you mean 'change'"),
        ("y ~ sqr(x)", "sqr", "Did you mean 'sqrt'"),
        ("y ~ print(x)", "print", "Unknown function"),
        ("y ~ log(x, 2)", "log(x, 2)", "log2()"),
        ("y ~ log(2)", "log(2)", "names no column"),
        ("y ~ x + (x | g)", "x | g", "write (x || g)"),
        ("y ~ (0 + x + few | g)", "0 + x + few | g", "write (0 + x + few || g)"),
        ("y ~ x + 1 | g", "x + 1 | g", "needs brackets"),
        ("y ~ x:(1 | g)", "1 | g", "term of its own"),
        ("y ~ x - (1 | g)", "1 | g", "subtracted"),
        ("y ~ (1 | g + id)", "g + id", "(1 | a) + (1 | b)"),
        ("y ~ (0 | g)", "0", "Nothing is left"),
        ("y ~ log(g)", "log(g)", "g holds text, such as 'A'"),
        ("y ~ (g || id)", "g", "holds text"),
        ("y ~ s(g)", "g", "holds text"),
        ("y ~ s(factor(x))", "factor(x)", "gives levels"),
        ("y ~ x + log(change)", "log(change)", "on line 5, where change is 0. Only a positive"),
        ("y ~ sqrt(change)", "sqrt(change)", "on line 6, where change is -1"),
        ("y ~ ridge(I(x/few))", "I(x/few)", "on line 2, where x is 1 and few is 0. It divides by 0"),
        ("y ~ exp(x*x)", "exp(x*x)", "too large"),
        ("y ~ x + g + x", "x", "given twice"),
        ("y ~ x + X", "X", "given twice"),
        ("y ~ x:g + g:x", "g:x", "given twice"),
        ("y ~ (1 | g) + (x || g)", "x || g", "g is given twice"),
        ("y ~ (1 | g:id) + (1 | id:g)", "1 | id:g", "given twice"),
        ("y ~ s(x) + s(x, k=5)", "s(x, k=5)", "given twice"),
        ("y ~ ridge(x, few) + ard(x)", "x", "given twice"),
        ("y ~ 0 + ridge(x)", "ridge(x)", "need the intercept"),
        ("y ~ g + ridge(x) - 1", "ridge(x)", "need the intercept"),
        ("y ~ ridge(.) + ard(.)", ".", "given twice"),
        ("y ~ . + ridge(.)", ".", "given twice"),
        ("y ~ . + I(x^2)", ".", "(. + x) or (. - x)"),
        ("y ~ x + change + few + g + id + ridge(.)", ".", "is constant"),
        ("y ~ ridge('gene*')", "'gene*'", "matches no column"),
        ("y ~ ridge(x + few)", "x + few", "commas"),
        ("y ~ ridge(x, same)", "same", "is 1 in every row"),
        ("y ~ s(few)", "s(few)", "3 distinct values"),
        ("y ~ s(x, k=3)", "3", "from 4 to 200"),
        ("y ~ s(x, k=1e999)", "1e999", "from 4 to 200"),
        ("y ~ s(x, change)", "s(x, change)", "s(x) + s(z)"),
        ("y ~ s(x, by=g)", "by=g", "does not take by="),
        ("y ~ s(g, bs='re')", "bs='re'", "(1 | g)"),
        ("y ~ s(x):g", "s(x)", "term of its own"),
        ("y ~ 0 + s(x)", "s(x)", "needs the intercept"),
        ("y ~ te(x, few)", "te", "does not fit te()"),
        ("y ~ x + offset(few)", "offset", "Subtract"),
        ("y ~ poly(x, 2)", "poly", "I(x^2)"),
        ("y ~ x + one", "one", "only one level"),
        ("y ~ (1 | same)", "1 | same", "only one level, '1'"),
        ("y ~ id:factor(x)", "id:factor(x)", "160,001, and the limit is 5,000"),
    ],
)
def test_errors_point_at_their_place(text, marked, advice):
    with pytest.raises(InputError) as caught:
        learn(text)
    message, found = message_and_marked(caught.value)
    assert advice in message
    assert found == marked


def test_a_target_without_a_log_names_its_line():
    with pytest.raises(InputError, match="on line 9, where y is -2") as caught:
        parse_formula("log(y) ~ x").transform_target(np.array([1.0, -2, 0]), [8, 9, 10])
    assert message_and_marked(caught.value)[1] == "log(y)"


def test_a_tables_header_is_checked_with_carets():
    with pytest.raises(InputError, match="Did you mean 'height'") as caught:
        parse_formula("log(heigth) ~ x").find_features(["height", "x"])
    assert message_and_marked(caught.value)[1] == "heigth"
    with pytest.raises(InputError, match="is the target"):
        parse_formula("height ~ Height").find_features(["height", "x"])


def test_callers_can_point_at_a_column_or_a_group():
    blocks = learn("y ~ x*g + (x || id)")
    assert message_and_marked(blocks.column_error("x:g[B]", "Dependent.")) == ("Dependent.", "x*g")
    assert message_and_marked(blocks.column_error("g[B]", "Dependent.")) == ("Dependent.", "g")
    assert message_and_marked(blocks.group_error("id", "Like noise.")) == ("Like noise.", "x || id")


def test_a_long_formula_is_shown_round_the_fault():
    terms = " + ".join(f"I(x^{power})" for power in range(30))
    with pytest.raises(InputError) as caught:
        learn(f"y ~ {terms} + typo + {terms.replace('x', 'few')}")
    assert message_and_marked(caught.value)[1] == "typo"
    assert len(str(caught.value).split("\n")[1]) <= 80


def test_carets_allow_for_wide_characters():
    with pytest.raises(InputError) as caught:
        parse_formula("体重 ~ ?")
    assert str(caught.value).endswith("\n  体重 ~ ?\n         ^")


def columns(count, between):
    return between.join(f"x{index}" for index in range(count))


@pytest.mark.parametrize(
    "right",
    [
        columns(2000, " + "),
        "(" * 3000 + "x" + ")" * 3000,
        "-" * 5000 + "x",
        "I(" + "x^" * 3000 + "x)",
        columns(40, "*"),
        f"({columns(400, '+')})^400",
    ],
    ids=["length", "brackets", "signs", "powers", "terms", "pairs"],
)
def test_limits_need_no_table(right):
    with pytest.raises(InputError, match="limit"):
        parse_formula(f"y ~ {right}")


def test_a_long_sum_is_not_deep():
    assert len(parse_formula(f"y ~ {columns(600, '+')} + I({columns(1000, '+')})").columns) == 1000


def test_too_many_columns_are_refused():
    inputs = Inputs(np.arange(100_001.0)[:, None], ("id",))
    with pytest.raises(InputError, match="limit is 100,000"):
        learn_blocks(parse_formula("y ~ (1 | id)"), inputs)


PIECES = st.recursive(
    st.sampled_from(["x", "few", "change", "same", "g", "one", "0", "1", "2", ".", "'f*'", "k=5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([*"+++-:*/^|,", "||"]), inner).map(" ".join),
        st.builds("{}({})".format, st.sampled_from(["", "", "-", "I", "log", "factor", "s", "ridge", "ard"]), inner),
    ),
    max_leaves=6,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(PIECES)
def test_any_formula_gives_finite_columns_or_an_input_error(right):
    blocks = []
    with contextlib.suppress(InputError):
        learnt = learn(f"y ~ {right}")
        blocks = [*learnt.flat, *(block for group in learnt.groups.values() for block in group)]
    for block in blocks:
        values = block.columns(INPUTS)
        assert values.shape == (400, len(block.names))
        assert np.isfinite(values).all()
