//! The part of a schema that concerns one place in a value.

use super::compiled::Schema;
use super::error::SchemaError;
use super::node::{Logic, Node, NodeIndex, Types, Union};
use super::view::{Child, Demand};
use crate::path::Step;

impl Schema {
    /// A schema for the value at `path`. It leaves out what depends on the rest of the document,
    /// such as `if`, and takes what any branch of a union would take.
    pub fn part(&self, path: &[Step], formats: bool) -> Result<Self, SchemaError> {
        let mut part = Self::compile(self.source().clone(), self.registry().to_vec(), formats)?;
        let demand = part.demand_at(Demand::Node(part.root), path.iter().map(Child::from));
        part.root = part.node_for(demand);
        Ok(part)
    }

    /// Whether some array may be valid.
    pub fn admits_array(&self) -> bool {
        self.node(self.root).admits.meets(Types::ARRAY)
    }

    /// The index from which all elements of an array have the same schema.
    pub fn longest_tuple(&self) -> usize {
        let rules = self.nodes.iter().filter_map(|node| node.array.as_ref());
        rules.map(|rules| rules.prefix.len()).max().unwrap_or(0)
    }

    fn node_for(&mut self, demand: Demand) -> NodeIndex {
        let (mut types, mut logic) = (Types::ALL, Logic::default());
        let mut nodes = |all: Vec<Demand>| all.into_iter().map(|it| self.node_for(it)).collect();
        match demand {
            Demand::Node(index) => return index,
            Demand::Perhaps(_) | Demand::Unknown => {}
            Demand::All(parts) => logic.all_of = nodes(parts),
            Demand::Any(branches) => {
                let mut branches: Vec<NodeIndex> = nodes(branches);
                let first = branches.first().copied();
                branches.retain(|&branch| self.node(branch).admits != Types::NONE);
                match (&*branches, first) {
                    (&[only], _) | (&[], Some(only)) => return only,
                    ([], None) => types = Types::NONE,
                    _ => logic.unions.push(Union { exactly_one: false, branches }),
                }
            }
        }
        let admits = types & logic.lets_through(|part| (Types::NONE, self.node(part).admits)).1;
        let (logic, origin) = (Some(Box::new(logic)), self.node(self.root).origin);
        self.nodes.push(Node { types, admits, logic, origin, ..Node::default() });
        (self.nodes.len() - 1) as NodeIndex
    }
}
