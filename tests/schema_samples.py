"""Random schemas, and values that are valid or nearly so, from small alphabets that collide."""

import json

from reference.schema.coercion import EVERY

KEYS = ["a", "b", "kind", "claim_type", "amount", "é"]
NEAR_KEYS = ["claimType", "amuont", "Kind", "result", "a b", ""]
STRINGS = ["", "a", "ab", "auto", "Auto", "AUTO", "travel", "travle", "7", "é😀", "a, b", "it's\n"]
NUMBERS = [0, 1, -1, 2, 3, 10, 1.0, 2.5, -0.5, 1e16, 2**53 + 1, 2**63, -(2**64), 10**25]
PATTERNS = ["^a", "^[a-z]+$", "\\d", "^(auto|b)$", "^(?!a)", "l$", "^.{2}$"]
TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"]
SPELLED = ["2", " 3 ", "2.5", "2.400", "2,400", "true", "FALSE", "null", "[1]", '{"a": "1"}', "07"]


def any_value(rng, depth=2):
    form = rng.randrange(8 if depth else 6)
    if form == 6:
        return [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if form == 7:
        keys = rng.sample(KEYS + NEAR_KEYS, rng.randrange(4))
        return {key: any_value(rng, depth - 1) for key in keys}
    return rng.choice([NUMBERS, NUMBERS, STRINGS, STRINGS, SPELLED, [None, True, False]][form])


def conversions(rng):
    """A value for `coerce=`."""
    return rng.choice([True, EVERY, EVERY, set(rng.sample(sorted(EVERY), rng.randint(1, 5)))])


def document(rng):
    """A schema of draft 2020-12. It refers to itself only where the value has become smaller."""
    schema = _schema(rng, 3, ["#/$defs/shared"])
    if isinstance(schema, dict):
        schema["$defs"] = {"shared": _schema(rng, 2, [])}
    return schema


def _schema(rng, depth, references):
    if rng.random() < 0.06:
        return rng.random() < 0.5
    if references and rng.random() < 0.08:
        return {"$ref": rng.choice(references)}
    makers = [_string, _number, _choice] + [_object, _object, _array, _logic, _tagged] * (depth > 0)
    schema = {}
    for _ in range(rng.choice([1, 1, 1, 2])):
        schema |= rng.choice(makers)(rng, depth - 1, references)
    if rng.random() < 0.15:
        schema["type"] = rng.sample(TYPES, rng.randint(1, 3))
    return dict(rng.sample(list(schema.items()), len(schema)))


def _some(rng, **chances):
    """The keywords that come up, each given as (chance, maker of its value)."""
    return {key: make() for key, (chance, make) in chances.items() if rng.random() < chance}


def _count(rng):
    return lambda: rng.randrange(4)


def _string(rng, *_):
    return _some(
        rng,
        type=(0.8, lambda: rng.choice(["string", "string", "boolean", "null"])),
        minLength=(0.2, _count(rng)),
        maxLength=(0.2, _count(rng)),
        pattern=(0.3, lambda: rng.choice(PATTERNS)),
    )


def _number(rng, *_):
    bound = (0.15, lambda: rng.choice(NUMBERS))
    return _some(
        rng,
        type=(0.8, lambda: rng.choice(["number", "integer"])),
        multipleOf=(0.15, lambda: rng.choice([2, 3, 0.5])),
        **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], bound),
    )


def _choice(rng, *_):
    values = rng.sample(STRINGS, 3) if rng.random() < 0.6 else [any_value(rng) for _ in range(3)]
    return {"const": values[0]} if rng.random() < 0.3 else {"enum": values}


def _below(rng, depth, references):
    return lambda: _schema(rng, depth, [*references, "#"])


def _false_or(rng, make):
    return lambda: make() if rng.random() < 0.3 else False


def _object(rng, depth, references):
    below, keys = _below(rng, depth, references), rng.sample(KEYS, rng.randint(1, 3))
    closed = _false_or(rng, below)
    return _some(
        rng,
        type=(0.8, lambda: "object"),
        properties=(0.9, lambda: {key: below() for key in keys}),
        required=(0.6, lambda: rng.sample(keys, rng.randint(1, len(keys)))),
        additionalProperties=(0.4, closed),
        unevaluatedProperties=(0.12, closed),
        patternProperties=(0.1, lambda: {rng.choice(PATTERNS): below()}),
        propertyNames=(0.06, lambda: _string(rng)),
        minProperties=(0.06, _count(rng)),
        maxProperties=(0.06, _count(rng)),
        dependentRequired=(0.06, lambda: {keys[0]: rng.sample(KEYS, 2)}),
        dependentSchemas=(0.06, lambda: {keys[0]: _schema(rng, depth, references)}),
    )


