//! A schema's verdict agrees with its explanation, its negation and its coercions.
//!
//! The input is a schema and a value, on a line each. Both are repaired first, so that fewer of
//! the fuzzer's changes are wasted.

use jsonladder_core::internal::fix::Kinds;
use jsonladder_core::internal::pipeline::{Cause, Options, Pipeline, Task};
use jsonladder_core::internal::schema::Schema;
use jsonladder_core::internal::strict;
use jsonladder_core::internal::tape::Tape;

use super::{check_short_cut, json_of, task_for};

pub fn check(input: &str) {
    let Some((source, text)) = input.split_once('\n') else { return };
    let (Some(source), Some(json)) = (repaired(source), repaired(text)) else { return };
    let Some(schema) = compiled(&source) else { return };
    let Some(value) = tape_of(&json) else { return };
    let Ok(is_valid) = schema.is_valid(value.root()) else { return };
    if let Ok(violations) = schema.violations(value.root()) {
        assert_eq!(violations.listed.is_empty(), is_valid);
    }
    // References and dialects mean something else one level down.
    if !source.contains(&b'$')
        && let Some(opposite) = compiled(&[br#"{"not":"#, source.as_slice(), b"}"].concat())
    {
        assert_ne!(opposite.is_valid(value.root()), Ok(is_valid));
    }

    check_short_cut(text, &Task { schema: Some(&schema), ..task_for(text) });
    let options = Options { coerce: Kinds::COERCIONS, ..Options::DEFAULT };
    let task = Task { options, schema: Some(&schema), ..task_for(text) };
    let report = Pipeline::default().report(text.as_bytes(), &task);
    report.feedback(text.as_bytes());
    match (report.verdict.cause, report.value()) {
        (None, Some(accepted)) => assert_ne!(schema.is_valid(accepted), Ok(false)),
        (Some(Cause::Schema), _) => assert!(!report.violations.listed.is_empty()),
        _ => {}
    }
}

fn repaired(text: &str) -> Option<Vec<u8>> {
    let mut pipeline = Pipeline::default();
    pipeline.judge(text.as_bytes(), &task_for(text));
    pipeline.value().map(json_of)
}

fn tape_of(json: &[u8]) -> Option<Tape> {
    let mut tape = Tape::default();
    strict::parse(json, &mut tape).ok().map(|()| tape)
}

fn compiled(source: &[u8]) -> Option<Schema> {
    Schema::compile(tape_of(source)?, Vec::new(), true).ok()
}
