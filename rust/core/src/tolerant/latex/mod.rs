//! LaTeX whose backslashes were not escaped.
//!
//! Some commands pass for JSON escapes: `\frac` is a form feed and `rac`. Whether a value holds
//! LaTeX is decided for all its strings together, by the vocabulary and the delimiters in any of
//! them. A string that cannot be decided when it ends waits for the end of the value.

mod clues;
mod survey;
mod tokens;
mod vocabulary;

pub(super) use vocabulary::{is_lookalike, letters_end, look_up, may_be_command};

use std::mem;

use super::Reader;
use crate::fix::{Fix, Span};
use crate::memory::Buffer;
use crate::scan;
use crate::source::{Halt, Source};
use crate::tape::NodeId;
use crate::text::Unit;
use survey::Survey;
use tokens::Token;
use vocabulary::{ESCAPE_LETTERS, LONGEST_NAME, Name, may_hold_command};

/// Where the reader looks for LaTeX.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Latex {
    /// Wherever it is clear.
    #[default]
    Clear,
    /// The same, but a text that is JSON keeps JSON's value.
    NotInJson,
    /// The caller says that the text has LaTeX with its backslashes unescaped.
    Expected,
}

/// The first escape in the content of a string that is, or may be, a command.
pub(super) fn doubtful_command<U: Unit>(content: &[U]) -> Option<usize> {
    let (source, mut tokens) = (Source::new(content, true), Vec::new());
    Survey::of(&source, &mut tokens).first_command()
}

/// A string whose reading depends on the rest of the value.
#[derive(Debug)]
struct Undecided {
    node: NodeId,
    span: Span,
    content: Span,
    is_latex: bool,
    /// The index of its fix `invalid_escape`, if it has one.
    fix: Option<usize>,
}

/// What the strings of a value have shown so far.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    /// The first string that was read as LaTeX.
    first: Option<NodeId>,
    undecided: Buffer<Undecided>,
    /// Whether nothing precedes the value, once that has been asked.
    starts_text: Option<bool>,
    tokens: Vec<Token>,
}

impl Evidence {
    #[inline]
    pub(super) fn clear(&mut self) {
        (self.first, self.starts_text) = (None, None);
        self.undecided.clear();
    }

    /// Forgets the strings from `node` on.
    #[inline]
    pub(super) fn rewind(&mut self, node: NodeId) {
        self.first = self.first.filter(|&first| first < node);
        while self.undecided.pop_if(|string| string.node >= node).is_some() {}
    }
}

impl Reader {
    /// Whether the text may yet prove to be what `json.loads` takes, and so keep that value.
    fn may_be_exact<U: Unit>(&mut self, source: &Source<U>) -> bool {
        let start = self.reading.span.start;
        let starts_text = || {
            let end = source.skip_back(start, |byte| b" \t\r\n".contains(&byte));
            end == 0 || source.char(0) == ('\u{FEFF}', end)
        };
        self.latex != Latex::Expected
            && self.reading.fixes.is_empty()
            && *self.evidence.starts_text.get_or_insert_with(starts_text)
    }

    /// Whether a stream had better show the backslash at `at` than the escape that it starts.
    /// This spares it a reset; what the string means is decided at its end all the same.
    pub(super) fn shows_command<U: Unit>(&mut self, source: &Source<U>, at: usize) -> bool {
        let is_raw = self.string.has_invalid_escape || self.string.has_shown_command;
        if !ESCAPE_LETTERS.contains(&source.byte(at + 1)) || !is_raw && self.may_be_exact(source) {
            return false;
        }
        let last = at + 1 + LONGEST_NAME;
        let Some(end) = (at + 1..=last).find(|&at| !source.byte(at).is_ascii_alphabetic()) else {
            return false;
        };
        match look_up(source.text, at + 1, end) {
            Some(Name::Wordlike) => {
                source.byte(end) == b'{' || is_raw && source.byte_before(at) == b' '
            }
            name => name.is_some(),
        }
    }

    /// Writes the string that ends at `end` to the tape as LaTeX, if that is settled already.
    /// Says whether it did. If not, the tape is as it was.
    pub(super) fn decode_latex<U: Unit>(&mut self, source: &Source<U>, end: usize) -> bool {
        let string = self.string;
        let (node, content) = (string.start.mark.nodes, string.content..string.content_end);
        let text = Source::new(&source.text[content.clone()], true);
        let is_loose = string.has_invalid_escape || string.has_line_break;
        if !is_loose && !may_hold_command(text.text) {
            return false;
        }
        // Even clear LaTeX then has to wait until the text proves not to be JSON.
        let keeps_json = self.latex == Latex::NotInJson
            && !string.has_invalid_escape
            && self.may_be_exact(source);
        let Evidence { first, undecided, tokens, .. } = &mut self.evidence;
        let survey = Survey::of(&text, tokens);
        self.string.is_half_escaped |= survey.is_half_escaped(string.has_line_break);
        if survey.is_other_notation {
            return false;
        }
        let (span, is_latex) = (string.start.pos..end, survey.is_latex);
        if keeps_json || !(is_latex || self.latex == Latex::Expected || first.is_some()) {
            let fix = string.has_invalid_escape.then_some(self.reading.fixes.len());
            undecided.push(Undecided { node, span, content, is_latex, fix });
            return false;
        }
        *first = first.or(is_latex.then_some(node));
        let tape = &mut self.reading.tape;
        let decoded = tape.mark();
        let kind = survey.decode(true, tape);
        if tape.replace_unfinished_string(string.start.mark, decoded) {
            self.withdraw(node);
        }
        kind.into_iter().for_each(|kind| self.note(kind, span.clone()));
        true
    }

    /// Reads the strings that waited for the end of the value.
    #[inline]
    pub(super) fn settle_latex<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        if self.evidence.undecided.is_empty() { Ok(()) } else { self.decode_undecided(source) }
    }

    fn decode_undecided<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let is_exact = self.may_be_exact(source)
            && source.is_end(scan::skip_whitespace(source.text, self.reading.span.end));
        source.confirm()?;
        let strings = mem::take(&mut self.evidence.undecided);
        if is_exact {
            return Ok(());
        }
        let in_latex = self.evidence.first.is_some() || strings.iter().any(|it| it.is_latex);
        for Undecided { node, span, content, fix, .. } in strings {
            if fix.is_some() && !in_latex {
                continue;
            }
            let text = Source::new(&source.text[content], true);
            let (tape, fixes) = (&mut self.reading.tape, &mut self.reading.fixes);
            let decoded = tape.mark();
            let Some(kind) = Survey::of(&text, &mut self.evidence.tokens).decode(in_latex, tape)
            else {
                tape.rewind(decoded);
                continue;
            };
            match fix {
                Some(index) => fixes[index].kind = kind,
                None => fixes.push(Fix::new(kind, span, node)),
            }
            if tape.replace_string(node, decoded) {
                self.withdraw(node);
            }
        }
        // A stream's elements look their fixes up by position.
        self.reading.fixes.sort_by_key(|fix| fix.span().start);
        Ok(())
    }
}
