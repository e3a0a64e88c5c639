//! The exceptions that schemas raise. Their classes are written in Python.

use jsonladder_core::internal::limits::Limit;
use jsonladder_core::internal::remedy::Syntax;
use jsonladder_core::internal::schema::SchemaError;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use super::path_to_tuple;
use crate::hooks;

/// An instance of a class in `jsonladder._errors`.
#[cold]
pub fn raised<'py>(py: Python<'py>, class: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    let made = hooks::get(py, class).and_then(|class| class.call1(arguments));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

#[cold]
pub fn schema(py: Python<'_>, cause: SchemaError) -> PyErr {
    let error = raised(py, "SchemaError", (cause.message(Syntax::Python),));
    let describe = || {
        error.value(py).setattr("path", path_to_tuple(py, &cause.path)?)?;
        error.value(py).setattr("_command_message", cause.message(Syntax::Command))
    };
    describe().err().unwrap_or(error)
}

#[cold]
pub fn limit(py: Python<'_>, limit: Limit) -> PyErr {
    beyond_limit(py, &limit.to_string(), limit == Limit::Depth)
}

/// A `LimitError` that has no position in a text to add to its message.
#[cold]
pub fn beyond_limit(py: Python<'_>, message: &str, is_nesting: bool) -> PyErr {
    let class = if is_nesting { "NestingLimitError" } else { "LimitError" };
    let error = raised(py, class, (message, "", 0));
    error.value(py).setattr("args", (message,)).err().unwrap_or(error)
}
