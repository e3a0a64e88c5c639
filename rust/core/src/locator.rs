//! The paths of many nodes of one tape, each in time that grows only with its depth.

use crate::memory::Buffer;
use crate::path::{Path, Step};
use crate::tape::{NodeId, Tape, View};

/// For each node, its container, and there its index or the node of its key.
#[derive(Debug)]
pub(crate) struct Locator(Buffer<(u32, u32)>);

impl Locator {
    pub(crate) fn new(tape: &Tape) -> Self {
        let mut places: Buffer<_> = std::iter::repeat_n((0, 0), tape.len()).collect();
        for parent in 0..tape.len() {
            match tape.value(parent).view() {
                View::Array(elements) => {
                    for (index, element) in elements.enumerate() {
                        places[element.id()] = (parent as u32, index as u32);
                    }
                }
                View::Object(members) => {
                    for key in members.map(|(_, value)| value.id() - 1) {
                        places[key..=key + 1].fill((parent as u32, key as u32));
                    }
                }
                _ => {}
            }
        }
        Self(places)
    }

    /// The path to a value, or to the member that a key belongs to.
    pub(crate) fn path(&self, tape: &Tape, mut node: NodeId) -> Path {
        let mut path = Path::new();
        while node != 0 {
            let (parent, place) = (self.0[node].0 as NodeId, self.0[node].1 as usize);
            path.push(match tape.value(parent).view() {
                View::Array(_) => Step::Index(place),
                _ => Step::Key(tape.value(place).as_string().unwrap_or_default().into()),
            });
            node = parent;
        }
        path.reverse();
        path
    }
}
