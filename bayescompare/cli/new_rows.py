"""What is said of new rows that are unlike the training ones."""

from collections import defaultdict

import numpy as np

from bayescompare.basics.arrays import Mask
from bayescompare.basics.phrases import lines, listing, number
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.model.blocks import Indicator, Levels
from bayescompare.model.design import Design
from bayescompare.model.levels import UNSEEN


def unusable_reasons(design: Design, table: Dataset) -> dict[int, str]:
    """By line, why a row cannot be predicted: a new level of a flat factor, or arithmetic without a value."""
    if not design.model.formula:
        return {}
    from bayescompare.model.formula import why_unusable

    reasons = why_unusable((*design.flat, *design.blocks), table.inputs)
    return {int(table.lines[row]): reason for row, reason in reasons.items()}


def flag_rows(design: Design, trained_on: Inputs, table: Dataset) -> tuple[list[str], list[str]]:
    """Each row's warning, and sentences that sum them up."""
    outside = _outside_range(table.inputs.only(design.numeric_names), trained_on)
    unseen = _unseen_levels(design, table.inputs)
    sentences = []
    if outside:
        ranges = listing([_with_range(name, trained_on) for name in outside], 5)
        sentences.append(f"The prediction goes outside the training range of {ranges} at {_lines_of(outside, table)}.")
    if unseen:
        sentences.append(
            f"A level of {listing(list(unseen))} that the fit never saw gets the prior's variance "
            f"at {_lines_of(unseen, table)}."
        )
    return _row_warnings(len(table), {"outside range": outside, "unseen level": unseen}), sentences


def _outside_range(new: Inputs, trained_on: Inputs) -> dict[str, Mask]:
    """For each numeric feature that has any, the rows beyond its least or greatest training value."""
    seen = trained_on.only(new.numeric_names).numeric
    beyond = (new.numeric < seen.min(axis=0)) | (new.numeric > seen.max(axis=0))
    return {name: rows for name, rows in zip(new.numeric_names, beyond.T, strict=True) if rows.any()}


def _unseen_levels(design: Design, new: Inputs) -> dict[str, Mask]:
    """By grouping, since a:b can be new though a and b are not."""
    unseen = {}
    for block in design.blocks:
        if isinstance(block, Levels):
            unseen[":".join(block.factors)] = block.codes(new) == UNSEEN
        elif isinstance(block, Indicator):
            unseen[block.feature] = block.unseen(new) > 0
    return {name: rows for name, rows in unseen.items() if rows.any()}


def _with_range(name: str, trained_on: Inputs) -> str:
    seen = trained_on.only([name]).numeric
    return f"{name} ({number(seen.min(), 6)} to {number(seen.max(), 6)})"


def _lines_of(flagged: dict[str, Mask], table: Dataset) -> str:
    return lines(table.lines[np.any(list(flagged.values()), axis=0)].tolist())


def _row_warnings(rows: int, flagged_by_kind: dict[str, dict[str, Mask]]) -> list[str]:
    """As in "outside range: dose and age; unseen level: site"."""
    warnings: list[list[str]] = [[] for _ in range(rows)]
    for kind, flagged in flagged_by_kind.items():
        features_of = defaultdict(list)
        for name, mask in flagged.items():
            for row in np.flatnonzero(mask).tolist():
                features_of[row].append(name)
        for row, features in features_of.items():
            warnings[row].append(f"{kind}: {listing(features, 5)}")
    return ["; ".join(parts) for parts in warnings]
