"""What comparisons and selections both say of their data, their model and their scores."""

from typing import Any

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.phrases import counted, listing
from bayescompare.data.dataset import Dataset
from bayescompare.model.model import Model
from bayescompare.model.target import target_column, transform_of
from bayescompare.scores.score import Score

FORMAT = 2
"""Of saved results, and of the JSON."""


def describe_model(model: Model) -> str:
    """All but the basis or the formula."""
    alpha, beta = model.alpha_prior or model.prior, model.beta_prior or model.prior
    priors = f"{alpha} hyperpriors" if alpha == beta else f"hyperpriors {alpha} for α and {beta} for β"
    if model.formula:
        return f"{priors}, {model.noise} noise"
    intercept = "no intercept" if model.intercept == "none" else f"{model.intercept} intercept"
    if model.intercept == "none" and model.standardize:
        intercept += " (so a linear fit is zero at the features' means)"
    parts = ["standardised features" if model.standardize else "raw features", intercept]
    if model.ard:
        parts.append("a precision for each numeric weight and each text feature")
    return ", ".join([*parts, priors, f"{model.noise} noise"])


def describe_data(problem: Problem, test: Dataset | None = None) -> str:
    data, design = problem.data, problem.design
    uses = [f"numeric: {listing(design.numeric_names)}"] if design.numeric_names else []
    if design.levels:
        uses.append(f"text: {listing([f'{name} ({len(levels)} levels)' for name, levels in design.levels.items()])}")
    features = counted(len(design.features), "feature")
    if uses:
        features += f" ({'; '.join(uses)})"
    text = [f"{data.source or 'Data'}: {counted(len(data), 'row')}, target {data.target_name}, {features}."]
    text += _describe_rows(problem.data)
    if scale := describe_scale(problem.model, data):
        text.append(scale)
    if test is not None:
        text.append(" ".join(filter(None, [f"Test set: {counted(len(test), 'row')}.", test.dropped_note, *test.notes])))
    return "\n".join([*text, *problem.notes])


def _describe_rows(data: Dataset) -> list[str]:
    sentences = []
    column = data.inputs.weights_column
    if data.inputs.known_noise:
        sentences.append(f"Each row has a known standard error{f' ({column})' if column else ''}, so β is 1.")
    elif data.inputs.weights is not None:
        sentences.append(f"Rows are weighted{f' by {column}' if column else ''}: the noise variance is 1/(β × weight).")
    if data.clusters is not None:
        levels = f"levels of {data.clusters_column}" if data.clusters_column else "clusters"
        sentences.append(
            f"S-fold and validation hold out whole {levels} ({len(np.unique(data.clusters)):,} in all). "
            "LOO, PSIS-LOO and WAIC still leave out single rows."
        )
    return sentences


def describe_scale(model: Model, data: Dataset) -> str:
    """A sentence if the target is transformed."""
    if transform_of(model) is None:
        return ""
    return f"Predictions and scores are on the scale of {data.target_name}, not of {target_column(model, data)}."


def data_summary(problem: Problem, test: Dataset | None = None) -> dict[str, Any]:
    data, design = problem.data, problem.design
    summary = {
        "source": data.source,
        "rows": len(data),
        "target": data.target_name,
        "target_transform": transform_of(problem.model),
        "weights": None if data.inputs.known_noise else data.inputs.weights_column,
        "se": data.inputs.weights_column if data.inputs.known_noise else None,
        "folds_by": data.clusters_column,
        "features": design.features,
        "text_features": {name: levels.tolist() for name, levels in design.levels.items()},
        "left_out": problem.left_out,
        "dropped_rows": data.dropped_rows,
        "dropped_for": dict(data.dropped_for),
        "notes": data.notes,
    }
    if test is not None:
        summary["test"] = {
            "source": test.source,
            "rows": len(test),
            "dropped_rows": test.dropped_rows,
            "dropped_for": dict(test.dropped_for),
            "notes": test.notes,
        }
    return summary


def score_summary(scores: dict[str, Score]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for key, score in scores.items():
        summary |= {f"elpd_{key}": score.elpd, f"elpd_{key}_se": score.se, f"elpd_{key}_reliable": score.reliable}
        if key != "waic":
            summary |= {f"rmse_{key}": score.rmse, f"coverage_{key}": score.coverage}
        summary[f"elpd_{key}_warning"] = score.warning
        if score.pareto_k is not None:
            summary["pareto_k_max"] = score.pareto_k.max()
    return summary
