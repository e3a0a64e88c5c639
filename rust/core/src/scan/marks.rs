//! The places in JSON text that may mean something else than they seem to: an escape that a letter
//! follows, `\b`, `<` and its escape, and a comma before a digit.

use std::ops::{BitAnd, BitOr};

use super::{BLOCK, Block};
use crate::text::Unit;

/// The units that one step covers.
pub(super) const STEP: usize = 2 * BLOCK;
/// The steps that are taken at once, so that no branch depends on which of them have marks.
pub(super) const STEPS: usize = 32;

/// The marks in a stretch of text.
#[derive(Default)]
pub(super) struct Stretch {
    /// For each step, a bit for each mark in it.
    steps: [u32; STEPS],
    /// A bit for each step that has marks.
    marked: u32,
}

impl Stretch {
    #[inline(always)]
    pub(super) fn fill(&mut self, steps: std::ops::Range<usize>, mut of: impl FnMut(usize) -> u32) {
        let mut marked = self.marked;
        for step in steps.start..steps.end.min(STEPS) {
            self.steps[step] = of(step);
            marked |= u32::from(self.steps[step] != 0) << step;
        }
        self.marked = marked;
    }
}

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
    let (mut from, mut stretch) = (0, Stretch::default());
    while from < text.len() {
        let start = next_marks(text, from, &mut stretch);
        while stretch.marked != 0 {
            let step = stretch.marked.trailing_zeros() as usize;
            stretch.marked &= stretch.marked - 1;
            let (first, mut marks) = (start + step * STEP, stretch.steps[step]);
            while marks != 0 && from < first + STEP {
                let at = first + marks.trailing_zeros() as usize;
                marks &= marks - 1;
                match if at < from { Visit::SkipTo(from) } else { visit(at) } {
                    Visit::Found => return true,
                    Visit::SkipTo(next) => from = from.max(next),
                }
            }
        }
        from = from.max(start + STEPS * STEP);
    }
    false
}

/// Fills in a stretch, and gives its start, from which back to `from` there is no mark.
#[inline(always)]
fn next_marks<U: Unit>(text: &[U], from: usize, stretch: &mut Stretch) -> usize {
    #[cfg(vectors = "x86_64")]
    if let Some(vectors) = super::Vectors::detect() {
        return vectors.next_marks(text, from, stretch);
    }
    marks_by_blocks(text, from, stretch);
    from
}

#[inline(never)]
fn marks_by_blocks<U: Unit>(text: &[U], from: usize, stretch: &mut Stretch) {
    stretch.fill(0..(text.len() - from).div_ceil(STEP), |step| {
        let within = |ahead: usize, low, high| {
            let half = |at| Block::load(text, from + step * STEP + ahead + at).within(low, high);
            half(0) | half(BLOCK) << BLOCK
        };
        marks_by(|ahead, byte| within(ahead, byte, byte), within, u32::bitand, u32::bitor)
    });
}

/// A bit for each mark from `from` on, where fewer than 64 units are left.
#[cfg(vectors = "x86_64")]
#[inline(always)]
pub(super) fn last_marks<U: Unit>(text: &[U], from: usize) -> u64 {
    let (mut marks, mut at) = (0, from);
    loop {
        at = super::find_any(text, at, *b"<,\\");
        if at == text.len() {
            return marks;
        }
        let within = |ahead, low, high| (low..=high).contains(&super::byte_at(text, at + ahead));
        let equal = |ahead, byte| within(ahead, byte, byte);
        marks |= u64::from(marks_by(equal, within, bool::bitand, bool::bitor)) << (at - from);
        at += 1;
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
