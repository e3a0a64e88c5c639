//! The markers around and between calls: which are open, and what a missing or odd one costs.

use smallvec::SmallVec;

use super::boundary::{boundary_at, next_boundary};
use super::call::{Call, utf8};
use super::envelope;
use super::formats::{Formats, Shape};
use super::head::{Head, head_at};
use super::reader::{Reader, State};
use super::tags::{Entry, Role, Tag, after, is_cut_opener, is_cut_tag, tag_at};
use super::tools::Tools;
use crate::fix::{Kind, Span};
use crate::source::{Halt, Source};
use crate::text::Unit;

/// Something that waits for its closer.
#[derive(Debug, Clone)]
enum Opened {
    Tag {
        entry: &'static Entry,
        role: Role,
        formats: Formats,
        variant: Option<Span>,
    },
    /// The bracket of a list of calls.
    List,
    /// A wrapper that is missing, around a call that has no other end.
    Unwritten,
}

/// A stretch of call markup with no prose in it.
#[derive(Debug, Default)]
pub(super) struct Block {
    open: SmallVec<[Opened; 3]>,
    /// Where the markup of the next call starts, if an opener has announced one.
    announced: Option<usize>,
    /// What closes a fence or a parenthesis that a call's head opened.
    own_closer: Option<&'static str>,
    /// The formats that the latest call may be in.
    formats: Formats,
    /// The formats that what led into the block belongs to.
    hint: Formats,
    first_call: usize,
    /// A fix for the next call.
    pending: Option<(Kind, Span)>,
    pub is_in_reasoning: bool,
    is_quoted: bool,
}

impl Block {
    pub fn new(start: usize, first_call: usize, is_in_reasoning: bool, is_quoted: bool) -> Self {
        let (announced, hint) = (Some(start), Formats::ALL);
        Self { announced, hint, first_call, is_in_reasoning, is_quoted, ..Self::default() }
    }

    /// Says what is known of the first call before its head.
    pub fn foretell(&mut self, hint: Formats, fix: Option<(Kind, Span)>) {
        (self.hint, self.pending) = (hint, fix);
    }

    /// The format of the latest call.
    pub fn format(&self) -> Formats {
        self.formats.only_first()
    }

    pub fn is_bare(&self) -> bool {
        self.open.is_empty()
    }

    fn is_in_list(&self) -> bool {
        self.open.iter().any(|opened| matches!(opened, Opened::List))
    }

    fn is_due(&self, opened: &Opened) -> bool {
        match opened {
            Opened::Tag { entry, .. } => entry.needs_closer(self.format()),
            _ => true,
        }
    }

    /// The closing tags that are still to come.
    pub fn closers_due(&self) -> usize {
        self.open
            .iter()
            .filter(|opened| !matches!(opened, Opened::List) && self.is_due(opened))
            .count()
    }

    fn push(&mut self, tag: &Tag) {
        let variant = tag.is_variant.then(|| tag.span.clone());
        self.open.push(Opened::Tag {
            entry: tag.entry,
            role: tag.role,
            formats: tag.formats,
            variant,
        });
    }

    /// A call with its format, and the fixes that the markup so far takes.
    pub fn begin_call(&mut self, head: &Head, allowed: Formats) -> Call {
        let mut call = Call::default();
        let span = self.announced.take().unwrap_or(head.start)..head.body;
        call.reading.span = span.clone();
        self.own_closer = head.closer.or(self.own_closer);
        let wrappers =
            self.open.iter().filter(|opened| matches!(opened, Opened::Tag { .. })).count();
        let function = head.function.as_ref();
        function.into_iter().for_each(|tag| self.push(tag));
        let mut formats = allowed;
        let mut fits = formats.narrow(head.formats) & !head.is_variant;
        formats.narrow(self.hint);
        for opened in self.open.iter().rev() {
            if let Opened::Tag { formats: spelled, variant, .. } = opened {
                fits &= formats.narrow(*spelled) || variant.is_some();
                variant.iter().for_each(|span| call.note(Kind::MarkerVariant, span.clone()));
            }
        }
        let is_listed = head.shape == Shape::Envelope && self.is_in_list();
        fits &= formats.narrow(Formats::with_shape(if is_listed {
            Shape::EnvelopeList
        } else {
            head.shape
        }));
        (self.formats, call.format) = (formats, formats.first());
        if function.is_some_and(|tag| tag.attributes.closes_itself) {
            self.open.pop();
        } else if head.shape == Shape::Keyed && self.closers_due() == 0 {
            self.open.push(Opened::Unwritten);
        }
        let lacks_wrapper = wrappers < call.format.wrappers.len() && !call.format.may_be_bare;
        let fixes = [
            (lacks_wrapper, Kind::MissingWrapper, span.start..span.start),
            (!fits, Kind::MarkerVariant, span.clone()),
            (function.is_some_and(|tag| tag.attributes.has_unknown), Kind::StrayText, span.clone()),
            (self.is_quoted, Kind::QuotedCall, span.clone()),
            (self.is_in_reasoning, Kind::CallInReasoning, span),
        ];
        let fixes =
            fixes.into_iter().filter_map(|(applies, kind, span)| applies.then_some((kind, span)));
        fixes.chain(self.pending.take()).for_each(|(kind, span)| call.note(kind, span));
        call
    }
}

