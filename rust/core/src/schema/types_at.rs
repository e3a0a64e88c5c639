//! The types that a schema allows at one place in a value, for arguments that are written raw.

use super::compiled::Schema;
use super::node::{Kinds, NodeIndex};
use crate::tape::{Container, Value};

/// Subschemas inside one another that are followed.
const DEEPEST: usize = 64;
/// Subschemas that are looked at for one place.
const MOST_STEPS: usize = 4096;

/// One step down from a container.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Child<'k> {
    Member(&'k [u8]),
    Element(usize),
}

/// The types of which some value may be valid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Types(Kinds);

impl Types {
    pub const ANY: Self = Self(Kinds::ALL);

    pub fn is_empty(self) -> bool {
        self.0 == Kinds::NONE
    }

    pub fn with_null(self) -> Self {
        Self(self.0 | Kinds::NULL)
    }

    pub fn has_string(self) -> bool {
        self.0.meets(Kinds::STRING)
    }

    pub fn is_only_string(self) -> bool {
        self.0 == Kinds::STRING
    }

    pub fn has_container(self, container: Container) -> bool {
        self.0.meets(if container == Container::Array { Kinds::ARRAY } else { Kinds::OBJECT })
    }

    pub fn has_type_of(self, value: Value<'_>) -> bool {
        self.0.meets(Kinds::of(value))
    }
}

impl Schema {
    /// The types allowed at `path`, or `None` if the schema does not speak of that place. Of a
    /// union, the branches that speak of it count.
    pub(crate) fn types_at(&self, path: &[Child<'_>]) -> Option<Types> {
        let admitted = |index| self.node(index).admits;
        self.kinds_at(self.root, path, &admitted, DEEPEST, &mut { MOST_STEPS }).map(Types)
    }

    /// Whether `path` leads to an optional member that does not list the string `word`.
    pub(crate) fn may_omit_at(&self, path: &[Child<'_>], word: &[u8]) -> bool {
        let Some((&Child::Member(key), parent)) = path.split_last() else { return false };
        let if_optional = |index| {
            let rules = self.family(&[index]).into_iter().filter_map(|node| node.object.as_ref());
            let optional = Vec::from_iter(rules.filter_map(|rules| rules.optional(key)));
            let mut lists = self.family(&optional).into_iter().flat_map(|node| &node.choices);
            let is_listed = lists.any(|choices| choices.strings.find(word).is_some());
            if optional.is_empty() || is_listed { Kinds::NONE } else { Kinds::NULL }
        };
        let found = self.kinds_at(self.root, parent, &if_optional, DEEPEST, &mut { MOST_STEPS });
        found == Some(Kinds::NULL)
    }

    /// Whether some object may be valid.
    pub(crate) fn admits_object(&self) -> bool {
        self.node(self.root).admits.meets(Kinds::OBJECT)
    }

    fn kinds_at(
        &self,
        index: NodeIndex,
        path: &[Child<'_>],
        at_end: &dyn Fn(NodeIndex) -> Kinds,
        levels: usize,
        steps: &mut usize,
    ) -> Option<Kinds> {
        let node = self.node(index);
        let Some((&child, rest)) = path.split_first() else { return Some(at_end(index)) };
        let (Some(levels), Some(left)) = (levels.checked_sub(1), steps.checked_sub(1)) else {
            return Some(Kinds::ALL);
        };
        *steps = left;
        let (container, children) = match child {
            Child::Member(key) => (Kinds::OBJECT, self.children(index, Some(key), 0)),
            Child::Element(position) => (Kinds::ARRAY, self.children(index, None, position)),
        };
        if !node.admits.meets(container) {
            return None;
        }
        let mut all = None;
        let mut require = |kinds: Option<Kinds>| {
            all = kinds.map(|kinds| all.map_or(kinds, |all| all & kinds)).or(all);
        };
        for child in children {
            require(self.kinds_at(child, rest, at_end, levels, steps));
        }
        let Some(logic) = &node.logic else { return all };
        let mut any_of = |branches: &[NodeIndex]| {
            let each =
                branches.iter().filter_map(|&one| self.kinds_at(one, path, at_end, levels, steps));
            each.reduce(|left, right| left | right)
        };
        logic.all_of.iter().for_each(|&part| require(any_of(&[part])));
        logic.unions.iter().for_each(|union| require(any_of(&union.branches)));
        // These may not apply, so they count only where nothing else speaks.
        all.or_else(|| {
            let outcomes = logic.condition.iter().flat_map(|rule| [rule.then, rule.otherwise]);
            let dependent = logic.dependent.iter().map(|&(_, dependent)| dependent);
            any_of(&outcomes.flatten().chain(dependent).collect::<Vec<_>>())
        })
    }
}
