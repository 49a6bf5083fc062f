"""Kinds of fault that users have met in similar tools."""

from dataclasses import replace

import numpy as np
import pytest
from grouped import Dense
from pytest import approx
from reference import INFERRING, basis_of, case
from scipy import stats

import bayescompare as bc
from bayescompare.cli.main import main
from bayescompare.methods import METHODS
from bayescompare.posterior.precisions import Points
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Reference
from bayescompare.scores.folds import s_folds

LINE = case("line")
X, T = LINE.inputs.numeric, LINE.t
RAW = bc.Model(intercept="none", standardize=False)


def assert_same_ratio(fit, other):
    """Rounding sends a chain down another path, so draws agree only within Monte Carlo error."""
    if fit.method == "nuts":
        exact = bc.fit(other.model, other.data, "exact")
        assert Reference(exact, other.data).monte_carlo_errors(fit) < MONTE_CARLO_ERRORS
    else:
        assert fit.ratio == approx(other.ratio, rel=1e-4)


@pytest.mark.parametrize("method", INFERRING)
@pytest.mark.parametrize(("x_unit", "t_unit"), [(1, 1e6), (1, 1e-6), (1e-9, 1), (1e-9, 1e-9)])
def test_units_do_not_change_the_ratio(method, x_unit, t_unit):
    fit, plain = bc.fit(bc.Model(), bc.Dataset(X * x_unit, T * t_unit), method), bc.fit(bc.Model(), LINE, method)
    assert_same_ratio(fit, plain)
    monte_carlo_error = plain.weights.sd[0] / np.sqrt(plain.diagnostics.get("ess_bulk", 1e12))
    assert fit.weights.mean[0] / t_unit == approx(plain.weights.mean[0], abs=4 * monte_carlo_error)


@pytest.mark.parametrize("method", INFERRING)
@pytest.mark.parametrize(("x_shift", "t_shift"), [(1000, 0), (0, 1000)])
def test_shifts_do_not_change_the_ratio(method, x_shift, t_shift):
    fit = bc.fit(bc.Model(), bc.Dataset(X + x_shift, T + t_shift), method)
    assert_same_ratio(fit, bc.fit(bc.Model(), LINE, method))
    sd = fit.predict(x_shift + 2.5 + np.array([[-0.5], [0.0], [0.5]])).sd
    assert sd.argmin() == 1
    if method == "evidence":
        assert sd[1] == approx(0.18303, abs=5e-6)


def test_evidence_of_a_column_of_ones():
    fit = bc.fit(RAW, bc.Dataset([[1], [1]], [1, 3]), "fixed", alpha=1, beta=1)
    assert fit.log_evidence == approx(-4.7205165, abs=1e-7)


def test_unseen_directions_keep_their_prior_variance():
    fit = bc.fit(RAW, bc.Dataset([[1, 1]], [2]), "fixed", alpha=2, beta=1)
    assert fit.weights.mean == approx([0.5, 0.5])
    assert fit.log_evidence == approx(-2.2655121, abs=1e-7)
    assert fit.predict([[1, -1]]).sd ** 2 == approx([2])


@pytest.mark.parametrize("method", INFERRING)
@pytest.mark.parametrize("intercept", ["free", "penalized"])
@pytest.mark.parametrize("target", [np.full(6, 0.1), 0.3 * X[:, 0] + 0.7, 1e-9 * X[:, 0] + 1e-3])
def test_no_noise_is_refused(method, intercept, target):
    with pytest.raises(bc.InputError, match="no noise to estimate, and β has no finite value"):
        bc.fit(bc.Model(intercept=intercept), bc.Dataset(X, target), method)


def test_a_repeated_row_of_wide_data_is_named_as_the_cause():
    wide = case("wide")
    repeated = bc.Dataset(np.vstack([wide.inputs.numeric, wide.inputs.numeric[2]]), np.append(wide.t, wide.t[2]))
    with pytest.raises(bc.InputError, match=rf"no noise.*repeated rows \(line {len(repeated)} repeats 3\)"):
        bc.fit(bc.Model(), repeated)


def test_a_constant_feature_is_left_out_and_named():
    data = bc.Dataset(np.column_stack([np.full(6, 0.1), X]), T, names=["c", "x"])
    fit = bc.fit(bc.Model(), data)
    assert fit.weights.names == ("x",)
    assert "Left out: c (constant)" in repr(fit)
    assert fit.ratio == approx(bc.fit(bc.Model(), LINE).ratio)
    assert fit.predict([[7.0, 2.5]]).mean == approx([T.mean()])


def test_an_iteration_stopped_early_is_consistent_and_says_so():
    fit = bc.fit(bc.Model(intercept="penalized"), LINE, "mackay", max_iterations=1)
    basis = basis_of(fit)
    assert not fit.converged
    assert fit.weights.mean == approx(np.linalg.solve(fit.ratio.median * np.eye(2) + basis.T @ basis, basis.T @ T))
    assert (fit.alpha.median, fit.beta.median) == approx((fit.path["alpha"][-1], fit.path["beta"][-1]))


