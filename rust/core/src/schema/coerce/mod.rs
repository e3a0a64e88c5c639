//! Conversions that the schema suggests for a value that it rejects.
//!
//! Each round finds the outermost conversions and writes a new tape. The next looks inside what
//! they uncovered, such as the numbers in an array that was itself written as a string.

mod conversions;
mod plan;
mod rewrite;

use foldhash::HashSet;

use super::node::NodeIndex;
use super::{Schema, run};
use crate::fix::{Kind, Kinds};
use crate::limits::Limit;
use crate::tape::{NodeId, Tape};

/// The conversions that may lie inside one another.
const ROUNDS: usize = 8;

/// What was converted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CoercionKind {
    /// `"2400"` to `2400`.
    Number,
    /// `"true"` to `true`.
    Boolean,
    /// `"Auto"` to the `"auto"` that the schema lists.
    EnumCase,
    /// `"[1, 2]"` to `[1, 2]`.
    EncodedJson,
    /// `"a"` to `["a"]`.
    LoneItem,
    /// `{"result": {...}}` to `{...}`.
    Wrapper,
}

impl CoercionKind {
    /// The fix that records it.
    pub fn fix_kind(self) -> Kind {
        match self {
            Self::Number => Kind::CoercedNumber,
            Self::Boolean => Kind::CoercedBoolean,
            Self::EnumCase => Kind::CoercedCase,
            Self::EncodedJson => Kind::CoercedJson,
            Self::LoneItem => Kind::CoercedArray,
            Self::Wrapper => Kind::CoercedWrapper,
        }
    }
}

/// One conversion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Coercion {
    /// What was converted.
    pub kind: CoercionKind,
    /// The value on the tape given; for something inside encoded JSON, the string that held it.
    pub source: NodeId,
    /// What it became, on the new tape.
    pub node: NodeId,
}

/// A document after its conversions. It may still have violations.
#[derive(Debug, Clone)]
pub struct Coerced {
    /// The new document.
    pub tape: Tape,
    /// At least one, in the order of the document.
    pub changes: Vec<Coercion>,
}

impl Schema {
    /// The document with the conversions of `kinds` that are not in doubt, if there are any.
    pub fn coerce(&self, given: &Tape, kinds: Kinds) -> Result<Option<Coerced>, Limit> {
        self.coerce_for(self.root, given, kinds)
    }

    /// As [`Schema::coerce`], for one subschema.
    pub(super) fn coerce_for(
        &self,
        index: NodeIndex,
        given: &Tape,
        kinds: Kinds,
    ) -> Result<Option<Coerced>, Limit> {
        let mut latest: Option<rewrite::Rewritten> = None;
        let mut changes: Vec<Coercion> = Vec::new();
        for _ in 0..ROUNDS {
            let root = latest.as_ref().map_or(given, |latest| &latest.tape).root();
            let mut edits = run::evaluate(self, root, |run| plan::edits(run, index, root))?;
            let done: HashSet<_> = changes.iter().map(|done| (done.node, done.kind)).collect();
            edits.retain(|&node, edit| {
                kinds.contains(edit.kind.fix_kind()) && !done.contains(&(node, edit.kind))
            });
            if edits.is_empty() {
                break;
            }
            let sources = latest.as_ref().map(|latest| &*latest.sources);
            latest = Some(rewrite::apply(root, sources, &edits, &mut changes)?);
        }
        changes.sort_by_key(|change| change.node);
        Ok(latest.map(|latest| Coerced { tape: latest.tape, changes }))
    }
}
