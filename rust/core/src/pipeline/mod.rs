//! From a text to a verdict: strict parsing, and only if that fails the search and repair; then
//! the rules in `verdict`.
//!
//! [`Pipeline::judge`] does no more than a verdict takes. [`Pipeline::report`] reads the text
//! again to say where everything is.

mod direct;
mod elements;
mod messages;
mod options;
mod report;
mod rows;
mod stop;
mod verdict;

#[cfg(feature = "batch")]
pub(crate) use direct::accept_as_written;
pub use direct::{LARGE_BYTES, accept_directly, accept_in_place};
pub use elements::Element;
pub use messages::Rejection;
pub use options::{Cause, DropIn, Guard, Objection, Task, Typed};
pub use report::Report;
pub use rows::Row;
pub use stop::Stop;
pub use verdict::Verdict;

use crate::extract::Extractor;
use crate::fix::{Kind, Kinds};
use crate::limits::{LIMITS, Limit};
use crate::memory::Buffer;
pub use crate::options::Options;
use crate::reading::Reading;
use crate::schema::{Budget, Violations};
use crate::sink::{Discard, Sink};
use crate::source::{Halt, Source};
use crate::strict::{self, ErrorKind, Leniency, RawControls, Strict};
use crate::tape::Value;
use crate::text::Unit;
use crate::tolerant::Habits;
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
        let Some(kinds) = self.read_directly(text, task) else {
            return self.judge_in_full(text, task);
        };
        self.extractor.budget = Budget::default();
        if task.is_label(text) {
            return self.judge_in_full(text, task);
        }
        let verdict = self.found.settle(kinds, text.len(), task, &mut self.extractor.budget);
        Self::assert_agrees(text, task, verdict);
        verdict
    }

    /// [`Pipeline::judge`], for a text that [`accept_directly`] has turned down.
    #[inline]
    pub fn judge_again<U: Unit>(&mut self, text: &[U], task: &Task) -> Verdict {
        // Then it was the text itself, which the short cut would turn down again.
        let is_unconstrained = task.schema.is_none()
            && task.stop == Stop::Complete
            && size_of_val(text) < LARGE_BYTES
            && task.drop_in != Some(DropIn::Lenient)
            && !task.options.allow.is_empty()
            && (task.options.allow.contains(Kind::Truncated) || !direct::is_left_open(text));
        if is_unconstrained { self.judge_in_full(text, task) } else { self.judge(text, task) }
    }

    #[inline]
    fn read_directly<U: Unit>(&mut self, text: &[U], task: &Task) -> Option<Kinds> {
        let reading = &mut self.found.reading;
        let mut controls = RawControls::default();
        let is_json = task.takes_json_unseen()
            && !direct::is_left_open(text)
            && Ok(true)
                == match task.drop_in {
                    Some(DropIn::Lenient) => is_one_value(text, &mut reading.tape, &mut controls),
                    _ => is_one_value(text, &mut reading.tape, &mut Strict),
                };
        let (kinds, span) = match is_json {
            true => (controls.kinds(), 0..text.len()),
            false => {
                reading.tape.clear();
                let habits = Habits { partial: Some(task.options.partial), ..Habits::ALL };
                direct::read(text, task, &mut reading.tape, habits)?
            }
        };
        let end = text[..span.end].iter().rposition(|unit| unit.byte() > b' ');
        reading.span = span.start..end.map_or(0, |last| last + 1);
        Some(kinds)
    }

    fn judge_in_full<U: Unit>(&mut self, text: &[U], task: &Task) -> Verdict {
        self.found.clear();
        let is_found = self.search(text, task, false).map(|only| {
            only.map(|reading| self.found.reading = reading).is_some()
                || self.extractor.swap_best(&mut self.found.reading)
        });
        if is_found == Ok(true) {
            return self.found.settle_located(text, task, &mut self.extractor.budget);
        }
        self.found.overrun = is_found.err();
        Verdict::without_value(is_found.is_err(), task)
    }

    /// In a build with assertions, holds the verdict of a short cut to that of the full search.
    #[inline(always)]
    fn assert_agrees<U: Unit>(text: &[U], task: &Task, verdict: Verdict) {
        // A drop-in does not look for warnings, and only the short cut knows `strict=False`.
        let unseen = if task.takes_json_unseen() { Kinds::WARNINGS } else { Kinds::NONE };
        let seen = |verdict: Verdict| Verdict { kinds: verdict.kinds - unseen, ..verdict };
        if text.len() <= KEPT_UNITS && task.drop_in != Some(DropIn::Lenient) {
            debug_assert_eq!(seen(verdict), seen(Self::default().judge_in_full(text, task)));
        }
    }

    /// As [`Pipeline::judge`], for a text that is of no use unless it is JSON. Nothing is searched
    /// for or repaired, so any other text has no value.
    pub fn judge_json<U: Unit>(&mut self, text: &[U], task: &Task) -> Verdict {
        self.found.clear();
        self.extractor.budget = Budget::default();
        let read = is_one_value(text, &mut self.found.reading.tape, &mut Strict);
        if read == Ok(true) {
            return self.found.settle(Kinds::NONE, text.len(), task, &mut self.extractor.budget);
        }
        self.found.reading.clear();
        self.found.overrun = read.err();
        Verdict::without_value(read.is_err(), task)
    }

    /// The limit that the text which was judged last has passed.
    pub fn limit(&self) -> Option<Limit> {
        self.found.overrun.map(|overrun| overrun.limit)
    }

    /// How the value that was judged last breaks the task's schema.
    pub fn violations(&mut self, task: &Task) -> Result<Violations, Limit> {
        self.found.violations(task, true, &mut self.extractor.budget)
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

    /// Gives the reading of a text that is JSON. Those of any other are left in the extractor.
    fn search<U: Unit>(
        &mut self,
        text: &[U],
        task: &Task,
        keeps_all: bool,
    ) -> Result<Option<Reading>, Overrun> {
        self.extractor.budget = Budget::default();
        if is_one_value(text, &mut Discard, &mut Strict)?
            && !task.options.thinking
            && !task.is_label(text)
        {
            return Ok(Some(rows::located(text, 0, task.latex_mode())));
        }
        self.extractor.reset(&task.options, keeps_all);
        let wrapped = task.lowering.and_then(|lowering| lowering.schema_if_wrapped(text));
        match self.extractor.run(&Source::new(text, true), wrapped.or(task.schema)) {
            Err(Halt::Limit(limit)) => Err(Overrun { limit, offset: self.extractor.position() }),
            _ => Ok(None),
        }
    }

    /// The verdict that [`Pipeline::judge`] gives, with every fix, warning and violation.
    pub fn report<U: Unit>(&mut self, text: &[U], task: &Task) -> Report {
        match self.locate(text, task, false).map(|mut readings| readings.pop()) {
            Ok(Some(reading)) => {
                Self::report_within(reading, text, task, &mut self.extractor.budget)
            }
            Ok(None) => Report::of_nothing(task, None, self.extractor.unfinished_part()),
            Err(overrun) => Report::of_nothing(task, Some(overrun), None),
        }
    }

    /// A report for every value of the text, in order. A text that passes a limit gives one
    /// report, which says so, and so does one with no value whose stop was not complete.
    pub fn report_all<U: Unit>(&mut self, text: &[U], task: &Task) -> Vec<Report> {
        let reports = |rows: Vec<_>| rows.into_iter().filter_map(Row::<()>::into_report).collect();
        Self::rows(text, task, |_| None).map_or_else(|| self.report_found(text, task), reports)
    }

    /// [`Pipeline::report_all`], for a text that is not JSON Lines.
    pub fn report_found<U: Unit>(&mut self, text: &[U], task: &Task) -> Vec<Report> {
        match self.locate(text, task, true) {
            Ok(readings) if readings.is_empty() && task.stop != Stop::Complete => {
                vec![Report::of_nothing(task, None, None)]
            }
            Ok(readings) => {
                let (budget, mut known_line) = (&mut self.extractor.budget, (0, 1));
                let report = |reading| {
                    let mut report = Self::report_within(reading, text, task, budget);
                    if report.verdict.cause == Some(Cause::RepairRefused) {
                        let start = report.span().start;
                        report.known_line = known_line;
                        known_line = (start, report.line_at(text, start));
                        report.known_line = known_line;
                    }
                    report
                };
                readings.into_iter().map(report).collect::<Buffer<_>>().0
            }
            Err(overrun) => vec![Report::of_nothing(task, Some(overrun), None)],
        }
    }

    /// Reads the text so that every node has its span.
    pub(crate) fn locate<U: Unit>(
        &mut self,
        text: &[U],
        task: &Task,
        keeps_all: bool,
    ) -> Result<Vec<Reading>, Overrun> {
        let only = self.search(text, task, keeps_all)?;
        Ok(only.map_or_else(|| self.extractor.take_all(), |reading| vec![reading]))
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
        let mut found = Found { reading, ..Found::default() };
        let verdict = found.settle_located(text, task, budget);
        Report::new(found, verdict, task, budget)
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
        Err(error) if error.kind == ErrorKind::Depth => {
            Err(Overrun { limit: Limit::Depth, offset: error.offset })
        }
        outcome => Ok(outcome.is_ok()),
    }
}
