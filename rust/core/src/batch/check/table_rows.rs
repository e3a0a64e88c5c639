//! Rows of a CSV or Parquet file, each as an object with its cells.

use crate::batch::Reject;
use crate::pipeline::Cause;
use crate::tape::{Mark, NodeId, Tape, Value};

/// Why a row cannot be read: the cause, the message, and the text that its record shows.
pub type Flaw = (Reject, String, Vec<u8>);

/// The flaw of bytes that are not UTF-8. In its text, each byte at fault is spelled as `\xff`.
pub fn not_utf8(bytes: &[u8]) -> Option<Flaw> {
    simdutf8::basic::from_utf8(bytes).err()?;
    let at = str::from_utf8(bytes).err()?.valid_up_to();
    let problem = format!("Not UTF-8: byte {} of the row is 0x{:02x}", at + 1, bytes[at]);
    let chunks = bytes.utf8_chunks();
    let text = chunks.flat_map(|chunk| chunk.valid().bytes().chain(chunk.invalid().escape_ascii()));
    Some((Reject::Text(Cause::Encoding), problem, text.collect()))
}

/// A stretch of a table.
#[derive(Debug, Default)]
pub struct TableRows {
    /// Whoever writes a row to it then calls [`TableRows::end_row`].
    pub tape: Tape,
    /// The line of each, and its node unless it has no cells.
    rows: Vec<(usize, Option<NodeId>, Option<Flaw>)>,
    /// That of the row which is being written.
    pub flaw: Option<Flaw>,
}

impl TableRows {
    /// Adds a string to the tape. One that is not UTF-8 is a flaw of its row.
    pub fn push_text(&mut self, bytes: &[u8]) {
        let flaw = not_utf8(bytes);
        self.tape.push_string(flaw.as_ref().map_or(bytes, |(.., text)| text));
        self.flaw = self.flaw.take().or(flaw);
    }

    /// Makes a row of what has been written since `start`.
    pub fn end_row(&mut self, line: usize, start: Mark) {
        let node = (start.nodes < self.tape.len()).then_some(start.nodes);
        self.rows.push((line, node, self.flaw.take()));
    }

    /// Forgets the rows, and keeps the memory.
    pub fn clear(&mut self) {
        self.tape.clear();
        self.rows.clear();
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, Option<Value<'_>>, Option<&Flaw>)> {
        let rows = self.rows.iter();
        rows.map(|(line, node, flaw)| {
            (*line, node.map(|node| self.tape.value(node)), flaw.as_ref())
        })
    }
}
