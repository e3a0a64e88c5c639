//! One call as it was written, before its raw arguments have their types.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::formats::{Format, Formats};
use super::json::read_json;
use super::tags::Declared;
use super::typing;
use crate::fix::{Fix, Kind, Span};
use crate::limits::LIMITS;
use crate::reading::Reading;
use crate::scan;
use crate::schema::Schema;
use crate::tape::{Container, Mark, NodeId, Value};
use crate::text::Unit;

/// A node whose type the text leaves open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Raw {
    /// A string that holds the value as it was written.
    Text(Declared),
    /// The same, where no text may also be an empty object or array.
    Element,
    /// An object that may be an array, since all its keys are `item`.
    Items,
}

/// A tool call in a reply.
#[derive(Debug, Clone)]
pub struct Call {
    /// The tool's name, in UTF-8. Empty if the call has none that can be read.
    pub name: Vec<u8>,
    /// The id, in the formats that have one.
    pub id: Option<Vec<u8>>,
    /// The format that it is written in.
    pub format: &'static Format,
    /// The arguments. The span and the fixes cover the markup around them too.
    pub(super) reading: Reading,
    /// In the order of their nodes.
    pub(super) raws: Vec<(NodeId, Raw)>,
    /// For arguments that have no spans yet: the valid JSON that holds them, and their node in it.
    pub(super) unlocated: Option<(Span, NodeId)>,
    /// The containers being written, with the values that each has so far.
    open: SmallVec<[(NodeId, usize); 2]>,
    /// Before the key that has no value yet.
    lone_key: Option<Mark>,
}

impl Default for Call {
    fn default() -> Self {
        Self {
            name: Vec::new(),
            id: None,
            format: Formats::ALL.first(),
            reading: Reading::default(),
            raws: Vec::new(),
            unlocated: None,
            open: SmallVec::new(),
            lone_key: None,
        }
    }
}

impl Call {
    /// Where the call stands in the text, with its markers.
    pub fn span(&self) -> Span {
        self.reading.span.clone()
    }

    /// The arguments, with raw values typed by `schema`, and the fixes that reading them took.
    /// `text` is the reply that the call was read from.
    pub fn arguments<U: Unit>(&self, text: &[U], schema: Option<&Schema>) -> Cow<'_, Reading> {
        typing::typed(self, text, schema)
    }

    /// [`Call::arguments`] with the span of every node, as a report needs them.
    pub fn located_arguments<U: Unit>(&self, text: &[U], schema: Option<&Schema>) -> Reading {
        let mut reading = self.arguments(text, schema).into_owned();
        if let Some((span, node)) = &self.unlocated {
            let spans = read_json(text, span.clone(), false).unwrap_or_default().node_spans;
            reading.node_spans = spans.into_iter().skip(*node).take(reading.tape.len()).collect();
            reading.node_spans.resize(reading.tape.len(), span.clone());
        }
        reading.fixes.insert(0, Fix::new(Kind::CallMarkup, self.span(), 0));
        reading
    }

    /// Records a fix to the call as a whole.
    pub(super) fn note(&mut self, kind: Kind, span: Span) {
        self.reading.fixes.push(Fix::new(kind, span, 0));
    }

    /// Records a fix to the value or key that comes next.
    pub(super) fn note_next(&mut self, kind: Kind, span: Span) {
        self.reading.fixes.push(Fix::new(kind, span, self.reading.tape.len()));
    }

    pub(super) fn is_quoted(&self) -> bool {
        self.reading.kinds().contains(Kind::QuotedCall)
    }

    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(super) fn is_too_deep(&self) -> bool {
        self.depth() >= LIMITS.depth
    }

    /// The arguments that have been begun.
    pub(super) fn count(&self) -> usize {
        self.open.first().map_or(0, |&(_, count)| count)
    }

    /// The key that waits for its value.
    pub(super) fn lone_key(&self) -> Option<&[u8]> {
        self.reading.tape.value(self.lone_key?.nodes).as_string()
    }

    pub(super) fn open(&mut self, container: Container, at: usize) {
        self.begin_value(at..at);
        self.open.push((self.reading.tape.open(container), 0));
    }

    /// Closes the innermost container, without a key that has no value, and returns its node.
    pub(super) fn close(&mut self, end: usize) -> NodeId {
        self.drop_lone_key();
        let (node, count) = self.open.pop().unwrap_or_default();
        self.reading.tape.close(node, count);
        self.reading.node_spans[node].end = end;
        node
    }

    /// Closes what is open. Arguments that were never begun are an empty object.
    pub(super) fn close_all(&mut self, end: usize) {
        if self.reading.tape.is_empty() {
            self.open(Container::Object, end);
        }
        while !self.open.is_empty() {
            self.close(end);
        }
    }

    pub(super) fn drop_lone_key(&mut self) {
        if let Some(mark) = self.lone_key.take() {
            self.reading.tape.rewind(mark);
            self.reading.node_spans.truncate(mark.nodes);
        }
    }

    pub(super) fn push_key<K: Unit>(&mut self, key: &[K], span: Span) {
        let mark = self.reading.tape.mark();
        self.reading.tape.extend_string(key);
        self.finish_key(mark, span);
    }

    /// Makes a key of what was written to the tape since `start`.
    pub(super) fn finish_key(&mut self, start: Mark, span: Span) {
        self.lone_key = Some(start);
        self.reading.tape.finish_string(start);
        self.reading.node_spans.push(span);
    }

    /// Makes a value of what was written to the tape since `start`.
    pub(super) fn finish_string(&mut self, start: Mark, span: Span) {
        self.begin_value(span);
        self.reading.tape.finish_string(start);
    }

    pub(super) fn push_raw<U: Unit>(&mut self, text: &[U], span: Span, raw: Raw) {
        self.raws.push((self.reading.tape.len(), raw));
        self.begin_value(span.clone());
        self.reading.tape.push_string(&text[span]);
    }

    /// Adds a value of another reading of the same text, without its fixes.
    pub(super) fn push_value(&mut self, from: &Reading, value: Value<'_>) {
        let spans = &from.node_spans[value.id()..value.end()];
        self.begin_value(spans[0].clone());
        self.reading.node_spans.extend_from_slice(&spans[1..]);
        let _ = value.replay(&mut self.reading.tape);
    }

    /// Adds all of another reading of the same text.
    pub(super) fn push_reading(&mut self, from: &Reading) {
        let first = self.reading.tape.len();
        let moved = from.fixes.iter().map(|fix| Fix::new(fix.kind, fix.span(), first + fix.node()));
        self.reading.fixes.extend(moved);
        self.push_value(from, from.tape.root());
    }

    fn begin_value(&mut self, span: Span) {
        self.lone_key = None;
        self.reading.node_spans.push(span);
        if let Some((_, count)) = self.open.last_mut() {
            *count += 1;
        }
    }
}

pub(super) fn utf8<U: Unit>(units: &[U]) -> Vec<u8> {
    let mut bytes = Vec::new();
    scan::push_utf8(&mut bytes, units);
    bytes
}
