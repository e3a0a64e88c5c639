//! JSON Lines. Each row is a value by itself, even a scalar, which the search would take for prose.

use super::{Overrun, Pipeline, Report, Task, Verdict};
use crate::fix::{Fix, Kind, Kinds, Span};
use crate::limits::{LIMITS, Limit};
use crate::memory::Buffer;
use crate::reading::Reading;
use crate::scan::{find_line_feed, skip_whitespace};
use crate::schema::{Budget, Fit};
use crate::sink::Discard;
use crate::source::Source;
use crate::strict;
use crate::text::Unit;
use crate::tolerant::{Latex, Partial, Reader};

/// What became of one line.
#[derive(Debug)]
pub enum Row<T> {
    /// What the short cut made of the row that starts at this offset, and the verdict.
    Accepted(T, usize, Verdict),
    /// Any other row.
    Reported(Box<Report>),
}

impl<T> Row<T> {
    pub(super) fn into_report(self) -> Option<Report> {
        if let Self::Reported(report) = self { Some(*report) } else { None }
    }
}

impl Pipeline {
    /// Every row, if there are several lines and each that is not blank is JSON. `accept` may take
    /// a line by a short cut, as if it were a text of its own.
    pub fn rows<U: Unit, T>(
        text: &[U],
        task: &Task,
        mut accept: impl FnMut(Span) -> Option<(T, Verdict)>,
    ) -> Option<Vec<Row<T>>> {
        if task.options.thinking || size_of_val(text) > LIMITS.text_bytes {
            return None;
        }
        let source = Source::new(text, true);
        let bom_end = if let ('\u{FEFF}', end) = source.char(0) { end } else { 0 };
        let (mut rows, mut at) = (Buffer::new(), skip_whitespace(text, bom_end));
        let (mut budget, mut has_scalar, mut needs_search) = (Budget::default(), false, false);
        let takes_siblings = task.refused(Kind::Sibling.into()).is_empty();
        while at < text.len() {
            let (start, end) = (at, find_line_feed(text, at));
            at = skip_whitespace(text, end);
            if rows.is_empty() && at == text.len() {
                return None;
            } else if rows.len() == LIMITS.results {
                let overrun = Overrun { limit: Limit::Results, offset: start };
                return Some(vec![Row::Reported(
                    Report::of_nothing(task, Some(overrun), None).into(),
                )]);
            }
            has_scalar |= !matches!(source.byte(start), b'{' | b'[');
            // A short cut has a budget of its own for each text.
            let accepted = (takes_siblings && budget.is_whole()).then(|| accept(start..end));
            if let Some((made, verdict)) = accepted.flatten().filter(|(_, it)| it.kinds.is_empty())
            {
                let kinds = Kinds::from(Kind::Sibling);
                let verdict = Verdict { grade: Some(kinds.grade()), kinds, ..verdict };
                rows.push(Row::Accepted(made, start, verdict));
                continue;
            }
            strict::parse(&text[start..end], &mut Discard).ok()?;
            let reading = row(text, start, task);
            let fit = task.schema.map(|schema| schema.fit(reading.tape.root(), &mut budget));
            let report = Self::report_within(reading, text, task, &mut budget);
            needs_search |= fit == Some(Fit::Echo) || report.limit() == Some(Limit::Backtracking);
            rows.push(Row::Reported(report.into()));
        }
        // The search passes over a copy of the schema, and fails as a whole at a limit.
        (!rows.is_empty() && (has_scalar || !needs_search)).then_some(rows.0)
    }

    /// The report on a row that [`Pipeline::rows`] has accepted.
    pub fn report_row<U: Unit>(text: &[U], start: usize, task: &Task) -> Report {
        Self::report_on(row(text, start, task), text, task)
    }
}

fn row<U: Unit>(text: &[U], start: usize, task: &Task) -> Reading {
    let mut reading = located(text, start, task.latex_mode());
    reading.fixes.push(Fix::new(Kind::Sibling, reading.span.clone(), 0));
    reading
}

/// The JSON at `start`, with a span for every node.
pub(super) fn located<U: Unit>(text: &[U], start: usize, latex: Latex) -> Reading {
    let mut reader = Reader::default();
    reader.reset(Partial::All, latex);
    reader.begin(skip_whitespace(text, start));
    let outcome = reader.run(&Source::new(text, true));
    debug_assert!(outcome.is_ok(), "JSON passes no limit of the reader");
    reader.reading
}
