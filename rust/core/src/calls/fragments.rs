//! What a stream shows before the reply is complete. Arguments are shown as pieces of JSON text,
//! whatever format they are written in.

use super::draft::Draft;
use super::model::{Call, Raw};
use super::typing::{stays_string, typed_argument};
use crate::fix::{Kind, Span};
use crate::reply::marker::Declared;
use crate::schema::{Child, Schema};
use crate::tape::{Tape, Value, View};

/// The part of a reply that a fragment belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FragmentKind {
    /// The visible text.
    Text,
    /// The reasoning.
    Reasoning,
    /// The JSON text of a call's arguments.
    Arguments {
        /// The call's place in the reply.
        call: usize,
        /// The tool's name.
        name: Vec<u8>,
    },
}

/// The next piece of one part of a reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fragment {
    /// The part.
    pub kind: FragmentKind,
    /// In UTF-8.
    pub text: Vec<u8>,
}

/// How much of one call's arguments has been shown.
#[derive(Debug, Default)]
pub(super) struct Shown {
    /// For arguments that are JSON, and are shown as written: the offset reached.
    written: Option<usize>,
    has_brace: bool,
    /// The members that have been shown whole.
    members: usize,
    /// The bytes of the next member's string, once its key and quote have been shown.
    string: Option<usize>,
}

/// The bytes at the start of a value that show whether it is a string.
const TELLING_BYTES: usize = 64;

impl Shown {
    /// What is new of the JSON at `span`.
    pub fn of_json(&mut self, text: &[u8], span: Span) -> Vec<u8> {
        let from = self.written.unwrap_or(span.start);
        self.written = Some(span.end.max(from));
        text.get(from..span.end).unwrap_or_default().into()
    }

    pub fn is_in_string(&self) -> bool {
        self.string.is_some()
    }

    /// The next piece of the string that is being shown.
    pub fn of_string(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        push_escaped(&mut out, piece);
        self.string = self.string.map(|shown| shown + piece.len());
        out
    }

    /// What is new of a call that is being read.
    pub fn of_unfinished(
        &mut self,
        text: &[u8],
        draft: &Draft,
        schema: Option<&Schema>,
    ) -> Vec<u8> {
        let (call, (certain, is_open)) = (&draft.call, draft.certain);
        if let Some(span) = call.json.clone() {
            return self.of_json(text, span);
        }
        let View::Object(members) = call.reading.tape.root().view() else { return Vec::new() };
        let mut out = Vec::new();
        let members = members.enumerate().take(certain + usize::from(is_open)).skip(self.members);
        for (index, (key, value)) in members {
            out.extend(self.brace());
            if index < certain {
                // Its type may wait for the end of the call.
                let Some(typed) = typed_argument(call, text, schema, key, value) else { break };
                self.finish_member(&mut out, key, typed.root());
                continue;
            }
            let content = value.as_string().unwrap_or_default();
            let is_string = || match call.raws.last().filter(|raw| raw.0 == value.id()) {
                Some(&(_, raw)) => {
                    let declared = if let Raw::Text(it) = raw { it } else { Declared::Nothing };
                    let types = schema.and_then(|schema| schema.types_at(&[Child::Member(key)]));
                    stays_string(&content[..content.len().min(TELLING_BYTES)], declared, types)
                }
                None => true,
            };
            if self.string.is_none() && is_string() {
                self.begin_member(&mut out, key);
                out.push(b'"');
                self.string = Some(0);
            }
            self.continue_string(&mut out, content);
        }
        out
    }

    /// The rest of a call that has ended. One that was cut stays unfinished.
    pub fn of_finished(&mut self, text: &[u8], call: &Call, schema: Option<&Schema>) -> Vec<u8> {
        if call.json.is_some() || self.written.is_some() {
            return self.of_json(text, call.json.clone().unwrap_or_default());
        }
        let (mut out, arguments) = (self.brace(), call.arguments(text, schema));
        if let View::Object(members) = arguments.tape.root().view() {
            for (key, value) in members.skip(self.members) {
                self.finish_member(&mut out, key, value);
            }
        }
        out.extend((!arguments.kinds().contains(Kind::Truncated)).then_some(b'}'));
        out
    }

    fn brace(&mut self) -> Vec<u8> {
        if std::mem::replace(&mut self.has_brace, true) { Vec::new() } else { vec![b'{'] }
    }

    fn begin_member(&self, out: &mut Vec<u8>, key: &[u8]) {
        out.extend_from_slice(if self.members == 0 { b"\"" } else { b", \"" });
        push_escaped(out, key);
        out.extend_from_slice(b"\": ");
    }

    fn continue_string(&mut self, out: &mut Vec<u8>, content: &[u8]) {
        if let Some(shown) = self.string.filter(|&shown| shown < content.len()) {
            push_escaped(out, &content[shown..]);
            self.string = Some(content.len());
        }
    }

    fn finish_member(&mut self, out: &mut Vec<u8>, key: &[u8], value: Value<'_>) {
        self.continue_string(out, value.as_string().unwrap_or_default());
        if self.string.take().is_some() {
            out.push(b'"');
        } else {
            self.begin_member(out, key);
            value.write_json(out);
        }
        self.members += 1;
    }
}

/// Appends the content of a JSON string, without its quotes.
fn push_escaped(out: &mut Vec<u8>, content: &[u8]) {
    let (mut tape, mut json) = (Tape::default(), Vec::new());
    tape.push_string(content);
    tape.root().write_json(&mut json);
    out.extend_from_slice(&json[1..json.len() - 1]);
}
