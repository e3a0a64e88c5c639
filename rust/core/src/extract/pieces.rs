//! What shows a value to be a piece of something larger: of other JSON, or of other syntax.

use super::brackets::is_in_name;
use super::candidate::Standing;
use super::layout::{is_decoration, standing_after_lead};
use crate::fix::Span;
use crate::reply::fence::starts_line;
use crate::reply::markers::marker_at;
use crate::source::{Source, is_line_break};
use crate::text::Unit;
use crate::tolerant::lookahead::{Member, member_at, starts_value};

/// These only set a value in another type.
const HTML_WRAPPERS: [&str; 4] = ["</code>", "</pre>", "</b>", "</strong>"];

/// The JSON beside a value that it may belong to: a `"key":`, an element, or the end of a string.
pub(super) fn json_beside<U: Unit>(source: &Source<U>, value: &Span) -> Option<Span> {
    let colon_end = source.skip_back(value.start, |byte| byte.is_ascii_whitespace());
    if source.byte_before(colon_end) == b':' {
        let key_end = source.skip_back(colon_end - 1, |byte| byte == b' ');
        if matches!(source.byte_before(key_end), b'"' | b'\'') {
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
fn key_end<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let end = source.skip(at, is_in_key);
    (end > at && source.byte(end) == b':').then_some(end + 1)
}

fn is_in_key(byte: u8) -> bool {
    is_in_name(byte) || byte == b'-'
}

fn line_start<U: Unit>(source: &Source<U>, at: usize) -> usize {
    source.skip_back(at, |byte| !is_line_break(byte))
}

/// Whether a value stands in another syntax: a program, a command, a table, XML or YAML.
pub(super) fn is_in_other_syntax<U: Unit>(
    source: &Source<U>,
    value: &Span,
    is_fenced: bool,
) -> bool {
    let lead = source.skip_back(value.start, |byte| matches!(byte, b' ' | b'\t'));
    let (before, after) = (source.byte_before(lead), source.byte(value.end));
    let is_cell = source.byte_before(source.skip_back(lead, is_decoration)) == b'|'
        || source.byte(source.skip(value.end, is_decoration)) == b'|'
        || source.starts_with_any_case(value.end, b"</td>");
    let has_method = after == b'.' && {
        let name_end = source.skip(value.end + 1, is_in_name);
        name_end > value.end + 1 && source.byte(name_end) == b'('
    };
    let is_enclosed = match before {
        b'=' => true,
        b'\'' | b'"' => lead == value.start && after == before && is_literal(source, value),
        b':' => is_yaml_value(source, lead - 1, value.end),
        b'-' => starts_line(source, lead - 1) && follows_yaml_key(source, lead - 1),
        b'a'..=b'z' => is_statement(source, lead, is_fenced),
        b'\n' | b'\r' => is_here_document(source, lead),
        _ => false,
    };
    is_enclosed || is_cell || has_method || ends_nested_element(source, value.end)
}

/// Whether a value is assigned, or is the first argument of a call.
pub(super) fn is_in_expression<U: Unit>(source: &Source<U>, value: &Span) -> bool {
    let lead = source.skip_back(value.start, |byte| matches!(byte, b' ' | b'\t'));
    match source.byte_before(lead) {
        b'(' => is_in_name(source.byte_before(lead - 1)),
        sign => sign == b'=',
    }
}

/// Whether two closing tags follow `end`, of which neither is a marker.
fn ends_nested_element<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let after_tag = |from| {
        let at = source.skip_whitespace(from);
        let name_end = source.starts_with(at, b"</").then(|| source.skip(at + 2, is_in_key))?;
        let is_html =
            HTML_WRAPPERS.iter().any(|tag| source.starts_with_any_case(at, tag.as_bytes()));
        (source.byte(name_end) == b'>' && !is_html && marker_at(source, at).is_none())
            .then_some(name_end + 1)
    };
    after_tag(end).and_then(after_tag).is_some()
}

/// Whether the quotes around a value make it a string of a command or an attribute. A sentence or
/// a label may quote its answer too.
fn is_literal<U: Unit>(source: &Source<U>, value: &Span) -> bool {
    let (quote, next) = (value.start - 1, value.end + 1);
    let lead = source.skip_back(quote, |byte| byte == b' ');
    match standing_after_lead(source, quote) {
        Standing::Labelled => matches!(source.byte_before(lead.saturating_sub(1)), b'"' | b'\''),
        Standing::Apart => false,
        _ => source.byte_before(lead) == b'=' || !matches!(source.char(next).0, '.' | '。'),
    }
}

/// Whether the `key:` that ends at `colon` has a line of the same form before or after it.
fn is_yaml_value<U: Unit>(source: &Source<U>, colon: usize, end: usize) -> bool {
    let key = source.skip_back(colon, is_in_key);
    let margin = source.skip_back(key, |byte| matches!(byte, b' ' | b'\t' | b'-'));
    if key == colon || !is_line_break(source.byte_before(margin)) {
        return false;
    }
    // Prose labels its lines too, with capitals and from the margin.
    let is_nested = matches!(source.byte(margin), b' ' | b'\t');
    if !is_nested && !source.byte(key).is_ascii_lowercase() {
        return false;
    }
    let line_end = source.skip_spaces(end);
    let next_line = line_end + 1 + usize::from(source.starts_with(line_end, b"\r\n"));
    follows_yaml_key(source, key)
        || is_line_break(source.byte(line_end)) && is_yaml_line(source, next_line)
}

/// Whether the line before that of `at` starts with a key.
fn follows_yaml_key<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let line = line_start(source, at);
    line > 0 && {
        let is_crlf = line > 1 && source.starts_with(line - 2, b"\r\n");
        is_yaml_line(source, line_start(source, line - 1 - usize::from(is_crlf)))
    }
}

