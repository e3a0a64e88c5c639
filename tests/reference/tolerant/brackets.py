"""Wrong, missing and surplus brackets.

Where several mends are possible, the one wins that agrees best with the next token and with the
closing brackets that are still to come.
"""

from ..reading import Container
from .lookahead import (
    Continuity,
    closers_ahead,
    continuity,
    goes_on,
    member_at,
    skip_blank,
    starts_quoted_member,
)
from .reader import Expects

NO_AGREEMENT = (0, False)


def _closers_of(frames):
    return "".join(frame.closer * (1 + frame.surplus) for frame in reversed(frames))


def mend_closer(reader, closer):
    """Goes on from a closing bracket that is not the one waited for."""
    source, frames, at = reader.source, reader.frames, reader.at
    ahead = closers_ahead(source, at + 1, len(frames) + 1)

    # What the bracket can be, likeliest first, and the containers that it then leaves open: a slip
    # for the right one, the right one for a container further out, or one too many.
    left_open = {"wrong": frames[:-1]}
    if depths := [depth for depth, frame in enumerate(frames) if frame.closer == closer]:
        left_open["early"] = frames[: depths[-1]]
    left_open["surplus"] = frames

    def score(mend):
        suits = _suits_next_token(source, left_open[mend], at + 1)
        return suits, ahead.agreement(_closers_of(left_open[mend]))

    # Two brackets in the wrong order are two slips.
    is_swapped = (
        reader.parent
        and reader.parent.closer == closer
        and source[source.skip_whitespace(at + 1)] == reader.top.closer
        and ahead.found[1:] == _closers_of(frames[:-2])
    )
    match "wrong" if is_swapped else max(left_open, key=score):
        case "wrong":
            reader.note_in_container("wrong_bracket", at, at + 1)
            reader.close(at + 1)
        case "early":
            while reader.top.closer != closer:
                reader.close_without_bracket(at)
        case "surplus":
            reader.pass_over("extra_bracket", at + 1)
    reader.last = None


def _suits_next_token(source, frames, at):
    """Whether the text at `at` can follow a value inside `frames`."""
    token = skip_blank(source, at)
    if not frames:
        return source[token] not in ",]}"
    if source[token] == "," and member_at(source, key := skip_blank(source, token + 1)):
        return frames[-1].is_object or not starts_quoted_member(source, key)
    return continuity(source, frames, at) >= Continuity.CUT


def mend_opener(reader, opener):
    """Goes on from an opening bracket that stands where a key should. Says whether it could."""
    source, top, at = reader.source, reader.top, reader.at
    is_first = top.count == 0 and top.surplus == 0
    is_doubled = source[source.skip_whitespace(top.start + 1)] == "{"
    if opener == "{" and is_first and is_doubled:
        reader.note_in_container("double_braces", top.start, at + 1)
    elif reader.parent and not reader.parent.is_object and top.count > 0:
        reader.close_without_bracket(reader.comma or at)
        return True
    elif (is_first or is_doubled) and reread_as_other_container(reader):
        # `{{...}, {...}}` is a list in braces.
        return True
    elif opener == "{" and goes_on(source, at):
        reader.note_in_container("extra_bracket", at, at + 1)
    else:
        return False
    top.surplus += 1
    reader.at, reader.comma, reader.last = at + 1, None, None
    return True


def reread_as_other_container(reader):
    """Reads the innermost container again, once: an object as an array, or the other way."""
    top = reader.top
    own, other = "{[" if top.is_object else "[{"
    if reader.source.symbol(top.start) != own:
        return False
    reader.rewind(top.before)
    reader.open(other, top.start + 1, top.closer)
    reader.note_in_container("wrong_bracket", top.start, top.start + 1)
    return True


def mend_misplaced_key(reader, key):
    """Goes on from a colon after the string `key`, which was taken for a value."""
    frames, top, parent = reader.frames, reader.top, reader.parent
    ahead = closers_ahead(reader.source, reader.at, len(frames) + 2)
    as_it_is = ahead.agreement(_closers_of(frames))
    # An object's brace is missing before the key.
    unopened = ahead.agreement("}" + _closers_of(frames))
    if top.is_object and unopened <= as_it_is:
        reader.rewind(key.before)
        reader.drop_key("missing_value", key.start)
        reader.expects = Expects.KEY
        return
    if not top.is_object:
        # The array's bracket is missing before the key.
        unclosed = ahead.agreement(_closers_of(frames[:-1]))
        # The array is an object with the wrong bracket.
        misopened = max(ahead.agreement("}" + _closers_of(frames[:-1])), as_it_is)
        if top.count > 1:
            misopened = NO_AGREEMENT
        if parent and parent.is_object and unclosed >= max(unopened, misopened):
            reader.rewind(key.before)
            reader.close_without_bracket(key.start)
            reader.expects = Expects.KEY
            return
        if misopened > unopened and reread_as_other_container(reader):
            return
    reader.rewind(key.before)
    previous = top.items[-1] if top.items and not top.is_object else None
    is_object = isinstance(previous, Container) and previous.is_object
    if is_object and all(other.value != key.value for other in previous.keys):
        # The object before it lacks this key, and so was closed too early.
        reader.frames.append(previous)
        reader.note_in_container("extra_bracket", key.start, key.start)
        reader.expects = Expects.KEY
    else:
        reader.open("{", key.start)
        reader.note_in_container("missing_bracket", key.start, key.start)


def continue_root(reader):
    """Reads on if what follows the root shows that it closed too early, or is an element."""
    source, root, end = reader.source, reader.root, reader.at
    token = source.skip_whitespace(end)
    if not isinstance(root, Container) or source[token] not in ',"':
        return False
    after = skip_blank(source, source.skip(",", token))
    if root.is_object:
        is_member = starts_quoted_member(source, after)
    else:
        first = root.items[0] if root.items else None
        is_member = isinstance(first, Container) and source[after] == "[{"[first.is_object]
    ahead = closers_ahead(source, after)
    if is_member and (ahead.gave_up or ahead.found == root.closer):
        reader.frames.append(root)
        reader.note_in_container("extra_bracket", end - 1, end)
        reader.expect_separator(end)
        return True
    is_element = not is_member and source[after] == source[reader.start] and ahead.found == "]"
    if is_element and not reader.lost_bracket:
        reader.begin(lost_bracket="[")
        return True
    return False
