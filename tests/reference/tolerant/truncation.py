"""What is left of a value when the text ends inside it."""


def cut(reader, dropped):
    """Ends here, dropping the text from `dropped` and a key that has no value."""
    if key := reader.pending_key:
        reader.rewind(key.before)
        dropped = key.start
    _close_all(reader, dropped, reader.container_place)


def cut_string(reader, string):
    """Ends in a string, whose content has been copied as far as it is whole."""
    if string.is_key or reader.partial == "complete":
        reader.rewind(string.before)
        cut(reader, reader.at)
    else:
        string.finish(string.copied_to, string.copied_to)
        _close_all(reader, string.copied_to, reader.last.place)


def cut_word(reader, number):
    """Ends in a word that starts with `number`, if with any. `24` may be the start of `2400`."""
    if number and reader.partial == "all" and reader.source.match(r"[-+eE]*\Z", number.end):
        reader.add_word(*number)
        _close_all(reader, number.end, reader.last.place)
    else:
        cut(reader, reader.at)


def _close_all(reader, dropped, unfinished):
    """The fix names the place of the innermost value that is `unfinished`."""
    end = len(reader.source)
    reader.notes.append(("truncated", dropped, end, unfinished))
    while reader.frames:
        reader.close(end)
    reader.at = end
    reader.finish()
