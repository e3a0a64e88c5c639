//! What callers are told of a value that breaks its schema.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::path::SharedPath;

/// One way in which a value breaks its schema.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Violation {
    /// Where in the value.
    pub path: SharedPath,
    /// The keyword that is broken; `false` for the schema that allows nothing.
    pub keyword: Cow<'static, str>,
    /// Where that keyword stands in the schema. In another document, the first step is its URI.
    pub schema_path: SharedPath,
    /// What is wrong, in words that a model can act on.
    pub message: String,
}

impl Violation {
    /// The same for violations that say the same of the same place.
    pub(super) fn fingerprint(&self) -> u64 {
        FixedState::default().hash_one((&self.path, &self.message))
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.path, self.message)
    }
}

/// The violations of a value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Violations {
    /// The first ones; empty only when the value is valid.
    pub listed: Vec<Violation>,
    /// How many more there are.
    pub more: usize,
}

/// One on each line.
impl fmt::Display for Violations {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, violation) in self.listed.iter().enumerate() {
            write!(out, "{}{violation}", if index == 0 { "" } else { "\n" })?;
        }
        if self.more > 0 { write!(out, "\nand {} more", self.more) } else { Ok(()) }
    }
}
