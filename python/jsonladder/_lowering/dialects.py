"""What each provider and each served engine can enforce."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from jsonladder._lowering import patterns

# From a keyword's value and the type that it constrains: the value to send, or None.
Rule = Callable[[Any, str], Any]

SCALARS = frozenset({"string", "number", "integer", "boolean", "null"})
BOUNDS = "minimum maximum exclusiveMinimum exclusiveMaximum"
SIZES = "minLength maxLength minItems maxItems"
_COMMON_FORMATS = "date-time time date duration email hostname ipv4 ipv6 uuid"


@dataclass(frozen=True, eq=False)
class Dialect:
    title: str
    keywords: Mapping[str, Rule]
    # "closed": no open dict and no untyped value. "listed": an object that lists properties
    # gets no others unless it asks for them. "open": as JSON Schema has it.
    objects: Literal["closed", "listed", "open"] = "listed"
    all_required: bool = False
    object_root: bool = False
    tuples: bool = True
    pattern_properties: bool = False
    recursion: Literal["any", "optional", "none"] = "any"
    enum_types: frozenset[str] = SCALARS | {"object", "array"}
    limits: Mapping[str, int] = field(default_factory=dict)


def kept(keywords: str) -> dict[str, Rule]:
    return dict.fromkeys(keywords.split(), lambda value, _: value)


def _kept_if(keywords: str, holds: Callable[[Any, str], bool]) -> dict[str, Rule]:
    return dict.fromkeys(
        keywords.split(), lambda value, kind: value if holds(value, kind) else None
    )


def _formats(names: str) -> dict[str, Rule]:
    return _kept_if("format", lambda name, _: name in names.split())


def _pattern(respell: Callable[[str], str | None]) -> dict[str, Rule]:
    return {"pattern": lambda pattern, _: respell(pattern)}


_REGULAR = _pattern(patterns.regular)
_SPELLED_OUT = _pattern(lambda pattern: patterns.regular(patterns.without_shorthands(pattern)))
_RAW_TEXT = _pattern(patterns.for_raw_text)
_UNROLLED_SIZES = _kept_if(SIZES, lambda size, _: size <= patterns.MOST_REPEATS)
_INTEGER_BOUNDS = _kept_if(
    BOUNDS, lambda bound, kind: kind == "integer" and type(bound) is int and abs(bound) < 2**31
)

OPENAI = Dialect(
    "OpenAI's strict mode",
    kept(f"{BOUNDS} multipleOf minItems maxItems") | _formats(_COMMON_FORMATS) | _REGULAR,
    objects="closed",
    all_required=True,
    object_root=True,
    tuples=False,
    enum_types=SCALARS,
    limits={
        "properties": 5000,
        "levels of nesting": 10,
        "enum values": 1000,
        "characters in names and values": 120_000,
        "characters in one enum of over 250 values": 15_000,
    },
)
# Any Chat server may be llama.cpp, where one \d turns the whole grammar off.
OPENAI_COMPATIBLE = replace(OPENAI, keywords={**OPENAI.keywords, **_SPELLED_OUT})

ANTHROPIC = Dialect(
    "Anthropic's structured outputs",
    _kept_if("minItems", lambda count, _: count <= 1)
    | _formats(f"{_COMMON_FORMATS} uri")
    | _REGULAR,
    objects="closed",
    object_root=True,
    tuples=False,
    recursion="none",
    enum_types=SCALARS,
    limits={"strict tools": 20, "optional properties": 24, "union types": 16},
)

GEMINI = Dialect(
    "Gemini's JSON Schema",
    kept("minimum maximum minItems maxItems") | _formats("date-time date time"),
    objects="open",
    recursion="optional",
    enum_types=frozenset({"string", "number", "integer"}),
)

# For a tool that is not strict: the model reads the schema, and nothing holds it to it.
UNENFORCED = Dialect(
    "a tool's parameters",
    kept(f"{BOUNDS} {SIZES} multipleOf pattern format uniqueItems minProperties maxProperties"),
    objects="open",
    tuples=False,
    pattern_properties=True,
)

_XGRAMMAR = Dialect("XGrammar", kept(BOUNDS) | _UNROLLED_SIZES | _RAW_TEXT)
_OUTLINES = Dialect(
    "Outlines", _UNROLLED_SIZES | _RAW_TEXT | _formats("date-time date time uuid"), recursion="none"
)
_LLAMA_CPP = Dialect(
    "llama.cpp",
    _INTEGER_BOUNDS | _UNROLLED_SIZES | _RAW_TEXT | _formats("date-time date time uuid"),
)
ENGINES = {
    "vllm": _XGRAMMAR,
    "sglang": _XGRAMMAR,
    "xgrammar": _XGRAMMAR,
    "outlines": _OUTLINES,
    "llama.cpp": _LLAMA_CPP,
    "ollama": _LLAMA_CPP,
}
# By name, since replies that remember their dialect must pickle.
DIALECTS = {
    "openai_chat": OPENAI_COMPATIBLE,
    "openai_responses": OPENAI,
    "anthropic": ANTHROPIC,
    "gemini": GEMINI,
    "gemini_interactions": GEMINI,
} | ENGINES
