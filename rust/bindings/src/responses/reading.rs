//! The core's reading of a response, for the adapters.

use std::cell::Cell;

use jsonladder_core::internal::pipeline::Stop;
use jsonladder_core::internal::responses::{
    Api, Arguments, FieldCall, Misshapen, Object, Response, Usage, known_stop,
};
use jsonladder_core::internal::tape::Tape;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyInt, PyList, PyString};

use super::plain::{dumped, wire_tape};
use crate::calls::{Record, string};
use crate::hooks::Hook;
use crate::memory::or_memory_error;
use crate::objects;

type Any<'py> = Bound<'py, PyAny>;

fn api_named(name: &str) -> PyResult<Api> {
    let found = Api::ALL.into_iter().find(|api| api.name() == name);
    found.ok_or_else(|| PyValueError::new_err(format!("there is no API {name:?}")))
}

/// Whether `data` is a whole response of an API.
#[pyfunction]
pub fn _is_response(api: &str, data: &Bound<'_, PyAny>) -> PyResult<bool> {
    or_memory_error(|| Ok(api_named(api)?.recognizes(wire_tape(data)?.root())))
}

/// The Reply in a response, or else a str that says which field has the wrong type. `stop_of` gives
/// our word for the API's.
#[pyfunction]
pub fn _read_response<'py>(api: &str, data: &Any<'py>, stop_of: &Any<'py>) -> PyResult<Any<'py>> {
    or_memory_error(|| {
        let none = data.py().None().into_bound(data.py());
        match turn_in(api_named(api)?, &wire_tape(data)?, stop_of)? {
            Ok(turn) => reply(&turn, &none, &none),
            Err(misshapen) => Ok(PyString::new(data.py(), &misshapen.0).into_any()),
        }
    })
}

/// The Reply in a sound response, with its `raw` and its `origin`, and the response as a dict.
/// None for anything else.
#[pyfunction]
pub fn _received<'py>(
    api: &str,
    response: &Any<'py>,
    stop_of: &Any<'py>,
    origin: &Any<'py>,
) -> PyResult<Option<(Any<'py>, Any<'py>)>> {
    or_memory_error(|| {
        let (api, data) = (api_named(api)?, dumped(response)?.unwrap_or_else(|| response.clone()));
        let Some(Ok(tape)) = data.is_instance_of::<PyDict>().then(|| wire_tape(&data)) else {
            return Ok(None);
        };
        let has_error = Object::of(tape.root()).and_then(Object::error).is_some();
        if has_error || !api.recognizes(tape.root()) {
            return Ok(None);
        }
        let turn = turn_in(api, &tape, stop_of)?.ok();
        turn.map(|turn| Ok((reply(&turn, response, origin)?, data))).transpose()
    })
}

fn turn_in<'t>(
    api: Api,
    tape: &'t Tape,
    stop_of: &Any<'_>,
) -> PyResult<Result<Response<'t>, Misshapen>> {
    let failure = Cell::new(None);
    let ask = |word: &[u8]| stop_of.call1((string(stop_of.py(), word)?,))?.extract::<String>();
    let words = |word: &[u8]| {
        known_stop(ask(word).map_err(|error| failure.set(Some(error))).ok()?.as_bytes())
    };
    let read = api.read(Object::of(tape.root()).unwrap_or(Object::EMPTY), &words);
    failure.take().map_or(Ok(read), Err)
}

fn reply<'py>(turn: &Response<'_>, raw: &Any<'py>, origin: &Any<'py>) -> PyResult<Any<'py>> {
    static REPLY: PyOnceLock<Record<8>> = PyOnceLock::new();
    let (py, calls) = (raw.py(), PyList::empty(raw.py()));
    turn.calls.iter().try_for_each(|it| calls.append(call(it, origin)?))?;
    let fields = ["text", "reasoning", "tool_calls", "stop", "reason", "usage", "raw", "_origin"];
    let values = [
        string(py, &turn.text)?,
        string(py, &turn.reasoning)?,
        calls.into_any(),
        string(py, turn.stop.unwrap_or(Stop::Failed).name().as_bytes())?,
        optional(py, turn.reason.as_deref())?,
        turn.usage.map(|it| usage(py, it)).transpose()?.into_bound_py_any(py)?,
        raw.clone(),
        origin.clone(),
    ];
    REPLY.get_or_try_init(py, || Record::new(py, "Reply", fields))?.make(py, values)
}

fn usage(py: Python<'_>, counts: Usage) -> PyResult<Any<'_>> {
    static USAGE: PyOnceLock<Record<4>> = PyOnceLock::new();
    let fields = ["input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"];
    let values = [counts.input, counts.output, counts.cached, counts.reasoning]
        .map(|count| PyInt::new(py, count).into_any());
    USAGE.get_or_try_init(py, || Record::new(py, "Usage", fields))?.make(py, values)
}

fn optional<'py>(py: Python<'py>, text: Option<&[u8]>) -> PyResult<Any<'py>> {
    text.map_or_else(|| Ok(py.None().into_bound(py)), |text| string(py, text))
}

fn call<'py>(call: &FieldCall<'_>, origin: &Any<'py>) -> PyResult<Any<'py>> {
    static TOOL_CALL: PyOnceLock<Record<5>> = PyOnceLock::new();
    static RECEIVED: Hook = Hook::new("received");
    let py = origin.py();
    let arguments = match call.arguments {
        Arguments::Text(text) => string(py, text)?,
        Arguments::Data(value) => objects::from_tape(py, value)?,
        Arguments::Members(_) => objects::from_json(py, &call.arguments.text())?,
    };
    let values = [
        optional(py, call.id.as_deref())?,
        string(py, call.name)?,
        if origin.is_none() { arguments } else { RECEIVED.get(py)?.call1((arguments, origin))? },
        optional(py, call.namespace)?,
        string(py, call.kind.as_bytes())?,
    ];
    let fields = ["id", "name", "arguments", "namespace", "kind"];
    TOOL_CALL.get_or_try_init(py, || Record::new(py, "ToolCall", fields))?.make(py, values)
}
