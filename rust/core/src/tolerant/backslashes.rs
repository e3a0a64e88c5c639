//! Strings whose writer did not escape backslashes: paths and regular expressions.
//!
//! One invalid escape shows that the others may not be escapes either, so such a string is
//! decoded as a whole.

use super::escapes::{Escape, escape_at, hex_value};
use super::latex::{letters_end, look_up};
use crate::fix::Span;
use crate::source::Source;
use crate::tape::Tape;
use crate::text::Unit;

/// Writes a string's `content` to the tape, keeping the backslashes that were meant as such.
pub(super) fn decode<U: Unit>(content: &[U], tape: &mut Tape) {
    let source = Source::new(content, true);
    let traits = Traits::of(&source);
    let (mut at, mut path_end) = (0, 0);
    loop {
        let backslash = source.find(at, [b'\\']);
        tape.extend_string(&content[at..backslash]);
        if source.is_end(backslash) {
            return;
        }
        if backslash >= path_end && !traits.only_borrowed {
            path_end = path_run_end(&source, backslash);
        }
        let in_path = backslash < path_end;
        let (code, next) =
            traits.meaning(&source, backslash, in_path).unwrap_or((b'\\'.into(), backslash + 1));
        tape.extend_string_with(code);
        at = next;
        if next == backslash + 1 && source.byte(next) == b'\\' {
            tape.extend_string_with(b'\\'.into());
            at += 1;
        }
    }
}

/// What holds for a string as a whole.
struct Traits {
    /// Every invalid escape is another language's, as `\xNN` and `\_` are: the writer did escape.
    only_borrowed: bool,
    /// No white space, as in most paths and patterns.
    one_word: bool,
}

impl Traits {
    fn of<U: Unit>(source: &Source<U>) -> Self {
        let mut only_borrowed = !is_drive(source, source.find(0, [b'\\']));
        let mut at = source.find(0, [b'\\']);
        while only_borrowed && !source.is_end(at) {
            let is_invalid = matches!(escape_at(source, at), Escape::Invalid | Escape::Cut);
            only_borrowed = !is_invalid || borrowed_escape(source, at).is_some();
            at = source.find((at + 2).min(source.len()), [b'\\']);
        }
        Self { only_borrowed, one_word: source.is_end(source.find(0, [b' ', b'\n'])) }
    }

    /// The character that the escape at `at` stands for, unless its backslash is literal.
    fn meaning<U: Unit>(
        &self,
        source: &Source<U>,
        at: usize,
        in_path: bool,
    ) -> Option<(u32, usize)> {
        let (code, next) = match escape_at(source, at) {
            Escape::Json(code, next) => (code, next),
            Escape::Apostrophe(next) => (b'\''.into(), next),
            _ if self.only_borrowed => return borrowed_escape(source, at),
            _ => return None,
        };
        let is_literal = !self.only_borrowed
            && match source.byte(at + 1) {
                b'b' | b'f' => true,
                b'n' | b'r' | b't' => in_path || self.one_word || is_command(source, at + 1),
                // A network share, or a new row in LaTeX.
                b'\\' => (in_path && at == 0) || matches!(source.byte(next), b' ' | b'\n'),
                b'/' => self.one_word,
                _ => false,
            };
        (!is_literal).then_some((code, next))
    }
}

fn borrowed_escape<U: Unit>(source: &Source<U>, at: usize) -> Option<(u32, usize)> {
    match [1, 2, 3].map(|offset| source.byte(at + offset)) {
        [b'x', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
            Some((hex_value(high) << 4 | hex_value(low), at + 4))
        }
        [b'U', b'0', b'0'] => code_point(source, at + 2..at + 10).map(|code| (code, at + 10)),
        [b'u', b'{', _] => {
            let end = source.skip(at + 3, |byte| byte.is_ascii_hexdigit());
            let is_closed = source.byte(end) == b'}' && (2..=6).contains(&(end - at - 3));
            code_point(source, at + 3..end).filter(|_| is_closed).map(|code| (code, end + 1))
        }
        [b'_', after, _]
            if after.is_ascii_alphanumeric() && source.byte_before(at).is_ascii_alphanumeric() =>
        {
            Some((b'_'.into(), at + 2))
        }
        _ => None,
    }
}