/// What comes next in a block.
enum Step {
    Open(Tag),
    Close(Tag),
    CloseList(usize),
    /// Punctuation, up to this offset.
    Pass(usize),
    Call(Head, Option<usize>),
    /// Text that belongs to no part of a call, and the tag after it.
    Junk(Span, Option<Tag>),
    /// The closer of a value that has ended already.
    StrayCloser(Span),
    /// The text ends inside a marker.
    CutMarker(usize, bool),
    Leave,
}

impl Reader {
    pub(super) fn read_between<U: Unit>(
        &mut self,
        source: &Source<U>,
        tools: &Tools,
    ) -> Result<(), Halt> {
        let at = source.skip_whitespace(self.pos);
        let step = self.next_step(source, tools, at);
        source.confirm()?;
        let is_announced = self.block.announced.is_some();
        match step {
            Step::Open(tag) => self.open_wrapper(&tag),
            Step::Close(_) | Step::Leave if is_announced => {
                self.add_unreadable(source, tools, at..at)
            }
            Step::Close(tag) => self.close_tag(&tag),
            Step::CloseList(end) => {
                let list =
                    self.block.open.iter().rposition(|opened| matches!(opened, Opened::List));
                self.close_from(list.map_or(0, |list| list + 1), at);
                self.block.open.pop();
                self.extend_last_call(end);
            }
            Step::Pass(end) => {
                if !b",;".contains(&source.byte(at)) {
                    (self.block.own_closer, self.block.announced) = (None, None);
                }
                self.pos = end;
            }
            Step::Call(head, list) => {
                if let Some(tag) = &head.function {
                    let is_function = |opened: &Opened| {
                        matches!(opened, Opened::Tag { role: Role::Function, .. })
                    };
                    let unclosed = self.block.open.iter().position(is_function);
                    self.close_from(unclosed.unwrap_or(usize::MAX), tag.span.start);
                }
                if list.is_some() && !self.block.is_in_list() {
                    self.block.open.push(Opened::List);
                }
                self.begin_call(source, tools, head);
            }
            Step::Junk(span, tag) if is_announced => match tag.map(|tag| tag.role) {
                Some(Role::Function) => {
                    (self.pos, self.block.pending) = (span.end, Some((Kind::StrayText, span)));
                }
                Some(Role::Key | Role::Value) => {
                    let head = Head::new(at, Shape::Keyed, at..at, span.end);
                    self.begin_call(source, tools, head);
                }
                _ => self.add_unreadable(source, tools, span),
            },
            Step::Junk(span, tag) => {
                let end = tag.filter(|_| span.is_empty()).map_or(span.end, |tag| tag.span.end);
                self.note_on_last_call(Kind::StrayText, at..end);
                self.extend_last_call(end);
            }
            Step::StrayCloser(span) => {
                self.pos = span.end;
                self.doubt_raw_calls(span);
            }
            Step::CutMarker(end, is_opener) => {
                if is_announced || is_opener {
                    self.add_unreadable(source, tools, at..end);
                }
                self.pos = end;
            }
            Step::Leave => {
                self.close_from(0, self.pos);
                self.leave_block(self.pos);
            }
        }
        Ok(())
    }

    fn next_step<U: Unit>(&self, source: &Source<U>, tools: &Tools, at: usize) -> Step {
        let (block, sign) = (&self.block, source.byte(at));
        let is_announced = block.announced.is_some();
        if source.is_end(at) {
            return Step::Leave;
        }
        if let Some(end) = block.own_closer.and_then(|closer| after(source, at, closer)) {
            return Step::Pass(end);
        }
        match tag_at(source, at) {
            Some(tag) if tag.role.closes_call() => return Step::Close(tag),
            Some(tag) if tag.role.opens_call() && block.is_bare() && !is_announced => {
                return Step::Leave;
            }
            Some(tag) if tag.role == Role::Wrapper => return Step::Open(tag),
            Some(tag) if tag.role == Role::ValueEnd && !is_announced => {
                return Step::StrayCloser(tag.span);
            }
            _ => {}
        }
        let next = || source.skip_whitespace(at + 1);
        match sign {
            b']' if block.is_in_list() && !is_announced => return Step::CloseList(at + 1),
            b'[' if is_announced && source.byte(next()) == b']' => return Step::Pass(next() + 1),
            b',' | b';'
                if !is_announced
                    && (block.is_in_list() || self.is_another_call(source, tools, next())) =>
            {
                return Step::Pass(at + 1);
            }
            _ => {}
        }
        if (is_announced
            || block.is_in_list()
            || !block.is_bare() && self.is_another_call(source, tools, at))
            && let Some((head, list)) = head_at(source, at).filter(|(head, _)| {
                is_announced || head.shape != Shape::Keyed || source.is_end(head.body)
            })
        {
            if head.shape == Shape::Envelope && !source.ended {
                // A stream shows the arguments only if it knows where they start.
                envelope::peek(source, head.body);
            }
            return Step::Call(head, list);
        }
        if matches!(sign, b'<' | b'[' | b']')
            && is_cut_tag(source, at)
            && (sign == b'<' || !block.is_bare())
        {
            return Step::CutMarker(source.len(), is_cut_opener(source, at));
        }
        if is_announced || block.closers_due() > 0 {
            let (end, tag) = next_boundary(source, at);
            let is_inside = tag.as_ref().is_some_and(|tag| !tag.role.opens_call());
            if is_inside || is_announced && end > at {
                return Step::Junk(at..end, tag);
            }
        }
        let is_leftover = b"}])".contains(&sign) || sign == b',' && source.byte(next()) == b'"';
        if is_leftover && boundary_at(source, at).is_none() {
            let mut end = source.find(at + 1, *b"\n<[");
            while !source.is_end(end)
                && source.byte(end) != b'\n'
                && boundary_at(source, end).is_none()
            {
                end = source.find(end + 1, *b"\n<[");
            }
            return Step::Junk(at..end, None);
        }
        Step::Leave
    }

