"""From the raw output of four open models to calls that run, or to feedback for the model."""

import jsonladder as jl

OUTPUTS = [
    '[TOOL_CALLS]track[ARGS]{"parcel": "007", "days": 2}</s>',
    "<tool_call>track<arg_key>parcel</arg_key><arg_value>12345</arg_value></tool_call>",
    "Let me look.<|tool_call_start|>[track(parcel='A-1', days=3)]<|tool_call_end|>",
    # The server says that this one is complete.
    "<tool_call>\n<function=track>\n<parameter=parcel>\n123",
]
SCHEMA = {
    "type": "object",
    "properties": {"parcel": {"type": "string"}, "days": {"type": "integer"}},
    "required": ["parcel"],
}


def track(parcel: str, days: int = 1) -> str:
    return f"Parcel {parcel!r} has not moved in {days} days."


def main() -> None:
    toolbox = jl.Toolbox({"track": SCHEMA})
    for output in OUTPUTS:
        reply = jl.read_reply(output, toolbox, stop="complete")
        for checked in toolbox.check(reply):
            answer = track(**checked.arguments) if checked.ok else checked.message
            print(f"{reply.format}, {checked.result.grade}: {answer}")


if __name__ == "__main__":
    main()
