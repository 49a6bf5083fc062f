"""A study's [data]: which of its keys are axes, and the source and sampling at each of their points."""

from pathlib import Path
from typing import Any

from bayescompare.basics.errors import InputError, unknown_name
from bayescompare.data.dataset import Dataset, left_out_note
from bayescompare.data.options import LIST_KEYS, READING_KEYS
from bayescompare.data.simulators import SIMULATORS
from bayescompare.data.table import read_table
from bayescompare.model.from_formula import read_for
from bayescompare.model.model import Model
from bayescompare.study.file import Section, names_table
from bayescompare.study.identity import Value
from bayescompare.study.sources import Sampling, Simulator, Source, configure, custom_source, table_source

WEIGHING_KEYS = ("weights", "se")


class DataSection:
    """Reads each table once, and checks each point's settings once."""

    def __init__(self, written: Section, base: Path, simulator: Simulator | None) -> None:
        self.base = base
        self.custom = None if simulator is None else custom_source(simulator)
        if self.custom and "source" in written:
            raise InputError("[data] names a source, and a simulator is passed too. Leave one out.")
        keys: tuple[str, ...] = ("folds_by",)
        if not self.custom and names_table(written):
            keys += (*READING_KEYS, *WEIGHING_KEYS)
        self.reading: dict[str, Any] = {key: written[key] for key in keys if key in written}
        """These name columns or codes, and are no axes."""
        self.varied = {key: value for key, value in written.items() if key not in keys}
        for key, value in self.reading.items():
            if isinstance(value, tuple) and key not in LIST_KEYS:
                raise InputError(f"[data] {key} says how the data are read, so it takes one value and not a list.")
            if key in ("folds_by", *WEIGHING_KEYS) and not isinstance(value, str):
                raise InputError(f"[data] {key} must be a column's name in quotes, not {value!r}.")
        self._tables: dict[object, Source] = {}
        self._samplings: dict[object, tuple[Sampling, Dataset | None]] = {}

    def sampling(self, point: dict[str, Value], formulas: tuple[str, ...]) -> tuple[Sampling, Dataset | None]:
        """With an example of the training data, if one can be had. A table keeps the rows that suit all `formulas`."""
        settings = dict(point)
        source = self.custom or self._source(settings.pop("source", None), settings.pop("target", None), formulas)
        key = tuple(point.items()), source.table
        if key not in self._samplings:
            if not self.custom:
                _refuse_weighing(settings)
            self._samplings[key] = configure(source, settings, self.reading.get("folds_by"))
        return self._samplings[key]

    @property
    def notes(self) -> list[str]:
        """What was left out of each table, or changed in reading it."""
        notes = []
        for table in (source.table for source in self._tables.values() if source.table is not None):
            sentences = [left_out_note(table.left_out), table.dropped_note, *table.notes]
            notes += [f"{table.source}: {sentence}" for sentence in sentences if sentence]
        return list(dict.fromkeys(notes))

    def _source(self, name: Value | None, target: Value | None, formulas: tuple[str, ...]) -> Source:
        if not isinstance(name, str):
            raise InputError(f"[data] needs a source: {', '.join(SIMULATORS)}, or the path of a table.")
        if name in SIMULATORS:
            if target is not None:
                raise InputError(f"A target is a table's column, and the source {name!r} is a simulator.")
            if self.reading.keys() - {"folds_by"}:
                raise InputError(f"[data] says how to read a table, and the source {name!r} is a simulator.")
            return Source(SIMULATORS[name], name)
        if (name, target, formulas) not in self._tables:
            table = self._read(name, target, formulas)
            table.source = name
            self._tables[name, target, formulas] = table_source(table)
        return self._tables[name, target, formulas]

    def _read(self, name: str, target: Value | None, formulas: tuple[str, ...]) -> Dataset:
        path = self.base / Path(name).expanduser()
        if target is None and not path.suffix and not path.is_file():
            raise unknown_name("source", name, SIMULATORS)
        if formulas:
            if target is not None:
                raise InputError("A formula names its own target. Remove target from [data].")
            return read_for([Model(formula=formula) for formula in formulas], path, **self.reading)
        if not isinstance(target, str | int) or isinstance(target, bool):
            raise InputError(
                f'Say what to predict in {name}, with target = "COLUMN" under [data] or a formula under [model].'
            )
        return read_table(path, str(target), **self.reading)


def _refuse_weighing(settings: dict[str, Value]) -> None:
    for key in WEIGHING_KEYS:
        if key in settings:
            raise InputError(
                f"[data] {key} names a column of a table, and the source is a simulator. "
                "Remove it: a simulated meta-analysis has its standard errors already."
            )
