//! One whole call: its start, what closes it, and where it ends if it is broken.

use super::draft::{Draft, Nest, Scene};
use super::model::{Body, Call, Head};
use super::tools::without_markdown_escapes;
use super::words::name_at;
use super::{envelope, expression, heads, json};
use crate::fix::{Fix, Kind};
use crate::memory::Buffer;
use crate::reply::divider::find;
use crate::reply::fence::Fence;
use crate::reply::marker::{Marker, Role};
use crate::tape::View;
use crate::text::Unit;
use crate::tolerant::lookahead::is_ellipsis;

/// Reads the call at `start`, inside `nest`. Unless the draft is then a call, there is none.
pub(super) fn read<U: Unit>(scene: &Scene<U>, nest: &Nest, start: usize) -> Draft {
    let mut draft = Draft::within(nest);
    let ending = heads::read(scene, &mut draft, start);
    if !draft.is_call {
        return draft;
    }
    let mut end = ending.unwrap_or_else(|at| broken(scene, &mut draft, start, at));
    draft.close_all(end);
    settle_keys(scene, &mut draft);
    end = closers(scene, &mut draft, end);
    let nearest = scene.formats.nearest(scene.source, draft.writing());
    draft.is_foreign |= nearest.is_none() && !draft.has_committed;
    let is_open_ended = nearest.is_some_and(|nearest| nearest.format.is_open_ended);
    draft.call.format = nearest.map(|nearest| nearest.format.clone());
    match nearest.map_or((Some(start), false), |it| (it.foreign, it.lacks_marker)) {
        (Some(at), _) => draft.call.note(Kind::MarkerVariant, at..at),
        (_, true) => draft.call.note(Kind::MissingWrapper, start..start),
        _ => {}
    }
    if !draft.call.kinds().contains(Kind::Truncated) {
        end = look_beyond(scene, &mut draft, end, is_open_ended);
    }
    draft.call.reading.span = start..end;
    draft
}

/// Broken markup is one unreadable call, up to the end of its brackets or to the next boundary.
fn broken<U: Unit>(scene: &Scene<U>, draft: &mut Draft, start: usize, fault: usize) -> usize {
    let source = scene.source;
    let is_in_value = draft.depth() > 0;
    let end = match draft.bracket.map(|bracket| json::extent(scene, bracket, &mut None)) {
        // A string that was cut may hold the rest, and a stream does not know yet whether it was.
        _ if (scene.was_cut || !source.ended) && draft.certain.1 && !scene.is_doubted => {
            source.len()
        }
        Some(Ok(end)) if end > fault => {
            draft.call.note(Kind::UnreadableCall, fault..fault);
            return end;
        }
        Some(Err(end)) => end,
        _ => next_boundary(scene, fault.max(start + 1).min(source.len()), is_in_value),
    };
    let is_in_word = || !source.text[fault.min(end)..end].iter().any(|it| it.byte() == b' ');
    if source.is_end(end) && (draft.bracket.is_some() || is_in_value || is_in_word()) {
        let node = draft.call.reading.tape.len().saturating_sub(1);
        if !draft.call.kinds().contains(Kind::Truncated) {
            draft.call.reading.fixes.push(Fix::new(Kind::Truncated, end..end, node));
        }
        draft.nest = Nest::default();
    } else {
        let (fault, kind) = match is_in_value && draft.certain.1 {
            true => (end, Kind::MissingCloser),
            false => (fault.min(end), Kind::UnreadableCall),
        };
        draft.call.note(kind, fault..fault);
    }
    end
}

fn next_boundary<U: Unit>(scene: &Scene<U>, mut at: usize, is_in_value: bool) -> usize {
    let source = scene.source;
    loop {
        at = find(source, at, *b"<[]`", scene.formats.own_markers());
        if source.is_end(at)
            || scene.marker_at(at).is_some_and(|marker| scene.is_boundary(&marker))
            || !is_in_value && source.starts_with(at, b"```")
        {
            return at;
        }
        at = source.char(at).1;
    }
}

