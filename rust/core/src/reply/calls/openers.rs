//! What starts a call in prose, and what only speaks of one.

use super::boundary::{boundary_at, continues_sentence, is_in_sentence, is_mentioned};
use super::call::utf8;
use super::envelope;
use super::formats::{FORMATS, Formats, Shape};
use super::harmony::harmony_head;
use super::head::{Head, head_at, is_name_char};
use super::names::NAMESPACE;
use super::react::{after_label, react_head};
use super::reader::Purpose;
use super::remnants::after_broken_wrapper;
use super::salvage::{after_tool_tag, is_name_element, salvaged_head, word_at};
use super::tags::{
    LONGEST_NAME, Role, Tag, after, intended_role, is_cut_opener, is_cut_tag, short_run, tag_at,
};
use super::tools::Tools;
use crate::fix::Span;
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// The wrappers in a row that are looked through.
const MOST_WRAPPERS: usize = 4;

/// The characters that an opener can start with, apart from the names of tools.
pub(super) const INITIALS: &[u8] = b"<[]{*Aacft";

/// Something in prose that is not plain text.
#[derive(Debug)]
pub(super) enum Opener {
    /// Call markup starts here, which may lie before the place that showed it.
    Marked(usize),
    /// A call that no marker announces starts here, in one of these formats.
    Unmarked(usize, Formats),
    /// A call whose head is one of a kind.
    Head(Head),
    Json(Purpose),
    /// The closer of a call or a value, with nothing to close.
    StrayCloser(Span),
}

/// The place in the reply where an opener is looked for.
pub(super) struct Search<'s, 't, U> {
    pub source: &'s Source<'t, U>,
    pub tools: &'s Tools,
    pub formats: Formats,
    pub is_in_reasoning: bool,
    /// In a fence, in backticks or in a block quote.
    pub is_quoted: bool,
    /// Whether no visible text has come yet.
    pub is_first: bool,
    pub has_calls: bool,
    /// Where the stretch of prose starts.
    pub stretch: usize,
}

/// Whether the opener at `span` stands as a word of a sentence would.
fn is_spoken_of<U: Unit>(source: &Source<U>, span: &Span) -> bool {
    let before = source.char_before(span.start).0;
    let follows_sentence = before == ' '
        && b".!?".contains(&source.byte_before(span.start - 1))
        && source.byte(span.end) != b' ';
    // Chinese and Japanese put no spaces between words.
    let is_unspaced = !before.is_ascii() && before.is_alphabetic();
    is_mentioned(source, span.start) && !follows_sentence
        || is_unspaced && source.char(span.end).0.is_alphabetic()
        || b" *".contains(&source.byte(span.end)) && continues_sentence(source, span.end)
}

impl<U: Unit> Search<'_, '_, U> {
    pub fn opener_at(&self, at: usize) -> Option<Opener> {
        match self.source.byte(at) {
            b'<' | b'[' | b']' => self.at_bracket(at),
            b'{' => self.json(at, at),
            _ => self.at_word(at),
        }
    }

    fn at_bracket(&self, at: usize) -> Option<Opener> {
        let source = self.source;
        if let Some(tag) = tag_at(source, at) {
            return self.at_tag(tag);
        }
        if is_cut_opener(source, at) && !self.is_quoted {
            return Some(Opener::Marked(at));
        }
        match source.byte(at) {
            b'<' => {
                let mut quotes = FORMATS.iter().filter_map(|format| format.quote);
                let quote = || quotes.find_map(|quote| after(source, at, quote));
                let stray = (self.has_calls && !self.is_quoted).then(quote).flatten();
                let stray = stray.map(|end| Opener::StrayCloser(at..end));
                stray.or_else(|| self.harmony(at)).or_else(|| self.broken_opener(at))
            }
            b'[' if !self.is_in_reasoning => {
                let first = short_run(source, at + 1, char::is_whitespace)?;
                match source.byte(first) {
                    b'{' => self.json(at, first),
                    b'"' => Some(Opener::Json(Purpose::Text)),
                    _ => self.python(at),
                }
            }
            _ => None,
        }
    }

