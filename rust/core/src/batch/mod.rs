//! Many texts at once.
//!
//! An [`Examiner`] judges one row after another, [`workers`] spreads rows over threads, a [`Tally`]
//! counts what became of them, [`table`] makes typed [`columns`] of them, and [`check`] turns the
//! lines of a file into records.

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
pub use field::Field;
pub use tally::{Tallies, Tally};

use crate::fix::{Grade, Kinds};
use crate::pipeline::{Cause, Verdict};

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
        }
    }

    /// The one with this name, among those that can be known without reading a text.
    pub fn from_name(name: &str) -> Option<Self> {
        let of_texts = [Cause::Limit, Cause::Refused, Cause::Failed].map(Self::Text);
        let of_rows = [Self::NoText, Self::BadLine, Self::MissingField, Self::SeveralCalls];
        of_texts.into_iter().chain(of_rows).find(|reject| reject.name() == name)
    }
}

/// What is said of a row with [`Reject::NoText`].
pub const NO_TEXT: &str = "There is no reply: it is null";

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
