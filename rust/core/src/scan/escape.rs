//! Strings that have escapes in them.

use super::{byte_at, short_string_run};
use crate::memory;
use crate::text::Unit;

/// How far [`unescape`] came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unescaped {
    /// To the closing quote, which is at `end`. `ascii` tells whether all the content is.
    Closed { end: usize, ascii: bool },
    /// To an escape for a character that the output's units cannot hold.
    TooWide,
    /// To something that a JSON string cannot hold, at this offset.
    Invalid(usize),
}

/// The letters that make an escape after a backslash, and what each stands for.
pub(super) const LETTERS: &[u8; 8] = b"\"\\/bfnrt";
pub(super) const MEANINGS: &[u8; 8] = b"\"\\/\x08\x0C\n\r\t";

/// What the letter after a backslash stands for; zero for `u` and for those that are no escape.
const ESCAPES: [u8; 256] = {
    let mut escapes = [0; 256];
    let mut index = 0;
    while index < LETTERS.len() {
        escapes[LETTERS[index] as usize] = MEANINGS[index];
        index += 1;
    }
    escapes
};

/// Appends the content of the string that goes on at `from`, in the text's own units.
/// `takes_control` is asked at each control character whether that is content.
pub(crate) fn unescape<U: Unit>(
    text: &[U],
    from: usize,
    out: &mut Vec<U>,
    takes_control: &mut dyn FnMut() -> bool,
) -> Unescaped {
    #[cfg(vectors)]
    if let Some(vectors) = super::Vectors::detect() {
        return unescape_by(text, from, out, takes_control, |at, out| {
            vectors.unescape(text, at, out)
        });
    }
    unescape_widening(text, from, out, takes_control)
}

/// [`unescape`] into units that may be wider than the text's.
pub(crate) fn unescape_widening<U: Unit, O: Unit>(
    text: &[U],
    from: usize,
    out: &mut Vec<O>,
    takes_control: &mut dyn FnMut() -> bool,
) -> Unescaped {
    unescape_by(text, from, out, takes_control, |at, _| (at, true))
}

/// `leap` appends as much as it likes, and returns where it stopped and whether that was ASCII.
#[inline(always)]
fn unescape_by<U: Unit, O: Unit>(
    text: &[U],
    from: usize,
    out: &mut Vec<O>,
    takes_control: &mut dyn FnMut() -> bool,
    leap: impl Fn(usize, &mut Vec<O>) -> (usize, bool),
) -> Unescaped {
    let (mut at, mut ascii) = (from, true);
    loop {
        let (start, leapt_ascii) = leap(at, out);
        (at, ascii) = (start, ascii & leapt_ascii);
        if !matches!(byte_at(text, at), b'"' | b'\\' | ..b' ') {
            let (stop, run_ascii) = short_string_run(text, at, b'"');
            memory::reserve(out, stop - at);
            out.extend(text[at..stop].iter().map(|unit| O::truncate(unit.code())));
            (at, ascii) = (stop, ascii & run_ascii);
        }
        match byte_at(text, at) {
            b'"' => return Unescaped::Closed { end: at, ascii },
            b'\\' => {}
            control if at < text.len() && takes_control() => {
                memory::push(out, O::truncate(control.into()));
                at += 1;
                continue;
            }
            _ => return Unescaped::Invalid(at),
        }
        let meaning = ESCAPES[usize::from(byte_at(text, at + 1))];
        if meaning != 0 {
            memory::push(out, O::truncate(meaning.into()));
            at += 2;
            continue;
        }
        let first = at;
        // Text in another script is one such escape after another, with a space between words.
        while let Some((code, end)) = unicode_escape(text, at) {
            if O::UTF8 {
                crate::text::push_code_point(out, code);
            } else if O::truncate(code).code() == code {
                memory::push(out, O::truncate(code));
            } else {
                return Unescaped::TooWide;
            }
            (at, ascii) = (end, ascii & (code < 0x80));
            if byte_at(text, at) == b' ' {
                memory::push(out, O::truncate(b' '.into()));
                at += 1;
            }
        }
        if at == first {
            return Unescaped::Invalid(at);
        }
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
    let units = text.get(at..at + 6)?;
    if units[0].byte() != b'\\' || units[1].byte() != b'u' {
        return None;
    }
    let digit = |at: usize| i32::from(HEX_DIGITS[usize::from(units[at].byte())]);
    u32::try_from(digit(2) << 12 | digit(3) << 8 | digit(4) << 4 | digit(5)).ok()
}
