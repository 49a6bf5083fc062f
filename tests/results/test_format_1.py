"""The fixtures, and the numbers beside them, were written by version 0.1.0. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.report import write_report

SAVED = Path(__file__).parent / "format-1"
NAMES = sorted(path.name for path in SAVED.iterdir() if path.is_dir())
ESTIMATES = json.loads((SAVED / "estimates.json").read_text())
CUT_TAIL = 2e-4
"""Version 0.1.0 cut the tail of exact sds. At worst here it gave 0.132504, where a dense grid gives 0.132518."""


def fits_of(result):
    if isinstance(result, bc.Comparison):
        return result.fits
    return {name: candidate.fit for name, candidate in result.candidates.items()}


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize("name", NAMES)
def test_every_value_of_the_old_summary_comes_back(name):
    then = json.loads((SAVED / name / "summary.json").read_text())
    del then["format"], then["file_notes"]
    now = dict(leaves(bc.load(SAVED / name).to_dict()))
    for path, value in leaves(then):
        tolerance = CUT_TAIL if "exact" in path and path[-1] == "sd" else 1e-9
        assert now[path] == (approx(value, rel=tolerance) if isinstance(value, float) else value), path


@pytest.mark.parametrize("name", ["comparison", "student-t", "selection"])
def test_numeric_results_predict_as_they_did(name):
    result = bc.load(SAVED / name)
    fits = result.fits if name != "selection" else {"best": result.choose()}
    expected = json.loads((SAVED / "predictions.json").read_text())[name]
    for method, fit in fits.items():
        assert fit.predict([[2.5]]).to_frame().drop(columns="sd").iloc[0].tolist() == approx(expected[method])


@pytest.mark.parametrize("name", ESTIMATES["results"])
def test_levels_and_splines_keep_the_model_that_they_were_fitted_with(name):
    """The new rows lie inside and beyond the training range, and have new levels of one feature and of two."""
    fits = fits_of(bc.load(SAVED / name))
    assert list(fits) == list(ESTIMATES["results"][name])
    for key, then in ESTIMATES["results"][name].items():
        fit = fits[key]
        now = {"predictions": fit.predict(pd.DataFrame(ESTIMATES["new_rows"])), "weights": fit.weights}
        assert list(fit.weights.names) == then["names"]
        assert len(fit.groups) == 1
        if "coefficients" in then:
            now["coefficients"] = fit.coefficients
            assert list(fit.coefficients.names) == then["coefficient_names"]
        for part, estimates in now.items():
            for column, values in estimates.to_frame().items():
                tolerance = CUT_TAIL if (fit.method, column) == ("exact", "sd") else 1e-9
                expected = np.array(then[part][column], dtype=float)
                assert values.to_numpy() == approx(expected, rel=tolerance), (key, part, column)


@pytest.mark.parametrize("name", NAMES)
def test_an_old_result_is_scored_as_it_was_and_saves_in_the_new_format(tmp_path, name):
    old = bc.load(SAVED / name)
    again = bc.load(bc.save(old, tmp_path))
    assert json.loads((tmp_path / "summary.json").read_text())["format"] == 2
    assert again.to_dict() == old.to_dict()
    assert repr(again) == repr(old)
    for key, fit in fits_of(again).items():
        scores = old.scores[key] if isinstance(old, bc.Comparison) else old.candidates[key].scores
        if "loo" in scores:
            assert bc.loo(fit).pointwise == approx(scores["loo"].pointwise, abs=1e-6)
        elif "waic" in scores:  # PSIS now allows for the chains' efficiency, so only WAIC is as it was
            assert bc.waic(fit).pointwise == approx(scores["waic"].pointwise)
            assert np.isfinite(bc.loo(fit).elpd)
        else:
            assert np.isfinite(bc.loo(fit, np.arange(2)).elpd)


def test_old_fits_describe_themselves_as_new_ones_do():
    old = bc.load(SAVED / "levels")
    for method, fit in old.fits.items():
        assert fit.traits == fit.fitter.traits
        if not fit.traits.stochastic:
            refit = fit.fitter.run(old.problem)
            assert refit.details == fit.details
            assert refit.ratio == approx(fit.ratio), method
    assert old.fits["nuts"].chains[:2] == (2, 150)
    assert old.fits["nuts"].fitter.options.draws == 150
    assert len(old.fits["advi"].elbo) == old.fits["advi"].diagnostics["steps"]
    assert old.fits["mackay"].iterates.alpha[-1] == approx(old.fits["mackay"].alpha.median)


@pytest.mark.parametrize("name", ["levels", "selection-levels"])
def test_an_old_result_has_a_report(tmp_path, name):
    write_report(bc.load(SAVED / name), tmp_path / "report.html")
    assert "2 levels" in (tmp_path / "report.html").read_text(encoding="utf-8")
