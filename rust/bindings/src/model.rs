//! Pydantic's part in reading a text: for a type, it has the last word.

use jsonladder_core::pipeline::Report;
use jsonladder_core::schema::Violations;
use jsonladder_core::tape::Value;
use pyo3::prelude::*;

use crate::options::Request;
use crate::schema::PySchema;

/// The instance, or else why there is none.
pub fn validate(
    py: Python<'_>,
    schema: &PySchema,
    value: Value<'_>,
) -> PyResult<(Option<Py<PyAny>>, Violations)> {
    let mut json = Vec::new();
    value.write_json(&mut json);
    Ok(match schema.validate_model(py, &json)? {
        Ok(instance) => (Some(instance.unbind()), Violations::default()),
        Err(violations) => (None, violations),
    })
}

/// Adds Pydantic's findings to a report, if the schema is a type, and gives the instance.
pub fn validate_report(
    py: Python<'_>,
    request: &Request,
    report: &mut Report,
) -> PyResult<Option<Py<PyAny>>> {
    let Some((schema, value)) = request.model().zip(report.value()) else { return Ok(None) };
    let (instance, violations) = validate(py, schema, value)?;
    report.add_violations(violations);
    Ok(instance)
}
