//! The start of a call: its openers, its name, and the choice of a parser for its arguments.

use super::draft::{Draft, Ending, Scene};
use super::model::{Body, Head};
use super::words::{LONGEST_NAME, is_word, name_at, set_name, tool_as_tag};
use super::{elements, envelope, expression, json, tagged};
use crate::fix::{Kind, Span};
use crate::reply::fence::{Fence, starts_line};
use crate::reply::marker::{Marker, Role};
use crate::reply::syntax::recipient_at;
use crate::source::Source;
use crate::text::Unit;

/// No call has more markers before its name, or between that and its arguments.
const MOST_MARKERS: usize = 10;

/// Reads a call up to the end of its arguments. Unless the draft is then a call, there is none.
pub(super) fn read<U: Unit>(scene: &Scene<U>, draft: &mut Draft, start: usize) -> Ending {
    let (source, mut at) = (scene.source, start);
    for _ in 0..MOST_MARKERS {
        at = source.skip_whitespace(at);
        if let Some(name) = tool_as_tag(scene, at) {
            return named_tag(scene, draft, name);
        }
        at = match scene.marker_at(at).or_else(|| recipient_at(source, at)) {
            Some(marker) if is_opener(scene, &marker) => open(draft, &marker),
            Some(marker) => return named_marker(scene, draft, marker),
            None => match unmarked_opener(scene, draft, at) {
                Some(next) => next,
                None if source.byte(at) == b'{' => return envelope::read(scene, draft, at),
                None => return named_word(scene, draft, at),
            },
        };
    }
    Err(at)
}

/// Whether the name is still to come after this marker.
fn is_opener<U: Unit>(scene: &Scene<U>, marker: &Marker) -> bool {
    match marker.role {
        Role::Wrapper => marker.name.is_empty(),
        Role::Recipient => scene
            .marker_after(marker.span.end)
            .is_some_and(|next| matches!(next.role, Role::Wrapper | Role::Function)),
        role => role == Role::Joint,
    }
}

fn open(draft: &mut Draft, marker: &Marker) -> usize {
    draft.is_call |= !marker.is_weak;
    if marker.role == Role::Wrapper {
        if draft.nest.wrappers.iter().any(|&(family, _)| family == marker.family) {
            draft.call.note(Kind::StrayMarker, marker.span.clone());
            return marker.span.end;
        }
        draft.nest.wrappers.push((marker.family, marker.span.start));
    }
    draft.take(marker)
}

/// Passes a fence, the start of a list, or a word that only leads to the call.
fn unmarked_opener<U: Unit>(scene: &Scene<U>, draft: &mut Draft, at: usize) -> Option<usize> {
    let source = scene.source;
    match source.byte(at) {
        b'`' if draft.is_marked => fence(source, draft, at),
        b'[' if draft.nest.list.is_none() => {
            draft.nest.list = Some(b"]");
            Some(at + 1)
        }
        b'{' if draft.nest.list.is_none() => {
            let first = envelope::list_in_object(scene, at)?;
            draft.nest.list = Some(b"]}");
            draft.markers.push(at);
            Some(first)
        }
        _ => {
            let word = name_at(scene, at);
            let next = scene.marker_at(word.end).map(|marker| marker.role);
            let leads = is_word(source, &word, "function") && next == Some(Role::Joint)
                || is_word(source, &word, "functools") && source.byte(word.end) == b'[';
            if leads {
                draft.markers.push(at);
                draft.is_marked = true;
            }
            // The name of the tool may also head the message that holds the call.
            let is_heading = next == Some(Role::Wrapper) && !draft.is_marked && !word.is_empty();
            (leads || is_heading).then_some(word.end)
        }
    }
}

fn fence<U: Unit>(source: &Source<U>, draft: &mut Draft, at: usize) -> Option<usize> {
    let end = Fence::at(source, at).ok().filter(|_| !draft.nest.is_fenced)?.end;
    draft.nest.is_fenced = true;
    draft.markers.push(at);
    Some(end)
}

