"""A regression dataset: features, a target, and where each row came from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.data.inputs import Inputs


class Dataset:
    """Features X and a target t, from arrays or data frames."""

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

    def __init__(self, X: Any, t: Any, *, names: Sequence[str] | None = None, target_name: str | None = None) -> None:
        self.t = np.asarray(t, dtype=np.float64)
        numeric = np.asarray(X, dtype=np.float64).reshape(len(self.t), -1)
        default_names = ["x"] if numeric.shape[1] == 1 else [f"x{index}" for index in range(numeric.shape[1])]
        self.inputs = Inputs(numeric, tuple(names or default_names))
        self.target_name, self.lines = target_name or "t", np.arange(1, len(self.t) + 1)
        self.dropped_rows, self.left_out, self.source = (), {}, None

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

    def take(self, rows: slice | Indices) -> "Dataset":
        return Dataset.from_parts(
            self.inputs.take(rows), self.t[rows], self.target_name, self.lines[rows], source=self.source
        )


def as_inputs(X: Any, trained_on: Inputs, needed: Sequence[str]) -> Inputs:
    """New rows with at least the `needed` columns of `trained_on`: a frame's by name, an array's by position."""
    if isinstance(X, Dataset):
        return X.inputs
    if isinstance(X, Inputs):
        return X
    return Inputs(np.asarray(X, dtype=np.float64).reshape(-1, len(trained_on.names)), trained_on.numeric_names)
