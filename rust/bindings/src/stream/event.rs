//! The class `Event`, and the paths that events share.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};

use crate::hooks;

/// The last step to a value, and the path to its container. The root's path is `None`.
pub type Path = Option<Arc<Link>>;

pub struct Link {
    pub parent: Path,
    pub step: Step,
}

pub enum Step {
    Key(Py<PyAny>),
    Index(usize),
}

/// One link at a time, so that a long path cannot overflow the stack.
impl Drop for Link {
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut link) = parent.and_then(Arc::into_inner) {
            parent = link.parent.take();
        }
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Delta,
    Done,
    Reset,
}

/// One change to what a stream shows.
#[pyclass(module = "jsonladder", frozen)]
pub struct Event {
    pub kind: Kind,
    pub path: Path,
    /// The first steps of `path`, which lead through a wrapper.
    pub hidden_steps: usize,
    /// The new text of a "delta", the finished value of a "done", and None for a "reset".
    #[pyo3(get)]
    pub value: Py<PyAny>,
}

impl Event {
    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.path.as_deref(), |link| link.parent.as_deref())
    }

    /// Hides the step through `wrapper`. False for the event that finishes the wrapper itself.
    pub fn unwrap_from(&mut self, wrapper: &Bound<'_, PyString>) -> PyResult<bool> {
        let py = wrapper.py();
        if let Some(Link { step: Step::Key(first), .. }) = self.links().last() {
            self.hidden_steps = first.bind(py).eq(wrapper)?.into();
        }
        let root = self.value.cast_bound::<PyDict>(py).ok().filter(|_| self.path.is_none());
        root.map_or(Ok(true), |root| Ok(root.len() != 1 || !root.contains(wrapper)?))
    }
}

#[pymethods]
impl Event {
    #[classattr]
    fn __match_args__() -> (&'static str, &'static str, &'static str) {
        ("kind", "path", "value")
    }

    /// The event that takes back all that was shown.
    #[staticmethod]
    fn _reset(py: Python<'_>) -> Self {
        Self { kind: Kind::Reset, path: None, hidden_steps: 0, value: py.None() }
    }

    /// The event as JSON data, with the keys "kind", "path" and "value".
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        fields.set_item(intern!(py, "kind"), self.kind(py))?;
        fields.set_item(intern!(py, "path"), PyList::new(py, self.path(py)?)?)?;
        let mut value = self.value.bind(py).clone();
        if !value.is_instance_of::<PyString>() {
            value = hooks::get(py, "strict_copy")?.call1((value,))?;
        }
        fields.set_item(intern!(py, "value"), value)?;
        Ok(fields)
    }

    /// "delta": a string has grown. "done": a value is finished. "reset": a value is taken back.
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> &Bound<'py, PyString> {
        match self.kind {
            Kind::Delta => intern!(py, "delta"),
            Kind::Done => intern!(py, "done"),
            Kind::Reset => intern!(py, "reset"),
        }
    }

    /// The keys and indexes that lead to the value.
    #[getter]
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let step = |link: &Link| match &link.step {
            Step::Key(key) => Ok(key.bind(py).clone()),
            Step::Index(index) => Ok(index.into_pyobject(py)?.into_any()),
        };
        let steps = self.links().map(step).collect::<PyResult<Vec<_>>>()?;
        PyTuple::new(py, steps.into_iter().rev().skip(self.hidden_steps))
    }

    fn __eq__(&self, other: &Self, py: Python<'_>) -> PyResult<bool> {
        let parts =
            |event: &Self| (event.kind(py), event.path(py)?, &event.value).into_pyobject(py);
        parts(self)?.eq(parts(other)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let value = py.import("reprlib")?.call_method1("repr", (&self.value,))?;
        Ok(format!("Event(kind='{}', path={}, value={value})", self.kind(py), self.path(py)?))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.value)
    }
}
