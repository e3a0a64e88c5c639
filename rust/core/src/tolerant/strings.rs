//! Reading strings, as values and as keys.

use super::escapes::{Escape, escape_at};
use super::lookahead::{Continuity, continuity, member_at};
use super::quotes::Quote;
use super::string_end::{self, Ending};
use super::{Checkpoint, Frame, Reader, Scalar, State, backslashes};
use crate::fix::{Fix, Kind, Span};
use crate::scan;
use crate::source::{Halt, Source, is_line_break};
use crate::tape::Mark;
use crate::text::{Run, Unit};

/// Stands for "no quote" in a search that stops at backslashes anyway.
const NO_QUOTE: u8 = b'\\';

/// The string being read, and afterwards the last one that was.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct OpenString {
    pub(super) start: Checkpoint,
    pub(super) content: usize,
    /// Known once the string has ended.
    pub(super) content_end: usize,
    pub(super) quote: Quote,
    pub(super) is_key: bool,
    pub(super) is_triple: bool,
    has_escape: bool,
    pub(super) has_invalid_escape: bool,
    pub(super) has_line_break: bool,
    /// Whether it has `\'`, and is not in single quotes.
    has_escaped_apostrophe: bool,
    pub(super) is_half_escaped: bool,
    /// Whether a stream was shown a backslash in place of a valid escape.
    pub(super) has_shown_command: bool,
    /// Whether the text had ended when the string began, so that no stream shows a part of it.
    is_in_whole_text: bool,
}

impl Reader {
    /// The string value that the text so far ends in.
    pub fn unfinished_string(&self) -> Option<&[u8]> {
        let is_open = self.state == State::String && !self.string.is_key;
        is_open.then(|| self.reading.tape.unfinished_string(self.string.start.mark))
    }

    /// Starts a string at a straight quote.
    #[inline(always)]
    pub(super) fn begin_string(&mut self, quote: u8, has_text_ended: bool) {
        self.open_string(if quote == b'"' { Quote::Double } else { Quote::Single }, self.pos + 1);
        self.string.is_in_whole_text = has_text_ended;
    }

    #[inline(always)]
    pub(super) fn open_string(&mut self, quote: Quote, content: usize) {
        let (start, is_key) = (self.checkpoint(), self.state == State::Key);
        self.string = OpenString { start, content, quote, is_key, ..OpenString::default() };
        if is_key {
            self.member = start;
        }
        (self.pos, self.state) = (content, State::String);
    }

