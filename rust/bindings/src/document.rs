//! The place of an error in its text, as `json.JSONDecodeError` gives it.

use std::sync::{Mutex, OnceLock, PoisonError};

use jsonladder_core::internal::text::Position;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::input::Input;
use crate::units::with_units;

/// What the errors of one text share, so that those of all its rows take linear time and memory.
#[derive(Default)]
pub struct Document {
    text: OnceLock<Py<PyString>>,
    latest: Mutex<Position>,
}

impl Document {
    /// An error of `class` at `offset`. Its `__init__` would count every line before that again.
    pub fn error<'py>(
        &self,
        input: &Input<'py>,
        class: &Bound<'py, PyAny>,
        (words, offset): (&str, usize),
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, units) = (input.py(), input.units()?);
        let Position { index, line, column, .. } = {
            let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
            *latest = with_units!(units, |text| latest.moved_to(text, offset));
            *latest
        };
        let text = match self.text.get() {
            Some(text) => text,
            None => input.to_str().map(|text| self.text.get_or_init(|| text.unbind()))?,
        };
        let message = format!("{words}: line {line} column {column} (char {index})");
        let base = py.get_type::<PyValueError>();
        let error = base.call_method1(intern!(py, "__new__"), (class, message))?;
        error.setattr(intern!(py, "msg"), words)?;
        error.setattr(intern!(py, "doc"), text)?;
        error.setattr(intern!(py, "pos"), index)?;
        error.setattr(intern!(py, "lineno"), line)?;
        error.setattr(intern!(py, "colno"), column)?;
        Ok(error)
    }
}
