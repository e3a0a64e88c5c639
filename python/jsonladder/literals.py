"""The words that options take and that results give, for type checkers."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal, TypedDict

__all__ = [
    "Allow", "Cause", "Coerce", "Conversion", "Deny", "Grade", "Kind", "Options", "Stop",
    "StopWord",
]  # fmt: skip

Grade = Literal["exact", "extracted", "normalized", "guessed", "truncated"]
Stop = Literal["complete", "truncated", "refused", "paused", "failed"]
Cause = Literal[
    "encoding", "limit", "refused", "paused", "failed", "truncated", "no_json", "repair_refused",
    "schema", "rule", "unknown_tool", "held_back", "no_text", "unknown_schema", "no_call",
    "bad_tools", "bad_line",
]  # fmt: skip

Conversion = Literal[
    "coerced_number", "coerced_boolean", "coerced_case", "coerced_json", "coerced_array",
    "coerced_wrapper", "coerced_key", "coerced_null", "coerced_bare_array", "coerced_envelope",
]  # fmt: skip
_OtherKind = Literal[
    "bom", "fence", "prose", "reasoning", "tag", "sibling", "call_markup", "trailing_comma",
    "comment", "single_quotes", "curly_quotes", "triple_quotes", "escaped_apostrophe",
    "line_continuation", "control_character", "bare_key", "python_literal", "tuple",
    "number_format", "whitespace", "missing_wrapper", "marker_variant", "stray_marker",
    "encoded_arguments", "block_quote", "latex", "paired_quotes", "missing_line_comma",
    "inner_quote", "missing_quote", "foreign_quotes", "concatenation", "invalid_escape",
    "ambiguous_escape", "over_escaped", "missing_comma", "extra_comma", "missing_colon",
    "wrong_separator", "missing_value", "wrong_bracket", "missing_bracket", "extra_bracket",
    "double_braces", "bare_value", "foreign_literal", "fullwidth_punctuation", "grouped_digits",
    "leading_zero", "parentheses", "placeholder", "ambiguous_comment", "stray_text", "rival",
    "leftover", "missing_closer", "ambiguous_type", "ambiguous_boundary", "quoted_call",
    "call_in_reasoning", "guessed_name", "positional_argument", "unreadable_call", "embedded",
    "template", "citation", "truncated", "duplicate_key", "non_finite_number", "lone_surrogate",
    "suspicious_escape", "elision", "swallowed_markup", "amid_prose", "schema_echo",
    "apostrophe", "escaped_quotes", "bare_label", "half_escaped", "split_number", "terminal_code",
    "omitted_closer", "name_variant", "after_doubt", "unknown_token", "other_turn",
    "misplaced_reasoning", "text_after_calls",
]  # fmt: skip
Kind = Conversion | _OtherKind
"""Of a fix or a warning."""

_ProvidersWord = Literal[
    "stop", "tool_calls", "function_call", "completed", "requires_action", "end_turn", "tool_use",
    "stop_sequence", "eos", "eos_token", "tool_call", "length", "incomplete", "max_output_tokens",
    "max_messages", "reasoning_deadline_exceeded", "max_tokens", "model_context_window_exceeded",
    "budget_exceeded", "model_length", "content_filter", "refusal", "guardrail_intervened",
    "content_filtered", "queued", "in_progress", "steered", "pause_turn", "compaction",
    "server_timeout", "idle", "requires_continuation", "cancelled", "schema_enforcement_failed",
    "malformed_model_output", "malformed_tool_use", "error", "abort", "repetition", "load",
    "unload", "STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST",
    "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION", "PUP_LIMITED_DISABLED",
    "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "JAILBREAK", "CONTINUATION",
    "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE", "NO_IMAGE", "IMAGE_OTHER", "OTHER", "FINISH_REASON_UNSPECIFIED",
    "BLOCKED_REASON_UNSPECIFIED",
]  # fmt: skip
StopWord = Stop | _ProvidersWord | Enum
"""What `stop=` takes. Gemini's SDK has its words as an enum of strings."""

Allow = Grade | Kind | Iterable[Grade | Kind]
Deny = Kind | Iterable[Kind]
Coerce = bool | Conversion | Iterable[Conversion]


class Options(TypedDict, total=False):
    """The keywords of `parse`, for `**options`."""

    allow: Allow
    deny: Deny
    partial: Literal["strings", "complete", "all"]
    coerce: Coerce
    thinking: bool
    latex: bool
    dialect: object
    context: object
