//! What comes next between the calls of one block. It only looks: `between` acts on it.

use super::between::Block;
use super::boundary::{boundary_at, next_boundary, symbol_before};
use super::call::utf8;
use super::envelope;
use super::formats::{Formats, NESTED_PREFIX, Shape};
use super::head::{Head, head_at};
use super::remnants::{after_broken_closer, after_broken_wrapper, is_broken_function};
use super::salvage::{after_tool_tag, braceless_head, salvaged_head};
use super::tags::{Role, Tag, after, is_cut_opener, is_cut_tag, short_run, tag_at};
use super::tools::Tools;
use crate::fix::Span;
use crate::reply::markers::{Role as Part, marker_at};
use crate::source::Source;
use crate::text::Unit;

/// What comes next in a block.
pub(super) enum Step {
    Open(Tag),
    Close(Tag),
    CloseList(usize),
    /// A call starts at this offset, although no opener says so.
    Announce(usize),
    /// Punctuation, up to this offset.
    Pass(usize),
    Call(Head, Option<usize>),
    /// Text that belongs to no part of a call, and the tag after it.
    Junk(Span, Option<Tag>),
    /// The closer of a value that has ended already.
    StrayCloser(Span),
    /// The closer of a call, which has lost its slash.
    OpenerAsCloser(Tag),
    /// A special token that means nothing here.
    StrayToken(Span),
    /// The text ends inside a marker.
    CutMarker(usize, bool),
    Leave,
}

/// A block, and the text that it goes on in.
pub(super) struct Outlook<'s, 't, U> {
    pub source: &'s Source<'t, U>,
    pub tools: &'s Tools,
    pub block: &'s Block,
}

impl<U: Unit> Outlook<'_, '_, U> {
    pub fn step_at(&self, at: usize) -> Step {
        if self.source.is_end(at) {
            return Step::Leave;
        }
        let own_closer = self.block.own_closer.and_then(|closer| after(self.source, at, closer));
        own_closer
            .map(Step::Pass)
            .or_else(|| self.marker(at))
            .or_else(|| self.punctuation(at))
            .or_else(|| self.call(at))
            .or_else(|| self.junk(at))
            .unwrap_or(Step::Leave)
    }

    fn is_announced(&self) -> bool {
        self.block.announced.is_some()
    }

    fn marker(&self, at: usize) -> Option<Step> {
        let (source, block) = (self.source, self.block);
        let Some(tag) = tag_at(source, at) else { return self.foreign_marker(at) };
        match tag.role {
            role if role.closes_call() => Some(Step::Close(tag)),
            role if role.opens_call() && block.is_bare() && !self.is_announced() => {
                Some(Step::Leave)
            }
            Role::Wrapper => {
                let is_closer = !self.is_announced()
                    && tag.is_improvised()
                    && block.place_of(&tag).is_some()
                    && self.is_end_or_marker(source.skip_whitespace(tag.span.end));
                Some(if is_closer { Step::OpenerAsCloser(tag) } else { Step::Open(tag) })
            }
            Role::ValueEnd if !self.is_announced() => Some(Step::StrayCloser(tag.span)),
            _ => None,
        }
    }

    /// A tag or a token after a call that no format has there.
    fn foreign_marker(&self, at: usize) -> Option<Step> {
        let source = self.source;
        if source.byte(at) != b'<' || self.is_announced() {
            return None;
        }
        if let Some(end) = after_tool_tag(source, at, "</", self.tools) {
            return Some(Step::Junk(at..end, None));
        }
        let token = (self.block.closers_due() > 0).then(|| marker_at(source, at))??;
        let next = tag_at(source, source.skip_whitespace(token.end))?;
        (token.role == Part::Token && next.role.closes_call())
            .then_some(Step::StrayToken(at..token.end))
    }

    fn is_end_or_marker(&self, at: usize) -> bool {
        self.source.is_end(at) || boundary_at(self.source, at).is_some()
    }

    fn punctuation(&self, at: usize) -> Option<Step> {
        let (source, is_in_list) = (self.source, self.block.is_in_list());
        let next = || source.skip_whitespace(at + 1);
        match (source.byte(at), self.is_announced()) {
            (b'[', true) => (source.byte(next()) == b']').then(|| Step::Pass(next() + 1)),
            (b']', false) if is_in_list => Some(Step::CloseList(at + 1)),
            (b';', false) if source.byte(next()) == b'{' => Some(Step::Announce(next())),
            (b',' | b';', false) if braceless_head(source, next(), self.tools).is_some() => {
                braceless_head(source, next(), self.tools).map(|head| Step::Call(head, None))
            }
            (b',' | b';', false) => {
                (is_in_list || self.is_another_call(next()) || self.is_end_or_marker(next()))
                    .then_some(Step::Pass(at + 1))
            }
            // Surplus brackets must not take the next call with them.
            (b'}' | b')', false) => {
                let end = source.skip(at, |byte| b"})".contains(&byte));
                let is_last = b",;".contains(&source.byte(end))
                    && self.is_another_call(source.skip_whitespace(end + 1));
                is_last.then_some(Step::Junk(at..end, None))
            }
            _ => None,
        }
    }

