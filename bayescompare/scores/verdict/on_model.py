"""What the verdict says of the model and the data."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from bayescompare.basics.phrases import counted, listing, number
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit
from bayescompare.scores.checks import ModelCheck
from bayescompare.scores.checks.advice import outlying
from bayescompare.scores.score import Score

MANY_DROPPED = 0.1
FEW_ROWS = 30
COVERAGE_ERRORS, LEAST_COVERAGE_GAP = 3.0, 0.05


def on_model(
    reference: Fit, check: ModelCheck | None, scores: Mapping[str, Score], test: Dataset | None, whose: str | None
) -> Iterator[str]:
    """`scores` are the reference's, or else those of the method `whose`."""
    data, parts = reference.data, []
    if check:
        yield from (finding.text for finding in check.findings)
        if reference.nu and check.outlying_lines:
            parts.append(f"Heavy tails (ν = {number(reference.nu.median, 2)}) absorb {outlying(check.outlying_lines)}.")
        elif not check.findings:
            doubt = f", though on {len(data)} rows they can find little" if len(data) < FEW_ROWS else ""
            parts.append(f"No row is outlying, and the other checks of the model find no fault{doubt}.")
    by = f", as fitted by {whose}," if whose else ""
    held_out = next((scores[key] for key in ("loo", "kfold", "psis") if key in scores and scores[key].reliable), None)
    if held_out:
        parts.append(f"On held-out rows {_performance(held_out, data, by)}.")
    if test is not None and "test" in scores:
        parts.append(_on_test(scores["test"], test, by))
    formula = reference.model.parsed_formula
    if formula and formula.transform:
        parts.append(f"All of this is on the scale of {formula.target_label}, not of {formula.target}.")
    if parts:
        yield " ".join(parts)
    yield from _on_dropped(data, "rows")
    if test is not None:
        yield from _on_dropped(test, "test rows")


def _performance(score: Score, data: Dataset, by: str) -> str:
    variance = float(np.var(data.t))
    if data.inputs.known_noise or variance == 0:  # known noise is no failure to explain
        return f"the model{by} has 90% intervals that cover {score.coverage:.0%}"
    explained = 1 - score.rmse**2 / variance
    share = f"{min(explained, 0.999):.1%} of the target's variance" if explained > 0 else "no more than the mean does"
    return f"the model{by} explains {share}, and its 90% intervals cover {score.coverage:.0%}"


def _on_test(score: Score, test: Dataset, by: str) -> str:
    size = f"{counted(len(test), 'row')}, RMSE {number(score.rmse, 3)}"
    text = f"On the test table ({size}) {_performance(score, test, by)}."
    if 0.9 - score.coverage > max(COVERAGE_ERRORS * math.sqrt(0.9 * 0.1 / len(score.pit)), LEAST_COVERAGE_GAP):
        text += " That is too few: the test rows may differ from the training rows."
    return text


def _on_dropped(data: Dataset, rows: str) -> Iterator[str]:
    dropped = len(data.dropped_rows)
    total = dropped + len(data)
    if dropped > 1 and dropped >= MANY_DROPPED * total:
        columns = sorted(data.dropped_for, key=lambda name: -data.dropped_for[name])
        where = f" in {listing(columns, 3)}" if columns else ""
        in_features = any(name in data.inputs.names for name in columns)
        cure = " Leaving out a feature with gaps keeps its rows." if in_features else ""
        yield (
            f"{dropped:,} of {total:,} {rows} ({dropped / total:.0%}) were dropped for a missing value{where}. "
            f"If they differ from the rest, the results do not hold for them.{cure}"
        )
