//! The stretches between calls. The divider says which are reasoning, fences and the end of the
//! turn; here they are searched for the start of a call, and kept as text.

use super::between::Block;
use super::boundary::{continues_sentence, is_in_sentence, is_mentioned, symbol_before};
use super::call::Call;
use super::formats::Formats;
use super::harmony::{ends_call, joins_messages};
use super::json::Extent;
use super::openers::{INITIALS, Opener, Search};
use super::react::is_invented;
use super::reader::{Reader, State};
use super::tools::Tools;
use super::visible::Visible;
use crate::fix::{Kind, Span};
use crate::reply::divider::{Divider, Landmark};
use crate::reply::markers::{Role, marker_at};
use crate::source::{Halt, Source, is_line_break};
use crate::text::Unit;

#[derive(Debug, Default)]
pub(super) struct Prose {
    pub text: Visible,
    pub reasoning: Visible,
    divider: Divider,
    ahead: Option<Ahead>,
    /// The start of what has been passed as prose, and is not yet in `text` or `reasoning`.
    unkept: usize,
    /// The end of the last markup.
    stretch: usize,
    line: usize,
    is_in_backticks: bool,
    /// The number of calls when the open fence began.
    calls_before_fence: usize,
    /// The calls before this one have been doubted for a stray closer.
    doubted_calls: usize,
    /// The latest calls, if no marker announced them.
    unmarked: Option<Unmarked>,
}

/// The divider at the next landmark.
#[derive(Debug)]
struct Ahead {
    divider: Divider,
    landmark: Option<(Landmark, Span)>,
    /// The text is plain up to here.
    limit: usize,
    /// The text's length and whether it had ended.
    seen: (usize, bool),
}

/// Calls that may be examples, if prose surrounds them or goes on in their line.
#[derive(Debug, Clone, Copy)]
struct Unmarked {
    first: usize,
    follows_prose: bool,
    has_line_ended: bool,
}

impl Prose {
    pub fn new(thinking: bool) -> Self {
        Self { divider: Divider::new(thinking), ..Self::default() }
    }

    /// Notes that a closer has shown the calls from `first` on to be calls.
    pub fn mark_calls_from(&mut self, first: usize) {
        self.unmarked.take_if(|unmarked| unmarked.first >= first);
    }

    fn visible(&mut self) -> &mut Visible {
        if self.divider.is_in_reasoning() { &mut self.reasoning } else { &mut self.text }
    }

    fn is_quoted<U: Unit>(&self, source: &Source<U>) -> bool {
        let is_block_quote = source.text.get(self.line).is_some_and(|unit| unit.byte() == b'>');
        self.divider.fence().is_some() || self.is_in_backticks || is_block_quote
    }

    fn look_ahead<U: Unit>(&mut self, source: &Source<U>) -> usize {
        let ahead = self.ahead.get_or_insert_with(|| {
            let mut divider = self.divider.clone();
            let landmark = divider.next(&Source::new(source.text, source.ended)).ok().flatten();
            let limit = landmark.as_ref().map_or(divider.position(), |(_, span)| span.start);
            Ahead { divider, landmark, limit, seen: (source.len(), source.ended) }
        });
        ahead.limit
    }

    /// Goes on at `at`, without the landmarks before it.
    fn resume_at(&mut self, at: usize) {
        if self.ahead.as_ref().is_none_or(|ahead| ahead.limit < at) {
            self.ahead = None;
            self.divider.resume_at(at);
        }
    }
}

const fn bits_of(signs: &[u8]) -> u128 {
    match signs {
        [first, rest @ ..] => 1 << *first | bits_of(rest),
        [] => 0,
    }
}

