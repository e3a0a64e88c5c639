//! `Violation`, and paths as tuples.

use jsonladder_core::internal::path::{Path, Step};
use jsonladder_core::internal::scan;
use jsonladder_core::internal::schema::Violation;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::objects;
use crate::units::{Units, with_units};

/// One way in which a value breaks its schema. `str()` gives its path and its message.
#[pyclass(name = "Violation", module = "jsonladder", frozen, eq, hash, from_py_object)]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PyViolation(pub Violation);

/// A path as a tuple of keys and indexes.
pub fn path_to_tuple<'py, 'p>(
    py: Python<'py>,
    path: impl IntoIterator<Item = &'p Step>,
) -> PyResult<Bound<'py, PyTuple>> {
    let step = |step: &Step| match step {
        Step::Key(key) => Ok(objects::string(py, key)?.into_any()),
        Step::Index(index) => Ok(index.into_pyobject(py)?.into_any()),
    };
    PyTuple::new(py, path.into_iter().map(step).collect::<PyResult<Vec<_>>>()?)
}

/// A `str` in the tape's encoding.
pub fn encoded(string: &Bound<'_, PyString>) -> PyResult<Box<[u8]>> {
    let mut bytes = Vec::new();
    with_units!(Units::of_str(string)?, |units| scan::push_utf8(&mut bytes, units));
    Ok(bytes.into())
}

fn path_from(steps: &[Bound<'_, PyAny>]) -> PyResult<Path> {
    let step = |step: &Bound<'_, PyAny>| match step.cast::<PyString>() {
        Ok(key) => encoded(key).map(Step::Key),
        Err(_) => step.extract().map(Step::Index),
    };
    steps.iter().map(step).collect()
}

#[pymethods]
impl PyViolation {
    #[new]
    fn new(
        path: Vec<Bound<'_, PyAny>>,
        keyword: String,
        schema_path: Vec<Bound<'_, PyAny>>,
        message: &Bound<'_, PyString>,
    ) -> PyResult<Self> {
        Ok(Self(Violation {
            path: path_from(&path)?.into(),
            keyword: keyword.into(),
            schema_path: path_from(&schema_path)?.into(),
            message: jsonladder_core::internal::path::printable(&encoded(message)?),
        }))
    }

    /// The keys and indexes that lead to the value at fault.
    #[getter]
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        path_to_tuple(py, self.0.path.steps())
    }

    /// The keyword that is broken, such as "required".
    #[getter]
    fn keyword(&self) -> &str {
        &self.0.keyword
    }

    /// The keys and indexes that lead to that keyword in the schema.
    #[getter]
    fn schema_path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        path_to_tuple(py, self.0.schema_path.steps())
    }

    /// What is wrong, without the path.
    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Violation {}>", self.0)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, one) = (this.py(), this.get());
        let parts = (one.path(py)?, one.keyword(), one.schema_path(py)?, one.message());
        (this.get_type(), parts).into_pyobject(py)
    }
}
