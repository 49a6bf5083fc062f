"""From a sheet to training data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.data.names import find_columns, rejoined, require_distinct
from bayescompare.data.options import ReadOptions, flag
from bayescompare.data.reading.features import MOST_DROPPED, Features, Role
from bayescompare.data.reading.levels import read_levels
from bayescompare.data.reading.numerals import table_decimal_mark
from bayescompare.data.reading.rows import Rows
from bayescompare.data.reading.sheet import Column, Sheet
from bayescompare.data.weights import require_not_both


@dataclass(frozen=True)
class Request:
    """The part that each named column plays."""

    named: Sequence[str] = ()
    others: bool = True
    """Whether every other usable column is a feature too."""
    role: Role = Role.LISTED
    weights: str | None = None
    se: str | None = None
    folds_by: str | None = None
    offered: frozenset[str] | None = None
    """The only names that `others` takes in, if not all."""


def training_data(sheet: Sheet, target: Column, request: Request, options: ReadOptions) -> Dataset:
    require_not_both(request.weights, request.se)
    options = _with_exact_names(options, sheet)
    known_noise = request.se is not None
    weighing = _find_one(sheet, request.se if known_noise else request.weights)
    clustering = _find_one(sheet, request.folds_by)
    named = _find_named(sheet, request.named)
    # A formula may name the standard errors, as Egger's test for small-study effects does.
    _refuse_clashes(target, named, weighing, clustering, options, may_name_weights=request.role is Role.TERM)
    roles = dict.fromkeys(named, request.role)
    if request.others:
        others = [column for column in sheet.columns if column in roles or column not in (target, weighing)]
        if request.offered is not None:
            others = [column for column in others if column in roles or column.name in request.offered]
        others = [column for column in others if column.name not in options.exclude]
        require_distinct([column.name for column in others if column.name])
        roles = {column: roles.get(column, Role.FOUND) for column in others}

    rows = Rows(sheet, options, table_decimal_mark(sheet, options.decimal))
    t = rows.target(target, list(roles))
    weights = clusters = None
    if weighing:
        weights = rows.weights(weighing, known_noise)
        rows.cost(weighing.name, np.isnan(weights))
    features = Features(rows)
    left_out = _add_features(features, roles)
    if request.others and request.role is Role.LISTED and not rows.features:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:10])
        advice = " To use one all the same, name it in --features." if reasons else ""
        raise InputError(f"No column can be a feature ({reasons or 'there is only the target'}).{advice}")
    _refuse_heavy_loss(rows, {column.name for column, role in roles.items() if role is Role.FOUND})
    if clustering:
        clusters = read_levels(clustering, options)
        rows.cost(clustering.name, features.dropping(clustering.name, clusters, Role.TERM))
        clusters = features.merged(clustering.name, clusters, clusters.counts(rows.observed & ~clusters.gaps))
    rows.notes += features.notes()

    kept = rows.complete()
    rows.require_some(kept)
    data = rows.dataset(t, target.name)
    data.left_out |= left_out
    if weighing and weights is not None:
        data.inputs = replace(data.inputs, weights=weights[kept], known_noise=known_noise, weights_column=weighing.name)
    if clustering and clusters:
        data.clusters, data.clusters_column = clusters.text(kept), clustering.name
    return data


def _find_named(sheet: Sheet, wanted: Sequence[str]) -> list[Column]:
    return [sheet.columns[position] for position in find_columns(rejoined(wanted, sheet.names), sheet.names)]


def _find_one(sheet: Sheet, name: str | None) -> Column | None:
    return None if name is None else sheet.columns[find_columns([name], sheet.names)[0]]


def _with_exact_names(options: ReadOptions, sheet: Sheet) -> ReadOptions:
    names = list(dict.fromkeys(sheet.names))

    def exact(wanted: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names[find_columns([name], names)[0]] for name in rejoined(wanted, names)))

    return replace(options, exclude=exact(options.exclude), levels=exact(options.levels), as_is=exact(options.as_is))


def _refuse_clashes(
    target: Column,
    named: list[Column],
    weighing: Column | None,
    clustering: Column | None,
    options: ReadOptions,
    may_name_weights: bool,
) -> None:
    for column, part in ((target, "is the target"), (weighing, "holds the weights or standard errors")):
        if column is None:
            continue
        if column in named and (column is target or not may_name_weights):
            raise InputError(f"Column {column.name!r} {part}, so it cannot be a feature too.")
        if column.name in options.levels:
            raise InputError(f"Column {column.name!r} {part}, so it cannot hold levels. Take it out of --levels.")
    if target in (weighing, clustering):
        raise InputError(f"Column {target.name!r} is the target, so it cannot weigh or group the rows too.")
    for column in named:
        if column.name in options.exclude:
            raise InputError(f"Column {column.name!r} is both named as a feature and excluded. Choose one.")


def _add_features(features: Features, roles: dict[Column, Role]) -> dict[str, str]:
    """Gives the columns that are left out, each with the reason."""
    left_out = {}
    for column, role in roles.items():
        reason = features.add(column, role)
        if reason and role is not Role.FOUND:
            advice = "" if reason == "empty" else f" To take its values as levels, add {flag('levels', column.name)}."
            raise InputError(
                f"Column {column.name!r} cannot be a feature ({reason}). "
                f"A feature holds numbers, or text whose levels repeat.{advice}"
            )
        if reason:
            left_out[column.name or f"column {features.rows.sheet.columns.index(column) + 1}"] = reason
    return left_out


def _refuse_heavy_loss(rows: Rows, found: set[str]) -> None:
    lost = np.zeros(len(rows.observed), dtype=bool)
    for name in found & rows.gaps.keys():
        lost |= rows.gaps[name]
    total = np.count_nonzero(rows.observed)
    if np.count_nonzero(lost) > MOST_DROPPED * total:
        counts = listing([f"{name} ({count:,})" for name, count in rows.gap_counts().items() if name in found])
        raise InputError(
            f"Missing values would drop {np.count_nonzero(lost):,} of {total:,} rows. They are in {counts}. "
            "Leave some of these columns out with --exclude, or accept the loss by naming the columns in --features."
        )
