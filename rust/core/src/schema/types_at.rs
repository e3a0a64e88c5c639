//! The types that a schema allows at one place in a value, for arguments that are written raw.

use std::ops::{BitAnd, BitOr};

use super::compiled::Schema;
use super::node::{NodeIndex, Types};
use super::view::{Child, Demand};

impl Schema {
    /// The types allowed at `path`, or `None` if the schema does not speak of that place. Of a
    /// union, the branches that speak of it count.
    pub(crate) fn types_at(&self, path: &[Child<'_>]) -> Option<Types> {
        let demand = self.demand_at(Demand::Node(self.root), path.iter().copied());
        kinds_in(&demand, &|index| self.node(index).admits)
    }

    /// Whether `path` leads to an optional member that does not list the string `word`.
    pub(crate) fn may_omit_at(&self, path: &[Child<'_>], word: &[u8]) -> bool {
        let Some((&Child::Member(key), parent)) = path.split_last() else { return false };
        let if_optional = |index| {
            let rules = self.family(&[index]).into_iter().filter_map(|node| node.object.as_ref());
            let optional = Vec::from_iter(rules.filter_map(|rules| rules.optional(key)));
            let mut lists = self.family(&optional).into_iter().flat_map(|node| &node.choices);
            let is_listed = lists.any(|choices| choices.strings.find(word).is_some());
            if optional.is_empty() || is_listed { Types::NONE } else { Types::NULL }
        };
        let demand = self.demand_at(Demand::Node(self.root), parent.iter().copied());
        kinds_in(&demand, &if_optional) == Some(Types::NULL)
    }

    /// Whether some object may be valid.
    pub(crate) fn admits_object(&self) -> bool {
        self.node(self.root).admits.meets(Types::OBJECT)
    }
}

fn kinds_in(demand: &Demand, of_node: &dyn Fn(NodeIndex) -> Types) -> Option<Types> {
    let inner = |part: &Demand| kinds_in(part, of_node);
    match demand {
        Demand::Node(index) => Some(of_node(*index)),
        Demand::Unknown => Some(Types::ALL),
        Demand::Any(parts) | Demand::Perhaps(parts) => {
            parts.iter().filter_map(inner).reduce(BitOr::bitor)
        }
        Demand::All(parts) => {
            // What may not apply counts only where nothing else speaks.
            let certain = parts.iter().filter(|part| !matches!(part, Demand::Perhaps(_)));
            let all = certain.filter_map(inner).reduce(BitAnd::bitand);
            let conditional = parts.iter().filter(|part| matches!(part, Demand::Perhaps(_)));
            all.or_else(|| conditional.filter_map(inner).reduce(BitOr::bitor))
        }
    }
}
