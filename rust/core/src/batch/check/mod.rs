//! The rows of a file, sorted into accepted and rejected records.

mod layout;
mod record;
mod typed;

use std::convert::Infallible;
use std::mem;

pub use layout::{Carried, Layout};
pub use record::push_inert;
pub use typed::{CarriedColumn, TypedRows};

use self::record::Record;
use self::typed::TypedWriter;
use super::examiner::position;
use super::workers::Watch;
use super::{Examiner, Explanation, Field, NO_TEXT, Outcome, Reject, RowAddress, Rules, Tallies};
use crate::fix::Grade;
use crate::path;
use crate::pipeline::{Cause, Stop};
use crate::remedy::Syntax;
use crate::schema::Violations;
use crate::strict::{self, ErrorKind};
use crate::tape::{Tape, Value, View};

/// What the record of an oversized row keeps of it.
const KEPT_BYTES: usize = 1000;

/// What a stretch of rows gave.
#[derive(Debug, Default)]
pub struct Sorted {
    /// JSON Lines.
    pub accepted: Vec<u8>,
    /// In place of those, if the layout has a type of column.
    pub typed: Option<TypedRows>,
    /// JSON Lines.
    pub rejected: Vec<u8>,
    /// The counts. A group's label is JSON.
    pub tallies: Tallies,
    /// For each carried field, the rows that have it.
    pub carried: Vec<usize>,
    /// The lines that have the field for the stop.
    pub stops: usize,
}

/// What the caller's own validator says of a value that is otherwise accepted.
#[derive(Debug)]
pub enum Opinion {
    /// It is valid. For typed columns there is its instance as JSON, or why it has no such form.
    Valid(Option<Result<Vec<u8>, String>>),
    /// It is not.
    Invalid(Violations),
}

/// The caller's own validator, which has the last word.
pub type Validator<'v> = &'v mut dyn FnMut(Value<'_>) -> Opinion;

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
    rules: Rules<'s>,
    examiner: Examiner<'s>,
    layout: &'s Layout,
    validator: Option<Validator<'s>>,
    /// The input's name as JSON, if records have it.
    file: Option<&'s [u8]>,
    address: RowAddress,
    /// For each carried field, its key and the row's cell as JSON; empty where there is none.
    keys: Vec<Vec<u8>>,
    cells: Vec<Vec<u8>>,
    /// The line, if it has been read as JSON.
    row: Tape,
    scratch: Tape,
    typed: Option<TypedWriter<'s>>,
    sorted: Sorted,
}

