//! `Reply`, `ToolCall` and the like. Their `__init__` would cost more than the reading, so their
//! slots are filled here.

use jsonladder_core::internal::calls::Call;
use jsonladder_core::internal::pipeline::{Stop, Task};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString, PyType};
use pyo3::{ffi, intern};

use super::source::{CallSource, UNREADABLE, WrittenCalls};
use super::{Settings, stop_and_reason};
use crate::hooks;
use crate::input::Input;
use crate::objects;
use crate::units::{Units, with_units};

/// A dataclass with slots, of which `N` get a value of their own in each instance.
pub struct Record<const N: usize> {
    class: Py<PyType>,
    /// Each slot's descriptor and its default, those `N` first.
    slots: Vec<(Py<PyAny>, Py<PyAny>)>,
}

impl<const N: usize> Record<N> {
    pub fn new(py: Python<'_>, name: &str, given: [&str; N]) -> PyResult<Self> {
        let class = hooks::get(py, name)?;
        let mut slots = Vec::new();
        for name in given {
            slots.push((class.getattr(name)?.unbind(), py.None()));
        }
        for field in py.import("dataclasses")?.call_method1("fields", (&class,))?.try_iter()? {
            let field = field?;
            let name: String = field.getattr("name")?.extract()?;
            if !given.contains(&&*name) {
                slots.push((class.getattr(name)?.unbind(), field.getattr("default")?.unbind()));
            }
        }
        Ok(Self { class: class.cast_into()?.unbind(), slots })
    }

    pub fn make<'py>(
        &self,
        py: Python<'py>,
        values: [Bound<'py, PyAny>; N],
    ) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: the class is a type made in Python, for which this gives a new instance with
        // empty slots, or null with an exception set.
        let record = unsafe {
            Bound::from_owned_ptr_or_err(
                py,
                ffi::PyType_GenericAlloc(self.class.as_ptr().cast(), 0),
            )?
        };
        for (index, (descriptor, default)) in self.slots.iter().enumerate() {
            let value = values.get(index).map_or(default.as_ptr(), Bound::as_ptr);
            // SAFETY: all three objects are alive, and a descriptor checks the class that it is used on.
            let status = unsafe {
                let set = (*ffi::Py_TYPE(descriptor.as_ptr())).tp_descr_set;
                set.map_or(-1, |set| set(descriptor.as_ptr(), record.as_ptr(), value))
            };
            if status != 0 {
                return Err(PyErr::fetch(py));
            }
        }
        Ok(record)
    }
}

/// Reads `text` and makes its Reply.
pub fn reply<'py>(
    text: &Bound<'py, PyAny>,
    settings: Settings,
    stop: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    static REPLY: PyOnceLock<Record<7>> = PyOnceLock::new();
    let (py, (meant, reason)) = (text.py(), stop_and_reason(stop)?);
    let written = Bound::new(py, WrittenCalls::read(text, settings, meant != Stop::Complete)?)?;
    let (read, none) = (&written.get().reply, || py.None().into_bound(py));
    let input = Input::again(written.get().text.bind(py))?;
    let calls = PyList::empty(py);
    for (index, call) in read.calls.iter().enumerate() {
        calls.append(tool_call(&written, input.units()?, index, call)?)?;
    }
    let fields = ["text", "reasoning", "tool_calls", "format", "stop", "reason", "raw"];
    let format = read.calls.iter().find_map(|call| call.format.as_ref());
    let is_ours = reason.is_none() && stop.is_exact_instance_of::<PyString>();
    let values = [
        string(py, &read.text)?,
        string(py, &read.reasoning)?,
        calls.into_any(),
        format.map_or_else(none, |format| PyString::new(py, &format.name).into_any()),
        if is_ours { stop.clone() } else { PyString::new(py, meant.name()).into_any() },
        reason.unwrap_or_else(none),
        written.get().text.bind(py).clone(),
    ];
    REPLY.get_or_try_init(py, || Record::new(py, "Reply", fields))?.make(py, values)
}

pub fn string<'py>(py: Python<'py>, content: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    if content.is_empty() {
        return Ok(intern!(py, "").clone().into_any());
    }
    objects::string(py, content).map(Bound::into_any)
}

fn tool_call<'py>(
    written: &Bound<'py, WrittenCalls>,
    text: Units<'_>,
    index: usize,
    call: &Call,
) -> PyResult<Bound<'py, PyAny>> {
    static TOOL_CALL: PyOnceLock<Record<4>> = PyOnceLock::new();
    let py = written.py();
    let source = CallSource { calls: written.clone().unbind(), index };
    let in_one_pass = call.valid_json().filter(|_| call.kinds().is_empty()).and_then(|span| {
        let (data, verdict) = objects::accepted(py, text.part(span), &Task::DEFAULT)?;
        verdict.kinds.is_empty().then_some(Ok(data))
    });
    let from_tape = || {
        let schema = written.get().settings.tools().schema(&call.name);
        let plain = with_units!(text, |text| call.plain_arguments(text, schema))?;
        Some(objects::from_tape(py, plain.tape.root()))
    };
    let arguments = match in_one_pass.or_else(from_tape) {
        // A ValueError is for an integer that has more digits than Python converts.
        Some(Err(error)) if !error.is_instance_of::<PyValueError>(py) => return Err(error),
        Some(Ok(data)) => data,
        _ => UNREADABLE.get(py)?.call1((source.text(py)?,))?,
    };
    let values = [
        call.id.as_ref().map_or_else(|| Ok(py.None().into_bound(py)), |id| string(py, id))?,
        string(py, &call.name)?,
        arguments,
        Bound::new(py, source)?.into_any(),
    ];
    let fields = ["id", "name", "arguments", "source"];
    TOOL_CALL.get_or_try_init(py, || Record::new(py, "ToolCall", fields))?.make(py, values)
}
