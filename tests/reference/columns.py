"""What a typed column holds for a value: the cell that `to_pylist` gives, or nothing that fits."""

import datetime
import decimal
import json
import re

import pyarrow as pa

UTC = datetime.UTC


class DoesNotFit(Exception):
    pass


class JsonText:
    """Stands for the type of a column of JSON text, which Arrow does not tell from strings."""


def cell(value, kind):
    """`kind` is JsonText, an Arrow scalar type, a list of one, a dict of fields or ("map", one)."""
    if value is None:
        return None
    if kind is JsonText:
        return SameJson(value)
    if isinstance(kind, list):
        return [cell(element, kind[0]) for element in value]
    if isinstance(kind, dict):
        return {name: cell(value.get(name), field) for name, field in kind.items()}
    if isinstance(kind, tuple):
        return [(_text(key), cell(member, kind[1])) for key, member in value.items()]
    try:
        return _scalar(value, kind)
    except (ValueError, OverflowError) as error:
        raise DoesNotFit from error


def _text(value):
    if re.search("[\ud800-\udfff]", value):
        raise DoesNotFit
    return value


def _scalar(value, kind):
    if kind == pa.int64():
        if not -(2**63) <= value < 2**63 or decimal.Decimal(json.dumps(value)) != int(value):
            raise DoesNotFit
        return int(value)
    if kind == pa.float64():
        if float(value) != value:
            raise DoesNotFit
        return float(value)
    if kind == pa.date32():
        return datetime.date.fromisoformat(value)
    if pa.types.is_time(kind):
        return _instant(f"2000-01-02T{value}").time()
    if pa.types.is_timestamp(kind):
        return _instant(value)
    return _text(value) if isinstance(value, str) else value


def _instant(text):
    if re.search(r"\.\d{6}\d*[1-9]", text):
        raise DoesNotFit
    return datetime.datetime.fromisoformat(text.upper()).astimezone(UTC)


def arrow_type(kind):
    if isinstance(kind, list):
        return pa.list_(arrow_type(kind[0]))
    if isinstance(kind, dict):
        return pa.struct({name: arrow_type(field) for name, field in kind.items()})
    if isinstance(kind, tuple):
        return pa.map_(pa.string(), arrow_type(kind[1]))
    return pa.string() if kind is JsonText else kind


class SameJson:
    """Equal to any JSON text of a value."""

    def __init__(self, value):
        self.value = value

    def __eq__(self, text):
        return isinstance(text, str) and repr(json.loads(text)) == repr(self.value)

    def __repr__(self):
        return f"SameJson({self.value!r})"
