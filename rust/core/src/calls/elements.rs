//! Arguments as elements that are named after their keys: `<city>Oslo</city>`.
//!
//! Where a token precedes every tag, elements nest, and a tag without it is content.

use super::draft::{Draft, Ending, Scene};
use super::model::{Body, Raw};
use super::raw;
use crate::fix::{Kind, Span};
use crate::reply::syntax::after_tag_prefix;
use crate::source::Source;
use crate::tape::{Container, View};
use crate::text::Unit;

struct Tag {
    name: Span,
    closes: bool,
    has_prefix: bool,
    end: usize,
}

fn tag_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Tag> {
    let prefixed = after_tag_prefix(source, at);
    let bracket = Some(prefixed.unwrap_or(at)).filter(|&at| source.byte(at) == b'<')?;
    let closes = source.byte(bracket + 1) == b'/';
    let start = bracket + 1 + usize::from(closes);
    let end = source.skip(start, |byte| !b"<>\n=\"|".contains(&byte));
    let tag = Tag { name: start..end, closes, has_prefix: prefixed.is_some(), end: end + 1 };
    (source.byte(end) == b'>' && end > start).then_some(tag)
}

/// Whether an element opens at `at`.
pub(super) fn starts_at<U: Unit>(source: &Source<U>, at: usize) -> bool {
    tag_at(source, at).is_some_and(|tag| !tag.closes)
}

/// Reads the arguments from `at` on.
pub(super) fn read<U: Unit>(scene: &Scene<U>, draft: &mut Draft, mut at: usize) -> Ending {
    let source = scene.source;
    let is_same = |one: &Span, other: &Span| scene.utf8(one.clone()) == scene.utf8(other.clone());
    draft.body = Some(Body::Elements);
    draft.open(Container::Object, at)?;
    let mut open = Vec::<Span>::new();
    loop {
        let next = source.skip_whitespace(at);
        let tag = tag_at(source, next);
        let Some(tag) = tag.filter(|tag| !tag.closes || !open.is_empty()) else {
            return if open.is_empty() { Ok((draft.close(at), at).1) } else { Err(next) };
        };
        draft.mark(next);
        if tag.closes {
            open.pop_if(|name| is_same(name, &tag.name)).ok_or(next)?;
            close_element(draft, tag.end);
            at = tag.end;
        } else if tag.has_prefix && has_children(source, tag.end) {
            draft.push_key(&scene.utf8(tag.name.clone()), tag.name.clone());
            at = draft.open(Container::Object, tag.end)?;
            crate::memory::push(&mut open, tag.name);
        } else {
            draft.push_key(&scene.utf8(tag.name.clone()), tag.name.clone());
            let is_showable = scene.is_certain();
            let (end, closer) = leaf(scene, &tag);
            let Some(closer) = closer.filter(|it| it.closes && is_same(&it.name, &tag.name)) else {
                if is_showable {
                    raw::push_unfinished(scene, draft, tag.end..end, Raw::Element);
                    draft.show(true);
                    draft.tail = draft.tail.filter(|_| tag.has_prefix);
                }
                return Err(end);
            };
            if tag_at(source, tag.end)
                .is_some_and(|it| it.end <= end && is_same(&it.name, &tag.name))
                && !source.starts_with(end - tag.name.len() - 3, b"</")
            {
                draft.note_next(Kind::AmbiguousBoundary, tag.end..end);
            }
            // With no token, line breaks and tags inside may be layout and nesting.
            let is_blurred =
                !tag.has_prefix && b"\r\n<".contains(&source.byte(tag.end)) && end > tag.end;
            draft.push_raw(
                source.text,
                tag.end..end,
                if is_blurred { Raw::Blurred } else { Raw::Element },
            );
            at = closer.end;
        }
        if scene.is_certain() {
            draft.show(false);
        }
    }
}

fn has_children<U: Unit>(source: &Source<U>, content: usize) -> bool {
    tag_at(source, source.skip_whitespace(content)).is_some_and(|it| it.has_prefix && !it.closes)
}

/// Where the text of an element ends, and the tag there.
fn leaf<U: Unit>(scene: &Scene<U>, opener: &Tag) -> (usize, Option<Tag>) {
    let (source, mut at) = (scene.source, opener.end);
    loop {
        at = source.find(at, [b']', if opener.has_prefix { b']' } else { b'<' }]);
        let is_end = match opener.has_prefix {
            true => after_tag_prefix(source, at).is_some(),
            false => source.starts_with(at, b"</") || scene.marker_at(at).is_some(),
        };
        if is_end || source.is_end(at) || !scene.is_certain() {
            return (at, tag_at(source, at));
        }
        at += 1;
    }
}

/// An object whose keys all are `item` may be an array.
fn close_element(draft: &mut Draft, end: usize) {
    let (node, call) = (draft.close(end), &mut draft.call);
    if let View::Object(mut members) = call.reading.tape.value(node).view()
        && members.all(|(key, _)| key == b"item")
    {
        let place = call.raws.partition_point(|&(other, _)| other < node);
        call.raws.insert(place, (node, Raw::Items));
    }
}
