//! The one view through references, `allOf` and unions, for all that reads a schema without a value.

use foldhash::HashSet;

use super::compiled::Schema;
use super::node::{DEEPEST, Node, NodeIndex, Types};
use super::pattern::Budget;
use crate::path::Step;

/// The subschemas that one view may hold, beyond the schema's own number. A definition that is
/// used twice is held twice.
const SPARE_NODES: usize = 4096;

/// One step down from a container.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Child<'k> {
    Member(&'k [u8]),
    Element(usize),
}

impl<'k> From<&'k Step> for Child<'k> {
    fn from(step: &'k Step) -> Self {
        match step {
            Step::Key(key) => Self::Member(key),
            Step::Index(position) => Self::Element(*position),
        }
    }
}

/// What is asked of one value. Rules that only narrow further, such as `not`, are passed over.
#[derive(Debug)]
pub enum Demand {
    Node(NodeIndex),
    /// With none, the schema is silent.
    All(Vec<Demand>),
    /// With none, no value is valid.
    Any(Vec<Demand>),
    /// These apply on a condition, as `then` and `dependentSchemas` do.
    Perhaps(Vec<Demand>),
    /// It lies beyond the bounds.
    Unknown,
}

impl Demand {
    fn all(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| !matches!(part, Self::All(inner) if inner.is_empty()));
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    pub fn of_all(indexes: &[NodeIndex]) -> Self {
        match *indexes {
            [only] => Self::Node(only),
            _ => Self::All(indexes.iter().copied().map(Self::Node).collect()),
        }
    }
}

/// Puts what `leaf` makes of each node's own keywords in the place of the node and its logic.
struct Opener<'s, F> {
    schema: &'s Schema,
    kinds: Types,
    leaf: F,
    nodes_left: &'s mut usize,
}

impl<F: Fn(NodeIndex) -> Demand> Opener<'_, F> {
    fn open(&mut self, demand: Demand, depth: usize) -> Demand {
        let mut each =
            |all: Vec<Demand>| all.into_iter().map(|it| self.open(it, depth + 1)).collect();
        match demand {
            _ if depth == DEEPEST => Demand::Unknown,
            Demand::All(parts) => Demand::all(each(parts)),
            Demand::Any(branches) => {
                let mut branches: Vec<_> = each(branches);
                branches.retain(|it| !matches!(it, Demand::Any(inner) if inner.is_empty()));
                if branches.len() == 1 { branches.remove(0) } else { Demand::Any(branches) }
            }
            Demand::Perhaps(parts) => Demand::Perhaps(each(parts)),
            Demand::Node(index) => self.open_node(index, depth),
            Demand::Unknown => Demand::Unknown,
        }
    }

    fn open_node(&mut self, index: NodeIndex, depth: usize) -> Demand {
        let node = self.schema.node(index);
        let Some(nodes_left) = self.nodes_left.checked_sub(1) else { return Demand::Unknown };
        *self.nodes_left = nodes_left;
        if !node.admits.meets(self.kinds) {
            return Demand::Any(Vec::new());
        }
        let own = (self.leaf)(index);
        let Some(logic) = &node.logic else { return own };
        let nodes = |indexes: &[NodeIndex]| indexes.iter().copied().map(Demand::Node).collect();
        let mut parts: Vec<Demand> = nodes(&logic.all_of);
        parts.extend(logic.unions.iter().map(|union| Demand::Any(nodes(&union.branches))));
        let conditional = Vec::from_iter(logic.conditional_parts().map(Demand::Node));
        parts.extend((!conditional.is_empty()).then_some(Demand::Perhaps(conditional)));
        let parts = parts.into_iter().map(|part| self.open(part, depth + 1));
        Demand::all([own].into_iter().chain(parts).collect())
    }
}

impl Schema {
    /// The demand on a value of these kinds, in which each node stands for its own keywords alone.
    pub(super) fn opened(&self, demand: Demand, kinds: Types) -> Demand {
        let nodes_left = &mut (self.nodes.len() + SPARE_NODES);
        Opener { schema: self, kinds, leaf: Demand::Node, nodes_left }.open(demand, 0)
    }

    /// The demand at `path` below `root`, in which each node stands for a whole subschema.
    pub(super) fn demand_at<'k>(
        &self,
        root: Demand,
        path: impl IntoIterator<Item = Child<'k>>,
    ) -> Demand {
        let nodes_left = &mut (self.nodes.len() + SPARE_NODES);
        path.into_iter().fold(root, |demand, child| {
            let kinds = if let Child::Member(_) = child { Types::OBJECT } else { Types::ARRAY };
            let leaf = |index| Demand::of_all(&self.children(index, child));
            Opener { schema: self, kinds, leaf, nodes_left }.open(demand, 0)
        })
    }

    /// The subschemas that a node's own keywords give to one child.
    pub(super) fn children(&self, index: NodeIndex, child: Child<'_>) -> Vec<NodeIndex> {
        let node = self.node(index);
        match (child, &node.object, &node.array) {
            (Child::Member(key), Some(rules), _) => {
                rules.schemas_of(key, &mut Budget::default()).to_vec()
            }
            (Child::Element(at), _, Some(rules)) => rules.element(at).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The nodes, and all that they may apply to the same value.
    pub(super) fn family(&self, indexes: &[NodeIndex]) -> Vec<&Node> {
        let onward = |index| self.node(index).logic.iter().flat_map(|it| it.possible_parts());
        reach(indexes, onward).into_iter().map(|index| self.node(index)).collect()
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

    /// Whether the schema names `key` for its value, or for that value's elements.
    pub fn describes(&self, key: &[u8]) -> bool {
        let mut nodes = self.element_schemas(&[self.root]).into_iter().chain([self.root]);
        nodes.any(|index| self.names_key(index, key))
    }

    /// Whether the node, or one that it may apply to the same value, names `key`.
    pub(super) fn names_key(&self, index: NodeIndex, key: &[u8]) -> bool {
        let mut rules = self.family(&[index]).into_iter().filter_map(|node| node.object.as_ref());
        rules.any(|rules| rules.names.find(key).is_some())
    }
}

/// The nodes, and those that `onward` leads to: each once, and in the schema's order.
pub fn reach<I: IntoIterator<Item = NodeIndex>>(
    indexes: &[NodeIndex],
    mut onward: impl FnMut(NodeIndex) -> I,
) -> Vec<NodeIndex> {
    let mut pending = Vec::from_iter(indexes.iter().rev().copied());
    let (mut reached, mut seen) = (Vec::new(), HashSet::default());
    while let Some(index) = pending.pop() {
        if seen.insert(index) {
            reached.push(index);
            let start = pending.len();
            pending.extend(onward(index));
            pending[start..].reverse();
        }
    }
    reached
}
