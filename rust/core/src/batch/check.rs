//! The rows of a file, sorted into accepted and rejected records.

use std::mem;

use super::examiner::position;
use super::record::Record;
pub use super::record::push_inert;
use super::{Examiner, Explanation, Field, NO_TEXT, Outcome, Place, Reject, Rules, Tally};
use crate::fix::Kinds;
use crate::path;
use crate::pipeline::{Cause, Stop};
use crate::remedy::Syntax;
use crate::schema::Violations;
use crate::strict::{self, ErrorKind};
use crate::tape::{Tape, Value, View};

/// What the record of an oversized row keeps of it.
const KEPT_BYTES: usize = 1000;

/// How rows are laid out, and which records are wanted.
#[derive(Debug, Clone, Default)]
pub struct Layout {
    /// Holds the reply. Without it, a line is the reply.
    pub field: Option<Field>,
    /// Holds what the records carry as `id`.
    pub id_field: Option<Field>,
    /// Holds a word for why the model stopped.
    pub stop_field: Option<Field>,
    /// What those words mean. Any other, or none, means that the reply failed.
    pub stop_words: Vec<(String, Stop)>,
    /// A longer row is rejected unread.
    pub row_bytes: usize,
    /// Whether records have an `id`, which is null for a row without one.
    pub has_ids: bool,
    /// Whether accepted records are written, or only counted.
    pub writes_accepted: bool,
    /// The same for rejected ones.
    pub writes_rejected: bool,
}

impl Layout {
    fn stop(&self, word: Option<&[u8]>) -> Stop {
        let known = self.stop_words.iter().find(|(known, _)| Some(known.as_bytes()) == word);
        known.map_or(Stop::Failed, |&(_, stop)| stop)
    }
}

/// What a stretch of rows gave.
#[derive(Debug, Default)]
pub struct Sorted {
    /// JSON Lines.
    pub accepted: Vec<u8>,
    /// JSON Lines.
    pub rejected: Vec<u8>,
    /// The counts.
    pub tally: Tally,
    /// The rows that have an id.
    pub ids: usize,
    /// The lines that have the field for the stop.
    pub stops: usize,
}

/// The caller's own validator, which has the last word on a value that is otherwise accepted.
pub type Validator<'v> = &'v mut dyn FnMut(Value<'_>) -> Violations;

/// The lines of a block that are not blank, with their numbers, and without BOM or line ending.
pub fn lines(block: &[u8], first: usize) -> impl Iterator<Item = (usize, &[u8])> {
    let ends = memchr::memchr_iter(b'\n', block).chain([block.len()]);
    let lines = ends.scan(0, |start, end| {
        let line = &block[mem::replace(start, end + 1)..end];
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        Some(&line[..line.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1)])
    });
    (first..).zip(lines).filter(|(_, line)| !line.trim_ascii_start().is_empty())
}

/// The line endings in a block.
pub fn count_lines(block: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', block).count()
}

/// Sorts the rows of one input. [`Sorter::begin`] a row, then end it in exactly one way.
pub struct Sorter<'s> {
    examiner: Examiner<'s>,
    layout: &'s Layout,
    validator: Option<Validator<'s>>,
    /// The input's name as JSON, if records have it.
    file: Option<&'s [u8]>,
    place: Place,
    /// The row's id as JSON; empty if it has none.
    id: Vec<u8>,
    /// The fixes that the row needed before it came here.
    carried: Kinds,
    row: Tape,
    scratch: Tape,
    sorted: Sorted,
}

