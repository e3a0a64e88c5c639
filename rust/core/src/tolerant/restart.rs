//! A value that the model broke off and began again.
//!
//! Read as one, the two attempts merge: the second becomes part of a string, or a member, of the
//! first. So a reading that had to guess at a bracket like its own first one, and that does not go
//! on after the value which starts there, is ended before that bracket.

use super::Reader;
use super::layout::{column, indentation};
use super::lookahead::{is_wrapper_end, starts_quoted_member};
use super::quotes::Quote;
use crate::fix::{Fix, Kind, Kinds};
use crate::scan;
use crate::source::{Halt, Source, is_line_break};
use crate::text::Unit;

/// How many characters of a value's opening are compared, white space aside.
const LONGEST_OPENING: usize = 64;

/// The guesses by which a second attempt can be drawn into the first.
const MERGING: Kinds = Kinds::of(&[
    Kind::InnerQuote,
    Kind::MissingQuote,
    Kind::MissingComma,
    Kind::MissingColon,
    Kind::MissingBracket,
    Kind::ExtraBracket,
    Kind::BareValue,
    Kind::StrayText,
]);

impl Reader {
    /// Replaces the finished reading with that of the first attempt, if there are two.
    /// Says whether it did.
    #[inline]
    pub(super) fn end_at_restart<U: Unit>(
        &mut self,
        source: &Source<U>,
        kinds: Kinds,
    ) -> Result<bool, Halt> {
        let may_have_merged = !(kinds & MERGING).is_empty() || kinds.contains(Kind::Truncated);
        if !may_have_merged || self.is_headless {
            return Ok(false);
        }
        let Some(restart) = self.find_restart(source)? else { return Ok(false) };
        let (start, end) = (self.reading.span.start, end_before(source, restart));
        let mut first = self.reader_at(start);
        first.run(&Source::new(&source.text[..end], true))?;
        self.reread = first.reread + (end - start);
        self.adopt(first);
        Ok(true)
    }

    fn find_restart<U: Unit>(&mut self, source: &Source<U>) -> Result<Option<usize>, Halt> {
        let span = self.reading.span.clone();
        let (opener, text) = (source.byte(span.start), &source.text[..span.end]);
        if !matches!(opener, b'{' | b'[') {
            return Ok(None);
        }
        let first_inside = |bracket: usize| source.skip_whitespace(bracket + 1);
        let (own_first, mut at) = (source.byte(first_inside(span.start)), span.start);
        loop {
            at = scan::find_any(text, at + 1, [opener]);
            if at == span.end {
                return source.confirm().map(|()| None);
            }
            // This rules out the braces of code and of LaTeX at little cost.
            let first = first_inside(at);
            let is_alike =
                source.byte(first) == own_first || Quote::opening(source, first).is_some();
            if is_alike
                && self.may_restart_at(source, at)?
                && self.ends_with_value_at(source, at)?
            {
                return Ok(Some(at));
            }
        }
    }

    /// Whether the bracket at `at` looks like the reading's first, and took a guess to get past.
    fn may_restart_at<U: Unit>(&mut self, source: &Source<U>, at: usize) -> Result<bool, Halt> {
        let start = self.reading.span.start;
        let previous_end = source.skip_back(at, |byte| byte.is_ascii_whitespace());
        let is_nested = match source.byte_before(previous_end) {
            b'[' | b'{' | b']' | b'}' => !source.has_line_break(previous_end, at),
            b':' => matches!(source.byte_before(previous_end - 1), b'"' | b'\''),
            _ => false,
        };
        if is_nested || previous_end == start + 1 {
            return Ok(false);
        }
        let is_below_start = || {
            let key = source.skip_whitespace(at + 1);
            source.byte(at) == b'{'
                && column(source, at).is_some_and(|own| Some(own) <= indentation(source, start))
                && starts_quoted_member(source, key)
        };
        if !is_below_start() && !self.repeats_opening(source, at)? {
            return Ok(false);
        }
        self.charge(self.reading.fixes.len())?;
        let colon = source.find(at, [b':']);
        let is_here = |fix: &Fix| match fix.kind {
            // Words of apology before a colon pass for a key.
            Kind::BareKey => {
                fix.span().end + 1 == previous_end
                    && source.text[fix.span()].iter().any(|unit| unit.byte() == b' ')
            }
            kind => {
                MERGING.contains(kind) && fix.span().end >= previous_end && fix.span().start < colon
            }
        };
        Ok(self.reading.fixes.iter().any(is_here))
    }

    /// Whether the text at `at` is that of the reading's start, up to the first colon.
    fn repeats_opening<U: Unit>(
        &mut self,
        source: &Source<U>,
        mut at: usize,
    ) -> Result<bool, Halt> {
        let start = self.reading.span.start;
        let (mut original, mut repeats) = (start, false);
        for _ in 0..LONGEST_OPENING {
            let ((wanted, after_original), (found, after)) =
                (source.char(original), source.char(at));
            if wanted != found || wanted == ':' || source.is_end(at) {
                repeats = wanted == found && wanted == ':';
                break;
            }
            (original, at) =
                (source.skip_whitespace(after_original), source.skip_whitespace(after));
        }
        self.charge(original - start).map(|()| repeats)
    }

    /// Whether the value at `at` stands by itself, and the reading has no end of its own after it.
    fn ends_with_value_at<U: Unit>(&mut self, source: &Source<U>, at: usize) -> Result<bool, Halt> {
        let mut second = self.reader_at(at);
        second.run(source)?;
        let end = second.reading.span.end;
        self.reread = second.reread;
        self.charge(end - at + self.reading.fixes.len())?;
        let (after, next) = (source.skip_spaces(end), source.skip_whitespace(end));
        let ends_line = source.is_end(after)
            || is_line_break(source.byte(after))
            || is_wrapper_end(source, after);
        let stands_alone = !b",]}\"'\\".contains(&source.byte(next))
            && (column(source, at).is_some()
                || ends_line && !second.reading.kinds().contains(Kind::Truncated));
        let own_end = self.reading.span.end;
        let leaves_open = |fix: &Fix| {
            fix.kind == Kind::Truncated
                || fix.kind == Kind::MissingBracket && fix.span().start == own_end
        };
        source.confirm()?;
        Ok(stands_alone && (next >= own_end || self.reading.fixes.iter().any(leaves_open)))
    }
}

/// The end of the first attempt: before the white space and the fence that lead to the second.
fn end_before<U: Unit>(source: &Source<U>, restart: usize) -> usize {
    let end = source.skip_back(restart, |byte| byte.is_ascii_whitespace());
    let language = source.skip_back(end, |byte| byte.is_ascii_alphanumeric());
    let fence = source.skip_back(language, |byte| byte == b'`');
    source.skip_back(if language - fence >= 3 { fence } else { end }, |byte| {
        byte.is_ascii_whitespace()
    })
}
