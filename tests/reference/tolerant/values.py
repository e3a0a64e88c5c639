"""From what the reader found to data. Strings wait until here, since LaTeX is decided for all."""

import math

from .. import warnings
from ..reading import is_same
from . import latex, strings


class Members(list):
    """The pairs of an object, in which a key may come again."""


def build(root, all_strings, reading, options):
    has_latex = options.latex or any(latex.shows_latex(string.raw) for string in all_strings)

    # Valid JSON keeps JSON's value unless its LaTeX is clear, and allowed.
    keeps_json = options.is_json and (not has_latex or options.refuses("latex"))

    def data_of(node):
        if isinstance(node, Members):
            data = {}
            for key, value in ((data_of(key), data_of(value)) for key, value in node):
                if key in data:
                    reading.warn("duplicate_key", is_harmless=is_same(data[key], value))
                data[key] = value
            return data
        if isinstance(node, list):
            return list(map(data_of, node))
        if isinstance(node, strings.String):
            content = strings.decode(node, reading, has_latex, keeps_json)
            for kind in warnings.of_string(node.raw, content):
                reading.warn(kind)
            return content
        if isinstance(node, float) and not math.isfinite(node):
            reading.warn("non_finite_number")
        return node

    return data_of(root)
