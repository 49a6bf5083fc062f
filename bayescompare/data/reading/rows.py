"""What training rows and new rows share: telling which rows are observations, and gathering the complete ones."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bayescompare.basics.arrays import Array, Mask, row_blocks
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import lines, listing
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.options import ReadOptions, flag
from bayescompare.data.reading.classify import Parsed, as_numbers, parse
from bayescompare.data.reading.closing import first_closing_row, refuse_labelled_summary
from bayescompare.data.reading.codes import refuse_codes
from bayescompare.data.reading.levels import Levels
from bayescompare.data.reading.numerals import DecimalMark
from bayescompare.data.reading.sheet import Column, Sheet
from bayescompare.data.weights import precisions


@dataclass(eq=False)
class Rows:
    """A sheet on its way to a dataset. No row is dropped until every column has been decided."""

    sheet: Sheet
    options: ReadOptions
    mark: DecimalMark
    observed: Mask = field(init=False)
    """The rows that have a target, and are no summaries. What the other rows hold does not matter."""
    features: dict[str, Array | Levels] = field(default_factory=dict)
    gaps: dict[str, Mask] = field(default_factory=dict)
    """By column, the rows that it costs."""
    notes: list[str] = field(default_factory=list)
    _parsed: dict[Column, Parsed] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.observed = np.ones(len(self.sheet.lines), dtype=bool)
        self.notes += self.sheet.notes

    def parsed(self, column: Column) -> Parsed:
        if column not in self._parsed:
            self._parsed[column] = parse(self.sheet, column, self.mark, self.options.codes_for(column.name))
        return self._parsed[column]

    def numbers(self, column: Column, seek_codes: bool = True) -> Array:
        values = as_numbers(self.sheet, column, self.parsed(column), self.observed)
        if seek_codes and self.observed.any() and not self.options.takes_as_is(column.name):
            refuse_codes(self.sheet, column, values, self.observed)
        if column.note:
            self.notes.append(column.note)
        return values

    def target(self, column: Column, others: list[Column]) -> Array:
        """Read the target, and by it and the other columns that may be used, settle which rows are observations."""
        if not self.options.takes_as_is(column.name):
            self._skip_summaries(column, others)
        t = self.numbers(column)
        self.cost(column.name, np.isnan(t))
        self.observed &= ~np.isnan(t)
        self.require_some(self.observed)
        return t

    def _skip_summaries(self, target: Column, others: list[Column]) -> None:
        parsed = [self.parsed(column) for column in others if column.name and not column.declared]
        t = self.parsed(target).values
        start = first_closing_row(t, [column.values for column in parsed if not column.error])
        if start is not None:
            self.observed[start:] = False
            self.notes.append(
                f"Skipped as a summary of the rows above: {lines(self.sheet.lines[start:].tolist())}. "
                f"To fit every row, add {flag('as-is', target.name)}."
            )
        if len(filled := np.flatnonzero(self.observed & ~np.isnan(t))):
            refuse_labelled_summary(self.sheet, int(filled[-1]), target.name)

    def weights(self, column: Column, known_noise: bool, seek_codes: bool = True) -> Array:
        """ω, which is NaN where the cell is empty."""
        values = self.numbers(column, seek_codes)
        filled = self.observed & ~np.isnan(values)
        weights = precisions(np.where(filled, values, 1.0), known_noise, partial(self.sheet.cell_error, column))
        return np.where(filled, weights, np.nan)

    def cost(self, name: str, gaps: Mask) -> None:
        if (gaps := gaps & self.observed).any():
            self.gaps[name] = gaps | self.gaps.get(name, False)

    def complete(self) -> Mask:
        kept = self.observed.copy()
        for gaps in self.gaps.values():
            kept &= ~gaps
        return kept

    def gap_counts(self) -> dict[str, int]:
        """The costliest column first."""
        counts = {name: int(np.count_nonzero(gaps)) for name, gaps in self.gaps.items()}
        return dict(sorted(counts.items(), key=lambda item: -item[1]))

    def require_some(self, kept: Mask) -> None:
        if not kept.any():
            counts = listing([f"{name!r} lacks {count:,}" for name, count in self.gap_counts().items()], 10)
            raise InputError(f"Every row has a missing value. Column {counts} of {len(kept):,}.")

    def dataset(self, t: Array, target_name: str) -> Dataset:
        kept = self.complete()
        rows = slice(None) if kept.all() else kept
        numbers = {name: values for name, values in self.features.items() if not isinstance(values, Levels)}
        text = {name: values.text(rows) for name, values in self.features.items() if isinstance(values, Levels)}
        inputs = Inputs(_side_by_side(list(numbers.values()), kept), tuple(numbers), text, reading=self.options)
        dropped = np.zeros(len(kept), dtype=bool)
        for gaps in self.gaps.values():
            dropped |= gaps
        data = Dataset.from_parts(inputs, np.array(t[rows]), target_name, self.sheet.lines[rows])
        data.dropped_rows, data.dropped_for = tuple(self.sheet.lines[dropped].tolist()), self.gap_counts()
        data.left_out, data.notes = dict(self.sheet.left_out), tuple(self.notes)
        return data


def _side_by_side(columns: list[Array], kept: Mask) -> Array:
    """Filled in blocks, as writing one whole column at a time misses the cache on every row."""
    rows = np.flatnonzero(kept)
    matrix = np.empty((len(rows), len(columns)))
    for block in row_blocks(len(rows), len(columns), least=1024):
        chosen = block if len(rows) == len(kept) else rows[block]
        for position, column in enumerate(columns):
            matrix[block, position] = column[chosen]
    return matrix
