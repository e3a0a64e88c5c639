//! The crate's public face. It speaks in `str`, and hides tapes, units and sinks.

mod calls;
mod parse;
mod schema;
mod stream;

pub use calls::{Reply, ToolCall, guard, read_reply};
pub use parse::{Parsed, Refusal, Settings, parse, parse_all};
pub use schema::Schema;
pub use stream::Stream;

use crate::tape::Value;

/// A value as strict JSON text.
fn json_of(value: Value<'_>) -> String {
    let mut json = Vec::new();
    value.write_json(&mut json);
    String::from_utf8(json).expect("JSON is written as valid UTF-8")
}
