"""Splits a docstring into what it says of each parameter, and the rest."""

from __future__ import annotations

import re

# The rest of a line, and the lines after it that are indented further than `indent`.
_BODY = r"(?P<text>.*(?:\n+(?P=indent) +\S.*)*)"
_NAME = r"\*{0,2}(?P<name>\w+)"
_TITLE = "(?:Args|Arguments|Keyword Args|Keyword Arguments|Parameters|Params)"

# For each style: what holds the entries, and one entry.
_STYLES = [
    (  # Google
        rf"^(?P<indent> *){_TITLE}:(?=\n){_BODY}",
        rf"^(?P<indent> +){_NAME} *(?:\(.*?\))?:{_BODY}",
    ),
    (  # NumPy: the section ends at the next underlined heading, or at a line of prose.
        rf"^{_TITLE}\n-+(?P<text>(?:\n+(?!.*\n-+$)(?: +\S.*|\*{{0,2}}\w+(?: *:.*)?$))*)",
        rf"^(?P<indent>){_NAME}(?: *:.*)?${_BODY}",
    ),
    (  # Sphinx
        r"(?P<text>^:(?:param|type) .*(?:\n+ +\S.*)*)",
        rf"^(?P<indent>):param (?:[^:\n]+ )?{_NAME}:{_BODY}",
    ),
]


def split_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The text without its list of parameters, and the description of each parameter."""
    parameters: dict[str, str] = {}
    for section, entry in _STYLES:
        for found in re.finditer(section, docstring, re.MULTILINE):
            entries = list(re.finditer(entry, found["text"], re.MULTILINE))
            parameters |= {each["name"]: " ".join(each["text"].split()) for each in entries}
            if entries or found[0].startswith(":type"):
                docstring = docstring.replace(found[0], "", 1)
    return re.sub(r"\n{3,}", "\n\n", docstring).strip(), parameters
