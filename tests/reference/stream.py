"""What a stream shows of a beginning of valid JSON, and when that has broken a schema for good.

Everything is worked out afresh from the whole beginning. The root is an array or an object.
"""

import json
import re
from dataclasses import dataclass, field

from reference.schema import keywords
from reference.schema.nodes import NUMBER, kind_of
from reference.schema.rules import schemas_of

TOKEN = re.compile(
    r"""[\s,:]*(?:
        (?P<bracket>[][{}])
      | (?P<string>"(?:[^"\\]|\\.)*")
      | (?P<literal>true|false|null)
      | (?P<number>-?\d[\d.eE+-]*)
      | (?P<rest>.*)
    )""",
    re.X | re.S,
)
# Whole characters: no half of an escape, and no half of a surrogate pair.
WHOLE = re.compile(r'"(?:[^"\\]|\\[^u]|\\u[dD][89abAB]..\\u....|\\u(?![dD][89abAB])....)*', re.S)
NOTHING = object()


@dataclass
class Open:
    """A value whose end has not come. `content` is its text, or its finished parts."""

    kind: str
    content: object
    key: str | None = None
    inner: "Open | None" = None
    path: tuple = field(default=(), repr=False)

    @property
    def step(self):
        return self.key if self.kind == "object" else len(self.content)


def read(text):
    """The root, open or finished, and the path and value of all that is finished, in order."""
    holder, done = Open("array", []), []
    stack = [holder]

    def finish(value):
        top = stack[-1]
        done.append(((*top.path, top.step)[1:], value))
        if top.kind == "array":
            top.content.append(value)
        else:
            top.content[top.key], top.key = value, None

    for token in TOKEN.finditer(text):
        kind, written, top = token.lastgroup, token[token.lastgroup], stack[-1]
        is_last = token.end() == len(text)
        # Two quotes may be the start of three, and `[true` may be a word in brackets.
        if is_last and (
            written == '""' or (kind == "literal" and len(stack) == 2 and _is_new_list(top))
        ):
            kind, written = "rest", written[:-1]
        expects_key = top.kind == "object" and top.key is None
        if kind == "rest":
            if written.startswith('"') and not expects_key:
                top.inner = Open("string", json.loads(WHOLE.match(written)[0] + '"'))
            break
        if kind == "number" and is_last:
            top.inner = Open("number", written)
        elif written in "[{":
            container = ("array", []) if written == "[" else ("object", {})
            top.inner = Open(*container, path=(*top.path, top.step))
            stack.append(top.inner)
        elif written in "]}":
            stack.pop()
            stack[-1].inner = None
            finish(top.content)
        elif expects_key:
            top.key = json.loads(written)
        else:
            finish(json.loads(written))
    return holder.inner or next(iter(holder.content), None), done


def _is_new_list(top):
    return top.kind == "array" and not top.content


def snapshot(value, partial):
    if not isinstance(value, Open):
        return value
    if value.kind == "string":
        return NOTHING if partial == "complete" else value.content
    if value.kind == "number":
        return _number_so_far(value.content) if partial == "all" else NOTHING
    inner = NOTHING if value.inner is None else snapshot(value.inner, partial)
    if inner is NOTHING:
        return value.content
    return [*value.content, inner] if value.kind == "array" else value.content | {value.key: inner}


def _number_so_far(written):
    digits = written.rstrip("eE+-")
    return json.loads(digits + "0" * digits.endswith("."))


def is_broken(node, value):
    """Whether `value` breaks a keyword that more text can only break further."""
    if not isinstance(value, Open):
        return not keywords.is_valid(node, value)
    kinds = NUMBER | {"non-finite"} if value.kind == "number" else {value.kind}
    return (
        node.types.isdisjoint(kinds)
        or any(not _may_be_among(value, kinds, listed) for _, listed in node.choices)
        or _has_too_much(node, value)
        or _has_broken_part(node, value)
        or any(is_broken(part, value) for part in node.parts)
        or any(all(is_broken(one, value) for one in branches) for _, branches in node.unions)
    )


def _may_be_among(value, kinds, listed):
    alike = [one for one in listed if kind_of(one) in kinds]
    return any(value.kind != "string" or one.startswith(value.content) for one in alike)


def _has_too_much(node, value):
    keyword = {"string": "maxLength", "array": "maxItems", "object": "maxProperties"}.get(
        value.kind
    )
    count = len(value.content) + (value.kind == "array" and value.inner is not None)
    return keyword in node.keywords and count > node.keywords[keyword]


def _has_broken_part(node, value):
    if value.kind == "array":
        parts = [*value.content, *filter(None, [value.inner])]
        return any(
            node.element(at) and is_broken(node.element(at), one) for at, one in enumerate(parts)
        )
    if value.kind != "object":
        return False
    members = value.content | ({} if value.key is None else {value.key: value.inner or NOTHING})
    return any(_is_broken_member(node, key, member) for key, member in members.items())


def _is_broken_member(node, key, member):
    names, schemas = node.child("propertyNames"), schemas_of(node, key)
    if names and not keywords.is_valid(names, key):
        return True
    if member is NOTHING:
        return any(one.is_false for one in schemas)
    return any(is_broken(one, member) for one in schemas)
