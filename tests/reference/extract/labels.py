"""A bare word or number as the answer, where the schema asks for a scalar."""

import re
from contextlib import suppress

from .. import strict
from ..reading import Reading
from ..schema.keywords import is_valid

DECORATED = re.compile(r"(?s)[\s*_`(]*(.*?)[\s*_`).]*")


def asks_for_scalar(schema):
    return schema is not None and schema.admits.isdisjoint({"object", "array"})


def is_data(language):
    return not language or re.search("json|text|txt|plain|markdown|md|output", language)


def read(text, section, schema):
    """Gives the section a reading if all that it holds is a label that the schema takes."""
    content = text[section.start : section.end]
    content = content.partition("}")[0] if section.opener == "box" else content
    label, fixes = DECORATED.fullmatch(content)[1], {"bare_label"}
    is_word = label == content.strip(" \n*_`") and not re.search(r"\s", label)
    is_listed = schema.document.keys() & {"enum", "const"}
    data = label if is_word or is_listed or section.opener in ("answer", "box") else ""
    with suppress(strict.NotStrict):
        data = strict.parse(label.lower() if label in ("True", "False") else label)
        if label == content.strip():
            fixes = {"python_literal"} if label in ("True", "False") else set()
    if not is_valid(schema, data) and (is_listed or section.opener in ("answer", "box")):
        data, fixes = (label, {"bare_label"}) if is_valid(schema, label) else (data, fixes)
    if data != "" and (is_valid(schema, data) or "bare_label" not in fixes):
        start = section.start + content.index(label) if "bare_label" not in fixes else section.start
        section.readings = [Reading(start, section.start + len(content.rstrip()), data, fixes)]
