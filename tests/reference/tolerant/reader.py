"""What the reader knows, and the moves that every rule is made of."""

from dataclasses import dataclass
from enum import Enum, auto

from ..fix import Fix
from ..reading import Container, Node, Reading, path_of

CLOSERS = {"{": "}", "[": "]", "(": ")"}


class Expects(Enum):
    VALUE = auto()  # The root, or the value after a colon.
    ELEMENT = auto()  # An element, or the end of the array.
    KEY = auto()  # A key, or the end of the object.
    COLON = auto()
    SEPARATOR = auto()  # A comma, or the end of the container.
    END = auto()  # The root has ended, unless what follows shows otherwise.
    NOTHING = auto()


@dataclass
class Checkpoint:
    """A moment that the reader can go back to."""

    at: int
    expects: Expects
    frames: list
    child_counts: list
    note_count: int


@dataclass(eq=False)
class Frame(Container):
    """A container, with what the reader knows about it."""

    before: Checkpoint = None
    closer: str = ""
    # Opening braces inside it that opened nothing, whose closers are still to come.
    surplus: int = 0

    @property
    def count(self):
        return len(self.items)


@dataclass(eq=False)
class Scalar(Node):
    """A key, a string, a number or a literal, with what the reader knows about it."""

    before: Checkpoint = None
    # How it was read, if it is a key or ends in a quote.
    string: object = None
    # Whether its end was chosen with care already.
    is_settled: bool = True


class Reader:
    def __init__(self, source, start, partial, lost_bracket=None):
        self.source, self.start, self.partial = source, start, partial
        self.begin(lost_bracket)

    def begin(self, lost_bracket):
        self.at, self.expects, self.lost_bracket = self.start, Expects.VALUE, lost_bracket
        self.root = None
        # The open containers, outermost first.
        self.frames = []
        # The fixes so far, each with the place that it concerns.
        self.notes = []
        # Where the last token is, if it was a comma.
        self.comma = None
        # The last scalar value, which may be read again until a value or a colon follows it.
        self.last = None
        # Whether an array has shown that this text writes `1,000` for a thousand.
        self.groups_digits = False
        if lost_bracket:
            self.note("missing_bracket", self.at, self.at)
            self.open(lost_bracket, self.at)

    def reading(self):
        fixes = [Fix(kind, start, end, path_of(place)) for kind, start, end, place in self.notes]
        return Reading(self.root, fixes, self.start, self.at)

    @property
    def top(self):
        return self.frames[-1]

    @property
    def parent(self):
        """The container around the innermost one, if there is one."""
        return self.frames[-2] if len(self.frames) > 1 else None

    @property
    def expects_value(self):
        return self.expects in (Expects.VALUE, Expects.ELEMENT)

    @property
    def pending_key(self):
        """The key that waits for its value, if there is one."""
        is_waiting = self.frames and self.expects in (Expects.COLON, Expects.VALUE)
        return self.top.keys[-1] if is_waiting else None

    @property
    def next_place(self):
        return (self.top, len(self.top.children)) if self.frames else None

    @property
    def container_place(self):
        return self.top.place if self.frames else None

    def note(self, kind, start, end):
        """Records a fix to the value or key that comes next."""
        self.notes.append((kind, start, end, self.next_place))

    def note_in_container(self, kind, start, end):
        self.notes.append((kind, start, end, self.container_place))

    def pass_over(self, kind, end):
        """Passes the text up to `end`, with a fix that says so."""
        self.note_in_container(kind, self.at, end)
        self.at = end

    def punctuation(self, symbol):
        """Takes the next character as a bracket, comma or colon, if that fits here."""
        may_close = self.expects in (Expects.SEPARATOR, Expects.ELEMENT, Expects.KEY)
        if symbol == ":" and self.expects == Expects.COLON:
            self.expect_value(self.at + 1)
        elif symbol == "," and self.expects == Expects.SEPARATOR:
            self.comma = self.at
            self.expect_member(self.at + 1)
        elif symbol in "{[" and self.expects_value:
            self.open(symbol, self.at + 1)
        elif may_close and symbol == self.top.closer:
            self._close_at_bracket()
        else:
            return False
        return True

    def _close_at_bracket(self):
        top, end = self.top, self.at + 1
        # The comma in `(5,)` is what makes it a tuple.
        is_single = top.closer == ")" and top.count <= 1
        if self.comma is not None and not is_single:
            self.note_in_container("trailing_comma", self.comma, self.comma + 1)
        elif self.comma is None and is_single and top.count == 1:
            self.note_in_container("parentheses", top.start, end)
        if top.surplus:
            top.surplus -= 1
            self.expect_separator(end)
        else:
            self.close(end)

    def expect_value(self, at):
        self.at, self.expects, self.last = at, Expects.VALUE, None

    def expect_member(self, at):
        self.at, self.expects = at, Expects.KEY if self.top.is_object else Expects.ELEMENT

    def expect_separator(self, at):
        self.at, self.expects, self.comma, self.last = at, Expects.SEPARATOR, None, None

    def _add(self, node):
        node.place, self.comma = self.next_place, None
        if self.frames:
            self.top.children.append(node)
        else:
            self.root = node

    def _end_value(self, end):
        self.at, self.expects = end, Expects.SEPARATOR if self.frames else Expects.END

    def add_key(self, key):
        self._add(key)
        self.at, self.expects = key.end, Expects.COLON

    def add_scalar(self, scalar):
        self._add(scalar)
        self._end_value(scalar.end)
        self.last = scalar

    def add_word(self, value, end, kinds=(), is_settled=True):
        """Adds the value without quotes that reaches from here to `end`."""
        word = Scalar(self.at, end, value, before=self.checkpoint(), is_settled=is_settled)
        for kind in kinds:
            self.note(kind, self.at, end)
        self.add_scalar(word)

    def open(self, bracket, content, closer=None):
        """Opens here the kind of container that `bracket` stands for, and goes on at `content`."""
        frame = Frame(self.at, content, is_object=bracket == "{", before=self.checkpoint())
        frame.closer = closer or CLOSERS[bracket]
        self._add(frame)
        self.frames.append(frame)
        self.last = None
        self.expect_member(content)

    def close(self, end):
        self.frames.pop().end = end
        self.comma = None
        self._end_value(end)

    def close_without_bracket(self, at):
        self.note_in_container("missing_bracket", at, at)
        self.close(at)
        self.last = None

    def drop_key(self, kind, end):
        """Drops the key that has no value, with one fix that reaches to `end`."""
        self.rewind(self.pending_key.before)
        self.pass_over(kind, end)
        self.expects = Expects.SEPARATOR

    def finish(self):
        self.expects = Expects.NOTHING

    def checkpoint(self):
        counts = [len(frame.children) for frame in self.frames]
        return Checkpoint(self.at, self.expects, list(self.frames), counts, len(self.notes))

    def rewind(self, checkpoint):
        """Forgets all that was read since, and opens again what was closed since."""
        self.at, self.expects = checkpoint.at, checkpoint.expects
        self.frames = list(checkpoint.frames)
        for frame, count in zip(self.frames, checkpoint.child_counts, strict=True):
            del frame.children[count:]
        del self.notes[checkpoint.note_count :]
        self.comma = self.last = None
        if not self.frames:
            self.root = None
