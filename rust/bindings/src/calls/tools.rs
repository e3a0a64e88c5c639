//! The tools of a Toolbox, as the core knows them.

use std::collections::HashMap;

use jsonladder_core::internal::calls::{Tool, Tools};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};

use crate::schema::PySchema;

/// The schemas of a Toolbox by their names, and the alias of each name.
#[pyclass(name = "_KnownTools", module = "jsonladder._native", frozen)]
pub struct KnownTools {
    pub core: Tools,
    /// In the order of `core`.
    pub schemas: Vec<Py<PySchema>>,
}

#[pymethods]
impl KnownTools {
    #[new]
    #[pyo3(signature = (schemas, aliases=HashMap::new()))]
    fn new(schemas: &Bound<'_, PyDict>, mut aliases: HashMap<String, String>) -> PyResult<Self> {
        let (mut tools, mut all) = (Vec::new(), Vec::new());
        for (name, schema) in schemas {
            let (name, schema) = (name.str()?, schema.cast_into::<PySchema>()?);
            let mut tool = Tool::new(&name.to_string_lossy(), schema.get().core.clone());
            tool.alias = aliases.remove(&tool.name).unwrap_or(tool.alias);
            tool.of_raw_values = PySchema::of_raw_values(&schema)?;
            tools.push(tool);
            all.push(schema.unbind());
        }
        Ok(Self { core: tools.into_iter().collect(), schemas: all })
    }

    fn __getnewargs__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyDict>, HashMap<&str, &str>)> {
        let schemas = PyDict::new(py);
        // Reading needs no more than this, and pickle cannot name the type of a function's arguments.
        for tool in self.core.iter() {
            schemas.set_item(&tool.name, PySchema::of_core(tool.of_raw_values.clone()))?;
        }
        Ok((schemas, self.core.iter().map(|tool| (&*tool.name, &*tool.alias)).collect()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.schemas.iter().try_for_each(|schema| visit.call(schema))
    }
}
