//! What the text around a call says about it: a quoted call is not a call.

use super::draft::Draft;
use super::draft::Scene;
use super::model::Body;
use super::words::name_at;
use crate::fix::Span;
use crate::reply::spelling::ends_at;
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// A line that starts so is a quotation, a row of a table, a comment or a command.
const QUOTING_LINES: [&str; 6] = [">", "|", "#", "//", "/*", "$ "];
/// What follows these is shown, or hidden, and not meant.
const QUOTING_TAGS: [&str; 3] = ["<pre>", "<code>", "<!--"];
/// After a call, these start what the model has invented.
const INVENTED_STEPS: [&str; 2] = ["Observation", "Final Answer"];
/// No more of a reply than this leads to the name of a tool that it tries to call.
const LONGEST_LEAD: usize = 40;

/// Whether the call at `span` stands inside other syntax, or inside a sentence. `from` is the end
/// of the markup before it.
pub(super) fn is_quoted<U: Unit>(scene: &Scene<U>, draft: &Draft, from: usize) -> bool {
    let (source, Span { start, end }) = (scene.source, draft.call.span());
    let lead = &source.text[from..start];
    let line =
        lead.iter().rposition(|unit| is_line_break(unit.byte())).map_or(from, |at| from + at + 1);
    let first = source.skip_spaces(line).min(start);
    let before = source.skip_back(start, |byte| byte.is_ascii_whitespace());
    let is_led = first < start
        && (QUOTING_LINES.iter().any(|sign| source.starts_with(first, sign.as_bytes()))
            || b"`\"'(=".contains(&source.byte_before(start))
            || before == first + 1 && b"-*".contains(&source.byte(first)));
    let is_indented = first == start && (start - line >= 4 || source.byte_before(start) == b'\t');
    let next = source.skip_spaces(end);
    let runs_on = || match source.byte(next) {
        _ if !draft.nest.is_empty() || b",;".contains(&source.byte_before(end)) => false,
        b'a'..=b'z' => next > end && source.byte(name_at(scene, next).end) != b'(',
        // So prose speaks of a function.
        sign => {
            let is_bare = !draft.is_marked && draft.body == Some(Body::Python);
            is_bare && source.byte_before(end) == b')' && !b"\r\n\0<".contains(&sign)
        }
    };
    runs_on()
        || !scene.opens_reply
            && (is_led
                || is_indented && line > from
                || QUOTING_TAGS.iter().any(|tag| ends_at(source, before, tag).is_some()))
}

/// Whether a step that only a tool or a later turn can take follows the call that ends at `end`.
pub(super) fn is_invented<U: Unit>(source: &Source<U>, end: usize) -> bool {
    let next = source.skip(end, |byte| byte.is_ascii_whitespace() || byte == b'*');
    INVENTED_STEPS.iter().any(|step| source.starts_with(next, step.as_bytes()))
}

/// The tool that a reply with no prose names, where no call of it could be read.
pub(super) fn tool_named_at<U: Unit>(scene: &Scene<U>, start: usize) -> Option<Span> {
    let source = scene.source;
    let is_sign = |byte: u8| b"[{(<\"'`:= \r\n\\".contains(&byte);
    let mut at = start;
    for _ in 0..3 {
        at = source.skip(at, is_sign);
        let word = name_at(scene, at);
        let next = source.skip(word.end, |byte| b"\"'` \\".contains(&byte));
        if word.is_empty() || source.advance(start, LONGEST_LEAD) < at {
            return None;
        }
        let text = scene.utf8(word.clone());
        if scene.tools.resolve(&text).is_some() {
            let is_in_markup = at > start && b":=,".contains(&source.byte(next));
            let is_definition =
                (next..next + LONGEST_LEAD).any(|at| source.starts_with(at, b"\"description\""));
            return (!is_definition && (is_in_markup || b"({[<>]}\0".contains(&source.byte(next))))
                .then_some(word);
        }
        let is_label = [b"name".as_slice(), b"tool", b"function", b"action", b"call"]
            .iter()
            .any(|it| text.ends_with(it));
        at = (is_label && b":=>".contains(&source.byte(next))).then_some(next + 1)?;
    }
    None
}
