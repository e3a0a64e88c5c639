//! Divides a reply once, from the left. It can stop at the end of a chunk and go on.

use super::fence::{Fence, Language};
use super::marker::{CHANNEL, Family, Marker, Role};
use super::spelling::Spelling;
use super::syntax::{is_spoken_of, leading_marker, marker_at, signless_end_at, trailing_marker};
use super::table::{DETAILS, FIELD, SIGNLESS, STRUCK};
use super::tag::tag_at;
use crate::fix::Span;
use crate::source::{Halt, Source};
use crate::text::Unit;

/// The characters that the search through prose stops at.
pub(crate) const SIGNS: [u8; 7] = *b"{[}]<`~";
/// The family of reasoning that a fence holds.
const FENCED: Family = "```";

/// What divides one stretch of plain text from the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Landmark {
    /// A bracket that is no part of a marker.
    Bracket,
    /// The end of a line, of a sentence or of a label, if the divider was asked for those.
    Pause,
    /// It ends the fence before it, if that was left open.
    FenceStart(Language),
    FenceEnd,
    ReasoningStart,
    ReasoningEnd,
    /// Reasoning ends that no marker opened, so the prompt did: all the text so far was reasoning.
    UnopenedReasoningEnd,
    /// The same after an earlier block, where it does not say how far back the reasoning goes.
    StrayReasoningEnd,
    /// The turns of the prompt, up to the model's own.
    Prompt,
    /// The rest of the text is not the model's answer.
    TurnEnd(Marker),
    /// Another turn of the model's, where nothing shows which of the two is the reply.
    SecondTurn,
    /// Any other marker. In reasoning, in a fence of code and after the turn, only those of calls.
    Marker(Marker),
    /// The opener of a call that seems to be spoken of.
    Mention(Marker),
}

/// The part of the reply that the divider is in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Part {
    #[default]
    Start,
    /// From this offset on.
    Prompt(usize),
    Prose,
    /// `None` when the prompt opened it: then any end of reasoning counts.
    Reasoning(Option<Opener>),
    AfterTurn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Opener {
    family: Family,
    /// Whether it may have opened a message, which has no closer of its own.
    is_token: bool,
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
    /// Whether text precedes that, so that it is not the start that a prompt has dictated.
    is_fence_led: bool,
    has_reasoned: bool,
    /// Whether an HTML `<s>` is open.
    is_struck: bool,
    /// Up to here the turn has no content, if it has none yet.
    blank_to: Option<usize>,
    /// Whether what has been read as the model's turn may be a part of the prompt.
    may_be_prompt: bool,
    /// Whether the text has opened with a turn of the prompt's.
    has_prompt: bool,
    /// The end of the latest call, with the tokens that follow it.
    call_end: Option<usize>,
    /// Up to here no fence closes the one that is open.
    unclosed_to: usize,
    is_final: bool,
    /// Whether it looks for calls, which may start with no sign, and may follow the turn.
    seeks_calls: bool,
}

type Found = Option<(Landmark, Span)>;

