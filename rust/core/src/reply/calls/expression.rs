//! Arguments that are written as an expression: Python's `(key=value)` and Gemma's `{key:value}`.
//! Only literals are read. Anything else is kept as its text, and is a guess.

use super::boundary::{Ending, boundary_at, follows_bracket};
use super::call::{Call, Raw, utf8};
use super::formats::{FORMATS, Shape};
use super::json::read_json;
use super::python_string::{Escape, escape_at};
use super::tagged::Setting;
use super::tags::{Declared, after, short_run};
use crate::fix::{Grade, Kind, Span};
use crate::scan;
use crate::schema::Child;
use crate::source::{Halt, Source};
use crate::tape::{Container, Mark, View};
use crate::text::Unit;

/// Reads the arguments of one call.
#[derive(Debug)]
pub(super) struct Expression {
    pub pos: usize,
    /// Whether strings are raw, between special tokens.
    is_braced: bool,
    /// Whether those tokens may have been stripped, so that a bare number may be a string.
    is_stripped: bool,
    frames: Vec<Frame>,
    expects: Expects,
    string: Option<OpenString>,
}

#[derive(Debug, Clone, Copy)]
struct Frame {
    closer: u8,
    container: Container,
    has_comma: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Expects {
    /// A key or an element, or the end of the container.
    Member,
    Colon,
    Value,
    Comma,
}

#[derive(Debug, Clone)]
struct OpenString {
    opener: Span,
    quote: &'static str,
    has_escapes: bool,
    is_key: bool,
    mark: Mark,
    /// The first boundary in it, and the state of the tape there.
    marker: Option<(usize, Mark)>,
}

fn takes_object_first(setting: &Setting<'_>) -> bool {
    let types = setting
        .schema
        .and_then(|schema| schema.types_at(&[Child::Member(schema.parameters().next()?)]));
    types.is_some_and(|types| types.has_container(Container::Object))
}

/// The comma before `key:`, if that ends at `end` and the tool has such a parameter.
fn comma_before_key<U: Unit>(
    source: &Source<U>,
    end: usize,
    setting: &Setting<'_>,
) -> Option<usize> {
    let colon = (source.byte_before(end) == b':').then(|| end - 1)?;
    let key = source.skip_back(colon, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let gap = source.skip_back(key, |byte| byte == b' ');
    (source.byte_before(gap) == b',' && setting.declares(&utf8(&source.text[key..colon])))
        .then(|| gap - 1)
}

impl Expression {
    /// `start` is at the opening bracket.
    pub fn new(
        call: &mut Call,
        start: usize,
        bracket: u8,
        shape: Shape,
        is_stripped: bool,
    ) -> Self {
        call.open(Container::Object, start);
        let closer = if bracket == b'(' { b')' } else { b'}' };
        Self {
            pos: start + 1,
            is_braced: shape == Shape::Braced,
            is_stripped,
            frames: vec![Frame { closer, container: Container::Object, has_comma: false }],
            expects: Expects::Member,
            string: None,
        }
    }

    /// What has been read of an argument that is a string.
    pub fn open_string<'c>(&self, call: &'c Call) -> Option<&'c [u8]> {
        let string =
            self.string.as_ref().filter(|string| !string.is_key && self.frames.len() == 1)?;
        Some(call.reading.tape.unfinished_string(string.mark))
    }

