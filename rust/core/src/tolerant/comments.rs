//! What may stand between tokens: comments and unusual white space.

use super::layout::line_start;
use super::lookahead::is_ellipsis;
use super::{Reader, State};
use crate::fix::{Kind, Span};
use crate::scan::{self, BLOCK, Block};
use crate::source::{Halt, Source, is_line_break, is_whitespace};
use crate::text::Unit;

/// The end of the comment that starts at `at`. One that is not closed runs to `limit`.
pub(crate) fn comment_end<U: Unit>(source: &Source<U>, at: usize, limit: usize) -> Option<usize> {
    let find = |mut from: usize, closer: &[u8]| {
        let limit = limit.min(source.len());
        loop {
            let at = scan::find_any(&source.text[..limit], from, [closer[0]]);
            if at == limit {
                return limit;
            } else if source.starts_with(at, closer) {
                return at + closer.len();
            }
            from = at + 1;
        }
    };
    let end = match source.byte(at) {
        b'/' if source.byte(at + 1) == b'*' => find(at + 2, b"*/"),
        b'<' if source.starts_with(at, b"<!--") => find(at + 4, b"-->"),
        marker @ (b'/' | b'#') if marker == b'#' || source.byte(at + 1) == b'/' => {
            let line = Source::new(&source.text[..limit.min(source.len())], true);
            line.find(at, [b'\n', b'\r'])
        }
        _ => return None,
    };
    source.is_end(end);
    Some(end)
}

/// Whether a comment inside a container stands where items would, and explains none that is there.
pub(crate) fn stands_for_items<U: Unit>(source: &Source<U>, comment: Span) -> bool {
    let next = source.skip(comment.end, |byte| byte == b' ' || byte == b'\n');
    let closer = source.byte(source.skip_whitespace(next));
    let is_last = matches!(closer, b']' | b'}');
    let may_be_dots = |found: bool, unit: &U| found | (unit.byte() == b'.') | (unit.byte() > 127);
    if !is_last && !source.text[comment.clone()].iter().fold(false, may_be_dots) {
        return false;
    }
    let lead = source.skip_back(comment.start, |byte| byte.is_ascii_whitespace());
    let has_own_line = source.has_line_break(lead, comment.start);
    let is_dots = |at| is_ellipsis(source, at);
    if is_dots(source.skip(comment.start, |byte| b"/#*<!- ([".contains(&byte)).min(comment.end))
        || (is_last || has_own_line)
            && comment.clone().any(|at| source.starts_char(at) && is_dots(at))
    {
        return true;
    }
    is_last
        && match source.byte_before(lead) {
            _ if has_own_line => true,
            b'[' | b'{' => true,
            b',' => !annotates_line(source, lead, closer),
            _ => false,
        }
}

/// Whether a comment after the last comma, which ends at `end`, is about its line: that is one
/// member of an object, or the line before has a comment too.
fn annotates_line<U: Unit>(source: &Source<U>, end: usize, closer: u8) -> bool {
    let Some(line) = line_start(source, end) else { return false };
    let above = source.skip_back(line, is_line_break);
    let has_comment =
        |at| [b" //".as_slice(), b" /*", b" #"].iter().any(|sign| source.starts_with(at, sign));
    match closer {
        b'}' => line > 0 && source.byte(source.skip_spaces(line)) != b'{',
        _ => line_start(source, above).is_some_and(|start| (start..above).any(has_comment)),
    }
}

/// Whether the `#` or `//` at `at` is rather part of a word, as in `#fff`, `12#4` and `10 // 3`.
pub(super) fn is_part_of_word<U: Unit>(source: &Source<U>, at: usize, expects_value: bool) -> bool {
    let touches = source.byte_before(at).is_ascii_alphanumeric();
    match source.byte(at) {
        b'#' if source.byte(at + 1).is_ascii_alphanumeric() => {
            let end = source.skip(at + 1, |byte| byte.is_ascii_alphanumeric());
            touches
                || (expects_value && matches!(source.byte(end), b',' | b']' | b'}' | b'\n' | b'\r'))
        }
        b'/' if source.byte(at + 1) == b'/' => {
            touches && source.byte(at + 2).is_ascii_digit() || is_division(source, at)
        }
        _ => false,
    }
}

/// Whether the `//` at `at` has a number before it, and only an integer after it in its member.
fn is_division<U: Unit>(source: &Source<U>, at: usize) -> bool {
    if !source.byte_before(source.skip_back(at, |byte| byte == b' ')).is_ascii_digit() {
        return false;
    }
    let divisor = source.skip_spaces(at + 2);
    let end = source.skip(divisor, |byte| byte.is_ascii_digit());
    let next = source.skip(end, |byte| matches!(byte, b' ' | b','));
    end > divisor && b"]}\"'\n\r".contains(&source.byte(next))
}

