"""Shows the two outputs of `jsonladder check`, a row to a line."""

import json
import sys
from pathlib import Path

for path in map(Path, sys.argv[1:]):
    print(f"\n{path}")
    for line in path.read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        verdict = record.get("grade") or record["cause"]
        detail = json.dumps(record["value"]) if "value" in record else record["message"]
        print(f"  line {record['line']:2}  {verdict:14}  " + detail.replace("\n", "\n" + " " * 27))
