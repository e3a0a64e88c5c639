//! The state of a reply that is being read, and the way of one call from its head to its end.

use std::cell::Cell;
use std::mem;

use super::between::Block;
use super::boundary::{Ending, next_boundary};
use super::call::{Call, Raw, utf8};
use super::envelope::{self, Envelope, Peek};
use super::expression::Expression;
use super::formats::{Formats, Shape};
use super::fragments::{Fragment, FragmentKind, Shown};
use super::head::Head;
use super::json::{Extent, read_json};
use super::names::settle_name;
use super::nested::Nested;
use super::prose::Prose;
use super::react::is_invented;
use super::tagged::{Setting, Tagged};
use super::tags::{Declared, Role, tag_at};
use super::tools::Tools;
use super::{Reply, ReplyOptions};
use crate::fix::{Kind, Span};
use crate::limits::{LIMITS, Limit};
use crate::reading::Reading;
use crate::reply::markers::{Role as Part, marker_at};
use crate::source::{Halt, Source};
use crate::strict;
use crate::tape::{Container, Tape, View};
use crate::text::Unit;

/// Working memory for longer JSON than this is not kept for the next call.
const KEPT_UNITS: usize = 1 << 18;

#[derive(Debug, Default)]
pub(super) enum State {
    #[default]
    Prose,
    /// Among the markers of one or more calls.
    Between,
    Json(Extent, Purpose),
    Tagged(Tagged),
    Nested(Nested),
    Expression(Expression),
    /// At arguments that should be JSON, and are not.
    Plain,
    AfterTurn,
}

/// What a stretch of JSON is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Text,
    /// Text, unless it turns out to have a call's shape.
    Undecided,
    Envelope,
    Arguments,
}

#[derive(Debug)]
pub(super) struct Reader {
    pub formats: Formats,
    pub was_cut: bool,
    pub state: State,
    pub pos: usize,
    pub prose: Prose,
    pub block: Block,
    pub calls: Vec<Call>,
    /// The call whose arguments are being read.
    call: Call,
    /// A call that ends by this offset may be a part of an earlier call's string.
    pub doubtful_until: usize,
    has_searched_to_end: bool,
    /// Only a stream has them.
    fragments: Option<(Vec<Fragment>, Shown)>,
}

impl Reader {
    pub fn new(options: ReplyOptions, is_stream: bool) -> Self {
        Self {
            formats: options.formats,
            was_cut: false,
            state: State::Prose,
            pos: 0,
            prose: Prose::new(options.thinking),
            block: Block::default(),
            calls: Vec::new(),
            call: Call::default(),
            doubtful_until: 0,
            has_searched_to_end: false,
            fragments: is_stream.then(Default::default),
        }
    }

    /// The earliest offset that the next run reads again.
    pub fn position(&self) -> usize {
        match &self.state {
            State::Json(extent, _) => extent.pos,
            State::Tagged(tagged) => tagged.pos,
            State::Nested(nested) => nested.pos,
            State::Expression(expression) => expression.pos,
            _ => self.pos,
        }
    }

    pub fn take_fragments(&mut self) -> Vec<Fragment> {
        self.fragments.as_mut().map_or(Vec::new(), |(fragments, _)| mem::take(fragments))
    }

    pub fn into_reply(self) -> Reply {
        let (text, reasoning) = (self.prose.text.into_bytes(), self.prose.reasoning.into_bytes());
        Reply { text, reasoning, calls: self.calls }
    }

