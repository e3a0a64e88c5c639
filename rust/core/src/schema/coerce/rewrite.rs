//! Copies a document with its edits made.

use foldhash::HashMap;

use super::edit::{Change, Coercion, Edit, Edits};
use crate::limits::{LIMITS, Limit};
use crate::schema::members::{self, Member};
use crate::tape::{Container, Members, NodeId, Tape, Value, View};

pub struct Rewritten {
    pub tape: Tape,
    /// For each node, the node of the first tape that it came from.
    pub sources: Vec<NodeId>,
}

enum Task<'t> {
    /// A value or a key that may have an edit.
    Edit(Value<'t>),
    /// A value whose own edit, if any, has been made.
    Copy(Value<'t>),
    Close(NodeId, usize),
}

struct Writer<'t> {
    edits: &'t Edits,
    tape: Tape,
    tasks: Vec<Task<'t>>,
    /// For each old node, its new one. A member that is left out has that of its object.
    moved: Vec<NodeId>,
    /// The key of each member that is left out, by the old nodes of that key and of its value.
    dropped: HashMap<NodeId, &'t [u8]>,
    /// The edits that were made, each with its old node and its new one.
    made: Vec<(&'t Edit, NodeId, NodeId)>,
}

/// Makes the edits, and adds them to `changes`, whose nodes move to the new tape. `sources` is
/// that of the round before.
pub fn apply(
    root: Value<'_>,
    sources: Option<&[NodeId]>,
    edits: &Edits,
    changes: &mut Vec<Coercion>,
) -> Result<Rewritten, Limit> {
    let source_of = |old: NodeId| sources.map_or(old, |all| all[old]);
    let mut new_sources = Vec::new();
    let mut writer = Writer {
        edits,
        tape: Tape::default(),
        tasks: vec![Task::Edit(root)],
        moved: vec![0; root.end()],
        dropped: HashMap::default(),
        made: Vec::new(),
    };
    while let Some(task) = writer.tasks.pop() {
        match task {
            Task::Edit(value) => writer.edit(value),
            Task::Copy(value) => writer.copy(value),
            Task::Close(open, count) => writer.tape.close(open, count),
        }
        if let Task::Edit(value) | Task::Copy(value) = task {
            new_sources.resize(writer.tape.len(), source_of(value.id()));
        }
    }
    let Writer { tape, moved, dropped, made, .. } = writer;
    if is_too_deep(&tape) {
        return Err(Limit::Depth);
    }
    let dropped_key = |old| dropped.get(&old).map(|&key| key.into());
    for change in changes.iter_mut() {
        change.dropped_key = change.dropped_key.take().or_else(|| dropped_key(change.node));
        change.node = moved[change.node];
    }
    changes.extend(made.into_iter().map(|(edit, old, node)| Coercion {
        kind: edit.kind,
        source: source_of(old),
        node,
        dropped_key: dropped_key(old),
    }));
    Ok(Rewritten { tape, sources: new_sources })
}

impl<'t> Writer<'t> {
    fn edit(&mut self, value: Value<'t>) {
        let Some(edit) = self.edits.get(&value.id()) else { return self.copy(value) };
        let node = self.tape.len();
        self.moved[value.id()] = node;
        self.made.push((edit, value.id(), node));
        match &edit.change {
            Change::Replace(replacement) => _ = replacement.root().replay(&mut self.tape),
            Change::Unwrap(inner) => self.tasks.push(Task::Copy(value.tape().value(*inner))),
            Change::PutInArray => {
                self.tape.open(Container::Array);
                self.tasks.extend([Task::Close(node, 1), Task::Copy(value)]);
            }
            Change::PutInObject(key) => {
                self.tape.open(Container::Object);
                self.tape.push_string(key);
                self.tasks.extend([Task::Close(node, 1), Task::Copy(value)]);
            }
            Change::Drop => unreachable!("a member is left out when its object is copied"),
        }
    }

    /// Writes a scalar, or opens a container and queues its content.
    fn copy(&mut self, value: Value<'t>) {
        let (node, first) = (self.tape.len(), self.tasks.len() + 1);
        self.moved[value.id()] = node;
        match value.view() {
            View::Array(elements) => {
                self.tasks.push(Task::Close(self.tape.open(Container::Array), elements.len()));
                self.tasks.extend(elements.map(Task::Edit));
            }
            View::Object(all) => {
                let kept = self.kept_members(all, node);
                self.tasks.push(Task::Close(self.tape.open(Container::Object), kept.len()));
                let parts = kept.into_iter().flat_map(|(_, one)| [members::key_of(one), one]);
                self.tasks.extend(parts.map(Task::Edit));
            }
            _ => {
                let _ = value.replay(&mut self.tape);
                return;
            }
        }
        self.tasks[first..].reverse();
    }

    /// The members of the object that will be at `node`.
    fn kept_members(&mut self, all: Members<'t>, node: NodeId) -> Vec<Member<'t>> {
        let edits = self.edits;
        let drop_of = |member: Value<'_>| {
            edits.get(&member.id()).filter(|edit| matches!(edit.change, Change::Drop))
        };
        let loses_key = |(_, member): Member<'_>| {
            drop_of(member).is_some() || edits.contains_key(&(member.id() - 1))
        };
        if !all.clone().any(loses_key) {
            return all.collect();
        }
        // A duplicate of a key that is renamed or left out would come to count.
        let mut kept = members::distinct(all);
        kept.retain(|&(key, member)| {
            let Some(edit) = drop_of(member) else { return true };
            for old in [member.id() - 1, member.id()] {
                self.moved[old] = node;
                self.dropped.insert(old, key);
            }
            self.made.push((edit, member.id(), node));
            false
        });
        kept
    }
}

fn is_too_deep(tape: &Tape) -> bool {
    let mut ends = Vec::new();
    (0..tape.len()).map(|id| tape.value(id)).any(|value| {
        while ends.pop_if(|end| *end <= value.id()).is_some() {}
        if matches!(value.view(), View::Array(_) | View::Object(_)) {
            ends.push(value.end());
        }
        ends.len() > LIMITS.depth
    })
}
