//! A conversion: as it is planned, and as it is recorded.

use std::collections::BTreeMap;

use crate::fix::Kind;
use crate::tape::{NodeId, Tape};

/// What to do with one value or key.
#[derive(Debug, Clone)]
pub struct Edit {
    pub kind: Kind,
    pub change: Change,
}

#[derive(Debug, Clone)]
pub enum Change {
    Replace(Tape),
    /// This value, which is inside it, takes its place.
    Unwrap(NodeId),
    PutInArray,
    /// Under this key.
    PutInObject(Box<[u8]>),
    /// The member that it is the value of is left out.
    Drop,
}

/// The edit of each node that has one.
pub type Edits = BTreeMap<NodeId, Edit>;

/// One conversion that was made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Coercion {
    /// The fix that records it.
    pub kind: Kind,
    /// The value on the tape given; for something inside encoded JSON, the string that held it.
    pub source: NodeId,
    /// What it became on the new tape, or the object that it was left out of.
    pub(super) node: NodeId,
    pub(super) dropped_key: Option<Box<[u8]>>,
}
