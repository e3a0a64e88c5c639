//! The schemas that a stream derives from the one that it is given.

use std::sync::{Arc, PoisonError};

use jsonladder_core::internal::path::Step;
use jsonladder_core::internal::schema::{Lowering, Schema, SchemaError};
use pyo3::prelude::*;

use super::{PySchema, errors, path_to_tuple, resolve};
use crate::hooks;

impl PySchema {
    /// The schema of the value at `path`: a type's own part if that can be told, or else the part
    /// of the JSON Schema.
    pub fn part(&self, py: Python<'_>, path: &[Step]) -> PyResult<Py<Self>> {
        if let Some(model) = &self.model {
            let part = model.object.bind(py).call_method1("part", (path_to_tuple(py, path)?,))?;
            if !part.is_none() {
                return Ok(resolve(&part)?.unbind());
            }
        }
        let core = self.core_part(path).map_err(|error| errors::schema(py, error))?;
        Py::new(py, Self { formats: self.formats, ..Self::of_core(core) })
    }

    fn core_part(&self, path: &[Step]) -> Result<Arc<Schema>, SchemaError> {
        const MOST_KEPT: usize = 16;
        let mut kept = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, part)) = kept.iter().find(|(known, _)| known == path) {
            return Ok(part.clone());
        }
        let part = Arc::new(self.core.part(path, self.formats)?);
        if kept.len() < MOST_KEPT {
            kept.push((path.into(), part.clone()));
        }
        Ok(part)
    }

    /// Whether an array may stand at `path`.
    pub fn admits_array_at(&self, path: &[Step]) -> bool {
        self.core_part(path).is_ok_and(|part| part.admits_array())
    }

    /// The schemas by which a stream judges early: the one that words a violation, and, if that is
    /// too strict for a type or for `lowering`, one that takes all that the end result would.
    pub fn for_early_violations(
        this: &Bound<'_, Self>,
        lowering: Option<&Lowering>,
    ) -> PyResult<(Py<Self>, Option<Py<Self>>)> {
        let (py, model) = (this.py(), this.get().model.as_ref());
        let lenient = model.map(|model| model.object.bind(py).getattr("lenient")).transpose()?;
        let Some(lowering) = lowering else {
            let lenient = lenient.map(Bound::cast_into).transpose()?;
            return Ok((this.clone().unbind(), lenient.map(Bound::unbind)));
        };
        let arguments = (this, lenient, lowering.wrapper().is_some(), lowering.drops_nulls());
        hooks::get(py, "for_prefixes")?.call1(arguments)?.extract()
    }
}
