//! A string that has swallowed the markup after it. A server's parser makes one when the model
//! closes an argument with the wrong tag, and the arguments that follow are lost in it.

use crate::reply::marker::{Marker, Role};
use crate::reply::syntax::{is_spoken_of, marker_at};
use crate::source::Source;
use crate::text::Unit;

/// The marker of a call at `at`. The last in a string may have lost its bracket.
fn markup_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let is_telling = |it: &Marker| {
        !it.is_weak
            || ["function", "parameter"].iter().any(|word| {
                source.starts_with_any_case(
                    at + 1 + usize::from(it.role.is_closer()),
                    word.as_bytes(),
                )
            })
    };
    marker_at(source, at, &[]).filter(|marker| marker.role.is_of_call() && is_telling(marker))
}

/// False only if the `<` before `name` starts no marker of a call, however it is escaped.
pub(super) fn may_be_markup<U: Unit>(source: &Source<U>, name: usize) -> bool {
    let end = source.skip(name, |byte| byte.is_ascii_alphabetic() || byte == b'/');
    match source.byte(end) {
        b' ' | b'>' | b'=' | b'"' if end - name < "invoke".len() => false,
        b' ' | b'>' if source.byte_before(name) == b'<' && !source.starts_with(end, b" name") => {
            markup_at(source, name - 1).is_some()
        }
        sign => end > name || b"|\\".contains(&sign) || sign > 127,
    }
}

/// Whether the first call markup in a string is the end of an argument that did not start in it.
pub(super) fn has_swallowed_markup(content: &[u8]) -> bool {
    let source = Source::new(content, true);
    let signs = memchr::memchr_iter(b'<', content).filter(|at| may_be_markup(&source, at + 1));
    let mut markers = signs.filter_map(|at| markup_at(&source, at));
    let Some(first) = markers.next() else {
        return content.trim_ascii_end().ends_with(b"</parameter");
    };
    if first.role == Role::Quote && content[1] == b'|' && first.span.start == 0 {
        return true;
    }
    let before = &content[..first.span.start];
    let is_mentioned = is_spoken_of(&source, &first)
        || matches!(before, [.., b'"' | b'\''] | [.., b'a'..=b'z', b' '])
            && first.role != Role::Quote;
    let next = source.skip_whitespace(first.span.end);
    if first.role.is_closer() || first.role == Role::Quote {
        return source.is_end(next) && !is_mentioned
            || markers.next().is_some_and(|it| it.span.start == next);
    }
    (first.role == Role::Key || first.role == Role::Value && !first.name.is_empty())
        && !first.closes_itself
        && (ends_with_unopened_closer(before.trim_ascii_end())
            || !before.is_empty() && !is_mentioned && !markers.any(|it| it.role.is_closer()))
}

/// Whether the text ends with `</name>`, and has no `<name` before that.
fn ends_with_unopened_closer(text: &[u8]) -> bool {
    let Some(bracket) = memchr::memrchr(b'<', text) else { return false };
    let name = text[bracket..].strip_prefix(b"</").and_then(|rest| rest.strip_suffix(b">"));
    name.is_some_and(|name| {
        memchr::memmem::find(&text[..bracket], &[b"<", name].concat()).is_none()
    })
}