impl Reader {
    /// Reads up to the next thing that is not prose.
    pub(super) fn read_prose<U: Unit>(
        &mut self,
        source: &Source<U>,
        tools: &Tools,
    ) -> Result<(), Halt> {
        let stops = const { bits_of(INITIALS) | bits_of(b"\n`OF") } | tools.initials();
        let is_stop = |unit: &U| unit.byte() < 128 && stops >> unit.byte() & 1 == 1;
        while matches!(self.state, State::Prose) {
            let at = self.pos;
            if source.is_end(at) {
                source.confirm()?;
                self.end_turn(source, at);
                break;
            }
            if is_stop(&source.text[at]) && self.visit(source, tools, at)? {
                continue;
            }
            let limit = self.prose.look_ahead(source);
            if at >= limit {
                self.pass_landmark(source, tools)?;
                continue;
            }
            match source.byte(at) {
                b'\n' => (self.prose.line, self.prose.is_in_backticks) = (at + 1, false),
                b'`' if source.byte_before(at) != b'`' => self.prose.is_in_backticks ^= true,
                _ => {}
            }
            self.pos = source.text[at + 1..limit]
                .iter()
                .position(is_stop)
                .map_or(limit, |plain| at + 1 + plain);
        }
        Ok(())
    }

    fn opener_at<U: Unit>(&self, source: &Source<U>, tools: &Tools, at: usize) -> Option<Opener> {
        let prose = &self.prose;
        let is_in_reasoning = prose.divider.is_in_reasoning();
        let is_first = prose.text.is_blank()
            && !prose.is_in_backticks
            && source.skip_back(at, |byte| byte.is_ascii_whitespace()) <= prose.unkept;
        let search = Search {
            source,
            tools,
            formats: self.formats,
            is_in_reasoning,
            is_quoted: prose.is_quoted(source),
            is_first,
            has_calls: !self.calls.is_empty(),
            stretch: prose.stretch,
        };
        search.opener_at(at)
    }

    /// Takes what starts at `at`, and says whether anything does.
    fn visit<U: Unit>(
        &mut self,
        source: &Source<U>,
        tools: &Tools,
        at: usize,
    ) -> Result<bool, Halt> {
        if matches!(source.byte(at), b'\n' | b'`') {
            return Ok(false);
        }
        let is_invented = self.block.format() == Formats::REACT
            && is_line_break(source.byte_before(at))
            && is_invented(source, at);
        let opener = self.opener_at(source, tools, at);
        let repeated = self.repeated_reasoning_opener(source, at);
        source.confirm()?;
        if let Some(end) = repeated {
            self.drop_markup(source, at..end);
            self.prose.resume_at(end);
            return Ok(true);
        }
        match opener {
            _ if is_invented => self.end_turn(source, at),
            None => return Ok(false),
            Some(Opener::Marked(start)) => {
                self.keep_prose(source.text, at);
                self.prose.visible().retract(at - start);
                self.enter_block(source, start, false);
            }
            Some(Opener::Unmarked(start, formats)) => {
                self.enter_block(source, start, true);
                let is_glued = formats == Formats::MISTRAL
                    && source.char_before(start).0.is_ascii_alphanumeric()
                    || source.byte_before(start) == b'_';
                self.block.foretell(formats, is_glued.then_some((Kind::GuessedName, start..start)));
                if formats == Formats::PHI {
                    self.pos += "functools".len();
                }
            }
            Some(Opener::Head(head)) => {
                self.keep_prose(source.text, at);
                // A Harmony header ends the message before it.
                if self.prose.divider.is_in_reasoning() {
                    self.prose.ahead = None;
                    self.prose.divider.end_reasoning();
                }
                self.enter_block(source, at, false);
                self.begin_call(source, tools, head);
            }
            Some(Opener::Json(purpose)) => self.state = State::Json(Extent::new(at, true), purpose),
            Some(Opener::StrayCloser(span)) => {
                self.drop_markup(source, span.clone());
                self.prose.resume_at(span.end);
                self.doubt_raw_calls(span);
            }
        }
        Ok(true)
    }

    /// The end of a marker at `at` that opens the reasoning which has only just been opened.
    fn repeated_reasoning_opener<U: Unit>(&self, source: &Source<U>, at: usize) -> Option<usize> {
        let is_first = self.prose.divider.is_in_reasoning()
            && self.prose.reasoning.is_blank()
            && source.skip_back(at, |byte| byte.is_ascii_whitespace()) <= self.prose.unkept;
        let marker = is_first.then(|| marker_at(source, at))??;
        matches!(marker.role, Role::Reasoning(_)).then_some(marker.end)
    }

