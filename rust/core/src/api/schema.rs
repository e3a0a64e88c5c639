//! A JSON Schema, from its text.

use std::sync::Arc;

use crate::path::Path;
use crate::schema::{self, SchemaError};
use crate::strict;
use crate::tape::Tape;

/// A compiled JSON Schema, of any draft from 4 to 2020-12. Threads can share it.
///
/// ```
/// use jsonladder_core::Schema;
///
/// assert!(Schema::new(r#"{"type": "integer"}"#).is_ok());
///
/// let error = Schema::new(r#"{"items": {"type": "text"}}"#).unwrap_err();
/// assert!(error.to_string().starts_with("invalid schema at $.items.type"));
/// ```
#[derive(Debug, Clone)]
pub struct Schema(pub(super) Arc<schema::Schema>);

impl Schema {
    /// Compiles the JSON text of a schema, with `format` asserted.
    pub fn new(json: &str) -> Result<Self, SchemaError> {
        Self::with_registry(json, &[], true)
    }

    /// `registry` has the URI and the JSON text of each document that `$ref` may lead to, since
    /// nothing is fetched. `formats` says whether `format` is asserted.
    pub fn with_registry(
        json: &str,
        registry: &[(&str, &str)],
        formats: bool,
    ) -> Result<Self, SchemaError> {
        let read = |&(uri, json): &(&str, &str)| Ok((uri.to_owned(), document(json, uri)?));
        let registry = registry.iter().map(read).collect::<Result<_, _>>()?;
        let source = document(json, "the schema")?;
        schema::check_is_meant(source.root())?;
        schema::Schema::compile(source, registry, formats).map(Arc::new).map(Self)
    }
}

fn document(json: &str, name: &str) -> Result<Tape, SchemaError> {
    let mut tape = Tape::default();
    strict::parse(json.as_bytes(), &mut tape).map_err(|error| SchemaError {
        path: Path::new(),
        problem: format!("{name} is not JSON: see byte {}", error.offset),
        remedy: None,
    })?;
    Ok(tape)
}
