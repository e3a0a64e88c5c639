"""Replies of every grade and cause, and a schema that some of them meet."""

from hypothesis import strategies as st

import damage

SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "items": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["id"],
}
KNOWN = [
    '{"id": 1}',
    ' {"id": 2,\r\n "items": ["é", "\u2028\x9b"]}\n',
    '\ufeff{"id": 3}',
    "{'id': 4, items: ['😀',]}",
    '{"id": "5", "items": "a"}',
    '{"id": 6 "items": []}',
    '{"id": 7, "items": [1, 2, "cut',
    '{"items": [1, null]}',
    '{"id": 8, "id": 9, "x": NaN}',
    '{"id": 10, "x": "\ud800"}',
    '{"id": %s}' % ("1" * 4300),
    '{"id": -%s}' % ("1" * 4300),
    '{"id": %s}' % ("1" * 4301),
    '{"x": 0x%s,}' % ("f" * 3600),
    "[" * 1025,
    "24",
    "No.",
    "",
]


@st.composite
def _texts(draw):
    text = draw(st.sampled_from(KNOWN) | damage.texts | damage.documents.flatmap(damage.respelled))
    before, after = draw(st.just(("", "")) | damage.wrappings)
    text = before + text + after
    at = draw(st.integers(0, len(text)))
    return draw(st.sampled_from([text, text, text, text[:at], text[:at] + text[at + 1 :]]))


texts = st.sampled_from(KNOWN) | _texts()
