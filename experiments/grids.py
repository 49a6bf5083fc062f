"""Each study's full grid as a CSV file: a row for each grid point and method, with 95% Monte Carlo intervals."""

import pandas as pd

from bayescompare.study import summary
from experiments.pages.statements import estimate, trials_of

SHARES = (
    *("singular", "on_boundary", "converged", "missed_maximum"),
    *("agrees", "ratio_agrees", "weights_agree", "predictions_agree"),
    *("test_coverage", "weight_coverage", "zero_coverage", "nonzero_coverage", "false_pruning", "false_keeping"),
    *("intercept_coverage", "within_coverage", "between_coverage", "effect_coverage", "chose_best"),
)
MEDIANS = ("gain", "kl", "sd_ratio_min", "weight_shift", "weight_rmse", "truth_rmse", "between_length", "effect_length")
"""A fit that finds no noise can be wrong without bound, so means of these need not settle."""
MEANS = ("test_loss",)


def grid(result):
    if result.is_calibration:
        return result.calibration
    trials, keys = trials_of(result), [*result.manifest.axes, result.manifest.label]
    statistics = [(column, column, summary.share) for column in SHARES]
    statistics += [(f"median_{column}", column, summary.median) for column in MEDIANS]
    statistics += [(f"mean_{column}", column, summary.mean) for column in MEANS]
    rows = []
    for where, cell in trials.groupby(keys, sort=False):
        row = dict(zip(keys, where, strict=True)) | {"replicates": len(cell)}
        for name, column, estimator in statistics:
            if column in cell:
                row[name], row[f"{name}_low"], row[f"{name}_high"] = estimate(cell, column, estimator)
        rows.append(row)
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def write_grids(results, folder):
    folder.mkdir(parents=True)
    for name, result in results.items():
        if hasattr(result, "manifest"):
            grid(result).to_csv(folder / f"{name}.csv", index=False, float_format="%.3g", lineterminator="\n")
