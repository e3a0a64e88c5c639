//! Keys that are not plain strings, and what stands in place of a key's colon.

use super::escapes::{Escape, escape_at};
use super::lookahead::{Member, member_at, starts_quoted_member, starts_value};
use super::quotes::Quote;
use super::strings::first_closer;
use super::{Reader, State};
use crate::fix::{Kind, Span};
use crate::scan;
use crate::source::{Halt, OTHER, Source, is_line_break, is_whitespace};
use crate::text::{Run, Unit};

/// The end of the words at `start` that could be a key without quotes. It is at most
/// `limit - start` characters further on.
#[inline]
pub(crate) fn bare_key_end<U: Unit>(source: &Source<U>, start: usize, mut limit: usize) -> usize {
    let (mut at, mut end) = (start, start);
    while at < limit {
        at = match source.byte(at) {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'@' => at + 1,
            b'-' | b'.' if at > start => at + 1,
            b' ' if at > start && at == end => {
                at += 1;
                continue;
            }
            b'\\' if source.byte(at + 1) == b'u' => match escape_at(source, at) {
                Escape::Json(_, next) => next,
                _ => break,
            },
            0x80.. if is_key_letter(source, at) => {
                let next = source.char(at).1;
                limit = limit.saturating_add(next - at - 1);
                next
            }
            _ => break,
        };
        end = at;
    }
    end
}

fn is_key_letter<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let char = source.char(at).0;
    let is_punctuation =
        matches!(char, '\u{2010}'..='\u{2027}' | '\u{3000}'..='\u{3011}' | '«' | '»');
    source.symbol(at).0 == OTHER && !is_whitespace(char) && !is_punctuation
}

impl Reader {
    #[inline(always)]
    pub(super) fn end_key(&mut self, end: usize) {
        self.locate_node(self.member.pos..end);
        (self.pos, self.state, self.comma) = (end, State::Colon, None);
    }

    /// [`Reader::bare_key`] for the commonest such key: one ASCII word that touches its colon.
    #[inline(always)]
    pub(super) fn word_key<U: Unit>(&mut self, source: &Source<U>) -> bool {
        let (start, end) = (self.pos, scan::word_end(source.text, self.pos));
        let is_key = scan::byte_at(source.text, end) == b':';
        if is_key {
            let mark = self.reading.tape.mark();
            self.open_string(Quote::Double, start);
            self.string.content_end = end;
            self.note(Kind::BareKey, start..end);
            self.reading.tape.extend_string_by(Run::new(source.text, start, end), true);
            self.reading.tape.finish_string(mark);
            self.end_key(end);
        }
        is_key
    }

