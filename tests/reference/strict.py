"""What `json.loads` accepts: RFC 8259, with NaN, the infinities and lone surrogates."""

import re

DEPTH_LIMIT = 1024
WHITESPACE = re.compile(r"[ \t\n\r]*")
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?P<float>(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
ESCAPES = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))
CLOSERS = {list: "]", dict: "}"}
WORDS = {
    "null": None,
    "true": True,
    "false": False,
    "NaN": float("nan"),
    "Infinity": float("inf"),
    "-Infinity": float("-inf"),
}


class NotStrict(Exception):
    """The text is not strict JSON. `kind` is "syntax" or "depth"."""

    def __init__(self, offset, kind="syntax"):
        super().__init__(offset, kind)
        self.offset, self.kind = offset, kind


def parse(text):
    """The value of a text that is one value, with nothing but white space around it."""
    value, end = parse_value(text, 0)
    rest = skip_whitespace(text, end)
    if rest < len(text):
        raise NotStrict(rest)
    return value


def parse_value(text, at):
    """The value at `at`, after any white space, and its end."""
    top = []
    stack = [top]
    while True:
        parent = stack[-1]
        if isinstance(parent, dict):
            key, at = read_key(text, at)
        at = skip_whitespace(text, at)
        if text.startswith(("[", "{"), at):
            if len(stack) > DEPTH_LIMIT:
                raise NotStrict(at, "depth")
            value, at = [] if text[at] == "[" else {}, skip_whitespace(text, at + 1)
        else:
            value, at = read_scalar(text, at)
        if isinstance(parent, dict):
            parent[key] = value
        else:
            parent.append(value)
        if type(value) in CLOSERS:
            if not text.startswith(CLOSERS[type(value)], at):
                stack.append(value)
                continue
            at += 1
        at = leave_value(text, at, stack)
        if stack[-1] is top:
            return top[0], at


def leave_value(text, at, stack):
    """Closes the containers that end here, and passes the comma before the next value."""
    while len(stack) > 1:
        at = skip_whitespace(text, at)
        if text.startswith(",", at):
            return at + 1
        if not text.startswith(CLOSERS[type(stack.pop())], at):
            raise NotStrict(at)
        at += 1
    return at


def skip_whitespace(text, at):
    return WHITESPACE.match(text, at).end()


def expect(text, at, mark):
    at = skip_whitespace(text, at)
    if not text.startswith(mark, at):
        raise NotStrict(at)
    return at + 1


def read_key(text, at):
    key, at = read_string(text, expect(text, at, '"'))
    return key, expect(text, at, ":")


def read_scalar(text, at):
    if text.startswith('"', at):
        return read_string(text, at + 1)
    if number := NUMBER.match(text, at):
        return (float if number["float"] else int)(number[0]), number.end()
    for word, value in WORDS.items():
        if text.startswith(word, at):
            return value, at + len(word)
    raise NotStrict(at)


def read_string(text, at):
    """The string whose content starts at `at`, and the end of its closing quote."""
    characters = []
    while not text.startswith('"', at):
        if at == len(text) or text[at] < " ":
            raise NotStrict(at)
        character, at = read_escape(text, at) if text[at] == "\\" else (text[at], at + 1)
        characters.append(character)
    return "".join(characters), at + 1


def read_escape(text, at):
    """The character that the escape at `at` stands for, and its end. A pair is one escape."""
    if (letter := text[at + 1 : at + 2]) in ESCAPES:
        return ESCAPES[letter], at + 2
    if not (first := UNICODE_ESCAPE.match(text, at)):
        raise NotStrict(at)
    code, second = int(first[1], 16), UNICODE_ESCAPE.match(text, first.end())
    if 0xD800 <= code < 0xDC00 and second and 0xDC00 <= (low := int(second[1], 16)) < 0xE000:
        return chr(0x10000 + (code - 0xD800) * 0x400 + low - 0xDC00), second.end()
    return chr(code), first.end()