    /// Whether a call starts at `at`, where prose could too.
    fn is_another_call<U: Unit>(&self, source: &Source<U>, tools: &Tools, at: usize) -> bool {
        let Some((head, _)) = head_at(source, at) else { return false };
        let is_enclosed = self.block.closers_due() > 0;
        match head.shape {
            _ if head.function.is_some() => true,
            Shape::Envelope => {
                let peek = envelope::peek(source, head.body);
                is_enclosed && peek.may_be_call || peek.is_call()
            }
            Shape::Keyed => false,
            _ => is_enclosed || tools.has(&utf8(&source.text[head.name])),
        }
    }

    fn open_wrapper(&mut self, tag: &Tag) {
        let is_same =
            |opened: &Opened| matches!(opened, Opened::Tag { entry, .. } if entry.is(tag.entry));
        match (self.block.open.iter().position(is_same), self.block.announced) {
            (Some(_), Some(_)) => self.block.pending = Some((Kind::StrayMarker, tag.span.clone())),
            (earlier, _) => {
                self.close_from(earlier.unwrap_or(usize::MAX), tag.span.start);
                self.block.announced.get_or_insert(tag.span.start);
                self.block.push(tag);
            }
        }
        self.pos = tag.span.end;
    }

    fn close_tag(&mut self, tag: &Tag) {
        let is_its_opener = |opened: &Opened| match opened {
            Opened::Tag { entry, .. } => entry.is_closed_by(tag.entry),
            Opened::List => false,
            Opened::Unwritten => true,
        };
        let opens = if tag.role == Role::FunctionEnd { Role::Function } else { Role::Wrapper };
        let is_alike =
            |opened: &Opened| matches!(opened, Opened::Tag { role, .. } if *role == opens);
        let own = self.block.open.iter().rposition(is_its_opener);
        match own.or_else(|| self.block.open.iter().rposition(is_alike)) {
            Some(opener) => {
                self.close_from(opener + 1, tag.span.start);
                self.block.open.pop();
                if own.is_none() || tag.is_variant {
                    self.note_on_last_call(Kind::MarkerVariant, tag.span.clone());
                }
            }
            None => self.note_on_last_call(Kind::StrayMarker, tag.span.clone()),
        }
        // Only its closer tells one format from another that has none.
        let format = self.block.format();
        if own.is_some() && self.block.formats.narrow(tag.formats) && self.block.format() != format
        {
            let (earlier, later) = (format.first(), self.block.formats.first());
            let calls =
                self.calls.iter_mut().rev().take_while(|call| std::ptr::eq(call.format, earlier));
            calls.for_each(|call| call.format = later);
        }
        self.extend_last_call(tag.span.end);
    }

    /// Gives up on the closers of all that is open from `first` on. They are missing at `at`.
    fn close_from(&mut self, first: usize, at: usize) {
        let unclosed = self.block.open.get(first..).unwrap_or_default();
        if unclosed.iter().any(|opened| self.block.is_due(opened)) {
            self.note_on_last_call(Kind::MissingCloser, at..at);
        }
        self.block.open.truncate(first);
    }

    fn note_on_last_call(&mut self, kind: Kind, span: Span) {
        let Some(call) = self.calls[self.block.first_call..].last_mut() else { return };
        let is_cut = call.reading.fixes.last().is_some_and(|fix| fix.kind == Kind::Truncated);
        if !is_cut {
            call.note(kind, span);
        }
    }

    fn extend_last_call(&mut self, end: usize) {
        if let Some(call) = self.calls[self.block.first_call..].last_mut() {
            call.reading.span.end = end;
        }
        (self.pos, self.state) = (end, State::Between);
    }
}
