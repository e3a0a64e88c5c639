"""Reading a value with unbalanced brackets once more.

A lost or surplus bracket often shows only far from where it belongs. The second reading suspects
every token, going by indentation and by the shape of rows, and is kept if it takes no more guesses
than the first.
"""

from ..fix import is_guess
from ..reading import Container
from ..source import ASCII_SPACE, JSON_SPACE
from .layout import indentation
from .lookahead import closers_ahead, skip_blank
from .reader import Expects


def has_doubtful_brackets(source, reading):
    starts_with_bracket = source[reading.start] in "{["
    if "truncated" in reading.kinds:
        # A text that was cut does not end with a bracket right below the first line's start.
        last = source.skip_back(ASCII_SPACE, len(source)) - 1
        is_closed = source[last] in "}]" and source.starts_line(last)
        is_below = source.column(last) == indentation(source, reading.start)
        return starts_with_bracket and is_closed and is_below
    has_mends = reading.kinds & {"missing_bracket", "extra_bracket", "wrong_bracket"}
    return has_mends or (starts_with_bracket and _is_before_closer(source, reading))


def is_better(source, second, first):
    def guesses(reading):
        # What backslashes mean is settled later, and says nothing of brackets.
        kinds = [fix.kind for fix in reading.fixes if fix.kind != "invalid_escape"]
        return sum(map(is_guess, kinds)) + _is_before_closer(source, reading)

    reaches_as_far = source.skip_whitespace(second.end) >= first.end
    return "truncated" not in second.kinds and reaches_as_far and guesses(second) <= guesses(first)


def _is_before_closer(source, reading):
    return source[source.skip_whitespace(reading.end)] in "}]"


def read_warily(reader, step):
    """Suspects each token before taking a `step` over it. Says whether it acted on a suspicion."""
    mended, unsettled = None, 0
    while reader.expects != Expects.NOTHING:
        at = reader.source.skip(f"[{JSON_SPACE}]+", reader.at)
        if at >= unsettled and _suspect_token(reader, at):
            mended = at
            continue
        step(reader)
        # A later rule may go back and undo a mend. Making that mend again would loop forever.
        if mended is not None and reader.at > mended:
            unsettled = mended + 1
    return mended is not None


def _suspect_token(reader, at):
    """Puts a bracket before the token at `at`, or passes over it. Says whether it did."""
    source = reader.source
    if not reader.frames or source.is_end(at) or reader.expects == Expects.COLON:
        return False
    if reader.expects == Expects.VALUE:
        if not _lacks_array(reader, at):
            return False
        reader.open("[", at)
        reader.note_in_container("missing_bracket", at, at)
    elif reader.parent and (_is_dedented(reader, at) or _starts_next_row(reader, at)):
        reader.close_without_bracket(reader.comma or reader.at)
    elif source[at] == reader.top.closer and _closes_too_early(reader, at):
        reader.note_in_container("extra_bracket", at, at + 1)
        reader.at, reader.expects, reader.last = at + 1, Expects.SEPARATOR, None
    else:
        return False
    return True


def _lacks_array(reader, at):
    """Whether a `]` that nothing opens comes after the value at `at`, before the next key."""
    source = reader.source
    ahead = closers_ahead(source, at, stops_at_key=True)
    # After one value on its key's line, the bracket is as likely surplus.
    is_table = source[at] == "[" and source[skip_blank(source, at + 1)] in "[{"
    is_list = (ahead.passed_comma and not is_table) or source.has_line_break(reader.at, at)
    return ahead.found == "]" and is_list


def _is_dedented(reader, at):
    """Whether the token at `at` starts a line that is indented as if the container had ended."""
    source, top = reader.source, reader.top
    indent, own = source.column(at), indentation(source, top.start)
    if indent is None or own is None:
        return False
    previous = indentation(source, source.skip_back(ASCII_SPACE, at))
    outer = indentation(source, reader.parent.start)
    shows_nesting = (previous is not None and previous > indent) or (
        top.count > 0 and outer is not None and outer < own
    )
    return shows_nesting and (indent < own or (indent == own and source[at] not in "]})"))


def _starts_next_row(reader, at):
    """Whether an array opens at `at` inside a row of scalars, as in `[[1, 2, [3, 4]]`."""
    top = reader.top
    is_row = not reader.parent.is_object and not top.is_object and top.items
    return is_row and not isinstance(top.items[0], Container) and reader.source[at] == "["


def _closes_too_early(reader, at):
    """Whether what follows the closing bracket at `at` still belongs inside the container."""
    source, top = reader.source, reader.top
    token = skip_blank(source, at + 1)
    if source[token] == ",":
        token = skip_blank(source, token + 1)
        is_member = reader.parent and reader.parent.is_object
        if is_member and not top.is_object and top.items and source[token] in "[{":
            return isinstance(top.items[0], Container)
    own = indentation(source, top.start)
    members = source.column(source.skip_whitespace(top.start + 1))
    is_indented = members is not None and (own is None or own < members)
    if not is_indented or source.column(at) == own or not source.starts_line(token):
        return False
    return source.column(token) == (own if source[token] == top.closer else members)
