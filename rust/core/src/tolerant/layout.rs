//! Lines and indentation, as a second witness for a repair.
//!
//! Where a container has one member to a line, the lines say where each member ends. A comma that
//! is missing there, and pairs of quotes before there, then have only one reading.

use super::lookahead::{Member, member_at, skip_blank, starts_quoted_member, starts_value};
use super::{Frame, Reader};
use crate::fix::Span;
use crate::source::{Halt, Source, is_line_break};
use crate::tape::View;
use crate::text::Unit;

/// A token more characters than this from the start of its line has no indentation to go by.
const LONGEST_LINE: usize = 256;

/// The indentation of the token at `at`, if it is the first on its line.
pub(super) fn column<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let start = source.skip_back(at, |byte| matches!(byte, b' ' | b'\t'));
    is_line_break(source.byte_before(start)).then_some(at - start)
}

/// The indentation of the line that `at` is on.
pub(super) fn indentation<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    line_start(source, at).map(|start| source.skip_spaces(start) - start)
}

pub(super) fn line_start<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let starts = (0..=at).rev().filter(|&start| start == at || source.starts_char(start));
    starts.take(LONGEST_LINE + 1).find(|&start| is_line_break(source.byte_before(start)))
}

impl Reader {
    /// The indentation of the member whose value starts at `value`, if that member and the first
    /// of `frame` each start a line, and are indented alike.
    fn member_column<U: Unit>(
        &mut self,
        source: &Source<U>,
        frame: Frame,
        value: usize,
    ) -> Result<Option<usize>, Halt> {
        let first = skip_blank(source, source.char(frame.start.pos).1);
        self.charge(first - frame.start.pos)?;
        let Some(indent) = column(source, first) else { return Ok(None) };
        let Some(line) = line_start(source, value) else { return Ok(None) };
        let member = source.skip_spaces(line);
        let own_value = match frame.is_object().then(|| member_at(source, member)) {
            None => member,
            Some(Some(Member::Quoted(after) | Member::Loose(after))) => source.skip_spaces(after),
            Some(_) => return Ok(None),
        };
        Ok((own_value == value && member - line == indent).then_some(indent))
    }

    /// Whether the member here, with no comma before it, is lined up below the one before.
    pub(super) fn is_on_next_line<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let (at, top) = (self.pos, *self.top());
        let Some((indent, previous)) = column(source, at).zip(self.previous_value()) else {
            return Ok(false);
        };
        let is_member = if top.is_object() {
            // Among quoted keys, `Note: 5` is a remark.
            starts_quoted_member(source, at)
                || member_at(source, at).is_some()
                    && line_start(source, previous)
                        .is_some_and(|line| !starts_quoted_member(source, source.skip_spaces(line)))
        } else {
            top.closer == b']'
                && starts_value(source, at)
                && source.byte(at) != b'+'
                && !self.may_continue_string(source)
        };
        Ok(is_member && self.member_column(source, top, previous)? == Some(indent))
    }

    /// The start of the value that was read last in the innermost container.
    fn previous_value(&self) -> Option<usize> {
        if let Some(last) = self.last.filter(|last| last.start.depth == self.depth) {
            return Some(last.start.pos);
        }
        let (tape, closed) = (&self.reading.tape, self.frames.get(self.depth)?);
        let value = (closed.node() < tape.len()).then(|| tape.value(closed.node()))?;
        let is_container = matches!(value.view(), View::Array(_) | View::Object(_));
        (is_container && closed.node() > self.top().node() && value.end() == tape.len())
            .then_some(closed.start.pos)
    }

    /// Python joins strings on successive lines, and its writers leave a space at the joint.
    fn may_continue_string<U: Unit>(&self, source: &Source<U>) -> bool {
        let own = self.last.filter(|last| last.quote.is_some() && last.start.depth == self.depth);
        own.is_some_and(|last| {
            matches!(source.byte(self.pos), b'"' | b'\'')
                && (source.byte(self.pos + 1) == b' '
                    || source.byte_before(last.end - 1) == b' '
                    || source.starts_with(last.end.saturating_sub(3), b"\\n"))
        })
    }

    /// Whether the string at `string`, which is inside `depth` containers, is all the rest of its
    /// member's lines, and the `inner` quotes in it are quotations.
    pub(super) fn confirms_quotations<U: Unit>(
        &mut self,
        source: &Source<U>,
        depth: usize,
        string: Span,
        inner: &[Span],
    ) -> Result<bool, Halt> {
        let Some(&frame) = self.frames[..depth].last() else { return Ok(false) };
        let after = source.skip_spaces(string.end);
        let next = source.skip_whitespace(after + usize::from(source.byte(after) == b','));
        let Some(next_indent) = column(source, next) else { return Ok(false) };
        let Some(indent) = self.member_column(source, frame, string.start)? else {
            return Ok(false);
        };
        let goes_on = if source.byte(next) == frame.closer {
            next_indent <= indent
        } else {
            next_indent == indent && (!frame.is_object() || member_at(source, next).is_some())
        };
        let first_brace = crate::scan::find_any(&source.text[..string.end], string.start, [b'{']);
        let is_quotation = |pair: &[Span]| {
            let [opener, closer] = pair else { return false };
            let (open, close) = (opener.start, closer.start);
            let is_key = starts_quoted_member(source, open);
            let may_be_member = match column(source, open) {
                Some(own) => is_key || own == indent,
                None => {
                    is_key && open < first_brace && {
                        let colon = source.skip_spaces(close + 1);
                        source.byte(source.skip_spaces(colon + 1)) == b'"'
                    }
                }
            };
            pair.iter().all(|quote| quote.end == source.char(quote.start).1)
                && !may_be_member
                && is_quotation(source, &string, opener, closer)
        };
        Ok(goes_on
            && (inner.chunks(2).all(is_quotation)
                || with_curly_openers(source, &string, inner).chunks(2).all(is_quotation)))
    }
}

