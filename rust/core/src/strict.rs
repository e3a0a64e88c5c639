//! The parser for what `json.loads` accepts: RFC 8259, with NaN, the infinities and lone
//! surrogates. One grammar serves every kind of unit and every sink.

use smallvec::SmallVec;

use crate::fix::{Kind, Kinds, Span};
use crate::limits::LIMITS;
use crate::scan::{self, Number, Unescaped, byte_at, next_token};
use crate::sink::{Container, Flow, Sink, Stopped};
use crate::tape::{Tape, View};
use crate::text::sealed::Plain;
use crate::text::{Run, Unit};

/// Why parsing stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not JSON, which has this in that place.
    Syntax(Wanted),
    /// Nesting passed its limit.
    Depth,
    /// The sink failed.
    Sink,
}

/// What comes next in JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// A value.
    Value,
    /// A key.
    Key,
    /// The colon after a key.
    Colon,
    /// A comma, or the end of the container.
    Separator,
    /// More of the string whose opening quote is at this offset.
    Content(u32),
    /// The end of the text.
    End,
}

/// Why parsing stopped, and where.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Error {
    /// Why.
    pub kind: ErrorKind,
    /// The start of the token or escape at fault, or the end of the text.
    pub offset: usize,
}

#[inline(always)]
fn syntax<T>(wanted: Wanted, offset: usize) -> Result<T, Error> {
    Err(Error { kind: ErrorKind::Syntax(wanted), offset })
}

#[inline(always)]
fn taken(flow: Flow, offset: usize) -> Result<(), Error> {
    flow.map_err(|Stopped| Error { kind: ErrorKind::Sink, offset })
}

/// What the parser may take where the text is not JSON. It is asked only there, so valid JSON
/// pays nothing for it. An offset that it gives is the end of what it has read.
pub(crate) trait Leniency {
    /// Hands the key at `at` to the sink.
    fn key<U: Unit>(&mut self, _text: &[U], _at: usize, _: &mut impl Sink) -> Option<usize> {
        None
    }

    /// Hands the scalar at `at` to the sink.
    fn scalar<U: Unit>(&mut self, _text: &[U], _at: usize, _: &mut impl Sink) -> Option<usize> {
        None
    }

    /// Passes what stands at `at`, before or after an item.
    fn comment<U: Unit>(&mut self, _text: &[U], _at: usize) -> Option<usize> {
        None
    }

    /// The kinds of the fixes that it has made.
    fn kinds(&self) -> Kinds {
        Kinds::NONE
    }

    fn takes_trailing_comma<U: Unit>(&mut self, _text: &[U]) -> bool {
        false
    }

    /// Whether a string may hold raw control characters at all.
    const TAKES_CONTROLS: bool = false;

    /// Whether it takes this string, which has some.
    fn string_with_controls<U: Unit>(&mut self, _text: &[U], _string: Span) -> bool {
        false
    }

    /// Whether a text may end inside its value.
    #[inline(always)]
    fn takes_cut(&self) -> bool {
        false
    }

    /// Lends `take` a tape of the `open` containers, of which the last has what is kept of the item
    /// that starts at `item` and stops being JSON at `fault`, if the only reason for that is a cut.
    fn cut_item<U: Unit>(
        &mut self,
        _text: &[U],
        _open: &[Container],
        (_item, _fault): (usize, usize),
        _take: impl FnOnce(&Tape) -> Option<()>,
    ) -> Option<()> {
        None
    }
}

/// Takes nothing but JSON.
pub(crate) struct Strict;

impl Leniency for Strict {}

/// Takes what `json.loads` does with `strict=False`.
#[derive(Default)]
pub(crate) struct RawControls(Kinds);

impl Leniency for RawControls {
    const TAKES_CONTROLS: bool = true;

    fn kinds(&self) -> Kinds {
        self.0
    }

    fn string_with_controls<U: Unit>(&mut self, _: &[U], _: Span) -> bool {
        self.0 = Kind::ControlCharacter.into();
        true
    }
}

