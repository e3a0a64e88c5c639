//! Works out which values a node settles by their kind alone, or with one comparison.

use super::Documents;
use crate::schema::node::{Kinds, Logic, Node, NodeIndex};
use crate::schema::number::{self, Number};

/// Fills in `accepts`, `admits` and the sure spans. A node's parts come before the node; in a loop
/// of references, a part that is not done yet counts as settling nothing.
pub fn derive(nodes: &mut [Node], documents: &Documents) {
    nodes.iter_mut().for_each(|node| node.admits = node.types);
    let mut visited = vec![false; nodes.len()];
    let mut pending: Vec<(usize, bool)> = (0..nodes.len()).map(|index| (index, false)).collect();
    while let Some((index, parts_are_done)) = pending.pop() {
        if parts_are_done {
            derive_node(nodes, index, documents);
        } else if !std::mem::replace(&mut visited[index], true) {
            pending.push((index, true));
            if let Some(logic) = &nodes[index].logic {
                let branches = logic.unions.iter().flat_map(|union| &union.branches);
                pending.extend(branches.chain(&logic.all_of).map(|&part| (part as usize, false)));
            }
        }
    }
}

fn derive_node(nodes: &mut [Node], index: usize, documents: &Documents) {
    let node = &nodes[index];
    let (mut accepts, mut admits) = (node.types, node.types);
    for choices in &node.choices {
        accepts = accepts & choices.kinds & Kinds::NULL;
        admits = admits & choices.kinds;
    }
    if let Some(logic) = &node.logic {
        let (all, some) = through_logic(logic, |part| &nodes[part as usize]);
        (accepts, admits) = (accepts & all, admits & some);
    }
    let node = &mut nodes[index];
    let rules = node.number.as_deref();
    if rules.is_none_or(|rules| rules.multiple_of.is_none()) {
        let bounds = rules.iter().flat_map(|rules| &rules.bounds);
        let (ints, floats) = number::spans_within(
            bounds.filter_map(|&bound| Some((bound, Number::of(documents.value(bound.limit))?))),
        );
        if accepts.meets(Kinds::INT) {
            node.sure_ints = ints;
        }
        if accepts.meets(Kinds::WHOLE_FLOAT) && accepts.meets(Kinds::FRACTION) {
            node.sure_floats = floats;
        }
    }
    let ruled = [
        (node.number.is_some(), Kinds::NUMBER | Kinds::NON_FINITE),
        (node.string.is_some(), Kinds::STRING),
        (node.array.is_some(), Kinds::ARRAY),
        (node.object.is_some(), Kinds::OBJECT),
    ];
    let ruled = ruled.into_iter().filter(|&(has_rules, _)| has_rules);
    node.accepts = ruled.fold(accepts, |left, (_, kinds)| left.without(kinds));
    node.admits = admits;
}

/// The kinds that the logic lets through always, and those that it may let through.
fn through_logic<'n>(logic: &Logic, node: impl Fn(NodeIndex) -> &'n Node) -> (Kinds, Kinds) {
    let (mut accepts, mut admits) = (Kinds::ALL, Kinds::ALL);
    for part in logic.all_of.iter().map(|&part| node(part)) {
        (accepts, admits) = (accepts & part.accepts, admits & part.admits);
    }
    for union in &logic.unions {
        let (mut by_some, mut maybe, mut contested) = (Kinds::NONE, Kinds::NONE, Kinds::NONE);
        for branch in union.branches.iter().map(|&branch| node(branch)) {
            contested = contested | (maybe & branch.admits);
            (by_some, maybe) = (by_some | branch.accepts, maybe | branch.admits);
        }
        accepts = accepts & if union.exactly_one { by_some.without(contested) } else { by_some };
        admits = admits & maybe;
    }
    if logic.not.is_some() || logic.condition.is_some() {
        accepts = Kinds::NONE;
    }
    if !logic.dependent.is_empty() || logic.unevaluated_properties.is_some() {
        accepts = accepts.without(Kinds::OBJECT);
    }
    if logic.unevaluated_items.is_some() {
        accepts = accepts.without(Kinds::ARRAY);
    }
    (accepts, admits)
}
