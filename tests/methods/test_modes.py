from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.methods.guide import find_guide
from bayescompare.methods.modes import Regression, find_modes, mass
from bayescompare.methods.modes.rivals import missed_modes
from bayescompare.model.priors import Prior

MODEL = bc.Model(noise="student-t")
CAUCHY = Prior("half-cauchy", 0.0)


def slipped_table(seed, features, bad, rows=100):
    """The first `bad` rows have a misplaced decimal point in their first feature."""
    rng = np.random.default_rng(seed)
    x = rng.normal(5, 1, (rows, features))
    t = 2 * x.sum(axis=1) + rng.normal(0, 0.3, rows)
    x[:bad, 0] *= 10
    return bc.Dataset(x, t)


def two_lines():
    """Rows on two crossing lines, each of which is a mode."""
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(1, 3, 30) * rng.choice([-1, 1], 30), rng.normal(0, 0.02, 30)
    return bc.Dataset(np.tile(x, 2), np.append(2 * x + noise, -2 * x + 1.05 * noise))


def as_regression(problem):
    basis, flat = problem.design.matrix(problem.data.inputs), problem.design.flat_width
    matrix = np.column_stack([np.ones((len(basis), flat)), basis])
    groups = np.zeros(basis.shape[1], dtype=int)
    return Regression(
        matrix,
        problem.data.t,
        flat,
        groups,
        (replace(problem.priors.alpha, offset=problem.priors.alpha.offset[0]),),
        problem.priors.beta,
    )


def plain_log_density(model, points):
    """Points are w, each ln α, ln β (a standard normal stand-in if β is known) and ln ν."""
    w, logs = np.hsplit(points, [model.width])
    *log_alphas, log_beta, log_nu = logs.T.clip(-60, 60)
    total = stats.gamma.logpdf(np.exp(log_nu), 2, scale=10) + log_nu
    if model.beta_prior is None:
        total, log_beta = total + stats.norm.logpdf(log_beta), 0.0
    else:
        total += model.beta_prior.log_density(log_beta)
    total += stats.t.logpdf(model.target[:, None], np.exp(log_nu), model.matrix @ w.T, np.exp(-log_beta / 2)).sum(0)
    for group, (prior, log_alpha) in enumerate(zip(model.priors, log_alphas, strict=True)):
        members = w[:, model.flat :][:, model.groups == group].T
        total += prior.log_density(log_alpha) + stats.norm.logpdf(members, 0, np.exp(-log_alpha / 2)).sum(0)
    return total


def sample_round(model, rows, draws=3000):
    """Log mass, mean and sd of the mode near least squares on these rows, by importance sampling."""
    matrix, target, groups = model.matrix[rows], model.target[rows], len(model.priors)
    w = np.linalg.lstsq(matrix, target)[0]
    log_alphas = [-np.log(np.mean(w[model.flat :][model.groups == group] ** 2)) for group in range(groups)]
    variance = np.var(target - matrix @ w)

    def loss(noise):
        return -plain_log_density(model, np.array([[*w, *log_alphas, *noise]]))[0]

    mean = np.array([*w, *log_alphas, *optimize.minimize(loss, [-np.log(variance), 0], method="Nelder-Mead").x])
    covariance = np.diag([*np.zeros(len(w)), *np.full(groups, 2.0), 0.2, 0.2])
    covariance[: len(w), : len(w)] = variance * np.linalg.inv(matrix.T @ matrix)
    for seed in range(4):
        proposal = stats.multivariate_t(mean, covariance, df=5, seed=seed)
        points = proposal.rvs(draws)
        log_weights = plain_log_density(model, points) - proposal.logpdf(points)
        weights = special.softmax(log_weights)
        mean = weights @ points
        found = ((points - mean).T * weights) @ (points - mean)
        covariance = 0.8 * found + 0.2 * covariance
    return special.logsumexp(log_weights) - np.log(draws), mean, np.sqrt(found.diagonal())


@pytest.mark.parametrize("method", ["nuts", "advi"])
def test_a_decimal_slip_in_a_feature_does_not_flatten_the_slope(method):
    x, t = np.loadtxt(Path(__file__).parents[1] / "cases/faults/decimal_slip.csv", delimiter=",", skiprows=1).T
    fit = bc.fit(MODEL, bc.Dataset(x, t), method)
    assert fit.converged and not fit.notes
    assert fit.coefficients["x"].mean == approx(2.05, abs=0.02)
    assert fit.nu.median == approx(1.5, abs=0.2)


@pytest.mark.parametrize(("features", "bad"), [(1, 20), (2, 3), (3, 10), (4, 15), (5, 20)])
def test_the_dominant_mode_is_that_of_importance_sampling(features, bad):
    model = as_regression(prepare(MODEL, slipped_table(features, features, bad)))
    log_mass, mean, sd = max(sample_round(model, slice(start, None)) for start in (bad, 0))
    dominant = find_modes(model).found[0]
    assert dominant.log_mass == approx(log_mass, abs=2 * dominant.log_mass_error)
    assert (np.abs(dominant.coefficients - mean[: model.width]) < 0.5 * sd[: model.width]).all()


