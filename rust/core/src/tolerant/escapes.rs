//! What one backslash in a string stands for.

use crate::source::Source;
use crate::text::Unit;

/// An escape, with the offset after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Escape {
    /// One of JSON's own.
    Json(u32, usize),
    Apostrophe(usize),
    LineBreak(usize),
    Invalid,
    /// The text ends inside it, or between the halves of a surrogate pair.
    Cut,
}

/// The escape whose backslash is at `at`.
#[inline]
pub(super) fn escape_at<U: Unit>(source: &Source<U>, at: usize) -> Escape {
    let code = match source.byte(at + 1) {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'n' => b'\n',
        b't' => b'\t',
        b'r' => b'\r',
        b'b' => 0x08,
        b'f' => 0x0C,
        b'u' => return unicode_escape(source, at),
        b'\'' => return Escape::Apostrophe(at + 2),
        b'\r' if source.byte(at + 2) == b'\n' => return Escape::LineBreak(at + 3),
        b'\n' | b'\r' => return Escape::LineBreak(at + 2),
        _ if source.is_end(at + 1) => return Escape::Cut,
        _ => return Escape::Invalid,
    };
    Escape::Json(code.into(), at + 2)
}

fn unicode_escape<U: Unit>(source: &Source<U>, at: usize) -> Escape {
    let first = match code_unit(source, at) {
        Ok(first) => first,
        Err(escape) => return escape,
    };
    if !(0xD800..0xDC00).contains(&first) {
        return Escape::Json(first, at + 6);
    }
    match code_unit(source, at + 6) {
        Ok(low @ 0xDC00..0xE000) => {
            Escape::Json(0x10000 + ((first - 0xD800) << 10) + (low - 0xDC00), at + 12)
        }
        Err(Escape::Cut) => Escape::Cut,
        _ => Escape::Json(first, at + 6),
    }
}

/// The number in a `\uXXXX` at `at`.
pub(super) fn code_unit<U: Unit>(source: &Source<U>, at: usize) -> Result<u32, Escape> {
    (0..6).try_fold(0, |code, offset| match (offset, source.byte(at + offset)) {
        (0, b'\\') | (1, b'u') => Ok(0),
        (2.., digit) if digit.is_ascii_hexdigit() => Ok(code << 4 | hex_value(digit)),
        _ if source.is_end(at + offset) => Err(Escape::Cut),
        _ => Err(Escape::Invalid),
    })
}

pub(super) fn hex_value(digit: u8) -> u32 {
    char::from(digit).to_digit(16).unwrap_or(0)
}
