//! Finding the JSON in a reply: one pass over the text, which can stop and go on like the reader.
//!
//! Each candidate is read whole before the search goes on, so fences and tags inside its strings
//! are never seen as markup.

mod choice;
mod context;
mod doubt;
mod lone;
mod markup;
mod progress;

pub use lone::lone_value;
pub(crate) use progress::Front;

use std::mem;

use crate::fix::{Fix, Grade, Kind, Kinds, Span};
use crate::limits::{LIMITS, Limit};
use crate::pipeline::Options;
use crate::reading::Reading;
use crate::schema::{Fit, Schema};
use crate::source::{Halt, OTHER, Source, is_whitespace};
use crate::tape::{Container, View};
use crate::text::Unit;
use crate::tolerant::lookahead::{
    BRACKET_WINDOW, Closers, Member, member_at, starts_quoted_member, starts_value,
};
use crate::tolerant::{Reader, comment_end};
use choice::{Choice, Claim};
use doubt::Doubt;
use markup::{Fence, Language, Marker, TRIANGLED, marker_at, starts_line};

/// The characters that the search through prose stops at.
const SIGNS: [u8; 7] = *b"{[}]<`~";

/// Where the search is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    /// At the start of the text, of a fence, of a tag or of what follows the reasoning.
    #[default]
    RegionStart,
    Prose,
    Reasoning {
        start: usize,
        closer: &'static str,
    },
    /// In an object or array that `is_set_off` from the text before it.
    Container {
        is_set_off: bool,
    },
    /// In a value that counts only if it fills its region.
    Filler,
}

/// Finds the values in one text. It can be used again for another.
#[derive(Debug, Default)]
pub struct Extractor {
    reader: Reader,
    choice: Choice,
    pos: usize,
    place: Place,
    /// The open fence, where it starts, and whether it has held a candidate.
    fence: Option<(Fence, usize, bool)>,
    /// The fences, tags and reasoning blocks so far, in order.
    markup: Vec<Fix>,
    has_reasoned: bool,
    /// Where the content of the latest region starts, and whether a tag opened it.
    region: (usize, bool),
    /// The end of the latest candidate, and whether it stood out.
    previous: Option<(usize, bool)>,
    /// Brackets that prose has opened since then.
    prose_nesting: usize,
    /// The latest damaged value that was taken for prose and searched inside.
    damaged: Span,
}

impl Extractor {
    /// Prepares for a new text. With `keeps_all` every value is kept, and not only the best.
    pub fn reset(&mut self, options: &Options, locate: bool, keeps_all: bool) {
        self.reader.reset(options.partial, options.latex, locate);
        self.choice.reset(keeps_all);
        self.markup.clear();
        (self.pos, self.place, self.fence, self.has_reasoned) =
            (0, Place::RegionStart, None, false);
        (self.region, self.previous, self.prose_nesting, self.damaged) =
            ((0, false), None, 0, 0..0);
    }

