"""A finished study: trials.parquet, whose metadata say what was run."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import counted, decoded, listing
from bayescompare.basics.strict_json import strict
from bayescompare.basics.tables import Page, as_html, as_text
from bayescompare.jobs.settings import library_versions
from bayescompare.results.folder import SUMMARY_FILE
from bayescompare.results.staging import staged
from bayescompare.study.calibration.checks import Check, find_checks, verdicts
from bayescompare.study.grid import Study
from bayescompare.study.identity import code_version, replicate_seed
from bayescompare.study.store import FORMAT, STORE_FILE, Store, pages, unreadable_format

if TYPE_CHECKING:
    import pandas as pd

TABLE_FILE = "trials.parquet"
METADATA_KEY = "bayescompare"
ROW_GROUP = 5000


@dataclass(frozen=True)
class Manifest:
    """Its fields' names are the saved format."""

    name: str
    description: str
    replicates: int
    axes: list[str]
    label: str
    """The column that tells a replicate's rows apart: "method" or "criterion"."""
    cells: dict[str, list[str]]
    """Each grid point's key, and its labels."""
    study: dict[str, Any]
    """The study as it was written."""
    notes: list[str]
    code: str
    versions: dict[str, str]
    trials: int
    failed: int
    unconverged: int
    first_error: str | None

    def is_part_of(self, study: Study) -> bool:
        wanted = {cell.key: set(cell.stored_labels.values()) for cell in study.cells}
        kept = all(set(labels) <= wanted.get(key, set()) for key, labels in self.cells.items())
        return kept and self.replicates <= study.replicates


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """What `run_study` and `load_study` return: the saved study's `folder`, and its `trials` as a data frame.

    Example:
        >>> load_study("results").trials.groupby("method")["ratio_median"].median()
    """

    folder: Path
    manifest: Manifest
    reused: int = 0
    """How many trials the run that gave this found already done."""
    notes: tuple[str, ...] = ()
    """Of that run."""

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each grid point, replicate and method or criterion."""
        import pandas as pd
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.folder / TABLE_FILE
        try:
            with path.open("rb") as stream, pq.ParquetFile(stream) as file:
                # Flags with nulls would otherwise become Python objects.
                return file.read().to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is damaged: {error}") from error

    @property
    def is_calibration(self) -> bool:
        return self.manifest.study["kind"] == "calibration"

    @cached_property
    def checks(self) -> list[Check]:
        """Of a calibration: one for each method, grid point and quantity."""
        if not self.is_calibration:
            raise InputError('Only a study with kind = "calibration" has checks of calibration.')
        return find_checks(self.trials, self.manifest.axes)

    @property
    def calibration(self) -> "pd.DataFrame":
        """A row for each method, grid point and quantity, with its replicates, 90% coverage and whether it passed."""
        import pandas as pd

        rows = [
            (check.method, *check.point.values(), check.quantity, len(check.ranks), check.coverage, check.passed)
            for check in self.checks
        ]
        return pd.DataFrame(
            rows, columns=["method", *self.manifest.axes, "quantity", "replicates", "coverage", "passed"]
        )

    def loaded(self) -> Self:
        """With its table read now, since a later run in the folder replaces the file."""
        _ = self.trials
        return self

    @property
    def overview(self) -> str:
        saved = self.manifest
        axes = f" over {listing(saved.axes)}" if saved.axes else ""
        size = f"{counted(len(saved.cells), 'grid point')}{axes}, with {counted(saved.replicates, 'replicate')}"
        faults = f"{saved.failed:,} failed and {saved.unconverged:,} did not converge"
        return f"{counted(saved.trials, 'trial')}: {size}. Of these {faults}."

    def _page(self) -> Page:
        reused = f" Reused from earlier runs: {self.reused:,}." if self.reused else ""
        notes = [*self.manifest.notes, *self.notes]
        if self.manifest.failed:
            error = self.manifest.first_error
            notes.append(f"Failed trials are tried again on the next run. The first one's error: {error}")
        page = ["\n".join([f"Study {self.manifest.name}", self.overview + reused, *notes])]
        if self.is_calibration:
            page.append("\n".join(verdicts(self.trials, self.checks)))
        return page

    def __repr__(self) -> str:
        return as_text(self._page())

    def _repr_html_(self) -> str:
        return as_html(self._page())


def write_table(study: Study, store: Store, folder: Path) -> Manifest:
    """In the grid's order, a few thousand rows at a time. The file appears whole or not at all."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}
    kinds = {axis: _axis_type({type(cell.where[at]) for cell in study.cells}) for at, axis in enumerate(study.axes)}
    schema = pa.schema({name: types[kind] for name, kind in (kinds | study.layout.schema).items()})
    rows: list[dict[str, Any]] = []
    failed, unconverged, first_error = 0, 0, None
    with (
        staged(folder) as staging,
        (staging / TABLE_FILE).open("wb") as file,
        pq.ParquetWriter(file, schema, store_schema=False) as writer,
    ):
        for cell, replicates in pages(study):
            saved = store.read(cell, replicates)
            where = {axis: kinds[axis](value) for axis, value in zip(study.axes, cell.where, strict=True)}
            for replicate in replicates:
                shared = where | {"replicate": replicate, "seed": replicate_seed(cell.seed_key, replicate)}
                for label in cell.labels:
                    rows.append(row := json.loads(saved[replicate, label]))
                    row.update(shared)
                    row[study.layout.label] = label
                    failed += "error" in row
                    first_error = first_error or row.get("error")
                    unconverged += not row.get("converged", True)
            if len(rows) >= ROW_GROUP or (cell is study.cells[-1] and replicates.stop == study.replicates):
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows.clear()
        manifest = _manifest(study, failed, unconverged, first_error)
        writer.add_key_value_metadata({METADATA_KEY: json.dumps({"format": FORMAT, **vars(manifest)})})
    return manifest


