//! The tools that a reply may call, and the way from a name as it is written to one of them.

use std::borrow::Cow;
use std::sync::Arc;

use crate::fix::Kind;
use crate::reply::syntax::marker_at;
use crate::schema::Schema;
use crate::source::Source;

/// Namespaces that models have learnt for tools in general. Any other may name another tool.
pub(super) const NAMESPACES: [&str; 4] = ["functions", "function", "tools", "default_api"];

/// The schema of each tool's arguments, by the tool's name.
#[derive(Debug, Default)]
pub struct Tools {
    /// In the order of their names.
    list: Vec<(String, Arc<Schema>)>,
    /// A bit for each ASCII character that a name starts with, and the last for any other.
    initials: u128,
}

impl FromIterator<(String, Arc<Schema>)> for Tools {
    fn from_iter<I: IntoIterator<Item = (String, Arc<Schema>)>>(tools: I) -> Self {
        let mut list: Vec<_> = tools.into_iter().collect();
        list.sort_by(|left, right| left.0.cmp(&right.0));
        let initials = list.iter().filter_map(|(name, _)| name.bytes().next());
        Self { initials: initials.fold(0, |bits, initial| bits | 1 << initial.min(127)), list }
    }
}

impl Tools {
    /// The schema of the tool with this name, which is in UTF-8.
    pub fn schema(&self, name: &[u8]) -> Option<&Schema> {
        self.find(name).map(|(_, schema)| &**schema)
    }

    fn find(&self, name: &[u8]) -> Option<&(String, Arc<Schema>)> {
        let index = self.list.binary_search_by(|(known, _)| known.as_bytes().cmp(name)).ok()?;
        Some(&self.list[index])
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(super) fn has_initial(&self, byte: u8) -> bool {
        self.initials >> byte.min(127) & 1 == 1
    }

    /// Whether some name starts so.
    pub(super) fn has_prefix(&self, start: &[u8]) -> bool {
        let first = self.list.partition_point(|(name, _)| name.as_bytes() < start);
        self.list.get(first).is_some_and(|(name, _)| name.as_bytes().starts_with(start))
    }

    /// The tool that a name means, and the fix that this takes. No name is matched by its prefix.
    pub fn resolve(&self, written: &[u8]) -> Option<(&str, Option<Kind>)> {
        if let Some((name, _)) = self.find(written) {
            return Some((name, None));
        }
        let unescaped = without_markdown_escapes(without_token(written));
        let plain = without_number(&unescaped, b':').unwrap_or(&unescaped);
        let after = |namespace: &str| match plain.strip_prefix(namespace.as_bytes())? {
            [b'.' | b':' | b'/', name @ ..] => Some(name),
            // A client that allows no dot or colon in an id teaches the model `functions_f_0`.
            [b'_', id @ ..] => without_number(id, b'_'),
            _ => None,
        };
        let mut readings = [plain].into_iter().chain(NAMESPACES.into_iter().filter_map(after));
        let last = || self.find(plain.rsplit(|byte| b".:/".contains(byte)).next()?);
        let known = readings.find_map(|name| self.find(name)).map(|it| (it, Kind::NameVariant));
        let ((name, _), kind) = known.or_else(|| Some((last()?, Kind::GuessedName)))?;
        Some((name, Some(kind)))
    }
}

/// A name without the special token that has stuck to it, and what follows that.
fn without_token(name: &[u8]) -> &[u8] {
    let is_token = |&at: &usize| {
        marker_at(&Source::new(name, true), at, &[]).is_some_and(|marker| marker.is_token)
    };
    &name[..memchr::memchr(b'<', name).filter(is_token).unwrap_or(name.len())]
}

pub(super) fn without_markdown_escapes(name: &[u8]) -> Cow<'_, [u8]> {
    if !name.contains(&b'\\') {
        return name.into();
    }
    let is_escape = |at: usize| name[at..].starts_with(b"\\_");
    (0..name.len()).filter(|&at| !is_escape(at)).map(|at| name[at]).collect()
}

pub(super) fn without_number(name: &[u8], sign: u8) -> Option<&[u8]> {
    let last = name.iter().rposition(|byte| !byte.is_ascii_digit())?;
    (name[last] == sign && last + 1 < name.len()).then(|| &name[..last])
}
