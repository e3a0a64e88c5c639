//! Python objects from text or from a tape.
//!
//! Inside this module, `None` in place of an object means that a Python exception is set.

mod builder;
mod keys;
#[cfg(known_layout)]
mod layout;
mod make;
mod strings;

use jsonladder_core::strict::{self, ErrorKind};
use jsonladder_core::tape::Value;
use jsonladder_core::text::Run;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::input::{Units, with_units};

type Object<'py> = Bound<'py, PyAny>;

/// The value of a text that is strict JSON. `None` if it is not, or if its value cannot be made.
#[inline(always)]
pub fn from_text<'py>(py: Python<'py>, units: Units<'_>) -> Option<Object<'py>> {
    let built = builder::build(py, units.size_in_bytes(), |sink| {
        with_units!(units, |text| strict::parse(text, sink))
    });
    if built.as_ref().is_err_and(|error| error.kind == ErrorKind::Sink) {
        drop(PyErr::take(py));
    }
    built.ok()
}

/// The plain Python data for a value. An integer with more digits than Python allows raises
/// Python's own `ValueError`.
pub fn from_tape<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Object<'py>> {
    let nodes = value.end().saturating_sub(value.id());
    builder::build(py, nodes, |sink| value.replay(sink)).map_err(|_| PyErr::fetch(py))
}

/// The `str` for a string in the tape's encoding.
pub fn string<'py>(py: Python<'py>, content: &[u8]) -> PyResult<Bound<'py, PyString>> {
    let made = strings::string(py, Run::whole(content), content.is_ascii());
    Ok(made.ok_or_else(|| PyErr::fetch(py))?.cast_into()?)
}
