//! The header of a turn or of a message, whose words say whose it is and what it holds.

use super::marker::{CHANNEL, MESSAGE_HEADER, Marker, Role};
use super::table::MESSAGE;
use super::tag::tag_at;
use crate::fix::Span;
use crate::source::Source;
use crate::text::Unit;

/// No header of a message has more words and tokens.
const MOST_PARTS: usize = 16;

/// The whole header that `first` starts.
pub(super) fn header<U: Unit>(source: &Source<U>, first: Marker) -> Marker {
    let Span { start, end } = first.span;
    let word = end..source.skip(end, |byte| byte.is_ascii_lowercase());
    let says = |known: &str| source.starts_with(end, known.as_bytes());
    let (role, end) = match first.role {
        _ if first.family == CHANNEL => (Role::Unknown, start),
        Role::Assistant => (Role::Assistant, end),
        _ if says("assistant") => (Role::Assistant, end + "assistant".len()),
        _ if says("model") => (Role::Assistant, end + "model".len()),
        _ if says("user") || says("system") || says("developer") => (Role::Prompt, word.end),
        _ if !word.is_empty() => (Role::Response, word.end),
        _ if source.byte(end) == b'<' => (Role::Token, end),
        _ => (Role::Unknown, end),
    };
    let plain = Marker { role, span: start..end.max(first.span.end), ..first };
    let may_go_on = role == Role::Assistant || plain.family == CHANNEL;
    let message = may_go_on.then(|| message_header(source, end)).flatten();
    message.map_or(plain, |found| Marker { span: start..found.span.end, ..found })
}

/// The header at `start` that has a channel or a recipient, as in `to=functions.f<|channel|>commentary
/// json<|message|>`. One whose tokens were stripped ends at its JSON.
pub(super) fn message_header<U: Unit>(source: &Source<U>, start: usize) -> Option<Marker> {
    let is = |word: &Span, known: &str| {
        word.len() == known.len() && source.starts_with(word.start, known.as_bytes())
    };
    let (mut at, mut role, mut recipients, mut name) = (start, Role::Token, 0, 0..0);
    let mut follows_channel = false;
    for part in 0..MOST_PARTS {
        at = source.skip_spaces(at);
        let tag = (source.byte(at) == b'<').then(|| tag_at(source, at)).flatten();
        let is_last = tag.as_ref().is_some_and(|tag| tag.family == MESSAGE);
        if is_last && part > 0 || source.byte(at) == b'{' && recipients > 0 {
            let role = if recipients > 0 { Role::Recipient } else { role };
            let (span, name) = (start..tag.map_or(at, |tag| tag.span.end), name);
            let name = if recipients == 1 { name } else { 0..0 };
            let (family, is_token) = (MESSAGE_HEADER, true);
            return Some(Marker { role, family, span, name, is_token, ..Marker::default() });
        }
        if let Some(tag) = tag {
            at = tag.takes_words().then_some(tag.span.end)?;
            follows_channel = tag.family == CHANNEL;
            continue;
        }
        let is_addressed = source.starts_with(at, b"to=");
        if part == 0 && !is_addressed {
            return None;
        }
        let first = at + if is_addressed { "to=".len() } else { 0 };
        let word = first..source.skip(first, |byte| byte > b' ' && !b"<{".contains(&byte));
        at = Some(word.end).filter(|&end| end > at)?;
        if is(&word, "analysis") || is_addressed && is(&word, "self") {
            role = Role::Reasoning;
        } else if is(&word, "final") || is_addressed && is(&word, "user") {
            role = Role::Final;
        } else if is_addressed && !is(&word, "assistant")
            || source.starts_with(first, b"functions.")
        {
            (recipients, name) = (recipients + 1, word);
        } else if follows_channel && !source.starts_with(first, b"comment") {
            role = Role::Unknown;
        }
        follows_channel = false;
    }
    None
}
