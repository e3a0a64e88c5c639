"""Grades, and the kinds of fix and warning, as in the table of docs/grades.md."""

KINDS_BY_GRADE = {
    "exact": "",
    "extracted": "bom fence prose reasoning misplaced_reasoning tag sibling call_markup "
    "text_after_calls",
    "normalized": """
        trailing_comma comment single_quotes curly_quotes triple_quotes escaped_apostrophe
        line_continuation control_character bare_key python_literal tuple number_format whitespace
        missing_wrapper marker_variant stray_marker encoded_arguments omitted_closer name_variant
        block_quote latex
        paired_quotes missing_line_comma apostrophe escaped_quotes bare_label
        coerced_number coerced_boolean coerced_json coerced_null
    """,
    "guessed": """
        inner_quote missing_quote foreign_quotes concatenation invalid_escape ambiguous_escape
        half_escaped over_escaped missing_comma extra_comma missing_colon wrong_separator
        missing_value wrong_bracket missing_bracket extra_bracket double_braces bare_value
        foreign_literal fullwidth_punctuation grouped_digits leading_zero parentheses placeholder
        ambiguous_comment stray_text rival leftover missing_closer ambiguous_type
        ambiguous_boundary quoted_call call_in_reasoning guessed_name positional_argument
        unreadable_call after_doubt unknown_token other_turn embedded template citation
        coerced_case coerced_array coerced_wrapper coerced_key coerced_bare_array coerced_envelope
    """,
    "truncated": "truncated",
}
GRADES = list(KINDS_BY_GRADE)
GRADE_OF = {kind: grade for grade, kinds in KINDS_BY_GRADE.items() for kind in kinds.split()}

# The warnings that refuse a value unless they are allowed.
DAMAGE = {
    *("duplicate_key", "suspicious_escape", "elision", "swallowed_markup", "split_number"),
    *("terminal_code", "schema_echo"),
}
WARNINGS = DAMAGE | {"non_finite_number", "lone_surrogate", "amid_prose"}

# In `allow` and `deny`, these kinds cover narrower ones.
COVERS = {
    "invalid_escape": {"latex", "ambiguous_escape"},
    "inner_quote": {"paired_quotes", "apostrophe"},
    "over_escaped": {"escaped_quotes"},
    "missing_comma": {"missing_line_comma"},
    "stray_text": {"block_quote"},
    "leftover": {"embedded"},
    "missing_closer": {"omitted_closer"},
    "marker_variant": {"name_variant"},
}


def grade_of(kinds):
    """The worst grade among some kinds of fix."""
    return max((GRADE_OF[kind] for kind in kinds), key=GRADES.index, default="exact")


def with_covered(kinds):
    return set(kinds).union(*(COVERS.get(kind, ()) for kind in kinds))
