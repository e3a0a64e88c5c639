//! JSON inside a reply: first where it ends, and then what it holds.
//!
//! The end is found by brackets and quotes alone, so that damage in one call cannot reach the next.

use smallvec::SmallVec;

use super::boundary::{Ending, boundary_at, follows_bracket, symbol_before};
use super::envelope;
use super::tags::tag_at;
use crate::fix::{Fix, Kind, Span};
use crate::reading::Reading;
use crate::scan;
use crate::source::{Halt, Source};
use crate::text::Unit;
use crate::tolerant::{Latex, Partial, Reader};

/// The search for the end of the object or array at `start`.
#[derive(Debug, Clone)]
pub(super) struct Extent {
    pub start: usize,
    pub pos: usize,
    /// The opening brackets that are not closed yet.
    brackets: SmallVec<[u8; 16]>,
    quote: Option<u8>,
    /// The first boundary in the open string.
    pub marker: Option<usize>,
    /// Whether a quote was out of place, so that it is no longer known what is inside a string.
    is_lost: bool,
    /// Whether this may be no JSON at all, so that the search ends when it is lost.
    is_in_prose: bool,
    /// A container inside whose end is wanted. Its span is empty until then.
    pub inner: Option<Span>,
    inner_depth: usize,
    /// Whether the text ended first.
    pub is_cut: bool,
}

impl Extent {
    pub fn new(start: usize, is_in_prose: bool) -> Self {
        Self {
            start,
            pos: start,
            brackets: SmallVec::new(),
            quote: None,
            marker: None,
            is_lost: false,
            is_in_prose,
            inner: None,
            inner_depth: usize::MAX,
            is_cut: false,
        }
    }

