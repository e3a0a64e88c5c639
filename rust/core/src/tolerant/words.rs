//! Values without quotes or brackets: numbers, literals and bare text.

use super::comments::{comment_end, is_part_of_word, needless_escape_end};
use super::keys::bare_key_end;
use super::lookahead::{
    Continuity, continuity, is_ellipsis, is_wrapper_end, member_at, starts_member,
    starts_quoted_member, starts_value,
};
use super::numbers::{Commas, LooseNumber, loose_number};
use super::quotes::Quote;
use super::{Checkpoint, Frame, Reader, Scalar};
use crate::fix::{Kind, Span};
use crate::scan::{self, Number};
use crate::source::{Halt, Source, is_line_break, is_whitespace};
use crate::text::{Run, Unit};

/// The value of a literal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Float(f64, &'static [u8]),
}

const NAN: Literal = Literal::Float(f64::NAN, b"NaN");
const INFINITY: Literal = Literal::Float(f64::INFINITY, b"Infinity");
const RESPELLED: Option<Kind> = Some(Kind::PythonLiteral);
const FOREIGN: Option<Kind> = Some(Kind::ForeignLiteral);

/// The first six are taken on sight.
const LITERALS: &[(&[u8], Literal, Option<Kind>)] = &[
    (b"true", Literal::Bool(true), None),
    (b"false", Literal::Bool(false), None),
    (b"null", Literal::Null, None),
    (b"True", Literal::Bool(true), RESPELLED),
    (b"False", Literal::Bool(false), RESPELLED),
    (b"None", Literal::Null, RESPELLED),
    (b"TRUE", Literal::Bool(true), RESPELLED),
    (b"FALSE", Literal::Bool(false), RESPELLED),
    (b"NULL", Literal::Null, RESPELLED),
    (b"Null", Literal::Null, RESPELLED),
    (b"NaN", NAN, None),
    (b"+NaN", NAN, Some(Kind::NumberFormat)),
    (b"-NaN", NAN, Some(Kind::NumberFormat)),
    (b"Infinity", INFINITY, None),
    (b"undefined", Literal::Null, FOREIGN),
    (b"nil", Literal::Null, FOREIGN),
    (b"nan", NAN, FOREIGN),
    (b"inf", INFINITY, FOREIGN),
    (b"-inf", Literal::Float(f64::NEG_INFINITY, b"-Infinity"), FOREIGN),
];

/// The literal that is the whole word at `at`, its fix and its end.
pub(crate) fn literal_at<U: Unit>(
    source: &Source<U>,
    at: usize,
) -> Option<(Literal, Option<Kind>, usize)> {
    let &(word, literal, kind) = LITERALS.iter().find(|(word, ..)| source.starts_with(at, word))?;
    let end = at + word.len();
    (!source.byte(end).is_ascii_alphanumeric()).then_some((literal, kind, end))
}

/// A value without quotes, as careful reading finds it.
enum Word {
    Number(LooseNumber),
    Literal(Literal, Option<Kind>),
    /// Text, and the closing quote after it if only the opening one is missing.
    Bare(Span),
}

impl Reader {
    /// Takes a JSON number that white space, a comma or a bracket follows.
    #[inline(always)]
    pub(super) fn plain_number<U: Unit>(&mut self, source: &Source<U>) -> bool {
        let Some((number, end)) = scan::number(source.text, self.pos) else { return false };
        let next = source.text.get(end).map(|unit| unit.byte());
        if self.groups_digits
            || !matches!(next, Some(b',' | b']' | b'}' | b' ' | b'\n' | b'\r' | b'\t'))
        {
            return false;
        }
        let start = self.checkpoint();
        self.push_number(number, Run::new(source.text, start.pos, end));
        self.end_scalar(Scalar { start, end, quote: None, settled: false });
        true
    }

    #[inline(always)]
    fn push_number<U: Unit>(&mut self, number: Number, spelling: Run<U>) {
        match number {
            Number::Int(value) => self.reading.tape.push_int_run(value, spelling),
            Number::Float(value) => self.reading.tape.push_float_run(value, spelling),
            Number::BigInt => self.reading.tape.push_big_int(spelling.units()),
        }
    }

    #[inline(always)]
    pub(super) fn plain_literal<U: Unit>(&mut self, source: &Source<U>) -> bool {
        let is_here = |(word, ..): &&(&[u8], _, _)| source.starts_with(self.pos, word);
        let Some(&(word, literal, kind)) = LITERALS[..6].iter().find(is_here) else { return false };
        let (start, end) = (self.checkpoint(), self.pos + word.len());
        self.push_literal(literal, kind, end);
        self.end_scalar(Scalar { start, end, quote: None, settled: false });
        true
    }

    #[inline(always)]
    fn push_literal(&mut self, literal: Literal, kind: Option<Kind>, end: usize) {
        if let Some(kind) = kind {
            self.note(kind, self.pos..end);
        }
        match literal {
            Literal::Null => self.reading.tape.push_null(),
            Literal::Bool(value) => self.reading.tape.push_bool(value),
            Literal::Float(value, spelling) => self.reading.tape.push_float(value, spelling),
        }
    }

