//! Telling JSON from prose by a bracket's surroundings and by what it holds.

use super::markup::{marker_at, starts_line};
use crate::fix::{Grade, Kind, Span};
use crate::reading::Reading;
use crate::source::{Source, is_line_break};
use crate::tape::{Value, View};
use crate::text::Unit;
use crate::tolerant::lookahead::{
    Member, is_ellipsis, member_at, skip_blank, starts_quoted_member, starts_value,
};
use crate::tolerant::quotes::Quote;

const LONGEST_LINE_SEARCH: usize = 256;

/// Whether the bracket at `at` is worth reading from. `is_set_off` says that it does not stand
/// in mid-sentence.
pub(super) fn opens_json<U: Unit>(source: &Source<U>, at: usize, is_set_off: bool) -> bool {
    let (before, after) = (source.byte_before(at), source.byte(at + 1));
    let is_quoted_sign =
        before == after && b"\"'`".contains(&after) && !source.byte(at + 2).is_ascii_alphanumeric();
    if is_quoted_sign {
        return false;
    }
    let mut first = skip_blank(source, at + 1);
    if source.byte(at) == b'[' {
        let has_comma = || {
            let stop = (first..first + LONGEST_LINE_SEARCH)
                .find(|&at| b",]\n\0".contains(&source.byte(at)));
            stop.is_some_and(|stop| source.byte(stop) == b',')
        };
        return source.is_end(first)
            || b"](".contains(&source.byte(first))
            || starts_value(source, first)
            || is_set_off && (source.has_line_break(at, first) || has_comma());
    }
    if source.byte(first) == b'{' {
        first = skip_blank(source, first + 1);
        return starts_quoted_member(source, first)
            || is_set_off && member_at(source, first).is_some();
    }
    let is_cut_key = || source.is_end(source.skip(first, is_in_name));
    let is_assignment = || {
        let end = source.skip(first, is_in_name);
        end > first && source.byte(source.skip_spaces(end)) == b'='
    };
    source.is_end(first)
        || source.byte(first) == b'}'
        || Quote::opening(source, first).is_some()
        || member_at(source, first).is_some()
        || is_set_off
            && (source.has_line_break(at, first)
                || is_cut_key()
                || is_assignment()
                || is_ellipsis(source, first) && has_key(source, first))
}

fn has_key<U: Unit>(source: &Source<U>, from: usize) -> bool {
    let stop = (from..from + LONGEST_LINE_SEARCH).find(|&at| b":}\0".contains(&source.byte(at)));
    stop.is_some_and(|stop| source.byte(stop) == b':')
}

fn is_decoration(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'`' | b'*')
}

/// The end of what precedes `at` on its line, Markdown's emphasis aside.
pub(super) fn end_of_preceding<U: Unit>(source: &Source<U>, at: usize) -> usize {
    source.skip_back(at, is_decoration)
}

/// Whether `at` starts its line or follows a colon.
pub(super) fn is_set_off<U: Unit>(source: &Source<U>, at: usize) -> bool {
    matches!(source.char_before(end_of_preceding(source, at)).0, '\n' | '\r' | ':' | '：')
}

/// Whether nothing that matters follows `end` on its line.
pub(super) fn ends_line<U: Unit>(source: &Source<U>, end: usize, value: Value) -> bool {
    let is_link = source.byte(end) == b'(';
    let mut at = source.skip(end, |byte| is_decoration(byte) || b".,;".contains(&byte));
    if source.char(at).0 == '。' {
        at = source.char(at).1;
    }
    match source.byte(at) {
        _ if is_link => false,
        b'\n' | b'\r' | b'#' => true,
        b'/' => matches!(source.byte(at + 1), b'/' | b'*'),
        b'<' => marker_at(source, at).is_some(),
        // A row of values, a stray bracket or the end of a CDATA section.
        b'{' | b'[' | b'}' | b']' => !is_citation(value) || source.byte(at) == b']',
        _ => {
            source.is_end(at)
                || source.text[end..at].iter().filter(|unit| unit.byte() == b'`').count() >= 3
        }
    }
}

/// Whether the value looks like `[3]`.
pub(super) fn is_citation(value: Value) -> bool {
    matches!(value.view(), View::Array(items)
        if items.len() == 1 && matches!(items.clone().next().map(Value::view), Some(View::Int(0..1000))))
}