    fn call(&self, at: usize) -> Option<Step> {
        let (source, block, is_announced) = (self.source, self.block, self.is_announced());
        if (is_announced || block.is_in_list() || !block.is_bare() && self.is_another_call(at))
            && let Some((head, list)) = head_at(source, at)
            && (is_announced || head.shape != Shape::Keyed || source.is_end(head.body))
        {
            if head.shape == Shape::Envelope && !source.ended {
                // A stream shows the arguments only if it knows where they start.
                envelope::peek(source, head.body);
            }
            return Some(Step::Call(head, list));
        }
        let sign = source.byte(at);
        let may_be_marker = sign == b'<'
            || b"[]".contains(&sign) && !block.is_bare()
            || after(source, at, NESTED_PREFIX).is_some();
        if may_be_marker && is_cut_tag(source, at) {
            return Some(Step::CutMarker(source.len(), is_cut_opener(source, at)));
        }
        if let Some(start) = after_broken_wrapper(source, at) {
            return Some(Step::Announce(start));
        }
        if block.has_closed && !is_announced && is_broken_function(source, at, self.tools) {
            return Some(Step::Announce(at));
        }
        let head = is_announced.then(|| salvaged_head(source, at, self.tools))??;
        Some(Step::Call(head, None))
    }

    /// Whether a call starts at `at`, where prose could too.
    fn is_another_call(&self, at: usize) -> bool {
        let source = self.source;
        let Some((head, _)) = head_at(source, at) else { return false };
        let is_enclosed = self.block.closers_due() > 0;
        match head.shape {
            _ if head.function.is_some() => true,
            Shape::Envelope => {
                let peek = envelope::peek(source, head.body);
                is_enclosed && peek.may_be_call || peek.is_call()
            }
            Shape::Keyed => false,
            _ => is_enclosed || self.tools.has(&utf8(&source.text[head.name])),
        }
    }

    fn junk(&self, at: usize) -> Option<Step> {
        let (source, is_announced) = (self.source, self.is_announced());
        if is_announced || self.block.closers_due() > 0 {
            let (end, tag) = next_boundary(source, at);
            let role = tag.as_ref().map(|tag| tag.role);
            let has_arguments = matches!(role, Some(Role::Separator | Role::Key | Role::Value));
            if self.block.has_closed && !is_announced && has_arguments && end > at {
                return Some(Step::Announce(at));
            }
            if role.is_some_and(|role| !role.opens_call()) || is_announced && end > at {
                return Some(Step::Junk(at..end, tag));
            }
        }
        let broken_closer = (self.block.closers_due() > 0).then(|| after_broken_closer(source, at));
        let leftover = || boundary_at(source, at).is_none().then(|| self.leftover_end(at))?;
        let end = broken_closer.flatten().or_else(leftover)?;
        Some(Step::Junk(at..end, None))
    }

    /// The end of what is at `at`, if that is a part of the call before it and no prose.
    fn leftover_end(&self, at: usize) -> Option<usize> {
        let source = self.source;
        let is_leftover = match source.byte(at) {
            b'<' if self.block.closers_due() > 0 => {
                let name = after(source, at, "</")?;
                let end = short_run(source, name, |char| !matches!(char, '<' | '>' | '\n'))?;
                return after(source, end, ">").or(Some(end));
            }
            b',' => source.byte(source.skip_whitespace(at + 1)) == b'"',
            // A second object may hold the arguments that were meant.
            b'{' => {
                self.block.format().meets(Formats::with_shape(Shape::NamedJson))
                    && symbol_before(source, at) == b'}'
                    && !envelope::peek(source, at).is_call()
            }
            sign => b"}])".contains(&sign),
        };
        let mut end = is_leftover.then(|| source.find(at + 1, *b"\n<["))?;
        while source.byte(end) != b'\n' && !self.is_end_or_marker(end) {
            end = source.find(end + 1, *b"\n<[");
        }
        Some(end)
    }
}
