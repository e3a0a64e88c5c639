//! The texts of a batch, held so that any thread can read them without the interpreter.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem::transmute;
use std::ops::Range;

use jsonladder_core::internal::batch::check::TableRows;
use jsonladder_core::internal::batch::{Reject, fingerprint};
use jsonladder_core::internal::pipeline::Cause;
use jsonladder_core::internal::responses::lone_turn;
use jsonladder_core::internal::scan::push_utf8;
use jsonladder_core::internal::tape::{Value, View};
use pyo3::exceptions::{PyImportError, PyTypeError, PyUnicodeDecodeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyFloat, PyList, PyMapping, PyString, PyTuple};

use super::arrow::import::Column;
use crate::input::Input;
use crate::objects;
use crate::responses::wire_tape;
use crate::schema::to_tape;
use crate::units::{Units, is_plain_utf8, with_units};

/// The rows that are taken from an iterable between two looks at the signals.
const ROWS_BETWEEN_SIGNALS: usize = 1 << 12;

/// Bytes are checked when they are read, which spreads that work over the threads too.
#[derive(Clone, Copy)]
enum Row<'r> {
    Null,
    Str(Units<'r>),
    ArrowString(&'r [u8]),
    Bytes(&'r [u8]),
    /// It came as data, and this is its JSON.
    Data(&'r [u8]),
}

/// What a row may be besides text and null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intake {
    /// Nothing.
    Words,
    /// JSON data.
    Values,
    /// Also an SDK's object. A field of an Arrow struct that is null is absent.
    Logs,
}

#[derive(Default)]
pub struct Rows {
    /// These borrow from `objects`, `column` or `written`.
    rows: Vec<Row<'static>>,
    /// One for each row, unless there is a column.
    objects: Vec<Py<PyAny>>,
    column: Option<Column>,
    written: Vec<Box<[u8]>>,
    /// The rows of data that may be a message of the model's, and not its answer.
    pub turns: Vec<usize>,
    /// For rows of bytes that are not plain UTF-8: their text, and the object that it borrows from.
    decoded: HashMap<usize, (Units<'static>, Py<PyAny>)>,
}

impl Rows {
    /// Takes an Arrow column or an iterable. Errors name the `argument`.
    pub fn new(given: &Bound<'_, PyAny>, argument: &str, intake: Intake) -> PyResult<Self> {
        let (py, class) = (given.py(), given.get_type().name()?);
        let wrong = || {
            PyTypeError::new_err(format!(
                "{argument} must be an iterable or a column with one entry a row, not {class}"
            ))
        };
        if is_text(given) || given.cast::<PyMapping>().is_ok() {
            return Err(wrong());
        }
        // pandas would copy a column of objects to export it, and may fail to. One that holds
        // nothing but missing values has a type of floats.
        let dtype = given.getattr_opt("dtype")?.map(|dtype| dtype.str()).transpose()?;
        let holds_objects = dtype.is_some_and(|dtype| dtype == "object" || dtype == "float64");
        let is_table = given.hasattr("columns")? || given.hasattr("read_next_batch")?;
        let takes_data = intake != Intake::Words && !is_table;
        match if holds_objects { Ok(None) } else { Column::import(given, argument, takes_data) } {
            Ok(Some(column)) if column.is_nested() => {
                return Self::of_nested(&column, argument, intake);
            }
            Ok(Some(column)) => return Self::of_column(column, argument),
            // pandas exports through pyarrow, which need not be installed.
            Err(error) if error.is_instance_of::<PyImportError>(py) => {}
            Err(error) => return Err(error),
            Ok(None) => {}
        }
        if is_table {
            return Err(wrong());
        }
        let mut rows = Self::default();
        for (index, item) in given.try_iter().map_err(|_| wrong())?.enumerate() {
            rows.push(item?, argument, intake)?;
            if index % ROWS_BETWEEN_SIGNALS == 0 {
                py.check_signals()?;
            }
        }
        Ok(rows)
    }

    fn of_column(column: Column, argument: &str) -> PyResult<Self> {
        let kind = if column.is_text() { Row::ArrowString } else { Row::Bytes };
        let rows =
            column.rows(argument)?.into_iter().map(|row| row.map_or(Row::Null, kind)).collect();
        // SAFETY: the column is kept beside the rows, which are lent only for a borrow of both.
        let rows = unsafe { transmute::<Vec<Row<'_>>, Vec<Row<'static>>>(rows) };
        Ok(Self { rows, column: Some(column), ..Self::default() })
    }

    fn of_nested(column: &Column, argument: &str, intake: Intake) -> PyResult<Self> {
        let mut rows = Self::default();
        column.write_each(
            argument,
            intake == Intake::Logs,
            &mut TableRows::default(),
            |cell, _| {
                // Bytes that are no text in any encoding, since a part of this row is none.
                let row = match cell.flaw.take() {
                    Some(_) => Row::Bytes(b"\xff"),
                    None => rows.write(cell.tape.root(), intake),
                };
                rows.rows.push(row);
                cell.clear();
            },
        )?;
        Ok(rows)
    }

    fn write(&mut self, data: Value<'_>, intake: Intake) -> Row<'static> {
        if matches!(data.view(), View::Null) {
            return Row::Null;
        }
        if intake == Intake::Values && lone_turn(data, None).is_some() {
            self.turns.push(self.rows.len());
        }
        let mut json = Vec::with_capacity(data.tape().byte_count() + 4 * data.tape().len());
        data.write_json(&mut json);
        Row::Data(self.keep(json))
    }

    fn keep(&mut self, bytes: Vec<u8>) -> &'static [u8] {
        self.written.push(bytes.into());
        // SAFETY: the box is kept beside the rows, as a column is, and its bytes never move.
        unsafe { transmute::<&[u8], &'static [u8]>(&self.written[self.written.len() - 1]) }
    }

    /// Puts a text in the place of a row of data.
    pub fn replace(&mut self, index: usize, text: Vec<u8>) {
        self.rows[index] = Row::Data(self.keep(text));
    }

    /// Fails unless there are `wanted` rows, which the error calls `what`.
    pub fn one_for_each(self, wanted: usize, what: &str) -> PyResult<Self> {
        let wrong = format!("there are {wanted} texts but {} {what}", self.len());
        if self.len() == wanted { Ok(self) } else { Err(PyValueError::new_err(wrong)) }
    }

    #[cold]
    fn row_of_data(
        &mut self,
        item: &Bound<'_, PyAny>,
        argument: &str,
        intake: Intake,
    ) -> PyResult<Row<'static>> {
        let (py, index) = (item.py(), self.rows.len());
        // Rows that follow one another often have the very same list of tools.
        if self.objects.last().is_some_and(|last| last.is(item)) && intake == Intake::Logs {
            return Ok(self.rows[index - 1]);
        }
        let is_data = item.is_instance_of::<PyList>()
            || item.is_instance_of::<PyTuple>()
            || item.cast::<PyMapping>().is_ok();
        let tape = match intake {
            Intake::Values if is_data => to_tape(item),
            Intake::Logs if is_data || item.hasattr("model_dump")? || item.hasattr("tolist")? => {
                wire_tape(item)
            }
            _ => {
                let class = item.get_type().name()?;
                let (kinds, advice) = match intake {
                    Intake::Words => ("str", ""),
                    Intake::Values => {
                        ("str, bytes, a dict, a list", "; give its text, and its stop in stops=")
                    }
                    Intake::Logs => ("str, bytes, a dict, a list", "; give its raw"),
                };
                let advice = if class == "Reply" { advice } else { "" };
                return Err(PyTypeError::new_err(format!(
                    "{argument}[{index}] must be {kinds} or None, not {class}{advice}"
                )));
            }
        };
        let tape = tape.map_err(|error| match error.is_instance_of::<PyTypeError>(py) {
            true => PyTypeError::new_err(format!("{argument}[{index}]: {}", error.value(py))),
            false => error,
        })?;
        Ok(self.write(tape.root(), intake))
    }

    #[inline]
    fn push(&mut self, item: Bound<'_, PyAny>, argument: &str, intake: Intake) -> PyResult<()> {
        let row = if let Ok(text) = item.cast::<PyString>() {
            Row::Str(Units::of_str(text)?)
        } else if let Ok(bytes) = item.cast::<PyBytes>() {
            Row::Bytes(bytes.as_bytes())
        } else if let Ok(array) = item.cast::<PyByteArray>() {
            return self.push(
                PyBytes::new(item.py(), &array.to_vec()).into_any(),
                argument,
                intake,
            );
        } else if is_null(&item)? {
            Row::Null
        } else {
            self.row_of_data(&item, argument, intake)?
        };
        // SAFETY: the object is immutable, and is kept beside the row as the column is above.
        self.rows.push(unsafe { transmute::<Row<'_>, Row<'static>>(row) });
        self.objects.push(item.unbind());
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The size of each row in bytes.
    pub fn sizes(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = usize> {
        self.rows[rows].iter().map(|row| match row {
            Row::Null => 0,
            Row::Str(units) => units.size_in_bytes(),
            Row::ArrowString(bytes) | Row::Bytes(bytes) | Row::Data(bytes) => bytes.len(),
        })
    }

    /// Changes when the row does. Only a column's memory can be written to by its owner.
    #[inline]
    pub fn fingerprint(&self, index: usize) -> u32 {
        match self.rows[index] {
            Row::ArrowString(bytes) | Row::Bytes(bytes) if self.column.is_some() => {
                fingerprint(bytes) as u32
            }
            _ => 0,
        }
    }

    /// A row's text. One that is rejected for its encoding may have one after [`Rows::decode`].
    #[inline]
    pub fn units(&self, index: usize) -> Result<Units<'_>, Reject> {
        match self.rows[index] {
            Row::Null => Err(Reject::NoText),
            Row::Str(units) => Ok(units),
            Row::Data(json) => Ok(Units::Utf8(json)),
            Row::ArrowString(text) if simdutf8::basic::from_utf8(text).is_ok() => {
                Ok(Units::Utf8(text))
            }
            Row::Bytes(bytes) if is_plain_utf8(bytes) => Ok(Units::Utf8(bytes)),
            _ => self.decoded.get(&index).map(|&(units, _)| units).ok_or(Self::UNDECODED),
        }
    }

    /// The JSON of a row that came as data.
    #[inline]
    pub fn data(&self, index: usize) -> Option<&[u8]> {
        if let Row::Data(json) = self.rows[index] { Some(json) } else { None }
    }

    /// A row in the tape's encoding, unless it is null.
    pub fn utf8(&self, index: usize) -> Option<Cow<'_, [u8]>> {
        let mut encoded = Vec::new();
        match self.rows[index] {
            Row::Null => return None,
            Row::Str(Units::Utf8(bytes)) | Row::Data(bytes) => return Some(bytes.into()),
            Row::ArrowString(bytes) | Row::Bytes(bytes) => match String::from_utf8_lossy(bytes) {
                Cow::Borrowed(_) => return Some(bytes.into()),
                Cow::Owned(text) => encoded = text.into(),
            },
            Row::Str(units) => with_units!(units, |text| push_utf8(&mut encoded, text)),
        }
        Some(encoded.into())
    }

    pub const UNDECODED: Reject = Reject::Text(Cause::Encoding);

    /// Decodes a row as `parse` would, if that can be done.
    pub fn decode(&mut self, py: Python<'_>, index: usize) -> PyResult<()> {
        let input = match Input::new(&self.object(py, index)?) {
            Err(error) if error.is_instance_of::<PyUnicodeDecodeError>(py) => return Ok(()),
            input => input?,
        };
        let text = input.to_str()?;
        // SAFETY: the str is kept beside its units.
        let units = unsafe { transmute::<Units<'_>, Units<'static>>(Units::of_str(&text)?) };
        self.decoded.insert(index, (units, text.into_any().unbind()));
        Ok(())
    }

    /// A row as `str`, `bytes` or `None`.
    pub fn object<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        Ok(match self.rows[index] {
            Row::Null => py.None().into_bound(py),
            Row::ArrowString(text) if simdutf8::basic::from_utf8(text).is_ok() => {
                objects::string(py, text)?.into_any()
            }
            Row::Data(json) => objects::string(py, json)?.into_any(),
            Row::ArrowString(bytes) | Row::Bytes(bytes) if self.objects.is_empty() => {
                PyBytes::new(py, bytes).into_any()
            }
            _ => self.objects[index].bind(py).clone(),
        })
    }
}

fn is_text(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyBytes>()
        || object.is_instance_of::<PyByteArray>()
}

/// `None`, or what pandas and NumPy put in its place.
fn is_null(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.is_none()
        || object.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || object.get_type().name()? == "NAType")
}
