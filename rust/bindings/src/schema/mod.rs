//! `Schema` and `Violation`, and Python data as a tape.

pub mod cache;
pub mod data;
pub mod errors;
mod lowering;
mod model;
mod parts;
pub mod plain;
mod violation;

use std::sync::{Arc, Mutex};

use jsonladder_core::internal::path::Path;
use jsonladder_core::internal::schema::{Schema, check_is_meant};
use jsonladder_core::internal::tape::Tape;
use pyo3::prelude::*;

pub use self::cache::resolve;
pub use self::data::{schema_tape, to_tape};
pub use self::errors::beyond_limit;
pub use self::lowering::lowering_for;
pub use self::model::Answer;
use self::model::Model;
pub use self::violation::{PyViolation, encoded, path_to_tuple};
use crate::kept::kept;

kept! {
    /// Lends a tape that may hold an old document.
    pub fn with_tape() -> Tape
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySchema>()?;
    module.add_class::<lowering::PyLowering>()?;
    module.add_class::<PyViolation>()
}

/// A compiled JSON Schema, from a dict, a bool, or a type that Pydantic or msgspec validates.
///
/// `formats=False` leaves `format` unchecked. `registry` maps URIs to the other documents that
/// `$ref` may lead to; nothing is fetched. Raises SchemaError for a malformed schema.
#[pyclass(name = "Schema", module = "jsonladder", frozen, generic, weakref)]
pub struct PySchema {
    pub core: Arc<Schema>,
    pub formats: bool,
    /// Set when the schema is a type.
    pub model: Option<Model>,
    /// The parts that `items` has asked for, since compiling one costs more than a reply.
    parts: Mutex<Vec<(Path, Arc<Schema>)>>,
}

impl PySchema {
    pub fn of_core(core: Arc<Schema>) -> Self {
        Self { core, formats: true, model: None, parts: Mutex::default() }
    }

    pub fn compile(
        py: Python<'_>,
        source: Tape,
        registry: Vec<(String, Tape)>,
        formats: bool,
        model: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let core = Schema::compile(source, registry, formats);
        let core = core.map_err(|error| errors::schema(py, error))?;
        let model = model.map(Model::new).transpose()?;
        Ok(Self { formats, model, ..Self::of_core(Arc::new(core)) })
    }

    /// For a JSON Schema that the caller gives now.
    pub fn of_document(
        py: Python<'_>,
        source: Tape,
        registry: Vec<(String, Tape)>,
        formats: bool,
    ) -> PyResult<Self> {
        check_is_meant(source.root()).map_err(|error| errors::schema(py, error))?;
        Self::compile(py, source, registry, formats, None)
    }
}
