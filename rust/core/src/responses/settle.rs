//! A turn as the model meant it: what a server left in the text, and a cut that it did not report.

use foldhash::HashSet;

use super::{FieldCall, Object, Response};
use crate::calls::{Call, Reply, ReplyOptions, Tools, read_reply};
use crate::gate::Gate;
use crate::limits::Limit;
use crate::pipeline::{Pipeline, Stop, Task};
use crate::scan::skip_whitespace;
use crate::schema::canonical;
use crate::text::Unit;

/// What reading the text of a turn has shown.
#[derive(Debug)]
pub struct Leftovers {
    /// Whether it was the reasoning that was read, and not the text.
    pub is_of_reasoning: bool,
    /// The options that it was read with.
    pub options: ReplyOptions,
    /// The parts.
    pub reply: Reply,
}

/// Reads the text of a turn for calls and reasoning. `options.thinking` has no effect where the
/// server has taken the reasoning out.
pub fn left_in_text<U: Unit>(
    (text, reasoning): (&[U], &[U]),
    parsed: &Parsed<'_>,
    tools: &Tools,
    options: &ReplyOptions,
    was_cut: bool,
) -> Result<Leftovers, Limit> {
    let is_undivided = skip_whitespace(reasoning, 0) == reasoning.len();
    let options = ReplyOptions { thinking: options.thinking && is_undivided, ..options.clone() };
    let reply = read_reply(text, tools, &options, was_cut)?;
    if reply.text.is_empty() && reply.calls.is_empty() && parsed.calls.is_empty() && !is_undivided {
        // A server that saw no end of the reasoning has put the call there.
        let options = ReplyOptions { thinking: true, ..options.clone() };
        let inside = read_reply(reasoning, tools, &options, was_cut)?;
        if !inside.calls.is_empty() {
            return Ok(Leftovers { is_of_reasoning: true, options, reply: inside });
        }
    }
    Ok(Leftovers { is_of_reasoning: false, options, reply })
}

/// The calls that a server has parsed. Some servers leave their text too.
#[derive(Debug, Default)]
pub struct Parsed<'c> {
    calls: Vec<(&'c [u8], &'c [u8])>,
    /// The same with their arguments in one form, once a call has been found in the text.
    known: Option<HashSet<(Vec<u8>, Vec<u8>)>>,
}

impl<'c> Parsed<'c> {
    /// Takes one, with its arguments as text.
    pub fn add(&mut self, name: &'c [u8], arguments: &'c [u8]) {
        self.calls.push((name, if arguments.trim_ascii().is_empty() { b"{}" } else { arguments }));
    }

    /// Whether a call in `text` is among them.
    pub fn has<U: Unit>(&mut self, call: &Call, text: &[U], tools: &Tools) -> bool {
        let read = |&(name, arguments): &(&[u8], &[u8])| {
            let mut pipeline = Pipeline::default();
            pipeline.judge(arguments, &Task::DEFAULT);
            pipeline.value().map(|value| (name.into(), canonical(value)))
        };
        let known = self.known.get_or_insert_with(|| self.calls.iter().filter_map(read).collect());
        !known.is_empty()
            && call.plain_arguments(text, tools.schema(&call.name)).is_some_and(|reading| {
                known.contains(&(call.name.clone(), canonical(reading.tape.root())))
            })
    }
}

impl Response<'_> {
    /// Some servers report a call that was cut off as finished. So a turn counts as cut if it has
    /// used every token, and has calls or `is_in_doubt` otherwise. `max_tokens` is 0 if it is not known.
    pub fn doubt_spent_tokens(&mut self, max_tokens: i64, is_in_doubt: bool) {
        let has_spent = max_tokens != 0 && self.usage.is_some_and(|it| it.output >= max_tokens);
        if has_spent && self.is_complete() && (is_in_doubt || !self.calls.is_empty()) {
            self.end(Stop::Truncated, format!("all {max_tokens} tokens were used").into_bytes());
        }
    }
}

/// Whether the last call of a complete turn may have been cut off after its name: it has no
/// argument text although its tool has parameters. Tokens to spare prove nothing, since the context
/// may have run out first.
pub fn may_be_cut_after_name(
    (call, arguments): (&FieldCall<'_>, &[u8]),
    (gate, tools): (&Gate, &Tools),
) -> bool {
    let has_parameters = |(index, _): (usize, _)| {
        let keywords = ["properties", "$ref", "allOf", "anyOf", "oneOf"];
        let schema = Object::of(tools[index].schema.source().root());
        schema.is_some_and(|schema| keywords.iter().any(|keyword| schema.is_set(keyword)))
    };
    arguments.trim_ascii().is_empty()
        && call.kind != "custom"
        && gate
            .tool_for(tools, call.name, call.namespace.unwrap_or_default())
            .is_some_and(has_parameters)
}