    pub(super) fn push_loose_number(&mut self, number: &LooseNumber, span: Span) {
        for kind in number.kinds.iter() {
            self.note(kind, span.clone());
        }
        let spelling = number.spelling.as_slice();
        let infinity = if spelling[0] == b'-' { f64::NEG_INFINITY } else { f64::INFINITY };
        let value = scan::number(spelling, 0).map_or(Number::Float(infinity), |(value, _)| value);
        self.push_number(value, Run::whole(spelling));
    }

    /// Reads with care the value without quotes at `start`. `read_to` is where a hopeful
    /// reading, which is on the tape, took it to end; says whether the outcome is another.
    pub(super) fn careful_word<U: Unit>(
        &mut self,
        source: &Source<U>,
        start: Checkpoint,
        read_to: Option<usize>,
    ) -> Result<bool, Halt> {
        let frames = &self.frames[..start.depth];
        let commas = match frames.last() {
            Some(frame) if frame.is_object() => Commas::Always,
            _ if self.groups_digits => Commas::InGroups,
            _ => Commas::BeforeZeros,
        };
        let in_object = commas == Commas::Always;
        let literal = literal_at(source, start.pos)
            .map(|(literal, kind, end)| (Word::Literal(literal, kind), end));
        let number = || loose_number(source, start.pos, commas).map(|number| (number.end, number));
        let (word, end) = literal
            .or_else(|| number().map(|(end, number)| (Word::Number(number), end)))
            .filter(|&(_, end)| ends_value(source, frames, end))
            .unwrap_or_else(|| {
                let closer = bare_text_end(source, frames, start.pos);
                (Word::Bare(closer.clone()), closer.end)
            });
        let is_cut = source.is_end(end) && !frames.is_empty();
        source.confirm()?;
        match read_to {
            Some(read_to) if read_to == end => return Ok(false),
            Some(_) => self.unread_value(start),
            None => {}
        }
        match word {
            Word::Literal(literal, kind) => self.push_literal(literal, kind, end),
            Word::Number(_) | Word::Bare(_) if is_cut => {
                self.cut_word(source, loose_number(source, start.pos, commas));
                return Ok(true);
            }
            Word::Number(number) => {
                self.groups_digits |= !in_object && number.kinds.contains(Kind::GroupedDigits);
                self.push_loose_number(&number, start.pos..end);
            }
            Word::Bare(closer) if closer.is_empty() => {
                self.note(Kind::BareValue, start.pos..end);
                self.reading.tape.push_string(&source.text[start.pos..end]);
            }
            Word::Bare(closer) => {
                self.open_string(Quote::Double, start.pos);
                self.note(Kind::MissingQuote, start.pos..start.pos);
                self.copy_until(source, closer.start)?;
                self.end_string(source, closer, true);
                return Ok(true);
            }
        }
        self.end_scalar(Scalar { start, end, quote: None, settled: true });
        Ok(true)
    }

    /// Reads what starts with a parenthesis: a tuple, `(500)` or bare text.
    pub(super) fn parenthesis<U: Unit>(
        &mut self,
        source: &Source<U>,
        next: usize,
    ) -> Result<bool, Halt> {
        let (start, first) = (self.checkpoint(), source.skip_whitespace(next));
        let grouped = loose_number(source, first, Commas::InGroups);
        if let Some(mut number) = grouped.filter(|number| source.byte(number.end) == b')') {
            let end = number.end + 1;
            // `(1,200)` is a pair as well as an amount.
            let is_pair = number.kinds.contains(Kind::GroupedDigits);
            let is_whole = ends_value(source, self.open_frames(), end);
            source.confirm()?;
            if is_whole && is_pair {
                self.note(Kind::Parentheses, start.pos..end);
                return self.open_tuple(next).map(|()| true);
            }
            if is_whole {
                number.kinds |= Kind::Parentheses;
                self.push_loose_number(&number, start.pos..end);
                self.end_scalar(Scalar { start, end, quote: None, settled: true });
            }
            return Ok(is_whole);
        }
        let word_end = literal_at(source, first)
            .map(|(.., end)| end)
            .or_else(|| loose_number(source, first, Commas::BeforeZeros).map(|number| number.end));
        let is_tuple = match word_end {
            Some(end) => source.byte(source.skip_whitespace(end)) == b',',
            None => starts_value(source, first) || matches!(source.byte(first), b'(' | b')' | b'#'),
        };
        source.confirm()?;
        if is_tuple {
            self.open_tuple(next)?;
        }
        Ok(is_tuple)
    }
}

