//! `enum` and `const`.

use foldhash::HashSet;

use super::documents::Origin;
use super::equality;
use super::names::Names;
use super::types::Types;
use crate::tape::Value;

/// The values of an `enum` or a `const`.
#[derive(Debug, Default)]
pub struct Choices {
    pub keyword: &'static str,
    /// The distinct values, in the order written.
    pub origins: Vec<Origin>,
    pub kinds: Types,
    pub strings: Names,
    /// The canonical forms of the values that are not strings.
    pub others: HashSet<Vec<u8>>,
}

impl Choices {
    #[inline]
    pub fn contains(&self, value: Value<'_>) -> bool {
        match value.as_string() {
            Some(string) => self.strings.find(string).is_some(),
            None => {
                self.kinds.meets(Types::of(value))
                    && self.others.contains(&equality::canonical(value))
            }
        }
    }

    pub fn lists_the_same_as(&self, other: &Self) -> bool {
        self.origins.len() == other.origins.len()
            && self.others == other.others
            && self.strings.iter().all(|name| other.strings.find(name).is_some())
    }
}
