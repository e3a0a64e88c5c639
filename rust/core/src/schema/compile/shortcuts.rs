//! Works out which values a node settles by their kind alone, or with one comparison.

use crate::schema::documents::Documents;
use crate::schema::node::{Keywords, Node, NodeIndex, NumberRules, Types};

/// Fills in all that follows from the keywords. A node's parts come before the node; in a loop of
/// references, a part that is not done yet counts as settling nothing.
pub fn derive(nodes: &mut [Node], documents: &Documents) {
    let is_false: Vec<bool> = nodes.iter().map(Node::is_false).collect();
    let is_false = |index: NodeIndex| is_false[index as usize];
    for node in nodes.iter_mut() {
        node.admits = node.types;
        node.array.iter_mut().for_each(|rules| rules.derive(is_false));
        node.object.iter_mut().for_each(|rules| rules.derive(is_false));
    }
    let mut visited = vec![false; nodes.len()];
    let mut pending: Vec<(usize, bool)> = (0..nodes.len()).map(|index| (index, false)).collect();
    while let Some((index, parts_are_done)) = pending.pop() {
        if parts_are_done {
            derive_node(nodes, index, documents);
        } else if !std::mem::replace(&mut visited[index], true) {
            pending.push((index, true));
            if let Some(logic) = &nodes[index].logic {
                pending.extend(logic.branches_and_parts().map(|part| (part as usize, false)));
            }
        }
    }
}

fn derive_node(nodes: &mut [Node], index: usize, documents: &Documents) {
    let Keywords { types, choices, number, logic, string: _, array: _, object: _ } =
        nodes[index].keywords();
    let (mut accepts, mut admits) = (types, types);
    for choices in choices {
        accepts = accepts & choices.kinds & Types::NULL;
        admits = admits & choices.kinds;
    }
    if let Some(logic) = logic {
        let (all, some) =
            logic.lets_through(|part| (nodes[part as usize].accepts, nodes[part as usize].admits));
        (accepts, admits) = (accepts & all, admits & some);
    }
    let (ints, floats) = number.unwrap_or(&NumberRules::default()).sure_spans(documents);
    let node = &mut nodes[index];
    if accepts.meets(Types::INT) {
        node.sure_ints = ints;
    }
    if accepts.meets(Types::WHOLE_FLOAT) && accepts.meets(Types::FRACTION) {
        node.sure_floats = floats;
    }
    (node.accepts, node.admits) = (accepts.without(node.ruled_kinds()), admits);
}
