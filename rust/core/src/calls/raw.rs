//! Where a raw value ends. It has no escapes, so only the markup around its closer tells.

use super::draft::{Draft, Scene, Tail};
use super::model::Raw;
use crate::fix::{Kind, Span};
use crate::reply::divider::find;
use crate::reply::marker::{Marker, Role};
use crate::reply::syntax::is_spoken_of;
use crate::source::Source;
use crate::text::Unit;

/// How far a value reaches.
pub(super) struct Extent {
    pub end: usize,
    /// `None` if a boundary, or the end of the text, comes first.
    pub closer: Option<Marker>,
    /// A piece of its own markup inside it.
    pub doubt: Option<Span>,
}

/// The value from `start` on that `opener` opens. A closer ends it only if no opener inside the
/// value is open, and the next argument or the end of the call follows.
pub(super) fn extent<U: Unit>(scene: &Scene<U>, opener: &Marker, start: usize) -> Extent {
    let (source, own) = (scene.source, scene.formats.own_markers());
    let initials = initials_at(source, opener.span.start);
    let (mut at, mut depth, mut others, mut doubt) = (start, 0usize, 0usize, None);
    loop {
        at = find(source, at, [b'<', if scene.is_doubted { b'[' } else { b'<' }], own);
        let may_count = scene.is_doubted || !own.is_empty() || initials_at(source, at) == initials;
        let marker = may_count.then(|| scene.marker_at(at)).flatten();
        let is_own = |marker: &&Marker| marker.family == opener.family;
        match marker.as_ref().filter(is_own).map(|marker| (marker, marker.role)) {
            // `<param>` in a `<parameter>` is the value's own, and HTML never closes it.
            Some((it, Role::Value)) if it.is_weak && !is_named_alike(source, it, opener) => {
                others += usize::from(!it.closes_itself);
            }
            Some((it, Role::ValueEnd)) if others > 0 && !is_named_alike(source, it, opener) => {
                others -= 1;
            }
            Some((closer, Role::ValueEnd)) if depth == 0 && is_followed(scene, closer) => {
                let closer = marker.filter(|_| scene.is_certain());
                return Extent { end: at, closer, doubt };
            }
            Some((marker, _)) if marker.closes_itself || is_spoken_of(source, marker) => {}
            Some((closer, Role::ValueEnd)) if depth == 0 => doubt = Some(closer.span.clone()),
            Some((_, Role::ValueEnd)) => depth -= 1,
            Some((_, Role::Value)) => depth += 1,
            _ => {}
        }
        let is_boundary = scene.is_doubted && marker.is_some_and(|it| scene.is_boundary(&it));
        if source.is_end(at) || is_boundary || !scene.is_certain() {
            return Extent { end: at, closer: None, doubt };
        }
        at = source.char(at).1;
    }
}

/// What a tag's name starts with: a bar, or three letters. It rules out most other tags at once.
#[inline]
fn initials_at<U: Unit>(source: &Source<U>, tag: usize) -> [u8; 3] {
    let name = tag + 1 + usize::from(source.byte(tag + 1) == b'/');
    match source.byte(name) {
        b'|' | 128.. => [b'|'; 3],
        _ => [0, 1, 2].map(|offset| source.byte(name + offset).min(128).to_ascii_lowercase()),
    }
}

fn is_named_alike<U: Unit>(source: &Source<U>, one: &Marker, other: &Marker) -> bool {
    let name = |marker: &Marker| {
        let tag = source.text[marker.span.clone()].iter().map(|it| it.byte().to_ascii_lowercase());
        tag.filter(|&byte| byte != b'/').take_while(|byte| !b" =>".contains(byte))
    };
    name(one).eq(name(other))
}

fn is_followed<U: Unit>(scene: &Scene<U>, closer: &Marker) -> bool {
    let next = scene.source.skip_whitespace(closer.span.end);
    let goes_on = |next: Marker| {
        next.role.opens_argument() || next.role.closes_call() || next.role.ends_turn()
    };
    !closer.is_unfinished
        && (scene.source.is_end(next) || scene.marker_at(next).is_some_and(goes_on))
}

/// Adds what there is of a value that has no end.
pub(super) fn push_unfinished<U: Unit>(scene: &Scene<U>, draft: &mut Draft, span: Span, raw: Raw) {
    let span = span.start..before_padding(scene.source, span.clone());
    draft.tail = (!scene.source.ended).then_some(Tail::Raw(span.end));
    draft.push_raw(scene.source.text, span, raw);
}

/// The end of a stretch, without the white space that may be a format's padding.
pub(super) fn before_padding<U: Unit>(source: &Source<U>, span: Span) -> usize {
    let last =
        source.text[span.clone()].iter().rposition(|unit| !unit.byte().is_ascii_whitespace());
    last.map_or(span.start, |last| span.start + last + 1)
}

/// Notes a value that starts or ends with a piece of markup, or that its key's name closes.
pub(super) fn note_remnant<U: Unit>(scene: &Scene<U>, draft: &mut Draft, value: Span, key: Span) {
    let source = Source::new(&scene.source.text[..value.end], true);
    let scene = Scene { source: &source, ..*scene };
    let codes = |span: Span| source.text[span].iter().map(|unit| unit.code());
    let is_key_at = |at: usize| {
        at + key.len() < value.end
            && codes(at..at + key.len()).eq(codes(key.clone()))
            && b"> ".contains(&source.byte(at + key.len()))
    };
    let end = before_padding(&source, value.clone());
    let last = source.skip_back(end, |byte| !b"<\n".contains(&byte)).max(value.start + 1) - 1;
    let is_piece = |marker: Marker| match marker.role {
        Role::Joint => true,
        role => marker.is_unfinished || role == Role::Unknown && source.byte(last + 1) == b'/',
    };
    let is_own_name =
        |name: &&str| source.starts_with(last, name.as_bytes()) && last + name.len() == end;
    let mut remnant = (scene.marker_at(last).is_some_and(|it| it.span.end == end && is_piece(it))
        || ["</parameter", "</param"].iter().any(is_own_name))
    .then_some(last..end);
    let first = scene.marker_after(value.start).filter(|marker| marker.role == Role::Joint);
    remnant = remnant.or(first.map(|marker| marker.span));
    let mut at = source.find(value.start, [b'<']);
    while remnant.is_none() && !key.is_empty() && at < value.end && !is_key_at(at + 1) {
        let is_closer = source.byte(at + 1) == b'/' && is_key_at(at + 2);
        remnant = is_closer.then_some(at..at + key.len() + 3);
        at = source.find(at + 1, [b'<']);
    }
    remnant.into_iter().for_each(|span| draft.note_next(Kind::AmbiguousBoundary, span));
}
