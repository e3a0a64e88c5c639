//! The small pattern language in which markers are written.

use crate::source::Source;
use crate::text::Unit;

/// The offset after `spelling`, if it is at `at`. Letter case does not count, and:
///
/// | Sign | Stands for |
/// |---|---|
/// | `\|` | one or two bars, ASCII or full-width |
/// | `_` | itself, or DeepSeek's `▁` |
/// | `~` | any white space, or none |
/// | `@` | a prefix such as `seed:`, or none |
/// | `*` | the shortest run that lets the next piece match, within one tag and line |
/// | `^` | a space and a tag's attributes, or none |
/// | `%` | nothing, before a capital, a bracket, a backtick or a character beyond ASCII |
/// | `+` | nothing, before a small letter or a digit |
/// | `\` | the next sign as it is |
///
/// No run passes the start of another marker, so trying every marker of a text takes linear time.
pub(crate) fn spelled_at<U: Unit>(source: &Source<U>, at: usize, spelling: &str) -> Option<usize> {
    let (first, rest) = spelling.split_at(piece_length(spelling));
    let (mut at, mut rest) = (piece_at(source, at, first)?, rest);
    while let Some(after_star) = rest.strip_prefix('*') {
        let piece;
        (piece, rest) = after_star.split_at(piece_length(after_star));
        at = loop {
            match piece_at(source, at, piece) {
                Some(end) => break end,
                None if ends_run(source.byte(at)) => return None,
                None => at = source.char(at).1,
            }
        };
    }
    Some(at)
}

#[inline]
fn piece_length(spelling: &str) -> usize {
    spelling.bytes().position(|byte| byte == b'*').unwrap_or(spelling.len())
}

fn ends_run(byte: u8) -> bool {
    matches!(byte, b'<' | b'>' | b'[' | b'{' | b'\n' | b'\r' | 0)
}

/// Matches a part of a spelling that has no `*`.
#[inline]
fn piece_at<U: Unit>(source: &Source<U>, mut at: usize, piece: &str) -> Option<usize> {
    let mut signs = piece.chars();
    while let Some(sign) = signs.next() {
        at = match sign {
            '|' => {
                let first = bar_end(source, at)?;
                bar_end(source, first).unwrap_or(first)
            }
            '~' => source.skip(at, |byte| byte.is_ascii_whitespace()),
            '@' => {
                let end = source.skip(at, |byte| byte.is_ascii_alphanumeric());
                if end > at && source.byte(end) == b':' { end + 1 } else { at }
            }
            '^' if source.byte(at) == b' ' => source.skip(at, |byte| !ends_run(byte)),
            '^' => at,
            '%' => {
                matches!(source.byte(at), b'A'..=b'Z' | b'{' | b'[' | b'`' | 128..).then_some(at)?
            }
            '+' => matches!(source.byte(at), b'a'..=b'z' | b'0'..=b'9').then_some(at)?,
            _ => {
                let wanted = if sign == '\\' { signs.next()? } else { sign };
                let (found, next) = source.char(at);
                (found.eq_ignore_ascii_case(&wanted) || (wanted, found) == ('_', '▁'))
                    .then_some(next)?
            }
        };
    }
    Some(at)
}

fn bar_end<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let (found, next) = source.char(at);
    matches!(found, '|' | '｜').then_some(next)
}

/// The start of `word`, taken literally, if it ends at `end`.
#[inline(always)]
pub(super) fn ends_at<U: Unit>(source: &Source<U>, end: usize, word: &str) -> Option<usize> {
    let last = word.as_bytes()[word.len() - 1];
    if source.byte_before(end).min(0x80) != last.min(0x80) {
        return None;
    }
    word.chars().rev().try_fold(end, |end, wanted| {
        let (found, start) = source.char_before(end);
        (found == wanted).then_some(start)
    })
}

/// The first letter of the name in a spelling that starts with `<`, in lower case, or else 0.
pub(super) const fn initial_of(spelling: &str) -> u8 {
    let (bytes, mut at) = (spelling.as_bytes(), 1);
    while at < bytes.len() && matches!(bytes[at], b'/' | b'|' | b'@') {
        at += 1;
    }
    let has_name = bytes[0] == b'<' && at < bytes.len() && bytes[at].is_ascii_alphabetic();
    if has_name { bytes[at].to_ascii_lowercase() } else { 0 }
}

/// The same for the tag at `at`: as it stands, and without a prefix such as `seed:`.
pub(super) fn initials_at<U: Unit>(source: &Source<U>, at: usize) -> [u8; 2] {
    let mut name = at + 1;
    while let (b'/' | b'|', next) = source.symbol(name) {
        name = next;
    }
    let end = source.skip(name, |byte| byte.is_ascii_alphanumeric());
    let unprefixed = if source.byte(end) == b':' { end + 1 } else { name };
    [name, unprefixed].map(|at| source.byte(at).to_ascii_lowercase())
}
