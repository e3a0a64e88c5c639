//! Values as typed columns, in the memory layout of Apache Arrow.
//!
//! A [`Builder`] is a sink, so that a clean text goes into its columns as it is parsed. Whatever
//! stops that sink is taken from a tape instead, which settles duplicate keys and says what does
//! not fit.

mod scalars;
mod sink;
mod texts;

use foldhash::HashMap;
pub use texts::Texts;

use super::faults::shortened;
use crate::path;
use crate::scan::Block;
use crate::schema::{ColumnType, distinct_members};
use crate::sink::{Container, Flow, Sink, Stopped};
use crate::strict;
use crate::tape::{Tape, Value, View};
use crate::text::Run;

/// What the caller's own validator made of a value, as JSON; or why it has no such form.
pub type Converted<'c> = Result<&'c [u8], &'c str>;

/// The buffers of one column. Its type says which of them are in use.
#[derive(Debug, Default)]
pub struct Buffers {
    /// The number of cells.
    pub len: usize,
    /// The cells that are null, in order. A null has a cell in the other buffers too.
    pub nulls: Vec<usize>,
    /// Dates and enums; or, for strings, lists and maps, a zero and then the end of each cell.
    pub narrow: Vec<i32>,
    /// Integers, times, timestamps, and the bits of floats.
    pub wide: Vec<i64>,
    /// The UTF-8 of strings, or a byte for each boolean.
    pub bytes: Vec<u8>,
}

/// A [`ColumnType`] without its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Boolean,
    Integer,
    Float,
    Text,
    Enum,
    Date,
    Time,
    Timestamp,
    Json,
    List,
    Map,
    Struct,
    /// Takes the members that no column holds, and keeps nothing.
    Nowhere,
}

impl Form {
    /// Completes "does not fit its column, which holds".
    fn content(self) -> &'static str {
        match self {
            Self::Boolean => "booleans",
            Self::Integer => "64-bit integers",
            Self::Float => "64-bit floats",
            Self::Text | Self::Json | Self::Nowhere => "strings of valid Unicode, up to 2 GiB",
            Self::Enum => "the strings of an enum",
            Self::Date => "dates from the year 1 to 9999",
            Self::Time => "times to the microsecond, without leap seconds",
            Self::Timestamp => {
                "instants from the year 1 to 9999, to the microsecond and without leap seconds"
            }
            Self::List => "lists",
            Self::Map | Self::Struct => "objects",
        }
    }
}

/// The parts of a column follow it: a list's elements, a map's keys and values, a struct's fields.
#[derive(Debug)]
struct Column<'t> {
    form: Form,
    buffers: Buffers,
    /// The column after this one and all of its parts.
    end: u32,
    /// For a field of a struct: its name, and the first block of that, padded with zeros.
    name: &'t [u8],
    name_block: u128,
    /// The column of each field of a struct, or the position of each string of an enum.
    by_name: HashMap<&'t [u8], u32>,
}

/// Where a builder is in the innermost container.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cursor {
    container: u32,
    /// The column of the value that comes next.
    next: u32,
    /// The field after the last one that was seen.
    expected: u32,
}

/// Appends values to the columns of one type, a row at a time.
#[derive(Debug)]
pub struct Builder<'t> {
    /// The last is [`Form::Nowhere`].
    columns: Vec<Column<'t>>,
    cursor: Cursor,
    /// A value on its way to a column of JSON text.
    untyped: Tape,
    has_unnamed: bool,
}

impl<'t> Builder<'t> {
    /// One with no rows.
    pub fn new(column_type: &'t ColumnType) -> Self {
        let mut columns = Vec::new();
        lay_out(column_type, b"", &mut columns);
        columns.push(Column::new(Form::Nowhere, b""));
        Self { columns, cursor: Cursor::default(), untyped: Tape::default(), has_unnamed: false }
    }

    /// The buffers of each column, before those of its parts.
    pub fn finish(mut self) -> Vec<Buffers> {
        self.columns.pop();
        self.columns.into_iter().map(|column| column.buffers).collect()
    }

