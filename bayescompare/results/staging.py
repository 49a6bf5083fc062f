"""Files are written in a hidden folder and then moved into place, so that each appears whole or not at all."""

import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = ".partial-"
LOCK_FILE, FILES = "lock", "files"
"""In a staging folder. Its run holds the lock, which the system drops when the process ends, however it does."""
NO_LOCK = (OSError, NotImplementedError)
"""Another run holds it, or the file system has no locks."""


@contextmanager
def staged(folder: Path, last: str | None = None) -> Iterator[Path]:
    """A place to write files, which all move into `folder` if the block succeeds. The one named `last` moves last."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        clear_abandoned(folder)
        with _staging_folder(folder) as staging:
            yield staging
            for path in sorted(staging.iterdir(), key=lambda path: path.name == last):
                path.replace(folder / path.name)
    except OSError as error:
        if error.errno is None:  # already in words
            raise
        explained = type(error)(f"Cannot save in {folder}: {error.strerror}. What was saved there before is kept.")
        explained.errno = error.errno
        raise explained from error


def write_files(files: Mapping[Path, bytes]) -> list[Path]:
    """Folder by folder, in the order given. Returns the paths."""
    for folder in dict.fromkeys(path.parent for path in files):
        with staged(folder) as staging:
            for path, content in files.items():
                if path.parent == folder:
                    (staging / path.name).write_bytes(content)
    return list(files)


@contextmanager
def _staging_folder(folder: Path) -> Iterator[Path]:
    # Not `tempfile`'s: on Windows a file made in a private folder stays private when it is moved out.
    root = folder / f"{PREFIX}{secrets.token_hex(6)}"
    root.mkdir()
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, root, ignore_errors=True)
        with suppress(*NO_LOCK):
            cleanup.enter_context(FileLock(root / LOCK_FILE, timeout=0))
        (root / FILES).mkdir()
        yield root / FILES


def clear_abandoned(folder: Path) -> None:
    """Remove the staging folders of runs that were killed."""
    for root in folder.glob(f"{PREFIX}*"):
        with suppress(*NO_LOCK):
            # A run makes FILES only once it has the lock, so one that is just starting is left alone.
            if re.fullmatch("[0-9a-f]{12}", root.name.removeprefix(PREFIX)) and (root / FILES).is_dir():
                with FileLock(root / LOCK_FILE, timeout=0):
                    pass
                shutil.rmtree(root, ignore_errors=True)
