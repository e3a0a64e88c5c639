//! The exception for a text that was not accepted.

use jsonladder_core::internal::limits::{LIMITS, Limit};
use jsonladder_core::internal::pipeline::{Cause, Report};
use jsonladder_core::internal::remedy::Syntax;
use jsonladder_core::internal::sink::Discard;
use jsonladder_core::internal::strict::{self, Error, ErrorKind, Wanted};
use jsonladder_core::internal::text::Unit;
use pyo3::exceptions::PyRecursionError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::document::Document;
use crate::hooks;
use crate::input::Input;
use crate::judge::detached_if_large;
use crate::units::with_units;

type Object<'py> = Bound<'py, PyAny>;

fn class_for(py: Python<'_>, cause: Option<Cause>, limit: Option<Limit>) -> PyResult<Object<'_>> {
    let name = match cause {
        Some(Cause::Limit) if limit == Some(Limit::Depth) => "NestingLimitError",
        Some(Cause::Limit) => "LimitError",
        Some(Cause::Truncated) => "TruncatedError",
        Some(Cause::NoJson) => "NoJSONError",
        Some(Cause::RepairRefused) => "RepairRefusedError",
        _ => "DecodeError",
    };
    hooks::get(py, name)
}

/// The exception for `report`, if it rejects the text. `violations` is its list of them.
pub fn for_report<'py>(
    (input, document): (&Input<'py>, &Document),
    report: &Report,
    violations: &Bound<'py, PyList>,
) -> PyResult<Option<Object<'py>>> {
    let (py, cause) = (violations.py(), report.verdict.cause);
    let Some(rejection) = with_units!(input.units()?, |text| report.rejection(text)) else {
        return Ok(None);
    };
    let message = rejection.message(Syntax::Python);
    if cause >= Some(Cause::Schema) {
        return for_violations(message, violations).map(Some);
    }
    if report.wants_plain_json()
        && let Some(error) = for_syntax(input, cause)?
    {
        error.call_method1("add_note", (message,))?;
        return Ok(Some(error));
    }
    let class = class_for(py, cause, report.limit())?;
    let error = document.error(input, &class, (&message, rejection.offset))?;
    error.setattr("_command_message", rejection.message(Syntax::Command))?;
    Ok(Some(error))
}

pub fn for_violations<'py>(message: String, listed: &Bound<'py, PyList>) -> PyResult<Object<'py>> {
    hooks::get(listed.py(), "ValidationError")?.call1((message, listed))
}

/// The exception for `cause` in json's words and at json's place, if the text is not JSON.
pub fn for_syntax<'py>(input: &Input<'py>, cause: Option<Cause>) -> PyResult<Option<Object<'py>>> {
    let (py, units) = (input.py(), input.units()?);
    let find = || with_units!(units, |text| fault_of(text));
    let Some(fault) = detached_if_large(py, units.size_in_bytes(), find) else { return Ok(None) };
    // The fault came before any limit that the search for a remedy then ran into.
    let class = class_for(py, cause.filter(|&cause| cause != Cause::Limit), None)?;
    let Some(fault) = fault else {
        return error_of_json(input.to_str()?.as_any())?
            .map(|it| with_words_of(&it, &class))
            .transpose();
    };
    Document::default().error(input, &class, fault).map(Some)
}

/// If the text is not JSON: json's words and its offset, for the faults that are common.
fn fault_of<U: Unit>(text: &[U]) -> Option<Option<(&'static str, usize)>> {
    let checked =
        (size_of_val(text) <= LIMITS.text_bytes).then(|| strict::parse(text, &mut Discard));
    let Err(Error { kind: ErrorKind::Syntax(wanted), offset }) = checked? else { return None };
    let before = text[..offset].iter().rposition(|unit| unit.byte() > b' ');
    let comma = before.filter(|&at| cfg!(Py_3_13) && text[at].byte() == b',');
    let ends_in_escape = || offset > 6 && text[offset - 6].byte() == b'\\';
    Some(Some(match (wanted, text.get(offset).map(|unit| unit.byte()), comma) {
        // Some versions take an escape that ends the text for an invalid one.
        (Wanted::Content(_), None, _) if ends_in_escape() => return Some(None),
        (Wanted::Content(quote), None, _) => ("Unterminated string starting at", quote as usize),
        (Wanted::Content(_), Some(..b' '), _) => ("Invalid control character at", offset),
        // An escape, or what may be a BOM.
        (Wanted::Content(_), ..) => return Some(None),
        (_, Some(0x80..), _) if offset == 0 => return Some(None),
        (Wanted::Key, Some(b'}'), Some(at)) => ("Illegal trailing comma before end of object", at),
        (Wanted::Value, Some(b']'), Some(at)) => ("Illegal trailing comma before end of array", at),
        (Wanted::Value, ..) => ("Expecting value", offset),
        (Wanted::Key, ..) => ("Expecting property name enclosed in double quotes", offset),
        (Wanted::Colon, ..) => ("Expecting ':' delimiter", offset),
        (Wanted::Separator, ..) => ("Expecting ',' delimiter", offset),
        (Wanted::End, ..) => ("Extra data", offset),
    }))
}

/// What `json.loads` finds wrong with the text.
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
