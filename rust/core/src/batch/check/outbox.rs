//! The records and the counts of what became of each reply.

use std::collections::BTreeMap;
use std::io::Write;

use super::record::Record;
use super::table_rows::not_utf8;
use super::typed::{TypedRows, TypedWriter};
use super::{Carried, Layout, Origin};
use crate::batch::{Field, Outcome, Reject, RowAddress, Tallies, Trail, push_string};
use crate::fix::Grade;
use crate::pipeline::Cause;
use crate::responses::batch_id;
use crate::tape::{Value, View};

/// What the record of an oversized row keeps of it.
const KEPT_BYTES: usize = 1000;

/// What a stretch of rows gave.
#[derive(Debug, Default)]
pub struct Sorted {
    /// JSON Lines.
    pub accepted: Vec<u8>,
    /// In place of those, the rows of each schema, if the layout has types of column.
    pub typed: Vec<TypedRows>,
    /// JSON Lines.
    pub rejected: Vec<u8>,
    /// The counts. A group's label is JSON.
    pub tallies: Tallies,
    /// For each carried field, the rows that have it.
    pub carried: Vec<usize>,
    /// The rows that have the field for the stop.
    pub stops: usize,
    /// The rows that have the field for their tools or their label.
    pub standards: usize,
    /// By the number of a schema and the name of a tool whose calls were held to it: whether any
    /// was accepted.
    pub answer_tools: BTreeMap<(usize, Vec<u8>), bool>,
}

/// [`Outbox::begin`] a row, then accept or turn down each of its replies exactly once.
pub(super) struct Outbox<'s> {
    pub layout: &'s Layout,
    pub address: RowAddress,
    /// What is said of the reply's stop, if that is a word which we do not know.
    pub unknown_stop: Option<String>,
    /// One for each schema, or none.
    pub typed: Vec<TypedWriter<'s>>,
    pub sorted: Sorted,
    file: Option<&'s [u8]>,
    /// For each carried field, its key and the reply's cell as JSON; empty where there is none.
    keys: Vec<Vec<u8>>,
    cells: Vec<Vec<u8>>,
}

