//! The place of a value inside a document.

use std::fmt;

use crate::tape::{NodeId, Value, View};
use crate::text;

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

/// The characters of a key or a string that a message shows.
const SHOWN_CHARACTERS: usize = 60;

/// The path from `root` to the node `target`, or to the member that it is the key of.
pub fn path_to(root: Value<'_>, target: NodeId) -> Path {
    let (mut path, mut value) = (Path::new(), root);
    while value.id() < target {
        let holds = |child: &Value<'_>| target < child.end();
        let next = match value.view() {
            View::Array(elements) => elements
                .enumerate()
                .find(|(_, element)| holds(element))
                .map(|(index, element)| (Step::Index(index), element)),
            View::Object(mut members) => members
                .find(|(_, member)| holds(member))
                .map(|(key, member)| (Step::Key(key.into()), member)),
            _ => None,
        };
        let Some((step, child)) = next else { break };
        path.push(step);
        value = child;
    }
    path
}

/// Shows a path as `$.items[2].sku`.
pub fn display(path: &[Step]) -> impl fmt::Display + '_ {
    Shown { path, fold_indexes: false }
}

/// Shows a path as `$.items[*].sku`, so that like faults in different elements count as one.
pub fn display_folded(path: &[Step]) -> impl fmt::Display + '_ {
    Shown { path, fold_indexes: true }
}

struct Shown<'p> {
    path: &'p [Step],
    fold_indexes: bool,
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("$")?;
        self.path.iter().try_for_each(|step| match step {
            Step::Index(_) if self.fold_indexes => out.write_str("[*]"),
            Step::Index(index) => write!(out, "[{index}]"),
            Step::Key(key) => match str::from_utf8(key) {
                Ok(name) if is_plain_name(name) => write!(out, ".{name}"),
                _ => write!(out, "[{}]", quoted(key)),
            },
        })
    }
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
        && name.chars().count() <= SHOWN_CHARACTERS
}

/// A string of a tape in single quotes, shortened, and safe to print on one line of a terminal.
pub fn quoted(string: &[u8]) -> String {
    let (mut out, mut at) = (String::from("'"), 0);
    for _ in 0..SHOWN_CHARACTERS {
        let Some((code, width)) = text::code_point_at(string, at) else { break };
        if code == '\'' as u32 || code == '\\' as u32 {
            out.push('\\');
        }
        push_printable(&mut out, code);
        at += width;
    }
    out + if at < string.len() { "...'" } else { "'" }
}

/// A string of a tape that is safe to print on one line of a terminal.
pub fn printable(string: &[u8]) -> String {
    let (mut out, mut at) = (String::with_capacity(string.len()), 0);
    while let Some((code, width)) = text::code_point_at(string, at) {
        push_printable(&mut out, code);
        at += width;
    }
    out
}

/// Appends a code point, as an escape if it would not show or would move the cursor.
pub(crate) fn push_printable(out: &mut String, code: u32) {
    let invisible = matches!(code, 0x200B | 0x200E..=0x200F | 0x2028..=0x202E | 0x2060..=0x2069);
    match char::from_u32(code) {
        Some(c @ ('\n' | '\r' | '\t')) => out.extend(c.escape_default()),
        Some(c) if !c.is_control() && !invisible && code != 0xFEFF => out.push(c),
        _ => out.push_str(&format!("\\u{code:04x}")),
    }
}
