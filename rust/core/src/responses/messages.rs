//! Messages, content blocks and conversations, as APIs, LangChain and data sets keep them.

use super::object::{Object, Read};
use super::{
    Arguments, FieldCall, Response, anthropic, append, bedrock, gemini, gemini_interactions,
    known_stop, openai_chat, openai_responses,
};
use crate::pipeline::Stop;
use crate::schema::Schema;
use crate::tape::{Value, View};

/// Where a row keeps its conversation.
const LISTS: [&str; 4] = ["messages", "conversations", "conversation", "contents"];
/// Where a message, or LangChain's `response_metadata`, says why the model stopped.
const STOPS: [&str; 5] = ["finish_reason", "stop_reason", "stopReason", "done_reason", "status"];

/// The model's turns in a conversation, a message or a list of content blocks, each with its
/// position in the list. `None` if `data` is none of these.
pub fn turns(data: Value<'_>) -> Read<Option<Vec<(usize, Response<'_>)>>> {
    let items: Option<Vec<_>> = match (data.view(), Object::of(data)) {
        (View::Array(elements), _) => elements.map(Object::of).collect(),
        (_, Some(object)) => match LISTS.into_iter().find_map(|key| object.elements(key)) {
            Some(elements) => elements.map(Object::of).collect(),
            None => speaker(object).map(|_| vec![object]),
        },
        _ => None,
    };
    let (mut turns, mut is_known, mut is_in_blocks) = (Vec::new(), false, false);
    for (position, item) in items.into_iter().flatten().enumerate() {
        if let Some((is_model, body)) = speaker(item) {
            (is_known, is_in_blocks) = (true, false);
            // Whoever else it is may be the model.
            let is_model = is_model.unwrap_or(true);
            turns.extend(is_model.then(|| message(body)).transpose()?.map(|it| (position, it)));
        } else if item.word("type").ends_with(b"call_output") || gemini_interactions::is_input(item)
        {
            is_in_blocks = false;
        } else {
            if !std::mem::replace(&mut is_in_blocks, true) {
                turns.push((position, Response::default()));
            }
            let last = turns.len() - 1;
            match take_block(&mut turns[last].1, item) {
                Ok(true) => is_known = true,
                Ok(false) if item.has("type") => {}
                Err(error) if is_known => return Err(error),
                _ => return Ok(None),
            }
        }
    }
    Ok(is_known.then_some(turns))
}

/// The turn that `data` is, if it is one message of the model's or one list of blocks, and not
/// rather an answer that `schema` describes.
pub fn lone_turn<'t>(data: Value<'t>, schema: Option<&Schema>) -> Option<Response<'t>> {
    let (first, count) = match data.view() {
        View::Array(mut elements) => (Object::of(elements.next()?)?, 1 + elements.len()),
        _ => (Object::of(data).filter(|&object| speaker(object).is_some())?, 1),
    };
    let marks = ["role", "from", "type", "text"];
    let mark = marks.into_iter().find(|key| first.has(key)).map(str::as_bytes);
    let mark = mark.or(first.members().next().map(|(key, _)| key))?;
    let [(0, turn)] = <[_; 1]>::try_from(turns(data).ok()??).ok()? else { return None };
    let is_all = speaker(first).is_none_or(|(is_model, _)| count == 1 && is_model.is_some());
    (is_all && !schema.is_some_and(|schema| schema.describes(mark))).then_some(turn)
}

/// Whether the model wrote a message, unless its role is one that we do not know; and the object
/// that has its content.
fn speaker(item: Object<'_>) -> Option<(Option<bool>, Object<'_>)> {
    // LangChain stores the fields under `data` or `kwargs`, and may name only the class.
    let wrapped =
        ["data", "kwargs"].into_iter().map(|key| item.inner(key)).find(|it| it.has("content"));
    let class = item.elements("id").and_then(Iterator::last).and_then(Value::as_string);
    let names = ["role", "from", "type"].into_iter().map(|key| item.word(key));
    let is_model = names.chain(class).find_map(|name| match name {
        b"assistant" | b"model" | b"gpt" | b"ai" | b"AIMessage" | b"AIMessageChunk" => Some(true),
        b"function_call" | b"tool_call" if !item.has("type") => Some(true),
        b"user" | b"human" | b"system" | b"developer" | b"tool" | b"function" | b"ipython" => {
            Some(false)
        }
        b"tool_response" | b"tool_result" | b"function_response" | b"environment" => Some(false),
        b"observation" | b"HumanMessage" | b"SystemMessage" | b"ToolMessage" => Some(false),
        _ => None,
    });
    let body = wrapped.unwrap_or(item);
    let keys = ["content", "value", "parts", "tool_calls", "function_call", "refusal"];
    let has_content = keys.iter().any(|key| body.member(key).is_some())
        || item.has("role") && item.members().count() == 1;
    let has_role = !item.word("role").is_empty();
    (has_content && (has_role || is_model.is_some())).then_some((is_model, body))
}

