//! One line of the output of `check`. Users store these, so keys may be added but never changed.

use std::io::Write;

use crate::batch::{Outcome, push_string};
use crate::fix::Kinds;
use crate::text;

/// A JSON object being written at the end of an output.
pub(super) struct Record<'o> {
    out: &'o mut Vec<u8>,
    start: usize,
}

impl<'o> Record<'o> {
    /// Writes where the row is, and the cells that it carries. `file`, the cells and their keys are JSON.
    pub fn begin(
        out: &'o mut Vec<u8>,
        file: Option<&[u8]>,
        line: usize,
        cells: impl Iterator<Item = (&'o [u8], &'o [u8])>,
    ) -> Self {
        let start = out.len();
        let mut record = Self { out, start };
        if let Some(file) = file {
            record.key("file").extend_from_slice(file);
        }
        let _ = write!(record.key("line"), "{line}");
        for (key, cell) in cells {
            let cell: &[u8] = if cell.is_empty() { b"null" } else { cell };
            [b", ", key, b": ", cell].iter().for_each(|part| record.out.extend_from_slice(part));
        }
        record
    }

    /// Writes a key, and gives the output for its value.
    pub fn key(&mut self, key: &str) -> &mut Vec<u8> {
        let opening: &[u8] = if self.out.len() == self.start { b"{\"" } else { b", \"" };
        for part in [opening, key.as_bytes(), b"\": "] {
            self.out.extend_from_slice(part);
        }
        self.out
    }

    /// Writes a member whose value is a string in the tape's encoding.
    pub fn string(&mut self, key: &str, content: &[u8]) {
        push_string(self.key(key), content);
    }

    /// Writes a member whose value is one of our own names, which need no escapes.
    pub fn name(&mut self, key: &str, name: &str) {
        let out = self.key(key);
        [b"\"", name.as_bytes(), b"\""].iter().for_each(|part| out.extend_from_slice(part));
    }

    /// Writes the member `warnings`, if there are any.
    pub fn warnings(&mut self, outcome: Outcome) {
        if outcome.kinds.meets(Kinds::WARNINGS) {
            let names = Vec::from_iter(outcome.warnings()).join("\", \"");
            let _ = write!(self.key("warnings"), "[\"{names}\"]");
        }
    }

    /// Ends the line.
    pub fn end(self) {
        self.out.extend_from_slice(b"}\n");
        if memchr::memchr3(0x7F, 0xC2, 0xE2, &self.out[self.start..]).is_some() {
            let record = self.out.split_off(self.start);
            push_inert(self.out, &record);
        }
    }
}

/// Appends JSON, with escapes for the characters that steer a terminal or end a line for some
/// readers. They can stand only in strings.
pub fn push_inert(out: &mut Vec<u8>, json: &[u8]) {
    let mut copied = 0;
    for at in memchr::memchr3_iter(0x7F, 0xC2, 0xE2, json) {
        if let Some((code @ (0x7F..=0x9F | 0x2028..=0x202E | 0x2066..=0x2069), width)) =
            text::code_point_at(json, at)
        {
            out.extend_from_slice(&json[copied..at]);
            let _ = write!(out, "\\u{code:04x}");
            copied = at + width;
        }
    }
    out.extend_from_slice(&json[copied..]);
}
