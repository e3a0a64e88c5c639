//! From a call's opener to its arguments: the name, the id, and the shape of what follows.

use super::boundary::boundary_at;
use super::formats::{Formats, JSON_ELEMENT, NESTED_PREFIX, Shape};
use super::tags::{Role, Tag, after, is_cut_tag, short_run, tag_at};
use crate::fix::{Kind, Span};
use crate::reply::fence::Fence;
use crate::source::Source;
use crate::text::Unit;

/// The start of a call.
#[derive(Debug, Clone)]
pub(super) struct Head {
    pub start: usize,
    pub shape: Shape,
    /// The tag that names the tool.
    pub function: Option<Tag>,
    /// Empty in an envelope.
    pub name: Span,
    pub id: Option<Span>,
    /// The formats that have the markers in it, if it has any.
    pub formats: Formats,
    pub is_variant: bool,
    /// A guess that reading it took.
    pub flaw: Option<Kind>,
    /// What closes a fence or a parenthesis that it opened.
    pub closer: Option<&'static str>,
    /// Where the arguments or the envelope start, or should.
    pub body: usize,
}

impl Head {
    pub fn new(start: usize, shape: Shape, name: Span, body: usize) -> Self {
        Self {
            start,
            shape,
            function: None,
            name,
            id: None,
            formats: Formats::ALL,
            is_variant: false,
            flaw: None,
            closer: None,
            body,
        }
    }

    /// Whether arguments follow, in any shape.
    pub fn has_arguments<U: Unit>(&self, source: &Source<U>) -> bool {
        match self.shape {
            Shape::Tagged | Shape::Keyed => tag_at(source, source.skip_whitespace(self.body))
                .is_some_and(|tag| matches!(tag.role, Role::Key | Role::Value)),
            Shape::NamedJson | Shape::FencedJson => source.byte(self.body) == b'{',
            _ => true,
        }
    }
}

pub(super) fn is_name_char(char: char) -> bool {
    char.is_alphanumeric() || matches!(char, '_' | '-' | '.' | ':')
}

pub(super) fn name_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Span> {
    let starts = |char: char| char.is_alphanumeric() || char == '_';
    let end = starts(source.char(at).0)
        .then(|| short_run(source, at, |char| is_name_char(char) || char == '/'))??;
    Some(at..end)
}

/// The head at `at`, after any wrappers. For a list of calls, that of the first, and the offset of
/// the list's bracket.
pub(super) fn head_at<U: Unit>(source: &Source<U>, at: usize) -> Option<(Head, Option<usize>)> {
    let (inside, closer) = after_fence(source, at);
    let is_list = source.byte(inside) == b'[' && tag_at(source, inside).is_none();
    let first = if is_list { source.skip_whitespace(inside + 1) } else { inside };
    let head = match source.byte(first) {
        b'{' => Head::new(first, Shape::Envelope, first..first, first),
        _ => named_head(source, first).filter(|head| !is_list || head.shape == Shape::Python)?,
    };
    Some((Head { closer: closer.or(head.closer), ..head }, is_list.then_some(inside)))
}

pub(super) fn after_fence<U: Unit>(source: &Source<U>, at: usize) -> (usize, Option<&'static str>) {
    match (source.byte(at) == b'`').then(|| Fence::at(source, at)) {
        Some(Ok(fence)) => (source.skip_whitespace(fence.end), Some("```")),
        _ => (at, None),
    }
}

fn after_json_element<U: Unit>(
    source: &Source<U>,
    at: usize,
) -> Option<(usize, Option<&'static str>)> {
    let (opener, closer) = JSON_ELEMENT;
    let attributes_end = short_run(source, after(source, at, opener)?, |char| char != '<')?;
    Some((source.skip_whitespace(after(source, attributes_end, "<|sep|>")?), Some(closer)))
}

fn named_head<U: Unit>(source: &Source<U>, at: usize) -> Option<Head> {
    let mut head = match tag_at(source, at) {
        Some(tag) if tag.role == Role::Function => {
            let head = Head::new(at, Shape::Tagged, tag.attributes.name.clone()?, tag.span.end);
            Head { id: tag.attributes.id.clone(), function: Some(tag), ..head }
        }
        Some(_) => return None,
        None => {
            let name = name_at(source, at)?;
            Head::new(at, Shape::Keyed, name.clone(), name.end)
        }
    };
    match &head.function {
        Some(tag) if tag.attributes.closes_itself => return Some(head),
        Some(_) => {}
        None => {
            if let Some(name) = after(source, at, "call:") {
                return braced_head(source, at, name);
            }
            pass_separators(source, &mut head);
        }
    }
    let mut next = source.skip_whitespace(head.body);
    if head.function.is_some() && b"=,>".contains(&source.byte(next)) {
        (next, head.is_variant) = (source.skip_whitespace(next + 1), true);
    }
    let (inside, fence) =
        after_json_element(source, next).unwrap_or_else(|| after_fence(source, next));
    let in_brackets = || source.skip_whitespace(next + 1);
    match (source.byte(inside), head.shape) {
        (b'{', Shape::FencedJson) => (head.body, head.closer) = (inside, fence),
        (b'{', _) => (head.shape, head.body, head.closer) = (Shape::NamedJson, inside, fence),
        (bracket @ (b'(' | b'['), Shape::Tagged) if source.byte(in_brackets()) == b'{' => {
            (head.shape, head.body) = (Shape::NamedJson, in_brackets());
            (head.closer, head.is_variant) = (Some(if bracket == b'(' { ")" } else { "]" }), true);
        }
        (b'(', _) if next == head.body => head.shape = Shape::Python,
        (_, Shape::Tagged) if after(source, next, NESTED_PREFIX).is_some() => {
            head.shape = Shape::Nested;
        }
        (_, Shape::Keyed) if !ends_bare_name(source, next) => return None,
        _ => {}
    }
    Some(head)
}

/// Whether a marker or the end of the text follows a name, perhaps after a key that lost its tag.
fn ends_bare_name<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let after_key = || name_at(source, at).and_then(|key| tag_at(source, key.end));
    source.is_end(at)
        || boundary_at(source, at).is_some()
        || is_cut_tag(source, at)
        || after_key().is_some_and(|tag| tag.role == Role::KeyEnd)
}

fn pass_separators<U: Unit>(source: &Source<U>, head: &mut Head) {
    // DeepSeek may mix its two formats, and write a separator on each side of the name.
    for wanted in [Role::Id, Role::Separator, Role::Separator] {
        let tag = tag_at(source, source.skip_whitespace(head.body));
        let Some(tag) = tag.filter(|tag| tag.role == wanted) else { continue };
        head.is_variant |= tag.is_variant | !head.formats.narrow(tag.formats);
        (head.shape, head.body) = (Shape::NamedJson, tag.span.end);
        let Some(word) = name_at(source, source.skip_whitespace(head.body)) else { continue };
        if wanted == Role::Id {
            (head.body, head.id) = (word.end, Some(word));
        } else if after(source, head.name.start, "function") == Some(head.name.end) {
            (head.shape, head.body, head.name) = (Shape::FencedJson, word.end, word);
        }
    }
}

fn braced_head<U: Unit>(source: &Source<U>, start: usize, name: usize) -> Option<Head> {
    let name = name_at(source, source.skip_spaces(name)).unwrap_or(name..name);
    let body = source.skip_spaces(name.end);
    let has_body = b"{(".contains(&source.byte(body)) || source.is_end(body);
    let head = Head::new(start, Shape::Braced, name, body);
    (has_body || boundary_at(source, body).is_some())
        .then_some(Head { is_variant: source.byte(body) == b'(', ..head })
}
