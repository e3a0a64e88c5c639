//! The rows of a file, sorted into accepted and rejected records.
//!
//! A [`Sorter`] finds the replies in each row. `answers` holds them to a schema, or `calls` to
//! tools, and `outbox` writes and counts what became of them.

mod answers;
mod calls;
mod csv;
mod layout;
mod outbox;
mod record;
mod table_rows;
mod typed;

use std::mem;

pub use csv::CsvReader;
pub use layout::{Carried, Layout, Origin};
pub use outbox::Sorted;
pub use record::push_inert;
pub use table_rows::TableRows;
pub use typed::{CarriedColumn, TypedRows};

use self::answers::Answers;
use self::calls::Calls;
use self::outbox::Outbox;
use super::calls::{CallRules, Catalog, Kit};
use super::examiner::position;
use super::workers::Watch;
use super::{Field, NO_TEXT, Reject, Rules, Trail, unknown_stop};
use crate::path;
use crate::pipeline::Stop;
use crate::responses::known_stop;
use crate::schema::Violations;
use crate::strict::{self, ErrorKind};
use crate::tape::{Tape, Value, View};

/// What the caller's own validator says of a value that is otherwise accepted.
#[derive(Debug)]
pub enum Opinion {
    /// It is valid. For typed columns there is its instance as JSON, or why it has no such form.
    Valid(Option<Result<Vec<u8>, String>>),
    /// It is not.
    Invalid(Violations),
}

/// The caller's own validator, which has the last word. It takes the number of the schema or of
/// the tool that is a type, and JSON.
pub type Validator<'v> = &'v mut dyn FnMut(usize, &[u8]) -> Opinion;