/// Reads a call whose name is in a marker. Any other marker is out of place here.
fn named_marker<U: Unit>(scene: &Scene<U>, draft: &mut Draft, marker: Marker) -> Ending {
    draft.is_call |= !marker.is_weak && marker.role.is_of_call();
    if !marker.role.opens_call() || marker.name.is_empty() {
        let is_first = draft.markers.is_empty();
        return Err(if is_first { draft.take(&marker) } else { marker.span.start });
    }
    let end = if marker.role == Role::Wrapper { open(draft, &marker) } else { draft.take(&marker) };
    draft.head = Some(Head::Marker);
    draft.is_function_open = marker.role == Role::Function && !marker.closes_itself;
    let is_known = set_name(scene, draft, scene.utf8(marker.name.clone()), marker.name);
    if !marker.id.is_empty() {
        draft.call.id = Some(scene.utf8(marker.id));
    }
    let at = joints(scene, draft, end);
    let body = body_at(scene, draft, at);
    if !(draft.is_call || is_known || body == Some(Body::Tagged)) {
        return Err(at);
    }
    if marker.closes_itself {
        draft.call.note(Kind::UnreadableCall, marker.span);
        draft.is_call = true;
        return Ok(end);
    }
    arguments(scene, draft, at, body)
}

/// No template names a tag after the tool, so such a call is a guess up to the tag's closer.
fn named_tag<U: Unit>(scene: &Scene<U>, draft: &mut Draft, name: Span) -> Ending {
    let (source, written) = (scene.source, scene.utf8(name.clone()));
    set_name(scene, draft, written.clone(), name.clone());
    draft.call.note(Kind::UnreadableCall, name.clone());
    (draft.is_call, draft.is_marked) = (true, true);
    let mut at = name.end;
    while !source.is_end(at) {
        at = source.len().min(source.find(at, [b'<']) + 1);
        let closer = name_at(scene, at);
        if scene.utf8(closer.clone()).strip_prefix(b"/") == Some(&written) {
            return Ok(closer.end + usize::from(source.byte(closer.end) == b'>'));
        }
    }
    Ok(source.len())
}

/// Reads a call whose name is a bare word.
fn named_word<U: Unit>(scene: &Scene<U>, draft: &mut Draft, start: usize) -> Ending {
    let source = scene.source;
    if let Some(name) = after_label(source, start, "") {
        return action(scene, draft, name);
    }
    let has_label = source.starts_with(start, b"call:");
    let name = name_at(scene, start + if has_label { "call:".len() } else { 0 });
    if name.is_empty() {
        return Err(start);
    }
    draft.markers.extend(has_label.then_some(start));
    draft.head = Some(Head::Word);
    let is_known = set_name(scene, draft, scene.utf8(name.clone()), name.clone());
    let (was_marked, has_colon) = (draft.is_marked, source.byte(name.end) == b':');
    let at = joints(scene, draft, name.end + usize::from(has_colon && was_marked));
    let is_bare_key = || !b"\"'}".contains(&source.byte(source.skip_whitespace(at + 1)));
    let body = match body_at(scene, draft, at) {
        Some(Body::Json) if has_label || at == name.end && was_marked && is_bare_key() => {
            Some(Body::Braced)
        }
        Some(Body::Elements) => None,
        body => body,
    };
    let is_in_list = draft.nest.list.is_some();
    let is_call = match body {
        _ if draft.is_call => true,
        Some(Body::Python) if at == name.end => {
            let has_keywords = expression::has_keywords(source, at);
            match (is_known, scene.opens_reply) {
                (true, true) => true,
                (true, false) => is_in_list || has_keywords && starts_line(source, start),
                (false, opens_reply) => opens_reply && has_keywords && !source.is_end(at + 1),
            }
        }
        Some(Body::Python) | None => false,
        Some(Body::Json) if is_bare_key() => false,
        _ => {
            is_known
                && (at == name.end
                    || draft.is_marked
                    || draft.call.id.is_some()
                    || body == Some(Body::Tagged))
        }
    };
    if is_call { arguments(scene, draft, at, body) } else { Err(at) }
}

/// The offset after ReAct's `Action:`, or with a `word` after `Action Input:`. Either may be
/// numbered, or in bold.
fn after_label<U: Unit>(source: &Source<U>, at: usize, word: &str) -> Option<usize> {
    let after = |at: usize, word: &str| {
        let at = source.skip(at, |byte| b"* ".contains(&byte) || byte.is_ascii_digit());
        source.starts_with(at, word.as_bytes()).then_some(at + word.len())
    };
    let end = after(after(after(at, "Action")?, word)?, ":")?;
    Some(source.skip(end, |byte| b"* ".contains(&byte)))
}

