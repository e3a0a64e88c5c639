"""One turn of a model, as each API would send it: whole, or as a stream of events."""

import json
from dataclasses import dataclass

from jsonladder import providers

# Base64, which is how Gemini sends a signature. Each API must get it back unchanged.
SIGNATURE = "c2lnbmVk"


@dataclass
class Turn:
    text: str = ""
    calls: tuple = ()  # (name, arguments as text)
    is_cut: bool = False

    def numbered_calls(self):
        return [(f"call_{n}", name, text) for n, (name, text) in enumerate(self.calls)]


def pieces(text):
    return [text[at : at + 5] for at in range(0, len(text), 5)]


def parsed(text):
    """What a server that parses arguments has of them."""
    try:
        return json.loads(text)
    except ValueError:
        return {}


def chunk(delta=None, finish=None, **fields):
    choice = {"index": 0, "delta": delta or {}, "finish_reason": finish}
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return head | {"choices": [choice]} | fields


def call_chunk(arguments, name=None, **fields):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chunk({"tool_calls": [{"type": "function", "function": function} | fields]})


class Chat:
    adapter = providers.openai_chat
    history = "messages"

    def finish(self, turn):
        return "length" if turn.is_cut else "tool_calls" if turn.calls else "stop"

    def response(self, turn):
        message = {"role": "assistant", "content": turn.text or None}
        message["reasoning_content"] = SIGNATURE
        if turn.calls:
            message["tool_calls"] = [
                {"id": id_, "type": "function", "function": {"name": name, "arguments": text}}
                for id_, name, text in turn.numbered_calls()
            ]
        choice = {"index": 0, "message": message, "finish_reason": self.finish(turn)}
        return {"id": "c", "object": "chat.completion", "model": "m", "choices": [choice]}

    def events(self, turn):
        yield chunk({"role": "assistant", "reasoning_content": SIGNATURE})
        yield from (chunk({"content": piece}) for piece in pieces(turn.text))
        for index, (id_, name, text) in enumerate(turn.numbered_calls()):
            yield call_chunk("", name, index=index, id=id_)
            yield from (call_chunk(piece, index=index) for piece in pieces(text))
        yield chunk(finish=self.finish(turn))


class Responses:
    adapter = providers.openai_responses
    history = "input"

    def response(self, turn):
        status = "incomplete" if turn.is_cut else "completed"
        output = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": SIGNATURE}]
        if turn.text:
            part = {"type": "output_text", "text": turn.text, "annotations": []}
            item = {"type": "message", "id": "msg", "role": "assistant", "phase": "final_answer"}
            output.append(item | {"status": status, "content": [part]})
        for id_, name, text in turn.numbered_calls():
            item = {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name}
            output.append(item | {"arguments": text, "status": status})
        details = {"reason": "max_output_tokens"} if turn.is_cut else None
        head = {"id": "r", "object": "response", "model": "m", "status": status}
        return head | {"incomplete_details": details, "output": output}

    def events(self, turn):
        whole = self.response(turn)
        opening = whole | {"status": "in_progress", "output": [], "incomplete_details": None}
        yield {"type": "response.created", "response": opening}
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            blank = {k: type(item[k])() for k in ("content", "arguments") if k in item}
            yield {"type": "response.output_item.added", "item": item | blank} | at
            if item["type"] == "message":
                at["content_index"] = 0
                part = item["content"][0] | {"text": ""}
                yield {"type": "response.content_part.added", "part": part} | at
                yield from self.streamed("output_text", "text", turn.text, at)
            elif item["type"] == "function_call":
                text = item["arguments"]
                yield from self.streamed("function_call_arguments", "arguments", text, at)
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": f"response.{whole['status']}", "response": whole}

    def streamed(self, kind, key, text, at):
        at = at | {"sequence_number": 0, "logprobs": []}
        yield from ({"type": f"response.{kind}.delta", "delta": p} | at for p in pieces(text))
        yield {"type": f"response.{kind}.done", key: text} | at


class Messages:
    adapter = providers.anthropic
    history = "messages"

    def response(self, turn):
        content = [{"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}]
        content += [{"type": "text", "text": turn.text}] if turn.text else []
        for id_, name, text in turn.numbered_calls():
            content.append({"type": "tool_use", "id": id_, "name": name, "input": parsed(text)})
        reason = "max_tokens" if turn.is_cut else "tool_use" if turn.calls else "end_turn"
        head = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return head | {"content": content, "stop_reason": reason, "usage": usage}

    def events(self, turn):
        whole = self.response(turn)
        yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
        thought = [{"type": "thinking_delta", "thinking": "Hm."}]
        thought += [{"type": "signature_delta", "signature": SIGNATURE}]
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thought)]
        if turn.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(turn.text)]
            blocks.append(({"type": "text", "text": ""}, deltas))
        for id_, name, text in turn.numbered_calls():
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(text)]
            blocks.append(({"type": "tool_use", "id": id_, "name": name, "input": {}}, deltas))
        for index, (start, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}
        delta = {"stop_reason": whole["stop_reason"]}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}}
        yield {"type": "message_stop"}


def candidate(*parts, **fields):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}} | fields]}


class GenerateContent:
    adapter = providers.gemini
    history = "contents"
    thought = (("text", "Hm."), ("thought", True), ("thoughtSignature", SIGNATURE))

    def calls(self, turn):
        return [
            {"functionCall": {"id": id_, "name": name, "args": parsed(text)}}
            for id_, name, text in turn.numbered_calls()
        ]

    def response(self, turn):
        parts = [dict(self.thought), *([{"text": turn.text}] if turn.text else [])]
        reason = "MAX_TOKENS" if turn.is_cut else "STOP"
        return candidate(*parts, *self.calls(turn), finishReason=reason)

    def events(self, turn):
        yield candidate(dict(self.thought))
        yield from (candidate({"text": piece}) for piece in pieces(turn.text))
        yield from map(candidate, self.calls(turn))
        yield candidate({"text": ""}, finishReason="MAX_TOKENS" if turn.is_cut else "STOP")