/// What replies are held to.
pub enum Standard<'s> {
    /// A schema, or one for each label.
    Schemas(Vec<Rules<'s>>),
    /// These tools, or with a catalog each row's own.
    Tools(CallRules<'s>, Kit<'s>, &'s Catalog),
}

enum Judge<'s> {
    Answers(Box<Answers<'s>>),
    Calls(Box<Calls<'s>>),
}

/// A reply as it stands in its row.
#[derive(Clone, Copy)]
enum Content<'t> {
    Text(&'t [u8]),
    Data(Value<'t>),
}

/// A reply, with what its row says of it.
#[derive(Clone, Copy)]
struct Subject<'t> {
    content: Content<'t>,
    stop: Stop,
    /// What the row's field for its tools, or for its label, holds.
    standard: Option<Value<'t>>,
    /// What a record shows if the reply cannot be read.
    line: &'t [u8],
}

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

/// Sorts the rows of one input.
pub struct Sorter<'s> {
    layout: &'s Layout,
    judge: Judge<'s>,
    out: Outbox<'s>,
}

impl<'s> Sorter<'s> {
    /// For the input that is number `source`, whose name as JSON is `file` if records have it.
    /// `room` is a buffer for the accepted records.
    pub fn new(
        standard: Standard<'s>,
        layout: &'s Layout,
        validator: Validator<'s>,
        (source, file): (usize, Option<&'s [u8]>),
        room: Vec<u8>,
    ) -> Self {
        let judge = match standard {
            Standard::Schemas(rules) => Judge::Answers(Answers::new(rules, validator).into()),
            Standard::Tools(rules, kit, catalog) => {
                Judge::Calls(Calls::new(rules, (kit, catalog), validator).into())
            }
        };
        Self { layout, judge, out: Outbox::new(layout, (source, file), room) }
    }

    /// All that the rows gave.
    pub fn finish(self) -> Sorted {
        self.out.finish()
    }

    /// Sorts the lines of a block of JSON Lines. If they `are_elements` of an array, one that is
    /// a string stands for what it holds.
    pub fn block(
        &mut self,
        block: &[u8],
        first_line: usize,
        are_elements: bool,
        watch: &mut Watch<'_>,
    ) {
        let (layout, mut row) = (self.layout, Tape::default());
        let needs_json = layout.field.is_some() || layout.provider.is_some() || are_elements;
        let has_fields = layout.carried.iter().any(|it| matches!(it.origin, Origin::Field(_)));
        let may_be_data = has_fields || matches!(self.judge, Judge::Calls(_));
        for (number, line) in lines(block, first_line).take_while(|_| watch.goes_on()) {
            self.out.begin(number);
            row.clear();
            if !self.out.admits_bytes(line) {
                continue;
            }
            match (needs_json || may_be_data).then(|| strict::parse(line, &mut row)) {
                Some(Ok(())) => self.row(row.root(), line, are_elements),
                Some(Err(error)) if needs_json => {
                    self.out.reject(Reject::BadLine, not_json(line, error), line)
                }
                _ => self.reply(Subject {
                    content: Content::Text(line),
                    stop: Stop::Complete,
                    standard: None,
                    line,
                }),
            }
        }
    }

    /// Sorts the rows of a table.
    pub fn table(&mut self, rows: &TableRows, watch: &mut Watch<'_>) {
        for (line, row, flaw) in rows.iter().take_while(|_| watch.goes_on()) {
            self.out.begin(line);
            if let Some((reject, problem, text)) = flaw {
                row.inspect(|&row| self.out.carry(row, None));
                if self.out.admits_size(text) {
                    self.out.reject(*reject, problem.clone(), text);
                }
            } else if let Some(row) = row {
                self.row(row, b"", true);
            }
        }
    }

    fn row(&mut self, row: Value<'_>, line: &[u8], is_element: bool) {
        let layout = self.layout;
        let Some(field) = &layout.field else {
            // A line that is an answer stays as it was written.
            let is_string = row.as_string().is_some();
            let is_text = layout.provider.is_none()
                && match self.judge {
                    Judge::Answers(_) => !(is_element && is_string || line.is_empty()),
                    Judge::Calls(_) => !(is_string || is_container(row)),
                };
            self.out.carry(row, None);
            return self.found(
                row,
                None,
                if is_text { Content::Text(line) } else { content_of(row) },
                line,
            );
        };
        let mut index = 0;
        field.each(row, &mut |value, trail: &Trail<'_>| {
            self.out.carry(row, Some((field, trail)));
            if !trail.is_empty() {
                self.out.number(&Origin::Index, index);
                index += 1;
            }
            // The line is not repeated for each of its parts.
            let shown = if index > 1 { b"" } else { line };
            match value.map(|value| (value, value.view())) {
                Some((_, View::Null)) => self.out.reject(Reject::NoText, NO_TEXT.into(), shown),
                Some((value, _)) => self.found(row, Some((field, trail)), content_of(value), shown),
                None => {
                    let problem =
                        format!("The row has no field {}", path::quoted(field.name().as_bytes()));
                    self.out.reject(Reject::MissingField, problem, shown);
                }
            }
        });
    }

    fn found<'t>(
        &mut self,
        row: Value<'t>,
        main: Option<(&Field, &Trail<'t>)>,
        content: Content<'t>,
        line: &'t [u8],
    ) {
        let Layout { stop_field, tools_field, label_field, .. } = self.layout;
        let standard =
            tools_field.as_ref().or(label_field.as_ref()).and_then(|it| it.find(row, main));
        let word = stop_field.as_ref().map(|field| field.find(row, main));
        self.out.sorted.stops += usize::from(word.flatten().is_some());
        self.out.sorted.standards += usize::from(standard.is_some());
        let word =
            word.map(|word| word.and_then(Value::as_string).unwrap_or_default().trim_ascii());
        let stop = word.map_or(Some(Stop::Complete), known_stop);
        self.out.unknown_stop =
            word.filter(|word| stop.is_none() && !word.is_empty()).map(unknown_stop);
        if !matches!(content, Content::Text(text) if !self.out.admits_size(text)) {
            self.reply(Subject { content, stop: stop.unwrap_or(Stop::Failed), standard, line });
        }
    }

    #[inline]
    fn reply(&mut self, subject: Subject<'_>) {
        match &mut self.judge {
            Judge::Answers(answers) => answers.sort(subject, &mut self.out),
            Judge::Calls(calls) => calls.sort(subject, &mut self.out),
        }
    }
}

fn is_container(value: Value<'_>) -> bool {
    matches!(value.view(), View::Array(_) | View::Object(_))
}

/// Anything but a string was parsed before it was logged.
fn content_of(value: Value<'_>) -> Content<'_> {
    value.as_string().map_or(Content::Data(value), Content::Text)
}

impl<'t> Content<'t> {
    /// As data. A text is parsed onto `tape`, if it is JSON.
    fn data(self, tape: &'t mut Tape) -> Option<Value<'t>> {
        tape.clear();
        match self {
            Self::Data(value) => Some(value),
            Self::Text(text) => strict::parse(text, tape).ok().map(|()| tape.root()),
        }
    }

    /// As text.
    fn text(self) -> std::borrow::Cow<'t, [u8]> {
        match self {
            Self::Text(text) => text.into(),
            Self::Data(value) => crate::responses::Arguments::Data(value).text(),
        }
    }
}

fn not_json(line: &[u8], error: strict::Error) -> String {
    let [_, column, _] = position(line, error.offset);
    match error.kind {
        ErrorKind::Depth => "The line is nested too deeply".into(),
        _ if error.offset == line.len() => "The line is not JSON: it ends too soon".into(),
        _ => format!("The line is not JSON: see column {column}"),
    }
}
