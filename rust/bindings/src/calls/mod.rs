//! Tool calls: a model's raw output as a `Reply`, and the gate before a tool runs.

mod format;
mod gate;
mod records;
mod source;
mod stream;
mod tools;

use std::sync::LazyLock;

use jsonladder_core::internal::calls::{Formats, ReplyOptions, Tools};
use jsonladder_core::internal::pipeline::Stop;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use self::format::FormatRow;
pub use self::gate::PyGate;
pub use self::records::{Record, string};
use self::source::{CallSource, WrittenCalls};
use self::tools::KnownTools;
use crate::memory::or_memory_error;
use crate::options::StopName;

/// All but the text that decides how a reply is read.
struct Settings {
    tools: Option<Py<KnownTools>>,
    /// The format as it was given, unless that is "auto".
    format: Option<Py<PyAny>>,
    options: ReplyOptions,
    /// See `Call::omits_by_null`.
    omits_by_null: bool,
}

impl Settings {
    fn new(
        tools: Option<&Bound<'_, PyAny>>,
        format: Option<&Bound<'_, PyAny>>,
        thinking: bool,
    ) -> PyResult<Self> {
        let formats = format.map_or(Ok(Formats::ALL), formats_of)?;
        Ok(Self {
            tools: tools.map(known_tools).transpose()?,
            format: format.filter(|_| formats != Formats::ALL).map(|it| it.clone().unbind()),
            options: ReplyOptions { formats, thinking },
            omits_by_null: false,
        })
    }

    fn tools(&self) -> &Tools {
        static NONE: LazyLock<Tools> = LazyLock::new(Tools::default);
        self.tools.as_ref().map_or(&NONE, |tools| &tools.get().core)
    }

    fn clone_ref(&self, py: Python<'_>) -> Self {
        let tools = self.tools.as_ref().map(|tools| tools.clone_ref(py));
        let format = self.format.as_ref().map(|format| format.clone_ref(py));
        Self { tools, format, options: self.options.clone(), ..*self }
    }
}

pub fn formats_of(format: &Bound<'_, PyAny>) -> PyResult<Formats> {
    if let Ok(name) = format.cast::<PyString>() {
        return Formats::named(name.to_str()?).map_err(|it| PyValueError::new_err(it.to_string()));
    }
    let row = format.getattr_opt(intern!(format.py(), "_row"))?;
    match row.as_ref().and_then(|row| row.cast::<FormatRow>().ok()) {
        Some(row) => Ok(Formats::only(row.get().0.clone())),
        None => Err(PyTypeError::new_err(format!(
            "format must be a name or a Format, not {}",
            format.get_type().name()?
        ))),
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
/// `format` is the format of the calls, by name or as a Format, which is otherwise detected.
/// `thinking` says that the prompt opened a reasoning block.
#[pyfunction]
#[pyo3(
    signature = (text, tools=None, *, stop, format=None, thinking=false, _omits_by_null=false),
    text_signature = "(text, tools=None, *, stop, format='auto', thinking=False, _omits_by_null=False)"
)]
fn read_reply<'py>(
    text: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    stop: &Bound<'py, PyAny>,
    format: Option<&Bound<'py, PyAny>>,
    thinking: bool,
    _omits_by_null: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let settings =
        Settings { omits_by_null: _omits_by_null, ..Settings::new(tools, format, thinking)? };
    or_memory_error(|| records::reply(text, settings, stop))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_reply, module)?)?;
    module.add_function(wrap_pyfunction!(gate::guard, module)?)?;
    module.add_class::<gate::PyGate>()?;
    module.add_class::<CallSource>()?;
    module.add_class::<FormatRow>()?;
    module.add_class::<KnownTools>()?;
    module.add_class::<WrittenCalls>()?;
    module.add_class::<stream::ReplyFeed>()
}
