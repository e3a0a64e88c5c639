//! The text around the values that are kept, as fixes, and the warning about it.

use super::template::Content;
use crate::fix::{Fix, Grade, Kind, Span};
use crate::memory::Buffer;
use crate::reading::Reading;
use crate::reply::spelling::ends_at;
use crate::reply::syntax::{is_spoken_of, signless_end_at};
use crate::scan;
use crate::source::{Source, is_line_break, is_whitespace};
use crate::text::Unit;
use crate::tolerant::lookahead::starts_quoted_member;

/// Adds to each value the fixes for the text between it and its neighbours. `markup` holds the
/// fences, tags and reasoning blocks, in order.
pub(super) fn note<U: Unit>(
    source: &Source<U>,
    markup: &[Fix],
    earlier: &mut [Reading],
    last: &mut Reading,
) {
    let (mut from, has_siblings) = (0, !earlier.is_empty());
    let mut readings = earlier.iter_mut().chain([last]).peekable();
    while let Some(reading) = readings.next() {
        let to = readings.peek().map_or(source.len(), |next| next.span.start);
        let span = reading.span.clone();
        if has_siblings {
            reading.fixes.push(Fix::new(Kind::Sibling, span.clone(), 0));
        }
        let first = reading.fixes.len();
        note_gap(source, markup, from..span.start, &mut reading.fixes);
        note_gap(source, markup, span.end..to, &mut reading.fixes);
        let is_text =
            |fix: &Fix| fix.kind.grade() == Some(Grade::Extracted) && fix.kind != Kind::Bom;
        let is_template = || matches!(Content::of(reading), Content::Bare | Content::Sketch);
        if reading.fixes[first..].iter().any(is_text) && is_template() {
            reading.fixes.push(Fix::new(Kind::Template, span.clone(), 0));
        }
        from = span.end;
    }
}

/// Records the markup in `gap`, and the rest of it as prose.
fn note_gap<U: Unit>(source: &Source<U>, markup: &[Fix], gap: Span, fixes: &mut Buffer<Fix>) {
    if gap.is_empty() && markup.is_empty() {
        return;
    }
    let first = markup.partition_point(|fix| fix.span().start < gap.start);
    let mut inside = markup[first..].iter().take_while(|fix| fix.span().end <= gap.end);
    let mut from = gap.start;
    loop {
        let marker = inside.next();
        let to = marker.map_or(gap.end, |fix| fix.span().start);
        let start = scan::skip_whitespace(&source.text[..to], from.min(to));
        if start < to {
            let end = source.skip_back(to, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
            let is_blank =
                is_whitespace(source.char(start).0) && source.skip_whitespace(start) >= end;
            let kind = if is_blank { Kind::Whitespace } else { Kind::Prose };
            fixes.push(Fix::new(kind, start..end, 0));
        }
        let Some(marker) = marker else { return };
        fixes.push(*marker);
        from = marker.span().end;
    }
}

/// What may be the answer in `prose`, though it has no sign that the search stops at: an object in
/// full-width signs, or what follows an end of reasoning that comes after the `value`.
#[inline]
pub(super) fn unseen_rival<U: Unit>(source: &Source<U>, prose: Span, value: &Span) -> Option<Span> {
    // The units after the prose let the scan load whole blocks.
    let (text, mut at) = (&source.text[..source.len().min(prose.end + scan::BLOCK)], prose.start);
    loop {
        at = match prose.start < value.start {
            true => scan::find_any_or_wide(text, at, []),
            false => scan::find_any_or_wide(text, at, [b'f']),
        };
        if at >= prose.end {
            return None;
        }
        let (symbol, next) = source.symbol(at);
        if symbol == b'{' && starts_quoted_member(source, source.skip_whitespace(next)) {
            return Some(at..next);
        }
        let start = if symbol == b'f' { ends_at(source, at, "assistant") } else { Some(at) };
        if let Some(start) = start.filter(|_| at > value.start)
            && let Some(end) = signless_end_at(source, start)
            && !is_spoken_of(source, &end)
        {
            return Some(end.span);
        }
        at = next;
    }
}

/// The warning for a value that shares its line with prose, or has prose after it.
pub(crate) fn amid_prose<U: Unit>(text: &[U], reading: &Reading) -> Option<Fix> {
    let is_no_prose = |byte: u8| byte.is_ascii_whitespace() || b"`*>$,;'\"".contains(&byte);
    let prose = reading.fixes.iter().filter(|fix| fix.kind == Kind::Prose);
    let first = prose.clone().next()?.span().start.min(reading.span.start);
    let lead = text[first..reading.span.start].iter().rposition(|it| is_line_break(it.byte()));
    let line = lead.map_or(first, |at| first + at);
    let mut words = prose.filter(|fix| {
        let Span { start, end } = fix.span();
        text[start.max(line).min(end)..end].iter().any(|unit| !is_no_prose(unit.byte()))
    });
    words.next_back().map(|fix| Fix::new(Kind::AmidProse, fix.span(), 0))
}
