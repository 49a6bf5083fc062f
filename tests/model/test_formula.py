"""What formulas mean. The names of flat columns are those of model.matrix in R 4.6, with brackets round the levels."""

import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import BSpline

from bayescompare import InputError
from bayescompare.data.inputs import Inputs
from bayescompare.model.formula import learn_blocks, parse_formula, require_usable, unusable_rows

RNG = np.random.default_rng(0)
X, Z, GENE1, GENE2 = RNG.uniform(1, 3, (4, 24))
CODE = np.tile([10.0, 2, 9, 2], 6)
A, B = np.tile(list("ABC"), 8), np.repeat(list("PQ"), 12)


def table(**changes):
    columns = {"x": X, "z": Z, "code": CODE, "gene1": GENE1, "gene2": GENE2, "a": A, "b": B} | changes
    text = {name: values for name, values in columns.items() if values.dtype.kind == "U"}
    numeric = {name: values for name, values in columns.items() if name not in text}
    return Inputs(np.column_stack(list(numeric.values())), tuple(numeric), text)


INPUTS = table()


def learn(right, inputs=INPUTS):
    return learn_blocks(parse_formula(f"y ~ {right}"), inputs)


def names(blocks):
    return [name for block in blocks for name in block.names]


def matrix(blocks, inputs=INPUTS):
    return np.hstack([block.columns(inputs) for block in blocks])


def standardised(x):
    return (x - x.mean()) / x.std()


def test_what_a_formula_says_before_it_meets_a_table():
    formula = parse_formula("log(`body mass`) ~ log.light + factor(k) + x + (x || g/x) + ridge(.)")
    assert (formula.target, formula.transform, formula.target_label) == ("body mass", "log", "log(body mass)")
    assert (formula.columns, formula.level_columns) == (("log.light", "k", "x", "g"), ("k", "g"))
    assert formula.wants_other_columns
    assert not parse_formula("yield ~ x").wants_other_columns
    assert pickle.loads(pickle.dumps(formula)) == formula


@pytest.mark.parametrize(("left", "expected"), [("y", [1, 4]), ("sqrt(y)", [1, 2]), ("log(y)", [0, np.log(4)])])
def test_targets(left, expected):
    assert parse_formula(f"{left} ~ 1").transform_target(np.array([1.0, 4])) == approx(expected)


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("1", "intercept"),
        ("x*z", "intercept x z x:z"),
        ("z:x + x", "intercept x z:x"),
        ("x*z + x - x:z", "intercept x z"),
        ("(x + z + b)^2 - 1", "x z b[P] b[Q] x:z x:b[Q] z:b[Q]"),
        ("-1 + x + 1", "intercept x"),
        ("a*b", "intercept a[B] a[C] b[Q] a[B]:b[Q] a[C]:b[Q]"),
        ("0 + a + b", "a[A] a[B] a[C] b[Q]"),
        ("0 + b:a", "b[P]:a[A] b[Q]:a[A] b[P]:a[B] b[Q]:a[B] b[P]:a[C] b[Q]:a[C]"),
        ("b/x", "intercept b[Q] b[P]:x b[Q]:x"),
        ("x + x:b", "intercept x x:b[Q]"),
        ("(x:a)/b - 1", "x:a[A] x:a[B] x:a[C] x:a[A]:b[Q] x:a[B]:b[Q] x:a[C]:b[Q]"),
        ("factor(code)", "intercept factor(code)[9] factor(code)[10]"),
        ("log( x )+I(x^2)", "intercept log(x) I(x^2)"),
    ],
)
def test_flat_columns_are_rs(right, expected):
    flat = learn(right).flat
    assert names(flat) == expected.split()
    known = {"intercept": 1, "x": X, "z": Z, "log(x)": np.log(X), "I(x^2)": X**2}
    for label, cells in {"a": A, "b": B, "factor(code)": CODE.astype(int)}.items():
        known |= {f"{label}[{level}]": cells == level for level in cells}
    for name, column in zip(names(flat), matrix(flat).T, strict=True):
        assert column == approx(np.prod([known[part] for part in name.split(":")], axis=0))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(-x^2)", -(X**2)),
        ("I(2^-x^z)", 2 ** -(X**Z)),
        ("I(x - z - 1)", X - Z - 1),
        ("I(x/z*2 + .5e1)", X / Z * 2 + 5),
        ("I((x + z)**2)", (X + Z) ** 2),
        ("sqrt(abs(sin(x) - exp(z)))", np.sqrt(np.abs(np.sin(X) - np.exp(Z)))),
    ],
)
def test_arithmetic(term, expected):
    assert matrix(learn(f"0 + {term}").flat)[:, 0] == approx(expected)


def test_names_are_matched_as_elsewhere_and_shown_as_the_table_has_them():
    blocks = learn("body_mass + log(`Body Mass`) + (1 | A)", table(**{"Body Mass": Z}))
    assert (names(blocks.flat), list(blocks.groups)) == (["intercept", "Body Mass", "log(`Body Mass`)"], ["a"])


