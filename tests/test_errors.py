import json
import pickle

import pytest

import jsonladder as jl


@pytest.mark.parametrize(
    "kind", [jl.NoJSONError, jl.TruncatedError, jl.RepairRefusedError, jl.LimitError]
)
def test_decode_errors_are_json_errors_and_pickle(kind):
    error = kind("why", "a\nbc", 3)
    error.add_note("a hint")
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, json.JSONDecodeError)
    assert (type(copy), copy.msg, copy.lineno, copy.__notes__) == (kind, "why", 2, ["a hint"])


@pytest.mark.parametrize("form", [str, str.encode])
@pytest.mark.parametrize("gap", ["\n", "\r\n\n", " "])
@pytest.mark.parametrize("order", [list, reversed])
def test_the_errors_of_rows_have_the_places_that_json_would_give(order, gap, form):
    text = gap.join(f'{{"é😀": {number}, "b": 1 "c": 2 3}}' for number in range(200))
    errors = [result.error for result in order(jl.parse_all(form(text)))]
    assert len({error.pos for error in errors}) == 200
    for error in errors:
        theirs = json.JSONDecodeError(error.msg, text, error.pos)
        assert (error.args, error.lineno, error.colno) == (theirs.args, theirs.lineno, theirs.colno)
        # A copy for each row would take quadratic memory.
        assert error.doc is errors[0].doc
    assert errors[0].doc == text
