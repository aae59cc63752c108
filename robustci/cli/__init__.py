"""The command line: it reads a table, calls the library, and prints."""

import atexit
import codecs
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from robustci.cli.arguments import UsageError, parse
from robustci.cli.output import tell

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``robustci`` command.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments after the program's name. By default, those of this process.

    Returns
    -------
    int
        The exit status: 0, 1 after an error, 2 for bad arguments, 130 after Ctrl-C, or 141 if the
        reader of the output has gone.

    Examples
    --------
    >>> main(["--version"])  # doctest: +ELLIPSIS
    robustci ...
    0
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
            # ASCII means that no locale is set, and such a terminal nearly always shows UTF-8.
            unset = codecs.lookup(stream.encoding).name == "ascii"
            stream.reconfigure(encoding="utf-8" if unset else None, errors="backslashreplace")
    if argv is None:
        # The process is ours, and would spend a fifth of its time on seeking garbage in libraries.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    try:
        _run(argv)
    except UsageError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:
        _abandon_output()
        return 141
    except OSError as error:
        _abandon_output()
        subject = f"{error.filename}: " if error.filename else ""
        return _fail(f"{subject}{error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or replications, or a larger machine.")
    except (ValueError, TypeError, ImportError) as error:
        return _fail(str(error))
    except BaseException as error:  # A panic in a compiled library is no Exception.
        return _fail(f"Unexpected {type(error).__name__}: {error}")
    return 0


def _run(argv: Sequence[str] | None) -> None:
    if sys.stdout is None:
        raise ValueError("Standard output is closed, so the result has nowhere to go.")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell("note", str(message))
        with suppress(SystemExit):  # How argparse ends --help and --version.
            options = parse(argv)
            options.run(options)
    sys.stdout.flush()


def _fail(message: str, status: int = 1) -> int:
    with suppress(OSError):
        tell("error", message)
    return status


def _abandon_output() -> None:
    """If output cannot be written, keep Python from trying again, and complaining, at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
