//! Copies a document with its edits made.

use super::plan::Edits;
use super::{Coercion, CoercionKind};
use crate::limits::{LIMITS, Limit};
use crate::schema::members;
use crate::tape::{Container, NodeId, Tape, Value, View};

pub struct Rewritten {
    pub tape: Tape,
    /// For each node, the node of the first tape that it came from.
    pub sources: Vec<NodeId>,
}

enum Task<'t> {
    /// A value that may have an edit.
    Edit(Value<'t>),
    /// A value whose own edit, if any, has been made.
    Copy(Value<'t>),
    Close(NodeId, usize),
}

/// Makes the edits, and adds them to `changes`, whose nodes move to the new tape. `sources` is
/// that of the round before.
pub fn apply(
    root: Value<'_>,
    sources: Option<&[NodeId]>,
    edits: &Edits,
    changes: &mut Vec<Coercion>,
) -> Result<Rewritten, Limit> {
    let (mut tape, mut new_sources, mut made) = (Tape::default(), Vec::new(), Vec::new());
    let mut moved = vec![0; root.end()];
    let mut tasks = vec![Task::Edit(root)];
    while let Some(task) = tasks.pop() {
        let (value, edit) = match task {
            Task::Edit(value) => (value, edits.get(&value.id())),
            Task::Copy(value) => (value, None),
            Task::Close(open, count) => {
                tape.close(open, count);
                continue;
            }
        };
        let (source, node) = (sources.map_or(value.id(), |all| all[value.id()]), tape.len());
        moved[value.id()] = node;
        made.extend(edit.map(|edit| Coercion { kind: edit.kind, source, node }));
        match edit {
            None => copy(value, &mut tape, &mut tasks),
            Some(edit) if edit.kind == CoercionKind::LoneItem => {
                tasks.extend([Task::Close(tape.open(Container::Array), 1), Task::Copy(value)]);
            }
            Some(edit) if edit.kind == CoercionKind::Wrapper => {
                tasks.extend(members::of(value).iter().flatten().map(|&(_, one)| Task::Copy(one)));
            }
            Some(edit) => _ = edit.replacement.root().replay(&mut tape),
        }
        new_sources.resize(tape.len(), source);
    }
    if is_too_deep(&tape) {
        return Err(Limit::Depth);
    }
    changes.iter_mut().for_each(|change| change.node = moved[change.node]);
    changes.extend(made);
    Ok(Rewritten { tape, sources: new_sources })
}

/// Writes a scalar, or opens a container and queues its content.
fn copy<'t>(value: Value<'t>, tape: &mut Tape, tasks: &mut Vec<Task<'t>>) {
    let first = tasks.len() + 1;
    match value.view() {
        View::Array(elements) => {
            tasks.push(Task::Close(tape.open(Container::Array), elements.len()));
            tasks.extend(elements.map(Task::Edit));
        }
        View::Object(all) => {
            tasks.push(Task::Close(tape.open(Container::Object), all.len()));
            tasks.extend(
                all.flat_map(|(_, one)| [Task::Copy(members::key_of(one)), Task::Edit(one)]),
            );
        }
        _ => {
            let _ = value.replay(tape);
            return;
        }
    }
    tasks[first..].reverse();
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
