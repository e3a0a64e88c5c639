//! A batch as Arrow tables: one row for each text, or one for each violation.

use arrow_data::ArrayData;
use jsonladder_core::internal::batch::columns::Texts;
use jsonladder_core::internal::batch::table::Table;
use jsonladder_core::internal::batch::{Outcome, Reject, offending_value};
use jsonladder_core::internal::fix::Grade;
use jsonladder_core::internal::schema::{ColumnType, Violations};
use jsonladder_core::internal::tape::Value;
use pyo3::prelude::*;

use super::arrow::export::{self, Array};

/// A record batch, but for the messages that Python words.
pub struct Chunk {
    pub table: Table,
    /// For each row that is rejected for more than its column.
    pub messages: Vec<Option<String>>,
}

/// The record batches; the rows that do not fit their column, each with the reason; and the number
/// of rows with members that no column holds.
pub type Tabled = (Vec<Array>, Vec<(usize, String)>, usize);

/// A table with a row for each violation.
#[derive(Default)]
pub struct ViolationRows {
    rows: Vec<i64>,
    /// The path, the keyword, the message and the value.
    texts: [Texts; 4],
}

impl ViolationRows {
    pub fn add(&mut self, row: usize, violations: &Violations, root: Option<Value<'_>>) {
        let [paths, keywords, messages, values] = &mut self.texts;
        for violation in &violations.listed {
            self.rows.push(row as i64);
            paths.push(Some(&violation.path.to_string()));
            keywords.push(Some(&violation.keyword));
            messages.push(Some(&violation.message));
            match root.and_then(|root| offending_value(violation, root)) {
                Some(value) => {
                    value.write_json(&mut values.bytes);
                    values.end_cell();
                }
                None => values.push(None),
            }
        }
    }

    /// `names` has the tool of each, for calls.
    pub fn finish(self, names: Option<Texts>) -> Array {
        let texts = ["path", "keyword", "message", "value"].into_iter().zip(self.texts);
        let texts = names.map(|names| ("name", names)).into_iter().chain(texts);
        let texts = texts.map(|(name, texts)| (name, export::large_strings(texts)));
        export::record_batch(
            [("row", export::integers(self.rows))].into_iter().chain(texts).collect(),
        )
    }
}

/// The columns ok, grade, cause and message.
pub fn verdict_columns(outcomes: &[Outcome], messages: Texts) -> [(&'static str, ArrayData); 4] {
    let names = |name: fn(&Outcome) -> Option<&'static str>| {
        export::strings(outcomes.iter().map(name).collect())
    };
    [
        ("ok", export::booleans(outcomes.len(), |row| outcomes[row].reject.is_none())),
        ("grade", names(|outcome| outcome.grade.map(Grade::name))),
        ("cause", names(|outcome| outcome.reject.map(Reject::name))),
        ("message", export::large_strings(messages)),
    ]
}

/// The number of each row's label, and the labels: first those of the schemas, then the unknown ones.
#[derive(FromPyObject)]
pub struct Labels {
    #[pyo3(item(0))]
    pub numbers: Vec<u32>,
    #[pyo3(item(1))]
    pub names: Vec<Option<String>>,
}

impl Labels {
    pub fn of(&self, row: usize) -> Option<&str> {
        self.names.get(self.numbers[row] as usize)?.as_deref()
    }
}

/// Finishes the chunks. `word` gives the message of a row that has none yet.
pub fn tabled(
    chunks: Vec<Chunk>,
    types: &[ColumnType],
    labels: Option<&Labels>,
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
        let mut columns = Vec::from(verdict_columns(&outcomes, column));
        columns.push(("json", export::large_strings(json)));
        let mut typed =
            Vec::from_iter(types.iter().zip(values).map(|(it, values)| export::typed(it, values)));
        if let Some(labels) = labels {
            let own = (first..first + outcomes.len()).map(|row| labels.of(row));
            columns.insert(0, ("schema", export::large_strings(own.collect())));
            let nulls =
                Vec::from_iter((0..outcomes.len()).filter(|&row| outcomes[row].reject.is_some()));
            let fields =
                Vec::from_iter(labels.names.iter().flatten().map(String::as_str).zip(typed));
            typed = Vec::from_iter((!fields.is_empty()).then(|| export::struct_of(fields, &nulls)));
        }
        columns.extend(typed.pop().map(|typed| ("value", typed)));
        columns.push(("warnings", export::warnings(&outcomes)));
        batches.push(export::record_batch(columns));
        all_misfits.extend(misfits.into_iter().map(|(row, message)| (first + row, message)));
        with_unnamed += table.with_unnamed;
        first += outcomes.len();
    }
    Ok((batches, all_misfits, with_unnamed))
}
