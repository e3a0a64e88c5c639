//! The finished parts of an unfinished container, and the keys that lead to its values.

use super::{Content, Findings, Look, Unfinished};
use crate::limits::LIMITS;
use crate::path::{Step, quoted};
use crate::schema::node::{Kinds, NodeIndex};
use crate::schema::{Violation, explain, run, suggest};
use crate::tape::{NodeId, Tape, Value};

/// What one subschema of a container has found in its finished values.
#[derive(Debug)]
pub(super) struct Tally {
    pub(super) index: NodeIndex,
    /// The values that have been judged.
    judged: Vec<NodeId>,
    /// The violations, each with the value that it came with.
    found: Vec<(NodeId, Violation)>,
}

impl Tally {
    pub(super) fn new(index: NodeIndex) -> Self {
        Self { index, judged: Vec::new(), found: Vec::new() }
    }

    pub(super) fn withdraw(&mut self, first: NodeId) {
        self.judged.truncate(self.judged.partition_point(|&child| child < first));
        self.found.retain(|&(child, _)| child < first);
    }

    /// Adds the violations inside `container`. `inner` has those of its unfinished value.
    pub(super) fn add_violations(
        &mut self,
        look: Look<'_>,
        container: Unfinished<'_>,
        inner: &Findings,
        found: &mut Vec<Violation>,
    ) {
        let Content::Container { finished, next, .. } = container.content else { return };
        let node = look.schema.node(self.index);
        if node.object.is_none() && node.array.is_none() {
            return;
        }
        // Of members with the same key, the last one counts.
        let replaces = |child: NodeId, earlier: NodeId| {
            look.key(container, child).is_some_and(|key| look.key(container, earlier) == Some(key))
        };
        for (position, &child) in finished.iter().enumerate().skip(self.judged.len()) {
            self.judged.push(child);
            self.found.retain(|&(earlier, _)| !replaces(child, earlier));
            if self.found.len() < LIMITS.violations {
                let judge = |index| look.judge(index, look.tape.value(child));
                let new = look.judge_child(self.index, container, (position, child), judge);
                self.found.extend(new.into_iter().map(|violation| (child, violation)));
            }
        }
        let counts = |earlier: NodeId| next.is_none_or(|child| !replaces(child, earlier));
        found.extend(self.found.iter().filter(|one| counts(one.0)).map(|one| one.1.clone()));
        if let Some(child) = next {
            let known = |index| match inner.get(&index) {
                _ if look.schema.node(index).types == Kinds::NONE => {
                    vec![look.violation(index, "false", "no value is allowed here".into())]
                }
                found => found.cloned().unwrap_or_default(),
            };
            found.extend(look.judge_child(self.index, container, (finished.len(), child), known));
        }
    }
}

impl<'a> Look<'a> {
    /// The violations of a finished value. One that passes a limit is left to the final verdict.
    pub(super) fn judge(self, index: NodeIndex, value: Value<'_>) -> Vec<Violation> {
        let found = self.explain(index, value);
        if found.is_empty() || self.coerce.is_empty() {
            return found;
        }
        let mut alone = Tape::default();
        let _ = value.replay(&mut alone);
        match self.schema.coerce_for(index, &alone, self.coerce) {
            Ok(Some(coerced)) => self.explain(index, coerced.tape.root()),
            Ok(None) => found,
            Err(_) => Vec::new(),
        }
    }

    fn explain(self, index: NodeIndex, value: Value<'_>) -> Vec<Violation> {
        let found = run::evaluate(self.schema, value, |run| {
            explain::violations(run, index, value, LIMITS.violations)
        });
        found.unwrap_or_default().listed
    }

    fn key(self, container: Unfinished<'_>, child: NodeId) -> Option<&'a [u8]> {
        let is_object = self.kinds(container) == Kinds::OBJECT;
        is_object.then(|| self.tape.value(child - 1).as_string()).flatten()
    }

    /// The subschemas that the node gives to the unfinished value of `container`.
    pub(super) fn schemas_of_next(
        self,
        index: NodeIndex,
        container: Unfinished<'_>,
    ) -> Vec<NodeIndex> {
        match container.content {
            Content::Container { finished, next: Some(child), .. } => {
                self.schema.children(index, self.key(container, child), finished.len())
            }
            _ => Vec::new(),
        }
    }

    /// How the value at a position, and its key, break the node of their container.
    fn judge_child(
        self,
        index: NodeIndex,
        container: Unfinished<'_>,
        (position, child): (usize, NodeId),
        judge: impl Fn(NodeIndex) -> Vec<Violation>,
    ) -> Vec<Violation> {
        let (node, key) = (self.schema.node(index), self.key(container, child));
        let (rules, mut found) = (node.object.as_deref().zip(key), Vec::new());
        if let Some(names) = rules.and_then(|(rules, _)| rules.key_schema) {
            let of_key =
                |one: Violation| Violation { message: format!("the key {}", one.message), ..one };
            found.extend(self.explain(names, self.tape.value(child - 1)).into_iter().map(of_key));
        }
        for part in self.schema.children(index, key, position) {
            let is_false = self.schema.node(part).types == Kinds::NONE;
            match (rules, &node.array) {
                (Some((rules, key)), _) if is_false && rules.additional == Some(part) => {
                    let hint = suggest::hint(key, rules.names.iter());
                    let message = format!("{} is not an allowed property{hint}", quoted(key));
                    found.push(self.violation(index, "additionalProperties", message));
                }
                (None, Some(rules)) if is_false && rules.rest == Some(part) => {
                    let message = format!("item {position} is not allowed");
                    found.push(self.violation(index, "items", message));
                }
                _ => found.extend(judge(part).into_iter().map(|mut one| {
                    let step = key.map_or(Step::Index(position), |key| Step::Key(key.into()));
                    one.path = [vec![step], one.path.to_vec()].concat().into();
                    one
                })),
            }
        }
        found
    }
}
