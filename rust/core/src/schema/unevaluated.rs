//! Which members and elements are left to `unevaluatedProperties` and `unevaluatedItems`.

use foldhash::HashSet;

use super::members;
use super::node::{Node, NodeIndex};
use super::run::Run;
use crate::tape::{Value, View};

/// A member or an element, with its position.
pub type Child<'t> = (usize, Value<'t>);

/// The node's `unevaluated` schema for this kind of value.
fn schema_for_the_rest(node: &Node, value: Value<'_>) -> Option<NodeIndex> {
    node.logic.as_ref()?.unevaluated(value)
}

impl Run<'_> {
    /// The node's `unevaluated` schema, if it has one, and the children that it applies to.
    #[inline]
    pub fn unevaluated<'t>(
        &mut self,
        index: NodeIndex,
        value: Value<'t>,
    ) -> Option<(NodeIndex, Vec<Child<'t>>)> {
        let rest = schema_for_the_rest(self.node(index), value)?;
        Some((rest, self.left_over(index, value)))
    }

    #[inline(never)]
    fn left_over<'t>(&mut self, start: NodeIndex, value: Value<'t>) -> Vec<Child<'t>> {
        let mut left: Vec<Child<'t>> = match value.view() {
            View::Array(elements) => elements.enumerate().collect(),
            View::Object(all) => (0..).zip(members::distinct(all)).map(|(n, m)| (n, m.1)).collect(),
            _ => Vec::new(),
        };
        let (mut pending, mut visited) = (vec![start], HashSet::default());
        while let Some(index) = pending.pop() {
            if left.is_empty() || !visited.insert(index) || !self.spend(1) {
                continue;
            }
            let node = self.node(index);
            if index != start && schema_for_the_rest(node, value).is_some() {
                return Vec::new();
            }
            left.retain(|&child| !self.evaluates(node, value, child));
            if let Some(logic) = &node.logic {
                pending.extend(logic.evaluating(value, |part| self.passes(part, value)));
            }
        }
        left
    }

    /// Whether the node's own keywords evaluate a child of `parent`.
    fn evaluates(&mut self, node: &Node, parent: Value<'_>, (position, child): Child<'_>) -> bool {
        match (parent.view(), &node.object, &node.array) {
            (View::Object(_), Some(rules), _) => {
                let key = members::key_of(child).as_string().unwrap_or_default();
                !rules.schemas_of(key, self.budget).is_empty()
            }
            (View::Array(_), _, Some(rules)) => {
                rules.evaluates(position, |index| self.passes(index, child))
            }
            _ => false,
        }
    }
}
