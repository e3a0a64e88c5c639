//! What is left of a marker that has lost a piece. It is no content, and no prose.

use super::boundary::boundary_at;
use super::formats::{ELEMENT_TOKENS, NESTED_PREFIX};
use super::head::head_at;
use super::salvage::word_at;
use super::tags::{LONGEST_NAME, Role, after, intended_role, short_run, spellings, tag_at};
use super::tools::Tools;
use crate::fix::Span;
use crate::source::Source;
use crate::text::Unit;

/// What stands before the `=` in the tags that name a tool.
const NAMING_WORDS: [&str; 3] = ["function", "invoke name", "call tool"];

/// The ends of the markers with a `wanted` role that are at `at` but for their first or last sign.
fn remnant_ends<U: Unit>(
    source: &Source<U>,
    at: usize,
    wanted: fn(Role) -> bool,
) -> impl Iterator<Item = usize> {
    let is_whole = tag_at(source, at).is_some();
    spellings()
        .filter(move |&(role, spelling)| {
            wanted(role) && spelling.ends_with(['>', ']']) && !is_whole
        })
        .flat_map(|(_, spelling)| [&spelling[1..], &spelling[..spelling.len() - 1]])
        .filter_map(move |remnant| after(source, at, remnant))
}

/// The offset after a call's closer that has lost a bracket, if markup or nothing follows it.
pub(super) fn after_broken_closer<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    remnant_ends(source, at, Role::closes_call).find(|&end| {
        let next = source.skip_whitespace(end);
        source.is_end(next) || boundary_at(source, next).is_some()
    })
}

/// The offset after one of the tokens that Kimi K3's tags are made of.
pub(super) fn after_element_token<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    ELEMENT_TOKENS.iter().find_map(|token| after(source, at, token))
}

/// Where the call starts that follows a wrapper which has lost a bracket.
pub(super) fn after_broken_wrapper<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    remnant_ends(source, at, |role| role == Role::Wrapper)
        .map(|end| source.skip_whitespace(end))
        .find(|&next| head_at(source, next).is_some_and(|(head, _)| head.has_arguments(source)))
}

/// Whether enough of a tag that names one of the tools is at `at`.
pub(super) fn is_broken_function<U: Unit>(source: &Source<U>, at: usize, tools: &Tools) -> bool {
    let at = after(source, at, NESTED_PREFIX).unwrap_or(at);
    let is_sign = |char: char| "</|｜".contains(char);
    let mut word = short_run(source, at, is_sign).unwrap_or(at);
    if let Some(end) = ["DSML", "open"].iter().find_map(|token| after(source, word, token)) {
        word = short_run(source, end, |char| is_sign(char) || " >".contains(char)).unwrap_or(end);
    }
    let name = NAMING_WORDS
        .iter()
        .find_map(|naming| after(source, word, naming))
        .and_then(|end| short_run(source, end, |char| "=\"".contains(char)));
    name.is_some_and(|name| word_at(source, name, tools).is_some())
}

/// A piece of the value's own tags at its start or its end, which may have been written twice.
pub(super) fn remnant_in_value<U: Unit>(text: &[U], value: &Span, key: &Span) -> Option<Span> {
    let (content, key) = (&text[value.clone()], &text[key.clone()]);
    let source = Source::new(content, true);
    let key_tag = |at: usize, bracket: &str| {
        let name = after(&source, at, bracket)?;
        content[name..].starts_with(key).then_some(name + key.len())
    };
    let is_whole = |name_end: usize| source.byte(name_end) == b'>';
    let lacks = |bracket: &str| (0..content.len()).all(|at| key_tag(at, bracket).is_none());
    let token = |at: usize| after_element_token(&source, at);
    let first = token(0).or_else(|| key_tag(0, "<").filter(|&end| is_whole(end) && lacks("</")));
    let last = || {
        let end = source.skip_back(content.len(), |byte| byte.is_ascii_whitespace());
        let mut word = (end.saturating_sub(LONGEST_NAME)..end)
            .rev()
            .take_while(|&at| !source.byte(at).is_ascii_whitespace());
        let at = word.find(|&at| source.byte(at) == b'<')?;
        let is_broken_closer = tag_at(&source, at).is_none()
            && intended_role(&source, at).is_some_and(|(role, _)| role == Role::ValueEnd);
        let is_lone_closer =
            key_tag(at, "</").is_some_and(|name| is_whole(name) && name + 1 == end) && lacks("<");
        (is_broken_closer || is_lone_closer || token(at) == Some(end)).then_some(at..end)
    };
    let found = first.map(|end| 0..end).or_else(last)?;
    Some(value.start + found.start..value.start + found.end)
}
