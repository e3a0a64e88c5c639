"""What a consumer of a stream does: cut a text into chunks, and rebuild a value from events."""

import itertools

from hypothesis import strategies as st


@st.composite
def chunkings(draw, text):
    """`text`, or its UTF-8, cut anywhere."""
    whole = draw(st.sampled_from([text, text.encode()]))
    sizes = itertools.cycle(draw(st.lists(st.integers(1, 12), min_size=1, max_size=5)))
    cuts = [0, *itertools.takewhile(lambda at: at < len(whole), itertools.accumulate(sizes))]
    return [whole[start:end] for start, end in itertools.pairwise([*cuts, None])]


class Replay:
    """Follows events, and checks that each makes sense after those before it."""

    def __init__(self):
        self.texts, self.done, self.resets = {}, {}, 0

    def take(self, events):
        for event in events:
            getattr(self, "_" + event.kind)(event.path, event.value)
        return self

    def _delta(self, path, text):
        assert text
        self._check_is_open(path)
        self.texts[path] = self.texts.get(path, "") + text

    def _done(self, path, value):
        self._check_is_open(path)
        parts = {p[-1]: part for p, part in self.done.items() if p and p[:-1] == path}
        if isinstance(value, str):
            assert value == self.texts.get(path, "")
        elif isinstance(value, list | dict):
            assert (dict(enumerate(value)) if isinstance(value, list) else value) == parts
        else:
            assert path not in self.texts
        self.done[path] = value

    def _reset(self, path, _):
        self.resets += 1
        self._check_is_open(path[:-1]) if path else None
        for known in (self.texts, self.done):
            for inside in [p for p in known if p[: len(path)] == path]:
                del known[inside]

    def _check_is_open(self, path):
        assert not any(path[:length] in self.done for length in range(len(path) + 1))

    def check_against(self, data):
        """`data` holds all that the events told, and no scalar besides but an unfinished one."""
        told = self.texts | self.done
        for path, value in told.items():
            assert repr(at(data, path)) == repr(value), path
        untold = [leaf for path, leaf in leaves(data) if path not in told]
        assert len(untold) <= 1
        assert all(leaf in ("", None) or type(leaf) in (int, float) for leaf in untold)


def at(data, path):
    for step in path:
        data = data[step]
    return data


def leaves(data, path=()):
    if not isinstance(data, list | dict):
        yield path, data
        return
    for step, part in enumerate(data) if isinstance(data, list) else data.items():
        yield from leaves(part, (*path, step))


def extends(later, earlier, numbers_grow=False):
    """Whether `later` is `earlier` with more at its end."""
    if isinstance(earlier, str):
        return isinstance(later, str) and later.startswith(earlier)
    if not isinstance(earlier, list | dict):
        return repr(later) == repr(earlier) or (numbers_grow and type(later) in (int, float))
    if type(later) is not type(earlier):
        return False
    if isinstance(earlier, dict):
        if list(later)[: len(earlier)] != list(earlier):
            return False
        earlier, later = list(earlier.values()), list(later.values())
    return len(later) >= len(earlier) and all(
        extends(new, old, numbers_grow) for new, old in zip(later, earlier, strict=False)
    )
