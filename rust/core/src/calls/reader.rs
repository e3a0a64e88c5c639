//! The state machine over a turn. It can stop at the end of a chunk and go on.
//!
//! A call is read in one step, and again from its start if the text ended too soon.

use super::draft::{Draft, Nest, Scene};
use super::formats::{Formats, is_cut_opener};
use super::json::closing_quote;
use super::model::{Call, Head};
use super::setting::Setting;
use super::tools::Tools;
use super::visible::Visible;
use super::words::{may_start_call, set_name};
use super::{attempt, frame, setting};
use crate::fix::{Fix, Grade, Kind, Kinds, Span};
use crate::limits::{LIMITS, Limit};
use crate::memory::Buffer;
use crate::reply::divider::{Divider, Landmark};
use crate::reply::marker::{Marker, Role};
use crate::reply::syntax::{ends_call_message, is_spoken_of, role_at};
use crate::source::{Halt, Source};
use crate::text::Unit;

/// The guesses that leave no doubt about where a call ends.
const ELSEWHERE: Kinds = Kinds::of(&[Kind::GuessedName, Kind::UnknownToken, Kind::Parentheses]);

/// How far into a run of brackets the reader looks for JSON's first string.
const MOST_BRACKETS: usize = 8;

/// What the reader does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// See whether a call with no marker starts the sentence at the divider's position.
    Sentence,
    Search,
    /// Read the call that may start here.
    Call(usize),
    /// Pass over JSON, in whose strings a marker is content.
    Data {
        depth: usize,
        is_in_string: bool,
    },
    /// Decide about the closers that start here, and have nothing to close.
    Closers(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Text,
    Reasoning,
    /// From this offset on.
    AfterTurn(usize),
}

/// Where a call stands, for the rules that wait for the end of the reply.
#[derive(Debug, Clone, Copy)]
struct Place {
    /// The count of the stretches of prose before it.
    prose: usize,
    is_fenced: bool,
    is_marked: bool,
    is_indented: bool,
}

#[derive(Debug)]
pub(super) struct Reader {
    pub formats: Formats,
    pub was_cut: bool,
    pub drops_reasoning: bool,
    pub text: Visible,
    pub reasoning: Visible,
    pub calls: Buffer<Call>,
    /// The call that waits for more text.
    pub unfinished: Option<Draft>,
    divider: Divider,
    state: State,
    part: Part,
    /// Up to here the text has been dealt with.
    copied: usize,
    /// The end of the latest markup.
    markup_end: usize,
    nest: Nest,
    places: Buffer<Place>,
    /// How many of them stand before the point from which the prose is counted anew.
    earlier_places: usize,
    prose: usize,
    /// Where the first of it is.
    text_start: Option<usize>,
    /// The count of the fences, and that of the prose when the latest opened.
    fences: (usize, usize),
    /// The count of the calls then.
    calls_before_fence: usize,
    /// Ordinary tags that are open, and whose closers would pass for those of a call.
    open_tags: usize,
    /// Whether a call has ended in doubt, so that the next may be a part of it.
    is_doubted: bool,
    /// A guess that holds for the first so many calls.
    doubts: Vec<(Fix, usize)>,
}

impl Reader {
    pub fn new(formats: Formats, thinking: bool) -> Self {
        Self {
            formats,
            was_cut: false,
            drops_reasoning: false,
            text: Visible::default(),
            reasoning: Visible::default(),
            calls: Buffer::new(),
            unfinished: None,
            divider: Divider::new(thinking, true),
            state: State::Sentence,
            part: if thinking { Part::Reasoning } else { Part::Text },
            copied: 0,
            markup_end: 0,
            nest: Nest::default(),
            places: Buffer::new(),
            earlier_places: 0,
            prose: 0,
            text_start: None,
            fences: (0, 0),
            calls_before_fence: 0,
            open_tags: 0,
            is_doubted: false,
            doubts: Vec::new(),
        }
    }

    /// From here on the text is read again when it has grown.
    pub fn position(&self) -> usize {
        match self.state {
            State::Call(at) | State::Closers(at) => at,
            _ => self.divider.position(),
        }
    }

