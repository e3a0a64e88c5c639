//! What every parser of a call reads from, and what it writes to.

use smallvec::SmallVec;

use super::formats::{Formats, Writing};
use super::model::{Body, Call, Head, Raw};
use super::tools::Tools;
use crate::fix::{Fix, Kind, Span};
use crate::limits::LIMITS;
use crate::memory::{self, OutOfMemory};
use crate::reply::marker::{Family, Marker, Role};
use crate::reply::syntax::{is_spoken_of, marker_at};
use crate::scan;
use crate::source::Source;
use crate::tape::{Container, Mark, NodeId};
use crate::text::Unit;

/// The text, and where in the reply a call would stand.
pub(super) struct Scene<'s, 't, U> {
    pub source: &'s Source<'t, U>,
    pub tools: &'s Tools,
    pub formats: &'s Formats,
    /// Whether the model did not finish the text.
    pub was_cut: bool,
    /// Whether the call is a guess whatever it holds, so that it ends at the first boundary.
    pub is_doubted: bool,
    pub is_in_reasoning: bool,
    /// Whether no prose precedes it.
    pub opens_reply: bool,
}

impl<U: Unit> Scene<'_, '_, U> {
    #[inline]
    pub fn marker_at(&self, at: usize) -> Option<Marker> {
        marker_at(self.source, at, self.formats.own_markers())
    }

    /// The marker after any white space.
    #[inline]
    pub fn marker_after(&self, at: usize) -> Option<Marker> {
        self.marker_at(self.source.skip_whitespace(at))
    }

    /// Whether no call that is broken reaches past this marker.
    pub fn is_boundary(&self, marker: &Marker) -> bool {
        let ends_part = match marker.role {
            Role::ReasoningEnd => self.is_in_reasoning,
            role => role.ends_turn() || role == Role::MessageEnd,
        };
        (ends_part || marker.role.closes_call() || marker.role.opens_call() && !marker.is_weak)
            && !is_spoken_of(self.source, marker)
    }

    pub fn utf8(&self, span: Span) -> Vec<u8> {
        let mut bytes = Vec::new();
        scan::push_utf8(&mut bytes, &self.source.text[span]);
        bytes
    }

    /// Whether nothing so far depends on text that is yet to come.
    #[inline]
    pub fn is_certain(&self) -> bool {
        self.source.confirm().is_ok()
    }
}

/// The end of what a parser has read, or else the offset at which the call is broken.
pub(super) type Ending = Result<usize, usize>;

/// What is open around a call. Several calls may share it.
#[derive(Debug, Clone, Default)]
pub(super) struct Nest {
    /// The family and the start of each wrapper, outermost first.
    pub wrappers: SmallVec<[(Family, usize); 2]>,
    /// What closes the list.
    pub list: Option<&'static [u8]>,
    pub is_fenced: bool,
}

impl Nest {
    pub fn is_empty(&self) -> bool {
        self.wrappers.is_empty() && self.list.is_none() && !self.is_fenced
    }
}

/// Where a text that may go on has ended inside a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tail {
    /// In JSON, with this quote.
    Quoted(usize, u8),
    Raw(usize),
}

/// A call while it is read.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub call: Call,
    pub nest: Nest,
    pub head: Option<Head>,
    pub body: Option<Body>,
    /// Where its markers start.
    pub markers: SmallVec<[usize; 12]>,
    /// Whether the marker with its name is still to be closed.
    pub is_function_open: bool,
    /// Whether a marker shows it to be a call.
    pub is_marked: bool,
    /// Whether it is a call, however it goes on.
    pub is_call: bool,
    /// Whether a stream may show it: it has its name, whatever text is yet to come.
    pub is_showable: bool,
    /// Whether its name, and the start of its arguments, were read.
    pub has_committed: bool,
    /// Whether it is in a format that was not asked for.
    pub is_foreign: bool,
    /// Whether it has closed a wrapper.
    pub has_closed: bool,
    /// The bracket that opens its envelope or its arguments.
    pub bracket: Option<usize>,
    /// The arguments that are certain, and whether the start of a string follows them.
    pub certain: (usize, bool),
    pub tail: Option<Tail>,
    /// The containers being written, with the values that each has so far.
    open: SmallVec<[(NodeId, usize); 2]>,
    /// Before the key that has no value yet.
    lone_key: Option<Mark>,
}