impl<'s> Sorter<'s> {
    /// For the input that is number `source`.
    pub fn new(
        rules: Rules<'s>,
        layout: &'s Layout,
        validator: Option<Validator<'s>>,
        (source, file): (usize, Option<&'s [u8]>),
    ) -> Self {
        Self {
            examiner: Examiner::new(rules),
            layout,
            validator,
            file,
            place: Place { source, row: 0 },
            id: Vec::new(),
            carried: Kinds::NONE,
            row: Tape::default(),
            scratch: Tape::default(),
            sorted: Sorted::default(),
        }
    }

    /// All that the rows gave.
    pub fn finish(self) -> Sorted {
        self.sorted
    }

    /// Starts the row on this line. `id` is JSON, or empty.
    pub fn begin(&mut self, line: usize, id: &[u8]) {
        (self.place.row, self.carried) = (line, Kinds::NONE);
        self.id.clear();
        self.id.extend_from_slice(id);
    }

    /// Says that the reply of this row is what is left of another after these fixes.
    pub fn carry(&mut self, fixes: Kinds) {
        self.carried = fixes;
    }

    /// Sorts every line of a block of JSON Lines.
    pub fn block(&mut self, block: &[u8], first_line: usize) {
        self.sorted.accepted.reserve(if self.layout.writes_accepted { block.len() } else { 0 });
        for (number, line) in lines(block, first_line) {
            self.begin(number, b"");
            if !self.admits_bytes(line) {
                continue;
            }
            match &self.layout.field {
                Some(field) if self.admits_json(line) => self.fields(line, field),
                Some(_) => {}
                None => self.bare_line(line),
            }
        }
    }

    /// Whether a row is short enough. If not, it has been rejected.
    pub fn admits_size(&mut self, row: &[u8]) -> bool {
        let most = self.layout.row_bytes;
        if row.len() > most {
            let problem = format!("The row is longer than {most} bytes (see --max-row-bytes)");
            let start = String::from_utf8_lossy(&row[..KEPT_BYTES.min(most)]);
            self.reject(Reject::Text(Cause::Limit), problem, start.as_bytes());
        }
        row.len() <= most
    }

    /// Whether a row is short enough, and UTF-8. If not, it has been rejected.
    pub fn admits_bytes(&mut self, row: &[u8]) -> bool {
        if !self.admits_size(row) {
            return false;
        }
        let Err(error) = simdutf8::compat::from_utf8(row) else { return true };
        let at = error.valid_up_to();
        let problem = format!("Not UTF-8: byte {} of the row is 0x{:02x}", at + 1, row[at]);
        self.reject(Reject::Text(Cause::Encoding), problem, &with_bytes_escaped(row));
        false
    }

    /// Whether a line is JSON. If not, it has been rejected.
    pub fn admits_json(&mut self, line: &[u8]) -> bool {
        self.row.clear();
        let Err(error) = strict::parse(line, &mut self.row) else { return true };
        let [_, column, _] = position(line, error.offset);
        let problem = match error.kind {
            ErrorKind::Depth => "The line is nested too deeply".into(),
            _ if error.offset == line.len() => "The line is not JSON: it ends too soon".into(),
            _ => format!("The line is not JSON: see column {column}"),
        };
        self.reject(Reject::BadLine, problem, line);
        false
    }

    /// A line that is the reply. Its id can only be a part of it.
    fn bare_line(&mut self, line: &[u8]) {
        if self.layout.id_field.is_some() {
            let mut row = mem::take(&mut self.row);
            row.clear();
            if strict::parse(line, &mut row).is_ok() {
                self.take_id(row.root());
            }
            self.row = row;
        }
        self.reply(line, Stop::Complete);
    }

    fn take_id(&mut self, row: Value<'_>) {
        if let Some(id) = self.layout.id_field.as_ref().and_then(|field| field.find(row)) {
            id.write_json(&mut self.id);
        }
    }

    fn fields(&mut self, line: &[u8], field: &Field) {
        let row = mem::take(&mut self.row);
        self.take_id(row.root());
        let word = self.layout.stop_field.as_ref().map(|field| field.find(row.root()));
        self.sorted.stops += usize::from(word.flatten().is_some());
        let stop =
            word.map_or(Stop::Complete, |word| self.layout.stop(word.and_then(Value::as_string)));
        match field.find(row.root()).map(|value| (value, value.view())) {
            Some((_, View::String(text))) => self.reply(text, stop),
            Some((_, View::Null)) => self.reject(Reject::NoText, NO_TEXT.into(), line),
            // The reply was parsed before it was logged.
            Some((value, _)) => {
                let mut text = Vec::new();
                value.write_json(&mut text);
                self.reply(&text, stop);
            }
            None => {
                let name = path::quoted(field.name().as_bytes());
                self.reject(Reject::MissingField, format!("The row has no field {name}"), line);
            }
        }
        self.row = row;
    }

    /// Ends the row with its reply, which is in the tape's encoding.
    pub fn reply(&mut self, text: &[u8], stop: Stop) {
        let mut outcome = self.examiner.judge(text, stop);
        outcome.fixes |= self.carried;
        outcome.grade = outcome.grade.map(|grade| grade.max(self.carried.grade()));
        let explanation = match (self.examiner.accepted(), &mut self.validator) {
            (None, _) => self.examiner.explain(text),
            (Some(_), None) => return self.accept(outcome, text),
            (Some(value), Some(validate)) => match validate(value) {
                found if found.listed.is_empty() => return self.accept(outcome, text),
                found => {
                    outcome.reject = Some(Reject::Text(Cause::Schema));
                    Explanation::of_violations(found)
                }
            },
        };
        self.turn_down(outcome, explanation, text);
    }

    /// Ends a row that has no reply to read. `text` is in the tape's encoding.
    pub fn reject(&mut self, reject: Reject, problem: String, text: &[u8]) {
        self.turn_down(reject.into(), Explanation::plain(problem), text);
    }

    fn count(&mut self, outcome: Outcome) {
        self.sorted.tally.count(outcome);
        self.sorted.ids += usize::from(!self.id.is_empty());
        if self.id.is_empty() {
            self.id.extend_from_slice(b"null");
        }
    }

    fn accept(&mut self, outcome: Outcome, text: &[u8]) {
        self.count(outcome);
        let (Some(grade), Some(value), true) =
            (outcome.grade, self.examiner.accepted(), self.layout.writes_accepted)
        else {
            return;
        };
        let id = self.layout.has_ids.then_some(&*self.id);
        let mut record = Record::begin(&mut self.sorted.accepted, self.file, self.place.row, id);
        record.string("grade", grade.name().as_bytes(), &mut self.scratch);
        match text.trim_ascii() {
            text if memchr::memchr2(b'\n', b'\r', text).is_none() => {
                self.examiner.write_json(text, record.key("value"));
            }
            _ => value.write_json(record.key("value")),
        }
        record.end();
    }

    fn turn_down(&mut self, outcome: Outcome, mut explanation: Explanation, text: &[u8]) {
        self.count(outcome);
        self.sorted.tally.count_violations(self.place, &explanation.violations);
        let (Some(reject), true) = (outcome.reject, self.layout.writes_rejected) else { return };
        // Any other position is just the start or the end, and could be taken for the row's line.
        let has_place = matches!(reject, Reject::Text(Cause::RepairRefused | Cause::Limit));
        explanation.position = explanation.position.filter(|_| has_place);
        let id = self.layout.has_ids.then_some(&*self.id);
        let mut record = Record::begin(&mut self.sorted.rejected, self.file, self.place.row, id);
        record.string("cause", reject.name().as_bytes(), &mut self.scratch);
        record.string(
            "message",
            explanation.message(Syntax::Command).as_bytes(),
            &mut self.scratch,
        );
        record.string("text", text, &mut self.scratch);
        record.end();
    }
}

/// UTF-8 in which each byte that was not is spelled as `\xff`.
fn with_bytes_escaped(bytes: &[u8]) -> Vec<u8> {
    let chunks = bytes.utf8_chunks();
    chunks.flat_map(|chunk| chunk.valid().bytes().chain(chunk.invalid().escape_ascii())).collect()
}
