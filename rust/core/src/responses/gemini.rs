//! Gemini's generateContent API.

use super::object::{Object, Read};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage, append};
use crate::pipeline::Stop;

pub(super) fn is_response(data: Object<'_>) -> bool {
    let data = data.in_any_case();
    // A message of LangChain has `usage_metadata` too, with other keys.
    let is_own = |key: &[u8]| {
        let endings = ["TokenCount", "token_count", "trafficType", "traffic_type"];
        endings.iter().any(|ending| key.ends_with(ending.as_bytes()))
    };
    let usage = data.inner("usageMetadata");
    let has_usage = usage.value().is_some() && usage.members().next().is_none()
        || usage.members().any(|(key, _)| is_own(key));
    has_usage || data.has("candidates") || data.has("promptFeedback")
}

pub(super) fn read<'t>(
    response: Object<'t>,
    candidate: Object<'t>,
    words: StopWords<'_>,
) -> Read<Response<'t>> {
    let (response, word) = (response.in_any_case(), candidate.optional("finishReason")?);
    let (mut turn, mut is_partial) = (Response::stopped_by(word.map(Text::from), words), false);
    for part in candidate.child("content")?.children("parts")? {
        take_part(&mut turn, part)?;
        let call = part.inner("functionCall");
        is_partial |= call.is_set("willContinue") || call.is_set("partialArgs");
    }
    match (response.child("promptFeedback")?.string("blockReason")?, turn.is_complete()) {
        (blocked @ [_, ..], _) => turn.end(Stop::Refused, blocked),
        (_, true) if is_partial => {
            turn.end(Stop::Truncated, b"this is one chunk of a streamed call")
        }
        (_, true) => {}
        (_, false) => {
            if let message @ [_, ..] = candidate.string("finishMessage")? {
                turn.reason = Some([word.unwrap_or(b"None"), b": ", message].concat().into());
            }
        }
    }
    let usage = response.inner("usageMetadata");
    let reasoning = usage.count("thoughtsTokenCount");
    turn.usage = usage.value().map(|_| Usage {
        input: usage.count("promptTokenCount") + usage.count("toolUsePromptTokenCount"),
        output: usage.count("candidatesTokenCount") + reasoning,
        cached: usage.count("cachedContentTokenCount"),
        reasoning,
    });
    Ok(turn)
}

pub(super) fn take_part<'t>(turn: &mut Response<'t>, part: Object<'t>) -> Read<()> {
    let text = if part.is_set("thought") { &mut turn.reasoning } else { &mut turn.text };
    append(text, part.string("text")?);
    let call = part.in_any_case().child("functionCall")?;
    if call.value().is_some() {
        let arguments = Arguments::or_empty(call.get("args"));
        turn.calls.push(FieldCall::new(call.optional("id")?, call.string("name")?, arguments));
    }
    Ok(())
}
