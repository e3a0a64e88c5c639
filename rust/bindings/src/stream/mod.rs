//! The class `Stream`.

mod event;
mod mirror;
mod text;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use jsonladder_core::internal::limits::{LIMITS, Limit};
use jsonladder_core::internal::path::Path;
use jsonladder_core::internal::pipeline::{Stop, Task};
use jsonladder_core::internal::schema::Budget;
use jsonladder_core::internal::stream::Stream;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use self::mirror::{Mirror, Updating};
pub(crate) use self::text::Text;
use crate::items::{self, Items};
use crate::judge::is_large;
use crate::memory::or_memory_error;
use crate::objects;
use crate::options::{StopName, signature};
use crate::parse::parse_text;
use crate::request::Request;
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
    /// Whether the call that holds `state` lets other threads run meanwhile.
    is_detached: AtomicBool,
}

struct State {
    text: Text,
    core: Stream,
    mirror: Mirror,
    feeder: Option<ThreadId>,
    /// See `PySchema::for_early_violations`. Set once violations have been asked for.
    early: Option<(Py<PySchema>, Option<Py<PySchema>>)>,
    /// For each array whose items have been asked for.
    items: HashMap<Path, Items>,
    /// Set by `close`.
    result: Option<Py<ParseResult>>,
    is_closed: bool,
}

