//! Amazon Bedrock's Converse.

use super::object::{Object, Read};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage, append};

pub(super) fn is_response(data: Object<'_>) -> bool {
    let output = data.inner("output");
    output.value().is_some() && data.member("stopReason").or(output.member("message")).is_some()
}

pub(super) fn read<'t>(response: Object<'t>, words: StopWords<'_>) -> Read<Response<'t>> {
    let mut turn = Response::stopped_by(response.optional("stopReason")?.map(Text::from), words);
    let mut ends_in_call = false;
    for block in response.child("output")?.child("message")?.children("content")? {
        append(&mut turn.text, block.string("text")?);
        take_block(&mut turn, block)?;
        ends_in_call = block.has("toolUse");
    }
    turn.doubt_stop_sequence(ends_in_call && !turn.calls.is_empty());
    let usage = response.inner("usage");
    let cached = usage.count("cacheReadInputTokens");
    turn.usage = usage.value().map(|_| Usage {
        input: usage.count("inputTokens") + usage.count("cacheWriteInputTokens") + cached,
        output: usage.count("outputTokens"),
        cached,
        reasoning: 0,
    });
    Ok(turn)
}

/// All of a block but its plain text.
pub(super) fn take_block<'t>(turn: &mut Response<'t>, block: Object<'t>) -> Read<()> {
    for cited in block.child("citationsContent")?.children("content")? {
        append(&mut turn.text, cited.string("text")?);
    }
    let reasoning = block.child("reasoningContent")?.child("reasoningText")?;
    append(&mut turn.reasoning, reasoning.string("text")?);
    let call = block.child("toolUse")?;
    if block.is_set("toolUse") && !call.is("type", "server_tool_use") {
        let arguments = Arguments::or_blank(call.get("input"));
        turn.calls.push(FieldCall::new(
            call.optional("toolUseId")?,
            call.string("name")?,
            arguments,
        ));
    }
    Ok(())
}
