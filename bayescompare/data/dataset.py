"""A regression dataset: features, a target, and where each row came from."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import counted, legible, lines, listing
from bayescompare.data.inputs import Inputs
from bayescompare.data.matrices import finite_matrix, require_same_rows, require_width
from bayescompare.data.names import default_names, given_names
from bayescompare.data.options import NO_OPTIONS, Codes, Names, ReadOptions
from bayescompare.data.weights import precisions, require_not_both, weight_vector


class Dataset:
    """Features X and a target t, from arrays, lists, or pandas or Polars frames and series.

    Rows with a missing value are dropped and recorded. Anything else that cannot be used raises InputError.
    A frame's columns are chosen and checked as a file's are. Every column of an array is a feature, as it is.
    A float64 array is held without a copy, so leave it unchanged while the dataset is in use.

    Args:
        X: The features, with a row for each observation.
        t: The target.
        names: A name for each column of X.
        target_name: A name for t.
        weights: Each row's precision, so that its noise variance is 1/(β × weight).
        se: Each row's known standard error, in place of `weights`.
        clusters: Each row's label. Rows with one label are held out together.
        exclude, levels, as_is, missing: As in `read_table`.

    Example:
        data = Dataset(frame[["dose", "site"]], frame["yield"])
    """

    inputs: Inputs
    t: Array
    target_name: str
    lines: Indices
    """Each row's line in its file, or its position counted from 1 where there is no file."""
    dropped_rows: tuple[int, ...] = ()
    """The lines left out for a missing value."""
    dropped_for: Mapping[str, int] = MappingProxyType({})
    """The columns that lacked those values, each with how many."""
    left_out: dict[str, str]
    """The columns that are not features, each with the reason."""
    notes: tuple[str, ...] = ()
    """What else was done in reading the table, in sentences."""
    clusters: NDArray[np.str_] | None = None
    """Each row's label, where rows with one label are to be held out together."""
    clusters_column: str | None = None
    source: str | None = None
    """The file's name as the user gave it."""

    def __init__(
        self,
        X: Any,
        t: Any,
        *,
        names: Sequence[str] | None = None,
        target_name: str | None = None,
        weights: Any = None,
        se: Any = None,
        clusters: Any = None,
        exclude: Names | None = None,
        levels: Names | None = None,
        as_is: Names | None = None,
        missing: Codes | None = None,
    ) -> None:
        options = NO_OPTIONS
        if not (exclude is None and levels is None and as_is is None and missing is None):
            options = ReadOptions.checked(exclude, levels, as_is, missing)
        matrix, column = finite_matrix(X, "X"), finite_matrix(t, "t")
        if matrix is None or column is None or column.shape[1] != 1 or options is not NO_OPTIONS:
            from bayescompare.data.reading.frames import data_from_objects, require_same_index  # imports Arrow

            for label, values in (("weights", weights), ("se", se), ("clusters", clusters)):
                require_same_index(X, values, label)
            data, rows = data_from_objects(X, t, names, target_name, options)
            vars(self).update(vars(data))
        else:
            rows, width = matrix.shape
            require_same_rows(rows, len(column))
            self.inputs = Inputs(matrix, default_names(width) if names is None else given_names(names, width))
            self.t, self.target_name, self.lines = column[:, 0], target_name or "t", np.arange(1, rows + 1)
            self.left_out = {}
        if weights is not None or se is not None:
            self._weigh(weights, se, rows)
        if clusters is not None:
            from bayescompare.data.reading.frames import labels_from_objects

            self.clusters, self.clusters_column = labels_from_objects(clusters, rows, self.lines - 1)

    def _weigh(self, weights: Any, se: Any, rows: int) -> None:
        require_not_both(weights, se)
        known_noise = se is not None
        label, given = ("se", se) if known_noise else ("weights", weights)
        values = weight_vector(given, label, rows)[self.lines - 1]

        def error_at(row: int, problem: str) -> InputError:
            return InputError(f"Row {self.lines[row]} of {label}: {values[row]:g} {problem}")

        self.inputs = replace(self.inputs, weights=precisions(values, known_noise, error_at), known_noise=known_noise)

    @classmethod
    def from_parts(
        cls,
        inputs: Inputs,
        t: Array,
        target_name: str,
        lines: Indices,
        dropped_rows: tuple[int, ...] = (),
        left_out: dict[str, str] | None = None,
        source: str | None = None,
    ) -> "Dataset":
        """A dataset from parts that are already checked."""
        data = cls.__new__(cls)
        data.inputs, data.t, data.target_name, data.lines = inputs, t, target_name, lines
        data.dropped_rows, data.left_out, data.source = dropped_rows, left_out or {}, source
        return data

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        names = self.inputs.names
        features = ", ".join(names[:5]) + (f", … {len(names):,} in all" if len(names) > 5 else "")
        dropped = f", dropped_rows={len(self.dropped_rows)}" if self.dropped_rows else ""
        return legible(f"Dataset(rows={len(self)}, target={self.target_name!r}, features=[{features}]{dropped})")

    def take(self, rows: slice | Indices) -> "Dataset":
        """These rows, by position."""
        data = Dataset.from_parts(
            self.inputs.take(rows), self.t[rows], self.target_name, self.lines[rows], source=self.source
        )
        if self.clusters is not None:
            data.clusters, data.clusters_column = self.clusters[rows], self.clusters_column
        return data

    @property
    def dropped_note(self) -> str:
        """A sentence on the dropped rows and the columns responsible. Empty if there are none."""
        if not self.dropped_rows:
            return ""
        columns = list(self.dropped_for)
        if len(columns) > 1:
            columns = [f"{name} ({count:,})" for name, count in self.dropped_for.items()]
        where = f" in {listing(columns)}" if columns else ""
        return (
            f"Dropped {counted(len(self.dropped_rows), 'row')} with a missing value{where}: {lines(self.dropped_rows)}."
        )

    def digest_parts(self) -> Iterator[bytes | memoryview]:
        """Everything that tells these data from others, to be fed to a hash."""
        inputs = self.inputs
        yield json.dumps([inputs.names, self.target_name, self.dropped_rows, self.left_out]).encode()
        arrays = [inputs.numeric, *inputs.text.values(), self.t, self.lines]
        if inputs.weights is not None:
            yield json.dumps(["weights", inputs.known_noise, inputs.weights_column]).encode()
            arrays.append(inputs.weights)
        if self.clusters is not None:
            yield json.dumps(["clusters", self.clusters_column]).encode()
            arrays.append(self.clusters)
        for values in arrays:
            if values.dtype.kind == "U":  # as narrow as it can be, whatever wider text it was taken from
                values = np.array(values.tolist())
            yield np.ascontiguousarray(values).data


