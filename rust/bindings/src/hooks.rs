//! The classes and functions that the Python package lends to the extension.

use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

static HOOKS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

/// Takes the mapping from each hook's name to the hook.
#[pyfunction]
pub fn _set_hooks(hooks: Bound<'_, PyAny>) {
    let _ = HOOKS.set(hooks.py(), hooks.unbind());
}

pub fn get<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    let hooks = HOOKS.get(py).ok_or_else(|| PyImportError::new_err("import jsonladder first"))?;
    hooks.bind(py).get_item(name)
}

/// A hook for a hot path, which is looked up once.
pub struct Hook(&'static str, PyOnceLock<Py<PyAny>>);

impl Hook {
    pub const fn new(name: &'static str) -> Self {
        Self(name, PyOnceLock::new())
    }

    #[inline]
    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        Ok(self.1.get_or_try_init(py, || get(py, self.0).map(Bound::unbind))?.bind(py))
    }
}
