//! The escapes in the strings of a Python-style call, which may be Python's or JSON's.

use crate::source::Source;
use crate::text::Unit;

pub(super) enum Escape {
    /// The code point, unless a line goes on, and the offset after the escape.
    Of(Option<u32>, usize),
    /// One that neither `repr` nor `json.dumps` writes. The backslash may be the text's own.
    Unknown,
}

/// The escape whose backslash is at `at`.
pub(super) fn escape_at<U: Unit>(source: &Source<U>, at: usize) -> Escape {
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
