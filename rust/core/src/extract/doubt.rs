//! When a value that stands out may not be the answer after all.
//!
//! A later value in mid-sentence is mostly a remark on the answer. It is a rival when it has the
//! same shape, and the words or the layout say that it is the answer or the other an example.

use foldhash::HashSet;

use super::context::{end_of_preceding, is_citation, is_set_off};
use crate::fix::Span;
use crate::reading::Reading;
use crate::source::{Source, is_line_break};
use crate::tape::{Value, View};
use crate::text::Unit;

const EXAMPLE_WORDS: &[&str] =
    &["example", "e.g", "for instance", "template", "schema:", "input:", "expected", "you gave"];
const ANSWER_WORDS: &[&str] = &["answer", "actually", "correct", "final", "should be", "boxed"];
/// How far before a value such words count.
const LONGEST_LEAD: usize = 80;
/// These take back what went before, so they count on earlier lines too, and from further away.
const RETRACTING_WORDS: &[&str] = &[
    "sorry",
    "apolog",
    "oops",
    "whoops",
    "wait",
    "hmm",
    "mistake",
    "wrong",
    "incorrect",
    "typo",
    "i mean",
    "scratch that",
    "ignore",
    "disregard",
    "second thought",
    "reflection",
    "reconsider",
    "revis",
    "updat",
    "fixed",
    "rather",
    "instead",
    "actually",
    "correction",
];
const LONGEST_RETRACTION: usize = 240;
/// Where none of these is, the words above could be there in another language.
const ENGLISH_WORDS: &[&str] = &[
    "the",
    "if",
    "would",
    "not",
    "with",
    "of",
    "to",
    "it",
    "for",
    "this",
    "that",
    "and",
    "or",
    "you",
    "note",
    "here",
    "when",
    "like",
    "such",
    "than",
    "be",
    "are",
    "is",
    "use",
    "means",
    "see",
    "from",
    "otherwise",
];
/// What leads to `[3]` when it is a value and no citation.
const LINKING_WORDS: &[&str] =
    &["is", "are", "was", "were", "be", "as", "get", "gives", "returns", "just", "only"];

/// What a value that is outranked by an earlier one says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    None,
    /// Either may be the answer.
    Open,
    /// The earlier one is an example.
    Example,
}

pub(super) fn cast_by<U: Unit>(source: &Source<U>, earlier: &Reading, later: &Reading) -> Doubt {
    if earlier.tape.is_empty() || later.tape.is_empty() {
        return Doubt::None;
    }
    let start = later.span.start;
    let is_alike = has_shape_of(later.tape.root(), earlier.tape.root());
    let is_apart = is_set_off(source, start) || follows_bullet(source, start);
    let is_record = matches!(later.tape.root().view(), View::Object(members) if members.len() > 0);
    if (is_alike || is_apart && is_record) && is_example(source, earlier.span.start) {
        Doubt::Example
    } else if is_alike && (is_apart || may_be_called_answer(source, earlier.span.end, start)) {
        Doubt::Open
    } else {
        Doubt::None
    }
}

fn may_be_called_answer<U: Unit>(source: &Source<U>, from: usize, start: usize) -> bool {
    let mut lead = from.max(start.saturating_sub(LONGEST_RETRACTION))..=start;
    is_called_answer(source, from, start) || !lead.any(|end| ends_word(source, end, ENGLISH_WORDS))
}

/// Whether one of `words`, whole, ends at `end`.
fn ends_word<U: Unit>(source: &Source<U>, end: usize, words: &[&str]) -> bool {
    let is_it = |word: &&str| {
        end.checked_sub(word.len()).is_some_and(|start| {
            source.starts_with_any_case(start, word.as_bytes())
                && !source.byte_before(start).is_ascii_alphabetic()
        })
    };
    !source.byte(end).is_ascii_alphabetic() && words.iter().any(is_it)
}

/// Whether the words between `from` and the value at `start` put it in the place of another.
fn is_called_answer<U: Unit>(source: &Source<U>, from: usize, start: usize) -> bool {
    let lead = from.max(start.saturating_sub(LONGEST_RETRACTION))..start;
    line_has(source, start, ANSWER_WORDS) || has_word(source, lead, RETRACTING_WORDS)
}

/// Whether the sentence presents the `[3]` at `start` as a value. `from` ends the one before.
pub(super) fn is_presented<U: Unit>(source: &Source<U>, from: Option<usize>, start: usize) -> bool {
    let end = end_of_preceding(source, start);
    let is_subscript = source.byte_before(start).is_ascii_alphabetic();
    !is_subscript
        && (matches!(source.char_before(end).0, ':' | '：' | '=')
            || ends_word(source, end, LINKING_WORDS)
            || from.is_some_and(|from| is_called_answer(source, from, start)))
}

/// A piece that a remark quotes has fewer keys than the whole, or other elements.
fn has_shape_of(later: Value, earlier: Value) -> bool {
    match (later.view(), earlier.view()) {
        (View::Object(own), View::Object(mut wanted)) if own.len() >= wanted.len() => {
            let keys: HashSet<_> = own.map(|(key, _)| key).collect();
            // A long key of the earlier value is not hashed anew for each small remark.
            let longest = keys.iter().map(|key| key.len()).max().unwrap_or(0);
            wanted.all(|(key, _)| key.len() <= longest && keys.contains(key))
        }
        (View::Array(mut own), View::Array(mut wanted)) if !is_citation(later) => {
            let is_text = |value: Value| value.as_string().is_some();
            own.next().zip(wanted.next()).is_none_or(|(one, other)| is_text(one) == is_text(other))
        }
        _ => false,
    }
}

/// Whether the line that leads to the value at `start`, or to its fence, calls it an example.
fn is_example<U: Unit>(source: &Source<U>, start: usize) -> bool {
    let back = |at: usize, wanted: fn(u8) -> bool| {
        let from = at.saturating_sub(LONGEST_LEAD);
        (from..at).rfind(|&at| !wanted(source.byte(at))).map_or(from, |last| last + 1)
    };
    let mut end = back(start, |byte| byte.is_ascii_whitespace());
    let name = back(end, |byte| byte.is_ascii_alphanumeric());
    if source.byte_before(name) == b'`' {
        end = back(name, |byte| byte == b'`' || byte.is_ascii_whitespace());
    }
    let label = b"format:".len();
    let is_format = end >= label
        && source.starts_with_any_case(end - label, b"format:")
        && is_line_break(source.byte_before(end - label));
    is_format || line_has(source, end, EXAMPLE_WORDS)
}

fn follows_bullet<U: Unit>(source: &Source<U>, start: usize) -> bool {
    let end = end_of_preceding(source, start);
    matches!(source.byte_before(end), b'-' | b'>') && is_set_off(source, end - 1)
}

/// Whether one of `words` starts a word shortly before `end`, on its line.
fn line_has<U: Unit>(source: &Source<U>, end: usize, words: &[&str]) -> bool {
    let from = end.saturating_sub(LONGEST_LEAD);
    let line = (from..end).rfind(|&at| is_line_break(source.byte(at))).map_or(from, |at| at + 1);
    has_word(source, line..end, words)
}

fn has_word<U: Unit>(source: &Source<U>, span: Span, words: &[&str]) -> bool {
    let end = span.end;
    let starts_word = |&at: &usize| {
        source.byte(at).is_ascii_alphabetic() && !source.byte_before(at).is_ascii_alphabetic()
    };
    span.filter(starts_word).any(|at| {
        let is_here = |word: &&str| {
            at + word.len() <= end && source.starts_with_any_case(at, word.as_bytes())
        };
        words.iter().any(is_here)
    })
}