fn code_point<U: Unit>(source: &Source<U>, mut digits: Span) -> Option<u32> {
    let code = digits
        .try_fold(0, |code: u32, at| Some(code << 4 | char::from(source.byte(at)).to_digit(16)?))?;
    char::from_u32(code).map(u32::from)
}

/// Whether a drive such as `C:` ends at `at`.
#[inline(always)]
fn is_drive<U: Unit>(source: &Source<U>, at: usize) -> bool {
    source.byte_before(at) == b':'
        && source.byte_before(at - 1).is_ascii_uppercase()
        && !source.byte_before(at - 2).is_ascii_alphanumeric()
}

/// The end of the Windows path whose first backslash is at `start`; `start` if it is not one.
fn path_run_end<U: Unit>(source: &Source<U>, start: usize) -> usize {
    let is_name =
        |byte: u8| byte.is_ascii_alphanumeric() || byte > 127 || b"_-$%()~".contains(&byte);
    let before = source.byte_before(start);
    let is_share = start == 0 && source.byte(1) == b'\\' && {
        let host_end = source.skip(2, |byte| is_name(byte) || byte == b'.');
        host_end > 2 && source.byte(host_end) == b'\\' && is_name(source.byte(host_end + 1))
    };
    let is_rooted = is_share
        || is_drive(source, start)
        || before == b'%'
        || (before == b'.' && matches!(source.byte_before(start - 1), b'.' | b' ' | b'\n'));
    let is_relative = before.is_ascii_alphanumeric()
        && source.byte(start + 1).is_ascii_alphanumeric()
        && escape_at(source, start) == Escape::Invalid;
    if !is_rooted && !is_relative {
        return start;
    }
    let mut at = start + 1 + usize::from(is_share);
    loop {
        // Only a rooted path is sure enough to run on through spaces.
        at = source.skip(at, |byte| is_name(byte) || byte == b'.' || (is_rooted && byte == b' '));
        let goes_on = source.byte(at) == b'\\'
            && (is_name(source.byte_before(at)) || source.starts_with(at.saturating_sub(2), b".."))
            && source.byte(at + 1) != b'"';
        if !goes_on {
            return at;
        }
        at += 1;
    }
}

/// Whether a LaTeX command has its name at `at`.
fn is_command<U: Unit>(source: &Source<U>, at: usize) -> bool {
    look_up(source.text, at, letters_end(source.text, at)).is_some()
}

/// Whether the backslash at `at` follows a drive. Tells `C:\temp` from the new line in `Q:\nwhy`,
/// and in `Option C:\nyes`, where the letter ends a heading that starts with a capital.
#[inline]
pub(super) fn starts_path<U: Unit>(source: &Source<U>, at: usize) -> bool {
    if !is_drive(source, at) || matches!(source.byte_before(at - 1), b'A' | b'B' | b'Q') {
        return false;
    }
    let letter = source.byte(at + 1);
    let ends_heading = || {
        let word = source.skip_back(at - 3, |byte| byte.is_ascii_alphabetic() || byte > 127);
        let word = word + usize::from(source.byte_before(word) == b'\\');
        !source.byte(word).is_ascii_lowercase() && word < at - 3
    };
    let has_extension = || {
        let end = source.skip(at + 1, |byte| byte.is_ascii_alphanumeric());
        source.byte(end) == b'.' && source.byte(end + 1).is_ascii_lowercase()
    };
    let is_drive_letter = match source.byte_before(at - 2) {
        _ if letter != b'n' && letter != b't' => true,
        b' ' => letter == b't' || !ends_heading() || has_extension(),
        before => at == 2 || b"\"'`(=".contains(&before),
    };
    is_drive_letter && (!b"nrt".contains(&letter) || source.byte(at + 2).is_ascii_lowercase())
}
