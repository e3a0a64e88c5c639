//! The one matcher of markers, and the one judge of whether a marker is only spoken of.

use std::sync::LazyLock;

use super::header::{header, message_header};
use super::marker::{Marker, Role};
use super::spelling::{Spelling, ends_at, spelled_at};
use super::table::{CALL, LEADING, LITERALS, SIGNLESS, SIGNLESS_ENDS, TAG_PREFIX};
use super::tag::tag_at;
use crate::source::Source;
use crate::text::Unit;

/// The marker that starts at `at`: one of a format's `own`, or else one of the table.
#[inline]
pub(crate) fn marker_at<U: Unit>(
    source: &Source<U>,
    at: usize,
    own: &[Spelling],
) -> Option<Marker> {
    let may_be_listed = match source.byte(at) {
        b'<' => {
            matches!(source.byte(at + 1), b'a'..=b'z' | b'A'..=b'Z' | b'/' | b'|' | b'!' | 128..)
        }
        b'[' => matches!(source.byte(at + 1), b'A'..=b'Z' | b'/' | b'[' | b'|' | b'e'),
        b']' => matches!(source.byte(at + 1), b']' | b'<'),
        _ => false,
    };
    let found = own.iter().find_map(|spelling| own_marker_at(source, at, spelling));
    found.or_else(|| may_be_listed.then(|| common_or_listed_marker_at(source, at))?)
}

/// The commonest tags are looked up once. Nothing that follows them changes what they are.
#[inline(never)]
fn common_or_listed_marker_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    const TAGS: [&[u8]; 4] = [b"<tool_call>", b"</tool_call>", b"<think>", b"</think>"];
    static MARKERS: LazyLock<[Option<Marker>; 4]> =
        LazyLock::new(|| TAGS.map(|tag| listed_marker_at(&Source::new(tag, true), 0)));
    let Some(index) = TAGS.iter().position(|tag| source.starts_with(at, tag)) else {
        return listed_marker_at(source, at);
    };
    let marker = MARKERS[index].clone().map(|it| Marker { span: at..at + it.span.end, ..it });
    debug_assert_eq!(marker, listed_marker_at(&Source::new(source.text, true), at));
    marker
}

fn own_marker_at<U: Unit>(source: &Source<U>, at: usize, spelling: &Spelling) -> Option<Marker> {
    let found = spelled_at(source, at, &spelling.pattern)?;
    Some(Marker {
        role: spelling.role,
        family: if spelling.is_outer { "outer" } else { "own" },
        span: at..found.end,
        name: found.name,
        id: found.id,
        declared: spelling.declared,
        is_token: true,
        ..Marker::default()
    })
}

#[inline(never)]
fn listed_marker_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    if let Some(tag) = after_tag_prefix(source, at) {
        let found = (source.byte(tag) == b'<').then(|| tag_at(source, tag)).flatten();
        let alone = Marker { role: Role::Joint, span: at..tag, ..Marker::default() };
        let found = found.filter(|it| it.role.is_of_call()).unwrap_or(alone);
        return Some(Marker { span: at..found.span.end, is_token: true, is_weak: false, ..found });
    }
    let literal = first_literal(LITERALS, source, at);
    let marker = literal.or_else(|| (source.byte(at) != b']').then(|| tag_at(source, at))?)?;
    let marker = match marker.role {
        Role::Header | Role::Assistant => header(source, marker),
        _ => marker,
    };
    if marker.role != Role::LastMessageEnd {
        return Some(marker);
    }
    let next = source.skip_whitespace(marker.span.end);
    let next = (source.byte(next) == b'<').then(|| tag_at(source, next)).flatten();
    let next = next.filter(|tag| tag.role == Role::Header).map(|tag| header(source, tag));
    let goes_on = next.is_some_and(|it| {
        it.is_message_header() || !it.role.ends_turn() && it.role != Role::Unknown
    });
    Some(Marker { role: if goes_on { Role::MessageEnd } else { Role::TurnEnd }, ..marker })
}

