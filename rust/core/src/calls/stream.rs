//! A reply, read whole or as it arrives.

use super::draft::Tail;
use super::formats::Formats;
use super::fragments::{Fragment, FragmentKind, Shown};
use super::json::closing_quote;
use super::model::Call;
use super::raw::before_padding;
use super::reader::Reader;
use super::tools::Tools;
use crate::limits::{LIMITS, Limit};
use crate::reply::divider::find;
use crate::reply::syntax::marker_at;
use crate::source::{Halt, Source};
use crate::text::Unit;

/// How often a stream's text is read again at most, beyond [`FREE_REREADS`] bytes.
const REREADS: usize = 16;
const FREE_REREADS: usize = 1 << 16;

/// How a reply is to be read.
#[derive(Debug, Clone, Default)]
pub struct ReplyOptions {
    /// The formats that calls may be in.
    pub formats: Formats,
    /// Whether the prompt opened a reasoning block, so that the text starts inside it.
    pub thinking: bool,
}

/// One turn of a model, in its parts. Texts are in UTF-8, where a surrogate may take three bytes.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// What stands before, between and after the calls.
    pub text: Vec<u8>,
    /// The content of the reasoning blocks.
    pub reasoning: Vec<u8>,
    /// In order, those that are cut or cannot be read too.
    pub calls: Vec<Call>,
}

/// Divides a model's raw output into text, reasoning and tool calls. `was_cut` says that the model
/// did not finish it.
pub fn read_reply<U: Unit>(
    text: &[U],
    tools: &Tools,
    options: &ReplyOptions,
    was_cut: bool,
) -> Result<Reply, Limit> {
    let mut reader = Reader::new(options.formats.clone(), options.thinking);
    reader.was_cut = was_cut;
    run(&mut reader, text, true, tools)?;
    Ok(reply_of(reader))
}

/// The calls of [`read_reply`], without the cost of copying the reasoning.
pub fn read_calls<U: Unit>(
    text: &[U],
    tools: &Tools,
    options: &ReplyOptions,
    was_cut: bool,
) -> Result<Vec<Call>, Limit> {
    let mut reader = Reader::new(options.formats.clone(), options.thinking);
    (reader.was_cut, reader.drops_reasoning) = (was_cut, true);
    run(&mut reader, text, true, tools).map(|()| reader.calls.0)
}

fn run<U: Unit>(reader: &mut Reader, text: &[U], ended: bool, tools: &Tools) -> Result<(), Limit> {
    if size_of_val(text) > LIMITS.text_bytes {
        return Err(Limit::TextSize);
    }
    match reader.run(&Source::new(text, ended), tools) {
        Err(Halt::Limit(limit)) => Err(limit),
        _ => Ok(()),
    }
}

fn reply_of(reader: Reader) -> Reply {
    let Reader { text, reasoning, calls, .. } = reader;
    Reply { text: text.into_bytes(), reasoning: reasoning.into_bytes(), calls: calls.0 }
}

/// Reads a model's raw output as it arrives, in time that is linear in its length.
#[derive(Debug)]
pub struct ReplyReader {
    reader: Reader,
    /// The calls that have been shown whole, and how much of the next has been.
    shown: (usize, Shown),
    /// The name of that call, while only one of its strings grows.
    tail: Option<(Vec<u8>, Tail)>,
    reread: usize,
    is_finished: bool,
}

impl ReplyReader {
    /// A reader that has seen nothing.
    pub fn new(options: &ReplyOptions) -> Self {
        let reader = Reader::new(options.formats.clone(), options.thinking);
        Self { reader, shown: Default::default(), tail: None, reread: 0, is_finished: false }
    }

    /// What has become certain. `text` is all the UTF-8 so far, and ends on a whole character.
    /// `tools` must be the same each time.
    pub fn advance(&mut self, text: &[u8], tools: &Tools) -> Result<Vec<Fragment>, Limit> {
        let mut fragments = Vec::new();
        if self.reread > REREADS * text.len() + FREE_REREADS {
            return Ok(fragments);
        }
        if !self.follow_tail(text, &mut fragments) {
            run(&mut self.reader, text, false, tools)?;
            self.reread += text.len() - self.reader.position();
            self.show(text, tools, &mut fragments);
        }
        Ok(fragments)
    }

    /// What was held back because more text could have changed it.
    pub fn finish(
        &mut self,
        text: &[u8],
        tools: &Tools,
        was_cut: bool,
    ) -> Result<Vec<Fragment>, Limit> {
        let mut fragments = Vec::new();
        if !std::mem::replace(&mut self.is_finished, true) {
            self.reader.was_cut = was_cut;
            run(&mut self.reader, text, true, tools)?;
            self.show(text, tools, &mut fragments);
        }
        Ok(fragments)
    }

    /// The reply, after [`ReplyReader::finish`]. It is the one that [`read_reply`] gives.
    pub fn into_reply(self) -> Reply {
        reply_of(self.reader)
    }

    /// Shows more of a long string without reading its call again. Says whether it is still open.
    fn follow_tail(&mut self, text: &[u8], fragments: &mut Vec<Fragment>) -> bool {
        let Some((name, tail)) = self.tail.take() else { return false };
        let (source, (call, shown)) = (Source::new(text, false), &mut self.shown);
        let (piece, next) = match tail {
            Tail::Quoted(at, quote) => {
                let end = closing_quote(&source, at, quote);
                (shown.of_json(text, at..end), Tail::Quoted(end, quote))
            }
            Tail::Raw(at) => {
                let (own, mut end) = (self.reader.formats.own_markers(), at);
                loop {
                    end = find(&source, end, *b"<[]", own);
                    if marker_at(&source, end, own).is_some() || source.confirm().is_err() {
                        break;
                    }
                    end = source.char(end).1;
                }
                end = before_padding(&source, at..end);
                self.reread += text.len() - end;
                (shown.of_string(&text[at..end]), Tail::Raw(end))
            }
        };
        push(fragments, FragmentKind::Arguments { call: *call, name: name.clone() }, piece);
        self.tail = source.confirm().is_err().then_some((name, next));
        self.tail.is_some()
    }

    fn show(&mut self, text: &[u8], tools: &Tools, fragments: &mut Vec<Fragment>) {
        let (reader, (count, shown)) = (&mut self.reader, &mut self.shown);
        push(fragments, FragmentKind::Reasoning, reader.reasoning.take_new().into());
        push(fragments, FragmentKind::Text, reader.text.take_new().into());
        for call in &reader.calls[*count..] {
            let piece = std::mem::take(shown).of_finished(text, call, tools.schema(&call.name));
            push(
                fragments,
                FragmentKind::Arguments { call: *count, name: call.name.clone() },
                piece,
            );
            *count += 1;
        }
        if let Some(draft) = reader.unfinished.take() {
            let piece = shown.of_unfinished(text, &draft, tools.schema(&draft.call.name));
            let (name, tail) = (draft.call.name, draft.tail);
            let is_shown = |tail: &Tail| matches!(tail, Tail::Quoted(..)) || shown.is_in_string();
            self.tail = tail.filter(is_shown).map(|tail| (name.clone(), tail));
            push(fragments, FragmentKind::Arguments { call: *count, name }, piece);
        }
    }
}

fn push(fragments: &mut Vec<Fragment>, kind: FragmentKind, text: Vec<u8>) {
    if !text.is_empty() {
        crate::memory::push(fragments, Fragment { kind, text });
    }
}
