//! A bare word or number that is the whole answer, where the schema asks for a scalar.

use super::candidate::Standing;
use super::{Extractor, State, Wrapper};
use crate::fix::{Fix, Kind, Span};
use crate::scan;
use crate::schema::Schema;
use crate::source::{Halt, Source};
use crate::strict;
use crate::tape::Tape;
use crate::text::Unit;

/// More characters than this are a sentence.
const LONGEST_LABEL: usize = 100;

impl Extractor {
    /// Offers the label that fills the region from `start`, and says whether there is one.
    pub(super) fn label<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: &Schema,
        start: usize,
    ) -> Result<bool, Halt> {
        let limit = source.advance(start, LONGEST_LABEL);
        let ends_label = |&at: &usize| {
            source.is_end(at)
                || b"\n\r<{}[]".contains(&source.byte(at))
                || source.starts_with(at, b"```")
        };
        let end = (start..=limit).find(ends_label).unwrap_or(start);
        let span = start..source.skip_back(end, |byte| matches!(byte, b' ' | b'\t')).max(start);
        let next = source.skip_whitespace(end);
        let fills = !span.is_empty() && self.ends_region(source, next);
        source.confirm()?;
        if !fills || self.is_in_code() || self.calls.is_open || self.calls.raw.is_some() {
            return Ok(false);
        }
        // Where something was opened and the text ends, more may have been about to follow.
        let is_wrapped = self.region.wrapper != Wrapper::None || self.divider.fence().is_some();
        let bounds = match (source.is_end(end), self.region.wrapper) {
            (true, _) if is_wrapped => Bounds::Open,
            (false, Wrapper::AnswerTag | Wrapper::Box | Wrapper::TextInBox) => Bounds::Marked,
            _ => Bounds::Plain,
        };
        let Some(tape) = value_of(&source.text[span.clone()], schema, bounds) else {
            return Ok(false);
        };
        self.read_label(tape, span);
        self.divider.resume_at(next);
        (self.region.start, self.state) = (start, State::Prose);
        self.offer(source, Some(schema), Standing::Apart, None);
        Ok(true)
    }

    fn read_label(&mut self, tape: Tape, span: Span) {
        self.reader.begin(span.start);
        let reading = &mut self.reader.reading;
        reading.fixes.push(Fix::new(Kind::BareLabel, span.clone(), 0));
        reading.node_spans.push(span.clone());
        (reading.tape, reading.span) = (tape, span);
    }
}

/// What shows where a label ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Bounds {
    Open,
    Plain,
    /// The tag or the box of an answer.
    Marked,
}

/// The value that a label stands for. `None` too for one that the reader takes as it is.
fn value_of<U: Unit>(written: &[U], schema: &Schema, bounds: Bounds) -> Option<Tape> {
    let mut bytes = Vec::new();
    scan::push_utf8(&mut bytes, written);
    let whole = str::from_utf8(&bytes).ok()?;
    let bare = undecorated(whole);
    let string = |content: &str| {
        let mut tape = Tape::default();
        tape.push_string(content.as_bytes());
        tape
    };
    let spelled = match bare {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        other => other,
    };
    let mut scalar = Tape::default();
    let is_scalar = strict::parse(spelled.as_bytes(), &mut scalar).is_ok();
    let is_wanted = is_scalar && schema.admits_kind_of(scalar.root());
    let is_valid = is_wanted && schema.is_valid(scalar.root()) == Ok(true);
    if let Some(listed) =
        [whole, bare].into_iter().find(|it| !is_valid && schema.lists_in_any_case(it))
    {
        return Some(string(listed));
    }
    if bounds == Bounds::Open || is_wanted {
        return (bounds != Bounds::Open && bare != whole).then_some(scalar);
    }
    // A sentence is as likely an apology as an answer, unless it is marked as one.
    let is_word = whole.trim_matches(['*', '`']) == bare
        && bare.starts_with(char::is_alphanumeric)
        && bare.is_ascii()
        && !bare.contains(char::is_whitespace);
    let is_marked = bounds == Bounds::Marked && !whole.starts_with(['"', '\'', '“']);
    let free = if is_word { bare } else { whole };
    (schema.takes_unlisted_string() && (is_word && !is_scalar || is_marked)).then(|| string(free))
}

/// A label without its emphasis, its parentheses and its full stop.
fn undecorated(mut label: &str) -> &str {
    loop {
        let inside = |(open, close)| label.strip_prefix(open)?.strip_suffix(close);
        let pairs = [('*', '*'), ('_', '_'), ('`', '`'), ('(', ')')];
        let shorter = label.strip_suffix(['.', '。']).filter(|rest| !rest.ends_with('.'));
        match shorter.or_else(|| pairs.into_iter().find_map(inside)) {
            Some(rest) => label = rest.trim(),
            None => return label,
        }
    }
}
