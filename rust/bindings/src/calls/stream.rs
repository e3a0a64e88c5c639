//! The inside of `ReplyReader`.

use jsonladder_core::internal::calls::{Fragment, FragmentKind, ReplyReader};
use jsonladder_core::internal::limits::Limit;
use jsonladder_core::internal::pipeline::Stop;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use super::records::{Record, string};
use super::{Settings, records, stop_and_reason};
use crate::memory::or_memory_error;
use crate::schema::beyond_limit;
use crate::stream::Text;

/// A Python `Fragment`.
type Piece<'py> = Bound<'py, PyAny>;

#[pyclass(name = "_ReplyFeed", module = "jsonladder._native")]
pub struct ReplyFeed {
    settings: Settings,
    text: Text,
    reader: ReplyReader,
}

#[pymethods]
impl ReplyFeed {
    #[new]
    fn new(
        tools: Option<&Bound<'_, PyAny>>,
        format: Option<&Bound<'_, PyAny>>,
        thinking: bool,
    ) -> PyResult<Self> {
        let settings = Settings::new(tools, format, thinking)?;
        Ok(Self { reader: ReplyReader::new(&settings.options), text: Text::default(), settings })
    }

    fn feed<'py>(&mut self, chunk: &Bound<'py, PyAny>) -> PyResult<Vec<Piece<'py>>> {
        or_memory_error(|| {
            self.text.push(chunk)?;
            pieces(chunk.py(), self.reader.advance(self.text.characters(), self.settings.tools()))
        })
    }

    /// The pieces that were held back, and the Reply. That is read from the whole text, so that
    /// its offsets count as the chunks do.
    fn close<'py>(
        &mut self,
        stop: &Bound<'py, PyAny>,
    ) -> PyResult<(Vec<Piece<'py>>, Bound<'py, PyAny>)> {
        or_memory_error(|| {
            let (py, was_cut) = (stop.py(), stop_and_reason(stop)?.0 != Stop::Complete);
            let reply = records::reply(&self.text.joined(py)?, self.settings.clone_ref(py), stop)?;
            let rest = self.reader.finish(self.text.characters(), self.settings.tools(), was_cut);
            Ok((pieces(py, rest)?, reply))
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.settings.tools)
    }
}

fn pieces(py: Python<'_>, fragments: Result<Vec<Fragment>, Limit>) -> PyResult<Vec<Piece<'_>>> {
    static FRAGMENT: PyOnceLock<Record<4>> = PyOnceLock::new();
    let fields = ["text", "call", "name", "is_reasoning"];
    let record = FRAGMENT.get_or_try_init(py, || Record::new(py, "Fragment", fields))?;
    let piece = |Fragment { kind, text }| {
        let is_reasoning = (kind == FragmentKind::Reasoning).into_bound_py_any(py)?;
        let (call, name) = match kind {
            FragmentKind::Arguments { call, name } => {
                (call.into_bound_py_any(py)?, string(py, &name)?)
            }
            _ => (py.None().into_bound(py), py.None().into_bound(py)),
        };
        record.make(py, [string(py, &text)?, call, name, is_reasoning])
    };
    let fragments = fragments.map_err(|limit| beyond_limit(py, &limit.to_string(), false))?;
    fragments.into_iter().map(piece).collect()
}
