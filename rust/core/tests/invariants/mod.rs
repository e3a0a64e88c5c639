//! What must hold for every text. The fuzzers search for one that breaks it.

pub mod calls;
pub mod chunked;
pub mod schema;
pub mod strict;
pub mod tolerant;

use jsonladder_core::internal::fix::Kinds;
use jsonladder_core::internal::pipeline::{Options, Pipeline, Task, accept_directly};
use jsonladder_core::internal::tape::{Tape, Value};
use jsonladder_core::internal::text::Unit;
use jsonladder_core::internal::tolerant::Partial;

fn json_of(value: Value) -> Vec<u8> {
    let mut json = Vec::new();
    value.write_json(&mut json);
    json
}

/// The value of a text that is exact JSON, written again.
fn rewritten<U: Unit>(text: &[U]) -> Option<Vec<u8>> {
    let mut tape = Tape::default();
    jsonladder_core::internal::strict::parse(text, &mut tape).ok().map(|()| json_of(tape.root()))
}

/// The short cut past the tape accepts nothing that the pipeline would not, nor another value.
fn check_short_cut(text: &str, task: &Task) {
    let wary = Task { options: Options { deny: Kinds::WARNINGS, ..task.options }, ..*task };
    let (mut pipeline, bytes) = (Pipeline::default(), text.as_bytes());
    assert_eq!(pipeline.judge(bytes, &wary), pipeline.report(bytes, &wary).verdict);
    [task, &wary].into_iter().for_each(|task| check_one_pass(text, task));
}

fn check_one_pass(text: &str, task: &Task) {
    let (mut tape, mut pipeline) = (Tape::default(), Pipeline::default());
    if let Some(verdict) = accept_directly(text.as_bytes(), task, &mut tape) {
        assert_eq!(pipeline.report(text.as_bytes(), task).verdict.cause, None);
        assert_eq!(pipeline.judge(text.as_bytes(), task), verdict);
        assert_eq!(pipeline.value().map(json_of), Some(json_of(tape.root())));
    }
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
    Task { options, ..Task::DEFAULT }
}