    /// Whether the last row had a member that no column holds.
    pub fn has_unnamed(&self) -> bool {
        self.has_unnamed
    }

    /// Adds a row that is null.
    pub fn push_null(&mut self) {
        self.has_unnamed = false;
        self.append_null(0);
    }

    /// Adds the row that `write` hands to this sink, or nothing if that gives `None`.
    #[inline]
    pub fn push_with<R>(&mut self, write: impl FnOnce(&mut Self) -> Option<R>) -> Option<R> {
        let rows = self.columns[0].buffers.len;
        self.cursor = Cursor { container: self.nowhere(), next: 0, expected: 0 };
        self.has_unnamed = false;
        let written = write(self);
        if written.is_none() {
            self.untyped.clear();
            self.truncate(0, rows);
        }
        written
    }

    /// Adds a row, or says which part of it does not fit and adds nothing. `converted` takes the
    /// value's place.
    pub fn push(
        &mut self,
        value: Value<'_>,
        converted: Option<Converted<'_>>,
    ) -> Result<(), String> {
        match converted.transpose()? {
            Some(json) => self.push_json(json),
            None => self.push_value(value),
        }
    }

    fn push_value(&mut self, value: Value<'_>) -> Result<(), String> {
        if self.push_with(|builder| value.replay(builder).ok()).is_some() {
            return Ok(());
        }
        let mut outcome = Ok(());
        self.push_with(|builder| {
            outcome = builder.walk(value);
            outcome.ok()
        });
        outcome.map_err(|(part, form)| {
            let path = path::path_to(value, part.id());
            let (path, part, content) = (path::display(&path), shortened(part), form.content());
            format!("{path}: {part} does not fit its column, which holds {content}")
        })
    }

    /// Adds a row from its JSON, or says why it does not fit.
    pub fn push_json(&mut self, json: &[u8]) -> Result<(), String> {
        if self.push_with(|builder| strict::parse(json, builder).ok()).is_some() {
            return Ok(());
        }
        let mut tape = Tape::default();
        strict::parse(json, &mut tape).map_err(|_| "The instance cannot be written as JSON")?;
        self.push_value(tape.root())
    }

    /// Hands a value to this sink without its duplicate keys. Recurs only as deep as the type is.
    fn walk<'v>(&mut self, value: Value<'v>) -> Result<(), (Value<'v>, Form)> {
        let column = &mut self.columns[self.cursor.next as usize];
        let form = column.form;
        let flow = match (form, value.view()) {
            (Form::Nowhere, _) => Ok(()),
            (_, View::Null) => self.null(),
            (Form::Json, _) => column.buffers.push_json(value),
            (Form::Float, View::BigInt(digits)) => {
                column.buffers.push_wide(scalars::float_of_digits(digits))
            }
            (Form::List, View::Array(mut elements)) => {
                let (count, open) = (elements.len(), self.begin(Container::Array));
                elements.try_for_each(|element| self.walk(element))?;
                self.end(Container::Array, open, count)
            }
            (Form::Map | Form::Struct, View::Object(members)) => {
                let (members, open) = (distinct_members(members), self.begin(Container::Object));
                for &(key, member) in &members {
                    let misfit = (value.tape().value(member.id() - 1), Form::Text);
                    self.key(Run::whole(key), false).map_err(|Stopped| misfit)?;
                    self.walk(member)?;
                }
                self.end(Container::Object, open, members.len())
            }
            _ => value.replay(self),
        };
        flow.map_err(|Stopped| (value, form))
    }

    fn nowhere(&self) -> u32 {
        self.columns.len() as u32 - 1
    }

    /// Calls `visit` with each field of the struct at `index`.
    #[inline]
    fn for_fields(&mut self, index: u32, mut visit: impl FnMut(&mut Self, u32)) {
        let (mut field, end) = (index + 1, self.columns[index as usize].end);
        while field < end {
            visit(self, field);
            field = self.columns[field as usize].end;
        }
    }

    /// The fields of a null struct are null too, for readers that look at a field alone.
    fn append_null(&mut self, index: u32) {
        let Column { form, buffers, .. } = &mut self.columns[index as usize];
        buffers.nulls.push(buffers.len);
        buffers.len += 1;
        match form {
            Form::Boolean => buffers.bytes.push(0),
            Form::Integer | Form::Float | Form::Time | Form::Timestamp => buffers.wide.push(0),
            Form::Enum | Form::Date => buffers.narrow.push(0),
            Form::Text | Form::Json | Form::List | Form::Map => {
                buffers.narrow.push(buffers.narrow[buffers.len - 1]);
            }
            Form::Struct => self.for_fields(index, Self::append_null),
            Form::Nowhere => *buffers = Buffers::default(),
        }
    }

    /// Takes back all cells after the first `len`, and what was begun of the next one.
    fn truncate(&mut self, index: u32, len: usize) {
        let Column { form, buffers, .. } = &mut self.columns[index as usize];
        buffers.len = len;
        buffers.nulls.truncate(buffers.nulls.partition_point(|&null| null < len));
        buffers.wide.truncate(len);
        let has_ends = matches!(form, Form::Text | Form::Json | Form::List | Form::Map);
        buffers.narrow.truncate(len + usize::from(has_ends));
        let parts = if has_ends { buffers.narrow[len] as usize } else { len };
        buffers.bytes.truncate(parts);
        if matches!(form, Form::List | Form::Map | Form::Struct) {
            self.for_fields(index, |builder, part| builder.truncate(part, parts));
        }
    }
}

