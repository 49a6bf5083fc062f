"""bayescompare against its peers in one run, with our answers checked.

uv run python benchmarks/side_by_side.py [evidence nuts advi loo study commands]
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import peers
from measure import HEADER, Row, best, process, timed
from sklearn.linear_model import BayesianRidge

import bayescompare as bc
from bayescompare.estimator import BayesianRegressor
from bayescompare.scores.distance import MONTE_CARLO_ERRORS, Reference

OUTLIERS = Path(__file__).parents[1] / "tests" / "cases" / "outliers.csv"
RIDGE_SCRIPT = """import sys, pandas, sklearn.linear_model
table = pandas.read_csv(sys.argv[1])
print(sklearn.linear_model.BayesianRidge().fit(table.drop(columns="t"), table["t"]).coef_)"""


def arrays(data):
    return data.inputs.numeric, data.t


def linear(rows, features, seed=1, **settings):
    return bc.simulate_linear(seed, rows=rows, features=features, test_rows=1, **settings).data


def evidence():
    def by_api(X, t):
        fit = bc.fit(bc.Model(), bc.Dataset(X, t), "evidence")
        return fit, fit.weights.mean

    shapes = [(30, 2, 1), (500, 10, 1), (10_000, 100, 5), (1_000_000, 50, 8), (5_000, 1_000, 4), (200, 3_000, 30)]
    inputs = [(f"{rows:,} × {width:,}", linear(rows, width), target) for rows, width, target in shapes]
    inputs.append(("20,000 × 50, ill-conditioned", linear(20_000, 50, correlation=1 - 1e-9), None))
    for label, data, target in inputs:
        X, t = arrays(data)
        theirs, _ = best(partial(BayesianRidge().fit, X, t))
        ours, (fit, weights) = best(partial(by_api, X, t))
        basis, centred = peers.standardized(X), t - t.mean()
        gradient = basis.T @ (centred - basis @ weights) - fit.ratio.median * weights
        assert np.abs(gradient).max() < 1e-8 * np.abs(basis.T @ centred).max()
        assert fit.on_boundary or np.isclose(fit.alpha.median * (weights @ weights), fit.effective_parameters)
        yield Row(f"evidence, {label}", "BayesianRidge", ours, theirs, target)
        by_estimator, _ = best(lambda X=X, t=t: BayesianRegressor().fit(X, t).coef_)
        yield Row("… through the estimator", "", by_estimator, theirs, target)


def nuts():
    """Seconds for 1,000 effective draws of ln α/β."""

    def rate(seconds, tree):
        return 1000 * seconds / az.ess(tree, var_names=["log_ratio"]).log_ratio.item()

    def ours(data):
        seconds, fit = timed(partial(bc.fit, bc.Model(), data, "nuts"))
        assert fit.converged
        assert Reference(bc.fit(bc.Model(), data), data).monte_carlo_errors(fit) < MONTE_CARLO_ERRORS
        return seconds, fit.to_arviz()

    ours(bc.outliers(0)), peers.nuts(*arrays(bc.outliers(0)))
    later = [bc.outliers(seed) for seed in range(1, 6)]
    runs = [ours(data) for data in later], [timed(partial(peers.nuts, *arrays(data))) for data in later]
    seconds = np.median([[(run[0], rate(*run)) for run in side] for side in runs], axis=1)
    yield Row("one NUTS fit, later outlier datasets", "`pm.sample`", *seconds[:, 0])
    yield Row("… per 1,000 effective draws", "", *seconds[:, 1], 30)
    for data in (linear(20_000, 20), linear(200, 1_000)):
        compiled = nutpie.compile_pymc_model(peers.plain_model(*arrays(data)))
        theirs = timed(partial(nutpie.sample, compiled, chains=4, seed=0, progress_bar=False))
        label = "… at {:,} × {:,}".format(*data.inputs.numeric.shape)
        yield Row(label, "nutpie, compiled", rate(*ours(data)), rate(*theirs), 10)


def advi():
    bc.fit(bc.Model(), bc.outliers(0), "advi"), peers.advi(*arrays(bc.outliers(0)))
    inputs = {
        "second outlier dataset": bc.outliers(1),
        "20,000 × 20": linear(20_000, 20),
        "200 × 1,000": linear(200, 1000),
    }
    for label, data in inputs.items():
        ours, fit = timed(partial(bc.fit, bc.Model(), data, "advi"))
        assert fit.converged
        theirs, _ = timed(partial(peers.advi, *arrays(data)))
        yield Row(f"ADVI, converged, {label}", "default `pm.fit`", ours, theirs, 10)


def loo():
    X, t = arrays(bc.outliers())
    ours, score = best(lambda: bc.loo(bc.fit(bc.Model(), bc.Dataset(X, t), "exact")))
    assert abs(score.elpd + 835.589253) < 0.01
    refits = [timed(partial(peers.nuts, np.delete(X, row, 0), np.delete(t, row)))[0] for row in range(4)]
    yield Row(
        "exact posterior and refitted LOO, outlier data",
        "105 × the mean of 3 `pm.sample`",
        ours,
        105 * np.mean(refits[1:]),
        1000,
    )


def study():
    """Seconds a dataset. Ours includes starting the process and its workers."""
    datasets = 400
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "study.toml").write_text(
            f'name = "speed"\nreplicates = {datasets}\nmethods = ["evidence", "exact", "nuts", "advi"]\n'
            '[data]\nsource = "linear"\nrows = 50\nfeatures = 5\n'
        )
        ours, *_ = process("-m", "bayescompare", "run", path, "--out", Path(folder) / "out", "--no-report")
        trials = peers.pd.read_parquet(Path(folder) / "out" / "trials.parquet")
    assert len(trials) == 4 * datasets
    assert trials["error"].isna().all()
    loop = [
        timed(lambda seed=seed: [fit(*arrays(linear(50, 5, seed))) for fit in (peers.ridge, peers.nuts, peers.advi)])[0]
        for seed in range(4)
    ]
    yield Row(
        "a study of four methods, per dataset", "a loop over the three peers", ours / datasets, np.mean(loop[1:]), 20
    )


def commands():
    def fastest(*arguments, runs=2):
        return min(process(*arguments) for _ in range(runs))

    command, plain = ("-m", "bayescompare", "compare", OUTLIERS, "--target", "t", "--json"), (peers.__file__, OUTLIERS)
    ours, _, printed = fastest(*command)
    assert abs(json.loads(printed)["methods"]["exact"]["ratio"]["median"] / 1.59157153 - 1) < 1e-3
    yield Row("default `compare` with its report", "benchmarks/peers.py", ours, fastest(*plain)[0], 1)

    def cold(arguments):
        with tempfile.TemporaryDirectory() as caches:
            return process(*arguments, NUMBA_CACHE_DIR=caches, PYTENSOR_FLAGS=f"base_compiledir={caches}")[0]

    yield Row("… the very first run, with nothing compiled", "", cold(command), cold(plain))

    with tempfile.TemporaryDirectory() as folder:
        tables = {"outlier data": OUTLIERS}
        for rows, width in ((100_000, 20), (200, 3_000)):
            tables[f"{rows:,} × {width:,}"] = path = Path(folder) / f"{rows}.csv"
            X, t = arrays(linear(rows, width))
            peers.pd.DataFrame(X).add_prefix("x").join(peers.pd.Series(t, name="t")).to_csv(path, index=False)
        for label, path in tables.items():
            quick = "--target", "t", "--methods", "evidence,exact", "--folds", "0", "--no-report"
            ours, theirs = fastest(*command[:3], path, *quick, runs=3), fastest("-c", RIDGE_SCRIPT, path, runs=3)
            yield Row(f"quick `compare`, {label}", "pandas and BayesianRidge", ours[0], theirs[0], 1)


if __name__ == "__main__":
    groups = {group.__name__: group for group in (evidence, nuts, advi, loo, study, commands)}
    print(HEADER)
    for name in sys.argv[1:] or groups:
        for row in groups[name]():
            print(row, flush=True)