    fn pass_landmark<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        let Some(ahead) = self.prose.ahead.take() else { return Ok(()) };
        let Some((landmark, span)) = ahead.landmark.clone() else {
            self.prose.divider = ahead.divider;
            return if ahead.seen == (source.len(), source.ended) {
                Err(Halt::NeedMore)
            } else {
                Ok(())
            };
        };
        let changes_part = matches!(
            landmark,
            Landmark::ReasoningStart | Landmark::UnopenedReasoningEnd | Landmark::TurnEnd
        );
        let is_word = changes_part
            && is_mentioned(source, span.start)
            && source.byte_before(span.start - 1).is_ascii_alphabetic()
            && (b" .,".contains(&source.byte(span.end)) && continues_sentence(source, span.end)
                || landmark == Landmark::TurnEnd && source.starts_with(span.end, b"</"));
        let next = (landmark == Landmark::TurnEnd)
            .then(|| self.opener_at(source, tools, source.skip_whitespace(span.end)))
            .flatten();
        let is_call_next = matches!(next, Some(Opener::Marked(_) | Opener::Head(_)));
        let is_message_next = matches!(next, Some(Opener::Head(head)) if head.formats == Formats::HARMONY)
            && self.block.format() == Formats::HARMONY
            && marker_at(source, span.start).is_some_and(|marker| marker.role == Role::TurnEnd)
            || landmark == Landmark::TurnEnd && joins_messages(source, span.start);
        let is_call_lost = self.calls.is_empty()
            && self.formats.meets(Formats::HARMONY)
            && ends_call(source, span.start);
        if let Err(halt) = source.confirm() {
            self.prose.ahead = Some(ahead);
            return Err(halt);
        }
        if is_word {
            self.pass_as_text(span.end);
            return Ok(());
        }
        match landmark {
            Landmark::FenceStart(_) => {
                self.keep_prose(source.text, span.start);
                self.prose.text.open_fence(&source.text[span.clone()]);
                (self.prose.unkept, self.prose.calls_before_fence) = (span.end, self.calls.len());
                self.prose.is_in_backticks = false;
            }
            Landmark::FenceEnd if self.calls.len() > self.prose.calls_before_fence => {
                self.keep_prose(source.text, span.start);
                if self.prose.text.drop_fence() {
                    self.prose.unkept = span.end;
                }
            }
            // Calls that follow the end of the turn at once are reported. Only Harmony, which ends
            // every message so, is trusted with them.
            Landmark::TurnEnd if is_call_next || is_message_next => {
                self.drop_markup(source, span.clone());
                self.prose.resume_at(span.end);
                if !is_message_next {
                    self.doubtful_until = usize::MAX;
                }
                return Ok(());
            }
            Landmark::TurnEnd if is_call_lost => {
                self.enter_block(source, span.start, false);
                self.block.foretell(Formats::HARMONY, None);
                self.add_unreadable(source, tools, span.start..span.start);
                self.end_turn(source, span.start);
            }
            Landmark::TurnEnd => self.end_turn(source, span.start),
            Landmark::UnopenedReasoningEnd => {
                self.keep_prose(source.text, span.start);
                self.prose.text.retract(self.prose.unkept.saturating_sub(span.start));
                self.prose.reasoning.absorb(&mut self.prose.text);
                self.calls
                    .iter_mut()
                    .for_each(|call| call.note(Kind::CallInReasoning, span.clone()));
                self.drop_markup(source, span.clone());
            }
            Landmark::ReasoningStart
            | Landmark::ReasoningEnd
            | Landmark::StrayReasoningEnd
            | Landmark::Marker(Role::Token) => self.drop_markup(source, span.clone()),
            _ => {}
        }
        self.prose.divider = ahead.divider;
        self.pos = self.pos.max(span.end);
        Ok(())
    }

    /// Puts the prose before `end` into the text or the reasoning.
    pub(super) fn keep_prose<U: Unit>(&mut self, text: &[U], end: usize) {
        let Some(stretch) = text.get(self.prose.unkept..end).filter(|it| !it.is_empty()) else {
            return;
        };
        self.prose.unkept = end;
        let is_solid = self.prose.visible().push(stretch);
        let Some(unmarked) = &mut self.prose.unmarked else { return };
        let mut blank = stretch.iter().map(|unit| unit.byte()).take_while(u8::is_ascii_whitespace);
        unmarked.has_line_ended |= blank.any(is_line_break);
        if is_solid {
            if unmarked.follows_prose || !unmarked.has_line_ended {
                let calls = self.calls[unmarked.first..].iter_mut();
                calls.for_each(|call| call.note(Kind::QuotedCall, call.span()));
            }
            self.prose.unmarked = None;
        }
    }

    fn drop_markup<U: Unit>(&mut self, source: &Source<U>, span: Span) {
        self.keep_prose(source.text, span.start);
        self.show_prose();
        self.prose.visible().cut();
        (self.pos, self.prose.unkept, self.prose.stretch) = (span.end, span.end, span.end);
        self.prose.is_in_backticks = false;
    }

    fn end_turn<U: Unit>(&mut self, source: &Source<U>, at: usize) {
        self.keep_prose(source.text, at);
        if self.calls.len() == self.prose.calls_before_fence {
            self.prose.text.keep_fence();
        }
        self.state = State::AfterTurn;
    }

    /// Takes the text up to `end` for prose, whatever markers are in it.
    pub(super) fn pass_as_text(&mut self, end: usize) {
        (self.pos, self.state) = (end.max(self.prose.unkept), State::Prose);
        self.prose.resume_at(self.pos);
    }

    pub(super) fn enter_block<U: Unit>(
        &mut self,
        source: &Source<U>,
        start: usize,
        is_unmarked: bool,
    ) {
        self.keep_prose(source.text, start);
        self.show_prose();
        let (prose, first) = (&mut self.prose, self.calls.len());
        prose.visible().cut();
        let is_in_sentence = is_in_sentence(source, start);
        let is_piece = is_unmarked && (is_in_sentence || symbol_before(source, start) == b'=');
        // The calls in one sentence are all examples, or none is.
        let is_same_sentence = source.byte_before(start) == b' ' && prose.line <= prose.stretch;
        let earlier = self.calls[self.block.first_call..].last();
        let earlier = earlier.filter(|_| is_in_sentence && is_same_sentence);
        let is_quoted = prose.is_quoted(source) || is_piece || earlier.is_some_and(Call::is_quoted);
        let is_adjacent =
            source.skip_back(start, |byte| byte.is_ascii_whitespace()) <= prose.stretch;
        let sentence = self.block.sentence.filter(|_| is_adjacent);
        self.block = Block::new(start, first, prose.divider.is_in_reasoning(), is_quoted);
        self.block.sentence =
            sentence.or((is_in_sentence && !is_quoted && earlier.is_none()).then_some(first));
        let begun =
            Unmarked { first, follows_prose: !prose.text.is_blank(), has_line_ended: false };
        let unmarked =
            prose.unmarked.map_or(begun, |earlier| Unmarked { has_line_ended: false, ..earlier });
        prose.unmarked = (is_unmarked && !is_quoted).then_some(unmarked);
        (self.pos, self.state) = (start, State::Between);
    }

    pub(super) fn leave_block(&mut self, end: usize) {
        (self.prose.unkept, self.prose.stretch) = (end, end);
        self.pass_as_text(end);
    }

    /// A closer with nothing to close may be the true end of a raw string that ended before it.
    pub(super) fn doubt_raw_calls(&mut self, closer: Span) {
        let calls = self.calls[self.prose.doubted_calls..].iter_mut();
        let with_raw_strings = calls.filter(|call| call.format.shape.has_raw_strings());
        with_raw_strings.for_each(|call| call.note(Kind::AmbiguousBoundary, closer.clone()));
        self.prose.doubted_calls = self.calls.len();
    }
}
