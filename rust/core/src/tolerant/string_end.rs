//! Where a string ends when its first quote may not be the end, or no quote is.
//!
//! The end is the first quote that the document can go on from and that closes no quotation
//! inside the string. The search never runs through what looks like the next member.

use super::Frame;
use super::escapes::{Escape, escape_at};
use super::lookahead::{
    Continuity, Member, closes_again_on_line, continuity, member_at, starts_value,
};
use super::quotes::Quote;
use crate::fix::Span;
use crate::scan;
use crate::source::{Source, is_whitespace};
use crate::text::Unit;

/// How a string ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Ending {
    /// At a quote of its own style.
    Quote(Span),
    /// At a quote of another style, or with an empty span at none.
    Missing(Span),
    /// With the text.
    Cut,
}

/// The outcome of a search.
pub(super) struct StringEnd {
    pub(super) ending: Ending,
    /// The quotes that were passed over, those beyond the end included.
    pub(super) passed: Vec<Span>,
    /// How far the search went.
    pub(super) reached: usize,
}

/// What has followed the last character that is surely content.
#[derive(Default)]
struct Tail {
    start: usize,
    /// Brackets that the content had left open there.
    nesting: usize,
    separated: bool,
    closers: bool,
    openers: bool,
}

struct Search<'s, 'a, U> {
    source: &'s Source<'a, U>,
    frames: &'s [Frame],
    quote: Quote,
    content: usize,
    passed: Vec<Span>,
    tail: Tail,
    nesting: usize,
    /// Whether a quotation inside the string is open, in its own and in the mismatched style.
    quoting: bool,
    quoting_mismatched: bool,
    /// Quotations that are open inside that one, as in `f"{row["id"]}"`.
    inner_quotations: usize,
    /// Whether triple quotes inside the string are open.
    in_docstring: bool,
    /// Whether backslashes are literal here, so that `\"` may be the end.
    has_raw_backslash: bool,
    /// Where the string ends if the open quotation is really the next element.
    before_quotation: Option<usize>,
    /// Second bests, in order of preference: a quote with a fault after it, a quote that closes
    /// a quotation, and the place from which the text closes the whole document.
    before_fault: Option<Ending>,
    closing_quotation: Option<Ending>,
    before_closers: Option<Ending>,
}

/// Finds the end of the string whose content starts at `content`. Once it has a second best, it
/// looks at no more than `overrun` further units.
pub(super) fn find<U: Unit>(
    source: &Source<U>,
    frames: &[Frame],
    quote: Quote,
    content: usize,
    mut overrun: usize,
) -> StringEnd {
    let mut search = Search {
        source,
        frames,
        quote,
        content,
        passed: Vec::new(),
        tail: Tail { start: content, ..Tail::default() },
        nesting: 0,
        quoting: false,
        quoting_mismatched: false,
        inner_quotations: 0,
        in_docstring: false,
        has_raw_backslash: false,
        before_quotation: None,
        before_fault: None,
        closing_quotation: None,
        before_closers: None,
    };
    if search.is_plainly_cut() {
        return StringEnd { ending: Ending::Cut, passed: Vec::new(), reached: source.len() };
    }
    let mut at = content;
    let ending = loop {
        let plain_start = at;
        at = search.pass_plain_text(at);
        if search.has_second_best() || search.before_closers.is_some() {
            overrun = overrun.saturating_sub(1 + at - plain_start);
            if overrun == 0 {
                break search.give_up(None);
            }
        }
        if source.is_end(at) {
            break search.give_up(None);
        }
        match search.visit(at) {
            Ok(next) => at = next,
            Err(ending) => break ending,
        }
    };
    StringEnd { ending, passed: search.passed, reached: at }
}

impl<U: Unit> Search<'_, '_, U> {
    /// Whether the rest of the text has nothing that a string in double quotes could end at. It
    /// spares a long cut string the visit to each of its brackets and backslashes.
    fn is_plainly_cut(&self) -> bool {
        let (source, mut at) = (self.source, self.content);
        let Some(top) = self.frames.last().filter(|_| self.quote == Quote::Double && source.ended)
        else {
            return false;
        };
        loop {
            at = scan::find_any_or_wide(source.text, at, [b'"', b'`', top.closer]);
            let (char, next) = source.char(at);
            let may_end = match char {
                _ if source.is_end(at) => return true,
                '"' | '”' => true,
                '`' => self.is_last_fence(at),
                _ => char.is_ascii() && self.closes_document(at),
            };
            if may_end {
                return false;
            }
            at = next;
        }
    }

    /// Passes ASCII text with no quote, bracket or backslash in it, as [`Search::visit`] would.
    #[inline(always)]
    fn pass_plain_text(&mut self, start: usize) -> usize {
        let text = self.source.text;
        let end = scan::find_any_or_wide(text, start, *b"\"'`\\{}[]");
        let mut is_separated = false;
        for at in (start..end).rev() {
            match text[at].byte() {
                b',' | b'\n' => is_separated = true,
                b' ' | b'\t'..=b'\r' => {}
                _ => {
                    self.take_as_content(at + 1);
                    break;
                }
            }
        }
        self.tail.separated |= is_separated;
        end
    }

