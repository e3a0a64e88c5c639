//! The strings of a Python-style call, whose escapes may be Python's or JSON's.

use crate::fix::Kind;
use crate::scan;
use crate::source::Source;
use crate::text::{Unit, push_code_point};

pub(super) struct PythonString {
    /// In UTF-8. Of a string that has no end, as much as is certain.
    pub content: Vec<u8>,
    /// The offset after its quote.
    pub end: Option<usize>,
    /// Set if a backslash may be the content's own.
    pub guess: Option<Kind>,
}

/// Reads the string whose quote is at `start`.
pub(super) fn read<U: Unit>(source: &Source<U>, start: usize) -> PythonString {
    let quote = source.byte(start);
    let closer = &[quote; 3][..if source.starts_with(start, &[quote; 3]) { 3 } else { 1 }];
    let mut string = PythonString { content: Vec::new(), end: None, guess: None };
    let (mut at, mut has_line_break, mut is_decoded) = (start + closer.len(), false, false);
    while string.end.is_none() && source.confirm().is_ok() {
        let stop = source.find(at, [quote, b'\\']);
        has_line_break |= closer.len() == 1 && source.has_line_break(at, stop);
        scan::push_utf8(&mut string.content, &source.text[at..stop]);
        let escape = (source.byte(stop) == b'\\').then(|| escape_at(source, stop));
        let is_closed = source.starts_with(stop, closer);
        at = match escape {
            _ if source.is_end(stop + usize::from(!is_closed)) || source.confirm().is_err() => {
                break;
            }
            Some(Escape::Of(code, next)) => {
                is_decoded |= !b"\"'".contains(&source.byte(stop + 1));
                code.into_iter().for_each(|code| push_code_point(&mut string.content, code));
                next
            }
            _ if is_closed => *string.end.insert(stop + closer.len()),
            unknown => {
                string.guess = string.guess.or(unknown.map(|_| Kind::InvalidEscape));
                string.content.push(source.byte(stop));
                stop + 1
            }
        };
    }
    string.guess = string.guess.or((has_line_break && is_decoded).then_some(Kind::HalfEscaped));
    string
}

enum Escape {
    /// The code point, unless a line goes on, and the offset after the escape.
    Of(Option<u32>, usize),
    /// One that neither `repr` nor `json.dumps` writes. The backslash may be the text's own.
    Unknown,
}

/// The escape whose backslash is at `at`.
fn escape_at<U: Unit>(source: &Source<U>, at: usize) -> Escape {
    let code = match source.byte(at + 1) {
        b'n' => b'\n',
        b't' => b'\t',
        b'r' => b'\r',
        b'b' => 0x08,
        b'f' => 0x0C,
        b'\n' => return Escape::Of(None, at + 2),
        same @ (b'\\' | b'"' | b'\'') => same,
        _ => {
            return numbered(source, at).map_or(Escape::Unknown, |(code, end)| {
                let is_high = (0xD800..0xDC00).contains(&code);
                let low = is_high.then(|| numbered(source, end)).flatten();
                match low.filter(|(low, _)| (0xDC00..0xE000).contains(low)) {
                    Some((low, end)) => {
                        Escape::Of(Some(0x10000 + ((code - 0xD800) << 10) + low - 0xDC00), end)
                    }
                    None => Escape::Of(Some(code), end),
                }
            });
        }
    };
    Escape::Of(Some(code.into()), at + 2)
}

/// The code point of `\x41`, `\u0041` or `\U00000041`, and the offset after it.
fn numbered<U: Unit>(source: &Source<U>, at: usize) -> Option<(u32, usize)> {
    let digits = match (source.byte(at), source.byte(at + 1)) {
        (b'\\', b'x') => 2,
        (b'\\', b'u') => 4,
        (b'\\', b'U') => 8,
        _ => return None,
    };
    let add_digit = |code: u32, at| Some(code << 4 | char::from(source.byte(at)).to_digit(16)?);
    let code = (at + 2..at + 2 + digits).try_fold(0, add_digit)?;
    (code <= char::MAX as u32).then_some((code, at + 2 + digits))
}
