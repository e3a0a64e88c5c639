//! What shows a value to stand in another syntax: a program, a command, a table, XML or YAML.

use super::brackets::is_in_name;
use super::candidate::Standing;
use super::layout::{end_of_lead, is_decoration, standing_after_lead};
use super::pieces::{is_in_key, key_end, line_start};
use crate::fix::Span;
use crate::reply::fence::starts_line;
use crate::reply::spelling::ends_at;
use crate::reply::syntax::role_at;
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// These only set a value in another type, or on the page.
const HTML_WRAPPERS: [&str; 6] = ["</code>", "</pre>", "</b>", "</strong>", "</div>", "</span>"];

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
        || source.byte_before(value.start) == b'\t' && before.is_ascii_alphanumeric()
        || source.starts_with_any_case(value.end, b"</td>");
    let has_method = after == b'.' && {
        let name_end = source.skip(value.end + 1, is_in_name);
        name_end > value.end + 1 && source.byte(name_end) == b'('
    };
    let is_enclosed = match before {
        b'=' => true,
        // A field of CSV, and R's and Ruby's arrows.
        b',' | b';' => lead == value.start && source.byte_before(lead - 1).is_ascii_alphanumeric(),
        b'-' | b'<' if lead > 2 && source.starts_with(lead - 3, b" <") => true,
        b'\'' | b'"' => lead == value.start && after == before && is_literal(source, value),
        b':' => is_yaml_value(source, lead - 1, value.end),
        b'-' => starts_line(source, lead - 1) && follows_yaml_key(source, lead - 1),
        b'a'..=b'z' => is_statement(source, lead, value.end, is_fenced) || ends_flag(source, lead),
        b'\n' | b'\r' => lead < value.start && is_yaml_block(source, lead, value.end),
        _ => false,
    };
    let is_operand = source.starts_with(value.end, b"[\"")
        || source.starts_with(value.end, b"['")
        || source.starts_with(value.end, b" == ");
    is_enclosed
        || is_cell
        || has_method
        || is_operand
        || is_led_by_other_syntax(source, value.start)
        || ends_nested_element(source, value.end)
}

/// Whether what leads to the value at `start`, perhaps from the line before, is an assignment, a
/// here-document or a tool's response.
pub(super) fn is_led_by_other_syntax<U: Unit>(source: &Source<U>, start: usize) -> bool {
    let margin = source.skip_back(start, |byte| byte.is_ascii_whitespace());
    let ends_fence = margin > 2 && source.starts_with(margin - 3, b"```");
    let sign_end = source.skip_back(margin, |byte| b" \"'`\\".contains(&byte));
    let line_breaks = || source.text[margin..start].iter().filter(|unit| unit.byte() == b'\n');
    let is_assigned = sign_end > 1
        && source.starts_with(sign_end - 2, b" =")
        && !ends_fence
        && line_breaks().count() < 2;
    is_assigned
        || source.has_line_break(margin, start) && opens_here_document(source, margin)
        || ends_at(source, end_of_lead(source, start), "Observation:")
            .is_some_and(|at| starts_line(source, at))
}

/// Whether the value at `start` has more than a label before it on its line. In a fence, that is code.
pub(super) fn follows_code<U: Unit>(source: &Source<U>, start: usize) -> bool {
    let end = source.skip_back(start, is_decoration);
    standing_after_lead(source, start) == Standing::InSentence
        && source.text[end..start].iter().all(|unit| unit.byte() != b'`')
        && !b"}],>".contains(&source.byte_before(end))
}

/// Whether a command's flag, such as `--data`, ends at `end`.
fn ends_flag<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let start = source.skip_back(end, is_in_key);
    source.byte(start) == b'-' && source.byte_before(start) == b' ' && source.byte(end) == b' '
}

/// Whether a value is assigned, or is the first argument of a call.
pub(super) fn is_in_expression<U: Unit>(source: &Source<U>, value: &Span) -> bool {
    let lead = source.skip_back(value.start, |byte| matches!(byte, b' ' | b'\t'));
    match source.byte_before(lead) {
        b'(' => is_in_name(source.byte_before(lead - 1)),
        sign => sign == b'=',
    }
}

/// Whether the value that ends at `end` ends an element inside another, and neither is a marker.
fn ends_nested_element<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let after_tag = |from| {
        let at = source.skip_whitespace(from);
        let name_end = source.starts_with(at, b"</").then(|| source.skip(at + 2, is_in_key))?;
        let is_html =
            HTML_WRAPPERS.iter().any(|tag| source.starts_with_any_case(at, tag.as_bytes()));
        (source.byte(name_end) == b'>' && !is_html && role_at(source, at).is_none())
            .then_some(name_end + 1)
    };
    let Some(mut at) = after_tag(end) else { return false };
    // Later elements of the same parent. One with a bracket in it is judged for itself.
    loop {
        if after_tag(at).is_some() {
            return true;
        }
        let sibling = source.skip_whitespace(at);
        if source.byte(sibling) != b'<' || !source.byte(sibling + 1).is_ascii_alphabetic() {
            return false;
        }
        match after_tag(source.find(sibling + 1, *b"<{[")) {
            Some(next) => at = next,
            None => return false,
        }
    }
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

/// Whether the line before the one at `line` ends with `key: |`, or with a `key:` among other keys.
fn is_yaml_block<U: Unit>(source: &Source<U>, line: usize, end: usize) -> bool {
    let line_end = source.skip_back(line, is_line_break);
    let sign = source.skip_back(line_end, |byte| b"|>+-".contains(&byte));
    if sign < line_end {
        return sign > 1 && source.starts_with(sign - 2, b": ");
    }
    source.byte_before(line_end) == b':' && is_yaml_value(source, line_end - 1, end)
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
/// `return {`. Outside a fence, only a line that is indented or ends with a semicolon is code.
fn is_statement<U: Unit>(
    source: &Source<U>,
    end: usize,
    value_end: usize,
    is_fenced: bool,
) -> bool {
    let word = source.skip_back(end, |byte| byte.is_ascii_lowercase());
    let margin = source.skip_back(word, |byte| matches!(byte, b' ' | b'\t'));
    let has_semicolon = source.byte(value_end) == b';'
        && (source.is_end(value_end + 1) || is_line_break(source.byte(value_end + 1)));
    has_semicolon
        || 0 < margin && (is_fenced || margin < word) && is_line_break(source.byte_before(margin))
}

/// Whether the line that ends at `end` has a command with `<<EOF` in it.
fn opens_here_document<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let after = source.skip_back(end, |byte| byte != b'<' && !is_line_break(byte));
    after > 2 && source.starts_with(after - 2, b"<<") && {
        let word = source.skip(after, |byte| b"'\"- ".contains(&byte));
        let word_end = source.skip(word, is_in_name);
        !b"<\n\r".contains(&source.byte_before(after - 2))
            && source.byte(word).is_ascii_alphabetic()
            && word_end - word > 2
            && source.byte(word_end) != b'>'
    }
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
