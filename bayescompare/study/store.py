"""Every trial ever finished in a folder, in SQLite, whose commits survive a kill or a full disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bayescompare.basics.errors import InputError
from bayescompare.study.batch import Record, Unit
from bayescompare.study.cell import Cell
from bayescompare.study.grid import Study

FORMAT = 1
"""Of a study's folder. It is kept in both the store and the table."""
STORE_FILE = "trials.sqlite"
PAGE = 1000
"""Replicates read at once."""
SCHEMA = f"""
    BEGIN;
    CREATE TABLE trials (cell TEXT, replicate INTEGER, label TEXT, failed INTEGER, row TEXT);
    CREATE UNIQUE INDEX trial ON trials (cell, replicate, label);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


@dataclass(frozen=True)
class Store:
    connection: sqlite3.Connection

    def add(self, records: Iterable[Record]) -> None:
        with self.connection:
            self.connection.executemany("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?)", records)

    def missing(self, study: Study) -> Iterator[Unit]:
        """What was never done, or failed."""
        for cell, replicates in pages(study):
            succeeded = self.read(cell, replicates, "NOT failed")
            for replicate in replicates:
                if labels := tuple(label for label in cell.labels if not succeeded.get((replicate, label))):
                    yield Unit(cell, replicate, labels)

    def read(self, cell: Cell, replicates: range, what: str = "row") -> dict[tuple[int, str], str]:
        query = f"SELECT replicate, label, {what} FROM trials WHERE cell = ? AND replicate >= ? AND replicate < ?"
        found = self.connection.execute(query, (cell.key, replicates.start, replicates.stop))
        labels = {stored: label for label, stored in cell.stored_labels.items()}
        return {(replicate, labels[stored]): value for replicate, stored, value in found if stored in labels}


def pages(study: Study) -> Iterator[tuple[Cell, range]]:
    for cell in study.cells:
        for first in range(0, study.replicates, PAGE):
            yield cell, range(first, min(first + PAGE, study.replicates))


def unreadable_format(path: Path, found: int) -> InputError:
    return InputError(f"{path} has format {found}, and this release reads format {FORMAT}. Upgrade bayescompare.")


@contextmanager
def open_store(path: Path | None) -> Iterator[Store]:
    """Without a path, an empty store in memory."""
    try:
        with closing(sqlite3.connect(path or ":memory:")) as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if not found:
                connection.executescript(SCHEMA)
            elif path and found != FORMAT:
                raise unreadable_format(path, found)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot save in {path}: {error}. What was saved is kept; run again to resume.") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}). Move it away, and the trials will be run again.") from None
