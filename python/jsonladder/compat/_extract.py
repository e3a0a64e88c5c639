"""The helper that most agent codebases write for themselves."""

from typing import Any

from jsonladder._native import Schema, loads

_ANY_OBJECT = Schema({"type": "object"})


def extract_json_object(text: str | bytes, **options: Any) -> dict[str, Any]:
    """Return the JSON object in a model's reply. The options are those of `jsonladder.loads`.

    Raises DecodeError when there is no acceptable JSON, and ValidationError when the reply's
    value is not an object. Both are ValueErrors.
    """
    value: dict[str, Any] = loads(text, schema=_ANY_OBJECT, **options)
    return value
