//! Reading a tape.

use super::{Node, NodeId, Tape};

/// A value on a tape.
#[derive(Debug, Clone, Copy)]
pub struct Value<'t> {
    tape: &'t Tape,
    id: NodeId,
}

/// What a value is, and what it holds.
#[derive(Debug, Clone)]
pub enum View<'t> {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// An integer that fits.
    Int(i64),
    /// The sign and decimal digits of an integer that does not fit an `i64`.
    BigInt(&'t [u8]),
    /// A number with a fraction or an exponent, NaN or an infinity.
    Float(f64),
    /// A string, in the tape's encoding.
    String(&'t [u8]),
    /// An array. One that is still open has no elements yet.
    Array(Elements<'t>),
    /// An object. One that is still open has no members yet.
    Object(Members<'t>),
}

impl<'t> Value<'t> {
    #[inline]
    pub(super) fn new(tape: &'t Tape, id: NodeId) -> Self {
        Self { tape, id }
    }

    /// The tape that the value is on.
    #[inline]
    pub fn tape(self) -> &'t Tape {
        self.tape
    }

    /// The value's node.
    #[inline]
    pub fn id(self) -> NodeId {
        self.id
    }

    /// The node after the value and all that it holds; 0 for a container that is still open.
    #[inline]
    pub fn end(self) -> NodeId {
        match self.tape.nodes[self.id] {
            Node::Array { end, .. } | Node::Object { end, .. } => end as NodeId,
            _ => self.id + 1,
        }
    }

    /// What the value is.
    #[inline(always)]
    pub fn view(self) -> View<'t> {
        let children = |len: u32| Elements { next: self.at(self.id + 1), left: len as usize };
        match self.tape.nodes[self.id] {
            Node::Null => View::Null,
            Node::Bool(value) => View::Bool(value),
            Node::Int { value, .. } => View::Int(value),
            Node::Float { value, .. } => View::Float(value),
            Node::BigInt { start, len } => View::BigInt(self.bytes(start, len)),
            Node::String { start, len } => View::String(self.bytes(start, len)),
            Node::Array { len, .. } => View::Array(children(len)),
            Node::Object { len, .. } => View::Object(Members(children(len))),
        }
    }

    /// The content of a string or a key.
    #[inline]
    pub fn as_string(self) -> Option<&'t [u8]> {
        match self.tape.nodes[self.id] {
            Node::String { start, len } => Some(self.bytes(start, len)),
            _ => None,
        }
    }

    /// How a number was written, in a form that `json.loads` accepts.
    pub fn spelling(self) -> Option<&'t [u8]> {
        match self.tape.nodes[self.id] {
            Node::Int { spelling, .. } | Node::Float { spelling, .. } => {
                self.tape.bytes[spelling as usize..].split(|&byte| byte == b' ').next()
            }
            Node::BigInt { start, len } => Some(self.bytes(start, len)),
            _ => None,
        }
    }

    #[inline]
    fn at(self, id: NodeId) -> Self {
        Self { id, ..self }
    }

    #[inline]
    fn bytes(self, start: u32, len: u32) -> &'t [u8] {
        &self.tape.bytes[start as usize..][..len as usize]
    }
}

/// The elements of an array.
#[derive(Debug, Clone)]
pub struct Elements<'t> {
    next: Value<'t>,
    left: usize,
}

impl<'t> Iterator for Elements<'t> {
    type Item = Value<'t>;

    #[inline]
    fn next(&mut self) -> Option<Value<'t>> {
        self.left = self.left.checked_sub(1)?;
        let element = self.next;
        self.next.id = element.end();
        Some(element)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Elements<'_> {}

/// The keys and values of an object, duplicates included. A key's node precedes its value's.
#[derive(Debug, Clone)]
pub struct Members<'t>(Elements<'t>);

impl<'t> Iterator for Members<'t> {
    type Item = (&'t [u8], Value<'t>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.left = self.0.left.checked_sub(1)?;
        let key = self.0.next;
        let value = key.at(key.id + 1);
        self.0.next.id = value.end();
        Some((key.as_string()?, value))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Members<'_> {}
