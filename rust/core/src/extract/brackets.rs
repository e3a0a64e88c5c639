//! Which brackets in prose start JSON, and which end it.

use crate::source::{Source, is_line_break};
use crate::text::Unit;
use crate::tolerant::lookahead::{
    is_ellipsis, member_at, skip_blank, starts_quoted_member, starts_value,
};
use crate::tolerant::quotes::Quote;

/// Whether the bracket at `at` is worth reading from. `is_set_off` says that it does not stand
/// in mid-sentence.
pub(super) fn opens_json<U: Unit>(source: &Source<U>, at: usize, is_set_off: bool) -> bool {
    let (before, after) = (source.byte_before(at), source.byte(at + 1));
    let is_quoted_sign =
        before == after && b"\"'`".contains(&after) && !source.byte(at + 2).is_ascii_alphanumeric();
    // `[#12]` and `{# note #}` start no comment.
    let is_closed_comment = matches!(after, b'#' | b'/') && {
        let stop = source.find(at + 1, *b"{[}]\n");
        matches!(source.byte(stop), b'}' | b']') && !source.starts_with(at + 1, b"/*")
    };
    if is_quoted_sign || is_closed_comment {
        return false;
    }
    let mut first = skip_blank(source, at + 1);
    if source.byte(at) == b'[' {
        let has_comma = || source.byte(source.find(first, *b",[]\n")) == b',';
        return source.is_end(first)
            || b"](".contains(&source.byte(first))
            || starts_value(source, first)
            || is_set_off && (source.has_line_break(at, first) || has_comma());
    }
    if source.byte(first) == b'{' {
        let is_doubled = is_set_off || !source.has_line_break(at, first);
        first = skip_blank(source, first + 1);
        return is_doubled && starts_quoted_member(source, first)
            || is_set_off && member_at(source, first).is_some();
    }
    let is_cut_key = || source.is_end(source.skip(first, is_in_name));
    let is_assignment = || {
        let end = source.skip(first, is_in_name);
        end > first && source.byte(source.skip_spaces(end)) == b'='
    };
    let has_key = || source.byte(source.find(first, *b":{}")) == b':';
    source.is_end(first)
        || source.byte(first) == b'}'
        || Quote::opening(source, first).is_some()
        || member_at(source, first).is_some()
        || is_set_off
            && (source.has_line_break(at, first)
                || is_cut_key()
                || is_assignment()
                || is_ellipsis(source, first) && has_key())
}

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether the closing bracket at `at`, which nothing opened, ends what looks like JSON.
pub(super) fn is_stray_closer<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let end = source.skip_back(at, |byte| matches!(byte, b' ' | b'\t'));
    let before = source.byte_before(end);
    let bounds_start = source.skip_back(end, |byte| !b"()[]{}\"'\n\r".contains(&byte));
    let is_interval = source.byte(at) == b']' && source.byte_before(bounds_start) == b'(';
    let is_quoted_sign = matches!(before, b'"' | b'\'')
        && source.byte(at + 1) == before
        && source.byte_before(end - 1) == b' '
        && source.byte_before(end - 2).is_ascii_alphabetic();
    let ends_with = |word: &&str| {
        end >= word.len() && source.starts_with_any_case(end - word.len(), word.as_bytes())
    };
    let ends_value = before.is_ascii_digit()
        || is_line_break(before)
        || b"\"'}],".contains(&before)
        || ["true", "false", "null", "none", "NaN", "Infinity"].iter().any(ends_with);
    ends_value && !is_interval && !is_quoted_sign
}
