//! OpenAI's Responses API.

use foldhash::HashSet;

use super::object::{Object, Read};
use super::{Arguments, FieldCall, Response, StopWords, Text, Usage, append, joined};
use crate::pipeline::Stop;

/// What identifies an item. The rest says what to do, and is the arguments of a built-in tool.
const ENVELOPE: [&str; 7] =
    ["type", "id", "call_id", "status", "execution", "caller", "created_by"];

pub(super) fn is_response(data: Object<'_>) -> bool {
    let is_item = |item| Object::of(item).is_some_and(|item| item.member("type").is_some());
    data.is("object", "response") || data.elements("output").is_some_and(|mut all| all.all(is_item))
}

pub(super) fn read<'t>(response: Object<'t>, words: StopWords<'_>) -> Read<Response<'t>> {
    let status = response.optional("status")?;
    let word = match response.child("incomplete_details")?.string("reason")? {
        [] => status.map(Text::from),
        detail => Some([status.unwrap_or(b"None"), detail].join(&b':').into()),
    };
    let (mut turn, items) = (Response::stopped_by(word, words), response.children("output")?);
    let outputs = items.clone().filter(|item| item.word("type").ends_with(b"_output"));
    let answered: HashSet<_> = outputs.map(|item| item.word("call_id")).collect();
    let (mut refusal, mut thoughts, mut is_unfinished) = (None, Vec::new(), false);
    for item in items {
        match item.string("type")? {
            b"message" => {
                let parts = item.children("content")?;
                if parts.clone().any(|part| part.is("type", "refusal")) {
                    let text = joined(parts.clone(), "refusal", "refusal")?;
                    append(refusal.get_or_insert_default(), text);
                }
                if item.is("phase", "commentary") {
                    continue;
                }
                append(&mut turn.text, joined(parts, "output_text", "text")?);
            }
            b"reasoning" => {
                for part in
                    item.children(if item.is_set("content") { "content" } else { "summary" })?
                {
                    thoughts.push(part.string("text")?);
                }
                continue;
            }
            _ => match call(item)?
                .map_or_else(|| waiting_call(item, &answered), |it| Ok(Some(it)))?
            {
                Some(call) => turn.calls.push(call),
                None => continue,
            },
        }
        is_unfinished |= item.has("status") && !item.is("status", "completed");
    }
    if let Some(refusal) = refusal {
        turn.end(Stop::Refused, refusal);
    } else if is_unfinished && turn.is_complete() {
        turn.end(Stop::Truncated, b"an output item was left unfinished");
    }
    let usage = response.inner("usage");
    turn.usage = usage.value().map(|_| Usage {
        input: usage.count("input_tokens"),
        output: usage.count("output_tokens"),
        cached: usage.inner("input_tokens_details").count("cached_tokens"),
        reasoning: usage.inner("output_tokens_details").count("reasoning_tokens"),
    });
    Ok(Response { reasoning: thoughts.join(&b"\n\n"[..]).into(), ..turn })
}

/// The call of one of the client's own tools, if the item is that.
pub(super) fn call(item: Object<'_>) -> Read<Option<FieldCall<'_>>> {
    let (kind, key) = match item.word("type") {
        b"function_call" => ("function", "arguments"),
        b"custom_tool_call" => ("custom", "input"),
        _ => return Ok(None),
    };
    let arguments = Arguments::or_blank(item.get(key));
    let call = FieldCall::new(item.optional("call_id")?, item.string("name")?, arguments);
    Ok(Some(FieldCall { namespace: item.optional("namespace")?, kind, ..call }))
}

/// Any other item that is left to the client, as a call named by its type.
fn waiting_call<'t>(item: Object<'t>, answered: &HashSet<&[u8]>) -> Read<Option<FieldCall<'t>>> {
    let kind = item.word("type");
    let id = match kind {
        b"mcp_approval_request" => item.string("id")?,
        _ if !kind.ends_with(b"_call") || kind == b"clock_call" => return Ok(None),
        _ => {
            let (id, place) = (item.string("call_id")?, item.child("environment")?);
            let is_hosted = place.has("type") && !place.is("type", "local");
            if id.is_empty() || is_hosted || item.is("execution", "server") || answered.contains(id)
            {
                return Ok(None);
            }
            id
        }
    };
    let own = item.members().filter(|(key, _)| ENVELOPE.iter().all(|it| it.as_bytes() != *key));
    let arguments = Arguments::Members(own.map(|(_, value)| value).collect());
    Ok(Some(FieldCall { kind: "builtin", ..FieldCall::new(Some(id), kind, arguments) }))
}
