"""A study's folder: one study's, one run at a time, and nothing in it is lost."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import decoded
from bayescompare.results.folder import OWNER_FILE, claim, require_available
from bayescompare.study.grid import Study
from bayescompare.study.identity import code_version, digest
from bayescompare.study.result import TABLE_FILE, read_manifest
from bayescompare.study.store import STORE_FILE

LOCK_FILE, EARLIER = ".study.lock", "earlier"
REPORT_FILE = "report.html"


def _owner(study: Study) -> str:
    return f"study {digest(decoded(study.file.name))}"


def require_folder(study: Study, folder: Path) -> None:
    require_available(folder, _owner(study))
    if not (folder / OWNER_FILE).exists():
        for name in (TABLE_FILE, STORE_FILE):
            if os.path.lexists(folder / name):
                raise InputError(f"{folder} already has a {name} that is not this study's. Choose another folder.")


@contextmanager
def occupy(study: Study, folder: Path) -> Iterator[None]:
    """The system drops the lock when the process ends, however it does."""
    require_folder(study, folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another folder.") from None
    with held:
        claim(folder, _owner(study))
        yield


def set_aside(study: Study, folder: Path) -> tuple[str, ...]:
    """Move away an earlier table that has rows which this study's will not have, and say so."""
    if not (folder / TABLE_FILE).exists():
        return ()
    try:
        earlier = read_manifest(folder)
        if earlier.is_part_of(study):
            if earlier.failed or earlier.trials < study.trials:
                (folder / REPORT_FILE).unlink(missing_ok=True)  # it would pass for a report of the new table
            return ()
        reason = "had other settings or data, or another version of your own method"
        if earlier.code != code_version():
            reason = "came from another version of the code or a library"
    except InputError:
        reason = "could not be read"
    place = next(path for number in count(1) if not os.path.lexists(path := folder / EARLIER / str(number)))
    place.mkdir(parents=True)
    for name in (REPORT_FILE, TABLE_FILE):
        if (folder / name).exists():
            (folder / name).rename(place / name)
    return (f"The earlier table {reason}. It is now in {place}, and only trials that match in full were reused.",)
