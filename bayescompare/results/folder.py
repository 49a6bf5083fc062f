"""A result's folder. Nothing in it that belongs to anything else is ever replaced."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from bayescompare.basics.errors import InputError
from bayescompare.basics.strict_json import strict
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.describing import FORMAT
from bayescompare.jobs.selection import Selection
from bayescompare.jobs.settings import Job, Progress, Provenance, Settings, library_versions
from bayescompare.model.model import Model
from bayescompare.results.netcdf import write_netcdf
from bayescompare.results.plain_files import ARRAYS_FILE, RECORDS_FILE
from bayescompare.results.records import DATASET_FILE, read_records, write_records
from bayescompare.results.staging import PREFIX, staged, write_files

type Result = Comparison | Selection

DEFAULT_ROOT = Path("bayescompare-results")
SUMMARY_FILE = "summary.json"
"""Moved into place last, so it marks a result as complete."""
OWNER_FILE = ".bayescompare"
"""Written first. It says which result the files belong to, even if they are not all there."""
OWN_NAMES = {SUMMARY_FILE, RECORDS_FILE, ARRAYS_FILE, "result.npz", "report.html"}
"""With the datasets and the draws. Format 1 had result.npz."""
LONGEST_SAVE = 3600
"""In seconds."""


def fingerprint(
    models: Model | dict[str, Model], settings: Settings, datasets: Iterable[Dataset | None], versions: dict[str, str]
) -> str:
    """The same for two runs only if they give the same result."""
    return content_digest(datasets, json.dumps(strict([models, settings, versions])))


def content_digest(datasets: Iterable[Dataset | None], preamble: str = "") -> str:
    digest = hashlib.sha256(preamble.encode())
    for data in filter(None, datasets):
        for part in data.digest_parts():
            digest.update(part)
    return digest.hexdigest()


def fingerprint_of(result: Result) -> str:
    models = result.model if isinstance(result, Comparison) else result.models
    return fingerprint(models, result.settings, [result.data, result.test], result.provenance.versions)


def default_folder(name: str) -> Path:
    """Under a root that git ignores."""
    if not (DEFAULT_ROOT / ".gitignore").exists():
        write_files({DEFAULT_ROOT / ".gitignore": b"*\n"})
    try:
        os.fsencode(name)
    except UnicodeEncodeError:  # the locale has no way to name such a file
        name = name.encode("ascii", "backslashreplace").decode()
    return DEFAULT_ROOT / re.sub(r"[^\w-]+", "-", name)


def default_result_folder(data: Dataset, identity: str, name: str | None = None) -> Path:
    return default_folder(f"{name or Path(data.source or 'data').stem[:40]}-{identity[:10]}")


def run_and_save(
    job: Job[Comparison] | Job[Selection],
    folder: Path | None,
    progress: Progress | None,
    command: str | None,
    name: str | None = None,
    before_saving: Callable[[Result], object] | None = None,
) -> tuple[Result, Path, dict[str, Any]]:
    """The result, its folder and its summary. The folder is checked before any work, and by default named by `name`."""
    identity = fingerprint(job.models, job.settings, (job.data, job.test), library_versions())
    folder = folder or default_result_folder(job.data, identity, name)
    require_available(folder, identity, job.settings.names)
    result = replace(job.run(progress), provenance=Provenance(command=command))
    if before_saving:
        before_saving(result)
    return result, folder, write_result(result, folder, identity)


def require_available(folder: Path, identity: str, methods: Iterable[str] = ()) -> None:
    """Refuse a folder where saving would replace anything but this same result, whose fits are by `methods`."""
    draws = {f"{name}.nc".lower() for name in methods}  # some file systems ignore case
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot save in {folder}: {existing} is not a folder that can be written to.")
    if (folder / OWNER_FILE).exists():
        if (folder / OWNER_FILE).read_bytes() != identity.encode():
            raise InputError(f"{folder} holds a different result. Choose another folder, or remove that one first.")
    elif existing == folder:
        taken = [path.name for path in folder.iterdir() if _is_own(path) or path.name.lower() in draws]
        if taken:
            raise InputError(f"{folder} already has a {min(taken)} that is not this result's. Choose another folder.")


def _is_own(path: Path) -> bool:
    return path.name in OWN_NAMES or path.match("candidate*.nc") or bool(DATASET_FILE.fullmatch(path.name))


def save(result: Result, folder: str | os.PathLike[str] | None = None) -> Path:
    """Save a comparison or a selection, for `load` and the command line's `predict` and `report`.

    Args:
        result: From `compare`, `select` or `load`.
        folder: By default one under bayescompare-results/, named after the result. One that holds a different result
            is refused.

    Returns:
        The folder.

    Example:
        >>> save(compare(Model(), outliers()), "results/first")
    """
    if not isinstance(result, Comparison | Selection):
        raise InputError(f"Only a comparison or a selection can be saved, not a {type(result).__name__}.")
    identity = fingerprint_of(result)
    folder = default_result_folder(result.data, identity) if folder is None else Path(folder)
    write_result(result, folder, identity)
    return folder


def write_result(result: Result, folder: Path, identity: str) -> dict[str, Any]:
    """Returns the summary as saved."""
    require_available(folder, identity, result.settings.names)
    _clear_unlocked_leftovers(folder)
    if isinstance(result, Comparison):
        fits = result.fits
    else:
        fits = {f"candidate{index}": found.fit for index, found in enumerate(result.candidates.values())}
    summary = result.to_dict()
    with staged(folder, last=SUMMARY_FILE) as staging:
        write_records(result, staging)
        summary["file_notes"] = [note for key, fit in fits.items() for note in write_netcdf(fit, staging / f"{key}.nc")]
        (staging / SUMMARY_FILE).write_text(json.dumps(summary, indent=1, allow_nan=False) + "\n")
        claim(folder, identity)
    return summary


def _clear_unlocked_leftovers(folder: Path) -> None:
    """Version 0.1.0 staged without a lock, so its abandoned folders are known by their content and their age."""
    for staging in folder.glob(PREFIX + "????????"):
        with suppress(OSError):
            files = list(staging.iterdir())
            ours = all(_is_own(path) or path.suffix == ".nc" for path in files)
            if files and ours and all(time.time() - path.stat().st_mtime > LONGEST_SAVE for path in files):
                shutil.rmtree(staging)


def claim(folder: Path, identity: str) -> None:
    """Only one of two runs that race for a folder can create the file."""
    try:
        owner = (folder / OWNER_FILE).open("x")
    except FileExistsError:
        require_available(folder, identity)
        return
    try:
        with owner:
            owner.write(identity)
    except OSError:
        (folder / OWNER_FILE).unlink()  # left empty by a full disk, it would pass for another result's
        raise


def load(folder: str | os.PathLike[str]) -> Result:
    """The comparison or selection saved in that folder, whole, by this release or an earlier one.

    Nothing is refitted, and no code is read from the files. A damaged result raises InputError.

    Example:
        >>> load("results/first").fits["exact"].predict([[50.0]]).mean
    """
    folder = Path(folder)
    if not (folder / SUMMARY_FILE).is_file():
        if any(folder.glob("trials.*")):
            raise InputError(f"{folder} holds a study's trials, and no fit. Open it with bayescompare.load_study.")
        unfinished = " It was interrupted while saving; run it again." if (folder / OWNER_FILE).exists() else ""
        raise InputError(f"{folder} holds no complete result: {SUMMARY_FILE} is missing.{unfinished}")
    try:
        version = json.loads((folder / SUMMARY_FILE).read_bytes())["format"]
        if version in range(1, FORMAT + 1):
            return read_records(folder, version)
    except InputError as error:
        raise InputError(f"The result in {folder} cannot be opened. {error}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, BadZipFile) as error:
        raise InputError(f"The result in {folder} is damaged or incomplete: {error}") from error
    raise InputError(f"{folder} has format {version}, and this release reads up to {FORMAT}. Upgrade bayescompare.")
