//! What counts only as the first thing of a region: a scalar, or members without their brace.
//!
//! A region is the text, a fence, a tag, a box, or what follows the reasoning.

use super::candidate::{Standing, is_number};
use super::{Extractor, Region, State, Wrapper};
use crate::fix::{Fix, Grade, Kind, Kinds};
use crate::reading::Reading;
use crate::reply::fence::{Fence, Language, starts_line};
use crate::reply::marker::Role;
use crate::reply::syntax::role_at;
use crate::schema::{Fit, Schema};
use crate::source::{Halt, Source};
use crate::tape::Container;
use crate::text::Unit;
use crate::tolerant::comment_end;
use crate::tolerant::lookahead::{
    BRACKET_WINDOW, Closers, Member, member_at, starts_quoted_member, starts_value,
};
use crate::tolerant::quotes::Quote;

impl Extractor {
    pub(super) fn open_region(&mut self, wrapper: Wrapper) {
        (self.region.wrapper, self.state) = (wrapper, State::RegionStart);
    }

    pub(super) fn enter_region<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
    ) -> Result<(), Halt> {
        let start = self.skip_margins(source, self.divider.position());
        if let Some(schema) = schema.filter(|schema| self.takes_labels && schema.wants_scalar())
            && self.label(source, schema, start)?
        {
            return Ok(());
        }
        let (symbol, _) = source.symbol(start);
        let has_head = matches!(source.byte(start), b'{' | b'[');
        let is_headless = !has_head
            && !self.is_in_code()
            && starts_quoted_member(source, start)
            && self.lacks_head(source, start)?;
        let is_lone = match symbol {
            b'{' | b'[' => !has_head,
            b'`' => false,
            _ => symbol == b'(' || starts_value(source, start),
        };
        source.confirm()?;
        self.divider.resume_at(start);
        (self.region.start, self.state) = (start, State::Prose);
        if is_headless {
            self.reader.begin_headless(Container::Object, start)?;
            self.state = State::Container(Standing::Apart);
        } else if is_lone && !self.is_in_code() {
            self.reader.begin(start);
            self.state = State::LoneValue;
        }
        Ok(())
    }

    /// Whether the member at `start` belongs to an object that lacks its opening brace.
    fn lacks_head<U: Unit>(&mut self, source: &Source<U>, start: usize) -> Result<bool, Halt> {
        let closers =
            Closers::ahead(source, start, 1, BRACKET_WINDOW.min(self.reader.rereads_left()));
        source.confirm()?;
        self.reader.charge(closers.cost.min(self.reader.rereads_left()))?;
        let is_json = self.divider.fence() == Some(Language::Json);
        let lacks_both = closers.found.is_empty() && (is_json || holds_container(source, start));
        Ok(closers.found == b"}" || closers.gave_up && closers.cost > 0 || lacks_both)
    }

    /// Passes white space, comments and the marks of a block quote. Outside code a `#` starts a
    /// heading, and is no comment.
    pub(super) fn skip_margins<U: Unit>(&self, source: &Source<U>, mut at: usize) -> usize {
        loop {
            at = source.skip_whitespace(at);
            let next = match source.byte(at) {
                b'/' => comment_end(source, at, usize::MAX),
                b'#' if self.is_in_code() => Some(source.find(at, [b'\n'])),
                b'>' if self.divider.fence().is_some() && starts_line(source, at) => {
                    Some(source.skip(at, |byte| matches!(byte, b'>' | b' ' | b'\t')))
                }
                _ => None,
            };
            match next {
                Some(next) => at = next,
                None => return at,
            }
        }
    }

    /// Whether the region ends at `at`.
    pub(super) fn ends_region<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let in_fence = self.divider.fence().is_some();
        let is_end = |role| {
            in_fence
                || self.region.wrapper != Wrapper::None
                || matches!(role, Role::Token | Role::MessageEnd | Role::Unknown)
                || Role::ends_turn(role)
        };
        match self.region.wrapper {
            Wrapper::Box => source.byte(at) == b'}',
            Wrapper::TextInBox => {
                source.byte(at) == b'}' && source.byte(source.skip_whitespace(at + 1)) == b'}'
            }
            _ => {
                source.is_end(at)
                    || in_fence && Fence::at(source, at).is_ok()
                    || role_at(source, at).is_some_and(is_end)
            }
        }
    }

    /// Reads a value that counts only if it is all that its region holds.
    pub(super) fn lone_value<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
    ) -> Result<(), Halt> {
        self.reader.run(source)?;
        let reading = &self.reader.reading;
        let (span, kinds) = (reading.span.clone(), reading.kinds());
        let next = self.skip_margins(source, span.end);
        let fills = self.ends_region(source, next);
        let is_quoted_answer = fills && is_quoted_answer(source, reading);
        source.confirm()?;
        let Region { wrapper, .. } = self.region;
        let first = source.symbol(span.start).0;
        let backslashes = Kinds::of(&[Kind::InvalidEscape, Kind::AmbiguousEscape]);
        let guesses = (kinds & Kinds::of_grade(Grade::Guessed)) - backslashes;
        let is_sound = first == b'{'
            || guesses.is_empty() && (first == b'"' || !kinds.contains(Kind::Truncated));
        // A box holds mathematics, unless the schema asks for just such a value.
        let is_wanted = !wrapper.is_box()
            || !reading.tape.is_empty()
                && schema.is_some_and(|schema| {
                    schema.fit_if_converted(reading.tape.root(), self.coerce, &mut self.budget)
                        == Fit::Rival
                });
        self.state = State::Prose;
        // In a string literal, each backslash of the JSON may have been doubled.
        if is_quoted_answer
            && !kinds.contains(Kind::TripleQuotes)
            && source.text[span.clone()].iter().any(|unit| unit.byte() == b'\\')
        {
            self.escaped = span.clone();
        }
        if !(fills && is_sound && is_wanted) || is_quoted_answer {
            return self.reader.charge(span.len());
        }
        let fence = self.divider.fence();
        let may_go_on =
            fence.is_some() || wrapper != Wrapper::None || source.byte_before(span.end) == b'.';
        if source.is_end(span.end)
            && may_go_on
            && !reading.tape.is_empty()
            && is_number(reading.tape.root())
        {
            self.reader.cut_root_number(source);
        }
        self.divider.resume_at(next);
        let is_argument = self.calls.is_open && first != b'{' || self.calls.raw.is_some();
        let standing = match fence {
            _ if is_argument => Standing::Piece,
            // In a fence with no name it is as likely a program's output.
            Some(Language::Unnamed) => Standing::InSentence,
            _ => Standing::Apart,
        };
        self.offer(
            source,
            schema,
            standing,
            is_argument.then(|| Fix::new(Kind::Embedded, span, 0)),
        );
        Ok(())
    }
}

/// Whether the member that starts at `at` has an object or an array for its value.
fn holds_container<U: Unit>(source: &Source<U>, at: usize) -> bool {
    matches!(member_at(source, at), Some(Member::Quoted(after))
        if matches!(source.byte(source.skip_whitespace(after)), b'{' | b'['))
}

/// Whether a string that is not in JSON's own quotes is rather a wrapper around the answer, as
/// `'{"a": 1}'` and the fence `'''json` are.
fn is_quoted_answer<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let kinds = reading.kinds();
    let is_triple = kinds.contains(Kind::TripleQuotes);
    let opens_answer = |at: usize| match source.byte(at) {
        b'{' | b'[' if is_triple && starts_line(source, at) => true,
        b'{' => starts_quoted_member(source, source.skip_whitespace(at + 1)),
        _ => false,
    };
    Quote::opening(source, reading.span.start).is_some()
        && (is_triple || kinds.contains(Kind::SingleQuotes) || kinds.contains(Kind::CurlyQuotes))
        && (is_triple && source.starts_with_any_case(reading.span.start + 3, b"json")
            || reading.span.clone().any(opens_answer))
}
