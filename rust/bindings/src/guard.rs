//! `guard`: the check between a model's tool call and the action that it asks for.

use jsonladder_core::internal::pipeline::{Cause, Guard, Stop};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString};

use crate::memory::or_memory_error;
use crate::options::StopName;
use crate::parse::parse_text;
use crate::request::Request;
use crate::result::ParseResult;
use crate::units::{Units, with_units};
use crate::{errors, objects, schema};

/// Approve a call's arguments only if they are exact JSON, valid, unsuspicious and complete.
///
/// `arguments` is JSON text, or an object that the API has parsed already. `stop` is the stop of
/// the Reply that held the call; None, for a reply that gave none, approves nothing. `allow` may
/// admit grades up to "normalized". The other options are those of `parse`.
#[pyfunction]
#[pyo3(
    signature = (arguments, schema, *, stop, **options),
    text_signature = "(arguments, schema, *, stop, allow='exact', thinking=False, latex=False, dialect=None, context=None)"
)]
pub fn guard(
    arguments: &Bound<'_, PyAny>,
    schema: &Bound<'_, PyAny>,
    stop: Option<StopName>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<ParseResult> {
    or_memory_error(|| {
        let (py, stop) = (arguments.py(), stop.map_or(Stop::Failed, |stop| stop.0));
        let mut request = Request::guard(schema, options)?;
        // The arguments that an adapter hands out name their API.
        if !(arguments.is_exact_instance_of::<PyString>()
            || arguments.is_exact_instance_of::<PyDict>())
            && let Some(dialect) = arguments.getattr_opt(intern!(py, "origin"))?
        {
            request.assume_dialect(&dialect)?;
        }
        let text = match text_of(arguments) {
            Ok(text) => text,
            Err(error) if error.is_instance(py, &errors::class(py, "LimitError")?) => {
                let problem = "the arguments are too large, or nested too deeply";
                return Ok(ParseResult::unread(
                    intern!(py, ""),
                    stop,
                    Cause::Limit,
                    error,
                    problem,
                ));
            }
            Err(error) if error.is_instance_of::<PyTypeError>(py) => {
                let wanted = "arguments are text or JSON data, whose keys must be strings";
                return Err(PyTypeError::new_err(format!("{wanted}: {}", error.value(py))));
            }
            Err(error) => return Err(error),
        };
        let is_empty =
            with_units!(Units::of_str(&text)?, |text| Guard::has_no_arguments(text, stop));
        parse_text(if is_empty { intern!(py, "{}") } else { &text }, request, stop)
    })
}

#[inline]
fn text_of<'py>(arguments: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    let py = arguments.py();
    if let Ok(text) = arguments.cast::<PyString>() {
        Ok(text.clone())
    } else if arguments.is_none() {
        Ok(intern!(py, "").clone())
    } else if arguments.is_instance_of::<PyBytes>() || arguments.is_instance_of::<PyByteArray>() {
        // Bytes that are not UTF-8 become lone surrogates, which are never approved.
        PyString::from_encoded_object(arguments, Some(c"utf-8"), Some(c"surrogateescape"))
    } else {
        let mut json = Vec::new();
        schema::to_tape(arguments)?.root().write_json(&mut json);
        objects::string(py, &json)
    }
}
