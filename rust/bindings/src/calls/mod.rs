//! `read_reply` and the inside of `ReplyReader`: a model's raw output as a `Reply`.

mod records;
mod stream;
mod written;

use jsonladder_core::internal::calls::{Formats, ReplyOptions};
use jsonladder_core::internal::pipeline::Stop;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use self::written::{KnownTools, WrittenCalls};
use crate::memory::or_memory_error;
use crate::options::StopName;

/// All but the text that decides how a reply is read.
struct Settings {
    tools: Option<Py<KnownTools>>,
    /// The name of the format, if one was given.
    format: Option<String>,
    options: ReplyOptions,
}

impl Settings {
    fn new(tools: Option<&Bound<'_, PyAny>>, format: &str, thinking: bool) -> PyResult<Self> {
        let formats =
            Formats::named(format).map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Self {
            tools: tools.map(known_tools).transpose()?,
            format: (formats != Formats::ALL).then(|| format.into()),
            options: ReplyOptions { formats, thinking },
        })
    }

    fn clone_ref(&self, py: Python<'_>) -> Self {
        let tools = self.tools.as_ref().map(|tools| tools.clone_ref(py));
        Self { tools, format: self.format.clone(), options: self.options }
    }
}

fn known_tools(toolbox: &Bound<'_, PyAny>) -> PyResult<Py<KnownTools>> {
    let known = toolbox.getattr_opt(intern!(toolbox.py(), "_known"))?;
    match known.as_ref().unwrap_or(toolbox).cast::<KnownTools>() {
        Ok(known) => Ok(known.clone().unbind()),
        Err(_) => Err(PyTypeError::new_err(format!(
            "tools must be a Toolbox, not {}; pass Toolbox(tools)",
            toolbox.get_type().name()?
        ))),
    }
}

/// The stop, and the provider's own word for it. None, for a reply that gave none, is a failure.
fn stop_and_reason<'py>(given: &Bound<'py, PyAny>) -> PyResult<(Stop, Option<Bound<'py, PyAny>>)> {
    if given.is_none() {
        return Ok((Stop::Failed, None));
    }
    let stop = given.extract::<StopName>()?.0;
    Ok((stop, (given.cast::<PyString>()? != stop.name()).then(|| given.clone())))
}

/// Divide an open model's raw output into its text, its reasoning and its tool calls.
///
/// `tools` is a Toolbox, whose `check` then grades each call. `stop` says why the model stopped.
/// `format` names the format of the calls, which is otherwise detected. `thinking` says that the
/// prompt opened a reasoning block.
#[pyfunction]
#[pyo3(signature = (text, tools=None, *, stop, format="auto", thinking=false))]
fn read_reply<'py>(
    text: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    stop: &Bound<'py, PyAny>,
    format: &str,
    thinking: bool,
) -> PyResult<Bound<'py, PyAny>> {
    or_memory_error(|| records::reply(text, Settings::new(tools, format, thinking)?, stop))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_reply, module)?)?;
    module.add_class::<KnownTools>()?;
    module.add_class::<WrittenCalls>()?;
    module.add_class::<stream::ReplyFeed>()
}
