//! JSON Lines with scalars among its rows, which the search would take for prose.

use super::Overrun;
use crate::fix::{Fix, Kind, Span};
use crate::limits::{LIMITS, Limit};
use crate::reading::Reading;
use crate::scan::skip_whitespace;
use crate::sink::Discard;
use crate::source::Source;
use crate::strict;
use crate::text::Unit;
use crate::tolerant::{Latex, Partial, Reader};

/// Every row, if each line that is not blank is JSON and one is a scalar.
pub(super) fn with_scalars<U: Unit>(
    text: &[U],
    latex: Latex,
) -> Option<Result<Vec<Reading>, Overrun>> {
    let source = Source::new(text, true);
    let bom_end = if let ('\u{FEFF}', end) = source.char(0) { end } else { 0 };
    let (mut lines, mut at) = (Vec::<Span>::new(), skip_whitespace(text, bom_end));
    while at < text.len() {
        let end = source.find(at, [b'\n']);
        strict::parse(&text[at..end], &mut Discard).ok()?;
        lines.push(at..end);
        at = skip_whitespace(text, end);
    }
    let is_scalar = |line: &Span| !matches!(source.byte(line.start), b'{' | b'[');
    let row = |line: &Span| {
        let mut reading = located(text, line.start, latex);
        reading.fixes.push(Fix::new(Kind::Sibling, reading.span.clone(), 0));
        reading
    };
    (lines.len() > 1 && lines.iter().any(is_scalar)).then(|| match lines.get(LIMITS.results) {
        Some(one_too_many) => Err(Overrun { limit: Limit::Results, offset: one_too_many.start }),
        None => Ok(lines.iter().map(row).collect()),
    })
}

/// The JSON at `start`, with a span for every node.
pub(super) fn located<U: Unit>(text: &[U], start: usize, latex: Latex) -> Reading {
    let mut reader = Reader::default();
    reader.reset(Partial::All, latex);
    reader.begin(skip_whitespace(text, start));
    let outcome = reader.run(&Source::new(text, true));
    debug_assert!(outcome.is_ok(), "JSON passes no limit of the reader");
    reader.reading
}
