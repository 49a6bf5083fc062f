"""The evidence against REML in R: from a data frame to a fit, and as whole processes."""

import json
import sys
import tempfile
from math import isclose
from pathlib import Path

import pandas as pd
from inputs import GROUPS, INSTEVAL_FORMULA, PENICILLIN_FORMULA, QUICK, has_r_package, write_insteval
from measure import ABSENT, BAYESCOMPARE, Row, Side, best, checked, fastest, process

import bayescompare as bc

R_SCRIPT = "Rscript", Path(__file__).resolve().with_name("peers.R")
INSTEVAL_CRITERION, INSTEVAL_SECONDS = 237733.834, 30
INSTEVAL_SCRIPT = """import sys, time, pandas, scipy.linalg, scipy.sparse
from bayescompare import fit, from_formula
table = pandas.read_csv(sys.argv[1])
started = time.perf_counter()
criterion = -2 * fit(*from_formula(sys.argv[2], table), "evidence").log_evidence
print(time.perf_counter() - started, criterion)"""


def lmer():
    yield from _small_case("two crossed groups, Penicillin", "penicillin", PENICILLIN_FORMULA, "lme4", "lmer", "plate")


def rma():
    formula = "effect ~ latitude + (1 | trial)"
    yield from _small_case("a meta-analysis, BCG", "bcg", formula, "metafor", "rma", "trial", se="se")


def gam():
    yield from _small_case("two smooths, trees", "trees", "Volume ~ s(Girth) + s(Height)", "mgcv", "gam")


def insteval():
    def is_right(criterion):
        return abs(criterion - INSTEVAL_CRITERION) < 0.01

    work = "three groups, InstEval"
    with tempfile.TemporaryDirectory() as folder:
        path = write_insteval(folder)
        if path is None:
            yield Row(work, Side(fault="the table comes with lme4"), "`lmer`", ABSENT)
            return
        ours = process(sys.executable, "-c", INSTEVAL_SCRIPT, path, INSTEVAL_FORMULA, most_seconds=INSTEVAL_SECONDS)
        theirs = process(*R_SCRIPT, "insteval", path, 0)
    yield Row(work, _self_timed(ours, is_right), "`lmer`, `calc.derivs = FALSE`", _self_timed(theirs, is_right))


def _small_case(work, name, formula, package, function, group=None, **columns):
    """Both sides must find the tests' expected sd of that group, or else of the noise."""
    cases = json.loads((GROUPS / "expected.json").read_text())
    expected = next(case["evidence"] for case in cases if case["formula"] == formula)

    def is_right(sd):
        return isclose(sd, expected["sd"][group] if group else expected["noise_sd"], rel_tol=1e-3)

    def by_api():
        fit = bc.fit(*bc.from_formula(formula, table, **columns), "evidence")
        _ = fit.flat_coefficients.mean, fit.weights.mean
        return (fit.groups[group].sd if group else fit.noise_sd).median

    def summary_is_right(printed):
        found = json.loads(printed)["methods"]["evidence"]
        return is_right((found["groups"][group]["sd"] if group else found["noise_sd"])["median"])

    path, installed = GROUPS / f"{name}.csv", has_r_package(package)
    table = pd.read_csv(path)
    seconds, sd = best(by_api)
    theirs = _self_timed(process(*R_SCRIPT, name, path, 0.7), is_right) if installed else ABSENT
    yield Row(work, checked(seconds, is_right(sd)), f"`{function}`", theirs)

    flags = [f"--{option}={column}" for option, column in columns.items()]
    ours = fastest(*BAYESCOMPARE, "compare", path, "--formula", formula, *flags, *QUICK, "--json")
    if installed:
        theirs = fastest(*R_SCRIPT, name, path, 0).side(lambda printed: is_right(float(printed.split()[1])))
    yield Row("… quick `compare`", ours.side(summary_is_right), "`Rscript`", theirs)


def _self_timed(run, is_right):
    """For a process that prints its own time, and then its answer."""
    if run.fault:
        return Side(fault=run.fault)
    seconds, answer = map(float, run.printed.split())
    return checked(seconds, is_right(answer))
