import numpy as np
import pytest
from reference import CASES

import bayescompare as bc
from bayescompare.scores.checks import check_model


def checked(data, model=None):
    return check_model(bc.fit(model or bc.Model(), data))


def kinds(data, model=None):
    return [finding.kind for finding in checked(data, model).findings]


def simulated(make_target, seed=0, rows=300):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, (rows, 2))
    return bc.Dataset(x, make_target(*x.T, rng.normal(size=rows), rng), names=["a", "b"], target_name="y")


FAULTS = {
    "outliers": (lambda a, b, e, rng: 20 + a + e + 9 * (np.arange(len(e)) < 2), "lines 1 and 2"),
    "heavy_tails": (lambda a, b, e, rng: a + rng.standard_t(2.5, len(e)), "Use --noise student-t"),
    "uneven_noise": (lambda a, b, e, rng: 2 * a + e * (0.3 + 0.5 * a), "--weights"),
    "log_target": (lambda a, b, e, rng: np.exp(0.2 * a + 0.5 * e), "replace y by its log"),
    "curve": (lambda a, b, e, rng: a + 0.1 * b**2 + e, "a bend along b"),
    "skewed_noise": (lambda a, b, e, rng: a - 5 + rng.exponential(size=len(e)), "skewed to the right"),
    "target_copy": (lambda a, b, e, rng: np.round(1.8 * a + 32, 1), "a may be the target"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_fault_is_told_from_the_others_and_gets_its_own_advice(kind):
    make_target, advice = FAULTS[kind]
    found = [checked(simulated(make_target, seed)).findings for seed in range(10)]
    right = [findings for findings in found if [finding.kind for finding in findings] == [kind]]
    assert len(right) >= 8
    assert advice in right[0][0].text


@pytest.mark.parametrize(("rows", "features"), [(15, 2), (100, 3), (40, 80)])
def test_well_specified_data_seldom_has_a_fault(rows, features):
    simulations = (bc.simulate_linear(seed, rows=rows, features=features, test_rows=1) for seed in range(100))
    assert np.mean([bool(kinds(simulation.data)) for simulation in simulations]) < 0.02 + 3 * np.sqrt(0.02 / 100)


def test_fanning_noise_is_not_blamed_on_an_outlier():
    found = checked(bc.read_table(CASES / "faults/fanning_noise.csv", target="y"))
    assert [finding.kind for finding in found.findings] == ["uneven_noise"]
    assert "The noise grows with the prediction" in found.findings[0].text
    assert found.outlying_lines == ()


def test_a_gross_outlier_is_still_named_in_uneven_noise():
    data = simulated(lambda a, b, e, rng: 2 * a + e * (0.3 + 0.5 * a) - 90 * (np.arange(len(e)) == 6))
    assert kinds(data) == ["uneven_noise", "outliers"]
    assert checked(data).outlying_lines == (7,)


def test_the_right_weights_cure_uneven_noise_and_the_log_cures_skew():
    data = simulated(FAULTS["uneven_noise"][0])
    a = data.inputs.numeric[:, 0]
    assert kinds(bc.Dataset(data.inputs.numeric, data.t, weights=(0.3 + 0.5 * a) ** -2)) == []
    skewed = simulated(FAULTS["log_target"][0])
    model, logged = bc.from_formula("log(y) ~ ridge(.)", {"a": skewed.inputs.numeric[:, 0], "y": skewed.t})
    assert kinds(logged, model) == []


def test_the_advised_target_can_be_typed_into_the_formula():
    skewed = simulated(FAULTS["log_target"][0])
    table = {"a": skewed.inputs.numeric[:, 0], "body mass": skewed.t}
    verdict = bc.compare(*bc.from_formula("`body mass` ~ ridge(a)", table), "evidence", folds=0).verdict
    target = " ".join(verdict.sentences).partition("So put ")[2].partition(" on the left")[0]
    assert bc.from_formula(f"{target} ~ ridge(a)", table)[1].t == pytest.approx(np.log(skewed.t))


def test_noise_that_differs_by_level_names_the_levels():
    rng = np.random.default_rng(0)
    site = np.repeat(["north", "south", "west"], 60)
    x = rng.normal(size=180)
    data = bc.Dataset({"x": x, "site": site}, 5 * x + rng.normal(size=180) * np.repeat([1, 4, 2], 60))
    (finding,) = checked(data).findings
    assert "differs by site" in finding.text and "for north and" in finding.text and "for south." in finding.text


def test_slips_in_a_feature_are_named_with_the_slope_that_they_hide():
    data = bc.read_table(CASES / "faults/decimal_slip.csv", target="y")
    (finding,) = checked(data).findings
    slope = np.polyfit(data.inputs.numeric[2:, 0], data.t[2:], 1)[0]
    assert finding.kind == "leverage" and "lines 2 and 3" in finding.text
    assert float(finding.text.split("is about ")[1].split(",")[0]) == pytest.approx(slope, rel=0.01)


def test_slips_are_named_under_student_t_noise_where_they_flatten_the_line():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 1, 60)
    t = 0.5 * x + rng.normal(size=60)
    x[:5] *= 100
    fit = bc.fit(bc.Model(noise="student-t"), bc.Dataset(x, t), "nuts", draws=300, tune=300, retries=0)
    assert fit.coefficients["x"].q95 < 0.05
    assert "lines 1, 2, 3, 4 and 5" in next(
        found.text for found in check_model(fit).findings if found.kind == "leverage"
    )


def test_a_formula_that_takes_the_log_of_a_far_value_has_no_leverage():
    rng = np.random.default_rng(0)
    x = np.append(np.exp(rng.normal(size=59)), 150.0)
    table = {"x": x, "g": np.repeat(list("abcdef"), 10), "y": np.log(x) + 0.3 * rng.normal(size=60)}
    for formula, expected in (("y ~ x + (1 | g)", True), ("y ~ log(x) + (1 | g)", False)):
        model, data = bc.from_formula(formula, table)
        assert ("leverage" in kinds(data, model)) == expected


def test_standard_errors_that_are_too_small_are_found():
    data = simulated(lambda a, b, e, rng: a + e, rows=40)
    assert kinds(bc.Dataset(data.inputs.numeric, data.t, se=np.full(40, 0.3))) == ["excess_scatter"]
    assert kinds(bc.Dataset(data.inputs.numeric, data.t, se=np.ones(40))) == []
