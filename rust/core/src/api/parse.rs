//! Reading a whole reply.

use std::borrow::Cow;

use super::{Schema, json_of};
use crate::fix::{Fix, Grade};
use crate::path::Path;
use crate::pipeline::{Cause, Options, Pipeline, Report, Stop, Task};
use crate::schema::Violation;

/// How a reply is to be read. By default, any value that needs no guess is accepted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings<'s> {
    /// Chooses among the values of a reply, and judges the chosen one.
    pub schema: Option<&'s Schema>,
    /// What is accepted.
    pub options: Options,
    /// Why the model stopped. Only a complete reply is accepted.
    pub stop: Stop,
}

impl<'s> Settings<'s> {
    pub(super) fn task(&self) -> Task<'s> {
        let schema = self.schema.map(|schema| &*schema.0);
        Task { schema, options: self.options, stop: self.stop, ..Task::DEFAULT }
    }
}

/// Reads the value that a model's reply holds. Bad text gives a result that is not accepted.
///
/// ```
/// use jsonladder_core::{Cause, Grade, Kinds, Settings, parse};
///
/// let mut settings = Settings::default();
/// let parsed = parse("[1 2]", &settings);
/// assert_eq!((parsed.grade(), parsed.cause()), (Some(Grade::Guessed), Some(Cause::RepairRefused)));
///
/// settings.options.allow = Kinds::up_to(Grade::Guessed);
/// assert_eq!(parse("[1 2]", &settings).value()?, "[1, 2]");
/// # Ok::<(), jsonladder_core::Refusal>(())
/// ```
pub fn parse<'t>(text: &'t str, settings: &Settings) -> Parsed<'t> {
    Parsed::new(text.into(), &settings.task())
}

/// Reads every value in a reply, in order.
///
/// ```
/// use jsonladder_core::{Settings, parse_all};
///
/// let rows = parse_all("{\"n\": 1}\n{\"n\": 2}\n{\"n\":", &Settings::default());
/// assert_eq!(Vec::from_iter(rows.iter().map(|row| row.is_accepted())), [true, true, false]);
/// ```
pub fn parse_all<'t>(text: &'t str, settings: &Settings) -> Vec<Parsed<'t>> {
    let reports = Pipeline::default().report_all(text.as_bytes(), &settings.task());
    reports.into_iter().map(|report| Parsed { text: text.into(), report }).collect()
}

/// What became of one text.
#[derive(Debug)]
pub struct Parsed<'t> {
    pub(super) text: Cow<'t, str>,
    pub(super) report: Report,
}

/// Why a text was not accepted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
#[non_exhaustive]
pub struct Refusal {
    /// The kind of reason.
    pub cause: Cause,
    /// What is wrong, in words.
    pub problem: String,
    /// Where in the text, in bytes.
    pub offset: usize,
}

impl<'t> Parsed<'t> {
    pub(super) fn new(text: Cow<'t, str>, task: &Task) -> Self {
        Self { report: Pipeline::default().report(text.as_bytes(), task), text }
    }

    /// Whether a value was found and allowed, meets the schema, and came with a complete stop.
    pub fn is_accepted(&self) -> bool {
        self.cause().is_none()
    }

    /// The accepted value as JSON text, for `serde_json` or the like. `NaN` and `Infinity` stay
    /// unless [`Kind::NonFiniteNumber`](crate::Kind::NonFiniteNumber) is denied.
    pub fn value(&self) -> Result<String, Refusal> {
        match self.cause().zip(self.report.rejection(self.text.as_bytes())) {
            Some((cause, why)) => Err(Refusal { cause, problem: why.problem, offset: why.offset }),
            None => Ok(self.data().unwrap_or_default()),
        }
    }

    /// The best reading as JSON text, accepted or not.
    pub fn data(&self) -> Option<String> {
        self.report.value().map(json_of)
    }

    /// The worst grade among the fixes; `None` when the text holds no JSON.
    pub fn grade(&self) -> Option<Grade> {
        self.report.verdict.grade
    }

    /// Why the value was not accepted; `None` when it was.
    pub fn cause(&self) -> Option<Cause> {
        self.report.verdict.cause
    }

    /// What reading took, in the order of the text.
    pub fn fixes(&self) -> &[Fix] {
        &self.report.fixes
    }

    /// What is accepted but suspect.
    pub fn warnings(&self) -> &[Fix] {
        &self.report.warnings
    }

    /// The place in the value that one of its fixes or warnings concerns.
    pub fn path_of(&self, fix: Fix) -> Path {
        self.report.path(fix)
    }

    /// The first ways in which the best reading breaks the schema.
    pub fn violations(&self) -> &[Violation] {
        &self.report.violations.listed
    }

    /// Text for the model: the cause first, then the violations. Empty when accepted.
    pub fn feedback(&self) -> String {
        self.report.feedback(self.text.as_bytes())
    }
}
