"""Full Bayes and ADVI against the plain PyMC of peers.py."""

import json
import sys
import tempfile
from functools import partial
from math import isclose
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
import peers
from arviz_stats.base import array_stats
from inputs import GROUPS, OUTLIERS, PENICILLIN_FORMULA, arrays, linear, size
from measure import BAYESCOMPARE, Row, Side, best, checked, process, timed

import bayescompare as bc

LARGEST_RHAT, MONTE_CARLO_ERRORS = 1.05, 4.5
OUTLIERS_RATIO, OUTLIERS_ELPD = 1.59157153, -835.589253
"""The exact median of α/β with a free intercept, and LOO by brute force."""


def exact():
    def by_api():
        fit = bc.fit(*bc.from_formula(PENICILLIN_FORMULA, table), "exact")
        _ = fit.groups, fit.weights.mean
        return fit

    table, plain = _penicillin()
    seconds, fit = best(by_api)
    cases = json.loads((GROUPS / "expected.json").read_text())
    expected = next(case["exact"] for case in cases if case["formula"] == PENICILLIN_FORMULA)
    ours = checked(seconds, abs(fit.log_evidence - expected["log_evidence"]) < 1e-3)
    runs = [timed(partial(peers.sample, plain)) for _ in range(2)]
    seconds, tree = runs[-1]  # the first fills PyTensor's cache
    theirs = Side(seconds, _fault(_their_log_sds(tree), _our_log_sds(fit)))
    yield Row("exact posterior, Penicillin", ours, "`pm.sample`, non-centred", theirs)


def groups():
    table, plain = _penicillin()
    yield _effective_draws("NUTS, 2 groups, Penicillin", *bc.from_formula(PENICILLIN_FORMULA, table), plain, True)
    for count in (10, 50):
        X, t = linear(500, count, sparsity=0.5)
        plain = peers.non_centred_model(X, np.arange(count), t)
        yield _effective_draws(f"NUTS, {count} groups, ARD on {size(X)}", bc.Model(ard=True), bc.Dataset(X, t), plain)


def nuts():
    X, t = arrays(bc.outliers(1))
    data = bc.Dataset(X, t)
    reference = _our_log_sds(bc.fit(bc.Model(), data, "exact"))
    seconds, fit = best(partial(bc.fit, bc.Model(), data, "nuts"))
    ours = Side(seconds, _fault(_our_log_sds(fit), reference))
    seconds, tree = [timed(partial(peers.nuts, X, t)) for _ in range(2)][-1]
    yield Row("one NUTS fit, outlier data", ours, "`pm.sample`", Side(seconds, _fault(_their_log_sds(tree), reference)))
    X, t = linear(20_000, 20)
    yield _effective_draws(f"NUTS, 1 group, {size(X)}", bc.Model(), bc.Dataset(X, t), peers.plain_model(X, t), True)


def advi():
    """There is no peer, since default `pm.fit` converges on none of these."""
    for X, t in (arrays(bc.outliers(1)), linear(20_000, 20), linear(200, 1_000)):
        data = bc.Dataset(X, t)
        seconds, fit = best(partial(bc.fit, bc.Model(), data, "advi"))
        yield Row(f"ADVI, {size(X)}", Side(seconds, "" if fit.converged else "not converged"))


def loo():
    X, t = arrays(bc.outliers())
    seconds, score = best(lambda: bc.loo(bc.fit(bc.Model(), bc.Dataset(X, t), "exact")))
    yield Row(
        "exact posterior and refitted LOO, outlier data", checked(seconds, abs(score.elpd - OUTLIERS_ELPD) < 0.01)
    )


def study():
    """Ours includes starting the process and its workers."""
    datasets = 200
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder) / "study.toml", Path(folder) / "out"
        path.write_text(
            f'name = "speed"\nreplicates = {datasets}\nmethods = ["evidence", "exact", "nuts", "advi"]\n'
            '[data]\nsource = "linear"\nrows = 50\nfeatures = 5\n'
        )
        run = process(*BAYESCOMPARE, "run", path, "--out", out, "--no-report")
        trials = pd.read_parquet(out / "trials.parquet")
    is_whole = len(trials) == 4 * datasets and trials["error"].isna().all()
    yield Row("a study of four methods, for each dataset of 50 × 5", checked(run.seconds / datasets, is_whole))


def default():
    def summary_is_right(printed):
        return isclose(json.loads(printed)["methods"]["exact"]["ratio"]["median"], OUTLIERS_RATIO, rel_tol=1e-3)

    def chains_are_right(printed):
        return isclose(float(printed.split()[1]), OUTLIERS_RATIO, rel_tol=0.15)

    with tempfile.TemporaryDirectory() as our_caches, tempfile.TemporaryDirectory() as their_caches:
        for work in ("default `compare` with its report, the very first run", "… every later run"):
            ours = process(*BAYESCOMPARE, "compare", OUTLIERS, "--target", "t", "--json", **_cached_in(our_caches))
            theirs = process(sys.executable, Path(peers.__file__).resolve(), OUTLIERS, **_cached_in(their_caches))
            yield Row(work, ours.side(summary_is_right), "a plain PyMC script", theirs.side(chains_are_right))


def _cached_in(folder):
    return {"NUMBA_CACHE_DIR": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}


def _penicillin():
    table = pd.read_csv(GROUPS / "penicillin.csv")
    blocks = [pd.get_dummies(table[name]).to_numpy(float) for name in ("plate", "sample")]
    group = np.repeat([0, 1], [block.shape[1] for block in blocks])
    return table, peers.non_centred_model(np.hstack(blocks), group, table["diameter"].to_numpy(float))


def _effective_draws(work, model, data, plain, has_exact=False):
    """Seconds for 1,000 effective draws of the slowest sd. Without an exact posterior, each side checks the other."""

    def side(seconds, draws, reference):
        return Side(1000 * seconds / array_stats.ess(draws, method="bulk").min(), _fault(draws, reference))

    bc.fit(model, data, "nuts", seed=1)  # compiles
    our_seconds, fit = best(partial(bc.fit, model, data, "nuts"))
    compiled = nutpie.compile_pymc_model(plain)
    their_seconds, tree = best(partial(nutpie.sample, compiled, chains=4, seed=0, progress_bar=False))
    ours, theirs = _our_log_sds(fit), _their_log_sds(tree)
    for_ours, for_theirs = [_our_log_sds(bc.fit(model, data, "exact"))] * 2 if has_exact else (theirs, ours)
    return Row(
        f"{work}, per 1,000 effective draws",
        side(our_seconds, ours, for_ours),
        "nutpie, compiled",
        side(their_seconds, theirs, for_theirs),
    )


def _our_log_sds(fit):
    """The groups' and the noise's, as quantities × chains × draws."""
    posterior = fit.to_arviz().posterior
    return -np.dstack([posterior["log_alpha"], posterior["log_beta"]]).transpose(2, 0, 1) / 2


def _their_log_sds(tree):
    return np.log(np.dstack([tree.posterior["weight_sd"], tree.posterior["noise_sd"]])).transpose(2, 0, 1)


def _fault(draws, reference):
    if array_stats.rhat(draws).max() > LARGEST_RHAT:
        return "not converged"
    error = np.hypot(array_stats.mcse(draws), array_stats.mcse(reference))
    gap = np.abs(draws.mean(axis=(1, 2)) - reference.mean(axis=(1, 2)))
    return "" if (gap < MONTE_CARLO_ERRORS * error).all() else "wrong answer"
