//! A string that has swallowed the markup after it. A server's parser makes one when the model
//! closes an argument with the wrong tag, and the arguments that follow are lost in it.

use super::boundary::is_mentioned;
use super::tags::{Role, Tag, TagFilter, tag_at};
use crate::source::Source;

/// Whether the first call markup in a string is the end of an argument that did not start in it.
pub(crate) fn has_swallowed_markup(content: &[u8]) -> bool {
    let mut brackets = memchr::memchr_iter(b'<', content).peekable();
    let Some(&first) = brackets.peek() else { return false };
    let source = Source::new(content, true);
    let filter = TagFilter::new(&source, first);
    let may_be_tag = |&at: &usize| {
        filter.passes(content, at) || content[at..].iter().take(16).any(|&byte| byte == b':')
    };
    let mut tags = brackets
        .filter(may_be_tag)
        .filter_map(|at| tag_at(&source, at))
        .filter(|tag| !tag.is_improvised());
    let Some(tag) = tags.next() else { return false };
    let (before, next) = (&content[..tag.span.start], source.skip_whitespace(tag.span.end));
    match tag.role {
        Role::Key | Role::Value => {
            let is_unclosed = || {
                let closes = |tag: Tag| tag.role == Role::ValueEnd;
                !tag.attributes.closes_itself
                    && !is_mentioned(&source, tag.span.start)
                    && !tags.any(closes)
            };
            (tag.role == Role::Key || tag.attributes.name.is_some() || !tag.is_variant)
                && (ends_with_unopened_closer(before.trim_ascii_end())
                    || !before.is_empty() && { is_unclosed }())
        }
        Role::ValueEnd | Role::KeyEnd | Role::FunctionEnd => {
            let is_in_sentence = is_mentioned(&source, tag.span.start) && source.is_end(next);
            let ends_in_tag = content.trim_ascii_end().ends_with(b">");
            let goes_on = |tag: Tag| ends_in_tag || !tag.role.closes_call();
            (source.is_end(next) || tag_at(&source, next).is_some_and(goes_on))
                && !is_in_sentence
                && (tag.is_variant
                    || content[tag.span.start + 1] != b'/'
                    || ends_with_unopened_closer(&content[..tag.span.end]))
        }
        _ => false,
    }
}

/// Whether the text ends with `</name>`, and has no `<name` before that.
fn ends_with_unopened_closer(text: &[u8]) -> bool {
    let Some(bracket) = memchr::memrchr(b'<', text) else { return false };
    let name = text[bracket..].strip_prefix(b"</").and_then(|rest| rest.strip_suffix(b">"));
    name.is_some_and(|name| {
        memchr::memmem::find(&text[..bracket], &[b"<", name].concat()).is_none()
    })
}
