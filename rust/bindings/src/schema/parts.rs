//! The schemas that a stream derives from the one that it is given.

use std::sync::Arc;

use jsonladder_core::path::Step;
use pyo3::prelude::*;

use super::{PySchema, errors, path_to_tuple, resolve};

impl PySchema {
    /// The schema of the value at `path`: a type's own part if that can be told, or else the part
    /// of the JSON Schema.
    pub fn part(&self, py: Python<'_>, path: &[Step]) -> PyResult<Py<Self>> {
        if let Some(model) = &self.model {
            let arguments = (model, path_to_tuple(py, path)?);
            let part = py.import("jsonladder._types.parts")?.call_method1("part_of", arguments)?;
            if !part.is_none() {
                return Ok(resolve(&part)?.unbind());
            }
        }
        let core = self.core.part(path, self.formats).map_err(|error| errors::schema(py, error))?;
        Py::new(py, Self { core: Arc::new(core), formats: self.formats, model: None })
    }

    /// Whether an array may stand at `path`.
    pub fn admits_array_at(&self, path: &[Step]) -> bool {
        self.core.part(path, self.formats).is_ok_and(|part| part.admits_array())
    }

    /// For a type, a JSON Schema that takes all that Pydantic does.
    pub fn lenient(&self, py: Python<'_>) -> PyResult<Option<Py<Self>>> {
        let Some(model) = &self.model else { return Ok(None) };
        let lenient =
            py.import("jsonladder._types.lenient")?.call_method1("schema_of", (model,))?;
        Ok(Some(lenient.cast_into::<Self>()?.unbind()))
    }
}