/// Parses a text that is one value, with nothing but white space around it.
#[inline]
pub fn parse<U: Unit, S: Sink>(text: &[U], sink: &mut S) -> Result<(), Error> {
    parse_with(text, sink, &mut Strict)
}

#[inline]
pub(crate) fn parse_with<U: Unit, S: Sink>(
    text: &[U],
    sink: &mut S,
    leniency: &mut impl Leniency,
) -> Result<(), Error> {
    let end = parse_value_with(text, 0, sink, leniency)?;
    if end == text.len() {
        return Ok(());
    }
    match scan::skip_whitespace(text, end) {
        rest if rest < text.len() => syntax(Wanted::End, rest),
        _ => Ok(()),
    }
}

/// The container being read; none at the top.
#[derive(Clone, Copy, Default)]
struct Level<Open> {
    container: Option<Container>,
    open: Open,
    count: u32,
}

impl<Open: Copy> Level<Open> {
    /// A copy of the whole would keep it out of the registers.
    #[inline(always)]
    fn by_fields(&self) -> Self {
        Self { container: self.container, open: self.open, count: self.count }
    }
}

type Levels<Open> = SmallVec<[Level<Open>; 32]>;

/// Parses the value at `start`, after any white space, and returns its end.
///
/// The caller holds the text to [`Limits::text_bytes`](crate::limits::Limits::text_bytes).
#[inline]
pub fn parse_value<U: Unit, S: Sink>(
    text: &[U],
    start: usize,
    sink: &mut S,
) -> Result<usize, Error> {
    parse_value_with(text, start, sink, &mut Strict)
}

#[inline(never)]
pub(crate) fn parse_value_with<U: Unit, S: Sink>(
    text: &[U],
    start: usize,
    sink: &mut S,
    leniency: &mut impl Leniency,
) -> Result<usize, Error> {
    let (mut outer, mut level, mut item) = (Levels::new(), Level::default(), start);
    match items(text, (&mut outer, &mut level, &mut item), sink, leniency) {
        Err(error) if leniency.takes_cut() => {
            outer.push(level.by_fields());
            close_at_cut(text, (&mut outer[1..], item), error, sink, leniency).ok_or(error)
        }
        outcome => outcome,
    }
}

/// Ends a value that the end of the text cuts through. `item` is where its last item starts.
#[cold]
#[inline(never)]
fn close_at_cut<U: Unit, S: Sink>(
    text: &[U],
    (levels, item): (&mut [Level<S::Open>], usize),
    error: Error,
    sink: &mut S,
    leniency: &mut impl Leniency,
) -> Option<usize> {
    let ErrorKind::Syntax(wanted) = error.kind else { return None };
    let open = SmallVec::<[_; 32]>::from_iter(levels.iter().filter_map(|level| level.container));
    let (item, innermost) = (scan::skip_whitespace(text, item), levels.last_mut()?);
    let is_at_key = wanted == Wanted::Key || wanted == Wanted::Content(item as u32);
    // Until a colon comes, a fault may show that the value before was read wrongly.
    if (is_at_key || wanted == Wanted::Colon) && error.offset < text.len() {
        return None;
    }
    let mut is_added = false;
    leniency.cut_item(text, &open, (item, error.offset), |tape| {
        if wanted == Wanted::Separator {
            sink.take_back(false).ok()?;
            innermost.count -= 1;
        }
        if innermost.container == Some(Container::Object) && !is_at_key {
            sink.take_back(true).ok()?;
        }
        let kept = match tape.value(open.len() - 1).view() {
            View::Object(mut members) => members.next().map(|(key, value)| {
                sink.key(Run::whole(key), key.is_ascii()).and_then(|()| value.replay(sink))
            }),
            View::Array(mut elements) => elements.next().map(|value| value.replay(sink)),
            _ => None,
        };
        is_added = kept.transpose().ok()?.is_some();
        Some(())
    })?;
    for (level, &container) in levels.iter().zip(&open).rev() {
        sink.end(container, level.open, level.count as usize + usize::from(is_added)).ok()?;
        is_added = true;
    }
    Some(text.len())
}

