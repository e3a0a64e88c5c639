//! Walks down the invalid parts of a value to the places where a conversion applies.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::conversions::{Edit, recased};
use crate::schema::branches::Meant;
use crate::schema::node::{NodeIndex, Union};
use crate::schema::run::Run;
use crate::schema::verdict::dependents;
use crate::schema::{equality, members};
use crate::tape::{NodeId, Value, View};

/// The edit of each value that has one.
pub type Edits = BTreeMap<NodeId, Edit>;

pub fn edits(run: &mut Run<'_>, index: NodeIndex, root: Value<'_>) -> Edits {
    let mut plan = Plan::default();
    plan.visit(run, index, root);
    plan.edits
}

#[derive(Default)]
struct Plan {
    edits: Edits,
    visited: HashSet<(NodeIndex, NodeId)>,
}

impl Plan {
    fn visit(&mut self, run: &mut Run<'_>, index: NodeIndex, value: Value<'_>) {
        if self.edits.contains_key(&value.id()) || run.passes(index, value) {
            return;
        }
        match run.conversion(index, value) {
            Some(edit) => _ = self.edits.insert(value.id(), edit),
            None => self.look_inside(run, index, value),
        }
    }

    /// Visits the children of a container, under the node and all that it applies.
    fn look_inside(&mut self, run: &mut Run<'_>, index: NodeIndex, value: Value<'_>) {
        let has_children = value.end() > value.id() + 1;
        if has_children
            && self.visited.insert((index, value.id()))
            && !run.passes(index, value)
            && run.descend()
        {
            self.children(run, index, value);
            self.logic(run, index, value);
            run.ascend();
        }
    }

    fn children(&mut self, run: &mut Run<'_>, index: NodeIndex, value: Value<'_>) {
        let node = run.node(index);
        match (value.view(), &node.object, &node.array) {
            (View::Object(all), Some(rules), _) => {
                for (key, member) in members::distinct(all) {
                    run.each_schema_of(rules, key, |run, index| {
                        self.visit(run, index, member);
                        true
                    });
                }
            }
            (View::Array(elements), _, Some(rules)) => {
                for (index, element) in (0..).map_while(|at| rules.element(at)).zip(elements) {
                    self.visit(run, index, element);
                }
            }
            _ => {}
        }
    }

    fn logic(&mut self, run: &mut Run<'_>, index: NodeIndex, value: Value<'_>) {
        let Some(logic) = &run.node(index).logic else { return };
        let conditional = run.conditional(logic, value);
        for part in logic.all_of.iter().copied().chain(conditional).chain(dependents(logic, value))
        {
            self.look_inside(run, part, value);
        }
        for union in &logic.unions {
            if !union.branches.iter().any(|&branch| run.passes(branch, value)) {
                self.union(run, union, value);
            }
        }
        if let Some((rest, children)) = run.unevaluated(index, value) {
            children.into_iter().for_each(|(_, child)| self.visit(run, rest, child));
        }
    }

    fn union(&mut self, run: &mut Run<'_>, union: &Union, value: Value<'_>) {
        match run.meant(union, value) {
            Meant::OtherKind(_) => {}
            Meant::Unlisted(tag, listed) => {
                let edit = tag.as_string().and_then(|string| recased(string, listed));
                self.edits.extend(edit.map(|edit| (tag.id(), edit)));
            }
            Meant::Branches(branches) => match *branches {
                [only] => self.look_inside(run, only, value),
                _ => self.edits.extend(agreed_by_closest(run, &branches, value)),
            },
        }
    }
}

/// The edits of the closest branches, unless two of them ask for different ones.
fn agreed_by_closest(run: &mut Run<'_>, branches: &[NodeIndex], value: Value<'_>) -> Edits {
    let best = run.closeness(branches[0], value);
    let mut agreed = Edits::new();
    for &branch in branches {
        if run.closeness(branch, value) < best {
            break;
        }
        let mut plan = Plan::default();
        plan.look_inside(run, branch, value);
        if agreed.is_empty() {
            agreed = plan.edits;
        } else if !plan.edits.is_empty() && !outcomes(&plan.edits).eq(outcomes(&agreed)) {
            return Edits::new();
        }
    }
    agreed
}

fn outcomes(edits: &Edits) -> impl Iterator<Item = (NodeId, super::CoercionKind, Vec<u8>)> {
    edits.iter().map(|(&node, edit)| (node, edit.kind, equality::fingerprint(&edit.replacement)))
}