    /// Looks at the character at `at`. Gives the offset of the next, or fails with the ending.
    fn visit(&mut self, at: usize) -> Result<usize, Ending> {
        let source = self.source;
        if self.quote != Quote::Escaped && source.byte(at) == b'\\' {
            return self.visit_backslash(at);
        }
        let is_bracket = matches!(source.byte(at), b'{' | b'[' | b'}' | b']');
        if !is_bracket && self.is_docstring_mark(at) {
            (self.in_docstring, self.quoting) = (!self.in_docstring, false);
            self.passed.push(at..at + 3);
            return Ok(self.take_as_content(at + 3));
        }
        if !is_bracket && let Some(next) = self.quote.closing(source, at) {
            self.visit_quote(at..next)?;
            return Ok(self.take_as_content(next));
        }
        let (char, next) = source.char(at);
        match char {
            '\\' => return self.visit_backslash(at),
            ',' | '\n' => self.tail.separated = true,
            '{' | '[' if !self.quoting => {
                self.nesting += 1;
                self.tail.openers = true;
            }
            '}' | ']' if !self.quoting && self.nesting == 0 => {
                if self.has_second_best() && !closes_again_on_line(source, next) {
                    return Err(self.give_up(None));
                }
                if !self.tail.closers && self.before_closers.is_none() && self.closes_document(at) {
                    self.before_closers = Some(self.missing_before_tail());
                }
                self.tail.closers = true;
            }
            '}' | ']' if !self.quoting => {
                self.nesting -= 1;
                self.take_as_content(next);
            }
            '`' if self.is_last_fence(at) => {
                return Err(self.give_up(Some(self.missing_before_tail())));
            }
            _ if is_whitespace(char) => {}
            _ => {
                self.visit_other_quote(char, at..next)?;
                self.take_as_content(next);
            }
        }
        Ok(next)
    }

