//! Finding the JSON in a reply: one pass over its parts, which can stop and go on like the reader.
//!
//! Each value is read whole before the search goes on, so fences and tags inside its strings are
//! never seen as markup.

mod brackets;
mod candidate;
mod choice;
mod container;
mod guess;
mod label;
mod layout;
mod lone;
mod pieces;
mod progress;
mod region;
mod rivals;
mod surroundings;
mod syntaxes;
mod template;

pub(crate) use lone::Lone;
pub(crate) use progress::InHand;
pub(crate) use surroundings::amid_prose;
pub(crate) use template::{is_skeleton, may_be_placeholder};

use std::mem;

use crate::fix::{Fix, Kind, Kinds, Span};
use crate::limits::{LIMITS, Limit};
use crate::memory::Buffer;
use crate::options::Options;
use crate::reading::Reading;
use crate::reply::divider::{Divider, Landmark};
use crate::reply::fence::Language;
use crate::reply::marker::Role;
use crate::schema::{Budget, Schema};
use crate::source::{Halt, Source};
use crate::tape::Container;
use crate::text::Unit;
use crate::tolerant::Reader;
use crate::tolerant::lookahead::starts_quoted_member;
use candidate::{Claim, Standing};
use choice::Choice;
use rivals::Candidate;

/// What the search does next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    TextStart,
    RegionStart,
    Prose,
    /// Decide about the bracket at this offset.
    Bracket(usize),
    /// Read an object or array, to which the text before it allows this standing.
    Container(Standing),
    /// Read a value that counts only if it is all that its region holds.
    LoneValue,
}

/// The latest stretch of text that an answer may fill.
#[derive(Debug, Clone, Copy, Default)]
struct Region {
    start: usize,
    wrapper: Wrapper,
    /// The start and the end of the latest answer tag.
    tag: (usize, usize),
}

/// What opened a region, other than a fence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Wrapper {
    #[default]
    None,
    AnswerTag,
    OtherMarker,
    Box,
    /// A `\text` that opens a box.
    TextInBox,
}

impl Wrapper {
    fn is_box(self) -> bool {
        matches!(self, Self::Box | Self::TextInBox)
    }
}

/// The latest value that was meant as data.
#[derive(Debug, Clone, Copy, Default)]
struct Previous {
    end: usize,
    stood_out: bool,
    was_argument: bool,
}

/// The tool calls and fields so far. One of several is not the whole answer.
#[derive(Debug, Clone, Default)]
struct Calls {
    /// Whether the latest call has yet to show its value or its end.
    is_open: bool,
    count: usize,
    /// The opener of the second call.
    second: Option<Span>,
    /// The first markup of a call whose arguments are not JSON.
    raw: Option<Span>,
    fields: usize,
}

/// Finds the values in one text. It can be used again for another.
#[derive(Debug, Default)]
pub struct Extractor {
    divider: Divider,
    reader: Reader,
    choice: Choice,
    state: State,
    /// The fences, tags and reasoning blocks so far, in order.
    markup: Buffer<Fix>,
    /// Where the latest reasoning block starts.
    reasoning: usize,
    /// The language and the start of the open fence, while it has held no value.
    empty_fence: Option<(Language, usize)>,
    region: Region,
    previous: Previous,
    calls: Calls,
    /// What makes a guess of every value: markup that is not known, or a second turn.
    doubt: Option<Fix>,
    /// The first marker of reasoning that no template would have written there.
    misplaced: Option<Fix>,
    /// The answer tag that the latest value was found in.
    answer_tag: Option<Span>,
    /// Brackets that prose has opened since the latest value.
    prose_nesting: usize,
    /// The latest damaged value that was taken for prose and searched inside.
    damaged: Span,
    /// The latest string with escapes that was taken for a wrapper and searched inside.
    escaped: Span,
    /// For the schema's patterns, on all the candidates and then on the verdict.
    pub(crate) budget: Budget,
    /// The conversions that may give a candidate the schema's shape.
    coerce: Kinds,
    /// Whether a bare word or number may be the answer, where the schema asks for one.
    takes_labels: bool,
    takes_any_bracket: bool,
}

impl Extractor {
    /// Prepares for a new text. With `keeps_all` every value is kept, and not only the best.
    pub fn reset(&mut self, options: &Options, keeps_all: bool) {
        self.reader.reset(options.partial, options.latex_mode());
        self.takes_labels = options.refused(Kind::BareLabel.into()).is_empty();
        (self.choice.keeps_all, self.coerce) = (keeps_all, options.coerce);
        self.takes_any_bracket = options.takes_any_bracket;
        self.forget();
        (self.divider, self.state) = (Divider::new(options.thinking, false), State::TextStart);
        (self.reasoning, self.region) = (0, Region::default());
    }