@pytest.mark.parametrize("beta_prior", [CAUCHY, None])
def test_flat_columns_several_groups_and_a_known_beta(beta_prior):
    rng = np.random.default_rng(0)
    matrix = np.column_stack([np.ones(120), rng.normal(size=(120, 6))])
    target = matrix @ [50, 8, 10, 0.5, -12, -0.7, 0.6] + rng.normal(size=120)
    matrix[:12, 1] += 30
    model = Regression(matrix, target, 2, np.array([0, 1, 0, 1, 1]), (CAUCHY, Prior("gamma", 0.0, 2.0)), beta_prior)
    log_mass, mean, sd = sample_round(model, slice(12, None))
    dominant = find_modes(model).found[0]
    found = [*dominant.coefficients, *dominant.log_precisions, dominant.log_beta, np.log(dominant.dof)]
    assert dominant.log_mass == approx(log_mass, abs=2 * dominant.log_mass_error)
    assert (np.abs(found - mean) < sd).all()
    assert dominant.row_weights[:12].max() < 0.01 < dominant.row_weights[12:].min()


@pytest.mark.parametrize(
    ("options", "features", "rows"),
    [({"intercept": "penalized"}, 2, 100), ({"standardize": False}, 3, 100), ({}, 40, 400), ({}, 3, 20_000)],
)
def test_bad_rows_are_found_in_other_designs(options, features, rows):
    problem = prepare(replace(MODEL, **options), slipped_table(0, features, rows // 10, rows))
    row_weights = find_guide(problem).modes.found[0].row_weights
    assert row_weights[: rows // 10].max() < 0.01 < row_weights[rows // 10 :].min()


@pytest.mark.parametrize("code", [999, 1e9])
def test_a_missing_value_code_in_a_feature_does_not_hold_the_fit(code):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    t = x + rng.normal(0, 0.1, 200)
    x[:3] = code
    row_weights = find_guide(prepare(MODEL, bc.Dataset(x, t))).modes.found[0].row_weights
    assert row_weights[:3].max() < 0.01 < row_weights[3:].min()


def test_bad_rows_are_found_beside_level_columns_without_an_intercept():
    rng = np.random.default_rng(0)
    x, levels = rng.normal(5, 1, 200), np.eye(20)[np.arange(200) % 20]
    target = 2 * x + levels @ rng.normal(size=20) + rng.normal(0, 0.2, 200)
    x[:20] *= 10
    model = Regression(np.column_stack([x, levels]), target, 0, np.repeat([0, 1], [1, 20]), (CAUCHY, CAUCHY), CAUCHY)
    assert find_modes(model).found[0].coefficients[0] == approx(2, abs=0.1)


def test_a_wide_matrix_has_the_modes_of_its_row_space():
    rng = np.random.default_rng(0)
    narrow = np.column_stack([np.ones(40), rng.normal(size=(40, 2))])
    target = narrow @ [1, 2, 3] + rng.normal(0, 0.3, 40)
    narrow[:4, 1] += 30
    rotation = np.linalg.qr(rng.normal(size=(90, 2))).Q
    wide = np.column_stack([narrow[:, 0], narrow[:, 1:] @ rotation.T])
    expected, found = (
        find_modes(Regression(matrix, target, 1, np.zeros(matrix.shape[1] - 1, dtype=int), (CAUCHY,), CAUCHY)).found[0]
        for matrix in (narrow, wide)
    )
    assert found.coefficients[1:] == approx(rotation @ expected.coefficients[1:], abs=1e-3)
    assert found.log_mass == approx(expected.log_mass, abs=0.05)


def test_close_modes_are_weighed_as_by_importance_sampling_and_always_alike():
    model = as_regression(prepare(MODEL, two_lines()))
    expected = sorted((sample_round(model, rows, 10_000)[0] for rows in (slice(30), slice(30, None))), reverse=True)
    modes = find_modes(model)
    for mode, log_mass in zip(modes.found, expected, strict=False):
        assert mode.log_mass == approx(log_mass, abs=4 * mode.log_mass_error)
        assert mode.log_mass_error < 0.05
    assert modes.rival_share > 0.01
    assert find_modes(model).shares.tolist() == modes.shares.tolist()


@pytest.fixture(params=["importance sampling", "Laplace"])
def either_weighing(request, monkeypatch):
    if request.param == "Laplace":  # as with many parameters
        monkeypatch.setattr(mass, "MOST_SAMPLED_PARAMETERS", 0)


def test_a_rival_that_is_left_out_is_named_with_its_share(either_weighing):
    data = two_lines()
    share = f"{find_guide(prepare(MODEL, data)).modes.rival_share:.1%}"
    nuts, advi = bc.fit(MODEL, data, "nuts", retries=0), bc.fit(MODEL, data, "advi")
    assert not nuts.converged
    assert "rival mode" in nuts.notes[0] and share in nuts.notes[0]
    assert "one mode" in advi.notes[-1] and share in advi.notes[-1]


def test_chains_must_visit_a_rival_in_proportion():
    modes, rng = find_guide(prepare(MODEL, two_lines())).modes, np.random.default_rng(0)
    for multiple, missed in [(1, False), (0, True), (0.1, True), (0.9 / modes.shares[1], True)]:
        visits = (rng.uniform(size=(4, 1000)) < multiple * modes.shares[1]).astype(int)
        assert bool(missed_modes(modes, visits, 400)) == missed


def test_a_rival_that_the_chains_cover_raises_no_alarm(either_weighing):
    rng = np.random.default_rng(14)
    x = rng.normal(size=20)
    data = bc.Dataset(x, np.sin(2 * x) + 0.1 * rng.standard_t(5, 20))
    model = replace(MODEL, basis="poly_3")
    assert find_guide(prepare(model, data)).modes.rival_share > 0.05
    fit = bc.fit(model, data, "nuts")
    assert fit.converged and not fit.notes
