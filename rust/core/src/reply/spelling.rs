//! Markers as they are spelled, with room for what varies in them.

use super::marker::{Declared, Role};
use crate::fix::Span;
use crate::source::Source;
use crate::text::Unit;

/// A marker that a format brings with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spelling {
    /// In the signs of [`spelled_at`].
    pub pattern: String,
    /// What it does.
    pub role: Role,
    /// Whether it is the outer of two wrappers.
    pub is_outer: bool,
    /// What it says of the value that it opens.
    pub declared: Declared,
}

/// The signs that stand for something else.
pub(crate) const SIGNS: [char; 7] = ['~', '+', '*', '#', '%', '^', '\\'];
/// No name or id in a marker has more characters.
const LONGEST_NAME: usize = 200;

/// Where a pattern has matched.
#[derive(Debug, Default)]
pub(crate) struct Match {
    pub end: usize,
    pub name: Span,
    pub id: Span,
}

/// The match of `pattern` at `at`. A character stands for itself, but:
///
/// | Sign | Stands for |
/// |---|---|
/// | `~` | any white space, or none |
/// | `+` | one character of white space |
/// | `*` | a name: the shortest run within a line, and without the next sign, that lets the rest match |
/// | `#` | an id, likewise |
/// | `^` | nothing, before a capital, a bracket, a backtick or a character beyond ASCII |
/// | `%` | nothing, before those, a small letter or a digit |
/// | `\` | the next sign as it is |
pub(crate) fn spelled_at<U: Unit>(
    source: &Source<U>,
    mut at: usize,
    pattern: &str,
) -> Option<Match> {
    let (mut found, mut rest) = (Match::default(), pattern);
    loop {
        (at, rest) = piece_at(source, at, rest)?;
        let Some(hole) = rest.chars().next() else { return Some(Match { end: at, ..found }) };
        let start = at;
        rest = &rest[1..];
        let sign =
            rest.trim_start_matches(['~', '\\']).chars().next().filter(|it| !it.is_alphanumeric());
        for count in 0.. {
            if count > 0 && piece_at(source, at, rest).is_some() {
                break;
            }
            let is_passed = count > 0 && sign == Some(source.char(at).0);
            if is_passed || count == LONGEST_NAME || matches!(source.byte(at), b'\n' | b'\r' | 0) {
                return None;
            }
            at = source.char(at).1;
        }
        let slot = if hole == '*' { &mut found.name } else { &mut found.id };
        let codes = |span: Span| source.text[span].iter().map(|unit| unit.code());
        // A name that is written twice must be the same.
        if hole == '*' && slot.end > 0 && !codes(slot.clone()).eq(codes(start..at)) {
            return None;
        }
        *slot = start..at;
    }
}

/// Matches a pattern up to its next name or id, and gives the rest of it.
#[inline]
fn piece_at<'p, U: Unit>(
    source: &Source<U>,
    mut at: usize,
    pattern: &'p str,
) -> Option<(usize, &'p str)> {
    let mut signs = pattern.chars();
    loop {
        let rest = signs.as_str();
        let opens = || matches!(source.byte(at), b'A'..=b'Z' | b'{' | b'[' | b'`' | 128..);
        at = match signs.next() {
            None | Some('*' | '#') => return Some((at, rest)),
            Some('~') => source.skip(at, |byte| byte.is_ascii_whitespace()),
            Some('+') => source.byte(at).is_ascii_whitespace().then_some(at + 1)?,
            Some('^') => opens().then_some(at)?,
            Some('%') => (opens() || source.byte(at).is_ascii_alphanumeric()).then_some(at)?,
            Some(sign) => {
                let wanted = if sign == '\\' { signs.next()? } else { sign };
                if wanted.is_ascii() {
                    (source.byte(at) == wanted as u8).then_some(at + 1)?
                } else {
                    Some(source.char(at)).filter(|&(found, _)| found == wanted)?.1
                }
            }
        };
    }
}

/// The start of `word`, taken literally, if it ends at `end`.
#[inline(always)]
pub(crate) fn ends_at<U: Unit>(source: &Source<U>, end: usize, word: &str) -> Option<usize> {
    let last = word.as_bytes()[word.len() - 1];
    if source.byte_before(end).min(0x80) != last.min(0x80) {
        return None;
    }
    word.chars().rev().try_fold(end, |end, wanted| {
        let (found, start) = source.char_before(end);
        (found == wanted).then_some(start)
    })
}