impl Divider {
    /// With `thinking`, the text starts inside reasoning.
    pub(crate) fn new(thinking: bool, seeks_calls: bool) -> Self {
        let part = if thinking { Part::Reasoning(None) } else { Part::Start };
        Self { part, seeks_calls, blank_to: Some(0), ..Self::default() }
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

    /// Goes on after a call that ends at `end`.
    pub(crate) fn pass_call(&mut self, end: usize) {
        (self.pos, self.blank_to, self.call_end) = (end, None, Some(end));
    }

    /// For an end of the turn that the caller has read by itself.
    pub(crate) fn end_turn(&mut self) {
        self.part = Part::AfterTurn;
    }

    /// Reads on in the turn of the model's whose header is at `at`.
    pub(crate) fn enter_turn(&mut self, at: usize) {
        (self.part, self.pos, self.blank_to) = (Part::Prose, at, Some(at));
        (self.fence, self.may_be_prompt, self.has_reasoned) = (None, true, false);
    }

    pub(crate) fn has_prompt(&self) -> bool {
        self.has_prompt
    }

    pub(crate) fn is_in_reasoning(&self) -> bool {
        matches!(self.part, Part::Reasoning(_))
    }

    /// Whether a block of reasoning has ended.
    pub(crate) fn has_reasoned(&self) -> bool {
        self.has_reasoned
    }

    pub(crate) fn is_in_prompt(&self) -> bool {
        matches!(self.part, Part::Prompt(_))
    }

    /// Whether this is a message that is meant for the user.
    pub(crate) fn is_final(&self) -> bool {
        self.is_final
    }

    /// The language of the open fence.
    pub(crate) fn fence(&self) -> Option<Language> {
        self.fence.map(|fence| fence.language)
    }

    /// The next landmark, or `None` at the end of a text that has ended. The source must extend
    /// that of the last call. `own` are the markers that a format brings with it.
    #[inline]
    pub(crate) fn next<U: Unit>(
        &mut self,
        source: &Source<U>,
        own: &[Spelling],
    ) -> Result<Found, Halt> {
        while !source.is_end(self.pos) {
            let found = match self.part {
                Part::Start => self.enter(source, own)?,
                Part::Prose => self.search_prose(source, own)?,
                Part::Reasoning(opener) => self.search_reasoning(source, own, opener)?,
                Part::Prompt(_) | Part::AfterTurn => self.search_other_turns(source, own)?,
            };
            if let Some((_, span)) = &found {
                self.pos = self.pos.max(span.end);
                return Ok(found);
            }
        }
        source.confirm().map(|()| None)
    }

    /// The landmark that opens the text, if it is one that counts only there.
    pub(crate) fn enter<U: Unit>(
        &mut self,
        source: &Source<U>,
        own: &[Spelling],
    ) -> Result<Found, Halt> {
        if self.part != Part::Start {
            return Ok(None);
        }
        let start = source.skip_whitespace(self.pos);
        let is_own = !own.is_empty() && marker_at(source, start, own).is_some();
        let marker = if is_own { None } else { leading_marker(source, start) };
        source.confirm()?;
        self.part = Part::Prose;
        self.pos = marker.as_ref().map_or(self.pos, |marker| marker.span.end);
        Ok(marker.and_then(|marker| self.obey(source, marker)))
    }

    fn search_prose<U: Unit>(
        &mut self,
        source: &Source<U>,
        own: &[Spelling],
    ) -> Result<Found, Halt> {
        self.pos = match self.seeks_calls {
            true => find(source, self.pos, *b"{[]<`~\n.:!?", own),
            false => source.find(self.pos, SIGNS),
        };
        let (at, sign) = (self.pos, source.byte(self.pos));
        if source.is_end(at) {
            return Ok(None);
        }
        let is_in_code = self.fence() == Some(Language::Code);
        if !self.has_reasoned && !is_in_code && matches!(sign, b'{' | b'[' | b'`') {
            let end = source.skip_back(at, |byte| byte.is_ascii_whitespace());
            let role = Role::ReasoningEnd;
            let marker = |start| Marker { role, span: start..end, ..Marker::default() };
            let marker = trailing_marker(source, end).map(marker);
            if let Some(marker) = marker.filter(|marker| !is_spoken_of(source, marker)) {
                source.confirm()?;
                return Ok(self.obey(source, marker));
            }
        }
        let mut marker = marker_at(source, at, own)
            .filter(|it| !is_in_code || it.role.is_of_call() || self.trails_call(source, it));
        if marker.is_none() && matches!(sign, b'`' | b'~') {
            return self.visit_fence(source);
        }
        let is_mention = marker.as_ref().is_some_and(|marker| is_spoken_of(source, marker));
        let strikes = source.starts_with(at, b"<s>");
        source.confirm()?;
        let unstrikes = self.is_struck && marker.as_ref().is_some_and(|it| it.family == STRUCK);
        if let Some(marker) = marker.as_mut().filter(|_| !is_mention && !unstrikes)
            && self.fence.is_some()
            && self.is_quoted_by_fence(source, marker)?
        {
            return Ok(None);
        }
        self.is_struck = (self.is_struck || strikes) && !unstrikes;
        self.pos = source.char(at).1;
        Ok(match marker {
            Some(marker) if !is_mention && !unstrikes => self.obey(source, marker),
            Some(marker) if self.seeks_calls && marker.role.opens_call() => {
                Some((Landmark::Mention(marker), at..self.pos))
            }
            _ if b"{[}]".contains(&sign) => Some((Landmark::Bracket, at..self.pos)),
            _ => b"\n.:!?".contains(&sign).then_some((Landmark::Pause, at..self.pos)),
        })
    }

    /// Whether a marker is one of those that a template writes after a call, and stands there.
    fn trails_call<U: Unit>(&self, source: &Source<U>, marker: &Marker) -> bool {
        matches!(marker.role, Role::TurnEnd | Role::MessageEnd | Role::Assistant | Role::Token)
            && self.call_end
                == Some(source.skip_back(marker.span.start, |it| it.is_ascii_whitespace()))
    }

    /// No turn starts or ends inside a fence that is closed. Such a fence shows a chat template,
    /// and the rest of it is code.
    #[cold]
    fn is_quoted_by_fence<U: Unit>(
        &mut self,
        source: &Source<U>,
        marker: &mut Marker,
    ) -> Result<bool, Halt> {
        let trails_call = self.trails_call(source, marker);
        let is_unnamed = self.fence() == Some(Language::Unnamed);
        let is_of_template = match marker.role {
            Role::Assistant | Role::MessageEnd | Role::Final => true,
            Role::Token | Role::Unknown => is_unnamed,
            Role::Reasoning => is_unnamed && self.is_fence_led,
            role => role.ends_turn(),
        };
        let is_enclosed = is_of_template && self.is_fence_closed(source, marker.span.end)?;
        if trails_call {
            self.call_end = Some(marker.span.end);
            marker.role = if is_enclosed { Role::Token } else { marker.role };
        } else if is_enclosed {
            self.fence.iter_mut().for_each(|fence| fence.language = Language::Code);
        }
        Ok(is_enclosed && !trails_call)
    }

    fn is_fence_closed<U: Unit>(&mut self, source: &Source<U>, from: usize) -> Result<bool, Halt> {
        loop {
            let at = source.find(from.max(self.unclosed_to), *b"`~");
            self.unclosed_to = at;
            let (found, is_end) = (Fence::at(source, at), source.is_end(at));
            source.confirm()?;
            match found {
                Ok(fence) if self.fence.is_some_and(|open| open.matches(&fence)) => {
                    return Ok(!fence.only_opens(source, at));
                }
                _ if is_end => return Ok(false),
                Ok(Fence { end, .. }) | Err(end) => self.unclosed_to = end,
            }
        }
    }

    /// Enters the part that a marker in prose opens.
    fn obey<U: Unit>(&mut self, source: &Source<U>, mut marker: Marker) -> Found {
        let span = marker.span.clone();
        let is_blank = self.blank_to.is_some_and(|end| source.skip_whitespace(end) >= span.start);
        self.blank_to = (is_blank && !marker.role.is_of_call()).then_some(span.end);
        let landmark = match marker.role {
            Role::Reasoning => {
                let Marker { family, is_token, .. } = marker;
                self.part = Part::Reasoning(Some(Opener { family, is_token }));
                Landmark::ReasoningStart
            }
            Role::ReasoningEnd if self.has_reasoned => Landmark::StrayReasoningEnd,
            Role::ReasoningEnd => {
                (self.has_reasoned, self.fence, self.blank_to) = (true, None, Some(span.end));
                Landmark::UnopenedReasoningEnd
            }
            Role::Prompt | Role::Response if is_blank => {
                (self.part, self.may_be_prompt, self.pos) =
                    (Part::Prompt(span.start), true, span.end);
                self.has_prompt = true;
                return None;
            }
            // A turn does not end before it has content.
            Role::TurnEnd if is_blank => {
                marker.role = Role::Token;
                Landmark::Marker(marker)
            }
            role if role.ends_turn() => {
                // A model ends its turn before it invents the user's, and a prompt need not.
                self.may_be_prompt |= role == Role::Prompt;
                self.part = Part::AfterTurn;
                Landmark::TurnEnd(marker)
            }
            role => {
                let goes_on = !matches!(role, Role::Assistant | Role::MessageEnd);
                self.is_final = role == Role::Final || self.is_final && goes_on;
                Landmark::Marker(marker)
            }
        };
        Some((landmark, span))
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
        let marker =
            |role| Marker { role, family: FENCED, span: at..fence.end, ..Marker::default() };
        Ok(match self.fence.take() {
            Some(_) if !fence.only_opens(source, at) => {
                Some((Landmark::FenceEnd, at..at + fence.length))
            }
            _ if fence.language == Language::Reasoning => {
                self.obey(source, marker(Role::Reasoning))
            }
            _ if fence.language == Language::ToolOutput => {
                self.obey(source, marker(Role::Response))
            }
            _ => {
                self.fence = Some(fence);
                self.is_fence_led = source.skip_back(at, |it| it.is_ascii_whitespace()) > 0;
                Some((Landmark::FenceStart(fence.language), at..fence.end))
            }
        })
    }

    fn search_reasoning<U: Unit>(
        &mut self,
        source: &Source<U>,
        own: &[Spelling],
        opener: Option<Opener>,
    ) -> Result<Found, Halt> {
        let family = opener.map(|opener| opener.family);
        let may_end_signless = family.is_none_or(|family| family == SIGNLESS);
        // An end with no sign may come first, so the end of the text decides nothing yet.
        let (from, ahead) = (self.pos, Source::new(source.text, true));
        self.pos = match family {
            Some(FENCED) => find(&ahead, from, *b"<[`", own),
            _ => find(&ahead, from, *b"<[", own),
        };
        if may_end_signless {
            self.pos = next_signless_end(source, from, self.pos);
        }
        let at = self.pos;
        if source.is_end(at) {
            return Ok(None);
        }
        let marker = marker_at(source, at, own).filter(|marker| !is_spoken_of(source, marker));
        let signless = may_end_signless.then(|| signless_end_at(source, at)).flatten();
        let literal =
            |word: &str| source.starts_with(at, word.as_bytes()).then_some(at + word.len());
        let end = match (family, &marker) {
            _ if signless.is_some() => signless.as_ref().map(|marker| marker.span.end),
            (Some(FENCED), _) => literal(FENCED),
            (Some(DETAILS), _) => literal("</details>"),
            (_, Some(marker)) => end_of_reasoning(opener, marker),
            _ => None,
        };
        // Reasoning may speak of the end of a turn, so that counts only as the last word.
        let is_last = |marker: &Marker| {
            marker.role == Role::TurnEnd && source.is_end(source.skip_whitespace(marker.span.end))
        };
        let reopens = |marker: &Marker| marker.role == Role::Reasoning && opener.is_none();
        let other = marker
            .filter(|it| end.is_none() && (it.role.is_of_call() || is_last(it) || reopens(it)));
        source.confirm()?;
        if let Some(end) = end {
            self.is_final = signless.as_ref().is_some_and(|marker| marker.role == Role::Final);
            // What is left of a header may go on.
            let part = if signless.is_some() { Part::Start } else { Part::Prose };
            (self.part, self.has_reasoned) = (part, true);
            self.blank_to = self.blank_to.map(|_| end);
            return Ok(Some((Landmark::ReasoningEnd, at..end)));
        }
        self.pos = source.char(at).1;
        Ok(other.map(|marker| match (marker.span.clone(), marker.role) {
            (span, Role::TurnEnd) => (Landmark::TurnEnd(marker), span),
            (span, _) => (Landmark::Marker(marker), span),
        }))
    }

    /// Looks for the model's own turn in the prompt, and for a second one after it.
    fn search_other_turns<U: Unit>(
        &mut self,
        source: &Source<U>,
        own: &[Spelling],
    ) -> Result<Found, Halt> {
        if !self.may_be_prompt && !self.seeks_calls {
            self.pos = source.len();
            return Ok(None);
        }
        self.pos = find(source, self.pos, *b"<[]", own);
        let marker = marker_at(source, self.pos, own).filter(|it| !is_spoken_of(source, it));
        source.confirm()?;
        let at = self.pos;
        self.pos = source.char(at).1;
        let Some(marker) = marker else { return Ok(None) };
        // A tool's message has a channel too, so only a header that starts with its author counts.
        let is_models = marker.role == Role::Assistant
            || marker.is_message_header()
                && tag_at(source, at).is_none_or(|first| first.family != CHANNEL);
        Ok(match self.part {
            Part::Prompt(start) if is_models => {
                self.enter_turn(at);
                Some((Landmark::Prompt, start..at))
            }
            Part::AfterTurn if is_models && self.may_be_prompt => {
                self.may_be_prompt = false;
                Some((Landmark::SecondTurn, marker.span))
            }
            Part::AfterTurn if self.seeks_calls && marker.role.is_of_call() => {
                let span = marker.span.clone();
                Some((Landmark::Marker(marker), span))
            }
            _ => None,
        })
    }
}

/// Where reasoning ends, if this marker ends it. One that has a role of its own is visited next.
fn end_of_reasoning(opener: Option<Opener>, marker: &Marker) -> Option<usize> {
    let is_message = opener.is_none_or(|opener| opener.is_token);
    match marker.role {
        Role::ReasoningEnd if opener.is_none_or(|it| it.family == marker.family) => {
            Some(marker.span.end)
        }
        Role::Field if opener.is_some_and(|it| it.family == FIELD) => Some(marker.span.start),
        Role::MessageEnd if is_message => Some(marker.span.end),
        _ if is_message && marker.is_message_header() => Some(marker.span.start),
        _ => None,
    }
}

/// The next of `signs`, or the next place where one of a format's `own` markers may start.
#[inline]
pub(crate) fn find<U: Unit, const N: usize>(
    source: &Source<U>,
    from: usize,
    signs: [u8; N],
    own: &[Spelling],
) -> usize {
    if own.is_empty() {
        return source.find(from, signs);
    }
    let initial = |spelling: &Spelling| spelling.pattern.trim_start_matches('\\').chars().next();
    let is_sign = |&at: &usize| {
        signs.contains(&source.byte(at))
            || source.starts_char(at) && own.iter().any(|it| initial(it) == Some(source.char(at).0))
    };
    (from..).find(|at| source.is_end(*at) || is_sign(at)).unwrap_or(from)
}

/// The first place in `from..to` where an end of reasoning with no sign may start, or else `to`.
fn next_signless_end<U: Unit>(source: &Source<U>, from: usize, to: usize) -> usize {
    let probe = Source::new(source.text, source.ended);
    let may_end = |&at: &usize| match source.text[at].byte() {
        b'a' | 128.. if source.starts_char(at) => {
            signless_end_at(&probe, at).is_some() || probe.confirm().is_err()
        }
        _ => false,
    };
    (from..to).find(may_end).unwrap_or(to)
}
