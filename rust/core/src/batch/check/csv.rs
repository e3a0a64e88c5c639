//! The records of a CSV file, after its header. Libraries pass over a quote that is out of place or
//! left open, where we must reject that one row and find the next.

use std::ops::Range;

use super::table_rows::{TableRows, not_utf8};
use crate::batch::Reject;
use crate::limits::LIMITS;
use crate::memory;
use crate::tape::Container;

/// Takes a file in chunks, and gives its rows.
#[derive(Debug, Default)]
pub struct CsvReader {
    delimiter: Vec<u8>,
    /// The number of cells in the header.
    width: usize,
    /// The name and the place of each column that is read, the reply's first.
    columns: Vec<(String, usize)>,
    /// The number of the line at `at`.
    line: usize,
    pending: Vec<u8>,
    at: usize,
    /// A record that has not ended is tried again when there is this much of it.
    awaited: usize,
    /// Up to this line, the file has been read twice.
    read_twice_to: usize,
    record: Cells,
}

#[derive(Debug, Default)]
struct Cells {
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
}

/// Where a record ends, or else where it has gone wrong, and how.
type Ending = Result<usize, (usize, &'static str)>;

fn line_end(text: &[u8], from: usize) -> usize {
    let Some(at) = memchr::memchr2(b'\n', b'\r', &text[from..]) else { return text.len() };
    from + at + 1 + usize::from(text[from + at..].starts_with(b"\r\n"))
}

/// Each line with its ending.
fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let after =
        |line: &Range<usize>| (line.end < text.len()).then(|| line.end..line_end(text, line.end));
    std::iter::successors(Some(0..line_end(text, 0)), after)
}

impl Cells {
    /// Reads the record at the start of `text`. Unless `is_strict`, nothing is wrong with any.
    fn read(&mut self, text: &[u8], delimiter: &[u8], is_strict: bool) -> Ending {
        self.bytes.clear();
        self.spans.clear();
        let is_end = |at: usize| text.get(at).is_none_or(|byte| b"\r\n".contains(byte));
        let mut at = 0;
        loop {
            let start = self.bytes.len();
            while delimiter != b" " && text.get(at) == Some(&b' ') {
                at += 1;
            }
            if text.get(at) == Some(&b'"') {
                at = match self.quoted(text, at + 1) {
                    None if is_strict => return Err((text.len(), "unexpected end of data")),
                    end => end.unwrap_or(text.len()),
                };
                if is_strict && !is_end(at) && !text[at..].starts_with(delimiter) {
                    return Err((at, "a quoted cell goes on after its quote"));
                }
            }
            let mut ends =
                memchr::memchr3_iter(delimiter[0], b'\n', b'\r', &text[at..]).map(|it| at + it);
            let end = ends
                .find(|&end| is_end(end) || text[end..].starts_with(delimiter))
                .unwrap_or(text.len());
            memory::reserve(&mut self.bytes, end - at);
            self.bytes.extend_from_slice(&text[at..end]);
            memory::push(&mut self.spans, start..self.bytes.len());
            if is_end(end) {
                return Ok(end);
            }
            at = end + delimiter.len();
        }
    }

    /// Copies a quoted cell, and gives the offset after its closing quote.
    fn quoted(&mut self, text: &[u8], mut at: usize) -> Option<usize> {
        // JSON has a quote every few bytes, so whole words are copied and the surplus is taken back.
        const WORD: usize = 16;
        loop {
            memory::reserve(&mut self.bytes, WORD);
            let rest = text.get(at..).filter(|rest| !rest.is_empty())?;
            let word = rest.first_chunk::<WORD>().copied().unwrap_or_else(|| {
                std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default())
            });
            let (ones, others) =
                (u128::MAX / 255, u128::from_le_bytes(word) ^ (u128::MAX / 255 * 0x22));
            let plain =
                (others.wrapping_sub(ones) & !others & ones << 7).trailing_zeros() as usize / 8;
            let kept = self.bytes.len() + plain.min(rest.len());
            self.bytes.extend_from_slice(&word);
            let is_doubled = plain < WORD && rest.get(plain + 1) == Some(&b'"');
            self.bytes.truncate(kept + usize::from(is_doubled));
            if plain < WORD && !is_doubled {
                return Some(at + plain + 1);
            }
            at += plain + 2 * usize::from(is_doubled);
        }
    }

    fn get(&self, place: usize) -> &[u8] {
        &self.bytes[self.spans[place].clone()]
    }
}