class Interactions:
    adapter = providers.gemini_interactions
    history = "input"

    def head(self, turn):
        status = "incomplete" if turn.is_cut else "requires_action" if turn.calls else "completed"
        return {"id": "i", "status": status}

    def response(self, turn):
        steps = [{"type": "thought", "signature": SIGNATURE}]
        if turn.text:
            steps.append({"type": "model_output", "content": [{"type": "text", "text": turn.text}]})
        for id_, name, text in turn.numbered_calls():
            step = {"type": "function_call", "id": id_, "name": name}
            steps.append(step | {"arguments": parsed(text)})
        return self.head(turn) | {"steps": steps}

    def events(self, turn):
        opening = {"id": "i", "status": "in_progress"}
        yield {"event_type": "interaction.created", "interaction": opening}
        steps = [({"type": "thought"}, [{"type": "thought_signature", "signature": SIGNATURE}])]
        if turn.text:
            deltas = [{"type": "text", "text": piece} for piece in pieces(turn.text)]
            steps.append(({"type": "model_output"}, deltas))
        for id_, name, text in turn.numbered_calls():
            deltas = [{"type": "arguments_delta", "arguments": piece} for piece in pieces(text)]
            start = {"type": "function_call", "id": id_, "name": name, "arguments": {}}
            steps.append((start, deltas))
        for index, (start, deltas) in enumerate(steps):
            yield {"event_type": "step.start", "index": index, "step": start}
            yield from ({"event_type": "step.delta", "index": index, "delta": d} for d in deltas)
            yield {"event_type": "step.stop", "index": index}
        yield {"event_type": "interaction.completed", "interaction": self.head(turn)}


class Converse:
    adapter = providers.bedrock
    history = "messages"

    def stop(self, turn):
        reason = "max_tokens" if turn.is_cut else "tool_use" if turn.calls else "end_turn"
        return {"stopReason": reason}

    def metadata(self):
        usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
        return {"usage": usage, "metrics": {"latencyMs": 1}}

    def response(self, turn):
        content = [{"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": SIGNATURE}}}]
        content += [{"text": turn.text}] if turn.text else []
        for id_, name, text in turn.numbered_calls():
            content.append({"toolUse": {"toolUseId": id_, "name": name, "input": parsed(text)}})
        output = {"message": {"role": "assistant", "content": content}}
        return {"output": output} | self.stop(turn) | self.metadata()

    def events(self, turn):
        yield {"messageStart": {"role": "assistant"}}
        thought = [
            {"reasoningContent": part} for part in ({"text": "Hm."}, {"signature": SIGNATURE})
        ]
        blocks = [(None, thought)]
        if turn.text:
            blocks.append((None, [{"text": piece} for piece in pieces(turn.text)]))
        for id_, name, text in turn.numbered_calls():
            deltas = [{"toolUse": {"input": piece}} for piece in pieces(text)]
            blocks.append(({"toolUse": {"toolUseId": id_, "name": name}}, deltas))
        for index, (start, deltas) in enumerate(blocks):
            at = {"contentBlockIndex": index}
            yield from [{"contentBlockStart": {"start": start} | at}] if start else []
            yield from ({"contentBlockDelta": {"delta": delta} | at} for delta in deltas)
            yield {"contentBlockStop": at}
        yield {"messageStop": self.stop(turn)}
        yield {"metadata": self.metadata()}


class OllamaChat:
    adapter = providers.ollama
    history = "messages"

    def part(self, ending=None, **message):
        head = {"model": "m", "done": bool(ending)} | (ending or {})
        return head | {"message": {"role": "assistant", "content": ""} | message}

    def calls(self, turn):
        return [
            {"id": id_, "function": {"name": name, "arguments": parsed(text)}}
            for id_, name, text in turn.numbered_calls()
        ]

    def ending(self, turn):
        return {"done_reason": "length" if turn.is_cut else "stop"}

    def response(self, turn):
        calls = {"tool_calls": self.calls(turn)} if turn.calls else {}
        return self.part(self.ending(turn), content=turn.text, thinking=SIGNATURE, **calls)

    def events(self, turn):
        yield self.part(thinking=SIGNATURE)
        yield from (self.part(content=piece) for piece in pieces(turn.text))
        yield from (self.part(tool_calls=[call]) for call in self.calls(turn))
        yield self.part(self.ending(turn))


CHAT, RESPONSES, MESSAGES = Chat(), Responses(), Messages()
GENERATE_CONTENT, INTERACTIONS = GenerateContent(), Interactions()
CONVERSE, OLLAMA = Converse(), OllamaChat()
APIS = [CHAT, RESPONSES, MESSAGES, GENERATE_CONTENT, INTERACTIONS, CONVERSE, OLLAMA]


def without_ending(api, events):
    """The events before the one that says why the reply ended. Two APIs send one more after it."""
    return list(events)[: -2 if api in (MESSAGES, CONVERSE) else -1]


def api_name(value):
    return type(value).__name__ if value in APIS else None


def accumulate(api, events, **settings):
    accumulator = api.adapter.Accumulator(**settings)
    for event in events:
        accumulator.feed(event)
    return accumulator.close()


def calls_of(reply):
    """Each call as (name, data), whether its arguments came as text or as an object."""
    return [
        (c.name, json.loads(c.arguments or "{}") if isinstance(c.arguments, str) else c.arguments)
        for c in reply.tool_calls
    ]
