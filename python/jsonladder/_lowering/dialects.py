"""What each provider and each served engine can enforce."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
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
    """The schemas that an API accepts. Lowering rewrites any schema into one of them."""

    title: str
    """Its name in errors, as in "OpenAI's strict mode cannot express an open dict"."""
    keywords: Mapping[str, Rule | bool | Iterable[Any]] = field(default_factory=dict)
    """The constraints that are sent, each with True, the values that are taken, or a function
    from the value and its type to what is sent. The rest go into descriptions."""
    _: KW_ONLY
    objects: Literal["closed", "listed", "open"] = "listed"
    """`closed`: no open dict and no untyped value. `listed`: an object that lists properties
    gets no others unless it asks for them. `open`: as JSON Schema has it."""
    all_required: bool = False
    """Whether an optional property must be sent as required and nullable."""
    object_root: bool = False
    """Whether a root of another type must be wrapped in an object."""
    tuples: bool = True
    pattern_properties: bool = False
    recursion: Literal["any", "optional", "none"] = "any"
    enum_types: frozenset[str] = SCALARS | {"object", "array"}
    enum_forbids: str = ""
    """The characters that no string of an `enum` may hold."""
    lengths_beside_patterns: bool = True
    """Whether `minLength` and `maxLength` may stand beside `pattern` or `format`."""
    shows_format: bool = True
    """Whether the model is shown the output format. If not, `ask` puts it in the prompt too."""
    limits: Mapping[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Dialect of {self.title}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Ours are stored by name, which keeps the functions in them out of pickles.
        name = next((name for name, known in DIALECTS.items() if known is self), None)
        return (named, (name,)) if name else super().__reduce_ex__(protocol)

    def sent(self, keyword: str, value: Any, kind: str) -> Any:
        """What to send for a constraint on a value of type `kind`; None to leave it out."""
        rule = self.keywords.get(keyword, False)
        if callable(rule):
            return rule(value, kind)
        return value if (rule if isinstance(rule, bool) else value in rule) else None


def named(name: str) -> Dialect:
    return DIALECTS[name]


def kept(keywords: str, rule: Rule | bool = True) -> dict[str, Any]:
    return dict.fromkeys(keywords.split(), rule)


def _formats(names: str) -> dict[str, Any]:
    return {"format": tuple(names.split())}


def _respelled(steps: tuple[Callable[[str], str | None], ...], pattern: Any, _: str) -> Any:
    for step in steps:
        pattern = step(pattern)
    return pattern


def _if_unrollable(size: Any, _: str) -> Any:
    return size if size <= patterns.MOST_REPEATS else None


def _if_small_integer(bound: Any, kind: str) -> Any:
    return bound if kind == "integer" and type(bound) is int and abs(bound) < 2**31 else None


_REGULAR = kept("pattern", partial(_respelled, (patterns.regular,)))
_SPELLED_OUT = kept("pattern", partial(_respelled, (patterns.without_shorthands, patterns.regular)))
_RAW_TEXT = kept("pattern", partial(_respelled, (patterns.for_raw_text,)))
_UNROLLED_SIZES = kept(SIZES, _if_unrollable)
_INTEGER_BOUNDS = kept(BOUNDS, _if_small_integer)

OPENAI = Dialect(
    "OpenAI's strict mode",
    kept(f"{BOUNDS} multipleOf minItems maxItems") | _formats(_COMMON_FORMATS) | _REGULAR,
    objects="closed",
    all_required=True,
    object_root=True,
    tuples=False,
    enum_types=SCALARS,
    enum_forbids='"\n\r',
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
    {"minItems": (0, 1)} | _formats(f"{_COMMON_FORMATS} uri") | _REGULAR,
    objects="closed",
    object_root=True,
    tuples=False,
    recursion="none",
    enum_types=SCALARS,
    limits={"strict tools": 20, "optional properties": 24, "union types": 16},
)
# The limits on a request are Claude's, and do not hold for Bedrock's other models.
BEDROCK = replace(ANTHROPIC, title="Bedrock's structured outputs", limits={})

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

_XGRAMMAR = Dialect(
    "XGrammar",
    kept(BOUNDS) | _UNROLLED_SIZES | _RAW_TEXT,
    lengths_beside_patterns=False,
    shows_format=False,
)
_OUTLINES = Dialect(
    "Outlines",
    _UNROLLED_SIZES | _RAW_TEXT | _formats("date-time date time uuid"),
    recursion="none",
    shows_format=False,
)
_LLAMA_CPP = Dialect(
    "llama.cpp",
    _INTEGER_BOUNDS | _UNROLLED_SIZES | _RAW_TEXT | _formats("date-time date time uuid"),
    shows_format=False,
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
    "bedrock": BEDROCK,
    "unenforced": UNENFORCED,
} | ENGINES
