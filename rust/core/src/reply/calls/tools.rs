//! The tools that a reply may call.

use std::sync::Arc;

use super::tags::after;
use crate::schema::Schema;
use crate::source::Source;
use crate::text::Unit;

/// The schema of each tool's arguments, by the tool's name.
#[derive(Debug, Default)]
pub struct Tools {
    /// In the order of their names.
    list: Vec<(String, Arc<Schema>)>,
    /// A bit for each ASCII character that a name starts with.
    initials: u128,
}

impl FromIterator<(String, Arc<Schema>)> for Tools {
    fn from_iter<I: IntoIterator<Item = (String, Arc<Schema>)>>(tools: I) -> Self {
        let mut list: Vec<_> = tools.into_iter().collect();
        list.sort_by(|left, right| left.0.cmp(&right.0));
        let initials = list.iter().filter_map(|(name, _)| name.bytes().next().filter(u8::is_ascii));
        Self { initials: initials.fold(0, |bits, initial| bits | 1 << initial), list }
    }
}

impl Tools {
    /// The schema of the tool with this name, which is in UTF-8.
    pub fn schema(&self, name: &[u8]) -> Option<&Schema> {
        let index = self.list.binary_search_by(|(known, _)| known.as_bytes().cmp(name)).ok()?;
        Some(&self.list[index].1)
    }

    pub(super) fn has(&self, name: &[u8]) -> bool {
        self.schema(name).is_some()
    }

    /// Whether any tool has a parameter of this name.
    pub(super) fn has_parameter(&self, key: &[u8]) -> bool {
        self.list.iter().any(|(_, schema)| schema.parameters().any(|known| known == key))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(super) fn initials(&self) -> u128 {
        self.initials
    }

    /// The end of the longest name that starts at `at`.
    pub(super) fn name_at<U: Unit>(&self, source: &Source<U>, at: usize) -> Option<usize> {
        let initial = Some(source.byte(at));
        let first = self.list.partition_point(|(name, _)| name.bytes().next() < initial);
        let names =
            self.list[first..].iter().take_while(|(name, _)| name.bytes().next() == initial);
        names.filter_map(|(name, _)| after(source, at, name)).max()
    }
}