impl PyStream {
    /// Waits for a call that has let other threads run, as they would have waited for the GIL.
    #[inline]
    fn state(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, State>> {
        loop {
            match self.state.try_lock() {
                Ok(state) => return Ok(state),
                Err(TryLockError::Poisoned(_)) => {
                    return Err(PyMemoryError::new_err("this Stream has run out of memory before"));
                }
                Err(_) if self.is_detached.load(Ordering::Acquire) => {}
                Err(_) => {
                    let message = "this Stream is in use by another thread or an unfinished call";
                    return Err(PyRuntimeError::new_err(message));
                }
            }
            py.detach(|| thread::sleep(Duration::from_millis(1)));
        }
    }

    /// Reads `size` bytes for the holder of the state, and lets other threads run if it pays.
    #[inline]
    fn read<R: Ungil>(&self, py: Python<'_>, size: usize, work: impl FnOnce() -> R + Ungil) -> R {
        if !is_large(size) {
            return work();
        }
        self.is_detached.store(true, Ordering::Release);
        let outcome = py.detach(work);
        self.is_detached.store(false, Ordering::Release);
        outcome
    }

    /// The key that the dialect wraps the root in.
    fn wrapper(&self) -> Option<&[u8]> {
        self.request.lowering.as_ref()?.wrapper()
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
        py: Python<'_>,
        schema: Option<&Bound<'_, PyAny>>,
        check_same_thread: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let mut request = Request::new("Stream", schema, options)?;
        request.limit_digits(py, LIMITS.text_bytes)?;
        let state = State {
            text: Text::default(),
            core: Stream::new(&request.task(Stop::Complete)),
            mirror: Mirror::default(),
            feeder: None,
            early: None,
            items: HashMap::new(),
            result: None,
            is_closed: false,
        };
        Ok(Self {
            request,
            check_same_thread,
            state: Mutex::new(state),
            is_detached: AtomicBool::new(false),
        })
    }

    /// Take the next piece of the reply: str or UTF-8 bytes, cut anywhere.
    fn feed(&self, chunk: &Bound<'_, PyAny>) -> PyResult<()> {
        or_memory_error(|| {
            let py = chunk.py();
            let state = &mut *self.state(py)?;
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
            let (task, text, core) =
                (self.request.task(Stop::Complete), state.text.characters(), &mut state.core);
            let searched = self.read(py, core.backlog(text), || core.search(text, &task));
            let outcome =
                core.show(text, searched, &mut Updating { py, mirror: &mut state.mirror });
            outcome.map_err(|limit| beyond_limit(py, &limit.to_string(), true))
        })
    }

    /// The data so far, or None. Later chunks never change it. It shares its finished parts with
    /// other snapshots, so read it and do not change it.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        or_memory_error(|| {
            let state = &mut *self.state(py)?;
            let whole =
                state.mirror.snapshot(py, state.core.unfinished_string().unwrap_or_default())?;
            let (Some(wrapper), Ok(members)) = (self.wrapper(), whole.cast_bound::<PyDict>(py))
            else {
                return Ok(whole);
            };
            Ok(match (members.len(), members.get_item(objects::string(py, wrapper)?)?) {
                (0, _) => py.None(),
                (1, Some(inner)) => inner.unbind(),
                _ => whole,
            })
        })
    }

    /// The events since the last call, in order.
    fn events<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        or_memory_error(|| self.state(py)?.mirror.take_events(py, self.wrapper()))
    }

    /// `(index, Result)` for each element of the array at `path` that was finished since the last
    /// call. The Result holds the element to the options, and to its part of the schema. When
    /// elements are taken back, their indexes come again.
    #[pyo3(signature = (*path))]
    fn items(&self, path: &Bound<'_, PyTuple>) -> PyResult<Vec<(usize, ParseResult)>> {
        or_memory_error(|| {
            let (py, path) = (path.py(), items::path_of(path)?);
            let state = &mut *self.state(py)?;
            let items = match state.items.entry(path.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Items::new(&self.request, path)?),
            };
            let (text, mut taken) = (state.text.characters(), Vec::new());
            let budget = &mut Budget::default();
            loop {
                let next = items.paths().find_map(|path| state.core.take_element(text, path));
                let Some(element) = next else { break };
                if taken.len() == LIMITS.results {
                    return Err(beyond_limit(py, &Limit::Results.to_string(), false));
                }
                let (index, stop) = (element.index, Stop::Complete);
                let (own, request, report) =
                    items.judge(py, (&self.request, text), (element, stop), budget)?;
                taken.push((index, ParseResult::of_report(&own, &request, stop, report)?));
            }
            Ok(taken)
        })
    }

    /// How the text so far has broken the schema, whatever follows. After `close`, the Result's.
    #[getter]
    fn violations<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        or_memory_error(|| {
            let state = &mut *self.state(py)?;
            if let Some(result) = &state.result {
                return result.bind(py).getattr("violations");
            }
            if let (Some(schema), None) = (&self.request.schema, &state.early) {
                let lowering = self.request.lowering.as_deref();
                state.early = Some(PySchema::for_early_violations(schema.bind(py), lowering)?);
            }
            let schema = state.early.as_ref().map(|(worded, _)| &*worded.get().core);
            let lenient =
                state.early.as_ref().and_then(|(_, lenient)| Some(&*lenient.as_ref()?.get().core));
            let task = Task { schema, ..self.request.task(Stop::Complete) };
            let found = state.core.violations(state.text.characters(), &task, lenient);
            Ok(PyList::new(py, found.into_iter().map(PyViolation))?.into_any())
        })
    }

    /// End the reply, and give the Result that `parse` gives for all of it. `stop` says why the
    /// model stopped. Closing again gives the same Result, unless it names another stop.
    #[pyo3(signature = (stop=None))]
    fn close(&self, py: Python<'_>, stop: Option<StopName>) -> PyResult<Py<ParseResult>> {
        or_memory_error(|| {
            let (state, mut request) = (&mut *self.state(py)?, self.request.clone_ref(py));
            request.is_stop_known = stop.is_some();
            let stop = stop.map_or(Stop::Complete, |stop| stop.0);
            let known = state.result.as_ref();
            if let Some(result) =
                known.filter(|known| [Stop::Complete, known.get().stop].contains(&stop))
            {
                return Ok(result.clone_ref(py));
            }
            if !std::mem::replace(&mut state.is_closed, true) && state.text.is_sound() {
                let (task, text) = (self.request.task(stop), state.text.characters());
                let reading = self.read(py, text.len(), || Stream::read_whole(text, &task));
                state.core.end(
                    text,
                    reading,
                    &task,
                    &mut Updating { py, mirror: &mut state.mirror },
                );
            }
            let result = parse_text(&state.text.joined(py)?, request, stop)?;
            Ok(state.result.insert(Py::new(py, result)?).clone_ref(py))
        })
    }

    /// Whether `close` has been called.
    #[getter]
    fn closed(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.state(py)?.is_closed)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.request.traverse(&visit)?;
        self.state.try_lock().map_or(Ok(()), |state| visit.call(&state.result))
    }
}
