"""One pass over a reply, which lists its values and what casts doubt on them.

Each value is read whole before the search goes on, so fences and tags inside its strings are never
seen as markup. A *region* is the text, a fence, a tag, a box or what follows the reasoning.
"""

from .. import reply, tolerant
from ..fix import GRADE_OF, Fix
from ..reply import fence_at, marker_at
from ..schema import fit
from ..source import ASCII_SPACE
from ..tolerant.comments import comment_end
from ..tolerant.lookahead import closers_ahead, member_at, starts_quoted_member, starts_value
from . import layout, pieces, syntaxes
from .choice import Candidate, Gap, StrayCloser, leading

BOX_COMMANDS = r"\\(?:boxed|text|texttt|mathtt|mathrm)"
BOXES = ("box", "text in box")


class Search:
    def __init__(self, source, task):
        self.source, self.schema, self.task = source, task.schema, task
        self.at = self.region_start = 0
        # What opened the region, other than a fence: "answer", "box", "text in box", another role,
        # or None.
        self.wrapper = self.latest_tag = None
        self.has_reasoned = self.is_struck = False
        self.forget()
        self.enter_text()
        while not source.is_end(sign := source.find("{[}]<`~", self.at)):
            self.visit_sign(sign)
        # A fence right after a value merely closes it.
        gap_end = source.skip(f"[{ASCII_SPACE}`]+", self.previous_end)
        is_new_fence = self.fence and gap_end < self.fence.start
        is_new_fence = (
            is_new_fence and self.fence.language == "unnamed" and not self.fence_has_value
        )
        if (self.wrapper == "answer" or is_new_fence) and source.is_end(self.region_start):
            self.findings.append(Gap(self.markup[-1][1:3]))
        self.close_fence(len(source))

    def forget(self):
        self.findings = []
        # The fences, tags and reasoning blocks so far.
        self.markup = []
        self.fence, self.fence_has_value = None, False
        # Of the latest value that was meant as data.
        self.previous_end, self.previous_stood_out, self.was_argument = 0, False, False
        self.is_in_call, self.calls, self.fields = False, [], 0
        self.raw_call = None
        # The answer tag that the latest value was found in.
        self.answer_tag = None
        # Brackets that prose has opened since the latest value.
        self.prose_nesting = 0
        # What was searched inside: damaged prose, and a string with escapes.
        self.damaged = self.escaped = range(0)

    @property
    def is_in_code(self):
        return self.fence is not None and self.fence.language == "code"

    @property
    def second_call(self):
        return self.calls[1] if len(self.calls) > 1 else None

    def read(self, start, lost_bracket=None):
        return tolerant.read(self.source, start, self.task.partial, lost_bracket)

    def enter_text(self):
        source, start = self.source, self.source.skip_whitespace(0)
        if self.task.thinking:
            self.pass_reasoning(0, 0, "")
            return
        if source[0] == "\ufeff":
            self.markup.append(Fix("bom", 0, 1))
        if marker := reply.leading_marker(source, start):
            self.visit_marker(marker, start)
        else:
            self.enter_region(0)

    def enter_region(self, at, wrapper=None):
        """Reads what counts only at a region's start: a scalar, or members without their brace."""
        source = self.source
        self.at = self.region_start = start = self.skip_margins(at)
        self.wrapper = wrapper
        if self.is_in_code:
            return
        if starts_quoted_member(source, start) and self.lacks_head(start):
            self.container(start, "apart", lost_bracket="{")
        elif source[start] not in "{[`" and (
            source.symbol(start) == "(" or starts_value(source, start)
        ):
            self.lone_value(start)

    def skip_margins(self, at):
        """Passes white space, comments and, in a fence, the marks of a block quote."""
        source = self.source
        while True:
            at = source.skip_whitespace(at)
            if end := _comment_end(source, at):
                at = end
            elif source[at] == "#" and self.is_in_code:
                at = source.find("\n", at)
            elif source[at] == ">" and self.fence and reply.starts_line(source, at):
                at += 1
            else:
                return at

    def ends_region(self, at):
        source, marker = self.source, marker_at(self.source, at)
        if self.wrapper == "box":
            return source[at] == "}"
        if self.wrapper == "text in box":
            return source[at] == source[source.skip_whitespace(at + 1)] == "}"
        if marker:
            return self.fence or self.wrapper or marker.role in ("token", "turn_end", "other_turn")
        return source.is_end(at) or (self.fence and fence_at(source, at))

    def lacks_head(self, start):
        """Whether the member at `start` belongs to an object that lacks its opening brace."""
        source, ahead = self.source, closers_ahead(self.source, start)
        if ahead.found or ahead.gave_up:
            return ahead.found != "]"
        value = source.skip_whitespace(member_at(source, start).after_colon)
        return source[value] in "{[" or (self.fence and self.fence.language == "json")

    def visit_sign(self, at):
        source, sign = self.source, self.source[at]
        self.at = at + 1
        lead = source[:at].rstrip(ASCII_SPACE)
        may_end_reasoning = sign in "{[`" and not (self.has_reasoned or self.is_in_code)
        marker = marker_at(source, at)
        if may_end_reasoning and lead.endswith(reply.TRAILING):
            self.visit_marker(reply.Marker("reasoning_end", len(lead)), None)
        elif sign in "`~":
            self.visit_fence(at)
        elif source.match("</s>" if self.is_struck else "<s>", at):
            self.is_struck = not self.is_struck
        elif marker and not self.is_in_code:
            self.visit_marker(marker, at)
        elif marker and marker.role in ("call", "raw_call", "call_end"):
            self.at = marker.end
        elif sign in "{[":
            self.visit_opener(at)
        elif sign in "}]":
            self.visit_closer(at)

    def visit_opener(self, at):
        source = self.source
        command = source[at] == "{" and pieces.ends_with(BOX_COMMANDS, source[:at])
        is_text = command and command[0] != r"\boxed"
        is_boxed = command and not self.is_in_code
        if is_text and (self.wrapper, self.region_start) != ("box", command.start()):
            is_boxed = False
        # The box's own braces may serve the object.
        opens_box = is_boxed and not starts_quoted_member(source, source.skip_whitespace(at + 1))
        if is_boxed:
            self.markup.append(Fix("tag", command.start(), at + bool(opens_box)))
        is_apart = is_boxed or at == self.region_start or self.is_in_row(at)
        standing = "apart" if is_apart else layout.standing_after_lead(source, at)
        if opens_box:
            held, *_ = leading(self.findings)
            if held and held.shape == "scalar":
                # The box holds a second answer, even if that is no JSON.
                self.findings.append(Gap((command.start(), at + 1)))
            self.prose_nesting = 0
            self.enter_region(at + 1, "text in box" if is_text else "box")
        elif layout.opens_json(source, at, standing != "in sentence"):
            self.container(at, standing)
        else:
            self.prose_nesting += 1

    def visit_closer(self, at):
        # Code has brackets of its own, which say nothing about a value outside its fence.
        is_other_code = self.is_in_code and not self.fence_has_value
        if self.prose_nesting:
            self.prose_nesting -= 1
        elif self.wrapper in BOXES and self.source[at] == "}":
            self.wrapper = "box" if self.wrapper == "text in box" else None
            self.markup.append(Fix("tag", at, at + 1))
        elif layout.is_stray_closer(self.source, at) and not is_other_code:
            self.findings.append(StrayCloser((at, at + 1)))

    def is_in_row(self, at):
        """Whether `at` directly follows a value that stood out."""
        return self.previous_stood_out and self.source.skip_back(" \t,;", at) == self.previous_end

    def visit_fence(self, at):
        source, fence = self.source, fence_at(self.source, at)
        if not fence or (self.fence and not self.fence.can_be_closed_by(fence)):
            self.at = fence.end if fence else source.skip("`+|~+", at)
            return
        # A named fence never closes one: the closing fence before it was forgotten.
        opens = not self.fence or (fence.language != "unnamed" and reply.starts_line(source, at))
        self.close_fence(at)
        if opens and fence.language == "reasoning":
            self.pass_reasoning(at, fence.end, "```")
            return
        if opens and fence.language == "tool_output":
            self.visit_marker(reply.Marker("other_turn", fence.end), at)
            return
        self.at = fence.end if opens else at + len(fence.run)
        self.markup.append(Fix("fence", at, self.at))
        if opens:
            self.fence, self.fence_has_value = fence, False
            self.enter_region(self.at)

    def close_fence(self, end):
        if self.fence and self.fence.language == "json" and not self.fence_has_value:
            self.findings.append(Gap((self.fence.start, end)))
        self.fence = None

    def visit_marker(self, marker, at):
        role, span = marker.role, (at, marker.end)
        if role == "reasoning":
            self.pass_reasoning(at, marker.end, marker.closer)
            return
        if role == "reasoning_end" and not self.has_reasoned:
            # The prompt opened the block, so all the text so far was reasoning.
            self.forget()
            self.leave_reasoning(0, marker.end)
            return
        self.markup.append(Fix("tag", *span))
        self.at = len(self.source) if role in ("turn_end", "other_turn") else marker.end
        if role == "reasoning_end":
            # The value may be a draft, unless it is all that stands between the two ends.
            between = self.region_start, self.source.skip_back(ASCII_SPACE, at)
            if self.held_span() != between:
                self.findings.append(Gap(span))
        elif role == "call" and not self.is_in_call:
            self.calls.append(span)
            self.findings.append(Gap(span))
        elif role == "raw_call":
            self.raw_call = self.raw_call or span
        elif role == "answer":
            self.latest_tag = self.source[at : marker.end]
            if self.latest_tag == self.answer_tag:
                # It holds a second answer, even if that is no JSON.
                self.findings.append(Gap(span))
        self.fields += role == "field"
        self.is_in_call = role == "call" or (self.is_in_call and role != "call_end")
        if role not in ("answer_end", "call_end", "turn_end", "other_turn"):
            self.enter_region(marker.end, None if role == "reasoning_end" else role)

    def held_span(self):
        held, *_ = leading(self.findings)
        return held and held.reading.span

    def pass_reasoning(self, start, content, closer):
        end = reply.reasoning_end(self.source, content, closer)
        if end is None:
            self.findings.append(Gap((start, len(self.source))))
        self.leave_reasoning(start, len(self.source) if end is None else end)

    def leave_reasoning(self, start, end):
        self.has_reasoned = True
        self.markup.append(Fix("reasoning", start, end))
        self.enter_region(end)

    def container(self, start, standing, lost_bracket=None):
        """`standing` is what the text before the container allows."""
        source, reading = self.source, self.read(start, lost_bracket)
        wants_scalars = self.schema and fit.wants_scalar_array(self.schema)
        if self.is_in_row(start):
            stands_so = not layout.is_citation(reading) or source[self.previous_end - 1] == "]"
        elif self.wrapper in BOXES and start == self.region_start:
            # Numbers in a box are mostly an interval.
            is_data = wants_scalars or layout.shape_of(reading) not in ("citations", "numbers")
            stands_so = is_data and self.ends_region(source.skip_whitespace(reading.end))
        else:
            stands_so = layout.ends_line(source, reading)
        standing = standing if stands_so else "in sentence"
        if standing == "apart" and not self.fence and layout.is_remark(source, reading):
            standing = "labelled"
        in_sentence = standing == "in sentence"
        writing = layout.writing(source, reading, in_sentence, wants_scalars)
        if in_sentence and source.is_end(source.skip_whitespace(start + 1)) and self.held_span():
            writing = "noise"
        if writing == "data":
            self.offer_container(reading, standing)
            self.at = _comment_end(source, source.skip_spaces(reading.end)) or reading.end
            return
        # A program's `[]` and `{}` are where it starts, not what it finds.
        is_code = self.is_in_code or pieces.ends_with(r"(?:=|\w\()[ \t]*", source[:start])
        if writing == "aside" and (reading.root.items or not is_code):
            self.offer(reading, "aside", Fix("embedded", *reading.span) if is_code else None)
        if reading.grade in ("guessed", "truncated"):
            # A bracket in a sentence can swallow the real answer, so look inside.
            self.at = start + 1
            self.prose_nesting += 1
            self.damaged = range(start, max(reading.end, self.damaged.stop))
        else:
            self.at = reading.end

    def offer_container(self, reading, standing):
        is_argument = syntaxes.is_argument(
            self.source, reading, self.previous_end, self.was_argument
        )
        if is_argument or self.is_embedded(reading):
            standing, doubt = "piece", Fix("embedded", *reading.span)
        else:
            doubt = self.doubt_about(reading, standing)
        layout.name_quote_marks(self.source, reading)
        self.offer(reading, standing, doubt)
        self.was_argument = is_argument

    def is_embedded(self, reading):
        source, is_first = self.source, reading.start == self.region_start
        fills = is_first and self.ends_region(self.skip_margins(source.skip(";", reading.end)))
        is_in_unnamed_fence = self.fence and self.fence.language == "unnamed"
        return (
            self.raw_call
            or (self.is_in_call and not is_first and source[reading.start - 1] == ">")
            or (self.is_in_code and not fills)
            or ("control_character" in reading.kinds and layout.is_quoted(source, reading))
            or (is_in_unnamed_fence and syntaxes.follows_code(source, reading.start))
            or syntaxes.is_in_other_syntax(source, reading, self.fence)
        )

    def doubt_about(self, reading, standing):
        source, beside = self.source, pieces.json_beside(self.source, reading)
        lead = source.skip_back(ASCII_SPACE, reading.start)
        starts_afresh = (
            standing == "apart"
            and source.has_line_break(lead, reading.start)
            and source[lead - 1] not in ",[{"
            and not beside
        )
        if reading.start in self.escaped:
            return Fix("leftover", self.escaped.start, self.escaped.stop)
        if reading.start in self.damaged and not starts_afresh:
            return Fix("leftover", self.damaged.start, self.damaged.stop)
        if standing == "in sentence" and layout.is_citation(reading):
            return Fix("citation", *reading.span)
        return beside and Fix("leftover", *beside)

    def lone_value(self, start):
        """Reads a value that counts only if it is all that its region holds."""
        source, first, reading = self.source, self.source.symbol(start), self.read(start)
        after = self.skip_margins(reading.end)
        if not self.ends_region(after):
            return
        if layout.is_quoted_answer(source, reading):
            # In a string literal, each backslash of the JSON may have been doubled.
            if "triple_quotes" not in reading.kinds and "\\" in source[start : reading.end]:
                self.escaped = range(start, reading.end)
            return
        kinds = reading.kinds - {"invalid_escape", "ambiguous_escape"}
        has_guess = any(GRADE_OF[kind] == "guessed" for kind in kinds)
        is_sound = first == "{" or (
            not has_guess and (first == '"' or reading.grade != "truncated")
        )
        # A box holds mathematics, unless the schema asks for just such a value.
        is_wanted = self.schema and reading.root and fit.fit(self.schema, reading.data) == "rival"
        if not is_sound or (self.wrapper in BOXES and not is_wanted):
            return
        may_go_on = self.fence or self.wrapper or source[reading.end - 1] == "."
        if reading.is_number and source.is_end(reading.end) and may_go_on:
            reading = tolerant.read_cut_number(source, start, self.task.partial)
        self.at = after
        if self.raw_call or (self.is_in_call and first != "{"):
            self.offer(reading, "piece", Fix("embedded", start, reading.end))
        elif self.fence and self.fence.language == "unnamed":
            # There it is as likely a program's output.
            self.offer(reading, "in sentence", None)
        else:
            self.offer(reading, "apart", None)

    def offer(self, reading, standing, doubt):
        how = fit.fit(self.schema, reading.data) if self.schema and reading.root else "rival"
        follows_comma = self.source[self.source.skip_back(ASCII_SPACE, reading.start) - 1] == ","
        in_backticks = "code" if self.source[reading.start - 1] == "`" else None
        language = self.fence.language if self.fence else in_backticks
        is_last = self.source.is_end(reading.end)
        self.findings.append(
            Candidate(reading, how, standing, follows_comma, is_last, language, doubt)
        )
        if standing != "aside":
            self.previous_end, self.was_argument = reading.end, False
            if self.wrapper == "answer":
                self.answer_tag = self.latest_tag
            self.previous_stood_out = standing in ("apart", "labelled")
            self.fence_has_value, self.prose_nesting, self.is_in_call = True, 0, False


def _comment_end(source, at):
    """The end of a `//` or `/*` comment, or None. A `#` outside a value starts a heading."""
    return comment_end(source, at) if source[at] == "/" else None
