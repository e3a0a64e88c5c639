//! The short cut past the tape: a text that needs no repair goes straight to the caller's sink.

use super::{Stop, Task, Verdict};
use crate::extract::lone_value;
use crate::fix::Kinds;
use crate::limits::LIMITS;
use crate::scan::byte_at;
use crate::sink::Sink;
use crate::strict;
use crate::text::Unit;

/// Writes the value to `sink`, if one pass shows that [`Pipeline::judge`](super::Pipeline::judge)
/// would accept it. On `None`, what the sink holds is to be thrown away.
#[inline(always)]
pub fn accept_directly<U: Unit, S: Sink>(text: &[U], task: &Task, sink: &mut S) -> Option<Verdict> {
    if task.stop != Stop::Complete
        || !task.validates
        || !task.options.takes_json_as_is()
        || !(task.options.deny & Kinds::WARNINGS).is_empty()
        || size_of_val(text) > LIMITS.text_bytes
    {
        return None;
    }
    let kinds = match task.schema {
        None => read(text, sink),
        Some(schema) => read(text, &mut schema.screen(sink)?),
    }?;
    let verdict = || Verdict { grade: Some(kinds.grade()), kinds, cause: None };
    task.options.refused(kinds).is_empty().then(verdict)
}

#[inline(always)]
fn read<U: Unit, S: Sink>(text: &[U], sink: &mut S) -> Option<Kinds> {
    // Most texts that are cut off or go on in prose are ruled out before anything is built.
    let ends_with =
        |closer| text.iter().map(|unit| unit.byte()).rfind(|&byte| byte > b' ') == closer;
    match byte_at(text, 0) {
        b'{' if !ends_with(Some(b'}')) => return None,
        b'[' if !ends_with(Some(b']')) => return None,
        b'A'..=b'Z' | b'`'..=b'z' if text.len() > "Infinity".len() => return wrapped(text, sink),
        _ => {}
    }
    strict::parse(text, sink).ok().map(|()| Kinds::NONE)
}

#[inline(never)]
fn wrapped<U: Unit, S: Sink>(text: &[U], sink: &mut S) -> Option<Kinds> {
    lone_value(text, sink)
}
