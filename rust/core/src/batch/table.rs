//! Rows as the columns of a table: the verdict, the JSON, and the typed value.

use super::columns::{Buffers, Builder, Converted, Texts};
use super::{Examiner, Outcome, Reject, Rules};
use crate::pipeline::Stop;
use crate::scan::{self, byte_at};
use crate::schema::ColumnType;
use crate::strict;
use crate::text::Unit;

/// The columns of a stretch of rows.
#[derive(Debug, Default)]
pub struct Table {
    /// One for each row. A value that does not fit its column is a reject here.
    pub outcomes: Vec<Outcome>,
    /// The rows whose value does not fit, each with the reason.
    pub misfits: Vec<(usize, String)>,
    /// Each accepted value, whether it fits or not.
    pub json: Texts,
    /// For each schema, see [`Builder::finish`]. Empty for a table without typed values.
    pub values: Vec<Vec<Buffers>>,
    /// How many rows have members that no column holds.
    pub with_unnamed: usize,
}

/// Fills a table, a row at a time.
#[derive(Debug)]
pub struct Tabulator<'s> {
    rules: Rules<'s>,
    examiner: Examiner<'s>,
    rereader: Examiner<'s>,
    /// One for each schema, or none. A row is null in all but its own.
    builders: Vec<Builder<'s>>,
    own: usize,
    table: Table,
}

impl<'s> Tabulator<'s> {
    /// For texts of about this size in all.
    pub fn new(rules: Rules<'s>, column_types: &'s [ColumnType], bytes: usize) -> Self {
        let mut table = Table::default();
        // Without this room, the column grows as any other does.
        let _ = table.json.bytes.try_reserve(bytes);
        Self {
            rules,
            examiner: Examiner::new(rules),
            rereader: Examiner::new(rules.for_valid_rows()),
            builders: column_types.iter().map(Builder::new).collect(),
            own: 0,
            table,
        }
    }

    /// Takes the rules, and the number of the schema, for the rows that follow.
    pub fn follow(&mut self, rules: Rules<'s>, schema: usize) {
        (self.rules, self.own) = (rules, schema);
        self.examiner.follow(rules);
        self.rereader.follow(rules.for_valid_rows());
    }

    /// All the rows that were added.
    pub fn finish(self) -> Table {
        Table { values: self.builders.into_iter().map(Builder::finish).collect(), ..self.table }
    }

    /// Adds a row that has no verdict yet, and gives the verdict, in which fitting has no part.
    pub fn judge<U: Unit>(&mut self, text: &[U], stop: Stop) -> Outcome {
        let rules = self.rules;
        if matches!(byte_at(text, 0), b'{' | b'[')
            && let Some(outcome) = self.add_exact(text, |json, builder| {
                builder?.push_with(|sink| rules.vouch(json, stop, sink)).map(|(outcome, _)| outcome)
            })
        {
            return outcome;
        }
        let outcome = self.examiner.judge(text, stop);
        match outcome.reject {
            Some(_) => self.add_rejected(outcome),
            None => self.add_from_tape(text, outcome, None, false),
        }
        outcome
    }

    /// Adds a row that is known to be accepted. `converted` takes its value's place in the typed
    /// columns.
    pub fn add_accepted<U: Unit>(
        &mut self,
        text: &[U],
        outcome: Outcome,
        converted: Option<Converted<'_>>,
    ) {
        let is_exact = self.rules.leaves_as_written(outcome) && converted.is_none();
        let parse = |json: &[u8], builder: Option<&mut Builder<'s>>| match builder {
            Some(builder) => {
                builder.push_with(|sink| strict::parse(json, sink).ok()).map(|()| outcome)
            }
            None => Some(outcome),
        };
        if !is_exact || self.add_exact(text, parse).is_none() {
            self.rereader.judge(text, Stop::Complete);
            self.add_from_tape(text, outcome, converted, true);
        }
    }

    /// Adds a row that is known to be rejected.
    pub fn add_rejected(&mut self, outcome: Outcome) {
        self.table.outcomes.push(outcome);
        self.table.json.push(None);
        self.builders.iter_mut().for_each(Builder::push_null);
    }

    /// Copies a text to the column of JSON, and lets `read` parse the copy straight into the typed columns.
    fn add_exact<U: Unit>(
        &mut self,
        text: &[U],
        read: impl FnOnce(&[u8], Option<&mut Builder<'s>>) -> Option<Outcome>,
    ) -> Option<Outcome> {
        let (start, json) = (self.table.json.bytes.len(), &mut self.table.json);
        match U::as_utf8(text) {
            Some(utf8) => json.bytes.extend_from_slice(utf8),
            None => scan::push_utf8(&mut json.bytes, text),
        }
        let copy = &json.bytes[start..];
        let outcome = simdutf8::basic::from_utf8(copy)
            .ok()
            .and_then(|_| read(copy, self.builders.get_mut(self.own)));
        match outcome {
            Some(outcome) => self.end_row(outcome, Ok(())),
            None => json.bytes.truncate(start),
        }
        outcome
    }

    fn add_from_tape<U: Unit>(
        &mut self,
        text: &[U],
        outcome: Outcome,
        converted: Option<Converted<'_>>,
        was_reread: bool,
    ) {
        let examiner = if was_reread { &self.rereader } else { &self.examiner };
        // Only a text that has changed since it was judged can have no value here.
        let Some(value) = examiner.accepted() else {
            return self.add_rejected(Reject::NoText.into());
        };
        examiner.write_json(text, &mut self.table.json.bytes);
        let fit = self.builders.get_mut(self.own).map_or(Ok(()), |it| it.push(value, converted));
        self.end_row(outcome, fit);
    }

    fn end_row(&mut self, mut outcome: Outcome, fit: Result<(), String>) {
        if let Err(message) = fit {
            outcome.reject = Some(Reject::DoesNotFit);
            self.table.misfits.push((self.table.outcomes.len(), message));
        }
        for (schema, builder) in self.builders.iter_mut().enumerate() {
            if schema != self.own || outcome.reject.is_some() {
                builder.push_null();
            }
            self.table.with_unnamed += usize::from(builder.has_unnamed());
        }
        self.table.json.end_cell();
        self.table.outcomes.push(outcome);
    }
}