fn action<U: Unit>(scene: &Scene<U>, draft: &mut Draft, start: usize) -> Ending {
    let source = scene.source;
    let ends_words = |&at: &usize| b"\n(\0".contains(&source.byte(at));
    let limit = source.advance(start, LONGEST_NAME);
    let line_end = (start..limit).find(ends_words).unwrap_or(limit);
    let name = name_at(scene, start);
    let words = start..source.skip_back(line_end, |byte| byte.is_ascii_whitespace()).max(start);
    let is_tool = |span: &Span| scene.tools.schema(&scene.utf8(span.clone())).is_some();
    let name = if is_tool(&words) { words } else { name };
    draft.head = Some(Head::Action);
    let is_known = set_name(scene, draft, scene.utf8(name.clone()), name.clone());
    let input = after_label(source, source.skip_whitespace(name.end), "Input");
    let is_enclosed = is_known && source.starts_with(name.end, b"({");
    draft.is_marked = input.is_some() || is_known && name.end == line_end;
    if !draft.is_marked {
        return Err(start);
    }
    draft.body = Some(Body::Json);
    draft.commit(scene);
    if is_enclosed {
        draft.call.note(Kind::MarkerVariant, name.end..name.end + 1);
        let end = json::arguments(scene, draft, name.end + 1)?;
        return if source.byte(end) == b')' { Ok(end + 1) } else { Err(end) };
    }
    let at = input.map_or(name.end, |at| joints(scene, draft, at));
    if source.byte(at) == b'{' {
        return json::arguments(scene, draft, at);
    }
    let end = source.find(at, [b'\n']);
    let kind = if input.is_some() { Kind::PositionalArgument } else { Kind::UnreadableCall };
    draft.call.note(kind, at..end);
    Ok(end)
}

/// Passes what stands between a name and its arguments.
fn joints<U: Unit>(scene: &Scene<U>, draft: &mut Draft, mut at: usize) -> usize {
    let source = scene.source;
    // A tag's prefix is a marker of its own only where no tag follows.
    let is_prefixed = |at| source.byte(at) == b']' && elements::starts_at(source, at);
    for _ in 0..MOST_MARKERS {
        at = source.skip_whitespace(at);
        at = match scene.marker_at(at) {
            Some(marker) if marker.role == Role::Joint && !is_prefixed(at) => draft.take(&marker),
            Some(marker) if marker.role == Role::Id => {
                let id = name_at(scene, draft.take(&marker));
                draft.call.id = Some(scene.utf8(id.clone()));
                id.end
            }
            Some(marker) if marker.role == Role::Unknown => {
                draft.call.note(Kind::UnknownToken, marker.span.clone());
                draft.take(&marker)
            }
            None if draft.is_marked && source.starts_with(at, b"json") => at + "json".len(),
            None if draft.is_marked && source.byte(at) == b'`' => match fence(source, draft, at) {
                Some(end) => end,
                None => break,
            },
            _ => break,
        };
    }
    at
}

/// The way in which the arguments at `at` are written. `None` if none start there.
fn body_at<U: Unit>(scene: &Scene<U>, draft: &Draft, at: usize) -> Option<Body> {
    let role = scene.marker_at(at).map(|marker| marker.role);
    match scene.source.byte(at) {
        _ if role.is_some_and(Role::opens_argument) && !is_element(scene, draft, at) => {
            Some(Body::Tagged)
        }
        b'{' | b'(' if role.is_some() => None,
        b'{' if scene.formats.is_only(Body::Braced) => Some(Body::Braced),
        b'{' => Some(Body::Json),
        b'(' => Some(Body::Python),
        _ if role.is_some_and(|role| role.opens_call() && !is_element(scene, draft, at)) => None,
        _ => is_element(scene, draft, at).then_some(Body::Elements),
    }
}

/// Whether a tag at `at` is named after a key, though the table may have its name.
fn is_element<U: Unit>(scene: &Scene<U>, draft: &Draft, at: usize) -> bool {
    let is_listed = || scene.marker_at(at).is_some_and(|it| it.role.is_of_call() && !it.is_weak);
    draft.is_function_open
        && elements::starts_at(scene.source, at)
        && (scene.source.byte(at) != b'<' || !is_listed())
}

fn arguments<U: Unit>(
    scene: &Scene<U>,
    draft: &mut Draft,
    at: usize,
    body: Option<Body>,
) -> Ending {
    draft.body = body;
    // The first marker of the arguments tells formats apart too.
    draft.markers.extend((body == Some(Body::Tagged)).then_some(at));
    draft.commit(scene);
    match body {
        Some(Body::Json) => json::arguments(scene, draft, at),
        Some(Body::Tagged) => tagged::read(scene, draft, at),
        Some(Body::Elements) => elements::read(scene, draft, at),
        Some(Body::Python | Body::Braced) => expression::read(scene, draft, at),
        // Without arguments, only a marker shows that the name is whole.
        None => scene.marker_at(at).filter(|it| scene.is_boundary(it)).map(|_| at).ok_or(at),
    }
}
