//! Gemini's Interactions API.

use super::object::{Object, Read, error_text};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage, append, joined};
use crate::pipeline::Stop;

pub(super) fn is_response(data: Object<'_>) -> bool {
    let has = |key: &&str| data.member(key).is_some();
    // One that is queued, or has failed, may have no steps yet.
    let others = ["object", "type", "event_type", "output", "response", "choices", "candidates"];
    has(&"steps")
        || data.is("object", "interaction")
        || ["status", "id"].iter().all(has) && !others.iter().any(has)
}

pub(super) fn is_input(step: Object<'_>) -> bool {
    matches!(step.word("type"), b"user_input" | b"system_input" | b"function_result")
}

pub(super) fn read<'t>(interaction: Object<'t>, words: StopWords<'_>) -> Read<Response<'t>> {
    let mut turn = Response::stopped_by(interaction.optional("status")?.map(Text::from), words);
    let mut errors = Vec::from_iter(interaction.children("errors")?.filter_map(Object::value));
    // A stored interaction also has its input, with calls that have run.
    let steps = Vec::from_iter(interaction.children("steps")?);
    for &step in steps.rsplit(|&step| is_input(step)).next().unwrap_or_default() {
        match step.word("type") {
            b"model_output" => {
                append(&mut turn.text, joined(step.children("content")?, "text", "text")?);
                errors.extend(step.get("error").filter(|_| step.is_set("error")));
            }
            b"thought" => {
                append(&mut turn.reasoning, joined(step.children("summary")?, "text", "text")?)
            }
            b"function_call" => {
                let arguments = Arguments::or_empty(step.get("arguments"));
                turn.calls.push(FieldCall::new(
                    step.optional("id")?,
                    step.string("name")?,
                    arguments,
                ));
            }
            _ => {}
        }
    }
    if !errors.is_empty() {
        let stop = turn.stop.filter(|_| !turn.is_complete()).unwrap_or(Stop::Failed);
        turn.end(stop, Vec::from_iter(errors.into_iter().map(error_text)).join(&b"; "[..]));
    }
    let usage = interaction.inner("usage");
    let reasoning = usage.count("total_thought_tokens");
    turn.usage = usage.value().map(|_| Usage {
        input: usage.count("total_input_tokens") + usage.count("total_tool_use_tokens"),
        output: usage.count("total_output_tokens") + reasoning,
        cached: usage.count("total_cached_tokens"),
        reasoning,
    });
    Ok(turn)
}
