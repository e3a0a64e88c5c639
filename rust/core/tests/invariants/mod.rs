//! What must hold for every text. The fuzzers search for one that breaks it.

pub mod chunked;
pub mod schema;
pub mod strict;
pub mod tolerant;

use jsonladder_core::pipeline::{Options, Stop, Task};
use jsonladder_core::tape::{Tape, Value};
use jsonladder_core::text::Unit;
use jsonladder_core::tolerant::Partial;

fn json_of(value: Value) -> Vec<u8> {
    let mut json = Vec::new();
    value.write_json(&mut json);
    json
}

/// The value of a text that is exact JSON, written again.
fn rewritten<U: Unit>(text: &[U]) -> Option<Vec<u8>> {
    let mut tape = Tape::default();
    jsonladder_core::strict::parse(text, &mut tape).ok().map(|()| json_of(tape.root()))
}

/// The text in units of one width, if all its characters fit.
fn units<U: Unit>(text: &str) -> Option<Vec<U>> {
    let unit =
        |char: char| Some(U::truncate(char.into())).filter(|unit| unit.code() == u32::from(char));
    text.chars().map(unit).collect()
}

/// The text's length picks the mode, so that the fuzzer can reach each.
fn task_for(text: &str) -> Task<'static> {
    let partial = [Partial::Strings, Partial::Complete, Partial::All][text.len() % 3];
    let options = Options { partial, ..Options::DEFAULT };
    Task { options, schema: None, validates: true, stop: Stop::Complete }
}
