//! The keys and values inside an unfinished container. Each is judged once, however many looks
//! follow.

use foldhash::HashMap;

use super::look::{Content, Found, Look, Unfinished};
use crate::limits::LIMITS;
use crate::path::{SharedPath, Step};
use crate::schema::explain::Located;
use crate::schema::fault::{Fault, Subject};
use crate::schema::node::{NodeIndex, ObjectRules, Types};
use crate::schema::pattern::Budget;
use crate::tape::NodeId;

/// The violations of one value under each subschema that has any.
pub(super) type Findings = HashMap<NodeIndex, Vec<Found>>;

/// An unfinished value in its surroundings.
#[derive(Clone, Copy)]
pub(super) struct Parent<'a> {
    pub(super) look: Look<'a>,
    pub(super) value: Unfinished<'a>,
    pub(super) path: &'a SharedPath,
    /// All the subschemas that may apply to it.
    pub(super) nodes: &'a [NodeIndex],
}

impl<'a> Parent<'a> {
    pub(super) fn path_of(self, position: usize, child: NodeId) -> SharedPath {
        self.path.child(self.key(child).map_or(Step::Index(position), |key| Step::Key(key.into())))
    }

    fn key(self, child: NodeId) -> Option<&'a [u8]> {
        self.look.key(self.value, child)
    }

    /// Of members with the same key, the last one counts.
    fn replaces(self, child: NodeId, earlier: NodeId) -> bool {
        self.key(child).is_some_and(|key| self.key(earlier) == Some(key))
    }
}

/// What one subschema of a container has found in its children.
#[derive(Debug)]
pub(super) struct Children {
    index: NodeIndex,
    /// The finished values that have been judged.
    judged: Vec<NodeId>,
    found: Vec<ChildFault>,
    /// The value after those, if it or its key has begun.
    next: Option<Entered>,
    /// In a closed object: for each name that is there, the first value that it has.
    present: HashMap<usize, NodeId>,
    /// Whether `present` has changed since the unknown keys were given their suggestions.
    has_stale_suggestions: bool,
}

#[derive(Debug, Clone)]
struct ChildFault {
    child: NodeId,
    found: Found,
    is_unknown_key: bool,
}

/// What the key or the position of a child says, before its value does.
#[derive(Debug, Default)]
struct Entered {
    child: NodeId,
    found: Vec<ChildFault>,
    /// The subschemas of the value.
    schemas: Vec<NodeIndex>,
    /// Whether a conversion may leave the member out if its value is null.
    may_be_dropped: bool,
    /// The earlier members with violations that it takes the place of.
    replaced: Vec<NodeId>,
    /// The violations of those of `schemas` that are `false`.
    forbidden: Vec<Found>,
}

impl Children {
    pub(super) fn new(index: NodeIndex) -> Self {
        Self {
            index,
            judged: Vec::new(),
            found: Vec::new(),
            next: None,
            present: HashMap::default(),
            has_stale_suggestions: false,
        }
    }

    /// Forgets what it knew of the nodes from `first` on.
    pub(super) fn withdraw(&mut self, first: NodeId) {
        self.judged.truncate(self.judged.partition_point(|&child| child < first));
        self.found.retain(|fault| fault.child < first);
        self.next.take_if(|next| next.child >= first);
        let names = self.present.len();
        self.present.retain(|_, child| *child < first);
        self.has_stale_suggestions |= self.present.len() < names;
    }

    /// Judges the children that are new.
    pub(super) fn update(&mut self, parent: Parent<'_>, budget: &mut Budget) {
        let Content::Container { finished, next, .. } = parent.value.content else { return };
        let node = parent.look.schema.node(self.index);
        if node.object.is_none() && node.array.is_none() {
            return;
        }
        for (position, &child) in finished.iter().enumerate().skip(self.judged.len()) {
            self.judged.push(child);
            self.note_key(parent, child);
            self.found.retain(|earlier| !parent.replaces(child, earlier.child));
            if self.found.len() < LIMITS.violations {
                self.judge_finished(parent, position, child, budget);
            }
        }
        if self.next.as_ref().map(|known| known.child) != next {
            self.next = next.map(|child| self.judge_next(parent, finished.len(), child, budget));
        }
        if std::mem::take(&mut self.has_stale_suggestions) {
            let of_next = self.next.iter_mut().flat_map(|next| &mut next.found);
            for fault in self.found.iter_mut().chain(of_next).filter(|fault| fault.is_unknown_key) {
                if let Some(again) = unknown_key(parent, self.index, &self.present, fault.child) {
                    *fault = again;
                }
            }
        }
    }

    /// The subschemas that the node gives to the unfinished value in the container.
    pub(super) fn schemas_of_next(&self) -> &[NodeIndex] {
        self.next.as_ref().map_or(&[], |next| &next.schemas)
    }

