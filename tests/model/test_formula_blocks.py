import pickle

import numpy as np
import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import Expanded, Indicator, Levels, Ones, learn_combinations


def table(**columns):
    arrays = {name: np.array(values) for name, values in columns.items()}
    text = {name: values for name, values in arrays.items() if values.dtype.kind == "U"}
    numeric = {name: values for name, values in arrays.items() if name not in text}
    rows = len(next(iter(arrays.values())))
    return Inputs(np.array(list(numeric.values()), dtype=float).reshape(-1, rows).T, tuple(numeric), text)


def levels(inputs, *factors, slope=None):
    return Levels(factors, learn_combinations(inputs, factors), slope)


def spline(basis="spline_6", **options):
    return Expanded(("x",), basis, np.array([1.0]), np.array([2.0]), np.array([-1.0]), np.array([3.0]), **options)


def test_ones():
    assert (Ones().names, Ones().columns(table(x=[3, 4])).tolist()) == (("intercept",), [[1], [1]])


def test_expanded_standardises_the_named_columns_then_expands_them():
    inputs = table(b=[1, 5, 3], other=[0, 0, 0], a=[2, 4, 8])
    block = Expanded(("a", "b"), "poly_2,fm", np.array([2.0, 1]), np.array([2.0, 4]), np.empty(0), np.empty(0))
    a, b = np.array([0, 1, 3]), np.array([0, 1, 0.5])
    assert (block.width, block.names) == (5, ("a", "a^2", "b", "b^2", "a*b"))
    assert block.columns(inputs).tolist() == np.column_stack([a, a**2, b, b**2, a * b]).tolist()
    assert pickle.loads(pickle.dumps(block)).columns(inputs).tolist() == block.columns(inputs).tolist()


@pytest.mark.parametrize("size", [4, 5, 9])
@pytest.mark.parametrize(("edge", "outwards"), [(-1.0, -1), (7.0, 1)])
def test_splines_go_on_along_their_tangent(size, edge, outwards):
    step = 1e-6 * outwards
    inside, at, beyond = spline(f"spline_{size}").columns(table(x=[edge - step, edge, edge + 5 * outwards]))
    assert beyond == approx(at + 5 * outwards * (at - inside) / step, abs=1e-4)


def test_splines_of_old_results_stay_constant_and_other_terms_do_not():
    at, beyond = spline("spline_5,linear", straight_beyond=False).columns(table(x=[7, 21]))
    assert beyond.tolist() == [*at[:5], 10]


def test_a_third_level_of_an_indicator_sits_at_the_mean():
    block = Indicator("g", ("no", "yes"), 0.2, 0.4)
    inputs = table(g=["yes", "no", "maybe"])
    assert block.names == ("g[yes]",)
    assert block.columns(inputs)[:, 0] == approx([2, -0.5, 0])
    assert block.unseen(inputs) == approx([0, 0, 2.5**2])


@pytest.mark.parametrize("codes", [[10, 9, 308, 9], ["10", "9", "308", "9"]])
@pytest.mark.parametrize("new", [[308, 9, 11], ["308", "9", "other"], ["308.0", "9", "11"]])
def test_codes_sort_by_value_and_match_as_text_or_numbers(codes, new):
    block = levels(table(g=codes), "g")
    assert block.names == ("g[9]", "g[10]", "g[308]")
    assert block.columns(table(g=new)).tolist() == [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert block.unseen(table(g=new)).tolist() == [0, 0, 1]


def test_padded_codes_match_numbers_unless_that_is_ambiguous():
    block = levels(table(g=["007", "1.1", "1.10"]), "g")
    assert block.codes(table(g=[7, 1.1])).tolist() == [2, -1]
    assert block.codes(table(g=["7", "1.10"])).tolist() == [-1, 1]


def test_codes_too_long_for_a_float_are_refused():
    with pytest.raises(bc.InputError, match="too many digits"):
        levels(table(g=[1e17, 2]), "g")


def test_combinations_with_a_slope():
    block = levels(table(a=list("qpqp"), b=[10, 2, 2, 2], x=[0, 0, 0, 0]), "a", "b", slope="x")
    new = table(a=list("qppr"), b=[10, 10, 2, 2], x=[2, 3, 4, 5])
    assert (block.names, block.features) == (("x:a:b[p:2]", "x:a:b[q:2]", "x:a:b[q:10]"), ("x", "a", "b"))
    assert block.columns(new).tolist() == [[0, 0, 2], [0, 0, 0], [4, 0, 0], [0, 0, 0]]
    assert block.unseen(new).tolist() == [0, 9, 0, 25]


def test_combinations_match_a_search_by_hand():
    rng = np.random.default_rng(0)
    old, new = (rng.choice(["a", "a:b", "b", "c", "b:c"], (rows, 3)) for rows in (40, 200))
    block = levels(table(f=old[:, 0], g=old[:, 1], h=old[:, 2]), "f", "g", "h")
    expected = (new[:, None, :] == block.levels).all(axis=2)
    assert block.width == len({tuple(row) for row in old})
    assert block.columns(table(f=new[:, 0], g=new[:, 1], h=new[:, 2])).tolist() == expected.tolist()
