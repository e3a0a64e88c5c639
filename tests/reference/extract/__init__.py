"""Finding the JSON in a reply, in one pass over the text.

Each candidate is read whole before the search goes on, so fences and tags inside its strings are
never seen as markup. A *region* is the text, a fence, an answer tag or what follows the reasoning.
"""

from .. import tolerant
from ..fix import GRADE_OF, Fix
from ..schema import fit
from ..source import ANY_SPACE, ASCII_SPACE, JSON_SPACE
from ..tolerant.comments import comment_end
from ..tolerant.lookahead import closers_ahead, member_at, starts_quoted_member, starts_value
from . import context, doubt
from .choice import Candidate, Gap, Remark, StrayCloser, best, every
from .markup import TRIANGLED, fence_at, in_any_case, marker_at

__all__ = ["best", "every", "search"]


def search(source, schema, partial, choose):
    """The readings that `choose` keeps, each with fixes for the text up to its neighbours."""
    found = Search(source, schema, partial)
    readings = choose(source, found.findings)
    for index, reading in enumerate(readings):
        start = readings[index - 1].end if index else 0
        end = readings[index + 1].start if index + 1 < len(readings) else len(source)
        if len(readings) > 1:
            reading.fixes.append(Fix("sibling", reading.start, reading.end))
        reading.fixes += _fixes_for_gap(source, found.markup, start, reading.start)
        reading.fixes += _fixes_for_gap(source, found.markup, reading.end, end)
    return readings


def _fixes_for_gap(source, markup, start, end):
    """The markup in a gap, and the rest of it as prose."""
    for fix in markup:
        if start <= fix.start and fix.end <= end:
            yield from _fix_for_prose(source, start, fix.start)
            yield fix
            start = fix.end
    yield from _fix_for_prose(source, start, end)


def _fix_for_prose(source, start, end):
    start, end = source.skip(f"[{JSON_SPACE}]+", start), source.skip_back(JSON_SPACE, end)
    if start < end:
        yield Fix("prose" if source[start:end].strip(ANY_SPACE) else "whitespace", start, end)


