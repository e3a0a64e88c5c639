//! A JSON object that holds both the name of a tool and its arguments.

use super::draft::{Draft, Ending, Scene};
use super::json;
use super::model::{Body, Head};
use super::words::{is_word, set_name};
use crate::fix::{Kind, Span};
use crate::schema::{EnvelopeKey, envelope_key};
use crate::strict;
use crate::tape::Tape;
use crate::text::Unit;

/// No key of an envelope, and no name, has more characters.
const LONGEST_KEY: usize = 128;

/// The content of the key at `at`, and the start of its value.
fn key_at<U: Unit>(scene: &Scene<U>, at: usize) -> Option<(Span, usize)> {
    let source = scene.source;
    let (key, end) = match source.byte(at) {
        quote @ (b'"' | b'\'') => {
            let mut end = at + 1;
            for _ in 0..LONGEST_KEY {
                if [quote, b'\n', 0].contains(&source.byte(end)) {
                    break;
                }
                end = source.char(end).1;
            }
            (at + 1..end, (source.byte(end) == quote).then_some(end + 1)?)
        }
        _ => {
            let end = source.skip(at, |byte| byte.is_ascii_alphabetic() || byte == b'_');
            (at..end, end)
        }
    };
    let colon = source.skip_whitespace(end);
    (source.byte(colon) == b':' && !key.is_empty())
        .then(|| (key, source.skip_whitespace(colon + 1)))
}

/// Whether a member stands at `at`, as `"key":` does.
pub(super) fn is_member<U: Unit>(scene: &Scene<U>, at: usize) -> bool {
    b"\"'".contains(&scene.source.byte(at)) && key_at(scene, at).is_some()
}

fn role_of<U: Unit>(scene: &Scene<U>, key: &Span) -> Option<EnvelopeKey> {
    envelope_key(&scene.source.text[key.clone()])
}

/// Whether the object at `brace` starts as an envelope does.
pub(super) fn starts_at<U: Unit>(scene: &Scene<U>, brace: usize) -> bool {
    let is_telling = |(key, _): (Span, usize)| {
        role_of(scene, &key).is_some() || scene.tools.schema(&scene.utf8(key)).is_some()
    };
    scene.source.byte(brace) == b'{'
        && key_at(scene, scene.source.skip_whitespace(brace + 1)).is_some_and(is_telling)
}

/// Where the first call starts, if `{"tool_calls": [` is at `brace`.
pub(super) fn list_in_object<U: Unit>(scene: &Scene<U>, brace: usize) -> Option<usize> {
    let (key, value) = key_at(scene, scene.source.skip_whitespace(brace + 1))?;
    (is_word(scene.source, &key, "tool_calls") && scene.source.byte(value) == b'[')
        .then_some(value + 1)
}