/// Whether a number or literal that ends at `end` is the whole value, and not the start of text.
fn ends_value<U: Unit>(source: &Source<U>, frames: &[Frame], end: usize) -> bool {
    let Some(top) = frames.last() else { return true };
    let at = source.skip_whitespace(end);
    if source.is_end(at) || source.has_line_break(end, at) || is_wrapper_end(source, at) {
        return true;
    }
    match source.symbol(at) {
        (b']' | b'}' | b')', _) => true,
        (b',' | b';', next) => {
            let word_end = bare_key_end(source, source.skip_spaces(next), next + 64);
            let lacks_colon =
                || matches!(source.byte(source.skip_spaces(word_end)), b'"' | b'[' | b'{');
            separates(source, top, next) || source.byte(word_end) == b' ' && lacks_colon()
        }
        (b'#' | b'/' | b'<', _) => {
            comment_end(source, at, at + 4).is_some() && !is_part_of_word(source, at, false)
        }
        (b'\\', _) => needless_escape_end(source, at).is_some(),
        (b'"' | b'\'', next) if at == end && !starts_quoted_member(source, at) => {
            !top.is_object() && continuity(source, frames, next) < Continuity::Fits
        }
        (b'"' | b'\'' | b'{', _) => true,
        _ if top.is_object() => {
            at > end && starts_member(source, at) && !source.byte(at).is_ascii_digit()
        }
        (symbol, _) => {
            (at > end || symbol == b'[') && (starts_value(source, at) || is_ellipsis(source, at))
        }
    }
}

/// Whether the comma that ends at `next` is between members, and not inside bare text.
fn separates<U: Unit>(source: &Source<U>, top: &Frame, next: usize) -> bool {
    let at = source.skip_spaces(next);
    !top.is_object()
        || source.is_end(at)
        || b"\n\r\"'{}],#/\\".contains(&source.symbol(at).0)
        || is_ellipsis(source, at)
        || member_at(source, at).is_some()
        || source.byte(source.skip_spaces(bare_key_end(source, at, at + 64))) == b'='
}

/// The first quote on the line, if it ends the value of a quoted key and nothing opened it.
fn lone_closing_quote<U: Unit>(source: &Source<U>, frames: &[Frame], start: usize) -> Option<Span> {
    let colon = source.skip_back(start, |byte| byte == b' ').checked_sub(1)?;
    if source.byte(colon) != b':' || source.byte_before(colon) != b'"' {
        return None;
    }
    let mut at = source.find(start, [b'"', b'\\', b'\n']);
    while source.byte(at) == b'\\' && !source.is_end(at + 1) {
        at = source.find(at + 2, [b'"', b'\\', b'\n']);
    }
    let closes = source.byte(at) == b'"'
        && !b" ,:([{".contains(&source.byte_before(at))
        && continuity(source, frames, at + 1) >= Continuity::Fits;
    closes.then_some(at..at + 1)
}

/// Where the bare text at `start` ends: at a closing quote, or else an empty span.
pub(super) fn bare_text_end<U: Unit>(source: &Source<U>, frames: &[Frame], start: usize) -> Span {
    let Some(top) = frames.last() else { return source.char(start).1..source.char(start).1 };
    if let Some(closer) = lone_closing_quote(source, frames, start) {
        return closer;
    }
    let (mut at, mut end) = (start, start);
    let (mut nesting, mut quoting) = (0_usize, None);
    while !source.is_end(at) {
        let (symbol, mut next) = source.symbol(at);
        let is_over = match (symbol, quoting) {
            _ if is_line_break(symbol) => true,
            (b'\\', _) if source.byte(next) == b'"' => {
                next += 1;
                false
            }
            (_, Some(quote)) => {
                quoting = quoting.filter(|_| symbol != quote);
                false
            }
            (b'"' | b'\'', None)
                if at > start && continuity(source, frames, next) >= Continuity::Fits =>
            {
                return at..next;
            }
            (b'"' | b'\'', None)
                if at > start && nesting == 0 && starts_quoted_member(source, at) =>
            {
                true
            }
            (b'"' | b'\'', None) => {
                quoting = (at > start && !source.byte_before(at).is_ascii_alphanumeric())
                    .then_some(symbol);
                false
            }
            (b'(' | b'[' | b'{', None) => {
                nesting += 1;
                false
            }
            (b')' | b']' | b'}', None) if nesting > 0 => {
                nesting -= 1;
                false
            }
            (b']' | b'}', None) => true,
            (b')', None) => top.closer == b')',
            (b',', None) => nesting == 0 && separates(source, top, next),
            (b';', None) => nesting == 0 && top.is_object() && separates(source, top, next),
            (b'/', None) => {
                at > end
                    && matches!(source.byte(next), b'/' | b'*')
                    && !is_part_of_word(source, at, false)
            }
            (b'#', None) => at > end && source.byte(next) == b' ',
            _ => nesting == 0 && source.starts_with(at, b"```"),
        };
        if is_over && at > start {
            return end..end;
        }
        if at == start || !is_whitespace(source.char(at).0) {
            end = next;
        }
        at = next;
    }
    at..at
}
