//! The exception for a text that was not accepted.

use jsonladder_core::internal::limits::Limit;
use jsonladder_core::internal::pipeline::{Cause, Report};
use jsonladder_core::internal::remedy::Syntax;
use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::hooks;
use crate::input::Input;
use crate::units::with_units;

fn class_for<'py>(py: Python<'py>, report: &Report) -> PyResult<Bound<'py, PyAny>> {
    let name = match report.verdict.cause {
        Some(Cause::Limit) if report.limit() == Some(Limit::Depth) => "NestingLimitError",
        Some(Cause::Limit) => "LimitError",
        Some(Cause::Truncated) => "TruncatedError",
        Some(Cause::NoJson) => "NoJSONError",
        Some(Cause::RepairRefused) => "RepairRefusedError",
        Some(Cause::Schema | Cause::UnknownTool | Cause::HeldBack) => "ValidationError",
        _ => "DecodeError",
    };
    hooks::get(py, name)
}

/// The exception for `report`, if it rejects the text. `violations` is its list of them.
pub fn for_report<'py>(
    input: &Input<'py>,
    report: &Report,
    violations: &Bound<'py, PyList>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = violations.py();
    let Some(rejection) = with_units!(input.units()?, |text| report.rejection(text)) else {
        return Ok(None);
    };
    let (class, message) = (class_for(py, report)?, rejection.message(Syntax::Python));
    if report.verdict.cause >= Some(Cause::Schema) {
        return class.call1((message, violations)).map(Some);
    }
    let text = input.to_str()?;
    if with_units!(input.units()?, |text| report.is_plain_syntax_error(text))
        && let Some(theirs) = error_of_json(&text)?
    {
        // The fault came before any limit that the search for a remedy then ran into.
        let class = if report.limit().is_some() { hooks::get(py, "DecodeError")? } else { class };
        let error = with_words_of(&theirs, &class)?;
        error.call_method1("add_note", (message,))?;
        return Ok(Some(error));
    }
    let error = class.call1((message, text, input.str_index(rejection.offset)))?;
    error.setattr("_command_message", rejection.message(Syntax::Command))?;
    Ok(Some(error))
}

/// What `json.loads` finds wrong with the text. It alone knows its words in this Python.
fn error_of_json<'py>(text: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = text.py();
    let (json, keywords) = (py.import("json")?, PyDict::new(py));
    // No number is converted, so none can be too long.
    keywords.set_item("parse_int", py.get_type::<pyo3::types::PyBool>())?;
    match json.call_method("loads", (text,), Some(&keywords)) {
        Err(error) if error.is_instance(py, &json.getattr("JSONDecodeError")?) => {
            Ok(Some(error.into_value(py).into_bound(py).into_any()))
        }
        Err(error) if !error.is_instance_of::<PyRecursionError>(py) => Err(error),
        _ => Ok(None),
    }
}

fn with_words_of<'py>(
    theirs: &Bound<'py, PyAny>,
    class: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    class.call1((theirs.getattr("msg")?, theirs.getattr("doc")?, theirs.getattr("pos")?))
}

/// A `json.JSONDecodeError` as a `DecodeError` with the same words; any other error as it is.
pub fn as_decode_error(py: Python<'_>, error: PyErr) -> PyErr {
    let converted = || {
        let is_theirs = error.get_type(py).is(py.import("json")?.getattr("JSONDecodeError")?);
        is_theirs
            .then(|| with_words_of(error.value(py), &hooks::get(py, "DecodeError")?))
            .transpose()
    };
    match converted() {
        Ok(Some(ours)) => PyErr::from_value(ours),
        _ => error,
    }
}
