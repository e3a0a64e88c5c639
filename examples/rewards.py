"""Format rewards with TRL's signature, and a function for `datasets.map`.

A policy learns to use whatever earns the reward, so these accept only what the chat template
writes, where the defaults accept all that has one reading. Runs offline, with no other package.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import jsonladder as jl

ANSWER = jl.Schema(
    {
        "type": "object",
        "properties": {"answer": {"type": "integer"}},
        "required": ["answer"],
        "additionalProperties": False,
    }
)
# True if the template opens the reasoning in the prompt, so that a completion starts inside it.
THINKING = False
# These warnings refuse nothing by default.
ODD = ("duplicate_key", "non_finite_number", "lone_surrogate")


def answer_reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """1 for exact JSON after at most one block of reasoning. Completions are text or messages."""
    batch = jl.validate_batch(completions, ANSWER, allow={"reasoning"}, deny=ODD, thinking=THINKING)
    return list(map(float, batch.mask))


def call_reward(completions: Sequence[Any], tools: Sequence[Any], **columns: Any) -> list[float]:
    """1 for valid calls in the template's own markup. `tools` is a column of the data set."""
    batch = jl.validate_calls(
        completions,
        tools,
        format="hermes",
        allow={"call_markup"},
        deny=ODD,
        needs_call=True,
        thinking=THINKING,
    )
    return list(map(float, batch.mask))


def add_verdicts(rows: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """For `dataset.map(add_verdicts, batched=True)`, on conversations with their tools."""
    batch = jl.validate_calls(rows["messages"], rows["tools"])
    # Arrow takes a column's type from the first rows, and cannot tell one from None.
    problems = ["" if ok else str(batch[row].error) for row, ok in enumerate(batch.mask)]
    return {"ok": batch.mask, "problem": problems}


def main() -> None:
    print(answer_reward(['<think>6 * 7</think>{"answer": 42}', '</think>{"answer": 42}']))
    tools = [[{"name": "now", "parameters": {}}]] * 2
    calls = [{"name": "now", "arguments": {}}, {"tool": "now", "args": {}}]
    texts = [f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls]
    print(call_reward(texts, tools=tools))
    messages = [[{"role": "assistant", "content": text.replace("now", "then")}] for text in texts]
    print(add_verdicts({"messages": messages, "tools": tools}))


if __name__ == "__main__":
    main()
