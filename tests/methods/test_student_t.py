import arviz as az
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayescompare as bc

MODEL = bc.Model(noise="student-t")


@pytest.mark.parametrize("method", ["nuts", "advi"])
@pytest.mark.parametrize("place", ["scattered", "at one end"])
@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_a_line_is_recovered_through_eight_percent_gross_outliers(method, place, intercept):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 10, 100)
    t = 2 + 3 * x + rng.normal(size=100)
    t[rng.choice(100, 8, replace=False) if place == "scattered" else slice(92, None)] += rng.uniform(500, 5000, 8)
    fit = bc.fit(bc.Model(noise="student-t", intercept=intercept), bc.Dataset(x, t), method)
    assert fit.converged
    assert (np.abs(fit.coefficients.mean - [2, 3]) < 3 * fit.coefficients.sd).all()
    assert fit.coefficients["x"].sd < 0.06
    assert fit.nu.median < 1.5

    prediction = fit.predict([[5.0]])
    assert prediction.sd == np.inf
    assert prediction.median == approx([17], abs=0.5)
    band = stats.t(fit.nu.median, 17, fit.beta.median**-0.5).ppf([0.05, 0.95])
    assert np.concatenate([prediction.q05, prediction.q95]) == approx(band, abs=0.1 * np.ptp(band))


def test_nuts_matches_importance_sampling_of_the_plain_density():
    data = bc.simulate_linear(rows=25, features=1, noise_dof=2).data
    fit = bc.fit(MODEL, data, "nuts")
    posterior = fit.to_arviz().posterior.dataset.isel(weight=0)[["w", "intercept", "log_alpha", "log_beta", "log_nu"]]
    draws = posterior.to_dataarray().values.reshape(5, -1)
    proposal = stats.multivariate_t(draws.mean(1), 1.5 * np.cov(draws), df=4, seed=0)
    points = proposal.rvs(200_000)
    w, intercept, log_alpha, log_beta, log_nu = points.T.clip(-60, 60)
    x, priors = fit.problem.design.matrix(data.inputs), fit.problem.priors
    log_weight = stats.t.logpdf(data.t[:, None], np.exp(log_nu), x * w + intercept, np.exp(-log_beta / 2)).sum(0)
    log_weight += stats.norm.logpdf(w, 0, np.exp(-log_alpha / 2)) + stats.gamma.logpdf(np.exp(log_nu), 2, scale=10)
    log_weight += log_nu + priors.alpha.log_density(log_alpha) + priors.beta.log_density(log_beta)
    expected = np.average(points, axis=0, weights=np.exp(log_weight - proposal.logpdf(points)))
    assert (np.abs(draws.mean(1) - expected) < 4 * az.mcse(posterior).to_dataarray().values).all()


def test_a_comparison_holds_advi_against_nuts():
    comparison = bc.compare(MODEL, bc.outliers(), folds=2)
    assert list(comparison.fits) == ["nuts", "advi"]
    assert comparison.reference.method == "nuts"
    assert comparison.verdict.agreements["advi"].predictions
    assert comparison.verdict.outlying_lines == (101, 102, 103, 104, 105)
    assert comparison.scores["nuts"]["psis"].elpd == approx(-463, abs=3)


@pytest.mark.parametrize("method", ["evidence", "mackay", "exact"])
def test_gaussian_methods_are_refused(method):
    with pytest.raises(bc.InputError, match=r"needs Gaussian noise.*nuts and advi"):
        bc.fit(MODEL, bc.outliers(), method)


@pytest.mark.parametrize("method", ["nuts", "advi"])
def test_a_mostly_tied_target_is_refused_and_never_sent_here(method):
    rng = np.random.default_rng(0)
    data = bc.Dataset(rng.normal(size=100), rng.uniform(size=100) < 0.05)
    with pytest.raises(bc.InputError, match="many equal targets"):
        bc.fit(MODEL, data, method)
    assert "student-t" not in str(bc.compare(bc.Model(), data, "exact", folds=0).verdict)
