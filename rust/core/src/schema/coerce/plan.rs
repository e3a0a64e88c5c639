//! Walks down the invalid parts of a value to the places where a conversion applies.

use foldhash::HashSet;

use super::conversions::Converter;
use super::edit::{Change, Edits};
use crate::fix::{Kind, Kinds};
use crate::schema::branches::Meant;
use crate::schema::node::NodeIndex;
use crate::schema::run::Run;
use crate::schema::{equality, members};
use crate::tape::{NodeId, Value, View};

pub fn edits(
    run: &mut Run<'_>,
    chosen: Kinds,
    unknown_keys_are_lost: bool,
    index: NodeIndex,
    root: Value<'_>,
) -> Edits {
    run.rejects_restyled_keys = unknown_keys_are_lost && chosen.contains(Kind::CoercedKey);
    let mut plan = Plan::new(run, chosen);
    match unknown_keys_are_lost.then(|| plan.converter.uncovering(index, root)).flatten() {
        Some(edit) => _ = plan.edits.insert(root.id(), edit),
        None => plan.visit(index, root),
    }
    plan.edits
}

struct Plan<'r, 's> {
    converter: Converter<'r, 's>,
    edits: Edits,
    visited: HashSet<(NodeIndex, NodeId)>,
}

impl<'r, 's> Plan<'r, 's> {
    fn new(run: &'r mut Run<'s>, chosen: Kinds) -> Self {
        Self {
            converter: Converter { run, chosen },
            edits: Edits::new(),
            visited: HashSet::default(),
        }
    }

    fn run(&mut self) -> &mut Run<'s> {
        self.converter.run
    }

    fn visit(&mut self, index: NodeIndex, value: Value<'_>) {
        if self.edits.contains_key(&value.id()) || self.run().passes(index, value) {
            return;
        }
        match self.converter.conversion(index, value) {
            edits if edits.is_empty() => self.look_inside(index, value),
            edits => self.edits.extend(edits),
        }
    }

    /// Visits the children of a container, under the node and all that it applies.
    fn look_inside(&mut self, index: NodeIndex, value: Value<'_>) {
        let has_children = value.end() > value.id() + 1;
        if has_children
            && self.visited.insert((index, value.id()))
            && !self.run().passes(index, value)
            && self.run().descend()
        {
            self.children(index, value);
            self.logic(index, value);
            self.run().ascend();
        }
    }

    fn children(&mut self, index: NodeIndex, value: Value<'_>) {
        let node = self.run().node(index);
        match (value.view(), &node.object, &node.array) {
            (View::Object(all), Some(rules), _) => {
                for (key, member) in members::distinct(all) {
                    let dropped = self.converter.dropped_null(rules, key, member);
                    self.edits.extend(dropped.map(|edit| (member.id(), edit)));
                    for index in rules.schemas_of(key, self.run().budget) {
                        self.visit(index, member);
                    }
                }
            }
            (View::Array(elements), _, Some(rules)) => {
                for (index, element) in (0..).map_while(|at| rules.element(at)).zip(elements) {
                    self.visit(index, element);
                }
            }
            _ => {}
        }
    }

    fn logic(&mut self, index: NodeIndex, value: Value<'_>) {
        let Some(logic) = &self.run().node(index).logic else { return };
        for part in logic.parts(value, |test| self.run().passes(test, value)) {
            self.look_inside(part, value);
        }
        for union in &logic.unions {
            if !union.branches.iter().any(|&branch| self.run().passes(branch, value)) {
                self.union(&union.branches, value);
            }
        }
        if let Some((rest, children)) = self.run().unevaluated(index, value) {
            children.into_iter().for_each(|(_, child)| self.visit(rest, child));
        }
    }

    fn union(&mut self, branches: &[NodeIndex], value: Value<'_>) {
        match self.run().meant(branches, value) {
            Meant::OtherKind(_) => {}
            Meant::Unlisted(tag, lists) => {
                let edit = tag.as_string().and_then(|string| self.converter.recased(string, lists));
                self.edits.extend(edit.map(|edit| (tag.id(), edit)));
            }
            Meant::Branches(branches) if branches.len() == 1 => {
                self.look_inside(branches[0], value)
            }
            Meant::Branches(branches) => {
                let agreed = self.agreed_by_closest(&branches, value);
                self.edits.extend(agreed);
            }
        }
    }

    /// The edits of the closest branches, unless two of them ask for different ones.
    fn agreed_by_closest(&mut self, branches: &[NodeIndex], value: Value<'_>) -> Edits {
        let (chosen, run) = (self.converter.chosen, self.run());
        let best = run.closeness(branches[0], value);
        let mut agreed = Edits::new();
        for &branch in branches {
            if run.closeness(branch, value) < best {
                break;
            }
            let mut plan = Plan::new(run, chosen);
            plan.look_inside(branch, value);
            if agreed.is_empty() {
                agreed = plan.edits;
            } else if !plan.edits.is_empty() && !outcomes(&plan.edits).eq(outcomes(&agreed)) {
                return Edits::new();
            }
        }
        agreed
    }
}

fn outcomes(edits: &Edits) -> impl Iterator<Item = (NodeId, Kind, Vec<u8>)> {
    edits.iter().map(|(&node, edit)| {
        let content = match &edit.change {
            Change::Replace(replacement) => equality::fingerprint(replacement),
            Change::PutInObject(key) => key.to_vec(),
            Change::Unwrap(_) | Change::PutInArray | Change::Drop => Vec::new(),
        };
        (node, edit.kind, content)
    })
}
