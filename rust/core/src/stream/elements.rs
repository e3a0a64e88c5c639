//! The elements of one array, each as soon as it is finished.

use super::outline::Outline;
use crate::fix::{Fix, Span};
use crate::path::{Path, Step};
use crate::pipeline::{Pipeline, Report, Task};
use crate::reading::Reading;
use crate::schema::Budget;
use crate::tape::{NodeId, Tape, View};
use crate::text::Unit;

/// A finished element, as if its text were a reply of its own.
#[derive(Debug)]
pub struct Element {
    /// Its place in the array.
    pub index: usize,
    /// Where it stands in the stream's text.
    pub span: Span,
    /// Its offsets count the characters of its own text.
    reading: Reading,
}

impl Element {
    fn new(index: usize, node: NodeId, whole: &Reading, text: &[u8]) -> Self {
        let (value, span) = (whole.tape.value(node), whole.node_spans[node].clone());
        let (nodes, own_text) = (node..value.end(), &text[span.clone()]);
        let starts: Option<Vec<usize>> = (!own_text.is_ascii())
            .then(|| (0..own_text.len()).filter(|&at| own_text[at] & 0xC0 != 0x80).collect());
        let own_offset = |at: usize| {
            let at = at.clamp(span.start, span.end) - span.start;
            starts.as_ref().map_or(at, |starts| starts.partition_point(|&start| start < at))
        };
        let own = |span: &Span| own_offset(span.start)..own_offset(span.end);
        let first = whole.fixes.partition_point(|fix| fix.span().end < span.start);
        let near = whole.fixes[first..].iter().take_while(|fix| fix.span().start <= span.end);
        let mut reading = Reading {
            fixes: near
                .filter(|fix| nodes.contains(&fix.node()))
                .map(|fix| Fix::new(fix.kind, own(&fix.span()), fix.node() - node))
                .collect(),
            span: own(&span),
            node_spans: whole.node_spans[nodes].iter().map(own).collect(),
            ..Reading::default()
        };
        let _ = value.replay(&mut reading.tape);
        Self { index, span, reading }
    }

    /// Holds the element to `task`. `text` is its own, with one unit for each character.
    pub fn report<U: Unit>(self, text: &[U], task: &Task, budget: &mut Budget) -> Report {
        Pipeline::report_within(self.reading, text, task, budget)
    }
}

/// A container on the way to the array, or the array.
#[derive(Debug)]
struct Frame {
    node: NodeId,
    visited: Vec<NodeId>,
}

/// How far the elements of the array at a path have been taken.
#[derive(Debug)]
pub(super) struct Cursor {
    pub(super) path: Path,
    frames: Vec<Frame>,
}

impl Cursor {
    pub(super) fn new(path: Path) -> Self {
        Self { path, frames: Vec::new() }
    }

    pub(super) fn withdraw(&mut self, first: NodeId) {
        self.frames.retain(|frame| frame.node < first);
        if let Some(Frame { visited, .. }) = self.frames.last_mut() {
            visited.truncate(visited.partition_point(|&child| child < first));
        }
    }

    /// The next element that `outline` has shown as finished.
    pub(super) fn next(
        &mut self,
        outline: &Outline,
        reading: &Reading,
        text: &[u8],
    ) -> Option<Element> {
        let tape = &reading.tape;
        if self.frames.is_empty() && outline.next > 0 {
            self.frames.push(Frame { node: 0, visited: Vec::new() });
        }
        loop {
            let depth = self.frames.len().checked_sub(1)?;
            let is_open = |depth: usize, node| {
                outline.levels.get(depth).is_some_and(|open| open.node == node)
            };
            let Frame { node, visited } = &mut self.frames[depth];
            let after = match visited.last() {
                Some(&last) if is_open(depth + 1, last) => return None,
                Some(&last) => tape.value(last).end(),
                None => *node + 1,
            };
            if after == tape.value(*node).end() {
                if depth == 0 || is_open(depth, *node) {
                    return None;
                }
                self.frames.pop();
                continue;
            }
            let is_object = matches!(tape.value(*node).view(), View::Object(_));
            let (index, child) = (visited.len(), after + usize::from(is_object));
            let is_element = depth == self.path.len() && !is_object;
            if child >= outline.next || is_element && is_open(depth + 1, child) {
                return None;
            }
            visited.push(child);
            if is_element {
                return Some(Element::new(index, child, reading, text));
            }
            if self
                .path
                .get(depth)
                .is_some_and(|step| leads_to(step, tape, is_object, index, child))
            {
                self.frames.push(Frame { node: child, visited: Vec::new() });
            }
        }
    }
}

fn leads_to(step: &Step, tape: &Tape, in_object: bool, index: usize, child: NodeId) -> bool {
    match step {
        Step::Key(key) => in_object && tape.value(child - 1).as_string() == Some(key),
        Step::Index(wanted) => !in_object && index == *wanted,
    }
}
