"""Fill each fuzzer's corpus from the test data, and from the public suites where they are."""

import json
import sys
from collections.abc import Iterator
from hashlib import sha1
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "tests" / "data"


def replies() -> Iterator[str]:
    for file in DATA.glob("*.jsonl"):
        with file.open(encoding="utf-8") as lines:
            yield from (json.loads(line)["text"] for line in lines)


def schemas_with_values(suites: Path) -> Iterator[str]:
    for schema in json.loads((DATA / "model-schemas.json").read_bytes()).values():
        yield f"{json.dumps(schema)}\n{{}}"
    for file in suites.glob("JSON-Schema-Test-Suite/tests/draft*/**/*.json"):
        for group in json.loads(file.read_bytes()):
            for case in group["tests"][:2]:
                yield f"{json.dumps(group['schema'])}\n{json.dumps(case['data'])}"


def main(corpus: Path, suites: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for text in schemas_with_values(suites) if corpus.name == "schema" else replies():
        seed = text.encode(errors="replace")
        (corpus / sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
