"""Two possible answers are a guess."""

import re

from ..reading import is_same, scalars_in

TYPE_NAMES = ("string", "str", "integer", "int", "number", "float", "boolean", "bool")


def is_rival(other, chosen, schema):
    is_earlier = other.reading.start < chosen.reading.start
    if is_same(other.data, chosen.data) or other.is_echo or _is_aside(other, chosen, schema):
        return False
    if is_earlier and _is_form(other) and not _is_form(chosen):
        return False
    if other.is_footnote and (is_earlier or isinstance(chosen.data, dict)):
        return bool(schema) and other.has_shape
    if other.is_footnote and (other.is_index or (other.trail and not other.lead)):
        return False  # It is an index, or begins a line in a list of sources.
    is_alike = other.has_shape if schema else _is_alike(other.data, chosen.data)
    if other.is_template or (is_earlier and _is_skeleton(other) and not _is_skeleton(chosen)):
        # It shows what was asked for, so a value of another form in a sentence is in doubt.
        return other.stands_out() and not (schema or is_alike or chosen.stands_out())
    # Beside a fence that says JSON, another fence may hold an input or a program's output.
    is_lesser = other.section.language not in (None, "json") and chosen.section.language == "json"
    begins_line = not other.lead and not schema
    is_later_object = (
        not is_earlier and type(other.data) is dict and (other.stands_out() or begins_line)
    )
    ranks_as_high = other.rank() >= chosen.rank() and (other.data != {} or other.stands_out())
    return is_alike or is_later_object or (ranks_as_high and not is_lesser)


def _is_aside(other, chosen, schema):
    """A scalar beside a container, an empty value or an index in code, or a list in prose."""
    if other.is_scalar or (other.is_piece and (other.data in ({}, []) or other.is_index)):
        return not chosen.is_scalar
    cites = re.fullmatch(r"\[\d+(?:, ?\d+)*\]", other.source) and not (schema and other.has_shape)
    lists_numbers = chosen.is_flat_list and all(type(one) is int for one in chosen.data)
    is_in_prose = other.is_flat_list and (other.lead or other.trail)
    return is_in_prose and (isinstance(chosen.data, dict) or (cites and not lists_numbers))


def _is_alike(one, other):
    if isinstance(one, dict) and isinstance(other, dict):
        return not one or not other or bool(one.keys() & other.keys())
    return isinstance(one, list) and isinstance(other, list)


def _is_skeleton(one):
    return one.placeholders >= max(one.real_scalars, 1)


def _is_form(one):
    """It holds only blanks and the names of types."""
    filled = [scalar for scalar in scalars_in(one.data) if scalar or scalar is False]
    return filled and all(scalar in TYPE_NAMES for scalar in filled)


def begins_another_answer(sections, chosen, others):
    """Whether there is a second call, or a later answer that is begun and comes to nothing."""
    openers = [section.opener for section in sections]
    for section in sections[sections.index(chosen.section) + 1 :]:
        values = [one for one in others if one.section is section]
        has_answer = any(one.has_shape and not one.is_template for one in values)
        is_repeated = "answer" in openers[: sections.index(section)] or section.start == section.end
        if (
            section.opener in ("open_reasoning", "reasoning_end")
            or (section.opener == "call" and not has_answer)
            or (section.opener == "answer" and not has_answer and is_repeated)
            or (section.opener == "fence" and "json" in section.language and not values)
        ):
            return True
    return openers.count("call") > 1
