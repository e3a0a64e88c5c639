//! Searches through text. Each returns `text.len()` when it finds nothing.

mod block;
mod escape;
mod number;

pub use block::{BLOCK, Block};
pub(crate) use escape::{Unescaped, unescape};
pub use number::{Number, number};

use crate::text::Unit;

/// The first unit at or after `from` whose bit `wanted` sets.
#[inline(always)]
fn find<U: Unit>(text: &[U], from: usize, wanted: impl Fn(Block) -> u32) -> usize {
    let mut at = from;
    while at < text.len() {
        let found = wanted(Block::load(text, at));
        if found != 0 {
            return text.len().min(at + found.trailing_zeros() as usize);
        }
        at += BLOCK;
    }
    text.len()
}

/// The unit at `at` as by [`Unit::byte`], and zero beyond the text.
#[inline(always)]
pub(crate) fn byte_at<U: Unit>(text: &[U], at: usize) -> u8 {
    text.get(at).map_or(0, |unit| unit.byte())
}

/// The first `quote`, backslash or control character at or after `from`.
#[inline]
pub fn string_stop<U: Unit>(text: &[U], from: usize, quote: u8) -> usize {
    string_run(text, from, quote).0
}

/// [`string_stop`], and whether all that it passed is ASCII.
#[inline(always)]
pub fn string_run<U: Unit>(text: &[U], from: usize, quote: u8) -> (usize, bool) {
    let (mut at, mut non_ascii) = (from, 0);
    loop {
        // The zeros beyond the text are control characters, so they end the loop.
        let block = Block::load(text, at);
        let stops = block.string_stops(quote);
        if stops != 0 {
            non_ascii |= block.non_ascii() & (stops ^ (stops - 1));
            return (at + stops.trailing_zeros() as usize, non_ascii == 0);
        }
        non_ascii |= block.non_ascii();
        at += BLOCK;
    }
}

/// The first unit at or after `from` that is not JSON white space.
#[inline(always)]
pub fn skip_whitespace<U: Unit>(text: &[U], from: usize) -> usize {
    next_token(text, from).0
}

/// [`skip_whitespace`], and the unit found there as by [`Unit::byte`]; zero at the end.
#[inline(always)]
pub fn next_token<U: Unit>(text: &[U], from: usize) -> (usize, u8) {
    // Nearly every gap is empty, one space, or a line break and its indentation.
    let first = byte_at(text, from);
    if first > b' ' {
        return (from, first);
    }
    let second = byte_at(text, from + 1);
    if first == b' ' && second > b' ' {
        return (from + 1, second);
    }
    let mut at = from;
    loop {
        let others = !Block::load(text, at).any_of(*b" \n\r\t") as u16;
        if others != 0 {
            at += others.trailing_zeros() as usize;
            return (at, byte_at(text, at));
        }
        at += BLOCK;
    }
}

/// The first of some ASCII characters at or after `from`.
#[inline]
pub fn find_any<U: Unit, const N: usize>(text: &[U], from: usize, wanted: [u8; N]) -> usize {
    find(text, from, |block| block.any_of(wanted))
}
