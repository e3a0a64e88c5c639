//! The core's reading of tool definitions, for a Toolbox.

use jsonladder_core::internal::definitions::{Definition, aliases_of, schema_of};
use jsonladder_core::internal::responses::Object;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::wire_tape;
use crate::objects;
use crate::schema::{encoded, errors, schema_tape};

type Parts<'py> = (Bound<'py, PyString>, Bound<'py, PyString>, Vec<&'static str>);

/// A tool's name, its description, and the keys that lead to its parameters, if it has any.
#[pyfunction]
pub fn _definition<'py>(definition: &Bound<'py, PyAny>) -> PyResult<Parts<'py>> {
    let (py, tape) = (definition.py(), wire_tape(definition)?);
    let read = Definition::read(Object::of(tape.root()).unwrap_or(Object::EMPTY));
    let read = read.map_err(|problem| errors::raised(py, "SchemaError", (problem,)))?;
    let path = if read.parameters.is_some() { read.path } else { Vec::new() };
    Ok((objects::string(py, read.name)?, objects::string(py, read.description)?, path))
}

/// The JSON Schema that a definition's parameters stand for.
#[pyfunction]
pub fn _parameters<'py>(parameters: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, tape) = (parameters.py(), schema_tape(parameters, None)?);
    let schema = schema_of(Some(tape.root())).map_err(|error| errors::schema(py, error))?;
    objects::from_tape(py, schema.root())
}

/// For each name, one that every API takes. They do not depend on the order of the names.
#[pyfunction]
pub fn _aliases(names: Vec<Bound<'_, PyString>>) -> PyResult<Vec<String>> {
    let names = names.iter().map(encoded).collect::<PyResult<Vec<_>>>()?;
    aliases_of(&Vec::from_iter(names.iter().map(|name| &**name))).map_err(|shared| {
        PyValueError::new_err(format!("two tools would be sent as '{shared}'; rename one"))
    })
}
