//! The class `Fix`, for fixes and warnings alike.

use std::sync::Arc;

use jsonladder_core::internal::fix::{Fix, Grade, Kind, Kinds};
use jsonladder_core::internal::pipeline::Report;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::schema::path_to_tuple;

enum LazyPath {
    /// Worked out when asked for.
    In(Arc<Report>, Fix),
    Known(Py<PyTuple>),
}

/// One thing that reading had to do, or one warning. `text[start:end]` is what it concerns, and
/// is empty where something is missing.
#[pyclass(name = "Fix", module = "jsonladder", frozen)]
pub struct PyFix {
    kind: Kind,
    /// A stored fix keeps the grade that it had.
    grade: Option<Grade>,
    #[pyo3(get)]
    start: usize,
    #[pyo3(get)]
    end: usize,
    path: LazyPath,
}

impl PyFix {
    /// `skipped` units came before the text that `report` is about.
    pub fn new(report: &Arc<Report>, fix: Fix, skipped: usize) -> Self {
        let (start, end) = (skipped + fix.span().start, skipped + fix.span().end);
        Self {
            kind: fix.kind,
            grade: fix.kind.grade(),
            start,
            end,
            path: LazyPath::In(report.clone(), fix),
        }
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (self.kind.name(), self.start, self.end, self.path(py)?).into_pyobject(py)
    }
}

#[pymethods]
impl PyFix {
    /// The name of what was found, such as "trailing_comma".
    #[getter]
    fn kind(&self) -> &'static str {
        self.kind.name()
    }

    /// The grade that it gives; None for a warning.
    #[getter]
    fn grade(&self) -> Option<&'static str> {
        self.grade.map(Grade::name)
    }

    /// What was found, in words.
    #[getter]
    fn message(&self) -> &'static str {
        self.kind.summary()
    }

    /// The keys and indexes that lead to the value that it concerns.
    #[getter]
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        match &self.path {
            LazyPath::In(report, fix) => path_to_tuple(py, &report.path(*fix)),
            LazyPath::Known(path) => Ok(path.bind(py).clone()),
        }
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (kind, start, end, path) =
            (self.kind.name(), self.start, self.end, self.path(py)?.repr()?);
        Ok(format!("Fix(kind='{kind}', start={start}, end={end}, path={path})"))
    }

    fn __eq__(&self, other: &Self, py: Python<'_>) -> PyResult<bool> {
        self.fields(py)?.eq(other.fields(py)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.fields(py)?.hash()
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let state = (self.kind.name(), self.start, self.end, self.path(py)?, self.grade());
        Ok((py.get_type::<Self>().getattr("_restore")?, state.into_pyobject(py)?))
    }

    /// Stored pickles name this method. Those from before 0.3 have no grade.
    #[classmethod]
    #[pyo3(signature = (kind, start, end, path, grade=None))]
    fn _restore(
        _class: &Bound<'_, PyType>,
        kind: &str,
        start: usize,
        end: usize,
        path: Py<PyTuple>,
        grade: Option<&str>,
    ) -> PyResult<Self> {
        let newer =
            || PyValueError::new_err(format!("the fix kind {kind:?} is from a newer jsonladder"));
        let kind = Kind::from_name(kind).ok_or_else(newer)?;
        let former = Kinds::COERCIONS.contains(kind).then_some(Grade::Guessed).or(kind.grade());
        let grade = grade.map_or(former, Grade::from_name);
        Ok(Self { kind, grade, start, end, path: LazyPath::Known(path) })
    }
}
