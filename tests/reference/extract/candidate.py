"""A value in a reply, with what its place and the schema say about it."""

import re

from ..reading import NOTHING, scalars_in
from ..schema import fit
from ..warnings import count_placeholders
from .pieces import is_piece

# What may stand around a value on its lines: emphasis, quotes and a block quote's marks.
DECORATION = " \t\r*_`>\"'"


class Candidate:
    def __init__(self, text, section, reading, schema):
        self.section, self.reading, self.data = section, reading, reading.data
        self.source = text[reading.start : reading.end]
        self.before = text[section.start : reading.start]
        self.after = section.without_box_end(text[reading.end : section.end])
        # The prose on its first line and on its last. Other values are none.
        prose = section.prose(text)
        lead, trail = prose[: len(self.before)], prose[len(self.before) :]
        separators = "," if reading is not section.readings[0] else ""
        self.lead = lead.rpartition("\n")[2].strip(DECORATION + separators)
        self.trail = re.split(r"\n|#|//|/\*", trail)[0].strip(DECORATION + ",;")
        self.is_set_off = (
            self.lead[-1:] in ":：" and self.trail in ".。" and section.opener != "box"
        )

        self.is_scalar = self.source[0] not in "[{("
        self.is_flat_list = isinstance(self.data, list) and scalars_in(self.data) == self.data
        # One number in brackets, in a sentence or under a fence.
        self.is_footnote = re.fullmatch(r"\[\s*\d+\s*\]", self.source) and (
            not self.is_set_off
            or (section.opener == "fence_end" and not schema and "*" not in lead)
        )
        self.is_index = re.search(r"[\w\])]\Z", self.before)
        self.is_piece = is_piece(self)
        shape = fit.fit(schema, self.data) if schema and self.data is not NOTHING else "rival"
        self.is_echo, self.has_shape = shape == "echo", shape == "rival"
        self.placeholders, self.real_scalars = count_placeholders(self.data)
        self.is_template = self.placeholders > 0 and not self.real_scalars

    def stands_out(self):
        """It has lines of its own, as all that fills a fence or a tag has, or follows a colon."""
        return self.is_set_off and not self.is_footnote

    def rank(self):
        is_cut = not self.reading.is_whole()
        tests = not self.is_echo, is_cut, not self.is_template, self.has_shape, self.stands_out()
        return *tests, not self.is_piece
