//! OpenAI's Chat Completions, and the many servers that imitate it, not all of them closely.

use super::object::{Misshapen, Object, Read, is_blank, is_set};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage, append, joined};
use crate::pipeline::Stop;

pub(super) fn is_response(data: Object<'_>) -> bool {
    let is_whole = |choice: Object<'_>| {
        choice.member("delta").is_none()
            && ["message", "text"].iter().any(|it| choice.member(it).is_some())
    };
    let has_whole_choice = match data.elements("choices") {
        Some(choices) if choices.len() == 0 => data.is("object", "chat.completion"),
        Some(choices) => choices.filter_map(Object::of).any(is_whole),
        None => data.member("choices").is_some(),
    };
    has_whole_choice
        && !matches!(data.word("object"), b"text_completion" | b"chat.completion.chunk")
}

pub(super) fn read<'t>(
    response: Object<'t>,
    choice: Object<'t>,
    words: StopWords<'_>,
) -> Read<Response<'t>> {
    let usage = response.inner("usage");
    let usage = usage.value().map(|_| Usage {
        input: usage.count("prompt_tokens"),
        output: usage.count("completion_tokens"),
        cached: usage.inner("prompt_tokens_details").count("cached_tokens"),
        reasoning: usage.inner("completion_tokens_details").count("reasoning_tokens"),
    });
    if choice.members().next().is_none() {
        return Ok(Response { usage, ..Response::failure(b"the response has no choices") });
    }
    let message = choice.child("message")?;
    let mut turn = Response {
        calls: calls(message)?,
        text: match message.elements("content") {
            Some(_) => joined(message.children("content")?, "text", "text")?,
            None if message.value().is_none() => choice.word("text").into(),
            None => message.string("content")?.into(),
        },
        reasoning: reasoning(message)?,
        usage,
        ..Response::stopped_by(choice.optional("finish_reason")?.map(Text::from), words)
    };
    match (choice.error(), message.string("refusal")?) {
        (Some(error), _) => turn.end(Stop::Failed, error),
        (None, []) => {}
        (None, refusal) => turn.end(Stop::Refused, refusal),
    }
    Ok(turn)
}

/// Servers that have several of these fields put the same text in each.
pub(super) fn reasoning(message: Object<'_>) -> Read<Text<'_>> {
    let plain = ["reasoning", "reasoning_content", "reasoning_text"].map(|key| message.word(key));
    let mut text = Text::from(plain.into_iter().find(|text| !text.is_empty()).unwrap_or_default());
    for key in ["reasoning_details", "thinking_blocks", "content"] {
        let items = text.is_empty().then(|| message.elements(key)).flatten().into_iter().flatten();
        for item in items.filter_map(Object::of).filter(|item| !item.is("type", "text")) {
            match ["thinking", "text", "summary"].into_iter().find(|key| item.is_set(key)) {
                Some(key) if item.elements(key).is_some() => {
                    append(&mut text, joined(item.children(key)?, "text", "text")?);
                }
                key => append(&mut text, key.map_or(&[][..], |key| item.word(key))),
            }
        }
    }
    Ok(text)
}

/// Not `is_blank`, since arguments that come as an object may hold nothing but zeros.
fn is_filled(parent: Object<'_>, key: &str) -> bool {
    let is_filled = |value| match Object::of(value) {
        Some(call) => call.members().any(|(_, member)| is_set(member)),
        None => is_set(value),
    };
    parent.get(key).is_some_and(is_filled)
}

/// Less the blank objects that stand in unused fields.
pub(super) fn calls(message: Object<'_>) -> Read<Vec<FieldCall<'_>>> {
    let mut calls = Vec::new();
    for entry in message.children("tool_calls")? {
        let (body, key) = match is_filled(entry, "custom") {
            true => ("custom", "input"),
            false => ("function", "arguments"),
        };
        let mut told = entry.members().filter(|(key, _)| !matches!(*key, b"index" | b"type"));
        if !is_filled(entry, body) && told.all(|(_, value)| is_blank(value)) {
            continue;
        }
        if !entry.is_set(body) {
            return Err(Misshapen(format!("tool call {} has no '{body}'", calls.len())));
        }
        let (call, id) = (entry.child(body)?, entry.string("id")?);
        let id = if id.is_empty() {
            format!("call_{}", calls.len()).into_bytes().into()
        } else {
            id.into()
        };
        let call = FieldCall::new(None, call.string("name")?, Arguments::or_blank(call.get(key)));
        calls.push(FieldCall { id: Some(id), kind: body, ..call });
    }
    if calls.is_empty() && is_filled(message, "function_call") {
        let call = message.child("function_call")?;
        let arguments = Arguments::or_blank(call.get("arguments"));
        calls.push(FieldCall {
            kind: "legacy",
            ..FieldCall::new(None, call.string("name")?, arguments)
        });
    }
    Ok(calls)
}
