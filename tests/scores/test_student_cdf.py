import numpy as np
import pytest
from scipy import special

from bayescompare.posterior.student_cdf import student_cdf

CENTRES = np.array([-1e9, -300, -20, -4, -1, 0, 0.3, 2, 6, 50, 1e9])[:, None]


@pytest.mark.parametrize("typical_dof", [0.3, 1, 4, 60])
@pytest.mark.parametrize("spread", [0, 0.003, 0.03, 0.1, 0.2, 1])
def test_each_tail_is_scipys_to_seven_digits(typical_dof, spread):
    rng = np.random.default_rng(0)
    dof = typical_dof * np.exp(spread * rng.normal(size=1000))
    scores = (CENTRES + spread * rng.normal(size=(len(CENTRES), 1000))) * np.exp(spread / 4 * rng.normal(size=1000))
    expected = special.stdtr(dof, scores)
    assert (np.abs(student_cdf(dof, scores) - expected) <= 1e-7 * np.minimum(expected, 1 - expected)).all()


def test_close_draws_take_few_of_scipys_values(monkeypatch):
    rng, sizes, stdtr = np.random.default_rng(0), [], special.stdtr
    monkeypatch.setattr(
        special, "stdtr", lambda dof, scores: sizes.append(np.broadcast(dof, scores).size) or stdtr(dof, scores)
    )
    scores = rng.normal(size=(20, 1)) + 0.05 * rng.normal(size=(20, 4000))
    student_cdf(rng.normal(4, 0.2, 4000), scores)
    assert sum(sizes) < scores.size / 20


def test_scores_that_are_not_finite_are_as_in_scipy():
    dof, scores = np.linspace(3, 4, 1000), np.zeros((4, 1000))
    scores[:3, 0] = np.inf, -np.inf, np.nan
    np.testing.assert_allclose(student_cdf(dof, scores), special.stdtr(dof, scores), rtol=1e-12)
