//! The steps of a ReAct prompt: `Action:`, `Action Input:`, and those that a model invents.

use super::call::utf8;
use super::formats::{Formats, Shape};
use super::head::{Head, after_fence, name_at};
use super::tags::{after, short_run};
use super::tools::Tools;
use crate::source::Source;
use crate::text::Unit;

/// The action at `start`. One that names a tool need not have the label of its input.
pub(super) fn react_head<U: Unit>(source: &Source<U>, start: usize, tools: &Tools) -> Option<Head> {
    let is_trim = |byte: u8| b" \t`*\"'[]".contains(&byte);
    let name = name_at(source, source.skip(after_label(source, start, &["Action"])?, is_trim))?;
    let next = source.skip(name.end, |byte| is_trim(byte) || byte.is_ascii_whitespace());
    let head = Head { formats: Formats::REACT, ..Head::new(start, Shape::NamedJson, name, next) };
    if let Some(input) = after_label(source, next, &["Action", "Input"]) {
        let (body, closer) = after_fence(source, source.skip_whitespace(input));
        return Some(Head { body, closer, ..head });
    }
    let head = Head { is_variant: true, ..head };
    match source.byte(next) {
        _ if !tools.has(&utf8(&source.text[head.name.clone()])) => None,
        b'(' if next > head.name.end => None,
        b'(' if source.byte(next + 1) == b'{' => {
            Some(Head { body: next + 1, closer: Some(")"), ..head })
        }
        b'(' => Some(Head { shape: Shape::Python, ..head }),
        sign => (sign == b'{' || source.is_end(next) || is_invented(source, next)).then_some(head),
    }
}

/// Whether a step that only the tool's answer could lead to starts at `at`.
pub(super) fn is_invented<U: Unit>(source: &Source<U>, at: usize) -> bool {
    // A stop string may have taken the colon.
    after(source, at, "Observation").is_some()
        || after_label(source, at, &["Observation"]).is_some()
        || after_label(source, at, &["Final", "Answer"]).is_some()
}

/// The offset after a step's label, which may be numbered or bold.
pub(super) fn after_label<U: Unit>(source: &Source<U>, at: usize, words: &[&str]) -> Option<usize> {
    let after_bold = |at: usize| after(source, at, "**").unwrap_or(at);
    let is_filler = |char: char| matches!(char, ' ' | '0'..='9');
    let after_word = |at, word: &&str| short_run(source, after(source, at, word)?, is_filler);
    let end = words.iter().try_fold(after_bold(at), after_word)?;
    after(source, after_bold(end), ":").map(after_bold)
}
