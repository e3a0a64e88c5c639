//! What shows a value to be a piece of other JSON.

use super::brackets::is_in_name;
use crate::fix::Span;
use crate::reply::fence::starts_line;
use crate::source::{Source, is_line_break};
use crate::text::Unit;
use crate::tolerant::lookahead::{Member, member_at, starts_value};

/// The JSON beside a value that it may belong to: a `"key":`, an element, or the end of a string.
pub(super) fn json_beside<U: Unit>(source: &Source<U>, value: &Span) -> Option<Span> {
    let colon_end = source.skip_back(value.start, |byte| byte.is_ascii_whitespace());
    if source.byte_before(colon_end) == b':' {
        let key_end = source.skip_back(colon_end - 1, |byte| byte == b' ');
        if matches!(source.byte_before(key_end), b'"' | b'\'')
            && !(source.has_line_break(colon_end, value.start) && ends_quotation(source, key_end))
        {
            return Some(key_end - 1..colon_end);
        }
        let key = source.skip_back(key_end, is_in_name);
        if key < key_end && starts_line(source, key) && is_among_members(source, key, value.end) {
            return Some(key..colon_end);
        }
    }
    if let Some(quote) = closing_quote_after(source, value) {
        return Some(value.end..quote + 1);
    }
    let next = source.skip_whitespace(value.end);
    if source.is_end(next) {
        return None;
    }
    let key = if source.byte(next) == b',' { source.skip_whitespace(next + 1) } else { next };
    match member_at(source, key) {
        Some(Member::Quoted(after))
            if starts_value(source, source.skip_whitespace(after)) || key > next =>
        {
            Some(next..after)
        }
        Some(Member::Cut) if key > next => Some(next..source.len()),
        _ => (key > next && is_scalar_element(source, key)).then_some(next..key + 1),
    }
}

/// Whether the quote before `end` closes a quotation that follows a word, as no key does.
fn ends_quotation<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let quote = source.byte_before(end);
    let content = source.skip_back(end - 1, |byte| byte != quote && !is_line_break(byte));
    source.byte_before(content) == quote && {
        let word_end = source.skip_back(content - 1, |byte| byte == b' ');
        let last = source.char_before(word_end).0;
        last.is_alphabetic() && (word_end < content - 1 || !last.is_ascii())
    }
}

/// Whether a string, or a number or literal before a comma, is at `at`.
fn is_scalar_element<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let end = source.skip(at, |byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    source.byte(at) == b'"' || end > at && source.byte(end) == b',' && starts_value(source, at)
}

/// The end of a string that the value's last bracket may be part of, as in `[1, ]// x"]`.
fn closing_quote_after<U: Unit>(source: &Source<U>, value: &Span) -> Option<usize> {
    if b" \t\r\"".contains(&source.byte(value.end)) {
        return None;
    }
    // The search ends at the next value, which is then judged for itself.
    let quote = source.find(value.end, *b"\"\n{[");
    let closes = source.byte(quote) == b'"'
        && !b", ".contains(&source.byte_before(quote))
        && b",:]}\r\n".contains(&source.byte(quote + 1));
    closes.then_some(quote)
}

/// Whether a comma joins the `name: value` from `start` to `end` to a line of the same form.
fn is_among_members<U: Unit>(source: &Source<U>, start: usize, end: usize) -> bool {
    let is_member = |line: usize| key_end(source, source.skip_whitespace(line)).is_some();
    let before = source.skip_back(start, |byte| byte.is_ascii_whitespace());
    source.byte_before(before) == b',' && is_member(line_start(source, before))
        || source.byte(end) == b','
            && is_line_break(source.byte(source.skip_spaces(end + 1)))
            && is_member(end + 1)
}

/// The offset after the `name:` at `at`.
pub(super) fn key_end<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let end = source.skip(at, is_in_key);
    (end > at && source.byte(end) == b':').then_some(end + 1)
}

pub(super) fn is_in_key(byte: u8) -> bool {
    is_in_name(byte) || byte == b'-'
}

pub(super) fn line_start<U: Unit>(source: &Source<U>, at: usize) -> usize {
    source.skip_back(at, |byte| !is_line_break(byte))
}
