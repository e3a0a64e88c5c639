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
