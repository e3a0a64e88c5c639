//! The elements of one array, each as soon as it is finished.

use super::outline::Outline;
use crate::path::{Path, Step};
use crate::pipeline::Element;
use crate::reading::Reading;
use crate::tape::{NodeId, Tape, View};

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
