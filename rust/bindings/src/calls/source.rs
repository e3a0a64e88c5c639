//! The calls of one reply as the model wrote them, kept so that the gate can judge them so.

use jsonladder_core::internal::calls::{Call, Reply, read_reply};
use jsonladder_core::internal::scan::push_utf8;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::Settings;
use crate::hooks::Hook;
use crate::input::Input;
use crate::units::with_units;
use crate::{judge, objects, schema};

pub static UNREADABLE: Hook = Hook::new("UnreadableArguments");

/// A text with its calls. It is pickled as the text and the settings, and read again.
#[pyclass(name = "_WrittenCalls", module = "jsonladder._native", frozen)]
pub struct WrittenCalls {
    pub(super) text: Py<PyAny>,
    pub(super) settings: Settings,
    was_cut: bool,
    pub(super) reply: Reply,
}

impl WrittenCalls {
    pub(super) fn read(
        text: &Bound<'_, PyAny>,
        settings: Settings,
        was_cut: bool,
    ) -> PyResult<Self> {
        let py = text.py();
        let text = if text.is_instance_of::<PyString>() || text.is_instance_of::<PyBytes>() {
            text.clone()
        } else if let Ok(array) = text.cast::<PyByteArray>() {
            PyBytes::new(py, &array.to_vec()).into_any()
        } else {
            let class = text.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "the text must be str, bytes or bytearray, not {class}"
            )));
        };
        let input = Input::new(&text)?;
        let (units, tools, options) = (input.units()?, settings.tools(), &settings.options);
        let read = || with_units!(units, |text| read_reply(text, tools, options, was_cut));
        let mut reply = judge::detached_if_large(py, units.size_in_bytes(), read)
            .map_err(|limit| schema::beyond_limit(py, &limit.to_string(), false))?;
        reply.calls.iter_mut().for_each(|call| call.omits_by_null = settings.omits_by_null);
        Ok(Self { text: text.unbind(), settings, was_cut, reply })
    }
}

#[pymethods]
impl WrittenCalls {
    #[new]
    #[pyo3(signature = (text, tools, format, thinking, was_cut, omits_by_null=false))]
    fn new(
        text: &Bound<'_, PyAny>,
        tools: Option<&Bound<'_, PyAny>>,
        format: Option<&Bound<'_, PyAny>>,
        thinking: bool,
        was_cut: bool,
        omits_by_null: bool,
    ) -> PyResult<Self> {
        Self::read(
            text,
            Settings { omits_by_null, ..Settings::new(tools, format, thinking)? },
            was_cut,
        )
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Settings { tools, format, options, omits_by_null } = &self.settings;
        (&self.text, tools, format, options.thinking, self.was_cut, omits_by_null).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.text)?;
        visit.call(&self.settings.format)?;
        visit.call(&self.settings.tools)
    }
}

/// Where a call stands in the text that it was read from.
#[pyclass(name = "CallSource", module = "jsonladder", frozen)]
pub struct CallSource {
    pub(super) calls: Py<WrittenCalls>,
    pub(super) index: usize,
}

impl CallSource {
    /// None if another release read more calls in the text.
    fn call(&self) -> Option<&Call> {
        self.calls.get().reply.calls.get(self.index)
    }

    /// The whole text and the call, unless `arguments` are no longer what was read.
    pub(super) fn unless_edited(
        &self,
        arguments: &Bound<'_, PyAny>,
    ) -> PyResult<Option<(&Py<PyAny>, &Call)>> {
        let (py, WrittenCalls { text, settings, .. }) = (arguments.py(), self.calls.get());
        let Some(call) = self.call() else { return Ok(None) };
        let (input, schema) = (Input::again(text.bind(py))?, settings.tools().schema(&call.name));
        let is_same = if !arguments.is_instance(UNREADABLE.get(py)?)? {
            let Ok(given) = schema::to_tape(arguments) else { return Ok(None) };
            with_units!(input.units()?, |text| call.has_arguments(text, schema, &given))
        } else {
            with_units!(input.units()?, |text| call.plain_arguments(text, schema)).is_none()
        };
        Ok(is_same.then_some((text, call)))
    }
}

#[pymethods]
impl CallSource {
    #[new]
    fn new(calls: Py<WrittenCalls>, index: usize) -> Self {
        Self { calls, index }
    }

    /// The call as it was written, with its markers.
    #[getter]
    pub(super) fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        let (input, mut markup) = (Input::again(self.calls.get().text.bind(py))?, Vec::new());
        let span = self.call().map(Call::span).unwrap_or_default();
        with_units!(input.units()?, |text| push_utf8(&mut markup, &text[span]));
        objects::string(py, &markup)
    }

    /// The name of the format that it is written in, or None.
    #[getter]
    fn format(&self) -> Option<&str> {
        Some(&self.call()?.format.as_ref()?.name)
    }

    fn __getnewargs__(&self) -> (&Py<WrittenCalls>, usize) {
        (&self.calls, self.index)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.calls)
    }
}
