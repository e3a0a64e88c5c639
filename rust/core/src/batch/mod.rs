//! Many texts at once.
//!
//! An [`Examiner`] judges one row after another, [`workers`] spreads rows over threads, a [`Tally`]
//! counts what became of them, [`table`] makes typed [`columns`] of them, and [`check`] turns the
//! lines of a file into records. Where a row has tool [`calls`], an inspector judges it.

pub mod calls;
pub mod check;
pub mod columns;
mod examiner;
mod faults;
mod field;
pub mod table;
mod tally;
pub mod workers;

use std::hash::BuildHasher;

pub use examiner::{Examiner, Explanation, Rules};
pub use faults::{Count, Fault, Faults, Offences, RowAddress, offending_value};
pub use field::{Field, Trail};
pub use tally::{Tallies, Tally};

use crate::fix::{Grade, Kinds};
use crate::path::{printable, quoted};
use crate::pipeline::{Cause, Stop, Verdict};
use crate::tape::Tape;

/// The bytes of a provider's reason, or of a label, that a message quotes.
const QUOTED_BYTES: usize = 500;

/// Why a row was not accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reject {
    /// For a cause that a single text can have too.
    Text(Cause),
    /// There is a null in place of the text.
    NoText,
    /// The line is not a row of its file's format.
    BadLine,
    /// The row lacks the field that should hold the text.
    MissingField,
    /// The reply has several tool calls, so that none of them is the answer.
    SeveralCalls,
    /// The value is valid, but its typed column cannot hold it.
    DoesNotFit,
    /// The row's label names no schema.
    UnknownSchema,
    /// The row's own tools cannot be compiled.
    BadTools,
    /// The reply has no tool call, and one is wanted.
    NoCall,
}

impl Reject {
    /// The public name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Text(cause) => cause.name(),
            Self::NoText => "no_text",
            Self::BadLine => "bad_line",
            Self::MissingField => "missing_field",
            Self::SeveralCalls => "several_calls",
            Self::DoesNotFit => "does_not_fit",
            Self::UnknownSchema => "unknown_schema",
            Self::BadTools => "bad_tools",
            Self::NoCall => "no_call",
        }
    }
}

/// What is said of a row with [`Reject::NoText`].
pub const NO_TEXT: &str = "There is no reply: it is null";

fn beginning(text: &[u8]) -> &[u8] {
    let is_start = |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xC0 != 0x80);
    &text[..(QUOTED_BYTES.min(text.len())..).find(is_start).unwrap_or_default()]
}

/// What is said of a turn that did not end, with the provider's reason.
pub fn why_stopped(stop: Stop, reason: Option<&[u8]>) -> String {
    let problem = match stop {
        Stop::Refused => "The model refused to answer",
        Stop::Paused => "The model paused before it had finished",
        Stop::Failed if reason.is_none() => "The reply failed, or ended for no known reason",
        Stop::Failed => "The request failed",
        Stop::Truncated | Stop::Complete => "The model was cut off",
    };
    let reason = reason.filter(|reason| !reason.is_empty());
    reason.map_or(problem.into(), |reason| format!("{problem}: {}", printable(beginning(reason))))
}

/// What is said of a row whose word for its stop is of no provider that we know.
pub fn unknown_stop(word: &[u8]) -> String {
    format!("The stop {} is not known, so the reply may be incomplete", quoted(beginning(word)))
}

/// What is said of a row with [`Reject::UnknownSchema`].
pub fn unknown_schema(label: Option<&[u8]>, names: &[Vec<u8>]) -> String {
    let known = Vec::from_iter(names.iter().take(20).map(|name| quoted(name))).join(", ");
    let problem = label.map_or("The row has no label".into(), |label| {
        format!("There is no schema for the label {}", quoted(beginning(label)))
    });
    format!("{problem}; the schemas are {known}{}", if names.len() > 20 { ", ..." } else { "" })
}

/// Appends a string in the tape's encoding as JSON.
pub fn push_string(out: &mut Vec<u8>, content: &[u8]) {
    let mut tape = Tape::default();
    tape.push_string(content);
    tape.root().write_json(out);
}

/// Tells bytes from any others that they are likely to be confused with. The same in every run.
#[inline]
pub fn fingerprint(bytes: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(bytes)
}

/// What became of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outcome {
    /// `None` when no value was found.
    pub grade: Option<Grade>,
    /// The kinds of its fixes and its warnings.
    pub kinds: Kinds,
    /// `None` when the row is accepted.
    pub reject: Option<Reject>,
}

impl Outcome {
    /// The names of its warnings.
    pub fn warnings(self) -> impl Iterator<Item = &'static str> {
        (self.kinds & Kinds::WARNINGS).names()
    }

    /// The verdict on the row's text, unless the row has none.
    pub fn verdict(self) -> Option<Verdict> {
        let cause = match self.reject {
            None => None,
            Some(Reject::Text(cause)) => Some(cause),
            Some(_) => return None,
        };
        Some(Verdict { grade: self.grade, kinds: self.kinds, cause })
    }

    /// As [`Verdict::conclude`].
    #[inline]
    pub fn conclude<E>(self, accepts: impl FnOnce() -> Result<bool, E>) -> Result<Self, E> {
        self.verdict().map_or(Ok(self), |verdict| verdict.conclude(accepts).map(Self::from))
    }
}

impl From<Reject> for Outcome {
    fn from(reject: Reject) -> Self {
        Self { grade: None, kinds: Kinds::NONE, reject: Some(reject) }
    }
}

impl From<Verdict> for Outcome {
    #[inline]
    fn from(Verdict { grade, kinds, cause }: Verdict) -> Self {
        Self { grade, kinds, reject: cause.map(Reject::Text) }
    }
}
