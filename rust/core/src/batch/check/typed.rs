//! Accepted rows as columns.

use crate::batch::Outcome;
use crate::batch::columns::{Buffers, Builder, Texts};
use crate::schema::ColumnType;
use crate::strict;
use crate::tape::{Tape, View};

/// The integers up to this size are all floats too.
const EXACT_IN_FLOAT: u64 = 1 << f64::MANTISSA_DIGITS;

/// A carried field. No schema gives its type, so it is text, with the kinds of value that it had.
#[derive(Debug, Default)]
pub struct CarriedColumn {
    /// A string as it is, and any other value as JSON.
    pub texts: Texts,
    /// Among "boolean", "integer", "wide integer" (too wide for a float), "float" and "text".
    pub kinds: Vec<&'static str>,
}

impl CarriedColumn {
    fn push(&mut self, json: &[u8], scratch: &mut Tape) {
        scratch.clear();
        let view = strict::parse(json, scratch).map_or(View::Null, |()| scratch.root().view());
        let (kind, text) = match view {
            View::Null => return self.texts.push(None),
            View::Bool(_) => ("boolean", json),
            View::Int(value) if value.unsigned_abs() <= EXACT_IN_FLOAT => ("integer", json),
            View::Int(_) => ("wide integer", json),
            View::Float(_) => ("float", json),
            View::String(content) if str::from_utf8(content).is_ok() => ("text", content),
            _ => ("text", json),
        };
        self.texts.push(Some(&String::from_utf8_lossy(text)));
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
        }
    }
}

/// The accepted rows of a stretch.
#[derive(Debug, Default)]
pub struct TypedRows {
    /// Where each row is.
    pub lines: Vec<i64>,
    /// One for each of the layout's carried fields.
    pub carried: Vec<CarriedColumn>,
    /// What became of each row.
    pub outcomes: Vec<Outcome>,
    /// See [`Builder::finish`].
    pub values: Vec<Buffers>,
    /// All of a value that has members which no column holds, and otherwise null.
    pub full_json: Texts,
}

/// Fills [`TypedRows`]: first a row's value, and if that fits, the rest.
#[derive(Debug)]
pub(super) struct TypedWriter<'s> {
    pub builder: Builder<'s>,
    rows: TypedRows,
    scratch: Tape,
}

impl<'s> TypedWriter<'s> {
    pub fn new(column_type: &'s ColumnType, carried: usize) -> Self {
        let mut rows = TypedRows::default();
        rows.carried.resize_with(carried, CarriedColumn::default);
        Self { builder: Builder::new(column_type), rows, scratch: Tape::default() }
    }

    pub fn end_row(
        &mut self,
        (line, cells): (usize, &[Vec<u8>]),
        outcome: Outcome,
        write_json: impl FnOnce(&mut Vec<u8>),
    ) {
        let TypedRows { lines, carried, outcomes, full_json, .. } = &mut self.rows;
        lines.push(line as i64);
        outcomes.push(outcome);
        for (column, cell) in carried.iter_mut().zip(cells) {
            column.push(cell, &mut self.scratch);
        }
        if self.builder.has_unnamed() {
            write_json(&mut full_json.bytes);
            full_json.end_cell();
        } else {
            full_json.push(None);
        }
    }

    pub fn finish(self) -> TypedRows {
        TypedRows { values: self.builder.finish(), ..self.rows }
    }
}