    /// A tag that is named after a tool, or an opener that has gone wrong, with arguments after it.
    fn broken_opener(&self, at: usize) -> Option<Opener> {
        let source = self.source;
        if self.is_quoted || self.is_in_reasoning {
            return None;
        }
        if self.formats == Formats::ALL && after_broken_wrapper(source, at).is_some() {
            return (!is_mentioned(source, at)).then_some(Opener::Marked(at));
        }
        let tag_end = after_tool_tag(source, at, "<", self.tools);
        let is_meant = match intended_role(source, at) {
            Some((role, formats)) => role.opens_call() && formats.meets(self.formats),
            None => tag_end.is_some() && self.formats == Formats::ALL && !is_mentioned(source, at),
        };
        let head = is_meant.then(|| salvaged_head(source, at, self.tools))??;
        let is_gap = |unit: &U| unit.byte().is_ascii() && !unit.byte().is_ascii_alphanumeric();
        source.text[head.name.end..head.body].iter().all(is_gap).then_some(Opener::Marked(at))
    }

    /// Whether the closers in a row at `at` hold one that ordinary XML has not.
    fn are_closers_of_call(&self, mut at: usize) -> bool {
        for _ in 0..MOST_WRAPPERS {
            match tag_at(self.source, at).filter(|tag| !tag.is_improvised()) {
                Some(tag) if tag.role == Role::WrapperEnd => return true,
                Some(tag) if matches!(tag.role, Role::FunctionEnd | Role::ValueEnd) => {
                    at = self.source.skip_whitespace(tag.span.end);
                }
                _ => break,
            }
        }
        false
    }

    fn at_tag(&self, tag: Tag) -> Option<Opener> {
        let (source, at) = (self.source, tag.span.start);
        if !tag.entry.formats.meets(self.formats) && !tag.is_improvised() {
            return None;
        }
        let is_plain = !self.is_quoted && !tag.is_improvised();
        match tag.role {
            Role::Wrapper | Role::Function => self.opens_call(&tag).then_some(Opener::Marked(at)),
            Role::Id | Role::Separator | Role::Key if !self.is_quoted => {
                let end = source.skip_back(at, |byte| byte.is_ascii_whitespace());
                let start =
                    source.skip_back(end, |byte| byte.is_ascii() && is_name_char(byte.into()));
                let is_name = (self.stretch..end).contains(&start) && end - start <= LONGEST_NAME;
                let (head, _) = is_name.then(|| head_at(source, start))??;
                let is_call = head.has_arguments(source)
                    && (self.names_tool(&head) || !is_mentioned(source, at));
                is_call.then_some(Opener::Marked(start))
            }
            // Arguments whose call has lost its start.
            Role::Value if is_plain && !self.is_in_reasoning && !is_mentioned(source, at) => {
                let is_known = match tag.attributes.name {
                    Some(key) => self.tools.has_parameter(&utf8(&source.text[key])),
                    None => !self.tools.is_empty(),
                };
                (is_known && !tag.is_variant).then_some(Opener::Marked(at))
            }
            Role::WrapperEnd | Role::FunctionEnd | Role::ValueEnd if is_plain => {
                let next = source.skip_spaces(tag.span.end);
                let ends_line = source.is_end(next) || is_line_break(source.byte(next));
                let is_last = ends_line || boundary_at(source, next).is_some();
                if self.has_calls {
                    return (is_last || !is_mentioned(source, at))
                        .then_some(Opener::StrayCloser(tag.span));
                }
                let is_markup =
                    is_last && !is_in_sentence(source, at) && self.are_closers_of_call(at);
                // The closer of a value is all that is left of a call.
                is_markup.then_some(match tag.role {
                    Role::ValueEnd => Opener::Marked(at),
                    _ => Opener::StrayCloser(tag.span),
                })
            }
            _ => None,
        }
    }

