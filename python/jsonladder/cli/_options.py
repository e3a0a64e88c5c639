"""The options of reading, which `check` and `repair` take."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from jsonladder import parse
from jsonladder.cli._messages import CannotRun

GRADES = ("exact", "extracted", "normalized", "guessed", "truncated")


class Once(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} is given twice, and only one would count")
        setattr(namespace, self.dest, value)


def add_arguments(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--allow",
        action="append",
        metavar="GRADE",
        help=f"the worst grade that is accepted: {', '.join(GRADES)} (default: normalized); "
        "or grades and fix kinds with commas between, to accept just those; or warnings",
    )
    add("--deny", action="append", metavar="KINDS", help="fix and warning kinds that are refused")
    add(
        "--partial",
        choices=["strings", "complete", "all"],
        default="strings",
        help="what is kept of a value that is cut off (default: strings)",
    )
    add("--no-formats", action="store_true", help="do not check `format`, as of dates")
    add("--coerce", action="store_true", help='convert where the schema asks, as "24" to 24')
    add("--coerce-kinds", action="append", metavar="KINDS", help="conversions to make, by name")
    add("--dialect", metavar="NAME", help="the texts answer this API's lowering of the schema")
    add("--thinking", action="store_true", help="each text starts inside a reasoning block")
    add("--latex", action="store_true", help=r"the texts hold LaTeX, so \tau is no tab")


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= sys.maxsize:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `parse`."""
    allow, deny, coerce = (
        ",".join(given or ()).replace(",", " ").split()
        for given in (arguments.allow, arguments.deny, arguments.coerce_kinds)
    )
    if coerce and arguments.coerce:
        raise CannotRun("give --coerce or --coerce-kinds, not both")
    chosen = {
        name: getattr(arguments, name) for name in ("partial", "thinking", "latex", "dialect")
    }
    chosen |= {"deny": deny, "coerce": coerce or arguments.coerce}
    if arguments.allow:
        chosen["allow"] = allow[0] if len(allow) == 1 and allow[0] in GRADES else allow
    try:
        parse("", **chosen)
    except ValueError as error:
        message = f"--{error}".replace("coerce takes True, or", "coerce-kinds takes")
        raise CannotRun(message.replace("an adapter or a name", "a name")) from None
    return chosen
