"""What `check` holds the replies to: a schema, one for each label, or tools."""

from __future__ import annotations

import argparse
import os
from typing import Any

from jsonladder import Result, Schema, parse
from jsonladder._batches.batch import Batch
from jsonladder._batches.standards import Schemas, Tools
from jsonladder.cli import _options
from jsonladder.cli._loading import Loader
from jsonladder.cli._messages import CannotRun

# The APIs of each provider. The first has its dialect.
APIS = {
    "openai": ["openai_chat", "openai_responses"],
    "anthropic": ["anthropic"],
    "gemini": ["gemini", "gemini_interactions"],
    "bedrock": ["bedrock"],
    "ollama": ["ollama"],
}
# The causes for which the text of a record is a reply, and was read.
READ = {"schema", "repair_refused", "truncated", "does_not_fit", "paused", "no_json"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what is accepted")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add(
        "--schema",
        action="append",
        help="a JSON Schema file, or a type as module:Class; with --schema-by, NAME=FILE for each",
    )
    add(
        "--tools",
        action=_options.Once,
        metavar="FILE",
        help="check tool calls, by a JSON file of definitions or a Toolbox as module:name",
    )
    add("--tools-field", metavar="FIELD", help="the same, by each row's own definitions")
    add = group.add_argument
    add("--schema-by", metavar="FIELD", help="the field that has the NAME of each row's schema")
    add(
        "--answer-tool",
        action="append",
        default=[],
        metavar="NAME",
        help="with --schema, the tool whose arguments are answers; calls of others are rejected",
    )
    add("--call-format", metavar="NAME", help="the format of calls in text (default: any)")
    add("--needs-call", action="store_true", help="reject a reply that has no tool call")
    _options.add_arguments(group)


def standard_of(arguments: argparse.Namespace, loader: Loader) -> Schemas | Tools:
    options = _options.options(arguments)
    if arguments.schema is None:
        return _tools(arguments, loader, options)
    _refuse(arguments, "--tools or --tools-field", "call_format", "needs_call")
    if arguments.provider:
        options["dialect"] = arguments.dialect or APIS[arguments.provider][0]
    if arguments.schema_by is None:
        name, *others = arguments.schema
        if others or ("=" in name and not os.path.exists(name.partition(":")[0])):
            raise CannotRun(
                f"--schema {'is given twice' if others else f'{name} is no file'}; for a schema "
                "for each row, give each as NAME=FILE, and the field of the name as --schema-by"
            )
        return Schemas(loader.schema(name), options, is_labelled=False)
    schemas = {}
    for given in arguments.schema:
        label, _, name = given.partition("=")
        if not (label and name):
            raise CannotRun(f"--schema {given}: with --schema-by, give each schema as NAME=FILE")
        if label in schemas:
            raise CannotRun(f"--schema {label}=... is given twice, and only one would count")
        schemas[label] = loader.schema(name)
    return Schemas(schemas, options, is_labelled=True)


def _tools(arguments: argparse.Namespace, loader: Loader, options: dict[str, Any]) -> Tools:
    _refuse(arguments, "--schema", "schema_by", "answer_tool", "dialect")
    # What is not given is left to the Toolbox.
    chosen = {name: options.get(name) or None for name in ("allow", "deny", "coerce", "latex")}
    chosen |= {"format": arguments.call_format, "thinking": arguments.thinking}
    chosen |= {"needs_call": arguments.needs_call, "formats": loader.formats}
    tools = Tools(None if arguments.tools is None else loader.tools(arguments.tools), chosen)
    try:
        tools.settings()
    except ValueError as error:
        raise CannotRun(str(error).replace("format must", "--call-format must")) from None
    return tools


def _refuse(arguments: argparse.Namespace, needed: str, *names: str) -> None:
    for name in names:
        if getattr(arguments, name):
            raise CannotRun(f"--{name.replace('_', '-')} goes with {needed}")


def about(arguments: argparse.Namespace) -> str:
    if arguments.schema:
        return f"Schema: {', '.join(arguments.schema)}"
    return f"Tools: {arguments.tools or f'the field {arguments.tools_field}'}"


def reread(standard: Schemas | Tools, label: Any, cause: str, text: str) -> Result[Any] | None:
    """The Result of a rejected record, for the places of its fixes."""
    if cause not in READ:
        return None
    if isinstance(standard, Tools):
        # A type's validators have had their one run, so its JSON Schema stands in for it.
        plain = {name: _plain(one) for name, one in standard.toolbox.schemas.items()}
        batch: Batch[Any] = Batch(Tools(plain, standard.options), [text], workers=1)
        return batch[0]
    schema = standard.all.get(label if standard.names else None)
    return parse(text, schema and _plain(schema), **standard.options)


def _plain(schema: Schema[Any]) -> Schema[Any]:
    return Schema(schema.json_schema, formats=schema.formats, registry=schema.registry)
