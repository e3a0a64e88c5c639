//! The class `Stream`.

mod event;
mod items;
mod mirror;
mod text;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use jsonladder_core::limits::{LIMITS, Limit};
use jsonladder_core::path::Path;
use jsonladder_core::pipeline::Stop;
use jsonladder_core::stream::Stream;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use self::items::Parts;
use self::mirror::{Mirror, Updating};
use self::text::Text;
use crate::objects;
use crate::options::{Request, StopName, signature};
use crate::parse::parse_text;
use crate::result::ParseResult;
use crate::schema::{PySchema, PyViolation, beyond_limit};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyStream>()?;
    module.add_class::<event::Event>()
}

#[doc = signature!("Stream(schema=None, *, ", ", check_same_thread=True)")]
/// Reads a reply as it arrives. The schema and the options are those of `parse`.
///
/// Chunks from two threads would come in no certain order, so only one may feed a stream, unless
/// `check_same_thread=False` says that they take turns.
#[pyclass(name = "Stream", module = "jsonladder", frozen, generic, weakref)]
pub struct PyStream {
    request: Request,
    check_same_thread: bool,
    state: Mutex<State>,
}

struct State {
    text: Text,
    core: Stream,
    mirror: Mirror,
    feeder: Option<ThreadId>,
    /// For a type, once violations have been asked for.
    lenient: Option<Py<PySchema>>,
    /// For each array whose items have been asked for.
    parts: HashMap<Path, Parts>,
    /// Set by `close`.
    result: Option<Py<ParseResult>>,
    is_closed: bool,
}

impl PyStream {
    fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        self.state.try_lock().map_err(|_| {
            PyRuntimeError::new_err("this Stream is in use by another thread or an unfinished call")
        })
    }
}

#[pymethods]
impl PyStream {
    #[new]
    #[pyo3(
        signature = (schema=None, *, check_same_thread=true, **options),
        text_signature = None
    )]
    fn new(
        schema: Option<&Bound<'_, PyAny>>,
        check_same_thread: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let request = Request::new("Stream", schema, options)?;
        let state = State {
            text: Text::default(),
            core: Stream::new(&request.task(Stop::Complete)),
            mirror: Mirror::default(),
            feeder: None,
            lenient: None,
            parts: HashMap::new(),
            result: None,
            is_closed: false,
        };
        Ok(Self { request, check_same_thread, state: Mutex::new(state) })
    }

    /// Take the next piece of the reply: str or UTF-8 bytes, cut anywhere.
    fn feed(&self, chunk: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, state) = (chunk.py(), &mut *self.state()?);
        if state.is_closed {
            return Err(PyValueError::new_err(
                "this Stream is closed; use a new one for each reply",
            ));
        }
        let thread = thread::current().id();
        if *state.feeder.get_or_insert(thread) != thread && self.check_same_thread {
            return Err(PyRuntimeError::new_err(
                "this Stream is fed by another thread; if the threads take turns, make it with \
                 check_same_thread=False",
            ));
        }
        state.text.push(chunk)?;
        let (task, mirror) = (self.request.task(Stop::Complete), &mut state.mirror);
        let outcome =
            state.core.advance(state.text.characters(), &task, &mut Updating { py, mirror });
        outcome.map_err(|limit| beyond_limit(py, &limit.to_string(), true))
    }

    /// The data so far, or None. Later chunks never change it. It shares its finished parts with
    /// other snapshots, so read it and do not change it.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let state = &mut *self.state()?;
        state.mirror.snapshot(py, state.core.unfinished_string().unwrap_or_default())
    }

    /// The events since the last call, in order.
    fn events<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.state()?.mirror.take_events(py)
    }

    /// `(index, Result)` for each element of the array at `path` that was finished since the last
    /// call. The Result holds the element to the options, and to its part of the schema. When
    /// elements are taken back, their indexes come again.
    #[pyo3(signature = (*path))]
    fn items(&self, path: &Bound<'_, PyTuple>) -> PyResult<Vec<(usize, ParseResult)>> {
        let (py, path, state) = (path.py(), items::path_of(path)?, &mut *self.state()?);
        let schema = self.request.schema.as_ref().map(Py::get);
        let mut parts = match (schema, state.parts.entry(path.clone())) {
            (None, _) => None,
            (Some(_), Entry::Occupied(known)) => Some(known.into_mut()),
            (Some(schema), Entry::Vacant(new)) => {
                Some(new.insert(Parts::new(schema, path.clone())?))
            }
        };
        let (text, mut taken) = (state.text.characters(), Vec::new());
        while let Some(element) = state.core.take_element(text, &path) {
            if taken.len() == LIMITS.results {
                return Err(beyond_limit(py, &Limit::Results.to_string(), false));
            }
            let (index, own_text) =
                (element.index, objects::string(py, &text[element.span.clone()])?);
            let part =
                parts.as_mut().zip(schema).map(|(parts, whole)| parts.of_element(py, whole, index));
            let request = Request { schema: part.transpose()?, ..self.request };
            taken.push((index, items::result_of(element, &own_text, &request)?));
        }
        Ok(taken)
    }

    /// How the text so far has broken the schema, whatever follows. After `close`, the Result's.
    #[getter]
    fn violations<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let state = &mut *self.state()?;
        if let Some(result) = &state.result {
            return result.bind(py).getattr("violations");
        }
        if let (Some(schema), None) = (self.request.model(), &state.lenient) {
            state.lenient = schema.lenient(py)?;
        }
        let lenient = state.lenient.as_ref().map(|lenient| &*lenient.get().core);
        let task = self.request.task(Stop::Complete);
        let found = state.core.violations(state.text.characters(), &task, lenient);
        Ok(PyList::new(py, found.into_iter().map(PyViolation))?.into_any())
    }

    /// End the reply, and give the Result that `parse` gives for all of it. `stop` says why the
    /// model stopped. Closing again gives the same Result, unless it names another stop.
    #[pyo3(signature = (stop=StopName::DEFAULT), text_signature = "($self, stop=None)")]
    fn close(&self, py: Python<'_>, stop: StopName) -> PyResult<Py<ParseResult>> {
        let (StopName(stop), state) = (stop, &mut *self.state()?);
        let known = state.result.as_ref();
        if let Some(result) =
            known.filter(|known| [Stop::Complete, known.get().stop].contains(&stop))
        {
            return Ok(result.clone_ref(py));
        }
        if !std::mem::replace(&mut state.is_closed, true) && state.text.is_sound() {
            let (task, mirror) = (self.request.task(stop), &mut state.mirror);
            state.core.end(state.text.characters(), &task, &mut Updating { py, mirror });
        }
        let result = parse_text(&state.text.joined(py)?, self.request.clone_ref(py), stop)?;
        Ok(state.result.insert(Py::new(py, result)?).clone_ref(py))
    }

    /// Whether `close` has been called.
    #[getter]
    fn closed(&self) -> PyResult<bool> {
        Ok(self.state()?.is_closed)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.request.schema)?;
        self.state.try_lock().map_or(Ok(()), |state| visit.call(&state.result))
    }
}
