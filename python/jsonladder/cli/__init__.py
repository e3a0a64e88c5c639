"""The command `jsonladder`."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from jsonladder import __version__
from jsonladder.cli import _check, _repair
from jsonladder.cli._messages import CannotRun, say

__all__ = ["main"]

# As a shell reports a process that a signal ended.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="jsonladder",
        description="Turn what a language model wrote into JSON that you can trust.",
    )
    parser.add_argument("--version", action="version", version=f"jsonladder {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in {"check": _check, "repair": _repair}.items():
        about = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=about, description=about, epilog=module.EXITS)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if sys.stdout is None:
        say("standard output is closed")
        return 2
    if argv is None:
        # Unwinding removes the unfinished outputs.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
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
    finally:
        _drop_unwritable_output()
    return 2


def _drop_unwritable_output() -> None:
    """Otherwise Python tries to write it again as it exits, and complains."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
