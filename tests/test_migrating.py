"""What docs/migrating.md says of other libraries, and of this one, is what they do."""

import ast
import json
from decimal import Decimal

import jiter
import json_repair
import pytest

import jsonladder as jl
from jsonladder import compat
from suites import DATA, ROOT

READERS = {
    "json.loads": json.loads,
    "jsonladder.loads": jl.loads,
    "json_repair.loads": json_repair.loads,
    "compat.json_repair.loads": compat.json_repair.loads,
    'from_json(partial_mode="trailing-strings")': lambda text: jiter.from_json(
        text.encode(), partial_mode="trailing-strings"
    ),
    'loads(allow={"truncated"})': lambda text: jl.loads(text, allow={"truncated"}),
}


def cells(row):
    return [cell.strip().strip("`") for cell in row.split("|")[1:-1]]


def claims():
    pages = ROOT / "docs" / "migrating.md", DATA / "json-repair-differences.md"
    for table in "\n".join(page.read_text(encoding="utf-8") for page in pages).split("\n\n"):
        if table.startswith("| Text |"):
            header, _, *rows = map(cells, table.splitlines())
            for text, *outcomes in rows:
                for reader, outcome in zip(header[1:], outcomes, strict=True):
                    yield reader, text, outcome


def test_every_reader_has_a_table():
    assert {reader for reader, _, _ in claims()} == set(READERS)


@pytest.mark.parametrize(("reader", "text", "outcome"), list(claims()))
def test_table(reader, text, outcome):
    try:
        value = READERS[reader](text)
    except ValueError as error:
        value = type(error).__name__
    assert value == (outcome if outcome.endswith("Error") else ast.literal_eval(outcome))


@pytest.mark.parametrize(
    ("data", "theirs", "ours"),
    [
        (b'{"a": [1], "b": "x', {"partial_mode": True}, {"partial": "complete"}),
        (b'{"a": [1], "b": "x', {"partial_mode": "trailing-strings"}, {}),
        (b"[1.10]", {"float_mode": "decimal"}, {"parse_float": Decimal}),
    ],
)
def test_jiter_options_read_alike(data, theirs, ours):
    assert jl.loads(data, allow={"truncated"}, **ours) == jiter.from_json(data, **theirs)


@pytest.mark.parametrize(
    ("data", "theirs", "kind"),
    [
        (b'{"a": 1, "a": 2}', {"catch_duplicate_keys": True}, "duplicate_key"),
        (b"[NaN]", {"allow_inf_nan": False}, "non_finite_number"),
    ],
)
def test_jiter_options_refuse_alike(data, theirs, kind):
    with pytest.raises(ValueError, match="line 1"):
        jiter.from_json(data, **theirs)
    with pytest.raises(jl.RepairRefusedError):
        jl.loads(data, allow="exact", deny={kind})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_encodings_that_jiter_refuses(encoding):
    data = "[1]".encode(encoding)
    with pytest.raises(ValueError, match="line 1"):
        jiter.from_json(data)
    assert jl.loads(data, allow="exact") == [1]
