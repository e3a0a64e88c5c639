"""The command `jsonladder`."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from jsonladder import __version__
from jsonladder.cli import _check, _repair, _retry, _serve
from jsonladder.cli._messages import CannotRun, say

__all__ = ["main"]

# As a shell reports a process that a signal ended.
_SIGNALLED, _INTERRUPTED, _PIPE_CLOSED = 128, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if argv is None:
        _exit_on_signals()
    try:
        return _run(_parser().parse_args(argv))
    finally:
        _drop_unwritable(sys.stdout)
        _drop_unwritable(sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jsonladder",
        description="Turn what a language model wrote into JSON that you can trust.",
    )
    parser.add_argument("--version", action="version", version=f"jsonladder {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = {"check": _check, "repair": _repair, "retry": _retry, "serve": _serve}
    for name, module in modules.items():
        about = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=about, description=about, epilog=module.EXITS)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    if sys.stdout is None:
        say("standard output is closed")
        return 2
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except CannotRun as error:
        say(str(error))
    except OSError as error:
        say(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    except Exception:
        # From a user's validator, say. Python's own status for it would mean "some rejected".
        sys.excepthook(*sys.exc_info())
    return 2


def _exit_on_signals() -> None:
    """Unwinding removes the unfinished outputs."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # Under nohup, a signal is ignored on purpose.
        if number is not None and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(_SIGNALLED + number))


def _drop_unwritable(stream: TextIO | None) -> None:
    """Otherwise Python tries to write it again as it exits, and changes the exit status."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
