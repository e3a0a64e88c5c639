//! A document as one flat list of nodes, in the order of the text.
//!
//! Strings are UTF-8 in which a surrogate may appear as three bytes. An object's members are a
//! string node followed by a value, and duplicate keys stay as they were written.

mod sink;
mod value;

pub use crate::sink::Container;
pub use value::{Elements, Members, Value, View};

use crate::memory::Buffer;
use crate::scan;
use crate::text::{self, Unit};

/// The position of a node on its tape.
pub type NodeId = usize;

#[derive(Debug, Clone, Copy)]
enum Node {
    Null,
    Bool(bool),
    // A number's spelling starts at `spelling` and runs to the next space.
    Int { spelling: u32, value: i64 },
    Float { spelling: u32, value: f64 },
    BigInt { start: u32, len: u32 },
    String { start: u32, len: u32 },
    // `end` is the node after the last descendant, and 0 while the container is open.
    Array { len: u32, end: u32 },
    Object { len: u32, end: u32 },
}

/// A state of a tape that it can be taken back to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    /// The number of nodes.
    pub nodes: usize,
    bytes: usize,
}

/// A flat document. It owns its strings, and can be cleared and filled again.
#[derive(Debug, Clone, Default)]
pub struct Tape {
    nodes: Buffer<Node>,
    bytes: Buffer<u8>,
}

impl Tape {
    /// An empty one that a small document fills without making it grow.
    pub fn small() -> Self {
        Self { nodes: Buffer::with_capacity(62), bytes: Buffer::with_capacity(1000) }
    }

    /// The number of nodes, which is also the id of the next one.
    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The size of all its strings and numbers together.
    #[inline]
    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    /// All its strings and numbers, and perhaps some that were taken back.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether nothing has been written.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Forgets the document and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.rewind(Mark::default());
    }

    /// The whole document. The tape must not be empty.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        self.value(0)
    }

    /// The value, or the key, at a node.
    #[inline]
    pub fn value(&self, id: NodeId) -> Value<'_> {
        Value::new(self, id)
    }

    /// The present state.
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { nodes: self.nodes.len(), bytes: self.bytes.len() }
    }

    /// Forgets all that was added since `mark`.
    #[inline]
    pub fn rewind(&mut self, mark: Mark) {
        self.nodes.truncate(mark.nodes);
        self.bytes.truncate(mark.bytes);
    }

    /// Adds `null`.
    #[inline]
    pub fn push_null(&mut self) {
        self.nodes.push(Node::Null);
    }

    /// Adds `true` or `false`.
    #[inline]
    pub fn push_bool(&mut self, value: bool) {
        self.nodes.push(Node::Bool(value));
    }

    /// Adds an integer, with its spelling in strict JSON.
    #[inline]
    pub fn push_int<U: Unit>(&mut self, value: i64, spelling: &[U]) {
        let spelling = self.push_spelling(spelling);
        self.nodes.push(Node::Int { spelling, value });
    }

    /// Adds a float, with a spelling that `json.loads` accepts.
    #[inline]
    pub fn push_float<U: Unit>(&mut self, value: f64, spelling: &[U]) {
        let spelling = self.push_spelling(spelling);
        self.nodes.push(Node::Float { spelling, value });
    }

    /// Adds an integer that does not fit an `i64`, as its sign and decimal digits.
    pub fn push_big_int<U: Unit>(&mut self, digits: &[U]) {
        let start = self.push_spelling(digits);
        self.nodes.push(Node::BigInt { start, len: digits.len() as u32 });
    }

    #[inline]
    fn push_spelling<U: Unit>(&mut self, spelling: &[U]) -> u32 {
        let start = self.bytes.len() as u32;
        scan::push_utf8(&mut self.bytes, spelling);
        self.bytes.push(b' ');
        start
    }

    /// Adds a string or a key whose content needs no unescaping.
    #[inline]
    pub fn push_string<U: Unit>(&mut self, content: &[U]) {
        let start = self.mark();
        self.extend_string(content);
        self.finish_string(start);
    }

    /// Adds to the string being written.
    #[inline]
    pub fn extend_string<U: Unit>(&mut self, run: &[U]) {
        scan::push_utf8(&mut self.bytes, run);
    }

    /// Adds one code point to the string being written.
    #[inline]
    pub fn extend_string_with(&mut self, code: u32) {
        text::push_code_point(&mut self.bytes, code);
    }

    /// What has been written of the string that began at `start`.
    pub fn unfinished_string(&self, start: Mark) -> &[u8] {
        &self.bytes[start.bytes..]
    }

    /// Makes a node of all that was written since `start`.
    #[inline]
    pub fn finish_string(&mut self, start: Mark) {
        let len = (self.bytes.len() - start.bytes) as u32;
        self.nodes.push(Node::String { start: start.bytes as u32, len });
    }

    /// Makes what was written since `new` the string that began at `start`, in place of what was
    /// written between the two. Says whether that changed it.
    pub(crate) fn replace_unfinished_string(&mut self, start: Mark, new: Mark) -> bool {
        let differs = self.bytes[start.bytes..new.bytes] != self.bytes[new.bytes..];
        self.bytes.drain(start.bytes..new.bytes);
        differs
    }

    /// Makes what was written since `new` the string at `id`. Says whether that changed it.
    pub(crate) fn replace_string(&mut self, id: NodeId, new: Mark) -> bool {
        let differs = self.value(id).as_string() != Some(&self.bytes[new.bytes..]);
        let len = (self.bytes.len() - new.bytes) as u32;
        self.nodes[id] = Node::String { start: new.bytes as u32, len };
        differs
    }

    /// Adds an open container.
    #[inline]
    pub fn open(&mut self, container: Container) -> NodeId {
        self.nodes.push(match container {
            Container::Array => Node::Array { len: 0, end: 0 },
            Container::Object => Node::Object { len: 0, end: 0 },
        });
        self.nodes.len() - 1
    }

    /// Closes the container at `id`, which has `count` elements or members.
    #[inline]
    pub fn close(&mut self, id: NodeId, count: usize) {
        self.set_extent(id, count, self.nodes.len());
    }

    /// Takes back [`Tape::close`].
    pub fn reopen(&mut self, id: NodeId) {
        self.set_extent(id, 0, 0);
    }

    #[inline]
    fn set_extent(&mut self, id: NodeId, count: usize, after: NodeId) {
        if let Node::Array { len, end } | Node::Object { len, end } = &mut self.nodes[id] {
            (*len, *end) = (count as u32, after as u32);
        }
    }
}
