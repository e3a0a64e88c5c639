//! A compiled schema, and the ways from one of its nodes to others.

use std::fmt;
use std::sync::OnceLock;

use foldhash::HashSet;

use super::documents::Documents;
use super::error::SchemaError;
use super::gates::Gates;
use super::node::{Node, NodeIndex};
use super::pattern::Budget;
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

    /// The nodes, and all that they may apply to the same value.
    pub(super) fn family(&self, indexes: &[NodeIndex]) -> Vec<&Node> {
        let (mut pending, mut visited, mut all) =
            (indexes.to_vec(), HashSet::default(), Vec::new());
        while let Some(index) = pending.pop() {
            if !visited.insert(index) {
                continue;
            }
            all.push(self.node(index));
            pending.extend(self.node(index).logic.iter().flat_map(|logic| logic.possible_parts()));
        }
        all
    }

    /// The keys that the nodes name.
    pub(super) fn names(&self, indexes: &[NodeIndex]) -> HashSet<&[u8]> {
        let rules = self.family(indexes).into_iter().filter_map(|node| node.object.as_ref());
        rules.flat_map(|rules| rules.names.iter()).collect()
    }

    pub(super) fn element_schemas(&self, indexes: &[NodeIndex]) -> Vec<NodeIndex> {
        let rules = self.family(indexes).into_iter().filter_map(|node| node.array.as_ref());
        rules.flat_map(|rules| rules.prefix.iter().copied().chain(rules.rest)).collect()
    }

    /// Whether the node, or one that it may apply to the same value, names `key`.
    pub(super) fn names_key(&self, index: NodeIndex, key: &[u8]) -> bool {
        let mut rules = self.family(&[index]).into_iter().filter_map(|node| node.object.as_ref());
        rules.any(|rules| rules.names.find(key).is_some())
    }

    /// The subschemas that a node's own keywords give to a member, or with no key to an element.
    pub(super) fn children(
        &self,
        index: NodeIndex,
        key: Option<&[u8]>,
        position: usize,
    ) -> Vec<NodeIndex> {
        let node = self.node(index);
        match (key, &node.object, &node.array) {
            (Some(key), Some(rules), _) => rules.schemas_of(key, &mut Budget::default()).to_vec(),
            (None, _, Some(rules)) => rules.element(position).into_iter().collect(),
            _ => Vec::new(),
        }
    }
}
