//! An object or array in prose: whether to read it, and what it is once it has been read.

use super::candidate::{Shape, Standing, is_citation};
use super::layout::{self, Writing};
use super::{Extractor, State, Wrapper, brackets, pieces, syntaxes};
use crate::fix::{Fix, Grade, Kind, Span};
use crate::reply::fence::Language;
use crate::reply::spelling::ends_at;
use crate::schema::Schema;
use crate::source::{Halt, Source};
use crate::text::Unit;
use crate::tolerant::comment_end;
use crate::tolerant::lookahead::starts_quoted_member;

/// The brace after this holds a final answer.
const BOX: &str = "\\boxed";
/// The commands that set the content of a box as text.
const TEXT_COMMANDS: [&str; 4] = ["\\text", "\\texttt", "\\mathtt", "\\mathrm"];

impl Extractor {
    pub(super) fn visit_bracket<U: Unit>(
        &mut self,
        source: &Source<U>,
        at: usize,
    ) -> Result<(), Halt> {
        let sign = source.byte(at);
        if matches!(sign, b'}' | b']') {
            return self.visit_closer(source, at);
        }
        let boxed = (sign == b'{' && !self.is_in_code()).then(|| self.box_at(source, at)).flatten();
        // The box's own braces may serve the object.
        let opens_box =
            boxed.is_some() && !starts_quoted_member(source, source.skip_whitespace(at + 1));
        let is_apart = at == self.region.start || boxed.is_some() || self.is_in_row(source, at);
        let standing =
            if is_apart { Standing::Apart } else { layout::standing_after_lead(source, at) };
        let opens_json = !opens_box
            && (self.takes_any_bracket
                || brackets::opens_json(source, at, standing != Standing::InSentence));
        source.confirm()?;
        self.state = State::Prose;
        if let Some((start, _)) = boxed {
            self.markup.push(Fix::new(Kind::Tag, start..at + usize::from(opens_box), 0));
        }
        if let Some((start, wrapper)) = boxed.filter(|_| opens_box) {
            // After a scalar, a box holds a second answer, even if that is no JSON.
            if self.choice.held.as_ref().is_some_and(|held| held.claim.shape == Shape::Scalar) {
                self.choice.contest(start..at + 1);
            }
            self.prose_nesting = 0;
            self.open_region(wrapper);
        } else if opens_json {
            self.reader.begin(at);
            self.state = State::Container(standing);
        } else {
            self.prose_nesting += 1;
        }
        Ok(())
    }

    /// The start and the kind of the box that the brace at `at` opens.
    fn box_at<U: Unit>(&self, source: &Source<U>, at: usize) -> Option<(usize, Wrapper)> {
        let text = || {
            let start = TEXT_COMMANDS.iter().find_map(|command| ends_at(source, at, command))?;
            (start == self.region.start).then_some((start, Wrapper::TextInBox))
        };
        let in_box = self.region.wrapper == Wrapper::Box;
        ends_at(source, at, BOX).map(|start| (start, Wrapper::Box)).or_else(|| in_box.then(text)?)
    }

    fn visit_closer<U: Unit>(&mut self, source: &Source<U>, at: usize) -> Result<(), Halt> {
        // Code has brackets of its own, which say nothing about a value outside its fence.
        let is_other_code = self.is_in_code() && self.empty_fence.is_some();
        let is_stray =
            self.prose_nesting == 0 && !is_other_code && brackets::is_stray_closer(source, at);
        source.confirm()?;
        self.state = State::Prose;
        if self.prose_nesting > 0 {
            self.prose_nesting -= 1;
        } else if self.region.wrapper.is_box() && source.byte(at) == b'}' {
            let is_inner = self.region.wrapper == Wrapper::TextInBox;
            self.region.wrapper = if is_inner { Wrapper::Box } else { Wrapper::None };
            self.markup.push(Fix::new(Kind::Tag, at..at + 1, 0));
        } else if is_stray {
            self.choice.mark_leftover(at..at + 1);
        }
        Ok(())
    }