    /// Reads on. The source must extend that of the last call.
    pub fn run<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        let outcome = self.advance(source, tools);
        if let (Some(text), true) = (U::as_utf8(source.text), self.fragments.is_some()) {
            self.show_progress(text, tools);
        }
        outcome
    }

    fn advance<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        loop {
            if self.calls.len() > LIMITS.results {
                return Err(Halt::Limit(Limit::Results));
            }
            match self.state {
                State::Prose => self.read_prose(source, tools)?,
                State::Between => self.read_between(source, tools)?,
                State::Json(..) => self.read_json(source, tools)?,
                State::Plain => self.read_plain(source, tools)?,
                State::AfterTurn => {
                    self.pos = source.len();
                    return Ok(());
                }
                _ => self.read_arguments(source, tools)?,
            }
        }
    }

    /// Starts a call. All that the head's meaning depends on has been confirmed.
    pub fn begin_call<U: Unit>(&mut self, source: &Source<U>, tools: &Tools, head: Head) {
        let source = &Source::new(source.text, true);
        let is_stripped = self.block.is_bare();
        self.call = self.block.begin_call(&head, self.formats);
        let (call, mut body) = (&mut self.call, head.body);
        call.name = utf8(&source.text[head.name.clone()]);
        call.id = head.id.clone().map(|id| utf8(&source.text[id]));
        // GLM may leave out the tag between the name and the first key.
        if head.shape == Shape::Keyed
            && tag_at(source, body).is_some_and(|tag| tag.role == Role::KeyEnd)
            && let Some(end) = tools.name_at(source, head.name.start).filter(|&end| end < body)
        {
            call.note(Kind::GuessedName, head.name.clone());
            (call.name, body) = (utf8(&source.text[head.name.start..end]), end);
        }
        if head.shape != Shape::Envelope {
            settle_name(call, head.name.clone(), self.block.format(), tools);
        }
        if head.name.is_empty() && head.shape != Shape::Envelope && !source.is_end(body) {
            call.note(Kind::UnreadableCall, head.start..body);
        }
        self.pos = body;
        // Gemma may leave out `call:`.
        let is_braced = head.shape == Shape::NamedJson && call.format.shape == Shape::Braced;
        let shape = if is_braced { Shape::Braced } else { head.shape };
        self.state = match (shape, source.byte(body)) {
            _ if head.function.is_some_and(|tag| tag.attributes.closes_itself) => {
                return self.end_call(source, tools, Ending::at(body));
            }
            (Shape::Envelope, _) => {
                let mut extent = Extent::new(body, false);
                let peek = self.fragments.is_some().then(|| envelope::peek(source, body));
                if let Some(Peek { name: Some(name), arguments: Some(start), .. }) = peek {
                    call.name = utf8(&source.text[name]);
                    extent.inner = Some(start..start);
                }
                State::Json(extent, Purpose::Envelope)
            }
            (Shape::NamedJson | Shape::FencedJson, b'{') => {
                State::Json(Extent::new(body, false), Purpose::Arguments)
            }
            (Shape::Tagged | Shape::Keyed, _) => State::Tagged(Tagged::new(call, body)),
            (Shape::Nested, _) => State::Nested(Nested::new(call, body)),
            (Shape::Python | Shape::Braced, bracket @ (b'(' | b'{')) => {
                State::Expression(Expression::new(call, body, bracket, shape, is_stripped))
            }
            _ => State::Plain,
        };
    }

    /// Reports markup at `span` that was meant as a call, and holds none.
    pub fn add_unreadable<U: Unit>(&mut self, source: &Source<U>, tools: &Tools, span: Span) {
        let head = Head::new(span.start, Shape::Envelope, span.start..span.start, span.start);
        self.call = self.block.begin_call(&head, self.formats);
        let is_cut = span.end == source.len()
            && (span.is_empty() || source.byte(span.start) == b'<' || self.was_cut);
        self.call.note(if is_cut { Kind::Truncated } else { Kind::UnreadableCall }, span.clone());
        self.end_call(source, tools, Ending::at(span.end));
    }

    fn read_arguments<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        let setting = Setting {
            schema: tools.schema(&self.call.name),
            tools,
            formats: self.block.format(),
            closers_due: self.block.closers_due(),
            is_in_reasoning: self.block.is_in_reasoning,
            was_cut: self.was_cut,
            has_searched_to_end: self.has_searched_to_end,
        };
        let (ending, reached) = match &mut self.state {
            State::Tagged(tagged) => (tagged.run(source, &mut self.call, &setting)?, tagged.pos),
            State::Nested(nested) => (nested.run(source, &mut self.call)?, 0),
            State::Expression(expression) => (expression.run(source, &mut self.call, &setting)?, 0),
            _ => unreachable!("the other states have readers of their own"),
        };
        self.has_searched_to_end |= reached == source.len();
        self.end_call(source, tools, ending);
        Ok(())
    }

    /// Arguments that are missing, or are ReAct's line of plain text.
    fn read_plain<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        let (start, is_react) = (self.pos, self.block.format() == Formats::REACT);
        let (end, tag) = if is_react {
            let line = Source::new(&source.text[..source.find(start, [b'\n'])], true);
            let is_next_step = is_invented(source, start);
            (if is_next_step { start } else { next_boundary(&line, start).0 }, None)
        } else {
            next_boundary(source, start)
        };
        let is_finished = match tag {
            Some(tag) => {
                tag.role.closes_call()
                    || tag.role.opens_call() && tag.formats.meets(Formats::MISTRAL)
            }
            None => marker_at(source, end).is_some_and(|marker| marker.role == Part::TurnEnd),
        };
        source.confirm()?;
        let span = start..source.skip_back(end, |byte| byte.is_ascii_whitespace()).max(start);
        let call = &mut self.call;
        call.open(Container::Object, start);
        let parameter = tools.schema(&call.name).and_then(|schema| schema.parameters().next());
        match (parameter, span.is_empty()) {
            _ if start == source.len() => call.note(Kind::Truncated, span),
            (Some(key), false) if is_react => {
                let is_quote = |at| source.byte(at) == b'"';
                let quotes =
                    usize::from(span.len() > 1 && is_quote(start) && is_quote(span.end - 1));
                call.note_next(Kind::PositionalArgument, span.clone());
                call.push_key(key, start..start);
                call.push_raw(
                    source.text,
                    start + quotes..span.end - quotes,
                    Raw::Text(Declared::Nothing),
                );
            }
            (_, true) if is_finished => {}
            _ => call.note(Kind::UnreadableCall, span),
        }
        self.end_call(source, tools, Ending::at(end));
        Ok(())
    }

    fn read_json<U: Unit>(&mut self, source: &Source<U>, tools: &Tools) -> Result<(), Halt> {
        let State::Json(extent, purpose) = &mut self.state else { return Ok(()) };
        let (start, purpose) = (extent.start, *purpose);
        if self.fragments.is_none()
            && let Some(end) = fill_exactly(source, tools, &mut self.call, start, purpose)
        {
            self.end_call(source, tools, Ending::at(end));
            return Ok(());
        }
        let ending = extent.run(source, self.was_cut)?;
        let is_cut = extent.is_cut;
        if let Some(text) = U::as_utf8(source.text) {
            self.show_json(text, ending.at);
        }
        let reading =
            (purpose != Purpose::Text).then(|| read_json(source.text, start..ending.at, is_cut));
        match (purpose, reading.flatten()) {
            (Purpose::Envelope, Some(reading)) => {
                self.add_envelopes(source, tools, &reading, ending)
            }
            (Purpose::Undecided, Some(reading)) if holds_calls(&reading, tools, is_cut) => {
                self.enter_block(source, start, true);
                let head = Head::new(start, Shape::Envelope, start..start, start);
                self.call = self.block.begin_call(&head, self.formats);
                self.add_envelopes(source, tools, &reading, ending);
            }
            (Purpose::Text | Purpose::Undecided, _) => {
                self.doubtful_until = self.doubtful_until.max(ending.doubtful_until);
                self.pass_as_text(ending.at);
            }
            (_, reading) => {
                match reading.filter(|read| matches!(read.tape.root().view(), View::Object(_))) {
                    Some(reading) => self.call.push_reading(&reading),
                    None => self.call.note(Kind::UnreadableCall, start..ending.at),
                }
                self.end_call(source, tools, ending);
            }
        }
        Ok(())
    }

    fn add_envelopes<U: Unit>(
        &mut self,
        source: &Source<U>,
        tools: &Tools,
        from: &Reading,
        ending: Ending,
    ) {
        let (envelopes, begun) = (envelope::envelopes(from.tape.root()), mem::take(&mut self.call));
        let shares = envelope::share_fixes(from, &envelopes);
        for (index, (&value, fixes)) in envelopes.iter().zip(&shares).enumerate() {
            let span = from.node_spans[value.id()].clone();
            let is_last = index + 1 == envelopes.len();
            let ending = if is_last { ending } else { Ending::at(span.end) };
            self.call = begun.clone();
            self.call.reading.span =
                if index == 0 { begun.span().start } else { span.start }..ending.at;
            Envelope::of(value).fill(&mut self.call, from, fixes);
            settle_name(&mut self.call, span, Formats::NONE, tools);
            self.end_call(source, tools, ending);
        }
    }

    fn end_call<U: Unit>(&mut self, source: &Source<U>, tools: &Tools, ending: Ending) {
        let mut call = mem::take(&mut self.call);
        call.close_all(ending.at);
        call.reading.span.end = ending.at;
        if envelope::is_definition(&call, tools) {
            call.note(Kind::UnreadableCall, call.span());
        }
        if ending.at <= self.doubtful_until {
            call.note(Kind::AmbiguousBoundary, call.span());
        }
        self.doubtful_until = self.doubtful_until.max(ending.doubtful_until);
        if let (Some(text), Some((_, shown))) = (U::as_utf8(source.text), &mut self.fragments) {
            let rest = mem::take(shown).of_finished(text, &call, tools.schema(&call.name));
            self.show(
                FragmentKind::Arguments { call: self.calls.len(), name: call.name.clone() },
                rest,
            );
        }
        self.calls.push(call);
        (self.pos, self.state) = (ending.at, State::Between);
    }

    fn show_progress(&mut self, text: &[u8], tools: &Tools) {
        let open = match &self.state {
            State::Json(extent, Purpose::Text) => {
                return self.show_prose_until(text, extent.marker.unwrap_or(extent.pos));
            }
            State::Json(extent, Purpose::Undecided) => {
                return self.show_prose_until(text, extent.start);
            }
            State::Json(extent, _) => return self.show_json(text, extent.pos),
            State::Prose => return self.show_prose_until(text, self.pos),
            State::Tagged(tagged) => {
                tagged.open_value(text).map(|(span, declared)| (&text[span], declared))
            }
            State::Nested(nested) => {
                nested.open_value().map(|span| (&text[span], Declared::Nothing))
            }
            State::Expression(expression) => {
                expression.open_string(&self.call).map(|content| (content, Declared::String))
            }
            _ => return self.show_prose(),
        };
        let Some((_, shown)) = &mut self.fragments else { return };
        let new = shown.of_unfinished(text, &self.call, tools.schema(&self.call.name), open);
        self.show_arguments(new);
    }

    fn show_json(&mut self, text: &[u8], reached: usize) {
        let (State::Json(extent, purpose), Some((_, shown))) = (&self.state, &mut self.fragments)
        else {
            return;
        };
        let span = match (purpose, extent.inner.clone()) {
            (Purpose::Arguments, _) => extent.start..reached,
            (Purpose::Envelope, Some(inner)) if inner.is_empty() => {
                inner.start..reached.max(inner.start)
            }
            (Purpose::Envelope, Some(inner)) => inner,
            _ => return,
        };
        let new = shown.of_json(text, span);
        self.show_arguments(new);
    }

    fn show_arguments(&mut self, new: Vec<u8>) {
        self.show(
            FragmentKind::Arguments { call: self.calls.len(), name: self.call.name.clone() },
            new,
        );
    }

    fn show_prose_until(&mut self, text: &[u8], end: usize) {
        self.keep_prose(text, end);
        self.show_prose();
    }

    /// Shows what is new of the reasoning and of the text.
    pub fn show_prose(&mut self) {
        if self.fragments.is_some() {
            let reasoning = self.prose.reasoning.take_new().into();
            self.show(FragmentKind::Reasoning, reasoning);
            let text = self.prose.text.take_new().into();
            self.show(FragmentKind::Text, text);
        }
    }

    fn show(&mut self, kind: FragmentKind, text: Vec<u8>) {
        let Some((fragments, _)) = self.fragments.as_mut().filter(|_| !text.is_empty()) else {
            return;
        };
        match fragments.last_mut().filter(|last| last.kind == kind) {
            Some(last) => last.text.extend(text),
            None => fragments.push(Fragment { kind, text }),
        }
    }
}

