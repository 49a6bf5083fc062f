"""ADVI's ways with large problems, held against its ordinary steps on problems small enough for both."""

import numpy as np
import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.methods import advi, at_scale
from bayescompare.methods.compiling.kernels import bind_log_density
from bayescompare.methods.elbo import Elbo
from bayescompare.methods.forms import choose_form, find_layout, model_data
from bayescompare.methods.guide import find_guide
from bayescompare.methods.stepping import TOLERANCE

TALL = bc.simulate_linear(rows=60, features=6, correlation=0.5).data
WIDE = bc.simulate_linear(rows=12, features=30).data
CASES = [(bc.Model(), TALL), (bc.Model(), WIDE), (bc.Model(ard=True), TALL)]


def assert_same_optimum(found, expected):
    assert found.converged and expected.converged
    assert (np.abs(found.weights.mean - expected.weights.mean) < TOLERANCE * expected.weights.sd).all()
    assert found.weights.sd == approx(expected.weights.sd, rel=TOLERANCE)
    for quantity in ("alpha", "beta"):
        ends = np.log(getattr(expected, quantity))
        sd = (ends[2] - ends[0]) / 3.29
        assert np.log(getattr(found, quantity).median) == approx(ends[1], abs=TOLERANCE * sd)
    assert found.log_evidence == approx(expected.log_evidence, abs=0.1)


@pytest.mark.parametrize(("model", "data"), CASES)
def test_the_batched_and_the_threaded_density_are_the_pymc_models(model, data):
    problem = prepare(model, data)
    form = choose_form(problem, "variational")
    numbers = model_data(problem, find_guide(problem), form)
    layout, compiled = find_layout(form, numbers), bind_log_density(form, numbers)
    points = np.random.default_rng(0).normal(size=(5, layout.size))
    values, gradients = compiled(points)
    assert at_scale.gaussian_log_density(problem, layout, points) == approx(values, rel=1e-10)
    shared = at_scale.on_every_core(compiled)(points)
    assert (shared[0] == values).all() and (shared[1] == gradients).all()


@pytest.mark.parametrize(("model", "data"), CASES)
def test_the_solved_optimum_is_where_the_steps_end(model, data, monkeypatch):
    monkeypatch.setattr(advi, "MOST_STEP_COST", 0)
    solved, stepped = bc.fit(model, data, "advi"), bc.fit(model, data, "advi", advi_start="mode")
    assert solved.diagnostics["steps"] == 0 < stepped.diagnostics["steps"]
    assert "closed form" in solved.details[0]
    assert_same_optimum(solved, stepped)


def test_a_solver_that_stalls_is_not_converged(monkeypatch):
    monkeypatch.setattr(advi, "MOST_STEP_COST", 0)
    monkeypatch.setattr(Elbo, "closed_form_optimum", lambda self, start: start._replace(mean=start.mean + 1))
    assert not bc.fit(bc.Model(), TALL, "advi").converged


def test_few_uncorrelated_draws_find_the_same_optimum(monkeypatch):
    model = bc.Model(noise="student-t")
    data = bc.simulate_linear(rows=400, features=3, correlation=0.5, noise_dof=4).data
    ordinary = bc.fit(model, data, "advi")
    monkeypatch.setattr(advi, "MANY_ROWS", 0)
    assert_same_optimum(bc.fit(model, data, "advi"), ordinary)
