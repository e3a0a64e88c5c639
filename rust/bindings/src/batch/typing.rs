//! How accepted values become a typed column.

use jsonladder_core::internal::batch::calls::value_type;
use jsonladder_core::internal::schema::{ColumnType, OptionalTypes};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{PyTraverseError, PyVisit};

use crate::schema::PySchema;

/// The type of the column, and for a Python type the function that writes an instance as JSON.
#[pyclass(name = "_Typing", module = "jsonladder._native", frozen)]
pub struct Typing {
    pub column_type: ColumnType,
    /// Gives bytes, or a str that says why there are none.
    dump: Option<Py<PyAny>>,
}

impl Typing {
    pub fn column_types(all: &[Py<Self>]) -> Vec<ColumnType> {
        all.iter().map(|typing| typing.get().column_type.clone()).collect()
    }

    /// What takes a value's place in the column, if anything does.
    pub fn convert(
        &self,
        instance: &Bound<'_, PyAny>,
    ) -> PyResult<Option<Result<Vec<u8>, String>>> {
        let Some(dump) = &self.dump else { return Ok(None) };
        let dumped = dump.bind(instance.py()).call1((instance,))?;
        Ok(Some(match dumped.cast::<PyBytes>() {
            Ok(json) => Ok(json.as_bytes().into()),
            Err(_) => Err(dumped.extract()?),
        }))
    }
}

#[pymethods]
impl Typing {
    #[new]
    #[pyo3(signature = (schema, dump, *, enums, times))]
    fn new(schema: Option<&PySchema>, dump: Option<Py<PyAny>>, enums: bool, times: bool) -> Self {
        let of_schema = |schema: &PySchema| schema.core.column_type(OptionalTypes { enums, times });
        Self { column_type: schema.map_or(ColumnType::Json, of_schema), dump }
    }

    /// That of the calls of a row.
    #[staticmethod]
    fn of_calls() -> Self {
        Self { column_type: value_type(), dump: None }
    }

    /// Whether a value may have members that no column holds.
    #[getter]
    fn is_open(&self) -> bool {
        self.dump.is_none() && self.column_type.is_open()
    }

    /// The cells that a row has even if it is null.
    #[getter]
    fn cells_per_row(&self) -> usize {
        self.column_type.cells_per_row()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.dump)
    }
}
