//! The error for a malformed schema.

use crate::path::{self, Path};
use crate::remedy::{Remedy, Syntax};

/// Why a schema cannot be compiled.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid schema at {}: {problem}", path::display(.path))]
pub struct SchemaError {
    /// Where in the schema. In a document of the registry, the first step is its URI.
    pub path: Path,
    /// What is wrong there.
    pub problem: String,
    /// What the caller can do about it, other than mend the schema.
    pub remedy: Option<Remedy>,
}

impl SchemaError {
    /// The problem, its place and its remedy, in one sentence.
    pub fn message(&self, syntax: Syntax) -> String {
        match self.remedy {
            Some(remedy) => format!("{self}; {}", remedy.spelled(syntax)),
            None => self.to_string(),
        }
    }
}