impl<'s> Sorter<'s> {
    /// For the input that is number `source`. `room` is a buffer for the accepted records.
    pub fn new(
        rules: Rules<'s>,
        layout: &'s Layout,
        validator: Option<Validator<'s>>,
        (source, file): (usize, Option<&'s [u8]>),
        room: Vec<u8>,
    ) -> Self {
        let (count, mut scratch) = (layout.carried.len(), Tape::default());
        let keys = layout.carried.iter().map(|Carried { key, .. }| {
            let mut json = Vec::new();
            key.iter().for_each(|key| record::push_string(&mut json, key.as_bytes(), &mut scratch));
            json
        });
        Self {
            rules,
            examiner: Examiner::new(rules),
            layout,
            validator,
            file,
            address: RowAddress { source, row: 0 },
            keys: keys.collect(),
            cells: vec![Vec::new(); count],
            row: Tape::default(),
            scratch,
            typed: layout.column_type.as_ref().map(|column| TypedWriter::new(column, count)),
            sorted: Sorted { accepted: room, carried: vec![0; count], ..Sorted::default() },
        }
    }

    /// All that the rows gave.
    pub fn finish(self) -> Sorted {
        Sorted { typed: self.typed.map(TypedWriter::finish), ..self.sorted }
    }

    /// Starts the row on this line.
    pub fn begin(&mut self, line: usize) {
        self.address.row = line;
        self.cells.iter_mut().for_each(Vec::clear);
        self.row.clear();
    }

    /// Gives the row its first carried cells, as JSON or empty.
    pub fn supply(&mut self, cells: Vec<Vec<u8>>) {
        self.cells.iter_mut().zip(cells).for_each(|(cell, given)| *cell = given);
    }

    /// Sorts the lines of a block of JSON Lines.
    pub fn block(&mut self, block: &[u8], first_line: usize, watch: &mut Watch<'_>) {
        for (number, line) in lines(block, first_line).take_while(|_| watch.goes_on()) {
            self.begin(number);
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

    /// Whether a line is JSON. If so, its carried fields are taken; if not, it has been rejected.
    pub fn admits_json(&mut self, line: &[u8]) -> bool {
        let Err(error) = self.read_row(line) else { return true };
        let [_, column, _] = position(line, error.offset);
        let problem = match error.kind {
            ErrorKind::Depth => "The line is nested too deeply".into(),
            _ if error.offset == line.len() => "The line is not JSON: it ends too soon".into(),
            _ => format!("The line is not JSON: see column {column}"),
        };
        self.reject(Reject::BadLine, problem, line);
        false
    }

    fn read_row(&mut self, line: &[u8]) -> Result<(), strict::Error> {
        strict::parse(line, &mut self.row).inspect_err(|_| self.row.clear())?;
        for (Carried { field, .. }, cell) in self.layout.carried.iter().zip(&mut self.cells) {
            if let Some(value) = field.as_ref().and_then(|field| field.find(self.row.root())) {
                value.write_json(cell);
            }
        }
        Ok(())
    }

    /// A line that is the reply. What it carries can only be a part of it.
    fn bare_line(&mut self, line: &[u8]) {
        if !self.cells.is_empty() {
            let _ = self.read_row(line);
        }
        self.reply(line, Stop::Complete);
    }

    fn fields(&mut self, line: &[u8], field: &Field) {
        let row = mem::take(&mut self.row);
        let word = self.layout.stop_field.as_ref().map(|field| field.find(row.root()));
        self.sorted.stops += usize::from(word.flatten().is_some());
        let named = |word: Value<'_>| Stop::from_name(str::from_utf8(word.as_string()?).ok()?);
        let stop = word.map_or(Stop::Complete, |word| word.and_then(named).unwrap_or(Stop::Failed));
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
        if self.accept_directly(text, stop).is_some() {
            return;
        }
        let mut outcome = self.examiner.judge(text, stop);
        let Some(value) = self.examiner.accepted() else {
            let explanation = self.examiner.explain(text);
            return self.turn_down(outcome, explanation, text, true);
        };
        let mut opinion = Opinion::Valid(None);
        if let Some(validate) = &mut self.validator {
            let Ok(concluded) = outcome.conclude(|| {
                opinion = validate(value);
                Ok::<_, Infallible>(matches!(opinion, Opinion::Valid(_)))
            });
            outcome = concluded;
        }
        let converted = match opinion {
            Opinion::Valid(converted) => converted,
            Opinion::Invalid(violations) => {
                return self.turn_down(outcome, Explanation::of_violations(violations), text, true);
            }
        };
        let converted = converted.as_ref().map(|json| json.as_deref().map_err(String::as_str));
        match self.typed.as_mut().map_or(Ok(()), |typed| typed.builder.push(value, converted)) {
            Ok(()) => {
                let is_one_line = memchr::memchr2(b'\n', b'\r', text.trim_ascii()).is_none();
                self.accept(outcome, |examiner, out| match examiner.accepted() {
                    Some(value) if !is_one_line => value.write_json(out),
                    _ => examiner.write_json(text.trim_ascii(), out),
                });
            }
            Err(problem) => {
                outcome.reject = Some(Reject::DoesNotFit);
                self.turn_down(outcome, Explanation::plain(problem), text, false);
            }
        }
    }

    /// The short cut past validation on a tape, for a reply that needs no repair.
    #[inline]
    fn accept_directly(&mut self, text: &[u8], stop: Stop) -> Option<()> {
        // A lone surrogate has to be written as an escape.
        simdutf8::basic::from_utf8(text).ok().filter(|_| self.validator.is_none())?;
        let rules = self.rules;
        let (outcome, span) = match &mut self.typed {
            Some(typed) => typed.builder.push_with(|sink| rules.vouch(text, stop, sink))?,
            None => rules.vouch_in_place(text, stop)?,
        };
        let mut tape = mem::take(&mut self.scratch);
        self.accept(outcome, |_, out| {
            let json = text[span].trim_ascii();
            tape.clear();
            match memchr::memchr2(b'\n', b'\r', json).map(|_| strict::parse(json, &mut tape)) {
                Some(Ok(())) => tape.root().write_json(out),
                _ => out.extend_from_slice(json),
            }
        });
        self.scratch = tape;
        Some(())
    }

    /// Ends a row that has no reply to read. `text` is in the tape's encoding.
    pub fn reject(&mut self, reject: Reject, problem: String, text: &[u8]) {
        self.turn_down(reject.into(), Explanation::plain(problem), text, false);
    }

    fn count(&mut self, outcome: Outcome, violations: Option<&Violations>) {
        for (rows, cell) in self.sorted.carried.iter_mut().zip(&self.cells) {
            *rows += usize::from(!cell.is_empty());
        }
        let group = self.keys.iter().zip(&self.cells).find(|(key, _)| key.is_empty());
        let label = group.map(|(_, cell)| if cell.is_empty() { b"null" } else { &cell[..] });
        let broken = violations.map(|violations| (violations, self.examiner.value()));
        self.sorted.tallies.count((self.address, label), outcome, broken);
    }

    fn accept(&mut self, outcome: Outcome, write_json: impl FnOnce(&Examiner<'_>, &mut Vec<u8>)) {
        self.count(outcome, None);
        let (line, grade) = (self.address.row, outcome.grade.unwrap_or(Grade::Exact));
        if let Some(typed) = &mut self.typed {
            typed.end_row((line, &self.cells), outcome, |out| write_json(&self.examiner, out));
        } else if self.layout.writes_accepted {
            let carried = (&self.keys[..], &self.cells[..]);
            let mut record = Record::begin(&mut self.sorted.accepted, self.file, line, carried);
            record.name("grade", grade.name());
            write_json(&self.examiner, record.key("value"));
            record.warnings(outcome);
            record.end();
        }
    }

    /// `is_explained` says that the examiner has judged `text`, and that this is the reason.
    fn turn_down(
        &mut self,
        outcome: Outcome,
        mut explanation: Explanation,
        text: &[u8],
        is_explained: bool,
    ) {
        self.count(outcome, Some(&explanation.violations));
        if is_explained && self.layout.counts_rescues {
            for remedy in self.examiner.rescues(text) {
                *self.sorted.tallies.all.rescues.entry(remedy).or_default() += 1;
            }
        }
        let (Some(reject), true) = (outcome.reject, self.layout.writes_rejected) else { return };
        // Any other position is just the start or the end, and could be taken for the row's line.
        let has_place = matches!(reject, Reject::Text(Cause::RepairRefused | Cause::Limit));
        explanation.position = explanation.position.filter(|_| has_place);
        let (carried, scratch) = ((&self.keys[..], &self.cells[..]), &mut self.scratch);
        let mut record =
            Record::begin(&mut self.sorted.rejected, self.file, self.address.row, carried);
        record.name("cause", reject.name());
        record.string("message", explanation.message(Syntax::Command).as_bytes(), scratch);
        record.string("text", text, scratch);
        record.warnings(outcome);
        let field = self
            .layout
            .response_field
            .as_ref()
            .filter(|_| !self.row.is_empty() && reject != Reject::BadLine);
        if let Some(response) = field.and_then(|field| field.find(self.row.root())) {
            if is_explained {
                let feedback = self.examiner.feedback(text, &explanation.violations);
                record.string("feedback", feedback.as_bytes(), scratch);
            }
            response.write_json(record.key("response"));
        }
        record.end();
    }
}

/// UTF-8 in which each byte that was not is spelled as `\xff`.
fn with_bytes_escaped(bytes: &[u8]) -> Vec<u8> {
    let chunks = bytes.utf8_chunks();
    chunks.flat_map(|chunk| chunk.valid().bytes().chain(chunk.invalid().escape_ascii())).collect()
}
