//! Ollama's own API.

use super::object::{Object, Read};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage};
use crate::pipeline::Stop;
use crate::tape::{Value, View};

pub(super) fn is_response(data: Object<'_>) -> bool {
    data.member("done").and(data.member("message").or(data.member("response"))).is_some()
}

pub(super) fn read<'t>(response: Object<'t>, words: StopWords<'_>) -> Read<Response<'t>> {
    let mut turn = Response::stopped_by(response.optional("done_reason")?.map(Text::from), words);
    // /api/generate has the text and the thinking at the top, and no calls.
    let (message, key) = match response.member("message") {
        Some(_) => (response.child("message")?, "content"),
        None => (response, "response"),
    };
    (turn.text, turn.reasoning) = (message.string(key)?.into(), message.string("thinking")?.into());
    for entry in response.inner("message").children("tool_calls")? {
        let call = entry.child("function")?;
        let arguments = Arguments::or_empty(call.get("arguments"));
        turn.calls.push(FieldCall::new(entry.optional("id")?, call.string("name")?, arguments));
    }
    if !matches!(response.get("done").map(Value::view), Some(View::Bool(true))) {
        turn.end(Stop::Truncated, b"this is one chunk of a stream");
    }
    let (input, output) = (response.count("prompt_eval_count"), response.count("eval_count"));
    turn.usage = (input + output != 0).then_some(Usage { input, output, ..Usage::default() });
    Ok(turn)
}
