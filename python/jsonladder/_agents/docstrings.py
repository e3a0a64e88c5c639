"""Splits a docstring into what it says of each parameter, and the rest."""

from __future__ import annotations

import re

# The rest of a line, and the lines after it that are indented further than `indent`.
_BODY = r"(?P<text>.*(?:\n+(?P=indent) +\S.*)*)"
_NAME = r"[*`]{0,2}\w+`{0,2}"
_NAMES = rf"{_NAME}(?:, *{_NAME})*"
_TITLE = "(?:Args|Arguments|Keyword Args|Keyword Arguments|Parameters|Params)"
_GOOGLE_ENTRY = rf"^(?P<indent> *)(?:[-*] )?(?P<names>{_NAMES}) *(?:\(.*?\))?:{_BODY}"

# For each style: what holds the entries, and one entry.
_STYLES = [
    (rf"^(?P<indent> *){_TITLE}:(?=\n+(?P=indent) +\S){_BODY}", _GOOGLE_ENTRY),
    # Google's with entries that are not indented, as they are after a title on the first line.
    (rf"^{_TITLE}:(?P<text>(?:\n(?![A-Z]\w*:).+)+)", _GOOGLE_ENTRY),
    (  # NumPy: the section ends at the next underlined heading, or at a line of prose.
        rf"^{_TITLE}\n-+(?P<text>(?:\n+(?!.*\n-+$)(?: +\S.*|{_NAMES}(?: *:.*)?$))*)",
        rf"^(?P<indent>)(?P<names>{_NAMES})(?: *:.*)?${_BODY}",
    ),
    (  # Sphinx
        r"(?P<text>^:(?:param|type) .*(?:\n+ +\S.*)*)",
        rf"^(?P<indent>):param (?:[^:\n]+ )?(?P<names>{_NAME}):{_BODY}",
    ),
]


def split_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The text without its list of parameters, and the description of each parameter.

    A section that holds anything but entries stays in the text too, so that nothing is lost.
    """
    parameters: dict[str, str] = {}
    for section, entry in _STYLES:
        for found in re.finditer(section, docstring, re.MULTILINE):
            for each in re.finditer(entry, found["text"], re.MULTILINE):
                names = re.findall(r"\w+", each["names"])
                parameters |= dict.fromkeys(names, " ".join(each["text"].split()))
            rest = re.sub(entry, "", found["text"], flags=re.MULTILINE)
            if not rest.strip() or found[0].startswith(":type"):
                docstring = docstring.replace(found[0], "", 1)
    return re.sub(r"\n{3,}", "\n\n", docstring).strip(), parameters
