//! `dialect=`, as the core's way back from a lowered schema.

use std::sync::Arc;

use jsonladder_core::internal::schema::{Lowering, Nulls};
use pyo3::prelude::*;

use super::PySchema;
use crate::hooks::Hook;

/// Made and cached by `jsonladder._lowering.restore`.
#[pyclass(name = "_Lowering", module = "jsonladder._native", frozen)]
pub struct PyLowering(Arc<Lowering>);

#[pymethods]
impl PyLowering {
    #[new]
    fn new(lowered: &PySchema, wrapper: Option<&str>, drops_nulls: bool, is_certain: bool) -> Self {
        let nulls = match (drops_nulls, is_certain) {
            (false, _) => Nulls::None,
            (true, false) => Nulls::InFullObjects,
            (true, true) => Nulls::All,
        };
        Self(Arc::new(Lowering::new(lowered.core.clone(), wrapper.map(str::as_bytes), nulls)))
    }
}

/// `None` if `dialect` leaves the shape of `schema` as it is.
pub fn lowering_for(
    dialect: &Bound<'_, PyAny>,
    schema: Option<&Py<PySchema>>,
) -> PyResult<Option<Arc<Lowering>>> {
    static FIND: Hook = Hook::new("lowering_for");
    let find = FIND.get(dialect.py())?;
    let found: Option<Py<PyLowering>> = find.call1((dialect, schema))?.extract()?;
    Ok(found.map(|lowering| lowering.get().0.clone()))
}