/// Takes Markdown's escapes off the keys that the tool has. Any other key that holds a separator
/// has swallowed a value, or markup.
fn settle_keys<U: Unit>(scene: &Scene<U>, draft: &mut Draft) {
    let Call { name, reading, .. } = &mut draft.call;
    let is_declared = |key: &[u8]| scene.tools.declares(name, key);
    let Some(View::Object(members)) =
        (!reading.tape.is_empty()).then(|| reading.tape.root().view())
    else {
        return;
    };
    // Repair has dropped the backslash from a key in JSON.
    let was_escaped = |key: &[u8], node: usize| {
        let span = reading.node_spans[node].clone();
        scene.source.text[span.clone()].iter().any(|unit| unit.byte() == b'\\')
            && span.len() > 2
            && without_markdown_escapes(&scene.utf8(span.start + 1..span.end - 1)) == key
    };
    let is_odd =
        |key: &[u8]| key.iter().any(|byte| b"\\=:<>\"\n".contains(byte)) && !is_declared(key);
    let odd = members.filter(|(key, value)| is_odd(key) || was_escaped(key, value.id() - 1));
    let odd = Buffer::from_iter(odd.map(|(key, value)| {
        // A value beside such a key may have been escaped likewise.
        let is_plain = value.as_string().is_none_or(|it| without_markdown_escapes(it) == it);
        (value.id() - 1, without_markdown_escapes(key).into_owned(), is_plain)
    }));
    let is_settled = |fix: &Fix| odd.binary_search_by_key(&fix.node(), |it| it.0).is_ok();
    reading.fixes.retain(|fix| fix.kind != Kind::InvalidEscape || !is_settled(fix));
    for (node, key, is_plain) in odd {
        let mut kind = Kind::AmbiguousBoundary;
        if is_plain && is_declared(&key) {
            let mark = reading.tape.mark();
            reading.tape.extend_string(&key);
            reading.tape.replace_string(node, mark);
            kind = Kind::NameVariant;
        }
        reading.fixes.push(Fix::new(kind, reading.node_spans[node].clone(), node));
    }
}

/// Passes all that closes the call from `at` on.
fn closers<U: Unit>(scene: &Scene<U>, draft: &mut Draft, mut at: usize) -> usize {
    let source = scene.source;
    loop {
        let next = source.skip_whitespace(at);
        let after_comma = || source.skip_whitespace(next + usize::from(source.byte(next) == b','));
        let list_end = |closer: &[u8]| {
            closer.iter().try_fold(after_comma(), |at, &sign| {
                let at = source.skip_whitespace(at);
                (source.byte(at) == sign).then_some(at + 1)
            })
        };
        at = match scene.marker_at(next) {
            Some(marker) if marker.role.closes_call() || marker.role == Role::Joint => {
                close(draft, &marker)
            }
            Some(_) => return at,
            None if draft.nest.is_fenced && source.starts_with(next, b"```") => {
                draft.nest.is_fenced = false;
                next + "```".len()
            }
            None => match draft.nest.list.and_then(list_end) {
                Some(end) => (draft.nest.list = None, end).1,
                None => return at,
            },
        };
    }
}

fn close(draft: &mut Draft, marker: &Marker) -> usize {
    let wrappers = &mut draft.nest.wrappers;
    let place = wrappers.iter().position(|&(family, _)| family == marker.family);
    let passes_over = match (marker.role, place) {
        (Role::Joint, _) => false,
        (Role::FunctionEnd, _) if draft.is_function_open => {
            (draft.is_function_open = false, false).1
        }
        (Role::WrapperEnd, Some(place)) => {
            let has_inner = wrappers.len() > place + 1 || draft.is_function_open;
            wrappers.truncate(place);
            draft.is_function_open = false;
            has_inner | draft.nest.list.take().is_some() | std::mem::take(&mut draft.nest.is_fenced)
        }
        _ => {
            let kind =
                if marker.role == Role::WrapperEnd && wrappers.is_empty() && !draft.has_closed {
                    Kind::MissingWrapper
                } else {
                    Kind::StrayMarker
                };
            draft.call.note(kind, marker.span.clone());
            draft.is_marked = true;
            return marker.span.end;
        }
    };
    if passes_over || marker.is_unfinished {
        draft.call.note(lacking_closer(draft, true), marker.span.start..marker.span.start);
    }
    draft.has_closed |= marker.role == Role::WrapperEnd;
    draft.take(marker)
}

/// Arguments in brackets show by themselves that they are whole, if nothing but a boundary follows.
fn lacking_closer(draft: &Draft, is_at_boundary: bool) -> Kind {
    let is_whole =
        matches!(draft.body, Some(Body::Json | Body::Python)) && draft.nest.list.is_none();
    if is_whole && is_at_boundary { Kind::OmittedCloser } else { Kind::MissingCloser }
}