    /// An opener that stands as a template would put it always opens a call. Any other does so
    /// only if a call follows.
    fn opens_call(&self, tag: &Tag) -> bool {
        let source = self.source;
        let may_be_xml = tag.is_improvised() || tag.is_variant && tag.role == Role::Function;
        let may_be_example = self.is_quoted || may_be_xml;
        if !(may_be_example || self.is_in_reasoning || is_spoken_of(source, &tag.span)) {
            return true;
        }
        let mut at = tag.span.start;
        for _ in 0..MOST_WRAPPERS {
            match tag_at(source, at) {
                Some(tag) if tag.role == Role::Wrapper => at = source.skip_whitespace(tag.span.end),
                _ => break,
            }
        }
        let is_plain =
            !(self.is_quoted || self.is_in_reasoning || is_mentioned(source, tag.span.start));
        let is_cut = |at: usize| !may_be_example && is_cut_tag(source, source.skip_whitespace(at));
        let Some((head, _)) = head_at(source, at) else {
            let is_broken = || word_at(source, at, self.tools).is_some() && !self.is_in_reasoning;
            let is_named = || is_plain && is_name_element(source, at, self.tools);
            return is_cut(at) || !may_be_example && is_broken() || is_named();
        };
        if head.shape == Shape::Envelope {
            let peek = envelope::peek(source, head.body);
            let is_known = peek.name.clone().is_some_and(|name| self.is_tool(name));
            return match may_be_example {
                true => peek.may_be_call && (is_known || self.tools.is_empty() && peek.is_call()),
                false => peek.may_be_call || !matches!(source.byte(head.body + 1), b'.' | b'}'),
            };
        }
        let is_closed = || {
            head.function.as_ref().is_some_and(|tag| tag.attributes.closes_itself)
                || tag_at(source, source.skip_whitespace(head.body))
                    .is_some_and(|tag| !tag.role.opens_call())
        };
        match (self.names_tool(&head), head.has_arguments(source)) {
            (true, true) => true,
            (true, false) => {
                let is_misspelt = || after(source, source.skip_whitespace(head.body), "<param");
                is_closed() || is_cut(head.body) || is_plain && is_misspelt().is_some()
            }
            (false, true) => !may_be_example || self.tools.is_empty(),
            (false, false) => head.function.is_some() && !may_be_example && is_closed(),
        }
    }

    fn is_tool(&self, name: Span) -> bool {
        self.tools.has(&utf8(&self.source.text[name]))
    }

    fn names_tool(&self, head: &Head) -> bool {
        let start = after(self.source, head.name.start, NAMESPACE).unwrap_or(head.name.start);
        let goes_on = |end: usize| end < head.name.end && self.source.byte(end) != b':';
        self.is_tool(head.name.clone())
            || self.tools.name_at(self.source, start).is_some_and(|end| !goes_on(end))
    }

    /// The JSON at `at`, whose first object is at `brace`.
    fn json(&self, at: usize, brace: usize) -> Option<Opener> {
        if self.is_in_reasoning {
            return None;
        }
        let shapes =
            Formats::with_shape(Shape::Envelope).and(Formats::with_shape(Shape::EnvelopeList));
        let peek = envelope::peek(self.source, brace);
        // Next to a call, one of the same shape to an unknown tool is a call too.
        let is_neighbour = self.has_calls
            && self.source.skip_back(at, |byte| byte.is_ascii_whitespace()) <= self.stretch;
        let names_tool = peek.name.clone().map(|name| {
            self.is_tool(name)
                || is_neighbour && peek.is_call()
                || self.formats != Formats::ALL && self.tools.is_empty()
        });
        if peek.may_be_call && self.formats.meets(shapes) {
            if (peek.is_call() || peek.has_broken_key) && names_tool == Some(true) {
                let is_llama = peek.says_parameters && at == brace;
                return Some(Opener::Unmarked(
                    at,
                    if is_llama { Formats::LLAMA } else { Formats::ALL },
                ));
            }
            if !self.tools.is_empty() && names_tool != Some(false) {
                return Some(Opener::Json(Purpose::Undecided));
            }
        }
        let first = self.source.byte(self.source.skip_whitespace(brace + 1));
        matches!(first, b'"' | b'\'').then_some(Opener::Json(Purpose::Text))
    }

    /// A call in Python's style, or a list of them, at `at`.
    fn python(&self, at: usize) -> Option<Opener> {
        let source = self.source;
        let (head, list) = head_at(source, at).filter(|(head, _)| head.shape == Shape::Python)?;
        let first = source.skip_whitespace(head.body + 1);
        let word = short_run(source, first, |char| char == ' ' || is_name_char(char))?;
        let has_keywords = source.byte(first) == b')'
            || source.is_end(word)
            || word > first && source.byte(word) == b'=';
        let is_call = match (list, self.is_tool(head.name)) {
            (Some(_), true) => {
                self.is_first || !self.is_quoted || is_line_break(source.byte_before(at))
            }
            (Some(_), false) => self.is_first && has_keywords && !self.is_quoted,
            (None, is_tool) => is_tool && self.is_first && has_keywords,
        };
        let formats = Formats::with_shape(Shape::Python);
        (is_call && self.formats.meets(formats)).then_some(Opener::Unmarked(at, formats))
    }