def test_advi_reaches_large_coefficients():
    fit = bc.fit(bc.Model(), bc.Dataset(np.arange(6), [501, 458, 421, 382, 339, 299]), "advi")
    assert fit.converged
    assert fit.coefficients.mean == approx([500, -40], abs=0.5)


@pytest.mark.parametrize("method", INFERRING)
@pytest.mark.parametrize("rows", [1, 11])
def test_prediction_on_another_number_of_rows(method, rows):
    x = np.linspace(1, 4, rows)
    assert bc.fit(bc.Model(), LINE, method).predict(x[:, None]).mean == approx(1.04 + 1.98 * x, abs=0.05)


def test_a_chain_that_misses_the_small_variances_is_flagged():
    model, data = bc.Model(prior="gamma:0.001,0.001"), case("dyestuff")
    exact, nuts = bc.fit(model, data, "exact"), bc.fit(model, data, "nuts")
    # P(1/α < 10) is 0.122 to three places.
    below, above = exact.posterior.precisions.log_quantiles("alpha", 1 - np.array([0.1225, 0.1215]))
    assert below < -np.log(10) < above

    draws = exact.posterior.precisions.draw(np.random.default_rng(0))
    kept = np.flatnonzero(draws.log_alpha < -np.log(10))[:3200].reshape(4, -1)
    stuck = Points(draws.log_alpha.ravel()[kept, None], draws.log_beta.ravel()[kept])
    stuck_fit = replace(nuts, posterior=replace(nuts.posterior, precisions=stuck))
    assert Reference(exact, data).monte_carlo_errors(stuck_fit) > MONTE_CARLO_ERRORS


def test_folds_are_shuffled():
    folds = s_folds(bc.fit(bc.Model(), bc.outliers()).problem, 10, seed=0, most_scored=105)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(105))
    assert sum((fold.held_out >= 100).any() for fold in folds) >= 3


def test_dyestuff_gives_the_published_reml_fit():
    fit = bc.fit(bc.Model(), case("dyestuff"), "evidence")
    assert (1 / fit.alpha.median, 1 / fit.beta.median) == approx((1764.05, 2451.25), abs=0.005)
    assert -2 * fit.log_evidence == approx(319.654, abs=5e-4)


@pytest.mark.parametrize("prior", ["gamma:2,2", "log-normal:0,1"])
def test_a_hyperprior_that_bounds_beta_makes_repeated_rows_usable(prior):
    wide = case("wide")
    repeated = bc.Dataset(np.vstack([wide.inputs.numeric, wide.inputs.numeric[2]]), np.append(wide.t, wide.t[2]))
    comparison = bc.compare(bc.Model(prior=prior), repeated, "evidence,exact", folds=3)
    assert "repeated rows" in comparison.failures["evidence"]
    assert not [note for note in comparison.notes if "exact" in note or "verdict" in note]
    fit = comparison.fits["exact"]
    density = {
        "gamma:2,2": lambda sd: stats.gamma(2, scale=0.5).logpdf(sd**-2) + np.log(2 / sd**3),
        "log-normal:0,1": stats.lognorm(1).logpdf,
    }[prior]
    assert fit.log_evidence == approx(Dense(fit).grid([np.arange(-7, 4, 0.1)] * 2, density)[2], abs=1e-4)


@pytest.mark.parametrize(
    ("model", "methods", "options"),
    [
        (bc.Model(), "evidence,exact", {"shortcut": True}),
        (bc.Model(), "evidence,advi", {"joint": True}),
        (bc.Model(), "exact", {"draws": 50}),
        (bc.Model(noise="student-t"), None, {"alpha": 1.0}),
    ],
)
def test_an_option_that_no_method_reads_is_refused(model, methods, options):
    with pytest.raises(bc.InputError, match=f"{next(iter(options))} is used only by the method"):
        bc.compare(model, LINE, methods, **options)


def test_too_few_draws_for_psis_cost_only_that_score():
    comparison = bc.compare(bc.Model(), LINE, draws=10, chains=2, retries=0, folds=2)
    assert list(comparison.fits) == ["evidence", "exact", "nuts", "advi"]
    assert any("PSIS needs" in note for note in comparison.notes)


@pytest.mark.parametrize(
    "step",
    [
        "scoring.score_test",
        "comparison.judging.reach_verdict",
        "comparison.run.PathTracer.add_fold",
        "comparison.run.PathTracer.trace",
        "comparison.run.evidence_surface",
    ],
)
def test_no_failure_after_the_fits_loses_them(monkeypatch, tmp_path, step):
    monkeypatch.setattr(f"bayescompare.jobs.{step}", lambda *arguments, **keywords: 1 / 0)
    comparison = bc.load(bc.save(bc.compare(bc.Model(), LINE, "evidence,exact", test=LINE), tmp_path))
    assert list(comparison.fits) == ["evidence", "exact"]
    assert "ZeroDivisionError" in repr(comparison)


def test_a_failed_method_is_named_on_standard_error_and_exits_with_one(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(METHODS, "evidence", replace(METHODS["evidence"], function=lambda *_: 1 / 0))
    assert main(["compare", "--methods", "evidence,exact", "--no-report", "--out", str(tmp_path)]) == 1
    assert "evidence failed" in capsys.readouterr().err
    assert list(bc.load(tmp_path).fits) == ["exact"]
