//! The class `Stream`.

mod event;
mod mirror;
mod text;

use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use jsonladder_core::pipeline::Stop;
use jsonladder_core::stream::Stream;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use self::mirror::{Mirror, Updating};
use self::text::Text;
use crate::options::{Allow, Deny, Keep, Request, StopName};
use crate::parse::parse_text;
use crate::result::ParseResult;
use crate::schema::beyond_limit;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyStream>()?;
    module.add_class::<event::Event>()
}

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
        signature = (schema=None, *, allow=Allow::DEFAULT, deny=Deny::DEFAULT, partial=Keep::DEFAULT, coerce=false, check_same_thread=true),
        text_signature = "(schema=None, *, allow='normalized', deny=(), partial='strings', coerce=False, check_same_thread=True)"
    )]
    fn new(
        schema: Option<&Bound<'_, PyAny>>,
        allow: Allow,
        deny: Deny,
        partial: Keep,
        coerce: bool,
        check_same_thread: bool,
    ) -> PyResult<Self> {
        let request = Request::new(schema, allow, deny, partial, coerce)?;
        let state = State {
            text: Text::default(),
            core: Stream::new(&request.task(Stop::Complete)),
            mirror: Mirror::default(),
            feeder: None,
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
