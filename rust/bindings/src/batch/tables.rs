//! A batch as Arrow tables: one row for each text, or one for each violation.

use std::ops::Range;

use jsonladder_core::internal::batch::columns::Texts;
use jsonladder_core::internal::batch::table::{Table, Tabulator};
use jsonladder_core::internal::batch::{Examiner, Outcome, Reject, offending_value, workers};
use jsonladder_core::internal::fix::Grade;
use jsonladder_core::internal::pipeline::Cause;
use jsonladder_core::internal::remedy::Syntax;
use pyo3::prelude::*;

use super::arrow::export::{self, Array};
use super::typing::Typing;
use super::verdicts::{BREAKS_SCHEMA, Verdicts};
use crate::units::with_units;

/// The bounds on the texts of one record batch. Small ones cost their reader more than they hold.
const CHUNK_BYTES: Range<usize> = 256 << 10..8 << 20;
/// The record batches for each of several workers, so that they all end at about the same time.
const CHUNKS_PER_WORKER: usize = 8;

/// A record batch, but for the messages that Python words.
pub struct Chunk {
    table: Table,
    /// For each row that is rejected for more than its column.
    messages: Vec<Option<String>>,
}

/// The record batches; the rows that do not fit their column, each with the reason; and the number
/// of rows with members that no column holds.
pub type Tabled = (Vec<Array>, Vec<(usize, String)>, usize);

impl Verdicts {
    /// There is always one, so that a table with no rows has its columns.
    pub(super) fn chunks(&self) -> Vec<Range<usize>> {
        let shares =
            if self.workers == 1 { 1 } else { self.workers.saturating_mul(CHUNKS_PER_WORKER) };
        let bytes = self.rows.sizes(0..self.rows.len()).sum::<usize>() / shares;
        let sizes = self.rows.sizes(0..self.rows.len());
        let mut chunks = workers::pieces(sizes, bytes.clamp(CHUNK_BYTES.start, CHUNK_BYTES.end));
        chunks.extend(chunks.is_empty().then_some(0..0));
        chunks
    }

    /// `None` where Python words the error.
    fn message(&self, examiner: &mut Examiner<'_>, row: usize, reject: Reject) -> Option<String> {
        let has_words_of_json = self.settings.get().request.options.allow.is_empty();
        if reject == Reject::Text(Cause::Limit)
            || has_words_of_json && Some(reject) != BREAKS_SCHEMA
        {
            return None;
        }
        self.explain(examiner, row).map(|explanation| explanation.message(Syntax::Python))
    }

    /// A chunk whose rows `add` puts into it, giving the verdict of each.
    pub(super) fn chunk(
        &self,
        (typing, span): (Option<&Typing>, Range<usize>),
        (examiner, rows): (&mut Examiner<'_>, &mut dyn Iterator<Item = usize>),
        mut add: impl FnMut(&mut Tabulator<'_>, usize) -> Outcome,
    ) -> Chunk {
        let (rules, bytes) = (self.settings.get().rules(), self.rows.sizes(span).sum());
        let mut tabulator = Tabulator::new(rules, typing.map(|typing| &typing.column_type), bytes);
        let mut messages = Vec::new();
        for row in rows {
            if let Some(reject) = add(&mut tabulator, row).reject {
                messages.push(self.message(examiner, row, reject));
            }
        }
        Chunk { table: tabulator.finish(), messages }
    }

    /// Reads the accepted rows again, without validating them.
    pub(super) fn reread(&self, py: Python<'_>, typing: Option<&Typing>) -> PyResult<Vec<Chunk>> {
        let mut converted = Vec::new();
        if let (Some(typing), false) = (typing, self.answers.is_empty()) {
            for row in 0..self.rows.len() {
                let instance = self.answer(row).and_then(|answer| answer.as_ref().ok());
                converted.push(instance.map_or(Ok(None), |it| typing.convert(it.bind(py)))?);
            }
        }
        self.spread(py, &self.chunks(), |examiner, span, rows| {
            self.chunk((typing, span), (examiner, rows), |tabulator, row| {
                let (outcome, converted) =
                    (self.outcomes[row], converted.get(row).and_then(Option::as_ref));
                let converted = converted.map(|json| json.as_deref().map_err(String::as_str));
                match (outcome.reject, self.rows.units(row)) {
                    (None, Ok(units)) => {
                        with_units!(units, |text| tabulator.add_accepted(text, outcome, converted));
                    }
                    _ => tabulator.add_rejected(outcome),
                }
                outcome
            })
        })
    }

    pub(super) fn violation_table(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        self.spread(py, &self.chunks(), |examiner, _, rows| {
            let (mut numbers, [mut paths, mut keywords, mut messages, mut values]): (
                _,
                [Texts; 4],
            ) = (Vec::new(), Default::default());
            for row in rows.filter(|&row| self.outcomes[row].reject == BREAKS_SCHEMA) {
                let Some(explanation) = self.explain(examiner, row) else { continue };
                for violation in &explanation.violations.listed {
                    numbers.push(row as i64);
                    paths.push(Some(&violation.path.to_string()));
                    keywords.push(Some(&violation.keyword));
                    messages.push(Some(&violation.message));
                    match examiner.value().and_then(|root| offending_value(violation, root)) {
                        Some(value) => {
                            value.write_json(&mut values.bytes);
                            values.end_cell();
                        }
                        None => values.push(None),
                    }
                }
            }
            export::record_batch(vec![
                ("row", export::integers(numbers)),
                ("path", export::large_strings(paths)),
                ("keyword", export::large_strings(keywords)),
                ("message", export::large_strings(messages)),
                ("value", export::large_strings(values)),
            ])
        })
    }
}

/// Finishes the chunks. `word` gives the message of a row that has none yet.
pub fn tabled(
    chunks: Vec<Chunk>,
    typing: Option<&Typing>,
    word: &Bound<'_, PyAny>,
) -> PyResult<Tabled> {
    let (mut batches, mut all_misfits, mut with_unnamed, mut first) =
        (Vec::new(), Vec::new(), 0, 0);
    for Chunk { table, messages } in chunks {
        let Table { outcomes, misfits, json, values, .. } = table;
        let (mut worded, mut unfit, mut column) =
            (messages.into_iter(), misfits.iter(), Texts::default());
        for (row, outcome) in (first..).zip(&outcomes) {
            match outcome.reject {
                None => column.push(None),
                Some(Reject::DoesNotFit) => {
                    column.push(unfit.next().map(|(_, message)| &**message))
                }
                Some(_) => match worded.next().flatten() {
                    Some(message) => column.push(Some(&message)),
                    None => column.push(Some(&word.call1((row,))?.extract::<String>()?)),
                },
            }
        }
        let names = |name: fn(&Outcome) -> Option<&'static str>| {
            export::strings(outcomes.iter().map(name).collect())
        };
        let mut columns = vec![
            ("ok", export::booleans(outcomes.len(), |row| outcomes[row].reject.is_none())),
            ("grade", names(|outcome| outcome.grade.map(Grade::name))),
            ("cause", names(|outcome| outcome.reject.map(Reject::name))),
            ("message", export::large_strings(column)),
            ("json", export::large_strings(json)),
        ];
        columns.extend(typing.map(|typing| ("value", export::typed(&typing.column_type, values))));
        columns.push(("warnings", export::warnings(&outcomes)));
        batches.push(export::record_batch(columns));
        all_misfits.extend(misfits.into_iter().map(|(row, message)| (first + row, message)));
        with_unnamed += table.with_unnamed;
        first += outcomes.len();
    }
    Ok((batches, all_misfits, with_unnamed))
}
