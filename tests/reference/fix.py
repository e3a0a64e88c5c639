"""Grades, and the kinds of fix and warning."""

from typing import NamedTuple

KINDS_BY_GRADE = {
    "exact": "",
    "extracted": "bom fence prose reasoning tag sibling",
    "normalized": """
        trailing_comma comment single_quotes curly_quotes triple_quotes escaped_apostrophe
        line_continuation control_character bare_key python_literal tuple number_format whitespace
        block_quote
        latex paired_quotes missing_line_comma
    """,
    "guessed": """
        inner_quote missing_quote foreign_quotes concatenation invalid_escape over_escaped
        ambiguous_escape
        missing_comma extra_comma missing_colon wrong_separator missing_value wrong_bracket
        missing_bracket extra_bracket double_braces bare_value foreign_literal
        fullwidth_punctuation grouped_digits leading_zero parentheses placeholder
        ambiguous_comment stray_text rival leftover embedded template citation
        coerced_number coerced_boolean coerced_case coerced_json coerced_array coerced_wrapper
        coerced_key coerced_null coerced_bare_array coerced_envelope
    """,
    "truncated": "truncated",
}
GRADES = list(KINDS_BY_GRADE)
GRADE_OF = {kind: grade for grade, kinds in KINDS_BY_GRADE.items() for kind in kinds.split()}
# Naming a released kind in `allow` or `deny` covers those that were split from it.
SPLIT_FROM = {
    "latex": "invalid_escape",
    "ambiguous_escape": "invalid_escape",
    "paired_quotes": "inner_quote",
    "missing_line_comma": "missing_comma",
    "block_quote": "stray_text",
    "embedded": "leftover",
}
WARNINGS = {
    "duplicate_key",
    "non_finite_number",
    "lone_surrogate",
    "suspicious_escape",
    "elision",
    "amid_prose",
    "schema_echo",
}


class Fix(NamedTuple):
    """One thing that reading had to do, or one warning. What is missing has an empty span."""

    kind: str
    start: int
    end: int
    path: tuple = ()


def grade_of(kinds):
    """The worst grade among some kinds of fix."""
    return max((GRADE_OF[kind] for kind in kinds), key=GRADES.index, default="exact")


def is_guess(kind):
    return GRADE_OF[kind] in ("guessed", "truncated")
