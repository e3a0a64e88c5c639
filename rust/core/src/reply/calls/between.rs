//! The markers around and between calls: which are open, and what a missing or odd one costs.

use smallvec::SmallVec;

use super::boundary::continues_sentence;
use super::call::Call;
use super::formats::{Formats, Shape};
use super::head::Head;
use super::reader::{Reader, State};
use super::steps::{Outlook, Step};
use super::tags::{Entry, Role, Tag, tag_at};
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
    pub announced: Option<usize>,
    /// What closes a fence or a parenthesis that a call's head opened.
    pub own_closer: Option<&'static str>,
    /// The formats that the latest call may be in.
    formats: Formats,
    /// The formats that what led into the block belongs to.
    hint: Formats,
    pub first_call: usize,
    /// Whether a closer has followed the latest call.
    pub has_closed: bool,
    /// A fix for the next call.
    pending: Option<(Kind, Span)>,
    pub is_in_reasoning: bool,
    is_quoted: bool,
    /// The first call after the start of a sentence, if no prose has come since.
    pub sentence: Option<usize>,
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

    pub fn is_in_list(&self) -> bool {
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

    /// Where a tag like this one is open.
    pub fn place_of(&self, tag: &Tag) -> Option<usize> {
        let is_same =
            |opened: &Opened| matches!(opened, Opened::Tag { entry, .. } if entry.is(tag.entry));
        self.open.iter().position(is_same)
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
        (call.reading.span, self.has_closed) = (span.clone(), false);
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
        let lacks_separator =
            call.format.separator.is_some() && head.formats == Formats::ALL && wrappers > 0;
        head.flaw.into_iter().for_each(|kind| call.note(kind, span.clone()));
        let fixes = [
            (lacks_wrapper, Kind::MissingWrapper, span.start..span.start),
            (!fits || lacks_separator, Kind::MarkerVariant, span.clone()),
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

impl Reader {
    pub(super) fn read_between<U: Unit>(
        &mut self,
        source: &Source<U>,
        tools: &Tools,
    ) -> Result<(), Halt> {
        let at = source.skip_whitespace(self.pos);
        let step = Outlook { source, tools, block: &self.block }.step_at(at);
        let is_last = matches!(step, Step::Leave);
        let is_example =
            is_last && self.block.sentence.is_some() && continues_sentence(source, self.pos);
        let has_late_argument = is_last
            && tag_at(source, at).is_some_and(|tag| matches!(tag.role, Role::Key | Role::Value));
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
            Step::Announce(start) => (self.pos, self.block.announced) = (start, Some(start)),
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
            Step::OpenerAsCloser(tag) => {
                self.close_from(self.block.place_of(&tag).unwrap_or(usize::MAX), at);
                self.extend_last_call(tag.span.end);
            }
            Step::StrayToken(span) => {
                self.note_on_last_call(Kind::StrayMarker, span.clone());
                self.extend_last_call(span.end);
            }
            Step::CutMarker(end, is_opener) => {
                if is_announced || is_opener {
                    self.add_unreadable(source, tools, at..end);
                }
                self.pos = end;
            }
            Step::Leave => {
                if let Some(first) = self.block.sentence.take_if(|_| is_example) {
                    let calls = self.calls[first..].iter_mut();
                    calls.for_each(|call| call.note(Kind::QuotedCall, call.span()));
                }
                if has_late_argument {
                    self.note_on_last_call(Kind::AmbiguousBoundary, at..at);
                }
                self.close_from(0, self.pos);
                self.leave_block(self.pos);
            }
        }
        Ok(())
    }

    fn open_wrapper(&mut self, tag: &Tag) {
        match (self.block.place_of(tag), self.block.announced) {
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
        // Of two wrappers, the closer of one does not stand for that of the other.
        let format = self.block.format();
        let is_of_pair = tag.entry.formats.meets(format) && format.first().wrappers.len() > 1;
        match own.or_else(|| self.block.open.iter().rposition(is_alike).filter(|_| !is_of_pair)) {
            Some(opener) => {
                self.close_from(opener + 1, tag.span.start);
                self.block.open.pop();
                if own.is_none() || tag.is_variant || !tag.formats.meets(self.block.formats) {
                    self.note_on_last_call(Kind::MarkerVariant, tag.span.clone());
                }
            }
            None => {
                self.note_on_last_call(Kind::StrayMarker, tag.span.clone());
                self.prose.mark_calls_from(self.block.first_call);
            }
        }
        self.block.has_closed = true;
        // Only its closer tells one format from another that has none.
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
