//! The place of a value inside a document.

/// One step down from a container.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// A member of an object, in the tape's string encoding.
    Key(Box<[u8]>),
    /// An element of an array.
    Index(usize),
}

/// The steps from the root to a value.
pub type Path = Vec<Step>;
