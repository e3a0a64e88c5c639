//! Arguments as JSON: first where they end, and then what they hold.
//!
//! The end is found by brackets and quotes alone, so that repair cannot reach into the next call.

use super::draft::{Draft, Ending, Scene, Tail};
use super::model::Body;
use crate::fix::{Fix, Kind, Span};
use crate::reading::Reading;
use crate::reply::divider::find;
use crate::sink::Discard;
use crate::source::Source;
use crate::strict;
use crate::tape::Tape;
use crate::text::Unit;
use crate::tolerant::{Latex, Partial, Reader, suspicious_escape};

/// Reads the object at `start` as the call's arguments.
pub(super) fn arguments<U: Unit>(scene: &Scene<U>, draft: &mut Draft, start: usize) -> Ending {
    let source = scene.source;
    (draft.body, draft.bracket) = (Some(Body::Json), draft.bracket.or(Some(start)));
    if let Ok(end) = strict::parse_value(source.text, start, &mut Discard) {
        draft.call.json = Some(start..end);
        return Ok(end);
    }
    let ending = extent(scene, start, &mut draft.tail);
    let (Ok(end) | Err(end)) = ending;
    if scene.is_certain() {
        let is_cut = ending.is_err() && source.is_end(end);
        let last = source.skip_back(end, |byte| !is_cut && byte.is_ascii_whitespace());
        adopt(draft, read_json(source.text, start..last, is_cut).ok_or(end)?);
    }
    draft.call.json = Some(start..end);
    ending
}

/// Reads arguments that were encoded again, as the string at `span`. A blank one stands for none.
pub(super) fn encoded<U: Unit>(scene: &Scene<U>, draft: &mut Draft, span: Span) -> Ending {
    let mut outer = Tape::default();
    strict::parse(&scene.source.text[span.clone()], &mut outer).or(Err(span.end))?;
    let inner = outer.root().as_string().ok_or(span.end)?.trim_ascii();
    draft.call.note(Kind::EncodedArguments, span.clone());
    if !inner.is_empty() {
        let reading = read_json(inner, 0..inner.len(), false).filter(|_| inner[0] == b'{');
        let mut reading = reading.ok_or(span.end)?;
        // The escapes of the inner strings will have no place in the text to be found at.
        let suspect = |span: &Span| {
            suspicious_escape(&inner[span.clone()]).filter(|_| inner[span.start] == b'"')
        };
        let node = reading.node_spans.iter().position(|span| suspect(span).is_some());
        reading.fixes.extend(node.map(|node| Fix::new(Kind::AmbiguousEscape, 0..0, node)));
        reading.fixes.iter_mut().for_each(|it| *it = Fix::new(it.kind, span.clone(), it.node()));
        reading.node_spans.fill(span.start..span.start);
        adopt(draft, reading);
    }
    Ok(span.end)
}

fn adopt(draft: &mut Draft, mut reading: Reading) {
    reading.fixes.extend(draft.call.reading.fixes.iter().copied());
    draft.call.reading = reading;
}

/// The end of the brackets at `start`, or else the boundary at which they are still open.
pub(super) fn extent<U: Unit>(scene: &Scene<U>, start: usize, tail: &mut Option<Tail>) -> Ending {
    let (source, own) = (scene.source, scene.formats.own_markers());
    let (mut at, mut depth) = (start, 0usize);
    loop {
        at = find(source, at, *b"\"'{}[]()<`\\", own);
        let sign = source.byte(at);
        let marker = (at > start).then(|| scene.marker_at(at)).flatten();
        if source.is_end(at)
            || source.starts_with(at, b"```")
            || marker.is_some_and(|marker| scene.is_boundary(&marker))
            || !scene.is_certain()
        {
            return Err(at);
        }
        let opens_string = || {
            let lead = source.skip_back(at, |byte| byte.is_ascii_whitespace());
            sign == b'"' || b"{[(,:=".contains(&source.byte_before(lead))
        };
        at = match sign {
            b'"' | b'\'' if opens_string() => string_end(scene, at, tail)?,
            b'\\' if source.is_end(at + 1) => return Err(at + usize::from(source.ended)),
            b'\\' => source.char(at + 1).1,
            _ => source.char(at).1,
        };
        depth = depth + usize::from(b"{[(".contains(&sign)) - usize::from(b"}])".contains(&sign));
        if depth == 0 {
            return Ok(at);
        }
    }
}

/// The offset after the string at `start`. One that has lost its quote ends at a boundary in it.
pub(super) fn string_end<U: Unit>(
    scene: &Scene<U>,
    start: usize,
    tail: &mut Option<Tail>,
) -> Ending {
    let (source, quote) = (scene.source, scene.source.byte(start));
    let last = closing_quote(source, start + 1, quote);
    let is_open = source.byte(last) != quote;
    if is_open && !source.ended {
        *tail = Some(Tail::Quoted(last, quote));
        return Err(last);
    }
    let is_in_place = || b",:}])\0".contains(&source.byte(source.skip_whitespace(last + 1)));
    let has_lost_quote = if is_open { !scene.was_cut } else { !is_in_place() };
    if has_lost_quote {
        let (mut at, string) = (start, Source::new(&source.text[..last], true));
        while at < last {
            at = find(&string, at + 1, *b"<[", scene.formats.own_markers());
            if at < last && scene.marker_at(at).is_some_and(|marker| scene.is_boundary(&marker)) {
                return Err(at);
            }
        }
    }
    if is_open { Err(source.len()) } else { Ok(last + 1) }
}

/// The first `quote` from `at` on that is not escaped, or else how far the text is known to have none.
pub(super) fn closing_quote<U: Unit>(source: &Source<U>, mut at: usize, quote: u8) -> usize {
    loop {
        at = source.find(at, [quote, b'\\']);
        if source.byte(at) != b'\\' || source.is_end(at + 1) {
            return at;
        }
        at = source.char(at + 1).1;
    }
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
