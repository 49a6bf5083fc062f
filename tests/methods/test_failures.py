import math
import signal
import threading

import numpy as np
import nutpie
import pytest

import bayescompare as bc
from bayescompare.methods import nuts
from bayescompare.methods.elbo import Elbo

DATA = bc.simulate_linear(rows=30, features=2).data


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_cancels_the_chains_while_a_notebook_keeps_the_traceback(monkeypatch):
    samplers, sample = [], nutpie.sample

    def sample_then_interrupt(*arguments, **options):
        samplers.append(sample(*arguments, **options))
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        return samplers[0]

    monkeypatch.setattr(nutpie, "sample", sample_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        bc.fit(bc.Model(), DATA, "nuts", draws=1_000_000)
    stopped = samplers[0].is_finished
    if not stopped:
        samplers[0].cancel()
    assert stopped


@pytest.mark.parametrize("name", ["r_hat", "ess_bulk", "ess_tail", "e_bfmi"])
def test_nuts_has_not_converged_if_a_diagnostic_is_nan(monkeypatch, name):
    diagnose = nuts.diagnose
    monkeypatch.setattr(nuts, "diagnose", lambda *arguments: diagnose(*arguments) | {name: math.nan})
    fit = bc.fit(bc.Model(), DATA, "nuts", retries=0)
    assert not fit.converged
    assert "nan" in fit.notes[0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [0.0, math.nan])
def test_one_stuck_or_nan_parameter_is_not_hidden_by_the_others(value):
    draws, energy = np.split(np.random.default_rng(0).normal(size=(4, 1000, 4)), [3], axis=2)
    stats = {"diverging": np.zeros((4, 1000), dtype=bool), "energy": energy[..., 0]}
    assert not nuts.find_faults(nuts.diagnose(draws, stats))
    draws[..., 1] = value
    assert nuts.find_faults(nuts.diagnose(draws, stats))


def test_advi_has_not_converged_if_its_distance_is_nan(monkeypatch):
    monkeypatch.setattr(Elbo, "distance", lambda *arguments: math.nan)
    assert not bc.fit(bc.Model(), DATA, "advi", advi_steps=300).converged


def test_advi_has_not_converged_if_its_pareto_k_is_nan(monkeypatch):
    from arviz_stats.base import array_stats

    monkeypatch.setattr(array_stats, "psislw", lambda ratios: (ratios, math.nan))
    fit = bc.fit(bc.Model(), DATA, "advi")
    assert not fit.converged
    assert "Pareto k" in fit.notes[0]


def test_a_nan_elbo_does_not_pass_for_an_optimum(monkeypatch):
    def not_a_number(self, q, noise):
        return math.nan, np.zeros_like(q.mean), np.zeros_like(q.sd)

    monkeypatch.setattr(Elbo, "estimate", not_a_number)
    with pytest.raises(FloatingPointError, match="ELBO"):
        bc.fit(bc.Model(noise="student-t"), DATA, "advi")
