"""Schemas that the tests of lowering and of masks share."""

import json

from hypothesis import strategies as st

from suites import DATA

TASKS = json.loads((DATA / "model-schemas.json").read_text())
STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def object_of(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


LEAVES = st.sampled_from(
    [
        STRING,
        INTEGER,
        {"type": "boolean"},
        {"type": ["string", "null"], "maxLength": 3},
        {"type": "string", "pattern": r"^\d{2}-\w+$"},
        {"type": "string", "format": "date"},
        {"type": "integer", "minimum": -3, "exclusiveMaximum": 40, "multipleOf": 3},
        {"type": "number", "minimum": 0.5, "maximum": 2},
        {"enum": ["a", "b", 1, None]},
        {"const": "k"},
        {"$ref": "#/$defs/pair", "description": "A pair."},
    ]
)


@st.composite
def objects(draw, inner):
    names = st.sampled_from(["a", "b", "pattern", "properties", "$ref"])
    properties = draw(st.dictionaries(names, inner, min_size=1, max_size=3))
    required = [name for name in properties if draw(st.booleans())]
    return {"type": "object", "properties": properties, "required": required}


def containers(inner):
    return st.one_of(
        objects(inner),
        inner.map(lambda items: {"type": "array", "items": items, "maxItems": 3}),
        st.lists(inner, min_size=2, max_size=2).map(lambda branches: {"anyOf": branches}),
        objects(inner).map(lambda one: {"allOf": [one, object_of(["z"], z=INTEGER)]}),
    )


SCHEMAS = st.recursive(LEAVES, containers, max_leaves=5).map(
    lambda schema: schema | {"$defs": {"pair": object_of(["x"], x=INTEGER, y=STRING)}}
)