    /// Whether three quotes at `at` are content, and not `""` and the end of the string.
    fn is_docstring_mark(&self, at: usize) -> bool {
        let source = self.source;
        self.quote == Quote::Double
            && source.starts_with(at, br#"""""#)
            && (self.in_docstring
                || source.byte(at + 3) != b'"'
                    && continuity(source, self.frames, at + 3) < Continuity::Cut)
    }

    fn take_as_content(&mut self, next: usize) -> usize {
        self.tail = Tail { start: next, nesting: self.nesting, ..Tail::default() };
        next
    }

    fn visit_quote(&mut self, span: Span) -> Result<(), Ending> {
        let source = self.source;
        if self.starts_next_member(span.start) {
            return Err(self.give_up(Some(self.missing_before_tail())));
        }
        let (before, after) = (source.char_before(span.start).0, source.char(span.end).0);
        let is_operand = !self.passed.is_empty()
            && before == ' '
            && after == ','
            && source.byte_before(span.start - 1) == b'+';
        let continuity = match continuity(source, self.frames, span.end) {
            // In `"a" + x + ", b: "` the comma is content.
            Continuity::Fits if is_operand => Continuity::Faulty,
            continuity => continuity,
        };
        let here = Ending::Quote(span.clone());
        let in_array = self.frames.last().is_some_and(|frame| !frame.is_object());
        if in_array
            && continuity < Continuity::Cut
            && !self.quoting
            && self.starts_line_after_comma(span.start)
        {
            return Err(self.give_up(Some(self.missing_before_tail())));
        }
        match (continuity, self.quoting) {
            (Continuity::Fits | Continuity::FitsWithKey | Continuity::Cut, false) => {
                return Err(here);
            }
            (Continuity::Fits | Continuity::FitsWithKey, true) => {
                let split = self.before_quotation.map(|end| Ending::Missing(end..end));
                self.closing_quotation.get_or_insert(split.unwrap_or(here));
                if continuity == Continuity::FitsWithKey && self.nesting == 0 {
                    return Err(self.give_up(None));
                }
            }
            (Continuity::Faulty, false) => _ = self.before_fault.get_or_insert(here),
            _ => {}
        }
        let is_apostrophe = matches!(self.quote, Quote::Single | Quote::CurlySingle)
            && before.is_alphanumeric()
            && after.is_alphabetic();
        if self.quoting && matches!(before, '[' | '(') && after.is_alphanumeric() {
            self.inner_quotations += 1;
        } else if !is_apostrophe && self.inner_quotations > 0 {
            self.inner_quotations -= 1;
        } else if !is_apostrophe {
            let opens = match source.char(span.start).0 {
                '“' | '‘' => true,
                '”' | '’' | '」' | '»' => false,
                _ if span.start == self.content => after != before,
                _ => opens_quotation(before, after),
            };
            self.quoting = !self.quoting && opens;
            let could_be_element = in_array && self.tail.separated && self.tail.nesting == 0;
            self.before_quotation = could_be_element.then_some(self.tail.start);
        }
        self.passed.push(span);
        Ok(())
    }

    fn visit_other_quote(&mut self, char: char, span: Span) -> Result<(), Ending> {
        if self.quote.is_mismatched_closer(char) {
            if !self.quoting_mismatched && self.may_end_at(span.end) {
                return Err(Ending::Missing(span));
            }
            self.quoting_mismatched = char.is_ascii() && !self.quoting_mismatched;
        } else if matches!(char, '“' | '‘') {
            self.quoting_mismatched = true;
        }
        Ok(())
    }

    fn visit_backslash(&mut self, at: usize) -> Result<usize, Ending> {
        let source = self.source;
        self.has_raw_backslash = self.has_raw_backslash
            || escape_at(source, at) == Escape::Invalid
            || source.byte_before(at) == b':' && source.byte(at + 1) != b'\\';
        if self.has_raw_backslash
            && let Some(next) = self.quote.closing(source, at + 1)
            && self.may_end_at(next)
        {
            return Err(Ending::Quote(at + 1..next));
        }
        let mut next = source.char(at + 1).1;
        if self.quote == Quote::Escaped && source.starts_with(at, br#"\\\""#) {
            next += 2;
        }
        Ok(self.take_as_content(next))
    }

    /// Whether something that is no proper closing quote, and ends at `end`, may serve as one.
    fn may_end_at(&self, end: usize) -> bool {
        !self.quoting
            && !self.frames.is_empty()
            && continuity(self.source, self.frames, end) >= Continuity::Fits
    }

    /// Whether the quote at `at` opens the key of a member that comes after this string.
    fn starts_next_member(&self, at: usize) -> bool {
        let Tail { nesting, separated, closers, openers, .. } = self.tail;
        let is_set_off = separated && nesting == 0 && (closers || !openers);
        let source = self.source;
        is_set_off
            && !self.frames.is_empty()
            && matches!(member_at(source, at), Some(Member::Quoted(after))
                if starts_value(source, source.skip_whitespace(after)) || self.starts_line_after_comma(at))
    }

    fn starts_line_after_comma(&self, at: usize) -> bool {
        let Tail { start, nesting, openers, .. } = self.tail;
        nesting == 0
            && !openers
            && self.source.byte(start) == b','
            && self.source.has_line_break(start, at)
    }

    /// Whether the brackets from `at` close every container, and end their line.
    fn closes_document(&self, mut at: usize) -> bool {
        let source = self.source;
        for frame in self.frames.iter().rev() {
            at = source.skip_whitespace(at);
            if source.byte(at) != frame.closer {
                return false;
            }
            at += 1;
        }
        at = source.skip_spaces(at);
        !self.frames.is_empty()
            && (source.is_end(at) || matches!(source.byte(at), b'\n' | b'\r' | b'`' | b'<'))
    }

    /// Whether the text ends with a fence at `at` that the string did not open.
    fn is_last_fence(&self, at: usize) -> bool {
        let source = self.source;
        let is_fence =
            |&at: &usize| source.byte_before(at) == b'\n' && source.starts_with(at, b"```");
        is_fence(&at)
            && source.is_end(source.skip_whitespace(at + 3))
            && (self.content..at).filter(is_fence).count() % 2 == 0
    }

    /// An escaped quote, or one of the other style, stands for the missing one if it has no partner.
    fn missing_before_tail(&self) -> Ending {
        let (source, end) = (self.source, self.tail.start);
        let last = source.byte_before(end);
        let is_quote = |at: usize| source.byte(at) == b'"';
        if self.quote == Quote::Double
            && end >= self.content + 2
            && source.starts_with(end - 2, br#"\""#)
            && !(self.content..end - 2).any(is_quote)
        {
            // One word is a path, which keeps its last backslash.
            let is_path = !(self.content..end).any(|at| source.byte(at) == b' ');
            return if is_path {
                Ending::Quote(end - 1..end)
            } else {
                Ending::Missing(end - 2..end)
            };
        }
        let is_other = matches!((self.quote, last), (Quote::Double, b'\'') | (Quote::Single, b'"'));
        let opens =
            |at: usize| source.byte(at) == last && !source.byte_before(at).is_ascii_alphanumeric();
        let is_closer = is_other
            && end > self.content
            && source.byte_before(end - 1) != b'\\'
            && !(self.content..end - 1).any(opens);
        Ending::Missing(end - usize::from(is_closer)..end)
    }

    fn has_second_best(&self) -> bool {
        self.before_fault.is_some() || self.closing_quotation.is_some()
    }

    fn give_up(&mut self, last_resort: Option<Ending>) -> Ending {
        let choices = [
            self.before_fault.take(),
            self.closing_quotation.take(),
            self.before_closers.take(),
            last_resort,
        ];
        choices.into_iter().flatten().next().unwrap_or(Ending::Cut)
    }
}

/// Tells the start of a quotation from an inch mark or a stray closing quote.
fn opens_quotation(before: char, after: char) -> bool {
    if before.is_ascii_digit() {
        false
    } else if before.is_alphabetic()
        || matches!(before, '"' | '\'' | '.' | '!' | '?' | ')' | ']' | '}' | ';' | '%')
    {
        after.is_alphanumeric() || matches!(after, '{' | '\\' | '^' | '$' | '<')
    } else {
        true
    }
}
