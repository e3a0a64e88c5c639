//! What a stream shows, as Python objects. Each finished value is built once, and then shared by
//! its event, its container and every snapshot.

use std::mem;
use std::sync::Arc;

use jsonladder_core::internal::memory::{Buffer, keep_headroom};
use jsonladder_core::internal::sink::{Flow, Stopped};
use jsonladder_core::internal::stream::{Observer, Slot};
use jsonladder_core::internal::tape::{Container, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::event::{Event, Kind, Link, Path, Step};
use crate::objects;

/// A value that is unfinished.
struct Open {
    path: Path,
    content: Content,
}

enum Content {
    /// Nothing yet, or the number so far.
    Scalar(Option<Py<PyAny>>),
    /// The text as of the last snapshot, and its length in bytes.
    String(Option<(Py<PyAny>, usize)>),
    /// The finished elements.
    List(Py<PyList>),
    /// The finished members.
    Dict(Py<PyDict>),
}

/// An event that has not been asked for.
enum Queued {
    /// Its text is the end of `Mirror::deltas`, up to this offset.
    Delta(Path, usize),
    Done(Path, Py<PyAny>),
    Reset(Path),
}

#[derive(Default)]
pub struct Mirror {
    open: Vec<Open>,
    /// The root, once it is finished.
    root: Option<Py<PyAny>>,
    /// The last snapshot, until something changes.
    snapshot: Option<Py<PyAny>>,
    queue: Buffer<Queued>,
    deltas: Buffer<u8>,
    /// Whether the last of `queue` is a delta of the current value.
    is_extending: bool,
}

impl Mirror {
    /// `string` is the text of the unfinished string.
    pub fn snapshot(&mut self, py: Python<'_>, string: &[u8]) -> PyResult<Py<PyAny>> {
        if let Some(known) = self.root.as_ref().or(self.snapshot.as_ref()) {
            return Ok(known.clone_ref(py));
        }
        let mut inner: Option<(Bound<'_, PyAny>, &Path)> = None;
        for Open { path, content } in self.open.iter_mut().rev() {
            let copy = match content {
                Content::Scalar(number) => number.as_ref().map(|number| number.bind(py).clone()),
                Content::String(made) => Some(extended(py, made, string)?),
                Content::List(list) => Some(list.bind(py).get_slice(0, usize::MAX).into_any()),
                Content::Dict(dict) => Some(dict.bind(py).copy()?.into_any()),
            };
            if let (Some(copy), Some((child, path))) = (&copy, inner) {
                put(copy, path, child)?;
            }
            inner = copy.map(|copy| (copy, &*path));
        }
        let Some((snapshot, _)) = inner else { return Ok(py.None()) };
        Ok(self.snapshot.insert(snapshot.unbind()).clone_ref(py))
    }

    /// With a `wrapper`, they are those of the value inside it.
    pub fn take_events<'py>(
        &mut self,
        py: Python<'py>,
        wrapper: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (events, mut from) = (PyList::empty(py), 0);
        let wrapper = wrapper.map(|key| objects::string(py, key)).transpose()?;
        self.is_extending = false;
        for queued in self.queue.drain(..) {
            let (kind, path, value) = match queued {
                Queued::Delta(path, to) => {
                    let text = objects::string(py, &self.deltas[mem::replace(&mut from, to)..to])?;
                    (Kind::Delta, path, text.into_any().unbind())
                }
                Queued::Done(path, value) => (Kind::Done, path, value),
                Queued::Reset(path) => (Kind::Reset, path, py.None()),
            };
            let mut event = Event { kind, path, hidden_steps: 0, value };
            if wrapper.as_ref().map_or(Ok(true), |wrapper| event.unwrap_from(wrapper))? {
                events.append(event)?;
            }
        }
        self.deltas.clear();
        Ok(events)
    }

    fn push(&mut self, event: Queued) {
        // The paths and keys of so many events fit the headroom.
        const BETWEEN_CHECKS: usize = 64;
        if (self.queue.len() + 1).is_multiple_of(BETWEEN_CHECKS) {
            keep_headroom();
        }
        self.queue.push(event);
        (self.snapshot, self.is_extending) = (None, false);
    }

    fn set_content(&mut self, content: Content) {
        if let Some(current) = self.open.last_mut() {
            (current.content, self.snapshot) = (content, None);
        }
    }
}

/// The `str` for `text`, of which `made` has the beginning. Only the rest is decoded.
fn extended<'py>(
    py: Python<'py>,
    made: &mut Option<(Py<PyAny>, usize)>,
    text: &[u8],
) -> PyResult<Bound<'py, PyAny>> {
    let string = match made {
        Some((start, length)) => start.bind(py).add(objects::string(py, &text[*length..])?)?,
        None => objects::string(py, text)?.into_any(),
    };
    *made = Some((string.clone().unbind(), text.len()));
    Ok(string)
}