    /// Reads a key without quotes, if a colon follows it.
    #[inline]
    pub(super) fn bare_key<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let start = self.pos;
        let end = bare_key_end(source, start, usize::MAX);
        let is_key = end > start && source.symbol(source.skip_whitespace(end)).0 == b':';
        source.confirm()?;
        if is_key {
            self.push_key(source, start..end, end, Kind::BareKey, start..end)?;
        }
        Ok(is_key)
    }

    /// Makes a key of `content`, with one fix, and goes on at `next`.
    #[inline]
    fn push_key<U: Unit>(
        &mut self,
        source: &Source<U>,
        content: Span,
        next: usize,
        kind: Kind,
        at: Span,
    ) -> Result<(), Halt> {
        self.open_string(Quote::Double, content.start);
        self.note(kind, at);
        self.copy_until(source, content.end)?;
        self.end_string(source, content.end..next, true);
        Ok(())
    }

    /// Reads a key in any quotes but straight ones.
    pub(super) fn oddly_quoted_key<U: Unit>(
        &mut self,
        source: &Source<U>,
        quote: Quote,
        content: usize,
    ) -> Result<(), Halt> {
        let closer = match member_at(source, self.pos) {
            Some(Member::Quoted(after_colon)) => closer_before_colon(source, quote, after_colon),
            _ => first_closer(source, quote, content),
        };
        source.confirm()?;
        self.open_string(quote, content);
        if closer.is_empty() {
            self.cut_string(source);
            return Ok(());
        }
        if quote.closing(source, closer.start).is_none() {
            self.note(Kind::MissingQuote, closer.clone());
        }
        self.copy_until(source, closer.start)?;
        self.end_string(source, closer, true);
        Ok(())
    }

    /// Reads `key":`, `key = 1` or `key "value"`.
    pub(super) fn damaged_bare_key<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let start = self.pos;
        let end = source.skip(start, |byte| !b"\"'\n\r,:{}[]".contains(&byte));
        let lacks_opening_quote = end > start
            && matches!(source.byte(end), b'"' | b'\'')
            && source.symbol(source.skip_spaces(end + 1)).0 == b':';
        let word_end = bare_key_end(source, start, usize::MAX);
        let next = source.skip_spaces(word_end);
        let is_one_word =
            word_end > start && source.text[start..word_end].iter().all(|unit| unit.byte() != b' ');
        let lacks_colon = is_one_word
            && (source.byte(next) == b'='
                || starts_value(source, next) && !starts_quoted_member(source, next));
        source.confirm()?;
        if lacks_opening_quote {
            self.push_key(source, start..end, end + 1, Kind::MissingQuote, start..start)?;
        } else if lacks_colon {
            self.push_key(source, start..word_end, word_end, Kind::BareKey, start..word_end)?;
        } else {
            self.charge(end - start)?;
        }
        Ok(lacks_opening_quote || lacks_colon)
    }

    /// Ends the open or last key earlier, if its closing quote is missing or mismatched.
    pub(super) fn split_key<U: Unit>(
        &mut self,
        source: &Source<U>,
        content_end: usize,
    ) -> Result<bool, Halt> {
        let (quote, content) = (self.string.quote, self.string.content);
        let is_colon = |&at: &usize| source.symbol(at).0 == b':';
        let on_line = (content..content_end).take_while(|&at| !is_line_break(source.byte(at)));
        let Some(colon) = on_line.skip(1).find(is_colon) else { return Ok(false) };
        let after_colon = source.symbol(colon).1;
        // `"key:" 1` has its colon on the wrong side of the quote.
        let is_swapped = after_colon == content_end && source.byte(content_end + 1) == b' ';
        source.confirm()?;
        let (before, before_start) = source.char_before(colon);
        let is_mismatched = before_start > content && matches!(before, '"' | '\'' | '”' | '’');
        let closer = if is_mismatched { before_start..colon } else { colon..colon };
        self.charge(content_end - colon)?;
        self.reread_key(source, quote, closer, Kind::MissingQuote)?;
        if is_swapped {
            self.pass_colon(content_end + 1);
        }
        Ok(true)
    }

    fn reread_key<U: Unit>(
        &mut self,
        source: &Source<U>,
        quote: Quote,
        closer: Span,
        kind: Kind,
    ) -> Result<(), Halt> {
        let (content, first_closer) = (self.string.content, self.string.content_end);
        self.rewind(self.member);
        self.state = State::Key;
        self.open_string(quote, content);
        self.note(
            kind,
            if kind == Kind::InnerQuote { first_closer..closer.start } else { closer.clone() },
        );
        self.copy_until(source, closer.start)?;
        self.end_string(source, closer, true);
        Ok(())
    }

    /// Ends the last key later, if its first quote was an inner one: `"the "best" one":`.
    fn extend_key<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let colon = source.find(self.pos, [b':', b',', b'{', b'[', b'}', b']', b'\n']);
        let (quote, closer) = (self.string.quote, source.char_before(colon).1);
        let extends = source.byte(colon) == b':'
            && closer > self.pos
            && quote.closing(source, closer) == Some(colon)
            && Quote::opening(source, self.pos).is_none();
        source.confirm()?;
        if extends {
            self.reread_key(source, quote, closer..colon, Kind::InnerQuote)?;
        } else {
            self.charge(colon - self.pos)?;
        }
        Ok(extends)
    }

    /// Goes on from a key that no colon follows.
    pub(super) fn mend_colon<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        if self.split_key(source, self.string.content_end)? || self.extend_key(source)? {
            return Ok(());
        }
        let at = self.pos;
        let (symbol, next) = source.symbol(at);
        let after = source.skip_whitespace(next);
        let arrow = [b"=>".as_slice(), b"->", b"=", b";"]
            .into_iter()
            .find(|sign| source.starts_with(at, sign));
        let is_doubled_quote = source.starts_with(at, b"\":") && source.byte_before(at) == b'"';
        let is_first = self.top().count == 0;
        let is_lone_value = |at| starts_value(source, at) && member_at(source, at).is_none();
        let is_set = is_first && b",]}".contains(&symbol) && !self.pair_follows(source, after);
        let comma_for_colon = symbol == b',' && is_lone_value(after);
        let has_no_value = b",]}".contains(&symbol) || starts_quoted_member(source, at);
        source.confirm()?;
        if let Some(sign) = arrow {
            self.note_in_container(Kind::WrongSeparator, at..at + sign.len());
            self.pass_colon(at + sign.len());
        } else if is_doubled_quote {
            self.note_in_container(Kind::StrayText, at..next);
            self.pos = next;
        } else if is_set && self.reread_as_other_container(source)? {
        } else if comma_for_colon {
            self.note_in_container(Kind::WrongSeparator, at..next);
            self.pass_colon(next);
        } else if has_no_value {
            self.drop_key(Kind::MissingValue, at);
        } else {
            self.note_in_container(Kind::MissingColon, at..at);
            self.pass_colon(at);
        }
        Ok(())
    }

    /// Whether the object has a `"key":` further on, and so is no set.
    fn pair_follows<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        source.byte(self.pos) == b',' && self.closers_ahead(source, at, 1).passed_key
    }

    /// Drops the last key, with one fix that reaches to `end`, and goes on from there.
    pub(super) fn drop_key(&mut self, kind: Kind, end: usize) {
        let start = self.member.pos;
        self.rewind(self.member);
        self.note_in_container(kind, start..end);
        (self.pos, self.state) = (end, State::Separator);
    }
}

fn closer_before_colon<U: Unit>(source: &Source<U>, quote: Quote, after_colon: usize) -> Span {
    let end =
        source.skip_back(source.char_before(after_colon).1, |byte| matches!(byte, b' ' | b'\t'));
    let start = source.char_before(end).1;
    let is_escaped = quote == Quote::Escaped && source.byte_before(start) == b'\\';
    start - usize::from(is_escaped)..end
}
