"""Whether a value is a piece of something larger: of a program, a table, YAML or other JSON."""

import re

from .labels import is_data

# Patterns for the end of what precedes a value, and for the start of what follows it.
BEFORE = {
    "assignment": r'(?:=|<-)[ \t]*(?:["\'`(]|"""\s*|\\\n\s*)?',
    "quoted argument": r"\w'",
    "argument": r"\w\((?:[^()]*,)?\s*",
    "option": r"(?:^|\s)--?[a-z][\w-]* +['\"]?",
    "here-document": r"(?<!<)<<-?['\"]?\w+.*\n",
    "block": r"^(?:def|class|if|for) .*:\n(?:.*\n)*? +.*",
    "cell": r"\|[ \t]*|<td>|^\S*[^\s,\]}][,\t]",
    "YAML block": r"^ *[\w-]+: *[|>]\n +|^[\w-]+:\r?\n *- .*(?:\n +.*)*",
    "YAML mapping": r"^[- ]*[a-z_]+: .*\n[- ]*[a-z_]+: *",
    "XML": r"</\w+>\s*<\w+>\s*",
    "tool's result": r"^Action Input:.*\n\w+:\s*",
    "member": r"^ *\w+: .*,\n *\w+:\s*",
}
AFTER = {
    "method or index": r"\.\w+\(|\[[\"']",
    "operator": r"['\"]? *(?:\||==)",
    "XML": r"\s*</\w+>\s*<\w+>",
    "member": r",\s*\w+:",
}


def is_piece(one):
    return (
        one.section.opener == "raw_argument"
        or _is_in_program(one)
        or (one.before.endswith("'") and "\\" in one.source)  # The escapes may be the quotes'.
        or any(re.search(rf"(?m)(?:{pattern})\Z", one.before) for pattern in BEFORE.values())
        or any(re.match(pattern, one.after) for pattern in AFTER.values())
    )


def _is_in_program(one):
    """A fence of code holds an answer only if it holds nothing else but comments."""
    rest = re.sub(r"(?:#|//).*", "", one.before + one.after)
    if one.section.language == "":
        return bool(re.search(r"[=(;]|\breturn\b", rest))
    return bool(rest.strip()) and not is_data(one.section.language)
