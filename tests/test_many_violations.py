"""Many violations cost memory and time in proportion to the text."""

import subprocess
import sys
import time

import pytest

import jsonladder as jl

SCHEMA = {"additionalProperties": {"items": {"type": "string"}}}
# A copy of the key for each element would take 500 MB.
UNDER_A_LONG_KEY = f"""
import json, pathlib, re
import jsonladder as jl

schema, value = jl.Schema({SCHEMA}), {{"k" * 100_000: [0] * 5000}}
text, stream = json.dumps(value), jl.Stream(schema)
stream.feed(text[:-2])
kept = [schema.violations(value), jl.parse(text, schema).violations, stream.violations]
assert len(kept[0]) == 5000 and all(len(found[0].path[0]) == 100_000 for found in kept)
assert jl.validate_batch([text], schema).summary().violations
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_violations_share_a_long_key():
    peak_kilobytes = int(subprocess.check_output([sys.executable, "-c", UNDER_A_LONG_KEY]))
    assert peak_kilobytes < 150_000


def test_reading_a_stream_s_violations_does_not_slow_down_as_they_add_up():
    stream = jl.Stream(SCHEMA)

    def seconds_for_a_chunk():
        started = time.process_time()
        stream.feed("0,")
        assert stream.violations
        return time.process_time() - started

    stream.feed('{"a": [' + "0," * 200)
    early = min(seconds_for_a_chunk() for _ in range(20))
    stream.feed("0," * 20_000)
    assert min(seconds_for_a_chunk() for _ in range(20)) <= 10 * early + 0.001
