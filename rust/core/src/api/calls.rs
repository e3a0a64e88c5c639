//! Tool calls: checking their arguments, and finding them in the raw output of an open model.

use super::{Parsed, Schema};
use crate::calls::{self, ReplyOptions, Tool, Tools};
use crate::gate::{Gate, Source};
use crate::limits::Limit;
use crate::pipeline::{Pipeline, Stop};
use crate::schema::Budget;

/// Accepts a call's arguments only if they are exact JSON, valid, unsuspicious and complete.
///
/// ```
/// use jsonladder_core::{Schema, Stop, guard};
///
/// let shell = Schema::new(r#"{"required": ["command"]}"#)?;
/// assert!(guard(r#"{"command": "ls"}"#, &shell, Stop::Complete).is_accepted());
/// assert!(!guard(r#"{"command": "ls", "command": "rm"}"#, &shell, Stop::Complete).is_accepted());
/// # Ok::<(), jsonladder_core::SchemaError>(())
/// ```
pub fn guard<'t>(arguments: &'t str, schema: &Schema, stop: Stop) -> Parsed<'t> {
    let text = if Gate::has_no_arguments(arguments.as_bytes(), stop) { "{}" } else { arguments };
    Parsed::new(text.into(), &Gate::EXACT.terms(Source::Field).task(Some(&schema.0), stop))
}

/// One turn of a model, in its parts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reply<'t> {
    /// What stands before, between and after the calls.
    pub text: String,
    /// The content of the reasoning blocks.
    pub reasoning: String,
    /// In order, those that are cut or cannot be read too.
    pub calls: Vec<ToolCall<'t>>,
}

/// A request to run a tool.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolCall<'t> {
    /// The tool's name, as it was written.
    pub name: String,
    /// The id, in the formats that have one.
    pub id: Option<String>,
    /// The verdict on the arguments, which admits no guess and no warning, and none after a call
    /// that was refused. `None` if there is no tool of this name.
    pub arguments: Option<Parsed<'t>>,
}

/// Divides a model's raw output into text, reasoning and calls of `tools`, each of which has a
/// name and the schema of its arguments.
///
/// ```
/// use jsonladder_core::{ReplyOptions, Schema, Stop, read_reply};
///
/// let forecast = Schema::new(r#"{"properties": {"days": {"type": "integer"}}}"#)?;
/// let text = "<tool_call>forecast<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>";
/// let reply = read_reply(text, &[("forecast", &forecast)], Stop::Complete, ReplyOptions::default())?;
///
/// assert_eq!(reply.calls[0].name, "forecast");
/// assert_eq!(reply.calls[0].arguments.as_ref().unwrap().value()?, r#"{"days": 3}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_reply<'t>(
    text: &'t str,
    tools: &[(&str, &Schema)],
    stop: Stop,
    options: ReplyOptions,
) -> Result<Reply<'t>, Limit> {
    let tools: Tools =
        tools.iter().map(|(name, schema)| Tool::new(name, schema.0.clone())).collect();
    let (bytes, string) =
        (text.as_bytes(), |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
    let reply = calls::read_reply(bytes, &tools, &options, stop != Stop::Complete)?;
    let (mut turn, mut budget) = (Gate::DEFAULT.turn(&tools), Budget::default());
    let mut judged = |call: &calls::Call| {
        let (index, terms) = turn.admit(&call.name, b"", Source::Text(call));
        let schema = index.map(|index| &*tools[index].schema);
        let (reading, task) = (call.reading(bytes, schema), terms.task(schema, stop));
        let report = Pipeline::report_within(reading, bytes, &task, &mut budget);
        turn.record(report.verdict.cause.is_none(), Source::Text(call));
        index.map(|_| Parsed { text: text.into(), report })
    };
    let calls = reply.calls.iter().map(|call| ToolCall {
        name: string(&call.name),
        id: call.id.as_deref().map(string),
        arguments: judged(call),
    });
    Ok(Reply {
        text: string(&reply.text),
        reasoning: string(&reply.reasoning),
        calls: calls.collect(),
    })
}
