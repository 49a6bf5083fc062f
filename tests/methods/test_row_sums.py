"""The compiled Student-t model: its likelihood against the plain PyMC model, and its memory."""

import weakref

import numpy as np
import pytest
from pytest import approx

import bayescompare as bc
from bayescompare.algebra.problem import prepare
from bayescompare.methods.compiling.kernels import bind_log_density
from bayescompare.methods.compiling.row_sums import BLOCK_ROWS
from bayescompare.methods.forms import choose_form, model_data
from bayescompare.methods.guide import find_guide

MODEL = bc.Model(noise="student-t", intercept="none")


def compiled_density(data):
    problem = prepare(MODEL, data)
    form = choose_form(problem, "variational")
    return bind_log_density(form, model_data(problem, find_guide(problem), form))


@pytest.mark.parametrize(("rows", "outlier"), [(7, 0.0), (BLOCK_ROWS, 1e6), (2 * BLOCK_ROWS + 5, 1e12)])
def test_the_student_t_density_and_gradient_are_the_plain_models(rows, outlier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    t = X @ [1.0, -2.0, 0.0] + rng.standard_t(3, rows)
    t[: rows // 20] += outlier  # so many in a run that their product would overflow
    data = bc.Dataset(X, t)
    plain = bc.pymc_model(MODEL, data)
    variables = [plain[name] for name in ("w", "weight_sd", "noise_sd", "nu")]
    value_at = plain.compile_logp(mode="FAST_COMPILE")
    gradient_at = plain.compile_dlogp(variables, mode="FAST_COMPILE")

    points = rng.normal(size=(6, 6))
    points[:, 5] = np.log([0.05, 1, 3, 30, 300, 3000])
    for point, value, gradient in zip(points, *compiled_density(data)(points), strict=True):
        named = {"w": point[:3], "weight_sd_log__": -point[3] / 2, "noise_sd_log__": -point[4] / 2}
        named["nu_log__"] = point[5]
        assert value == approx(value_at(named) - 2 * np.log(2), rel=1e-11)  # ln sd is half of −ln precision
        assert gradient == approx(gradient_at(named) * [1, 1, 1, -0.5, -0.5, 1], rel=1e-8, abs=1e-8)


def test_the_compiled_code_lets_go_of_its_points():
    points = np.zeros((5, 6))
    compiled_density(bc.simulate_linear(rows=20, features=3).data)(points)
    reference = weakref.ref(points)
    del points
    assert reference() is None
