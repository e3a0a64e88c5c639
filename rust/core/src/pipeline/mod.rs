//! From a text to a verdict: strict parsing, and only if that fails the search and repair; then
//! the rules in `verdict`.
//!
//! [`Pipeline::judge`] does no more than a verdict takes. [`Pipeline::report`] reads the text
//! again to say where everything is.

mod direct;
mod messages;
mod options;
mod report;
mod rows;
mod stop;
mod verdict;
mod wary;

#[cfg(feature = "batch")]
pub(crate) use direct::accept_as_written;
pub use direct::{LARGE_BYTES, accept_directly, accept_in_place};
pub use messages::Rejection;
pub use options::{Cause, Guard, Options, Task};
pub use report::Report;
pub use stop::Stop;
pub use verdict::Verdict;

use std::mem;

use crate::extract::{Extractor, lone_value};
use crate::fix::Kinds;
use crate::limits::{LIMITS, Limit};
use crate::reading::Reading;
use crate::schema::{Budget, Violations};
use crate::sink::{Discard, Sink};
use crate::source::{Halt, Source};
use crate::strict::{self, ErrorKind, Leniency, Strict};
use crate::tape::Value;
use crate::text::Unit;
use crate::tolerant::Habits;
use crate::warnings;
use verdict::{Found, Overrun};

