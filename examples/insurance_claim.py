"""One retry mends four faults, because the model hears of all of them at once.

Runs offline: a script stands in for the model. For a real one, pass
`openai_responses.model(OpenAI(), "MODEL")` or another adapter's model to `ask`.
"""

from datetime import date
from typing import Any

import jsonladder as jl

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
LETTER = "My car was hit on 9 March 2026. The repair cost $2,400. My policy is POL-004821."
REPLIES = [
    """Here is the claim:
```json
{"policy_number": "POL-4821", "incident_date": "03/09/2026",
 "claim_type": "car", "amount": "2,400"}
```""",
    """{"policy_number": "POL-004821", "incident_date": "2026-03-09",
 "claim_type": "auto", "amount": 2400}""",
]


def scripted_model(messages: list[dict[str, Any]]) -> str:
    reply = REPLIES[sum(message["role"] == "assistant" for message in messages)]
    print(f"--- to the model\n{messages[-1]['content']}\n--- from the model\n{reply}")
    return reply


def is_in_the_past(claim: dict[str, Any]) -> str | None:
    """A rule: something that the schema cannot say."""
    if date.fromisoformat(claim["incident_date"]) > date(2026, 3, 20):
        return "incident_date is after the letter was received, on 2026-03-20"
    return None


def main() -> jl.Answer[Any]:
    answer = jl.ask(scripted_model, f"Extract the claim.\n{LETTER}", CLAIM, rules=[is_in_the_past])
    print(f"--- accepted on attempt {len(answer.attempts)}\n{answer.value}")
    return answer


if __name__ == "__main__":
    main()
