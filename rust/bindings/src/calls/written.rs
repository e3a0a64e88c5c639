//! The calls of one reply as the model wrote them, kept so that `Toolbox.check` can judge them.

use std::sync::LazyLock;

use jsonladder_core::internal::calls::{Call, Reply, Tools, read_reply};
use jsonladder_core::internal::pipeline::{Options, Pipeline};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::Settings;
use crate::input::Input;
use crate::options::StopName;
use crate::request::Request;
use crate::result::ParseResult;
use crate::schema::{self, PySchema};
use crate::units::with_units;
use crate::{judge, objects};

/// The schemas of a Toolbox, by every name that a call may use.
#[pyclass(name = "_KnownTools", module = "jsonladder._native", frozen)]
pub struct KnownTools {
    core: Tools,
    schemas: Py<PyDict>,
}

#[pymethods]
impl KnownTools {
    #[new]
    fn new(schemas: Bound<'_, PyDict>) -> PyResult<Self> {
        let tool = |(name, schema): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            let name = name.str()?.to_string_lossy().into_owned();
            Ok((name, schema.cast::<PySchema>()?.get().core.clone()))
        };
        Ok(Self {
            core: schemas.iter().map(tool).collect::<PyResult<_>>()?,
            schemas: schemas.unbind(),
        })
    }

    fn __getnewargs__(&self, py: Python<'_>) -> (Py<PyDict>,) {
        (self.schemas.clone_ref(py),)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.schemas)
    }
}

impl Settings {
    pub(super) fn tools(&self) -> &Tools {
        static NONE: LazyLock<Tools> = LazyLock::new(Tools::default);
        self.tools.as_ref().map_or(&NONE, |tools| &tools.get().core)
    }
}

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
        let reply = judge::detached_if_large(py, units.size_in_bytes(), read)
            .map_err(|limit| schema::beyond_limit(py, &limit.to_string(), false))?;
        Ok(Self { text: text.unbind(), settings, was_cut, reply })
    }

    /// The call at `index`, unless another release read another call there.
    fn call(&self, index: usize, name: &Bound<'_, PyAny>) -> PyResult<Option<&Call>> {
        let Some(call) = self.reply.calls.get(index) else { return Ok(None) };
        Ok(name.eq(objects::string(name.py(), &call.name)?)?.then_some(call))
    }
}

#[pymethods]
impl WrittenCalls {
    #[new]
    fn new(
        text: &Bound<'_, PyAny>,
        tools: Option<&Bound<'_, PyAny>>,
        format: Option<&Bound<'_, PyAny>>,
        thinking: bool,
        was_cut: bool,
    ) -> PyResult<Self> {
        Self::read(text, Settings::new(tools, format, thinking)?, was_cut)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Settings { tools, format, options } = &self.settings;
        (&self.text, tools, format, options.thinking, self.was_cut).into_pyobject(py)
    }

    /// The verdict on the call at `index`, or None if no call with this name is there.
    fn guard(
        &self,
        index: usize,
        name: &Bound<'_, PyAny>,
        schema: &Bound<'_, PyAny>,
        stop: StopName,
        dialect: &Bound<'_, PyAny>,
    ) -> PyResult<Option<ParseResult>> {
        let Some(call) = self.call(index, name)? else { return Ok(None) };
        let (py, mut request) = (schema.py(), Request::guard(schema, None)?);
        let text = self.text.bind(py);
        let input = Input::new(text)?;
        request.options.allow = Options::DEFAULT.allow;
        request.assume_dialect(dialect)?;
        request.limit_digits(py, call.span().len())?;
        let task = request.task(stop.0);
        let report = with_units!(input.units()?, |text| {
            Pipeline::report_on(call.reading(text, task.schema), text, &task)
        });
        ParseResult::of_report(text, &request, stop.0, report).map(Some)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.text)?;
        visit.call(&self.settings.tools)
    }
}