    /// Searches on to the end of the text. The source must extend that of the last call.
    pub fn run<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
    ) -> Result<(), Halt> {
        loop {
            match self.place {
                _ if self.choice.earlier.len() >= LIMITS.results => {
                    return Err(Halt::Limit(Limit::Results));
                }
                Place::RegionStart => self.enter_region(source)?,
                Place::Container { is_set_off } => self.container(source, schema, is_set_off)?,
                Place::Filler => self.filler(source, schema)?,
                _ if source.is_end(self.pos) => break,
                Place::Prose => self.search_prose(source)?,
                Place::Reasoning { start, closer } => {
                    self.search_reasoning(source, start, closer)?
                }
            }
        }
        source.confirm()?;
        if let Place::Reasoning { start, .. } = self.place {
            self.markup.push(Fix::new(Kind::Reasoning, start..source.len(), 0));
            // The answer may have been about to change.
            self.choice.contest(start..source.len());
        }
        self.close_fence(source.len());
        self.choice.settle();
        self.note_surroundings(source);
        Ok(())
    }

    /// How far the text has been consumed.
    pub fn position(&self) -> usize {
        match self.place {
            Place::Container { .. } | Place::Filler => self.reader.position(),
            _ => self.pos,
        }
    }

    /// The chosen value, or the last one if all are kept.
    pub fn best(&mut self) -> Option<&mut Reading> {
        self.choice.has_value().then_some(&mut self.choice.best)
    }

    /// Takes every value, in order.
    pub fn take_all(&mut self) -> Vec<Reading> {
        let mut readings = mem::take(&mut self.choice.earlier);
        readings.extend(self.best().map(mem::take));
        readings
    }

    /// Whether the text ended inside a reasoning block.
    pub fn ended_in_reasoning(&self) -> bool {
        matches!(self.place, Place::Reasoning { .. })
    }

    fn enter_region<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let start = skip_root_comments(source, self.pos);
        let (symbol, _) = source.symbol(start);
        let has_head = matches!(source.byte(start), b'{' | b'[');
        let is_headless = !has_head && starts_quoted_member(source, start) && {
            let closers =
                Closers::ahead(source, start, 1, BRACKET_WINDOW.min(self.reader.rereads_left()));
            source.confirm()?;
            self.reader.charge(closers.cost.min(self.reader.rereads_left()))?;
            let is_json = self.fence.is_some_and(|(fence, ..)| fence.language == Language::Json);
            let lacks_both =
                closers.found.is_empty() && (is_json || holds_container(source, start));
            closers.found == b"}" || closers.gave_up && closers.cost > 0 || lacks_both
        };
        let reasoning = (symbol == OTHER).then(|| source.after_any_case(start, TRIANGLED.0));
        let is_bracket = matches!(symbol, b'{' | b'[');
        let is_filler = if is_bracket {
            source.byte(start) != symbol
        } else {
            symbol == b'(' || starts_value(source, start)
        };
        source.confirm()?;
        if self.pos == 0 && source.char(0).0 == '\u{FEFF}' {
            self.markup.push(Fix::new(Kind::Bom, 0..source.char(0).1, 0));
        }
        (self.pos, self.region.0, self.place) = (start, start, Place::Prose);
        if self.is_in_code() {
            return Ok(());
        }
        if let Some(content) = reasoning.flatten() {
            (self.pos, self.place) = (content, Place::Reasoning { start, closer: TRIANGLED.1 });
        } else if is_headless {
            self.reader.begin_headless(Container::Object, start)?;
            self.place = Place::Container { is_set_off: true };
        } else if is_filler && symbol != b'`' {
            self.reader.begin(start);
            self.place = Place::Filler;
        }
        Ok(())
    }

    fn is_in_code(&self) -> bool {
        self.fence.is_some_and(|(fence, ..)| fence.language == Language::Code)
    }

    fn search_prose<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        self.pos = source.find(self.pos, SIGNS);
        let (at, sign) = (self.pos, source.byte(self.pos));
        if source.is_end(at) {
            return Ok(());
        }
        if matches!(sign, b'`' | b'~') {
            return self.visit_fence(source);
        }
        let marker = if matches!(sign, b'{' | b'}') || self.is_in_code() {
            None
        } else {
            marker_at(source, at)
        };
        let is_opener = marker.is_none() && matches!(sign, b'{' | b'[');
        let is_set_off = is_opener
            && (at == self.region.0
                || self.is_in_row(source, at)
                || context::is_set_off(source, at));
        let opens_json = is_opener && context::opens_json(source, at, is_set_off);
        source.confirm()?;
        self.pos = at + 1;
        match (marker, sign) {
            (Some(marker), _) => self.visit_marker(marker, at),
            _ if opens_json => {
                self.reader.begin(at);
                self.place = Place::Container { is_set_off };
            }
            (_, b'{' | b'[') => self.prose_nesting += 1,
            (_, b'}' | b']') if self.prose_nesting > 0 => self.prose_nesting -= 1,
            (_, b'}' | b']') if self.is_stray_closer(source, at) => {
                self.choice.mark_leftover(at..at + 1)
            }
            _ => {}
        }
        Ok(())
    }

    /// Code has brackets of its own, which say nothing about a value outside its fence.
    fn is_stray_closer<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let is_other_code =
            self.is_in_code() && self.fence.is_some_and(|(.., has_value)| !has_value);
        !is_other_code && context::is_stray_closer(source, at)
    }

    /// Whether `at` directly follows a candidate that stood out.
    fn is_in_row<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let before = source.skip_back(at, |byte| b" \t,;".contains(&byte));
        self.previous == Some((before, true))
    }

    fn visit_fence<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let at = self.pos;
        let found = Fence::at(source, at);
        source.confirm()?;
        let fence = match found {
            Ok(fence) if self.fence.is_none_or(|(open, ..)| open.matches(&fence)) => fence,
            Ok(Fence { end, .. }) | Err(end) => {
                self.pos = end;
                return Ok(());
            }
        };
        // A named fence never closes one: the closing fence before it was forgotten.
        let is_named = fence.language != Language::Unnamed && starts_line(source, at);
        let opens = self.fence.is_none() || is_named;
        self.close_fence(at);
        if opens && fence.language == Language::Reasoning {
            (self.pos, self.place) = (fence.end, Place::Reasoning { start: at, closer: "```" });
            return Ok(());
        }
        self.pos = if opens {
            fence.end
        } else {
            source.skip(at, |byte| matches!(byte, b'`' | b'~')).min(fence.end)
        };
        self.markup.push(Fix::new(Kind::Fence, at..self.pos, 0));
        if opens {
            (self.fence, self.region.1, self.place) =
                (Some((fence, at, false)), false, Place::RegionStart);
        }
        Ok(())
    }

    /// A JSON fence with nothing readable in it may be where the answer was meant to be.
    fn close_fence(&mut self, end: usize) {
        if let Some((Fence { language: Language::Json, .. }, start, false)) = self.fence.take() {
            self.choice.contest(start..end);
        }
    }

    fn visit_marker(&mut self, marker: Marker, at: usize) {
        match marker {
            Marker::Reasoning(closer, next) => {
                (self.pos, self.place) = (next, Place::Reasoning { start: at, closer })
            }
            // The chat template opened the block, so all the text so far was reasoning.
            Marker::ReasoningEnd(next) if !self.has_reasoned => {
                self.choice.forget();
                self.markup.clear();
                (self.fence, self.previous, self.prose_nesting, self.damaged) =
                    (None, None, 0, 0..0);
                self.leave_reasoning(0..next);
            }
            Marker::ReasoningEnd(next) | Marker::AnswerEnd(next) => {
                self.markup.push(Fix::new(Kind::Tag, at..next, 0));
                self.pos = next;
            }
            Marker::Answer(next) => {
                self.markup.push(Fix::new(Kind::Tag, at..next, 0));
                (self.pos, self.region.1, self.place) = (next, true, Place::RegionStart);
            }
        }
    }

    fn search_reasoning<U: Unit>(
        &mut self,
        source: &Source<U>,
        start: usize,
        closer: &str,
    ) -> Result<(), Halt> {
        self.pos = source.find(self.pos, [closer.as_bytes()[0]]);
        let end = source.after_any_case(self.pos, closer);
        source.confirm()?;
        match end {
            Some(end) => self.leave_reasoning(start..end),
            None => self.pos = source.len().min(self.pos + 1),
        }
        Ok(())
    }

    fn leave_reasoning(&mut self, block: Span) {
        (self.pos, self.region.1, self.place, self.has_reasoned) =
            (block.end, false, Place::RegionStart, true);
        self.markup.push(Fix::new(Kind::Reasoning, block, 0));
    }

    fn container<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
        is_set_off: bool,
    ) -> Result<(), Halt> {
        self.reader.run(source)?;
        let reading = &self.reader.reading;
        let span = reading.span.clone();
        let stands_out = self.is_in_row(source, span.start)
            || is_set_off && context::ends_line(source, span.end, reading.tape.root());
        let is_wanted = || {
            let previous_end = self.previous.map(|(end, _)| end);
            schema.is_some_and(Schema::wants_scalar_array)
                && (!context::is_citation(reading.tape.root())
                    || doubt::is_presented(source, previous_end, span.start))
        };
        let is_prose = context::is_prose(source, reading, stands_out, !stands_out && is_wanted());
        let leftover = if self.damaged.contains(&span.start) {
            Some(self.damaged.clone())
        } else {
            context::leftover_beside(source, &span, self.is_in_code())
        };
        let next = skip_line_comment(source, span.end);
        source.confirm()?;
        self.place = Place::Prose;
        if is_prose && doubt::cast_by(source, &self.choice.best, reading) == Doubt::Example {
            self.choice.contest(span.clone());
        }
        if !is_prose {
            self.pos = next;
            self.offer(source, schema, stands_out && !self.is_in_code(), leftover);
            self.previous = Some((span.end, stands_out));
        } else if reading.kinds().grade() >= Grade::Guessed
            && self.reader.charge(span.len()).is_ok()
        {
            // A bracket in a sentence can swallow the real answer, so look inside.
            self.pos = source.char(span.start).1;
            self.prose_nesting += 1;
            self.damaged = span.start..span.end.max(self.damaged.end);
        } else {
            self.pos = span.end;
        }
        Ok(())
    }

    fn filler<U: Unit>(&mut self, source: &Source<U>, schema: Option<&Schema>) -> Result<(), Halt> {
        self.reader.run(source)?;
        let reading = &self.reader.reading;
        let (span, kinds) = (reading.span.clone(), reading.kinds());
        let next = skip_root_comments(source, span.end);
        let in_wrapper = self.fence.is_some() || self.region.1;
        let fills = source.is_end(next)
            || self.fence.is_some() && Fence::at(source, next).is_ok()
            || matches!(source.byte(next), b'<' | b']')
                && marker_at(source, next).is_some()
                && (in_wrapper || source.byte(next + 1) == b'|');
        let is_quoted_answer = fills && context::is_quoted_answer(source, reading);
        source.confirm()?;
        let first = source.symbol(span.start).0;
        let guesses = (kinds & Kinds::of_grade(Grade::Guessed)) - Kind::InvalidEscape.into();
        let is_sound = first == b'{'
            || guesses.is_empty() && (first == b'"' || !kinds.contains(Kind::Truncated));
        self.place = Place::Prose;
        // In a string literal, each backslash of the JSON may have been doubled.
        if is_quoted_answer
            && !kinds.contains(Kind::TripleQuotes)
            && source.text[span.clone()].iter().any(|unit| unit.byte() == b'\\')
        {
            self.damaged = span.clone();
        }
        if !(fills && is_sound) || is_quoted_answer {
            return self.reader.charge(span.len());
        }
        let is_number = !reading.tape.is_empty()
            && matches!(
                reading.tape.root().view(),
                View::Int(_) | View::BigInt(_) | View::Float(_)
            );
        if is_number
            && source.is_end(span.end)
            && (in_wrapper || source.byte_before(span.end) == b'.')
        {
            self.reader.cut_root_number(source);
        }
        self.pos = next;
        // A scalar in a fence with no name is as likely a program's output.
        let stands_out = self.fence.is_none_or(|(fence, ..)| fence.language == Language::Json);
        self.offer(source, schema, stands_out, None);
        Ok(())
    }

    fn offer<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
        stands_out: bool,
        leftover: Option<Span>,
    ) {
        let reading = &mut self.reader.reading;
        let fit = schema
            .filter(|_| !reading.tape.is_empty())
            .map_or(Fit::Rival, |schema| schema.fit(reading.tape.root()));
        let before = source.skip_back(reading.span.start, |byte| byte.is_ascii_whitespace());
        let follows_comma = source.byte_before(before) == b',';
        let start = reading.span.start;
        let doubt = |best: &Reading, later: &Reading| doubt::cast_by(source, best, later);
        self.choice.offer(reading, Claim { fit, stands_out }, follows_comma, doubt);
        if let Some(span) = leftover.filter(|_| self.choice.best.span.start == start) {
            self.choice.mark_leftover(span);
        }
        if let Some((.., has_value)) = &mut self.fence {
            *has_value = true;
        }
        self.prose_nesting = 0;
    }

    /// Adds to each kept value the fixes for the text between it and its neighbours.
    fn note_surroundings<U: Unit>(&mut self, source: &Source<U>) {
        if !self.choice.has_value() {
            return;
        }
        let Choice { earlier, best, .. } = &mut self.choice;
        let (mut from, has_siblings) = (0, !earlier.is_empty());
        let mut readings = earlier.iter_mut().chain([best]).peekable();
        while let Some(reading) = readings.next() {
            let to = readings.peek().map_or(source.len(), |next| next.span.start);
            let span = reading.span.clone();
            if has_siblings {
                reading.fixes.push(Fix::new(Kind::Sibling, span.clone(), 0));
            }
            note_gap(source, &self.markup, from..span.start, &mut reading.fixes);
            note_gap(source, &self.markup, span.end..to, &mut reading.fixes);
            from = span.end;
        }
    }
}

