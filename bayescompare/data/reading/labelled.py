"""Stata and SPSS files, whose numbers may have labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from bayescompare.basics.errors import InputError
from bayescompare.data.limits import require_within_limits
from bayescompare.data.names import tidy_name
from bayescompare.data.reading.sheet import Column, Sheet, cell_text, column_from_categories, column_from_objects


def read_labelled(path: Path) -> Sheet:
    read: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        table, facts = read(str(path), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"The file cannot be read as a Stata or SPSS file ({error}).") from None
    rows = max(map(len, table.values()), default=0)
    require_within_limits(rows, len(table))
    columns = [_column(name, list(cells), facts.variable_value_labels.get(name, {})) for name, cells in table.items()]
    return Sheet(columns, np.arange(1, rows + 1))


def _column(name: str, cells: list[Any], labels: dict[Any, str]) -> Column:
    """Numbers are levels if every one has a label. A scale that labels only its ends stays numeric."""
    column = column_from_objects(tidy_name(name), [None if cell == "" else cell for cell in cells])
    if not labels or not isinstance(column.values, np.ndarray):
        return column
    values, codes = np.unique(column.values, return_inverse=True)
    if not all(value in labels for value in values[~np.isnan(values)]):
        return column
    texts = [labels.get(value) for value in values]
    if len(set(texts)) < len(texts):  # two codes with one label are still two levels
        texts = [text and f"{text} ({cell_text(value)})" for text, value in zip(texts, values, strict=True)]
    return replace(column_from_categories(column.name, texts, codes), numbers=column.values)