/// Working memory for a larger text than this is not kept for the next.
const KEPT_UNITS: usize = 1 << 18;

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
        self.found.clear();
        self.extractor.budget = Budget::default();
        let read = if (task.options.deny & Kinds::WARNINGS).is_empty() {
            self.read(text, task)
        } else if self.read_unsuspicious(text, task) {
            Ok(Some(Kinds::NONE))
        } else {
            let report = self.report(text, task);
            self.found = report.found;
            return report.verdict;
        };
        if let Ok(Some(kinds)) = read {
            return self.found.settle(kinds, text.len(), task, &mut self.extractor.budget);
        }
        self.found.reading.clear();
        self.found.overrun = read.err();
        Verdict::without_value(read.is_err(), task.stop)
    }

    /// As [`Pipeline::judge`], for a text that is of no use unless it is JSON. Nothing is searched
    /// for or repaired, so any other text has no value.
    pub fn judge_json<U: Unit>(&mut self, text: &[U], task: &Task) -> Verdict {
        self.found.clear();
        self.extractor.budget = Budget::default();
        let read = self.read_whole(text, &mut Strict);
        if read == Ok(true) {
            return self.found.settle(Kinds::NONE, text.len(), task, &mut self.extractor.budget);
        }
        self.found.overrun = read.err();
        Verdict::without_value(read.is_err(), task.stop)
    }

    /// The limit that the text which was judged last has passed.
    pub fn limit(&self) -> Option<Limit> {
        self.found.overrun.map(|overrun| overrun.limit)
    }

    /// How the value that was judged last breaks the task's schema.
    pub fn violations(&mut self, task: &Task) -> Result<Violations, Limit> {
        self.found.violations(task, &mut self.extractor.budget)
    }

    /// Whether the value that was judged last is no longer the one that was read, because a
    /// lowering was undone or a conversion made.
    #[inline]
    pub fn has_rewritten(&self) -> bool {
        self.found.restored.is_some() || self.found.coerced.is_some()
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

    /// Whether the text is JSON, but for what `leniency` takes. If so, it has been read.
    #[inline]
    fn read_whole<U: Unit>(
        &mut self,
        text: &[U],
        leniency: &mut impl Leniency,
    ) -> Result<bool, Overrun> {
        let reading = &mut self.found.reading;
        let outcome = is_one_value(text, &mut reading.tape, leniency);
        if outcome == Ok(true) {
            let last = text.iter().rposition(|unit| unit.byte() > b' ');
            reading.span = 0..last.map_or(0, |last| last + 1);
        } else {
            reading.tape.clear();
        }
        outcome
    }

    /// Whether the text is JSON that surely gives no warning. If so, it has been read.
    fn read_unsuspicious<U: Unit>(&mut self, text: &[U], task: &Task) -> bool {
        task.options.takes_as_is(text)
            && self.read_whole(text, &mut Strict) == Ok(true)
            && wary::rules_out_warnings(text, self.found.reading.tape.root(), task)
    }

    #[inline]
    fn read<U: Unit>(&mut self, text: &[U], task: &Task) -> Result<Option<Kinds>, Overrun> {
        let as_is = task.options.takes_as_is(text);
        let mut habits = Habits::default();
        if self.read_whole(text, &mut habits)? && as_is {
            return Ok(Some(habits.kinds()));
        }
        let tape = &mut self.found.reading.tape;
        if as_is && let Some((kinds, span)) = lone_value(text, tape, Habits::default()) {
            self.found.reading.span = span;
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
    ) -> Result<(), Overrun> {
        self.extractor.reset(&task.options, locate, keeps_all);
        let wrapped = task.lowering.and_then(|lowering| lowering.schema_if_wrapped(text));
        match self.extractor.run(&Source::new(text, true), wrapped.or(task.schema)) {
            Err(Halt::Limit(limit)) => Err(Overrun { limit, offset: self.extractor.position() }),
            _ => Ok(()),
        }
    }

    /// The verdict that [`Pipeline::judge`] gives, with every fix, warning and violation.
    pub fn report<U: Unit>(&mut self, text: &[U], task: &Task) -> Report {
        match self.locate(text, task, false).map(|mut readings| readings.pop()) {
            Ok(Some(reading)) => {
                Self::report_within(reading, text, task, &mut self.extractor.budget)
            }
            Ok(None) => Report::of_nothing(task, None, self.extractor.ended_in_reasoning()),
            Err(overrun) => Report::of_nothing(task, Some(overrun), false),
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
                let budget = &mut self.extractor.budget;
                readings
                    .into_iter()
                    .map(|reading| Self::report_within(reading, text, task, budget))
                    .collect()
            }
            Err(overrun) => vec![Report::of_nothing(task, Some(overrun), false)],
        }
    }

    /// Reads the text so that every node has its span.
    pub(crate) fn locate<U: Unit>(
        &mut self,
        text: &[U],
        task: &Task,
        keeps_all: bool,
    ) -> Result<Vec<Reading>, Overrun> {
        self.extractor.budget = Budget::default();
        let as_is = task.options.takes_as_is(text);
        if !(is_one_value(text, &mut Discard, &mut Strict)? && as_is) {
            if keeps_all
                && !task.options.thinking
                && let Some(rows) = rows::with_scalars(text, task.options.latex)
            {
                return rows;
            }
            self.search(text, task, true, keeps_all)?;
            return Ok(self.extractor.take_all());
        }
        Ok(vec![rows::located(text, 0, false)])
    }

    /// The report on a reading that has a span for every node.
    pub fn report_on<U: Unit>(reading: Reading, text: &[U], task: &Task) -> Report {
        Self::report_within(reading, text, task, &mut Budget::default())
    }

    /// As [`Pipeline::report_on`], for one of several readings that share a budget.
    pub(crate) fn report_within<U: Unit>(
        reading: Reading,
        text: &[U],
        task: &Task,
        budget: &mut Budget,
    ) -> Report {
        let warnings = warnings::find(text, &reading, task.schema, budget);
        let kinds =
            reading.kinds() | warnings.iter().map(|warning| warning.kind).collect::<Kinds>();
        let mut found = Found { reading, ..Found::default() };
        let verdict = found.settle(kinds, text.len(), task, budget);
        Report::new(found, verdict, warnings, task, budget)
    }
}

#[inline]
fn is_one_value<U: Unit>(
    text: &[U],
    sink: &mut impl Sink,
    leniency: &mut impl Leniency,
) -> Result<bool, Overrun> {
    if size_of_val(text) > LIMITS.text_bytes {
        return Err(Overrun { limit: Limit::TextSize, offset: 0 });
    }
    match strict::parse_with(text, sink, leniency) {
        Err(error) if error.kind == ErrorKind::Depth && leniency.kinds().is_empty() => {
            Err(Overrun { limit: Limit::Depth, offset: error.offset })
        }
        outcome => Ok(outcome.is_ok()),
    }
}
