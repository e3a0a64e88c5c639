//! What to do at a token that does not fit. The order of the rules here is their priority.

use super::keys::bare_key_end;
use super::lookahead::{
    Continuity, continuity, is_ellipsis, is_wrapper_end, member_at, starts_value,
};
use super::quotes::Quote;
use super::words::bare_text_end;
use super::{Reader, Scalar, State};
use crate::fix::{Fix, Kind};
use crate::source::{Halt, Source};
use crate::text::Unit;

impl Reader {
    #[inline(never)]
    pub(super) fn recover<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        source.confirm()?;
        if self.trivia(source)? || self.other_notation(source)? {
            return Ok(());
        }
        if self.doubts_last_scalar(source) && self.reconsider(source)? {
            return Ok(());
        }
        let (symbol, next) = source.symbol(self.pos);
        let is_over = self.depth > 0 && is_wrapper_end(source, self.pos);
        let is_placeholder = self.depth > 0 && is_ellipsis(source, self.pos);
        source.confirm()?;
        match (self.state, symbol) {
            _ if is_over => self.abandon(source),
            (State::Colon, _) => self.mend_colon(source)?,
            _ if is_placeholder => self.placeholder(source)?,
            (State::Value, b',' | b']' | b'}') if self.depth > 0 => {
                self.drop_key(Kind::MissingValue, self.pos)
            }
            (State::Value, b':' | b'=') if self.depth > 0 => self.pass(Kind::WrongSeparator, next),
            (State::Value, _) => self.unusual_value(source)?,
            (_, b']' | b'}' | b')') => self.mend_closer(source, symbol, next)?,
            (State::Element | State::Key, b',') => self.pass(Kind::ExtraComma, next),
            (State::Element, _) => self.unusual_value(source)?,
            (State::Key, _) => self.mend_key(source, symbol, next)?,
            _ => self.mend_separator(source, symbol, next)?,
        }
        Ok(())
    }

    /// Takes full-width punctuation that fits here, or a key that is bare or oddly quoted.
    fn other_notation<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let (at, (symbol, next)) = (self.pos, source.symbol(self.pos));
        let container = self.open_frames().last().map_or(0, |frame| frame.node());
        if source.byte(at) != symbol && self.punctuation(symbol, next)? {
            self.reading.fixes.push(Fix::new(Kind::FullwidthPunctuation, at..next, container));
            return Ok(true);
        }
        if self.state != State::Key {
            return Ok(false);
        }
        match Quote::opening(source, at) {
            Some((quote, content)) => self.oddly_quoted_key(source, quote, content).map(|()| true),
            None => self.bare_key(source),
        }
    }

    /// In an array, what follows a comma is a value of its own, unless it is a group of digits.
    fn doubts_last_scalar<U: Unit>(&self, source: &Source<U>) -> bool {
        let touches_comma =
            self.last.is_some_and(|last| last.quote.is_none() && last.end + 1 == self.pos);
        self.state != State::Element || (touches_comma && source.byte(self.pos) == b'0')
    }

    /// Reads the last scalar again with care, once. Says whether that changed it.
    pub(super) fn reconsider<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let Some(last) = self.last.filter(|last| !last.settled) else { return Ok(false) };
        // Four quotes may be one that opens the string, and a docstring's three.
        let is_triple = last.end - last.start.pos >= 6 && {
            let quote = source.byte(last.start.pos);
            source.starts_with(last.start.pos, &[quote; 3])
                && !source.starts_with(last.start.pos, &[b'"'; 4])
        };
        let changed = match last.quote {
            Some(_) if is_triple => false,
            Some(_) => self.careful_string(source, last.start, Some(last.end))?,
            None => self.careful_word(source, last.start, Some(last.end))?,
        };
        if !changed {
            self.last = Some(Scalar { settled: true, ..last });
        }
        Ok(changed)
    }

    /// Passes over the text up to `next`, with a fix that says so.
    fn pass(&mut self, kind: Kind, next: usize) {
        self.note_in_container(kind, self.pos..next);
        self.pos = next;
    }

    fn unusual_value<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let (at, start) = (self.pos, self.checkpoint());
        let (symbol, next) = source.symbol(at);
        let is_prefix = b"bfru".contains(&symbol)
            && matches!(source.byte(next), b'"' | b'\'')
            && continuity(source, self.open_frames(), next + 1) < Continuity::Fits;
        let is_quoted = Quote::opening(source, at).is_some();
        source.confirm()?;
        if is_prefix {
            self.note(Kind::ForeignQuotes, at..next);
            self.pos = next;
        } else if is_quoted {
            self.careful_string(source, start, None)?;
        } else if symbol == b'(' && self.parenthesis(source, next)? {
        } else if self.depth > 0
            && self.starts_paragraph(source)
            && !starts_value(source, at)
            && !self.goes_on(source, at)?
        {
            self.abandon(source);
        } else {
            self.careful_word(source, start, None)?;
        }
        Ok(())
    }

    fn starts_paragraph<U: Unit>(&self, source: &Source<U>) -> bool {
        let gap = source.skip_back(self.pos, |byte| byte.is_ascii_whitespace())..self.pos;
        source.text[gap].iter().filter(|unit| unit.byte() == b'\n').count() > 1
    }

    /// Drops `...` and the words that go with it, such as `... 12 more`.
    fn placeholder<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let dots_end = source.skip(source.char(self.pos).1, |byte| byte == b'.');
        let after = source.skip_spaces(dots_end);
        let has_words = source.byte(after).is_ascii_alphanumeric() || source.byte(after) == b'(';
        let is_number = starts_value(source, after) && self.state != State::Key && {
            let end = source.skip(after, |byte| byte.is_ascii_digit());
            !source.byte(source.skip_spaces(end)).is_ascii_alphabetic()
        };
        let end = if has_words && !is_number {
            bare_text_end(source, self.open_frames(), after).end
        } else {
            dots_end
        };
        source.confirm()?;
        if self.state == State::Value {
            self.drop_key(Kind::Placeholder, end);
        } else {
            self.pass(Kind::Placeholder, end);
            (self.state, self.comma, self.last) = (State::Separator, None, None);
        }
        Ok(())
    }

    fn mend_key<U: Unit>(
        &mut self,
        source: &Source<U>,
        symbol: u8,
        next: usize,
    ) -> Result<(), Halt> {
        let key_end = bare_key_end(source, self.pos, usize::MAX);
        let is_cut = key_end > self.pos
            && source.is_end(source.skip_whitespace(key_end))
            && !self.starts_paragraph(source);
        let is_set = self.top().count == 0 && starts_value(source, self.pos);
        source.confirm()?;
        if is_cut {
            self.cut(source, self.pos);
            return Ok(());
        }
        let mended = match symbol {
            b'{' | b'[' => self.mend_opener(source, symbol, next)?,
            _ => {
                self.damaged_bare_key(source)?
                    || is_set && self.reread_as_other_container(source)?
            }
        };
        if mended { Ok(()) } else { self.stray_text(source) }
    }

    fn mend_separator<U: Unit>(
        &mut self,
        source: &Source<U>,
        symbol: u8,
        next: usize,
    ) -> Result<(), Halt> {
        let at = self.pos;
        if let (b':', Some(key)) = (symbol, self.last)
            && key.quote.is_some()
            && key.start.depth == self.depth
            && Quote::opening(source, key.start.pos).is_some()
        {
            self.charge(at - key.start.pos + 1)?;
            return self.mend_misplaced_key(source, key);
        }
        let value_end = source.skip_back(at, |byte| byte.is_ascii_whitespace());
        let is_member = if self.top().is_object() {
            symbol == b'{'
                || member_at(source, at).is_some()
                    && (!self.starts_paragraph(source) || starts_value(source, at))
        } else {
            starts_value(source, at) || symbol == b'('
        };
        let is_bare_element = !self.top().is_object() && source.has_line_break(value_end, at);
        let is_slip = symbol == b';' || symbol == b'.' && b" \n\r".contains(&source.byte(next));
        source.confirm()?;
        if is_slip && self.goes_on(source, next)? {
            self.note_in_container(Kind::WrongSeparator, at..next);
            self.expect_member(next);
        } else if is_member || is_bare_element && self.goes_on(source, at)? {
            let is_lined_up = self.is_on_next_line(source)?;
            source.confirm()?;
            let kind = if is_lined_up { Kind::MissingLineComma } else { Kind::MissingComma };
            self.note_in_container(kind, value_end..value_end);
            self.expect_member(at);
        } else {
            self.stray_text(source)?;
        }
        Ok(())
    }

    /// Drops text that is no member, or ends the value if it is the prose after it.
    fn stray_text<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let is_quote = matches!(source.byte(self.pos), b'"' | b'\'');
        if self.goes_on(source, self.pos + usize::from(is_quote))? {
            let end = bare_text_end(source, self.open_frames(), self.pos).end;
            source.confirm()?;
            self.pass(Kind::StrayText, end);
            (self.state, self.comma, self.last) = (State::Separator, None, None);
        } else {
            self.abandon(source);
        }
        Ok(())
    }

    /// Ends a value that the text goes on from without closing it.
    fn abandon<U: Unit>(&mut self, source: &Source<U>) {
        let end = source.skip_back(self.pos, |byte| byte.is_ascii_whitespace());
        if matches!(self.state, State::Colon | State::Value) {
            self.drop_key(Kind::MissingValue, end);
        }
        while self.depth > 0 {
            self.close_without_bracket(end);
        }
        self.finish();
    }
}
