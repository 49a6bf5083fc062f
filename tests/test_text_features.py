"""Text features of a table without a formula."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from reference import CASES

import bayescompare as bc

FAULTS = CASES / "faults"


def test_two_levels_are_one_clear_effect():
    comparison = bc.compare(bc.Model(), bc.read_table(FAULTS / "two_levels.csv", "y"), "evidence,exact", folds=0)
    assert comparison.verdict.agreements["evidence"].agrees
    night = comparison.fits["exact"].coefficients["shift[night]"]
    least_squares = smf.ols("y ~ years + shift", pd.read_csv(FAULTS / "two_levels.csv")).fit()
    effect, error = least_squares.params["shift[T.night]"], least_squares.bse["shift[T.night]"]
    assert (effect, error, night.sd) == approx((2.3, 0.4, 0.4), abs=0.05)
    assert effect - error / 4 < night.mean < effect  # the prior shrinks it a little


@pytest.mark.parametrize("method", ["evidence", "exact"])
def test_two_levels_equal_the_column_coded_0_and_1(method):
    table = pd.read_csv(FAULTS / "two_levels.csv")
    coded = table.assign(shift=(table["shift"] == "night").astype(int))
    text, numbers = (bc.fit(bc.Model(), bc.Dataset(frame, frame.y), method) for frame in (table, coded))
    assert text.log_evidence == approx(numbers.log_evidence)
    assert text.coefficients.to_frame().to_numpy() == approx(numbers.coefficients.to_frame().to_numpy())
    assert text.predict(table).sd == approx(numbers.predict(coded).sd)


def test_levels_do_not_share_the_slopes_precision():
    data = bc.read_table(FAULTS / "slope_and_levels.csv", "y")
    fit = bc.fit(bc.Model(), data, "evidence")
    assert fit.groups["levels"].sd.median == approx(0.8, abs=0.05)
    assert fit.predict({"age": [np.mean(data.inputs.numeric)], "family": ["new"]}).sd == approx([2.4], abs=0.05)


@pytest.mark.parametrize(
    ("name", "method", "log_evidence", "alpha", "mean", "sd"),
    [
        ("two_levels", "evidence", -259.742875, 0.3147808, 15.262820, 2.059947),
        ("two_levels", "exact", -263.754210, 0.2178249, 15.263687, 2.081930),
        ("slope_and_levels", "evidence", -183.770669, 0.02755966, 6.056941, 2.424319),
        ("slope_and_levels", "exact", -190.040261, 0.02452234, 6.056387, 2.487706),
    ],
)
def test_ridge_of_everything_is_the_model_of_version_0_1(name, method, log_evidence, alpha, mean, sd):
    """The figures are that version's, with the prediction at the first row."""
    fit = bc.fit(*bc.from_formula("y ~ ridge(.)", FAULTS / f"{name}.csv"), method)
    prediction = fit.predict(fit.data)
    assert fit.log_evidence == approx(log_evidence, abs=1e-5)
    assert (fit.alpha.median, prediction.mean[0], prediction.sd[0]) == approx((alpha, mean, sd), rel=1e-4)


@pytest.mark.parametrize("formula", [None, "y ~ ridge(.)", "y ~ ard(.)", "y ~ y_milli + ridge(x, z)"])
def test_a_copy_of_the_target_is_refused_by_name(formula):
    with pytest.raises(bc.InputError, match="y_milli in other units"):
        bc.compare(bc.Model(formula=formula), bc.read_table(FAULTS / "target_copy.csv", "y"), "evidence")