def _axis_type(found: set[type]) -> type:
    """Whole numbers beside fractions become floats."""
    return found.pop() if len(found) == 1 else float


def _manifest(study: Study, failed: int, unconverged: int, first_error: str | None) -> Manifest:
    return Manifest(
        name=decoded(study.file.name),
        description=study.file.description,
        replicates=study.replicates,
        axes=list(study.axes),
        label=study.layout.label,
        cells={cell.key: list(cell.stored_labels.values()) for cell in study.cells},
        study=strict(study.file),
        notes=list(study.notes),
        code=code_version(),
        versions=library_versions(),
        trials=study.trials,
        failed=failed,
        unconverged=unconverged,
        first_error=first_error,
    )


def holds_study(folder: Path) -> bool:
    """A comparison can be saved beside a file of the user's with either name."""
    return not (folder / SUMMARY_FILE).exists() and any((folder / name).exists() for name in (TABLE_FILE, STORE_FILE))


def load_study(folder: str | os.PathLike[str]) -> StudyResult:
    """The study of trials, selections or calibration that was saved in that folder. Nothing is run again.

    Example:
        >>> load_study("results").trials
    """
    return StudyResult(Path(folder), read_manifest(Path(folder))).loaded()


def read_manifest(folder: Path) -> Manifest:
    import pyarrow.parquet as pq

    path = folder / TABLE_FILE
    if not path.is_file():
        unfinished = " The study is unfinished; run it again to resume." if holds_study(folder) else ""
        raise InputError(f"{folder} holds no {TABLE_FILE}.{unfinished}")
    try:
        with path.open("rb") as stream:  # PyArrow cannot open every name that the system can
            saved = json.loads((pq.read_metadata(stream).metadata or {})[METADATA_KEY.encode()])
        if (found := saved.pop("format")) == FORMAT:
            return Manifest(**saved)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by a study: {error}") from error
    raise unreadable_format(path, found)
