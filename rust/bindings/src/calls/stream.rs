//! The inside of `ReplyReader`.

use jsonladder_core::internal::calls::{Fragment, FragmentKind, ReplyReader};
use jsonladder_core::internal::limits::Limit;
use jsonladder_core::internal::pipeline::Stop;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};

use super::{Settings, records, stop_and_reason};
use crate::memory::or_memory_error;
use crate::objects;
use crate::schema::beyond_limit;
use crate::stream::Text;

/// The text, the number and name of its call, and whether it is reasoning.
type Piece<'py> = (Bound<'py, PyString>, Option<usize>, Option<Bound<'py, PyString>>, bool);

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
    let piece = |Fragment { kind, text }| {
        let text = objects::string(py, &text)?;
        Ok(match kind {
            FragmentKind::Arguments { call, name } => {
                (text, Some(call), Some(objects::string(py, &name)?), false)
            }
            kind => (text, None, None, kind == FragmentKind::Reasoning),
        })
    };
    let fragments = fragments.map_err(|limit| beyond_limit(py, &limit.to_string(), false))?;
    fragments.into_iter().map(piece).collect()
}
