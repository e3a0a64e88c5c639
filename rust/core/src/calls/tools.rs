//! The tools that a reply may call, and the way from a name as it is written to one of them.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use crate::fix::Kind;
use crate::memory::Buffer;
use crate::reply::marker::{Marker, Role};
use crate::reply::syntax::marker_at;
use crate::schema::{Child, Schema};
use crate::source::Source;

/// Namespaces that models have learnt for tools in general. Any other may name another tool.
pub(super) const NAMESPACES: [&str; 4] = ["functions", "function", "tools", "default_api"];

/// A tool that a model may call.
#[derive(Debug, Clone)]
pub struct Tool {
    /// Its own name.
    pub name: String,
    /// The name under which it goes to an API that forbids that one.
    pub alias: String,
    /// The schema of its arguments.
    pub schema: Arc<Schema>,
    /// The one that gives raw values their types. It may know more, as that a decimal is a string.
    pub of_raw_values: Arc<Schema>,
}

impl Tool {
    /// One with a single name and a single schema.
    pub fn new(name: &str, schema: Arc<Schema>) -> Self {
        Self { name: name.into(), alias: name.into(), of_raw_values: schema.clone(), schema }
    }
}

/// The tools of one request, in order.
#[derive(Debug, Default)]
pub struct Tools {
    tools: Vec<Tool>,
    /// Every name and alias, sorted, with its tool's index.
    list: Vec<(String, usize)>,
    /// A bit for each ASCII character that a name starts with, and the last for any other.
    initials: u128,
}

impl FromIterator<Tool> for Tools {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let tools = Vec::from_iter(tools);
        let names = tools
            .iter()
            .enumerate()
            .flat_map(|(index, tool)| [&tool.name, &tool.alias].map(|name| (name.clone(), index)));
        let mut list = Vec::from_iter(names);
        list.sort();
        list.dedup();
        let initials = list.iter().filter_map(|(name, _)| name.bytes().next());
        Self {
            initials: initials.fold(0, |bits, initial| bits | 1 << initial.min(127)),
            list,
            tools,
        }
    }
}

impl Deref for Tools {
    type Target = [Tool];

    fn deref(&self) -> &[Tool] {
        &self.tools
    }
}

impl Tools {
    /// [`Tool::of_raw_values`] of the tool with this name or alias, which is in UTF-8.
    pub fn schema(&self, name: &[u8]) -> Option<&Schema> {
        self.index_of(name).map(|index| &*self.tools[index].of_raw_values)
    }

    /// Whether the tool with this name or alias has a parameter `key`.
    pub(super) fn declares(&self, name: &[u8], key: &[u8]) -> bool {
        self.schema(name).is_some_and(|schema| schema.types_at(&[Child::Member(key)]).is_some())
    }

    /// The index of the tool with this name or alias.
    pub fn index_of(&self, name: &[u8]) -> Option<usize> {
        self.find(name).map(|&(_, index)| index)
    }

    fn find(&self, name: &[u8]) -> Option<&(String, usize)> {
        // Names are too short to be worth a call of memcmp.
        let order = |(known, _): &(String, usize)| known.as_bytes().iter().cmp(name);
        let index = self.list.binary_search_by(order).ok()?;
        Some(&self.list[index])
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

/// A name without the special tokens that have stuck to it. Only the words of a header may follow
/// them: anything else is more of the name, or arguments.
fn without_token(name: &[u8]) -> &[u8] {
    let source = Source::new(name, true);
    let is_token = |it: &Marker| it.role == Role::Joint || it.is_token && !it.role.opens_argument();
    let token_at = |at| marker_at(&source, at, &[]).filter(is_token);
    let start = token_at(0).map_or(0, |token| token.span.end);
    let end = source.find(start, [b'<']);
    let mut at = end;
    while at < name.len() {
        let Some(token) = token_at(at) else { return name };
        let is_own_word =
            |byte: u8| token.takes_words() && (byte.is_ascii_lowercase() || byte == b' ');
        at = source.skip(token.span.end, is_own_word);
    }
    &name[start..end]
}

pub(super) fn without_markdown_escapes(name: &[u8]) -> Cow<'_, [u8]> {
    if !name.contains(&b'\\') {
        return name.into();
    }
    let is_escape = |at: usize| name[at..].starts_with(b"\\_");
    Buffer::from_iter((0..name.len()).filter(|&at| !is_escape(at)).map(|at| name[at])).0.into()
}

pub(super) fn without_number(name: &[u8], sign: u8) -> Option<&[u8]> {
    let last = name.iter().rposition(|byte| !byte.is_ascii_digit())?;
    (name[last] == sign && last + 1 < name.len()).then(|| &name[..last])
}
