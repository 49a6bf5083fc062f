"""The designs of the reference cases, held against their log evidence by the dense N × N formula."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bayescompare.data.inputs import Inputs
from bayescompare.model.formula import learn_blocks, parse_formula

FOLDER = Path(__file__).parents[1] / "cases" / "groups"
CASES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def matrix(blocks, inputs):
    return np.hstack([block.columns(inputs) for block in blocks])


@pytest.mark.parametrize("case", CASES, ids=[case["formula"] for case in CASES])
def test_log_evidence_and_coefficients_at_the_listed_sds(case):
    formula, expected, table = parse_formula(case["formula"]), case["evidence"], pd.read_csv(FOLDER / case["file"])
    features = table[list(formula.find_features(list(table)))]
    numeric = features.select_dtypes("number")
    text = {name: features[name].to_numpy(dtype=str) for name in features if name not in numeric}
    inputs = Inputs(numeric.to_numpy(dtype=float), tuple(numeric), text)
    t = formula.transform_target(table[formula.target].to_numpy(dtype=float))
    blocks = learn_blocks(formula, inputs)
    assert list(blocks.groups) == list(expected["sd"])

    noise = np.full(len(t), expected["noise_sd"] ** 2)
    if "weights" in case["options"]:
        noise = noise / table[case["options"]["weights"]].to_numpy()
    if "se" in case["options"]:
        noise = table[case["options"]["se"]].to_numpy(dtype=float) ** 2
    covariance = np.diag(noise)
    for name, group in blocks.groups.items():
        basis = matrix(group, inputs)
        covariance += expected["sd"][name] ** 2 * basis @ basis.T
    flat = matrix(blocks.flat, inputs)
    precision = np.linalg.inv(covariance)
    information = flat.T @ precision @ flat
    means = np.linalg.solve(information, flat.T @ precision @ t)
    residual = t - flat @ means
    criterion = (
        (len(t) - flat.shape[1]) * np.log(2 * np.pi)
        + np.linalg.slogdet(covariance)[1]
        + np.linalg.slogdet(information)[1]
        + residual @ precision @ residual
    )
    assert -criterion / 2 == approx(expected["log_evidence"], abs=1e-4)

    names = [name for block in blocks.flat for name in block.names]
    sds = np.sqrt(np.diag(np.linalg.inv(information)))
    for name, coefficient in expected.get("coefficients", {}).items():
        at = names.index(name)
        assert (means[at], sds[at]) == approx((coefficient["mean"], coefficient["sd"]), rel=1e-5)
