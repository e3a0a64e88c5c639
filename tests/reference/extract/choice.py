"""Which value is the answer, and what its surroundings add to its fixes and warnings."""

from ..reading import NeedsGuess, Undecided
from ..schema import fit
from . import labels, scraps
from .candidate import DECORATION, Candidate
from .rivals import TYPE_NAMES, begins_another_answer, is_rival
from .search import divide

__all__ = ["TYPE_NAMES", "best", "every"]


def best(text, options):
    """The answer's reading, or None."""
    sections, fixes, found, counted = _survey(text, options)
    if not counted:
        return None
    counted = [one for one in counted if not (one.is_scalar and one.reading.is_whole())] or counted
    chosen = max(reversed(counted), key=Candidate.rank)
    others = [one for one in found if one is not chosen]
    # The manual ranks such a list first, and also calls it no rival.
    is_list_after_colon = chosen.is_flat_list and chosen.lead and not options.schema
    if is_list_after_colon and not all(one.is_flat_list for one in counted):
        raise Undecided("list after a colon beside an object")
    is_contested = any(is_rival(one, chosen, options.schema) for one in others)
    is_contested = is_contested or begins_another_answer(sections, chosen, others)
    if (is_contested and chosen.reading.is_whole()) or (others and not chosen.has_shape):
        raise NeedsGuess
    return _in_its_place(text, sections, fixes, chosen)


def every(text, options):
    """The readings of values that have only white space between them."""
    sections, fixes, found, counted = _survey(text, options)
    if len(found) == 1:
        return [_in_its_place(text, sections, fixes, one) for one in counted]
    if fixes or any(section.prose(text).strip() for section in sections):
        raise Undecided("several values amid prose")
    return [one.reading for one in counted]


def _survey(text, options):
    sections, fixes = divide(text, options)
    visible = [section for section in sections if section.opener != "turn_end"]
    if labels.asks_for_scalar(options.schema):
        for section in visible[1:] or visible:
            labels.read(text, section, options.schema)
    found = [Candidate(text, it, one, options.schema) for it in visible for one in it.readings]
    counted = [one for one in found if _counts(one, options.schema)]
    scraps.check(text, visible, found, counted)
    return sections, fixes, found, counted


def _counts(one, schema):
    """Whether it could be the answer if it were alone."""
    if one.is_scalar:
        places = {"start", "reasoning", "token", "fence", "answer"} | ({"box"} if schema else set())
        return one.section.opener in places and labels.is_data(one.section.language)
    if one.stands_out() or not one.reading.is_whole():
        return True
    # In a sentence, `[1, 4]` is a citation, an index or an interval, and `{}` is spoken of.
    if one.is_flat_list and (one.data or not one.trail):
        return bool(schema and fit.wants_scalar_array(schema) and not one.is_index)
    return bool(one.data)


def _in_its_place(text, sections, fixes, chosen):
    reading, index = chosen.reading, sections.index(chosen.section)
    is_whole_text = not text.replace(chosen.source, "", 1).strip("\ufeff \t\r\n")
    is_citation = chosen.is_footnote and (chosen.lead or chosen.trail)
    if chosen.is_piece or is_citation or (chosen.is_template and not is_whole_text):
        raise NeedsGuess
    if chosen.placeholders >= max(chosen.real_scalars, 1) and not is_whole_text:
        reading.warn("elision")
    earlier = "".join(text[one.start : one.end] for one in sections[:index]) + chosen.before
    later = chosen.after + "".join(text[one.start : one.end] for one in sections[index + 1 :])
    reading.fixes |= fixes | ({"prose"} if (earlier + later).strip() else set())
    if (earlier + later).strip(" \t\r\n").isspace():
        reading.fixes.add("whitespace")
    line = chosen.before if chosen.section.opener == "reasoning" else earlier
    if (line.rpartition("\n")[2] + later).strip(DECORATION + ",;\n").strip():
        reading.warn("amid_prose")
    return reading