    /// Whether `at` directly follows a value that stood out.
    fn is_in_row<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        self.previous.stood_out
            && self.previous.end == source.skip_back(at, |byte| b" \t,;".contains(&byte))
    }

    /// Reads the container to its end. `standing` is what the text before it allows.
    pub(super) fn container<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
        standing: Standing,
    ) -> Result<(), Halt> {
        self.reader.run(source)?;
        let reading = &self.reader.reading;
        let (span, kinds) = (reading.span.clone(), reading.kinds());
        let wants_scalars = || schema.is_some_and(Schema::wants_scalar_array);
        let has_only_numbers = || matches!(Shape::of(reading), Shape::Citations | Shape::Numbers);
        let stands_so = match self.region.wrapper {
            _ if self.is_in_row(source, span.start) => {
                !is_citation(reading) || source.byte_before(self.previous.end) == b']'
            }
            // Numbers in a box are mostly an interval.
            Wrapper::Box | Wrapper::TextInBox if span.start == self.region.start => {
                (!has_only_numbers() || wants_scalars())
                    && self.ends_region(source, source.skip_whitespace(span.end))
            }
            _ => standing != Standing::InSentence && layout::ends_line(source, reading),
        };
        let is_remark = || self.divider.fence().is_none() && layout::is_remark(source, reading);
        let standing = match standing {
            _ if !stands_so => Standing::InSentence,
            Standing::Apart if is_remark() => Standing::Labelled,
            standing => standing,
        };
        let is_lone_bracket = kinds.contains(Kind::Truncated)
            && standing == Standing::InSentence
            && source.is_end(source.skip_whitespace(span.start + 1));
        // After a value, a bracket that is left open may be a correction that was cut off.
        let is_prose = match self.choice.has_value() {
            true => is_lone_bracket,
            false => span.start != self.region.start && layout::is_left_open(source, reading),
        };
        let writing = if self.takes_any_bracket {
            Writing::Data
        } else if is_prose {
            Writing::Noise
        } else {
            let wants_array = schema.is_some_and(Schema::wants_array);
            layout::writing(source, reading, standing, !stands_so && wants_scalars(), wants_array)
        };
        let doubt = match writing {
            Writing::Data => self.doubt_about(source, &span, standing),
            Writing::Aside if self.is_in_code() || syntaxes::is_in_expression(source, &span) => {
                Some(Fix::new(Kind::Embedded, span.clone(), 0))
            }
            _ => None,
        };
        let next = skip_line_comment(source, span.end);
        let interval = (writing != Writing::Data).then(|| layout::interval_end(source, span.start));
        source.confirm()?;
        self.state = State::Prose;
        if let Some(end) = interval.flatten() {
            self.divider.resume_at(end);
            return self.reader.charge(span.len()).or(Ok(()));
        }
        if writing == Writing::Data {
            self.divider.resume_at(next);
            self.offer_container(source, schema, standing, doubt);
            return Ok(());
        }
        // A program's `[]` and `{}` are where it starts, not what it finds.
        let is_initial = doubt.is_some() && Shape::of(&self.reader.reading).is_empty();
        if writing == Writing::Aside && !is_initial {
            self.offer(source, schema, Standing::Aside, doubt);
        }
        if kinds.grade() >= Grade::Guessed && self.reader.charge(span.len()).is_ok() {
            // A bracket in a sentence can swallow the real answer, so look inside.
            self.divider.resume_at(source.char(span.start).1);
            self.prose_nesting += 1;
            self.damaged = span.start..span.end.max(self.damaged.end);
        } else {
            self.divider.resume_at(span.end);
        }
        Ok(())
    }

    fn offer_container<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
        standing: Standing,
        doubt: Option<Fix>,
    ) {
        let (span, previous) = (self.reader.reading.span.clone(), self.previous);
        // This looks back to the previous value, so it is not among the rules that may run again.
        let is_argument = syntaxes::is_argument(source, &span, previous.end, previous.was_argument);
        let doubt = is_argument.then(|| Fix::new(Kind::Embedded, span, 0)).or(doubt);
        let is_piece = doubt.is_some_and(|doubt| doubt.kind == Kind::Embedded);
        layout::name_quote_marks(source, &mut self.reader.reading);
        self.offer(source, schema, if is_piece { Standing::Piece } else { standing }, doubt);
        self.previous.was_argument = is_argument;
    }

    /// What the text around a container says against its being the whole answer.
    fn doubt_about<U: Unit>(
        &self,
        source: &Source<U>,
        span: &Span,
        standing: Standing,
    ) -> Option<Fix> {
        let reading = &self.reader.reading;
        let is_first = span.start == self.region.start;
        let fills_fence = || {
            let end = span.end + usize::from(source.byte(span.end) == b';');
            is_first && self.ends_region(source, self.skip_margins(source, end))
        };
        let is_embedded = self.calls.raw.is_some()
            || self.calls.is_open && !is_first && source.byte_before(span.start) == b'>'
            || self.is_in_code() && !fills_fence()
            || self.divider.fence() == Some(Language::Unnamed) && syntaxes::follows_code(source, span.start)
            // The quote's marks have become part of a string.
            || reading.kinds().contains(Kind::ControlCharacter) && layout::is_quoted(source, reading)
            || syntaxes::is_in_other_syntax(source, span, self.divider.fence().is_some());
        let (kind, span) = if is_embedded {
            (Kind::Embedded, span.clone())
        } else if self.escaped.contains(&span.start) {
            (Kind::Leftover, self.escaped.clone())
        } else if self.damaged.contains(&span.start) && !starts_afresh(source, span, standing) {
            (Kind::Leftover, self.damaged.clone())
        } else if standing == Standing::InSentence && is_citation(reading) {
            (Kind::Citation, span.clone())
        } else {
            (Kind::Leftover, pieces::json_beside(source, span)?)
        };
        Some(Fix::new(kind, span, 0))
    }
}

/// Whether a value stands on lines of its own, after a line that does not lead on like JSON.
fn starts_afresh<U: Unit>(source: &Source<U>, span: &Span, standing: Standing) -> bool {
    let lead = source.skip_back(span.start, |byte| byte.is_ascii_whitespace());
    standing == Standing::Apart
        && source.has_line_break(lead, span.start)
        && !b",[{".contains(&source.byte_before(lead))
        && pieces::json_beside(source, span).is_none()
}

/// Passes a comment that follows `at` on its line.
fn skip_line_comment<U: Unit>(source: &Source<U>, at: usize) -> usize {
    let start = source.skip_spaces(at);
    // One that ends with a bracket, after a lone quote, may be the rest of the JSON.
    let is_plain = |&end: &usize| {
        let quotes = || source.text[start..end].iter().filter(|unit| unit.byte() == b'"').count();
        !matches!(source.byte_before(end), b'}' | b']') || quotes() % 2 == 0
    };
    let comment = (source.byte(start) == b'/').then(|| comment_end(source, start, usize::MAX));
    comment.flatten().filter(is_plain).unwrap_or(at)
}