@pytest.mark.parametrize(
    ("right", "widths"),
    [
        ("x", {}),
        ("(1 | code) + (1 | a:b)", {"code": 3, "a:b": 6}),
        ("(1 | b/a/code)", {"b": 2, "b:a": 6, "b:a:code": 18}),
        ("(x + z || a)", {"a": 3, "x | a": 3, "z | a": 3}),
        ("(x - 1 | factor(code))", {"x | code": 3}),
        ("s(x) + s(log(z), k = 6)", {"s(x)": 8, "s(log(z))": 4}),
        ("ridge(x,  a) + ridge('GENE?')", {"ridge(x, a)": 4, "ridge('GENE?')": 2}),
        ('x + ard(.) + ridge("gene*") - z', {"code": 1, "a": 3, "b": 2, 'ridge("gene*")': 2}),
        ("gene1 + ard('gene*', factor(code))", {"gene2": 1, "factor(code)": 3}),
    ],
)
def test_groups_have_their_names_and_sizes(right, widths):
    groups = learn(right).groups
    assert [(name, sum(block.width for block in group)) for name, group in groups.items()] == list(widths.items())


def test_slopes_are_on_raw_values_and_a_new_level_counts_their_square():
    groups = learn("(0 + x + log(z):x || b)").groups
    new = table(b=np.full(24, "new"))
    for name, slope in (("x | b", X), ("x:log(z) | b", X * np.log(Z))):
        assert matrix(groups[name]) == approx(slope[:, None] * (B[:, None] == ["P", "Q"]))
        assert groups[name][0].unseen(new) == approx(slope**2)
        assert not matrix(groups[name], new).any()


def test_ridge_standardises_numbers_and_keeps_every_level():
    (group,) = learn("ridge(b, log(z), x)").groups.values()
    assert names(group) == ["x", "log(z)", "b[P]", "b[Q]"]
    assert matrix(group) == approx(np.column_stack([standardised(X), standardised(np.log(Z)), B == "P", B == "Q"]))


def test_the_dot_leaves_out_the_target_named_columns_and_constants():
    blocks = learn(". - gene1 + (1 | a) + s(z) + factor(code)", table(y=Z, gene2=np.full(24, 0.1), b=np.full(24, "P")))
    assert names(blocks.flat) == ["intercept", "x", "factor(code)[9]", "factor(code)[10]", "z"]
    assert blocks.constant_features == ("gene2", "b")


@pytest.mark.parametrize(("right", "has_x"), [("(. + x) + I(x^2)", True), ("(. - x) + I(x^2)", False)])
def test_the_dot_beside_a_function_of_a_column(right, has_x):
    assert ("x" in names(learn(right).flat)) == has_x


def test_only_the_columns_that_are_read_are_asked_of_a_table():
    formula, header = parse_formula("Y ~ X + ridge('gene*')"), ["gene2", "note", "y", "x", "gene1"]
    assert (formula.find_target(header), formula.find_features(header)) == ("y", ("gene2", "x", "gene1"))


@pytest.mark.parametrize("right", ["s(x, k=7)", "x + s(x, k=7)"])
def test_a_smooth_is_a_p_spline_whose_weights_are_its_second_differences(right):
    blocks = learn(right)
    (smooth,) = blocks.groups["s(x)"]
    assert names(blocks.flat) == ["intercept", smooth.label]
    knots = X.min() + np.ptp(X) / 4 * np.arange(-3, 8)
    coefficients = np.random.default_rng(1).normal(size=7)
    curve = BSpline(knots, coefficients, 3)
    weights = np.diff(coefficients, 2)
    line = np.polyfit(X, curve(X), 1)
    assert np.polyval(line, X) + smooth.columns(INPUTS) @ weights == approx(curve(X))
    for edge, beyond in ((X.min(), -4.0), (X.max(), 9.0)):
        tangent = curve(edge) + curve(edge, nu=1) * (beyond - edge)
        assert np.polyval(line, beyond) + smooth.at(np.array([beyond])) @ weights == approx([tangent])


def test_a_smooths_straight_part_counts_as_a_main_effect():
    assert names(learn("s(x) + x:b").flat) == ["intercept", "x", "x:b[Q]"]
    assert names(learn("0 + b + s(x)").flat) == ["b[P]", "b[Q]", "x"]


def test_rows_that_cannot_be_predicted_are_found_and_named():
    flat = learn("a + log(x)").flat
    new = table(a=np.where(np.arange(24) == 2, "D", A), x=np.where(np.arange(24) == 5, 0, X))
    assert np.flatnonzero(unusable_rows(flat, new)).tolist() == [2, 5]
    with pytest.raises(InputError, match="a has the new level 'D' on line 4"):
        require_usable(flat, new, np.arange(2, 26))
    with pytest.raises(InputError, match="new level 'D'"):
        flat[1].columns(new)
    with pytest.raises(InputError, match="where x is 0"):
        flat[2].columns(new)


def is_plain(value):
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, str | int | float | np.ndarray)


def test_every_block_is_plain_data_and_reads_only_its_features():
    blocks = learn("a*log(x) + s(z) + (sqrt(x) || code) + ridge(gene1, exp(gene2), b)")
    everything = [*blocks.flat, *(block for group in blocks.groups.values() for block in group)]
    assert len({block.kind for block in everything}) == len({type(block) for block in everything}) == 7
    for block in everything:
        expected = block.columns(INPUTS)
        fields = {field.name: getattr(block, field.name) for field in dataclasses.fields(block)}
        assert is_plain(tuple(fields.values()))
        assert expected.shape == (24, block.width) == (24, len(block.names))
        for copy in (type(block)(**fields), pickle.loads(pickle.dumps(block))):
            assert copy.columns(INPUTS.only(block.features).take(slice(3, 5))) == approx(expected[3:5])


def test_the_parser_is_imported_only_to_parse():
    code = "import sys, bayescompare.model.formula; sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
