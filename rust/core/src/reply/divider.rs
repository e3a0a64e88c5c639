//! Divides a reply once, from the left. It can stop at the end of a chunk and go on.

use super::fence::{Fence, Language, starts_line};
use super::markers::{
    END_OF_SEQUENCE, Marker, Role, is_in_backticks, leading_marker, marker_at, signless_end_at,
    trailing_marker,
};
use super::spelling::spelled_at;
use crate::fix::Span;
use crate::source::{Halt, Source};
use crate::text::Unit;

/// The characters that the search through prose stops at.
pub(crate) const SIGNS: [u8; 7] = *b"{[}]<`~";

/// What divides one stretch of plain text from the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Landmark {
    /// A bracket that is no part of a marker.
    Bracket,
    /// It ends the fence before it, if that was left open.
    FenceStart(Language),
    FenceEnd,
    ReasoningStart,
    ReasoningEnd,
    /// Reasoning ends that no marker opened, so the prompt did: all the text so far was reasoning.
    UnopenedReasoningEnd,
    /// The same after an earlier block, where it does not say how far back the reasoning goes.
    StrayReasoningEnd,
    /// The rest of the text is not the model's answer.
    TurnEnd,
    /// Any other marker. In reasoning and in a fence of code, only those of calls are reported.
    Marker(Role),
}

/// The part of the reply that the divider is in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Part {
    #[default]
    Start,
    Prose,
    /// With the spellings that end it. There are none when the prompt opened it: then any does.
    Reasoning(&'static [&'static str]),
    AfterTurn,
}

/// Finds the landmarks of one text, in order.
///
/// It knows nothing of strings and arguments. Whoever reads a value or a call at a landmark passes
/// over it with [`Divider::resume_at`], and so a marker inside is content.
#[derive(Debug, Clone, Default)]
pub(crate) struct Divider {
    pos: usize,
    part: Part,
    fence: Option<Fence>,
    has_reasoned: bool,
    /// Whether an HTML `<s>` is open.
    is_struck: bool,
}

type Found = Option<(Landmark, Span)>;

impl Divider {
    /// With `thinking`, the text starts inside reasoning.
    pub(crate) fn new(thinking: bool) -> Self {
        Self { part: if thinking { Part::Reasoning(&[]) } else { Part::Start }, ..Self::default() }
    }

    /// Up to here the text has been divided. It never stands inside a marker.
    pub(crate) fn position(&self) -> usize {
        self.pos
    }

    /// Goes on from `at`, in the same part.
    pub(crate) fn resume_at(&mut self, at: usize) {
        self.pos = at;
        if self.part == Part::Start {
            self.part = Part::Prose;
        }
    }

    /// For a marker that ends reasoning, and that the caller has read by itself.
    pub(crate) fn end_reasoning(&mut self) {
        (self.part, self.has_reasoned) = (Part::Prose, true);
    }

    pub(crate) fn is_in_reasoning(&self) -> bool {
        matches!(self.part, Part::Reasoning(_))
    }

    /// The language of the open fence.
    pub(crate) fn fence(&self) -> Option<Language> {
        self.fence.map(|fence| fence.language)
    }

    /// The next landmark, or `None` at the end of a text that has ended. The source must extend
    /// that of the last call.
    #[inline]
    pub(crate) fn next<U: Unit>(&mut self, source: &Source<U>) -> Result<Found, Halt> {
        while !source.is_end(self.pos) {
            let found = match self.part {
                Part::Start => self.enter(source)?,
                Part::Prose => self.search_prose(source)?,
                Part::Reasoning(closers) => self.search_reasoning(source, closers)?,
                Part::AfterTurn => {
                    self.pos = source.len();
                    None
                }
            };
            if let Some((_, span)) = &found {
                self.pos = self.pos.max(span.end);
                return Ok(found);
            }
        }
        source.confirm().map(|()| None)
    }

    /// The landmark that opens the text, if it is one that counts only there.
    pub(crate) fn enter<U: Unit>(&mut self, source: &Source<U>) -> Result<Found, Halt> {
        if self.part != Part::Start {
            return Ok(None);
        }
        let start = source.skip_whitespace(self.pos);
        // Some tokenizers begin a text with the token that also ends one.
        let as_beginning = || {
            let marker = marker_at(source, start).filter(|marker| marker.role == Role::TurnEnd)?;
            Some(Marker { role: Role::Token, ..marker })
        };
        let marker = leading_marker(source, start).or_else(as_beginning);
        source.confirm()?;
        self.part = Part::Prose;
        self.pos = marker.map_or(self.pos, |marker| marker.end);
        Ok(marker.map(|marker| (self.obey(marker.role), start..marker.end)))
    }

