//! What the text around a call says about it: a quoted call is not a call.

use super::draft::Draft;
use super::draft::Scene;
use super::model::Body;
use super::words::name_at;
use crate::fix::Span;
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// A line that starts so is a quotation, a row of a table, a comment or a command.
const QUOTING_LINES: [&str; 6] = [">", "|", "#", "//", "/*", "$ "];
/// What follows these tags is shown, and not meant.
const QUOTING_TAGS: [&[u8]; 2] = [b"<pre", b"<code"];
/// After a call, these start what the model has invented.
const INVENTED_STEPS: [&str; 2] = ["Observation", "Final Answer"];

/// Where a call stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    Plain,
    /// It opens the reply as indented code would, which it is if prose follows.
    Indented,
    /// Inside other syntax, or inside a sentence.
    Quoted,
}

/// The setting of a call. `from` is the end of the markup before it.
pub(super) fn of<U: Unit>(scene: &Scene<U>, draft: &Draft, from: usize) -> Setting {
    let (source, Span { start, end }) = (scene.source, draft.call.span());
    let lead = &source.text[from..start];
    let line =
        lead.iter().rposition(|unit| is_line_break(unit.byte())).map_or(from, |at| from + at + 1);
    let first = source.skip_spaces(line).min(start);
    let before = source.skip_back(start, |byte| byte.is_ascii_whitespace());
    let is_led = first < start
        && (QUOTING_LINES.iter().any(|sign| source.starts_with(first, sign.as_bytes()))
            || b"'(=".contains(&source.byte_before(start))
            || ends_with_opening_quote(&source.text[line..start])
            || source.byte_before(before) == b'|'
            || before == first + 1 && b"-*".contains(&source.byte(first)));
    let is_indented = first == start && (start - line >= 4 || source.byte_before(start) == b'\t');
    let next = source.skip_spaces(end);
    let runs_on = || match source.byte(next) {
        _ if !draft.nest.is_empty() || b",;".contains(&source.byte_before(end)) => false,
        b'a'..=b'z' => next > end && source.byte(name_at(scene, next).end) != b'(',
        // So prose speaks of a function.
        sign => {
            let is_bare = !draft.is_marked && draft.body == Some(Body::Python);
            is_bare
                && source.byte_before(end) == b')'
                && !b"\r\n\0<".contains(&sign)
                && !source.starts_with(next, b"```")
                && scene.marker_at(next).is_none()
        }
    };
    let is_shown = || is_led || is_indented && line > from || is_in_html(source, from..before);
    if runs_on() || !scene.opens_reply && is_shown() {
        Setting::Quoted
    } else if is_indented && (line > from || from == 0) {
        Setting::Indented
    } else {
        Setting::Plain
    }
}

/// Whether a line ends with a backtick or a quote that closes none before it.
fn ends_with_opening_quote<U: Unit>(line: &[U]) -> bool {
    let sign = line.last().map(|unit| unit.byte()).filter(|sign| b"`\"".contains(sign));
    let runs = || line.split(|unit| Some(unit.byte()) != sign).map(<[U]>::len);
    sign.is_some() && runs().filter(|length| matches!(length, 1 | 2)).count() % 2 == 1
}

/// Whether `lead` ends with a tag that quotes, or inside a comment.
fn is_in_html<U: Unit>(source: &Source<U>, lead: Span) -> bool {
    let probe = Source::new(&source.text[..lead.end], true);
    let last = |word: &[u8]| lead.clone().rev().find(|&at| probe.starts_with(at, word));
    let quotes = |at: usize| {
        let is_there =
            |tag: &&[u8]| probe.starts_with(at, tag) && b" >".contains(&probe.byte(at + tag.len()));
        QUOTING_TAGS.iter().any(is_there) && probe.find(at, [b'>']) + 1 == lead.end
    };
    let is_comment = |&at: &usize| probe.byte_before(at) != b'`' && Some(at) > last(b"-->");
    last(b"<").is_some_and(|tag| quotes(tag) || last(b"<!--").as_ref().is_some_and(is_comment))
}

/// Whether a step that only a tool or a later turn can take follows the call that ends at `end`.
pub(super) fn is_invented<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let next = source.skip(end, |byte| byte.is_ascii_whitespace() || byte == b'*');
    INVENTED_STEPS.iter().any(|step| source.starts_with(next, step.as_bytes()))
}