impl Buffers {
    #[inline(always)]
    fn push_wide(&mut self, cell: Option<i64>) -> Flow {
        self.wide.push(cell.ok_or(Stopped)?);
        self.len += 1;
        Ok(())
    }

    #[inline(always)]
    fn push_narrow(&mut self, cell: Option<i32>) -> Flow {
        self.narrow.push(cell.ok_or(Stopped)?);
        self.len += 1;
        Ok(())
    }

    /// Ends a string, a list or a map.
    #[inline(always)]
    fn push_end(&mut self, end: usize) -> Flow {
        self.push_narrow(end.try_into().ok())
    }

    fn push_json(&mut self, value: Value<'_>) -> Flow {
        value.write_json(&mut self.bytes);
        self.push_end(self.bytes.len())
    }
}

impl<'t> Column<'t> {
    fn new(form: Form, name: &'t [u8]) -> Self {
        let mut buffers = Buffers::default();
        if matches!(form, Form::Text | Form::Json | Form::List | Form::Map) {
            buffers.narrow.push(0);
        }
        let name_block = Block::load(name, 0).bits();
        Self { form, buffers, end: 0, name, name_block, by_name: HashMap::default() }
    }
}

fn lay_out<'t>(column_type: &'t ColumnType, name: &'t [u8], columns: &mut Vec<Column<'t>>) {
    let index = columns.len();
    let form = match column_type {
        ColumnType::Boolean => Form::Boolean,
        ColumnType::Integer => Form::Integer,
        ColumnType::Float => Form::Float,
        ColumnType::Text => Form::Text,
        ColumnType::Enum(_) => Form::Enum,
        ColumnType::Date => Form::Date,
        ColumnType::Time => Form::Time,
        ColumnType::Timestamp => Form::Timestamp,
        ColumnType::Json => Form::Json,
        ColumnType::List(_) => Form::List,
        ColumnType::Map(_) => Form::Map,
        ColumnType::Struct { .. } => Form::Struct,
    };
    columns.push(Column::new(form, name));
    match column_type {
        ColumnType::Enum(strings) => {
            columns[index].by_name = strings.iter().map(String::as_bytes).zip(0..).collect();
        }
        ColumnType::List(elements) => lay_out(elements, b"", columns),
        ColumnType::Map(values) => {
            lay_out(&ColumnType::Text, b"", columns);
            lay_out(values, b"", columns);
        }
        ColumnType::Struct { fields, .. } => {
            for (name, field) in fields {
                let position = columns.len() as u32;
                columns[index].by_name.insert(name.as_bytes(), position);
                lay_out(field, name.as_bytes(), columns);
            }
        }
        _ => {}
    }
    columns[index].end = columns.len() as u32;
}
