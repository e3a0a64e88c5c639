//! Ruling out warnings in exact JSON without finding their places.
//!
//! These checks may suspect too much. A suspect text goes to `warnings`, which decides.

use smallvec::SmallVec;

use super::Task;
use crate::fix::{Kind, Kinds};
use crate::memory::OutOfMemory;
use crate::reply::calls::has_swallowed_markup;
use crate::scan;
use crate::sink::{Container, Discard, Flow, Sink, Stopped};
use crate::tape::Value;
use crate::text::{Run, Unit};
use crate::tolerant::may_have_suspicious_escape;

/// The warnings that are looked for here, or that exact JSON cannot give.
const COVERED: [Kind; 8] = [
    Kind::DuplicateKey,
    Kind::NonFiniteNumber,
    Kind::LoneSurrogate,
    Kind::SuspiciousEscape,
    Kind::Elision,
    Kind::SwallowedMarkup,
    Kind::SchemaEcho,
    Kind::AmidProse,
];
/// Up to this many keys are compared in pairs, and more are sorted.
const FEW_KEYS: usize = 12;

/// Whether a [`Wary`] sink that takes all of `text` shows that it gives no denied warning.
#[inline]
pub(super) fn can_vouch_for<U: Unit>(text: &[U], task: &Task) -> bool {
    let denied = task.options.deny & Kinds::WARNINGS;
    (denied - COVERED.into_iter().collect()).is_empty()
        && !(denied.contains(Kind::SuspiciousEscape) && may_have_suspicious_escape(text))
}

/// Whether `value`, which is all of `text`, surely gives no denied warning.
pub(super) fn rules_out_warnings<U: Unit>(text: &[U], value: Value<'_>, task: &Task) -> bool {
    can_vouch_for(text, task) && value.replay(&mut Wary::new(&mut Discard, true)).is_ok()
}

/// A sink that passes a value on to another, and stops at anything that may give a warning.
pub(super) struct Wary<'s, S> {
    sink: &'s mut S,
    takes_null: bool,
    /// A hash of each key of the objects that are open.
    keys: SmallVec<[u64; 32]>,
}

impl<'s, S> Wary<'s, S> {
    /// Without `takes_null` it stops at a null too, which may stand for an absent property.
    #[inline]
    pub fn new(sink: &'s mut S, takes_null: bool) -> Self {
        Self { sink, takes_null, keys: SmallVec::new() }
    }
}

#[inline(always)]
fn stop_if(is_suspect: bool) -> Flow {
    if is_suspect { Err(Stopped) } else { Ok(()) }
}

fn has_surrogate<U: Unit>(content: &[U]) -> bool {
    match U::as_utf8(content) {
        Some(bytes) => simdutf8::basic::from_utf8(bytes).is_err(),
        None => content.iter().fold(false, |found, unit| found | (unit.code() >> 11 == 0x1B)),
    }
}

#[inline(always)]
fn may_hold_markup<U: Unit>(content: &[U]) -> bool {
    content.len() >= "<arg_key>".len()
        && scan::find_any(content, 0, [b'<']) < content.len()
        && U::as_utf8(content).is_none_or(has_swallowed_markup)
}

/// Equal keys of one text come in units of one width, so they have one hash.
#[inline(always)]
fn hash<U: Unit>(key: &[U]) -> u64 {
    key.iter().fold(1, |hash, unit| hash.wrapping_mul(257).wrapping_add(unit.code().into()))
}

fn has_repeat(hashes: &mut [u64]) -> bool {
    if hashes.len() <= FEW_KEYS {
        return (1..hashes.len())
            .any(|later| hashes[..later].iter().any(|&one| one == hashes[later]));
    }
    hashes.sort_unstable();
    hashes.windows(2).any(|pair| pair[0] == pair[1])
}

impl<S: Sink> Sink for Wary<'_, S> {
    type Open = S::Open;
    const READS_SPELLING: bool = S::READS_SPELLING;

    #[inline(always)]
    fn null(&mut self) -> Flow {
        stop_if(!self.takes_null)?;
        self.sink.null()
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        self.sink.bool(value)
    }

    #[inline(always)]
    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow {
        self.sink.int(value, spelling)
    }

    #[inline(always)]
    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow {
        stop_if(!value.is_finite())?;
        self.sink.float(value, spelling)
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.sink.big_int(digits)
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        stop_if(!ascii && has_surrogate(content.units()) || may_hold_markup(content.units()))?;
        self.sink.string(content, ascii)
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        let key = hash(content.units());
        // Every echo of a schema has this key.
        stop_if(key == hash(b"properties") || !ascii && has_surrogate(content.units()))?;
        stop_if(content.units().iter().any(|unit| unit.byte() == b'<'))?;
        if self.keys.try_reserve(1).is_err() {
            OutOfMemory.unwind();
        }
        self.keys.push(key);
        self.sink.key(content, ascii)
    }

    #[inline(always)]
    fn begin(&mut self, container: Container) -> S::Open {
        self.sink.begin(container)
    }

    #[inline(always)]
    fn end(&mut self, container: Container, open: S::Open, count: usize) -> Flow {
        if container == Container::Object {
            let first = self.keys.len() - count;
            stop_if(has_repeat(&mut self.keys[first..]))?;
            self.keys.truncate(first);
        }
        self.sink.end(container, open, count)
    }
}