    fn harmony(&self, at: usize) -> Option<Opener> {
        let is_spoken_of = self.is_in_reasoning
            && self.source.byte(at) != b'<'
            && after(self.source, at, "assistant").is_none();
        let head = (self.formats.meets(Formats::HARMONY) && !is_spoken_of)
            .then(|| harmony_head(self.source, at, self.tools))??;
        (!self.is_quoted || head.has_arguments(self.source)).then_some(Opener::Head(head))
    }

    fn at_word(&self, at: usize) -> Option<Opener> {
        let source = self.source;
        let starts_word = !source.byte_before(at).is_ascii_alphanumeric();
        let is = |word: &str| starts_word && after(source, at, word).is_some();
        if after(source, at, "assistant").is_some()
            || is("to=")
            || is("commentary")
            || is("analysis")
        {
            if let Some(opener) = self.harmony(at) {
                return Some(opener);
            }
        } else if self.is_in_reasoning {
            return None;
        } else if self.formats.meets(Formats::REACT)
            && after_label(source, at, &["Action"]).is_some()
        {
            let starts_line =
                is_line_break(source.byte_before(source.skip_back(at, |byte| byte == b' ')));
            let head = react_head(source, at, self.tools)?;
            // Inside a line, as after a thought, it takes a tool's name and both labels.
            let is_plain = starts_word && !head.is_variant && self.names_tool(&head);
            return (starts_line || self.is_first || is_plain).then_some(Opener::Head(head));
        } else if is("functools[") && self.formats.meets(Formats::PHI) {
            let list = at + "functools".len();
            let peek = envelope::peek(source, head_at(source, list)?.0.body);
            return peek.may_be_call.then_some(Opener::Unmarked(at, Formats::PHI));
        } else if is("function<") {
            // DeepSeek's head without its wrappers. A stream must not show its first word.
            let separator = tag_at(source, at + "function".len());
            let separator = separator.filter(|tag| tag.role == Role::Separator);
            if let Some(Opener::Marked(start)) = separator.and_then(|tag| self.at_tag(tag)) {
                return Some(Opener::Marked(start));
            }
        } else if is(NAMESPACE) && self.formats.meets(Formats::KIMI) {
            if let Some((head, _)) = head_at(source, at)
                && head.shape == Shape::NamedJson
                && self.names_tool(&head)
                && b"\"}".contains(&source.byte(source.skip_whitespace(head.body + 1)))
            {
                return Some(Opener::Unmarked(at, Formats::KIMI));
            }
        } else if is("call:") && self.formats.meets(Formats::with_shape(Shape::Braced)) {
            let (head, _) = head_at(source, at)?;
            let is_call =
                source.byte(head.body) == b'{' && (self.is_first || self.is_tool(head.name));
            return is_call.then_some(Opener::Unmarked(at, Formats::ALL));
        }
        self.at_tool_name(at)
    }

    /// What is left of Mistral's format without its special tokens, or Python without a list.
    fn at_tool_name(&self, at: usize) -> Option<Opener> {
        let source = self.source;
        let end = (!self.is_in_reasoning).then(|| self.tools.name_at(source, at))??;
        let next = source.byte(end);
        if !(b"{[(<\n".contains(&next) || self.is_first && next.is_ascii_whitespace()) {
            return None;
        }
        let (head, _) = head_at(source, at).filter(|(head, _)| head.name.end == end)?;
        match head.shape {
            Shape::Python => self.python(at),
            Shape::Keyed
                if !self.is_quoted && self.formats.meets(Formats::with_shape(Shape::Keyed)) =>
            {
                let key = tag_at(source, source.skip_whitespace(head.body));
                key.filter(|tag| tag.role == Role::Key).map(|_| Opener::Marked(at))
            }
            Shape::NamedJson if next == b'\n' && !self.is_first => None,
            Shape::NamedJson if self.formats.meets(Formats::MISTRAL) => {
                let first = source.skip_whitespace(head.body + 1);
                let is_json = b"\"'}".contains(&source.byte(first)) || source.is_end(first);
                (is_json || head.formats != Formats::ALL)
                    .then_some(Opener::Unmarked(at, Formats::MISTRAL))
            }
            _ => None,
        }
    }
}
