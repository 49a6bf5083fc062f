"""The entry point. A command's module, and NumPy with it, is imported only once the arguments are read."""

import atexit
import gc
import io
import os
import sys
import time
from collections.abc import Sequence
from importlib import import_module

from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import SPELL_OUT, printable
from bayescompare.cli.arguments import build_parser

ALLOCATIONS_A_COLLECTION = 20_000
IDLE_BLAS_WAIT = "20"
"""An idle BLAS thread spins for two to this power of cycles. By default it takes a core from the chains."""


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 2 bad input, 1 anything else."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL_OUT)
    if argv is None:  # the process is ours
        spare_collections()
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", IDLE_BLAS_WAIT)
    argv = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = build_parser().parse_args(argv)
        arguments.argv, arguments.started = argv, time.monotonic()
        return import_module(f"bayescompare.cli.{arguments.command}").main(arguments) or 0
    except InputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, MemoryError, FloatingPointError) as error:
        return _fail(str(error) or "Out of memory.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 1)


def spare_collections() -> None:
    """Searching the libraries' objects for cycles, as they are imported and again at exit, takes a sixth of a run."""
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)
    atexit.register(gc.freeze)


def _fail(message: str, status: int) -> int:
    print(f"bayescompare: {printable(message)}", file=sys.stderr)
    return status
