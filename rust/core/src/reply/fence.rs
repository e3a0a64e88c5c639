//! Markdown's fences, and what their languages say about the content.

use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// What a fence says that it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Json,
    /// No language, or one that stands for any text.
    Unnamed,
    Code,
    Reasoning,
    /// A tool's response, which the model can only have invented.
    ToolOutput,
}

/// A language counts by the start of its name. Every other one is code.
const LANGUAGES: &[(&str, Language)] = &[
    ("json", Language::Json),
    ("ndjson", Language::Json),
    ("geojson", Language::Json),
    ("application/json", Language::Json),
    ("tool_call", Language::Json),
    ("tool_output", Language::ToolOutput),
    ("text", Language::Unnamed),
    ("txt", Language::Unnamed),
    ("plain", Language::Unnamed),
    ("markdown", Language::Unnamed),
    ("md", Language::Unnamed),
    ("output", Language::Unnamed),
    ("think", Language::Reasoning),
    ("thought", Language::Reasoning),
    ("reasoning", Language::Reasoning),
];

/// A run of three or more backticks or tildes, with the language after it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fence {
    sign: u8,
    pub(super) length: usize,
    pub(crate) language: Language,
    pub(crate) end: usize,
}

impl Fence {
    /// The fence at `at`, or else the end of the shorter run there.
    pub(crate) fn at<U: Unit>(source: &Source<U>, at: usize) -> Result<Self, usize> {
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
        // A word before a parenthesis is what the fence holds.
        let end = if end > run_end && source.byte(end) == b'(' { run_end } else { end };
        let known = || {
            LANGUAGES.iter().find(|(known, _)| source.starts_with_any_case(name, known.as_bytes()))
        };
        let language = match (end > run_end).then(known) {
            None => Language::Unnamed,
            Some(Some(&(_, language))) if sign == b'`' || language != Language::Reasoning => {
                language
            }
            Some(_) => Language::Code,
        };
        Ok(Self { sign, length: run_end - at, language, end })
    }

    /// A named fence never closes one: the closing fence before it was forgotten.
    pub(super) fn only_opens<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        self.language != Language::Unnamed && starts_line(source, at)
    }

    /// Whether `other` is written so that it could close this fence.
    pub(super) fn matches(&self, other: &Self) -> bool {
        other.sign == self.sign && other.length >= self.length
    }
}

/// Whether only indentation and the marks of a block quote precede `at` on its line.
pub(crate) fn starts_line<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let margin = source.skip_back(at, |byte| matches!(byte, b' ' | b'\t' | b'>'));
    is_line_break(source.byte_before(margin))
}