    /// With `was_cut`, a string that reaches the end of the text does not lack its quote.
    pub fn run<U: Unit>(&mut self, source: &Source<U>, was_cut: bool) -> Result<Ending, Halt> {
        loop {
            self.pos = match self.quote {
                Some(quote) if self.marker.is_some() => {
                    scan::find_any(source.text, self.pos, [quote, b'\\'])
                }
                Some(quote) => scan::find_any(source.text, self.pos, [quote, b'\\', b'<', b'[']),
                None => scan::find_any(source.text, self.pos, *b"\"'{}[]<`\\"),
            };
            if source.is_end(self.pos) {
                source.confirm()?;
                let lacks_quote = |&at: &usize| {
                    let closes_call =
                        || tag_at(source, at).is_some_and(|tag| tag.role.closes_call());
                    self.is_in_prose
                        || follows_bracket(source, at)
                        || symbol_before(source, self.pos) == b'>' && closes_call()
                };
                let marker = self.marker.filter(|_| !was_cut).filter(lacks_quote);
                self.is_cut = marker.is_none();
                let in_string = |at| Ending::in_string(source, at, self.pos);
                return Ok(marker.map_or(Ending::at(self.pos), in_string));
            }
            let ending = match (source.byte(self.pos), self.quote) {
                (b'\\', _) => {
                    let next = source.char(self.pos + 1).1;
                    source.confirm()?;
                    self.pos = next;
                    None
                }
                (_, Some(_)) => self.visit_in_string(source)?,
                (_, None) => self.visit(source)?,
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    fn visit<U: Unit>(&mut self, source: &Source<U>) -> Result<Option<Ending>, Halt> {
        let (at, sign) = (self.pos, source.byte(self.pos));
        let is_in_object = self.brackets.last() == Some(&b'{');
        let is_beyond = match sign {
            _ if at == self.start => false,
            b'`' => source.starts_with(at, b"```"),
            b'{' => {
                is_in_object
                    && !b":{".contains(&symbol_before(source, at))
                    && envelope::peek(source, at).is_call()
            }
            b']' if is_in_object && self.brackets.len() == 1 => true,
            _ => boundary_at(source, at).is_some(),
        };
        source.confirm()?;
        if is_beyond {
            let is_gap = |byte: u8| byte.is_ascii_whitespace() || b",;".contains(&byte);
            return Ok(Some(Ending::at(source.skip_back(at, is_gap))));
        }
        self.pos += 1;
        match sign {
            b'"' => self.quote = Some(sign),
            b'\'' if b"{[(,:".contains(&symbol_before(source, at)) => self.quote = Some(sign),
            b'{' | b'[' => {
                if self.inner == Some(at..at) {
                    self.inner_depth = self.brackets.len();
                }
                self.brackets.push(sign);
            }
            b'}' | b']' => {
                self.brackets.pop();
                if let Some(inner) = &mut self.inner
                    && self.inner_depth == self.brackets.len()
                {
                    (inner.end, self.inner_depth) = (self.pos, usize::MAX);
                }
            }
            _ => {}
        }
        Ok(self.brackets.is_empty().then_some(Ending::at(self.pos)))
    }

    fn visit_in_string<U: Unit>(&mut self, source: &Source<U>) -> Result<Option<Ending>, Halt> {
        let at = self.pos;
        let is_quote = Some(source.byte(at)) == self.quote;
        let is_marker = !is_quote && boundary_at(source, at).is_some();
        let ends_string = is_quote && {
            let next = source.skip_whitespace(at + 1);
            source.is_end(next)
                || b",:}])".contains(&source.byte(next))
                || boundary_at(source, next).is_some()
        };
        let may_lack_quote = is_quote && !(ends_string || self.is_lost || self.is_in_prose);
        let call_end =
            (may_lack_quote && self.marker.is_none()).then(|| end_before_call(source, at));
        source.confirm()?;
        if let Some(end) = call_end.flatten() {
            return Ok(Some(Ending::at(end)));
        }
        self.pos += 1;
        if ends_string {
            (self.quote, self.marker) = (None, None);
        } else if is_marker {
            self.marker = Some(at);
        } else if is_quote {
            self.is_lost = true;
        }
        Ok(match self.marker {
            Some(marker) if self.is_lost && !(is_marker && self.is_in_prose) => {
                Some(Ending::in_string(source, marker, at))
            }
            None if self.is_lost && self.is_in_prose => Some(Ending::at(self.pos)),
            _ => None,
        })
    }
}

/// Where an envelope ends, if the quote at `quote` opens the first key of the next in a list.
fn end_before_call<U: Unit>(source: &Source<U>, quote: usize) -> Option<usize> {
    let before = |at: usize, signs: &[u8]| {
        let end = source.skip_back(at, |byte| byte.is_ascii_whitespace());
        signs.contains(&source.byte_before(end)).then(|| end - 1)
    };
    let brace = before(quote, b"{")?;
    let last = before(before(brace, b",;")?, b"}")?;
    before(last, b"}").filter(|_| envelope::peek(source, brace).is_call()).map(|_| last + 1)
}

/// Reads the value that fills `span`, however damaged. Unless `is_cut`, the text goes on after it,
/// so what is unfinished is a fault of the model's.
pub(super) fn read_json<U: Unit>(text: &[U], span: Span, is_cut: bool) -> Option<Reading> {
    let source = Source::new(&text[span.clone()], true);
    let mut reader = Reader::default();
    reader.reset(if is_cut { Partial::Strings } else { Partial::All }, Latex::Clear);
    reader.begin(0);
    reader.run(&source).ok()?;
    let mut reading = std::mem::take(&mut reader.reading);
    let rest = source.skip_whitespace(reading.span.end);
    if rest < source.len() {
        reading.fixes.push(Fix::new(Kind::StrayText, rest..source.len(), 0));
    }
    if is_cut && !reading.kinds().contains(Kind::Truncated) {
        reading.fixes.push(Fix::new(Kind::Truncated, source.len()..source.len(), 0));
    }
    let moved = |inside: Span| span.start + inside.start..span.start + inside.end;
    for fix in reading.fixes.iter_mut() {
        let is_unclosed = fix.kind == Kind::Truncated && !is_cut;
        let kind = if is_unclosed { Kind::MissingBracket } else { fix.kind };
        *fix = Fix::new(kind, moved(fix.span()), fix.node());
    }
    reading.node_spans.iter_mut().for_each(|inside| *inside = moved(inside.clone()));
    reading.span = span;
    (!reading.tape.is_empty()).then_some(reading)
}
