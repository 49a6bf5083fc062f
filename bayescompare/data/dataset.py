"""A regression dataset: features, a target, and where each row came from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.data.inputs import Inputs
from bayescompare.data.matrices import finite_matrix, require_same_rows, require_width
from bayescompare.data.names import default_names, given_names
from bayescompare.data.weights import precisions, require_not_both, weight_vector
from bayescompare.errors import InputError


class Dataset:
    """Features X and a target t, from arrays, lists, or pandas or Polars frames and series.

    Rows with a missing value are dropped and recorded. Anything else that cannot be used raises InputError.
    A float64 array is held without a copy, so leave it unchanged while the dataset is in use.
    """

    inputs: Inputs
    t: Array
    target_name: str
    lines: Indices
    """Each row's line in its file, or its position counted from 1 where there is no file."""
    dropped_rows: tuple[int, ...]
    """The lines left out for a missing value."""
    left_out: dict[str, str]
    """The columns that are not features, each with the reason."""
    source: str | None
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
    ) -> None:
        self._read(X, t, names, target_name)
        if weights is not None or se is not None:
            self._weigh(weights, se)

    def _weigh(self, weights: Any, se: Any) -> None:
        require_not_both(weights, se)
        known_noise = se is not None
        label, given = ("se", se) if known_noise else ("weights", weights)
        values = weight_vector(given, label, len(self) + len(self.dropped_rows))[self.lines - 1]

        def error_at(row: int, problem: str) -> InputError:
            return InputError(f"Row {self.lines[row]} of {label}: {values[row]:g} {problem}")

        self.inputs = replace(self.inputs, weights=precisions(values, known_noise, error_at), known_noise=known_noise)

    def _read(self, X: Any, t: Any, names: Sequence[str] | None, target_name: str | None) -> None:
        self.source = None
        matrix, column = finite_matrix(X, "X"), finite_matrix(t, "t")
        if matrix is None or column is None or column.shape[1] != 1:
            from bayescompare.data.frames import parts_from_objects  # imports Arrow

            parts = parts_from_objects(X, t, names, target_name)
            self.inputs, self.t, self.target_name, self.lines, self.dropped_rows, self.left_out = parts
            return
        rows, width = matrix.shape
        require_same_rows(rows, len(column))
        self.inputs = Inputs(matrix, default_names(width) if names is None else given_names(names, width))
        self.t, self.target_name, self.lines = column[:, 0], target_name or "t", np.arange(1, rows + 1)
        self.dropped_rows, self.left_out = (), {}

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
        return f"Dataset(rows={len(self)}, target={self.target_name!r}, features=[{features}]{dropped})"

    def take(self, rows: slice | Indices) -> "Dataset":
        return Dataset.from_parts(
            self.inputs.take(rows), self.t[rows], self.target_name, self.lines[rows], source=self.source
        )


def as_inputs(X: Any, trained_on: Inputs, needed: Sequence[str]) -> Inputs:
    """The `needed` columns of `trained_on` in new rows: a frame's by name, an array's by position."""
    if isinstance(X, Dataset):
        X = X.inputs
    names = trained_on.names
    if not trained_on.text and (matrix := finite_matrix(X, "X", len(names))) is not None:
        require_width(matrix.shape[1], len(names))
        X = Inputs(matrix, names)
    if isinstance(X, Inputs):
        if X.numeric_names == trained_on.numeric_names and X.text.keys() == trained_on.text.keys():
            return X.only(needed).weighted_like(trained_on)
        X = {**dict(zip(X.numeric_names, X.numeric.T, strict=True)), **X.text}
    from bayescompare.data.frames import inputs_from_objects  # imports Arrow

    return inputs_from_objects(X, trained_on, needed).weighted_like(trained_on)
