//! A compiled schema.

use std::fmt;
use std::sync::OnceLock;

use super::documents::Documents;
use super::error::SchemaError;
use super::gates::Gates;
use super::node::{Node, NodeIndex};
use super::{compile, wording};
use crate::tape::Tape;

/// A compiled schema.
#[derive(Debug)]
pub struct Schema {
    pub(super) nodes: Vec<Node>,
    pub(super) root: NodeIndex,
    pub(super) documents: Documents,
    pub(super) gates: OnceLock<Option<Gates>>,
}

/// The beginning of the source.
impl fmt::Display for Schema {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&wording::shown(self.source().root()))
    }
}

impl Schema {
    /// Compiles `source`. References may lead into `registry`, a list of URIs and their
    /// documents, and `formats` says whether `format` is asserted.
    pub fn compile(
        source: Tape,
        registry: Vec<(String, Tape)>,
        formats: bool,
    ) -> Result<Self, SchemaError> {
        let documents = Documents::new(source, registry);
        let (nodes, root) = compile::compile(&documents, formats)?;
        Ok(Self { nodes, root, documents, gates: OnceLock::new() })
    }

    /// The schema as it was given.
    pub fn source(&self) -> &Tape {
        self.documents.source()
    }

    /// The registry as it was given.
    pub fn registry(&self) -> &[(String, Tape)] {
        self.documents.registry()
    }

    #[inline]
    pub(super) fn node(&self, index: NodeIndex) -> &Node {
        &self.nodes[index as usize]
    }
}