    fn search_prose<U: Unit>(&mut self, source: &Source<U>) -> Result<Found, Halt> {
        let from = self.pos;
        self.pos = source.find(from, SIGNS);
        let (at, sign) = (self.pos, source.byte(self.pos));
        if source.is_end(at) {
            return Ok(None);
        }
        let is_in_code = self.fence() == Some(Language::Code);
        if !self.has_reasoned && !is_in_code && matches!(sign, b'{' | b'[' | b'`') {
            let end = source.skip_back(at, |byte| byte.is_ascii_whitespace());
            if let Some(start) = trailing_marker(source, end) {
                return Ok(Some((self.obey(Role::ReasoningEnd), start..end)));
            }
        }
        if matches!(sign, b'`' | b'~') {
            return self.visit_fence(source);
        }
        let marker = marker_at(source, at).filter(|marker| !is_in_code || is_of_call(marker.role));
        let strikes = source.starts_with(at, b"<s>");
        let unstrikes = self.is_struck && source.starts_with(at, END_OF_SEQUENCE.as_bytes());
        source.confirm()?;
        self.is_struck = (self.is_struck || strikes) && !unstrikes;
        self.pos = at + 1;
        Ok(match marker.filter(|_| !unstrikes) {
            Some(marker) => Some((self.obey(marker.role), at..marker.end)),
            None => (sign != b'<').then_some((Landmark::Bracket, at..at + 1)),
        })
    }

    /// Enters the part that a marker in prose opens.
    fn obey(&mut self, role: Role) -> Landmark {
        match role {
            Role::Reasoning(closers) => {
                self.part = Part::Reasoning(closers);
                Landmark::ReasoningStart
            }
            Role::ReasoningEnd if self.has_reasoned => Landmark::StrayReasoningEnd,
            Role::ReasoningEnd => {
                (self.has_reasoned, self.fence) = (true, None);
                Landmark::UnopenedReasoningEnd
            }
            Role::TurnEnd | Role::OtherTurn => {
                self.part = Part::AfterTurn;
                Landmark::TurnEnd
            }
            _ => Landmark::Marker(role),
        }
    }

    fn visit_fence<U: Unit>(&mut self, source: &Source<U>) -> Result<Found, Halt> {
        let at = self.pos;
        let found = Fence::at(source, at);
        source.confirm()?;
        let fence = match found {
            Ok(fence) if self.fence.is_none_or(|open| open.matches(&fence)) => fence,
            Ok(Fence { end, .. }) | Err(end) => {
                self.pos = end;
                return Ok(None);
            }
        };
        // A named fence never closes one: the closing fence before it was forgotten.
        let is_named = fence.language != Language::Unnamed && starts_line(source, at);
        Ok(Some(match self.fence.take() {
            Some(_) if !is_named => (Landmark::FenceEnd, at..at + fence.length),
            _ if fence.language == Language::Reasoning => {
                (self.obey(Role::Reasoning(&["```"])), at..fence.end)
            }
            _ if fence.language == Language::ToolOutput => {
                (self.obey(Role::OtherTurn), at..fence.end)
            }
            _ => {
                self.fence = Some(fence);
                (Landmark::FenceStart(fence.language), at..fence.end)
            }
        }))
    }

    fn search_reasoning<U: Unit>(
        &mut self,
        source: &Source<U>,
        closers: &[&str],
    ) -> Result<Found, Halt> {
        self.pos = match closers.first().map(|closer| closer.as_bytes()[0]) {
            None => next_possible_end(source, self.pos),
            Some(sign @ 0..128) => source.find(self.pos, [b'<', b'[', sign]),
            Some(_) => source.skip(self.pos, |byte| byte < 128 && !b"<[".contains(&byte)),
        };
        let at = self.pos;
        if source.is_end(at) {
            return Ok(None);
        }
        let marker = marker_at(source, at);
        let own_end = closers.iter().find_map(|closer| spelled_at(source, at, closer));
        let any_end = || {
            let end = marker.filter(|marker| marker.role == Role::ReasoningEnd).map(|m| m.end);
            end.or_else(|| spelled_at(source, at, "<|end|>"))
                .or_else(|| signless_end_at(source, at))
        };
        let end = if closers.is_empty() { any_end() } else { own_end };
        let end = end.filter(|&end| !is_in_backticks(source, at, end));
        // Reasoning may speak of the end of a turn, so that counts only as the last word.
        let is_last = |marker: &Marker| {
            marker.role == Role::TurnEnd && source.is_end(source.skip_whitespace(marker.end))
        };
        let other = marker.filter(|marker| is_of_call(marker.role) || is_last(marker));
        source.confirm()?;
        if let Some(end) = end {
            (self.part, self.has_reasoned) = (Part::Prose, true);
            // A heading that ends the reasoning has a role of its own too, and is visited next.
            let is_heading = marker.is_some_and(|marker| marker.role == Role::Field);
            return Ok(Some((Landmark::ReasoningEnd, at..if is_heading { at } else { end })));
        }
        self.pos = source.char(at).1;
        Ok(other.map(|marker| match marker.role {
            Role::TurnEnd => (Landmark::TurnEnd, at..marker.end),
            role => (Landmark::Marker(role), at..marker.end),
        }))
    }
}

/// The first place from `from` on where reasoning of any style may end.
fn next_possible_end<U: Unit>(source: &Source<U>, from: usize) -> usize {
    let may_end = |&at: &usize| match source.text[at].byte() {
        b'<' | b'[' => true,
        b'a' | 128.. if source.starts_char(at) => {
            signless_end_at(source, at).is_some() || source.confirm().is_err()
        }
        _ => false,
    };
    (from..source.len()).find(may_end).unwrap_or(source.len())
}

fn is_of_call(role: Role) -> bool {
    matches!(role, Role::Call | Role::RawCall | Role::CallEnd)
}
