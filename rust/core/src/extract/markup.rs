//! What models put around their JSON: fences, tags and reasoning blocks.

use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// The markers that open and close a reasoning block, in any letter case.
const REASONING: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<thoughts>", "</thoughts>"),
    ("<reasoning>", "</reasoning>"),
    ("<reflection>", "</reflection>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<analysis>", "</analysis>"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis", "<|end|>"),
    ("<|channel>thought", "<channel|>"),
    ("[THINK]", "[/THINK]"),
];

/// The same, where the search would not stop: so this block counts only at the start of a region,
/// and its end is known from the slash on.
pub(super) const TRIANGLED: (&str, &str) = ("◁think▷", "/think▷");

/// A tag whose name has one of these words holds an answer.
const ANSWER_WORDS: &[&str] = &[
    "answer", "json", "result", "output", "response", "final", "tool", "function", "call",
    "argument", "param", "data", "solution",
];

/// Markers that start an answer and are not tags.
const ANSWER_MARKERS: &[&str] = &["<![CDATA[", "[TOOL_CALLS]", "[TOOL_REQUEST]", "[ARGS]"];

const LONGEST_TAG: usize = 128;

/// A marker, with the offset after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Marker {
    /// The start of a reasoning block, and what will end it.
    Reasoning(&'static str, usize),
    /// The end of a reasoning block.
    ReasoningEnd(usize),
    /// An answer may follow.
    Answer(usize),
    AnswerEnd(usize),
}

/// The marker at a `<`, `[` or `]`.
pub(super) fn marker_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let quote = source.byte_before(at);
    // Between quotes, or a bracket and a closing quote, it is a string or is spoken of.
    let ends_string = |next| source.byte(next) == b'"' && b":,]}".contains(&source.byte(next + 1));
    let is_quoted = |marker: &Marker| match *marker {
        Marker::ReasoningEnd(next) if matches!(quote, b'{' | b'[') && ends_string(next) => true,
        Marker::Reasoning(_, next) | Marker::ReasoningEnd(next) => {
            matches!(quote, b'"' | b'\'') && source.byte(next) == quote
        }
        Marker::Answer(_) | Marker::AnswerEnd(_) => false,
    };
    spelled_at(source, at).filter(|marker| !is_quoted(marker))
}

fn spelled_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let (first, second) = (source.byte(at), source.byte(at + 1));
    if first == b']' {
        return source.starts_with(at, b"]]>").then_some(Marker::AnswerEnd(at + 3));
    }
    // In backticks a marker is spoken of, not used.
    let is_mention = source.byte_before(at) == b'`' && source.byte_before(at - 1) != b'`';
    if is_mention || !(second.is_ascii_alphabetic() || second > 127 || b"/|!".contains(&second)) {
        return None;
    }
    for &(opener, closer) in REASONING {
        if source.starts_with_any_case(at, opener.as_bytes()) {
            return Some(Marker::Reasoning(closer, at + opener.len()));
        }
        let has_attributes = opener.strip_suffix('>').is_some_and(|name| {
            source.starts_with_any_case(at, name.as_bytes()) && source.byte(at + name.len()) == b' '
        });
        if has_attributes {
            return Some(Marker::Reasoning(closer, at + opener.len()));
        }
        // `<|end|>` ends other messages too.
        if closer != "<|end|>" && source.starts_with_any_case(at, closer.as_bytes()) {
            return Some(Marker::ReasoningEnd(at + closer.len()));
        }
    }
    if let Some(marker) =
        ANSWER_MARKERS.iter().find(|marker| source.starts_with(at, marker.as_bytes()))
    {
        return Some(Marker::Answer(at + marker.len()));
    }
    if first != b'<' {
        return None;
    }
    let close = (at + 1..at + LONGEST_TAG)
        .find(|&at| source.is_end(at) || b"<>{\n".contains(&source.byte(at)))?;
    if source.byte(close) != b'>' {
        return None;
    }
    let name_end = (at..close).find(|&at| source.byte(at) == b' ').unwrap_or(close);
    let has_word =
        |word: &&str| (at..name_end).any(|at| source.starts_with_any_case(at, word.as_bytes()));
    let is_special_token = source.symbol(at + 1).0 == b'|';
    let marker = if second == b'/' { Marker::AnswerEnd } else { Marker::Answer };
    (is_special_token || ANSWER_WORDS.iter().any(has_word)).then(|| marker(close + 1))
}

/// What a fence says that it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Json,
    Unnamed,
    Code,
    Reasoning,
}

/// A run of three or more backticks or tildes, with the language after it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fence {
    sign: u8,
    length: usize,
    pub(super) language: Language,
    pub(super) end: usize,
}

impl Fence {
    /// The fence at `at`, or else the end of the shorter run there.
    pub(super) fn at<U: Unit>(source: &Source<U>, at: usize) -> Result<Self, usize> {
        let sign = source.byte(at);
        if !matches!(sign, b'`' | b'~') {
            return Err(at);
        }
        let run_end = source.skip(at, |byte| byte == sign);
        if run_end - at < 3 || (sign == b'~' && !starts_line(source, at)) {
            return Err(run_end);
        }
        let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_+-#".contains(&byte);
        let spaced = source.skip_spaces(run_end);
        let name = if source.starts_with_any_case(spaced, b"json") { spaced } else { run_end };
        let end = if source.byte(name).is_ascii_alphabetic() {
            source.skip(name, is_name)
        } else {
            run_end
        };
        let is_one_of = |names: &[&str]| {
            names.iter().any(|known| source.starts_with_any_case(name, known.as_bytes()))
        };
        let language =
            if end == run_end || is_one_of(&["text", "txt", "plain", "markdown", "output"]) {
                Language::Unnamed
            } else if is_one_of(&["json", "ndjson", "geojson", "tool_call"]) {
                Language::Json
            } else if sign == b'`' && is_one_of(&["think", "thought", "reasoning"]) {
                Language::Reasoning
            } else {
                Language::Code
            };
        Ok(Self { sign, length: run_end - at, language, end })
    }

    /// Whether `other` is written so that it could close this fence.
    pub(super) fn matches(&self, other: &Self) -> bool {
        other.sign == self.sign && other.length >= self.length
    }
}

pub(super) fn starts_line<U: Unit>(source: &Source<U>, at: usize) -> bool {
    is_line_break(source.byte_before(source.skip_back(at, |byte| matches!(byte, b' ' | b'\t'))))
}
