"""A column as levels of text: their spellings, and which cells may be gaps."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayescompare.basics.arrays import Indices, Mask
from bayescompare.basics.errors import InputError
from bayescompare.data import limits
from bayescompare.data.names import tidy
from bayescompare.data.options import ReadOptions
from bayescompare.data.reading.cells import to_numpy
from bayescompare.data.reading.classify import code_values
from bayescompare.data.reading.sheet import Column, cell_text

BLANK = "(blank)"
"""The level of empty cells."""

_GAP_WORDS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1[ ;]?)+", re.IGNORECASE)
_INITIALS = ({"m", "f"}, {"m", "w"}, {"y", "n"}, {"t", "f"}, {"l", "r"})


@dataclass(frozen=True, eq=False)
class Levels:
    """Each row's index into `labels`. A gap has a label too, since it may be kept as a level."""

    labels: list[str]
    codes: Indices
    empty: Mask
    stated: Mask
    """The cells that the user said are gaps."""
    spelt: Mask
    """Cells such as NA, which could also be meant as they are written."""

    @property
    def gaps(self) -> Mask:
        return self.empty | self.stated | self.spelt

    def counts(self, rows: Mask) -> dict[str, int]:
        """Of the labels that these rows have."""
        counts = np.bincount(self.codes[rows], minlength=len(self.labels))
        return {self.labels[code]: int(counts[code]) for code in np.flatnonzero(counts)}

    def among(self, labels: Collection[str]) -> Mask:
        return np.array([label in labels for label in self.labels], dtype=bool)[self.codes]

    def respelt(self, spellings: dict[str, str]) -> "Levels":
        index: dict[str, int] = {}
        merged = [index.setdefault(spellings.get(label, label), len(index)) for label in self.labels]
        return replace(self, labels=list(index), codes=np.array(merged, dtype=np.intp)[self.codes])

    def text(self, rows: slice | Mask) -> NDArray[np.str_]:
        longest = max(map(len, self.labels), default=0)
        if longest * len(self.codes) > limits.MAX_CELLS:
            raise InputError(f"A text feature has a level {longest:,} characters long. Shorten it, or use --exclude.")
        return np.array(self.labels or [""])[self.codes[rows]]


def read_levels(column: Column, options: ReadOptions) -> Levels:
    if column.declared == "nested":
        raise InputError(f"Column {column.name!r} must hold text, not lists or other objects.")
    if isinstance(column.values, np.ndarray):
        values, codes = np.unique(column.values, return_inverse=True)
        spellings = [cell_text(value) for value in values]
    else:
        encoded = column.values.combine_chunks().dictionary_encode()
        spellings = [tidy(text) for text in encoded.dictionary.to_pylist()]
        codes = to_numpy(encoded.indices)
    nowhere = np.zeros(len(codes), dtype=bool)
    levels = Levels(spellings, codes, nowhere, nowhere, nowhere)
    levels = replace(levels, empty=levels.among({""}) if column.nulls is None else column.nulls)
    if stated := options.codes_for(column.name):
        levels = replace(levels, stated=levels.among(stated | _equal_in_value(spellings, stated)))
        if column.numbers is not None:
            levels = replace(levels, stated=levels.stated | np.isin(column.numbers, code_values(stated)))
    if column.nulls is None and not options.takes_as_is(column.name):
        levels = replace(levels, spelt=levels.among(_GAP_WORDS))
    return levels.respelt({"": BLANK})


def _equal_in_value(spellings: list[str], codes: set[str]) -> set[str]:
    values, equal = code_values(codes), set()
    for spelling in spellings if values else ():
        with suppress(ValueError):
            if float(spelling) in values:
                equal.add(spelling)
    return equal


def usual_spellings(counts: dict[str, int]) -> dict[str, str]:
    """For each label that is a variant of a commoner one, that one."""
    variants = defaultdict(list)
    for label in counts:
        variants[_key(label)].append(label)
    clashes = [labels for labels in variants.values() if len(labels) > 1]
    if not clashes or _case_has_meaning([label for labels in clashes for label in labels]):
        return {}
    spellings = {}
    for labels in clashes:
        usual = max(sorted(labels), key=counts.__getitem__)
        spellings.update({label: usual for label in labels if label != usual})
    return spellings


def known_spellings(labels: list[str], known: set[str]) -> dict[str, str]:
    """For each new label that is a variant of exactly one known level, that level."""
    by_key = defaultdict(list)
    for level in known:
        by_key[_key(level)].append(level)
    alike = {label: by_key[_key(label)] for label in labels if label not in known}
    spellings = {label: levels[0] for label, levels in alike.items() if len(levels) == 1}
    kept_apart = [level for levels in by_key.values() if len(levels) > 1 for level in levels]
    return {} if _case_has_meaning([*spellings, *spellings.values(), *kept_apart]) else spellings


def _key(label: str) -> str:
    """A program that holds codes as floats writes 308 as 308.0."""
    if label.endswith(".0") and label[:-2].lstrip("-").isdigit():
        return label[:-2]
    return label if label in _GAP_WORDS else label.casefold()


def _case_has_meaning(labels: list[str]) -> bool:
    """Whether labels that differ only in case are symbols, as AA and Aa, aB and Ab, or A and a are."""
    letters = {label.casefold() for label in labels if len(label) == 1 and label.isalpha()}
    if letters and not any(letters <= initials for initials in _INITIALS):
        return True
    for label in labels:
        is_cased_like_a_word = label in (label.lower(), label.upper(), label.title())
        if _GENOTYPE.fullmatch(label) or (len(label) <= 3 and not is_cased_like_a_word):
            return True
    return False
