//! From a text to a verdict: strict parsing, and only if that fails the search and repair; then
//! the options, and the schema.
//!
//! [`Pipeline::judge`] does no more than a verdict takes. [`Pipeline::report`] reads the text
//! again to say where everything is.

mod direct;
mod messages;
mod options;
mod report;
mod rows;
mod stop;

pub use direct::accept_directly;
pub use messages::Rejection;
pub use options::{Cause, Options, Task};
pub use report::Report;
pub use stop::Stop;

use std::mem;

use crate::extract::{Extractor, lone_value};
use crate::fix::{Fix, Grade, Kind, Kinds};
use crate::limits::{LIMITS, Limit};
use crate::reading::Reading;
use crate::schema::Coerced;
use crate::sink::Discard;
use crate::source::{Halt, Source};
use crate::strict::{self, ErrorKind};
use crate::tape::{Value, View};
use crate::text::Unit;
use crate::tolerant::Partial;
use crate::warnings;

/// Working memory for a larger text than this is not kept for the next.
const KEPT_UNITS: usize = 1 << 18;

/// What became of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    /// `None` when no value was found.
    pub grade: Option<Grade>,
    /// The kinds of the fixes. Those of the warnings are among them only if they were looked for.
    pub kinds: Kinds,
    /// `None` when the value is accepted.
    pub cause: Option<Cause>,
}

impl Verdict {
    fn without_value(cause: Cause) -> Self {
        Self { grade: None, kinds: Kinds::NONE, cause: Some(cause) }
    }
}

/// A limit that was passed, and where in the text.
type Passed = (Limit, usize);

/// The value that was found, and what was then made of it.
#[derive(Debug, Default)]
struct Found {
    reading: Reading,
    coerced: Option<Coerced>,
    limit: Option<Passed>,
}

impl Found {
    #[inline]
    fn value(&self) -> Option<Value<'_>> {
        let tape = self.coerced.as_ref().map_or(&self.reading.tape, |coerced| &coerced.tape);
        (!tape.is_empty()).then(|| tape.root())
    }

    /// Holds a value that was read with `kinds` to the stop, the schema and the options.
    #[inline]
    fn settle(&mut self, mut kinds: Kinds, text_len: usize, task: &Task) -> Verdict {
        if task.stop == Stop::Truncated && !kinds.contains(Kind::Truncated) {
            self.cut_by_stop(text_len, task.options.partial);
            kinds |= Kind::Truncated;
        }
        let is_valid = self.meet_schema(task).unwrap_or_else(|limit| {
            self.limit = Some((limit, self.reading.span.start));
            false
        });
        for change in self.coerced.iter().flat_map(|coerced| &coerced.changes) {
            kinds |= change.kind.fix_kind();
        }
        let refused = task.options.refused(kinds);
        let cause = if self.limit.is_some() {
            Some(Cause::Limit)
        } else if task.stop != Stop::Complete {
            task.stop.cause()
        } else if refused.contains(Kind::Truncated) || self.reading.tape.is_empty() {
            Some(Cause::Truncated)
        } else if !refused.is_empty() {
            Some(Cause::RepairRefused)
        } else {
            (!is_valid).then_some(Cause::Schema)
        };
        Verdict { grade: Some(kinds.grade()), kinds, cause }
    }

    /// The value looks whole, but the provider says that there was more to come.
    #[cold]
    fn cut_by_stop(&mut self, text_len: usize, partial: Partial) {
        let Reading { tape, fixes, span, .. } = &mut self.reading;
        let is_number =
            matches!(tape.root().view(), View::Int(_) | View::BigInt(_) | View::Float(_));
        let is_withheld = is_number && span.end == text_len && partial != Partial::All;
        let dropped = if is_withheld { span.start } else { text_len };
        fixes.push(Fix::new(Kind::Truncated, dropped..text_len, 0));
        if is_withheld {
            tape.clear();
        }
    }

    #[inline]
    fn meet_schema(&mut self, task: &Task) -> Result<bool, Limit> {
        let (Some(schema), false) = (task.schema, self.reading.tape.is_empty()) else {
            return Ok(true);
        };
        let coerces = !task.options.coerce.is_empty();
        if !(task.validates || coerces) || schema.is_valid(self.reading.tape.root())? {
            return Ok(true);
        }
        if coerces {
            self.coerced = schema.coerce(&self.reading.tape, task.options.coerce)?;
        }
        match &self.coerced {
            _ if !task.validates => Ok(true),
            Some(coerced) => schema.is_valid(coerced.tape.root()),
            None => Ok(false),
        }
    }
}

/// Reads one text after another in the same memory.
#[derive(Debug, Default)]
pub struct Pipeline {
    extractor: Extractor,
    found: Found,
}

