//! The short cut past the tape: a text that needs no search and no guess goes straight to the caller's sink.
//!
//! It only ever accepts, and only what [`Pipeline::judge`](super::Pipeline::judge) would.

use super::{DropIn, Pipeline, Stop, Task, Verdict};
use crate::extract::Lone;
use crate::fix::{Kind, Kinds, Span};
use crate::limits::LIMITS;
use crate::scan::byte_at;
use crate::sink::{Container, Flow, Sink, Stopped};
use crate::strict::{self, Leniency, Strict};
use crate::text::{Run, Unit};
use crate::tolerant::Habits;
use crate::warnings::{Wary, has_marks};

/// From this size on, a text is repaired only on a tape. That needs nothing of the caller's, so
/// it pays for the caller to let other threads run meanwhile.
pub const LARGE_BYTES: usize = 256 << 10;

/// Writes the value to `sink`, if one pass shows that it is accepted. On `None`, what the sink
/// holds is to be thrown away. The sink must stop at an integer that the caller cannot convert.
#[inline(always)]
pub fn accept_directly<U: Unit, S: Sink>(text: &[U], task: &Task, sink: &mut S) -> Option<Verdict> {
    let admits = |kind: Kind| task.refused(kind.into()).is_empty();
    let habits = Habits {
        most_bytes: if task.options.allow.is_empty() { 0 } else { LARGE_BYTES },
        is_lenient: task.drop_in == Some(DropIn::Lenient)
            && task.takes_json_unseen()
            && admits(Kind::ControlCharacter),
        partial: admits(Kind::Truncated).then_some(task.options.partial),
        ..Habits::ALL
    };
    accept(text, task, sink, habits).map(|(verdict, _)| verdict)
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
    let converts = !task.options.coerce.is_empty();
    if task.stop != Stop::Complete
        || task.options.is_of_old_batch
        || task.options.allow.is_empty() && is_wrapped(text)
        || task.guard.is_some_and(|guard| {
            guard.needs_object && byte_at(text, 0) != b'{'
                || guard.fix.is_some()
                || guard.objection.is_some()
        })
        || task.lowering.is_some_and(|lowering| lowering.wrapper().is_some())
        // For a type, a conversion may change a value that is valid.
        || converts && task.typed.is_some()
    {
        return None;
    }
    let schema = task.schema.filter(|_| task.validates || converts);
    let (kinds, span) = match task.typed.map(|typed| typed.as_written).or(schema) {
        None => read(text, task, sink, leniency),
        Some(schema) => {
            let mut screen = schema.screen(sink)?;
            screen.stops_at_stray_key = task.typed.is_some() || task.guard.is_some();
            read(text, task, &mut screen, leniency)
        }
    }?;
    let verdict = Verdict { grade: Some(kinds.grade()), kinds, cause: None };
    task.refused(kinds).is_empty().then(|| {
        Pipeline::assert_agrees(text, task, verdict);
        (verdict, span)
    })
}

/// Writes the text's value to `sink`, if that needs no search and shows no damage. Gives the kinds
/// of its fixes and warnings, and its span.
#[inline(always)]
pub(super) fn read<U: Unit, S: Sink>(
    text: &[U],
    task: &Task,
    sink: &mut S,
    mut leniency: impl Leniency,
) -> Option<(Kinds, Span)> {
    if task.options.thinking || size_of_val(text) > LIMITS.text_bytes {
        return None;
    }
    // Most texts that are cut off or go on in prose are ruled out before anything is built.
    if is_left_open(text) && !leniency.takes_cut() {
        return None;
    } else if is_wrapped(text) {
        return read_wrapped(text, task, sink, leniency);
    }
    if !(S::STOPS_AT_DUPLICATE && task.takes_json_unseen()) {
        return read_warily(text, task, sink, leniency);
    }
    strict::parse_with(text, sink, &mut leniency).ok()?;
    (leniency.kinds().is_empty() || !has_marks(text)).then(|| (leniency.kinds(), 0..text.len()))
}

/// Whether the text starts with a bracket, and does not end with its partner.
#[inline(always)]
pub(super) fn is_left_open<U: Unit>(text: &[U]) -> bool {
    let (opener, mut bytes) = (byte_at(text, 0), text.iter().map(|unit| unit.byte()));
    matches!(opener, b'{' | b'[') && bytes.rfind(|&byte| byte > b' ') != Some(opener + 2)
}

#[inline(always)]
fn is_wrapped<U: Unit>(text: &[U]) -> bool {
    let start = [byte_at(text, 0), byte_at(text, 1)];
    matches!(start, [b'A'..=b'Z' | b'`'..=b'z', _] | [b'#', b'#']) && text.len() > "Infinity".len()
}

#[inline(never)]
fn read_warily<U: Unit, S: Sink>(
    text: &[U],
    task: &Task,
    sink: &mut S,
    mut leniency: impl Leniency,
) -> Option<(Kinds, Span)> {
    if has_marks(text) {
        return None;
    }
    let mut sink = Wary::new(sink);
    sink.takes_null = task.lowering.is_none();
    strict::parse_with(text, &mut sink, &mut leniency).ok()?;
    Some((leniency.kinds(), 0..text.len()))
}

#[inline(never)]
fn read_wrapped<U: Unit, S: Sink>(
    text: &[U],
    task: &Task,
    sink: &mut S,
    mut leniency: impl Leniency,
) -> Option<(Kinds, Span)> {
    let lone = Lone::in_text(text).filter(|lone| !has_marks(&text[lone.start..]))?;
    let mut sink = Wary::new(sink);
    (sink.takes_null, sink.takes_placeholder) = (task.lowering.is_none(), false);
    let length = strict::parse_value_with(&text[lone.start..], 0, &mut sink, &mut leniency).ok()?;
    let span = lone.start..lone.start + length;
    if leniency.kinds().contains(Kind::Truncated) {
        return None;
    }
    Some((lone.surroundings(text, &span)? | leniency.kinds(), span))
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
