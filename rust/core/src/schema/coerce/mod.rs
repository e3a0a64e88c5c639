//! Conversions that the schema suggests for a value that it rejects.
//!
//! Each round finds the outermost conversions and writes a new tape. The next looks inside what
//! they uncovered, such as the numbers in an array that was itself written as a string.

mod conversions;
mod edit;
mod envelope;
mod plan;
mod rewrite;

use std::sync::OnceLock;

use foldhash::HashSet;

use self::conversions::Converter;
pub use self::edit::Coercion;
use self::edit::{Change, Edits};
pub(super) use self::envelope::is_envelope_key;
pub(crate) use self::envelope::{EnvelopeKey, envelope_key};
use super::compiled::Schema;
use super::fit::Fit;
use super::node::NodeIndex;
use super::pattern::Budget;
use super::run;
use crate::fix::{Kind, Kinds};
use crate::limits::Limit;
use crate::locator::Locator;
use crate::path::{Path, Step};
use crate::tape::{Tape, Value};

/// The conversions that may lie inside one another.
const ROUNDS: usize = 8;

/// The conversions that a caller wants.
#[derive(Debug, Clone, Copy)]
pub struct Conversions {
    /// Which ones.
    pub kinds: Kinds,
    /// Whether the schema stands for a type that ignores the keys which it does not name. Keys in
    /// another style, and an envelope, are then converted even where the schema lets them pass.
    pub unknown_keys_are_lost: bool,
    /// Whether JSON that was found in a string may take that string's place.
    pub is_sound: fn(Value<'_>) -> bool,
}

/// A document after its conversions. It may still have violations.
#[derive(Debug)]
pub struct Coerced {
    /// The new document.
    pub tape: Tape,
    /// At least one, in the order of the document.
    pub changes: Vec<Coercion>,
    locator: OnceLock<Locator>,
}

impl Coerced {
    /// Where the change with this index is in the new document, or would be if it left no member out.
    pub fn path(&self, index: usize) -> Path {
        let Coercion { node, dropped_key, .. } = &self.changes[index];
        let mut path =
            self.locator.get_or_init(|| Locator::new(&self.tape)).path(&self.tape, *node);
        path.extend(dropped_key.clone().map(Step::Key));
        path
    }
}

impl Schema {
    /// The document with the conversions that are not in doubt, if there are any.
    pub fn coerce(
        &self,
        given: &Tape,
        wanted: Conversions,
        budget: &mut Budget,
    ) -> Result<Option<Coerced>, Limit> {
        self.coerce_for(self.root, given, wanted, budget)
    }

    /// As [`Schema::fit`], but a call or a bare array that a `chosen` conversion would make the
    /// answer is a rival too.
    pub fn fit_if_converted(&self, value: Value<'_>, chosen: Kinds, budget: &mut Budget) -> Fit {
        let fit = self.fit(value, budget);
        if fit != Fit::OtherShape
            || !chosen.meets(Kinds::of(&[Kind::CoercedEnvelope, Kind::CoercedBareArray]))
        {
            return fit;
        }
        let converts = run::evaluate(self, value, budget, |run| {
            Converter { run, chosen }.changes_shape(self.root, value)
        });
        if converts == Ok(false) { fit } else { Fit::Rival }
    }

    /// As [`Schema::coerce`], for one subschema.
    pub(super) fn coerce_for(
        &self,
        index: NodeIndex,
        given: &Tape,
        wanted: Conversions,
        budget: &mut Budget,
    ) -> Result<Option<Coerced>, Limit> {
        let mut latest: Option<rewrite::Rewritten> = None;
        let mut changes: Vec<Coercion> = Vec::new();
        for _ in 0..ROUNDS {
            let root = latest.as_ref().map_or(given, |latest| &latest.tape).root();
            let mut edits = run::evaluate(self, root, budget, |run| {
                plan::edits(run, wanted.kinds, wanted.unknown_keys_are_lost, index, root)
            })?;
            remove_repeats(&mut edits, &changes);
            edits.retain(|_, edit| match &edit.change {
                Change::Replace(json) if json.len() > 1 => (wanted.is_sound)(json.root()),
                _ => true,
            });
            if edits.is_empty() {
                break;
            }
            let sources = latest.as_ref().map(|latest| &*latest.sources);
            latest = Some(rewrite::apply(root, sources, &edits, &mut changes)?);
        }
        changes.sort_by_key(|change| change.node);
        Ok(latest.map(|latest| Coerced { tape: latest.tape, changes, locator: OnceLock::new() }))
    }
}

/// No value gets the same conversion twice, and an object that has lost a member to one does not
/// then count as a wrapper or an envelope.
fn remove_repeats(edits: &mut Edits, changes: &[Coercion]) {
    let done: HashSet<_> = changes.iter().map(|change| (change.node, change.kind)).collect();
    edits.retain(|&node, edit| {
        let unwraps = matches!(edit.kind, Kind::CoercedWrapper | Kind::CoercedEnvelope);
        !(done.contains(&(node, edit.kind)) || unwraps && done.contains(&(node, Kind::CoercedNull)))
    });
}
