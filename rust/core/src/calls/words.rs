//! A tool's name as it stands in the text.

use super::draft::{Draft, Scene};
use super::tools::{NAMESPACES, without_number};
use crate::fix::Span;
use crate::reply::marker::Role;
use crate::source::Source;
use crate::text::Unit;

/// No name has more characters.
pub(super) const LONGEST_NAME: usize = 128;
/// What a call with no marker may start with, beside a tool's name and a namespace.
const OPENING_WORDS: [&str; 3] = ["call:", "functools", "Action"];

fn is_in_name(char: char) -> bool {
    char.is_alphanumeric() || "_-.:/\\$".contains(char)
}

/// The name at `start`, which may be empty. A format's own marker ends it too.
pub(super) fn name_at<U: Unit>(scene: &Scene<U>, start: usize) -> Span {
    let (source, has_own) = (scene.source, !scene.formats.own_markers().is_empty());
    let mut end = start;
    for _ in 0..LONGEST_NAME {
        match source.char(end) {
            (char, next) if is_in_name(char) && !(has_own && scene.marker_at(end).is_some()) => {
                end = next;
            }
            _ => break,
        }
    }
    start..source.skip_back(end, |byte| b".:".contains(&byte)).max(start)
}

/// Whether a call with no marker may start at `at`. It looks no further than it must, so that a
/// stream holds no ordinary word back.
#[inline]
pub(super) fn may_start_call<U: Unit>(scene: &Scene<U>, at: usize) -> bool {
    let (source, first) = (scene.source, scene.source.byte(at));
    let is_there = |word: &&str| source.starts_with(at, word.as_bytes());
    let is_tool = || {
        let mut end = at;
        while scene.tools.has_prefix(&scene.utf8(at..end)) {
            match source.char(end) {
                (char, next) if is_in_name(char) && !":\\".contains(char) => end = next,
                _ => return end > at,
            }
        }
        false
    };
    b"cfAtd".contains(&first) && OPENING_WORDS.iter().chain(&NAMESPACES).any(is_there)
        || source.starts_with(at, b"**Action")
        || scene.tools.has_initial(first) && is_tool()
        || tool_as_tag(scene, at).is_some()
}

/// The name in the tag at `at`, if that is a tool's and means nothing else.
#[inline]
pub(super) fn tool_as_tag<U: Unit>(scene: &Scene<U>, at: usize) -> Option<Span> {
    let source = scene.source;
    let may_be = source.byte(at) == b'<' && scene.tools.has_initial(source.byte(at + 1));
    let is_free = may_be && scene.marker_at(at).is_none_or(|marker| marker.role == Role::Answer);
    let name = is_free.then(|| name_at(scene, at + 1)).filter(|it| source.byte(it.end) == b'>')?;
    let is_tool = scene.tools.schema(&scene.utf8(name.clone())).is_some();
    (is_tool && !is_word(source, &name, "answer")).then_some(name)
}

pub(super) fn is_word<U: Unit>(source: &Source<U>, span: &Span, word: &str) -> bool {
    span.len() == word.len() && source.starts_with(span.start, word.as_bytes())
}

/// Gives the call the name that is written at `span`, and says whether a tool has it.
pub(super) fn set_name<U: Unit>(
    scene: &Scene<U>,
    draft: &mut Draft,
    mut written: Vec<u8>,
    span: Span,
) -> bool {
    let call = &mut draft.call;
    let is_known = scene.tools.schema(&written).is_some();
    // Some formats write this before every name, and may count the calls after it.
    if let Some(name) = written.strip_prefix(b"functions.").filter(|_| !is_known) {
        let uncounted = without_number(name, b':');
        call.id = uncounted.map(|_| written.clone()).or(call.id.take());
        draft.markers.push(span.start);
        written = uncounted.unwrap_or(name).into();
    }
    let resolved = scene.tools.resolve(&written);
    resolved.and_then(|(_, kind)| kind).into_iter().for_each(|kind| call.note(kind, span.clone()));
    call.name = match resolved {
        Some((name, Some(_))) => name.into(),
        _ => written,
    };
    resolved.is_some()
}