impl CsvReader {
    /// For the records from `line` on.
    pub fn new(delimiter: char, width: usize, columns: Vec<(String, usize)>, line: usize) -> Self {
        Self { delimiter: delimiter.to_string().into(), width, columns, line, ..Self::default() }
    }

    /// Takes more of the file.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.pending.drain(..std::mem::take(&mut self.at));
        memory::reserve(&mut self.pending, chunk.len());
        self.pending.extend_from_slice(chunk);
    }

    /// The next rows that are whole, `most` at most. `has_ended` says that there is no more of the file.
    pub fn rows(&mut self, most: usize, has_ended: bool) -> TableRows {
        let (mut rows, pending) = (TableRows::default(), std::mem::take(&mut self.pending));
        while rows.count() < most && self.at < pending.len() {
            let text = &pending[self.at..];
            if text.len() < self.awaited && !has_ended {
                break;
            }
            let ending = self.record.read(text, &self.delimiter, true);
            let (Ok(last) | Err((last, _))) = ending;
            let mut source = &text[..line_end(text, last)];
            if source.len() == text.len() && !has_ended {
                self.awaited = 2 * text.len();
                break;
            }
            if ending.is_err() {
                source = self.before_next_row(source);
            }
            let count = lines(source).count();
            self.add(&mut rows, source, ending.err().map(|(_, problem)| problem), count);
            (self.at, self.line, self.awaited) = (self.at + source.len(), self.line + count, 0);
        }
        self.pending = pending;
        rows
    }

    /// A quote left open swallows the rows after it. No line is read more than twice.
    fn before_next_row<'t>(&mut self, source: &'t [u8]) -> &'t [u8] {
        if self.line < self.read_twice_to {
            return source;
        }
        self.read_twice_to = self.line + lines(source).count() - 1;
        let is_row = |line: &Range<usize>| {
            let _ = self.record.read(&source[line.clone()], &self.delimiter, false);
            self.record.spans.len() == self.width && !source[line.clone()].trim_ascii().is_empty()
        };
        &source[..lines(source).skip(1).find(is_row).map_or(source.len(), |line| line.start)]
    }

    fn add(&self, rows: &mut TableRows, source: &[u8], fault: Option<&str>, lines: usize) {
        // Spreadsheets write an empty row as its separators.
        let is_filler =
            |byte| b" \r\n".contains(byte) || self.width > 1 && self.delimiter.contains(byte);
        if source.iter().all(is_filler) {
            return;
        }
        let (cells, start) = (&self.record, rows.tape.mark());
        let count = cells.spans.len();
        let is_misfit =
            count < self.width || cells.spans[self.width..].iter().any(|it| !it.is_empty());
        let is_mangled = |&(_, place): &(String, usize)| not_utf8(cells.get(place)).is_some();
        let problem = match fault {
            Some(fault) => format!("The row is not CSV: {fault}"),
            None if is_misfit => {
                let cells = if count == 1 { "cell" } else { "cells" };
                format!("The row has {count} {cells}, but the header has {}", self.width)
            }
            None if self.columns.iter().skip(1).any(is_mangled) => String::new(),
            None if cells.bytes.len() > LIMITS.text_bytes => "The row is too long".into(),
            None => {
                let row = rows.tape.open(Container::Object);
                for (name, place) in &self.columns {
                    rows.tape.push_string(name.as_bytes());
                    rows.push_text(cells.get(*place));
                }
                rows.tape.close(row, self.columns.len());
                return rows.end_row(self.line, start);
            }
        };
        let reach = (lines > 1).then(|| format!(" (it runs to line {})", self.line + lines - 1));
        let text =
            &source[..source.iter().rposition(|it| !b"\r\n".contains(it)).map_or(0, |at| at + 1)];
        rows.flaw = not_utf8(text)
            .or_else(|| Some((Reject::BadLine, problem + &reach.unwrap_or_default(), text.into())));
        rows.end_row(self.line, start);
    }
}