    /// Forgets all that has been found.
    fn forget(&mut self) {
        self.choice.forget();
        self.markup.clear();
        (self.empty_fence, self.previous, self.calls, self.answer_tag) = Default::default();
        (self.prose_nesting, self.damaged, self.escaped, self.doubt) = Default::default();
        self.misplaced = None;
    }

    /// Searches on to the end of the text. The source must extend that of the last call.
    pub fn run<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
    ) -> Result<(), Halt> {
        loop {
            match self.state {
                _ if self.choice.earlier.len() >= LIMITS.results => {
                    return Err(Halt::Limit(Limit::Results));
                }
                State::TextStart => self.enter_text(source)?,
                State::RegionStart => self.enter_region(source, schema)?,
                State::Bracket(at) => self.visit_bracket(source, at)?,
                State::Container(standing) => self.container(source, schema, standing)?,
                State::LoneValue => self.lone_value(source, schema)?,
                State::Prose => match self.divider.next(source, &[])? {
                    Some((landmark, span)) => self.visit(source, landmark, span),
                    None => break,
                },
            }
        }
        self.finish(source, schema.is_some());
        Ok(())
    }

    /// How far the text has been consumed.
    pub fn position(&self) -> usize {
        match self.state {
            State::Container(_) | State::LoneValue => self.reader.position(),
            State::Bracket(at) => at,
            _ => self.divider.position(),
        }
    }

    /// The chosen value, or the last one if all are kept.
    pub fn best(&mut self) -> Option<&mut Reading> {
        self.choice.has_value().then_some(&mut self.choice.best)
    }

    /// Puts the chosen value in the place of `other`, whose memory it keeps. Says whether there is one.
    pub fn swap_best(&mut self, other: &mut Reading) -> bool {
        self.best().map(|best| mem::swap(best, other)).is_some()
    }

    /// Takes every value, in order.
    pub fn take_all(&mut self) -> Vec<Reading> {
        let mut readings = mem::take(&mut self.choice.earlier);
        readings.extend(self.best().map(mem::take));
        readings.0
    }

    /// The part of the reply that the text ended in, if no answer can stand there.
    pub fn unfinished_part(&self) -> Option<&'static str> {
        let reasoning = self.divider.is_in_reasoning().then_some("a reasoning block");
        reasoning.or(self.divider.is_in_prompt().then_some("a turn that is not the model's"))
    }

    fn is_in_code(&self) -> bool {
        self.divider.fence() == Some(Language::Code)
    }

    fn enter_text<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let (first, after_first) = source.char(0);
        source.confirm()?;
        let leading = self.divider.enter(source, &[])?;
        if self.divider.is_in_reasoning() && leading.is_none() {
            self.state = State::Prose;
            return Ok(());
        }
        if first == '\u{FEFF}' {
            self.markup.push(Fix::new(Kind::Bom, 0..after_first, 0));
        }
        self.state = if leading.is_some() { State::Prose } else { State::RegionStart };
        if let Some((landmark, span)) = leading {
            self.visit(source, landmark, span);
        }
        Ok(())
    }

    fn visit<U: Unit>(&mut self, source: &Source<U>, landmark: Landmark, span: Span) {
        match landmark {
            Landmark::Bracket => self.state = State::Bracket(span.start),
            Landmark::FenceStart(language) => {
                self.close_fence(span.start);
                self.empty_fence = Some((language, span.start));
                self.markup.push(Fix::new(Kind::Fence, span, 0));
                self.open_region(Wrapper::None);
            }
            Landmark::FenceEnd => {
                self.close_fence(span.start);
                self.markup.push(Fix::new(Kind::Fence, span, 0));
            }
            Landmark::ReasoningStart => {
                if self.divider.fence().is_none() {
                    self.close_fence(span.start);
                }
                if self.divider.has_reasoned() || self.choice.has_value() {
                    self.misplace(span.clone());
                }
                self.reasoning = span.start;
            }
            Landmark::ReasoningEnd => self.leave_reasoning(self.reasoning..span.end),
            Landmark::UnopenedReasoningEnd => {
                let other_turn = self.doubt.filter(|doubt| doubt.kind == Kind::OtherTurn);
                self.forget();
                self.doubt = other_turn;
                self.leave_reasoning(0..span.end);
                self.misplace(span);
            }
            Landmark::StrayReasoningEnd => {
                self.misplace(span.clone());
                // The value may be a draft, unless it is all that stands between the two ends.
                let lead = source.skip_back(span.start, |byte| byte.is_ascii_whitespace());
                if self.choice.best.span != (self.region.start..lead) {
                    self.choice.contest(span.clone());
                }
                self.markup.push(Fix::new(Kind::Tag, span, 0));
                self.open_region(Wrapper::None);
            }
            Landmark::SecondTurn => {
                // A value in a later turn is refused for that, and not for being absent.
                if !self.choice.has_value() {
                    self.divider.enter_turn(span.start);
                }
                self.doubt = Some(Fix::new(Kind::OtherTurn, span, 0));
            }
            _ if self.divider.is_in_reasoning() => {}
            Landmark::TurnEnd(_) | Landmark::Prompt => {
                self.markup.push(Fix::new(Kind::Tag, span, 0))
            }
            Landmark::Marker(marker) if !self.is_in_code() => {
                self.visit_marker(source, marker.role, span)
            }
            Landmark::Marker(_) | Landmark::Mention(_) | Landmark::Pause => {}
        }
    }

    fn visit_marker<U: Unit>(&mut self, source: &Source<U>, role: Role, span: Span) {
        self.markup.push(Fix::new(Kind::Tag, span.clone(), 0));
        let calls = &mut self.calls;
        match role {
            Role::AnswerEnd => return,
            Role::WrapperEnd | Role::FunctionEnd => return calls.is_open = false,
            Role::Key | Role::Value | Role::Quote => _ = calls.raw.get_or_insert(span),
            Role::Unknown => self.doubt = Some(Fix::new(Kind::UnknownToken, span, 0)),
            _ if role.opens_call() && !mem::replace(&mut calls.is_open, true) => {
                calls.count += 1;
                if calls.count == 2 {
                    calls.second = Some(span.clone());
                }
                self.choice.contest(span);
            }
            Role::Field => calls.fields += 1,
            Role::Answer => {
                self.region.tag = (span.start, span.end);
                // The same tag again holds a second answer, even if that is no JSON.
                let letters = |span: Span| source.text[span].iter().map(|unit| unit.byte());
                if self.answer_tag.clone().is_some_and(|tag| letters(tag).eq(letters(span.clone())))
                {
                    self.choice.contest(span);
                }
            }
            _ => {}
        }
        let is_answer = role == Role::Answer;
        self.open_region(if is_answer { Wrapper::AnswerTag } else { Wrapper::OtherMarker });
    }

    fn misplace(&mut self, marker: Span) {
        self.misplaced.get_or_insert(Fix::new(Kind::MisplacedReasoning, marker, 0));
    }

    fn leave_reasoning(&mut self, block: Span) {
        self.markup.push(Fix::new(Kind::Reasoning, block, 0));
        self.open_region(Wrapper::None);
    }

    /// A JSON fence with nothing readable in it may be where the answer was meant to be.
    fn close_fence(&mut self, end: usize) {
        if let Some((Language::Json, start)) = self.empty_fence.take() {
            self.choice.contest(start..end);
        }
    }

    /// Hands the value that was just read to the choice.
    fn offer<U: Unit>(
        &mut self,
        source: &Source<U>,
        schema: Option<&Schema>,
        standing: Standing,
        doubt: Option<Fix>,
    ) {
        let reading = &mut self.reader.reading;
        let span = reading.span.clone();
        let claim = Claim::new(
            reading,
            standing,
            schema,
            span.end == source.len(),
            self.coerce,
            &mut self.budget,
        );
        let lead = source.skip_back(span.start, |byte| byte.is_ascii_whitespace());
        let is_joined = source.byte_before(lead) == b',' && {
            let before = source.skip_back(lead - 1, |byte| byte.is_ascii_whitespace());
            b"}]".contains(&source.byte_before(before))
        };
        let is_set_off = standing == Standing::InSentence
            && (is_joined
                || layout::standing_after_lead(source, span.start) != Standing::InSentence);
        let in_backticks = (source.byte_before(span.start) == b'`').then_some(Language::Code);
        let language = self.divider.fence().or(in_backticks);
        let candidate = Candidate { claim, span: span.clone(), is_set_off, language, doubt };
        self.choice.offer(reading, candidate, source.byte_before(lead) == b',');
        if standing == Standing::Aside {
            return;
        }
        if let Some(leftover) = doubt.filter(|doubt| doubt.kind == Kind::Leftover)
            && self.choice.keeps_all
            && self.choice.best.span == span
        {
            self.choice.mark_leftover(leftover.span());
        }
        if self.region.wrapper == Wrapper::AnswerTag {
            self.answer_tag = Some(self.region.tag.0..self.region.tag.1);
        }
        let stood_out = matches!(standing, Standing::Apart | Standing::Labelled);
        self.previous = Previous { end: span.end, stood_out, was_argument: false };
        (self.empty_fence, self.prose_nesting, self.calls.is_open) = (None, 0, false);
    }

    fn finish<U: Unit>(&mut self, source: &Source<U>, has_schema: bool) {
        let end = source.len();
        if self.divider.is_in_reasoning() {
            self.markup.push(Fix::new(Kind::Reasoning, self.reasoning..end, 0));
            // The answer may have been about to change.
            self.choice.contest(self.reasoning..end);
        } else if self.region.start == end && self.has_just_opened_answer(source) {
            // The text was cut where another answer was about to start.
            self.choice.contest(self.markup.last().map_or(end..end, |tag| tag.span()));
        }
        self.close_fence(end);
        if !self.choice.has_value() {
            return;
        }
        if !self.choice.keeps_all {
            self.weigh_rivals(source, has_schema);
        }
        self.choice.settle();
        surroundings::note(source, &self.markup, &mut self.choice.earlier, &mut self.choice.best);
        let best = &mut self.choice.best;
        if !self.choice.keeps_all && !best.kinds().meets(Kinds::of(&[Kind::Rival, Kind::Truncated]))
        {
            let mut prose = best.fixes.iter().filter(|fix| fix.kind == Kind::Prose);
            let rival =
                prose.find_map(|fix| surroundings::unseen_rival(source, fix.span(), &best.span));
            best.fixes.extend(rival.map(|span| Fix::new(Kind::Rival, span, 0)));
        }
        let readings = self.choice.earlier.iter_mut().chain([&mut self.choice.best]);
        readings
            .for_each(|reading| reading.fixes.extend(self.misplaced.into_iter().chain(self.doubt)));
    }

    /// Whether the latest region is an answer tag, or a fence that does not merely close a value.
    fn has_just_opened_answer<U: Unit>(&self, source: &Source<U>) -> bool {
        let is_gap = |byte: u8| byte.is_ascii_whitespace() || byte == b'`';
        self.region.wrapper == Wrapper::AnswerTag
            || matches!(self.empty_fence, Some((Language::Unnamed, start))
                if source.skip(self.previous.end, is_gap) < start)
    }

    /// Records that the answer is a guess if anything else could be it, and takes the likeliest.
    fn weigh_rivals<U: Unit>(&mut self, source: &Source<U>, has_schema: bool) {
        let Some(held) = self.choice.held.clone().filter(|held| !held.claim.is_cut) else { return };
        let rivals = self.choice.others.rivals(&self.choice.best, &held, has_schema);
        let raw_call = self.calls.raw.clone().filter(|call| call.start > held.span.start);
        let first = rivals.first().map(|rival| rival.span.clone());
        let mut rival = first.or(self.choice.gap.take()).or(self.calls.second.take()).or(raw_call);
        let likeliest = rivals
            .into_iter()
            .filter(|rival| !rival.claim.is_cut && !rival.claim.is_label)
            .chain([&held]);
        let likeliest = rival
            .as_ref()
            .and_then(|_| likeliest.max_by_key(|value| guess::likelihood(source, value)).cloned());
        if let Some(guess) = likeliest.filter(|guess| guess.span != held.span)
            && self.read_again(source, guess.span.start).is_ok()
        {
            self.choice.take(&mut self.reader.reading, guess);
            rival = Some(held.span);
        }
        let best = &mut self.choice.best;
        best.fixes.extend(rival.map(|span| Fix::new(Kind::Rival, span, 0)));
        // Only a schema can say that one field of several is what was asked for.
        let is_doubted = self.choice.held.as_ref().is_some_and(|held| held.doubt.is_some());
        if self.calls.fields > 1 && !has_schema && !is_doubted {
            best.fixes.push(Fix::new(Kind::Embedded, best.span.clone(), 0));
        }
    }

    fn read_again<U: Unit>(&mut self, source: &Source<U>, start: usize) -> Result<(), Halt> {
        if starts_quoted_member(source, start) {
            self.reader.begin_headless(Container::Object, start)?;
        } else {
            self.reader.begin(start);
        }
        self.reader.run(source)?;
        layout::name_quote_marks(source, &mut self.reader.reading);
        Ok(())
    }
}
