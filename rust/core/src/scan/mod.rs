//! Searches through text. Each returns `text.len()` when it finds nothing.

use crate::text::Unit;

#[inline]
fn find<U: Unit>(text: &[U], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let found = text[from..].iter().position(|unit| wanted(unit.byte()));
    found.map_or(text.len(), |offset| from + offset)
}

/// The first `quote`, backslash or control character at or after `from`.
#[inline]
pub fn string_stop<U: Unit>(text: &[U], from: usize, quote: u8) -> usize {
    find(text, from, |byte| byte == quote || byte == b'\\' || byte < 0x20)
}

/// The first unit at or after `from` that is not JSON white space.
#[inline]
pub fn skip_whitespace<U: Unit>(text: &[U], from: usize) -> usize {
    find(text, from, |byte| !matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
}

/// The first of some ASCII characters at or after `from`.
#[inline]
pub fn find_any<U: Unit, const N: usize>(text: &[U], from: usize, wanted: [u8; N]) -> usize {
    find(text, from, |byte| wanted.contains(&byte))
}