/// Reads from `item` on, and keeps that at the start of the latest item.
#[inline(always)]
fn items<U: Unit, S: Sink>(
    text: &[U],
    (outer, level, item): (&mut Levels<S::Open>, &mut Level<S::Open>, &mut usize),
    sink: &mut S,
    leniency: &mut impl Leniency,
) -> Result<usize, Error> {
    let mut at = *item;
    'items: loop {
        *item = at;
        let in_object = level.container == Some(Container::Object);
        // The place where an item should start, if none does.
        let misfit = 'item: {
            if in_object {
                let (start, byte) = next_token(text, at);
                let end = if byte == b'"' {
                    string::<U, S, true>(text, start, sink, leniency)?
                } else {
                    seldom();
                    let Some(end) = leniency.key(text, start, sink) else {
                        break 'item Some(start);
                    };
                    end
                };
                at = match next_token(text, end) {
                    (colon, b':') => colon + 1,
                    (other, _) => return syntax(Wanted::Colon, other),
                };
            }
            let (start, byte) = next_token(text, at);
            if byte == b'"' {
                at = string::<U, S, false>(text, start, sink, leniency)?;
            } else if byte == b'{' || byte == b'[' {
                if outer.len() == LIMITS.depth {
                    return Err(Error { kind: ErrorKind::Depth, offset: start });
                }
                let container = if byte == b'{' { Container::Object } else { Container::Array };
                let open = sink.begin(container);
                let (inside, next) = next_token(text, start + 1);
                // In ASCII, each closing bracket comes two after its opening one.
                if next != byte + 2 {
                    outer.push(level.by_fields());
                    *level = Level { container: Some(container), open, count: 0 };
                    at = inside;
                    continue 'items;
                }
                taken(sink.end(container, open, 0), inside)?;
                at = inside + 1;
            } else if let Some(read) = scalar(text, start, byte, sink) {
                at = read?;
            } else {
                seldom();
                let other = leniency.scalar(text, start, sink).map(Ok);
                match other.or_else(|| non_finite(text, start, sink)) {
                    Some(read) => at = read?,
                    None if in_object => return syntax(Wanted::Value, start),
                    None => break 'item Some(start),
                }
            }
            level.count += 1;
            None
        };
        if let Some(start) = misfit {
            let is_closer = matches!(byte_at(text, start), b']' | b'}');
            if !(is_closer && level.count > 0 && leniency.takes_trailing_comma(text)) {
                let wanted = if in_object { Wanted::Key } else { Wanted::Value };
                at = leniency.comment(text, start).map_or(syntax(wanted, start), Ok)?;
                continue;
            }
            at = start;
        }
        loop {
            let Some(container) = level.container else { return Ok(at) };
            let (start, byte) = next_token(text, at);
            at = start + 1;
            match (byte, container) {
                (b',', _) => break,
                (b'}', Container::Object) | (b']', Container::Array) => {}
                _ => {
                    seldom();
                    at = leniency
                        .comment(text, start)
                        .map_or(syntax(Wanted::Separator, start), Ok)?;
                    continue;
                }
            }
            taken(sink.end(container, level.open, level.count as usize), start)?;
            *level = outer.pop().unwrap_or_default().by_fields();
            level.count += 1;
        }
    }
}

/// Tells the compiler that valid JSON does not come this way.
#[cold]
#[inline]
fn seldom() {}