impl Pipeline {
    /// Decides about a text. Its best reading is then in [`Pipeline::value`].
    #[inline]
    pub fn judge<U: Unit>(&mut self, text: &[U], task: &Task) -> Verdict {
        if !(task.options.deny & Kinds::WARNINGS).is_empty() {
            let report = self.report(text, task);
            self.found = report.found;
            return report.verdict;
        }
        self.found.reading.clear();
        (self.found.coerced, self.found.limit) = (None, None);
        match self.read(text, task) {
            Ok(Some(kinds)) => self.found.settle(kinds, text.len(), task),
            other => {
                self.found.reading.clear();
                let cause = task.stop.cause().unwrap_or(Cause::NoJson);
                Verdict::without_value(if other.is_err() { Cause::Limit } else { cause })
            }
        }
    }

    /// The best reading of the text that was judged last, accepted or not.
    #[inline]
    pub fn value(&self) -> Option<Value<'_>> {
        self.found.value()
    }

    /// Gives back the memory that a text of `units` took, if that is much.
    #[inline]
    pub fn shrink_after(&mut self, units: usize) {
        if units > KEPT_UNITS {
            *self = Self::default();
        }
    }

    #[inline]
    fn read<U: Unit>(&mut self, text: &[U], task: &Task) -> Result<Option<Kinds>, Passed> {
        let reading = &mut self.found.reading;
        let as_is = task.options.takes_json_as_is();
        if is_exact(text, &mut reading.tape)? && as_is {
            let last = text.iter().rposition(|unit| unit.byte() > b' ');
            reading.span = 0..last.map_or(0, |last| last + 1);
            return Ok(Some(Kinds::NONE));
        }
        reading.tape.clear();
        if as_is && let Some(kinds) = lone_value(text, &mut reading.tape) {
            return Ok(Some(kinds));
        }
        self.search(text, task, false, false)?;
        Ok(self.extractor.best().map(|best| {
            mem::swap(best, &mut self.found.reading);
            self.found.reading.kinds()
        }))
    }

    fn search<U: Unit>(
        &mut self,
        text: &[U],
        task: &Task,
        locate: bool,
        keeps_all: bool,
    ) -> Result<(), Passed> {
        self.extractor.reset(&task.options, locate, keeps_all);
        match self.extractor.run(&Source::new(text, true), task.schema) {
            Err(Halt::Limit(limit)) => Err((limit, self.extractor.position())),
            _ => Ok(()),
        }
    }

    /// The verdict that [`Pipeline::judge`] gives, with every fix, warning and violation.
    pub fn report<U: Unit>(&mut self, text: &[U], task: &Task) -> Report {
        match self.locate(text, task, false).map(|mut readings| readings.pop()) {
            Ok(Some(reading)) => Self::report_on(reading, text, task),
            Ok(None) => Report::of_nothing(task, None, self.extractor.ended_in_reasoning()),
            Err(passed) => Report::of_nothing(task, Some(passed), false),
        }
    }

    /// A report for every value of the text, in order. A text that passes a limit gives one
    /// report, which says so, and so does one with no value whose stop was not complete.
    pub fn report_all<U: Unit>(&mut self, text: &[U], task: &Task) -> Vec<Report> {
        match self.locate(text, task, true) {
            Ok(readings) if readings.is_empty() && task.stop != Stop::Complete => {
                vec![Report::of_nothing(task, None, false)]
            }
            Ok(readings) => {
                readings.into_iter().map(|reading| Self::report_on(reading, text, task)).collect()
            }
            Err(passed) => vec![Report::of_nothing(task, Some(passed), false)],
        }
    }

    /// Reads the text so that every node has its span.
    pub(crate) fn locate<U: Unit>(
        &mut self,
        text: &[U],
        task: &Task,
        keeps_all: bool,
    ) -> Result<Vec<Reading>, Passed> {
        let as_is = task.options.takes_json_as_is();
        if !(is_exact(text, &mut Discard)? && as_is) {
            if let Some(rows) = (keeps_all && as_is).then(|| rows::with_scalars(text)).flatten() {
                return rows;
            }
            self.search(text, task, true, keeps_all)?;
            return Ok(self.extractor.take_all());
        }
        Ok(vec![rows::located(text, 0)])
    }

    pub(crate) fn report_on<U: Unit>(reading: Reading, text: &[U], task: &Task) -> Report {
        let warnings = warnings::find(text, &reading, task.schema);
        let kinds =
            reading.kinds() | warnings.iter().map(|warning| warning.kind).collect::<Kinds>();
        let mut found = Found { reading, ..Found::default() };
        let verdict = found.settle(kinds, text.len(), task);
        Report::new(found, verdict, warnings, task)
    }
}

#[inline]
fn is_exact<U: Unit>(text: &[U], sink: &mut impl crate::sink::Sink) -> Result<bool, Passed> {
    if size_of_val(text) > LIMITS.text_bytes {
        return Err((Limit::TextSize, 0));
    }
    match strict::parse(text, sink) {
        Err(error) if error.kind == ErrorKind::Depth => Err((Limit::Depth, error.offset)),
        outcome => Ok(outcome.is_ok()),
    }
}