/// Records the markup in `gap`, and the rest of it as prose.
fn note_gap<U: Unit>(source: &Source<U>, markup: &[Fix], gap: Span, fixes: &mut Vec<Fix>) {
    if gap.is_empty() && markup.is_empty() {
        return;
    }
    let first = markup.partition_point(|fix| fix.span().start < gap.start);
    let mut inside = markup[first..].iter().take_while(|fix| fix.span().end <= gap.end);
    let mut from = gap.start;
    loop {
        let marker = inside.next();
        let to = marker.map_or(gap.end, |fix| fix.span().start);
        let start = crate::scan::skip_whitespace(&source.text[..to], from.min(to));
        if start < to {
            let end = source.skip_back(to, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
            let is_blank =
                is_whitespace(source.char(start).0) && source.skip_whitespace(start) >= end;
            fixes.push(Fix::new(
                if is_blank { Kind::Whitespace } else { Kind::Prose },
                start..end,
                0,
            ));
        }
        let Some(marker) = marker else { return };
        fixes.push(*marker);
        from = marker.span().end;
    }
}

/// Whether the member that starts at `at` has an object or an array for its value.
fn holds_container<U: Unit>(source: &Source<U>, at: usize) -> bool {
    matches!(member_at(source, at), Some(Member::Quoted(after))
        if matches!(source.byte(source.skip_whitespace(after)), b'{' | b'['))
}

/// Passes white space and `//` or `/*` comments; a `#` outside a value starts a heading.
fn skip_root_comments<U: Unit>(source: &Source<U>, mut at: usize) -> usize {
    loop {
        at = source.skip_whitespace(at);
        match (source.byte(at) == b'/').then(|| comment_end(source, at, usize::MAX)).flatten() {
            Some(end) => at = end,
            None => return at,
        }
    }
}

/// Passes a comment that follows `at` on its line.
fn skip_line_comment<U: Unit>(source: &Source<U>, at: usize) -> usize {
    let start = source.skip_spaces(at);
    if source.byte(start) == b'/' {
        comment_end(source, start, usize::MAX).unwrap_or(at)
    } else {
        at
    }
}
