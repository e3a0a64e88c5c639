"""Random schemas, each made together with the type of its column and a maker of valid values."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa

import schema_samples
from reference.columns import JsonText

ENUM = pa.dictionary(pa.int32(), pa.string())
KEYS = ["a", "b", "amount", "é", "a.b c", "exactly_16_bytes", "exactly_16_bytes_and_more"]
STRINGS = ["", "a", "é😀", 'a "b"\n\0', "x" * 63, "y" * 64, "é" * 70]
CLOCKS = ["00:00:00Z", "23:59:59.999999-08:00", "01:02:03.5+05:30", "12:00:00.120000000z"]
DAYS = ["1970-01-01", "1969-12-31", "2024-02-29", "1900-03-01", "2400-12-31"]
INTEGERS = [0, -7, 2.0, 2**63 - 1, -(2**63), 1e18]
# Each with values that fit, and valid ones that do not.
SCALARS = [
    ({"type": "boolean"}, pa.bool_(), [True, False], []),
    ({"type": "integer"}, pa.int64(), INTEGERS, [2**63, 1e19, 2.0**62]),
    ({"type": "number"}, pa.float64(), [1, -0.5, 1e300, 2**53, 2**70], [2**53 + 1, 10**30]),
    ({"enum": [1, 2.5]}, pa.float64(), [1, 2.5], []),
    ({"type": "string"}, pa.string(), STRINGS, ["a\ud800"]),
    ({"enum": ["b", "é", ""]}, ENUM, ["b", "é", ""], []),
    ({"anyOf": [{"const": "x"}, {"enum": ["y", "x"]}]}, ENUM, ["x", "y"], []),
    ({"type": "string", "format": "date"}, pa.date32(), [*DAYS, "0001-01-01"], ["0000-12-31"]),
    ({"type": "string", "format": "time"}, pa.time64("us"), CLOCKS, ["23:59:60Z"]),
    (
        {"type": "string", "format": "date-time"},
        pa.timestamp("us", "UTC"),
        [f"{day}T{clock}" for day in DAYS for clock in CLOCKS],
        ["2024-01-01T00:00:00.0000001Z", "9999-12-31T23:00:00-02:00"],
    ),
    ({"type": ["string", "integer"]}, JsonText, ["1", 1, 10**30, "\ud800"], []),
]


class Sample(NamedTuple):
    schema: Any
    kind: Any
    make: Callable[[], Any]


def sample(rng, depth=3):
    maker = rng.choice([_scalar, _scalar, _anything] + [_list, _map, _struct, _struct] * depth)
    schema, kind, make = maker(rng, depth - 1)
    form = rng.randrange(8)
    if form < 2:
        nullable = {"anyOf": [schema, {"type": "null"}]}
        return Sample(nullable, kind, lambda: None if rng.random() < 0.3 else make())
    # `not` keeps the schema from being checked while the text is parsed.
    extras = {2: {"allOf": [True, schema]}, 3: schema | {"not": {"const": "never"}}}
    return Sample(extras.get(form, schema), kind, make)


def _scalar(rng, _):
    schema, kind, fitting, others = rng.choice(SCALARS)
    return Sample(
        schema, kind, lambda: rng.choice(others if others and rng.random() < 0.03 else fitting)
    )


def _anything(rng, _):
    return Sample({}, JsonText, lambda: schema_samples.any_value(rng))


def _list(rng, depth):
    schema, kind, make = sample(rng, depth)
    array = {"type": "array", "items": schema}
    return Sample(array, [kind], lambda: [make() for _ in range(rng.randrange(4))])


def _map(rng, depth):
    schema, kind, make = sample(rng, depth)
    if kind is JsonText:
        return Sample(schema, kind, make)

    def members():
        keys = rng.sample([*KEYS, *"0123456789"], rng.choice([0, 1, 2, 2, 10]))
        return {key: make() for key in keys}

    return Sample({"type": "object", "additionalProperties": schema}, ("map", kind), members)


def _struct(rng, depth):
    fields = {key: sample(rng, depth) for key in rng.sample(KEYS, rng.randint(1, 4))}
    required, is_closed = [key for key in fields if rng.random() < 0.5], rng.random() < 0.5
    properties = {key: field.schema for key, field in fields.items()}
    schema = {"type": "object", "properties": properties, "required": required}

    def members():
        keys = [key for key in fields if key in required or rng.random() < 0.7]
        pairs = [(key, fields[key].make()) for key in keys]
        if not is_closed and rng.random() < 0.2:
            pairs.append(("other", schema_samples.any_value(rng)))
        return dict(rng.sample(pairs, len(pairs)) if rng.random() < 0.3 else pairs)

    kind = {key: field.kind for key, field in fields.items()}
    return Sample(schema | ({"additionalProperties": False} if is_closed else {}), kind, members)


def reply(rng, make):
    """The text of a value: mostly clean, but also wrapped, cut, or with a key written twice."""
    text = json.dumps(make(), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, None, 1]))
    other, form = json.dumps(make()), rng.randrange(12)
    if form < 2 and text[0] == "{" and len(text) > 2 and len(other) > 2 and other[0] == "{":
        return f"{other[:-1]}, {text[1:]}"
    forms = {2: f"```json\n{text}\n```", 3: text[:-1], 4: None, 5: f"{text[:-1]},{text[-1]}"}
    return forms.get(form, text)
