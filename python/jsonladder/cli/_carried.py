"""The fields that go along with each reply: its id, those of `--keep`, and its group."""

from __future__ import annotations

import argparse
from typing import NamedTuple

from jsonladder._native import _field_steps
from jsonladder.cli._messages import CannotRun

OWN_KEYS = {"file", "line", "grade", "value", "full_json", "warnings"}
OWN_KEYS |= {"cause", "message", "text", "feedback", "response"}


class Carried(NamedTuple):
    flag: str
    # In the outputs; None for the group.
    key: str | None
    # In the inputs; None for what the checker finds itself: an id, an index, a choice or a tool.
    field: str | None

    @property
    def is_optional(self) -> bool:
        """Whether a record has it only where there is one."""
        return self.field is None and self.key != "id"


def carried_fields(arguments: argparse.Namespace) -> list[Carried]:
    """The id comes first."""
    carried, taken = [], OWN_KEYS | ({"calls"} if arguments.schema is None else set())
    if (arguments.provider and arguments.field is None) or arguments.id_field is not None:
        carried.append(Carried("--id-field", "id", arguments.id_field))
    for item in ",".join(arguments.keep).split(",") if arguments.keep else ():
        key, is_renamed, field = (part.strip() for part in item.partition("="))
        field = field if is_renamed else key
        if not (key and field):
            raise CannotRun("--keep takes names with commas between, each FIELD or NAME=FIELD")
        if (key, field) in [one[1:] for one in carried]:
            continue
        if key in taken or key in [one.key for one in carried]:
            raise CannotRun(
                f"--keep {item}: the outputs have a {key!r} already; "
                f"give it another name, as in --keep my_{key}={field}"
            )
        carried.append(Carried("--keep", key, field))
    has_answers = arguments.schema is not None
    wanted = {
        "index": "*" in _field_steps(arguments.field or ""),
        "choice": has_answers and arguments.provider,
        "tool": has_answers,
        "schema": arguments.schema_by is not None,
    }
    for key in filter(wanted.get, wanted):
        flag, source = ("--schema-by", arguments.schema_by) if key == "schema" else ("", None)
        while key in [one.key for one in carried]:
            key = f"_{key}"
        carried.append(Carried(flag, key, source))
    if arguments.by is not None:
        carried.append(Carried("--by", None, arguments.by))
    return carried