class Search:
    def __init__(self, source, schema, partial):
        self.source, self.schema, self.partial = source, schema, partial
        self.at, self.has_reasoned = 0, False
        self.forget()
        if source[0] == "\ufeff":
            self.markup.append(Fix("bom", 0, 1))
        self.enter_region(0)
        while not source.is_end(sign := source.find("{[}]<`~", self.at)):
            self.visit_sign(sign)
        self.close_fence(len(source))

    def forget(self):
        self.findings = []
        # The fences, tags and reasoning blocks so far.
        self.markup = []
        self.fence, self.fence_has_value = None, False
        # The end of the latest candidate, if it stood out.
        self.row_end = None
        # The same, whether it stood out or not.
        self.previous_end = None
        # Brackets that prose has opened since the latest candidate.
        self.prose_nesting = 0
        # The latest damaged value that was taken for prose and searched inside.
        self.damaged = range(0)

    @property
    def is_in_code(self):
        return self.fence is not None and self.fence.language == "code"

    def enter_region(self, at, is_tag=False):
        """Reads what counts only at a region's start: a scalar, or members without their brace."""
        source = self.source
        self.at = self.region_start = start = _skip_root_comments(source, at)
        if self.is_in_code:
            return
        symbol = source.symbol(start)
        if opener := source.match(in_any_case(TRIANGLED[0]), start):
            self.pass_reasoning(start, opener.end(), TRIANGLED[1])
        elif starts_quoted_member(source, start) and self.is_headless(start):
            self.container(start, is_set_off=True, lost_bracket="{")
        elif source[start] not in "{[`" and (symbol == "(" or starts_value(source, start)):
            self.filler(start, is_wrapped=is_tag or self.fence is not None)

    def is_headless(self, start):
        """Whether the member at `start` belongs to an object that lacks its opening brace."""
        source, ahead = self.source, closers_ahead(self.source, start)
        if ahead.found or ahead.gave_up:
            return ahead.found != "]"
        value = source.skip_whitespace(member_at(source, start).after_colon)
        return source[value] in "{[" or (self.fence and self.fence.language == "json")

    def visit_sign(self, at):
        source, sign = self.source, self.source[at]
        self.at = at + 1
        if sign in "`~":
            self.visit_fence(at)
        elif not self.is_in_code and (marker := marker_at(source, at)):
            self.visit_marker(marker, at)
        elif sign in "{[":
            is_set_off = (
                at == self.region_start or self.is_in_row(at) or context.is_set_off(source, at)
            )
            if context.opens_json(source, at, is_set_off):
                self.container(at, is_set_off)
            else:
                self.prose_nesting += 1
        elif sign in "}]" and self.prose_nesting:
            self.prose_nesting -= 1
        elif sign in "}]" and context.is_stray_closer(source, at):
            # Code has brackets of its own, which say nothing about a value outside its fence.
            is_other_code = self.is_in_code and not self.fence_has_value
            if not is_other_code:
                self.findings.append(StrayCloser((at, at + 1)))

    def is_in_row(self, at):
        """Whether `at` directly follows a candidate that stood out."""
        return self.source.skip_back(" \t,;", at) == self.row_end

    def visit_fence(self, at):
        source, fence = self.source, fence_at(self.source, at)
        if not fence or (self.fence and not self.fence.can_be_closed_by(fence)):
            self.at = fence.end if fence else source.skip("`+|~+", at)
            return
        # A named fence never closes one: the closing fence before it was forgotten.
        opens = not self.fence or (fence.language != "unnamed" and source.starts_line(at))
        self.close_fence(at)
        if opens and fence.language == "reasoning":
            self.pass_reasoning(at, fence.end, "```")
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
        if marker.kind == "reasoning":
            self.pass_reasoning(at, marker.end, marker.closer)
        elif marker.kind == "reasoning_end" and not self.has_reasoned:
            # The chat template opened the block, so all the text so far was reasoning.
            self.forget()
            self.leave_reasoning(0, marker.end)
        else:
            self.markup.append(Fix("tag", at, marker.end))
            self.at = marker.end
            if marker.kind == "answer":
                self.enter_region(marker.end, is_tag=True)

    def pass_reasoning(self, start, content, closer):
        block = self.source.match(f".*?{in_any_case(closer)}", content)
        if not block:
            self.findings.append(Gap((start, len(self.source))))
        self.leave_reasoning(start, block.end() if block else len(self.source))

    def leave_reasoning(self, start, end):
        self.has_reasoned = True
        self.markup.append(Fix("reasoning", start, end))
        self.enter_region(end)

    def container(self, start, is_set_off, lost_bracket=None):
        source = self.source
        reading = tolerant.read(source, start, self.partial, lost_bracket)
        stands_out = self.is_in_row(start) or (is_set_off and context.ends_line(source, reading))
        wants_scalars = self.schema and fit.wants_scalar_array(self.schema)
        if wants_scalars and context.is_citation(reading):
            wants_scalars = doubt.is_presented(source, self.previous_end, start)
        if not context.is_prose(source, reading, stands_out, wants_scalars):
            if start in self.damaged:
                leftover = self.damaged.start, self.damaged.stop
            else:
                leftover = context.leftover_beside(source, reading, self.is_in_code)
            self.offer(reading, stands_out and not self.is_in_code, leftover)
            self.at = _skip_comment(source, source.skip_spaces(reading.end)) or reading.end
            self.row_end, self.previous_end = reading.end if stands_out else None, reading.end
            return
        self.findings.append(Remark(reading))
        if reading.grade in ("guessed", "truncated"):
            # A bracket in a sentence can swallow the real answer, so look inside.
            self.at = start + 1
            self.prose_nesting += 1
            self.damaged = range(start, max(reading.end, self.damaged.stop))
        else:
            self.at = reading.end

    def filler(self, start, is_wrapped):
        """Reads a value that counts only if it fills its region."""
        source, first = self.source, self.source.symbol(start)
        reading = tolerant.read(source, start, self.partial)
        after = _skip_root_comments(source, reading.end)
        fills = (
            source.is_end(after)
            or (self.fence and fence_at(source, after))
            or (
                source[after] in "<]"
                and marker_at(source, after)
                and (is_wrapped or source[after + 1] == "|")
            )
        )
        has_guess = any(GRADE_OF[kind] == "guessed" for kind in reading.kinds - {"invalid_escape"})
        is_sound = first == "{" or (
            not has_guess and (first == '"' or reading.grade != "truncated")
        )
        is_quoted_answer = fills and context.is_quoted_answer(source, reading)
        # In a string literal, each backslash of the JSON may have been doubled.
        has_escapes = "triple_quotes" not in reading.kinds and "\\" in source[start : reading.end]
        if is_quoted_answer and has_escapes:
            self.damaged = range(start, reading.end)
        if not (fills and is_sound) or is_quoted_answer:
            return
        may_go_on = is_wrapped or source[reading.end - 1] == "."
        if reading.is_number and source.is_end(reading.end) and may_go_on:
            reading = tolerant.read_cut_number(source, start, self.partial)
        self.at = after
        # A scalar in a fence with no name is as likely a program's output.
        self.offer(reading, not self.fence or self.fence.language == "json")

    def offer(self, reading, stands_out, leftover=None):
        how = fit.fit(self.schema, reading.data) if self.schema and reading.root else "rival"
        follows_comma = self.source[self.source.skip_back(ASCII_SPACE, reading.start) - 1] == ","
        self.findings.append(Candidate(reading, how, stands_out, follows_comma, leftover))
        self.fence_has_value, self.prose_nesting = True, 0


def _skip_comment(source, at):
    """The end of a `//` or `/*` comment, or None. A `#` outside a value starts a heading."""
    return comment_end(source, at) if source[at] == "/" else None


def _skip_root_comments(source, at):
    while end := _skip_comment(source, at := source.skip_whitespace(at)):
        at = end
    return at