def left_out_note(reasons: Mapping[str, str]) -> str:
    """A sentence on the columns that are not used. Empty if there are none."""
    columns = listing([f"{name} ({reason})" for name, reason in reasons.items()])
    return f"Left out: {columns}." if columns else ""


def as_inputs(X: Any, trained_on: Inputs, needed: Sequence[str]) -> Inputs:
    """The `needed` columns of `trained_on` in new rows: a frame's by name, an array's by position.

    They have weights if `trained_on` has: their own, or else those of rows that state none.
    """
    if isinstance(X, Dataset):
        X = X.inputs
    names = trained_on.names
    is_plain = not trained_on.text and not trained_on.reading.missing
    if is_plain and (matrix := finite_matrix(X, "X", len(names))) is not None:
        require_width(matrix.shape[1], len(names))
        X = Inputs(matrix, names)
    if (
        isinstance(X, Inputs)
        and X.numeric_names == trained_on.numeric_names
        and X.text.keys() == trained_on.text.keys()
        and all(X.levels[name] <= trained_on.levels[name] for name in X.text)  # a new one may be a variant spelling
    ):
        return X.only(needed).weighted_like(trained_on)
    from bayescompare.data.reading.frames import inputs_from_objects  # imports Arrow

    if not isinstance(X, Inputs):
        return inputs_from_objects(X, trained_on, needed)
    columns = {**dict(zip(X.numeric_names, X.numeric.T, strict=True)), **X.text}
    matched = inputs_from_objects(columns, trained_on, needed) if columns or needed else X.weighted_like(trained_on)
    if X.weights is None:
        return matched
    return replace(matched, weights=X.weights, known_noise=X.known_noise, weights_column=X.weights_column)