/// Reads the envelope at `brace`. Unless the draft is then a call, it is other JSON.
pub(super) fn read<U: Unit>(scene: &Scene<U>, draft: &mut Draft, brace: usize) -> Ending {
    let source = scene.source;
    draft.head = Some(if draft.nest.list.is_some() { Head::Envelopes } else { Head::Envelope });
    draft.bracket = Some(brace);
    let (mut at, mut depth, mut is_known) = (brace + 1, 1, false);
    let (mut has_arguments, mut other) = (false, None);
    // With no marker, only the name of a tool, or a reply that opens so, shows it to be a call.
    let may_be_call = |draft: &Draft, is_known: bool| {
        let is_expected = !scene.tools.is_empty() || scene.formats.is_named();
        draft.is_marked || draft.is_call || is_known || scene.opens_reply && is_expected
    };
    while depth > 0 {
        at = source.skip_whitespace(at);
        let (key, value) = key_at(scene, at).ok_or(at)?;
        let (sign, is_named) = (source.byte(value), !draft.call.name.is_empty());
        let role = role_of(scene, &key);
        if !matches!(role, None | Some(EnvelopeKey::Bookkeeping)) || source.byte(at) != b'"' {
            draft.mark(at);
        }
        let is_string = matches!(sign, b'"' | b'\'');
        at = match role {
            Some(EnvelopeKey::Name | EnvelopeKey::Function) if is_string && !is_named => {
                let end = json::string_end(scene, value, &mut None)?;
                is_known = set_name(scene, draft, content(scene, value..end), value..end);
                end
            }
            Some(EnvelopeKey::Function) if sign == b'{' && depth == 1 && !is_named => {
                (at, depth) = (value + 1, 2);
                continue;
            }
            Some(EnvelopeKey::Arguments) if !has_arguments => {
                let is_plain = sign == b'{' || is_known || draft.is_marked;
                if !may_be_call(draft, is_known) || !is_plain {
                    return Err(at);
                }
                (has_arguments, draft.body) = (true, Some(Body::Json));
                if is_named {
                    draft.commit(scene);
                }
                arguments(scene, draft, value)?
            }
            // The name is the key.
            None if sign == b'{' && !is_named && !has_arguments && other.is_none() => {
                if !set_name(scene, draft, scene.utf8(key.clone()), key.clone()) && !draft.is_marked
                {
                    return Err(at);
                }
                if !draft.is_marked {
                    draft.call.note(Kind::GuessedName, key);
                }
                (has_arguments, draft.body) = (true, Some(Body::Json));
                draft.markers.push(at);
                draft.commit(scene);
                json::arguments(scene, draft, value)?
            }
            Some(EnvelopeKey::Bookkeeping) if !b"{[".contains(&sign) => {
                let end = scalar_end(scene, value)?;
                let is_id = source.text[key.end - 1].byte() == b'd' && is_string;
                draft.call.id = is_id.then(|| content(scene, value..end)).or(draft.call.id.take());
                if draft.head == Some(Head::Envelope) && scene.formats.is_named_row() {
                    draft.call.note(Kind::MarkerVariant, key.clone());
                }
                // Where no arguments follow, this may be one.
                other = other.or((!is_string || is_id).then_some(key));
                end
            }
            _ => {
                // A tool's definition has a name too.
                if is_known && !is_word(source, &key, "description") {
                    draft.commit(scene);
                }
                return Err(at);
            }
        };
        at = source.skip_whitespace(at);
        let has_comma = source.byte(at) == b',';
        at = source.skip_whitespace(at + usize::from(has_comma));
        let depth_before = depth;
        while depth > 0 && source.byte(at) == b'}' {
            depth -= 1;
            at = if depth > 0 { source.skip_whitespace(at + 1) } else { at + 1 };
        }
        match (has_comma, depth < depth_before) {
            (true, true) => draft.call.note(Kind::TrailingComma, at - 1..at),
            (false, false) => return Err(at),
            (false, true) if depth > 0 => at += usize::from(source.byte(at) == b','),
            _ => {}
        }
    }
    if draft.call.name.is_empty() || !has_arguments && !is_known && !draft.is_marked {
        return Err(at);
    }
    if !draft.has_committed {
        draft.commit(scene);
    }
    if !has_arguments {
        let kind = if other.is_some() { Kind::StrayText } else { Kind::MarkerVariant };
        draft.call.note(kind, other.unwrap_or(brace..at));
    }
    Ok(at)
}

fn arguments<U: Unit>(scene: &Scene<U>, draft: &mut Draft, at: usize) -> Ending {
    // A tool's definition has its schema there.
    let is_schema = || {
        key_at(scene, scene.source.skip_whitespace(at + 1)).is_some_and(|(key, value)| {
            is_word(scene.source, &key, "type") && scene.source.starts_with(value, b"\"object\"")
        })
    };
    if !draft.is_marked && is_schema() {
        draft.call.note(Kind::QuotedCall, at..at + 1);
    }
    match scene.source.byte(at) {
        b'{' => json::arguments(scene, draft, at),
        b'"' => json::encoded(scene, draft, at..json::string_end(scene, at, &mut None)?),
        _ if scene.source.starts_with(at, b"null") => {
            draft.call.note(Kind::MarkerVariant, at..at + 4);
            Ok(at + 4)
        }
        _ => Err(at),
    }
}

/// What the string at `span` holds. One that is not JSON's is taken as it stands.
fn content<U: Unit>(scene: &Scene<U>, span: Span) -> Vec<u8> {
    let (written, mut tape) = (scene.utf8(span.start + 1..span.end - 1), Tape::default());
    if written.contains(&b'\\') && strict::parse(&scene.source.text[span], &mut tape).is_ok() {
        return tape.root().as_string().unwrap_or_default().into();
    }
    written
}

fn scalar_end<U: Unit>(scene: &Scene<U>, at: usize) -> Ending {
    match scene.source.byte(at) {
        b'"' | b'\'' => json::string_end(scene, at, &mut None),
        _ => {
            Ok(scene.source.skip(at, |byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte)))
        }
    }
}
