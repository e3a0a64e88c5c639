"""From a batch's replies to a typed Parquet file, a report, and a file that asks again.

Runs offline: it first writes the two files of an OpenAI batch, with a script for the model.
`python examples/replies_to_table.py FOLDER` leaves everything in that folder. It needs pyarrow.
"""

import json
import random
import shlex
import sys
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from jsonladder.cli import main as jsonladder

CLAIM = {
    "type": "object",
    "properties": {
        "policy_number": {"type": "string", "pattern": r"^POL-\d{6}$"},
        "incident_date": {"type": "string", "format": "date"},
        "claim_type": {"enum": ["auto", "property", "travel"]},
        "amount": {"type": "number", "minimum": 0},
    },
    "required": ["policy_number", "incident_date", "claim_type", "amount"],
    "additionalProperties": False,
}
SLIPS = {"small": 0.35, "large": 0.08}
COMMANDS = [
    "check results.jsonl --from openai --schema claim.json --out claims.parquet"
    " --keep model=response.body.model --by response.body.model"
    " --rejects rejects.jsonl --report report.html",
    "retry rejects.jsonl --requests requests.jsonl --from openai --max-tokens 400"
    " --out retry.jsonl",
]


def scripted_reply(rng: random.Random, model: str) -> tuple[str, str]:
    """The text and the finish reason."""
    claim = {
        "policy_number": f"POL-{rng.randrange(10**6):06}",
        "incident_date": f"2026-03-{rng.randint(1, 28):02}",
        "claim_type": rng.choice(["auto", "property", "travel"]),
        "amount": rng.randrange(5000, 900_000) / 100,
    }
    text = json.dumps(claim, indent=2)
    wrong_type = claim | {"claim_type": rng.choice(["flight", "flight", "flight", "car"])}
    slips = [
        (f"Here is the claim:\n```json\n{text}\n```", "stop"),
        (repr(claim), "stop"),
        (f"Sure!\n{wrong_type!r}", "stop"),
        (json.dumps(wrong_type), "stop"),
        (json.dumps(claim | {"incident_date": "9 March 2026"}), "stop"),
        (text.replace(str(claim["amount"]), "2,400"), "stop"),
        (text[:70], "length"),
    ]
    return rng.choice(slips) if rng.random() < SLIPS[model] else (text, "stop")


def write_batch() -> None:
    rng, requests, results = random.Random(1), [], []
    for number in range(400):
        model, custom_id = rng.choice(list(SLIPS)), f"letter-{number:03}"
        prompt = {"role": "user", "content": f"Extract the claim from letter {number}."}
        body = {"model": model, "messages": [prompt], "max_completion_tokens": 60}
        url = "/v1/chat/completions"
        requests.append({"custom_id": custom_id, "method": "POST", "url": url, "body": body})
        text, reason = scripted_reply(rng, model)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": reason}
        body = {"object": "chat.completion", "model": model, "choices": [choice]}
        results.append({"custom_id": custom_id, "response": {"status_code": 200, "body": body}})
    write_lines("requests.jsonl", requests)
    write_lines("results.jsonl", results)
    write_lines("claim.json", [CLAIM])


def write_lines(name: str, rows: Iterable[Any]) -> None:
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        write_batch()
        for command in COMMANDS:
            print(f"\n$ jsonladder {command}")
            if jsonladder(shlex.split(command)) > 1:
                sys.exit(2)
        claims = pq.read_table("claims.parquet").flatten()
    print(f"\n{claims.schema}\n")
    print(claims.group_by("value.claim_type").aggregate([("value.amount", "sum")]).to_pylist())


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "replies_to_table"))
