//! A value as far as it has been written, and what one look at it goes by.

use std::sync::Arc;

use crate::fix;
use crate::limits::LIMITS;
use crate::path::SharedPath;
use crate::schema::coerce::Conversions;
use crate::schema::compiled::Schema;
use crate::schema::explain::Located;
use crate::schema::fault::{Fault, Setting};
use crate::schema::members;
use crate::schema::node::{NodeIndex, Types};
use crate::schema::pattern::Budget;
use crate::schema::rules::Report;
use crate::schema::run;
use crate::schema::violation::Violation;
use crate::tape::{NodeId, Tape, Value};

/// A value whose end has not come.
#[derive(Debug, Clone, Copy)]
pub struct Unfinished<'t> {
    /// Its node, or the one that it will have.
    pub node: NodeId,
    /// What there is of it.
    pub content: Content<'t>,
}

/// What there is of an unfinished value.
#[derive(Debug, Clone, Copy)]
pub enum Content<'t> {
    /// Its text so far.
    String(&'t [u8]),
    /// Digits, which say nothing until the last has come.
    Number,
    /// An array or an object.
    Container {
        /// The nodes of its finished values.
        finished: &'t [NodeId],
        /// The node of the value after those, if that or its key has been read.
        next: Option<NodeId>,
        /// Whether it has fewer members than values.
        repeats_a_key: bool,
    },
}

/// A violation that is handed on at every look, and so must be cheap to copy and to compare.
#[derive(Debug, Clone)]
pub(super) struct Found {
    pub(super) violation: Arc<Violation>,
    pub(super) fingerprint: u64,
}

impl From<Violation> for Found {
    fn from(violation: Violation) -> Self {
        Self { fingerprint: violation.fingerprint(), violation: Arc::new(violation) }
    }
}

/// What a look at a growing value goes by.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    /// The schema, which must be the same at every look.
    pub schema: &'a Schema,
    /// What one of these conversions could mend is let pass.
    pub coerce: fix::Kinds,
    /// The value so far.
    pub tape: &'a Tape,
}

impl<'a> Look<'a> {
    /// Adds to `found` the faults of the value at `path` under the node at `index`.
    pub(super) fn reporter<'r>(
        self,
        index: NodeIndex,
        path: &'r SharedPath,
        found: &'r mut Vec<Found>,
    ) -> impl Report + use<'a, 'r> {
        move |keyword, fault: Fault<'_>| {
            let at =
                Setting { documents: &self.schema.documents, path, is_key: false, suggests: true };
            found.push(self.schema.node(index).violation(keyword, &fault, at).into());
            Ok(())
        }
    }

    /// The violations of a finished value that remain after its conversions. One that passes a
    /// limit is left to the final verdict.
    pub(super) fn judge(
        self,
        index: NodeIndex,
        value: Value<'_>,
        path: impl FnOnce() -> SharedPath,
        budget: &mut Budget,
    ) -> Vec<Found> {
        if run::evaluate(self.schema, value, budget, |run| run.passes(index, value)) != Ok(false) {
            return Vec::new();
        }
        let mut coerced = None;
        if !self.coerce.is_empty() {
            let mut alone = Tape::default();
            let _ = value.replay(&mut alone);
            let conversions = Conversions {
                kinds: self.coerce,
                unknown_keys_are_lost: false,
                is_sound: |_| true,
            };
            let Ok(outcome) = self.schema.coerce_for(index, &alone, conversions, budget) else {
                return Vec::new();
            };
            coerced = outcome;
        }
        let value = coerced.as_ref().map_or(value, |coerced| coerced.tape.root());
        self.explain(index, Located { value, path: path(), is_key: false }, budget)
    }

    pub(super) fn explain(
        self,
        index: NodeIndex,
        value: Located<'_>,
        budget: &mut Budget,
    ) -> Vec<Found> {
        let violations = self.schema.explain(index, value, LIMITS.violations, budget);
        violations.unwrap_or_default().listed.into_iter().map(Found::from).collect()
    }

    /// The key of a value in `container`, if that is an object.
    pub(super) fn key(self, container: Unfinished<'_>, child: NodeId) -> Option<&'a [u8]> {
        let is_object = self.kinds(container) == Types::OBJECT;
        is_object.then(|| self.tape.value(child - 1).as_string()).flatten()
    }

    /// The kinds that `value` may turn out to have.
    pub(super) fn kinds(self, value: Unfinished<'_>) -> Types {
        match value.content {
            Content::String(_) => Types::STRING,
            Content::Number => Types::NUMBER | Types::NON_FINITE,
            Content::Container { .. } => Types::of(self.tape.value(value.node)),
        }
    }

    /// Whether the root begins as a copy of the schema does, which the answer may still follow.
    pub(super) fn may_be_echo(self, spine: &[Unfinished<'_>]) -> bool {
        let is_object = self.kinds(spine[0]) == Types::OBJECT && self.tape.len() > 1;
        let Some(key) = is_object.then(|| self.tape.value(1).as_string()).flatten() else {
            return false;
        };
        let Some(ours) = members::get(self.schema.source().root(), key) else { return false };
        let is_like = |theirs: Value<'_>| {
            Types::of(theirs) == Types::of(ours) && theirs.as_string() == ours.as_string()
        };
        let agrees = match spine.get(1).map(|value| value.content) {
            _ if self.tape.len() > 2 => is_like(self.tape.value(2)),
            Some(Content::String(text)) => {
                ours.as_string().is_some_and(|all| all.starts_with(text))
            }
            _ => true,
        };
        agrees && !self.schema.names_key(self.schema.root, key)
    }
}
