//! The tags that open a raw argument, as formats write them and as models stray from that.

use super::boundary::boundary_at;
use super::call::utf8;
use super::tagged::Setting;
use super::tags::{Role, Tag, after, is_cut_tag, short_run, tag_at};
use crate::fix::{Kind, Span};
use crate::source::Source;
use crate::text::Unit;

/// The start of an argument.
pub(super) struct Opening {
    pub key: Span,
    /// Where the value starts.
    pub end: usize,
    pub tag: Option<Tag>,
    pub is_element: bool,
    pub flaw: Option<Kind>,
}

pub(super) fn opening_at<U: Unit>(
    source: &Source<U>,
    at: usize,
    setting: &Setting<'_>,
) -> Option<Opening> {
    match tag_at(source, at) {
        Some(tag) if tag.role == Role::Value => {
            let variant = tag.is_variant.then_some(Kind::MarkerVariant);
            // Without its `>`, a tag does not show where the key ends and the value starts.
            let lacks_bracket = source.byte_before(tag.span.end) != b'>';
            let flaw = match source.byte(tag.span.end) {
                _ if tag.attributes.has_unknown => Some(Kind::StrayText),
                next if lacks_bracket && next != b'\n' => Some(Kind::AmbiguousBoundary),
                // A decoder that puts spaces around special tokens has put some in the value.
                b' ' if tag.is_variant && source.byte_before(tag.span.end - 1) == b'|' => {
                    Some(Kind::AmbiguousBoundary)
                }
                _ => variant,
            };
            let (key, end) = (tag.attributes.name.clone()?, tag.span.end);
            Some(Opening { key, end, tag: Some(tag), is_element: false, flaw })
        }
        Some(tag) if tag.role == Role::Key => {
            let (start, repeats) = pass_repeats(source, tag.span.end, Role::Key);
            keyed_opening(source, start, tag.is_variant || repeats)
        }
        // GLM may repeat the opener of the call for that of a key.
        Some(tag) if tag.role == Role::Wrapper => keyed_opening(source, tag.span.end, true)
            .filter(|opening| setting.declares(&utf8(&source.text[opening.key.clone()]))),
        Some(_) => None,
        None if source.byte(at) == b'<' => {
            let key = at + 1..short_run(source, at + 1, |char| !matches!(char, '<' | '>' | '\n'))?;
            let end = after(source, key.end, ">")?;
            let flaw = Some(Kind::MarkerVariant);
            (setting.declares(&utf8(&source.text[key.clone()]))).then_some(Opening {
                key,
                end,
                tag: None,
                is_element: true,
                flaw,
            })
        }
        None => {
            short_run(source, at, |char| char.is_alphanumeric() || "_-".contains(char))
                .filter(|&end| end > at && source.byte(end) == b'<')?;
            keyed_opening(source, at, true)
        }
    }
}

/// From a key at `start`, through its closer and the value's opener.
fn keyed_opening<U: Unit>(source: &Source<U>, start: usize, is_variant: bool) -> Option<Opening> {
    let end = short_run(source, start, |char| char != '<')?;
    let key_start = source.skip_whitespace(start).min(end);
    let key = key_start..source.skip_back(end, |byte| byte.is_ascii_whitespace()).max(key_start);
    let closer = tag_at(source, end)?;
    match closer.role {
        Role::KeyEnd => {}
        Role::Value if closer.attributes.name.is_none() && source.byte_before(start) == b'>' => {
            let (end, flaw) = (closer.span.end, Some(Kind::MissingCloser));
            return Some(Opening { key, end, tag: Some(closer), is_element: false, flaw });
        }
        _ => return None,
    }
    let (end, repeats) = pass_repeats(source, closer.span.end, Role::KeyEnd);
    let next = source.skip_whitespace(end);
    let (end, flaw, tag) = match tag_at(source, next).filter(|tag| tag.role == Role::Value) {
        Some(tag) => {
            let is_variant = is_variant || repeats || closer.is_variant || tag.is_variant;
            (tag.span.end, is_variant.then_some(Kind::MarkerVariant), tag)
        }
        None if next == end => (end, Some(Kind::MarkerVariant), closer),
        None => (next, Some(Kind::AmbiguousBoundary), closer),
    };
    // The opener may be written twice, or be broken.
    let closer = tag_at(source, end).filter(|tag| tag.role == Role::ValueEnd);
    let word = match closer {
        Some(tag) if boundary_at(source, source.skip_whitespace(tag.span.end)).is_none() => end + 2,
        _ => after(source, end, "<").unwrap_or(end),
    };
    let flaw = after(source, word, "arg_value").map(|_| Kind::AmbiguousBoundary).or(flaw);
    Some(Opening { key, end, tag: Some(tag), is_element: false, flaw })
}

/// The offset after a second tag with this role, and whether there is one.
fn pass_repeats<U: Unit>(source: &Source<U>, at: usize, role: Role) -> (usize, bool) {
    tag_at(source, at)
        .filter(|tag| tag.role == role)
        .map_or((at, false), |tag| (tag.span.end, true))
}

/// Whether the text ends inside the tags that open an argument.
pub(super) fn is_cut_argument<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let key_end = tag_at(source, at)
        .filter(|tag| tag.role == Role::Key)
        .and_then(|tag| short_run(source, tag.span.end, |char| char != '<'));
    match key_end {
        Some(end) => source.is_end(end) || is_cut_tag(source, end),
        None => !source.is_end(at) && is_cut_tag(source, at),
    }
}
