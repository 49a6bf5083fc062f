import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.cli.main import main
from bayescompare.model.priors import parse_prior
from bayescompare.study.calibration.checks import FALSE_ALARMS, LEVELS, Check, find_checks
from bayescompare.study.calibration.prior import draw_from_prior, draw_sds
from bayescompare.study.calibration.ranks import FEWEST_THINNED, thinned, uniform_rank
from bayescompare.study.grid import plan_study

ONE, TWO = "t ~ within + (1 | level)", "t ~ (within || level)"
SHORT_CHAINS = {"draws": 200, "tune": 200, "chains": 2, "retries": 0}


def calibration(methods, replicates, formula=ONE, **more):
    return {
        "kind": "calibration",
        "replicates": replicates,
        "methods": methods,
        "data": {"source": "grouped", "levels": 5, "rows_per_level": 4, "test_rows": 1},
        "model": {"formula": formula, "prior": "half-normal:1"},
    } | more


def failures(result):
    assert result.trials.error.isna().all()
    return set(result.calibration.query("not passed").quantity)


@pytest.fixture
def run_function(run):
    return lambda function, replicates, **more: run(calibration([bc.Method("mine", function)], replicates, **more))


def grid_draws(problem, rng, power=1):
    """Independent draws from the posterior to that power, on a fine grid."""
    log_alpha, log_beta = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-4, 14, 70)] * 2))
    height = power * problem.log_posterior(log_alpha, log_beta)
    mass = np.exp(height - height.max())
    chosen, (across, up) = rng.choice(len(mass), 200, p=mass / mass.sum()), rng.uniform(-9 / 69, 9 / 69, (2, 200))
    return {"log_alpha": log_alpha[chosen] + across, "log_beta": log_beta[chosen] + up}


def test_exact_and_nuts_pass_with_one_and_two_groups(run):
    result = run(calibration(["exact", "nuts"], 60, [ONE, TWO], options=SHORT_CHAINS))
    assert failures(result) == set()
    assert len(result.calibration) == 2 * (6 + 7) and "nuts passes 13 of 13 checks" in repr(result)


def test_the_evidence_fails_for_every_sd(run):
    found = failures(run(calibration(["evidence"], 12, [ONE, TWO])))
    assert found >= {"sd of level", "sd of within | level", "noise sd"}


def test_a_sampler_passes_until_it_counts_its_posterior_several_times(run_function):
    assert failures(run_function(grid_draws, 60)) == set()
    assert failures(run_function(lambda problem, rng: grid_draws(problem, rng, 6), 60)) >= {"sd of level", "noise sd"}


def test_only_the_log_likelihood_catches_a_method_that_ignores_the_data(run_function):
    def prior(problem, rng):
        sd, noise_sd = np.abs(rng.normal(size=(2, 200)))
        return {"alpha": sd**-2, "beta": noise_sd**-2, "w": sd[:, None] * rng.normal(size=(200, 5))}

    assert failures(run_function(prior, 30, formula="t ~ 0 + (1 | level)")) == {"log likelihood"}


def test_known_noise_has_no_rank_and_needs_no_prior(run):
    model = {"formula": "effect ~ moderator + (1 | study)", "alpha_prior": "half-cauchy:0.5"}
    data = {"source": "meta-analysis", "studies": 5, "se_spread": 1, "test_rows": 1}
    result = run(calibration(["exact"], 150, data=data, model=model))
    assert failures(result) == set() and "noise sd" not in set(result.calibration.quantity)


def test_student_t_noise_is_drawn_with_its_degrees_of_freedom():
    data = bc.simulate_linear(rows=3000, features=2).data
    design = prepare(bc.Model(noise="student-t", prior="gamma:3,2"), data).design
    drawn = [draw_from_prior(design, data, np.random.default_rng(seed)) for seed in range(100)]
    assert stats.kstest([truth.dof.item() for truth, _ in drawn], stats.gamma(2, scale=10).cdf).pvalue > 1e-3
    truth, data = min(drawn, key=lambda pair: pair[0].dof.item())
    errors = data.t - truth.flat.item() - design.matrix(data.inputs) @ truth.weights[0, 0]
    scaled = errors * np.exp(truth.precisions.log_beta.item() / 2)
    assert stats.kstest(scaled, stats.t(truth.dof.item()).cdf).pvalue > 1e-3 > stats.kstest(scaled, "norm").pvalue


