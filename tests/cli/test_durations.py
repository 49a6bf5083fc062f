"""What is said before a long job. The sizes are far to either side of three minutes."""

import re

import numpy as np
import pytest

import bayescompare as bc
from bayescompare.jobs.durations import slow_warnings
from bayescompare.jobs.settings import Settings
from bayescompare.methods import choose_methods
from bayescompare.methods.method import Outline
from bayescompare.model.learning import learn_design


def warnings_for(rows, features, folds=10, **model):
    rng = np.random.default_rng(0)
    design = learn_design(bc.Model(**model), bc.Dataset(rng.normal(size=(20, features)), rng.normal(size=20)))
    return slow_warnings(Settings(choose_methods(Outline.of(design, rows), None, {}), folds), design, rows)


@pytest.mark.parametrize(
    ("rows", "features", "model"),
    [(1_000_000, 20, {}), (3_000, 1_500, {}), (2_000, 200, {"basis": "fm"}), (20_000, 10, {"noise": "student-t"})],
)
def test_a_job_of_a_minute_is_not_announced(rows, features, model):
    assert warnings_for(rows, features, **model) == ()


def test_slow_decompositions_are_announced_only_with_refits():
    (warning,) = warnings_for(9_000, 140, basis="fm")
    assert re.fullmatch(r"With 9,730 basis functions on 9,000 rows, .* about \d+ minutes .* --folds 0 .*", warning)
    assert warnings_for(9_000, 140, folds=0, basis="fm") == ()


def test_student_t_on_many_rows_is_announced():
    warnings = warnings_for(100_000, 100, noise="student-t")
    assert [re.fullmatch(r"(\w+) may take about \d+ minutes. --folds 0 .*", each)[1] for each in warnings] == [
        "nuts",
        "advi",
    ]


def test_student_t_with_more_weights_than_rows_is_announced():
    (warning,) = warnings_for(300, 500, noise="student-t")
    assert warning.startswith("nuts may take")
