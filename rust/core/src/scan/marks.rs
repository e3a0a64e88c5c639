//! The places in JSON text that may mean something else than they seem to: an escape that a letter
//! follows, `\b`, `<` and its escape, and a comma before a digit.

use std::ops::{BitAnd, BitOr};

use super::{BLOCK, Block};
use crate::text::Unit;

/// The units that one step covers.
pub(super) const STEP: usize = 2 * BLOCK;

/// What the visitor of a mark says.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Visit {
    Found,
    SkipTo(usize),
}

impl From<bool> for Visit {
    #[inline(always)]
    fn from(is_found: bool) -> Self {
        if is_found { Self::Found } else { Self::SkipTo(0) }
    }
}

/// Whether `visit` finds what it looks for at one of the marks, which it is shown in order.
#[inline(always)]
pub(crate) fn any_mark<U: Unit>(text: &[U], mut visit: impl FnMut(usize) -> Visit) -> bool {
    let mut from = 0;
    while from < text.len() {
        let (start, mut marks) = next_marks(text, from);
        from = start + STEP;
        while marks != 0 {
            let at = start + marks.trailing_zeros() as usize;
            match visit(at) {
                Visit::Found => return true,
                Visit::SkipTo(next) if next > at => {
                    from = next;
                    break;
                }
                Visit::SkipTo(_) => marks &= marks - 1,
            }
        }
    }
    false
}

/// A step at or after `from`, before which there is no mark, and a bit for each mark in it.
#[inline(never)]
fn next_marks<U: Unit>(text: &[U], mut from: usize) -> (usize, u32) {
    #[cfg(vectors = "x86_64")]
    if let Some(vectors) = super::Vectors::detect() {
        return vectors.next_marks(text, from);
    }
    loop {
        let within = |ahead: usize, low, high| {
            let half = |at: usize| Block::load(text, from + ahead + at).within(low, high);
            half(0) | half(BLOCK) << BLOCK
        };
        let equal = |ahead, byte| within(ahead, byte, byte);
        let marks = marks_by(equal, within, u32::bitand, u32::bitor);
        if marks != 0 || from + STEP >= text.len() {
            return (from, marks);
        }
        from += STEP;
    }
}

/// `equal` and `within` test each unit of a step, by the unit that is so many ahead of it.
#[inline(always)]
pub(super) fn marks_by<M>(
    equal: impl Fn(usize, u8) -> M,
    within: impl Fn(usize, u8, u8) -> M,
    and: impl Fn(M, M) -> M,
    or: impl Fn(M, M) -> M,
) -> M {
    let comma = and(equal(0, b','), within(1, b'0', b'9'));
    let before_letter =
        and(within(1, b'b', b't'), or(within(2, b'a', b'z'), within(2, b'A', b'Z')));
    let angle = and(equal(1, b'u'), equal(4, b'3'));
    let escape = and(equal(0, b'\\'), or(or(before_letter, equal(1, b'b')), angle));
    or(or(equal(0, b'<'), comma), escape)
}
