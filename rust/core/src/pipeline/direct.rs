//! The short cut past the tape: a text that needs no search and no guess goes straight to the caller's sink.
//!
//! It only ever accepts, and only what [`Pipeline::judge`](super::Pipeline::judge) would.

use super::verdict::closed_schema;
use super::wary::{self, Wary};
use super::{Stop, Task, Verdict};
use crate::extract::lone_value;
use crate::fix::{Kinds, Span};
use crate::limits::LIMITS;
use crate::scan::byte_at;
use crate::schema::Schema;
use crate::sink::{Container, Flow, Sink, Stopped};
use crate::strict::{self, Leniency, Strict};
use crate::text::{Run, Unit};
use crate::tolerant::Habits;

/// From this size on, a text is repaired only on a tape. That needs nothing of the caller's, so
/// it pays for the caller to let other threads run meanwhile.
pub const LARGE_BYTES: usize = 256 << 10;

/// Writes the value to `sink`, if one pass shows that it is accepted. On `None`, what the sink
/// holds is to be thrown away. The sink must stop at an integer that the caller cannot convert.
#[inline(always)]
pub fn accept_directly<U: Unit, S: Sink>(text: &[U], task: &Task, sink: &mut S) -> Option<Verdict> {
    accept(text, task, sink, Habits::in_text_below(LARGE_BYTES)).map(|(verdict, _)| verdict)
}

/// As [`accept_directly`], for a caller that also takes the value as JSON text: where that stands.
#[inline(always)]
pub(crate) fn accept_as_written<U: Unit, S: Sink>(
    text: &[U],
    task: &Task,
    sink: &mut S,
) -> Option<(Verdict, Span)> {
    accept(text, task, sink, Strict)
}

/// As [`accept_directly`], for a caller that takes the value only as JSON text: where that stands.
pub fn accept_in_place<U: Unit>(text: &[U], task: &Task) -> Option<(Verdict, Span)> {
    accept_as_written(text, task, &mut ShortIntegers)
}

#[inline(always)]
fn accept<U: Unit, S: Sink>(
    text: &[U],
    task: &Task,
    sink: &mut S,
    leniency: impl Leniency,
) -> Option<(Verdict, Span)> {
    let options = &task.options;
    if task.stop != Stop::Complete
        || !options.takes_as_is(text)
        // Other conversions may change a value that is valid.
        || !(options.coerce - Kinds::BASIC_COERCIONS).is_empty()
        || size_of_val(text) > LIMITS.text_bytes
    {
        return None;
    }
    let schema = task.schema.filter(|_| task.validates || !options.coerce.is_empty());
    let is_wary = !(options.deny & Kinds::WARNINGS).is_empty()
        || task.lowering.is_some()
        || task.guard.is_some();
    let (kinds, span) = match schema {
        _ if is_wary => read_warily(text, task, schema, sink),
        None => read(text, sink, leniency),
        Some(schema) => read(text, &mut schema.screen(sink)?, leniency),
    }?;
    let verdict = || Verdict { grade: Some(kinds.grade()), kinds, cause: None };
    options.refused(kinds).is_empty().then(|| (verdict(), span))
}

#[inline(always)]
fn read<U: Unit, S: Sink>(
    text: &[U],
    sink: &mut S,
    mut leniency: impl Leniency,
) -> Option<(Kinds, Span)> {
    // Most texts that are cut off or go on in prose are ruled out before anything is built.
    let ends_with =
        |closer| text.iter().map(|unit| unit.byte()).rfind(|&byte| byte > b' ') == closer;
    match byte_at(text, 0) {
        b'{' if !ends_with(Some(b'}')) => return None,
        b'[' if !ends_with(Some(b']')) => return None,
        b'A'..=b'Z' | b'`'..=b'z' if text.len() > "Infinity".len() => {
            return wrapped(text, sink, leniency);
        }
        _ => {}
    }
    strict::parse_with(text, sink, &mut leniency).ok().map(|()| (leniency.kinds(), 0..text.len()))
}

#[inline(never)]
fn wrapped<U: Unit, S: Sink>(
    text: &[U],
    sink: &mut S,
    leniency: impl Leniency,
) -> Option<(Kinds, Span)> {
    lone_value(text, sink, leniency)
}

/// Reads exact JSON that gives no warning, and has no lowering to undo.
#[inline(never)]
fn read_warily<U: Unit, S: Sink>(
    text: &[U],
    task: &Task,
    schema: Option<&Schema>,
    sink: &mut S,
) -> Option<(Kinds, Span)> {
    let lacks_object =
        task.guard.is_some_and(|guard| guard.needs_object) && byte_at(text, 0) != b'{';
    let is_wrapped = task.lowering.is_some_and(|lowering| lowering.wrapper().is_some());
    if lacks_object || is_wrapped || !wary::can_vouch_for(text, task) {
        return None;
    }
    let mut sink = Wary::new(sink, task.lowering.is_none());
    let parsed = match closed_schema(task).or(schema) {
        None => strict::parse(text, &mut sink),
        Some(schema) => strict::parse(text, &mut schema.screen(&mut sink)?),
    };
    parsed.ok().map(|()| (Kinds::NONE, 0..text.len()))
}

/// Builds nothing, and stops at an integer that may be too long for the caller.
struct ShortIntegers;

impl Sink for ShortIntegers {
    type Open = ();
    const READS_SPELLING: bool = false;

    fn null(&mut self) -> Flow {
        Ok(())
    }

    fn bool(&mut self, _: bool) -> Flow {
        Ok(())
    }

    fn int<U: Unit>(&mut self, _: i64, _: Run<'_, U>) -> Flow {
        Ok(())
    }

    fn float<U: Unit>(&mut self, _: f64, _: Run<'_, U>) -> Flow {
        Ok(())
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        if digits.len() > Task::LEAST_INTEGER_DIGITS { Err(Stopped) } else { Ok(()) }
    }

    fn string<U: Unit>(&mut self, _: Run<'_, U>, _: bool) -> Flow {
        Ok(())
    }

    fn begin(&mut self, _: Container) {}

    fn end(&mut self, _: Container, (): (), _: usize) -> Flow {
        Ok(())
    }
}