#[inline]
fn first_literal<U: Unit>(
    rows: &[(&str, Role, &'static str)],
    source: &Source<U>,
    at: usize,
) -> Option<Marker> {
    let first = source.byte(at).min(0x80);
    let mut rows = rows.iter().filter(|row| row.0.as_bytes()[0].min(0x80) == first).peekable();
    rows.peek()?;
    let second = source.byte(at + 1).min(0x80);
    let mut rows = rows.filter(|row| row.0.as_bytes()[1].min(0x80) == second || first == 0x80);
    rows.find_map(|&(pattern, role, family)| {
        let span = at..spelled_at(source, at, pattern)?.end;
        Some(Marker { role, family, span, ..Marker::default() })
    })
}

/// Where the tag starts, if the token that some formats write before every tag is at `at`.
pub(crate) fn after_tag_prefix<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    source.starts_with(at, TAG_PREFIX.as_bytes()).then_some(at + TAG_PREFIX.len())
}

/// The marker at `at`, where the text starts, if it is one that counts only there.
#[inline]
pub(crate) fn leading_marker<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let after =
        |at: usize, word: &[u8]| at + if source.starts_with(at, word) { word.len() } else { 0 };
    let header = recipient_at(source, after(after(at, b"assistant"), b"commentary "));
    header.or_else(|| first_literal(LEADING, source, at))
}

/// The header at `at` that starts with its recipient, since the prompt or a server took the rest.
#[inline]
pub(crate) fn recipient_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    source.starts_with(at, b"to=").then(|| message_header(source, at))?
}

/// The start of an end of reasoning that ends at `end`, if it is one with no sign.
#[inline]
pub(crate) fn trailing_marker<U: Unit>(source: &Source<U>, end: usize) -> Option<usize> {
    SIGNLESS_ENDS[..2].iter().find_map(|(word, _)| ends_at(source, end, word))
}

/// Such an end that starts at `at`. Its role says what follows.
#[inline]
pub(crate) fn signless_end_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    SIGNLESS_ENDS.iter().find_map(|&(word, role)| {
        let span = at..spelled_at(source, at, word)?.end;
        Some(Marker { role, family: SIGNLESS, span, ..Marker::default() })
    })
}

/// Whether a marker ends a message that was a call.
pub(crate) fn ends_call_message(marker: &Marker) -> bool {
    marker.family == CALL && !marker.role.is_of_call()
}

/// The role of the marker at `at`, unless it is only spoken of.
pub(crate) fn role_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Role> {
    marker_at(source, at, &[]).filter(|marker| !is_spoken_of(source, marker)).map(|it| it.role)
}

/// Whether the text ends with the end of a turn or of an answer.
pub(crate) fn ends_turn<U: Unit>(text: &[U]) -> bool {
    let source = Source::new(text, true);
    let end = source.skip_back(text.len(), |byte| byte.is_ascii_whitespace());
    let start = source.skip_back(end, |byte| byte != b'<').checked_sub(1);
    let last = start.filter(|_| source.byte_before(end) == b'>');
    let marker = last.and_then(|start| marker_at(&source, start, &[]));
    marker
        .is_some_and(|it| matches!(it.role, Role::TurnEnd | Role::AnswerEnd) && it.span.end == end)
}

/// Whether a marker stands in backticks or quotes, or a sentence runs through it.
pub(crate) fn is_spoken_of<U: Unit>(source: &Source<U>, marker: &Marker) -> bool {
    let (start, end, role) = (marker.span.start, marker.span.end, marker.role);
    let is_harmless = matches!(role, Role::Token | Role::Answer | Role::AnswerEnd | Role::Field);
    // An opener may be named together with its closer.
    let end_of_pair = || match source.starts_with(end, b"</").then(|| tag_at(source, end)) {
        Some(Some(closer)) if closer.family == marker.family => closer.span.end,
        _ => end,
    };
    let runs_on = |end: usize| match source.byte(end) {
        b' ' => source.byte(end + 1).is_ascii_lowercase(),
        b'.' => matches!(source.byte(end + 1), b' ' | b'\n' | 0),
        sign => b",;)".contains(&sign),
    };
    match source.byte_before(start) {
        b'`' => {
            source.byte_before(start - 1) != b'`'
                && source.byte(end) == b'`'
                && source.byte(end + 1) != b'`'
        }
        _ if is_harmless => false,
        quote @ (b'"' | b'\'' | b'*') => source.byte(end) == quote,
        // It ends a string that has lost its start.
        b'{' | b'[' => source.byte(end) == b'"' && b":,]}".contains(&source.byte(end + 1)),
        b' ' if source.byte_before(start - 1).is_ascii_lowercase() => runs_on(end_of_pair()),
        128.. if role.opens_call() => source.char(end).0.is_alphabetic() && source.byte(end) > 127,
        _ => role.opens_call() && source.byte(end) == b' ' && runs_on(end),
    }
}
