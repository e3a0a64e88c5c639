"""Whether a candidate in a reply is an attempt at what the schema asks for."""

from .keywords import is_valid
from .nodes import ALL_KINDS, CONTAINER, TYPES, canonical, family, kind_of
from .wording import nearest

SAMPLE = 16
LEVELS = 4
# The keywords that a model copies when it repeats a schema.
ECHOED = {
    *("$schema", "$id", "$ref", "$defs", "definitions", "title", "description", "default"),
    *("examples", "type", "enum", "const", "format", "pattern", "properties", "required"),
    *("additionalProperties", "items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    *("minimum", "maximum", "minLength", "maxLength", "anyOf", "oneOf", "allOf", "nullable"),
}


def fit(root, value):
    """One of "echo" (of the schema), "rival" (valid, or a near miss) and "other shape"."""
    valid = is_valid(root, value)
    if _is_echo(root, value, valid):
        return "echo"
    return "rival" if valid or has_shape([root], value) else "other shape"


def passes_as_echo(root, value):
    """Whether `value` repeats the schema and meets it too, as it can when no field is required."""
    has_fields = isinstance(value, dict) and "properties" in value
    return has_fields and is_valid(root, value) and _is_echo(root, value, valid=True)


def wants_scalar_array(root):
    """Whether the schema asks for an array that may hold scalars, so that `[1]` is no citation."""
    if "array" not in root.admits:
        return False
    if elements := element_schemas([root]):
        return any(element.admits - CONTAINER - {"null"} for element in elements)
    return root.admits != ALL_KINDS


def names(nodes):
    return {name for node in family(nodes) for name in node.names}


def element_schemas(nodes):
    found = [[*node.listed("prefixItems"), node.child("items")] for node in family(nodes)]
    return [schema for schemas in found for schema in schemas if schema]


def has_shape(nodes, value, levels=LEVELS):
    """Of a kind that a node takes, with a key that they name. An array goes by its elements."""
    near = {kind_of(value)} if kind_of(value) in CONTAINER else ALL_KINDS - CONTAINER
    if not any(node.admits & near for node in nodes):
        return False
    if isinstance(value, dict) and (known := names(nodes)):
        is_near = (nearest(key, known) is not None for key in list(value)[:SAMPLE])
        return not known.isdisjoint(value) or any(is_near)
    if isinstance(value, list) and value and levels and (wanted := element_schemas(nodes)):
        return any(has_shape(wanted, item, levels - 1) for item in value[:SAMPLE])
    return True


def _is_echo(root, value, valid):
    known = names([root])
    if not isinstance(value, dict) or not value or (valid and not known.isdisjoint(value)):
        return False
    if canonical(value) == canonical(root.document):
        return True
    # Only the content of `properties`: each field with its schema in the place of a value.
    if all(key in known and _is_schema(member) for key, member in value.items()):
        return True
    # A schema that is valid here may be what was asked for, unless it speaks of our own keys.
    return bool(known or not valid) and _is_schema(value) and _restates(root, value, known, valid)


def _restates(root, echo, known, valid):
    if isinstance(fields := echo.get("properties"), dict):
        # With values in the place of schemas, it is an answer in the wrong wrapping.
        described = sum(map(_is_schema, fields.values())) * 2 > len(fields)
        return described and (not known.isdisjoint(fields) or not (valid or known))

    def same(keyword):
        if not isinstance(root.document, dict) or keyword not in root.document.keys() & echo:
            return False
        ours, theirs = root.document[keyword], echo[keyword]
        return ours == theirs if isinstance(ours, str) else kind_of(ours) == kind_of(theirs)

    holds_schemas = same("type") and isinstance(echo.get("items"), dict)
    combines = any(map(same, ["$ref", "$defs", "anyOf", "oneOf", "allOf"]))
    return not valid and (holds_schemas or combines)


def _is_schema(value):
    """Mostly keywords, and one that gives a type."""
    if not isinstance(value, dict):
        return False
    types = value["type"] if isinstance(value.get("type"), list) else [value.get("type")]
    forms = {"$ref": str, "properties": dict} | dict.fromkeys(
        ["enum", "anyOf", "oneOf", "allOf"], list
    )
    gives_type = any(isinstance(name, str) and name in TYPES for name in types) or any(
        isinstance(value.get(keyword), form) for keyword, form in forms.items()
    )
    return gives_type and len(ECHOED & value.keys()) * 2 > len(value)