@pytest.mark.parametrize("prior", ["half-cauchy:3", "half-normal:0.2", "log-normal:1,0.5", "gamma:2,5"])
def test_sds_are_drawn_from_the_density_that_fits_use(prior):
    spec, axis = parse_prior(prior), np.linspace(-40, 40, 16001)
    cumulative = np.cumsum(np.exp(spec.resolve(1.0).log_density(axis))) * 0.005
    logs = -2 * np.log(draw_sds(spec, np.random.default_rng(0), 4000))
    assert stats.kstest(logs, lambda values: np.interp(values, axis + 0.0025, cumulative)).pvalue > 1e-3


def test_ranks_are_uniform_with_ties_and_few_draws():
    rng = np.random.default_rng(0)
    samples = np.maximum(rng.normal(size=(4000, 4)), 0)  # half the mass is at 0
    assert stats.kstest([uniform_rank(true, np.array(draws), rng) for true, *draws in samples], "uniform").pvalue > 1e-3


def test_a_point_estimate_is_not_taken_for_one_draw():
    rng = np.random.default_rng(0)
    assert all(abs(uniform_rank(true, np.zeros(1), rng) - 0.5) > 0.49 for true in rng.normal(size=20))


def test_a_slow_chain_is_thinned_until_its_draws_are_nearly_independent():
    from scipy.signal import lfilter

    chains = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(4, 5000)))
    kept = thinned(chains)
    assert len(kept) > 300 and abs(np.corrcoef(kept[1:], kept[:-1])[0, 1]) < 4 / np.sqrt(len(kept))
    assert len(thinned(np.arange(400.0).reshape(4, 100))) == FEWEST_THINNED


@pytest.mark.parametrize("replicates", [1, 5, 30, 200, 5000])
@pytest.mark.parametrize("share", [1, 1e-4])
def test_the_band_keeps_its_false_alarm_rate(replicates, share):
    low, high = np.round(replicates * np.array(Check("m", {}, "q", np.zeros(replicates), FALSE_ALARMS * share).band))
    counts = stats.binom(replicates, LEVELS)
    assert np.sum(counts.cdf(low - 1) + counts.sf(high)) <= FALSE_ALARMS * share
    assert np.all(counts.cdf(low) + counts.sf(high - 1) > FALSE_ALARMS * share / len(LEVELS) / 2)  # and is no wider


def test_a_methods_false_alarms_are_shared_among_all_its_checks():
    trials = pd.DataFrame({"method": "m", "rows": [1, 2], "rank of a": [0.1, 0.2], "rank of b": [0.5, np.nan]})
    assert [check.false_alarms for check in find_checks(trials, ["rows"])] == [FALSE_ALARMS / 3] * 3


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ({}, 'write prior = "half-cauchy:1", or'),
        ({"alpha_prior": "gamma:1,1", "beta_prior": "half-normal"}, 'write beta_prior = "half-normal:1", or'),
    ],
)
def test_a_scale_from_the_targets_is_refused_with_what_to_type(model, advice):
    with pytest.raises(bc.InputError, match=advice):
        plan_study(calibration(["exact"], 1, model=model))


def test_it_resumes_on_workers_with_the_same_ranks(run, same):
    run(calibration(["exact"], 3))
    larger = calibration(
        ["exact", bc.Method("guess", lambda problem, rng: {"alpha": rng.gamma(2, size=50), "beta": np.ones(50)})], 5
    )
    resumed = run(larger, workers=2)
    assert resumed.reused == 3 and resumed.trials.error.isna().all()
    same(resumed.trials, run(larger, "fresh").trials)


def test_a_method_that_always_fails_has_no_verdict(run_function):
    result = run_function(lambda problem, rng: 1 / 0, 2)
    assert "mine has no verdict" in repr(result) and result.calibration.empty


def test_the_command_prints_the_verdicts_and_reports_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text("def draws(problem, rng):\n    return {'alpha': 1e6, 'beta': 1e-6}\n")
    (tmp_path / "sbc.toml").write_text(
        'kind = "calibration"\nreplicates = 12\nmethods = ["evidence", "exact", "own:draws"]\n'
        '[data]\nsource = "linear"\nrows = 12\nfeatures = 2\n[model]\nprior = "gamma:2,2"\n'
    )
    assert main(["run", "sbc.toml", "--out", "out", "--workers", "1"]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "out/report.html").read_text("utf-8")):
        assert "evidence fails 2 of 5 checks: sd of numeric and noise sd." in text and "exact passes 5 of 5" in text
        assert "draws fails" in text