impl<'s> Outbox<'s> {
    pub fn new(
        layout: &'s Layout,
        (source, file): (usize, Option<&'s [u8]>),
        room: Vec<u8>,
    ) -> Self {
        let count = layout.carried.len();
        let keys = layout.carried.iter().map(|Carried { key, .. }| {
            let mut json = Vec::new();
            key.iter().for_each(|key| push_string(&mut json, key.as_bytes()));
            json
        });
        Self {
            layout,
            address: RowAddress { source, ..RowAddress::default() },
            unknown_stop: None,
            typed: layout
                .column_types
                .iter()
                .map(|column| TypedWriter::new(column, count))
                .collect(),
            sorted: Sorted { accepted: room, carried: vec![0; count], ..Sorted::default() },
            file,
            keys: keys.collect(),
            cells: vec![Vec::new(); count],
        }
    }

    pub fn finish(self) -> Sorted {
        Sorted { typed: self.typed.into_iter().map(TypedWriter::finish).collect(), ..self.sorted }
    }

    /// Starts the row on this line.
    pub fn begin(&mut self, line: usize) {
        (self.address.row, self.address.part, self.unknown_stop) = (line, 0, None);
        self.cells.iter_mut().for_each(Vec::clear);
    }

    /// Takes the carried fields of the reply that `main` has led to.
    pub fn carry<'t>(&mut self, row: Value<'t>, main: Option<(&Field, &Trail<'t>)>) {
        let carried = self.layout.carried.iter().zip(&mut self.cells);
        for ((Carried { origin, .. }, cell), rows) in carried.zip(&mut self.sorted.carried) {
            cell.clear();
            let found = match origin {
                Origin::Field(field) => field.find(row, main),
                Origin::BatchId => batch_id(row),
                _ => None,
            };
            *rows += usize::from(found.is_some());
            found.filter(|it| !matches!(it.view(), View::Null)).inspect(|it| it.write_json(cell));
        }
    }

    /// Empties the cell from this origin, if there is one, and gives it.
    pub fn cell(&mut self, origin: &Origin) -> Option<&mut Vec<u8>> {
        let at = self.layout.carried.iter().position(|carried| carried.origin == *origin)?;
        self.cells[at].clear();
        Some(&mut self.cells[at])
    }

    pub fn number(&mut self, origin: &Origin, number: usize) {
        self.cell(origin).into_iter().for_each(|cell| _ = write!(cell, "{number}"));
    }

    /// Whether a row is short enough. If not, it has been rejected.
    #[inline]
    pub fn admits_size(&mut self, row: &[u8]) -> bool {
        let most = self.layout.row_bytes;
        if row.len() > most {
            let problem = format!("The row is longer than {most} bytes (see --max-row-bytes)");
            let start = String::from_utf8_lossy(&row[..KEPT_BYTES.min(most)]);
            self.reject(Reject::Text(Cause::Limit), problem, start.as_bytes());
        }
        row.len() <= most
    }

    /// Whether a row is short enough, and UTF-8. If not, it has been rejected.
    pub fn admits_bytes(&mut self, row: &[u8]) -> bool {
        self.admits_size(row)
            && not_utf8(row)
                .map(|(reject, problem, text)| self.reject(reject, problem, &text))
                .is_none()
    }

    /// Gives the tallies, and what they are to know of the reply, which is then counted.
    #[inline]
    pub fn tallies(&mut self) -> (&mut Tallies, (RowAddress, Option<&[u8]>)) {
        let group = self.keys.iter().zip(&self.cells).find(|(key, _)| key.is_empty());
        let label = group.map(|(_, cell)| if cell.is_empty() { b"null" } else { &cell[..] });
        self.address.part += 1;
        (&mut self.sorted.tallies, (self.address, label))
    }

    /// Ends a row that has no reply to read. `text` is in the tape's encoding.
    pub fn reject(&mut self, reject: Reject, problem: String, text: &[u8]) {
        let (tallies, place) = self.tallies();
        tallies.count(place, reject.into(), None);
        self.turn_down(reject.into(), || problem, text, |_| {});
    }

    fn record(&mut self, is_accepted: bool) -> Record<'_> {
        let carried = self.layout.carried.iter().zip(self.keys.iter().zip(&self.cells));
        let is_shown = |(carried, (key, cell)): &(&Carried, (&Vec<u8>, &Vec<u8>))| {
            let is_always = matches!(carried.origin, Origin::Field(_) | Origin::BatchId);
            !key.is_empty() && (is_always || !cell.is_empty())
        };
        let cells = carried.filter(is_shown).map(|(_, (key, cell))| (&key[..], &cell[..]));
        let out = if is_accepted { &mut self.sorted.accepted } else { &mut self.sorted.rejected };
        Record::begin(out, self.file, self.address.row, cells)
    }

    /// Writes an accepted reply. For typed columns, its value has been given to their builder.
    #[inline]
    pub fn accept(
        &mut self,
        outcome: Outcome,
        schema: usize,
        write_json: impl FnOnce(&mut Vec<u8>),
    ) {
        if let Some(typed) = self.typed.get_mut(schema) {
            typed.end_row((self.address.row, &self.cells), outcome, write_json);
        } else if self.layout.writes_accepted {
            let mut record = self.record(true);
            record.name("grade", outcome.grade.unwrap_or(Grade::Exact).name());
            write_json(record.key("value"));
            record.warnings(outcome);
            record.end();
        }
    }

    /// Writes a rejected one, to whose record `more` may add.
    pub fn turn_down(
        &mut self,
        outcome: Outcome,
        message: impl FnOnce() -> String,
        text: &[u8],
        more: impl FnOnce(&mut Record<'_>),
    ) {
        let (Some(reject), true) = (outcome.reject, self.layout.writes_rejected) else { return };
        let of_stop = self.unknown_stop.clone().filter(|_| reject == Reject::Text(Cause::Failed));
        let mut record = self.record(false);
        record.name("cause", reject.name());
        record.string("message", of_stop.unwrap_or_else(message).as_bytes());
        record.string("text", text);
        record.warnings(outcome);
        more(&mut record);
        record.end();
    }
}