    /// Adds the violations inside the container. `inner` has those of its unfinished value, if
    /// that has begun.
    pub(super) fn add_violations(&self, inner: Option<&Findings>, all: &mut Vec<Found>) {
        let replaced = self.next.as_ref().map_or(&[][..], |next| &next.replaced);
        let counting = self.found.iter().filter(|fault| !replaced.contains(&fault.child));
        all.extend(counting.map(|fault| fault.found.clone()));
        if let Some(next) =
            self.next.as_ref().filter(|next| inner.is_some() || !next.may_be_dropped)
        {
            all.extend(next.found.iter().map(|fault| fault.found.clone()));
            all.extend(next.forbidden.iter().cloned());
            all.extend(next.schemas.iter().filter_map(|part| inner?.get(part)).flatten().cloned());
        }
    }

    fn note_key(&mut self, parent: Parent<'_>, child: NodeId) {
        if let Some((rules, key)) = member_rules(parent, self.index, child)
            && rules.is_closed
            && let Some(name) = rules.names.find(key)
            && !self.present.contains_key(&name)
        {
            self.present.insert(name, child);
            self.has_stale_suggestions = true;
        }
    }

    fn judge_finished(
        &mut self,
        parent: Parent<'_>,
        position: usize,
        child: NodeId,
        budget: &mut Budget,
    ) {
        let (entered, value) =
            (self.enter(parent, position, child, budget), parent.look.tape.value(child));
        if entered.may_be_dropped && Types::of(value) == Types::NULL {
            return;
        }
        self.found.extend(entered.found);
        for part in entered.schemas {
            let found = parent.look.judge(part, value, || parent.path_of(position, child), budget);
            let of_value = |found| ChildFault { child, found, is_unknown_key: false };
            self.found.extend(found.into_iter().map(of_value));
        }
    }

    fn judge_next(
        &mut self,
        parent: Parent<'_>,
        position: usize,
        child: NodeId,
        budget: &mut Budget,
    ) -> Entered {
        self.note_key(parent, child);
        let mut next = self.enter(parent, position, child, budget);
        let earlier = self.found.iter().map(|fault| fault.child);
        next.replaced = earlier.filter(|&earlier| parent.replaces(child, earlier)).collect();
        for part in next.schemas.extract_if(.., |part| parent.look.schema.node(*part).is_false()) {
            let path = parent.path_of(position, child);
            let mut report = parent.look.reporter(part, &path, &mut next.forbidden);
            let _ = report("false", Fault::Forbidden(Subject::Unseen));
        }
        next
    }

    fn enter(
        &self,
        parent: Parent<'_>,
        position: usize,
        child: NodeId,
        budget: &mut Budget,
    ) -> Entered {
        let (look, mut entered) = (parent.look, Entered { child, ..Entered::default() });
        let Some((rules, key)) = member_rules(parent, self.index, child) else {
            let rules = look.schema.node(self.index).array.as_ref();
            let rules =
                rules.filter(|rules| parent.key(child).is_none() && !rules.is_surplus(position));
            entered.schemas.extend(rules.and_then(|rules| rules.element(position)));
            return entered;
        };
        if look.may_be_renamed(parent.nodes, key) {
            return entered;
        }
        entered.may_be_dropped = look.may_be_dropped(parent.nodes, key);
        if let Some(names) = rules.key_schema {
            let key = Located {
                value: look.tape.value(child - 1),
                path: parent.path.clone(),
                is_key: true,
            };
            let of_key = |found| ChildFault { child, found, is_unknown_key: false };
            entered.found.extend(look.explain(names, key, budget).into_iter().map(of_key));
        }
        for part in rules.schemas_of(key, budget) {
            if rules.is_unknown(part) {
                entered.found.extend(unknown_key(parent, self.index, &self.present, child));
            } else {
                entered.schemas.push(part);
            }
        }
        // A pattern that passed the limit has given no answer.
        if budget.limit().is_some() { Entered { child, ..Entered::default() } } else { entered }
    }
}

/// The node's rules for objects and the child's key, if there are both.
fn member_rules<'a>(
    parent: Parent<'a>,
    index: NodeIndex,
    child: NodeId,
) -> Option<(&'a ObjectRules, &'a [u8])> {
    parent.look.schema.node(index).object.as_deref().zip(parent.key(child))
}

fn unknown_key(
    parent: Parent<'_>,
    index: NodeIndex,
    present: &HashMap<usize, NodeId>,
    child: NodeId,
) -> Option<ChildFault> {
    let ((rules, key), mut found) = (member_rules(parent, index, child)?, Vec::new());
    let is_present =
        |name: &[u8]| rules.names.find(name).is_some_and(|at| present.contains_key(&at));
    rules
        .report_unknown(key, &is_present, parent.look.reporter(index, parent.path, &mut found))
        .ok()?;
    Some(ChildFault { child, found: found.pop()?, is_unknown_key: true })
}
