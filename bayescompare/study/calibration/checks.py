"""Whether ranks are uniform: their ECDF against ArviZ's binomial bands (Säilynoja, Bürkner and Vehtari 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.phrases import counted, listing
from bayescompare.study.calibration.ranks import RANK_PREFIX

if TYPE_CHECKING:
    import pandas as pd

FALSE_ALARMS = 0.01
"""The most often that a correct method fails anything at all in a study."""
LEVELS = np.array([0.01, *np.arange(1, 20) / 20, 0.99])
"""Where the ECDF is held against its band."""


@dataclass(frozen=True, eq=False)
class Check:
    """One quantity under one method at one grid point."""

    method: str
    point: dict[str, Any]
    quantity: str
    ranks: Array
    false_alarms: float
    """Its part of the method's `FALSE_ALARMS`."""

    @cached_property
    def ecdf(self) -> Array:
        return np.searchsorted(np.sort(self.ranks), LEVELS, side="right") / len(self.ranks)

    @cached_property
    def band(self) -> tuple[Array, Array]:
        """Bonferroni's bound makes it hold at all levels at once. Simulating so small a rate would be slow."""
        from arviz_stats.ecdf_utils import get_pointwise_confidence_band

        low, high = get_pointwise_confidence_band(1 - self.false_alarms / len(LEVELS), len(self.ranks), LEVELS)
        return np.nan_to_num(low, nan=0.0), np.nan_to_num(high, nan=1.0)

    @property
    def passed(self) -> bool:
        low, high = self.band
        return bool(np.all((low <= self.ecdf) & (self.ecdf <= high)))

    @property
    def coverage(self) -> float:
        """Of the true values by central 90% intervals."""
        return float(np.mean(np.abs(self.ranks - 0.5) <= 0.45))

    @property
    def tolerance(self) -> float:
        """The largest departure from uniform that the band allows."""
        low, high = self.band
        return float(np.maximum(LEVELS - low, high - LEVELS).max())


def find_checks(trials: "pd.DataFrame", axes: Sequence[str]) -> list[Check]:
    """In the table's order. Failed trials have no ranks."""
    columns = [column for column in trials if column.startswith(RANK_PREFIX)]
    checks = []
    for method, own in trials.groupby("method", sort=False):
        samples = [
            (dict(zip(axes, values, strict=True)), column.removeprefix(RANK_PREFIX), rows[column].dropna().to_numpy())
            for (_, *values), rows in own.groupby(["method", *axes], sort=False)
            for column in columns
            if rows[column].notna().any()
        ]
        checks += [Check(str(method), *sample, FALSE_ALARMS / len(samples)) for sample in samples]
    return checks


def verdicts(trials: "pd.DataFrame", checks: Sequence[Check]) -> list[str]:
    """A sentence or two for each method."""
    sentences = []
    for method, rows in trials.groupby("method", sort=False):
        own, lost = [check for check in checks if check.method == method], int(rows["error"].notna().sum())
        if not own:
            sentences.append(f"{method} has no verdict, because every one of its trials failed.")
            continue
        if failed := [check for check in own if not check.passed]:
            quantities = listing(list(dict.fromkeys(check.quantity for check in failed)))
            text = f"{method} fails {len(failed):,} of {counted(len(own), 'check')}: {quantities}."
        else:
            tolerance = max(check.tolerance for check in own)
            text = (
                f"{method} passes {len(own):,} of {counted(len(own), 'check')}, "
                f"which allow its ranks' ECDF to stray by up to {100 * tolerance:.0f} points."
            )
        if lost:
            text += f" That leaves out {counted(lost, 'failed trial')} of {len(rows):,}."
        sentences.append(text)
    return sentences