impl Reader {
    /// Passes one comment or run of unusual white space, if there is one.
    pub(super) fn trivia<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let start = self.pos;
        let expects_value = matches!(self.state, State::Value | State::Element);
        let (kind, end) = if is_whitespace(source.char(start).0) {
            (Kind::Whitespace, source.skip_whitespace(start))
        } else if let Some(end) = needless_escape_end(source, start) {
            (Kind::OverEscaped, end)
        } else if is_blockquote_mark(source, start) {
            (Kind::StrayText, start + 1)
        } else if !is_part_of_word(source, start, expects_value)
            && let Some(end) = comment_end(source, start, usize::MAX)
        {
            let may_be_string = self.may_lack_opening_quote(source, end);
            let is_spaced = source.byte(source.skip(start, |byte| b"#/*".contains(&byte))) == b' ';
            if may_be_string && (self.state != State::Element || !is_spaced) {
                source.confirm()?;
                self.charge(end - start)?;
                return Ok(false);
            }
            let is_ambiguous = may_be_string || self.may_be_content(source, end);
            if is_ambiguous && self.reconsider(source)? {
                return Ok(true);
            }
            (if is_ambiguous { Kind::AmbiguousComment } else { Kind::Comment }, end)
        } else {
            source.confirm()?;
            return Ok(false);
        };
        source.confirm()?;
        self.note_in_container(kind, start..end);
        self.pos = end;
        Ok(true)
    }

    /// Whether the comment from here to `end` reads like `#fff",`: a string but for one quote.
    fn may_lack_opening_quote<U: Unit>(&self, source: &Source<U>, end: usize) -> bool {
        let followers: &[u8] = match self.state {
            State::Key => b":",
            State::Value | State::Element => b",]}\n\r",
            _ => return false,
        };
        // The first block of most comments is all of them.
        let marks = Block::load(source.text, self.pos).any_of(*b"\"\\") | 1 << BLOCK;
        let (mut at, mut first, mut is_odd) =
            (self.pos + marks.trailing_zeros() as usize, None, false);
        while at < end {
            match source.byte(at) {
                b'\\' => at += 1,
                b'"' => (first, is_odd) = (first.or(Some(at)), !is_odd),
                _ => {}
            }
            at += 1;
        }
        is_odd
            && first.is_some_and(|quote| {
                followers.contains(&source.byte(source.skip_spaces(quote + 1)))
            })
    }

    /// Whether the comment from here to `end` could as well belong to a value.
    fn may_be_content<U: Unit>(&self, source: &Source<U>, end: usize) -> bool {
        let (marker, second) = (source.byte(self.pos), source.byte(self.pos + 1));
        if marker == b'<' || (marker, second) == (b'/', b'*') && !self.follows_string(source) {
            return false;
        }
        if matches!(self.state, State::Value | State::Element) && marker == b'#' {
            return second.is_ascii_alphanumeric();
        }
        let Some(last) = self.last.filter(|_| self.follows_string(source)) else {
            return self.may_end_unopened_string(source, end);
        };
        (self.pos == last.end && second != b'*') || may_end_string(source, last.end, self.pos..end)
    }

    /// Whether a number or literal and this comment read like `2 # soft"`, and not like inches.
    fn may_end_unopened_string<U: Unit>(&self, source: &Source<U>, end: usize) -> bool {
        self.state == State::Separator
            && source.byte_before(end) == b'"'
            && self.last.is_some_and(|last| source.skip_spaces(last.end) == self.pos)
            && !source.byte_before(end - 1).is_ascii_digit()
            && source.text[self.pos..end - 1].iter().all(|unit| unit.byte() != b'"')
    }

    /// Whether a string, with or without its comma, is the last thing on this line.
    fn follows_string<U: Unit>(&self, source: &Source<U>) -> bool {
        let after_last_token = source.skip_back(self.pos, |byte| matches!(byte, b' ' | b'\t'));
        let end = after_last_token - usize::from(source.byte_before(after_last_token) == b',');
        self.last.is_some_and(|last| last.quote.is_some() && end == last.end)
    }
}

/// Whether an odd quote in the `comment` after a string may be the one that really ends it.
pub(super) fn may_end_string<U: Unit>(
    source: &Source<U>,
    string_end: usize,
    comment: Span,
) -> bool {
    let quote = source.text[string_end - 1];
    let is_quote = |&at: &usize| {
        source.text[at] == quote
            && source.byte_before(at) != b'\\'
            && !source.byte(at + 1).is_ascii_alphabetic()
    };
    let closes_line = comment.clone().rfind(is_quote).is_some_and(|last_quote| {
        source.skip(last_quote + 1, |byte| b" \t,]}".contains(&byte)) >= comment.end
    });
    // A comma before the comment shows the string to be over, unless one follows it too.
    let is_separated = source.byte(string_end) == b',' && source.byte_before(comment.end) != b',';
    closes_line
        && !is_separated
        && source.text[comment].iter().filter(|&&unit| unit == quote).count() % 2 == 1
}

/// Whether `at` is a `>` in the margin of a Markdown quotation, which may be indented or nested.
pub(super) fn is_blockquote_mark<U: Unit>(source: &Source<U>, at: usize) -> bool {
    const WIDEST_MARGIN: usize = 8;
    let is_in_margin = || {
        let mut before = (0..=at).rev().take(WIDEST_MARGIN + 1).map(|at| source.byte_before(at));
        before.find(|byte| !b" >".contains(byte)).is_some_and(is_line_break)
    };
    source.byte(at) == b'>' && is_in_margin() && b" \t\n\r>\"[]{}".contains(&source.byte(at + 1))
}

/// The end of a needless escape between tokens: `\n`, `\r` or `\t` spelled out, or the backslash
/// that Markdown puts before a square bracket. It starts no path, command or formula.
pub(super) fn needless_escape_end<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    if source.byte(at) != b'\\' {
        return None;
    }
    match source.byte(at + 1) {
        b'n' | b'r' | b't' if !source.byte(at + 2).is_ascii_alphabetic() => Some(at + 2),
        b'[' if !b"\"{0123456789\n\\".contains(&source.byte(at + 2)) => None,
        b'[' | b']' => Some(at + 1),
        _ => None,
    }
}
