//! Whether two documents are alike in every type and every order, without a copy of the second.

use crate::scan;
use crate::sink::{Flow, Sink, Stopped};
use crate::tape::{Container, NodeId, Tape, View};
use crate::text::{Run, Unit};

/// A sink that stops at the first difference from a tape.
#[derive(Debug)]
pub struct Likeness<'t> {
    tape: &'t Tape,
    next: NodeId,
}

impl<'t> Likeness<'t> {
    /// A sink that takes only the document of `tape`.
    pub fn to(tape: &'t Tape) -> Self {
        Self { tape, next: 0 }
    }

    #[inline(always)]
    fn expect_at(&self, id: NodeId, is_alike: impl FnOnce(View<'t>) -> bool) -> Flow {
        (id < self.tape.len() && is_alike(self.tape.value(id).view())).then_some(()).ok_or(Stopped)
    }

    #[inline(always)]
    fn expect(&mut self, is_alike: impl FnOnce(View<'t>) -> bool) -> Flow {
        self.next += 1;
        self.expect_at(self.next - 1, is_alike)
    }
}

#[inline(always)]
fn is_same_text<U: Unit>(ours: &[u8], theirs: &[U]) -> bool {
    if U::UTF8 {
        return ours.len() == theirs.len()
            && ours.iter().zip(theirs).fold(0, |bits, (&a, b)| bits | (a ^ b.byte())) == 0;
    }
    let mut encoded = Vec::new();
    scan::push_utf8(&mut encoded, theirs);
    ours == encoded
}

impl Sink for Likeness<'_> {
    type Open = NodeId;

    #[inline]
    fn null(&mut self) -> Flow {
        self.expect(|view| matches!(view, View::Null))
    }

    #[inline]
    fn bool(&mut self, value: bool) -> Flow {
        self.expect(|view| matches!(view, View::Bool(ours) if ours == value))
    }

    #[inline]
    fn int<U: Unit>(&mut self, value: i64, _: Run<'_, U>) -> Flow {
        self.expect(|view| matches!(view, View::Int(ours) if ours == value))
    }

    #[inline]
    fn float<U: Unit>(&mut self, value: f64, _: Run<'_, U>) -> Flow {
        self.expect(|view| matches!(view, View::Float(ours) if ours.to_bits() == value.to_bits()))
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.expect(|view| matches!(view, View::BigInt(ours) if is_same_text(ours, digits)))
    }

    #[inline]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, _: bool) -> Flow {
        self.expect(
            |view| matches!(view, View::String(ours) if is_same_text(ours, content.units())),
        )
    }

    #[inline]
    fn begin(&mut self, _: Container) -> NodeId {
        self.next += 1;
        self.next - 1
    }

    #[inline]
    fn end(&mut self, container: Container, open: NodeId, count: usize) -> Flow {
        self.expect_at(open, |view| match (container, view) {
            (Container::Array, View::Array(ours)) => ours.len() == count,
            (Container::Object, View::Object(ours)) => ours.len() == count,
            _ => false,
        })
    }
}
