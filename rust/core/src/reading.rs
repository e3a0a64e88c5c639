//! One value as it was read from a text.

use crate::fix::{Fix, Kinds, Span};
use crate::memory::Buffer;
use crate::tape::{NodeId, Tape};

/// A value, with what reading it took.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// The value. Empty when all of it was withheld.
    pub tape: Tape,
    /// What had to be done.
    pub fixes: Buffer<Fix>,
    /// Where the value stands in the text.
    pub span: Span,
    /// Where each node stands in the text. The short cuts leave it empty.
    pub node_spans: Buffer<Span>,
    /// The first node that was removed, rewritten or opened again since a stream last looked.
    pub(crate) withdrawn: Option<NodeId>,
}

impl Reading {
    /// Forgets the value and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.tape.clear();
        self.fixes.clear();
        self.node_spans.clear();
        (self.span, self.withdrawn) = (0..0, None);
    }

    /// The kinds of its fixes.
    #[inline]
    pub fn kinds(&self) -> Kinds {
        self.fixes.iter().map(|fix| fix.kind).collect()
    }
}
