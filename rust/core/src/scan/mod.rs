//! Searches through text. Each returns `text.len()` when it finds nothing.

#[cfg(vectors = "x86_64")]
mod avx2;
mod block;
mod escape;
mod marks;
#[cfg(vectors = "aarch64")]
mod neon;
mod number;
mod quote;
#[cfg(vectors)]
mod shuffles;
#[cfg(test)]
mod tests;
mod utf8;

pub use block::{BLOCK, Block};
pub(crate) use escape::{Unescaped, unescape, unescape_widening};
pub(crate) use marks::{Visit, any_mark};
pub use number::{Number, number};
pub use quote::Escaping;
pub(crate) use quote::quote;
pub(crate) use utf8::with_utf8;
pub use utf8::{decode_utf8, measure_utf8, push_utf8};

use crate::text::Unit;

/// The loops over long strings, if the processor has what they need.
#[cfg(vectors = "x86_64")]
type Vectors = avx2::Avx2;
#[cfg(vectors = "aarch64")]
type Vectors = neon::Neon;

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

/// The first `quote`, backslash or control character at or after `from`, and whether all that comes
/// before it is ASCII.
#[inline(always)]
pub fn string_run<U: Unit>(text: &[U], from: usize, quote: u8) -> (usize, bool) {
    // Two blocks hold most strings, so that their length costs no branch.
    let Some([front, back]) = Block::load_two(text, from) else {
        return long_string_run(text, from, quote, true);
    };
    let stops = front.string_stops(quote) | back.string_stops(quote) << BLOCK;
    let non_ascii = front.non_ascii() | back.non_ascii() << BLOCK;
    if stops == 0 {
        return long_string_run(text, from + 2 * BLOCK, quote, non_ascii == 0);
    }
    (from + stops.trailing_zeros() as usize, non_ascii & (stops ^ (stops - 1)) == 0)
}

/// [`string_run`] for a string that most likely fits one block.
#[inline(always)]
pub(crate) fn short_string_run<U: Unit>(text: &[U], from: usize, quote: u8) -> (usize, bool) {
    let block = Block::load(text, from);
    let (stops, non_ascii) = (block.string_stops(quote), block.non_ascii());
    if stops == 0 {
        return long_string_run(text, from + BLOCK, quote, non_ascii == 0);
    }
    (from + stops.trailing_zeros() as usize, non_ascii & (stops ^ (stops - 1)) == 0)
}

#[inline(never)]
fn long_string_run<U: Unit>(text: &[U], from: usize, quote: u8, ascii: bool) -> (usize, bool) {
    let (mut at, mut non_ascii) = (from, u32::from(!ascii));
    #[cfg(vectors)]
    if let Some(vectors) = Vectors::detect().filter(|_| at + 2 * BLOCK <= text.len()) {
        let (stop, passed_ascii) = vectors.string_run(text, at, quote);
        if stop + 2 * BLOCK <= text.len() {
            return (stop, ascii & passed_ascii);
        }
        (at, non_ascii) = (stop, non_ascii | u32::from(!passed_ascii));
    }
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

/// The first unit at or after `from` that is no ASCII letter, digit or underscore.
#[inline(always)]
pub(crate) fn word_end<U: Unit>(text: &[U], from: usize) -> usize {
    find(text, from, |block| {
        let letters = block.within(b'a', b'z') | block.within(b'A', b'Z');
        !(letters | block.digits() | block.any_of([b'_'])) & 0xFFFF
    })
}

/// The end of the digits, commas, points and minus signs at `from`.
#[inline]
pub(crate) fn numbers_end<U: Unit>(text: &[U], from: usize) -> usize {
    find(text, from, |block| !(block.digits() | block.within(b',', b'.')) & 0xFFFF)
}

/// The first of some ASCII characters at or after `from`.
#[inline]
pub fn find_any<U: Unit, const N: usize>(text: &[U], from: usize, wanted: [u8; N]) -> usize {
    find(text, from, |block| block.any_of(wanted))
}

/// The first line feed at or after `from`, which is likely to be far.
#[inline]
pub(crate) fn find_line_feed<U: Unit>(text: &[U], from: usize) -> usize {
    match U::as_utf8(&text[from..]) {
        Some(bytes) => memchr::memchr(b'\n', bytes).map_or(text.len(), |at| from + at),
        None => find_any(text, from, [b'\n']),
    }
}

/// The first straight quote or control character at or after `from`.
#[inline]
pub(crate) fn find_quote_or_control<U: Unit>(text: &[U], from: usize) -> usize {
    find(text, from, |block| block.any_of(*b"\"'") | block.within(0, 0x1F))
}

/// As [`find_any`], and also stops at a unit that is not ASCII.
#[inline]
pub(crate) fn find_any_or_wide<U: Unit, const N: usize>(
    text: &[U],
    from: usize,
    wanted: [u8; N],
) -> usize {
    find(text, from, |block| block.any_of(wanted) | block.non_ascii())
}