fn is_yaml_line<U: Unit>(source: &Source<U>, line: usize) -> bool {
    let key = source.skip(line, |byte| matches!(byte, b' ' | b'\t' | b'-'));
    source.byte(key).is_ascii_lowercase()
        && key_end(source, key).is_some_and(|end| source.byte(end).is_ascii_whitespace())
}

/// Whether the word that ends at `end` is all that a line of code has before the value, as in
/// `return {`. Outside a fence, only an indented line is code.
fn is_statement<U: Unit>(source: &Source<U>, end: usize, is_fenced: bool) -> bool {
    let word = source.skip_back(end, |byte| byte.is_ascii_lowercase());
    let margin = source.skip_back(word, |byte| matches!(byte, b' ' | b'\t'));
    0 < margin && (is_fenced || margin < word) && is_line_break(source.byte_before(margin))
}

/// Whether the line that ends at `line` opens a shell's here-document.
fn is_here_document<U: Unit>(source: &Source<U>, line: usize) -> bool {
    let end = source.skip_back(line, |byte| is_line_break(byte) || b"'\"".contains(&byte));
    let word = source.skip_back(end, |byte| byte.is_ascii_uppercase());
    let arrows = source.skip_back(word, |byte| b"'\"- ".contains(&byte));
    word < end && arrows >= 2 && source.starts_with(arrows - 2, b"<<")
}

/// Whether a value is among the arguments of a call. The text is looked at back to `from`, where
/// the previous value ended, of which `was_argument` says the same.
pub(super) fn is_argument<U: Unit>(
    source: &Source<U>,
    value: &Span,
    from: usize,
    was_argument: bool,
) -> bool {
    let lead = source.skip_back(value.start, |byte| byte.is_ascii_whitespace());
    let may_be_one = match source.byte_before(lead) {
        b'(' | b',' => true,
        b':' => matches!(source.byte(value.end), b')' | b','),
        _ => false,
    };
    if !may_be_one {
        return false;
    }
    let mut closed = 0_usize;
    for at in (from.min(lead)..lead).rev() {
        match source.byte(at) {
            b')' => closed += 1,
            b'(' if closed > 0 => closed -= 1,
            b'(' if is_in_name(source.byte_before(at)) => return true,
            // No call holds a fence.
            b'`' if source.starts_with(at, b"```") => return false,
            _ => {}
        }
    }
    was_argument && closed == 0
}
