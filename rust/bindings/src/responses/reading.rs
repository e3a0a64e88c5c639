//! The core's reading of a response, for the adapters.

use std::cell::Cell;

use jsonladder_core::internal::pipeline::Stop;
use jsonladder_core::internal::responses::{Api, Arguments, FieldCall, Object, Usage, known_stop};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::wire_tape;
use crate::memory::or_memory_error;
use crate::objects;

type Text<'py> = Bound<'py, PyString>;
/// The id, the name, the arguments, the namespace and the kind.
type Call<'py> = (Option<Text<'py>>, Text<'py>, Bound<'py, PyAny>, Option<Text<'py>>, &'static str);
/// The text, the reasoning, the calls, the stop, its reason, and the counts of tokens.
type Turn<'py> =
    (Text<'py>, Text<'py>, Vec<Call<'py>>, &'static str, Option<Text<'py>>, Option<[i64; 4]>);

fn api_named(name: &str) -> PyResult<Api> {
    let found = Api::ALL.into_iter().find(|api| api.name() == name);
    found.ok_or_else(|| PyValueError::new_err(format!("there is no API {name:?}")))
}

/// Whether `data` is a whole response of an API.
#[pyfunction]
pub fn _is_response(api: &str, data: &Bound<'_, PyAny>) -> PyResult<bool> {
    or_memory_error(|| Ok(api_named(api)?.recognizes(wire_tape(data)?.root())))
}

/// The turn in a response, or else a str that says which field has the wrong type. `stop_of` gives
/// our word for the API's.
#[pyfunction]
pub fn _read_response<'py>(
    api: &str,
    response: &Bound<'py, PyAny>,
    stop_of: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    or_memory_error(|| {
        let (py, tape, failure) = (response.py(), wire_tape(response)?, Cell::new(None));
        let ask = |word: &[u8]| stop_of.call1((objects::string(py, word)?,))?.extract::<String>();
        let words = |word: &[u8]| {
            known_stop(ask(word).map_err(|error| failure.set(Some(error))).ok()?.as_bytes())
        };
        let read = api_named(api)?.read(Object::of(tape.root()).unwrap_or(Object::EMPTY), &words);
        failure.take().map_or(Ok(()), Err)?;
        let turn = match read {
            Ok(turn) => turn,
            Err(misshapen) => return Ok(PyString::new(py, &misshapen.0).into_any()),
        };
        let counts = |it: Usage| [it.input, it.output, it.cached, it.reasoning];
        let turn: Turn<'py> = (
            objects::string(py, &turn.text)?,
            objects::string(py, &turn.reasoning)?,
            turn.calls.iter().map(|it| call(py, it)).collect::<PyResult<_>>()?,
            turn.stop.unwrap_or(Stop::Failed).name(),
            optional(py, turn.reason.as_deref())?,
            turn.usage.map(counts),
        );
        Ok(turn.into_pyobject(py)?.into_any())
    })
}

fn optional<'py>(py: Python<'py>, text: Option<&[u8]>) -> PyResult<Option<Text<'py>>> {
    text.map(|text| objects::string(py, text)).transpose()
}

fn call<'py>(py: Python<'py>, call: &FieldCall<'_>) -> PyResult<Call<'py>> {
    let arguments = match call.arguments {
        Arguments::Text(text) => objects::string(py, text)?.into_any(),
        Arguments::Data(value) => objects::from_tape(py, value)?,
        Arguments::Members(_) => objects::from_json(py, &call.arguments.text())?,
    };
    let (id, namespace) = (optional(py, call.id.as_deref())?, optional(py, call.namespace)?);
    Ok((id, objects::string(py, call.name)?, arguments, namespace, call.kind))
}