/// Decides what stays open for the next call, and looks for what this one has left behind. Gives
/// the end of the call, with the sign that parts it from the next.
fn look_beyond<U: Unit>(
    scene: &Scene<U>,
    draft: &mut Draft,
    end: usize,
    is_open_ended: bool,
) -> usize {
    let source = scene.source;
    let sign = source.skip_whitespace(end);
    let has_sign = b",;".contains(&source.byte(sign));
    let next = source.skip_whitespace(sign + usize::from(has_sign));
    let marker = scene.marker_at(next);
    let is_opener = marker.as_ref().is_some_and(|marker| marker.role.opens_call());
    let is_sibling = marker.is_none()
        && match (draft.head, draft.body) {
            _ if draft.nest.list.is_some() => {
                has_sign && !source.is_end(next) && !is_ellipsis(source, next)
            }
            (Some(Head::Envelope), _) => envelope::starts_at(scene, next),
            (_, Some(Body::Python)) => {
                let name = name_at(scene, next + usize::from(source.byte(next) == b'['));
                !name.is_empty() && source.byte(name.end) == b'('
            }
            _ => false,
        };
    let wrappers = &draft.nest.wrappers;
    let reopened =
        marker.as_ref().and_then(|it| wrappers.iter().position(|open| open.0 == it.family));
    let staying = if is_opener || is_sibling { reopened.unwrap_or(wrappers.len()) } else { 0 };
    let is_left_open = draft.is_function_open
        || staying < wrappers.len() && !is_open_ended
        || !is_sibling && (draft.nest.list.is_some() || draft.nest.is_fenced);
    if is_left_open {
        let is_at_boundary =
            source.is_end(next) || marker.as_ref().is_some_and(|it| scene.is_boundary(it));
        draft.call.note(lacking_closer(draft, is_at_boundary), end..end);
    }
    draft.nest.wrappers.truncate(staying);
    if !is_sibling {
        (draft.nest.list, draft.nest.is_fenced) = (None, false);
    }
    let is_left_behind = match (&marker, source.byte(next)) {
        (Some(marker), _) if marker.role != Role::Answer => marker.role.opens_argument(),
        (_, b'{') => {
            !(is_sibling || draft.head == Some(Head::Envelopes) && envelope::starts_at(scene, next))
        }
        (_, b'[') if is_sibling => false,
        _ if is_parameter(scene, draft, next) => true,
        _ if is_sibling => false,
        // It closes something that the prompt opened, and that may be reasoning.
        (None, b'<') => source.byte(next + 1) == b'/',
        (_, b'}' | b']' | b')') => true,
        _ => envelope::is_member(scene, next) || has_sign && expression::has_keywords(source, sign),
    };
    if is_left_behind {
        draft.call.note(Kind::StrayText, next..next);
    } else if is_omission(scene, next) {
        draft.call.note(Kind::Placeholder, next..next);
    }
    let is_parted = has_sign && (is_opener || is_sibling || source.is_end(next));
    if is_parted && is_opener {
        draft.call.note(Kind::StrayMarker, sign..sign + 1);
    }
    if is_parted { sign + 1 } else { end }
}

/// Whether one of the tool's parameters is set at `at`, in any syntax.
fn is_parameter<U: Unit>(scene: &Scene<U>, draft: &Draft, at: usize) -> bool {
    let source = scene.source;
    if source.is_end(at) {
        return false;
    }
    let at = Fence::at(source, at).map_or(at, |fence| fence.end);
    let start = source.skip(at, |byte| b"({<\"' \r\n".contains(&byte));
    let name = name_at(scene, start);
    let key = name.start..name.clone().find(|&at| source.byte(at) == b':').unwrap_or(name.end);
    let is_set = || b":=>".contains(&source.byte(source.skip(key.end, |it| b"\"' ".contains(&it))));
    scene.tools.declares(&draft.call.name, &scene.utf8(key.clone())) && is_set()
        || source.starts_with(at, b"Action Input")
}

/// Whether an ellipsis stands at `at`, perhaps in brackets or in a comment.
fn is_omission<U: Unit>(scene: &Scene<U>, at: usize) -> bool {
    let dots = scene.source.skip(at, |byte| b"[(#/*<!- ".contains(&byte));
    is_ellipsis(scene.source, dots) || scene.source.starts_with(dots, b". .")
}
