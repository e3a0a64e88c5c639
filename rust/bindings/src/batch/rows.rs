//! The texts of a batch, held so that any thread can read them without the interpreter.

use std::collections::HashMap;
use std::mem::transmute;
use std::ops::Range;

use jsonladder_core::internal::batch::{Reject, fingerprint};
use jsonladder_core::internal::pipeline::{Cause, Stop};
use pyo3::exceptions::{PyImportError, PyTypeError, PyUnicodeDecodeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyFloat, PyMapping, PyString};

use super::arrow::import::Column;
use crate::input::Input;
use crate::objects;
use crate::options::StopName;
use crate::units::{Units, is_plain_utf8};

/// The rows that are taken from an iterable between two looks at the signals.
const ROWS_BETWEEN_SIGNALS: usize = 1 << 12;

/// Bytes are checked when they are read, which spreads that work over the threads too.
#[derive(Clone, Copy)]
enum Row<'r> {
    Null,
    Str(Units<'r>),
    ArrowString(&'r [u8]),
    Bytes(&'r [u8]),
}

#[derive(Default)]
pub struct Rows {
    /// These borrow from `objects` or `column`.
    rows: Vec<Row<'static>>,
    /// One for each row, unless there is a column.
    objects: Vec<Py<PyAny>>,
    column: Option<Column>,
    /// For rows of bytes that are not plain UTF-8: their text, and the object that it borrows from.
    decoded: HashMap<usize, (Units<'static>, Py<PyAny>)>,
}

impl Rows {
    /// Takes an Arrow column or an iterable. Errors name the `argument`.
    pub fn new(given: &Bound<'_, PyAny>, argument: &str) -> PyResult<Self> {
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
        match if holds_objects { Ok(None) } else { Column::import(given, argument) } {
            Ok(Some(column)) => return Self::of_column(column, argument),
            // pandas exports through pyarrow, which need not be installed.
            Err(error) if error.is_instance_of::<PyImportError>(py) => {}
            Err(error) => return Err(error),
            Ok(None) => {}
        }
        if given.hasattr("columns")? {
            return Err(wrong());
        }
        let mut rows = Self::default();
        for (index, item) in given.try_iter().map_err(|_| wrong())?.enumerate() {
            rows.push(item?, argument)?;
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

    #[inline]
    fn push(&mut self, item: Bound<'_, PyAny>, argument: &str) -> PyResult<()> {
        let row = if let Ok(text) = item.cast::<PyString>() {
            Row::Str(Units::of_str(text)?)
        } else if let Ok(bytes) = item.cast::<PyBytes>() {
            Row::Bytes(bytes.as_bytes())
        } else if let Ok(array) = item.cast::<PyByteArray>() {
            return self.push(PyBytes::new(item.py(), &array.to_vec()).into_any(), argument);
        } else if is_null(&item)? {
            Row::Null
        } else {
            let (index, class) = (self.rows.len(), item.get_type().name()?);
            let advice =
                if class == "Reply" { "; give its text, and its stop in stops=" } else { "" };
            return Err(PyTypeError::new_err(format!(
                "{argument}[{index}] must be str, bytes or None, not {class}{advice}"
            )));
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
            Row::ArrowString(bytes) | Row::Bytes(bytes) => bytes.len(),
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
            Row::ArrowString(text) if simdutf8::basic::from_utf8(text).is_ok() => {
                Ok(Units::Utf8(text))
            }
            Row::Bytes(bytes) if is_plain_utf8(bytes) => Ok(Units::Utf8(bytes)),
            _ => self.decoded.get(&index).map(|&(units, _)| units).ok_or(Self::UNDECODED),
        }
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
            Row::ArrowString(bytes) | Row::Bytes(bytes) if self.column.is_some() => {
                PyBytes::new(py, bytes).into_any()
            }
            _ => self.objects[index].bind(py).clone(),
        })
    }

    /// The rows as the names of stops, of which there must be `wanted`.
    pub fn stops(&self, py: Python<'_>, wanted: usize) -> PyResult<Vec<Option<Stop>>> {
        if self.len() != wanted {
            let given = self.len();
            return Err(PyValueError::new_err(format!(
                "there are {wanted} texts but {given} stops"
            )));
        }
        let stop = |index| {
            if let Ok(Units::Utf8(name)) = self.units(index)
                && let Some(stop) = str::from_utf8(name).ok().and_then(Stop::from_name)
            {
                return Ok(Some(stop));
            }
            let stop = self.object(py, index)?.extract::<Option<StopName>>();
            stop.map(|stop| stop.map(|it| it.0)).map_err(|error| {
                PyErr::from_type(error.get_type(py), format!("stops[{index}]: {}", error.value(py)))
            })
        };
        (0..wanted).map(stop).collect()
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