/// The short cut for valid JSON that takes no fix. Gives the end of the JSON.
fn fill_exactly<U: Unit>(
    source: &Source<U>,
    tools: &Tools,
    call: &mut Call,
    start: usize,
    purpose: Purpose,
) -> Option<usize> {
    if !matches!(purpose, Purpose::Envelope | Purpose::Arguments) {
        return None;
    }
    thread_local!(static SCRATCH: Cell<Tape> = Cell::default());
    let mut tape = SCRATCH.take();
    tape.clear();
    let end = strict::parse_value(source.text, start, &mut tape).ok()?;
    if purpose == Purpose::Arguments {
        (call.reading.tape, call.unlocated) = (tape.clone(), Some((start..end, 0)));
    } else {
        Envelope::of(tape.root()).fill_exactly(call, start..end).then_some(())?;
        settle_name(call, start..end, Formats::NONE, tools);
    }
    if end - start <= KEPT_UNITS {
        SCRATCH.set(tape);
    }
    Some(end)
}

/// Whether JSON that no marker announced holds calls alone, one of them to a known tool.
fn holds_calls(reading: &Reading, tools: &Tools, is_cut: bool) -> bool {
    let envelopes: Vec<_> =
        envelope::envelopes(reading.tape.root()).into_iter().map(Envelope::of).collect();
    let is_call = |(index, envelope): (usize, &Envelope<'_>)| {
        envelope.is_call() || is_cut && index + 1 == envelopes.len() && !envelope.has_strays()
    };
    envelopes.iter().enumerate().all(is_call)
        && envelopes.iter().any(|envelope| envelope.name.is_some_and(|name| tools.has(name)))
}