/// Whether a container that was read is ordinary writing after all.
pub(super) fn is_prose<U: Unit>(
    source: &Source<U>,
    reading: &Reading,
    stands_out: bool,
    wants_scalars: bool,
) -> bool {
    let kinds = reading.kinds();
    let is_cut = kinds.contains(Kind::Truncated);
    let has_bare_first_key = || {
        let first = skip_blank(source, source.skip(reading.span.start, |byte| byte == b'{'));
        Quote::opening(source, first).is_none()
            && !source.is_end(first)
            && !matches!(member_at(source, first), Some(Member::Loose(after)) if source.byte_before(source.char_before(after).1) == b'"')
    };
    match reading.tape.root().view() {
        View::Array(mut items) => {
            let count = items.len();
            if items.any(|item| matches!(item.view(), View::Array(_) | View::Object(_))) {
                return false;
            }
            let is_phrase = count == 1 && kinds.contains(Kind::BareValue)
                || count == 0 && kinds.contains(Kind::Placeholder);
            let is_wanted =
                wants_scalars && (count > 0 || is_cut) && kinds.grade() != Grade::Guessed;
            is_phrase || !(stands_out || is_wanted)
        }
        View::Object(members) if members.len() == 0 && !is_cut => {
            !stands_out || kinds.grade() == Grade::Guessed
        }
        _ => !stands_out && has_bare_first_key(),
    }
}

/// Whether a string that is not in JSON's own quotes is rather a wrapper around the answer, as
/// `'{"a": 1}'` and the fence `'''json` are.
pub(super) fn is_quoted_answer<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let kinds = reading.kinds();
    let is_triple = kinds.contains(Kind::TripleQuotes);
    let opens_answer = |at: usize| match source.byte(at) {
        b'{' | b'[' if is_triple && starts_line(source, at) => true,
        b'{' => starts_quoted_member(source, source.skip_whitespace(at + 1)),
        _ => false,
    };
    Quote::opening(source, reading.span.start).is_some()
        && (is_triple || kinds.contains(Kind::SingleQuotes) || kinds.contains(Kind::CurlyQuotes))
        && (is_triple && source.starts_with_any_case(reading.span.start + 3, b"json")
            || reading.span.clone().any(opens_answer))
}

/// What shows a value to be a piece: a `"key":` or an element beside it, or the `name=` of a call.
pub(super) fn leftover_beside<U: Unit>(
    source: &Source<U>,
    value: &Span,
    is_in_code: bool,
) -> Option<Span> {
    let colon_end = source.skip_back(value.start, |byte| byte.is_ascii_whitespace());
    if source.byte_before(colon_end) == b':' {
        let key_end = source.skip_back(colon_end - 1, |byte| byte == b' ');
        if matches!(source.byte_before(key_end), b'"' | b'\'') {
            return Some(key_end - 1..colon_end);
        }
        let key = source.skip_back(key_end, is_in_name);
        if key < key_end
            && starts_line(source, key)
            && (is_in_code || is_among_members(source, key, value.end))
        {
            return Some(key..colon_end);
        }
    }
    let is_argument = source.byte_before(value.start) == b'='
        && matches!(source.byte(value.end), b',' | b')')
        && source.byte_before(value.start - 1).is_ascii_alphanumeric();
    if is_argument {
        return Some(value.start - 1..value.start);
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
    let quote = (value.end..value.end + LONGEST_LINE_SEARCH)
        .find(|&at| b"\"\n\0".contains(&source.byte(at)))?;
    let closes = source.byte(quote) == b'"'
        && !b"{[, ".contains(&source.byte_before(quote))
        && b",:]}\r\n".contains(&source.byte(quote + 1));
    closes.then_some(quote)
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether a comma joins the `name: value` from `start` to `end` to a line of the same form.
fn is_among_members<U: Unit>(source: &Source<U>, start: usize, end: usize) -> bool {
    let is_member = |line: usize| {
        let name = source.skip_whitespace(line);
        let name_end = source.skip(name, is_in_name);
        name_end > name && source.byte(name_end) == b':'
    };
    let before = source.skip_back(start, |byte| byte.is_ascii_whitespace());
    source.byte_before(before) == b','
        && is_member(source.skip_back(before, |byte| !is_line_break(byte)))
        || source.byte(end) == b','
            && is_line_break(source.byte(source.skip_spaces(end + 1)))
            && is_member(end + 1)
}

/// Whether the closing bracket at `at`, which nothing opened, ends what looks like JSON.
pub(super) fn is_stray_closer<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let end = source.skip_back(at, |byte| matches!(byte, b' ' | b'\t'));
    let before = source.byte_before(end);
    let numbers_start =
        source.skip_back(end, |byte| byte.is_ascii_digit() || b" ,.-".contains(&byte));
    let is_interval = source.byte(at) == b']' && source.byte_before(numbers_start) == b'(';
    let ends_with = |word: &&str| {
        end >= word.len() && source.starts_with_any_case(end - word.len(), word.as_bytes())
    };
    let ends_value = before.is_ascii_digit()
        || is_line_break(before)
        || b"\"'}],".contains(&before)
        || ["true", "false", "null", "none", "NaN", "Infinity"].iter().any(ends_with);
    ends_value && !is_interval
}
