//! The part of a schema that concerns one place in a value.

use foldhash::HashMap;

use super::compiled::Schema;
use super::error::SchemaError;
use super::node::{Kinds, Logic, Node, NodeIndex, Union};
use crate::path::Step;

/// Subschemas inside one another, on one value, that are followed.
const LOGIC_LEVELS: usize = 32;

impl Schema {
    /// A schema for the value at `path`. It leaves out what depends on the rest of the document,
    /// such as `if`, and takes what any branch of a union would take.
    pub fn part(&self, path: &[Step], formats: bool) -> Result<Self, SchemaError> {
        let mut part = Self::compile(self.source().clone(), self.registry().to_vec(), formats)?;
        for step in path {
            part.root = part.project(part.root, step, LOGIC_LEVELS, &mut HashMap::default());
        }
        Ok(part)
    }

    /// Whether some array may be valid.
    pub fn admits_array(&self) -> bool {
        self.node(self.root).admits.meets(Kinds::ARRAY)
    }

    /// The index from which all elements of an array have the same schema.
    pub fn longest_tuple(&self) -> usize {
        let rules = self.nodes.iter().filter_map(|node| node.array.as_ref());
        rules.map(|rules| rules.prefix.len()).max().unwrap_or(0)
    }

    /// A node for what the node at `index` asks of the value one step down.
    fn project(
        &mut self,
        index: NodeIndex,
        step: &Step,
        levels: usize,
        known: &mut HashMap<NodeIndex, NodeIndex>,
    ) -> NodeIndex {
        if let Some(&projected) = known.get(&index) {
            return projected;
        }
        let (kind, mut all_of) = match step {
            Step::Key(key) => (Kinds::OBJECT, self.children(index, Some(key), 0)),
            Step::Index(position) => (Kinds::ARRAY, self.children(index, None, *position)),
        };
        let Node { admits, origin, ref logic, .. } = *self.node(index);
        let logic = logic.as_deref().filter(|_| levels > 0);
        // A part of `allOf` is a union with one branch.
        let lists: Vec<Vec<NodeIndex>> = logic.map_or_else(Vec::new, |logic| {
            let unions = logic.unions.iter().map(|union| union.branches.clone());
            logic.all_of.iter().map(|&part| vec![part]).chain(unions).collect()
        });
        let mut unions = Vec::new();
        for mut branches in lists {
            branches.retain(|&branch| self.node(branch).admits.meets(kind));
            branches.iter_mut().for_each(|one| *one = self.project(*one, step, levels - 1, known));
            if branches.iter().any(|&branch| self.node(branch).admits != Kinds::NONE) {
                branches.retain(|&branch| self.node(branch).admits != Kinds::NONE);
            }
            match *branches {
                [only] => all_of.push(only),
                _ => unions.push(Union { exactly_one: false, branches }),
            }
        }
        let projected = if let ([only], []) = (&*all_of, &*unions) {
            *only
        } else {
            let types = if admits.meets(kind) { Kinds::ALL } else { Kinds::NONE };
            let admitted = |&part: &NodeIndex| self.node(part).admits;
            let of_union =
                |union: &Union| union.branches.iter().map(admitted).fold(Kinds::NONE, |a, b| a | b);
            let admits = all_of
                .iter()
                .map(admitted)
                .chain(unions.iter().map(of_union))
                .fold(types, |a, b| a & b);
            let logic = Some(Box::new(Logic { all_of, unions, ..Logic::default() }));
            self.nodes.push(Node { types, admits, logic, origin, ..Node::default() });
            (self.nodes.len() - 1) as NodeIndex
        };
        known.insert(index, projected);
        projected
    }
}
