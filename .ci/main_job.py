"""Do the main job with an installed jsonladder, by the library and by the command."""

import json
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import jsonladder as jl

SCHEMA = {"properties": {"amount": {"type": "number"}}, "required": ["amount"]}
REPLIES = ["Here:\n```json\n{amount: 12.5,}\n```", '{"amount": "12"}', '{"amount": 12']

assert "site-packages" in jl.__file__, jl.__file__
assert Path(jl.__file__).with_name("py.typed").exists()
assert jl.validate_batch(REPLIES, SCHEMA).values() == [{"amount": 12.5}, None, None]
assert list(jl.stream(REPLIES[0], SCHEMA))[-1] == {"amount": 12.5}

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "schema.json").write_text(json.dumps(SCHEMA))
    checked = subprocess.run(
        [
            Path(sysconfig.get_path("scripts"), "jsonladder"),
            *["check", "--field", "reply", "--schema", "schema.json", "--out", "-", "--quiet"],
        ],
        input="".join(json.dumps({"reply": reply}) + "\n" for reply in REPLIES),
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
    )
assert checked.returncode == 1
assert json.loads(checked.stdout) == {"line": 1, "grade": "normalized", "value": {"amount": 12.5}}
print("The main job runs.")