    /// Reads a string in straight quotes up to the first that is not escaped.
    #[inline(always)]
    pub(super) fn continue_string<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let quote = if self.string.quote == Quote::Double { b'"' } else { b'\'' };
        loop {
            if !self.copy_content(source, source.len(), quote)? {
                return self.reach_end_in_string(source);
            }
            let at = self.pos;
            let width = if self.string.is_triple { 3 } else { 1 };
            if at == self.string.content && width == 1 {
                let is_triple =
                    source.byte(at + 1) == quote && !self.is_quoted_quote(source, at + 2);
                source.confirm()?;
                if is_triple {
                    (self.string.is_triple, self.string.content, self.pos) = (true, at + 2, at + 2);
                    continue;
                }
            }
            if width == 3 {
                let closes = source.starts_with(at, &[quote; 3]);
                source.confirm()?;
                if !closes {
                    self.reading.tape.extend_string_with(quote.into());
                    self.pos += 1;
                    continue;
                }
            }
            self.end_string(source, at..at + width, false);
            return Ok(());
        }
    }

    /// Whether the three quotes that end at `end` are a whole string, as in `{"mark": """, "a": 1}`.
    #[cold]
    fn is_quoted_quote<U: Unit>(&self, source: &Source<U>, end: usize) -> bool {
        let needed = match source.byte(source.skip_whitespace(end)) {
            b',' => Continuity::FitsWithKey,
            b'}' if self.depth > 0 => Continuity::Fits,
            _ => return false,
        };
        continuity(source, self.open_frames(), end) >= needed
    }

    /// Copies content to the tape, up to `limit` or to `quote`. Says whether it met the quote.
    #[inline(always)]
    fn copy_content<U: Unit>(
        &mut self,
        source: &Source<U>,
        limit: usize,
        quote: u8,
    ) -> Result<bool, Halt> {
        let text = &source.text[..limit];
        loop {
            let (stop, ascii) = scan::string_run(text, self.pos, quote);
            self.reading.tape.extend_string_by(Run::new(text, self.pos, stop), ascii);
            self.pos = stop;
            match text.get(stop).map(|unit| unit.byte()) {
                None => return Ok(false),
                Some(b'\\') => {
                    if !self.copy_escape(source, limit)? {
                        return Ok(false);
                    }
                    // Such a string is decoded again as a whole, so only its end is wanted here.
                    if self.string.has_invalid_escape && self.string.is_in_whole_text {
                        self.pos = pass_backslashes(text, self.pos);
                    }
                }
                Some(byte) if byte == quote => return Ok(true),
                Some(control) => self.copy_control_character(control),
            }
        }
    }

    /// Says whether the escape was whole.
    #[inline]
    fn copy_escape<U: Unit>(&mut self, source: &Source<U>, limit: usize) -> Result<bool, Halt> {
        let at = self.pos;
        let escape = escape_at(source, at);
        // A shell's continuation, which is content, has an indented line after it.
        let is_shell = matches!(escape, Escape::LineBreak(next)
            if self.string.quote != Quote::Single && matches!(source.byte(next), b' ' | b'\t'));
        let shows_command = !source.ended && self.shows_command(source, at);
        source.confirm()?;
        self.string.has_escape = true;
        let (code, next) = match escape {
            _ if shows_command => {
                self.string.has_shown_command = true;
                (b'\\'.into(), at + 1)
            }
            Escape::Json(code, next) if next <= limit => (code, next),
            Escape::Apostrophe(next) if next <= limit => {
                if self.string.quote != Quote::Single {
                    self.string.has_escaped_apostrophe = true;
                    self.note(Kind::EscapedApostrophe, at..next);
                }
                (b'\''.into(), next)
            }
            Escape::LineBreak(next) if next <= limit && !is_shell => {
                let is_json5 = self.string.quote == Quote::Single;
                self.note(
                    if is_json5 { Kind::LineContinuation } else { Kind::InvalidEscape },
                    at..next,
                );
                self.pos = next;
                return Ok(true);
            }
            Escape::Cut if limit == source.len() => return Ok(false),
            _ => {
                self.string.has_invalid_escape = true;
                (b'\\'.into(), at + 1)
            }
        };
        self.reading.tape.extend_string_with(code);
        self.pos = next;
        Ok(true)
    }

    /// One fix covers a string's control characters, from the first to the last.
    fn copy_control_character(&mut self, control: u8) {
        let node = self.reading.tape.len();
        let own_fixes = &mut self.reading.fixes[self.string.start.fixes..];
        match own_fixes.last_mut().filter(|fix| fix.kind == Kind::ControlCharacter) {
            Some(fix) => *fix = Fix::new(fix.kind, fix.span().start..self.pos + 1, node),
            None => self.note(Kind::ControlCharacter, self.pos..self.pos + 1),
        }
        self.reading.tape.extend_string_with(control.into());
        self.string.has_line_break |= is_line_break(control);
        self.pos += 1;
    }

    /// Finishes the string, whose content has been copied, at the quote at `closer`.
    #[inline(always)]
    pub(super) fn end_string<U: Unit>(&mut self, source: &Source<U>, closer: Span, settled: bool) {
        self.string.content_end = closer.start;
        let OpenString { start, quote, is_key, is_triple, has_escape, .. } = self.string;
        if has_escape || quote == Quote::Escaped {
            self.decode_again(source, closer.end);
            if self.string.is_half_escaped || self.mixes_quotes(source) {
                self.note(Kind::HalfEscaped, start.pos..closer.end);
            }
        }
        if let Some(kind) = if is_triple { Some(Kind::TripleQuotes) } else { quote.fix() } {
            self.note(kind, start.pos..closer.end);
        }
        self.reading.tape.finish_string(start.mark);
        if is_key {
            self.end_key(closer.end);
        } else {
            self.end_scalar(Scalar { start, end: closer.end, quote: Some(quote), settled });
        }
    }

    /// Whether a quote is escaped where the same quote also stands bare, as in `alert('it\'s')`.
    fn mixes_quotes<U: Unit>(&self, source: &Source<U>) -> bool {
        let string = &self.string;
        let has = |quote: u8, is_escaped: bool| {
            let is_it =
                |at| source.byte(at) == quote && (source.byte_before(at) == b'\\') == is_escaped;
            (string.content..string.content_end).any(is_it)
        };
        let own = source.byte(string.start.pos);
        string.has_escaped_apostrophe && has(b'\'', false)
            || string.is_triple && has(own, true) && has(own, false)
    }

    /// Replaces what was copied escape by escape, where the string as a whole means otherwise.
    #[inline(never)]
    fn decode_again<U: Unit>(&mut self, source: &Source<U>, end: usize) {
        let OpenString { start, content, content_end, quote, .. } = self.string;
        if quote != Quote::Escaped && self.decode_latex(source, end) {
            return;
        }
        if self.string.has_invalid_escape {
            self.reading.tape.rewind(start.mark);
            backslashes::decode(&source.text[content..content_end], &mut self.reading.tape);
            self.note(Kind::InvalidEscape, start.pos..end);
        } else if quote == Quote::Escaped {
            self.unescape_once_more(start.mark);
        } else if self.string.has_shown_command {
            self.reading.tape.rewind(start.mark);
            self.reading.fixes.truncate(start.fixes);
            self.pos = content;
            let copied = self.copy_until(source, content_end);
            debug_assert!(copied.is_ok(), "a string that has ended needs no more text");
        } else {
            return;
        }
        self.withdraw(start.mark.nodes);
    }

    /// Over-escaped text has a second layer of escapes, unless one of them is invalid.
    fn unescape_once_more(&mut self, start: Mark) {
        let tape = &mut self.reading.tape;
        let layer = tape.unfinished_string(start).to_vec();
        let source = Source::new(&layer, true);
        tape.rewind(start);
        let mut at = 0;
        while at < layer.len() {
            let backslash = source.find(at, [b'\\']);
            tape.extend_string(&layer[at..backslash]);
            at = backslash;
            if let Escape::Json(code, next) = escape_at(&source, at) {
                tape.extend_string_with(code);
                at = next;
            } else if at < layer.len() {
                tape.rewind(start);
                return tape.extend_string(&layer);
            }
        }
    }

    /// Copies the open string's content up to `end`, quotes and all.
    pub(super) fn copy_until<U: Unit>(
        &mut self,
        source: &Source<U>,
        end: usize,
    ) -> Result<(), Halt> {
        let whole = Source::new(source.text, true);
        self.copy_content(&whole, end, NO_QUOTE).map(|_| ())
    }

    /// Reads with care the string value at `start`. `read_to` is where a hopeful reading, which
    /// is on the tape, took it to end; says whether the outcome is another.
    pub(super) fn careful_string<U: Unit>(
        &mut self,
        source: &Source<U>,
        start: Checkpoint,
        read_to: Option<usize>,
    ) -> Result<bool, Halt> {
        let Some((quote, content)) = Quote::opening(source, start.pos) else { return Ok(false) };
        if read_to.is_some() && self.concatenation(source, start, quote)? {
            return Ok(true);
        }
        let frames = &self.frames[..start.depth];
        let found = string_end::find(source, frames, quote, content, self.rereads_left());
        source.confirm()?;
        let closer = match &found.ending {
            Ending::Quote(span) | Ending::Missing(span) => span.clone(),
            Ending::Cut => source.len()..source.len(),
        };
        self.reread += found.reached.saturating_sub(closer.end);
        match (&found.ending, read_to) {
            (Ending::Quote(_), Some(end)) if end == closer.end => return Ok(false),
            (Ending::Cut, _) if self.state == State::String => return Ok(false),
            _ => {}
        }
        let mut inner = found.passed;
        inner.retain(|span| span.start < closer.start);
        let are_paired = quote == Quote::Double
            && matches!(found.ending, Ending::Quote(_))
            && !inner.is_empty()
            && self.confirms_quotations(source, start.depth, start.pos..closer.end, &inner)?;
        let is_in_word = |span: &Span| {
            source.char_before(span.start).0.is_alphanumeric()
                && source.char(span.end).0.is_alphabetic()
        };
        let are_apostrophes = quote == Quote::Single
            && matches!(found.ending, Ending::Quote(_))
            && inner.iter().all(is_in_word);
        source.confirm()?;
        if read_to.is_some() {
            self.unread_value(start);
        } else {
            self.rewind(start);
            self.state = State::Value;
        }
        self.open_string(quote, content);
        self.copy_until(source, closer.start)?;
        for span in inner {
            let kind = match (are_paired, are_apostrophes) {
                (true, _) => Kind::PairedQuotes,
                (_, true) => Kind::Apostrophe,
                _ => Kind::InnerQuote,
            };
            self.note(kind, span);
        }
        match found.ending {
            Ending::Cut => self.cut_string(source),
            Ending::Quote(_) => self.end_string(source, closer, true),
            Ending::Missing(_) => {
                self.note(Kind::MissingQuote, closer.clone());
                self.end_string(source, closer, true);
            }
        }
        Ok(true)
    }

    /// Joins `"a" + "b"`, or a member's strings on successive lines, if that is what is at `start`.
    fn concatenation<U: Unit>(
        &mut self,
        source: &Source<U>,
        start: Checkpoint,
        quote: Quote,
    ) -> Result<bool, Halt> {
        let mut pieces = Vec::new();
        let in_object = self.frames[..start.depth].last().is_some_and(Frame::is_object);
        let mut at = start.pos;
        while let Some((_, content)) =
            Quote::opening(source, at).filter(|opening| opening.0 == quote)
        {
            let closer = first_closer(source, quote, content);
            pieces.push((content, closer.clone()));
            at = source.skip_whitespace(closer.end);
            if source.byte(at) == b'+' {
                at = source.skip_whitespace(at + 1);
            } else if !(in_object
                && source.has_line_break(closer.end, at)
                && member_at(source, at).is_none())
            {
                break;
            }
        }
        let Some((_, last)) = pieces.last().filter(|_| pieces.len() > 1).cloned() else {
            return Ok(false);
        };
        let fits = !last.is_empty()
            && continuity(source, &self.frames[..start.depth], last.end) >= Continuity::Fits;
        source.confirm()?;
        if !fits {
            self.charge(last.end - start.pos)?;
            return Ok(false);
        }
        self.unread_value(start);
        self.open_string(quote, pieces[0].0);
        for (content, closer) in pieces {
            self.pos = content;
            self.copy_until(source, closer.start)?;
        }
        // The pieces cannot be decoded again as one, so backslashes stay as they were copied.
        self.string.has_escape = false;
        self.note(Kind::Concatenation, start.pos..last.end);
        self.end_string(source, last, true);
        Ok(true)
    }
}

/// The start of the next escape, quote or control character that may end a string or need a fix.
fn pass_backslashes<U: Unit>(text: &[U], from: usize) -> usize {
    /// The end of the text may cut through this many units, as of a surrogate pair.
    const LONGEST_ESCAPE: usize = 12;
    if scan::byte_at(text, from) == b'\\' {
        return from;
    }
    let stop =
        scan::find_quote_or_control(text, from).min(text.len().saturating_sub(LONGEST_ESCAPE));
    (from..stop).rfind(|&at| text[at].byte() != b'\\').map_or(from, |last| last + 1)
}

/// The first unescaped quote from `at` that can close `quote`; empty at the end if none does.
pub(super) fn first_closer<U: Unit>(source: &Source<U>, quote: Quote, mut at: usize) -> Span {
    loop {
        at = scan::find_any_or_wide(source.text, at, *b"\"'`\\");
        if source.is_end(at) {
            return at..at;
        }
        if let Some(next) = quote.closing(source, at) {
            return at..next;
        }
        let (char, next) = source.char(at);
        at = if char == '\\' { source.char(next).1 } else { next };
    }
}