    pub fn run<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
    ) -> Result<Ending, Halt> {
        loop {
            let ending = match self.string.take() {
                None => self.step(source, call, setting)?,
                Some(mut string) => self
                    .read_string(source, call, setting, &mut string)
                    .inspect_err(|_| self.string = Some(string))?,
            };
            if let Some(ending) = ending {
                call.close_all(ending.at);
                return Ok(ending);
            }
        }
    }

    fn top(&self) -> Frame {
        self.frames[self.frames.len() - 1]
    }

    fn step<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
    ) -> Result<Option<Ending>, Halt> {
        let at = source.skip_whitespace(self.pos);
        let (sign, quote) = (source.byte(at), self.quote_at(source, at));
        let is_beyond = quote.is_none() && boundary_at(source, at).is_some();
        let key = (self.expects == Expects::Member).then(|| self.bare_key(source, at)).flatten();
        source.confirm()?;
        if source.is_end(at) || is_beyond {
            call.note(if is_beyond { Kind::MissingBracket } else { Kind::Truncated }, at..at);
            return Ok(Some(Ending::at(at)));
        }
        let in_array = self.top().container == Container::Array;
        match (self.expects, sign) {
            (_, b')' | b']' | b'}') => return Ok(self.close(call, at, sign)),
            (_, b',') => {
                if self.expects != Expects::Comma {
                    let lacks_value = self.expects != Expects::Member;
                    call.note(
                        if lacks_value { Kind::MissingValue } else { Kind::ExtraComma },
                        at..at + 1,
                    );
                    call.drop_lone_key();
                }
                self.frames.last_mut().into_iter().for_each(|frame| frame.has_comma = true);
                (self.pos, self.expects) = (at + 1, Expects::Member);
            }
            (Expects::Comma, _) => {
                call.note(Kind::MissingComma, at..at);
                self.expects = Expects::Member;
            }
            (Expects::Colon, b':' | b'=') => (self.pos, self.expects) = (at + 1, Expects::Value),
            (Expects::Colon, _) => {
                call.note(Kind::MissingColon, at..at);
                self.expects = Expects::Value;
            }
            (Expects::Member, _) if in_array => self.expects = Expects::Value,
            (Expects::Member, _) => self.begin_member(source, call, setting, at, key, quote),
            (Expects::Value, _) => return self.begin_value(source, call, at, quote),
        }
        Ok(None)
    }

    fn close(&mut self, call: &mut Call, at: usize, sign: u8) -> Option<Ending> {
        let frame = self.top();
        if matches!(self.expects, Expects::Colon | Expects::Value) {
            call.note(Kind::MissingValue, at..at);
        }
        // The list of calls may end where the call's own bracket should have.
        if sign == b']' && self.frames.len() == 1 {
            call.note(Kind::MissingBracket, at..at);
            return Some(Ending::at(at));
        }
        if sign != frame.closer {
            call.note(Kind::WrongBracket, at..at + 1);
        }
        let is_tuple = frame.closer == b')' && frame.container == Container::Array;
        if is_tuple && !frame.has_comma && self.expects == Expects::Comma {
            call.note(Kind::Parentheses, at..at + 1);
        }
        call.close(at + 1);
        self.frames.pop();
        (self.pos, self.expects) = (at + 1, Expects::Comma);
        self.frames.is_empty().then_some(Ending::at(self.pos))
    }

    /// The span of the opening quote at `at`, what closes it, and whether backslashes escape.
    fn quote_at<U: Unit>(
        &self,
        source: &Source<U>,
        at: usize,
    ) -> Option<(Span, &'static str, bool)> {
        if source.byte(at) == b'<' {
            let mut tokens = FORMATS.iter().filter_map(|format| format.quote);
            return tokens.find_map(|token| Some((at..after(source, at, token)?, token, false)));
        }
        let is_raw = !self.is_braced && source.byte(at) == b'r';
        let start = at + usize::from(is_raw);
        ["\"\"\"", "'''", "\"", "'"]
            .into_iter()
            .find_map(|quote| Some((at..after(source, start, quote)?, quote, !is_raw)))
    }

    /// A key without quotes at `at`, and the offset after its `=` or `:`.
    fn bare_key<U: Unit>(&self, source: &Source<U>, at: usize) -> Option<(Span, usize)> {
        let end = short_run(source, at, |char| !":=,(){}[]<\"'\n".contains(char))?;
        let key = at..source.skip_back(end, |byte| byte == b' ').max(at);
        let has_sign = matches!(source.byte(end), b':' | b'=') && source.byte(end + 1) != b'=';
        (has_sign && !key.is_empty()).then_some((key, end + 1))
    }

    fn begin_member<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
        at: usize,
        key: Option<(Span, usize)>,
        quote: Option<(Span, &'static str, bool)>,
    ) {
        let is_parameter = self.top().closer == b')';
        if let Some((key, end)) = key {
            let usual = if is_parameter && !self.is_braced { b'=' } else { b':' };
            if source.byte(end - 1) != usual {
                call.note_next(Kind::MarkerVariant, end - 1..end);
            }
            call.push_key(&source.text[key.clone()], key);
            (self.pos, self.expects) = (end, Expects::Value);
        } else if let Some(quote) = quote.filter(|_| !is_parameter) {
            self.begin_string(call, quote, true);
        } else if source.byte(at) == b'{'
            && self.frames.len() == 1
            && call.count() == 0
            && !takes_object_first(setting)
        {
            // The object holds the arguments. The bracket around it is left over at the end.
            call.note(Kind::PositionalArgument, at..at + 1);
            (self.frames[0].closer, self.pos) = (b'}', at + 1);
        } else {
            let schema = setting.schema.filter(|_| is_parameter);
            let name = schema.and_then(|schema| schema.parameters().nth(call.count()));
            call.note_next(
                if is_parameter { Kind::PositionalArgument } else { Kind::StrayText },
                at..at,
            );
            call.push_key(name.unwrap_or(call.count().to_string().as_bytes()), at..at);
            self.expects = Expects::Value;
        }
    }

    fn begin_value<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        at: usize,
        quote: Option<(Span, &'static str, bool)>,
    ) -> Result<Option<Ending>, Halt> {
        let (container, closer) = match (quote, source.byte(at)) {
            (Some(quote), _) => {
                self.begin_string(call, quote, false);
                return Ok(None);
            }
            (_, b'{') => (Container::Object, b'}'),
            (_, b'[') => (Container::Array, b']'),
            (_, b'(') if !self.is_braced => (Container::Array, b')'),
            _ => return self.read_bare_value(source, call, at).map(|()| None),
        };
        if call.is_too_deep() {
            call.note(Kind::UnreadableCall, at..at + 1);
            return Ok(Some(Ending::at(at)));
        }
        call.open(container, at);
        self.frames.push(Frame { closer, container, has_comma: false });
        (self.pos, self.expects) = (at + 1, Expects::Member);
        Ok(None)
    }

    fn read_bare_value<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        start: usize,
    ) -> Result<(), Halt> {
        let (next, lone_quote) = self.bare_value_end(source, start);
        source.confirm()?;
        (self.pos, self.expects) = (lone_quote.unwrap_or(next), Expects::Comma);
        if lone_quote.is_some() {
            call.note_next(Kind::MissingQuote, start..start);
            call.push_raw(source.text, start..next, Raw::Text(Declared::String));
            return Ok(());
        }
        let span = start..source.skip_back(next, |byte| byte.is_ascii_whitespace()).max(start);
        let literal = read_json(source.text, span.clone(), false).filter(|reading| {
            let is_text = matches!(reading.tape.root().view(), View::String(_));
            !is_text && reading.kinds().grade() <= Grade::Normalized
        });
        match literal {
            // A number that touches the end of the text may have lost digits.
            _ if source.is_end(next) => call.drop_lone_key(),
            Some(literal) if !self.is_braced => call.push_value(&literal, literal.tape.root()),
            Some(_) if self.is_stripped => {
                call.push_raw(source.text, span, Raw::Text(Declared::Nothing))
            }
            Some(_) => call.push_raw(source.text, span, Raw::Text(Declared::NotString)),
            None => {
                call.note_next(Kind::BareValue, span.clone());
                call.push_raw(source.text, span, Raw::Text(Declared::Nothing));
            }
        }
        Ok(())
    }

    /// Where a value without an opening quote ends, and the end of a closing quote that is there.
    fn bare_value_end<U: Unit>(&self, source: &Source<U>, start: usize) -> (usize, Option<usize>) {
        let needs_key = self.is_braced && self.top().container == Container::Object;
        let (mut at, mut depth) = (start, 0usize);
        loop {
            at = source.find(at, *b",()[]{}<");
            if let Some((quote, ..)) = self.quote_at(source, at) {
                return (at, Some(quote.end));
            }
            let is_end = match source.byte(at) {
                _ if source.is_end(at) || boundary_at(source, at).is_some() => true,
                b',' => depth == 0 && (!needs_key || self.goes_on_at(source, at)),
                b')' | b']' | b'}' if depth > 0 => {
                    depth -= 1;
                    false
                }
                b'(' | b'[' | b'{' => {
                    depth += 1;
                    false
                }
                sign => sign != b'<' && (sign != b')' || self.top().closer == sign),
            };
            if is_end {
                return (at, None);
            }
            at += 1;
        }
    }

    /// Whether what is at `at` could follow a value.
    fn goes_on_at<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let (frame, next) = (self.top(), || source.skip_whitespace(at + 1));
        match source.byte(at) {
            b',' => {
                let next = next();
                let is_cut = || {
                    short_run(source, next, |char| char != ':' && char != '=')
                        .is_some_and(|end| source.is_end(end))
                };
                frame.container == Container::Array
                    || source.byte(next) == frame.closer
                    || self.bare_key(source, next).is_some()
                    || self.quote_at(source, next).is_some()
                    || frame.closer == b')' && !source.byte(next).is_ascii_lowercase()
                    || is_cut()
                        && !source.text[next..].iter().any(|unit| b")}".contains(&unit.byte()))
            }
            b')' | b']' | b'}' => !matches!(source.byte(at + 1), b'"' | b'\''),
            _ => {
                source.is_end(at)
                    || self.quote_at(source, at).is_none() && boundary_at(source, at).is_some()
            }
        }
    }

    fn begin_string(&mut self, call: &Call, quote: (Span, &'static str, bool), is_key: bool) {
        let ((opener, quote, has_escapes), mark) = (quote, call.reading.tape.mark());
        self.pos = opener.end;
        self.string = Some(OpenString { opener, quote, has_escapes, is_key, mark, marker: None });
    }

    /// Reads to the end of the string. Gives an ending if that is the end of the call too.
    fn read_string<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
        string: &mut OpenString,
    ) -> Result<Option<Ending>, Halt> {
        let initial = string.quote.as_bytes()[0];
        let backslash = if string.has_escapes { b'\\' } else { initial };
        let mut copied = self.pos;
        loop {
            let at = scan::find_any(source.text, self.pos, [initial, backslash, b'<']);
            let escape = (source.byte(at) == b'\\').then(|| escape_at(source, at));
            let quote_end = after(source, at, string.quote);
            let is_last = quote_end.is_some_and(|end| {
                let next = source.skip_whitespace(end);
                string.is_key || self.goes_on_at(source, next)
            });
            let may_be_marker =
                quote_end.is_none() && string.marker.is_none() && follows_bracket(source, at);
            let is_marker = may_be_marker && boundary_at(source, at).is_some();
            let is_content = escape.is_none() && quote_end.is_none() && !is_marker;
            if is_content && !source.is_end(at) && source.confirm().is_ok() {
                self.pos = at + 1;
                continue;
            }
            call.reading.tape.extend_string(&source.text[copied..at]);
            self.pos = at;
            source.confirm()?;
            let next_argument = (initial == b'<' && quote_end.is_some() && !is_last)
                .then(|| comma_before_key(source, at, setting))
                .flatten();
            match (escape, quote_end, string.marker) {
                (Some(Escape::Of(code, end)), ..) => {
                    code.into_iter().for_each(|code| call.reading.tape.extend_string_with(code));
                    (copied, self.pos) = (end, end);
                }
                (Some(Escape::Unknown), ..) => {
                    call.note_next(Kind::InvalidEscape, at..at + 1);
                    (copied, self.pos) = (at, at + 1);
                }
                (_, Some(end), _) if is_last => {
                    self.finish_string(call, string, at..end);
                    return Ok(None);
                }
                // The token opens the next argument's string.
                (_, Some(_), None) if next_argument.is_some() => {
                    self.finish_unclosed(source, call, string, next_argument.unwrap_or(at));
                    return Ok(None);
                }
                (_, Some(end), None) => {
                    let kind =
                        if initial == b'<' { Kind::AmbiguousBoundary } else { Kind::InnerQuote };
                    call.note_next(kind, at..end);
                    (copied, self.pos) = (at, end);
                }
                _ if is_marker => {
                    string.marker = Some((at, call.reading.tape.mark()));
                    (copied, self.pos) = (at, at + 1);
                }
                (_, quote_end, Some((marker, mark))) if quote_end.is_some() || !setting.was_cut => {
                    if initial == b'<' && source.byte_before(marker) == self.top().closer {
                        self.finish_unclosed(source, call, string, marker - 1);
                    } else {
                        call.reading.tape.rewind(mark);
                        call.note_next(Kind::MissingQuote, marker..marker);
                        self.finish_string(call, string, marker..marker);
                    }
                    return Ok(Some(Ending::in_string(source, marker, at)));
                }
                _ => {
                    call.note_next(Kind::Truncated, at..at);
                    self.finish_string(call, string, at..at);
                    return Ok(Some(Ending::at(at)));
                }
            }
        }
    }

    /// Ends a raw string at `end`, where its closing token is missing.
    fn finish_unclosed<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        string: &OpenString,
        end: usize,
    ) {
        let end = end.max(string.opener.end);
        call.reading.tape.rewind(string.mark);
        call.reading.tape.extend_string(&source.text[string.opener.end..end]);
        call.note_next(Kind::MissingQuote, end..end);
        self.finish_string(call, string, end..end);
    }

    fn finish_string(&mut self, call: &mut Call, string: &OpenString, closer: Span) {
        self.pos = closer.end;
        self.expects = if string.is_key { Expects::Colon } else { Expects::Comma };
        let is_raw = string.quote.starts_with('<');
        let span =
            if is_raw { string.opener.end..closer.start } else { string.opener.start..closer.end };
        if string.is_key {
            return call.finish_key(string.mark, span);
        }
        if is_raw {
            call.raws.push((call.reading.tape.len(), Raw::Text(Declared::String)));
        } else if self.is_braced {
            call.note_next(Kind::MarkerVariant, string.opener.clone());
        }
        call.finish_string(string.mark, span);
    }
}