def _array(rng, depth, references):
    below = _below(rng, depth, references)
    schema = _some(
        rng,
        type=(0.8, lambda: "array"),
        items=(0.7, below),
        prefixItems=(0.2, lambda: [below() for _ in range(rng.randint(1, 2))]),
        contains=(0.15, below),
        unevaluatedItems=(0.12, _false_or(rng, below)),
        uniqueItems=(0.2, lambda: True),
        minItems=(0.15, _count(rng)),
        maxItems=(0.15, _count(rng)),
    )
    if "contains" in schema:
        schema |= _some(rng, minContains=(0.3, _count(rng)), maxContains=(0.3, _count(rng)))
    return schema


def _logic(rng, depth, references):
    def same():
        return _schema(rng, depth, references)

    keyword = rng.choice(["anyOf", "anyOf", "oneOf", "allOf", "not", "if", "$ref"])
    if keyword == "if":
        return {"if": same()} | _some(rng, **{"then": (0.8, same), "else": (0.6, same)})
    if keyword == "$ref":
        return {"$ref": rng.choice(references)} if references else {}
    return {keyword: same() if keyword == "not" else [same() for _ in range(rng.randint(1, 3))]}


def _tagged(rng, depth, references):
    branches = [_object(rng, depth, references) for _ in range(rng.randint(2, 3))]
    for branch, tag in zip(branches, ["auto", "travel", "ab"], strict=False):
        branch.setdefault("properties", {})["kind"] = {"const": tag}
    return {rng.choice(["anyOf", "oneOf"]): branches}


def value_for(rng, root, schema=None, depth=4):
    """A value that follows the schema, but for the slips that a model makes."""
    value = _follow(rng, root, root if schema is None else schema, depth)
    slip = rng.randrange(40)
    if slip == 0:
        return any_value(rng)
    if slip in (1, 2):
        return value.swapcase() if isinstance(value, str) else json.dumps(value)
    if slip == 3:
        return {"result": value}
    if slip == 6:
        return rng.choice([None, "null"])
    if slip in (7, 8, 9, 10) and isinstance(value, dict) and value:
        return _misshapen(rng, value)
    return value[0] if slip in (4, 5) and isinstance(value, list) and value else value


def _misshapen(rng, members):
    call = {"name": "f", "arguments": rng.choice([members, json.dumps(members)])}
    restyled = {rng.choice([key, key.title().replace("_", "")]): members[key] for key in members}
    with_null = members | {rng.choice(list(members)): None}
    envelope = rng.choice([call, {"id": "1", "function": call}])
    return rng.choice([restyled, with_null, envelope, next(iter(members.values()))])


def _follow(rng, root, schema, depth):
    if not isinstance(schema, dict) or depth == 0:
        return any_value(rng, 1)
    if "const" in schema or "enum" in schema:
        return rng.choice(schema.get("enum") or [schema.get("const")])
    others = [one for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, ())]
    others += [schema[key] for key in ("if", "then", "else") if key in schema]
    if "$ref" in schema:
        others.append(
            root if schema["$ref"] == "#" else root["$defs"][schema["$ref"].split("/")[-1]]
        )
    if others and rng.random() < 0.8:
        return _follow(rng, root, rng.choice(others), depth)
    kind = schema.get("type", "object" if "properties" in schema else TYPES)
    kind = kind if isinstance(kind, str) else rng.choice(kind)

    def below(child):
        return value_for(rng, root, child, depth - 1)

    if kind == "object":
        fields = [field for field in schema.get("properties", {}).items() if rng.random() < 0.85]
        if rng.random() < 0.25:
            fields.append((rng.choice(KEYS + NEAR_KEYS), schema.get("additionalProperties", True)))
        return {key: below(child) for key, child in rng.sample(fields, len(fields))}
    if kind == "array":
        rest = [schema.get("items", schema.get("contains", True))] * rng.randrange(3)
        return [below(child) for child in schema.get("prefixItems", []) + rest]
    return rng.choice(
        {"string": STRINGS, "boolean": [True, False], "null": [None]}.get(kind, NUMBERS)
    )
