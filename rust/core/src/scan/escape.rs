//! Strings that have escapes in them.

use super::{byte_at, string_stop};
use crate::text::Unit;

/// How far [`unescape`] came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unescaped {
    /// To the closing quote, which is at this offset.
    Closed(usize),
    /// To an escape for a character that the output's units cannot hold.
    TooWide,
    /// To something that a JSON string cannot hold, at this offset.
    Invalid(usize),
}

/// What the letter after a backslash stands for; zero for `u` and for those that are no escape.
const ESCAPES: [u8; 256] = {
    let (letters, meanings) = (b"\"\\/bfnrt", b"\"\\/\x08\x0C\n\r\t");
    let mut escapes = [0; 256];
    let mut index = 0;
    while index < letters.len() {
        escapes[letters[index] as usize] = meanings[index];
        index += 1;
    }
    escapes
};

/// Appends the content of the string that goes on at `from`. `O` is `U`, or wider.
pub(crate) fn unescape<U: Unit, O: Unit>(text: &[U], from: usize, out: &mut Vec<O>) -> Unescaped {
    let mut at = from;
    loop {
        let stop = string_stop(text, at, b'"');
        out.extend(text[at..stop].iter().map(|unit| O::truncate(unit.code())));
        match byte_at(text, stop) {
            b'"' => return Unescaped::Closed(stop),
            b'\\' => {}
            _ => return Unescaped::Invalid(stop),
        }
        let meaning = ESCAPES[usize::from(byte_at(text, stop + 1))];
        if meaning != 0 {
            out.push(O::truncate(meaning.into()));
            at = stop + 2;
            continue;
        }
        let Some((code, end)) = unicode_escape(text, stop) else {
            return Unescaped::Invalid(stop);
        };
        if O::UTF8 {
            crate::text::push_code_point(out, code);
        } else if O::truncate(code).code() == code {
            out.push(O::truncate(code));
        } else {
            return Unescaped::TooWide;
        }
        at = end;
    }
}

/// The code point of the `\uXXXX` at `at`, or of the surrogate pair there, and its end.
#[inline(always)]
fn unicode_escape<U: Unit>(text: &[U], at: usize) -> Option<(u32, usize)> {
    let first = code_unit(text, at)?;
    if (0xD800..0xDC00).contains(&first)
        && let Some(second @ 0xDC00..0xE000) = code_unit(text, at + 6)
    {
        return Some((0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00), at + 12));
    }
    Some((first, at + 6))
}

/// The value of each hexadecimal digit, and -1 for the other bytes.
const HEX_DIGITS: [i8; 256] = {
    let mut values = [-1; 256];
    let mut byte = 0;
    while byte < values.len() {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as i8;
        }
        byte += 1;
    }
    values
};

#[inline(always)]
fn code_unit<U: Unit>(text: &[U], at: usize) -> Option<u32> {
    let [backslash, letter, digits @ ..] = text.get(at..)?.first_chunk::<6>()?.map(U::byte);
    let digit = |&byte| i32::from(HEX_DIGITS[usize::from(byte)]);
    let code = digits.iter().map(digit).fold(0, |code, digit| code << 4 | digit);
    u32::try_from(code).ok().filter(|_| [backslash, letter] == *b"\\u")
}
