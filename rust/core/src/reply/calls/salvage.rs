//! A call whose head is broken, but still names a tool. Its reading is always a guess.

use super::boundary::{Boundary, boundary_at};
use super::call::utf8;
use super::envelope;
use super::formats::Shape;
use super::head::Head;
use super::tags::{LONGEST_NAME, Role, after, intended_role, short_run};
use super::tools::Tools;
use crate::fix::{Kind, Span};
use crate::source::Source;
use crate::text::Unit;

/// The head that the first name of a tool after `start` makes with the first arguments after that.
pub(super) fn salvaged_head<U: Unit>(
    source: &Source<U>,
    start: usize,
    tools: &Tools,
) -> Option<Head> {
    let (mut at, mut name) = (start, None::<Span>);
    for _ in 0..LONGEST_NAME {
        let shape = match (boundary_at(source, at), &name) {
            _ if source.is_end(at) => return None,
            (Some(Boundary::Tag(tag)), Some(_)) if tag.role == Role::Separator => None,
            (Some(Boundary::Tag(tag)), Some(_)) if tag.role == Role::Key => Some(Shape::Keyed),
            (Some(Boundary::Tag(tag)), Some(_)) if !tag.role.opens_call() => Some(Shape::Tagged),
            (Some(_), _) => return None,
            _ if at > start && starts_like_opener(source, at) => return None,
            (None, Some(_)) if source.byte(at) == b'{' => Some(Shape::NamedJson),
            (None, Some(name)) => opens_element(source, at, name, tools).then_some(Shape::Tagged),
            (None, None) if source.byte(at) == b'{' && envelope::peek(source, at).is_call() => {
                let head = Head::new(start, Shape::Envelope, at..at, at);
                return Some(Head { flaw: Some(Kind::StrayText), ..head });
            }
            (None, None) => {
                name = word_at(source, at, tools);
                None
            }
        };
        if let (Some(shape), Some(name)) = (shape, &name) {
            let head = Head::new(start, shape, name.clone(), at);
            return Some(Head { flaw: Some(Kind::UnreadableCall), ..head });
        }
        at = source.char(at).1.max(name.as_ref().map_or(0, |name| name.end));
    }
    None
}

/// The head of an envelope that has lost its first brace, so that its first key is at `at`.
pub(super) fn braceless_head<U: Unit>(
    source: &Source<U>,
    at: usize,
    tools: &Tools,
) -> Option<Head> {
    let peek = (source.byte(at) == b'"').then(|| envelope::peek(source, at - 1))?;
    let name = peek.name.filter(|name| tools.has(&utf8(&source.text[name.clone()])))?;
    let head = Head::new(at, Shape::NamedJson, name, peek.arguments?);
    Some(Head { flaw: Some(Kind::MissingBracket), closer: Some("}"), ..head })
}

/// Whether an element that names a tool is at `at`, and no definition of that tool.
pub(super) fn is_name_element<U: Unit>(source: &Source<U>, at: usize, tools: &Tools) -> bool {
    let end = |(opener, closer): (&str, &str)| {
        after(source, word_at(source, after(source, at, opener)?, tools)?.end, closer)
    };
    [("<name>", "</name>"), ("<tool_name>", "</tool_name>")]
        .into_iter()
        .find_map(end)
        .is_some_and(|end| after(source, source.skip_whitespace(end), "<description").is_none())
}

fn starts_like_opener<U: Unit>(source: &Source<U>, at: usize) -> bool {
    source.byte(at) == b'<' && intended_role(source, at).is_some_and(|(role, _)| role.opens_call())
}

/// The name of a tool at `at`, if it is a whole word.
pub(super) fn word_at<U: Unit>(source: &Source<U>, at: usize, tools: &Tools) -> Option<Span> {
    let is_of_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let end = (!is_of_word(source.byte_before(at))).then(|| tools.name_at(source, at))??;
    (!is_of_word(source.byte(end))).then_some(at..end)
}

/// Whether `<key>` is at `at`, for a parameter of the tool that is named at `name`.
fn opens_element<U: Unit>(source: &Source<U>, at: usize, name: &Span, tools: &Tools) -> bool {
    let key = || {
        let start = after(source, at, "<")?;
        let end = short_run(source, start, |char| !matches!(char, '<' | '>' | '\n'))?;
        after(source, end, ">").map(|_| utf8(&source.text[start..end]))
    };
    key().is_some_and(|key| {
        let schema = tools.schema(&utf8(&source.text[name.clone()]));
        schema.is_some_and(|schema| schema.parameters().any(|known| known == key))
    })
}

/// The offset after a tag that is named after a tool, and starts with `bracket`: `<` or `</`.
pub(super) fn after_tool_tag<U: Unit>(
    source: &Source<U>,
    at: usize,
    bracket: &str,
    tools: &Tools,
) -> Option<usize> {
    after(source, tools.name_at(source, after(source, at, bracket)?)?, ">")
}