/// Adds the value at `path` to its container.
fn put(container: &Bound<'_, PyAny>, path: &Path, value: Bound<'_, PyAny>) -> PyResult<()> {
    match path.as_deref().map(|link| &link.step) {
        Some(Step::Key(key)) => container.cast::<PyDict>()?.set_item(key, value),
        _ => container.cast::<PyList>()?.append(value),
    }
}

/// A mirror that is being brought up to date.
pub struct Updating<'m, 'py> {
    pub py: Python<'py>,
    pub mirror: &'m mut Mirror,
}

/// What fails here, an integer that is too long, fails again in `close`, which reports it.
fn or_stop<T>(outcome: PyResult<T>) -> Flow<T> {
    outcome.map_err(|_| Stopped)
}

impl<'py> Updating<'_, 'py> {
    fn path_to(&self, step: Step) -> Path {
        let parent = self.mirror.open.last().and_then(|container| container.path.clone());
        Some(Arc::new(Link { parent, step }))
    }

    /// The finished part of the current value, if that is a container.
    fn container(&self) -> Option<&Bound<'py, PyAny>> {
        match &self.mirror.open.last()?.content {
            Content::List(list) => Some(list.bind(self.py).as_any()),
            Content::Dict(dict) => Some(dict.bind(self.py).as_any()),
            _ => None,
        }
    }

    /// Removes the last finished value from `container`, and gives the step to it.
    fn pop(container: &Bound<'_, PyAny>) -> PyResult<Step> {
        if container.is_instance_of::<PyList>() {
            container.call_method0("pop")?;
            return container.len().map(Step::Index);
        }
        Ok(Step::Key(container.call_method0("popitem")?.get_item(0)?.unbind()))
    }
}

impl Observer for Updating<'_, '_> {
    fn enter(&mut self, slot: Slot<'_>) -> Flow {
        let path = match slot {
            Slot::Root => None,
            Slot::Index(index) => self.path_to(Step::Index(index)),
            Slot::Key(key) | Slot::RepeatedKey(key) => {
                let key: Bound<'_, PyString> = or_stop(objects::string(self.py, key))?;
                self.path_to(Step::Key(key.into_any().unbind()))
            }
        };
        if let Slot::RepeatedKey(_) = slot {
            self.mirror.push(Queued::Reset(path.clone()));
        }
        self.mirror.open.push(Open { path, content: Content::Scalar(None) });
        Ok(())
    }

    fn open(&mut self, container: Container) {
        self.mirror.set_content(match container {
            Container::Array => Content::List(PyList::empty(self.py).unbind()),
            Container::Object => Content::Dict(PyDict::new(self.py).unbind()),
        });
    }

    fn extend(&mut self, text: &[u8]) {
        let mirror = &mut *self.mirror;
        let Some(current) = mirror.open.last_mut() else { return };
        if !matches!(current.content, Content::String(_)) {
            (current.content, mirror.snapshot) = (Content::String(None), None);
        }
        if text.is_empty() {
            return;
        }
        mirror.deltas.extend_from_slice(text);
        match mirror.queue.last_mut() {
            Some(Queued::Delta(_, to)) if mirror.is_extending => *to = mirror.deltas.len(),
            _ => mirror.queue.push(Queued::Delta(current.path.clone(), mirror.deltas.len())),
        }
        (mirror.snapshot, mirror.is_extending) = (None, true);
    }

    fn estimate(&mut self, number: Value<'_>) -> Flow {
        let number = or_stop(objects::from_tape(self.py, number))?;
        self.mirror.set_content(Content::Scalar(Some(number.unbind())));
        Ok(())
    }

    fn finish(&mut self, value: Value<'_>) -> Flow {
        let finished = match self.container() {
            Some(container) => container.clone(),
            None => or_stop(objects::from_tape(self.py, value))?,
        };
        let Open { path, .. } = self.mirror.open.pop().ok_or(Stopped)?;
        match self.container() {
            Some(container) => or_stop(put(container, &path, finished.clone()))?,
            None => self.mirror.root = Some(finished.clone().unbind()),
        }
        self.mirror.push(Queued::Done(path, finished.unbind()));
        Ok(())
    }

    fn withdraw_unfinished(&mut self, depth: usize) {
        let outermost = self.mirror.open.drain(depth..).next();
        if let Some(Open { path, .. }) = outermost {
            self.mirror.push(Queued::Reset(path));
        }
    }

    fn withdraw_finished(&mut self) -> Flow {
        let step = or_stop(self.container().map(Self::pop).transpose())?;
        let path = step.and_then(|step| self.path_to(step));
        self.mirror.root = None;
        self.mirror.push(Queued::Reset(path));
        Ok(())
    }
}