fn message(message: Object<'_>) -> Read<Response<'_>> {
    let mut turn = Response::default();
    let key = ["content", "parts"].into_iter().find(|key| message.has(key)).unwrap_or("value");
    match message.elements(key) {
        None => turn.text = message.string(key)?.into(),
        Some(blocks) => {
            for block in blocks {
                append(&mut turn.text, block.as_string().unwrap_or_default());
                Object::of(block).map(|block| take_block(&mut turn, block)).transpose()?;
            }
        }
    }
    // LangChain mends the arguments that it parses, and keeps what was sent beside them.
    let extra = message.inner("additional_kwargs");
    let mut listed = openai_chat::calls(extra)?;
    if listed.is_empty() {
        let is_flat = |entry: &Object<'_>| entry.has("name") && !entry.has("function");
        let flat = message.children("tool_calls")?.filter(is_flat);
        listed = flat
            .chain(message.children("invalid_tool_calls")?)
            .map(flat_call)
            .collect::<Read<_>>()?;
    }
    if listed.is_empty() {
        listed = openai_chat::calls(message)?;
    }
    // It also lists the calls that are among the blocks.
    if listed.len() >= turn.calls.len() {
        turn.calls = listed;
    }
    if turn.reasoning.is_empty() {
        turn.reasoning = openai_chat::reasoning(message)?;
    }
    let places = [message, message.inner("response_metadata")];
    let words = places.into_iter().flat_map(|place| STOPS.map(|key| place.word(key)));
    for word in words.filter(|word| !word.is_empty()) {
        if turn.stop.is_none() || turn.is_complete() {
            turn.end(known_stop(word).unwrap_or(Stop::Failed), word);
        }
    }
    if let Some(refusal) =
        [message, extra].iter().map(|it| it.word("refusal")).find(|it| !it.is_empty())
    {
        turn.end(Stop::Refused, refusal);
    }
    Ok(turn)
}

fn flat_call(entry: Object<'_>) -> Read<FieldCall<'_>> {
    let arguments = ["args", "arguments", "parameters"].into_iter().find_map(|key| entry.get(key));
    Ok(FieldCall::new(entry.optional("id")?, entry.string("name")?, Arguments::or_empty(arguments)))
}

/// Says whether it is a block that we know.
fn take_block<'t>(turn: &mut Response<'t>, block: Object<'t>) -> Read<bool> {
    match block.word("type") {
        b"text" | b"output_text" if block.has("text") => {
            append(&mut turn.text, block.string("text")?)
        }
        b"thinking" => append(&mut turn.reasoning, block.word("thinking")),
        b"reasoning" => append(&mut turn.reasoning, block.word("reasoning")),
        b"refusal" => turn.end(Stop::Refused, block.string("refusal")?),
        b"tool_use" => turn.calls.push(anthropic::call(block)?),
        b"tool_call" | b"invalid_tool_call" => turn.calls.push(flat_call(block)?),
        b"function_call" | b"custom_tool_call" => {
            turn.calls.extend(openai_responses::call(block)?);
            if block.has("status") && !block.is("status", "completed") {
                turn.end(Stop::Truncated, block.word("status"));
            }
        }
        b"function" if block.has("function") => {
            let id = block.optional("id")?.map(Into::into);
            turn.calls.push(FieldCall { id, ..flat_call(block.child("function")?)? });
        }
        // Those of Gemini and of Bedrock have no type, and say what they are by their one key.
        [] => {
            let block = block.in_any_case();
            gemini::take_part(turn, block)?;
            bedrock::take_block(turn, block)?;
            let keys =
                ["functionCall", "thought", "thoughtSignature", "toolUse", "reasoningContent"];
            let is_text = block.has("text") && block.members().count() == 1;
            return Ok(is_text || keys.iter().any(|key| block.has(key)));
        }
        _ => return Ok(false),
    }
    Ok(true)
}
