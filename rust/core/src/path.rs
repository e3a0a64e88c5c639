//! The place of a value inside a document.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::quality::FixedState;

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
    Shown { steps: path.iter().collect(), fold_indexes: false }
}

/// A path that shares its steps with the paths that it was extended from, so that many faults
/// under one long key, or deep in a document, take little memory.
#[derive(Clone, Default)]
pub struct SharedPath(Option<Arc<Link>>);

struct Link {
    parent: SharedPath,
    step: Step,
    len: usize,
    /// Of all the steps, so that hashing a path does not read them again.
    hash: u64,
}

impl SharedPath {
    /// This path, and one more step.
    pub fn child(&self, step: Step) -> Self {
        let hash = FixedState::default().hash_one((self, &step));
        Self(Some(Arc::new(Link { parent: self.clone(), step, len: self.len() + 1, hash })))
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.len)
    }

    /// Whether this is the path of the root.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The last step.
    pub fn last(&self) -> Option<&Step> {
        self.0.as_ref().map(|link| &link.step)
    }

    /// A hash of the steps, for comparing paths without reading their keys again.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.0.as_ref().map_or(0, |link| link.hash)
    }

    /// The steps, from the root down.
    pub fn steps(&self) -> Vec<&Step> {
        let mut steps: Vec<_> = self.links().map(|link| &link.step).collect();
        steps.reverse();
        steps
    }

    /// A copy of the steps.
    pub fn to_vec(&self) -> Path {
        self.steps().into_iter().cloned().collect()
    }

    /// Whether `other` is this path, or goes on from it.
    pub fn leads_to(&self, other: &[Step]) -> bool {
        self.links().all(|link| other.get(link.len - 1) == Some(&link.step))
    }

    /// The path as `$.items[*].sku`, so that like faults in different elements count as one.
    pub fn folded(&self) -> String {
        Shown { steps: self.steps(), fold_indexes: true }.to_string()
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.0.as_deref(), |link| link.parent.0.as_deref())
    }
}

impl From<Path> for SharedPath {
    fn from(steps: Path) -> Self {
        steps.into_iter().fold(Self::default(), |path, step| path.child(step))
    }
}

impl PartialEq for SharedPath {
    fn eq(&self, other: &Self) -> bool {
        let pairs = self.links().zip(other.links());
        let mut unshared = pairs.take_while(|&(ours, theirs)| !std::ptr::eq(ours, theirs));
        self.len() == other.len()
            && unshared.all(|(ours, theirs)| ours.hash == theirs.hash && ours.step == theirs.step)
    }
}

impl Eq for SharedPath {}

impl Hash for SharedPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.fingerprint());
    }
}

/// As `$.items[2].sku`.
impl fmt::Display for SharedPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Shown { steps: self.steps(), fold_indexes: false }.fmt(out)
    }
}

impl fmt::Debug for SharedPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// Frees the ancestors in a loop, since recursion would overflow the stack on a long path.
impl Drop for Link {
    fn drop(&mut self) {
        let mut parent = self.parent.0.take();
        while let Some(mut link) = parent.and_then(Arc::into_inner) {
            parent = link.parent.0.take();
        }
    }
}

struct Shown<'p> {
    steps: Vec<&'p Step>,
    fold_indexes: bool,
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("$")?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Index(_) if self.fold_indexes => out.write_str("[*]"),
            Step::Index(index) => write!(out, "[{index}]"),
            Step::Key(key) => match plain_name(key) {
                Some(name) => write!(out, ".{name}"),
                None => write!(out, "[{}]", quoted(key)),
            },
        })
    }
}

/// The key, if it is short and can follow a dot.
fn plain_name(key: &[u8]) -> Option<&str> {
    let name = (key.len() <= 4 * SHOWN_CHARACTERS).then(|| str::from_utf8(key).ok())??;
    let is_plain = name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
        && name.chars().count() <= SHOWN_CHARACTERS;
    is_plain.then_some(name)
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
