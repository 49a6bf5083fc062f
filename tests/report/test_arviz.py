"""The exported DataTree serves ArviZ's checks."""

from pathlib import Path

import arviz as az
import numpy as np
import pytest
from scipy import stats

import bayescompare as bc

GROUPS = Path(__file__).parent.parent / "cases/groups"


@pytest.mark.parametrize(
    ("prior", "squared"),
    [("half-normal:12", f"half-normal:{12 / 2**0.5}"), ("gamma:2,100", "gamma:3,200")],
)
def test_a_power_of_the_log_prior_gives_the_exact_posterior_under_that_power(prior, squared):
    given, changed = (
        bc.fit(*bc.from_formula("effect ~ (1 | school)", GROUPS / "schools.csv", se="se", prior=one), "exact")
        for one in (prior, squared)
    )
    tree = given.to_arviz()
    weight = np.exp(sum(values.to_numpy().ravel() for values in tree["log_prior"].data_vars.values()))
    weight /= weight.sum()
    below = tree["posterior"]["alpha"].to_numpy().ravel() < changed.alpha.median
    error = np.sqrt(weight**2 @ (below - 0.5) ** 2)
    assert abs(weight @ below - 0.5) < 4 * error < abs(below.mean() - 0.5)


def test_the_log_prior_holds_each_stated_density():
    model, data = bc.from_formula("Volume ~ s(Girth) + s(Height)", GROUPS / "trees.csv", prior="half-cauchy:3")
    tree = bc.fit(model, data, "exact").to_arviz()
    assert tree["log_prior"]["alpha"].dims == ("chain", "draw", "group")
    for name, sd in (("alpha", "weight_sd"), ("beta", "noise_sd")):
        np.testing.assert_allclose(tree["log_prior"][name], stats.halfcauchy.logpdf(tree["posterior"][sd], scale=3))
    assert "log_prior" not in bc.fit(model, data, "evidence").to_arviz()


def test_psense_finds_a_hyperprior_that_fights_the_data():
    def diagnosis(model):
        tree = bc.fit(model, bc.outliers(), "exact").to_arviz(log_likelihood=True)
        return az.psense_summary(tree, var_names=["log_beta"]).diagnosis.item()

    assert diagnosis(bc.Model()) == "✓"
    assert diagnosis(bc.Model(beta_prior="half-normal:50")) == "potential prior-data conflict"


def test_a_saved_chain_can_be_diagnosed(full_comparison, tmp_path):
    bc.save(full_comparison, tmp_path)
    (path,) = tmp_path.rglob("nuts.nc")
    tree = az.from_netcdf(path)
    faulty, found = az.diagnose(tree, show_diagnostics=False, return_diagnostics=True)
    assert not faulty and {"divergent", "treedepth", "bfmi", "ess", "rhat"} <= set(found)
    assert 0 < az.psense(tree, var_names=["log_ratio"])["log_ratio"] < 1
