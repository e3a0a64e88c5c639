//! The strings of a tape as characters.

use std::borrow::Cow;

use crate::text;

/// What a lone surrogate is matched as, since the engines for patterns take only characters.
pub const SURROGATE_STAND_IN: char = '\u{FFFF}';

/// The number of code points in a string of a tape.
pub fn code_points(string: &[u8]) -> usize {
    string.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

/// A string of a tape as a `str`, with one character for each code point.
pub fn as_text(string: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(string) {
        return text.into();
    }
    text_of(string).map(|code| char::from_u32(code).unwrap_or(SURROGATE_STAND_IN)).collect()
}

fn text_of(string: &[u8]) -> impl Iterator<Item = u32> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (code, width) = text::code_point_at(string, at)?;
        at += width;
        Some(code)
    })
}