/// The `inner` quotes, each after the curly quote that it closes, as in `„billig"`, if there is one.
fn with_curly_openers<U: Unit>(source: &Source<U>, string: &Span, inner: &[Span]) -> Vec<Span> {
    let (mut all, mut at) = (Vec::new(), string.start + 1);
    for quote in inner {
        let mut open = None;
        while at < quote.start {
            let (char, next) = source.char(at);
            match char {
                '„' | '“' if open.is_none() => open = Some(at..next),
                '“' | '”' => open = None,
                _ => {}
            }
            at = next;
        }
        all.extend(open.filter(|_| all.len().is_multiple_of(2)));
        all.push(quote.clone());
    }
    all
}

/// Whether the two quotes are placed as a quotation's are, and not as the end of
/// one string and the start of another.
fn is_quotation<U: Unit>(source: &Source<U>, string: &Span, opener: &Span, closer: &Span) -> bool {
    let (open, close) = (opener.start, closer.start);
    // Scripts that put no space between words start here.
    let is_word = |char: char| char.is_alphanumeric() && char < '\u{2000}';
    let ((before, before_start), after) = (source.char_before(open), source.char(close + 1).0);
    let (is_first, is_last) = (open == string.start + 1, close + 2 == string.end);
    let before_prefix = source.byte_before(before_start);
    let opens = match before {
        'n' | 'r' | 't' if before_prefix == b'\\' => true,
        'b' | 'f' | 'r' | 'u' => matches!(before_prefix, b' ' | b'(' | b'=' | b'`'),
        '"' => is_first,
        _ => !is_word(before) && !".!?)]}%;".contains(before),
    };
    let closes = !is_word(after) && (after != '"' || is_last);
    let (first, last) = (source.skip_spaces(opener.end), source.skip_back(close, |it| it == b' '));
    let is_padded = first > opener.end && last < close && !matches!(before, '`' | '(');
    let is_expression = first < last
        && (source.byte(first) == b'+'
            || source.byte_before(last) == b'+'
            || source.byte(first) == b'.' && source.byte_before(last) == b'(');
    opens
        && closes
        && !(is_first && is_last && source.byte(open) == b'"' || is_padded || is_expression)
        && !source.has_line_break(open, close)
}