    /// Reads on to the end of the text. The source must extend that of the last call.
    pub fn run<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        self.unfinished = None;
        let outcome = loop {
            let step = match self.state {
                _ if self.calls.len() > LIMITS.results => Err(Halt::Limit(Limit::Results)),
                State::Sentence => self.sentence(source, tools),
                State::Call(at) => self.call(source, tools, at),
                State::Data { depth, is_in_string } => self.data(source, depth, is_in_string),
                State::Closers(at) => self.closers(source, tools, at),
                State::Search => match self.divider.next(source, self.formats.own_markers()) {
                    Ok(Some((landmark, span))) => {
                        self.visit(source, landmark, span);
                        Ok(())
                    }
                    Ok(None) => break Ok(()),
                    Err(halt) => Err(halt),
                },
            };
            if step.is_err() {
                break step;
            }
        };
        match outcome {
            Ok(()) => self.finish(source, tools),
            Err(_) => self.copy(source, self.position()),
        }
        outcome
    }

    fn scene<'s, 't, U: Unit>(
        &'s self,
        source: &'s Source<'t, U>,
        tools: &'s Tools,
    ) -> Scene<'s, 't, U> {
        let is_in_reasoning = self.part == Part::Reasoning;
        Scene {
            source,
            tools,
            formats: &self.formats,
            was_cut: self.was_cut,
            is_doubted: self.is_doubted || is_in_reasoning,
            is_in_reasoning,
            opens_reply: self.prose == 0 && self.part == Part::Text,
        }
    }

    /// Adds the text up to `end` to its part.
    fn copy<U: Unit>(&mut self, source: &Source<U>, end: usize) {
        if end <= self.copied || self.divider.is_in_prompt() {
            return;
        }
        let start = std::mem::replace(&mut self.copied, end);
        let stretch = &source.text[start..end];
        match self.part {
            Part::Text if self.text.push(stretch) => {
                self.text_start = if self.prose == 0 { Some(start) } else { self.text_start };
                self.prose += 1;
            }
            Part::Reasoning if !self.drops_reasoning => _ = self.reasoning.push(stretch),
            _ => {}
        }
    }

    /// Leaves markup out of the text.
    fn cut<U: Unit>(&mut self, source: &Source<U>, span: Span) {
        self.copy(source, span.start);
        match self.part {
            Part::Reasoning => self.reasoning.cut(),
            _ => self.text.cut(),
        }
        (self.copied, self.markup_end, self.state) = (span.end, span.end, State::Sentence);
    }

    fn visit<U: Unit>(&mut self, source: &Source<U>, landmark: Landmark, span: Span) {
        match landmark {
            Landmark::Pause => self.state = State::Sentence,
            Landmark::Bracket if source.byte(span.start) == b']' => {}
            Landmark::Bracket | Landmark::Mention(_) => self.state = State::Call(span.start),
            Landmark::FenceStart(_) => {
                self.copy(source, span.start);
                self.text.open_fence(&source.text[span.clone()]);
                self.fences = (self.fences.0 + 1, self.prose);
                self.calls_before_fence = self.calls.len();
                (self.copied, self.markup_end, self.state) = (span.end, span.end, State::Sentence);
            }
            Landmark::FenceEnd => {
                self.copy(source, span.start);
                if self.calls.len() > self.calls_before_fence && self.text.drop_fence() {
                    self.cut(source, span);
                }
            }
            Landmark::ReasoningStart => {
                self.cut(source, span.clone());
                if self.divider.has_reasoned() || self.prose > 0 || !self.calls.is_empty() {
                    self.doubt(Kind::MisplacedReasoning, span, usize::MAX);
                }
                self.part = Part::Reasoning;
            }
            Landmark::ReasoningEnd => {
                self.cut(source, span);
                self.part = Part::Text;
            }
            Landmark::UnopenedReasoningEnd => {
                self.cut(source, span.clone());
                self.reasoning.absorb(&mut self.text);
                self.calls
                    .iter_mut()
                    .for_each(|call| call.note(Kind::CallInReasoning, call.span()));
                self.count_prose_anew();
                (self.fences.0, self.is_doubted) = (0, false);
                self.doubts.retain(|(fix, _)| fix.kind == Kind::OtherTurn);
                self.doubt(Kind::MisplacedReasoning, span, usize::MAX);
            }
            Landmark::StrayReasoningEnd => {
                self.doubt(Kind::CallInReasoning, span.clone(), self.calls.len());
                self.doubt(Kind::MisplacedReasoning, span.clone(), usize::MAX);
                self.cut(source, span);
            }
            Landmark::Prompt => (self.copied, self.markup_end) = (span.end, span.end),
            Landmark::SecondTurn => {
                self.doubt(Kind::OtherTurn, span.clone(), usize::MAX);
                // Of a conversation, the text and the reasoning are those of the last turn.
                if self.divider.has_prompt() {
                    self.divider.enter_turn(span.start);
                    (self.text, self.reasoning) = Default::default();
                    self.count_prose_anew();
                    (self.part, self.copied, self.markup_end) =
                        (Part::Text, span.start, span.start);
                }
            }
            Landmark::TurnEnd(marker) => {
                self.visit_marker(source, marker);
                self.part = Part::AfterTurn(span.end);
            }
            Landmark::Marker(marker) => self.visit_marker(source, marker),
        }
    }

    fn visit_marker<U: Unit>(&mut self, source: &Source<U>, marker: Marker) {
        let (span, is_plain) =
            (marker.span.clone(), self.part == Part::Text && self.divider.fence().is_none());
        match marker.role {
            role if role.is_closer() || role == Role::Quote => {
                self.state = State::Closers(span.start)
            }
            role if role.is_of_call() => {
                self.open_tags +=
                    usize::from(marker.is_weak && !marker.closes_itself && !role.opens_call());
                if role.opens_call() || is_plain && !marker.is_weak {
                    self.state = State::Call(span.start);
                }
            }
            // The tag of the whole answer is no prose.
            Role::Answer | Role::AnswerEnd => {
                let name = span.start + 1 + usize::from(marker.role == Role::AnswerEnd);
                if [b"answer>".as_slice(), b"response>"]
                    .iter()
                    .any(|it| source.starts_with(name, it))
                {
                    self.copy(source, span.start);
                    let prose = self.prose;
                    self.copy(source, span.end);
                    (self.prose, self.markup_end, self.state) = (prose, span.end, State::Sentence);
                }
            }
            Role::Field => {}
            role => {
                self.cut(source, span.clone());
                if role == Role::Unknown {
                    self.doubt(Kind::UnknownToken, span, usize::MAX);
                } else if ends_call_message(&marker) && self.calls.is_empty() {
                    self.push_unreadable(Kind::UnreadableCall, span, Vec::new());
                }
            }
        }
    }

    fn count_prose_anew(&mut self) {
        (self.prose, self.text_start, self.fences.1) = (0, None, 0);
        self.earlier_places = self.places.len();
    }

    fn doubt(&mut self, kind: Kind, span: Span, calls: usize) {
        self.doubts.retain(|(fix, _)| fix.kind != kind);
        self.doubts.push((Fix::new(kind, span, 0), calls));
    }

    fn sentence<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        if let Some((landmark, span)) = self.divider.enter(source, self.formats.own_markers())? {
            self.visit(source, landmark, span);
            return Ok(());
        }
        let from = self.divider.position();
        let at = if from == 0 { source.skip_whitespace(0) } else { source.skip_spaces(from) };
        let is_call = !self.nest.is_empty()
            || self.part == Part::Text && may_start_call(&self.scene(source, tools), at);
        source.confirm()?;
        self.state = State::Search;
        if is_call {
            // In a program, only the first line may be a call that was meant.
            self.copy(source, at);
            if !self.nest.is_empty()
                || self.divider.fence().is_none()
                || self.fences.1 == self.prose
            {
                self.state = State::Call(at);
            }
        }
        Ok(())
    }

    fn call<U: Unit>(&mut self, source: &Source<U>, tools: &Tools, at: usize) -> Result<(), Halt> {
        let start = if self.nest.is_empty() { at } else { source.skip_whitespace(at) };
        self.copy(source, at);
        let scene = self.scene(source, tools);
        let mut draft = frame::read(&scene, &self.nest, start);
        let is_unread = !draft.has_committed
            || draft.body.is_none() && draft.call.kinds().grade() >= Grade::Guessed;
        let marker = is_unread.then(|| scene.marker_at(start)).flatten();
        let is_mention = marker.as_ref().is_some_and(|it| is_spoken_of(source, it));
        let is_kept = match self.part {
            // What follows the turn is invented, unless a marker has merely come too soon.
            // With a second turn, the first may be the prompt's.
            Part::AfterTurn(end) => {
                self.doubts.iter().any(|(fix, _)| fix.kind == Kind::OtherTurn)
                    || end == self.markup_end && source.skip_whitespace(end) == start
            }
            _ => !draft.is_foreign,
        };
        if !draft.is_call || is_mention {
            let inner = source.skip_whitespace(start + 1);
            let is_content = |at: &usize| !b"[{".contains(&source.byte(*at));
            let first = (inner..inner + MOST_BRACKETS).find(is_content).unwrap_or(inner);
            let is_data = b"[{".contains(&source.byte(start))
                && source.byte(source.skip_whitespace(first)) == b'"';
            source.confirm()?;
            self.open_tags += usize::from(
                marker.is_some_and(|it| it.is_weak && !it.closes_itself && !is_mention),
            );
            self.state =
                if is_data { State::Data { depth: 1, is_in_string: false } } else { State::Search };
            return Ok(());
        }
        let span = draft.call.span();
        let from = self.markup_end.min(start);
        let setting = if is_kept { setting::of(&scene, &draft, from) } else { Setting::Quoted };
        let is_last = draft.head == Some(Head::Action) && setting::is_invented(source, span.end);
        if let Err(halt) = source.confirm() {
            self.unfinished = (is_kept && draft.is_showable).then_some(draft);
            return Err(halt);
        }
        self.divider.pass_call(span.end);
        (self.nest, self.state) = (std::mem::take(&mut draft.nest), State::Sentence);
        if !draft.is_foreign {
            self.cut(source, span.clone());
        }
        let is_in_doubt = (draft.call.kinds() - ELSEWHERE).grade() >= Grade::Guessed;
        if is_kept {
            self.keep(draft, setting);
        }
        self.is_doubted |= is_in_doubt && self.part != Part::Reasoning;
        if is_last {
            self.divider.end_turn();
            self.part = Part::AfterTurn(span.end);
        }
        Ok(())
    }

    fn keep(&mut self, draft: Draft, setting: Setting) {
        let Draft { mut call, is_marked, has_closed, .. } = draft;
        let span = call.span();
        if self.part == Part::Reasoning {
            call.note(Kind::CallInReasoning, span.clone());
        } else if setting == Setting::Quoted || self.part != Part::Text || self.divider.is_final() {
            call.note(Kind::QuotedCall, span.clone());
        }
        if self.is_doubted {
            call.note(Kind::AfterDoubt, span.start..span.start);
        }
        if let Some(&fix) = call.reading.fixes.iter().find(|fix| fix.kind == Kind::Placeholder) {
            self.doubt(Kind::Placeholder, fix.span(), self.calls.len());
        }
        // Only its closer may tell the format of a list.
        if has_closed && draft.head == Some(Head::Envelopes) {
            let first = draft.markers.first().copied().unwrap_or(span.start);
            let siblings = self.calls.iter_mut().rev().take_while(|it| it.span().end > first);
            siblings.for_each(|sibling| sibling.format = call.format.clone());
        }
        let is_fenced = self.divider.fence().is_some();
        let is_indented = setting == Setting::Indented;
        self.places.push(Place { prose: self.prose, is_fenced, is_marked, is_indented });
        self.calls.push(call);
    }

    fn push_unreadable(&mut self, kind: Kind, span: Span, name: Vec<u8>) {
        let mut draft = Draft::default();
        draft.is_marked = true;
        draft.close_all(span.start);
        draft.call.note(kind, span.clone());
        (draft.call.name, draft.call.reading.span) = (name, span);
        self.keep(draft, Setting::Plain);
        self.is_doubted = true;
    }

    fn data<U: Unit>(
        &mut self,
        source: &Source<U>,
        depth: usize,
        is_in_string: bool,
    ) -> Result<(), Halt> {
        let from = self.divider.position();
        let probe = Source::new(source.text, true);
        let mut at = match is_in_string {
            true => closing_quote(&probe, from, b'"'),
            false => probe.find(from, *b"\"{}[]<`"),
        };
        // A string that has lost its quote ends with its line.
        at = at.min(if is_in_string {
            Source::new(&source.text[..at], true).find(from, [b'\n'])
        } else {
            at
        });
        self.divider.resume_at(at);
        let sign = source.byte(at);
        let is_marker = !is_in_string && role_at(source, at).is_some();
        source.is_end(at + usize::from(sign == b'\\'));
        source.confirm()?;
        let (depth, is_in_string) = match sign {
            b'"' => (depth, !is_in_string),
            b'{' | b'[' if !is_marker => (depth + 1, false),
            b'}' | b']' => (depth - 1, false),
            _ => {
                self.state = State::Search;
                return Ok(());
            }
        };
        self.divider.resume_at(at + 1);
        self.state = if depth == 0 { State::Search } else { State::Data { depth, is_in_string } };
        Ok(())
    }

    /// Closers with nothing to close show that an earlier call has ended too soon, or that the
    /// start of one is lost.
    fn closers<U: Unit>(
        &mut self,
        source: &Source<U>,
        tools: &Tools,
        start: usize,
    ) -> Result<(), Halt> {
        let scene = self.scene(source, tools);
        let (mut end, mut count, mut is_weak, mut is_inner) = (start, 0, true, false);
        while let Some(marker) =
            scene.marker_after(end).filter(|it| it.role.is_closer() || it.role == Role::Quote)
        {
            (end, count, is_weak) = (marker.span.end, count + 1, is_weak && marker.is_weak);
            is_inner |= marker.role != Role::WrapperEnd;
        }
        source.confirm()?;
        self.divider.resume_at(end);
        self.state = State::Search;
        if is_weak && count <= self.open_tags {
            self.open_tags -= count;
            return Ok(());
        }
        self.doubt(Kind::AmbiguousBoundary, start..end, self.calls.len());
        self.is_doubted |= !self.calls.is_empty() && self.part != Part::Reasoning;
        if !is_weak && self.part == Part::Text && self.divider.fence().is_none() {
            self.cut(source, start..end);
            if is_inner && self.calls.is_empty() && !self.formats.is_named() {
                self.push_unreadable(Kind::UnreadableCall, start..end, Vec::new());
            }
        }
        Ok(())
    }

    /// Applies the rules that look at the whole reply.
    fn finish<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) {
        let from = self.markup_end;
        let last_sign = source.text[from..].iter().rposition(|it| b"<[".contains(&it.byte()));
        let cut = last_sign.map(|at| from + at).filter(|&at| is_cut_opener(source.text, at));
        if let Some(start) = cut.filter(|_| self.part == Part::Text) {
            self.cut(source, start..source.len());
            self.push_unreadable(Kind::Truncated, start..source.len(), Vec::new());
        }
        self.copy(source, source.len());
        self.text.keep_fence();
        self.places[..self.earlier_places].iter_mut().for_each(|place| place.prose = 0);
        if let Some(start) = self.text_start.filter(|_| self.calls.is_empty() && !tools.is_empty())
        {
            self.rescue(source, tools, source.skip_whitespace(start));
        }
        let (is_one_fence, mut follows_quoted) = (self.prose == 0 && self.fences.0 == 1, false);
        for (index, (call, place)) in self.calls.iter_mut().zip(self.places.iter()).enumerate() {
            let is_amid_prose = place.prose > 0 && (place.prose < self.prose || !place.is_marked)
                || place.is_indented && self.prose > 0;
            let is_shown = place.is_fenced && !(is_one_fence && tools.schema(&call.name).is_some());
            if (is_amid_prose || is_shown) && !call.kinds().contains(Kind::CallInReasoning) {
                call.note(Kind::QuotedCall, call.span());
            } else if place.is_fenced {
                call.note(Kind::MarkerVariant, call.span());
            }
            // Outside a fence, a call that seems quoted may have been meant, as a first step.
            if follows_quoted {
                call.note(Kind::AfterDoubt, call.span().start..call.span().start);
            }
            follows_quoted |= !place.is_fenced && call.kinds().contains(Kind::QuotedCall);
            let doubts = self.doubts.iter().filter(|&&(_, calls)| index < calls);
            doubts.for_each(|(fix, _)| call.note(fix.kind, fix.span()));
        }
        // A template writes the text of a turn before its calls.
        let goes_on = self.places.last().is_some_and(|place| place.prose < self.prose)
            || matches!(self.part, Part::AfterTurn(end) if !source.is_end(source.skip_whitespace(end)));
        if let Some(call) = self.calls.last_mut().filter(|_| goes_on) {
            call.note(Kind::TextAfterCalls, call.span().end..source.len());
        }
    }

    /// No call vanishes. A reply that is nothing but an attempt at one gives one, and keeps its text.
    fn rescue<U: Unit>(&mut self, source: &Source<U>, tools: &Tools, start: usize) {
        let scene = Scene { opens_reply: true, ..self.scene(source, tools) };
        let mut draft = frame::read(&scene, &Nest::default(), start);
        if draft.is_foreign {
            return;
        }
        let end = source.skip_whitespace(draft.call.span().end);
        if !(draft.is_call
            && draft.body.is_some()
            && (source.is_end(end) || scene.marker_at(end).is_some()))
        {
            let Some(name) = attempt::tool_named_at(&scene, start) else { return };
            set_name(&scene, &mut draft, scene.utf8(name.clone()), name);
        }
        self.push_unreadable(Kind::UnreadableCall, start..source.len(), draft.call.name);
        self.places.clear();
    }
}
