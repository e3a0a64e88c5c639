//! Anthropic's Messages API.

use super::object::{Object, Read};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage, append, joined};
use crate::pipeline::Stop;

pub(super) fn is_response(data: Object<'_>) -> bool {
    data.member("content").is_some()
        && (data.is("type", "message") || data.member("stop_reason").is_some())
}

pub(super) fn read<'t>(message: Object<'t>, words: StopWords<'_>) -> Read<Response<'t>> {
    let mut turn = Response::stopped_by(message.optional("stop_reason")?.map(Text::from), words);
    let mut ends_in_call = false;
    for block in message.children("content")? {
        ends_in_call = block.is("type", "tool_use");
        match block.word("type") {
            b"text" => append(&mut turn.text, block.string("text")?),
            b"thinking" => append(&mut turn.reasoning, block.string("thinking")?),
            b"tool_use" => turn.calls.push(call(block)?),
            // What a model wrote for itself before it declined is void when another takes over.
            b"fallback" => (turn.calls, turn.reasoning) = Default::default(),
            _ => {}
        }
    }
    turn.doubt_stop_sequence(ends_in_call);
    if let explanation @ [_, ..] = message.child("stop_details")?.string("explanation")? {
        turn.reason = Some(explanation.into());
    }
    let left_out = message.children("incomplete_content")?;
    if left_out.clone().next().is_some() && turn.is_complete() {
        turn.end(Stop::Truncated, b"a block was left unfinished");
    }
    append(&mut turn.text, joined(left_out, "incomplete_text", "text")?);
    let usage = message.inner("usage");
    let cached = usage.count("cache_read_input_tokens");
    turn.usage = usage.members().next().map(|_| Usage {
        input: usage.count("input_tokens") + usage.count("cache_creation_input_tokens") + cached,
        output: usage.count("output_tokens"),
        cached,
        reasoning: usage.inner("output_tokens_details").count("thinking_tokens"),
    });
    Ok(turn)
}

pub(super) fn call(block: Object<'_>) -> Read<FieldCall<'_>> {
    let arguments = Arguments::or_blank(block.get("input"));
    let call = FieldCall::new(block.optional("id")?, block.string("name")?, arguments);
    Ok(FieldCall { namespace: block.optional("toolset_name")?, ..call })
}
