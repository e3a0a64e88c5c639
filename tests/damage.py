"""Values, the wrappings that models put them in, and ways of writing them that need no guess."""

import json

from hypothesis import strategies as st

# Much of what a string holds looks like syntax.
FRAGMENTS = [
    *"\"'\\/{}[](),:#\n\t `",
    *["a", "Bob", "x y", "1", "12.5", "true", "None", "//", "/*", "```", "```json\n", "...", "é"],
    *["“", "’", "中", "😀", "<think>", "</think>", "</answer>", '": "', '", "', "http://a.b/c#d"],
]
strings = st.lists(st.sampled_from(FRAGMENTS), max_size=5).map("".join)
names = st.sampled_from(["a", "id", "name", "unit_price", "items", "x1", "Note", "null", "été"])
numbers = st.integers(-(10**20), 10**20) | st.floats(allow_nan=False, allow_infinity=False)


def containers(inner):
    return st.lists(inner, max_size=4) | st.dictionaries(names | strings, inner, max_size=4)


values = st.recursive(st.none() | st.booleans() | numbers | strings, containers, max_leaves=10)
documents = containers(values)
layouts = st.sampled_from([{}, {"indent": 2}, {"separators": (",", ":")}])
texts = st.builds(
    lambda value, layout, ascii: json.dumps(value, ensure_ascii=ascii, **layout),
    documents,
    layouts,
    st.booleans(),
)

WRAPPINGS = [
    ("", ""),
    ("```json\n", "\n```"),
    ("Here it is:\n\n```\n", "\n```\n\nAnything else?"),
    ("Sure! The result:\n", "\nI hope that helps."),
    ('<think>Perhaps {"draft": 1}, or [2].</think>\n', ""),
    ("<answer>", "</answer>"),
    ("As in [1], the record is: ", "\n"),
]
wrappings = st.sampled_from(WRAPPINGS)


@st.composite
def respelled(draw, value):
    """`value` in a mix of the notations that have only one reading."""

    def choose(*options):
        return draw(st.sampled_from(options))

    def gap():
        return choose("", "", " ", "\n  ", " /* note */ ", "  // note\n", " # note\n")

    def escape(char):
        return json.dumps(char, ensure_ascii=False)[1:-1]

    def string(text):
        escaped = json.dumps(text, ensure_ascii=False)
        single = "'" + escaped[1:-1].replace("'", "\\'") + "'"
        raw = '"' + "".join(c if c in "\n\t" else escape(c) for c in text) + '"'
        curly = f"“{text}”" if text.replace(" ", "").isalnum() else escaped
        # Beside a raw line break, an escaped backslash may be the content's own.
        return choose(escaped, single, escaped if "\\" in text else raw, curly)

    def join(opener, items, closer):
        comma = "," if items and choose(False, True) else ""
        # A comment where an item could stand is taken for items that were left out.
        first, last = (gap(), choose("", " ", "\n") if comma else gap()) if items else ("", "")
        return opener + first + ("," + gap()).join(items) + comma + last + closer

    def write(item, is_root=False):
        if isinstance(item, dict):
            keys = [choose(k, string(k)) if k.isidentifier() else string(k) for k in item]
            pairs = zip(keys, item.values(), strict=True)
            return join("{", [f"{key}: {write(member)}" for key, member in pairs], "}")
        if isinstance(item, list):
            items = [write(element) for element in item]
            is_tuple = not is_root and len(items) > 1 and choose(False, False, True)
            return "(" + ", ".join(items) + ")" if is_tuple else join("[", items, "]")
        if isinstance(item, str):
            return string(item)
        if type(item) is int and 0 <= item < 10**6:
            return choose(str(item), f"+{item}", hex(item))
        return choose(json.dumps(item), repr(item))

    return write(value, is_root=True)