/// Reads the number, boolean or null that starts with `byte`, if one does.
#[inline(always)]
fn scalar<U: Unit, S: Sink>(
    text: &[U],
    start: usize,
    byte: u8,
    sink: &mut S,
) -> Option<Result<usize, Error>> {
    let (flow, end) = if byte <= b'9' {
        let (number, end) = scan::number(text, start)?;
        let flow = match number {
            Number::Int(value) => sink.int(value, Run::new(text, start, end)),
            Number::Float(value) => sink.float(value, Run::new(text, start, end)),
            Number::BigInt => sink.big_int(&text[start..end]),
        };
        (flow, end)
    } else if is_word(text, start, b"null") {
        (sink.null(), start + 4)
    } else {
        // Which of the two comes is often as good as random, so they share one branch.
        let value = byte != b'f';
        if !is_word(text, start + usize::from(!value), if value { b"true" } else { b"alse" }) {
            return None;
        }
        (sink.bool(value), start + 4 + usize::from(!value))
    };
    Some(taken(flow, start).map(|()| end))
}

#[inline(always)]
pub(crate) fn is_word<U: Unit>(text: &[U], at: usize, word: &[u8; 4]) -> bool {
    let found = text.get(at..).and_then(<[U]>::first_chunk::<4>);
    found.is_some_and(|found| *found == word.map(|byte| U::truncate(byte.into())))
}

#[cold]
fn non_finite<U: Unit, S: Sink>(
    text: &[U],
    start: usize,
    sink: &mut S,
) -> Option<Result<usize, Error>> {
    let words = [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];
    for (word, value) in words {
        if word.bytes().zip(start..).all(|(byte, at)| byte_at(text, at) == byte) {
            let end = start + word.len();
            return Some(taken(sink.float(value, Run::new(text, start, end)), start).map(|()| end));
        }
    }
    None
}

/// Reads the string or key whose opening quote is at `quote`.
#[inline(always)]
fn string<U: Unit, S: Sink, const KEY: bool>(
    text: &[U],
    quote: usize,
    sink: &mut S,
    leniency: &mut impl Leniency,
) -> Result<usize, Error> {
    let (stop, ascii) = match KEY {
        true => scan::short_string_run(text, quote + 1, b'"'),
        false => scan::string_run(text, quote + 1, b'"'),
    };
    if byte_at(text, stop) != b'"' {
        return escaped_string(text, quote, KEY, sink, leniency);
    }
    let content = Run::new(text, quote + 1, stop);
    let flow = if KEY { sink.key(content, ascii) } else { sink.string(content, ascii) };
    taken(flow, quote).map(|()| stop + 1)
}

/// Reads a string by way of a buffer, and again with the widest units if it must.
#[inline(never)]
fn escaped_string<U: Unit, S: Sink, L: Leniency>(
    text: &[U],
    quote: usize,
    is_key: bool,
    sink: &mut S,
    leniency: &mut L,
) -> Result<usize, Error> {
    let mut has_control = false;
    let mut takes_control = || {
        has_control = true;
        L::TAKES_CONTROLS
    };
    let read = U::with_buffer(|buffer| {
        let unescaped = scan::unescape(text, quote + 1, buffer, &mut takes_control);
        hand_over(unescaped, buffer, quote, is_key, sink)
    });
    let widened = || {
        u32::with_buffer(|buffer| {
            let unescaped = scan::unescape_widening(text, quote + 1, buffer, &mut takes_control);
            hand_over(unescaped, buffer, quote, is_key, sink)
        })
    };
    let end = read.or_else(widened).expect("the widest units hold every character")?;
    if has_control && !leniency.string_with_controls(text, quote..end) {
        syntax(Wanted::Content(quote as u32), quote)
    } else {
        Ok(end)
    }
}

/// `None` if the content needs wider units.
fn hand_over<O: Unit, S: Sink>(
    unescaped: Unescaped,
    content: &[O],
    quote: usize,
    is_key: bool,
    sink: &mut S,
) -> Option<Result<usize, Error>> {
    match unescaped {
        Unescaped::Closed { end, ascii } => {
            let content = Run::whole(content);
            let flow = if is_key { sink.key(content, ascii) } else { sink.string(content, ascii) };
            Some(taken(flow, quote).map(|()| end + 1))
        }
        Unescaped::TooWide => None,
        Unescaped::Invalid(offset) => Some(syntax(Wanted::Content(quote as u32), offset)),
    }
}