impl Draft {
    pub fn within(nest: &Nest) -> Self {
        let markers = nest.wrappers.iter().map(|&(_, start)| start).collect();
        let (is_marked, is_call) = (!nest.wrappers.is_empty(), !nest.is_empty());
        Self { nest: nest.clone(), markers, is_marked, is_call, ..Self::default() }
    }

    /// Records a marker as a part of the call, and gives its end.
    #[inline]
    pub fn take(&mut self, marker: &Marker) -> usize {
        self.mark(marker.span.start);
        self.is_marked = true;
        if marker.is_unfinished {
            self.call.note(Kind::MarkerVariant, marker.span.clone());
        }
        marker.span.end
    }

    /// The same for what starts at `at`, where there may be any number of them.
    #[inline]
    pub fn mark(&mut self, at: usize) {
        if self.markers.try_reserve(1).is_err() {
            OutOfMemory.unwind();
        }
        self.markers.push(at);
    }

    pub fn writing(&self) -> Writing<'_> {
        Writing { head: self.head, body: self.body, markers: &self.markers }
    }

    /// Settles that this is a call, now that its name and the start of its arguments are known.
    pub fn commit<U: Unit>(&mut self, scene: &Scene<U>) {
        let formats = scene.formats;
        self.is_foreign =
            formats.is_named() && formats.nearest(scene.source, self.writing()).is_none();
        (self.is_call, self.has_committed) = (true, true);
        self.is_showable = self.body.is_some() && scene.is_certain();
    }

    /// Records a fix to the value or key that comes next.
    pub fn note_next(&mut self, kind: Kind, span: Span) {
        let reading = &mut self.call.reading;
        reading.fixes.push(Fix::new(kind, span, reading.tape.len()));
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The values that the innermost container has.
    pub fn count(&self) -> usize {
        self.open.last().map_or(0, |&(_, count)| count)
    }

    /// Lets a stream show the arguments so far. With `is_open`, the last is a string that goes on.
    pub fn show(&mut self, is_open: bool) {
        if self.depth() == 1 {
            self.certain = (self.count() - usize::from(is_open), is_open);
        }
    }

    /// Fails at `at` if that is too deep.
    pub fn open(&mut self, container: Container, at: usize) -> Ending {
        if self.depth() == LIMITS.depth {
            return Err(at);
        }
        self.begin_value(at..at);
        self.open.push((self.call.reading.tape.open(container), 0));
        Ok(at)
    }

    /// Closes the innermost container, without a key that has no value, and returns its node.
    pub fn close(&mut self, end: usize) -> NodeId {
        let reading = &mut self.call.reading;
        if let Some(mark) = self.lone_key.take() {
            reading.tape.rewind(mark);
            reading.node_spans.truncate(mark.nodes);
        }
        let (node, count) = self.open.pop().unwrap_or_default();
        reading.tape.close(node, count);
        reading.node_spans[node].end = end;
        node
    }

    /// Closes what is open. Arguments that were never begun are an empty object.
    pub fn close_all(&mut self, end: usize) {
        if self.call.reading.tape.is_empty() && self.call.json.is_none() {
            let _ = self.open(Container::Object, end);
        }
        while !self.open.is_empty() {
            self.close(end);
        }
    }

    pub fn push_key(&mut self, key: &[u8], span: Span) {
        let reading = &mut self.call.reading;
        self.lone_key = Some(reading.tape.mark());
        reading.tape.push_string(key);
        reading.node_spans.push(span);
    }

    pub fn push_raw<U: Unit>(&mut self, text: &[U], span: Span, raw: Raw) {
        memory::push(&mut self.call.raws, (self.call.reading.tape.len(), raw));
        self.begin_value(span.clone());
        self.call.reading.tape.push_string(&text[span]);
    }

    /// Makes room for a value, which the caller then writes to the tape.
    pub fn begin_value(&mut self, span: Span) {
        self.lone_key = None;
        self.call.reading.node_spans.push(span);
        if let Some((_, count)) = self.open.last_mut() {
            *count += 1;
        }
    }
}
