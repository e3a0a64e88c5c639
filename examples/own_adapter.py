"""An adapter for an imaginary API, with structured output and streams. This runs offline."""

from typing import ClassVar

import jsonladder as jl
from jsonladder.providers.base import Accumulator, Adapter, Dialect, Reply, Usage, count, string


class AcmeAccumulator(Accumulator):
    def prepare(self):
        self.text, self.finish_reason = self.begin("text", {}), None

    def take(self, event):
        self.extend(self.text, "text", string(event, "token"), show=True)
        if "why" in event:
            self.finish_reason, self.ended = event["why"], True

    def response(self):
        return {"answer": self.text.text("text"), "why": self.finish_reason}


class Acme(Adapter):
    name, title = "acme", "Acme's API"
    dialect = Dialect("Acme's schemas", {"minimum": True}, objects="closed", all_required=True)
    stops: ClassVar = {"done": "complete", "full": "truncated"}
    Accumulator = AcmeAccumulator

    def is_response(self, data):
        return "answer" in data

    def is_event(self, data):
        return "token" in data

    def read_response(self, response):
        why, usage = string(response, "why"), Usage(output_tokens=count(response, "tokens"))
        return Reply(string(response, "answer"), stop=self.stop_of(why), reason=why, usage=usage)

    def write_turn(self, response):
        return [{"role": "assistant", "content": response["answer"]}]

    def write_format(self, schema):
        return schema

    def with_format(self, request, output_format):
        return request | {"schema": output_format}

    def send(self, client, model, messages, request):
        return client(model=model, messages=messages, **request)


def acme_client(**request):
    return {"answer": '{"query": "tea", "limit": null}', "why": "done", "tokens": 12}


if __name__ == "__main__":
    search = {"properties": {"query": {"type": "string"}, "limit": {"type": "integer"}}}
    search |= {"type": "object", "required": ["query"]}
    acme = Acme()

    answer = jl.ask(acme.model(acme_client, "MODEL"), "Find tea.", search)
    print(answer.value, "in", answer.usage.output_tokens, "tokens")

    stream = acme.stream([{"token": '{"query": "te', "why": "full"}], search)
    print(*stream, "is", stream.result.cause)
